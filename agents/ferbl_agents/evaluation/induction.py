"""Best responses to a whole match, by backward induction over its deals and subgames.

A `SubgameValues` values one position in one subgame at a time. This module hands it those tasks,
the last deal's first, and joins its answers by a best response on two cards.

An answer holds several figures for each hand, one to a row:

    UPPER           what the best response to all the sampled deals wins on those deals
    ESTIMATE        what the response that is kept wins, by the values that chose it
    FIRST_SCORE...  what that response wins on each batch of deals
    the last rows   what the agent itself wins on each batch

A pot that is carried into the next deal is worth more to a better player. So each row values it
by the same row of the next deal, and the rows stay apart from the end of the match to its start.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np

from ferbl_agents.evaluation.leaks import Leak, Leaks, Mistake, mistakes_in
from ferbl_agents.evaluation.seating import Seating
from ferbl_agents.policies.table import Part, TableAgent, make_table
from ferbl_agents.ranges.tree_reach import Profile, seat_in
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.holdings import class_holdings
from ferbl_agents.tree.match_tree import DealStart, MatchTree
from ferbl_agents.tree.sequence_form import best_response, reach_of
from ferbl_agents.tree.subgame import Payoffs, Subgame, payoffs_by_row
from ferbl_env.arrays import Array, Floats
from ferbl_env.policy import Agent
from ferbl_env.threads import in_order

UPPER, ESTIMATE, FIRST_SCORE = range(3)
_START_EPISODES = 20_000


class Task(NamedTuple):
    """One position in the subgame below one leaf of the tree on two cards."""

    start: DealStart
    leaf: int
    position: int
    subgame: Subgame
    leftover_values: Floats  # [rows, visos], or one row that serves them all

    def payoffs(self) -> list[Payoffs]:
        """Return the payoffs for each row, or once if they are the same in all."""
        tree, carried = self.subgame.tree, self.start.carried
        return payoffs_by_row(tree, self.position, carried, self.leftover_values)


# Is shown a task, its payoffs, the agent's true values at the terminals, and how many deals those
# rest on. It is called from several threads, and must leave the values as they are.
Observer = Callable[[Task, Payoffs, Floats, float], None]


class Answer(NamedTuple):
    """What was found for a task. Values are counterfactual, at the subgame's root."""

    values: Floats  # [rows, C]
    # The response's choices, and the values that it chose by; None where it has no decision.
    choices: Array | None = None
    backed_up: Floats | None = None
    slack: Floats | None = None  # [C]: how far the agent's own values may be too high


class SubgameValues(Protocol):
    """A way to value subgames: by a sum over all deals, or from so many `batches` of them."""

    batches: int

    def subgames(self, start: DealStart, leftover_values: Floats) -> Iterator[tuple[int, Subgame]]:
        """Yield the leaves that count, each with its subgame. Their tasks get these values."""

    def answer(self, task: Task) -> Answer:
        """Value a task. Several threads call this at once."""


@dataclass
class Responses:
    """The outcome of an induction. Figures are in visos a deal, and go by seat last."""

    upper: Floats
    scores: Floats  # [batches, seats]
    values: Floats  # [batches, seats]
    slack: Floats
    leaks: tuple[Leak, ...]
    parts: list[Part] = field(repr=False)

    def agent(self) -> TableAgent:
        """Return the agent that plays each seat's response."""
        return make_table(self.parts[0].tree.rules, self.parts)


