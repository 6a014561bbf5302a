"""Discounted CFR (Brown and Sandholm, 2019) on vectors over the public tree.

On four cards the strategy ignores which two came first, which loses nothing: counterfactual
values are the same for all six ways, and so are their regrets.

At three seats an exact iteration would take seconds. Iterations therefore let the two rivals
share cards, and correct each term by its ratio to the exact one, as of the last measurement.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np

from ferbl_agents.evaluation.exact import ExactResponse, ends_of
from ferbl_agents.policies.table import TableAgent
from ferbl_agents.storage.container import Stored
from ferbl_agents.threads import cores, run_all
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.public_tree import build_tree
from ferbl_env.arrays import Array, Floats
from ferbl_env.core import checked_seed
from ferbl_env.jit import inline, vector_kernel
from ferbl_env.rules import Rules

# Positive regrets, negative regrets and the average are discounted by these powers of time.
ALPHA, BETA, GAMMA = 1.5, 0.0, 2.0
SMALL_DECK = 16  # up to here rivals' cards clash too often to ignore, and exact sums are cheap
_NEGLIGIBLE = 1e-100  # regrets that decayed further would reach the slow subnormal floats
_START_SPREAD, _START_REGRET = 2.0, 0.3  # of a random start: its logits, and its weight in visos


class Vectors(NamedTuple):
    """Each is [sequences, classes], for the decisions on two cards or for those on four."""

    regrets: Floats
    average: Floats  # reach, summed with weights over iterations
    reach: Floats
    values: Floats


class VectorCFR:
    """Starts with all actions equally likely, or with a random strategy drawn from `seed`.

    Different starts can end at different equilibria. To `restore` a run, give its seed again.
    """

    KIND = "discounted CFR"

    def __init__(self, rules: Rules, seed: int | None = None) -> None:
        self.rules, self.iterations = rules, 0
        # A random start counts as an iteration, or the first discount would wipe it out.
        self._head_start = int(seed is not None)
        self._tree, self._classes, self._ends = (
            build_tree(rules),
            hand_classes(rules),
            ends_of(rules),
        )
        self._early = _new_vectors(self._tree.num_early_sequences, len(self._classes.pairs))
        self._late = _new_vectors(self._tree.num_sequences, len(self._classes.hands))
        estimating = rules.players > 2 and self._classes.deck_size > SMALL_DECK
        self._ratios = self._ends.new_ratios() if estimating else None
        self.measuring_interval = 50 if estimating else 20
        if seed is not None:
            self._draw_start(np.random.default_rng(checked_seed(seed)))
        self._play_regrets()

    def iterate(self) -> None:
        """Update each seat in turn against the others' current strategies."""
        self.iterations += 1
        for seat in range(self.rules.players):
            if self._ratios is None:
                self._ends.add_values(seat, self._late.reach, self._late.values)
            else:
                self._ends.add_estimates(seat, self._late.reach, self._late.values, self._ratios)
            self._update_regrets(seat)
            self._update_reach(seat, self.iterations**GAMMA)

    def agent(self) -> TableAgent:
        """The average strategy."""
        tree, split = self._tree, self._tree.num_early_sequences
        early = np.zeros(self._early.average.shape, np.float32)
        late = np.zeros((tree.num_sequences - split, len(self._classes.hands)), np.float32)
        average = TableAgent(self.rules, self._early.average, self._late.average[split:])
        for decision, (_, _, start, stop) in enumerate(tree.decisions.tolist()):
            rows = early[start:stop] if start < split else late[start - split : stop - split]
            rows[:] = average.strategy(decision)
        return TableAgent(self.rules, early, late)

    def measure(self, agent: TableAgent) -> ExactResponse:
        """The exact response to the average. A scheduled one also refreshes the correction."""
        scheduled = self.iterations % self.measuring_interval == 0
        ratios = self._ratios if scheduled else None
        return ExactResponse(self.rules, [agent] * self.rules.players, ratios=ratios)

    def state(self) -> dict[str, Array]:
        return {
            "early_regrets": self._early.regrets,
            "early_average": self._early.average,
            "late_regrets": self._late.regrets,
            "late_average": self._late.average,
            **({} if self._ratios is None else {"ratios": self._ratios}),
        }

    def restore(self, stored: Stored) -> None:
        for name, array in self.state().items():
            array[:] = stored.array(name, array.shape)
        self._play_regrets()

    def _draw_start(self, rng: np.random.Generator) -> None:
        """Give each action a random appeal, which rises or falls with the hand's strength.

        Noise drawn for each hand apart would average out, and look alike to rivals in every start.
        """
        tree, classes = self._tree, self._classes
        chances = classes.hand_chances
        heights = 2 * classes.levels / max(classes.levels[-1], 1) - 1
        pair_chances = classes.project(chances)
        early = self._early, pair_chances, classes.project(chances * heights) / pair_chances
        late = self._late, chances, heights
        for decision, (_, _, start, stop) in enumerate(tree.decisions.tolist()):
            vectors, chance, height = early if decision < tree.num_early else late
            appeal, slope = rng.normal(0, _START_SPREAD, (2, stop - start, 1))
            weights = np.exp(appeal + slope * height)
            vectors.regrets[start:stop] = _START_REGRET * chance * weights / weights.sum(axis=0)

    def _play_regrets(self) -> None:
        for seat in range(self.rules.players):
            self._update_reach(seat, 0.0)

    def _update_regrets(self, seat: int) -> None:
        early, late = (self._tree.decisions[numbers] for numbers in self._tree.of_seat(seat))
        past = self._head_start + self.iterations - 1
        keep = (past**ALPHA / (past**ALPHA + 1), past**BETA / (past**BETA + 1))
        run_all(lambda span: _back_up(late, self._late, *span, keep, _scratch(span)), self._spans())
        for sequence in self._early_sequences(seat):
            self._early.values[sequence] = self._classes.project(self._late.values[sequence])
            self._late.values[sequence] = 0
        span = (0, len(self._classes.pairs))
        _back_up(early, self._early, *span, keep, _scratch(span))

    def _update_reach(self, seat: int, weight: float) -> None:
        early, late = (self._tree.decisions[numbers] for numbers in self._tree.of_seat(seat))
        span, own = (0, len(self._classes.pairs)), self._early_sequences(seat)
        _push_down(early, self._early, *span, weight, _scratch(span))
        self._late.reach[own] = self._classes.lift(self._early.reach[own])
        run_all(
            lambda span: _push_down(late, self._late, *span, weight, _scratch(span)), self._spans()
        )

    def _early_sequences(self, seat: int) -> Array:
        return np.flatnonzero(self._tree.owners[: self._tree.num_early_sequences] == seat)

    def _spans(self) -> list[tuple[int, int]]:
        """The classes of hands, cut up for the cores. No class's update reads another's."""
        bounds = np.linspace(0, len(self._classes.hands), cores() + 1).astype(int).tolist()
        return list(itertools.pairwise(bounds))


