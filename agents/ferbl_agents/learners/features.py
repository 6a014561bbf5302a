"""What the networks see: an observation, rearranged so that little has to be learnt twice."""

import math

import numpy as np

from ferbl_agents.reading import (
    NUM_FACE_UP_CHOICES,
    hot_index,
    on_two_cards,
    ones_in,
    shown_strength,
)
from ferbl_env.arrays import Array, Floats
from ferbl_env.cards import NUM_CARDS
from ferbl_env.engine.records import FACE_UP, Config, configure
from ferbl_env.jit import inline, kernel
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

# The features, in order. After them come the observation's fields from `live` on.
CARDS = 0  # both pairs together: on four cards it never matters which came first
FOUR_CARD_RAMPS = CARDS + NUM_CARDS
TWO_CARD_STRENGTH = FOUR_CARD_RAMPS + NUM_RAMPS
WIN_CHANCE, RARITY, POT, TO_CALL, PRICE, DEALS_LEFT, RIVALS, RIVALS_BEHIND, ROUNDS = range(
    TWO_CARD_STRENGTH + 1, TWO_CARD_STRENGTH + 10
)
# For each betting round, from the player's own side, so that like spots share what is learnt.
OWN_BETS, RIVALS_BETS, LAST_BETTOR, OWN_SIZE, RIVALS_SIZE, ROUND_FEATURES = range(6)
REST = ROUNDS + 2 * ROUND_FEATURES


def num_features(rules: Rules) -> int:
    layout = observation_layout(rules)
    return REST + layout.size - int(layout.live.start) + NUM_FACE_UP_CHOICES * rules.face_up


def features(rules: Rules, observations: Floats) -> Floats:
    """[B, F] float32, from observations [B, D] that are known to be sound."""
    out = np.empty((len(observations), num_features(rules)), np.float32)
    _write_features(configure(rules), rules.can_carry, observations, out)
    return out


def pots(features: Floats) -> Floats:
    """[B]: the pots, in visos."""
    return np.asarray(np.expm1(features[:, POT] + _USUAL_LOG_POT))


@kernel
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
        rest, copied = observation[at.live :], written[REST:]
        for index in range(len(rest)):
            copied[index] = rest[index]
        if config.face_up:
            _write_looks(config, observation, copied[len(rest) :])


@inline
def _write_hand(config: Config, observation: Floats, out: Floats) -> None:
    at = config.offsets
    first, second = observation[at.first_cards :], observation[at.second_cards :]
    for card in range(NUM_CARDS):
        out[CARDS + card] = (first[card] + second[card]) / 4
    strength, chance = observation[at.strength], observation[at.win_chance]
    early = on_two_cards(config, observation)
    for ramp in range(NUM_RAMPS):
        climbed = (strength - KNOTS[ramp]) * _SLOPES[ramp]
        out[FOUR_CARD_RAMPS + ramp] = 0 if early else min(max(climbed, 0), 1) - 0.5
    out[TWO_CARD_STRENGTH] = 8 * (strength - 0.5) * early
    out[WIN_CHANCE] = 4 * (chance - 0.5)
    out[RARITY] = -math.log(max(1 - chance, 1e-4)) / 2


@inline
def _write_standing(config: Config, observation: Floats, out: Floats) -> None:
    at, players, early = config.offsets, config.players, config.early_bets
    position = hot_index(observation, at.position, players)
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
def _write_looks(config: Config, observation: Floats, out: Floats) -> None:
    """How strong each face-up choice would look, while that choice is being made."""
    choosing = observation[config.offsets.phase + FACE_UP] > 0
    for choice in range(NUM_FACE_UP_CHOICES):
        out[choice] = 8 * (shown_strength(config, observation, choice) - 0.5) if choosing else 0
