"""The parts of `experiments/studies/rules.py`."""
