"""What a range is over, before the draw and after it, and how it fares against each holding.

This is the shared-cards model: a rival avoids one's own cards, but not those of other rivals.
"""

import functools
import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from ferbl_agents.policies.hand_features import CARD_POINTS
from ferbl_agents.policies.public_features import WIDTH
from ferbl_agents.policies.range_logits import Hands
from ferbl_agents.tree.hand_classes import HandClasses, hand_classes, pair_numbers, renamed_cards
from ferbl_env.arrays import Floats, Ints
from ferbl_env.cards import HAND_SIZE, NUM_CARDS, NUM_PAIRS, PAIRS
from ferbl_env.core import Batch, clear
from ferbl_env.hands import ranking_table
from ferbl_env.jit import inline, unsigned, vector_kernel
from ferbl_env.rules import Rules

_CARDS_OF_PAIRS = np.eye(NUM_CARDS, dtype=np.float32)[PAIRS].sum(axis=1)
_PAIRS = PAIRS.astype(np.uint8)


class Matchups(NamedTuple):
    """In each of n, a rival's range meets all the holdings of one's own position."""

    rival_pairs: Ints  # that lie face up, if any do
    own_pairs: Ints
    tie_shares: Floats  # of the pot, for one's own position

    @classmethod
    def at(cls, tables: Batch, rows: Ints, rivals: Ints | int, own: Ints | int) -> "Matchups":
        wins_ties = np.broadcast_to(np.less(own, rivals), len(rows)).astype(np.float32)
        shares = np.full_like(wins_ties, 0.5) if tables.rules.ties == "split" else wins_ties
        return cls(shown_pairs(tables, rows, rivals), shown_pairs(tables, rows, own), shares)

    def swapped(self) -> "Matchups":
        return Matchups(self.own_pairs, self.rival_pairs, 1 - self.tie_shares)


class Stage(ABC):
    """A range has `width` holdings, and a rival's is summed for each of one's own.

    Both sums are scaled so that they are about 1 for a whole range that has told nothing.
    """

    width: int

    @abstractmethod
    def hands(self, shown: Ints) -> Hands:
        """Return the holdings of positions that show these pairs, if the game shows any."""

    @abstractmethod
    def met(self, ranges: Floats, drawn: Ints) -> Floats:
        """Sum `ranges` [n, H] over what shares no card with each holding. See `Batch.drawn`."""

    @abstractmethod
    def beaten(self, ranges: Floats, drawn: Ints, matchups: Matchups) -> Floats:
        """Do as `met`, but count only the share of the pot that the holding takes from each."""

    def showdowns(self, tables: Batch, positions: Ints, ranges: Floats, rows: Ints) -> Floats:
        """Return [tables, H]: what `positions` win of the pot from the live rivals.

        Those have the `rows` [tables, positions] of `ranges`.
        """
        pots = tables.pots * (tables.live >> positions & 1)
        wins = pots.astype(np.float32)[:, None].repeat(self.width, axis=1)
        for rival in range(tables.rules.players if len(tables) else 0):
            some = np.flatnonzero((tables.live >> rival & 1 == 1) & (positions != rival))
            matchups = Matchups.at(tables, some, rival, positions[some])
            wins[some] *= self.beaten(ranges[rows[some, rival]], tables.drawn[some], matchups)
        return np.asarray(wins)


class Kinds(Stage):
    """The holdings are kinds of hands, in which the suits have no names.

    `kinds` has the kind of each class, whose `cards` and `levels` and `chances` go beside it.
    """

    def __init__(
        self, classes: HandClasses, cards: Ints, levels: Ints, chances: Floats, kinds: Ints
    ) -> None:
        firsts, size = np.unique(kinds, return_index=True)[1], cards.shape[1]
        self.kinds, self.width, self.cards = kinds, len(firsts), cards[firsts]
        self.prior = np.bincount(kinds, chances).astype(np.float32)
        self._hands = Hands(levels[None, firsts], cards[firsts, : size * (size == HAND_SIZE)])
        shares = np.eye(self.width, dtype=np.float32)[kinds] * chances[:, None] / self.prior
        shares = shares.astype(np.float32)
        renamed = renamed_cards(cards, classes.suits).astype(np.uint32)
        apart = sum((renamed[:, :1] & each == 0).view(np.uint8) for each in renamed.T)
        deck = classes.deck_size
        usual = math.comb(deck - size, size) / math.comb(deck, size) * renamed.shape[1]
        self._met = shares.T @ np.asarray(apart, np.float32) @ shares / np.float32(usual)
        order = np.sign(levels[firsts] - levels[firsts, None])
        self._beaten = {
            share: self._met * np.where(order, order > 0, share).astype(np.float32)
            for share in (0, 0.5, 1)
        }

    def hands(self, shown: Ints) -> Hands:
        return self._hands

    def met(self, ranges: Floats, drawn: Ints) -> Floats:
        return np.asarray(ranges @ self._met)

    def beaten(self, ranges: Floats, drawn: Ints, matchups: Matchups) -> Floats:
        sums = np.empty_like(ranges)
        for share, matrix in self._beaten.items():
            rows = np.flatnonzero(matchups.tie_shares == share)
            sums[rows] = ranges[rows] @ matrix
        return sums


