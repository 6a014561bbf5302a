"""Search at play time: a blueprint for the early decisions, and CFR for the last round.

This follows Brown and Sandholm (2019), "Superhuman AI for multiplayer poker". The search is unsafe
in their sense, since it trusts the ranges that the blueprint implies. Where a crowded round is cut
short, its leaves are showdowns, and not continuations of the blueprint.
"""

import functools
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ferbl_agents.expert.rounds import RoundSolution, solve_round
from ferbl_agents.policies.dominated import replace_dominated
from ferbl_agents.policies.observations import (
    checked_inputs,
    held_cards,
    held_pairs,
    hidden_cards,
    in_last_round,
)
from ferbl_agents.policies.table import decision_keys
from ferbl_agents.ranges.line import Line, doubted, in_every_order
from ferbl_agents.ranges.tree_reach import hands_of, holdings_at
from ferbl_agents.tree.hand_classes import hand_classes, pair_numbers
from ferbl_agents.tree.holdings import Holdings
from ferbl_agents.tree.match_tree import DealStart
from ferbl_agents.tree.shared_cards import SharedCards
from ferbl_env.arrays import Bools, Floats, Ints
from ferbl_env.cards import HAND_SIZE, NUM_PAIRS, NUM_SUITS
from ferbl_env.core import BETTING, Batch, public_tables
from ferbl_env.layout import observation_layout
from ferbl_env.policy import Agent
from ferbl_env.rules import CALL, PASS, Rules

DOUBT = 0.01  # the share of a move's range that is taken to be any hand at all
# In a crowded pot it weighs these actions, and the largest raise.
_USUAL_ACTIONS = sum(1 << action for action in (PASS, *(CALL + size for size in (0, 1, 2, 4, 8))))
_KEPT_SOLUTIONS = 512
_MANY_ROUNDS = 300  # with face-up cards, of one call, above which it warns


class _History(NamedTuple):
    """A deal's public course, as a cache's key. Its cards are stand-ins, but for face-up ones."""

    start: DealStart
    cards: bytes
    actions: tuple[int, ...]
    early: int  # how many of them came before the last round

    def table(self, rules: Rules) -> Batch:
        by_position = np.frombuffer(self.cards, np.int8).reshape(1, rules.players, HAND_SIZE)
        table = Batch.on_cards(rules, np.roll(by_position, self.start.deal, axis=1), *self.start)
        for action in self.actions:
            table.act(table.rows, [action])
        return table


class _Solved(NamedTuple):
    solution: RoundSolution
    holdings: Holdings
    ranges: Floats  # at its root


class _Place(NamedTuple):
    """A decision in a solution's tree, and the sequences that lead there from the root."""

    solved: _Solved
    node: int = 0
    path: tuple[int, ...] = ()


