"""Which solver suits a game, within the memory that is allowed.

The memory that is free matters only if that plan does not fit in it, and the plan then says so.
The number of cores decides only how many threads run, which changes no figure.
"""

from typing import NamedTuple

import numpy as np

from ferbl_agents.evaluation import costs
from ferbl_agents.evaluation.costs import BASE_BYTES, gigabytes
from ferbl_agents.evaluation.methods import sampled
from ferbl_agents.evaluation.methods.exact import MAX_SEATS
from ferbl_agents.evaluation.request import Request, shortage_of
from ferbl_agents.evaluation.result import AUTO, BOUNDS, EXACT, SAMPLED
from ferbl_agents.solvers.cfr import widths_of
from ferbl_agents.solvers.mccfr import bytes_per_row
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.match_tree import match_tree
from ferbl_agents.tree.public_tree import tree_size
from ferbl_env.errors import InputError, unknown
from ferbl_env.rules import Rules

METHODS = (AUTO, EXACT, BOUNDS, SAMPLED)
# For each sequence and holding: regrets, averages and corrections, and an evaluation's copies.
_BYTES_AN_ENTRY = 23
_BYTES_OF_RIVALS = 8  # a restricted response adds two strategies, and has no corrections
_BYTES_A_SEQUENCE = 450  # of the tree, which all the deals of a match share
_LEAST_BY_CLASS = 3
_MOST_ENTRIES = 160_000_000  # by class, where crowded pots can go by level: more would be too slow
_BYTES_IN_A_THREAD = 32  # for each entry of the subgame that it works on
_MOST_BUCKETS = 8_000_000
_BUCKETS_SHARE = 1 / 3  # of the memory; copies and responses take the rest


class SolverPlan(NamedTuple):
    """A plan is for vector CFR if it has `most_by_class`, and otherwise for Monte Carlo CFR."""

    words: str  # which solver runs, and why
    needed_bytes: float
    most_by_class: int | None = None  # this and `threads` are as `VectorCFR` takes them
    threads: int = 1
    buckets: int = 0  # the most that Monte Carlo CFR keeps
    memory_shortage: str | None = None


def plan_solver(
    method: str, rules: Rules, memory: float, is_restricted: bool = False
) -> SolverPlan:
    """Return the plan for so many bytes of `memory`, or else for those that are free."""
    usual = _plan(method, rules, memory, is_restricted)
    if (shortage := shortage_of(usual.needed_bytes, "the usual solver")) is None:
        return usual
    plan, words = shortage.replan(lambda free: _plan(method, rules, free, is_restricted), "solver")
    return plan._replace(memory_shortage=words)


def _plan(method: str, rules: Rules, memory: float, is_restricted: bool) -> SolverPlan:
    """Return vector CFR with as much detail as fits, or else Monte Carlo CFR if `method` allows."""
    if method not in METHODS:
        raise unknown("method", method, METHODS)
    if method == SAMPLED and is_restricted:
        raise InputError("a restricted Nash response needs vector CFR, and not the method sampled")
    if method == SAMPLED:
        return _monte_carlo("Monte Carlo CFR runs over buckets", rules, memory)
    if method == EXACT and rules.players > MAX_SEATS:
        raise InputError(f"the exact method covers 2 and {MAX_SEATS} seats, not {rules.players}")
    if rules.face_up:
        solver = "the exact method" if method == EXACT else "vector CFR"
        obstacle = f"{solver} does not cover face-up cards"
    elif not (obstacle := costs.obstacle_to_tree(rules)):
        entry = _BYTES_AN_ENTRY + _BYTES_OF_RIVALS * is_restricted
        most = _most_by_class(method, rules, memory, entry)
        if (cost := _cost(rules, most, entry)).planned_bytes <= memory:
            crowded = f", and knows hands only by strength where more than {most} seats drew"
            words = "vector CFR runs" + crowded * (most < rules.players)
            threads = costs.threads_that_fit(cost.bytes_with, memory)
            return SolverPlan(words, cost.planned_bytes, most, threads)
        obstacle = (
            f"vector CFR would need {gigabytes(cost.planned_bytes)} for a tree of "
            f"{tree_size(rules).decisions:.3g} decisions, above the limit of {gigabytes(memory)}; "
            "lower max_raise, max_raises or deals, or raise --memory"
        )
    if is_restricted:
        raise InputError(f"a restricted Nash response needs vector CFR, and {obstacle}")
    if method != AUTO:
        raise InputError(obstacle)
    return _monte_carlo(f"{obstacle}; so Monte Carlo CFR runs over buckets", rules, memory)


def _monte_carlo(words: str, rules: Rules, memory: float) -> SolverPlan:
    row_bytes = bytes_per_row(rules.num_actions) / _BUCKETS_SHARE
    buckets = int(min(_MOST_BUCKETS, (memory - BASE_BYTES) / row_bytes))
    if buckets < 1 or sampled.obstacle(Request(rules, (), 0, memory=memory)):
        raise InputError(
            f"Monte Carlo CFR and its measurement could need more than {gigabytes(memory)}; "
            "lower max_raise, or raise --memory"
        )
    return SolverPlan(words, BASE_BYTES + buckets * row_bytes, buckets=buckets)


def _most_by_class(method: str, rules: Rules, memory: float, entry_bytes: int) -> int:
    """Return the most detail that is affordable, or else the least that is worth having."""
    if method == EXACT or is_measured_exactly(rules):
        return rules.players
    least = _LEAST_BY_CLASS if rules.deals == 1 else _LEAST_BY_CLASS - 1
    for most in range(rules.players, least, -1):
        cost = _cost(rules, most, entry_bytes)
        if cost.planned_bytes <= memory and cost.entries_by_class <= _MOST_ENTRIES:
            return most
    return least


def is_measured_exactly(rules: Rules) -> bool:
    """Return whether an exact evaluation is quick enough to follow a run of vector CFR."""
    return rules.players < MAX_SEATS or (rules.players == MAX_SEATS and rules.deals == 1)


class _Cost(NamedTuple):
    planned_bytes: float  # with the threads that every plan leaves room for
    thread_bytes: float  # for each further one
    entries_by_class: float

    def bytes_with(self, threads: int) -> float:
        return self.planned_bytes + (threads - costs.PLANNED_THREADS) * self.thread_bytes


def _cost(rules: Rules, most_by_class: int, entry_bytes: int) -> _Cost:
    match = match_tree(rules)
    sequences, widths = match.late_sequences * 1.0, widths_of(match, most_by_class)
    entries = len(match.starts) * sequences * widths
    in_threads = _BYTES_IN_A_THREAD * np.sort(sequences * widths)[-costs.PLANNED_THREADS :]
    tree = sequences.sum() * _BYTES_A_SEQUENCE + in_threads.sum()
    return _Cost(
        planned_bytes=float(2 * BASE_BYTES + tree + entries.sum() * entry_bytes),
        thread_bytes=float(in_threads.max()),
        entries_by_class=float(entries[widths == len(hand_classes(rules).hands)].sum()),
    )
