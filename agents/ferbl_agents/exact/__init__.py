"""Exact values and best responses, from vectors over hands on the public betting tree."""
