"""The inclusion-exclusion formula for two rivals, written out once for a deck.

Three hands a, b and h share no card when, for every card, 1 - ab - ah - bh + 2abh is 1, where a
letter is 1 if that hand holds the card. Multiplying this out over all cards gives, for each subset
X of h, a signed sum of products A(set) B(set), where A is a rival's reach over the hands that
contain a set. Each card of X lies in A's set, in B's, or in both; further cards lie in both.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from ferbl_agents.tree.hand_classes import HandClasses
from ferbl_env.arrays import Floats, Ints
from ferbl_env.cards import HAND_SIZE, NUM_CARDS
from ferbl_env.core import first
from ferbl_env.jit import inline, kernel

MAX_PRODUCTS = 12_000_000  # the full deck has fewer, even before equal ones are merged

# Whether a card of X lies in A's set and in B's, and its factor: -ah, -bh and 2abh.
_SHARES = ((1, 0, -1), (0, 1, -1), (1, 1, 2))
_BINOMIALS = np.array([[math.comb(n, k) for k in range(HAND_SIZE + 1)] for n in range(NUM_CARDS)])
_SETS_BELOW_SIZE = np.cumsum([0] + [math.comb(NUM_CARDS, size) for size in range(HAND_SIZE + 1)])


class Products(NamedTuple):
    """For each set class, the products of two tables' rows that it adds to a two-rival sum."""

    starts: Ints  # [set classes + 1]
    rows: Ints  # [products, 2]
    weights: Floats  # [products]


@functools.lru_cache(maxsize=2)  # those of the full deck take 95 MB
def two_rival_products(classes: HandClasses) -> Products:
    count = len(classes.samples)
    class_at = np.zeros(_SETS_BELOW_SIZE[-1], np.int16)
    _index_sets(classes.sets, classes.class_of_set, class_at)
    products = Products(
        np.zeros(count + 1, np.int64),
        np.empty((MAX_PRODUCTS, 2), np.int16),
        np.zeros(MAX_PRODUCTS),
    )
    found_at = np.full((count, count), -1, np.int32)
    _write_products(classes.samples, classes.sets, class_at, 1 / classes.orbits, found_at, products)
    used = products.starts[-1]
    return Products(products.starts, products.rows[:used].copy(), products.weights[:used].copy())


@inline
def _size(cards: int) -> int:
    size = 0
    while cards:
        cards &= cards - 1
        size += 1
    return size


@inline
def _set_number(cards: int) -> int:
    """A number of its own for each set of up to four cards."""
    number = size = 0
    while cards:
        size += 1
        number += _BINOMIALS[first(cards), size]
        cards &= cards - 1
    return int(_SETS_BELOW_SIZE[size] + number)


@kernel
def _index_sets(sets: Ints, class_of_set: Ints, class_at: Ints) -> None:
    for index in range(len(sets)):
        class_at[_set_number(sets[index])] = class_of_set[index]


@kernel
def _write_products(
    samples: Ints, sets: Ints, class_at: Ints, scales: Floats, found_at: Ints, out: Products
) -> None:
    for subset in range(len(samples)):
        own, out.starts[subset + 1] = samples[subset], out.starts[subset]
        for way in range(len(_SHARES) ** _size(own)):
            in_a, in_b, weight = _share_out(own, way)
            room = HAND_SIZE - max(_size(in_a), _size(in_b))
            for further in sets:
                if _size(further) > room:
                    break
                if not further & own:
                    a = class_at[_set_number(in_a | further)]
                    b = class_at[_set_number(in_b | further)]
                    signed = -weight if _size(further) % 2 else weight
                    _add(out, subset, found_at, a, b, signed * scales[a] * scales[b])


@inline
def _share_out(cards: int, way: int) -> tuple[int, int, int]:
    """One way to give each card to A's set, B's or both: the two sets, and their weight."""
    in_a, in_b, weight = 0, 0, 1
    while cards:
        card = cards & -cards
        to_a, to_b, factor = _SHARES[way % len(_SHARES)]
        in_a, in_b, weight = in_a | card * to_a, in_b | card * to_b, weight * factor
        cards, way = cards ^ card, way // len(_SHARES)
    return in_a, in_b, weight


@inline
def _add(out: Products, subset: int, found_at: Ints, a: int, b: int, weight: float) -> None:
    """Append a product to the subset's, or merge it with an equal one."""
    if found_at[a, b] < out.starts[subset]:
        found_at[a, b] = out.starts[subset + 1]
        out.rows[found_at[a, b], 0], out.rows[found_at[a, b], 1] = a, b
        out.starts[subset + 1] += 1
    out.weights[found_at[a, b]] += weight
