"""Compiled sums of rivals' reach over the hands that share no card with one's own.

Hands enter a table in order of strength. For each class of card sets, the table holds the reach
of the hands so far that contain such a set. Inclusion-exclusion on it removes shared cards.
"""

from typing import NamedTuple

from ferbl_agents.tree.simd import LANES, load, spread, store
from ferbl_agents.tree.terms import NO_LEVEL
from ferbl_env.arrays import Array, Floats, Ints
from ferbl_env.jit import inline, vector_kernel

NOT_YET = -1


class Hands(NamedTuple):
    """The hand classes, as the sweeps read them."""

    levels: Ints  # [C]
    orbits: Floats  # [C]
    subsets: Ints  # [C, 16]
    signs: Floats  # [set classes]: the sign in inclusion-exclusion, over the class's orbit
    admitted: Ints  # [relations, C]: how many classes stand in a relation to each own class


class Products(NamedTuple):
    """For each set class, the products of two tables' rows that it adds to a two-rival sum."""

    starts: Ints  # [set classes + 1]
    rows: Ints  # [products, 2]
    weights: Floats  # [products]


class Sweep(NamedTuple):
    """Room for summing one rival's reach in LANES terms at once."""

    reach: Floats  # [C, LANES]
    table: Floats  # [set classes, LANES]
    sums: Floats  # [C, LANES]


@vector_kernel
def gather(hands: Hands, terms: Array, rival: int, reach: Floats, sweep: Sweep) -> None:
    """Lay one rival's reach in up to LANES terms side by side."""
    rows = sweep.reach
    for hand in range(len(rows)):
        for lane in range(min(len(terms), LANES)):
            term = terms[lane]
            counts = term.tie_level == NO_LEVEL or term.tie_level == hands.levels[hand]
            rows[hand, lane] = reach[term.rivals[rival], hand] if counts else 0.0
    for row in range(len(sweep.table)):
        store(sweep.table, row, spread(0.0))


@inline
def _admit(hands: Hands, sweep: Sweep, start: int, stop: int) -> None:
    for hand in range(start, stop):
        mass = load(sweep.reach, hand) * spread(hands.orbits[hand])
        for subset in hands.subsets[hand]:
            store(sweep.table, subset, load(sweep.table, subset) + mass)


@vector_kernel
def sum_one_rival(hands: Hands, relation: int, sweep: Sweep) -> None:
    admitted = 0
    for hand in range(len(hands.levels)):
        _admit(hands, sweep, admitted, hands.admitted[relation, hand])
        admitted = hands.admitted[relation, hand]
        total = spread(0.0)
        for subset in hands.subsets[hand]:
            total = total + load(sweep.table, subset) * spread(hands.signs[subset])
        store(sweep.sums, hand, total)


@vector_kernel
def sum_two_rivals(
    hands: Hands,
    products: Products,
    relations: Ints,
    sweeps: tuple[Sweep, Sweep],
    parts: Floats,
    stamps: Ints,
) -> None:
    """Like `sum_one_rival`, over pairs of hands that miss each other too, into the first sweep.

    A hand's sum has a part for each of its subsets. `parts` [set classes, LANES] keeps them for
    other hands, and `stamps` says how full the tables were when each was computed.
    """
    one, other = sweeps
    stamps[:] = NOT_YET
    in_one = in_other = 0
    for hand in range(len(hands.levels)):
        _admit(hands, one, in_one, hands.admitted[relations[0], hand])
        _admit(hands, other, in_other, hands.admitted[relations[1], hand])
        in_one, in_other = hands.admitted[relations[0], hand], hands.admitted[relations[1], hand]
        total = spread(0.0)
        for subset in hands.subsets[hand]:
            if stamps[subset] != in_one + in_other:
                stamps[subset] = in_one + in_other
                _compute_part(products, subset, one.table, other.table, parts)
            total = total + load(parts, subset)
        store(one.sums, hand, total)


@inline
def _compute_part(
    products: Products, subset: int, one: Floats, other: Floats, parts: Floats
) -> None:
    part = spread(0.0)
    for index in range(products.starts[subset], products.starts[subset + 1]):
        weighted = load(one, products.rows[index, 0]) * spread(products.weights[index])
        part = part + weighted * load(other, products.rows[index, 1])
    store(parts, subset, part)


@vector_kernel
def scatter(hands: Hands, terms: Array, sums: Floats, chances: Floats, values: Floats) -> None:
    """Add each term's sums [C, LANES], times its amount and each hand's chance, to `values`."""
    for hand in range(len(sums)):
        for lane in range(min(len(terms), LANES)):
            term = terms[lane]
            if hands.levels[hand] < term.own_below:
                values[term.own, hand] += term.amount * chances[hand] * sums[hand, lane]
