"""The entry points that Python calls. `configs` is the one-record array from `configure`."""

from typing import Any

from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.engine.betting import FACE_UP, NOBODY, OVER
from ferbl_env.engine.dealing import (
    level_of,
    listed_card,
    rank_hands,
    shuffle,
    stream_before,
    suit_order,
)
from ferbl_env.engine.encoding import clear, level_strength, write_mask, write_observation
from ferbl_env.engine.play import act, action_turning_up, advance, begin_deal, show_cards, to_call
from ferbl_env.engine.records import MAX_ACTIONS, Config, State
from ferbl_env.engine.seats import first, has, position_of, seat_of
from ferbl_env.engine.settling import deal_profit, is_last_deal, leftover, settle, write_rewards
from ferbl_env.engine.vectors import FLOATS_A_LINE, prefetch
from ferbl_env.jit import inline, kernel, threaded_kernel, unsigned

ALL_LEGAL = -1
_BLOCK = 48  # tables, so that one integer has a bit for each
_AHEAD = 5  # how many tables before its turn an observation's memory is fetched


@inline
def _seat_to_act(config: Config, state: State) -> int:
    return NOBODY if state.phase == OVER else seat_of(config, state, state.actor)


@inline
def _deal_on(config: Config, state: State, shuffled: bool) -> None:
    """Start the episode's next deal if there is one, and otherwise a new episode."""
    goes_on = state.phase == OVER and not is_last_deal(config, state)
    if shuffled:
        shuffle(config, state)
    begin_deal(config, state, (state.deal + 1) * goes_on, leftover(state) * goes_on)


@inline
def _next_turn(config: Config, state: State, observation: Floats) -> tuple[int, int]:
    if state.phase != OVER:
        write_observation(config, state, state.actor, observation)
    return _seat_to_act(config, state), state.legal


@kernel
def deal_one(configs: Array, states: Array, shuffled: bool, observation: Floats) -> tuple[int, int]:
    """Deal at the first table, and return the seat to act and its legal actions as bits.

    It also writes that seat's observation, which costs far less than a second call from Python.
    """
    config, state = configs[0], states[0]
    _deal_on(config, state, shuffled)
    return _next_turn(config, state, observation)


@kernel
def act_one(
    configs: Array, states: Array, action: int, rewards: Floats, observation: Floats
) -> tuple[int, int]:
    """Act at the first table, and go on as `deal_one` does. A deal's end fills `rewards`."""
    config, state = configs[0], states[0]
    act(config, state, action)
    if state.phase == OVER:
        write_rewards(config, state, rewards)
    return _next_turn(config, state, observation)


@kernel
def turn_one(configs: Array, states: Array, observation: Floats) -> tuple[int, int]:
    """Give what `deal_one` does for the first table as it stands."""
    return _next_turn(configs[0], states[0], observation)


@kernel
def observe_one(configs: Array, states: Array, seat: int, out: Floats) -> None:
    config, state = configs[0], states[0]
    write_observation(config, state, position_of(config, state, seat), out)


@kernel
def look_one(configs: Array, states: Array, seat: int) -> tuple[Any, ...]:
    """Return the numbers in a seat's view, which Python would read far more slowly.

    They are its cards as the view lists them, how many it holds, what it owes, and the table's.
    """
    config, state = configs[0], states[0]
    position = position_of(config, state, seat)
    order = suit_order(state, position)
    cards = (
        listed_card(state, position, order, 0),
        listed_card(state, position, order, 1),
        listed_card(state, position, order, 2),
        listed_card(state, position, order, 3),
    )
    table = state.first_seat, state.deal, state.phase, state.pot, state.legal, state.decisions
    held, owed = 2 + 2 * has(state.drawn, position), to_call(state, position)
    return cards, held, owed, _seat_to_act(config, state), table


@kernel
def deal_rows(configs: Array, states: Array, rows: Ints, shuffled: bool) -> None:
    config = configs[0]
    for row in rows:
        _deal_on(config, states[row], shuffled)


@kernel
def take_back_deals(configs: Array, states: Array, carried: Ints) -> None:
    """Turn tables that have just dealt into the ends of their last deals, begun with `carried`.

    The last deal's actions still lie in a state until the first move of the next.
    """
    config = configs[0]
    for row in range(len(states)):
        state = states[row]
        state.stream = stream_before(config, state, 2)
        shuffle(config, state)
        begin_deal(config, state, (state.deal - 1) % config.deals, carried[row])
        while state.phase != OVER:
            act(config, state, state.actions[state.decisions])


@threaded_kernel
def first_illegal(legal: Ints, actions: Ints) -> int:
    """Return the index of the first action that is not among its bits, or ALL_LEGAL."""
    for index in range(len(legal)):
        action = actions[index]
        if not (0 <= action < MAX_ACTIONS and has(legal[index], action)):
            return index
    return ALL_LEGAL


