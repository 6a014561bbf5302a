"""Playing batches of episodes between given players."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from ferbl_agents.play.bots import Player
from ferbl_agents.play.calls import Instances
from ferbl_env.arrays import Floats, Ints
from ferbl_env.core import NOBODY, Batch
from ferbl_env.policy import Agent, pick_actions
from ferbl_env.views import DealResult


class Match:
    """A batch of tables, where `lineup` [tables, seats] says which of `players` sits where.

    A bot that raises or answers with an illegal action is an error. A bot with hooks has a copy
    for each table and seat, and only `play_episodes` calls its `end_deal`.
    """

    def __init__(self, batch: Batch, players: Sequence[Player], lineup: Ints) -> None:
        self.batch, self.players, self.lineup = batch, players, lineup
        self.returns = np.zeros(lineup.shape)
        self._bots = {
            index: Instances(player, batch.rules)
            for index, player in enumerate(players)
            if not isinstance(player, Agent)
        }
        self._last_deals: dict[int, DealResult] = {}

    def play_episodes(self, rng: np.random.Generator) -> Floats:
        """Play a fresh batch to the end. Gives the returns [tables, seats]."""
        batch = self.batch
        for deal in range(batch.rules.deals):
            rewards = self.finish_deals(rng.spawn(1)[0])
            self.returns += rewards
            goes_on = deal + 1 < batch.rules.deals
            if any(goes_on or bots.hears_results for bots in self._bots.values()):
                self._end_deal(rewards)
            if goes_on:
                batch.deal(batch.rows)
        return self.returns

    def finish_deals(self, rng: np.random.Generator) -> Floats:
        """Finish the deals that are under way. Gives their rewards [tables, seats].

        Each table has its own draw at each turn, so with equal generators two matches differ only
        where their players do.
        """
        batch, results = self.batch, np.zeros(self.lineup.shape)
        rows = np.flatnonzero(batch.seats(batch.rows) != NOBODY)
        while len(rows):
            rewards, over = batch.act(rows, self.choose(rows, rng.random(len(batch))[rows]))
            results[rows[over]] = rewards[over]
            rows = rows[~over]
        return results

    def choose(self, rows: Ints, draws: Floats) -> Ints:
        """[rows]: the action of whoever is to act, given a uniform draw for each."""
        acting = self.lineup[rows, self.batch.seats(rows)]
        actions = np.empty(len(rows), np.int64)
        for index, player in enumerate(self.players):
            turns = np.flatnonzero(acting == index)
            if not len(turns):
                continue
            if index not in self._bots:
                probabilities = self.batch.ask(cast(Agent, player), rows[turns])
                actions[turns] = pick_actions(probabilities, draws[turns])
            else:
                actions[turns] = self._ask_bot(index, rows[turns])
        return actions

    def _ask_bot(self, index: int, rows: Ints) -> list[int]:
        bots, actions = self._bots[index], []
        for row, seat in zip(rows.tolist(), self.batch.seats(rows).tolist(), strict=True):
            returns = tuple(self.returns[row].tolist())
            view = self.batch.view(row, seat, returns, self._last_deals.get(row))
            actions.append(bots.act(row, view))
        return actions

    def _end_deal(self, rewards: Floats) -> None:
        for row, paid in enumerate(rewards.tolist()):
            self._last_deals[row] = self.batch.result(row, paid)
        for index, bots in self._bots.items():
            for row, seat in np.argwhere((self.lineup == index) & bots.hears_results).tolist():
                bots.end_deal(row, seat, self._last_deals[row])
