"""Each seat's response to a match, from the likeliest starts of its deals, the last deal first."""

import collections
import functools
import itertools
import math
from collections.abc import Callable, Mapping

import numpy as np

from ferbl_agents.evaluation import costs
from ferbl_agents.evaluation.leaks import Leaks
from ferbl_agents.evaluation.methods.planning.deal import DealPlanner
from ferbl_agents.evaluation.methods.planning.plan import Plan, like_deals
from ferbl_agents.evaluation.methods.planning.responder import Askers, Responder
from ferbl_agents.evaluation.request import Request
from ferbl_agents.evaluation.seating import Seating
from ferbl_agents.policies.declarations import Dependence, answers_for_all_hands, declares
from ferbl_agents.policies.range_network import num_bets
from ferbl_agents.progress import Report
from ferbl_agents.ranges.forest import Worth
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.match_tree import DealStart
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules

_COUNTED_EPISODES = 2000
_LEAST_WIDTH, _MOST_WIDTH = 10, 1500  # lines at one depth
_DEPTHS = 8  # that a forest fills, about


class Planning:
    """Plans the responses to a request's agents within so much work, and collects leaks."""

    def __init__(self, request: Request, seconds: float, rng: np.random.Generator) -> None:
        rules, agents, seating = request.rules, request.agents, request.seating
        self._rules, self._agents, self._askers, self._rng = rules, agents, Askers(agents), rng
        self._period = len(seating.seats_alike())
        self._chances = _start_chances(seating, self._period, rng)
        self._seconds = _shared_out(self._chances, seconds, costs.least_seconds_to_plan(rules))
        # A forest is about as deep as if every seat answered every bet.
        a_line = rules.players * rules.max_raises * num_bets(rules) * costs.BYTES_A_PLANNED_SEQUENCE
        self._most_width = min((request.memory - costs.BASE_BYTES) / a_line, _MOST_WIDTH)
        self.leaks = Leaks()

    def plans(self, report: Report, is_late: Callable[[], bool]) -> list[Plan]:
        """Return the seats' plans, or none if the work is too little or the clock `is_late`."""
        players, total, done = self._rules.players, sum(self._seconds.values()), 0.0
        plans = [Plan([], {}, self._period) for _ in range(self._period)]
        ahead: list[dict[DealStart, float]] = [{} for _ in range(players)]  # by position
        for start, position in itertools.product(sorted(self._seconds)[::-1], range(players)):
            report(done / total, "planning a response")
            if is_late():
                return []
            seconds = self._seconds[start] / players
            plan = plans[(position + start.deal) % self._period]
            worth = _worth(players, ahead[position - 1], start.deal + 1)
            responder = Responder(position, self._askers, worth)
            planner = DealPlanner(self._rules, start, self._chances[start], responder, plan)
            has_time = functools.partial(self._has_time, self._work() + seconds, is_late)
            ahead[position][start] = planner.respond(self._width(seconds), has_time, self._rng)
            self.leaks.add(planner.mistakes)
            done += seconds
        return plans * (players // self._period) if self._seconds else []

    def _work(self) -> float:
        asking = self._askers.questions * costs.SECONDS_A_QUESTION
        return asking + self._askers.decisions * costs.SECONDS_A_PLANNED_DECISION

    def _has_time(self, limit: float, is_late: Callable[[], bool]) -> bool:
        return self._work() < limit and not is_late()

    def _width(self, seconds: float) -> int:
        questions = np.mean([_questions(agent, self._rules) for agent in self._agents])
        a_decision = costs.SECONDS_A_PLANNED_DECISION + questions * costs.SECONDS_A_QUESTION
        return int(max(min(seconds / a_decision / _DEPTHS, self._most_width), _LEAST_WIDTH))


def _questions(agent: Agent, rules: Rules) -> int:
    if answers_for_all_hands(agent):
        return 0
    classes = hand_classes(rules)
    return classes.num_levels if declares(agent, Dependence.STRENGTH.value) else classes.num_kinds


def _start_chances(
    seating: Seating, period: int, rng: np.random.Generator
) -> dict[DealStart, float]:
    """Return the starts that stand for all, each with its share of the deals."""
    rules = seating.rules
    if not rules.can_carry or rules.deals == 1:
        deals = min(rules.deals, period)
        return {DealStart(deal): 1 / deals for deal in range(deals)}
    first, counts = max(rules.deals - 4 * rules.players, 0), collections.Counter[DealStart]()
    for start, count in seating.count_starts(_COUNTED_EPISODES, rng, first).items():
        left = int(like_deals(np.array(rules.deals - 1 - start.deal), period))
        counts[start._replace(deal=rules.deals - 1 - left)] += count
    return {start: count / counts.total() for start, count in counts.items()}


def _shared_out(
    chances: Mapping[DealStart, float], seconds: float, least: float
) -> dict[DealStart, float]:
    """Share the work among the starts, and leave out those that would get less than `least`."""
    starts = sorted(chances, key=lambda start: -chances[start])
    while starts:
        total = sum(math.sqrt(chances[start]) for start in starts)
        shares = {start: seconds * math.sqrt(chances[start]) / total for start in starts}
        if shares[starts.pop()] >= least:
            return shares
    return {}


def _worth(players: int, ahead: Mapping[DealStart, float], deal: int) -> Worth:
    """Return what a pot adds to a seat's value in the next `deal`, by its planned starts.

    Each viso beyond those counts as shared equally.
    """
    known = sorted((start.carried, value) for start, value in ahead.items() if start.deal == deal)
    carried, values = np.array(known or [(0, 0.0)]).T
    excess = values - carried / players
    return lambda _, __, pots: pots / players + np.interp(pots, carried, excess) - excess[0]