@kernel
def act_rows(
    configs: Array, states: Array, rows: Ints, actions: Ints, rewards: Floats, over: Bools
) -> None:
    """Act at each of `rows`. Where a deal ends, set `over` and fill `rewards`."""
    config = configs[0]
    for index in range(len(rows)):
        state = states[rows[index]]
        act(config, state, actions[index])
        over[index] = state.phase == OVER
        if over[index]:
            write_rewards(config, state, rewards[index])


@threaded_kernel
def observe_rows(
    configs: Array, states: Array, rows: Ints, seats: Ints, observations: Floats, masks: Bools
) -> None:
    """Write what each of `seats` sees at its row. A seat that is not to act gets an empty mask."""
    config = configs[0]
    for index in range(len(rows)):
        state = states[rows[index]]
        position = position_of(config, state, seats[index])
        write_observation(config, state, position, observations[index])
        write_mask(state.legal * (position == state.actor), masks[index])


@kernel
def write_profits(configs: Array, states: Array, profits: Floats) -> None:
    config = configs[0]
    for row in range(len(states)):
        state = states[row]
        for position in range(config.players):
            profits[row, seat_of(config, state, position)] = deal_profit(config, state, position)


@kernel
def write_strengths(configs: Array, states: Array, strengths: Floats) -> None:
    """Write the strength of each position's four cards, whether or not it has drawn them yet."""
    config = configs[0]
    for row in range(len(states)):
        for position in range(config.players):
            level = level_of(config, states[row], position)
            strengths[row, position] = level_strength(config, level)


@kernel
def actions_turning_up(configs: Array, states: Array, card: int, other: int, actions: Ints) -> None:
    for row in range(len(states)):
        actions[row] = action_turning_up(configs[0], states[row], card, other)


@threaded_kernel
def rank_rows(configs: Array, states: Array) -> None:
    for state in states:
        rank_hands(configs[0], state)


@kernel
def seats_to_act(configs: Array, states: Array, rows: Ints, seats: Ints) -> None:
    config = configs[0]
    for index in range(len(rows)):
        seats[index] = _seat_to_act(config, states[rows[index]])


@threaded_kernel
def step_tables(
    configs: Array,
    states: Array,
    actions: Ints,
    legal: Ints,
    observations: Floats,
    masks: Bools,
    seats: Ints,
    rewards: Floats,
    done: Bools,
) -> None:
    """Act at every table, deal again where needed, and observe. `legal` gets the masks as bits.

    This does what `act` does, but each piece at all the tables of a block that need it. A branch
    at each table would cost more than the work, since a processor cannot foresee it.
    """
    config = configs[0]
    clear(rewards.flat)
    clear(done)
    for start in range(0, len(states), _BLOCK):
        block = states[start : start + _BLOCK]
        if config.face_up:
            _show_cards_in(config, block, actions[start:])
        ended = _advance_all(config, block, actions[start:])
        while ended:
            row, ended = unsigned(start + first(ended)), ended & ended - 1
            settle(config, states[row])
            write_rewards(config, states[row], rewards[row])
            done[row] = is_last_deal(config, states[row])
            _deal_on(config, states[row], True)
        for index in range(len(block)):
            row, state = unsigned(start + index), block[index]
            legal[row], seats[row] = state.legal, seat_of(config, state, state.actor)
            _observe_in_turn(config, state, observations[row], masks[row])


@inline
def _show_cards_in(config: Config, block: Array, actions: Ints) -> None:
    showing = 0
    for row in range(len(block)):
        showing |= (block[row].phase == FACE_UP) << row
    while showing:
        row, showing = unsigned(first(showing)), showing & showing - 1
        show_cards(config, block[row], actions[row])


@inline
def _advance_all(config: Config, block: Array, actions: Ints) -> int:
    """Return a bit for each table whose betting is over."""
    drew = ended = 0
    for row in range(len(block)):
        drew |= advance(config, block[row], actions[row]) << row
        ended |= (block[row].phase == OVER) << row
    while drew:
        rank_hands(config, block[unsigned(first(drew))])
        drew &= drew - 1
    return ended


@inline
def _observe_in_turn(config: Config, state: State, observation: Floats, mask: Bools) -> None:
    """Observe one of many tables. Writing them in order saves more than grouping them by phase."""
    size, actor = len(observation), state.actor
    for entry in range(_AHEAD * size, (_AHEAD + 1) * size, FLOATS_A_LINE):
        prefetch(observation, entry)
    write_mask(state.legal, mask)
    write_observation(config, state, actor, observation)
