"""The rollout loop, which plays a batch of deals between seats for every part of Ferbl."""

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np

from ferbl_agents.play.seats import take_seat
from ferbl_agents.policies.batched_bots import Seat
from ferbl_env.arrays import Bools, Floats, Ints
from ferbl_env.bots.contract import Player
from ferbl_env.core import NOBODY, Batch
from ferbl_env.jit import kernel
from ferbl_env.policy import pick_actions

# Takes the rows where a seat is to act, and returns a uniform draw from [0, 1) for each.
Draws = Callable[[Ints], Floats]


class Turns(NamedTuple):
    """One decision at each of the tables that are still in play."""

    rows: Ints  # [n]
    seats: Ints  # [n]: the number of the seat to act
    occupants: Ints  # [n]: the lineup's entry for that seat
    probabilities: Floats  # [n, A]
    actions: Ints  # [n]


Observer = Callable[[Turns], None]


def draws_by_table(batch: Batch, rng: np.random.Generator) -> Draws:
    """Give every table a draw at each step, even one whose deal is over.

    With equal generators, two rollouts then differ only where their players do.
    """
    return lambda rows: rng.random(len(batch))[rows]


def draws_in_turn(rng: np.random.Generator) -> Draws:
    """Draw one number for each decision, and no more."""
    return lambda rows: rng.random(len(rows))


class Rollout:
    """A batch of tables, where `lineup` [tables, seats] says which of `occupants` plays where."""

    def __init__(self, batch: Batch, occupants: Sequence[Seat], lineup: Ints) -> None:
        self.batch, self.occupants, self.lineup = batch, occupants, np.ascontiguousarray(lineup)

    @classmethod
    def between(cls, batch: Batch, players: Sequence[Player], lineup: Ints) -> Self:
        """Seat `players` in this process, where any fault of theirs is an InputError."""
        seats = [take_seat(player, batch, lineup == at) for at, player in enumerate(players)]
        return cls(batch, seats, lineup)

    @classmethod
    def self_play(cls, batch: Batch, player: Player) -> Self:
        """Do as `between`, with one player in every seat."""
        return cls.between(batch, [player], np.zeros((len(batch), batch.rules.players), np.int64))

    def play(
        self,
        draws: Draws,
        before: Observer | None = None,
        after: Observer | None = None,
        until: Callable[[Ints], Bools] | None = None,
    ) -> Floats:
        """Play on from wherever each deal stands, and return the rewards [tables, seats].

        Each step calls `draws`, asks the occupants in their order, and shows the sampled actions
        to `before`, which may overwrite them. It then plays them, and shows them to `after`.

        `until` takes the rows in play and marks those that stop before their next decision.
        Those keep rewards of zero, and a later call can finish them.
        """
        batch, rewards = self.batch, np.zeros(self.lineup.shape)
        rows = np.flatnonzero(batch.seats(batch.rows) != NOBODY)
        while len(rows := rows if until is None else rows[~until(rows)]):
            uniforms, seats = draws(rows), batch.seats(rows)
            occupants = self.lineup.take(rows * batch.rules.players + seats)
            probabilities = self._ask(rows, occupants)
            actions = pick_actions(probabilities, uniforms)
            turns = Turns(rows, seats, occupants, probabilities, actions)
            if before:
                before(turns)
            paid, over = batch.act(rows, actions)
            if after:
                after(turns)
            going_on = np.empty_like(rows)
            rows = going_on[: _settle(rows, paid, over, rewards, going_on)]
        return rewards

    def end_deal(self, rewards: Floats) -> None:
        """Tell the occupants that every deal is over, and what it paid [tables, seats]."""
        for occupant in self.occupants:
            occupant.end_deal(rewards)

    def play_episodes(self, rng: np.random.Generator) -> Floats:
        """Play a fresh batch through all its deals, and return the returns [tables, seats]."""
        batch, returns = self.batch, np.zeros(self.lineup.shape)
        for deal in range(batch.rules.deals):
            if deal:
                batch.deal(batch.rows)
            rewards = self.play(draws_by_table(batch, rng.spawn(1)[0]))
            self.end_deal(rewards)
            returns += rewards
        return returns

    def _ask(self, rows: Ints, occupants: Ints) -> Floats:
        grouped, places = np.empty_like(rows), np.empty_like(rows)
        ends = np.zeros(len(self.occupants), np.int64)
        _group(rows, occupants, grouped, places, ends)
        spans = zip(self.occupants, itertools.pairwise([0, *ends.tolist()]), strict=True)
        answers = [
            seat.probabilities(grouped[low:high]) for seat, (low, high) in spans if low < high
        ]
        return np.concatenate(answers, dtype=np.float64).take(places, axis=0)


@kernel
def _group(rows: Ints, occupants: Ints, grouped: Ints, places: Ints, ends: Ints) -> None:
    """Sort `rows` stably by occupant, and note where each went and where each group `ends`."""
    for occupant in occupants:
        ends[occupant] += 1
    start = 0
    for occupant in range(len(ends)):
        ends[occupant], start = start, start + ends[occupant]
    for index in range(len(rows)):
        places[index] = place = ends[occupants[index]]
        grouped[place] = rows[index]
        ends[occupants[index]] += 1


@kernel
def _settle(rows: Ints, paid: Floats, over: Bools, rewards: Floats, going_on: Ints) -> int:
    """Copy what was `paid` into `rewards`. List the rows that go on, and return how many do."""
    count = 0
    for index in range(len(rows)):
        for seat in range(rewards.shape[1]):
            rewards[rows[index], seat] = paid[index, seat]
        going_on[count] = rows[index]
        count += not over[index]
    return count
