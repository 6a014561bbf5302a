"""Making an expert's file from its recipe."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ferbl_agents.expert import GAMES
from ferbl_agents.learners import learner_class
from ferbl_agents.policies.buckets import BucketAgent
from ferbl_agents.policies.table import TableAgent
from ferbl_agents.solvers.mccfr import MonteCarloCFR
from ferbl_agents.solvers.solve import solve
from ferbl_agents.storage import container
from ferbl_agents.storage.agents import StoredAgent
from ferbl_env.arrays import Array, Floats
from ferbl_env.rules import Rules

RECIPES_FILE = Path(__file__).with_name("recipes.json")
EXACT, MONTE_CARLO = "cfr", "mccfr"

_BUCKETS = 2_000_000
_LEVELS = np.iinfo(np.uint8).max


class Recipe(NamedTuple):
    method: str  # EXACT, MONTE_CARLO or a learner's name
    seed: int
    rounds: int  # a solver's iterations, or a learner's updates with its default settings
    # Options of Monte Carlo CFR:
    sparring: float = 0.0
    small_pots: int = 0


class Work(NamedTuple):
    do_round: Callable[[], object]
    agent: Callable[[], StoredAgent]


def read_recipes() -> dict[str, Recipe]:
    return {game: Recipe(**each) for game, each in json.loads(RECIPES_FILE.read_text()).items()}


def start_work(recipe: Recipe, rules: Rules) -> Work:
    if recipe.method == MONTE_CARLO:
        solver = MonteCarloCFR(rules, recipe.seed, _BUCKETS, recipe.sparring, recipe.small_pots)
        return Work(solver.iterate, solver.agent)
    import torch

    torch.set_num_threads(1)  # results repeat only for the same number
    kind = learner_class(recipe.method)
    learner = kind(rules, kind.SETTINGS(), recipe.seed)
    return Work(learner.update, learner.agent)


def build(game: str, recipe: Recipe, path: Path) -> None:
    if recipe.method == EXACT:
        agent = solve(GAMES[game], method="exact", iterations=recipe.rounds).agent
    else:
        work = start_work(recipe, GAMES[game])
        for _ in range(recipe.rounds):
            work.do_round()
        agent = work.agent()
    store(agent, recipe, path)


def store(agent: StoredAgent, recipe: Recipe, path: Path) -> None:
    """Write `agent` small: probabilities as single bytes, and everything packed."""
    stored = container.Stored(agent.KIND, agent.rules, _quantised(agent), recipe._asdict())
    container.write(path, container.AGENT, stored, packed=True)


def _quantised(agent: StoredAgent) -> dict[str, Array]:
    if isinstance(agent, BucketAgent):
        return {"keys": agent.keys, "weights": _as_bytes(agent.weights.T).T}
    if isinstance(agent, TableAgent):
        tree = agent.tree
        early, late = np.zeros_like(agent.early, np.uint8), np.zeros_like(agent.late, np.uint8)
        for decision, (start, stop) in enumerate(tree.decisions[["start", "stop"]].tolist()):
            table, first = (early, 0) if decision < tree.num_early else (late, len(early))
            table[start - first : stop - first] = _as_bytes(agent.strategy(decision))
        return {"early": early, "late": late}
    return agent.arrays()


def _as_bytes(strategy: Floats) -> Array:
    """Return weights [actions, n] whose largest is 255, since they need not sum to anything."""
    return np.asarray(np.rint(strategy / strategy.max(axis=0) * _LEVELS), np.uint8)
