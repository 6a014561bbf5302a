"""An entrant in one seat at some tables, and the sittings that run in the caller's process."""

from typing import Protocol

import numpy as np

from ferbl_agents.play.bots import Bot
from ferbl_agents.play.calls import BotError, Instances
from ferbl_agents.play.faults import Faults
from ferbl_agents.policies.baselines import surely
from ferbl_env.arrays import Floats, Ints
from ferbl_env.core import Batch
from ferbl_env.policy import Agent
from ferbl_env.views import DealResult


class Sitting(Protocol):
    """One seat at some rows of a batch, for whole episodes."""

    def probabilities(self, rows: Ints) -> Floats:
        """[rows, A]: sound probabilities, for rows where this seat is to act."""
        ...

    def end_deal(self, rewards: Floats) -> None:
        """Take note of a deal that is over at all its tables. `rewards` is [batch, seats]."""
        ...


class AgentSitting:
    """A trusted agent. Unsound probabilities are an InputError."""

    def __init__(self, agent: Agent, batch: Batch) -> None:
        self._agent, self._batch = agent, batch

    def probabilities(self, rows: Ints) -> Floats:
        return self._batch.ask(self._agent, rows)

    def end_deal(self, rewards: Floats) -> None:
        """An observation holds nothing of earlier deals."""


class BotSitting:
    """A bot object. Its faults are counted, but it has no limits and is never retired."""

    def __init__(self, bot: Bot, batch: Batch, tables: Ints, seat: int, faults: Faults) -> None:
        self._bots = Instances(bot, batch.rules)
        self._batch, self._tables, self._seat, self._faults = batch, tables, seat, faults
        self._returns: dict[int, tuple[float, ...]] = {}
        self._last_deals: dict[int, DealResult] = {}

    def probabilities(self, rows: Ints) -> Floats:
        actions = np.empty(len(rows), np.int64)
        for index, row in enumerate(rows.tolist()):
            view = self._batch.view(
                row, self._seat, self._returns.get(row), self._last_deals.get(row)
            )
            actions[index] = view.legal_actions[0]
            try:
                actions[index] = self._bots.act(row, view)
            except BotError as fault:
                self._faults.add(str(fault), fault.traceback)
        return surely(actions, self._batch.rules.num_actions)

    def end_deal(self, rewards: Floats) -> None:
        rules = self._batch.rules
        if rules.deals == 1 and not self._bots.hears_results:
            return
        for row, paid in zip(self._tables.tolist(), rewards[self._tables].tolist(), strict=True):
            result = self._last_deals[row] = self._batch.result(row, paid)
            before = self._returns.get(row, (0.0,) * rules.players)
            self._returns[row] = tuple([sum(pair) for pair in zip(before, paid, strict=True)])
            try:
                if self._bots.hears_results:
                    self._bots.end_deal(row, self._seat, result)
            except BotError as fault:
                self._faults.add(str(fault), fault.traceback)
