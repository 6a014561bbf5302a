"""Exact values at two seats with face-up cards, as sums over every board, and their leaks."""

import functools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ferbl_agents.evaluation.induction import ESTIMATE, FIRST_SCORE, Answer, Task
from ferbl_agents.evaluation.leaks import NUM_LEAKS, Leak, Leaks, Mistake, leak_in
from ferbl_agents.policies.declarations import is_own
from ferbl_agents.policies.range_network import num_bets
from ferbl_agents.ranges.boards import SEATS, Boards, FirstPair, first_pairs
from ferbl_agents.ranges.tree_reach import Profile, seat_in
from ferbl_agents.tree.hand_classes import (
    DRAW_ORDERS,
    NUM_ORDERS,
    hand_classes,
    pair_numbers,
    renamings_of_pairs,
)
from ferbl_agents.tree.match_tree import DealStart
from ferbl_agents.tree.sequence_form import best_response
from ferbl_agents.tree.shared_cards import SharedCards
from ferbl_agents.tree.subgame import Payoffs, Subgame, payoffs_by_row
from ferbl_env.arrays import Array, Floats, Ints
from ferbl_env.cards import NUM_PAIRS, PAIRS, deck
from ferbl_env.core import MAX_LEVELS, pair_strengths
from ferbl_env.hand_arrays import card_sets
from ferbl_env.jit import inline, threaded_kernel, unsigned
from ferbl_env.threads import in_order

# What is kept of each leaf and hand: the response's value, and the agent's chance of being there.
VALUE, RANGE = range(2)


class _Board(NamedTuple):
    """What one position has on one board."""

    hidden: Ints  # [H]: the number of each pair
    found: Floats  # [VALUE and RANGE, leaves, H]
    own: float  # the agent's value, summed over the hands
    costs: Floats | None  # of its bets, as `betting_costs` gives them


class _Totals(NamedTuple):
    own: Floats  # [positions]: the agents' values
    costs: "BoardCosts"


