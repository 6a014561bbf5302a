"""Seats, positions, and sets of positions as bit masks."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ferbl_env.engine.records import MAX_PLAYERS, Config, State
from ferbl_env.jit import inline, unsigned

_SIZES = np.bitwise_count(np.arange(1 << MAX_PLAYERS)).astype(np.int8)


@inline
def seat_of(config: Config, state: State, position: int) -> int:
    seat: int = position + state.first_seat
    return seat if seat < config.players else seat - int(config.players)


@inline
def position_of(config: Config, state: State, seat: int) -> int:
    position: int = seat - state.first_seat
    return position if position >= 0 else position + int(config.players)


@inline
def has(members: int, position: int) -> int:
    return (members >> position) & 1


@inline
def count(members: int) -> int:
    return int(_SIZES[unsigned(members)])


@inline
def first(members: int) -> int:
    return int(trailing_zeros(members))  # type: ignore[call-arg]  # numba passes one itself


@inline
def next_round_the_table(members: int, position: int) -> int:
    later = members & (-2 << position)
    return first(later if later else members)
