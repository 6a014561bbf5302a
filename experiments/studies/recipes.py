"""Making an expert's file from its recipe."""

import dataclasses
import json
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

from compaction import compacted, thinned
from ferbl_agents import solve
from ferbl_agents.expert import GAMES
from ferbl_agents.policies.range_network import RangeNetworkAgent
from ferbl_agents.policies.stored import StoredAgent
from ferbl_agents.policies.table import OrderedTableAgent, TableAgent
from ferbl_agents.solvers.cfr import VectorCFR
from ferbl_agents.storage import container
from ferbl_agents.tree.match_tree import DealStart
from ferbl_env.arrays import Array, Floats
from ferbl_env.rules import Rules
from ferbl_env.threads import one_library_thread
from machine import describe_machine

RECIPES_FILE = Path(__file__).with_name("recipes.json")
VECTOR, RANGES = "vector-cfr", "range-learning"

_MEMORY = 8.0  # gigabytes
_LEVELS = np.iinfo(np.uint8).max
_ROUNDS_A_CHECKPOINT = 100


class Recipe(NamedTuple):
    method: str  # VECTOR or RANGES
    seed: int
    rounds: int  # the solver's iterations, or the learner's updates
    # Options of vector CFR. Without `most_by_class` it is `solve`, whose evaluations correct it.
    target: float | None = None
    most_by_class: int | None = None
    starts_by_class: list[list[int]] | None = None  # deals and carried pots; others go by level
    # Options of range learning.
    settings: dict[str, Any] | None = None
    sparring: float = 0.0  # the weight of deals against the baselines, in the last stage
    sparring_rounds: int | None = None  # of that stage
    made_with: dict[str, Any] | None = None  # what decides how sums are rounded, on one thread


class _RareStartsByLevel(VectorCFR):
    """Knows hands only by their levels in all deals but those that have `common` starts."""

    def __init__(self, rules: Rules, most_by_class: int, common: list[list[int]]) -> None:
        self._common = {DealStart(*start) for start in common}
        super().__init__(rules, most_by_class, is_corrected=False)

    def _widths(self, start: DealStart) -> list[int]:
        early, *late = widths = super()._widths(start)
        return widths if start in self._common else [early, *[self._classes.num_levels] * len(late)]


def read_recipes() -> dict[str, Recipe]:
    """Return the recipe of each newest expert, by the name of its file."""
    return {name: Recipe(**recipe) for name, recipe in json.loads(RECIPES_FILE.read_text()).items()}


def build(name: str, recipe: Recipe, path: Path) -> None:
    """Make the expert's file that has this `name` by `recipe`, and store it at `path`.

    A network's training goes on from the checkpoint beside that path, if there is one.
    """
    if recipe.method == VECTOR:
        shrunk = thinned if recipe.starts_by_class else compacted
        store(shrunk(_solved(GAMES[name], recipe)), recipe, path)
    else:
        network = _trained(Rules.preset(name), recipe, path.with_suffix(".checkpoint"))
        store(network, recipe._replace(made_with=describe_machine("torch")), path)


def _trained(rules: Rules, recipe: Recipe, checkpoint: Path) -> RangeNetworkAgent:
    import torch

    from ferbl_agents.learners.range_learning.learner import RangeLearner, RangeSettings

    torch.set_num_threads(1)
    settings = RangeSettings(**recipe.settings or {})
    learner, form = RangeLearner(rules, settings, recipe.seed), container.TRAINING_CHECKPOINT
    start = {"seed": recipe.seed, "settings": recipe.settings}
    if checkpoint.exists():
        if (kept := container.read(checkpoint, form)).details != start:
            raise SystemExit(f"{checkpoint} was made by another recipe")
        learner.restore(kept.arrays)
    with one_library_thread():
        while learner.updates < recipe.rounds + (recipe.sparring_rounds or 0):
            sparring = recipe.sparring * (learner.updates >= recipe.rounds)
            learner.settings = dataclasses.replace(settings, sparring=sparring)
            print(learner.updates, learner.update(), flush=True)
            if learner.updates % _ROUNDS_A_CHECKPOINT == 0:
                state = container.Stored(RANGES, rules, learner.state(), start)
                container.write(checkpoint, form, state)
    return learner.agent()


def _solved(rules: Rules, recipe: Recipe) -> TableAgent:
    if recipe.most_by_class is None:
        limits: dict[str, Any] = {
            "target": recipe.target,
            "iterations": recipe.rounds,
            "memory": _MEMORY,
        }
        return cast(TableAgent, solve(rules, seed=recipe.seed, **limits).agent)
    if recipe.starts_by_class:
        solver: VectorCFR = _RareStartsByLevel(rules, recipe.most_by_class, recipe.starts_by_class)
    else:
        solver = VectorCFR(rules, recipe.most_by_class)
    for _ in range(recipe.rounds):
        solver.iterate()
    return solver.agent()


def store(agent: StoredAgent, recipe: Recipe, path: Path) -> None:
    """Write `agent` small: probabilities as single bytes, and everything packed."""
    stored = container.Stored(agent.KIND, agent.rules, _quantised(agent), recipe._asdict())
    container.write(path, container.AGENT, stored, packed=True)


def _quantised(agent: StoredAgent) -> dict[str, Array]:
    if isinstance(agent, OrderedTableAgent) and agent.weights.dtype != np.uint8:
        weights = np.zeros_like(agent.weights, np.uint8)
        for start, actions, columns in np.column_stack(agent.index[1:]).tolist():
            span = slice(start, start + actions * columns)
            strategy = agent.weights[span].reshape(actions, columns).astype(np.float64)
            weights[span] = _as_bytes(strategy + ~strategy.any(axis=0)).ravel()
        early, late = np.split(weights, [agent.early.size])
        return {"early": early.reshape(agent.early.shape), "late": late.reshape(agent.late.shape)}
    return agent.arrays()


def _as_bytes(strategy: Floats) -> Array:
    """Return weights [actions, n] whose largest is 255, since they need not sum to anything."""
    return np.asarray(np.rint(strategy / strategy.max(axis=0) * _LEVELS), np.uint8)
