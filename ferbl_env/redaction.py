"""State records that hold only what one seat may know, to be sent to another process.

`make_view` and `make_result` give the same for a redacted record as for the whole one.
"""

import numpy as np

from ferbl_env.arrays import Array, Ints
from ferbl_env.batch import Batch
from ferbl_env.engine.betting import SHOWDOWN
from ferbl_env.engine.records import MAX_DECISIONS, MAX_PLAYERS, STATE
from ferbl_env.rules import CALL, Rules

# A field that is not named here is sent as zeros, so a new one in STATE cannot leak.
_PUBLIC = ("first_seat", "deal", "phase", "pot", "paid", "live", "up", "decisions", "actions")
_OF_A_TURN = ("actor", "legal", "stake", "drawn", "up_order")
_OF_AN_END = ("outcome", "winners")


def redact_turns(batch: Batch, rows: Ints) -> Array:
    """Return states [rows] that hold no more than the view of the seat to act."""
    whole = batch.states.take(rows)
    states, index = _public(batch.rules, whole, _OF_A_TURN), np.arange(len(rows))
    positions = whole["actor"]
    own = whole["cards"][index, positions]
    own[whole["drawn"] >> positions & 1 == 0, 2:] = 0
    states["cards"][index, positions] = own
    return states


def redact_ends(batch: Batch, rows: Ints) -> Array:
    """Return states [rows] of finished deals that hold no more than their `DealResult`."""
    whole = batch.states.take(rows)
    states = _public(batch.rules, whole, _OF_AN_END)
    showing = whole["live"] * (whole["outcome"] == SHOWDOWN)
    shown = showing[:, None] >> np.arange(MAX_PLAYERS) & 1 == 1
    # Their order would tell which two cards came first.
    states["cards"][shown] = np.sort(whole["cards"][shown])
    return states


def _public(rules: Rules, whole: Array, more: tuple[str, ...]) -> Array:
    states = np.zeros(len(whole), STATE)
    for name in (*_PUBLIC, *more):
        states[name] = whole[name]
    # Every face-up action gets the same number, since the real one tells of the hidden cards.
    # Past `decisions` lie the actions of earlier deals.
    played = np.arange(MAX_DECISIONS, dtype=np.int16) < whole["decisions"][:, None]
    states["actions"] = np.minimum(whole["actions"], CALL + rules.max_raise + 1) * played
    return states
