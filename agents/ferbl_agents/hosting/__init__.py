"""Seating users' bots in tournaments: each in its own process, with only its seat's view."""
