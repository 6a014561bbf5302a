"""Shuffling, and the order in which a player sees its cards."""

import numpy as np

from ferbl_env.cards import HAND_SIZE, NUM_CARDS
from ferbl_env.engine.records import MAX_PLAYERS, Config, State
from ferbl_env.engine.seats import has
from ferbl_env.engine.streams import FRACTION_BITS, GAMMA, fraction
from ferbl_env.engine.suits import DECIDED, ORDERS, RENAMED, SHOWN_ORDERS
from ferbl_env.hand_arrays import PAIR_NUMBERS
from ferbl_env.jit import inline, unsigned

PAIRS_OF = PAIR_NUMBERS.astype(np.uint16)  # small, to stay in the cache


@inline
def shuffle(config: Config, state: State) -> None:
    """Deal four cards to each position. The draws never depend on the play."""
    cards, size, stream = state.cards.flat, config.deck_size, state.stream
    for index in range(NUM_CARDS):
        cards[index] = config.deck[index]
    for index in range(HAND_SIZE * config.players):
        stream += GAMMA
        other = unsigned(index + (fraction(stream) * (size - index) >> FRACTION_BITS))
        cards[index], cards[other] = cards[other], cards[index]
    state.stream = stream


@inline
def stream_before(config: Config, state: State, shuffles: int) -> np.uint64:
    """Return the table's stream as it was so many shuffles ago."""
    stream: np.uint64 = state.stream
    return stream - GAMMA * np.uint64(shuffles * HAND_SIZE * config.players)


@inline
def pair_of(one: int, other: int) -> int:
    """Return the row of `PAIRS` that holds two cards, as `cards.pair_number` does in Python."""
    high = max(one, other)
    return (high * (high - 1) >> 1) + min(one, other)


@inline
def pair_at(state: State, position: int, place: int) -> tuple[int, int]:
    """Return a position's card at `place` and the next one, as an index into a table."""
    row = unsigned(position)
    return unsigned(state.cards[row, place]), unsigned(state.cards[row, place + 1])


@inline
def level_of(config: Config, state: State, position: int) -> int:
    """Return the level of the four cards that are, or would be, dealt to `position`."""
    (a, b), (c, d) = pair_at(state, position, 0), pair_at(state, position, 2)
    names = RENAMED[ORDERS[a, b]]  # with which so few levels are read that they stay in the cache
    return int(config.levels[PAIRS_OF[names[a], names[b]], PAIRS_OF[names[c], names[d]]])


@inline
def rank_hands(config: Config, state: State) -> None:
    for position in range(MAX_PLAYERS):  # a fixed count unrolls, without a long loop's overhead
        if position == config.players:
            break
        state.level[position] = level_of(config, state, position)


@inline
def suit_order(state: State, position: int) -> int:
    """Return the order of the suits that `position` sees, as `suits` describes it."""
    first_pair, second_pair = pair_at(state, position, 0), pair_at(state, position, 2)
    drawn = -has(state.drawn, position)
    rest = ORDERS[second_pair] & drawn | state.up_order & ~(DECIDED[second_pair] & drawn)
    return int(ORDERS[first_pair] | rest & ~DECIDED[first_pair])


@inline
def turn_up(state: State, position: int, card: int, other: int) -> None:
    row, one, two = unsigned(position), unsigned(card), unsigned(other)
    state.up[row, 0], state.up[row, 1] = min(card, other), max(card, other)
    state.up_order = SHOWN_ORDERS[row, one, two] | state.up_order & ~DECIDED[one, two]


@inline
def renamed(card: int, order: int) -> int:
    return int(RENAMED[unsigned(order), unsigned(card)])


@inline
def listed_card(state: State, position: int, order: int, place: int) -> int:
    """Return the true card at `place` in a view, which orders each pair as observations do."""
    row = unsigned(position)
    first_place = place & ~1
    one, other = (
        state.cards[row, unsigned(first_place)],
        state.cards[row, unsigned(first_place + 1)],
    )
    is_swapped = renamed(other, order) <= renamed(one, order)
    return int(state.cards[row, unsigned(place ^ is_swapped)])
