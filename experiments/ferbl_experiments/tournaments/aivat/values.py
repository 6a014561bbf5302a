"""AIVAT's value function: what a deal under way is worth to each position, given all its cards.

A value is a share of the pot, plus a surplus from a table. The table has a row for each public
context, and in it a cell for each pair of grades: the position's hand, and its best rival's.
"""

import functools
from typing import NamedTuple

import numpy as np

from ferbl_agents.hash_table import NO_ROW, HashTable, find_row, new_table
from ferbl_env.arrays import Array, Floats, Ints
from ferbl_env.cards import NUM_PAIRS
from ferbl_env.core import (
    GAMMA,
    MAX_LEVELS,
    Config,
    State,
    count,
    first,
    folded_with,
    has,
    hashed_with,
    hashed_with_betting,
    level_strengths,
    next_round_the_table,
    pair_of,
    pair_strengths,
    seat_of,
)
from ferbl_env.jit import inline, unsigned
from ferbl_env.rules import Rules

# Contexts know the state of the betting; then who plays, and the pot; then every bet.
STAGE, PLAYERS, HISTORY = DETAILS = range(3)
NUM_DETAILS = len(DETAILS)
# The least strength of each grade of four cards. They crowd where the big pots are decided.
_GRADE_STRENGTHS = (0.15, 0.3, 0.42, 0.52, 0.61, 0.69, 0.76, 0.82, 0.87, 0.91, 0.94, 0.965, 0.985)
GRADES = len(_GRADE_STRENGTHS) + 1
CELLS = GRADES * (GRADES + 1)
MAX_CONTEXTS = (1 << 13) - 1  # those that first come later are rare, and go without a row
TWO_CARDS, FOUR_CARDS = range(2)


class Values(NamedTuple):
    """Holds the value function. A hand's rank is its level, or its place among all pairs."""

    contexts: HashTable
    surplus: Floats  # [rows, CELLS]: zero in NO_ROW
    pair_ranks: Array  # [NUM_PAIRS]
    grades: Array  # [2, ranks]
    kinds: Ints  # [agents]: those of one kind share their values


def empty_values(rules: Rules, kinds: Ints) -> Values:
    """Return a value function that knows no context, and so gives only shares of the pot."""
    surplus = np.zeros((1, CELLS), np.float32)
    return Values(new_table(MAX_CONTEXTS), surplus, *_grading(rules), kinds)


@functools.lru_cache(maxsize=16)
def _grading(rules: Rules) -> tuple[Array, Array]:
    kinds, pair_ranks = np.unique(pair_strengths(rules).round(5), return_inverse=True)
    grades = np.zeros((2, NUM_PAIRS), np.uint8)
    # Half the grades go by share of all pairs and half by kind, since the best kinds are rare.
    shares = np.searchsorted(np.sort(pair_ranks), np.arange(len(kinds))) / NUM_PAIRS
    grades[TWO_CARDS, : len(kinds)] = GRADES * (shares + np.arange(len(kinds)) / len(kinds)) / 2
    grades[FOUR_CARDS, : MAX_LEVELS - 1] = np.digitize(level_strengths(rules), _GRADE_STRENGTHS)
    return pair_ranks.astype(np.int16), grades


@inline
def context(config: Config, state: State, lineup: Ints, position: int, detail: int) -> np.uint64:
    """Return the key of a live position's context at `detail`. It knows nothing of the cards."""
    key = folded_with(GAMMA, state.phase << 8 | state.bets << 4 | count(state.live))
    key = folded_with(key, (state.stake - state.paid[position]) << 1 | (position == state.actor))
    key = folded_with(key, state.bets > 0 and state.bettor == position)
    if detail == STAGE:
        return hashed_with(key, detail)
    bet_against = state.bets > 0 and state.bettor != position
    rival = state.bettor if bet_against else next_round_the_table(state.live, position)
    key = folded_with(key, lineup[seat_of(config, state, position)])
    key = folded_with(key, lineup[seat_of(config, state, rival)] << 1 | (position < rival))
    key = folded_with(key, (state.stake - config.ante) // 2)
    if detail == PLAYERS:
        return hashed_with(key, detail)
    return hashed_with_betting(config, folded_with(key, position), state)


@inline
def find_rows(config: Config, values: Values, state: State, lineup: Ints, rows: Ints) -> None:
    """Fill `rows` [positions] with the most detailed known context of each live position."""
    for position in range(config.players):
        row, detail = NO_ROW, HISTORY
        while has(state.live, position) and row == NO_ROW and detail >= STAGE:
            row = find_row(values.contexts, context(config, state, lineup, position, detail))
            detail -= 1
        rows[position] = row


@inline
def write_ranks(config: Config, values: Values, state: State, ranks: Array) -> None:
    """Fill `ranks` [positions] for the hands as they are now."""
    for position in range(config.players):
        if state.drawn:
            ranks[position] = state.level[position]
        else:
            cards = state.cards[position]
            ranks[position] = values.pair_ranks[pair_of(cards[0], cards[1])]


@inline
def leaders(live: int, ranks: Array) -> tuple[int, int, int]:
    """Return the live position with the best hand, its rank, and the rank of the next best."""
    leader, best, second = 0, -1, 0
    while live:
        position = first(live)
        rank = ranks[unsigned(position)]
        second = max(second, min(rank, best))
        leader = position if rank > best else leader
        best = max(best, rank)
        live &= live - 1
    return leader, best, second


@inline
def cell_of(values: Values, state: State, rank: int, leads: bool, best: int, second: int) -> int:
    """Return the cell for a hand of `rank`, given the ranks of the two best live hands.

    A leader's rival never has a higher grade, so one more column tells close calls apart.
    """
    kind = unsigned(FOUR_CARDS if state.drawn else TWO_CARDS)
    rival = values.grades[kind, unsigned(second if leads else best)] + (not leads)
    return int(values.grades[kind, unsigned(rank)] * (GRADES + 1) + rival)


@inline
def share_of_pot(state: State, leads: float) -> float:
    return float(state.pot * leads if state.drawn else state.pot / count(state.live))


@inline
def write_graded(values: Values, state: State, hands: Array, cells: Array, leads: Floats) -> None:
    """Fill `cells` [positions, n] for `hands` [n, positions], and `leads` [positions].

    That is the share of the hands in which a position is best. Of `state`, only who is live and
    whether they drew matter.
    """
    leads[:] = 0
    for index in range(len(hands)):
        ranks, waiting = hands[index], state.live
        leader, best, second = leaders(state.live, ranks)
        leads[unsigned(leader)] += 1 / len(hands)
        while waiting:
            at = first(waiting)
            cell = cell_of(values, state, ranks[unsigned(at)], at == leader, best, second)
            cells[unsigned(at), index] = cell
            waiting &= waiting - 1


@inline
def add_values(
    config: Config,
    values: Values,
    state: State,
    rows: Ints,
    cells: Array,
    leads: Floats,
    weight: float,
    out: Floats,
) -> None:
    """Add `weight` times the mean value over graded hands to `out` [positions]."""
    excess, waiting = 0.0, state.live
    while waiting:
        at = unsigned(first(waiting))
        row, total = values.surplus[unsigned(rows[at])], 0.0
        for index in range(cells.shape[1]):
            total += row[cells[at, index]]
        surplus = total / cells.shape[1]
        out[at] += weight * (surplus + share_of_pot(state, leads[at]))
        excess += surplus
        waiting &= waiting - 1
    # What one wins the others lose, so the control variate adds up to zero as winnings do.
    excess *= weight / count(state.live)
    for position in range(config.players):
        out[position] -= weight * state.paid[position] + excess * has(state.live, position)
