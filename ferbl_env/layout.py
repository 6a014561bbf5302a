"""Where each field lies in an observation, and in the array of a deal's result."""

import functools
import itertools
from collections.abc import Iterable, Iterator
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


def observation_layout(rules: Rules | str) -> Layout:
    """Return the slice of each field of an observation under `rules`, and its `size`, `D`."""
    return _layout(as_rules(rules))


@functools.lru_cache(maxsize=256)
def _layout(rules: Rules) -> Layout:
    players, bets = rules.players, rules.early_bets + rules.max_raises
    sizes = {
        **dict.fromkeys(["first_cards", "second_cards"], NUM_CARDS),
        **dict.fromkeys(["strength", "win_chance", "pot", "to_call", "price", "deals_left"], 1),
        **dict.fromkeys(["paid", "live", "to_act", "position"], players),
        "phase": len(PHASES),
        "passed": (PASSED_AT_FIRST_BET + bets) * players,
        "bettor": bets * players,
        "bet_size": bets * rules.max_raise,
        "face_up": rules.face_up * players * NUM_CARDS,
    }
    return Layout(*side_by_side(sizes[name] for name in Layout._fields))


def result_layout(rules: Rules | str) -> ResultLayout:
    """Return the slice of each field of a deal's result under `rules`, and its `size`, `R`."""
    return _result_layout(as_rules(rules))


@functools.lru_cache(maxsize=256)
def _result_layout(rules: Rules) -> ResultLayout:
    sizes = sizes_in(_layout(rules)) | {
        "outcome": len(OUTCOMES),
        "shown": rules.players * NUM_CARDS,
    }
    sizes |= dict.fromkeys(["rewards", "winners", "strength"], rules.players)
    return ResultLayout(*side_by_side(sizes[name] for name in ResultLayout._fields))


def sizes_in(layout: Layout) -> dict[str, int]:
    return {name: field.stop - field.start for name, field in layout._asdict().items()}


def side_by_side(sizes: Iterable[int]) -> Iterator[slice]:
    """Yield the slices of fields that follow each other in one array."""
    return itertools.starmap(slice, itertools.pairwise(itertools.accumulate(sizes, initial=0)))


def observation_high(rules: Rules) -> Floats:
    """Return an upper bound [D] on each entry of an observation. The lower bound is 0."""
    layout = observation_layout(rules)
    high = np.ones(layout.size, np.float32)
    high[layout.paid] = high[layout.to_call] = rules.max_cost * VISO
    deals_in_pot = rules.deals if rules.can_carry else 1
    high[layout.pot] = deals_in_pot * rules.players * rules.max_cost * VISO
    return high
