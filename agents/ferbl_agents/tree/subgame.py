"""A subgame, what its terminals pay, and the one interface through which they are valued."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.holdings import Holdings, level_holdings
from ferbl_agents.tree.public_tree import Tree, build_tree
from ferbl_env.arrays import Array, Floats, Ints
from ferbl_env.core import CARRIED, SHOWDOWN, UNCONTESTED, has
from ferbl_env.jit import inline


class Subgame(NamedTuple):
    """A tree, the ranges that come to its root, and how every position plays on from there."""

    tree: Tree
    holdings: Holdings
    ranges: Floats  # [positions, H]: the chance that a holding is played up to the root
    reach: Floats  # [sequences, H, kinds or levels]: the chance that it is played on to there
    # [positions, P]: the ranges on two cards, from which sampled terminal values deal.
    pair_ranges: Floats | None = None

    @property
    def columns(self) -> Ints:
        """[H]: each holding's column in `reach`."""
        return columns_of(self.tree, self.ranges.shape[1], self.reach.shape[1])

    def unplayed(self) -> "Subgame":
        """Return these ranges at a tree that ends at its root, for payoffs that do not vary."""
        tree = build_tree(self.tree.root, until_draw=True)
        return self._replace(tree=tree, reach=np.ones_like(self.reach[: tree.num_sequences]))

    def by_level(self) -> "Subgame":
        """Return this subgame of hand classes with each level's classes pooled into one holding."""
        classes = hand_classes(self.tree.rules)
        holdings, firsts = level_holdings(classes, self.ranges.dtype), classes.level_starts[:-1]
        weights = self.ranges * self.holdings.chances
        totals, reach = np.add.reduceat(weights, firsts, axis=1), self.reach
        if reach.shape[1] != len(firsts):
            shares = weights / np.where(totals > 0, totals, 1)[:, classes.level_columns]
            pooled = (np.bincount(self.columns, each).astype(reach.dtype) for each in shares)
            own, firsts = zip(self.tree.rows, pooled, strict=True), self.columns[firsts]
            reach = np.vstack([np.add.reduceat(reach[rows] * s, firsts, axis=1) for rows, s in own])
        return Subgame(self.tree, holdings, totals / holdings.chances, reach)


class Payoffs(NamedTuple):
    """What each terminal pays one position, in visos."""

    sure: Floats  # [terminals]: whatever the cards are
    pots: Ints  # [terminals]: the pot of a showdown whose cards matter to it, or else 0
    remainders: Floats  # [positions]: what it is worth that a split leaves so many visos over

    @classmethod
    def mean(cls, several: Sequence["Payoffs"]) -> "Payoffs":
        sure, pots, remainders = zip(*several, strict=True)
        return cls(np.mean(sure, axis=0), pots[0], np.mean(remainders, axis=0))

    def equals(self, other: "Payoffs") -> bool:
        splits = self.pots.any() and not np.array_equal(self.remainders, other.remainders)
        return not splits and np.array_equal(self.sure, other.sure)

    def is_constant(self) -> bool:
        return not self.pots.any() and not np.ptp(self.sure)

    def at_once(self) -> "Payoffs":
        """Return constant payoffs as those of `Subgame.unplayed`."""
        return Payoffs(self.sure[:1], self.pots[:1], self.remainders)


class Question(NamedTuple):
    """A subgame and one position's payoffs in it, in the form that compiled code takes."""

    position: int
    split: bool  # whether a tie splits the pot
    payoffs: Payoffs
    first_rows: Ints
    decisions: Array
    terminals: Array
    children: Ints
    ranges: Floats
    reach: Floats
    columns: Ints

    @classmethod
    def of(cls, subgame: Subgame, position: int, payoffs: Payoffs) -> "Question":
        tree, play = subgame.tree, (subgame.ranges, subgame.reach, subgame.columns)
        nodes = tree.first_rows, tree.decisions, tree.terminals, tree.children
        return cls(position, tree.rules.ties == "split", payoffs, *nodes, *play)


class TerminalValues(Protocol):
    """Exact values, the shared-cards model and sampled deals all offer this."""

    def values(self, subgame: Subgame, position: int, payoffs: Payoffs) -> Floats:
        """Return a position's counterfactual values, [its sequences, H].

        An entry is the chance of the holding times what it is paid, weighted by the rivals' ranges
        and reach, at the terminals where that sequence is the position's last.
        """
        ...


def terminal_payoffs(tree: Tree, position: int, carried: int, leftover_values: Floats) -> Payoffs:
    """Return a position's payoffs, with `carried` more in the pot than the tree has.

    `leftover_values[n]` is what it is worth that n visos stay in the pot. The ante is left out,
    which changes no gain, and makes a pass at entry worth exactly nothing.
    """
    terminals, split = tree.terminals, tree.rules.ties == "split"
    pots, outcomes = terminals["pot"] + np.int64(carried), terminals["outcome"]
    live = terminals["live"] >> position & 1
    sure = (
        tree.rules.ante - terminals["paid"][:, position] + pots * live * (outcomes == UNCONTESTED)
    ) * 1.0
    sure[outcomes == CARRIED] += leftover_values[pots[outcomes == CARRIED]]
    contested = pots * (outcomes == SHOWDOWN) * (live | split)
    return Payoffs(sure, contested, leftover_values[: tree.rules.players] * float(split))


def payoffs_by_row(
    tree: Tree, position: int, carried: int, leftover_values: Floats
) -> list[Payoffs]:
    """Return the `terminal_payoffs` for each row of `leftover_values`, or once if all are alike."""
    first, *others = (terminal_payoffs(tree, position, carried, row) for row in leftover_values)
    return [first] if all(map(first.equals, others)) else [first, *others]


def last_payoffs(tree: Tree, position: int) -> Payoffs:
    """Return a position's payoffs where whatever stays in the pot is shared equally."""
    players = tree.rules.players
    shares = np.arange(tree.terminals["pot"].max() + players) / players
    return terminal_payoffs(tree, position, 0, shares)


def unit_payoffs(tree: Tree) -> Payoffs:
    """Return payoffs of one viso everywhere, whose values are the chances of the terminals."""
    count = len(tree.terminals)
    return Payoffs(np.ones(count), np.zeros(count, np.int64), np.zeros(tree.rules.players))


@inline
def showdown(question: Question, number: int, levels: Ints) -> tuple[int, float, float, float]:
    """Return the best live rival's level, and what a hand below, at and above it wins.

    `number` is the terminal's, and `levels` go by position.
    """
    terminal, position, payoffs = question.terminals[number], question.position, question.payoffs
    bar, earliest, tied, pot = -1, 0, 0, payoffs.pots[number]
    for rival in range(len(levels)):
        if rival != position and has(terminal.live, rival):
            if levels[rival] > bar:
                bar, earliest, tied = levels[rival], rival, 0
            tied += levels[rival] == bar
    if not question.split:
        return bar, 0.0, float(pot * (position < earliest)), float(pot)
    losing = payoffs.remainders[pot % tied]
    if not has(terminal.live, position):
        return bar, losing, losing, losing
    return bar, losing, pot // (tied + 1) + payoffs.remainders[pot % (tied + 1)], float(pot)


def columns_of(tree: Tree, holdings: int, width: int) -> Ints:
    """Return each holding's column in an array that has one for each holding, kind or level."""
    if width == holdings:
        return np.arange(width, dtype=np.uint16)
    return hand_classes(tree.rules).columns(width)
