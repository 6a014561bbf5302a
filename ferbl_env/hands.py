"""The three rankings of four-card hands."""

import enum
import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ferbl_env.arrays import Ints
from ferbl_env.cards import (
    HAND_SIZE,
    NUM_CARDS,
    NUM_RANKS,
    NUM_SUITS,
    PAIRS,
    POINTS,
    RANKS,
    pair_number,
    parse_hand,
)
from ferbl_env.errors import unknown

RANKINGS = ("czech", "austrian", "hungarian")
ACE = RANKS.index("A")
NO_HAND = -1

_RANK_NAMES = ("aces", "kings", "overs", "unders", "tens", "nines", "eights", "sevens")
_CATEGORY_STEP = 64  # above any number of points


class Category(enum.IntEnum):
    """Lists the kinds of hand from low to high. A ranking uses only some of them."""

    POINTS = 0
    FOUR_SUITS = 1
    TWO_OF_A_SUIT = 2
    TWO_ACES = 3
    THREE_OF_A_SUIT = 4
    THREE_OF_A_KIND = 5
    FOUR_OF_A_SUIT = 6
    FOUR_OF_A_KIND = 7


@dataclass(frozen=True)
class HandValue:
    """What some cards make, in English and as data for any other language."""

    name: str
    kind: str  # a category in lower case, or one of the kinds that two cards have
    ranks: str = ""  # the letters of those that the name gives
    points: int = 0


@dataclass(frozen=True, eq=False)
class Ranking:
    """Orders all hands. A hand's level is the number of distinct strengths below its own."""

    levels: Ints  # [pair, pair]: the level of two pairs together; NO_HAND where they overlap
    values: tuple[HandValue, ...]  # by level

    @functools.cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(value.name for value in self.values)


def strength(cards: str | Iterable[str], ranking: str = "czech") -> int:
    """Return a hand's level as a whole number. The higher level wins, and equal ones tie.

    Args:
        cards: Four cards, as one text such as "Ah Kh 9h 7b" or as a list.
        ranking: The order of hands, which is "czech", "austrian" or "hungarian".
    """
    a, b, c, d = parse_hand(cards)
    return int(ranking_table(ranking).levels[pair_number(a, b), pair_number(c, d)])


def hand_name(cards: str | Iterable[str], ranking: str = "czech") -> str:
    """Return what a hand is worth in words, such as "three aces" or "30 points".

    Args:
        cards: Four cards, as `strength` takes them.
        ranking: The order of hands, as `strength` takes it.
    """
    return ranking_table(ranking).names[strength(cards, ranking)]


def group_value(cards: Sequence[int], ranking: str) -> HandValue:
    """Return the value of four cards, or the group of two, such as "AK suited"."""
    if len(cards) == HAND_SIZE:
        table = ranking_table(ranking)
        return table.values[int(table.levels[pair_number(*cards[:2]), pair_number(*cards[2:])])]
    (rank, suit), (other_rank, other_suit) = (divmod(card, NUM_SUITS) for card in sorted(cards))
    ranks = RANKS[rank] + RANKS[other_rank]
    if rank == other_rank:
        return HandValue(ranks, "pair", ranks)
    kind = "suited" if suit == other_suit else "offsuit"
    return HandValue(f"{ranks} {kind}", kind, ranks)


def value_so_far(cards: Sequence[int], ranking: str) -> HandValue:
    """Return the value of four cards, or what two would count if no others came."""
    if len(cards) == HAND_SIZE:
        return group_value(cards, ranking)
    ranks, suits = np.divmod(cards, NUM_SUITS)
    if ranks[0] == ranks[1] and ranking == "austrian":
        points = 2 * POINTS[ranks[0]]
        return HandValue(f"{points} points as a pair", "points_as_a_pair", points=points)
    if not ranks.any() and ranking == "hungarian":
        return _value(Category.TWO_ACES * _CATEGORY_STEP)
    points = int(np.bincount(suits, np.take(POINTS, ranks)).max())
    return HandValue(f"{points} points in one suit", "points_in_one_suit", points=points)


