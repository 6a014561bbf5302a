"""The engine's own tables, as the arrays that JAX looks things up in."""

import functools
from types import SimpleNamespace

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from numpy.lib.recfunctions import structured_to_unstructured

from ferbl_env import arrays
from ferbl_env.engine.automaton import actions_of, automaton_of
from ferbl_env.engine.records import configure
from ferbl_env.rules import Rules


def look_up(table: arrays.Array, *index: ArrayLike) -> Array:
    """Return `table[index]` as 32-bit numbers, for an index that is known to be in range."""
    found: Array = jnp.asarray(table).at[index].get(mode="promise_in_bounds")
    return found.astype(jnp.float32 if table.dtype.kind == "f" else jnp.int32)


class Records:
    """Gives the fields of one record of a structured array by their names, from one look-up."""

    def __init__(self, records: arrays.Array) -> None:
        self._names = records.dtype.names or ()
        self._rows = structured_to_unstructured(records, np.int32)

    def __call__(self, *index: ArrayLike) -> SimpleNamespace:
        return SimpleNamespace(**dict(zip(self._names, look_up(self._rows, *index), strict=True)))


class Lookups:
    """Holds the tables of one set of rules."""

    def __init__(self, rules: Rules) -> None:
        self.rules, config = rules, configure(rules)[0]
        self.node, self.edge = map(Records, automaton_of(rules))
        self.moves, self.sizes, self.legal = (each.astype(np.int32) for each in actions_of(rules))
        self.levels, self.below = config["levels"], config["below"]
        self.pair_chance, self.level_chance = config["pair_chance"], config["level_chance"]


lookups_of = functools.lru_cache(maxsize=16)(Lookups)
