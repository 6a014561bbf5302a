"""`adaptive`: the bot that learns its opponents during a match.

It plays as the strong agent for its rules in the first deal, and wherever every live rival is very
likely to be that agent too. Elsewhere it takes the action that is worth most by its beliefs, if
that gains on the strong agent's choice.
"""

import numpy as np

from ferbl_agents.adaptation.beliefs import SCRATCH, Beliefs, learn
from ferbl_agents.adaptation.prior import BLUEPRINT, prior_for
from ferbl_agents.adaptation.readings import Reading, reading_of
from ferbl_agents.adaptation.response import SEARCH, write_values
from ferbl_agents.policies.baselines import surely
from ferbl_agents.policies.batched_bots import BatchedBot, Seat
from ferbl_env.arrays import Bools, Floats, Ints
from ferbl_env.core import FACE_UP, Batch, redact_ends, redact_turns
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules

ADAPTIVE = "adaptive"

_DOUBT = 0.7  # the chance that a rival is the strong agent, below which it responds to that rival
_MARGIN = 0.01  # in visos; what an action must gain on the strong agent's


class Adaptive(BatchedBot):
    """This bot learns each seat from its moves and showdowns, and responds to what it finds."""

    def __init__(self, rules: Rules, strong: Agent) -> None:
        self.rules, self._strong = rules, strong

    def take_seat(self, batch: Batch, places: Bools) -> "AdaptiveSeat":
        return AdaptiveSeat(self._strong, batch, places)

    def beliefs(self) -> dict[int, Reading]:
        """Return what it believes of each other seat. `str` puts one of those into a line."""
        seat: AdaptiveSeat = self._match()[1]
        return seat.readings(0)


class AdaptiveSeat(Seat):
    """This is `adaptive` at its `places` [tables, seats], with beliefs for each of its tables.

    Whatever it takes from a table has had the hidden cards removed.
    """

    def __init__(self, strong: Agent, batch: Batch, places: Bools) -> None:
        self._strong, self._batch, self._rules = strong, batch, batch.rules
        self._tables = np.flatnonzero(places.any(axis=1))
        self._watched = (~places | (places.sum(axis=1, keepdims=True) > 1))[self._tables]
        self._beliefs: Beliefs | None = None  # until a deal has ended

    def probabilities(self, rows: Ints) -> Floats:
        batch, answers = self._batch, self._batch.ask(self._strong, rows)
        if self._beliefs is None:
            return answers
        chances = self._beliefs.seats["chances"][self._matches(rows), :, BLUEPRINT]
        responds = ((chances < _DOUBT) & _live_rivals(batch, rows)).any(axis=1)
        if not len(at := np.flatnonzero(responds & (batch.phases[rows] != FACE_UP))):
            return answers
        values = self.action_values(rows[at])
        gains = np.nanmax(values, axis=1) - np.nansum(values * answers[at], axis=1)
        best = np.nanargmax(values[gains > _MARGIN], axis=1)
        answers[at[gains > _MARGIN]] = surely(best, self._rules.num_actions)
        return answers

    def end_deal(self, rewards: Floats) -> None:
        if self._rules.deals > 1:
            prior, self._beliefs = prior_for(self._rules), self._known()
            ends = redact_ends(self._batch, self._tables)
            learn(self._batch.config, prior, ends, self._watched, self._beliefs, SCRATCH)

    def action_values(self, rows: Ints) -> Floats:
        """Return what the deal is worth [rows, A] after each action, or NaN if that is illegal."""
        batch, prior, matches = self._batch, prior_for(self._rules), self._matches(rows)
        turns = redact_turns(batch, rows)
        values = np.full((len(rows), self._rules.num_actions), np.nan)
        write_values(batch.config, prior, turns, matches, self._known(), SEARCH, values)
        return values

    def readings(self, row: int) -> dict[int, Reading]:
        """Return what it believes of each other seat at a table."""
        (match,), prior = self._matches(np.array([row])), prior_for(self._rules)
        seats, watched = self._known().seats[match], np.flatnonzero(self._watched[match]).tolist()
        return {seat: reading_of(self._rules, prior, seats[seat]) for seat in watched}

    def _matches(self, rows: Ints) -> Ints:
        return np.searchsorted(self._tables, rows)

    def _known(self) -> Beliefs:
        prior = prior_for(self._rules)
        return self._beliefs or Beliefs.at_first(self._rules, prior, len(self._tables))


def _live_rivals(batch: Batch, rows: Ints) -> Bools:
    """Return [rows, seats]: whether each is live, and is not the seat to act."""
    players = batch.rules.players
    positions = (np.arange(players) - batch.first_seats[rows, None]) % players
    is_live = batch.live[rows, None] >> positions & 1 == 1
    return np.asarray(is_live & (positions != batch.actors[rows, None]))
