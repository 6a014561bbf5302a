"""A hash table for compiled code, which gives each 64-bit key a row in the caller's own arrays.

Rows are numbered from 1 in the order in which their keys are added. Row 0 is NO_ROW, so arrays that
go by row need `len(table.keys)` rows, and can keep a default value in the first.
"""

from typing import NamedTuple

import numpy as np

from ferbl_env.arrays import Array, Ints
from ferbl_env.jit import inline, kernel

NO_ROW = 0


class HashTable(NamedTuple):
    """Uses open addressing with linear probing. Keys must be well-mixed hashes already."""

    slots: Ints  # a row, or NO_ROW in a free slot; at most half are ever taken
    keys: Array  # [capacity + 1]: by row
    used: Ints  # [1]: the number of keys, which is also the last row


def new_table(capacity: int) -> HashTable:
    """Return an empty table for up to `capacity` keys. It takes memory only as it fills."""
    slots = np.zeros(2 << (capacity + 1).bit_length(), np.int32)
    return HashTable(slots, np.zeros(capacity + 1, np.uint64), np.zeros(1, np.int64))


@inline
def _slot_of(table: HashTable, key: np.uint64) -> int:
    """Return the slot that holds `key`, or else the free slot where it belongs."""
    last = len(table.slots) - 1
    slot = int(np.int64(key) & last)
    while table.slots[slot] != NO_ROW and table.keys[table.slots[slot]] != key:
        slot = (slot + 1) & last
    return slot


@inline
def find_row(table: HashTable, key: np.uint64) -> int:
    """Return the row of `key`, or NO_ROW if the table lacks it."""
    return int(table.slots[_slot_of(table, key)])


@inline
def find_or_add_row(table: HashTable, key: np.uint64) -> int:
    """Return the row of `key`. A new key gets the next row, or NO_ROW if the table is full."""
    slot = _slot_of(table, key)
    if table.slots[slot] == NO_ROW and table.used[0] + 1 < len(table.keys):
        table.used[0] += 1
        table.slots[slot], table.keys[table.used[0]] = table.used[0], key
    return int(table.slots[slot])


@kernel
def add_keys(table: HashTable, keys: Array) -> None:
    """Add each of `keys` in order, as far as they are new and the table has space."""
    for key in keys:
        find_or_add_row(table, key)
