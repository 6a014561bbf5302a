"""Playing fresh episodes between given players, with one seat open to a response."""

import collections
import functools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ferbl_agents.evaluation.statistics import MISS_RATE, Estimate, RunningMean, unseen_margin
from ferbl_agents.play.rollout import Rollout, draws_in_turn
from ferbl_agents.progress import Report, silent
from ferbl_agents.tree.match_tree import DealStart
from ferbl_env.arrays import Floats, Ints
from ferbl_env.bots.contract import Player
from ferbl_env.core import Batch
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules

CHUNK = 8192  # tables at a time
MIN_EPISODES = 50


class Seating:
    """The given `players`, by seat, of whom a responder can replace one at each table."""

    def __init__(self, rules: Rules, players: Sequence[Player]) -> None:
        self.rules = rules
        self._players = list({id(player): player for player in players}.values())
        self._lineup = [[id(p) for p in self._players].index(id(player)) for player in players]

    def new_tables(self, count: int, rng: np.random.Generator) -> Batch:
        """Start `count` independent episodes."""
        return Batch.draw(self.rules, count, rng)

    def rollout(
        self, tables: Batch, responder: Player | None = None, seats: Ints | int = 0
    ) -> Rollout:
        """Seat the players at `tables`, and any `responder` in one seat or in `seats` [tables]."""
        if responder is None:
            return Rollout.between(tables, self._players, np.tile(self._lineup, (len(tables), 1)))
        return self.rollout_among(tables, [responder], 0, seats)

    def rollout_among(
        self, tables: Batch, responders: Sequence[Player], numbers: Ints | int, seats: Ints | int
    ) -> Rollout:
        """Do as `rollout`, with the responder that `numbers` [tables] gives each table."""
        lineup = np.tile(self._lineup, (len(tables), 1))
        lineup[tables.rows, seats] = len(self._players) + numbers
        return Rollout.between(tables, [*self._players, *responders], lineup)

    def count_starts(
        self, episodes: int, rng: np.random.Generator, first: int = 0
    ) -> collections.Counter[DealStart]:
        """Count how the deals start in so many episodes, which begin at the deal `first`."""
        tables, counts = self.new_tables(episodes, rng), collections.Counter[DealStart]()
        tables.move_to_deal(first, 0)
        rollout = self.rollout(tables)
        for deal in range(first, self.rules.deals):
            counts.update(DealStart(deal, carried) for carried in tables.carried.tolist())
            rollout.play(draws_in_turn(rng))
            tables.deal(tables.rows)
        return counts

    def seats_alike(self) -> list[list[int]]:
        """Return the seats in groups that meet the same rivals: all together, or each alone."""
        seats = list(range(self.rules.players))
        return [seats] if len(self._players) == 1 else [[seat] for seat in seats]

    def score(
        self,
        responders: Mapping[int, Agent],
        episodes: int,
        rng: np.random.Generator,
        report: Report = silent,
        incumbents: Mapping[int, Agent] | None = None,
    ) -> tuple[RunningMean, RunningMean]:
        """Estimate each seat's value, and the gain of each seat's responder, with the sum last.

        An episode is played as it is, and again on the same cards and draws with each responder.
        In a seat that has one of the `incumbents`, the gain is over that agent.
        """
        players, incumbents = self.rules.players, incumbents or {}
        values, gains = RunningMean.empty(players), RunningMean.empty(players + 1)
        for size in chunks(episodes):
            tables, seed = self.new_tables(size, rng), int(rng.integers(2**63))
            returns = functools.partial(self._returns, tables, seed)
            plain, gained = returns(None, 0), np.zeros((size, players))
            for seat, responder in responders.items():
                before = returns(incumbents[seat], seat) if seat in incumbents else plain
                gained[:, seat] = returns(responder, seat)[:, seat] - before[:, seat]
            values.add(plain)
            gains.add(with_sum(gained))
            report(values.count / episodes, "scoring it")
        return values, gains

    def _returns(self, tables: Batch, seed: int, responder: Agent | None, seat: int) -> Floats:
        rollout = self.rollout(tables.take(tables.rows), responder, seat)
        return rollout.play_episodes(np.random.default_rng(seed)) / self.rules.deals


def estimate_of(results: RunningMean, rules: Rules, miss_rate: float = MISS_RATE) -> Estimate:
    """Return the means of episodes' results a deal, with margins that allow for unseen deals."""
    swing = rules.players * rules.max_cost  # from the worst result of a deal to the best
    least = unseen_margin(swing / (results.count * rules.deals), miss_rate)
    return Estimate(results.mean, np.maximum(results.margins_at(miss_rate), least))


def with_sum(by_seat: Floats) -> Floats:
    """Return figures [..., seats] with their sum after them."""
    return np.concatenate([by_seat, by_seat.sum(axis=-1, keepdims=True)], axis=-1)


def episodes_for(deals: int, rules: Rules) -> int:
    return max(deals // rules.deals, MIN_EPISODES)


def chunks(total: int) -> Iterator[int]:
    """Yield the sizes of the batches in which `total` tables are played."""
    return (min(CHUNK, total - start) for start in range(0, total, CHUNK))
