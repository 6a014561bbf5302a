"""`values`: what each seat wins, with no best response computed."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ferbl_agents.entrants import EntrantLike, resolve_seats, versions_of
from ferbl_agents.evaluation import costs
from ferbl_agents.evaluation.methods import exact
from ferbl_agents.evaluation.request import Request, checked_deals
from ferbl_agents.evaluation.seating import episodes_for, estimate_of
from ferbl_agents.evaluation.statistics import Interval
from ferbl_env import provenance
from ferbl_env.bots.contract import Player
from ferbl_env.bots.seeding import seeded
from ferbl_env.core import checked_seed
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules
from ferbl_env.threads import one_library_thread


@dataclass(frozen=True)
class Values:
    """Each seat's expected result, in visos a deal. `result[seat]` is `result.values[seat]`.

    Attributes:
        rules, agents: The game, and each seat's name.
        exact: Whether the values are sums over every deal.
        values, ci95: Each seat's value and its 95% interval, whose ends are equal if it is exact.
        deals, seed: The size and the seed of the sample, or None.
        versions: The versions of Ferbl, its rules and its libraries.
        memory_shortage: None, or a note that only a lack of free memory made them sampled.
    """

    rules: Rules
    agents: tuple[str, ...]
    exact: bool
    values: tuple[float, ...]
    ci95: tuple[Interval, ...]
    deals: int | None = None
    seed: int | None = None
    versions: Mapping[str, Any] = field(default_factory=provenance.versions, compare=False)
    memory_shortage: str | None = None

    def __getitem__(self, seat: int) -> float:
        return self.values[seat]

    def __iter__(self) -> Iterator[float]:
        return iter(self.values)

    def __len__(self) -> int:
        return len(self.values)

    def as_dict(self) -> dict[str, Any]:
        """Return the result as JSON holds it."""
        return {**dataclasses.asdict(self), "unit": provenance.UNIT}


def values(
    agents: EntrantLike | Sequence[EntrantLike],
    rules: Rules | str | None = None,
    *,
    deals: int | None = None,
    seed: int = 0,
) -> Values:
    """Return each seat's expected result as `Values`, without computing a best response.

    Without face-up cards they are exact wherever `exploit` is. Elsewhere they are sampled.

    Args:
        agents: One player for all the seats, or one for each, as specs or objects.
        rules: The game. By default it is the first player's own, or else `czech`.
        deals: The number of deals to sample, even where the values could be exact.
        seed: One seed gives one result.
    """
    seed, deals = checked_seed(seed), checked_deals("deals", deals)
    with seeded(seed):
        seats = resolve_seats(agents, rules)
        request = Request(seats[0].rules, [entrant.player for entrant in seats], seed)
    rules, names, about = request.rules, tuple(each.name for each in seats), versions_of(seats)
    is_exact, shortage = (False, None) if deals else exact.availability(request)
    with seeded(seed + 1), one_library_thread():
        if is_exact:
            means = tuple(exact.exact_values(rules, request.agents).tolist())
            points = tuple((mean, mean) for mean in means)
            return Values(rules, names, True, means, points, versions=about)
        episodes = episodes_for(deals or default_deals(request.players), rules)
        results, _ = request.seating.score({}, episodes, np.random.default_rng(seed))
    means, intervals = tuple(results.mean.tolist()), estimate_of(results, rules).intervals()
    played = episodes * rules.deals
    return Values(rules, names, False, means, intervals, played, seed, about, shortage)


def default_deals(players: Sequence[Player]) -> int:
    """Return how many deals to sample. Bots, which act on one table at a time, get fewer."""
    is_quick = all(isinstance(player, Agent) for player in players)
    return costs.VALUED_DEALS if is_quick else costs.VALUED_DEALS_WITH_BOTS
