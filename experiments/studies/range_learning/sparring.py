"""Traversals against the baselines, which lead to the crowded pots that self-play never meets."""

from typing import cast

import numpy as np

from ferbl_agents import BUILT_IN, load
from ferbl_agents.policies.heuristics import STYLES
from ferbl_agents.policies.public_network import PublicNetworkAgent
from ferbl_env.arrays import Floats, Ints
from ferbl_env.core import Batch
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules
from range_learning.decisions import Decisions
from range_learning.descent import Rounds
from range_learning.draw import new_draw
from range_learning.traversal import Traversals


class Sparring(Traversals):
    """Each rival is one of the baselines for a whole deal, and turns up any two cards."""

    def __init__(self, rules: Rules, count: int) -> None:
        super().__init__(rules, count, new_draw(rules))
        self._baselines = [cast(Agent, load(n, rules)) for n in BUILT_IN if n not in STYLES]
        self._lineup: Ints = np.zeros((count, rules.players), np.int64)

    def run(self, agent: PublicNetworkAgent, rng: np.random.Generator) -> tuple[Decisions, Rounds]:
        self._lineup = rng.integers(len(self._baselines), size=self._lineup.shape)
        return super().run(agent, rng)

    def _rivals_policy(self, tables: Batch, roots: Ints, policy: Floats) -> Floats:
        seen = tables.observe(tables.rows)
        answers = np.array([baseline.probabilities(*seen) for baseline in self._baselines])
        return answers[self._lineup[roots, tables.actors], tables.rows, : policy.shape[1], None]
