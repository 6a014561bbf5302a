"""The method `search`: a lower bound for games that are too large to bound from above.

Each seat's response is a base strategy, with a plan on top that comes from values for every hand at
once. Without face-up cards a plan covers the whole deal. With them it covers the early bets and the
choice of cards, and a search takes over once the rest of the last round is small enough. The gain
is the base's gain over the agent, from paired rollouts, plus the search's gain over the base. Both
are estimated without bias, on deals of their own. The base alone is a response too, so its gain is
the bound until there have been enough searches.
"""

import dataclasses
from collections.abc import Iterator, Mapping

import numpy as np

from ferbl_agents.evaluation import costs
from ferbl_agents.evaluation.leaks import Leak, costliest
from ferbl_agents.evaluation.methods.bases import Spliced, choose_bases
from ferbl_agents.evaluation.methods.pace import Pace
from ferbl_agents.evaluation.methods.planning.match import Planning
from ferbl_agents.evaluation.methods.planning.plan import Planned
from ferbl_agents.evaluation.methods.policy_iteration import find_leaks
from ferbl_agents.evaluation.methods.sampled import fit_with_early_results
from ferbl_agents.evaluation.methods.search_gains import Gains
from ferbl_agents.evaluation.request import MIN_DEALS, Request
from ferbl_agents.evaluation.result import Exploitability, describe_bounds
from ferbl_agents.evaluation.seating import CHUNK
from ferbl_agents.progress import part_of
from ferbl_env.policy import Agent

DESCRIPTION = "a response that plans and searches gives a lower bound"

# Shares of the work, for fitting a response, choosing the bases, planning, and trying the plans.
# Rounds take the rest.
_FITTING, _CHOOSING, _PLANNING, _TRYING = 0.13, 0.09, 0.26, 0.04
_LATEST_PLANNING = 0.75  # of the time, after which planning is given up
_SCORING_STEPS = 4
_SCORING = 0.4  # of the rounds' work, for the bases' gain
_FIRST_SCORING, _EXPLAINING = 0.05, 0.03  # of the time, where the clock sets the limit
_AMPLE_SECONDS = 50  # by the clock, for each seat; with less left, the first searches are smaller
_AMPLE_BRIEF_SECONDS = 20  # the same, in work, for a brief measurement


def obstacle(request: Request) -> str:
    """Return what stops this method, or nothing."""
    if request.has_bots:
        return "the search method needs probabilities, and a bot only acts"
    if request.samples:
        return "--samples is given"
    if (needed := least_bytes(request)) > request.memory:
        return f"a search would need {costs.above_limit(needed, request.memory)}; raise --memory"
    return ""


def least_bytes(request: Request) -> float:
    """Return the memory that this method needs, which is little."""
    return costs.BASE_BYTES + MIN_DEALS * costs.fitting_bytes(request.rules)