class FaceUpSums:
    """Values the leaves at which cards are drawn. Its one batch has no error but rounding.

    `answer_without_draw` values the other leaves. `on_board` is called after each board.
    """

    batches = 1

    def __init__(
        self,
        profile: Profile,
        answer_without_draw: Callable[[Task], Answer],
        chances: dict[DealStart, float] | None,
        threads: int,
        on_board: Callable[[], None],
    ) -> None:
        self._profile, self._match, self._rules = profile, profile.match, profile.match.rules
        self._without_draw, self._chances = answer_without_draw, chances
        self._threads, self._on_board = threads, on_board
        self._classes, self._model = hand_classes(self._rules), SharedCards()
        self._answers: dict[tuple[int, int], Answer] = {}  # by leaf and position
        self.leaks = Leaks()

    def subgames(self, start: DealStart, leftover_values: Floats) -> Iterator[tuple[int, Subgame]]:
        leaves = self._match.leaves.rows.tolist()
        subgames = [self._profile.subgame(start, at, self._match.unplayed(at)) for at in leaves]
        boards = Boards(self._profile, start)
        values, own = self._sum(boards, start, leftover_values)
        for position in range(SEATS):
            masses = sum(subgames[leaf].ranges[position].sum() for leaf in boards.leaves)
            for leaf, best in zip(boards.leaves.tolist(), values[position], strict=True):
                # Only the sum of the agent's own values counts, so all its hands share it evenly.
                even = np.full(len(best), own[position] / masses if masses else 0)
                self._answers[leaf, position] = Answer(
                    np.array([*[best] * (FIRST_SCORE + 1), even])
                )
        return enumerate(subgames)

    def answer(self, task: Task) -> Answer:
        return self._answers.get((task.leaf, task.position)) or self._without_draw(task)

    def _sum(self, boards: Boards, start: DealStart, leftovers: Floats) -> tuple[Floats, Floats]:
        """Return the responses' values [positions, leaves, C], and the agents' own [positions]."""
        rules, classes, leaves = self._rules, self._classes, len(boards.leaves)
        payoffs = [
            self._payoffs(boards, at, leftovers[..., seat_in(start, at, SEATS)])
            for at in range(SEATS)
        ]
        totals = _Totals(np.zeros(SEATS), BoardCosts(boards, start))
        values = np.zeros((SEATS, leaves, len(classes.hands)))
        of_first, of_second = np.zeros((SEATS, 2, leaves, NUM_PAIRS, NUM_PAIRS))
        for first in first_pairs(rules.ranks, rules.suits):
            beside = self._gather(first, self._boards(boards, first, payoffs), totals, of_second)
            for pairs in renamings_of_pairs(rules.suits):
                of_first[:, :, pairs[first.number], pairs] = beside
            values[1] += first.copies * self._choose(1, of_second, first, totals.costs)
        values[0] = self._choose(0, of_first, None, totals.costs)
        hands = classes.hand_orbits.sum()
        if self._chances is not None:
            self.leaks.add(totals.costs.mistakes(self._chances.get(start, 0) / rules.deals / hands))
        return values / hands, totals.own / hands

    def _gather(
        self, first: FirstPair, boards: Iterator[list[_Board]], totals: _Totals, of_second: Floats
    ) -> Floats:
        """Take in the boards of one first pair, each with the like boards that it stands for.

        This fills `of_second` [VALUE and RANGE, leaves, face-up pair, hidden pair]. It returns the
        same for the first position's one face-up pair, with values summed over the second's.
        """
        of_first = np.zeros(of_second.shape[:-1])
        for second, copies, both in zip(first.seconds, first.second_copies, boards, strict=True):
            for position, board in enumerate(both):
                totals.own[position] += first.copies * copies * board.own
                if board.costs is not None:
                    totals.costs.betting[position] += first.copies * copies * board.costs
            distinct = np.unique(first.renamings[:, second], return_index=True)[1]
            for pairs in first.renamings[distinct]:
                of_first[VALUE][:, pairs[both[0].hidden]] += both[0].found[VALUE]
                of_first[RANGE][:, pairs[both[0].hidden]] = both[0].found[RANGE]
                of_second[:, :, pairs[second], pairs[both[1].hidden]] = both[1].found
            self._on_board()
        return of_first

    def _payoffs(self, boards: Boards, position: int, leftover_values: Floats) -> list[Payoffs]:
        """Return the response's payoffs, and after them the agent's own if they differ."""
        rows = leftover_values[[ESTIMATE % len(leftover_values), -1]]
        return payoffs_by_row(boards.forest, position, 0, rows)

    def _boards(
        self, boards: Boards, first: FirstPair, payoffs: list[list[Payoffs]]
    ) -> Iterator[list[_Board]]:
        """Value the boards of one first pair. A user's code is asked only in this thread."""

        def work(subgame: Callable[[], Subgame]) -> list[_Board]:
            made = subgame()
            return [self._value(made, position, paid) for position, paid in enumerate(payoffs)]

        jobs = (functools.partial(boards.subgame, first.number, each) for each in first.seconds)
        if not all(map(is_own, self._profile.agents)):
            jobs = (functools.partial(Subgame, *job()) for job in jobs)
        return in_order(work, jobs, self._threads)

    def _value(self, subgame: Subgame, position: int, payoffs: list[Payoffs]) -> _Board:
        tree = subgame.tree
        reach, leaves = subgame.reach[tree.rows[position]], len(tree.root)
        values = self._model.values(subgame, position, payoffs[-1])
        own = float(np.vdot(values, reach))
        if len(payoffs) > 1:
            values = self._model.values(subgame, position, payoffs[0])
        best_response(tree.own_decisions[position], values)
        costs = None if self._chances is None else betting_costs(subgame, position, values)
        hidden = pair_numbers(subgame.holdings.cards[position, :, 2:])
        return _Board(hidden, np.array([values[:leaves], reach[:leaves]]), own, costs)

    def _choose(
        self, position: int, found: Floats, first: FirstPair | None, costs: "BoardCosts"
    ) -> Floats:
        """Let each hand show its best pair, and return [leaves, C]: the sums over each class."""
        seen = PAIRS[first.number] if first else ()
        cards = [card for card in deck(self._rules.ranks, self._rules.suits) if card not in seen]
        hands = card_sets(cards, 4)
        shown, hidden = (pair_numbers(hands[:, half]) for half in np.split(DRAW_ORDERS, 2, axis=1))
        classes, sums = self._classes.class_of_pairs[shown[:, 0], hidden[:, 0]], list[Array]()
        for values, ranges in found[:, :, shown, hidden].swapaxes(0, 1):
            if self._chances is not None:
                weights = ranges * (first.copies if first else 1)
                costs.add_showing(position, len(sums), shown, classes, values, weights)
            sums.append(np.bincount(classes, values.max(axis=1), len(self._classes.hands)))
        return np.array(sums)


