"""Counting the hidden pairs that can go with face-up cards, in sets that have a bit for each."""

import functools
from typing import NamedTuple

import numpy as np

from ferbl_agents.policies.observations import PAIR_MASKS, face_up_mask
from ferbl_env.arrays import Bools, Floats, Ints
from ferbl_env.cards import NUM_CARDS, NUM_PAIRS
from ferbl_env.core import MAX_LEVELS, Config, first, level_strengths
from ferbl_env.hand_arrays import pairs_in_deck
from ferbl_env.hands import ranking_table
from ferbl_env.jit import inline
from ferbl_env.rules import Rules

WORDS = 8  # of 64 bits, in a set of pairs
STRENGTHS = (0.25, 0.5, 0.7, 0.85, 0.93)  # that a seat's face-up cards may grow to


class PairSets(NamedTuple):
    reaching: Ints  # [pair, level, WORDS]: the pairs that make at least that level with it
    without: Ints  # [card, WORDS]: the pairs in the deck that do not hold it
    bars: Ints  # the least level of each of STRENGTHS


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
    without = PAIR_MASKS >> np.arange(NUM_CARDS)[:, None] & 1 == 0
    return PairSets(
        _reaching(rules.ranking),
        _as_sets(without & pairs_in_deck(rules.ranks, rules.suits)),
        np.searchsorted(level_strengths(rules), STRENGTHS),
    )


@functools.cache
def _reaching(ranking: str) -> Ints:
    return _as_sets(ranking_table(ranking).levels[:, None] >= np.arange(MAX_LEVELS + 1)[:, None])


def _as_sets(members: Bools) -> Ints:
    words = np.zeros((*members.shape[:-1], WORDS * 64), np.bool_)
    words[..., :NUM_PAIRS] = members
    return np.packbits(words, axis=-1).view(np.int64)


@inline
def write_unseen(config: Config, sets: PairSets, observation: Floats, out: Ints) -> int:
    """Write the set of pairs that hold no face-up card, and return its size, or else 1."""
    cards = face_up_mask(config, observation)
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
