"""Sampling what the responses of the method `search` gain."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ferbl_agents.evaluation import costs
from ferbl_agents.evaluation.leaks import Leak, Leaks, costliest
from ferbl_agents.evaluation.methods.bases import Spliced
from ferbl_agents.evaluation.methods.estimates import estimated_result, lower_bounds
from ferbl_agents.evaluation.methods.last_round import search
from ferbl_agents.evaluation.methods.pace import Pace
from ferbl_agents.evaluation.methods.planning.plan import Planned
from ferbl_agents.evaluation.request import Request
from ferbl_agents.evaluation.result import SEARCH, Exploitability
from ferbl_agents.evaluation.seating import estimate_of, with_sum
from ferbl_agents.evaluation.statistics import MISS_RATE, Estimate, RunningMean, t_margins
from ferbl_agents.play.rollout import draws_in_turn
from ferbl_agents.policies.buckets import BucketAgent
from ferbl_agents.ranges.tree_reach import subgame_at
from ferbl_agents.tree.public_tree import subtree_sizes
from ferbl_agents.tree.shared_cards import SharedCards
from ferbl_env.arrays import Bools, Floats, Ints
from ferbl_env.core import BETTING, NOBODY, Batch
from ferbl_env.policy import Agent

_SEARCHES_A_ROUND = 16  # for each seat
_LEAST_ROUNDS = 4  # gains are skewed, so their mean needs many searches to be nearly normal


class Gains:
    """Samples the two parts of the responses' gains: those of the bases, and of the searches."""

    def __init__(
        self,
        request: Request,
        fitted: BucketAgent,
        bases: Mapping[int, Agent],
        pace: Pace,
        rng: np.random.Generator,
        known: Sequence[Leak],
    ) -> None:
        self._known = known  # the leaks that planning found
        self._request, self._rules, self._seating = request, request.rules, request.seating
        self._fitted, self._bases, self._pace, self._rng = fitted, bases, pace, rng
        self._model, self._leaks, rules = SharedCards(), Leaks(), request.rules
        self._values = RunningMean.empty(rules.players)
        self._of_bases = RunningMean.empty(rules.players + 1)
        self._of_searches = RunningMean.empty(rules.players + 1)
        questions = [costs.questions_a_decision(agent, rules) for agent in request.agents]
        self._questions = float(np.mean(questions))
        self.most_decisions = min(
            costs.MAX_SEARCHED_DECISIONS, costs.MAX_SEARCHED_QUESTIONS / self._questions
        )

    @property
    def missing_rounds(self) -> int:
        """How many more rounds it takes before the searches count."""
        return max(_LEAST_ROUNDS - self._of_searches.count // _SEARCHES_A_ROUND, 0)

    def score_bases(self, seconds: float) -> float:
        """Score the bases on about `seconds` more of episodes, and return what those were."""
        passes = 1 + len(self._bases)
        episodes = self._pace.episodes(seconds, passes)
        values, gains = self._seating.score(self._bases, episodes, self._rng)
        self._values, self._of_bases = self._values.merged(values), self._of_bases.merged(gains)
        return episodes * passes * self._pace.episode

    def search_round(self, most_decisions: float, reserve: float = -math.inf) -> float:
        """Search one deal of each of a few episodes for each seat, and return the work.

        An episode that never comes to a small enough search gains 0. The whole round is dropped if
        the clock comes to have only `reserve` seconds left.
        """
        rules, rng, work, mistakes = self._rules, self._rng, 0.0, []
        gains = np.zeros((_SEARCHES_A_ROUND, rules.players))
        for seat in range(rules.players):
            agents, late = [*self._request.agents], [*self._request.agents]
            agents[seat] = base = self._bases.get(seat, agents[seat])
            late[seat] = _late_play(base)
            for episode, table in self._spots(seat, base, most_decisions):
                if self._request.seconds_left() < reserve:
                    return work
                first = int(table.first_seats[0])
                by_position, lates = agents[first:] + agents[:first], late[first:] + late[:first]
                subgame = subgame_at(table, by_position, rng, lates)
                position = (seat - first) % rules.players
                gains[episode, seat], found = search(table, subgame, position, self._model, rng)
                if late[seat] is not self._fitted:  # they are the agent's own
                    mistakes += found
                questions = len(subgame.tree.decisions) * self._questions
                entries = subgame.tree.num_sequences * subgame.ranges.shape[1]
                work += costs.SECONDS_A_SEARCH + questions * costs.SECONDS_A_QUESTION
                work += entries * costs.SECONDS_AN_ENTRY
            work += rules.deals * costs.SECONDS_A_SEARCH
        self._of_searches.add(with_sum(gains))
        self._leaks.add(mistakes)
        return work

    def result(self) -> Exploitability:
        searched = not (self.missing_rounds or self._request.brief)
        leaks = self._leaks.costliest(self._of_searches.count) if searched else ()
        return estimated_result(
            self._request,
            SEARCH,
            estimate_of(self._values, self._rules),
            self._estimate(MISS_RATE),
            lower_bounds(self._estimate(self._request.miss_rate)),
            response=self._fitted,
            deals=self._values.count * self._rules.deals,
            leaks=costliest(self._known, leaks),
        )

    def _estimate(self, miss_rate: float) -> Estimate:
        """Return the gains by seat, and then their sum."""
        of_bases = estimate_of(self._of_bases, self._rules, miss_rate)
        if self.missing_rounds:
            return of_bases
        parts = (self._of_bases, self._of_searches)
        variances: Floats = np.sum([part.covariances.diagonal() for part in parts], axis=0)
        margins = t_margins(variances, min(part.count for part in parts), miss_rate)
        means = of_bases.means + self._of_searches.mean
        return Estimate(means, np.maximum(margins, of_bases.margins))

    def _spots(self, seat: int, base: Agent, most_decisions: float) -> Iterator[tuple[int, Batch]]:
        """Play some episodes, and yield each table whose chosen deal comes to a search."""
        tables = self._seating.new_tables(_SEARCHES_A_ROUND, self._rng)
        chosen = self._rng.integers(self._rules.deals, size=len(tables))
        rollout, draws = self._seating.rollout(tables, base, seat), draws_in_turn(self._rng)
        for deal in range(chosen.max() + 1):
            searched = functools.partial(_is_searched, tables, seat, chosen == deal, most_decisions)
            rollout.play(draws, until=searched)
            for row in np.flatnonzero(tables.seats(tables.rows) != NOBODY).tolist():
                yield row, tables.take(np.array([row]))
            rollout.play(draws)
            tables.deal(tables.rows)


def _late_play(base: Agent) -> Agent:
    """Return the agent that makes a base's bets in the last round, where no plan covers that."""
    base = base.base if isinstance(base, Planned) else base
    return base.late if isinstance(base, Spliced) else base


def _is_searched(
    tables: Batch, seat: int, chosen: Bools, most_decisions: float, rows: Ints
) -> Bools:
    """Return at which of the tables `rows` the seat's search begins now.

    A search must not change what later deals inherit, since their value is unknown.
    """
    rules, some = tables.rules, tables.take(rows)
    searched = chosen[rows] & (some.phases == BETTING)
    searched &= some.live >> (seat - some.first_seats) % rules.players & 1 == 1
    if rules.can_carry:
        has_bet = (some.used_slots >> rules.early_bets > 0) & (rules.ties == "first")
        searched &= has_bet | (some.deal_numbers + 1 == rules.deals)
    sizes = subtree_sizes(some.take(np.flatnonzero(searched)), most_decisions)
    searched[searched] = [size.decisions <= most_decisions for size in sizes]
    return np.asarray(searched)
