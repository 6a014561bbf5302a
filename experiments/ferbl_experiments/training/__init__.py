"""Training runs: one loop, and one kind of folder, for all learners."""