class BoardCosts:
    """Each array goes by where a move is made, the move that is better, and the hand's level."""

    def __init__(self, boards: Boards, start: DealStart) -> None:
        self._boards, self._start, self._rules = boards, start, boards.forest.rules
        self._classes, self._strengths = hand_classes(self._rules), pair_strengths(self._rules)
        self._betting = np.zeros((boards.forest.num_sequences, num_bets(self._rules), MAX_LEVELS))
        self.betting = [self._betting[rows] for rows in boards.forest.rows]  # views, by position
        self._showing = np.zeros((SEATS, len(boards.leaves), NUM_ORDERS, NUM_ORDERS, MAX_LEVELS))

    def add_showing(
        self, position: int, leaf: int, pairs: Ints, classes: Ints, values: Floats, chances: Floats
    ) -> None:
        """Add the costs of showing `pairs` [hands, 6], which have these values and chances."""
        places = self._strengths[pairs].argsort(axis=1, kind="stable").argsort(axis=1)
        best = np.take_along_axis(places, values.argmax(axis=1)[:, None], axis=1)
        costs = chances * (values.max(axis=1, keepdims=True) - values)
        out = self._showing[position, leaf]
        cells = (places * NUM_ORDERS + best) * MAX_LEVELS + self._classes.levels[classes, None]
        out += np.bincount(cells.ravel(), costs.ravel(), out.size).reshape(out.shape)

    def mistakes(self, weight: float) -> list[Mistake]:
        """Return the costliest of either kind, with their costs scaled by `weight`."""
        firsts, found = self._classes.level_starts[:-1], []
        hands, levels = self._classes.hands[firsts], self._classes.levels[firsts]
        for costs, leak_of in ((self._betting, self._bet), (self._showing, self._choice)):
            totals = costs.sum(axis=-1)
            for cell in np.argsort(-totals.ravel(), kind="stable")[:NUM_LEAKS]:
                where = tuple(map(int, np.unravel_index(cell, totals.shape)))
                describe, shares = functools.partial(leak_of, *where), costs[where][levels]
                key, cost = (self._start, where), float(weight * totals[where])
                found.append(Mistake(key, describe, self._rules, cost, hands, shares))
        return found

    def _bet(self, played: int, better: int) -> Leak:
        forest = self._boards.forest
        (number,) = forest.decision_of(np.array([played]))
        actions = forest.actions[[played, forest.decisions["start"][number] + better]]
        return leak_in(forest.states, number, self._start, *actions.tolist())

    def _choice(self, position: int, leaf: int, played: int, better: int) -> Leak:
        turns, first = self._boards.turns[position], num_bets(self._rules)
        return leak_in(turns, leaf, self._start, first + played, first + better)


def betting_costs(subgame: Subgame, position: int, values: Floats) -> Floats:
    """Return [own sequences, better moves, levels], from the values that `best_response` leaves."""
    tree, levels = subgame.tree, subgame.holdings.levels[position]
    costs = np.zeros((len(values), num_bets(tree.rules), MAX_LEVELS))
    reach = subgame.reach[tree.rows[position]]
    _add_costs(tree.own_decisions[position], values, reach, levels, costs)
    return costs


@threaded_kernel
def _add_costs(
    decisions: Array, values: Floats, reach: Floats, levels: Ints, costs: Floats
) -> None:
    for decision in decisions:
        own = slice(decision.start, decision.stop)
        for holding in range(len(levels)):
            if reach[decision.parent, holding] > 0:
                _add_holding(values[own], reach[own], holding, levels, costs[own])


@inline
def _add_holding(values: Floats, reach: Floats, holding: int, levels: Ints, costs: Floats) -> None:
    best = 0
    for move in range(1, len(values)):
        best = move if values[move, holding] > values[best, holding] else best
    for move in range(len(values)):
        loss = values[best, holding] - values[move, holding]
        costs[move, best, unsigned(levels[holding])] += reach[move, holding] * loss
