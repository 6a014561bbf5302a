"""The values at the leaves of last rounds, and their slopes by the sums of the rivals' reach."""

from typing import NamedTuple

import numpy as np

from ferbl_env.arrays import Floats, Ints
from ferbl_env.core import has
from ferbl_env.jit import inline, vector_kernel


class Leaves(NamedTuple):
    sequences: Ints  # [n, positions]: the last of each
    seats: Ints  # a bit for each position that began the round
    live: Ints
    sure: Floats  # [n, positions]: what a leaf pays, whatever the cards are
    pots: Floats  # of its showdown


class Sums(NamedTuple):
    """Each array is [sequences, H], and is named after the method of `Stage` that gives it."""

    met: Floats
    beaten: Floats


class _Products(NamedTuple):
    """What a leaf pays each holding, times the sums of some of the rivals."""

    sure: Floats
    won: Floats


def write_values(leaves: Leaves, sums: Sums, position: int, rows: slice) -> Floats:
    """Return a position's counterfactual values, for its `rows` of sequences."""
    values = np.zeros(sums.met[rows].shape, np.float32)
    _add_values(leaves, sums, position, rows.start, _scratch(sums), values)
    return values


def values_by_leaf(leaves: Leaves, sums: Sums, position: int) -> Floats:
    """Return [leaves, H]: the terms that `write_values` sums."""
    sequences = leaves.sequences.copy()
    sequences[:, position] = np.arange(len(sequences))
    values = np.zeros((len(sequences), sums.met.shape[1]), np.float32)
    _add_values(leaves._replace(sequences=sequences), sums, position, 0, _scratch(sums), values)
    return values


def add_slopes(
    leaves: Leaves, sums: Sums, position: int, first: int, reach: Floats, slopes: Sums
) -> None:
    """Add how a position's value changes with each sum, if it plays by `reach` from row `first`."""
    _add_slopes(leaves, sums, position, first, reach, _scratch(sums), slopes)


def _scratch(sums: Sums) -> _Products:
    return _Products(*np.empty((2, sums.met.shape[1]), np.float32))


@vector_kernel
def _add_values(
    leaves: Leaves, sums: Sums, position: int, first: int, products: _Products, values: Floats
) -> None:
    for leaf in range(len(leaves.pots)):
        if has(leaves.seats[leaf], position):
            _write_products(leaves, sums, leaf, position, position, products)
            out = values[leaves.sequences[leaf, position] - first]
            for holding in range(len(out)):
                out[holding] += products.sure[holding] + products.won[holding]


@vector_kernel
def _add_slopes(
    leaves: Leaves,
    sums: Sums,
    position: int,
    first: int,
    reach: Floats,
    products: _Products,
    slopes: Sums,
) -> None:
    for leaf in range(len(leaves.pots)):
        own = reach[leaves.sequences[leaf, position] - first]
        for rival in range(leaves.sequences.shape[1] * has(leaves.seats[leaf], position)):
            if rival != position and has(leaves.seats[leaf], rival):
                _write_products(leaves, sums, leaf, position, rival, products)
                row, is_live = leaves.sequences[leaf, rival], has(leaves.live[leaf], rival)
                _add_product(own, products.sure, slopes.met[row])
                _add_product(own, products.won, (slopes.beaten if is_live else slopes.met)[row])


@inline
def _write_products(
    leaves: Leaves, sums: Sums, leaf: int, position: int, skipped: int, out: _Products
) -> None:
    out.sure[:] = leaves.sure[leaf, position]
    out.won[:] = leaves.pots[leaf] * has(leaves.live[leaf], position)
    for rival in range(leaves.sequences.shape[1]):
        if rival != position and rival != skipped and has(leaves.seats[leaf], rival):
            row, is_live = leaves.sequences[leaf, rival], has(leaves.live[leaf], rival)
            _scale(sums.met[row], out.sure)
            _scale((sums.beaten if is_live else sums.met)[row], out.won)


@inline
def _scale(factors: Floats, out: Floats) -> None:
    for holding in range(len(out)):
        out[holding] *= factors[holding]


@inline
def _add_product(one: Floats, other: Floats, out: Floats) -> None:
    for holding in range(len(out)):
        out[holding] += one[holding] * other[holding]