def value_named(name: str, ranking: str) -> HandValue:
    """Return the `group_value` that has this name."""
    return _values_by_name(ranking)[name]


@functools.cache
def _values_by_name(ranking: str) -> dict[str, HandValue]:
    pairs = (group_value(pair, ranking) for pair in PAIRS.tolist())
    return {value.name: value for value in (*pairs, *ranking_table(ranking).values)}


def ranking_table(ranking: str) -> Ranking:
    if ranking not in RANKINGS:
        raise unknown("ranking", ranking, RANKINGS)
    return _build_ranking(ranking)


@functools.cache
def _build_ranking(ranking: str) -> Ranking:
    low, high = PAIRS.T
    first, second = np.nonzero(high[:, None] < low)  # which gives each hand once, in order
    a, b, c, d = hands = np.array([low[first], high[first], low[second], high[second]], np.int16)
    scores, level_of = np.unique(_scores(hands, ranking), return_inverse=True)
    by_cards = np.full([NUM_CARDS] * HAND_SIZE, NO_HAND, np.int8)
    by_cards[a, b, c, d] = by_cards[a, c, b, d] = by_cards[a, d, b, c] = level_of
    lowest_first = by_cards[low, high][:, low, high]
    levels = np.maximum(lowest_first, lowest_first.T, order="C")
    levels.flags.writeable = False
    return Ranking(levels, tuple(_value(score) for score in scores.tolist()))


def _scores(hands: Ints, ranking: str) -> Ints:
    """Return a score for each of `hands` [4, n], which orders by category and then within it."""
    ranks, suits = np.divmod(hands, NUM_SUITS)
    points = np.array(POINTS)[ranks]
    same_suit = suits[:, None] == suits
    copies = (ranks[:, None] == ranks).sum(axis=0)
    suited = same_suit.sum(axis=0).max(axis=0)
    total = (same_suit * points[:, None]).sum(axis=0).max(axis=0)
    kind = copies.max(axis=0)
    height = NUM_RANKS - np.where(copies > 2, ranks, NUM_RANKS).min(axis=0)
    pair = np.where(copies == 2, 2 * points, 0).max(axis=0)

    kinds = [
        (Category.FOUR_OF_A_KIND, kind == 4, height),
        (Category.THREE_OF_A_KIND, kind == 3, height),
    ]
    flushes = [
        (Category.FOUR_OF_A_SUIT, suited == 4, total),
        (Category.THREE_OF_A_SUIT, suited == 3, total),
    ]
    always = np.ones(len(total), bool)
    combinations = {
        "czech": [*kinds, (Category.POINTS, always, total)],
        "austrian": [*kinds, *flushes, (Category.POINTS, always, np.maximum(total, pair))],
        "hungarian": [
            *kinds,
            *flushes,
            (Category.TWO_ACES, (ranks == ACE).sum(axis=0) == 2, 0),
            (Category.TWO_OF_A_SUIT, suited == 2, total),
            (Category.FOUR_SUITS, always, total),
        ],
    }[ranking]
    scores = [held * (category * _CATEGORY_STEP + value) for category, held, value in combinations]
    return np.asarray(np.max(scores, axis=0))


def _value(score: int) -> HandValue:
    category, value = divmod(score, _CATEGORY_STEP)
    kind = Category(category).name.lower()
    match Category(category):
        case Category.FOUR_OF_A_KIND | Category.THREE_OF_A_KIND:
            rank = NUM_RANKS - value
            return HandValue(f"{kind.partition('_')[0]} {_RANK_NAMES[rank]}", kind, RANKS[rank])
        case Category.TWO_ACES:
            return HandValue("two aces", kind, RANKS[ACE])
        case Category.POINTS:
            return HandValue(f"{value} points", kind, points=value)
        case _:
            return HandValue(f"{kind.replace('_', ' ')} ({value})", kind, points=value)
