"""The passes and bets of a deal, which a state keeps as the bits of the observation's entries."""

import numpy as np

from ferbl_env.engine.records import Config, State
from ferbl_env.engine.streams import folded_with, hashed_with
from ferbl_env.engine.vectors import FLOAT_LANES
from ferbl_env.jit import inline, unsigned


@inline
def _place(config: Config, entry: int) -> tuple[int, int]:
    """Return the word and the bit that hold an entry of the observation."""
    bit = entry - config.first_mark
    return unsigned(bit) // unsigned(FLOAT_LANES), bit & FLOAT_LANES - 1


@inline
def mark(config: Config, state: State, entry: int, value: int) -> None:
    """Set an entry, if `value` is 1."""
    word, bit = _place(config, entry)
    state.marks[word] |= value << bit


@inline
def is_marked(config: Config, state: State, entry: int) -> int:
    word, bit = _place(config, entry)
    return int(np.int64(state.marks[word]) >> bit & 1)


@inline
def hashed_with_betting(config: Config, key: np.uint64, state: State) -> np.uint64:
    """Extend the hash `key` by every bet and raise so far, and by who is still live."""
    first_word, bit = _place(config, config.offsets.bettor)
    for word in range(np.int64(first_word), config.mark_words):
        key, bit = folded_with(key, int(np.int64(state.marks[word]) >> bit)), 0
    return hashed_with(key, state.live)
