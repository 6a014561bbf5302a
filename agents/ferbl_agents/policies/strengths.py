"""How strong a level is beside the face-up cards.

Each strength is a chance, which is spread over the two nearest of KNOTS even steps.
"""

from typing import NamedTuple

import numpy as np

from ferbl_agents.policies.hidden_pairs import (
    EVEN_RANGES,
    WORDS,
    Board,
    PairSets,
    ShownRanges,
    chance_of_reaching,
    pair_sets,
    write_unseen,
)
from ferbl_agents.policies.observations import face_up_mask, hot_index, pair_at
from ferbl_env.arrays import Array, Floats, Ints
from ferbl_env.cards import NUM_CARDS
from ferbl_env.core import BETTING, Config, configure
from ferbl_env.jit import inline, threaded_kernel
from ferbl_env.rules import Rules

KNOTS = 9
# The chance to beat all rivals, that to beat the most dangerous one, and the rank among the hands
# that show one's own pair.
ALL_RIVALS, MAIN_RIVAL, OWN_RANK = _KINDS = range(3)


class _Scratch(NamedTuple):
    unseen: Ints
    chances: Floats  # [strengths, levels]


def num_strengths(rules: Rules) -> int:
    return len(_KINDS) * KNOTS * rules.face_up


def face_up_strengths(
    rules: Rules,
    observations: Floats,
    rivals: Ints,
    levels: Ints,
    ranges: ShownRanges = EVEN_RANGES,
) -> Floats:
    """Return [B, num_strengths, n] for `levels` [B, n], with zeros before the last round.

    `rivals` [B] are the positions of the most dangerous rivals.
    """
    out = np.zeros((len(observations), num_strengths(rules), levels.shape[1]), np.float32)
    if rules.face_up:
        scratch = _Scratch(np.empty(WORDS, np.int64), np.empty((len(_KINDS), levels.shape[1])))
        _write(
            configure(rules), pair_sets(rules), ranges, observations, rivals, levels, scratch, out
        )
    return out


@threaded_kernel
def _write(
    configs: Array,
    sets: PairSets,
    ranges: ShownRanges,
    observations: Floats,
    rivals: Ints,
    levels: Ints,
    scratch: _Scratch,
    out: Floats,
) -> None:
    config = configs[0]
    for row in range(len(out)):
        if observations[row, config.offsets.phase + BETTING] > 0:
            size = write_unseen(sets, face_up_mask(config, observations[row]), scratch.unseen)
            board = Board(sets, scratch.unseen, size, ranges, row)
            _write_chances(
                config, board, observations[row], rivals[row], levels[row], scratch.chances
            )
            for kind in range(len(scratch.chances)):
                _spread(scratch.chances[kind], out[row, kind * KNOTS :])


@inline
def _write_chances(
    config: Config, board: Board, observation: Floats, rival: int, levels: Ints, chances: Floats
) -> None:
    at = config.offsets
    position = hot_index(observation, at.position, config.players)
    chances[:] = 1
    for seat in range(config.players):
        if observation[at.live + seat] == 0:
            continue
        pair = pair_at(observation, at.face_up + seat * NUM_CARDS)
        for index in range(len(levels)):
            below = 1 - chance_of_reaching(board, seat, pair, levels[index] + (seat > position))
            if seat == position:
                above = chance_of_reaching(board, seat, pair, levels[index] + 1)
                chances[OWN_RANK, index] = (below + 1 - above) / 2
            else:
                chances[ALL_RIVALS, index] *= below
            if seat == rival:
                chances[MAIN_RIVAL, index] = below


@inline
def _spread(chances: Floats, out: Floats) -> None:
    for index in range(len(chances)):
        place = chances[index] * (KNOTS - 1)
        knot = min(max(int(place), 0), KNOTS - 2)
        out[knot, index], out[knot + 1, index] = knot + 1 - place, place - knot