class SearchAgent:
    """Plays `blueprint` until the last round, and then one solution of that round.

    Only in a crowded pot, whose tree lacks some raises, does it solve again: where a rival makes
    one of those, and where it could make one itself. Its answers depend on the observation alone.
    """

    ignores_draw_order = True

    def __init__(self, rules: Rules, blueprint: Agent) -> None:
        self.rules, self.blueprint = rules, blueprint
        self._model, self._refines = SharedCards(), True
        self._solved = functools.lru_cache(_KEPT_SOLUTIONS)(self._solve)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.rules, self.blueprint)

    def lookahead(self, table: Batch) -> Agent:
        """Return an agent that is quick enough to play this table's deal out many times."""
        if table.phases[0] != BETTING:
            return self.blueprint
        quick = SearchAgent(self.rules, self.blueprint)
        quick._solved, quick._refines = self._solved, False
        return quick

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        observations, masks = checked_inputs(self.rules, observations, masks)
        late = in_last_round(self.rules, observations)
        answers = np.zeros(masks.shape)
        if not late.all():
            answers[~late] = self.blueprint.probabilities(observations[~late], masks[~late])
        if late.any():
            found = self._search(_with_public_suits(self.rules, observations[late]))
            replace_dominated(self.rules, observations[late], masks[late], found)
            answers[late] = found
        return np.asarray(answers / answers.sum(axis=1, keepdims=True))

    def _search(self, observations: Floats) -> Floats:
        rules, keys = self.rules, decision_keys(self.rules, observations)
        _, firsts, counts = np.unique(keys, return_index=True, return_counts=True)
        groups = np.split(np.argsort(keys, kind="stable"), counts.cumsum()[:-1])
        tables = public_tables(rules, observations[firsts])
        if rules.face_up and len(np.unique(tables.face_up, axis=0)) > _MANY_ROUNDS:
            warnings.warn(
                "expert-search solves a round for each deal with face-up cards, at a few deals a "
                "second, so this may take hours; ask for fewer deals, or use expert",
                stacklevel=1,
            )
        histories = list(_histories_of(tables))
        answers = np.zeros((len(observations), rules.num_actions))
        # Sorting brings each round's histories together, while its solution is in the cache.
        for row in sorted(range(len(histories)), key=histories.__getitem__):
            solved, node = self._decision(histories[row], int(tables.legal[row]))
            solution, asked, position = solved.solution, groups[row], int(tables.actors[row])
            held = _holdings_of(rules, solved.holdings, position, observations[asked])
            sequences = solution.rows_at(node)
            chances = solution.policy[sequences][:, solution.columns[held]]
            answers[asked[:, None], solution.tree.actions[sequences]] = chances.T
        return answers

    def _decision(self, history: _History, legal: int) -> tuple[_Solved, int]:
        """Return the solution and the node to play by, in a tree that leaves it a fair choice."""
        solved, node, _ = self._place(history)
        wanted = legal & _USUAL_ACTIONS | 1 << legal.bit_length() - 1
        if self._refines and wanted & ~solved.solution.legal_at(node):
            return self._solved(history, wanted), 0
        return solved, node

    def _place(self, history: _History) -> _Place:
        """Follow the last round from its start, and solve again at any action that is lacking."""
        place = _Place(self._solved(history._replace(actions=history.actions[: history.early]), 0))
        for depth, action in enumerate(history.actions[history.early :], history.early):
            if not place.solved.solution.legal_at(place.node) >> action & 1:
                before = history._replace(actions=history.actions[:depth])
                place = _Place(self._solved(before, 1 << action))
            tree, rows = place.solved.solution.tree, place.solved.solution.rows_at(place.node)
            row = rows.start + tree.actions[rows].tolist().index(action)
            place = _Place(place.solved, int(tree.children[row]), (*place.path, row))
        return place

    def _solve(self, history: _History, kept: int) -> _Solved:
        """Solve from the end of `history`: the round's start, or with `kept` a decision in it."""
        table = history.table(self.rules)
        if kept:
            solved, _, path = self._place(history)
            holdings, ranges, solution = solved.holdings, solved.ranges.copy(), solved.solution
            for row in path:
                position = np.searchsorted(solution.tree.first_rows, row, side="right") - 1
                ranges[position] *= doubted(solution.policy[row, solution.columns], DOUBT)
        else:
            holdings = holdings_at(table, np.float32)
            ranges = self._blueprint_ranges(table, holdings)
        solution = solve_round(table, holdings, ranges, kept, self._model)
        return _Solved(solution, holdings, ranges)

    def _blueprint_ranges(self, table: Batch, holdings: Holdings) -> Floats:
        line, ranges = Line(table), np.ones((self.rules.players, len(holdings.chances)))
        for position in table.live_positions(0):
            hands = in_every_order(hands_of(holdings, position))
            ranges[position] = line.reach(self.blueprint, position, hands, DOUBT).mean(axis=0)
        return ranges


def _histories_of(tables: Batch) -> Iterator[_History]:
    rules, cards = tables.rules, tables.cards[:, : tables.rules.players].astype(np.int8)
    replay = Batch.on_cards(rules, cards)
    while len(rows := np.flatnonzero(replay.phases != BETTING)):
        replay.act(rows, tables.actions[rows, replay.decisions[rows]])
    for row in range(len(tables)):
        start = DealStart(int(tables.deal_numbers[row]), int(tables.carried[row]))
        yield _History(
            start if rules.can_carry else DealStart(),
            cards[row].tobytes(),
            tuple(tables.actions[row, : tables.decisions[row]].tolist()),
            int(replay.decisions[row]),
        )


def _with_public_suits(rules: Rules, observations: Floats) -> Floats:
    """Rename the suits by the face-up cards first, so that all hands share one solution.

    Suits that tie go by the whole hand, since rounding makes a solution slightly asymmetric.
    """
    if not rules.face_up:
        return observations
    layout, count = observation_layout(rules), len(observations)
    held = held_cards(rules, observations)
    keys = np.hstack([held, observations[:, layout.face_up]]).reshape(count, -1, NUM_SUITS)
    order, renamed = np.lexsort(keys.swapaxes(0, 1))[:, None], observations.copy()
    for field in (layout.first_cards, layout.second_cards, layout.face_up):
        by_suit = observations[:, field].reshape(count, -1, NUM_SUITS)
        renamed[:, field] = np.take_along_axis(by_suit, order, axis=2).reshape(count, -1)
    return renamed


def _holdings_of(rules: Rules, holdings: Holdings, position: int, observations: Floats) -> Ints:
    """Return the number of the holding in each of a position's observations."""
    if not rules.face_up:
        return np.asarray(hand_classes(rules).class_of_pairs[*held_pairs(rules, observations)])
    numbers = np.zeros(NUM_PAIRS, np.int64)
    numbers[pair_numbers(holdings.cards[position, :, 2:])] = np.arange(len(holdings.chances))
    return np.asarray(numbers[pair_numbers(hidden_cards(rules, observations))])
