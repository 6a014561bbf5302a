"""Exploitability descent in the last round, on whole trees.

This follows Lockhart et al. (2019), "Computing approximate equilibria in sequential adversarial
games by exploitability descent". Play against itself circles round an equilibrium, while NashConv
is a loss that can be minimised. The responses here are soft, so that the loss is smooth.
"""

from typing import NamedTuple

import numpy as np

from ferbl_agents.learners.range_learning.walk import Decisions
from ferbl_agents.policies.range_network import RangeNetworkAgent, seen_in_true_suits
from ferbl_agents.ranges.forest import TINY, Extent, Forest, Worth
from ferbl_agents.ranges.leaves import Leaves, Sums, add_slopes, write_values
from ferbl_agents.ranges.stages import Matchups, Stage, shown_pairs
from ferbl_agents.tree.sequence_form import back_up, best_response, reach_of
from ferbl_env.arrays import Array, Floats, Ints
from ferbl_env.core import Batch
from ferbl_env.jit import vector_kernel

_LEAST_REACH = 0.008  # a line that no single seat can bring about more often ends in a showdown
_MOST_A_DEPTH = 25  # decisions for each round, in the mean; so do the least likely beyond those
_SOFTNESS = 0.02  # the temperature of a best response, in visos
_LEAST_VISITS = 0.01  # so that the regulariser holds where no response goes


class Rounds(NamedTuple):
    """Some tables at the start of their last round."""

    tables: Batch
    rows: Ints  # [n, positions]: of the ranges
    ranges: Floats  # [rows, H], each with a sum of one
    weights: Floats


def descend(
    agent: RangeNetworkAgent, stage: Stage, rounds: Rounds, worth: Worth
) -> tuple[Decisions, float]:
    """Return the decisions with values that lower the loss, and the rounds' mean NashConv."""

    def policies(tables: Batch) -> Floats:
        shown = shown_pairs(tables, tables.rows, tables.actors)
        return agent.policies(*seen_in_true_suits(tables), stage.hands(shown))

    extent = Extent(_LEAST_REACH, _MOST_A_DEPTH * len(rounds.tables))
    masses = np.ones(rounds.rows.shape)
    forest = Forest(rounds.tables, rounds.ranges[rounds.rows], masses, policies, extent)
    tree, parents = forest.tree, forest.tree.decisions["parent"]
    weights = rounds.weights[forest.roots[parents]] * forest.masses[parents]
    ranges = forest.reach[parents] / forest.masses[parents, None]
    decisions = Decisions.at(tree.states, weights, ranges)

    loss = _Loss(forest, stage, forest.leaves(rounds.tables.drawn, worth))
    gains = sum(loss.add_response(position) for position in range(agent.rules.players))
    slopes = back_up(tree.decisions, forest.policy, loss.slopes())
    visits = _totals(tree.decisions, loss.visits) + _LEAST_VISITS
    decisions.values[decisions.masks] = slopes[forest.played]
    decisions.values[:] /= -visits[:, None, None]
    decisions.weights[:] *= visits
    return decisions, float(np.average(gains, weights=rounds.weights))