class Induction:
    """One pass over a match, which `run` makes.

    `chances` weigh the leaks of each start of a deal. Without them, no leak is looked for.
    """

    def __init__(
        self, profile: Profile, subgames: SubgameValues, chances: Mapping[DealStart, float] | None
    ) -> None:
        self._profile, self._subgames, self._chances = profile, subgames, chances
        self._match, self._rules = profile.match, profile.match.rules
        self._classes = hand_classes(self._rules)
        self._rows = FIRST_SCORE + 2 * subgames.batches
        self._own = slice(FIRST_SCORE + subgames.batches, None)
        self.ahead: dict[DealStart, Floats] = {}  # [rows, seats]: from this deal to the end
        self._slack = np.zeros(self._rules.players)
        self._leaks = Leaks()
        self._parts: dict[tuple[DealStart, int | None], Part] = {}

    def run(self, threads: int, on_answer: Callable[[Task], None]) -> Responses:
        """Work through the match, and call `on_answer` in this thread after each task."""
        for start in self._match.starts:
            self.ahead[start] = self._value_deal(start, threads, on_answer)
        totals = self.ahead[DealStart()] / self._rules.deals
        return Responses(
            upper=totals[UPPER],
            scores=totals[FIRST_SCORE : self._own.start],
            values=totals[self._own],
            slack=self._slack / self._rules.deals,
            leaks=self._leaks.costliest(),
            parts=list(self._parts.values()),
        )

    def _value_deal(
        self, start: DealStart, threads: int, on_answer: Callable[[Task], None]
    ) -> Floats:
        early, players = self._match.early, self._rules.players
        reach = self._profile.early(start)
        values = np.zeros((self._rows, *reach.shape))
        for task, on_pairs, answer, mistakes in in_order(self._work, self._tasks(start), threads):
            row, ranges = self._match.leaf_sequences(task.leaf)[task.position], task.subgame.ranges
            values[: self._own.start, row] += on_pairs
            own = np.einsum("kc,c->k", answer.values[self._own], ranges[task.position])
            values[self._own, early.rows[task.position].start, 0] += own
            if answer.slack is not None:
                seat = seat_in(start, task.position, players)
                self._slack[seat] += answer.slack @ ranges[task.position]
            if answer.choices is not None:
                self._keep(task.subgame, start, task.leaf, task.position, answer.choices)
            self._leaks.add(mistakes)
            on_answer(task)

        totals = np.empty((self._rows, players))
        for position, rows in enumerate(early.rows):
            found = self._respond_early(start, position, values[:, rows].copy())
            totals[:, seat_in(start, position, players)] = found - self._rules.ante
        return totals + self.ahead.get(DealStart(start.deal + 1, 0), 0)

    def _respond_early(self, start: DealStart, position: int, values: Floats) -> Floats:
        """Turn a position's values at the leaves, [rows, sequences, P], into [rows]."""
        tree, reach = self._match.early, self._profile.early(start)
        decisions = tree.own_decisions[position]
        best_response(decisions, values[UPPER])
        choices = best_response(decisions, values[ESTIMATE])
        followed = reach_of(decisions, choices, np.empty(choices.shape))
        totals = values[:, 0].sum(axis=1)
        scored = slice(FIRST_SCORE, self._own.start)
        totals[scored] = np.einsum("ksp,sp->k", values[scored], followed)

        pairs = self._classes.pairs
        holdings = class_holdings(self._classes, np.float64)._replace(cards=pairs[None])
        subgame = Subgame(tree, holdings, np.ones((self._rules.players, len(pairs))), reach)
        self._keep(subgame, start, None, position, choices)
        self._leaks.add(self._mistakes(subgame, start, position, values[ESTIMATE]))
        return np.asarray(totals)

    def _tasks(self, start: DealStart) -> Iterator[Task]:
        leftover_values = self._leftover_values(start)
        for leaf, subgame in self._subgames.subgames(start, leftover_values):
            for position in range(self._rules.players):
                seat = seat_in(start, position, self._rules.players)
                yield Task(start, leaf, position, subgame, leftover_values[:, :, seat])

    def _leftover_values(self, start: DealStart) -> Floats:
        """Return [rows or 1, visos, seats]: what a pot left over is worth, against none."""
        leftovers, players = self._match.leftovers(start.carried), self._rules.players
        visos = np.arange(max(*leftovers, players) + 1)
        if start.deal + 1 == self._rules.deals or leftovers == [0]:
            return np.tile(visos[:, None] / players, (1, 1, players))
        values = np.zeros((self._rows, len(visos), players))
        for left in leftovers:
            values[:, left] = self.ahead[DealStart(start.deal + 1, left)]
        return np.asarray(values - values[:, :1])

    def _work(self, task: Task) -> tuple[Task, Floats, Answer, list[Mistake]]:
        answer = self._subgames.answer(task)
        on_pairs = np.array(list(map(self._classes.project, answer.values[: self._own.start])))
        mistakes = []
        if answer.backed_up is not None:
            subgame = task.subgame
            if answer.backed_up.shape[1] != subgame.ranges.shape[1]:
                subgame = subgame.by_level()
            mistakes = self._mistakes(subgame, task.start, task.position, answer.backed_up)
        return task, on_pairs, answer._replace(backed_up=None), mistakes

    def _mistakes(
        self, subgame: Subgame, start: DealStart, position: int, values: Floats
    ) -> list[Mistake]:
        if self._chances is None:
            return []
        weight = self._chances.get(start, 0) / self._rules.deals
        return mistakes_in(subgame, start, position, values, weight, self._leaks.least_listed)

    def _keep(
        self, subgame: Subgame, start: DealStart, leaf: int | None, position: int, choices: Array
    ) -> None:
        tree = subgame.tree
        if (start, leaf) not in self._parts:
            weights = np.zeros((tree.num_sequences, choices.shape[1]), np.uint8)
            self._parts[start, leaf] = Part(tree, start, weights)
        self._parts[start, leaf].weights[tree.rows[position]] = choices


def start_chances(match: MatchTree, agents: Sequence[Agent]) -> dict[DealStart, float]:
    """Return about how often each start comes in the agents' own play. None is given zero."""
    rules = match.rules
    if len(match.starts) == rules.deals:
        return dict.fromkeys(match.starts, 1.0)
    counts = Seating(rules, agents).count_starts(_START_EPISODES, np.random.default_rng(0))
    return {start: max(counts[start], 1) / _START_EPISODES for start in match.starts}
