"""Ranking a population by its table of payoffs."""
