"""Terminal values in the shared-cards model: rivals avoid one's own cards, but not each other's.

A terminal's value is then a product of sums over one rival, at any number of seats. With one rival
that is exact. With more it is close, and bounds nothing; a split among three or more is paid as one
between two.
"""

from typing import Any, NamedTuple

import numpy as np

from ferbl_agents.tree.holdings import Holdings
from ferbl_agents.tree.simd import WIDTH
from ferbl_agents.tree.subgame import Payoffs, Question, Subgame
from ferbl_agents.tree.sweeps import (
    ANY,
    AT_MOST,
    BELOW,
    RELATIONS,
    Sweep,
    admit,
    begin,
    entry_for,
    level_bound,
    new_sweep,
    write_sum,
)
from ferbl_env.arrays import Array, Floats, Ints
from ferbl_env.core import has
from ferbl_env.jit import helper, inline, unsigned, vector_kernel
from ferbl_env.threads import Scratch

_UNREACHED = 1 << len(RELATIONS)  # in `needs`


class _Memory(NamedTuple):
    needs: Array  # [sequences]: a bit for each relation whose sum is needed
    sums: Floats  # [relations, sequences, H]
    block: Ints  # [WIDTH]: the rows of one sweep
    product: Floats  # [H]
    sweep: Sweep


class SharedCards:
    def __init__(self) -> None:
        self._scratch = Scratch()

    def values(
        self, subgame: Subgame, position: int, payoffs: Payoffs, corrections: Floats | None = None
    ) -> Floats:
        """Return `TerminalValues.values`.

        `corrections` have the same shape, and are added to the payoffs of their terminals.
        """
        tree, holdings, dtype = subgame.tree, subgame.holdings, subgame.reach.dtype
        count = len(holdings.chances)
        values = np.zeros((tree.count_of(position), count), dtype)
        memory = _Memory(
            np.zeros(tree.num_sequences, np.uint8),
            self._scratch.array("sums", (len(RELATIONS), tree.num_sequences, count), dtype),
            np.empty(WIDTH, np.int64),
            np.empty(count, dtype),
            self._scratch.kept(
                (count, len(holdings.signs), dtype), lambda: new_sweep(holdings, dtype)
            ),
        )
        corrections = values[:0] if corrections is None else corrections
        question = Question.of(subgame, position, payoffs)
        _write_values(question, holdings, corrections, memory, values)
        return values


@vector_kernel
def _write_values(
    question: Question, holdings: Holdings, corrections: Floats, memory: _Memory, values: Floats
) -> None:
    for rival in range(len(question.ranges)):
        if rival != question.position and not _has_any(question.ranges[rival]):
            return
    _find_needs(question, memory.needs)
    for rival in range(len(question.ranges)):
        if rival != question.position:
            _sum_rival(question, holdings, rival, memory)
    for number in range(len(question.terminals)):
        if _is_reached(question, question.terminals[number], memory.needs):
            _add_terminal(question, corrections, number, memory, values)
    for row in values:
        for holding in range(len(row)):
            row[holding] *= holdings.chances[holding]


@inline
def _has_any(chances: Floats) -> bool:
    for chance in chances:  # noqa: SIM110  # numba compiles no generator
        if chance > 0:
            return True
    return False


@inline
def _find_needs(question: Question, needs: Array) -> None:
    for row in range(len(needs)):
        needs[row] = 0 if _has_any(question.reach[row]) else _UNREACHED
    for number in range(len(question.terminals)):
        terminal = question.terminals[number]
        if _is_reached(question, terminal, needs):
            contested = question.payoffs.pots[number] > 0 and has(terminal.live, question.position)
            for rival in range(len(question.ranges)):
                row = terminal.sequences[rival]
                needs[row] |= 1 << ANY
                if contested:
                    needs[row] |= 1 << _to_beat(question, terminal, rival, False)
                    needs[row] |= 1 << _to_beat(question, terminal, rival, True)


@inline
def _is_reached(question: Question, terminal: Any, needs: Array) -> bool:
    for rival in range(len(question.ranges)):
        if rival != question.position and needs[terminal.sequences[rival]] & _UNREACHED:
            return False
    return True


@inline
def _to_beat(question: Question, terminal: Any, rival: int, ties: bool) -> int:
    """Return the relation in which a rival's hand loses, or with `ties` at most splits the pot."""
    if not has(terminal.live, rival):
        return ANY
    return AT_MOST if (ties if question.split else rival > question.position) else BELOW


@inline
def _sum_rival(question: Question, holdings: Holdings, rival: int, memory: _Memory) -> None:
    """Sweep the rival's rows in blocks that need the same sums."""
    for needs in range(1 << ANY, _UNREACHED):
        filled, stop = 0, question.first_rows[rival + 1]
        for row in range(question.first_rows[rival], stop):
            if memory.needs[row] == needs:
                memory.block[filled:] = row
                filled += 1
            if filled == WIDTH or (filled and row == stop - 1):
                _sweep_block(question, holdings, rival, needs, filled, memory)
                filled = 0


@helper
def _sweep_block(
    question: Question, holdings: Holdings, rival: int, needs: int, filled: int, memory: _Memory
) -> None:
    sweep, admitted, ranges = memory.sweep, 0, question.ranges[rival]
    own, theirs = entry_for(holdings, question.position), entry_for(holdings, rival)
    for relation in range(len(memory.sums)):
        if not has(needs, relation):
            continue
        if relation != ANY or needs == 1 << ANY:  # else the table goes on from the last sweep
            begin(sweep, question.reach, memory.block, question.columns)
            admitted = 0
        for holding in range(len(ranges)):
            bound = level_bound(holdings.levels[own, holding], relation)
            admitted = admit(sweep, holdings, theirs, ranges, admitted, bound)
            write_sum(sweep, holdings, own, holding)
        for lane in range(filled):
            sums = memory.sums[relation, memory.block[lane]]
            for holding in range(len(sums)):
                sums[holding] = sweep.sums[holding, unsigned(lane)]


@inline
def _add_terminal(
    question: Question, corrections: Floats, number: int, memory: _Memory, values: Floats
) -> None:
    terminal, payoffs = question.terminals[number], question.payoffs
    product, pot = memory.product, payoffs.pots[number]
    own = terminal.sequences[question.position] - question.first_rows[question.position]
    product[:] = payoffs.sure[number]
    for holding in range(len(product) if len(corrections) else 0):
        product[holding] += corrections[own, holding]
    _add_product(question, terminal, False, False, memory, values[own])
    if pot > 0 and has(terminal.live, question.position):
        halved = pot // 2 + payoffs.remainders[pot % 2] if question.split else 0.0
        product[:] = pot - halved
        _add_product(question, terminal, True, False, memory, values[own])
        if question.split:
            product[:] = halved
            _add_product(question, terminal, True, True, memory, values[own])


@helper
def _add_product(
    question: Question, terminal: Any, wins: bool, ties: bool, memory: _Memory, out: Floats
) -> None:
    """Add `memory.product` times the rivals' reach, over all their holdings or those it `wins`."""
    product = memory.product
    for rival in range(len(question.ranges)):
        if rival != question.position:
            relation = _to_beat(question, terminal, rival, ties) if wins else ANY
            sums = memory.sums[relation, terminal.sequences[rival]]
            for holding in range(len(product)):
                product[holding] *= sums[holding]
    for holding in range(len(product)):
        out[holding] += product[holding]