class _Loss:
    """Adds up the positions' gains, and their slopes by the reach of each sequence."""

    def __init__(self, forest: Forest, stage: Stage, leaves: Leaves) -> None:
        self._forest, self._stage, self._leaves = forest, stage, leaves
        self._drawn = forest.tables.drawn[forest.roots]
        self._in_play = self._drawn >> forest.owners & 1 == 1
        self._sums = Sums(self._met(forest.reach), np.empty_like(forest.reach))
        self._by_sums = Sums(*np.zeros((2, *forest.reach.shape), np.float32))
        self._slopes = np.zeros(forest.reach.shape, np.float32)
        self.visits = np.zeros(len(forest.reach))  # of the responses, to the leaves that follow

    def add_response(self, position: int) -> Floats:
        """Add what a position's soft best response gains, and return that for each round."""
        forest, tree, stage = self._forest, self._forest.tree, self._stage
        rivals = np.flatnonzero(self._in_play & (self._drawn >> position & 1 == 1))
        rivals, own = rivals[forest.owners[rivals] != position], tree.rows[position]
        matchups = Matchups.at(forest.tables, forest.roots[rivals], forest.owners[rivals], position)
        drawn = self._drawn[rivals]
        self._sums.beaten[rivals] = stage.beaten(forest.reach[rivals], drawn, matchups)
        values = write_values(self._leaves, self._sums, position, own)
        response = self._respond(position, values.copy())
        change = response - forest.reach[own]
        add_slopes(self._leaves, self._sums, position, own.start, change, self._by_sums)
        # A hand that is beaten is one that is met, and does not beat in its turn.
        by_beaten = self._by_sums.beaten[rivals]
        self._by_sums.met[rivals] += by_beaten
        self._slopes[rivals] -= stage.beaten(by_beaten, drawn, matchups.swapped())
        self._by_sums.beaten[rivals] = 0
        self._slopes[own] -= values
        self._add_visits(position, response.sum(axis=1))
        gains = np.einsum("sh,sh->s", change, values)
        return np.asarray(np.bincount(forest.roots[own], gains, len(forest.tables)), float)

    def slopes(self) -> Floats:
        """Return the slopes through the leaves at which each sequence is its position's last."""
        return np.asarray(self._slopes + self._met(self._by_sums.met))

    def _met(self, ranges: Floats) -> Floats:
        sums, rows = np.zeros(ranges.shape, np.float32), np.flatnonzero(self._in_play)
        sums[rows] = self._stage.met(ranges[rows], self._drawn[rows])
        return sums

    def _respond(self, position: int, values: Floats) -> Floats:
        """Return the reach of a soft best response to `values`, which are used up."""
        forest, sequences = self._forest, self._leaves.sequences
        decisions, own = forest.tree.own_decisions[position], forest.tree.rows[position]
        rivals = np.delete(forest.masses[sequences], position, axis=1).prod(axis=1, dtype=float)
        chances = np.bincount(sequences[:, position] - own.start, rivals, len(values))
        best_response(decisions, values)
        sharpness = 1 / (_SOFTNESS * np.maximum(_totals(decisions, chances), TINY))
        _write_odds(decisions, sharpness.astype(np.float32), np.empty_like(values[0]), values)
        empty = forest.tables.rows
        return reach_of(decisions, values, values, empty, first=forest.reach[own][empty])

    def _add_visits(self, position: int, response_masses: Floats) -> None:
        forest, sequences = self._forest, self._leaves.sequences
        masses = forest.masses[sequences].astype(float)
        own = sequences[:, position] - forest.tree.rows[position].start
        masses[:, position] = response_masses[own] * (self._leaves.seats >> position & 1)
        for rival in set(range(sequences.shape[1])) - {position}:
            others = np.delete(masses, rival, axis=1).prod(axis=1)
            self.visits += np.bincount(sequences[:, rival], others, len(self.visits))


def _totals(decisions: Array, chances: Array) -> Floats:
    """Return how often rivals come to each decision, from their `chances` of sequences' leaves."""
    column = chances.astype(np.float32)[:, None]
    return np.asarray(back_up(decisions, np.ones_like(column), column)[decisions["start"], 0])


@vector_kernel
def _write_odds(decisions: Array, sharpness: Floats, best: Floats, values: Floats) -> None:
    """Replace each action's value by its odds, which fall with its cost."""
    for number in range(len(decisions)):
        actions = values[decisions[number].start : decisions[number].stop]
        best[:], scale = -np.inf, sharpness[number] / np.float32(4)
        for row in actions:
            for holding in range(len(best)):
                best[holding] = max(best[holding], row[holding])
        for row in actions:
            for holding in range(len(best)):
                root = max(np.float32(1) + (row[holding] - best[holding]) * scale, np.float32(0))
                row[holding] = (root * root) * (root * root)  # near the exponential, and quicker
