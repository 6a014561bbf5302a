"""The exact method: values and best responses as sums over every deal, at two and three seats."""

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from ferbl_agents.evaluation import costs
from ferbl_agents.evaluation.induction import (
    ESTIMATE,
    FIRST_SCORE,
    Answer,
    Induction,
    Observer,
    Responses,
    Task,
)
from ferbl_agents.evaluation.request import Request, shortage_of
from ferbl_agents.evaluation.result import EXACT, Exploitability
from ferbl_agents.policies.stored import StoredAgent
from ferbl_agents.policies.table import BYTES_PER_SEQUENCE
from ferbl_agents.ranges.tree_reach import Profile
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.match_tree import DealStart, match_tree
from ferbl_agents.tree.public_tree import tree_size
from ferbl_agents.tree.sequence_form import best_response, expected
from ferbl_agents.tree.subgame import Subgame
from ferbl_agents.tree.two_rivals import exact_terminal_values
from ferbl_env.arrays import Floats
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules

DESCRIPTION = "the exact method runs"
MAX_SEATS = 3


def obstacle(request: Request) -> str:
    """Return what stops this method, or nothing. The memory that is free plays no part."""
    rules = request.rules
    if request.has_bots:
        return "the exact method needs probabilities, and a bot only acts"
    if rules.players > MAX_SEATS:
        return f"the exact method covers 2 and {MAX_SEATS} seats, not {rules.players}"
    if rules.face_up:
        return "face-up cards have no one public tree"
    if (needed := _bytes(rules, costs.PLANNED_THREADS)) > request.memory:
        return (
            f"the exact method would need {costs.gigabytes(needed)} for a tree of "
            f"{costs.rounded(tree_size(rules).decisions)} decisions, above the limit of "
            f"{costs.gigabytes(request.memory)}; lower max_raise or max_raises, or raise --memory"
        )
    if too_large := costs.obstacle_to_tree(rules):
        return too_large
    if request.insists or (rules.deals == 1 and not request.strict):
        return ""
    if request.samples:
        return "--samples is given"
    if not request.allows(seconds := _seconds(rules, request.agents)):
        return f"the exact method would take about {costs.minutes(seconds)}"
    return ""


def least_bytes(request: Request) -> float:
    """Return the memory that this method needs with one thread."""
    return _bytes(request.rules, 1)


def run(request: Request) -> Iterator[Exploitability]:
    """Yield the one result, which comes at the very end."""
    rules, match = request.rules, match_tree(request.rules)
    profile = Profile(match, request.agents, np.float64)
    total, done = len(match.starts) * match.late_sequences.sum() * rules.players, 0

    def on_answer(task: Task) -> None:
        nonlocal done
        done += task.subgame.tree.num_sequences
        request.report(done / total, "")

    induction = Induction(profile, Sums(profile, request.observer), request.leak_weights)
    found = induction.run(_threads(rules, request.memory), on_answer)
    yield exact_result(request, found, found.agent())


def exact_result(request: Request, found: Responses, response: StoredAgent) -> Exploitability:
    values, gains = found.values[0].tolist(), np.maximum(found.upper - found.values[0], 0).tolist()
    return Exploitability(
        rules=request.rules,
        agents=request.names,
        exact=True,
        values=tuple(values),
        gains=tuple(gains),
        leaks=found.leaks,
        response=response,
        method=EXACT,
        gain_bounds=tuple((gain, gain) for gain in gains),
        nash_conv_bounds=(sum(gains), sum(gains)),
    )


def availability(request: Request) -> tuple[bool, str | None]:
    """Return whether `exact_values` can be had, and a sentence if only free memory is lacking."""
    if obstacle(request):
        return False, None
    shortage = shortage_of(least_bytes(request), "exact values")
    return shortage is None, shortage and shortage.words


def exact_values(rules: Rules, agents: Sequence[Agent]) -> Floats:
    """Return the values [seats] of `agents`, by seat, with no best response computed."""
    return values_ahead(rules, agents)[DealStart()] / rules.deals


def values_ahead(rules: Rules, agents: Sequence[Agent]) -> dict[DealStart, Floats]:
    """Return what the seats win from each start of a deal to the end of the match."""
    profile = Profile(match_tree(rules), agents, np.float64)
    induction = Induction(profile, Sums(profile, responds=False), None)
    induction.run(_threads(rules, costs.DEFAULT_MEMORY), lambda _: None)
    return {start: rows[-1] for start, rows in induction.ahead.items()}


class Sums:
    """Values subgames by a sum over every deal. Its one batch has no error but rounding.

    Unless it `responds`, it finds the agents' own values alone, and gives them in every row.
    """

    batches = 1

    def __init__(
        self, profile: Profile, observer: Observer | None = None, responds: bool = True
    ) -> None:
        self._profile, self._observer, self._responds = profile, observer, responds
        self._terminals = exact_terminal_values(profile.match.rules)

    def subgames(self, start: DealStart, leftover_values: Floats) -> Iterator[tuple[int, Subgame]]:
        match = self._profile.match
        for leaf in match.leaves.rows.tolist():
            yield leaf, self._profile.subgame(start, leaf, match.late(leaf))

    def answer(self, task: Task) -> Answer:
        subgame, position, payoffs = task.subgame, task.position, task.payoffs()
        values = self._terminals.values(subgame, position, payoffs[-1])
        if self._observer:
            self._observer(task, payoffs[-1], values, np.inf)
        own = expected(values, subgame.reach[subgame.tree.rows[position]], subgame.columns)
        if not self._responds:
            return Answer(np.tile(own, (FIRST_SCORE + 2, 1)))
        if len(payoffs) > 1:
            values = self._terminals.values(subgame, position, payoffs[ESTIMATE])
        choices = best_response(subgame.tree.own_decisions[position], values)
        rows = np.array([values[0], values[0], values[0], own])
        return Answer(rows, choices, values) if len(values) > 1 else Answer(rows)


def _seconds(rules: Rules, agents: Sequence[Agent]) -> float:
    match = match_tree(rules)
    sequences = len(match.starts) * match.late_sequences.sum()
    return float(costs.asking_seconds(rules, agents, sequences) + summing_seconds(rules, sequences))


def summing_seconds(rules: Rules, sequences: float) -> float:
    """Return the work of the sums over every deal, for a tree of so many sequences."""
    return sequences * len(hand_classes(rules).hands) * costs.SECONDS_AN_EXACT_ENTRY[rules.players]


def _bytes(rules: Rules, threads: int) -> float:
    """Return the memory for the trees, the response, and the subgames that are in work."""
    sequences, hands = tree_size(rules).sequences, len(hand_classes(rules).hands)
    needed = costs.BASE_BYTES + costs.THREE_SEAT_BYTES * (rules.players == MAX_SEATS)
    needed += sequences * (BYTES_PER_SEQUENCE + costs.BYTES_A_RESPONSE_ENTRY * hands)
    if costs.obstacle_to_tree(rules):  # its subgames cannot be listed
        return needed
    match = match_tree(rules)
    needed += (len(match.starts) - 1) * sequences * hands * costs.BYTES_A_LATER_RESPONSE_ENTRY
    in_work = np.sort(match.late_sequences)[-2 * threads :].sum() * hands
    return float(needed + in_work * costs.BYTES_AN_EXACT_ENTRY)


def _threads(rules: Rules, memory: float) -> int:
    return costs.threads_that_fit(functools.partial(_bytes, rules), memory)
