"""Allocating the deals of a round of bounds to a match's subgames, as in stratified sampling."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ferbl_agents.evaluation import costs
from ferbl_agents.ranges.tree_reach import Profile
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.match_tree import DealStart
from ferbl_env.arrays import Bools, Floats, Ints

BATCHES = 10
_LEAST_DEALS = 20  # in a batch
_COVERING_SHARE = 0.6  # of the work, at most, goes to what a subgame costs before any deal

Place = tuple[DealStart, int]  # of a subgame: a start and a leaf


class Allocation(NamedTuple):
    """The plan of one round. A subgame is either covered by sampled deals, or skipped."""

    deals: Mapping[Place, Ints]  # in each batch, by position; a place that nobody needs is missing
    covered: Bools  # [places]
    skipped: frozenset[Place]  # these count with the most and the least that they can pay
    by_level: frozenset[Place]  # there the response knows hands only by their level
    skipped_chance: float  # that the rivals lead a seat to one of those, in the mean
    largest_effect: float  # the most that one sampled deal can move a figure, in visos a deal
    seconds: float  # of work
    held_bytes: float
    thread_bytes: float

    def needed_bytes(self, threads: int) -> float:
        return costs.BASE_BYTES + self.held_bytes + threads * self.thread_bytes


class Strata:
    """A match's subgames, with how often each is reached and what it costs.

    More deals go to the subgames that the rivals reach more often, and to larger ones. In a single
    deal, those that are reached too seldom for their cost, or that outgrow `memory`, are skipped.
    """

    def __init__(self, profile: Profile, chances: Mapping[DealStart, float], memory: float) -> None:
        match, rules = profile.match, profile.match.rules
        self._places = [
            (start, leaf) for start in match.starts for leaf in match.leaves.rows.tolist()
        ]
        # Each size of bet is a line to follow, and a pot carried onward has three kinds of value.
        walks = 3 if rules.deals > 1 and rules.can_carry else 1
        self._a_deal = costs.SECONDS_A_SAMPLED_DEAL * max(rules.max_raise / 2, 1) * walks
        self._may_skip, self._memory = rules.deals == 1, memory - costs.BASE_BYTES
        self._reached = np.vstack([rivals_reach(profile, start) for start in match.starts])
        often = np.repeat([chances[start] for start in match.starts], len(match.leaves))
        self._sequences = sequences = np.tile(match.late_sequences, len(match.starts)) * 1.0
        self._asking = costs.asking_seconds(rules, profile.agents, sequences)
        self._fixed = costs.covering_seconds(rules, sequences)
        self._held, self._in_thread = costs.covering_bytes(rules, profile.agents, sequences, often)
        self._by_level = np.flatnonzero(costs.responds_by_level(sequences, often))
        self.least_seconds = 0.0 if self._may_skip else float(self._fixed.sum())  # of any round

        leaves, each_start = match.leaves, (len(match.starts), 1)
        live = leaves.live[:, None] >> np.arange(rules.players) & 1 == 1
        has_paid = leaves.paid[:, : rules.players] != rules.ante
        # A pass at entry is worth nothing, unless the pot can be carried.
        self._reached *= np.tile(live | has_paid | rules.can_carry, each_start)
        decides = np.tile(live & (leaves.legal[:, None] != 0), each_start)
        # The error of n deals is about reach * sqrt(decisions that matter / n).
        shares = often[:, None] * self._reached
        self._weights = (shares * np.where(decides, sequences[:, None] ** 0.25, 0.3)) ** (2 / 3)
        # From a position's worst result in a subgame to its best lies the largest pot.
        pots = leaves.pots + live.sum(axis=1) * float(rules.max_raises * rules.max_raise)
        pots = np.concatenate([pots + start.carried for start in match.starts])
        self._swings = shares * decides * pots[:, None] / rules.deals

    def allocate(self, seconds: float, earlier: Allocation | None = None) -> Allocation:
        """Plan a round of about so much work. What an `earlier` round covered stays covered."""
        needed = self._reached.sum(axis=1) > 0
        before = earlier.covered if earlier else np.zeros(len(needed), np.bool_)
        covered, spent = self._cover(needed, before, _COVERING_SHARE * seconds)
        weights, skipped = self._weights * covered[:, None], needed & ~covered
        deals = max(seconds - spent, (1 - _COVERING_SHARE) * seconds) / self._a_deal / BATCHES
        counts = (deals * weights / max(weights.sum(), 1e-30)).astype(np.int64) + _LEAST_DEALS
        effects = self._swings / counts / BATCHES
        counts *= self._reached > 0
        return Allocation(
            deals={self._places[at]: counts[at] for at in np.flatnonzero(needed)},
            covered=covered,
            skipped=frozenset(self._places[at] for at in np.flatnonzero(skipped)),
            by_level=frozenset(self._places[at] for at in self._by_level),
            skipped_chance=float(self._reached[skipped].sum(axis=0).mean()),
            largest_effect=float(effects[covered].max(initial=0)),
            seconds=spent + counts.sum() * BATCHES * self._a_deal,
            held_bytes=float(self._held[covered].sum()),
            thread_bytes=float(self._in_thread[covered].max(initial=0)),
        )

    def _cover(self, needed: Bools, before: Bools, budget: float) -> tuple[Bools, float]:
        """Add the subgames that are most worth their work. Return all of them, and their work."""
        covered, seconds = before.copy(), self._fixed + self._asking * ~before
        spent, held = seconds[before].sum(), self._held[before].sum()
        in_thread = self._in_thread[before].max(initial=0)
        for at in np.argsort(-self._reached.sum(axis=1) / seconds, kind="stable").tolist():
            if needed[at] and not covered[at]:
                most = max(in_thread, self._in_thread[at])
                fits = held + self._held[at] + costs.PLANNED_THREADS * most <= self._memory
                is_leaf = self._sequences[at] == self._reached.shape[1]
                if (fits and spent + seconds[at] <= budget) or is_leaf or not self._may_skip:
                    covered[at] = True
                    spent, held, in_thread = spent + seconds[at], held + self._held[at], most
        return covered, float(spent)


def rivals_reach(profile: Profile, start: DealStart) -> Floats:
    """Return [leaves, positions]: about how often each position's rivals play toward a leaf."""
    match, classes = profile.match, hand_classes(profile.match.rules)
    masses = profile.early(start) @ classes.pair_chances
    by_position = masses[match.early.terminals["sequences"][:, : match.rules.players]]
    others = ~np.eye(match.rules.players, dtype=np.bool_)
    return np.asarray(np.where(others, by_position[:, None, :], 1).prod(axis=2))
