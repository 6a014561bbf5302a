"""The abstraction: keys that group similar information sets into buckets, at three details.

Stored bucket agents depend on these keys, so a change here needs a new agent format.
"""

import math

import numpy as np

from ferbl_agents.policies.observations import (
    NUM_FACE_UP_CHOICES,
    hot_index,
    on_two_cards,
    ones_in,
    order_face_up,
    pair_at,
    position_in,
    shown_by,
    visos,
)
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.core import (
    BETTING,
    FACE_UP,
    FIRST_RAISE,
    GAMMA,
    OVER,
    Config,
    configure,
    hashed_with,
)
from ferbl_env.jit import inline, kernel
from ferbl_env.rules import Rules

# COARSE knows the price and the chance to win. SUMMARY adds who is in, the size of the pot, who
# has bet and a fine bucket of the hand. FULL has that bucket and the whole betting history.
COARSE, SUMMARY, FULL = DETAILS = range(3)

MAX_RAISE_SIZES = 4
_EXACT_AMOUNTS = 8  # larger amounts are rounded, to four steps for each doubling
_CHANCE_STEPS = 24
_COARSE_STEPS = 8
_FACE_UP_STEPS = 3
_STRENGTH_STEPS = 1 << 20  # enough to tell all levels apart


def bucket_keys(rules: Rules, observations: Floats, masks: Bools) -> tuple[Array, Ints]:
    """Return bucket keys [B, DETAILS], and each abstract action's real one [B, A], or -1."""
    keys = np.empty((len(masks), len(DETAILS)), np.uint64)
    real = np.empty(masks.shape, np.int64)
    _write_keys(configure(rules), observations, masks, np.empty(NUM_FACE_UP_CHOICES), keys, real)
    return keys, real


@kernel
def _write_keys(
    configs: Array, observations: Floats, masks: Bools, strengths: Floats, keys: Array, real: Ints
) -> None:
    config = configs[0]
    for row in range(len(masks)):
        legal = 0
        for action in range(masks.shape[1]):
            legal |= masks[row, action] << action
        for detail in range(keys.shape[1]):
            keys[row, detail] = bucket_key(config, observations[row], legal, detail)
        abstract_actions(config, observations[row], legal, strengths, real[row])


@inline
def abstract_actions(
    config: Config, observation: Floats, legal: int, strengths: Floats, real: Ints
) -> None:
    """Fill `real` [A] with the real action of each abstract one, or -1 where it has none.

    At most MAX_RAISE_SIZES sizes of raise are kept, and face-up choices go from the weakest pair to
    the strongest. `legal` has a bit for each legal action, and `strengths` [6] is scratch space.
    """
    largest = 0
    for action in range(len(real)):
        real[action] = action if legal >> action & 1 else -1
        if real[action] >= FIRST_RAISE and action < FIRST_RAISE + config.max_raise:
            largest += 1
    if largest > MAX_RAISE_SIZES:
        for size in range(3, largest):
            if size != (largest + 2) // 2:
                real[FIRST_RAISE + size - 1] = -1
    if config.face_up and observation[config.offsets.phase + FACE_UP]:
        order_face_up(config, observation, strengths, real[FIRST_RAISE + config.max_raise :])


@inline
def bucket_key(config: Config, observation: Floats, legal: int, detail: int) -> np.uint64:
    """Return the key of an information set's bucket at `detail`, one of DETAILS."""
    at = config.offsets
    key = hashed_with(
        hashed_with(hashed_with(GAMMA, detail), legal), hot_index(observation, at.phase, OVER)
    )
    if detail == COARSE:
        key = hashed_with(key, int(_COARSE_STEPS * 2 * observation[at.price]))
        return hashed_with(key, int(_COARSE_STEPS * observation[at.win_chance]))
    key = hashed_with(
        hashed_with(key, _hand_bucket(config, observation)), _rounded(visos(observation, at.pot))
    )
    if detail == SUMMARY:
        return _with_summary(config, observation, key)
    for index in range(at.position, at.face_up):
        if observation[index]:
            key = hashed_with(key, index)
    return key


@inline
def _rounded(amount: int) -> int:
    if amount < _EXACT_AMOUNTS:
        return amount
    return _EXACT_AMOUNTS + int(4 * math.log2(amount / _EXACT_AMOUNTS))


@inline
def _hand_bucket(config: Config, observation: Floats) -> int:
    """Return the hand's bucket: two cards as they are, and four by level.

    With cards face up, it goes by the chance to win and the strength of the player's face-up pair.
    """
    at = config.offsets
    if on_two_cards(config, observation):
        return pair_at(observation, at.first_cards)
    if not (config.face_up and observation[at.phase + BETTING]):
        return int(_STRENGTH_STEPS * observation[at.strength])
    shown = config.pair_chance[shown_by(config, observation, position_in(config, observation)), 1]
    # The root gives near-certain wins finer steps.
    chance = int(_CHANCE_STEPS * math.sqrt(max(1 - observation[at.win_chance], 0)))
    return chance * (_FACE_UP_STEPS + 1) + int(_FACE_UP_STEPS * shown)


@inline
def _with_summary(config: Config, observation: Floats, key: np.uint64) -> np.uint64:
    at, players = config.offsets, config.players
    position = position_in(config, observation)
    key = hashed_with(key, ones_in(observation, at.live, position))
    key = hashed_with(key, ones_in(observation, at.live + position, players - position))
    key = hashed_with(key, _rounded(visos(observation, at.to_call)))
    early_bets = late_bets = bet_last = 0
    for slot in range(config.early_bets + config.max_raises):
        if ones_in(observation, at.bettor + slot * players, players):
            early_bets += slot < config.early_bets
            late_bets += slot >= config.early_bets
            bet_last = observation[at.bettor + slot * players + position] > 0
    return hashed_with(hashed_with(hashed_with(key, early_bets), late_bets), bet_last)
