"""Playing batches of deals between agents and bots."""
