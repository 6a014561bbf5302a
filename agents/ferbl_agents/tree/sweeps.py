"""Sums of a rival's reach over the holdings that share no card with one's own.

The rival's holdings enter a table in order of strength. For each set of cards, the table holds the
reach of those so far that contain the set, and inclusion-exclusion on it removes shared cards.
One sweep so serves all of one's own holdings (Johanson, Waugh, Bowling and Zinkevich, 2011).
"""

from typing import NamedTuple

from numpy.typing import DTypeLike

from ferbl_agents.tree.holdings import Holdings
from ferbl_agents.tree.simd import WIDTH, load, spread, store, vector_table, zeros_for
from ferbl_env.arrays import Floats, Ints
from ferbl_env.jit import inline, unsigned

# Which of a rival's holdings count, by their strength against one's own.
BELOW, AT_MOST, ANY = RELATIONS = range(3)
_ABOVE_ALL = 1 << 16


class Sweep(NamedTuple):
    """The working memory for summing WIDTH of a rival's sequences at once."""

    reach: Floats  # [H, WIDTH]
    table: Floats  # [sets of cards, WIDTH]
    sums: Floats  # [H, WIDTH]


def new_sweep(holdings: Holdings, dtype: DTypeLike) -> Sweep:
    sizes = len(holdings.chances), len(holdings.signs), len(holdings.chances)
    return Sweep(*(vector_table(size, dtype) for size in sizes))


@inline
def entry_for(holdings: Holdings, position: int) -> int:
    """Return a position's index in the arrays of `holdings` that go by position."""
    return min(position, len(holdings.levels) - 1)


@inline
def begin(sweep: Sweep, reach: Floats, rows: Ints, columns: Ints) -> None:
    """Lay WIDTH `rows` of `reach` side by side, and empty the table."""
    for holding in range(len(columns)):
        column, laid = unsigned(columns[holding]), sweep.reach[holding]
        for lane in range(WIDTH):
            laid[lane] = reach[unsigned(rows[lane]), column]
    for row in range(len(sweep.table)):
        store(sweep.table, row, zeros_for(sweep.table))


@inline
def level_bound(level: int, relation: int) -> int:
    """Return the lowest level that does not stand in `relation` to `level`."""
    return _ABOVE_ALL if relation == ANY else level + (relation == AT_MOST)


@inline
def admit(
    sweep: Sweep, holdings: Holdings, entry: int, ranges: Floats, admitted: int, bound: int
) -> int:
    """Enter the rival's next holdings that are below the level `bound`, and return how many are in.

    `entry` is the rival's index in `holdings`, and `admitted` holdings are in the table already.
    """
    levels = holdings.levels[entry]
    while admitted < len(levels) and levels[admitted] < bound:
        weight = ranges[admitted] * holdings.rival_weights[admitted]
        if weight > 0:
            mass = load(sweep.reach, admitted) * spread(weight)
            for subset in holdings.subsets[entry, admitted]:
                store(sweep.table, subset, load(sweep.table, subset) + mass)
        admitted += 1
    return admitted


@inline
def write_sum(sweep: Sweep, holdings: Holdings, entry: int, holding: int) -> None:
    """Sum what is in the table and misses one holding of the position with the index `entry`."""
    total = zeros_for(sweep.table)
    for subset in holdings.subsets[entry, holding]:
        total = total + load(sweep.table, subset) * spread(holdings.signs[subset])
    store(sweep.sums, holding, total)
