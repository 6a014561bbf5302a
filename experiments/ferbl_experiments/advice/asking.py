"""Asking either kind of player. No message names a hidden card: a person may be playing."""

from collections.abc import Sequence

import numpy as np

from ferbl_agents.play.bots import Player
from ferbl_agents.play.calls import BotError, Instances
from ferbl_env.arrays import Floats
from ferbl_env.core import Batch
from ferbl_env.errors import InputError
from ferbl_env.policy import Agent, ask
from ferbl_env.rules import Rules
from ferbl_env.views import DealResult, View, describe_history, describe_situation


class Respondent:
    """A player in one match. As in a tournament, a bot with hooks has a copy for each seat."""

    def __init__(self, player: Player, rules: Rules) -> None:
        self._player = player if isinstance(player, Agent) else Instances(player, rules)
        self.is_bot = isinstance(self._player, Instances)

    def ask(self, batch: Batch, views: Sequence[View] = ()) -> Floats:
        """[tables, A]: the chance of each action. A bot's one answer gets all of it.

        `views` are those of the seats to act, from a caller who knows of earlier deals.
        """

        def view(row: int) -> View:
            return views[row] if views else batch.view(row, seats[row])

        player, seats = self._player, batch.seats(batch.rows).tolist()
        if not isinstance(player, Instances):
            return ask(player, *batch.observe(batch.rows), lambda row: _situation(view(row)))
        actions = [_act(player, view(row)) for row in range(len(batch))]
        return np.eye(batch.rules.num_actions)[actions]

    def end_deal(self, seat: int, result: DealResult) -> None:
        if isinstance(self._player, Instances) and self._player.hears_results:
            self._player.end_deal(0, seat, result)


def _act(bots: Instances, view: View) -> int:
    try:
        return bots.act(0, view)
    except BotError as fault:
        raise InputError(str(fault).replace(describe_situation(view), _situation(view))) from fault


def _situation(view: View) -> str:
    return f"seat {view.seat} {describe_history(view.history)}"
