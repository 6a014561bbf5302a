"""What a position can hold in a subgame: the columns of its ranges and values."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ferbl_agents.tree.hand_classes import HandClasses, pair_numbers
from ferbl_env.arrays import Floats, Ints
from ferbl_env.cards import HAND_SIZE, NUM_CARDS, NUM_PAIRS, deck
from ferbl_env.hand_arrays import card_sets
from ferbl_env.hands import ranking_table
from ferbl_env.rules import Rules


class Holdings(NamedTuple):
    """H holdings in order of strength, with what it takes to tell when two share a card.

    The first three arrays have an entry for each position, or one that serves them all. The rival
    holdings that miss one's own are summed by inclusion-exclusion over the sets of cards that the
    two could share.
    """

    cards: Ints  # [positions, H, 4]: a hand that stands for each
    levels: Ints  # [positions, H], ascending
    subsets: Ints  # [positions, H, n]: the numbers of those sets
    signs: Floats  # [sets]: the weight of each set in inclusion-exclusion
    chances: Floats  # [H]: of being dealt each holding
    rival_weights: Floats  # [H]: scaled so that those which miss any one holding sum to 1


@functools.cache
def class_holdings(classes: HandClasses, dtype: DTypeLike) -> Holdings:
    """Return the classes of four-card hands, which lose nothing without face-up cards."""
    rival_hands = math.comb(classes.deck_size - HAND_SIZE, HAND_SIZE)
    return Holdings(
        cards=classes.hands[None],
        levels=classes.levels[None],
        subsets=classes.subsets[None].astype(np.uint16),
        signs=((-1.0) ** np.bitwise_count(classes.samples) / classes.orbits).astype(dtype),
        chances=classes.hand_chances.astype(dtype),
        rival_weights=(classes.hand_orbits / rival_hands).astype(dtype),
    )


@functools.cache
def level_holdings(classes: HandClasses, dtype: DTypeLike) -> Holdings:
    """Return one holding for each strength. This abstraction lets any two hands share cards."""
    samples = classes.level_starts[:-1]
    chances = np.add.reduceat(classes.hand_chances, samples).astype(dtype)
    return Holdings(
        cards=classes.hands[None, samples],
        levels=classes.levels[None, samples],
        subsets=np.zeros((1, len(samples), 1), np.uint16),
        signs=np.ones(1, dtype),
        chances=chances,
        rival_weights=chances,
    )


def face_up_holdings(rules: Rules, shown: Sequence[Ints], dtype: DTypeLike) -> Holdings:
    """Return each position's possible hidden pairs, beside the two cards in `shown`.

    A position that has turned up no cards is given any two, as its strength never matters.
    """
    seen = set(np.concatenate(shown).tolist())
    unseen = [card for card in deck(rules.ranks, rules.suits) if card not in seen]
    hidden = card_sets(unseen, 2)
    stand_in = next(cards for cards in shown if len(cards))
    up = np.array([cards if len(cards) else stand_in for cards in shown])
    levels = ranking_table(rules.ranking).levels[pair_numbers(up)[:, None], pair_numbers(hidden)]
    order = np.argsort(levels, axis=1, kind="stable")
    # The sets are numbered: no card, then each card, then each pair.
    subsets = np.column_stack([0 * hidden[:, 0], 1 + hidden, 1 + NUM_CARDS + pair_numbers(hidden)])
    signs = np.repeat([1, -1, 1], [1, NUM_CARDS, NUM_PAIRS])
    return Holdings(
        cards=np.concatenate([up[:, None].repeat(len(hidden), axis=1), hidden[order]], axis=2),
        levels=np.take_along_axis(levels, order, axis=1).astype(np.int64),
        subsets=subsets[order].astype(np.uint16),
        signs=signs.astype(dtype),
        chances=np.full(len(hidden), 1 / len(hidden), dtype),
        rival_weights=np.full(len(hidden), 1 / math.comb(len(unseen) - 2, 2), dtype),
    )
