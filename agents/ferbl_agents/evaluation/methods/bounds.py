"""The method `bounds`: a lower and an upper bound on each gain, from unbiased sampled values.

A best response to sampled values, scored on those same values, is too high on average. Any response
that was chosen without them is too low. This is sample average approximation (Mak, Morton and
Wood, 1999), with the error of both ends taken from the spread of that response's score over
independent batches (Bayraksan and Morton, 2006).

The work goes in rounds. Each starts afresh with more deals, and the last one counts.
"""

import contextlib
import itertools
from collections.abc import Iterator

import numpy as np

from ferbl_agents.evaluation import costs
from ferbl_agents.evaluation.induction import Induction, Responses, Task
from ferbl_agents.evaluation.methods.allocation import BATCHES, Allocation, Place, Strata
from ferbl_agents.evaluation.methods.estimates import estimated_result
from ferbl_agents.evaluation.methods.sampled_values import SampledValues
from ferbl_agents.evaluation.request import Request
from ferbl_agents.evaluation.result import BOUNDS, Exploitability, describe_bounds
from ferbl_agents.evaluation.seating import with_sum
from ferbl_agents.evaluation.statistics import MISS_RATE, Estimate, RunningMean, unseen_margin
from ferbl_agents.ranges.tree_reach import Profile
from ferbl_agents.tree.match_tree import match_tree
from ferbl_agents.tree.subgame import Subgame
from ferbl_env.arrays import Floats

DESCRIPTION = "sampled deals give a lower and an upper bound"
MAX_SKIPPED = 0.005  # the chance of skipped subgames, above which their swing drowns both bounds

_CAUTION = 0.7  # of the miss rate is spent, since the batches are only nearly normal
_FIRST_SHARE = 1 / 8  # of the work, for a first round
_ONLY_SHARE = 1 / 2  # the same, in a match so large that the clock may leave no time for a second
_NARROW = 0.02  # bounds this close, as a share of the lower one, need no larger round unasked
_GROWTH = 4  # of the work, from one round by the clock to the next
_ENDLESS_SECONDS = 1e9  # a fast computer may come to cover all that the memory allows
_OVERRUN = 1.1  # of the time, after which a round is given up for the one before


def obstacle(request: Request) -> str:
    """Return what stops this method, or nothing."""
    if found := obstacle_to_upper_bound(request):
        return found
    if request.insists or request.observer or request.rules.deals > 1:
        return ""
    if (skipped := _Rounds(request).strata.allocate(request.seconds).skipped_chance) > MAX_SKIPPED:
        return (
            f"{skipped:.1%} of the play is in pots too crowded to cover unless --minutes and "
            "--memory allow more"
        )
    return ""


def obstacle_to_upper_bound(request: Request) -> str:
    """Return what stops even loose bounds, or nothing."""
    rules = request.rules
    if request.has_bots:
        return "the bounds method needs probabilities, and a bot only acts"
    if request.samples:
        return "--samples is given"
    if too_large := costs.obstacle_to_tree(rules):
        return too_large
    if rules.deals > 1:
        match = match_tree(rules)
        asking = costs.asking_seconds(rules, request.agents, match.late_sequences)
        covering = costs.covering_seconds(rules, match.late_sequences)
        if not request.allows(seconds := len(match.starts) * (asking + covering).sum()):
            wait = costs.minutes(seconds)
            return f"an upper bound would take about {wait}; --minutes allows that"
    if (needed := _unavoidable_bytes(request, costs.PLANNED_THREADS)) > request.memory:
        advice = "lower deals or max_raise, or raise --memory"
        return f"an upper bound would need {costs.above_limit(needed, request.memory)}; {advice}"
    return ""


def least_bytes(request: Request) -> float:
    """Return the memory that the last round needs with one thread."""
    if request.rules.deals > 1:
        return _unavoidable_bytes(request, 1)
    strata = _Rounds(request).strata
    if request.minutes:
        return strata.allocate(_ENDLESS_SECONDS).needed_bytes(1)
    first = None if request.brief else strata.allocate(_FIRST_SHARE * request.seconds)
    return strata.allocate(request.seconds, first).needed_bytes(1)


def run(request: Request) -> Iterator[Exploitability]:
    """Yield the result of each round."""
    rounds = _Rounds(request)
    with contextlib.suppress(_OutOfTimeError):
        yield from _by_the_clock(request, rounds) if request.minutes else _fixed(request, rounds)
    request.report(1, rounds.status)


def _fixed(request: Request, rounds: "_Rounds") -> Iterator[Exploitability]:
    """Make a small round, where that is cheap, and then one with all the work if it is needed."""
    share = 1.0
    if not request.brief and rounds.strata.least_seconds < request.seconds / 3:
        yield (first := rounds.make(_FIRST_SHARE * request.seconds))
        low, high = first.nash_conv_bounds
        del first  # its response is large
        # A round that looks narrow is likelier to miss, so it is repeated rather than reported.
        if high is not None and high - low <= _NARROW * low:
            share = _FIRST_SHARE
    yield rounds.make(share * request.seconds)


