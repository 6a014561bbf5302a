"""Agents that learn with neural networks. Only the modules that train import torch."""

import importlib
from typing import TYPE_CHECKING, Any

from ferbl_env.errors import unknown

if TYPE_CHECKING:
    from ferbl_agents.learners.base import Learner

LEARNERS = {
    "ppo": ("ppo", "PPO"),
    "dqn": ("dqn", "DQN"),
    "nfsp": ("nfsp", "NFSP"),
    "deep-cfr": ("deep_cfr", "DeepCFR"),
}


def learner_class(name: str) -> "type[Learner[Any]]":
    """Return the learner class of that name, which imports torch."""
    if not isinstance(name, str) or name not in LEARNERS:
        raise unknown("learner", name, LEARNERS)
    module, class_name = LEARNERS[name]
    found: type[Learner[Any]] = getattr(
        importlib.import_module(f"ferbl_agents.learners.{module}"), class_name
    )
    return found
