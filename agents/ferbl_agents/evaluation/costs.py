"""The table of costs: the time and the memory that measuring takes.

Time is counted as *work*: seconds of one ordinary core, as the constants here estimate them. No
plan rests on a timing or on the number of cores, so one seed gives one result on any computer.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from ferbl_agents.memory import GIGABYTE, usable_memory
from ferbl_agents.policies.declarations import Dependence, answers_for_all_hands, dependence_of
from ferbl_agents.policies.mixtures import is_mixture, members_of
from ferbl_agents.policies.table import TableAgent
from ferbl_agents.tree.hand_classes import NUM_ORDERS, hand_classes
from ferbl_agents.tree.match_tree import match_tree
from ferbl_agents.tree.public_tree import tree_size
from ferbl_env.arrays import Array, Bools, Floats
from ferbl_env.errors import positive_number
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules
from ferbl_env.threads import cores

# What a measurement gets, unless it asks for something else.
DEFAULT_SECONDS = 60.0  # of work
DEFAULT_MEMORY = 4.0 * GIGABYTE
FITTED_DEALS_A_SECOND = 20_000  # of that work, over all seats, for the sampled response
FITTED_DEALS_A_SECOND_WITH_BOTS = 1000
VALUED_DEALS, VALUED_DEALS_WITH_BOTS = 1_000_000, 20_000  # for `values` that are not exact
FACE_UP_PATIENCE = 80  # times that work is worth spending on an exact result with face-up cards
# Every plan leaves room for so many threads. How many really run changes no figure.
PLANNED_THREADS = 2

# Time, in seconds. An entry is one sequence of a tree with one class of hands.
SECONDS_A_QUESTION = 2e-6  # to an agent, which keeps a second core waiting
SECONDS_A_MOVE = 2.5e-6  # of a rollout
SECONDS_AN_EXACT_ENTRY = {2: 2e-8, 3: 2e-6}  # by the number of seats
SECONDS_A_BOARD, SECONDS_A_FACE_UP_ENTRY = 3e-3, 6e-8  # of the exact method, at two seats
SECONDS_AN_ENTRY = 2e-8  # in all the batches of a round of bounds, or in one search
SECONDS_A_TASK = 3e-3  # of a round of bounds
SECONDS_A_SAMPLED_DEAL = 1.2e-5  # with two sizes of bet
SECONDS_A_SEARCH = 0.015  # before its questions and entries
SECONDS_A_PLANNED_DECISION = 1e-4  # before its questions
LEAST_SECONDS_TO_PLAN = 0.03  # for each seat, in one position's response to one deal
LEAST_SECONDS_TO_SEARCH = 1.2  # for each seat; with less, the fewest searches would far overrun

# Memory, in bytes.
BASE_BYTES = 0.3 * GIGABYTE  # Python, numpy and compiled code
THREE_SEAT_BYTES = 0.3 * GIGABYTE  # the tables of the exact method
THREAD_BYTES = 4e6  # the answers that wait behind each further thread
BYTES_A_RESPONSE_ENTRY = 3  # a choice, and its copies on the way into a table
BYTES_A_LATER_RESPONSE_ENTRY = 2  # for each further start of a deal
BYTES_AN_EXACT_ENTRY = 24  # of a subgame that is in work, or waits for a thread
BYTES_A_FACE_UP_LEAF, BYTES_A_FACE_UP_ENTRY = 14e6, 150  # the latter for each thread
BYTES_A_REACH, BYTES_AN_ASKED_KIND = 4, 12  # the latter for each thread
BYTES_A_COVERED_SEQUENCE = 300
BYTES_A_SAMPLED_ENTRY, BYTES_A_CROWDED_ENTRY = 20, 4  # for each thread
BYTES_A_FITTED_ACTION = 50
BYTES_A_PLANNED_SEQUENCE = 20_000

# Sizes.
SEQUENCES_A_DECISION = 2.6
QUESTIONS_FOR_ALL_HANDS = 20  # take as long as one answer of a range network for every hand
CROWDED_SEQUENCES = 5000  # in a larger subgame, the response knows hands only by their level
RARE_START = 0.01  # and so it does in a deal whose start is less likely than this
MAX_EARLY_DECISIONS = 10_000  # of one deal, since the tree on two cards is never skipped
MAX_MATCH_DECISIONS = 1_000_000  # of each deal of a match, where nothing is skipped
MAX_STARTS = 20_000
MAX_SEARCHED_DECISIONS, MAX_SEARCHED_QUESTIONS = 1500, 200_000  # in one search
# Of the tree on which the moves at a spot are valued. A larger one gives way to playouts.
MAX_VALUED_DECISIONS, MAX_VALUED_QUESTIONS = 20_000, 150_000
EXACT_VALUING_SECONDS, VALUING_SECONDS = 30.0, 2.0  # of exact work: in a whole game, and a subgame
MAX_SAMPLED_ROUND_DECISIONS = 400  # in a last round, unless the agent is a table
MAX_VALUED_HANDS = 5  # hidden hands of four cards, as more would seldom be dealt without a clash
PLAYED_MOVES_A_HAND, PLAYED_MOVES_A_GRID = 100_000, 600_000
MOVES_A_LIVE_SEAT = 3  # in a playout


def memory_allowed(given: float | None) -> float:
    """Return the bytes that a user's gigabytes allow, whether or not so many are free."""
    return DEFAULT_MEMORY if given is None else positive_number("memory", given) * GIGABYTE


