"""Fitting AIVAT's value function to finished deals."""

from typing import NamedTuple

import numpy as np

from ferbl_agents.hash_table import NO_ROW, find_or_add_row
from ferbl_env.arrays import Array, Floats, Ints
from ferbl_env.core import (
    FACE_UP,
    STATE,
    Batch,
    Config,
    State,
    act,
    begin_deal,
    deal_value,
    first,
    has,
)
from ferbl_env.jit import inline, kernel
from ferbl_env.rules import Rules
from ferbl_experiments.tournaments.aivat.values import (
    CELLS,
    DETAILS,
    GRADES,
    NUM_DETAILS,
    Values,
    cell_of,
    context,
    empty_values,
    leaders,
    share_of_pot,
    write_ranks,
)

PRIOR = 8  # how many samples a less detailed estimate is worth


class Sums(NamedTuple):
    """Holds what has been seen in each context, by its row in `Values.contexts`."""

    parents: Ints  # [rows]: the row of the next less detailed context
    details: Ints  # [rows]
    counts: Floats  # [rows, CELLS]
    surplus: Floats  # [rows, CELLS]


class Replay(NamedTuple):
    """Holds scratch space for playing a finished deal again."""

    states: Array  # [1]
    ranks: Array  # [positions]


class Fit:
    """Estimates `Values` from deals. Agents with equal `kinds` [agents] share their values."""

    def __init__(self, rules: Rules, kinds: Ints) -> None:
        self._values = empty_values(rules, kinds)
        rows = len(self._values.contexts.keys)
        by_row, by_cell = np.zeros((2, rows), np.int64), np.zeros((2, rows, CELLS), "f4")
        self._sums = Sums(*by_row, *by_cell)
        seats = rules.players
        self._replay = Replay(np.zeros(1, STATE), np.zeros(seats, np.int16))

    def add(self, batch: Batch, lineup: Ints) -> None:
        """Learn from tables whose deals are over. `lineup` [tables, seats] says who played."""
        kinds = self._values.kinds[lineup]
        _add_deals(batch.config, self._values, self._sums, self._replay, batch.states, kinds)

    def values(self) -> Values:
        """Return the estimates so far, each shrunk towards that of its less detailed context."""
        sums, used = self._sums, int(self._values.contexts.used[0]) + 1
        surplus = np.zeros((used, CELLS), np.float32)
        for detail in DETAILS:
            rows = np.flatnonzero(sums.details[:used] == detail)
            surplus[rows] = _shrunk(
                sums.surplus[rows], sums.counts[rows], surplus[sums.parents[rows]]
            )
        return self._values._replace(surplus=surplus)


def _shrunk(totals: Floats, counts: Floats, prior: Floats) -> Floats:
    """Return `prior` [rows, CELLS], moved by each grade of either hand and then by each cell."""
    totals, counts, estimate = (a.reshape(-1, GRADES, GRADES + 1) for a in (totals, counts, prior))
    for pooled in (2, 1, ()):
        missed = (totals - counts * estimate).sum(pooled, keepdims=True)
        estimate = estimate + missed / (counts.sum(pooled, keepdims=True) + PRIOR)
    return estimate.reshape(-1, CELLS)


@kernel
def _add_deals(
    configs: Array, values: Values, sums: Sums, replay: Replay, states: Array, lineups: Ints
) -> None:
    config, state = configs[0], replay.states[0]
    for table in range(len(states)):
        played = states[table]
        replay.states[0] = played
        begin_deal(config, state, played.deal, played.carried)
        for turn in range(played.decisions):
            if state.phase != FACE_UP or state.actor == first(state.live):
                _add_state(config, values, sums, replay, played, lineups[table])
            act(config, state, played.actions[turn])


@inline
def _add_state(
    config: Config, values: Values, sums: Sums, replay: Replay, played: State, lineup: Ints
) -> None:
    state: State = replay.states[0]
    write_ranks(config, values, state, replay.ranks)
    leader, best, second = leaders(state.live, replay.ranks)
    for position in range(config.players):
        if not has(state.live, position):
            continue
        leads, parent = position == leader, NO_ROW
        cell = cell_of(values, state, replay.ranks[position], leads, best, second)
        takings = deal_value(config, played, position) + state.paid[position]
        for detail in range(NUM_DETAILS):
            row = find_or_add_row(values.contexts, context(config, state, lineup, position, detail))
            if row == NO_ROW:
                break
            sums.details[row], sums.parents[row] = detail, parent
            sums.counts[row, cell] += 1
            sums.surplus[row, cell] += takings - share_of_pot(state, leads)
            parent = row
