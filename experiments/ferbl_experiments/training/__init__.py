"""Training runs, which work alike for all learners."""
