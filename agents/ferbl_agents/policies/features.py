"""The networks' input features: an observation, rearranged so that little is learnt twice.

Stored networks depend on these features, so a change here needs a new agent format.
"""

import math

import numpy as np

from ferbl_agents.policies.hand_features import (
    POINT_KINDS,
    num_blockers,
    num_strengths,
    own_features,
)
from ferbl_agents.policies.observations import (
    NUM_FACE_UP_CHOICES,
    held_cards,
    hot_index,
    on_two_cards,
    ones_in,
    pair_at,
    position_in,
    shown_strength,
)
from ferbl_agents.policies.public_features import (
    NUM_PAIR_TYPES,
    ONE_RANK,
    ONE_SUIT,
    PAIR_TYPES,
    SHAPES,
    num_public_features,
    public_features,
)
from ferbl_env.arrays import Array, Floats
from ferbl_env.cards import NUM_CARDS, NUM_RANKS, NUM_SUITS
from ferbl_env.core import FACE_UP, Config, configure
from ferbl_env.jit import inline, threaded_kernel
from ferbl_env.layout import VISO, observation_layout
from ferbl_env.rules import Rules

# Good play changes at sharp thresholds of strength, so strength is spread over ramps between
# these knots. They crowd at the top, where the big pots are decided.
KNOTS = np.array(
    [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.78, 0.84, 0.89, 0.93, 0.96, 0.98, 0.99, 1]
)
NUM_RAMPS = len(KNOTS) - 1
_USUAL_LOG_POT = 2
_SLOPES = 1 / np.diff(KNOTS)

# The features, in order. After them come the observation's fields from `live` to `bet_size`, and
# with face-up cards the strength of the pair that each player shows, and of each face-up choice.
# No feature names a suit, since canonical names betray which two cards came first. On four cards
# that never matters, and exact evaluation relies on a network's not knowing it.
RANK_COUNTS = 0
LONGEST_SUIT = RANK_COUNTS + NUM_RANKS
FOUR_CARD_RAMPS = LONGEST_SUIT + 1
TWO_CARD_STRENGTH = FOUR_CARD_RAMPS + NUM_RAMPS
WIN_CHANCE, RARITY, POT, TO_CALL, PRICE, DEALS_LEFT, RIVALS, RIVALS_BEHIND, ROUNDS = range(
    TWO_CARD_STRENGTH + 1, TWO_CARD_STRENGTH + 10
)
# For each betting round, from the player's own side, so that like decisions share what is learnt.
OWN_BETS, RIVALS_BETS, LAST_BETTOR, OWN_SIZE, RIVALS_SIZE, ROUND_FEATURES = range(6)
REST = ROUNDS + 2 * ROUND_FEATURES

# [types of pair, 2]: whether its cards share a suit, and a rank.
_SHARING = np.zeros((NUM_PAIR_TYPES, 2), np.float32)
_SHARING[PAIR_TYPES] = SHAPES[:, None] == (ONE_SUIT, ONE_RANK)


def num_features(rules: Rules) -> int:
    layout = observation_layout(rules)
    history: int = layout.face_up.start - layout.live.start
    return REST + history + (rules.players + NUM_FACE_UP_CHOICES) * rules.face_up


def features(rules: Rules, observations: Floats) -> Floats:
    """Return float32 features [B, F] for observations [B, D], which are not checked."""
    out = np.empty((len(observations), num_features(rules)), np.float32)
    _write_features(configure(rules), rules.can_carry, observations, out)
    return out


def num_card_features(rules: Rules) -> int:
    board = num_public_features(rules) + num_strengths(rules) + num_blockers(rules)
    return len(POINT_KINDS) + (board + NUM_FACE_UP_CHOICES * _SHARING.shape[1]) * rules.face_up


def with_card_features(rules: Rules, observations: Floats, seen: Floats) -> Floats:
    """Return the features `seen` [B, F], and then those of the hidden and the face-up cards."""
    if not rules.face_up:
        held = held_cards(rules, observations)
        # A product with `@` would wake the threads of BLAS, which then spin beside the learner's.
        return np.hstack([seen, np.einsum("bc,kc->bk", held, POINT_KINDS)])
    public = public_features(rules, observations)
    strengths, points, blockers = own_features(rules, observations, public)
    choices = _SHARING[public.choices].reshape(len(seen), NUM_FACE_UP_CHOICES * _SHARING.shape[1])
    choices *= observations[:, [observation_layout(rules).phase.start + FACE_UP]]
    return np.hstack([seen, points, public.features, strengths, blockers, choices])


