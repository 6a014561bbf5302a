"""Counting the hidden pairs that can go with face-up cards, in sets that have a bit for each."""

import functools
from typing import NamedTuple

import numpy as np

from ferbl_agents.policies.observations import PAIR_MASKS
from ferbl_env.arrays import Bools, Floats, Ints
from ferbl_env.cards import NUM_CARDS, NUM_PAIRS
from ferbl_env.core import MAX_LEVELS, first
from ferbl_env.hand_arrays import pairs_in_deck
from ferbl_env.hands import ranking_table
from ferbl_env.jit import inline
from ferbl_env.rules import Rules

WORDS = 8  # of 64 bits, in a set of pairs


class PairSets(NamedTuple):
    reaching: Ints  # [pair, level, WORDS]: the pairs that make at least that level with it
    without: Ints  # [card, WORDS]: the pairs that do not hold it


class ShownRanges(NamedTuple):
    """What the seats hold in the last round, given the cards that they chose to turn up."""

    boards: Ints  # by observation
    reaching: Floats  # [boards, positions, levels]: the chance of at least that level


# This stands for ranges in which every hidden pair is equally likely.
EVEN_RANGES = ShownRanges(np.zeros(0, np.int64), np.zeros((0, 0, 0), np.float32))


class Board(NamedTuple):
    """All that says how strong the seats are at one decision."""

    sets: PairSets
    unseen: Ints  # the set of pairs that may be hidden
    size: int  # of that set
    ranges: ShownRanges
    row: int  # of the observation


@functools.lru_cache(maxsize=16)
def pair_sets(rules: Rules) -> PairSets:
    in_deck = pairs_in_deck(rules.ranks, rules.suits)

    def as_sets(members: Bools) -> Ints:
        words = np.zeros((*members.shape[:-1], WORDS * 64), np.bool_)
        words[..., :NUM_PAIRS] = members & in_deck
        return np.packbits(words, axis=-1).view(np.int64)

    return PairSets(
        as_sets(ranking_table(rules.ranking).levels[:, None] >= np.arange(MAX_LEVELS + 1)[:, None]),
        as_sets(PAIR_MASKS >> np.arange(NUM_CARDS)[:, None] & 1 == 0),
    )


@inline
def write_unseen(sets: PairSets, cards: int, out: Ints) -> int:
    """Write the set of pairs that hold none of `cards`, and return its size, or else 1."""
    out[:] = -1
    while cards:
        for word in range(WORDS):
            out[word] &= sets.without[first(cards), word]
        cards &= cards - 1
    return max(shared_pairs(out, out), 1)


@inline
def chance_of_reaching(board: Board, seat: int, pair: int, level: int) -> float:
    """Return the chance that a seat which shows `pair` has at least `level`."""
    if len(board.ranges.boards):
        return float(board.ranges.reaching[board.ranges.boards[board.row], seat, level])
    return shared_pairs(board.sets.reaching[pair, level], board.unseen) / board.size


@inline
def shared_pairs(one: Ints, other: Ints) -> int:
    total = 0
    for word in range(WORDS):
        bits = one[word] & other[word]
        while bits:  # the compiler turns this loop into one instruction
            bits &= bits - 1
            total += 1
    return total
