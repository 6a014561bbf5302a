"""The table of Monte Carlo CFR: a row of regrets and averages for each bucket met so far."""

from typing import NamedTuple

import numpy as np

from ferbl_env.arrays import Array, Floats, Ints
from ferbl_env.jit import inline, kernel

NO_ROW = -1


class Buckets(NamedTuple):
    slots: Ints  # an open-addressed hash table of rows, counted from 1; 0 is free
    keys: Array  # [rows]
    regrets: Floats  # [rows, A]
    average: Floats  # [rows, A]
    used: Ints  # [1]: how many rows


def new_buckets(rows: int, actions: int) -> Buckets:
    """An empty table. The system gives it memory only as it fills."""
    return Buckets(
        np.zeros(2 << rows.bit_length(), np.int32),
        np.zeros(rows, np.uint64),
        np.zeros((rows, actions)),
        np.zeros((rows, actions)),
        np.zeros(1, np.int64),
    )


def bytes_per_row(actions: int) -> int:
    return 4 * 4 + 8 + 2 * 8 * actions


@inline
def find_row(buckets: Buckets, key: np.uint64) -> int:
    """The row of `key`, which is made if need be. NO_ROW if the table is full."""
    last = len(buckets.slots) - 1
    slot = int(np.int64(key) & last)
    while buckets.slots[slot]:
        if buckets.keys[buckets.slots[slot] - 1] == key:
            return int(buckets.slots[slot] - 1)
        slot = (slot + 1) & last
    if buckets.used[0] == len(buckets.keys):
        return NO_ROW
    buckets.keys[buckets.used[0]] = key
    buckets.used[0] += 1
    buckets.slots[slot] = buckets.used[0]
    return int(buckets.used[0] - 1)


@kernel
def insert_all(buckets: Buckets, keys: Array) -> None:
    for key in keys:
        find_row(buckets, key)
