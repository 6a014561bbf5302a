"""The chance to win a showdown against the live rivals, were their hidden cards random."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ferbl_agents.ranges.hidden_cards import deal_at_random
from ferbl_env.arrays import Ints
from ferbl_env.cards import HAND_SIZE, deck, parse_cards
from ferbl_env.core import NO_CARD
from ferbl_env.hand_arrays import card_masks, card_sets, hand_levels
from ferbl_env.views import View

SAMPLES = 400_000
MAX_WORK = 1_000_000  # rivals' hands looked at; beyond it, sampling is quicker

Z = 1.959964  # of a 95% interval


class Odds(NamedTuple):
    """A hand's chances at a showdown, counted or sampled."""

    win: float  # takes the whole pot, also on a tie that goes its way
    split: float  # shares the pot, under ties=split
    rivals: int
    samples: int  # 0 where every deal was counted
    margin: float  # each chance's 95% interval lies within this of it


class _Showdown(NamedTuple):
    ranking: str
    known: list[list[int]]  # the viewer's cards, and then each rival's face-up ones
    unseen: list[int]
    edges: list[int]  # by rival: 1 where a tie with it goes to the viewer


def showdown_odds(view: View, seed: int = 0) -> Odds:
    """Return the viewer's chances if nobody else passes, taking the betting to say nothing."""
    rules = view.rules
    rivals = [seat for seat, live in enumerate(view.live) if live and seat != view.seat]
    seen = {*parse_cards(view.cards), *parse_cards(itertools.chain(*view.face_up))}
    positions = [(view.position + seat - view.seat) % rules.players for seat in rivals]
    showdown = _Showdown(
        rules.ranking,
        [parse_cards(view.cards), *(parse_cards(view.face_up[seat]) for seat in rivals)],
        [card for card in deck(rules.ranks, rules.suits) if card not in seen],
        [int(rules.ties == "first" and view.position < position) for position in positions],
    )
    samples = 0 if _is_cheap(showdown) else SAMPLES
    wins, unbeaten, total = _sample(showdown, seed) if samples else _count(showdown)
    win, split = wins / total, (unbeaten - wins) / total if rules.ties == "split" else 0.0
    margin = max(_margin(win, samples), _margin(split, samples)) if samples else 0.0
    return Odds(win, split, len(rivals), samples, margin)


def _is_cheap(showdown: _Showdown) -> bool:
    own, *rivals = (math.comb(len(showdown.unseen), HAND_SIZE - len(k)) for k in showdown.known)
    return len(rivals) == 1 or own * math.prod(rivals[:-2]) * sum(rivals[-2:]) <= MAX_WORK


def _count(showdown: _Showdown) -> tuple[int, int, int]:
    """Count the deals that the viewer wins, those in which no hand is higher, and all of them."""
    draws = [card_sets(showdown.unseen, HAND_SIZE - len(known)) for known in showdown.known]
    own, *theirs = (
        _levels(showdown.ranking, known, drawn)
        for known, drawn in zip(showdown.known, draws, strict=True)
    )
    own_masks, *masks = map(card_masks, draws)

    def deals(edges: Sequence[int]) -> int:
        rivals = list(zip(masks, theirs, edges, strict=True))
        return sum(
            _disjoint([m[(levels < level + edge) & (m & mask == 0)] for m, levels, edge in rivals])
            for mask, level in zip(own_masks.tolist(), own.tolist(), strict=True)
        )

    left, total = len(showdown.unseen), 1
    for drawn in draws:
        total, left = total * math.comb(left, drawn.shape[1]), left - drawn.shape[1]
    return deals(showdown.edges), deals([1] * len(masks)), total


def _disjoint(choices: Sequence[Ints]) -> int:
    """Count the ways to take one bit mask of cards from each array so that no two overlap."""
    if len(choices) == 1 or not all(map(len, choices)):
        return min(map(len, choices))
    if len(choices) > 2:
        return sum(
            _disjoint([masks[masks & mask == 0] for masks in choices[1:]]) for mask in choices[0]
        )
    # Inclusion and exclusion over the cards that two hands have in common.
    (ours, our_counts), (theirs, their_counts) = (
        np.unique(_submasks(masks), return_counts=True) for masks in choices
    )
    common, here, there = np.intersect1d(ours, theirs, assume_unique=True, return_indices=True)
    signs = np.where(np.bitwise_count(common) % 2, -1, 1)
    return int((signs * our_counts[here] * their_counts[there]).sum())


def _submasks(masks: Ints) -> Ints:
    """Return every subset of each of `masks`, which all have the same number of bits."""
    subsets = np.zeros((1, len(masks)), np.int64)
    while masks.any():
        lowest = masks & -masks
        subsets, masks = np.vstack([subsets, subsets | lowest]), masks ^ lowest
    return subsets.ravel()


def _sample(showdown: _Showdown, seed: int) -> tuple[int, int, int]:
    """Count as `_count` does, but over random deals."""
    known = [cards + [NO_CARD] * (HAND_SIZE - len(cards)) for cards in showdown.known]
    hands = np.tile(np.array(known, np.int8), (SAMPLES, 1, 1))
    deal_at_random(hands, showdown.unseen, np.random.default_rng(seed))
    own, *theirs = (hand_levels(showdown.ranking, hands[:, at]) for at in range(len(known)))
    behind = own - np.array(theirs)
    wins = (behind + np.array(showdown.edges, np.int8)[:, None] > 0).all(axis=0)
    return int(wins.sum()), int((behind >= 0).all(axis=0).sum()), SAMPLES


def _margin(share: float, samples: int) -> float:
    """Return the longer arm of Wilson's (1927) interval, which stays sound near 0 and 1."""
    spread = Z * math.sqrt(share * (1 - share) * samples + Z**2 / 4)
    return (spread + Z**2 * abs(0.5 - share)) / (samples + Z**2)


def _levels(ranking: str, known: Sequence[int], drawn: Ints) -> Ints:
    hands = np.hstack([np.tile(np.array(known, drawn.dtype), (len(drawn), 1)), drawn])
    return hand_levels(ranking, hands)
