"""Agents and bots take seats, and one rollout loop plays batches of deals between them."""