def run(request: Request) -> Iterator[Exploitability]:
    """Fit a response, choose the bases, and then yield a result after each round of searches."""
    rules, report, rng = request.rules, request.report, np.random.default_rng(request.seed)
    seating, seconds = request.seating, request.seconds
    if request.minutes:
        pace, seconds = Pace.timed(seating, rng, 60 * request.minutes), request.seconds_left()
    else:
        pace = Pace.estimated(seating, rng)

    deals = int(_FITTING * seconds / pace.fitted_deal)
    fitted = yield from fit_with_early_results(request, deals, rng, part_of(report, 0, _FITTING))
    trials = pace.episodes(_CHOOSING * seconds, 6 * rules.players + 2)
    choosing = part_of(report, _FITTING, _FITTING + _CHOOSING)
    bases = choose_bases(request, fitted, trials, rng, choosing)
    planned, found = _planned(request, bases, pace, seconds, rng)
    searches = rules.face_up or not planned
    gains = Gains(request, fitted, planned or bases, pace, rng, found)
    spent = _FITTING + _CHOOSING + (_PLANNING + _TRYING) * bool(planned)
    rounds = _by_the_clock(request, gains) if request.minutes else _fixed(request, gains, spent)
    for used in rounds if searches else _only_scoring(request, gains, spent):
        yield (result := gains.result())
        report(min(used, 0.99), _status(result))

    seats = [seat for seat, base in bases.items() if fitted in (base.early, base.late)]
    if seats and searches and not request.brief:
        deals = max(trials * rules.deals, CHUNK // 8)
        if request.minutes:
            deals = max(int(min(deals, _EXPLAINING * seconds / pace.fitted_deal)), 1)
        leaks = costliest(result.leaks, find_leaks(seating, fitted, seats, deals, rng))
        yield dataclasses.replace(result, leaks=leaks)
    report(1, _status(result))


def _planned(
    request: Request,
    bases: Mapping[int, Spliced],
    pace: Pace,
    seconds: float,
    rng: np.random.Generator,
) -> tuple[dict[int, Agent], tuple[Leak, ...]]:
    """Return a planned response for every seat, with the leaks that were found, or for none."""
    rules, seating, done = request.rules, request.seating, _FITTING + _CHOOSING
    work = _PLANNING * seconds
    if request.minutes:
        work *= min(Pace.estimated(seating, rng).episode / pace.episode, 1)
    if request.brief or work < costs.least_seconds_to_plan(rules):
        return {}, ()
    planning = Planning(request, work, rng)
    report = part_of(request.report, done, done + _PLANNING)
    if not (plans := planning.plans(report, lambda: request.clock_used() > _LATEST_PLANNING)):
        return {}, ()
    responses: dict[int, Agent] = {
        seat: Planned(rules, bases.get(seat, agent), plans[seat])
        for seat, agent in enumerate(request.agents)
    }
    episodes = pace.episodes(_TRYING * seconds, 1 + rules.players + len(bases))
    gains = seating.score(responses, episodes, rng, incumbents=bases)[1]
    if gains.mean[-1] < -gains.margins[-1]:  # the model, or a hand that stood for others, misled
        return {}, ()
    return responses, planning.leaks.costliest()


def _only_scoring(request: Request, gains: Gains, spent: float) -> Iterator[float]:
    """Score the responses in a few steps, after the share `spent`. Yield the share that is done."""
    for left in range(_SCORING_STEPS, 0, -1):
        step = (1 - spent) / left
        by_the_clock = 0.95 * request.seconds_left() / left
        gains.score_bases(by_the_clock if request.minutes else step * request.seconds)
        yield (spent := spent + step)


def _fixed(request: Request, gains: Gains, share: float) -> Iterator[float]:
    """Make rounds until the work is done and they are enough. Yield the share that is done."""
    spent = share * request.seconds
    if request.seconds < request.rules.players * costs.LEAST_SECONDS_TO_SEARCH:
        gains.score_bases(request.seconds - spent)
        yield 1
        return
    # A run is assessed again and again, so its fewest searches must fit in the work that it gives.
    ample = request.seconds / request.rules.players / _AMPLE_BRIEF_SECONDS
    size = min(ample, 1) if request.brief else 1
    while gains.missing_rounds or spent < request.seconds:
        searching = gains.search_round(size * gains.most_decisions)
        spent += searching + gains.score_bases(searching * _SCORING / (1 - _SCORING))
        yield spent / request.seconds


def _by_the_clock(request: Request, gains: Gains) -> Iterator[float]:
    """Make rounds while there is time. Yield the share of it that has passed.

    Until the rounds are enough, the searches are sized so that they will be, and the scoring of the
    bases waits. A smaller search begins later in the betting.
    """
    reserve = _EXPLAINING * 60 * (request.minutes or 0)
    gains.score_bases(_FIRST_SCORING * request.seconds_left())
    yield request.clock_used()
    size = min(request.seconds_left() / request.rules.players / _AMPLE_SECONDS, 1)
    took = owed = 0.0
    while (left := request.seconds_left() - reserve) > (0 if gains.missing_rounds else took):
        gains.search_round(size * gains.most_decisions, reserve)
        took = max(left - (request.seconds_left() - reserve), 1e-3)
        left, owed = max(left - took, 0), owed + took * _SCORING / (1 - _SCORING)
        if gains.missing_rounds:
            room = 0.9 * left / gains.missing_rounds / took
            # Each search has a fixed cost too, so it takes a deep cut to save time.
            size = min(size * min(room, room**2, 4), 1)
        else:
            size = min(2 * size, 1) if left > 8 * took else size
            owed -= gains.score_bases(min(owed, 0.9 * left))
        yield request.clock_used()
    if left > 0:
        gains.score_bases(0.9 * left)
        yield 1


def _status(result: Exploitability) -> str:
    return f"NashConv {describe_bounds(result.nash_conv_bounds, 3)}"