def _new_vectors(sequences: int, classes: int) -> Vectors:
    shape = (sequences, classes)
    return Vectors(np.zeros(shape), np.zeros(shape), np.ones(shape), np.zeros(shape))


def _scratch(span: tuple[int, int]) -> tuple[Floats, Floats]:
    return np.empty(span[1] - span[0]), np.empty(span[1] - span[0])


@inline
def _sum_positive(regrets: Floats, decision: Any, low: int, high: int, totals: Floats) -> None:
    totals[:] = 0
    for sequence in range(decision.start, decision.stop):
        row = regrets[sequence, low:high]
        for hand in range(len(totals)):
            totals[hand] += max(row[hand], 0.0)


@inline
def _matched(regret: float, total: float, uniform: float) -> float:
    """Regret matching: an action's probability."""
    return max(regret, 0.0) / total if total > 0 else uniform


@vector_kernel
def _back_up(
    decisions: Array,
    vectors: Vectors,
    low: int,
    high: int,
    keep: tuple[float, float],
    scratch: tuple[Floats, Floats],
) -> None:
    """From the last decision to the first: add to the regrets, and use up the values."""
    totals, expected = scratch
    for decision in decisions[::-1]:
        _sum_positive(vectors.regrets, decision, low, high, totals)
        uniform, expected[:] = 1 / (decision.stop - decision.start), 0
        for sequence in range(decision.start, decision.stop):
            regrets, values = (
                vectors.regrets[sequence, low:high],
                vectors.values[sequence, low:high],
            )
            for hand in range(len(totals)):
                expected[hand] += _matched(regrets[hand], totals[hand], uniform) * values[hand]
        for sequence in range(decision.start, decision.stop):
            regrets, values = (
                vectors.regrets[sequence, low:high],
                vectors.values[sequence, low:high],
            )
            for hand in range(len(totals)):
                kept = regrets[hand] * (keep[0] if regrets[hand] > 0 else keep[1])
                kept = kept if abs(kept) > _NEGLIGIBLE else 0.0
                regrets[hand], values[hand] = kept + values[hand] - expected[hand], 0.0
        above = vectors.values[decision.parent, low:high]
        for hand in range(len(totals)):
            above[hand] += expected[hand]


@vector_kernel
def _push_down(
    decisions: Array,
    vectors: Vectors,
    low: int,
    high: int,
    weight: float,
    scratch: tuple[Floats, Floats],
) -> None:
    """From the first decision to the last: set the reach by the regrets, and average it."""
    totals = scratch[0]
    for decision in decisions:
        _sum_positive(vectors.regrets, decision, low, high, totals)
        uniform, above = (
            1 / (decision.stop - decision.start),
            vectors.reach[decision.parent, low:high],
        )
        for sequence in range(decision.start, decision.stop):
            regrets, reach = vectors.regrets[sequence, low:high], vectors.reach[sequence, low:high]
            average = vectors.average[sequence, low:high]
            for hand in range(len(totals)):
                reach[hand] = above[hand] * _matched(regrets[hand], totals[hand], uniform)
                average[hand] += weight * reach[hand]
