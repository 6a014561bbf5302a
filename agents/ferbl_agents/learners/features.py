"""What the networks see: an observation, rearranged so that little has to be learnt twice."""

import math

import numpy as np

from ferbl_agents.reading import NUM_FACE_UP_CHOICES, on_two_cards, shown_strength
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
_SLOPES = 1 / np.diff(KNOTS)

# The features, in order. After them come the observation's fields from `live` on.
CARDS = 0  # both pairs together: on four cards it never matters which came first
FOUR_CARD_RAMPS = CARDS + NUM_CARDS
TWO_CARD_STRENGTH = FOUR_CARD_RAMPS + NUM_RAMPS
WIN_CHANCE, RARITY, POT, TO_CALL, PRICE, DEALS_LEFT, REST = range(
    TWO_CARD_STRENGTH + 1, TWO_CARD_STRENGTH + 8
)


def num_features(rules: Rules) -> int:
    layout = observation_layout(rules)
    return REST + layout.size - layout.live.start + NUM_FACE_UP_CHOICES * rules.face_up


def features(rules: Rules, observations: Floats) -> Floats:
    """[B, F] float32, from observations [B, D] that are known to be sound."""
    out = np.empty((len(observations), num_features(rules)), np.float32)
    _write_features(configure(rules), rules.can_carry, observations, out)
    return out


@kernel
def _write_features(configs: Array, can_carry: bool, observations: Floats, out: Floats) -> None:
    config = configs[0]
    at = config.offsets
    for row in range(len(out)):
        observation, written = observations[row], out[row]
        _write_hand(config, observation, written)
        written[POT] = math.log1p(observation[at.pot] / VISO) - 2
        written[TO_CALL] = math.log1p(observation[at.to_call] / VISO)
        written[PRICE] = 4 * observation[at.price]
        written[DEALS_LEFT] = observation[at.deals_left] * can_carry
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
def _write_looks(config: Config, observation: Floats, out: Floats) -> None:
    """How strong each face-up choice would look, while that choice is being made."""
    choosing = observation[config.offsets.phase + FACE_UP] > 0
    for choice in range(NUM_FACE_UP_CHOICES):
        out[choice] = 8 * (shown_strength(config, observation, choice) - 0.5) if choosing else 0
