"""The slow questions, which worker processes answer so that a move never waits for them."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

from ferbl_agents import Leak, exploit
from ferbl_agents.expert import house_agent
from ferbl_env.core import Batch
from ferbl_env.hands import value_named
from ferbl_env.moves import named_action
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules
from ferbl_experiments.app.advice import coaching
from ferbl_experiments.app.advice.addresses import Place
from ferbl_experiments.app.advice.advise import RARE_REACH
from ferbl_experiments.app.advice.explorer import Explorer
from ferbl_experiments.app.advice.spots import poor_cards
from ferbl_experiments.app.web.choices import Roster
from ferbl_experiments.app.web.refusals import refusing
from ferbl_experiments.workers.serving import report_to_parent

Question = tuple[Callable[..., Any], tuple[Any, ...]]  # a method of Analyst, and its arguments

_NICENESS = 10


class Analyst:
    """A worker's work: it answers a page's questions, and keeps the latest players at hand."""

    def __init__(self, roster: Roster, is_urgent: bool) -> None:
        self._roster, self._is_urgent = roster, is_urgent

    @contextlib.contextmanager
    def opened(self) -> Iterator[Callable[[Question], Any]]:
        if not self._is_urgent and hasattr(os, "nice"):
            os.nice(_NICENESS)
        self._entrant = functools.lru_cache(8)(self._roster.loaded)
        self._explorer = functools.lru_cache(8)(self._explore)
        self._judge = functools.lru_cache(1)(lambda rules: coaching.Judge(self._house(rules)))
        self._leaks = functools.lru_cache(32)(self._find_leaks)
        yield lambda question: question[0](self, *question[1])

    def warm_up(self, rules: Rules) -> None:
        self._house(rules)

    def hint(self, table: Batch) -> dict[str, Any]:
        found = coaching.hint_for(table, self._house(table.rules))
        moves = {
            action: {"chance": float(found.chances[action]), **value._asdict()}
            for action, value in found.reading.values.items()
        }
        return {"moves": moves, "win": found.reading.win.value, "rare": found.reach < RARE_REACH}

    def review(self, table: Batch, seat: int) -> list[coaching.Verdict]:
        return self._judge(table.rules).review(table, seat)

    def explore(self, place: Place, name: str, method: Callable[..., Any], *more: object) -> Any:
        """Call one of `Explorer`'s methods."""
        return method(self._explorer(place, name), *more)

    def leaks(self, rules: Rules, name: str) -> dict[str, Any]:
        return self._leaks(rules, name)

    def _explore(self, place: Place, name: str) -> Explorer:
        with refusing("bot", agent=name):
            return Explorer(place.spot(), self._entrant(name, place.rules), report_to_parent)

    def _house(self, rules: Rules) -> Agent:
        return cast(Agent, self._entrant(house_agent(rules), rules).player)

    def _find_leaks(self, rules: Rules, name: str) -> dict[str, Any]:
        """Return what `ferbl exploit` finds, with an address for each leak."""
        entrant = self._entrant(name, rules)
        with refusing("bot", agent=entrant.name):
            found = exploit(entrant, progress=report_to_parent)
        leaks = [_leak(rules, leak) for leak in found.leaks]
        return {"bounds": found.nash_conv_bounds, "exact": found.exact, "leaks": leaks}


def _leak(rules: Rules, leak: Leak) -> dict[str, Any]:
    place = place_of_leak(rules, leak)
    spot = place.spot()
    return {
        "seat": leak.seat,
        "path": spot.path(),
        "hands": [value_named(name, rules.ranking) for name in leak.hand_names],
        "moves": [named_action(spot.view, action) for action in leak.actions],
        "places": [action - spot.view.legal_actions[0] for action in leak.actions],
        "cost": leak.cost,
        "address": {"moves": place.moves, "deal": leak.deal, "carried": leak.carried},
    }


def place_of_leak(rules: Rules, leak: Leak) -> Place:
    """Return a leak's spot, with two poor cards turned up wherever the leak names none."""

    def at(moves: Sequence[str]) -> Place:
        return Place(rules, ",".join(moves), leak.deal, leak.carried)

    line: list[str] = []
    for move in leak.moves:
        line.append(" ".join([move, *(poor_cards(at(line).spot()) if move == "turn up" else ())]))
    return at(line)
