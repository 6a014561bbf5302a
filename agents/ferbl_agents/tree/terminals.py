"""Counterfactual values at the ends of the tree, from every seat's reach."""

import functools
import math
import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ferbl_agents.threads import run_all
from ferbl_agents.tree import sweeps
from ferbl_agents.tree.hand_classes import HandClasses
from ferbl_agents.tree.products import two_rival_products
from ferbl_agents.tree.public_tree import Tree
from ferbl_agents.tree.simd import LANES, lane_table
from ferbl_agents.tree.terms import ANY, AT_MOST, BELOW, payoff_terms
from ferbl_env.arrays import Array, Floats
from ferbl_env.cards import HAND_SIZE

# Sums this far below a term's largest are rounding noise, and give no ratio.
_NOISE = 1e-9
# Jobs are cut by this size and not by the number of cores, which keeps results the same anywhere.
_TERMS_PER_JOB = 8 * LANES


class _Room(threading.local):
    """Each thread's scratch tables."""

    def __init__(self, hands: int, sets: int) -> None:
        self.sweeps = tuple(
            sweeps.Sweep(lane_table(hands), lane_table(sets), lane_table(hands)) for _ in range(2)
        )
        self.parts, self.stamps = lane_table(sets), np.empty(sets, np.int64)


class _Block(NamedTuple):
    """Up to LANES terms with the same relations."""

    number: int
    terms: Array


class Ends:
    """Turns reach [sequences, C] into values [sequences, C].

    A value belongs to a seat's last sequence before an end, and is weighted by the chance of the
    seat's hand. At three seats `add_estimates` is some hundred times cheaper than `add_values`.
    """

    def __init__(self, tree: Tree, classes: HandClasses) -> None:
        self._classes, self._rivals = classes, tree.rules.players - 1
        self._hands = _describe(classes)
        self._room = _Room(len(classes.hands), len(classes.samples))
        terms = payoff_terms(tree, np.unique(classes.levels).tolist())
        self._jobs: list[list[list[_Block]]] = []
        self.num_blocks = 0
        for seat in range(tree.rules.players):
            self._jobs.append(self._cut_into_jobs(terms[terms["seat"] == seat]))
        # How many hands the first rival can hold beside one's own, and the second beside both.
        self._deals = [
            math.comb(classes.deck_size - HAND_SIZE * (1 + rival), HAND_SIZE)
            for rival in range(self._rivals)
        ]
        self._chances = classes.hand_chances / math.prod(self._deals)

    def add_values(
        self, seat: int, reach: Floats, values: Floats, ratios: Floats | None = None
    ) -> None:
        """Add a seat's exact values. At three seats, refresh `ratios` for `add_estimates` too."""
        if self._rivals == 1:
            self._add(seat, values, lambda block: self._one_rival(block, 0, reach))
        else:
            products = two_rival_products(self._classes)
            self._add(seat, values, lambda block: self._two_rivals(block, products, reach, ratios))

    def new_ratios(self) -> Floats:
        """[blocks, C, LANES]: exact sums over those that let the two rivals share cards."""
        shape = (self.num_blocks, len(self._classes.hands), LANES)
        return np.full(shape, self._deals[1] / self._deals[0], np.float32)

    def add_estimates(self, seat: int, reach: Floats, values: Floats, ratios: Floats) -> None:
        """Add three-seat values that are exact at the reach where `ratios` were refreshed."""

        def estimate(block: _Block) -> Floats:
            sums = self._as_if_independent(block, reach)
            sums *= ratios[block.number]
            return sums

        self._add(seat, values, estimate)

    def _add(self, seat: int, values: Floats, sum_block: Callable[[_Block], Floats]) -> None:
        def work(job: list[_Block]) -> None:
            for block in job:
                sweeps.scatter(self._hands, block.terms, sum_block(block), self._chances, values)

        run_all(work, self._jobs[seat])

    def _one_rival(self, block: _Block, rival: int, reach: Floats) -> Floats:
        sweep = self._room.sweeps[rival]
        sweeps.gather(self._hands, block.terms, rival, reach, sweep)
        sweeps.sum_one_rival(self._hands, block.terms["relations"][0, rival], sweep)
        return sweep.sums

    def _as_if_independent(self, block: _Block, reach: Floats) -> Floats:
        sums = self._one_rival(block, 0, reach)
        sums *= self._one_rival(block, 1, reach)
        return sums

    def _two_rivals(
        self, block: _Block, products: sweeps.Products, reach: Floats, ratios: Floats | None
    ) -> Floats:
        room, used = self._room, slice(len(block.terms))
        cheap = None if ratios is None else self._as_if_independent(block, reach)[:, used].copy()
        one, other = room.sweeps
        for rival, sweep in enumerate(room.sweeps):
            sweeps.gather(self._hands, block.terms, rival, reach, sweep)
        relations = block.terms["relations"][0]
        sweeps.sum_two_rivals(
            self._hands, products, relations, (one, other), room.parts, room.stamps
        )
        if ratios is not None and cheap is not None:
            known = cheap > _NOISE * cheap.max(axis=0)
            ratios[block.number, :, used][known] = (one.sums[:, used][known] / cheap[known]).clip(
                0, 1
            )
        return one.sums

    def _cut_into_jobs(self, terms: Array) -> list[list[_Block]]:
        """Jobs that share no sequence of the seat's own, so that threads can run them."""
        terms = terms[np.argsort(terms["own"], kind="stable")]
        cuts = np.unique(np.searchsorted(terms["own"], terms["own"][::_TERMS_PER_JOB]))
        jobs = []
        for share in np.split(terms, cuts[1:]):
            job = []
            for relations in np.unique(share["relations"], axis=0):
                alike = share[(share["relations"] == relations).all(axis=1)]
                for start in range(0, len(alike), LANES):
                    job.append(_Block(self.num_blocks, alike[start : start + LANES]))
                    self.num_blocks += 1
            jobs.append(job)
        return jobs


@functools.cache
def _describe(classes: HandClasses) -> sweeps.Hands:
    levels = classes.levels
    admitted = np.empty((3, len(levels)), np.int64)
    admitted[ANY] = len(levels)
    admitted[BELOW] = np.searchsorted(levels, levels, side="left")
    admitted[AT_MOST] = np.searchsorted(levels, levels, side="right")
    signs = (-1.0) ** np.bitwise_count(classes.samples) / classes.orbits
    return sweeps.Hands(levels, classes.hand_orbits.astype(float), classes.subsets, signs, admitted)
