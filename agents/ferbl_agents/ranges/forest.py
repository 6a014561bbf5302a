"""The trees below many tables at once, as far as play is likely to go, with the ranges on them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ferbl_agents.ranges.leaves import Leaves
from ferbl_agents.tree.public_tree import Tree, build_tree
from ferbl_env.arrays import Bools, Floats, Ints
from ferbl_env.core import CARRIED, FIRST_RAISE, OVER, Batch

TINY = np.float32(1e-12)

# Takes tables with a bet to decide, and returns the actors' play with each holding, [n, bets, H].
Policies = Callable[[Batch], Floats]
# What it is worth to positions that deals with these numbers leave these pots behind.
Worth = Callable[[Ints, Ints, Ints], Floats]


class Extent(NamedTuple):
    """How far a forest grows. A line's chance leaves out the moves of one position."""

    least: float  # a line with no more chance is cut short
    width: int  # and so are the least likely beyond so many at one depth
    responder: int | None = None  # that position; by default the one whose moves are least likely


class Rows:
    """An array [n, H] that grows. A node names a row for each position, and copies none."""

    def __init__(self, first: Floats) -> None:
        self._room, self.count = first.astype(np.float32), len(first)

    @property
    def array(self) -> Floats:
        return self._room[: self.count]

    def add(self, rows: Floats) -> Ints:
        """Append `rows`, and return their numbers."""
        start, stop = self.count, self.count + len(rows)
        if stop > len(self._room):
            room = np.empty((4 * stop, rows.shape[1]), np.float32)
            room[:start], self._room = self.array, room
        self._room[start:stop], self.count = rows, stop
        return np.arange(start, stop)


class Forest:
    """Grows from `tables`, with `ranges` [tables, positions, H] that have these `masses`.

    A forest that begins on two cards ends at the draw. Its arrays go by sequence.
    """

    def __init__(
        self, tables: Batch, ranges: Floats, masses: Floats, policies: Policies, extent: Extent
    ) -> None:
        count, players, width = ranges.shape
        self.tables, self._policies, self._extent = tables, policies, extent
        self._reach = Rows(ranges.reshape(-1, width))
        self._policy, self._roots = Rows(self._reach.array), np.arange(count).repeat(players)
        self._masses = masses.astype(np.float32).ravel()
        self.chances: Floats = np.zeros(0)  # of each decision
        self.cutoff = extent.least  # no line with more chance was cut short
        self.tree = tree = build_tree(tables, goes_on=self._grow)
        counts = tree.decisions["stop"] - tree.decisions["start"]
        skips = tree.decisions["start"] - (counts.cumsum() - counts)
        self.played = np.arange(counts.sum()) + skips.repeat(counts)  # in the decisions' order
        order = np.argsort(np.append(tree.first_rows[:-1] + np.arange(count)[:, None], self.played))
        self.reach, self.policy = self._reach.array[order], self._policy.array[order]
        self.roots, self.masses = self._roots[order], self._masses[order]
        self.owners = np.arange(players).repeat(np.diff(tree.first_rows))
        del self._reach, self._policy

    def leaves(self, seats: Ints, worth: Worth) -> Leaves:
        """Return the leaves, at which the `seats` [tables] count, as bits.

        Where a line was cut short, all who are live call, and a showdown follows.
        """
        tree: Tree = self.tree
        ends, positions = tree.terminals, np.arange(tree.rules.players)
        sequences = ends["sequences"][:, positions].astype(np.int64, order="C")
        roots, live = self.roots[sequences[:, 0]], ends["live"].astype(np.int64)
        paid, is_live = ends["paid"][:, positions], live[:, None] >> positions & 1 == 1
        owed = ((paid * is_live).max(axis=1, keepdims=True) - paid) * is_live
        sure, pots = -(paid + owed).astype(np.float32), (ends["pot"] + owed.sum(1)).astype("f4")
        rows = np.flatnonzero(ends["outcome"] == CARRIED)
        deals = self.tables.deal_numbers[roots[rows]]
        for position in positions if len(rows) else ():
            sure[rows, position] += worth(deals, 0 * rows + position, pots[rows])
        pots[rows] = 0
        seats = seats[roots].astype(np.int64)
        return Leaves(sequences, seats, live, np.ascontiguousarray(sure), pots)

    def _grow(self, tables: Batch, last: Ints) -> Bools:
        """Choose which `tables` go on, ask for the play there, and note the new sequences."""
        chances = self._chances(tables, self._masses[last])
        least = max(self._extent.least, np.sort(chances)[: -self._extent.width].max(initial=0))
        goes_on, self.cutoff = chances > least, max(self.cutoff, least)
        self.chances = np.append(self.chances, chances[goes_on])
        if goes_on.any():
            asked = tables.take(np.flatnonzero(goes_on))
            parents = last[goes_on, asked.actors]
            bets = np.arange(FIRST_RAISE + tables.rules.max_raise)
            rows, actions = np.nonzero(asked.legal[:, None] >> bets & 1)
            policy = self._policies(asked)[rows, actions]
            reach = self._reach.array[parents[rows]] * (policy + TINY)
            self._policy.add(policy)
            self._reach.add(reach)
            self._masses = np.append(self._masses, np.maximum(reach.sum(axis=1), TINY))
            self._roots = np.append(self._roots, self._roots[parents[rows]])
        return np.asarray(goes_on)

    def _chances(self, tables: Batch, masses: Floats) -> Floats:
        is_open = (tables.phases != OVER) & ((tables.drawn != 0) == bool(self.tables.drawn[0]))
        if (responder := self._extent.responder) is None:
            return np.asarray(masses.prod(axis=1) / masses.min(axis=1) * is_open)
        is_open &= has_a_stake(tables, responder)
        return np.asarray(np.delete(masses, responder, axis=1).prod(axis=1) * is_open)


def has_a_stake(tables: Batch, positions: Ints | int) -> Bools:
    """Return where a position is live, or the pot may still be carried."""
    rules = tables.rules
    may_carry = rules.can_carry & (tables.used_slots >> rules.early_bets == 0)
    return np.asarray((tables.live >> positions & 1 == 1) | may_carry)
