"""Asking a heuristic about duplicate tables, many of which are in the same situation."""

from typing import NamedTuple

import numpy as np

from ferbl_agents.policies.heuristics import Heuristic, Style, decide_in
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.core import Batch, State
from ferbl_env.jit import inline, kernel
from ferbl_env.layout import observation_layout

_REMEMBERED = 8  # situations; a block's tables lie together, and have only a few at a time


class Room(NamedTuple):
    observation: Floats
    mask: Bools
    answered: Ints  # the latest turns with situations of their own


def ask_heuristic(agent: Heuristic, batch: Batch, rows: Ints, turns: Ints, out: Floats) -> None:
    """Put `batch.ask(agent, rows[turns])` in `out[turns]`, which holds zeros."""
    room = Room(
        np.empty(observation_layout(batch.rules).size, np.float32),
        np.empty(batch.rules.num_actions, np.bool_),
        np.empty(_REMEMBERED, np.int64),
    )
    _ask(batch.config, agent.style, batch.states, rows, turns, room, out)


@kernel
def _ask(
    configs: Array, style: Style, states: Array, rows: Ints, turns: Ints, room: Room, out: Floats
) -> None:
    known = 0
    for turn in turns:
        state = states[rows[turn]]
        if known and states[rows[room.answered[0]]].stream != state.stream:
            known = 0
        for earlier in room.answered[:known]:
            if _same_play(states[rows[earlier]], state):
                for action in range(out.shape[1]):
                    out[turn, action] = out[earlier, action]
                break
        else:
            decide_in(configs[0], style, state, room.observation, room.mask, out[turn])
            known = min(known + 1, _REMEMBERED)
            room.answered[known - 1] = turn


@inline
def _same_play(one: State, other: State) -> bool:
    """Of two tables whose streams are equal, and whose cards therefore are too."""
    if one.carried != other.carried or one.decisions != other.decisions:
        return False
    same = True
    for turn in range(one.decisions):
        same &= one.actions[turn] == other.actions[turn]
    return same