def _by_the_clock(request: Request, rounds: "_Rounds") -> Iterator[Exploitability]:
    """Grow the rounds, and give the last one all the time that is left at the speed seen so far."""
    # The first round cannot be given up, so it is small enough for an agent that is slow to answer.
    seconds = _FIRST_SHARE * min(request.seconds / _GROWTH, costs.DEFAULT_SECONDS)
    if rounds.strata.least_seconds > request.seconds / _GROWTH**2:  # a small round would waste much
        seconds = _ONLY_SHARE * request.seconds
    while True:
        before = request.seconds_left()
        yield rounds.make(seconds)
        assert rounds.allocation
        done, left = rounds.allocation.seconds, request.seconds_left()
        affordable = 0.95 * left * done / max(before - left, 1e-3)
        if affordable < 1.5 * done:
            return
        seconds = _GROWTH * done if affordable > _GROWTH * done * (1 + _GROWTH) else affordable


class _OutOfTimeError(Exception):
    pass


class _Rounds:
    """Makes one round after another, and asks slow agents about each subgame only once."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._profile = Profile(match_tree(request.rules), request.agents, np.float32)
        self._covered: dict[Place, Subgame] = {}
        self._numbers, self._spent = itertools.count(), 0.0
        self.strata = Strata(self._profile, request.start_chances, request.memory)
        self.allocation: Allocation | None = None  # of the last round that was finished
        self.status = ""  # its bounds, in words

    def make(self, seconds: float) -> Exploitability:
        """Return the result of a new round with about so much work."""
        request, allocation = self._request, self.strata.allocate(seconds, self.allocation)
        total, done = sum(int(deals.sum()) for deals in allocation.deals.values()), 0

        def on_answer(task: Task) -> None:
            nonlocal done
            done += allocation.deals[task.start, task.leaf][task.position]
            self._report(allocation.seconds * done / max(total, 1))

        seed = (request.seed, next(self._numbers))
        values = SampledValues(self._profile, self._covered, allocation, seed, request.observer)
        induction = Induction(self._profile, values, request.leak_weights)
        threads = costs.threads_that_fit(allocation.needed_bytes, request.memory)
        try:
            found = induction.run(threads, on_answer)
        finally:
            values.cancel()
        result = _result(request, found, allocation.largest_effect, BATCHES * total)
        self.allocation, self._spent = allocation, self._spent + allocation.seconds
        self.status = f"NashConv {describe_bounds(result.nash_conv_bounds)}"
        return result

    def _report(self, seconds: float) -> None:
        """Report that this round has done so much work, and give it up if it is far too late."""
        request = self._request
        planned = request.seconds * (1 if request.brief else 1 + _FIRST_SHARE)
        used = request.clock_used() if request.minutes else (self._spent + seconds) / planned
        if request.minutes and used > _OVERRUN and self.allocation:
            raise _OutOfTimeError
        request.report(min(used, 0.99), self.status)


def _result(request: Request, found: Responses, effect: float, deals: int) -> Exploitability:
    """Return bounds that each miss with at most the request's rate, half of it at either end."""

    def margins(batches: RunningMean, miss_rate: float, caution: float = 1) -> Floats:
        return np.maximum(batches.margins_at(miss_rate * caution), unseen_margin(effect, miss_rate))

    scores = RunningMean.of(with_sum(found.scores - found.values))
    highs = with_sum(found.upper - found.values.mean(axis=0) + found.slack)
    widths = margins(scores, request.miss_rate, _CAUTION)
    ends = np.maximum([scores.mean - widths, np.maximum(highs, scores.mean) + widths], 0)
    values = RunningMean.of(found.values - found.slack / 2)
    return estimated_result(
        request,
        BOUNDS,
        Estimate(values.mean, margins(values, MISS_RATE) + found.slack / 2),
        Estimate(scores.mean, margins(scores, MISS_RATE)),
        [(low, high) for low, high in ends.T.tolist()],
        response=found.agent(),
        deals=deals,
        leaks=found.leaks,
    )


def _unavoidable_bytes(request: Request, threads: int) -> float:
    """A single deal can skip any subgame. A match cannot, as nothing bounds its later deals."""
    if request.rules.deals == 1:
        return costs.BASE_BYTES
    match = match_tree(request.rules)

    def needed(chances: Floats) -> float:
        given = request.rules, request.agents, match.late_sequences
        held, in_thread = costs.covering_bytes(*given, chances[:, None])
        return float(costs.BASE_BYTES + held.sum() + threads * in_thread.max())

    # The chances take a while to find, and are not needed if even the rarest starts do not fit.
    if (least := needed(np.zeros(len(match.starts)))) > request.memory:
        return least
    return needed(np.array(list(request.start_chances.values())))
