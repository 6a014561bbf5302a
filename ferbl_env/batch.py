"""Many tables that the caller moves one by one: the base of tournaments and tree searches."""

from typing import Any, Self

import numpy as np

from ferbl_env.actions import as_actions, illegal_action
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.engine import kernels
from ferbl_env.engine.records import STATE, configure
from ferbl_env.engine.seats import NOBODY
from ferbl_env.layout import observation_layout
from ferbl_env.narration import make_view
from ferbl_env.policy import Agent, ask
from ferbl_env.rules import Rules
from ferbl_env.views import DealResult, View, describe_situation


class Batch:
    """States in an array, addressed by `rows`. A finished deal waits until `deal` is called.

    This class is for Ferbl's own packages. It checks actions, which come from agents, and trusts
    rows and seats.
    """

    def __init__(self, rules: Rules, states: Array) -> None:
        self.rules = rules
        self.states = states
        self.config = configure(rules)
        self.rows = np.arange(len(states))

    @classmethod
    def start(cls, rules: Rules, streams: Array) -> Self:
        """A new episode for each of `streams`. Equal streams deal equal cards."""
        batch = cls(rules, np.zeros(len(streams), STATE))
        batch.states["stream"] = streams
        batch.deal(batch.rows)
        return batch

    def __len__(self) -> int:
        return len(self.states)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.rules, self.states)

    def take(self, rows: Ints) -> Self:
        """Copies of the tables at `rows`."""
        return type(self)(self.rules, self.states.take(rows))

    def deal(self, rows: Ints, shuffled: bool = True) -> None:
        """Start the next deal where one is over and the episode goes on, else a new episode."""
        kernels.deal_rows(self.config, self.states, rows, shuffled)

    def seats(self, rows: Ints) -> Ints:
        """[rows]: the seat to act, or -1 where the deal is over."""
        seats = np.empty(len(rows), np.int64)
        kernels.seats_to_act(self.config, self.states, rows, seats)
        return seats

    def observe(self, rows: Ints, seats: Ints | None = None) -> tuple[Floats, Bools]:
        """Observations [rows, D] and masks [rows, A] of `seats`, by default those to act."""
        if seats is None:
            seats = self.seats(rows)
            assert NOBODY not in seats
        observations = np.empty((len(rows), observation_layout(self.rules).size), np.float32)
        masks = np.empty((len(rows), self.rules.num_actions), np.bool_)
        kernels.observe_rows(self.config, self.states, rows, seats, observations, masks)
        return observations, masks

    def ask(self, agent: Agent, rows: Ints) -> Floats:
        """[rows, A]: the agent's checked probabilities for the seats to act."""
        return ask(agent, *self.observe(rows), lambda index: self.situation(rows[index]))

    def situation(self, row: int) -> str:
        """The decision at one table, in words."""
        return describe_situation(self.view(row, int(self.seats(np.array([row]))[0])))

    def checked(self, rows: Ints, actions: Any) -> Ints:
        """[rows]: `actions` as an array, if every one is legal."""
        checked = as_actions(actions, len(rows))
        index = kernels.first_illegal(self.states, rows, checked)
        if index != kernels.ALL_LEGAL:
            row = rows[index : index + 1]
            seat, legal = int(self.seats(row)[0]), int(self.states["legal"][row[0]])
            action = int(np.asarray(actions)[index])
            raise illegal_action(self.rules, seat, action, legal, f" at table {row[0]}")
        return checked

    def act(self, rows: Ints, actions: Any) -> tuple[Floats, Bools]:
        """Play `actions`. Gives rewards [rows, players] by seat, and where a deal ended [rows]."""
        checked = self.checked(rows, actions)
        rewards = np.zeros((len(rows), self.rules.players))
        over = np.empty(len(rows), np.bool_)
        kernels.act_rows(self.config, self.states, rows, checked, rewards, over)
        return rewards, over

    def play(self, rows: Ints, actions: Any) -> tuple[Floats, Bools]:
        """`act`, then deal on within each episode. Gives rewards, and where an episode ended."""
        rewards, over = self.act(rows, actions)
        if self.rules.deals == 1:
            return rewards, over
        done = over & (self.states["deal"][rows] + 1 == self.rules.deals)
        self.deal(rows[over & ~done])
        return rewards, done

    def view(
        self,
        row: int,
        seat: int,
        returns: tuple[float, ...] | None = None,
        last_deal: DealResult | None = None,
    ) -> View:
        """A seat's view. A state knows nothing of earlier deals, so the caller adds that."""
        returns = returns or (0.0,) * self.rules.players
        return make_view(self.rules, self.states[row : row + 1], seat, returns, last_deal)
