"""Competitions: a folder of entries, the file with their terms, and the check of one entry."""
