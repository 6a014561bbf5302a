"""Ferbl behind the interfaces of PettingZoo, Gymnasium, Stable-Baselines3 and OpenSpiel."""
