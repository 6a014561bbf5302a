"""The whole of a table as an array, hidden cards included, for centralised critics."""

import functools
from typing import NamedTuple

import numpy as np

from ferbl_env.arrays import Floats
from ferbl_env.batch import Batch
from ferbl_env.cards import NUM_CARDS
from ferbl_env.engine import kernels
from ferbl_env.layout import observation_high, observation_layout, side_by_side, sizes_in
from ferbl_env.rules import Rules, as_rules


class StateLayout(NamedTuple):
    """Holds the slice of each field. Fields with an entry for each player go by position."""

    first_cards: slice
    second_cards: slice
    face_up: slice
    strength: slice
    first_seat: slice
    pot: slice
    to_call: slice
    deals_left: slice
    paid: slice
    live: slice
    to_act: slice
    phase: slice
    passed: slice
    bettor: slice
    bet_size: slice

    @property
    def size(self) -> int:
        return int(self.bet_size.stop)


# These are as the seat to act observes them.
_PUBLIC = StateLayout._fields[StateLayout._fields.index("pot") :]


def state_layout(rules: Rules | str) -> StateLayout:
    """Return the slice of each field of a whole state under `rules`, and its `size`, `S`."""
    return _layout(as_rules(rules))


def state_high(rules: Rules) -> Floats:
    """Return an upper bound [S] on each entry of a state. The lower bound is 0."""
    high = np.ones(_layout(rules).size, np.float32)
    high[_layout(rules).pot.start :] = observation_high(rules)[_public_columns(rules)]
    return high


def global_states(batch: Batch) -> Floats:
    """Return the state [tables, S] of each table."""
    rules, layout = batch.rules, _layout(batch.rules)
    states = np.zeros((len(batch), layout.size), np.float32)
    rows, starts = batch.rows[:, None, None], NUM_CARDS * np.arange(rules.players)[:, None]
    cards, face_up = batch.cards[:, : rules.players], batch.face_up[:, : rules.players]
    states[rows, layout.first_cards.start + starts + cards[..., :2]] = 1
    states[rows, layout.second_cards.start + starts + cards[..., 2:]] = 1
    if rules.face_up:
        states[rows, layout.face_up.start + starts + np.maximum(face_up, 0)] = face_up >= 0
    strengths = np.empty((len(batch), rules.players), np.float32)
    kernels.write_strengths(batch.config, batch.states, strengths)
    states[:, layout.strength] = strengths
    states[batch.rows, layout.first_seat.start + batch.first_seats.astype(np.int64)] = 1
    observations, _ = batch.observe(batch.rows, np.maximum(batch.seats(batch.rows), 0))
    states[:, layout.pot.start :] = observations[:, _public_columns(rules)]
    return states


@functools.lru_cache(maxsize=256)
def _layout(rules: Rules) -> StateLayout:
    sizes = sizes_in(observation_layout(rules))
    sizes |= dict.fromkeys(["first_cards", "second_cards"], rules.players * NUM_CARDS)
    sizes |= dict.fromkeys(["strength", "first_seat"], rules.players)
    return StateLayout(*side_by_side(sizes[name] for name in StateLayout._fields))


@functools.lru_cache(maxsize=256)
def _public_columns(rules: Rules) -> list[int]:
    fields = (getattr(observation_layout(rules), name) for name in _PUBLIC)
    return [column for field in fields for column in range(field.start, field.stop)]
