"""The exact method with face-up cards, at two seats: a sum over every board and every deal."""

import dataclasses
import functools
import math
from collections.abc import Iterator

import numpy as np

from ferbl_agents.evaluation import costs
from ferbl_agents.evaluation.induction import Induction
from ferbl_agents.evaluation.leaks import costliest
from ferbl_agents.evaluation.methods import exact
from ferbl_agents.evaluation.methods.face_up_sums import FaceUpSums
from ferbl_agents.evaluation.methods.sampled import fit_with_early_results
from ferbl_agents.evaluation.request import MIN_DEALS, Request
from ferbl_agents.evaluation.result import Exploitability
from ferbl_agents.policies.declarations import answers_for_all_hands
from ferbl_agents.progress import part_of
from ferbl_agents.ranges.boards import SEATS, num_boards
from ferbl_agents.ranges.tree_reach import Profile
from ferbl_agents.tree.hand_classes import NUM_ORDERS
from ferbl_agents.tree.match_tree import match_tree
from ferbl_agents.tree.public_tree import tree_size
from ferbl_env.rules import Rules

DESCRIPTION = "the exact method runs over every two pairs that can lie face up"
_FITTING = 0.02  # of the work, for the response that can be stored
_LEAST_FITTING = 0.15  # of a usual measurement's work, since a small deck needs deals too


def obstacle(request: Request) -> str:
    """Return what stops this method, or nothing. The memory that is free plays no part."""
    rules = request.rules
    if request.has_bots:
        return exact.obstacle(request)
    if rules.players > SEATS:
        return f"with face-up cards the exact method covers {SEATS} seats, not {rules.players}"
    if too_large := costs.obstacle_to_tree(_betting_of(rules)):
        return too_large
    if (needed := _bytes(rules, costs.PLANNED_THREADS)) > request.memory:
        advice = "lower max_raise or max_raises, or raise --memory"
        return f"the exact method would need {costs.above_limit(needed, request.memory)}; {advice}"
    if request.samples and not request.insists:
        return "--samples is given"
    patience = 1 if request.minutes or request.strict else costs.FACE_UP_PATIENCE
    if not request.allows((seconds := _seconds(request)) / patience):
        return f"the exact method would take about {costs.minutes(seconds)}"
    return ""


def least_bytes(request: Request) -> float:
    """Return the memory that this method needs with one thread."""
    return _bytes(request.rules, 1)


def run(request: Request) -> Iterator[Exploitability]:
    """Fit a sampled response, since the best one is far too large to keep, and then sum.

    The exact result comes at the very end.
    """
    rules, match, report = request.rules, match_tree(request.rules), request.report
    work = _FITTING * min(_seconds(request), costs.FACE_UP_PATIENCE * costs.DEFAULT_SECONDS)
    work = max(work, _LEAST_FITTING * min(request.seconds, costs.DEFAULT_SECONDS))
    deals = max(int(work * costs.FITTED_DEALS_A_SECOND) * (not request.brief), SEATS * MIN_DEALS)
    rng = np.random.default_rng(request.seed)
    response = yield from fit_with_early_results(request, deals, rng, part_of(report, 0, _FITTING))

    profile, total, done = Profile(match, request.agents, np.float64), num_boards(rules), 0

    def on_board() -> None:
        nonlocal done
        done += 1
        report(_FITTING + (1 - _FITTING) * done / total / len(match.starts), "")

    chances = request.leak_weights
    threads = costs.threads_that_fit(functools.partial(_bytes, rules), request.memory)
    sums = FaceUpSums(profile, exact.Sums(profile).answer, chances, threads, on_board)
    found = Induction(profile, sums, chances).run(threads, lambda _: None)
    result, leaks = exact.exact_result(request, found, response), sums.leaks.costliest()
    yield dataclasses.replace(result, leaks=costliest(found.leaks, leaks), seed=request.seed)


def _betting_of(rules: Rules) -> Rules:
    """Return the rules with the same betting and no face-up cards, whose tree can be counted."""
    return rules.replace(face_up=False)


def _hidden_pairs(rules: Rules) -> int:
    return math.comb(rules.ranks * rules.suits - 2 * SEATS, 2)


def _seconds(request: Request) -> float:
    rules, match = request.rules, match_tree(_betting_of(request.rules))
    size, pairs = tree_size(match.rules), _hidden_pairs(rules)
    showing = np.count_nonzero(match.leaves.drawn) * NUM_ORDERS * pairs
    questions = sum(
        size.decisions / SEATS * costs.questions_a_decision(agent, rules) + showing
        for agent in request.agents
        if not answers_for_all_hands(agent)
    )
    a_board = costs.SECONDS_A_BOARD + size.sequences * pairs * costs.SECONDS_A_FACE_UP_ENTRY
    a_board += questions * costs.SECONDS_A_QUESTION
    return float(len(match.starts) * num_boards(rules) * a_board)


def _bytes(rules: Rules, threads: int) -> float:
    size = tree_size(_betting_of(rules))
    leaves = np.count_nonzero(match_tree(_betting_of(rules)).leaves.drawn)
    in_work = threads * size.sequences * _hidden_pairs(rules) * costs.BYTES_A_FACE_UP_ENTRY
    return float(costs.BASE_BYTES + leaves * costs.BYTES_A_FACE_UP_LEAF + in_work)
