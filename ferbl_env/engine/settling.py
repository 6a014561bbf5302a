"""How a deal ends, and what it pays."""

from ferbl_env.arrays import Floats
from ferbl_env.engine.betting import CARRIED, SHOWDOWN
from ferbl_env.engine.marks import is_marked
from ferbl_env.engine.records import MAX_PLAYERS, TIES_SPLIT, Config, State
from ferbl_env.engine.seats import count, has, seat_of
from ferbl_env.jit import inline, unsigned
from ferbl_env.layout import PASSED_AT_ENTRY


@inline
def pay(state: State, position: int, visos: int) -> None:
    state.paid[unsigned(position)] += visos
    state.pot += visos


@inline
def settle(config: Config, state: State) -> None:
    """Name the winners of a deal whose betting is over, and what each of them takes."""
    if state.outcome == CARRIED:
        _pay_penalties(config, state)
    else:
        state.winners = _best_hands(config, state)
        winners = count(state.winners)
        state.share = state.pot // winners if winners > 1 else state.pot


@inline
def _pay_penalties(config: Config, state: State) -> None:
    for position in range(config.players):
        entry = config.offsets.passed + PASSED_AT_ENTRY * config.players + position
        pay(state, position, is_marked(config, state, entry))


@inline
def _best_hands(config: Config, state: State) -> int:
    """Return the live positions that win, as bits."""
    if state.outcome != SHOWDOWN:
        return int(state.live)
    best, equals = -1, 0
    for position in range(MAX_PLAYERS):  # a fixed count unrolls, without a long loop's overhead
        if position == config.players:
            break
        level = state.level[position] | has(state.live, position) - 1
        equals = equals * (level <= best) | (level >= best) << position
        best = max(best, level)
    return int(equals if config.ties == TIES_SPLIT else equals & -equals)


@inline
def leftover(state: State) -> int:
    """Return the visos that a finished deal leaves in the pot."""
    return int(state.pot - state.share * count(state.winners))


@inline
def is_last_deal(config: Config, state: State) -> bool:
    return bool(state.deal + 1 == config.deals)


@inline
def carried_on(config: Config, state: State) -> int:
    """Return the visos that a finished deal hands to the next one of its episode."""
    return leftover(state) * (not is_last_deal(config, state))


@inline
def write_rewards(config: Config, state: State, out: Floats) -> None:
    """Write what a finished deal pays each seat. The last deal also shares out what is left."""
    left = leftover(state) * is_last_deal(config, state)
    equal_share = left / config.players if left else 0.0
    for position in range(MAX_PLAYERS):
        if position == config.players:
            break
        net = state.share * has(state.winners, position) - state.paid[position]
        out[unsigned(seat_of(config, state, position))] = net + equal_share


@inline
def deal_value(config: Config, state: State, position: int) -> float:
    """Return what a finished deal is worth when judged alone: a pot left over is shared equally."""
    net = state.share * has(state.winners, position) - state.paid[position]
    return float(net + leftover(state) / config.players)


@inline
def deal_profit(config: Config, state: State, position: int) -> float:
    """Return `deal_value` less an equal share of the pot carried in, so that it sums to zero."""
    return float(deal_value(config, state, position) - state.carried / config.players)
