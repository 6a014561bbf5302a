"""The method `sampled`: a lower bound, from a response that is fitted over buckets of hands.

It needs nothing of the players but their moves, so it is the only method that can measure a bot.
In a match, a bot may remember, so strategies for the whole match are tried beside that response.
"""

import dataclasses
from collections.abc import Generator, Iterable, Iterator

import numpy as np

from ferbl_agents.evaluation import costs
from ferbl_agents.evaluation.methods.estimates import estimated_result, lower_bounds
from ferbl_agents.evaluation.methods.match_strategies import FITTED, RACES, best_strategy
from ferbl_agents.evaluation.methods.pace import Pace
from ferbl_agents.evaluation.methods.policy_iteration import ROUNDS, find_leaks, fit_response
from ferbl_agents.evaluation.request import MIN_DEALS, Request
from ferbl_agents.evaluation.result import SAMPLED, Exploitability
from ferbl_agents.evaluation.seating import MIN_EPISODES, episodes_for, estimate_of
from ferbl_agents.evaluation.statistics import RunningMean
from ferbl_agents.memory import usable_memory
from ferbl_agents.policies.buckets import BucketAgent
from ferbl_agents.progress import Report, part_of
from ferbl_env.policy import Agent

DESCRIPTION = "a sampled response gives a lower bound"

# As shares of the deals that a seat's response is fitted on, which are also as many as score it:
_TRIAL_SHARE = 1 / 4  # for choosing the seats that respond
_LEAK_SHARE = 1 / 8
_EARLY_SHARE = 1 / 8  # of a round's, for scoring a response that is still being fitted
_CLOCK_SHARE = 0.85  # of the time is planned, since a timing is only so good


def obstacle(request: Request) -> str:
    """Return what stops this method, or nothing."""
    if (needed := least_bytes(request)) <= request.memory:
        return ""
    room = _samples_within(request, request.memory)
    fewer = f"lower --samples to {room:,}, or " if room >= MIN_DEALS else ""
    return (
        f"a sampled response on {_planned_samples(request):,} deals a seat could need "
        f"{costs.above_limit(needed, request.memory)}; "
        f"{fewer}lower max_raise, or raise --memory if more is free"
    )


def least_bytes(request: Request) -> float:
    """Return the memory that the response's buckets could grow to."""
    return costs.BASE_BYTES + _planned_samples(request) * costs.fitting_bytes(request.rules)


def run(request: Request) -> Iterator[Exploitability]:
    """Fit a response, and score it on fresh deals. Rough results come while it is fitted."""
    rules, report, seating = request.rules, request.report, request.seating
    fitting, choosing, scoring, explaining, timing = np.random.default_rng(request.seed).spawn(5)
    samples = _planned_samples(request)
    if request.minutes:
        samples = _samples_in_time(request, Pace.timed(seating, timing, 60 * request.minutes))
    deals = samples * rules.players
    response = yield from fit_with_early_results(request, deals, fitting, part_of(report, 0, 0.75))

    # A seat can always keep its own play. Choosing where it does on deals of their own leaves
    # the score unbiased.
    episodes, everywhere = episodes_for(samples, rules), range(rules.players)
    trials = max(int(_TRIAL_SHARE * episodes), MIN_EPISODES)
    chosen: dict[int, tuple[str, Agent]] = dict.fromkeys(everywhere, (FITTED, response))
    for alike in seating.seats_alike() if _may_remember(request) else ():
        report(0.75, "racing strategies for whole matches")
        chosen |= dict.fromkeys(alike, best_strategy(seating, response, alike, episodes, choosing))
    responders = {seat: agent for seat, (_, agent) in chosen.items()}
    _, trial = seating.score(responders, trials, choosing, part_of(report, 0.75, 0.8))
    seats = [seat for seat in everywhere if trial.mean[seat] > trial.margins[seat] / 2]
    responders = {seat: responders[seat] for seat in seats}
    values, gains = seating.score(responders, episodes, scoring, part_of(report, 0.8, 1))
    result = _result(request, response, seats, values, gains, samples)
    if _may_remember(request):
        names = tuple(chosen[seat][0] if seat in seats else None for seat in everywhere)
        result = dataclasses.replace(result, strategies=names)
    yield result
    if not request.brief:
        seats = [seat for seat in seats if responders[seat] is response]
        leaks = find_leaks(seating, response, seats, max(int(_LEAK_SHARE * deals), 1), explaining)
        yield dataclasses.replace(result, leaks=leaks)


def fit_with_early_results(
    request: Request, deals: int, rng: np.random.Generator, report: Report
) -> Generator[Exploitability, None, BucketAgent]:
    """Return a fitted response. If the fit is a long one, yield a rough result after each round.

    Those results are for a user who stops the work early. Their deals have a stream of their own.
    """
    rules, seating = request.rules, request.seating
    own_rng, seats = np.random.default_rng([request.seed, ROUNDS]), range(rules.players)
    a_round = deals // ROUNDS // rules.players
    episodes = int(_EARLY_SHARE * a_round) // rules.deals
    for rounds, response in enumerate(fit_response(seating, deals, rng, report), start=1):
        if episodes >= MIN_EPISODES and not request.brief:
            values, gains = seating.score(dict.fromkeys(seats, response), episodes, own_rng)
            yield _result(request, response, seats, values, gains, rounds * a_round)
    return response


def _result(
    request: Request,
    response: BucketAgent,
    seats: Iterable[int],
    values: RunningMean,
    gains: RunningMean,
    samples: int,
) -> Exploitability:
    """Return the result of a response that was scored in `seats`. The others gain exactly 0."""
    rules, responds = request.rules, np.isin(range(request.rules.players), list(seats))
    found = estimate_of(gains, rules)
    result = estimated_result(
        request,
        SAMPLED,
        estimate_of(values, rules),
        found._replace(margins=found.margins * [*responds, responds.any()]),
        lower_bounds(estimate_of(gains, rules, request.miss_rate)),
        response=response,
        deals=values.count * rules.deals,
    )
    return dataclasses.replace(result, samples=samples, gain_found=tuple(responds.tolist()))


def _may_remember(request: Request) -> bool:
    return request.has_bots and request.rules.deals > 1


def _planned_samples(request: Request) -> int:
    """Return the deals a seat to fit on. By the clock, that is only the least."""
    if request.samples or request.minutes:
        return request.samples or MIN_DEALS
    rate = (
        costs.FITTED_DEALS_A_SECOND_WITH_BOTS if request.has_bots else costs.FITTED_DEALS_A_SECOND
    )
    return max(int(request.seconds * rate) // request.rules.players, MIN_DEALS)


def _samples_in_time(request: Request, pace: Pace) -> int:
    seats, deal = request.rules.players, pace.episode / request.rules.deals
    seconds = seats * (1 + _LEAK_SHARE) * pace.fitted_deal
    seconds += (seats + 1) * (1 + _TRIAL_SHARE + _EARLY_SHARE) * deal
    seconds += _may_remember(request) * RACES * len(request.seating.seats_alike()) * deal
    room = _samples_within(request, min(request.memory, usable_memory()))
    return max(min(int(_CLOCK_SHARE * request.seconds_left() / seconds), room), MIN_DEALS)


def _samples_within(request: Request, memory: float) -> int:
    return int((memory - costs.BASE_BYTES) / costs.fitting_bytes(request.rules))
