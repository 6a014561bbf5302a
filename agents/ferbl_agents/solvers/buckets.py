"""The table of Monte Carlo CFR: a row of regrets and averages for each bucket met so far."""

from typing import NamedTuple

import numpy as np

from ferbl_agents.hash_table import HashTable, new_table
from ferbl_env.arrays import Floats


class Buckets(NamedTuple):
    """Buckets that find the table full share NO_ROW, whose regrets and averages stay zero."""

    table: HashTable
    regrets: Floats  # [rows, A]
    average: Floats  # [rows, A]


def new_buckets(capacity: int, actions: int) -> Buckets:
    """Return an empty table for up to `capacity` buckets. It takes memory only as it fills."""
    shape = capacity + 1, actions
    return Buckets(new_table(capacity), np.zeros(shape), np.zeros(shape))


def bytes_per_row(actions: int) -> int:
    """Return the most memory that a bucket takes: four slots, a key, regrets and averages."""
    return 4 * 4 + 8 + 2 * 8 * actions
