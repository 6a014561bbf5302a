"""Who plays Ferbl: heuristics, solvers, best responses and learners."""

from typing import TYPE_CHECKING, Any

from ferbl_agents.entrants.built_in import BUILT_IN
from ferbl_agents.entrants.resolving import Mixture, load
from ferbl_agents.evaluation.action_values import ActionValues, action_values
from ferbl_agents.evaluation.exploitability import exploit
from ferbl_agents.evaluation.game_tree import GameTree
from ferbl_agents.evaluation.leaks import Leak
from ferbl_agents.evaluation.result import Exploitability
from ferbl_agents.evaluation.values import Values, values
from ferbl_agents.learners.settings import Settings
from ferbl_agents.policies.networks import network_agent
from ferbl_agents.policies.stored import save
from ferbl_agents.solvers.solution import Solution
from ferbl_agents.solvers.solve import solve
from ferbl_env.bots.contract import Bot

if TYPE_CHECKING:
    from ferbl_agents.learners.base import Learner

__all__ = [
    "BUILT_IN",
    "ActionValues",
    "Bot",
    "Exploitability",
    "GameTree",
    "Leak",
    "Learner",
    "Mixture",
    "Settings",
    "Solution",
    "Values",
    "action_values",
    "exploit",
    "load",
    "network_agent",
    "save",
    "solve",
    "values",
]


def __getattr__(name: str) -> Any:
    """Import `Learner` on first use, since it needs torch."""
    if name != "Learner":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ferbl_agents.learners.base import Learner

    return Learner
