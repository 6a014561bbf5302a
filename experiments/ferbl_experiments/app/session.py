"""A person's game against agents, one move at a time, for the terminal and the browser."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ferbl_agents.adaptation.adaptive import ADAPTIVE, AdaptiveSeat
from ferbl_agents.adaptation.readings import Reading
from ferbl_agents.entrants import Entrant, Kind, resolve, versions_of
from ferbl_agents.expert import house_agent
from ferbl_agents.expert.search_agent import SearchAgent
from ferbl_agents.play.rollout import Rollout, draws_in_turn
from ferbl_agents.play.seats import describe_without_cards, take_seat
from ferbl_agents.policies.baselines import surely
from ferbl_agents.policies.batched_bots import Seat
from ferbl_env.arrays import Floats, Ints
from ferbl_env.core import NOBODY, Batch, make_streams
from ferbl_env.errors import InputError, whole_number
from ferbl_env.rules import RANGES, Rules
from ferbl_env.views import DealResult, View
from ferbl_experiments.histories.hands import Hand, record_hand

YOU = "you"
_WARMING_DEALS = 32


class Seating:
    """The person, who is player 0, and `entrants`, which repeat to fill the table.

    They are entered for `rules`. Unless the person's `seat` is fixed, the first position moves on
    with every deal.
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
        self.opponents = [each.load() if each.is_code else each.player for each in seated]

    def order(self, episode: int) -> list[int]:
        """Return the players by seat. Within an episode the engine moves the positions."""
        rules = self._rules
        seat = -episode * rules.deals if self._seat is None else self._seat
        return [(other - seat) % rules.players for other in range(rules.players)]

    def warm_up(self) -> None:
        """Have the stored and built-in opponents compile now, and not at their first move."""
        rng = np.random.default_rng(0)
        for entrant in self.entrants:
            if not entrant.is_code and not isinstance(entrant.player, SearchAgent):
                batch = Batch.draw(self._rules, _WARMING_DEALS, rng)
                rollout = Rollout.self_play(batch, entrant.player)
                rollout.end_deal(rollout.play(draws_in_turn(rng)))


class Session(Seat):
    """A game, and the person's seat in it. Show the person only `view`, which hides all it must.

    Each finished deal goes to `save` at once. An unfinished deal does not count.
    """

    def __init__(
        self, rules: Rules, seating: Seating, seed: int, save: Callable[[Hand], None]
    ) -> None:
        self.rules, self.seating, self.seed, self._save = rules, seating, seed, save
        self.scores = [0.0] * rules.players  # by player
        self.deals = 0  # that are finished
        self.result: DealResult | None = None  # once this deal is over
        self.table = Batch.start(rules, make_streams(seed, 1))
        self._rng, self._action = np.random.default_rng(seed), 0
        self._begin_episode()

    @property
    def view(self) -> View:
        return self.table.view(0, self.seat, tuple(self._returns.tolist()), self._last_deal)

    @property
    def seat(self) -> int:
        return self.order.index(0)

    @property
    def names(self) -> list[str]:
        """These are the players' names by seat."""
        return [self.seating.names[player] for player in self.order]

    @property
    def is_your_turn(self) -> bool:
        return bool(self.table.seats(self.table.rows)[0] == self.seat)

    def play(self, action: int) -> None:
        """Make the person's move, which must be legal."""
        self._action = action
        self._step(np.zeros(1))

    def let_rival_move(self) -> None:
        self._step(self._rng.random(1))

    def next_deal(self) -> None:
        self.table.deal(self.table.rows)
        self.result = None
        if not self.deals % self.rules.deals:
            self._begin_episode()

    def probabilities(self, rows: Ints) -> Floats:
        return surely(np.array([self._action]), self.rules.num_actions)

    @property
    def has_adaptive(self) -> bool:
        return any(isinstance(seat, AdaptiveSeat) for seat in self._rollout.occupants)

    def beliefs(self) -> dict[str, Reading]:
        """Return by name what the first `adaptive` at the table believes of the other players."""
        for seat in self._rollout.occupants:
            if isinstance(seat, AdaptiveSeat):
                return {self.names[other]: each for other, each in seat.readings(0).items()}
        return {}

    def as_dict(self) -> dict[str, Any]:
        scores = zip(self.seating.names, self.scores, strict=True)
        return {
            "deals": self.deals,
            "players": [{"name": name, "score": score} for name, score in scores],
            "unit": "visos",
            "rules": self.rules.as_dict(),
            "seed": self.seed,
            "versions": versions_of(self.seating.entrants),
        }

    def _begin_episode(self) -> None:
        players, self._episode = self.rules.players, self.deals // self.rules.deals
        self.order = self.seating.order(self._episode)  # the players by seat
        self._returns = np.zeros(players)  # by seat, in this episode
        self._last_deal: DealResult | None = None
        occupants: list[Seat] = [self] * players
        lineup = np.arange(players)[None]
        for seat, number in enumerate(self.order):
            if number:
                rival, places = self.seating.opponents[number - 1], lineup == seat
                occupants[seat] = take_seat(rival, self.table, places, None, describe_without_cards)
        self._rollout = Rollout(self.table, occupants, lineup)

    def _step(self, draw: Floats) -> None:
        table, made = self.table, int(self.table.decisions[0])
        (rewards,) = self._rollout.play(lambda _: draw, until=lambda at: table.decisions[at] > made)
        if table.seats(table.rows)[0] != NOBODY:
            return
        self._save(record_hand(table, 0, self._episode, self.names, rewards))
        self.deals += 1
        for player, reward in zip(self.order, rewards.tolist(), strict=True):
            self.scores[player] += reward
        self._returns += rewards
        self.result = self._last_deal = table.result(0, rewards.tolist())
        self._rollout.end_deal(rewards[None])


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
