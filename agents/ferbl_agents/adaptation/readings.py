"""A belief about a seat, in a few figures that a person can read."""

from typing import NamedTuple

import numpy as np

from ferbl_agents.adaptation.beliefs import FITTED, write_play
from ferbl_agents.adaptation.prior import BLUEPRINT, Prior
from ferbl_agents.adaptation.situations import (
    AT_ENTRY,
    BUCKETS,
    EDGES,
    LOW,
    MOVES,
    ON_FOUR_CARDS,
    SITUATIONS,
    Situation,
)
from ferbl_env.arrays import Floats
from ferbl_env.core import State
from ferbl_env.jit import kernel
from ferbl_env.rules import CALL, PASS, Rules

_WEAK, _STRONG = 0.4, 0.8  # the scores below and above which a hand is called so
_ENTERING = SITUATIONS.index(Situation(AT_ENTRY, crowd=1, bets=1, price=0, may_raise=0))
_OPENING = SITUATIONS.index(Situation(ON_FOUR_CARDS, crowd=0, bets=0, price=0, may_raise=1))
_ANSWERING = SITUATIONS.index(Situation(ON_FOUR_CARDS, crowd=0, bets=1, price=1, may_raise=1))


class Reading(NamedTuple):
    """This is what `adaptive` believes of one seat. Bets are on four cards, against one rival."""

    like_expert: float  # the chance that it plays as the strong agent
    unlike_any_type: float
    enters: float | None  # the share of its hands, behind one entrant; None in a game without entry
    bets_weak: float  # the chance that it opens with one of the worst 40% of hands
    bets_strong: float  # the same for the best 20%
    passes_weak: float  # the chance that it passes to a bet
    passes_strong: float

    def __str__(self) -> str:
        entering = "" if self.enters is None else f"enters with {self.enters:.0%} of hands; "
        return (
            f"{self.like_expert:.0%} likely to play as its own starting strategy; {entering}"
            f"bets {self.bets_weak:.0%} of weak hands and {self.bets_strong:.0%} of strong ones; "
            f"passes to a bet with {self.passes_weak:.0%} and {self.passes_strong:.0%} of them"
        )


def reading_of(rules: Rules, prior: Prior, belief: State) -> Reading:
    """Return the reading of one BELIEF record."""
    entering, opening, answering = plays = np.zeros((3, MOVES, BUCKETS), np.float32)
    for situation, play in zip((_ENTERING, _OPENING, _ANSWERING), plays, strict=True):
        _write_play(prior, belief, situation, play)
    widths = np.diff(EDGES, prepend=0)
    weak, strong = widths * (EDGES <= _WEAK), widths * (EDGES - widths / 2 > _STRONG)
    enters = float(entering[CALL:].sum(axis=0) @ prior.bucket_chances)
    return Reading(
        float(belief["chances"][BLUEPRINT]),
        float(belief["chances"][FITTED]),
        None if rules.entry == "none" else enters,
        *(
            float(np.average(chances, weights=hands))
            for chances in (opening[LOW:].sum(axis=0), answering[PASS])
            for hands in (weak, strong)
        ),
    )


@kernel
def _write_play(prior: Prior, belief: State, situation: int, out: Floats) -> None:
    write_play(prior, belief, situation, out)
