"""Many hands at once, as arrays of the cards' numbers."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from ferbl_env.arrays import Bools, Ints
from ferbl_env.cards import NUM_CARDS, NUM_PAIRS, PAIRS, deck
from ferbl_env.hands import ranking_table

# [cards, cards]: the row of `PAIRS` that holds two cards, in either order.
PAIR_NUMBERS = np.zeros((NUM_CARDS, NUM_CARDS), np.int64)
PAIR_NUMBERS[tuple(PAIRS.T)] = PAIR_NUMBERS[tuple(PAIRS.T[::-1])] = np.arange(NUM_PAIRS)


def hand_levels(ranking: str, hands: Ints) -> Ints:
    """Return the level [...] of each of `hands` [..., 4]."""
    a, b, c, d = np.moveaxis(hands, -1, 0)
    return np.asarray(ranking_table(ranking).levels[PAIR_NUMBERS[a, b], PAIR_NUMBERS[c, d]])


def card_masks(cards: Ints) -> Ints:
    """Turn `cards` [..., n] into bit masks [...], which have a bit for each card."""
    return np.asarray((1 << cards.astype(np.int64)).sum(axis=-1))


@functools.cache
def pairs_in_deck(ranks: int, suits: int) -> Bools:
    """Return [NUM_PAIRS]: whether the deck has both cards of each pair."""
    return np.asarray(np.isin(PAIRS, deck(ranks, suits)).all(axis=1))


def card_sets(cards: Sequence[int], size: int) -> Ints:
    """Return [n, size]: every way to choose so many of `cards`, which keep their order."""
    return np.array(cards, np.int64)[_combinations(len(cards), size)]


@functools.cache
def _combinations(count: int, size: int) -> Ints:
    return np.array(list(itertools.combinations(range(count), size)), np.uint8)
