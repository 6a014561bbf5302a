"""Counting the hidden pairs that can go with face-up cards, in sets that have a bit for each."""

import functools
from typing import NamedTuple

import numpy as np

from ferbl_agents.policies.observations import PAIR_MASKS
from ferbl_env.arrays import Bools, Ints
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
def shared_pairs(one: Ints, other: Ints) -> int:
    total = 0
    for word in range(WORDS):
        bits = one[word] & other[word]
        while bits:  # the compiler turns this loop into one instruction
            bits &= bits - 1
            total += 1
    return total
