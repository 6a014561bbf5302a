"""Seats, positions, and sets of positions as bit masks."""

from numba.cpython.unsafe.numbers import trailing_zeros

from ferbl_env.engine.records import Config, State
from ferbl_env.jit import inline

NOBODY = -1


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
    """The size of a set of up to eight positions."""
    pairs = members - ((members >> 1) & 0x55)
    nibbles = (pairs & 0x33) + ((pairs >> 2) & 0x33)
    return (nibbles + (nibbles >> 4)) & 0x0F


@inline
def first(members: int) -> int:
    return int(trailing_zeros(members))


@inline
def after(members: int, position: int) -> int:
    """The members that come later than `position`."""
    return members & (-2 << position)


@inline
def next_round_the_table(members: int, position: int) -> int:
    later = after(members, position)
    return first(later if later else members)


@inline
def previous_round_the_table(members: int, position: int) -> int:
    earlier = members & ((1 << position) - 1)
    rest = earlier if earlier else members
    while rest & (rest - 1):
        rest &= rest - 1
    return first(rest)
