"""Which solver suits a game, within the memory at hand."""

from typing import NamedTuple

import numpy as np

from ferbl_agents.evaluation import methods
from ferbl_agents.evaluation.exact import MAX_SEATS
from ferbl_agents.evaluation.methods import AUTO, BASE_BYTES, gigabytes
from ferbl_agents.evaluation.result import BOUNDS, EXACT, SAMPLED
from ferbl_agents.solvers.cfr import widths_of
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.match_tree import match_tree
from ferbl_agents.tree.public_tree import tree_size
from ferbl_env.errors import InputError, unknown
from ferbl_env.rules import Rules

METHODS = (AUTO, EXACT, BOUNDS, SAMPLED)
# For each sequence and holding: regrets, averages and corrections, and an evaluation's copies.
_BYTES_AN_ENTRY = 23
_BYTES_A_SEQUENCE = 450  # of the tree, which all the deals of a match share
_LEAST_BY_CLASS = 3
_MOST_ENTRIES = 160_000_000  # by class, where crowded pots can go by level: more would be too slow


class SolverPlan(NamedTuple):
    most_by_class: int | None  # as `VectorCFR` takes it; None for Monte Carlo CFR
    words: str  # which solver runs, and why


def plan_solver(method: str, rules: Rules, memory: float) -> SolverPlan:
    """Return vector CFR with as much detail as fits, or else Monte Carlo CFR if `method` allows."""
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    if method == SAMPLED:
        return SolverPlan(None, "Monte Carlo CFR runs over buckets")
    if method == EXACT and rules.players > MAX_SEATS:
        raise InputError(f"the exact method covers 2 and {MAX_SEATS} seats, not {rules.players}")
    if rules.face_up:
        solver = "the exact method" if method == EXACT else "vector CFR"
        obstacle = f"{solver} does not cover face-up cards"
    elif not (obstacle := methods.obstacle_to_tree(rules)):
        most = _most_by_class(method, rules, memory)
        if (needed := _cost(rules, most)[0]) <= memory:
            crowded = f", and knows hands only by strength where more than {most} seats drew"
            return SolverPlan(most, "vector CFR runs" + crowded * (most < rules.players))
        obstacle = (
            f"vector CFR would need {gigabytes(needed)} for a tree of "
            f"{tree_size(rules).decisions:.3g} decisions, above the limit of {gigabytes(memory)}; "
            "lower max_raise, max_raises or deals, or raise --memory"
        )
    if method != AUTO:
        raise InputError(obstacle)
    return SolverPlan(None, f"{obstacle}; so Monte Carlo CFR runs over buckets")


def _most_by_class(method: str, rules: Rules, memory: float) -> int:
    """Return the most detail that is affordable, or else the least that is worth having."""
    if method == EXACT or is_measured_exactly(rules):
        return rules.players
    least = _LEAST_BY_CLASS if rules.deals == 1 else _LEAST_BY_CLASS - 1
    for most in range(rules.players, least, -1):
        needed, by_class = _cost(rules, most)
        if needed <= memory and by_class <= _MOST_ENTRIES:
            return most
    return least


def is_measured_exactly(rules: Rules) -> bool:
    """Return whether an exact evaluation is quick enough to follow a run of vector CFR."""
    return rules.players < MAX_SEATS or (rules.players == MAX_SEATS and rules.deals == 1)


def _cost(rules: Rules, most_by_class: int) -> tuple[float, float]:
    """Return the bytes that a run needs, and how many of its entries go by class."""
    match = match_tree(rules)
    sequences, widths = match.late_sequences * 1.0, widths_of(match, most_by_class)
    entries = len(match.starts) * sequences * widths
    tree = sequences.sum() * _BYTES_A_SEQUENCE + 32 * np.sort(sequences * widths)[-2:].sum()
    by_class = entries[widths == len(hand_classes(rules).hands)].sum()
    return float(2 * BASE_BYTES + tree + entries.sum() * _BYTES_AN_ENTRY), float(by_class)
