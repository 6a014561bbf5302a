"""Ferbl, the Austro-Hungarian betting game: its rules, its engine and its environments."""

import gymnasium
import pettingzoo

from ferbl_env.actions import action_name
from ferbl_env.adapters.aec import env
from ferbl_env.errors import InputError
from ferbl_env.game import Game
from ferbl_env.hands import hand_name, strength
from ferbl_env.layout import observation_layout, result_layout, state_layout
from ferbl_env.moves import move_name, read_move
from ferbl_env.policy import Agent, random_actions
from ferbl_env.provenance import VERSION
from ferbl_env.rendering.text import render_text
from ferbl_env.rendering.words import describe
from ferbl_env.rules import CALL, PASS, Rules
from ferbl_env.tables import Step, Tables
from ferbl_env.views import DealResult, Event, View

__version__ = VERSION
__all__ = [
    "CALL",
    "PASS",
    "Agent",
    "DealResult",
    "Event",
    "Game",
    "InputError",
    "Rules",
    "Step",
    "Tables",
    "View",
    "action_name",
    "describe",
    "env",
    "hand_name",
    "move_name",
    "observation_layout",
    "random_actions",
    "read_move",
    "render_text",
    "result_layout",
    "state_layout",
    "strength",
]

gymnasium.register(
    "Ferbl-v0",
    entry_point="ferbl_env.adapters.single:FerblEnv",
    vector_entry_point="ferbl_env.adapters.vector:FerblVectorEnv",
    # These wrappers would hide `action_masks`. The environment checks the order of calls itself.
    order_enforce=False,
    disable_env_checker=True,
)
if hasattr(pettingzoo, "register"):  # older releases have no registry
    for _name in ("ferbl_v0", "Ferbl-v0"):  # PettingZoo's spelling, and Gymnasium's
        pettingzoo.register("aec", _name, entry_point="ferbl_env:env")
