"""Stored agents and checkpoints, and files that are written whole or not at all."""
