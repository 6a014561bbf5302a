"""What a critic may know and a player may not: how the cards of a deal will fall.

All cards are fixed before play, so a baseline that depends on them biases no policy gradient. It
takes most of the luck out of the advantages.
"""

import numpy as np

from ferbl_env.arrays import Array, Ints
from ferbl_env.core import NO_PAIR, Batch, Config, State, count, has, level_of
from ferbl_env.jit import inline, kernel

# The best live rival's hand is graded by these quantiles of what so many rivals hold.
GRADES = (0.35, 0.65, 0.85)
NUM_GRADES = len(GRADES) + 1
NUM_FATES = 2 * NUM_GRADES


def fates(batch: Batch, rows: Ints) -> Ints:
    """[rows]: whether the player to act would win a showdown, and against how good a hand."""
    out = np.empty(len(rows), np.int64)
    _write_fates(batch.config, batch.states, rows, out)
    return out


@kernel
def _write_fates(configs: Array, states: Array, rows: Ints, out: Ints) -> None:
    for index in range(len(rows)):
        out[index] = _fate(configs[0], states[rows[index]])


@inline
def _fate(config: Config, state: State) -> int:
    own, best, wins = level_of(config, state, state.actor), 0, True
    for rival in range(config.players):
        if rival != state.actor and has(state.live, rival):
            level = level_of(config, state, rival)
            best = max(best, level)
            wins &= own > level or (own == level and state.actor < rival)
    quantile, grade = config.below[NO_PAIR, best] ** (count(state.live) - 1), 0
    for bound in GRADES:
        grade += quantile >= bound
    return wins * NUM_GRADES + grade
