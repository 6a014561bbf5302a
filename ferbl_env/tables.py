"""Many games in lockstep."""

import copy
import math
from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from ferbl_env.actions import as_actions
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.batch import Batch
from ferbl_env.engine import kernels
from ferbl_env.engine.kernels import ALL_LEGAL
from ferbl_env.engine.results import observe_results
from ferbl_env.engine.streams import make_streams
from ferbl_env.errors import InputError, brief, whole_number
from ferbl_env.global_state import global_states
from ferbl_env.layout import observation_layout, result_layout
from ferbl_env.rules import Rules, as_rules
from ferbl_env.threads import all_at_once

MAX_TABLES = 10_000_000
MAX_THREADS = 256


class Step(NamedTuple):
    """Holds each table's next decision, and what the last action paid. The arrays are yours.

    Attributes:
        observation: What the seat to act sees, `[B, D]` float32.
        mask: That seat's legal actions, `[B, A]` bool.
        seat: That seat's number, `[B]` int64.
        rewards: Each seat's visos if the last action ended a deal, `[B, players]` float64.
        done: Whether an episode ended, `[B]` bool. The observation then begins the next one.
    """

    observation: Floats
    mask: Bools
    seat: Ints
    rewards: Floats
    done: Bools


class Tables:
    """Plays many games at once. A finished episode restarts in the same step.

    Args:
        rules: The rules, or the name of a preset.
        count: The number of tables, `B`, up to ten million.
        seed: It fixes each table's shuffles. By default they are random.
        threads: The number of threads that share each step. It changes no result.
    """

    def __init__(
        self, rules: Rules | str, count: int, seed: int | None = None, *, threads: int = 1
    ) -> None:
        self._rules = rules = as_rules(rules)
        count = whole_number("the number of tables", count, 1, MAX_TABLES)
        size = math.ceil(count / whole_number("threads", threads, 1, MAX_THREADS))
        self._parts = [slice(start, start + size) for start in range(0, count, size)]
        self._arrays = (  # the shape and type of each field of a Step
            ((count, observation_layout(rules).size), np.float32),
            ((count, rules.num_actions), np.bool_),
            ((count,), np.int64),
            ((count, rules.players), np.float64),
            ((count,), np.bool_),
        )
        self._batch = Batch.start(rules, make_streams(seed, count))
        self._legal = self._batch.legal.copy()  # side by side, so that checking reads no state
        self._carries = rules.can_carry and rules.deals > 1
        self._untouched = True
        # With these, a finished deal can be rebuilt, so that stepping need not keep a copy of it.
        self._has_stepped, self._carried = np.zeros(1, np.bool_), np.zeros(count, np.int32)

    @property
    def rules(self) -> Rules:
        """The rules that it plays by."""
        return self._rules

    @property
    def deal_ended(self) -> Bools:
        """This says for each table [B] whether the last step ended a deal."""
        return np.asarray((self._batch.decisions == 0) & self._has_stepped)

    def __len__(self) -> int:
        return len(self._batch)

    def __copy__(self) -> Self:
        return copy.deepcopy(self)

    def reset(self, seed: int | None = None) -> Step:
        """Start new episodes, from `seed` or else on the next shuffles, and return their `Step`."""
        if seed is not None:
            self._batch = Batch.start(self._rules, make_streams(seed, len(self)))
        elif not self._untouched:
            self._batch.deal(self._batch.rows)
        self._untouched = self._has_stepped[0] = False
        self._legal[:] = self._batch.legal
        seats = self._batch.seats(self._batch.rows)
        rewards, done = np.zeros((len(self), self._rules.players)), np.zeros(len(self), np.bool_)
        return Step(*self._batch.observe(self._batch.rows, seats), seats, rewards, done)

    def step(self, actions: ArrayLike, out: Step | None = None) -> Step:
        """Play one action at every table, and return the next `Step`.

        Args:
            actions: The actions, `[B]`. If any is illegal, it raises and changes nothing.
            out: A `Step` whose arrays are overwritten with the result. It may be an earlier one, or
                be made from rows of your own buffers.
        """
        batch, given = self._batch, as_actions(actions, len(self))
        step = self._new_step() if out is None else self._checked_out(out)

        def are_legal(part: slice) -> bool:
            return kernels.first_illegal(self._legal[part], given[part]) == ALL_LEGAL

        def play(part: slice) -> None:
            arrays, legal = Step._make(array[part] for array in step), self._legal[part]
            kernels.step_tables(batch.config, batch.states[part], given[part], legal, *arrays)

        if not all(all_at_once(are_legal, self._parts)):
            batch.checked(batch.rows, actions)  # names the fault
        if self._carries:
            self._carried[:] = batch.carried
        all_at_once(play, self._parts)
        self._untouched, self._has_stepped[0] = False, True
        return step

    def observe(self, seat: int | ArrayLike) -> Floats:
        """Return the observations `[B, D]` of `seat`, which is one number or one for each table."""
        return self._batch.observe(self._batch.rows, self._checked_seats(seat))[0]

    def observe_result(self, seat: int | ArrayLike) -> Floats:
        """Return [B, R]: what a seat saw of the deals that the last step ended, and else zeros.

        `seat` is as in `observe`. `result_layout` says where each field lies.
        """
        seats, rows = self._checked_seats(seat), np.flatnonzero(self.deal_ended)
        ends = self._batch.take(rows)
        kernels.take_back_deals(ends.config, ends.states, self._carried[rows])
        results = np.zeros((len(self), result_layout(self._rules).size), np.float32)
        results[rows] = observe_results(self._rules, ends.states, seats[rows])
        return results

    def state(self) -> Floats:
        """Return the whole of each table [B, S], hidden cards included, as `state_layout` says."""
        return global_states(self._batch)

    def _checked_seats(self, seat: int | ArrayLike) -> Ints:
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
        return seats.astype(np.int64)

    def _new_step(self) -> Step:
        return Step._make(np.empty(shape, dtype) for shape, dtype in self._arrays)

    def _checked_out(self, out: Step) -> Step:
        if not isinstance(out, tuple) or len(out) != len(Step._fields):
            raise InputError(f"out must be a Step, such as an earlier one, not {brief(out)}")
        for name, array, (shape, dtype) in zip(Step._fields, out, self._arrays, strict=True):
            fits = isinstance(array, np.ndarray) and array.shape == shape and array.dtype == dtype
            if not (fits and array.flags.carray):
                raise InputError(
                    f"out.{name} must be a writable, contiguous numpy array of {np.dtype(dtype)} "
                    f"with the shape {shape}"
                    + "; give tensor.numpy(), which shares a CPU tensor's memory"
                    * hasattr(array, "numpy")
                )
        return out if isinstance(out, Step) else Step(*out)


def arrays_of(tables: Tables) -> dict[str, Array]:
    """Return the arrays that a checkpoint holds of some tables."""
    states = tables._batch.stored()
    return {"states": states, "has_stepped": tables._has_stepped, "carried": tables._carried}


def restore_tables(tables: Tables, arrays: Mapping[str, Array]) -> None:
    """Put back what `arrays_of` gave, or the part of it that a checkpoint has."""
    tables._batch.restore(arrays["states"])
    tables._legal[:] = tables._batch.legal
    for name in arrays.keys() - {"states"}:
        arrays_of(tables)[name][:] = arrays[name]
