"""Playing batches of episodes between given players."""

import contextlib
from collections.abc import Sequence
from typing import cast

import numpy as np

from ferbl_agents.bots import Bot, Player
from ferbl_env.actions import as_action
from ferbl_env.arrays import Floats, Ints
from ferbl_env.batch import Batch
from ferbl_env.engine.seats import NOBODY
from ferbl_env.errors import InputError, brief, describe_error
from ferbl_env.narration import make_result
from ferbl_env.policy import Agent, pick_actions
from ferbl_env.views import DealResult, View, describe_situation


class Match:
    """A batch of tables, where `lineup` [tables, seats] says which of `players` sits where.

    A bot that raises or answers with an illegal action is an error. With `forgiving`, it plays
    the lowest legal action instead, and the fault is counted.
    """

    def __init__(
        self, batch: Batch, players: Sequence[Player], lineup: Ints, forgiving: bool = False
    ) -> None:
        self.batch, self.players, self.lineup = batch, players, lineup
        self.returns = np.zeros(lineup.shape)
        self.faults = [0] * len(players)
        self.first_faults: dict[int, str] = {}
        self._forgiving = forgiving
        self._gives_probabilities = [isinstance(player, Agent) for player in players]
        self._last_deals: dict[int, DealResult] = {}

    def play_episodes(self, rng: np.random.Generator) -> Floats:
        """Play a fresh batch to the end. Gives the returns [tables, seats]."""
        batch = self.batch
        for deal in range(batch.rules.deals):
            rewards = self.finish_deals(rng.spawn(1)[0])
            self.returns += rewards
            if deal + 1 < batch.rules.deals:
                if not all(self._gives_probabilities):
                    self._remember(rewards)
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
            if self._gives_probabilities[index]:
                probabilities = self.batch.ask(cast(Agent, player), rows[turns])
                actions[turns] = pick_actions(probabilities, draws[turns])
            else:
                actions[turns] = self._ask_bot(index, rows[turns])
        return actions

    def _ask_bot(self, index: int, rows: Ints) -> list[int]:
        bot, actions = cast(Bot, self.players[index]), []
        for row, seat in zip(rows.tolist(), self.batch.seats(rows).tolist(), strict=True):
            returns = tuple(self.returns[row].tolist())
            view = self.batch.view(row, seat, returns, self._last_deals.get(row))
            try:
                actions.append(_checked_act(bot, view))
            except InputError as fault:
                if not self._forgiving:
                    raise
                self.faults[index] += 1
                self.first_faults.setdefault(index, str(fault))
                actions.append(view.legal_actions[0])
        return actions

    def _remember(self, rewards: Floats) -> None:
        rules, states = self.batch.rules, self.batch.states
        for row, paid in enumerate(rewards.tolist()):
            self._last_deals[row] = make_result(rules, states[row], tuple(paid))


def centred(rewards: Floats) -> Floats:
    """One deal's rewards [n, seats] with a carried pot shared equally, to judge it alone."""
    return np.asarray(rewards - rewards.mean(axis=1, keepdims=True))


def _checked_act(bot: Bot, view: View) -> int:
    try:
        answer = bot.act(view)
    except (Exception, SystemExit) as error:
        raise InputError(
            f"the bot raised {describe_error(error)} for {describe_situation(view)}"
        ) from error
    with contextlib.suppress(InputError):
        if (action := as_action(answer)) in view.legal_actions:
            return action
    raise InputError(
        f"the bot answered {brief(answer)} for {describe_situation(view)}, "
        f"where the legal actions are {list(view.legal_actions)}"
    )
