"""Exact values and best responses."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from ferbl_agents.evaluation.leaks import NUM_LEAKS, Leak, costliest, describe_hands, describe_move
from ferbl_agents.policies.table import TableAgent
from ferbl_agents.runs.progress import Report, silent
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.public_tree import build_tree
from ferbl_agents.tree.ranges import Reach
from ferbl_agents.tree.terminals import Ends
from ferbl_env.arrays import Floats
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules
from ferbl_env.views import describe_history

_ROUNDING = 1e-12  # visos a deal; a smaller cost is no leak


@functools.lru_cache(maxsize=2)
def ends_of(rules: Rules) -> Ends:
    return Ends(build_tree(rules), hand_classes(rules))


class ExactResponse:
    """Each seat's value, and its gain from a best response, with `agents` by seat."""

    def __init__(
        self,
        rules: Rules,
        agents: Sequence[Agent],
        report: Report = silent,
        ratios: Floats | None = None,
    ) -> None:
        self._rules, self._tree, self._classes = rules, build_tree(rules), hand_classes(rules)
        tree = self._tree
        self._reach = Reach(tree, self._classes)
        work = _Counter(2 * len(tree.decisions), report)
        for seat, agent in enumerate(agents):
            self._reach.follow(seat, agent, work.tick)

        self._hand_values = np.zeros_like(self._reach.hands)
        for seat in range(rules.players):
            ends_of(rules).add_values(seat, self._reach.hands, self._hand_values, ratios)
            work.tick(sum(map(len, tree.of_seat(seat))))
        earned = np.einsum("sc,sc->s", self._reach.hands, self._hand_values)
        self.values = tuple(np.bincount(tree.owners, earned).tolist())

        self._pair_values = self._back_up()
        self._costs = np.array([self._mistakes(n)[1].sum() for n in range(len(tree.decisions))])
        # Summing costs, which are never negative, keeps rounding from giving a gain below zero.
        gains = np.bincount(tree.decisions["seat"], self._costs, rules.players)
        self.gains = tuple(gains.tolist())

    def agent(self) -> TableAgent:
        """In each seat, the best response to the agents in the others."""
        tree = self._tree
        early = np.zeros(self._pair_values.shape, np.uint8)
        late = np.zeros((tree.num_sequences - len(early), len(self._classes.hands)), np.uint8)
        for decision, start in enumerate(tree.decisions["start"].tolist()):
            best = self._mistakes(decision)[0].argmax(axis=0)
            table, row = (early, start) if decision < tree.num_early else (late, start - len(early))
            table[row + best, np.arange(len(best))] = 1
        return TableAgent(self._rules, early, late)

    def leaks(self) -> tuple[Leak, ...]:
        leaks: tuple[Leak, ...] = ()
        for decision in np.argsort(-self._costs, kind="stable").tolist():
            bar = leaks[-1].cost if len(leaks) == NUM_LEAKS else _ROUNDING
            if self._costs[decision] <= bar:
                break
            leaks = costliest([*leaks, *self._leaks_at(decision, bar)])
        return leaks

    def _back_up(self) -> Floats:
        """Add to each sequence the best that can follow it. Gives the values on two cards."""
        tree, values = self._tree, self._hand_values
        for _, parent, start, stop in tree.decisions[tree.num_early :][::-1].tolist():
            values[parent] += values[start:stop].max(axis=0)
        pairs = np.array([self._classes.project(row) for row in values[: tree.num_early_sequences]])
        for _, parent, start, stop in tree.decisions[: tree.num_early][::-1].tolist():
            pairs[parent] += pairs[start:stop].max(axis=0)
        return pairs

    def _mistakes(self, decision: int) -> tuple[Floats, Floats]:
        """[legal actions, P or C]: each action's value, and its cost as often as it is played."""
        _, _, start, stop = self._tree.decisions[decision].item()
        if decision < self._tree.num_early:
            values, reach = self._pair_values[start:stop], self._reach.pairs[start:stop]
        else:
            values, reach = self._hand_values[start:stop], self._reach.hands[start:stop]
        return values, reach * (values.max(axis=0) - values)

    def _leaks_at(self, decision: int, bar: float) -> Iterator[Leak]:
        tree, (values, costs) = self._tree, self._mistakes(decision)
        best = values.argmax(axis=0)
        seat = int(tree.decisions["seat"][decision])
        view = tree.states.view(decision, seat)
        history = describe_history(view.history)
        names = [describe_move(view, action) for action in view.legal_actions]
        cards = self._classes.pairs if decision < tree.num_early else self._classes.hands
        for played, plays in enumerate(names):
            for right, better in enumerate(names):
                wrong = (best == right) & (costs[played] > 0)
                if (cost := float(costs[played, wrong].sum())) > bar:
                    hands = describe_hands(self._rules, cards[wrong], costs[played, wrong])
                    yield Leak(seat, history, hands, plays, better, cost)


class _Counter:
    def __init__(self, total: int, report: Report) -> None:
        self._done, self._total, self._report = 0, total, report

    def tick(self, amount: int = 1) -> None:
        self._done += amount
        self._report(self._done / self._total, "")
