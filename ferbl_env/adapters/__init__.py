"""Ferbl behind the interfaces of PettingZoo and Gymnasium."""
