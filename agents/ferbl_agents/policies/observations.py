"""Helpers for agents that read an observation's fields, most of them compiled."""

from typing import Any

import numpy as np

from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.cards import HAND_SIZE, NUM_CARDS, PAIRS
from ferbl_env.core import BETTING, EARLY, FIRST_RAISE, Config, configure, pair_of
from ferbl_env.errors import InputError
from ferbl_env.hand_arrays import card_masks
from ferbl_env.jit import inline, threaded_kernel
from ferbl_env.layout import VISO, observation_layout
from ferbl_env.rules import FACE_UP_PAIRS, Rules

NUM_FACE_UP_CHOICES = len(FACE_UP_PAIRS)
PAIR_MASKS = card_masks(PAIRS)


def checked_inputs(rules: Rules, observations: Any, masks: Any) -> tuple[Floats, Bools]:
    """Check the shapes of observations [B, D] and masks [B, A], and return them for kernels."""
    observations = np.require(observations, np.float32, ["C", "A", "W"])
    masks = np.require(masks, np.bool_, ["C", "W"])
    size = observation_layout(rules).size
    if masks.shape[1:] != (rules.num_actions,) or observations.shape != (len(masks), size):
        raise InputError(
            f"an agent for {rules} takes observations of shape (B, {size}) and masks of shape "
            f"(B, {rules.num_actions}), not {observations.shape} and {masks.shape}"
        )
    return observations, masks


def in_last_round(rules: Rules, observations: Floats) -> Bools:
    return np.asarray(observations[:, observation_layout(rules).phase.start + BETTING] > 0)


def held_cards(rules: Rules, observations: Floats) -> Floats:
    """Return [B, NUM_CARDS], with a one for each card that the player holds."""
    at = observation_layout(rules)
    return observations[:, at.first_cards] + observations[:, at.second_cards]


def held_pairs(rules: Rules, observations: Floats) -> Ints:
    """Return [2, B]: the numbers of each player's first two cards, and of any second two."""
    pairs = np.empty((2, len(observations)), np.int64)
    _write_pairs(configure(rules), observations, pairs)
    return pairs


@threaded_kernel
def _write_pairs(configs: Array, observations: Floats, out: Ints) -> None:
    at = configs[0].offsets
    for row in range(len(observations)):
        out[0, row] = pair_at(observations[row], at.first_cards)
        out[1, row] = pair_at(observations[row], at.second_cards)


def hidden_cards(rules: Rules, observations: Floats) -> Ints:
    """Return [B, 4], or [B, 2] with face-up cards: what the players hide in the last round."""
    at, held = observation_layout(rules), held_cards(rules, observations)
    if rules.face_up:
        held -= observations[:, at.face_up].reshape(-1, rules.players, NUM_CARDS).sum(axis=1)
    return np.argsort(held <= 0, axis=1, kind="stable")[:, : HAND_SIZE - 2 * rules.face_up]


def distinct_boards(rules: Rules, observations: Floats, also: Ints | int = 0) -> tuple[Ints, Ints]:
    """Group the rows by their position, live seats, face-up cards and the small numbers `also`.

    Return the first row of each group, and every row's group.
    """
    at = observation_layout(rules)
    bits = np.hstack([observations[:, field] > 0 for field in (at.position, at.live, at.face_up)])
    keys = np.insert(np.packbits(bits, axis=1), 0, also, axis=1)
    whole = keys.view(f"V{keys.shape[1]}")[:, 0]
    return np.unique(whole, return_index=True, return_inverse=True)[1:]


@inline
def ones_in(observation: Floats, start: int, length: int) -> int:
    total = 0
    for index in range(length):
        total += observation[start + index] > 0
    return total


@inline
def hot_index(observation: Floats, start: int, length: int) -> int:
    """Return the place of the one in a one-hot field, or 0 if it has none."""
    place = 0
    for index in range(length):
        place = index if observation[start + index] > 0 else place
    return place


@inline
def position_in(config: Config, observation: Floats) -> int:
    return hot_index(observation, config.offsets.position, config.players)


@inline
def two_cards(observation: Floats, start: int) -> tuple[int, int]:
    """Return the cards in a field of two, ascending. Whatever it holds, they are a valid pair."""
    low, high = 0, 1
    for card in range(NUM_CARDS):
        if observation[start + card] > 0:
            low, high = high, card
    return (low, high) if low < high else (0, 1)


@inline
def pair_at(observation: Floats, start: int) -> int:
    """Return the number of the pair in a field of two cards."""
    return pair_of(*two_cards(observation, start))


@inline
def shown_by(config: Config, observation: Floats, position: int) -> int:
    """Return the number of a position's face-up pair."""
    return pair_at(observation, config.offsets.face_up + position * NUM_CARDS)


@inline
def face_up_mask(config: Config, observation: Floats) -> int:
    """Return a bit for each card that lies face up."""
    mask = 0
    for position in range(config.players):
        shown = observation[config.offsets.face_up + position * NUM_CARDS :]
        for card in range(NUM_CARDS):
            mask |= int(shown[card] > 0) << card
    return mask


@inline
def visos(observation: Floats, index: int) -> int:
    return int(observation[index] / VISO)


@inline
def on_two_cards(config: Config, observation: Floats) -> bool:
    return ones_in(observation, config.offsets.phase, EARLY + 1) > 0


@inline
def shown_strength(config: Config, observation: Floats, choice: int) -> float:
    """Return the strength of the two cards that a face-up choice turns up."""
    at = config.offsets
    cards = two_cards(observation, at.first_cards) + two_cards(observation, at.second_cards)
    place, other = FACE_UP_PAIRS[choice]
    card, partner = cards[place], cards[other]
    return float(config.pair_chance[pair_of(card, partner), 1]) if card != partner else 0.0


@inline
def order_face_up(config: Config, observation: Floats, strengths: Floats, order: Ints) -> None:
    """Fill `order` [6] with the face-up actions, from the weakest pair to the strongest.

    `strengths` [6] is scratch space.
    """
    for choice in range(NUM_FACE_UP_CHOICES):
        strengths[choice] = shown_strength(config, observation, choice)
    for choice in range(NUM_FACE_UP_CHOICES):
        place = 0
        for other in range(NUM_FACE_UP_CHOICES):
            place += (strengths[other], other) < (strengths[choice], choice)
        order[place] = FIRST_RAISE + config.max_raise + choice
