"""The whole of a table as an array, hidden cards included, for centralised critics."""

import functools

import numpy as np

from ferbl_env.arrays import Floats
from ferbl_env.batch import Batch
from ferbl_env.cards import NUM_CARDS
from ferbl_env.engine import kernels
from ferbl_env.layout import StateLayout, observation_high, observation_layout, state_layout
from ferbl_env.rules import Rules

# These are as the seat to act observes them.
_PUBLIC = StateLayout._fields[StateLayout._fields.index("pot") :]


def state_high(rules: Rules) -> Floats:
    """Return an upper bound [S] on each entry of a state. The lower bound is 0."""
    high = np.ones(state_layout(rules).size, np.float32)
    high[state_layout(rules).pot.start :] = observation_high(rules)[_public_columns(rules)]
    return high


def global_states(batch: Batch) -> Floats:
    """Return the state [tables, S] of each table."""
    rules, layout = batch.rules, state_layout(batch.rules)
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
def _public_columns(rules: Rules) -> list[int]:
    fields = (getattr(observation_layout(rules), name) for name in _PUBLIC)
    return [column for field in fields for column in range(field.start, field.stop)]
