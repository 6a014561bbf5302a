"""The decisions that an update learns from, and the ranges that lead to them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ferbl_agents.policies.range_network import RangeNetworkAgent, seen_in_true_suits
from ferbl_agents.ranges.stages import Stage, shown_pairs
from ferbl_env.arrays import Bools, Floats, Ints
from ferbl_env.core import Batch


class Decisions(NamedTuple):
    """Some decisions of one stage, with the value of each action for every holding."""

    observations: Floats
    masks: Bools
    shown: Ints  # the actor's face-up pair
    weights: Floats  # how likely each is to come up
    ranges: Floats  # [n, H]: the actor's, with a sum of one
    values: Floats  # [n, bets, H]

    def take(self, rows: Ints | slice) -> "Decisions":
        return Decisions._make(column[rows] for column in self)

    @classmethod
    def joined(cls, several: Iterable["Decisions"]) -> "Decisions":
        return cls(*map(np.concatenate, zip(*several, strict=True)))


def decide(
    agent: RangeNetworkAgent, stage: Stage, tables: Batch, weights: Floats, ranges: Floats
) -> tuple[Decisions, Floats]:
    """Return the decisions at `tables`, with room for their values, and the policy there."""
    seen, shown = seen_in_true_suits(tables), shown_pairs(tables, tables.rows, tables.actors)
    policy = agent.policies(*seen, stage.hands(shown))
    return Decisions(*seen, shown, weights, ranges, np.zeros(policy.shape, np.float32)), policy