class HiddenPairs(Stage):
    """The holdings are all the pairs of cards. A range is 0 on those that cannot be hidden."""

    width = NUM_PAIRS

    def __init__(self, rules: Rules) -> None:
        self.levels = ranking_table(rules.ranking).levels.clip(0).astype(np.uint8)
        self._deck = rules.ranks * rules.suits

    def hands(self, shown: Ints) -> Hands:
        return Hands(self.levels[shown], PAIRS.astype(np.int64))

    def met(self, ranges: Floats, drawn: Ints) -> Floats:
        by_card = ranges @ _CARDS_OF_PAIRS
        sums = (by_card.sum(axis=1, keepdims=True) / 4 - by_card) @ _CARDS_OF_PAIRS.T
        sums += ranges  # the pair itself was taken away twice
        sums *= self._scales(drawn)[:, None]
        return np.asarray(sums)

    def beaten(self, ranges: Floats, drawn: Ints, matchups: Matchups) -> Floats:
        sums, by_card = np.empty_like(ranges), np.empty((WIDTH + 1, NUM_CARDS), np.float32)
        sweep = _Sweep(by_card, np.empty(WIDTH, np.float32))
        _write_beaten(self.levels, ranges, matchups, self._scales(drawn), sweep, sums)
        return sums

    def _scales(self, drawn: Ints) -> Floats:
        unseen = self._deck - 2 * np.bitwise_count(drawn).astype(np.float32)
        return np.asarray(unseen * (unseen - 1) / ((unseen - 2) * (unseen - 3)))


def shown_pairs(tables: Batch, rows: Ints, positions: Ints | int) -> Ints:
    """Return the number of each position's face-up pair, or 0 where it shows none."""
    cards = tables.face_up[rows, positions]
    return np.asarray(pair_numbers(cards) * (cards[:, 0] != cards[:, 1]))


def early_stage(rules: Rules) -> Kinds:
    return _pairs(hand_classes(rules))


def late_stage(rules: Rules) -> Kinds | HiddenPairs:
    """Return the stage in which a range network learns the last round."""
    return HiddenPairs(rules) if rules.face_up else _hands(hand_classes(rules), by_suits=False)


def kinds_stage(rules: Rules) -> Kinds:
    """Return the stage of the `kind_columns`, in which no card lies face up."""
    return _hands(hand_classes(rules), by_suits=True)


@functools.cache
def growth(classes: HandClasses, stage: Kinds) -> Floats:
    """Return [P, H]: the chance that each class of two cards grows into each kind of four."""
    joint = np.zeros((len(classes.pairs), stage.width))
    np.add.at(joint, (classes.first_pairs, stage.kinds[:, None]), classes.hand_chances[:, None])
    return np.asarray(joint / joint.sum(axis=1, keepdims=True), np.float32)


@functools.cache
def _pairs(classes: HandClasses) -> Kinds:
    numbers, chances = np.arange(len(classes.pairs)), classes.pair_chances
    return Kinds(classes, classes.pairs, numbers, chances, numbers)


@functools.cache
def _hands(classes: HandClasses, *, by_suits: bool) -> Kinds:
    kinds = classes.kind_columns if by_suits else _kinds(classes)
    return Kinds(classes, classes.hands, classes.levels, classes.hand_chances, kinds)


def _kinds(classes: HandClasses) -> Ints:
    """Join the classes that the network cannot tell apart: those of one level and like points."""
    keys = np.column_stack([classes.levels, np.sort(CARD_POINTS[classes.hands], axis=1)])
    return np.asarray(np.unique(keys, axis=0, return_inverse=True)[1])


class _Sweep(NamedTuple):
    """A rival's reach for each level."""

    by_card: Floats  # [WIDTH + 1, cards]: of the holdings with that card; the last row is scratch
    totals: Floats  # [WIDTH]


@vector_kernel
def _write_beaten(
    levels: Ints, ranges: Floats, matchups: Matchups, scales: Floats, sweep: _Sweep, out: Floats
) -> None:
    for row in range(len(ranges)):
        theirs, own = levels[matchups.rival_pairs[row]], levels[matchups.own_pairs[row]]
        share, reach, sums = matchups.tie_shares[row], ranges[row], out[row]
        _sum_by_level(theirs, reach, sweep)
        _accumulate(share, sweep)
        for pair in range(NUM_PAIRS):
            level, card, other = unsigned(own[pair]), _PAIRS[pair, 0], _PAIRS[pair, 1]
            blocked = sweep.by_card[level, card] + sweep.by_card[level, other]
            sums[pair] = sweep.totals[level] - blocked
        for pair in range(NUM_PAIRS):  # the pair itself was taken away twice
            twice = share if theirs[pair] == own[pair] else np.float32(theirs[pair] < own[pair])
            sums[pair] = scales[row] * (sums[pair] + twice * reach[pair])


@inline
def _sum_by_level(levels: Ints, reach: Floats, sweep: _Sweep) -> None:
    clear(sweep.by_card.flat)
    clear(sweep.totals)
    for pair in range(NUM_PAIRS):
        level, mass = unsigned(levels[pair]), reach[pair]
        sweep.by_card[level, _PAIRS[pair, 0]] += mass
        sweep.by_card[level, _PAIRS[pair, 1]] += mass
        sweep.totals[level] += mass


@inline
def _accumulate(share: float, sweep: _Sweep) -> None:
    """Turn the reach at each level into the reach that the level beats."""
    below, total_below = sweep.by_card[WIDTH], np.float32(0)
    for level in range(WIDTH):
        sums, total = sweep.by_card[level], sweep.totals[level]
        for card in range(len(sums)):
            equal = sums[card]
            sums[card] = below[card] + share * equal
            below[card] += equal
        sweep.totals[level] = total_below + share * total
        total_below += total
