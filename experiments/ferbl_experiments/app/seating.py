"""Who sits where. The person is player 0, and the opponents follow round the table."""

import itertools
from collections.abc import Sequence

import numpy as np

from ferbl_agents.adaptation.adaptive import ADAPTIVE
from ferbl_agents.entrants import Entrant, Kind, resolve
from ferbl_agents.expert import house_agent
from ferbl_agents.expert.search_agent import SearchAgent
from ferbl_agents.play.rollout import Rollout, draws_in_turn
from ferbl_env.bots.contract import Player
from ferbl_env.core import Batch
from ferbl_env.errors import InputError, whole_number
from ferbl_env.rules import RANGES, Rules

YOU = "you"
_WARMING_DEALS = 32


class Seating:
    """The person and `entrants`, which are entered for `rules` and repeat to fill the table.

    Unless the person's `seat` is fixed, the first position moves on with every deal.
    """

    def __init__(self, rules: Rules, entrants: Sequence[Entrant], seat: int | None = None) -> None:
        if len(entrants) >= rules.players:
            raise InputError(
                f"{len(entrants)} opponents and you need {len(entrants) + 1} seats, "
                f"but there are {rules.players}; raise --players"
            )
        self._rules = rules
        self._seat = None if seat is None else whole_number("seat", seat, 0, rules.players - 1)
        self.house = resolve(house_agent(rules), rules)  # the default opponent, who gives hints
        self.entrants = list(entrants or [self.house])
        seated = list(itertools.islice(itertools.cycle(self.entrants), rules.players - 1))
        self.names = _distinct([entrant.name for entrant in seated])
        # A user's code may keep a memory, so each of its seats gets an instance of its own.
        self._opponents = [each.load() if each.is_code else each.player for each in seated]

    def order(self, episode: int) -> list[int]:
        """Return the players by seat. Within an episode the engine moves the positions."""
        rules = self._rules
        seat = -episode * rules.deals if self._seat is None else self._seat
        return [(other - seat) % rules.players for other in range(rules.players)]

    def opponents(self, episode: int) -> dict[int, Player]:
        """Return the opponents in an episode, by seat."""
        return {
            seat: self._opponents[number - 1]
            for seat, number in enumerate(self.order(episode))
            if number
        }

    def warm_up(self) -> None:
        """Have the stored and built-in opponents compile now, and not at their first move."""
        rng = np.random.default_rng(0)
        for entrant in self.entrants:
            if not entrant.is_code and not isinstance(entrant.player, SearchAgent):
                batch = Batch.draw(self._rules, _WARMING_DEALS, rng)
                rollout = Rollout.self_play(batch, entrant.player)
                rollout.end_deal(rollout.play(draws_in_turn(rng)))


def in_a_long_match(rules: Rules, entrants: Sequence[Entrant]) -> Rules:
    """Return `rules` with as long a match as can be, if `adaptive` is to play a preset's short one.

    It forgets what it has learnt when a match ends, and a person plays on until they leave.
    """
    is_short = rules.deals == 1 or (rules.can_carry and rules.deals == rules.players)
    has_adaptive = any(each.kind is Kind.BUILT_IN and each.spec == ADAPTIVE for each in entrants)
    keeps_rules = any(each.own_rules for each in entrants) and rules.can_carry
    return (
        rules.replace(deals=RANGES["deals"][1])
        if is_short and has_adaptive and not keeps_rules
        else rules
    )


def as_asked(rules: Rules, has_adaptive: bool) -> Rules:
    """Undo `in_a_long_match`."""
    is_long = has_adaptive and rules.deals == RANGES["deals"][1]
    return rules.replace(deals=rules.players if rules.can_carry else 1) if is_long else rules


def _distinct(labels: Sequence[str]) -> list[str]:
    """Return the person's name and then `labels`, which are numbered if any two are alike."""
    if len({YOU, *labels}) <= len(labels):
        labels = [f"{label} {number}" for number, label in enumerate(labels, start=1)]
    return [YOU, *labels]
