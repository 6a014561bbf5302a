"""The base strategies of the method `search`: what a seat plays until its search begins."""

from collections.abc import Mapping, Sequence

import numpy as np

from ferbl_agents.evaluation.seating import Seating
from ferbl_agents.policies.baselines import surely
from ferbl_agents.policies.declarations import declare, dependence_of
from ferbl_agents.policies.observations import in_last_round
from ferbl_env.arrays import Bools, Floats
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules


class Likeliest:
    """Always plays an agent's likeliest action, and so gains from any noise in its play."""

    def __init__(self, agent: Agent, rules: Rules) -> None:
        self._agent = agent
        declare(self, dependence_of(agent, rules))

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        chances = np.asarray(self._agent.probabilities(observations, masks))
        return surely(chances.argmax(axis=1), masks.shape[1])


class Spliced:
    """Plays as `late` in the last round of betting, and as `early` before it."""

    def __init__(self, early: Agent, late: Agent, rules: Rules) -> None:
        self.early, self.late, self._rules = early, late, rules
        declare(self, dependence_of(late, rules))

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        is_late = in_last_round(self._rules, observations)
        return spliced_answers(self.early, self.late, is_late, observations, masks)


def spliced_answers(
    early: Agent, late: Agent, is_late: Bools, observations: Floats, masks: Bools
) -> Floats:
    """Return the probabilities of `late` in the rows that `is_late` marks, and else of `early`."""
    answers = np.empty(masks.shape)
    for agent, rows in ((early, ~is_late), (late, is_late)):
        if rows.any():
            answers[rows] = agent.probabilities(observations[rows], masks[rows])
    return answers


def improved_bases(
    seating: Seating,
    agents: Sequence[Agent],
    bases: Mapping[int, Spliced],
    fitted: Agent,
    *,
    is_late: bool,
    episodes: int,
    seed: int,
) -> dict[int, Spliced]:
    """Offer each seat other play for one part of the deal, and keep what clearly wins more.

    The offers are its agent's likeliest action and the `fitted` response, on the same episodes. A
    seat that is missing from `bases` plays as its agent.
    """
    rules, improved, best = seating.rules, dict(bases), np.zeros(len(agents))
    for likeliest in (True, False):
        offers = {}
        for seat, agent in enumerate(agents):
            base = bases.get(seat) or Spliced(agent, agent, rules)
            other = Likeliest(agent, rules) if likeliest else fitted
            early, late = (base.early, other) if is_late else (other, base.late)
            offers[seat] = Spliced(early, late, rules)
        gains = seating.score(offers, episodes, np.random.default_rng(seed), incumbents=bases)[1]
        clear = (gains.mean - gains.margins / 2)[:-1]
        improved |= {seat: offers[seat] for seat in np.flatnonzero(clear > best).tolist()}
        best = np.maximum(best, clear)
    return improved
