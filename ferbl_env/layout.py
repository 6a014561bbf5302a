"""Where each field lies in an observation, in a deal's result and in a whole state."""

import functools
import itertools
from typing import NamedTuple

import numpy as np

from ferbl_env.arrays import Floats
from ferbl_env.cards import NUM_CARDS
from ferbl_env.rules import Rules, as_rules

VISO = 1 / 16  # one viso in an observation; a power of two, so amounts decode exactly
PHASES = ("entry", "early", "face_up", "betting")
OUTCOMES = ("uncontested", "showdown", "carried")

# The rows of `passed`: at entry, in place of an opening bet, and then one for each bet.
PASSED_AT_ENTRY, PASSED_UNOPENED, PASSED_AT_FIRST_BET = range(3)


class Layout(NamedTuple):
    """Holds the slice of each field. Fields with an entry for each player go by position."""

    first_cards: slice
    second_cards: slice
    strength: slice
    win_chance: slice
    pot: slice
    to_call: slice
    price: slice
    deals_left: slice
    paid: slice
    live: slice
    to_act: slice
    position: slice
    phase: slice
    passed: slice
    bettor: slice
    bet_size: slice
    face_up: slice

    @property
    def size(self) -> int:
        return int(self.face_up.stop)


class ResultLayout(NamedTuple):
    """Holds the slice of each field. Players go round the table, beginning with the observer."""

    position: slice
    deals_left: slice
    pot: slice
    outcome: slice
    rewards: slice
    winners: slice
    paid: slice
    live: slice
    passed: slice
    bettor: slice
    bet_size: slice
    strength: slice
    shown: slice
    face_up: slice

    @property
    def size(self) -> int:
        return int(self.face_up.stop)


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


def observation_layout(rules: Rules | str) -> Layout:
    """Return the slice of each field of an observation under `rules`, and its `size`, `D`."""
    return _layouts(as_rules(rules))[0]


def result_layout(rules: Rules | str) -> ResultLayout:
    """Return the slice of each field of a deal's result under `rules`, and its `size`, `R`."""
    return _layouts(as_rules(rules))[1]


def state_layout(rules: Rules | str) -> StateLayout:
    """Return the slice of each field of a whole state under `rules`, and its `size`, `S`."""
    return _layouts(as_rules(rules))[2]


@functools.lru_cache(maxsize=256)
def _layouts(rules: Rules) -> tuple[Layout, ResultLayout, StateLayout]:
    return (
        Layout(*_slices(Layout._fields, rules, hands=1)),
        ResultLayout(*_slices(ResultLayout._fields, rules, hands=rules.players)),
        StateLayout(*_slices(StateLayout._fields, rules, hands=rules.players)),
    )


def _slices(fields: tuple[str, ...], rules: Rules, hands: int) -> list[slice]:
    """Lay `fields` side by side, in an array that describes so many players' `hands`."""
    players, bets = rules.players, rules.early_bets + rules.max_raises
    sizes = {
        **dict.fromkeys(["first_cards", "second_cards", "shown"], hands * NUM_CARDS),
        **dict.fromkeys(["win_chance", "pot", "to_call", "price", "deals_left"], 1),
        **dict.fromkeys(["paid", "live", "to_act", "position", "first_seat"], players),
        **dict.fromkeys(["rewards", "winners"], players),
        "strength": hands,
        "phase": len(PHASES),
        "outcome": len(OUTCOMES),
        "passed": (PASSED_AT_FIRST_BET + bets) * players,
        "bettor": bets * players,
        "bet_size": bets * rules.max_raise,
        "face_up": rules.face_up * players * NUM_CARDS,
    }
    stops = itertools.accumulate((sizes[name] for name in fields), initial=0)
    return [slice(start, stop) for start, stop in itertools.pairwise(stops)]


def observation_high(rules: Rules) -> Floats:
    """Return an upper bound [D] on each entry of an observation. The lower bound is 0."""
    layout = observation_layout(rules)
    high = np.ones(layout.size, np.float32)
    high[layout.paid] = high[layout.to_call] = rules.max_cost * VISO
    deals_in_pot = rules.deals if rules.can_carry else 1
    high[layout.pot] = deals_in_pot * rules.players * rules.max_cost * VISO
    return high
