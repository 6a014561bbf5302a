"""Who plays Ferbl: heuristics, solvers, best responses and learners."""

from ferbl_agents.evaluation.exploitability import exploit
from ferbl_agents.evaluation.leaks import Leak
from ferbl_agents.evaluation.result import Exploitability
from ferbl_agents.play.bots import Bot
from ferbl_agents.solvers.solution import Solution
from ferbl_agents.solvers.solve import solve
from ferbl_agents.specs import BUILT_IN, load
from ferbl_agents.storage.agents import save

__all__ = [
    "BUILT_IN",
    "Bot",
    "Exploitability",
    "Leak",
    "Solution",
    "exploit",
    "load",
    "save",
    "solve",
]
