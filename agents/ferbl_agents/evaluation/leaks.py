"""Where an agent loses to a best response, in words."""

from dataclasses import dataclass

import numpy as np

from ferbl_env.arrays import Floats, Ints
from ferbl_env.cards import NUM_SUITS, RANKS, pair_number
from ferbl_env.hands import ranking_table
from ferbl_env.rules import CALL, PASS, Rules
from ferbl_env.views import View

NUM_LEAKS = 8
_LOOKS = ("weakest", "2nd weakest", "3rd weakest", "3rd best", "2nd best", "best")
_NAMED_PAIRS = 4
_TAIL = 0.05  # of a leak's cost, left out at each end of its range of hands


@dataclass(frozen=True)
class Leak:
    """One mistake at one public decision. The costs of all of a seat's add up to its gain."""

    seat: int
    history: str
    hands: str
    plays: str
    better: str
    cost: float  # visos a deal

    def __str__(self) -> str:
        return (
            f"seat {self.seat}, {self.history}, with {self.hands}: "
            f"chooses {self.plays} where {self.better} is better"
        )


def costliest(leaks: list[Leak]) -> tuple[Leak, ...]:
    return tuple(sorted(leaks, key=lambda leak: -leak.cost)[:NUM_LEAKS])


def describe_move(view: View, action: int) -> str:
    """An action in the words of a history. Face-up actions count from the weakest look."""
    if view.phase == "face_up":
        return f"showing its {_LOOKS[action - view.legal_actions[0]]} pair"
    if action == PASS:
        return "pass"
    if view.phase == "entry":
        return "viso"
    opened = any(event.size and event.phase == view.phase for event in view.history)
    if action == CALL:
        return "call" if view.to_call else "close" if opened else "check"
    return f"{'raise' if opened else 'bet'} {action - CALL}"


def describe_hands(rules: Rules, cards: Ints, costs: Floats) -> str:
    """The hands `cards` [n, 2 or 4] that bear most of the positive `costs` [n]."""
    if cards.shape[1] == 2:
        return _describe_pairs(cards, costs)
    ranking = ranking_table(rules.ranking)
    levels = [ranking.levels[pair_number(a, b), pair_number(c, d)] for a, b, c, d in cards.tolist()]
    shares = np.bincount(levels, costs).cumsum() / costs.sum()
    low, high = (ranking.names[level] for level in np.searchsorted(shares, [_TAIL, 1 - _TAIL]))
    return low if low == high else f"{low} to {high}"


def _describe_pairs(cards: Ints, costs: Floats) -> str:
    totals: dict[str, float] = {}
    for pair, cost in zip(np.sort(cards).tolist(), costs.tolist(), strict=True):
        (rank, suit), (other_rank, other_suit) = (divmod(card, NUM_SUITS) for card in pair)
        kind = "" if rank == other_rank else " suited" if suit == other_suit else " offsuit"
        name = f"{RANKS[rank]}{RANKS[other_rank]}{kind}"
        totals[name] = totals.get(name, 0) + cost
    names = sorted(totals, key=lambda name: -totals[name])
    rest = f" and {len(names) - _NAMED_PAIRS} more" if len(names) > _NAMED_PAIRS else ""
    return ", ".join(names[:_NAMED_PAIRS]) + rest
