"""A hint before a person's move, and a verdict on a move that was made."""

from typing import NamedTuple

import numpy as np

from ferbl_agents.evaluation.action_values import Estimate, SpotValues
from ferbl_agents.ranges.line import Decision, Line
from ferbl_env.arrays import Floats
from ferbl_env.core import Batch
from ferbl_env.moves import move_name
from ferbl_env.policy import Agent
from ferbl_env.threads import one_library_thread
from ferbl_env.views import View
from ferbl_experiments.app.advice.reading import Reading, read_betting

_SEED = 0  # the same decision always gets the same hint and the same verdict
_KEPT_SPOTS = 256
_LEAST_COST = 0.005  # visos; the moves that an expert mixes differ by less


class Hint(NamedTuple):
    """How an agent would play the person's cards, and what the betting implies."""

    chances: Floats  # [A]
    reach: float  # the chance that it makes the person's earlier moves with these cards
    reading: Reading


class Verdict(NamedTuple):
    """What one move cost in visos, judged by what its maker could see."""

    view: View
    action: int
    best_action: int  # the move itself, unless another is better by more than the margin
    cost: Estimate  # against that one
    losses: Floats  # [batches]: against the agent's own play, which a move can also beat

    @property
    def move(self) -> str:
        return move_name(self.view, self.action)

    @property
    def best(self) -> str:
        return move_name(self.view, self.best_action)


@one_library_thread()
def hint_for(table: Batch, agent: Agent) -> Hint:
    """Return the hint for the seat to act."""
    line = Line(table)
    reach, chances = line.choices(agent, table.cards[:, table.actors[0]])
    return Hint(chances[0], float(reach[0]), read_betting(line, agent, _SEED))


class Judge:
    """Judges moves as if every seat had played as `agent`, and went on doing so."""

    def __init__(self, agent: Agent, seed: int = _SEED) -> None:
        self._agent, self._seed = agent, seed
        self._spots: dict[tuple[object, ...], SpotValues] = {}  # the least recently used first

    def review(self, table: Batch, seat: int) -> list[Verdict]:
        """Judge each decision that `seat` has made in the deal at `table`."""
        position = table.view(0, seat).position
        return [self.verdict(each) for each in Line(table).decisions if each.position == position]

    @one_library_thread()
    def verdict(self, decision: Decision) -> Verdict:
        table, action = decision
        view, values = table.view_to_act(), self._spot(table).of_own_hand(table).batches
        legal = list(view.legal_actions)
        gains = values - values[:, [legal.index(action)]]
        losses = np.einsum("ba,a->b", gains, table.ask(self._agent, table.rows)[0, legal])
        best = int(gains.mean(axis=0).argmax())
        cost = Estimate.of(gains[:, best])
        if cost.value > max(cost.margin, _LEAST_COST):
            return Verdict(view, action, legal[best], cost, losses)
        return Verdict(view, action, action, Estimate(0.0, 0.0), losses)

    def _spot(self, table: Batch) -> SpotValues:
        view = table.view_to_act()
        key = view.rules, view.history, view.deal, view.pot
        known = self._spots.pop(key, None)
        self._spots[key] = known or SpotValues(Line(table), self._agent, self._seed)
        if len(self._spots) > _KEPT_SPOTS:
            del self._spots[next(iter(self._spots))]
        return self._spots[key]