def pots(features: Floats) -> Floats:
    """Return the pots [B] in visos, read back from `features` [B, F]."""
    return np.asarray(np.expm1(features[:, POT] + _USUAL_LOG_POT))


@threaded_kernel
def _write_features(configs: Array, can_carry: bool, observations: Floats, out: Floats) -> None:
    config = configs[0]
    at = config.offsets
    for row in range(len(out)):
        observation, written = observations[row], out[row]
        _write_hand(config, observation, written)
        written[POT] = math.log1p(observation[at.pot] / VISO) - _USUAL_LOG_POT
        written[TO_CALL] = math.log1p(observation[at.to_call] / VISO)
        written[PRICE] = 4 * observation[at.price]
        written[DEALS_LEFT] = observation[at.deals_left] * can_carry
        _write_standing(config, observation, written)
        rest, copied = observation[at.live : at.face_up], written[REST:]
        for index in range(len(rest)):
            copied[index] = rest[index]
        if config.face_up:
            _write_face_up(config, observation, copied[len(rest) :])


@inline
def _write_hand(config: Config, observation: Floats, out: Floats) -> None:
    at = config.offsets
    _write_cards(observation[at.first_cards :], observation[at.second_cards :], out)
    strength, chance = observation[at.strength], observation[at.win_chance]
    early = on_two_cards(config, observation)
    for ramp in range(NUM_RAMPS):
        climbed = (strength - KNOTS[ramp]) * _SLOPES[ramp]
        out[FOUR_CARD_RAMPS + ramp] = 0 if early else min(max(climbed, 0), 1) - 0.5
    out[TWO_CARD_STRENGTH] = 8 * (strength - 0.5) * early
    out[WIN_CHANCE] = 4 * (chance - 0.5)
    out[RARITY] = -math.log(max(1 - chance, 1e-4)) / 2


@inline
def _write_cards(first: Floats, second: Floats, out: Floats) -> None:
    out[RANK_COUNTS:LONGEST_SUIT] = 0
    longest = 0.0
    for suit in range(NUM_SUITS):
        length = 0.0
        for rank in range(NUM_RANKS):
            held = first[rank * NUM_SUITS + suit] + second[rank * NUM_SUITS + suit]
            out[RANK_COUNTS + rank] += held / 4
            length += held
        longest = max(longest, length)
    out[LONGEST_SUIT] = (longest - 2) / 2


@inline
def _write_standing(config: Config, observation: Floats, out: Floats) -> None:
    at, players, early = config.offsets, config.players, config.early_bets
    position = position_in(config, observation)
    out[RIVALS] = math.log(max(ones_in(observation, at.live, players) - 1, 1))
    out[RIVALS_BEHIND] = math.log(
        max(ones_in(observation, at.live + position, players - position), 1)
    )
    out[ROUNDS:REST] = 0
    for slot in range(early + config.max_raises):
        if ones_in(observation, at.bettor + slot * players, players):
            summary = out[ROUNDS + ROUND_FEATURES * (slot >= early) :]
            own = observation[at.bettor + slot * players + position] > 0
            size = 1 + hot_index(
                observation, at.bet_size + slot * config.max_raise, config.max_raise
            )
            summary[OWN_BETS if own else RIVALS_BETS] += 1
            summary[OWN_SIZE if own else RIVALS_SIZE] = size / config.max_raise
            summary[LAST_BETTOR] = 1 if own else -1


@inline
def _write_face_up(config: Config, observation: Floats, out: Floats) -> None:
    at, players = config.offsets, config.players
    for position in range(players):
        start = at.face_up + position * NUM_CARDS
        shown = config.pair_chance[pair_at(observation, start), 1]
        out[position] = 8 * (shown - 0.5) if ones_in(observation, start, NUM_CARDS) else 0
    choosing = observation[at.phase + FACE_UP] > 0
    for choice in range(NUM_FACE_UP_CHOICES):
        shown = shown_strength(config, observation, choice) if choosing else 0.5
        out[players + choice] = 8 * (shown - 0.5)
