"""What a hidden card keeps from the rivals, as features for a network.

Stored networks depend on these features, so a change here needs a new kind of stored network.
"""

import functools
from typing import NamedTuple

import numpy as np

from ferbl_agents.policies.hidden_pairs import (
    WORDS,
    PairSets,
    pair_sets,
    shared_pairs,
    write_unseen,
)
from ferbl_agents.policies.observations import face_up_mask, held_cards, hot_index, pair_at
from ferbl_env.arrays import Array, Floats, Ints
from ferbl_env.cards import HAND_SIZE, NUM_CARDS, NUM_SUITS, PAIRS, POINTS
from ferbl_env.core import BETTING, Config, configure, level_strengths
from ferbl_env.jit import inline, threaded_kernel
from ferbl_env.layout import observation_layout
from ferbl_env.rules import Rules

CARD_POINTS = np.repeat(POINTS, NUM_SUITS)
# [kinds of points, cards]. Without face-up cards, this is all that is known of a hidden card.
POINT_KINDS = (np.unique(POINTS)[:, None] == CARD_POINTS).astype(np.float32)

_STRENGTHS = (0.25, 0.5, 0.7, 0.85, 0.93)  # of the rivals' hands that a card may block
_SCALE = 4
# How many of the main rival's face-up cards share the card's suit, and its rank. Then how much more
# than other cards it blocks of each of _STRENGTHS: for the main rival, and summed over the others.
SAME_SUIT, SAME_RANK, MAIN_RIVAL = range(3)
OTHER_RIVALS = MAIN_RIVAL + len(_STRENGTHS)


class _Deck(NamedTuple):
    sets: PairSets
    bars: Ints  # the least level of each of _STRENGTHS


class _Scratch(NamedTuple):
    unseen: Ints  # the set of pairs that may be hidden
    strong: Ints  # those of them that bring a rival to some bar


def num_blockers(rules: Rules) -> int:
    return (OTHER_RIVALS + len(_STRENGTHS)) * rules.face_up


def hidden_cards(rules: Rules, observations: Floats) -> Ints:
    """Return [B, 4], or [B, 2] with face-up cards: what the players hide in the last round."""
    at, held = observation_layout(rules), held_cards(rules, observations)
    if rules.face_up:
        held -= observations[:, at.face_up].reshape(-1, rules.players, NUM_CARDS).sum(axis=1)
    return np.argsort(held <= 0, axis=1, kind="stable")[:, : HAND_SIZE - 2 * rules.face_up]


def face_up_blockers(rules: Rules, observations: Floats, rivals: Ints, cards: Ints) -> Floats:
    """Return [B, num_blockers, n] for `cards` [B, n], with zeros before the last round.

    `rivals` [B] are the positions of the main rivals.
    """
    out = np.zeros((len(observations), num_blockers(rules), cards.shape[1]), np.float32)
    if rules.face_up:
        scratch, cards = _Scratch(*np.empty((2, WORDS), np.int64)), np.ascontiguousarray(cards)
        _write(configure(rules), _deck(rules), observations, rivals, cards, scratch, out)
    return out


@functools.lru_cache(maxsize=16)
def _deck(rules: Rules) -> _Deck:
    return _Deck(pair_sets(rules), np.searchsorted(level_strengths(rules), _STRENGTHS))


@threaded_kernel
def _write(
    configs: Array,
    deck: _Deck,
    observations: Floats,
    rivals: Ints,
    cards: Ints,
    scratch: _Scratch,
    out: Floats,
) -> None:
    config = configs[0]
    for row in range(len(out)):
        if observations[row, config.offsets.phase + BETTING] > 0:
            _write_row(config, deck, observations[row], rivals[row], cards[row], scratch, out[row])


@inline
def _write_row(
    config: Config,
    deck: _Deck,
    observation: Floats,
    main_rival: int,
    cards: Ints,
    scratch: _Scratch,
    out: Floats,
) -> None:
    at = config.offsets
    position = hot_index(observation, at.position, config.players)
    write_unseen(deck.sets, face_up_mask(config, observation), scratch.unseen)
    for rival in range(config.players):
        if rival == position or observation[at.live + rival] == 0:
            continue
        shown = pair_at(observation, at.face_up + rival * NUM_CARDS)
        if rival == main_rival:
            _write_likeness(shown, cards, out)
        for index in range(len(deck.bars)):
            feature = index + (MAIN_RIVAL if rival == main_rival else OTHER_RIVALS)
            reaching = deck.sets.reaching[shown, deck.bars[index]]
            _add_blocked(deck.sets, reaching, cards, scratch, out[feature])


@inline
def _write_likeness(shown: int, cards: Ints, out: Floats) -> None:
    for index in range(len(cards)):
        for other in PAIRS[shown]:
            out[SAME_SUIT, index] += (cards[index] % NUM_SUITS == other % NUM_SUITS) / 2
            out[SAME_RANK, index] += (cards[index] // NUM_SUITS == other // NUM_SUITS) / 2


@inline
def _add_blocked(
    sets: PairSets, reaching: Ints, cards: Ints, scratch: _Scratch, out: Floats
) -> None:
    """Add the share of the pairs in `reaching` that each card blocks, less that of all pairs."""
    unseen, strong = scratch
    for word in range(WORDS):
        strong[word] = reaching[word] & unseen[word]
    total, strong_total = shared_pairs(unseen, unseen), shared_pairs(strong, strong)
    for index in range(len(cards) if strong_total else 0):
        without = sets.without[cards[index]]
        left = shared_pairs(unseen, without) / total - shared_pairs(strong, without) / strong_total
        out[index] += _SCALE * left
