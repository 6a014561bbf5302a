"""The course of a terminal game: deals, one after another, until the person leaves."""

import contextlib
import itertools
import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from ferbl_agents.expert import house_agent
from ferbl_agents.expert.generations import as_versions
from ferbl_agents.play.rollout import Rollout, Step
from ferbl_agents.play.seats import Seat, describe_without_cards, take_seat
from ferbl_agents.policies.baselines import surely
from ferbl_env.arrays import Floats, Ints
from ferbl_env.core import NOBODY, Batch, make_streams
from ferbl_env.errors import InputError
from ferbl_env.moves import action_of, parse_move
from ferbl_env.policy import Agent
from ferbl_env.provenance import versions
from ferbl_env.rules import Rules
from ferbl_env.views import DealResult, View
from ferbl_experiments.advice.odds import showdown_odds
from ferbl_experiments.advice.reading import read_betting
from ferbl_experiments.histories.hands import Hand, record_hand
from ferbl_experiments.table.keyboard import Keyboard, command_in
from ferbl_experiments.table.screen import Screen
from ferbl_experiments.table.seating import Seating

# Piped input is read only when the person is to act, which some tables never come to.
MAX_IDLE_DEALS = 100


class Session(Seat):
    """A game at the terminal, and the person's seat in it.

    The screen is handed only the person's own view, so it cannot show a hidden card.
    """

    def __init__(
        self, rules: Rules, seating: Seating, seed: int, screen: Screen, keyboard: Keyboard
    ) -> None:
        self.rules, self.seating, self.seed = rules, seating, seed
        self.scores = [0.0] * rules.players  # by player
        self.deals = 0
        self._screen, self._keyboard = screen, keyboard
        self._batch = Batch.start(rules, make_streams(seed, 1))
        self._rng = np.random.default_rng(seed)
        self._returns = np.zeros(rules.players)  # by seat, in this episode
        self._last_deal: DealResult | None = None
        self._idle_deals = 0
        self._decisions: list[tuple[Batch, int]] = []  # the person's in this deal, for hints

    def run(self, save: Callable[[Hand], None], deals: int | None = None) -> None:
        """Play until `deals` are over or the person leaves. An unfinished deal does not count."""
        with contextlib.suppress(EOFError, KeyboardInterrupt):
            for episode in itertools.count():
                self._returns[:], self._last_deal = 0, None
                rollout = self._seated(episode)
                for _ in range(self.rules.deals):
                    self._play_deal(episode, rollout, save)
                    if self.deals == deals or self._idle_deals >= MAX_IDLE_DEALS:
                        return
                    if self._keyboard.is_terminal:
                        self._wait()
                    self._batch.deal(self._batch.rows)

    def as_dict(self) -> dict[str, Any]:
        scores = zip(self.seating.names, self.scores, strict=True)
        return {
            "deals": self.deals,
            "players": [{"name": name, "score": score} for name, score in scores],
            "unit": "visos",
            "rules": self.rules.as_dict(),
            "seed": self.seed,
            "versions": versions() | as_versions(self.seating.expert),
        }

    def probabilities(self, rows: Ints) -> Floats:
        """Ask the person for a move."""
        batch = self._batch
        action = self._your_move(self._view(int(batch.seats(rows)[0])))
        self._decisions.append((batch.take(rows), action))
        return surely(np.array([action]), self.rules.num_actions)

    def _seated(self, episode: int) -> Rollout:
        occupants: list[Seat] = [self] * self.rules.players
        lineup = np.arange(self.rules.players)[None]
        for seat, player in self.seating.opponents(episode).items():
            places = lineup == seat
            occupants[seat] = take_seat(player, self._batch, places, None, describe_without_cards)
        return Rollout(self._batch, occupants, lineup)

    def _play_deal(self, episode: int, rollout: Rollout, save: Callable[[Hand], None]) -> None:
        batch, order = self._batch, self.seating.order(episode)
        yours = order.index(0)
        names = [self.seating.names[player] for player in order]
        self._screen.begin_deal(self.deals + 1, names, self._view(yours))
        self._idle_deals += not self._keyboard.is_terminal
        self._decisions.clear()

        def opponents_draws(rows: Ints) -> Floats:
            return np.zeros(1) if batch.seats(rows)[0] == yours else self._rng.random(1)

        def follow(step: Step) -> None:
            if batch.seats(step.rows)[0] != NOBODY:  # the last move is told once it is saved
                self._screen.follow(self._view(yours))

        self._screen.follow(self._view(yours))
        (rewards,) = rollout.play(opponents_draws, after=follow)
        save(record_hand(batch, 0, episode, names, rewards))
        self.deals += 1
        for player, reward in zip(order, rewards.tolist(), strict=True):
            self.scores[player] += reward
        self._returns += rewards
        self._last_deal = batch.result(0, rewards.tolist())
        self._screen.end_deal(self._view(yours), self._last_deal)
        self._screen.scores(self.seating.names, self.scores)
        rollout.end_deal(rewards[None])

    def _view(self, seat: int) -> View:
        return self._batch.view(0, seat, tuple(self._returns.tolist()), self._last_deal)

    def _your_move(self, view: View) -> int:
        self._idle_deals = 0
        self._screen.your_turn(view)
        while True:
            line = self._keyboard.read(self._screen.prompt(view))
            try:
                if command_in(line) == "hint":
                    self._hint(view)
                elif line and not self._obey(line):
                    return action_of(parse_move(line), view)
            except InputError as error:
                self._screen.complain(str(error))

    def _hint(self, view: View) -> None:
        self._screen.odds(showdown_odds(view))
        adviser = house_agent(self.rules)
        agent, rows = cast(Agent, self.seating.shared(adviser)), self._batch.rows
        reach = math.prod(before.ask(agent, rows)[0, action] for before, action in self._decisions)
        self._screen.hint(view, adviser, self._batch.ask(agent, rows)[0], reach)
        self._screen.reading(view, read_betting(self._batch, agent, seed=0))

    def _wait(self) -> None:
        while line := self._keyboard.read("Press Enter for the next deal, or q to leave > "):
            if not self._obey(line):
                return

    def _obey(self, line: str) -> bool:
        """Carry out a request that is not a move, if the line is one."""
        match command_in(line):
            case "quit":
                raise EOFError
            case "help":
                self._screen.help()
            case "rules":
                self._screen.rules(self.rules)
            case "score":
                self._screen.scores(self.seating.names, self.scores)
            case _:
                return False
        return True