def threads_that_fit(needed_bytes: Callable[[int], float], allowed: float) -> int:
    """Return how many threads to run: one a core, as far as they fit in what is allowed and free.

    `needed_bytes` gives the memory of the whole work with so many threads.
    """
    limit = min(allowed, usable_memory())
    for threads in range(cores(), 1, -1):
        if needed_bytes(threads) + (threads - PLANNED_THREADS) * THREAD_BYTES <= limit:
            return threads
    return 1


def obstacle_to_tree(rules: Rules) -> str:
    """Return why the match's public tree cannot be laid out at all, or nothing if it can."""
    if rules.face_up:
        return "face-up cards have no public tree that is small enough to cover"
    if rules.deals > 1 and tree_size(rules, MAX_MATCH_DECISIONS).decisions > MAX_MATCH_DECISIONS:
        return f"each deal of the match has more than {MAX_MATCH_DECISIONS:,} decisions"
    if (early := tree_size(rules).early_decisions) > MAX_EARLY_DECISIONS:
        return f"the betting on two cards alone has {rounded(early)} decisions"
    if match_tree(rules).count_starts(MAX_STARTS) > MAX_STARTS:
        return f"a deal can start in more than {MAX_STARTS:,} ways; lower deals"
    return ""


def questions_a_decision(agent: Agent, rules: Rules) -> int:
    """Return how many hands an agent is asked about at a decision on four cards."""
    classes, dependence = hand_classes(rules), dependence_of(agent, rules)
    orders = NUM_ORDERS if dependence is Dependence.DRAW_ORDER else 1
    if is_mixture(agent):
        return sum(questions_a_decision(member, rules) for member, _ in members_of(agent))
    if answers_for_all_hands(agent):
        return QUESTIONS_FOR_ALL_HANDS
    if rules.face_up:
        return math.comb(classes.deck_size - 4, 2) * orders
    if dependence is Dependence.STRENGTH or isinstance(agent, TableAgent):  # read, and not asked
        return classes.num_levels
    return len(classes.hands) * orders


def asking_seconds(rules: Rules, agents: Sequence[Agent], sequences: Array) -> Floats:
    """Return the work of asking the agents about trees with these numbers of sequences."""
    questions = np.mean([questions_a_decision(agent, rules) for agent in agents])
    return np.asarray(sequences / SEQUENCES_A_DECISION * questions * SECONDS_A_QUESTION)


def responds_by_level(sequences: Array | int, chance: Floats | float) -> Bools:
    """Return where the response knows only its level, given how likely the deal's start is."""
    return np.asarray((sequences > CROWDED_SEQUENCES) | (chance < RARE_START))


def covering_seconds(rules: Rules, sequences: Array) -> Floats:
    """Return the work that such subgames take in each round of bounds, before any deal."""
    classes = hand_classes(rules)
    entries = np.minimum(sequences, CROWDED_SEQUENCES) * len(classes.hands)
    entries += sequences * rules.players * classes.num_levels / 2
    return np.asarray(entries * SECONDS_AN_ENTRY + rules.players * SECONDS_A_TASK)


def holds_reach(rules: Rules, agents: Sequence[Agent]) -> bool:
    """Return whether the bounds keep the agents' answers, as they do unless those come at once."""
    slow = [agent for agent in agents if not answers_for_all_hands(agent)]
    is_by_level = all(dependence_of(agent, rules) is Dependence.STRENGTH for agent in slow)
    return len(slow) == len(agents) or not is_by_level


def covering_bytes(
    rules: Rules, agents: Sequence[Agent], sequences: Array, chance: Floats | float = 1.0
) -> tuple[Floats, Floats]:
    """Return the memory that such subgames take: throughout the bounds, and in a thread."""
    levels, hands = hand_classes(rules).num_levels, len(hand_classes(rules).hands)
    by_level = all(dependence_of(agent, rules) is Dependence.STRENGTH for agent in agents)
    crowded = responds_by_level(sequences, chance)
    reach = BYTES_A_REACH * (levels if by_level else hands)
    response = BYTES_A_RESPONSE_ENTRY * np.where(crowded, levels, hands)
    in_thread = hands * np.where(crowded, BYTES_A_CROWDED_ENTRY, BYTES_A_SAMPLED_ENTRY)
    if not holds_reach(rules, agents):
        reach, in_thread = 0, in_thread + BYTES_AN_ASKED_KIND * hand_classes(rules).num_kinds
    return sequences * (reach + response + BYTES_A_COVERED_SEQUENCE), sequences * in_thread


def least_seconds_to_plan(rules: Rules) -> float:
    """Return the least work that gives every position a response to one deal."""
    return LEAST_SECONDS_TO_PLAN * rules.players**2


def fitting_bytes(rules: Rules) -> int:
    """Return the most that a fitted response's buckets grow by, for one more deal a seat."""
    return rules.players * (rules.num_actions + 4) * BYTES_A_FITTED_ACTION


def gigabytes(size: float) -> str:
    return f"{rounded(size / GIGABYTE)} GB"


def above_limit(needed: float, limit: float) -> str:
    return f"{gigabytes(needed)}, above the limit of {gigabytes(limit)}"


def minutes(seconds: float) -> str:
    """Return about how long so much work takes, in words."""
    return f"{math.ceil(seconds / 60 / PLANNED_THREADS):,} min"


def rounded(number: float) -> str:
    return f"{number:,.0f}" if 100 <= number < 1e12 else f"{number:.3g}"
