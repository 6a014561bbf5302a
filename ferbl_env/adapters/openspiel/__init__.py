"""Ferbl in OpenSpiel. Importing this package registers the game `python_ferbl`."""

from ferbl_env.adapters.openspiel.game import load_game
from ferbl_env.adapters.openspiel.policies import AgentPolicy, PolicyAgent

__all__ = ["AgentPolicy", "PolicyAgent", "load_game"]
