"""Further features for a network that sees the cards: what it hides, and what lies face up.

Stored networks depend on these features, so a change here needs a new kind of stored network.
"""

import numpy as np

from ferbl_agents.policies.blockers import POINT_KINDS, face_up_blockers, hidden_cards, num_blockers
from ferbl_agents.policies.observations import NUM_FACE_UP_CHOICES, held_cards
from ferbl_agents.policies.public_features import (
    NUM_PAIR_TYPES,
    PAIR_TYPES,
    WIDTH,
    num_public_features,
    public_features,
)
from ferbl_agents.policies.strengths import face_up_strengths, num_strengths
from ferbl_env.arrays import Floats
from ferbl_env.cards import NUM_SUITS, PAIRS
from ferbl_env.core import BETTING, FACE_UP
from ferbl_env.layout import observation_layout
from ferbl_env.rules import Rules

# [types of pair, 2]: whether its cards share a suit, and a rank.
_SHAPES = np.zeros((NUM_PAIR_TYPES, 2), np.float32)
_SHAPES[PAIR_TYPES] = np.column_stack(
    [np.ptp(PAIRS % NUM_SUITS, axis=1) == 0, np.ptp(PAIRS // NUM_SUITS, axis=1) == 0]
)


def num_card_features(rules: Rules) -> int:
    board = num_public_features(rules) + num_strengths(rules) + num_blockers(rules)
    return len(POINT_KINDS) + (board + NUM_FACE_UP_CHOICES * _SHAPES.shape[1]) * rules.face_up


def with_card_features(rules: Rules, observations: Floats, features: Floats) -> Floats:
    """Return `features` [B, F], and after them those of the cards."""
    at = observation_layout(rules)
    if not rules.face_up:
        held = held_cards(rules, observations)
        # A product with `@` would wake the threads of BLAS, which then spin beside the learner's.
        return np.hstack([features, np.einsum("bc,kc->bk", held, POINT_KINDS)])
    public, holdings, choices, rivals = public_features(rules, observations)
    hidden, phases = hidden_cards(rules, observations), observations[:, at.phase]
    columns = [
        features,
        POINT_KINDS.T[hidden].sum(axis=1) * phases[:, [BETTING]],
        public,
        face_up_strengths(rules, observations, rivals, holdings[:, None] % WIDTH)[..., 0],
        face_up_blockers(rules, observations, rivals, hidden).sum(axis=2),
        _SHAPES[choices].reshape(len(choices), choices.shape[1] * _SHAPES.shape[1])
        * phases[:, [FACE_UP]],
    ]
    return np.hstack(columns)
