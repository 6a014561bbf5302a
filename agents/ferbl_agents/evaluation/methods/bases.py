"""The base strategies of the method `search`: what a seat plays until its search begins."""

from collections.abc import Callable

import numpy as np

from ferbl_agents.evaluation.request import Request
from ferbl_agents.policies.baselines import surely
from ferbl_agents.policies.declarations import declare, dependence_of
from ferbl_agents.policies.observations import in_last_round
from ferbl_agents.progress import Report
from ferbl_env.arrays import Bools, Floats
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules

IsLate = Callable[[Rules, Floats], Bools]  # takes observations


class Likeliest:
    """Always plays an agent's likeliest action, and so gains from any noise in its play."""

    def __init__(self, agent: Agent, rules: Rules) -> None:
        self._agent = agent
        declare(self, dependence_of(agent, rules))

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        chances = np.asarray(self._agent.probabilities(observations, masks))
        return surely(chances.argmax(axis=1), masks.shape[1])


class Spliced:
    """Plays as `late` at the observations that `is_late` marks, and as `early` at the others."""

    def __init__(self, early: Agent, late: Agent, rules: Rules, is_late: IsLate) -> None:
        self.early, self.late, self._rules, self._is_late = early, late, rules, is_late

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        answers, is_late = np.empty(masks.shape), self._is_late(self._rules, observations)
        for agent, rows in ((self.early, ~is_late), (self.late, is_late)):
            if rows.any():
                answers[rows] = agent.probabilities(observations[rows], masks[rows])
        return answers


def _by_round(early: Agent, late: Agent, rules: Rules) -> Spliced:
    spliced = Spliced(early, late, rules, in_last_round)
    declare(spliced, dependence_of(late, rules))  # only `late` bets on four cards
    return spliced


def choose_bases(
    request: Request, fitted: Agent, episodes: int, rng: np.random.Generator, report: Report
) -> dict[int, Spliced]:
    """Offer each seat other play for the last round and then before it, and keep what wins more.

    The offers are its agent's likeliest action and the `fitted` response, on the same episodes. A
    seat that is missing from the result plays as its agent.
    """
    rules, bases = request.rules, dict[int, Spliced]()
    for is_late in (True, False):
        seed, before, best = int(rng.integers(2**63)), dict(bases), np.zeros(rules.players)
        for likeliest in (True, False):
            offers = {}
            for seat, agent in enumerate(request.agents):
                base = before.get(seat) or _by_round(agent, agent, rules)
                other = Likeliest(agent, rules) if likeliest else fitted
                early, late = (base.early, other) if is_late else (other, base.late)
                offers[seat] = _by_round(early, late, rules)
            deals = np.random.default_rng(seed)
            _, gains = request.seating.score(offers, episodes, deals, incumbents=before)
            clear = (gains.mean - gains.margins / 2)[:-1]
            bases |= {seat: offers[seat] for seat in np.flatnonzero(clear > best).tolist()}
            best = np.maximum(best, clear)
        report(1 / (1 + is_late), "choosing what to play before the search")
    return bases
