"""The agents that Ferbl plays and stores: baselines, heuristics, tables, buckets and networks."""
