"""Many games in lockstep."""

import copy
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ferbl_env.arrays import Bools, Floats, Ints
from ferbl_env.batch import Batch
from ferbl_env.engine import kernels
from ferbl_env.engine.streams import make_streams
from ferbl_env.errors import InputError, whole_number
from ferbl_env.global_state import global_states
from ferbl_env.layout import observation_layout
from ferbl_env.rules import Rules, as_rules

MAX_TABLES = 10_000_000


class Step(NamedTuple):
    """Holds each table's next decision and what the last action paid. The arrays are yours."""

    observation: Floats  # [B, D] float32, of the seat to act
    mask: Bools  # [B, A]
    seat: Ints  # [B]
    rewards: Floats  # [B, players] float64, by seat
    done: Bools  # [B]: an episode ended, and the observation is the first of the next


class Tables:
    """Plays `count` games at once. A finished episode restarts in the same step."""

    def __init__(self, rules: Rules | str, count: int, seed: int | None = None) -> None:
        self._rules = as_rules(rules)
        count = whole_number("the number of tables", count, 1, MAX_TABLES)
        self._size = observation_layout(self._rules).size
        self._batch = Batch.start(self._rules, make_streams(seed, count))
        self._untouched = True

    @property
    def rules(self) -> Rules:
        return self._rules

    def __len__(self) -> int:
        return len(self._batch)

    def __copy__(self) -> Self:
        return copy.deepcopy(self)

    def reset(self, seed: int | None = None) -> Step:
        """Start a new episode at every table: from `seed`, or else on the next shuffles."""
        if seed is not None:
            self._batch = Batch.start(self._rules, make_streams(seed, len(self)))
        elif not self._untouched:
            self._batch.deal(self._batch.rows)
        self._untouched = False
        seats = self._batch.seats(self._batch.rows)
        return Step(*self._batch.observe(self._batch.rows, seats), seats, *self._no_outcome())

    def step(self, actions: ArrayLike) -> Step:
        """Play `actions` [B]. If any is not legal, raise a ValueError and change nothing."""
        batch, count = self._batch, len(self._batch)
        checked = batch.checked(batch.rows, actions)
        step = Step(
            np.empty((count, self._size), np.float32),
            np.empty((count, self._rules.num_actions), np.bool_),
            np.empty(count, np.int64),
            *self._no_outcome(),
        )
        kernels.step_tables(batch.config, batch.states, checked, *step)
        self._untouched = False
        return step

    def observe(self, seat: int | ArrayLike) -> Floats:
        """Return the observations [B, D] of one seat, or of a seat [B] for each table."""
        last = self._rules.players - 1
        try:
            seats = np.asarray(seat)
        except ValueError:
            raise InputError("the seats must be one flat list") from None
        if not seats.ndim:
            seats = np.full(len(self), whole_number("seat", seats.item(), 0, last))
        elif seats.shape != (len(self),) or not np.isin(seats, range(last + 1)).all():
            raise InputError(
                f"give one seat from 0 to {last}, or one for each of {len(self)} tables"
            )
        return self._batch.observe(self._batch.rows, seats.astype(np.int64))[0]

    def state(self) -> Floats:
        """Return the whole of each table [B, S], hidden cards included, as `state_layout` says."""
        return global_states(self._batch)

    def _no_outcome(self) -> tuple[Floats, Bools]:
        return np.zeros((len(self), self._rules.players)), np.zeros(len(self), np.bool_)


def batch_of(tables: Tables) -> Batch:
    return tables._batch
