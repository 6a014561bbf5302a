"""How a deal ends, and what it pays."""

from ferbl_env.arrays import Floats
from ferbl_env.engine.records import (
    CARRIED,
    OVER,
    SHOWDOWN,
    TIES_SPLIT,
    UNCONTESTED,
    Config,
    State,
)
from ferbl_env.engine.seats import NOBODY, count, has, seat_of
from ferbl_env.jit import inline
from ferbl_env.layout import PASSED_AT_ENTRY


@inline
def pay(state: State, position: int, visos: int) -> None:
    state.paid[position] += visos
    state.pot += visos


@inline
def _finish(state: State, outcome: int, winners: int) -> None:
    state.phase = OVER
    state.actor = NOBODY
    state.outcome = outcome
    state.winners = winners
    state.share = state.pot // count(winners) if count(winners) > 1 else state.pot * count(winners)


@inline
def win_uncontested(state: State) -> None:
    _finish(state, UNCONTESTED, state.live)


@inline
def carry_pot(config: Config, state: State) -> None:
    for position in range(config.players):
        if not has(state.live, position) and state.passed_at[position] == PASSED_AT_ENTRY:
            pay(state, position, 1)
    _finish(state, CARRIED, 0)


@inline
def show_down(config: Config, state: State) -> None:
    best, winners = -1, 0
    for position in range(config.players):
        if has(state.live, position):
            if state.level[position] > best:
                best, winners = state.level[position], 1 << position
            elif state.level[position] == best and config.ties == TIES_SPLIT:
                winners |= 1 << position
    _finish(state, SHOWDOWN, winners)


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
    for position in range(config.players):
        net = state.share * has(state.winners, position) - state.paid[position]
        out[seat_of(config, state, position)] = net + equal_share


@inline
def deal_value(config: Config, state: State, position: int) -> float:
    """Return what a finished deal is worth when judged alone: a pot left over is shared equally."""
    net = state.share * has(state.winners, position) - state.paid[position]
    return float(net + leftover(state) / config.players)


@inline
def deal_profit(config: Config, state: State, position: int) -> float:
    """Return `deal_value` less an equal share of the pot carried in, so that it sums to zero."""
    return float(deal_value(config, state, position) - state.carried / config.players)
