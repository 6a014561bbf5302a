"""Tournaments on duplicate deals."""
