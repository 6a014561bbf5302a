"""From the winnings of the benchmark's matches to its figures.

The matches go round the held-out members, who are always the same. So the members are strata, and
an interval allows for the cards and the draws, but not for another choice of members.
"""

import functools
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ferbl_agents.adaptation.traits import HELD_OUT, Family, family_of
from ferbl_agents.evaluation.statistics import Interval, t_margins
from ferbl_env.arrays import Floats, Ints
from ferbl_experiments.adaptation.scorecard import Comparison
from ferbl_experiments.tournaments.standings import Estimate

# Bounds on what a best response wins from each held-out member. studies/adaptation.py writes them.
BEST_RESPONSES = Path(__file__).with_name("best_responses.json")


class Winnings(NamedTuple):
    """Each field is [laps, members, deals], on the same cards."""

    agent: Floats
    expert: Floats
    equity: Floats


def by_member(won: Floats) -> Floats:
    """Arrange winnings [matches, deals] as `Winnings` has them."""
    return won.reshape(-1, len(HELD_OUT), won.shape[1])


def estimate_of(samples: Floats) -> Estimate:
    """Return the mean of samples [laps, members] with its interval."""
    laps, members = samples.shape
    variance = samples.var(axis=0, ddof=1).mean() / samples.size
    mean, margin = float(samples.mean()), float(t_margins(variance, members * (laps - 1) + 1))
    return Estimate(mean, (mean - margin, mean + margin))


def compare_families(game: str, won: Winnings) -> dict[str, Comparison]:
    families = np.array([family_of(number) for number in HELD_OUT])
    return {
        family.name.lower(): compare(game, won, np.flatnonzero(families == family))
        for family in Family
    }


def compare(game: str, won: Winnings, members: Ints | slice = slice(None)) -> Comparison:
    """Compare the three players' winnings from some members."""
    agent, expert, equity = (each[:, members].mean(axis=2) for each in won)
    best = best_response(game, members)
    return Comparison(
        winnings=estimate_of(agent),
        expert=estimate_of(expert),
        equity=estimate_of(equity),
        over_expert=estimate_of(agent - expert),
        over_equity=estimate_of(agent - equity),
        best_response=best,
        share=best and _share(agent - expert, expert, best),
    )


def gains_by_deal(won: Winnings) -> tuple[Estimate, ...]:
    return tuple(map(estimate_of, np.moveaxis(won.agent - won.expert, 2, 0)))


def shares_by_deal(game: str, won: Winnings) -> tuple[Estimate, ...] | None:
    if (best := best_response(game)) is None:
        return None
    gains, expert = np.moveaxis(won.agent - won.expert, 2, 0), won.expert.mean(axis=2)
    return tuple(_share(each, expert, best) for each in gains)


def best_response(game: str, members: Ints | slice = slice(None)) -> Interval | None:
    """Return bounds on what a best response to each of some members wins, if they are known."""
    if (bounds := _best_responses().get(game)) is None:
        return None
    low, high = np.array(bounds)[members].mean(axis=0).tolist()
    return low, high


@functools.cache
def _best_responses() -> dict[str, list[list[float]]]:
    return dict(json.loads(BEST_RESPONSES.read_text(encoding="utf-8"))["games"])


def _share(gains: Floats, expert: Floats, best: Interval) -> Estimate:
    """Return the gains over `expert` as a share of the most that can be gained on it.

    The gap is sampled too, so each match counts by how far it moves the ratio (the delta method).
    """
    gap = best[1] - expert.mean()
    share = gains.mean() / gap
    return estimate_of((gains + share * (expert - expert.mean())) / gap)
