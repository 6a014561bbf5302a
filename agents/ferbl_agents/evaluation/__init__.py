"""Best responses, and what they show of an agent's distance from equilibrium."""
