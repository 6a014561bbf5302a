"""Unbiased terminal values at any number of seats, from sampled deals.

Only the rivals' cards are dealt. Their reach is multiplied down the tree, and each terminal's
payoff is credited to every hand that the remaining cards hold. That payoff depends on the hand only
through its level, so a deal adds one step function to each of the position's sequences.
"""

from typing import NamedTuple

import numpy as np

from ferbl_agents.tree.dealer import Dealer, count_hands, deal_rivals, draw, new_dealer, symmetries
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.subgame import Payoffs, Question, Subgame, showdown
from ferbl_env.arrays import Array, Floats, Ints
from ferbl_env.core import MAX_ACTIONS, MAX_DECISIONS, first, has, make_streams
from ferbl_env.jit import helper, inline, unsigned, vector_kernel
from ferbl_env.threads import Scratch

# A line that the rivals take less often than this is followed only now and then, with this weight.
_ROULETTE = 0.05
_MODEL_HITS = 30_000  # the model errs about as much as a mean of this many deals
_NOWHERE = -1
_STACK = MAX_DECISIONS * MAX_ACTIONS
_NODE = np.dtype([("node", np.int64), ("chance", np.float64)])


class _Steps(NamedTuple):
    """What one deal pays each of the position's sequences, as a step function of the level."""

    level_starts: Ints
    rises: Floats  # [sequences, levels + 1]
    places: Ints  # [sequences]: a bit for each level at which there is a rise
    touched: Ints  # [sequences + 1]: how many have any, and then which


class _Table(NamedTuple):
    """Sums for the sequences that some deal has reached, which in a large tree are few."""

    places: Ints  # [sequences]: each one's row in `sums`, or _NOWHERE
    used: Ints  # [1]: how many rows have been given out
    sums: Floats  # [sequences, C]
    counts: Floats  # [C]: of the last deal


class _Work(NamedTuple):
    dealer: Dealer
    question: Question
    stack: Array
    steps: _Steps
    table: _Table

    @classmethod
    def of(
        cls, subgame: Subgame, position: int, payoffs: Payoffs, stream: Array, scratch: Scratch
    ) -> "_Work":
        tree, classes = subgame.tree, hand_classes(subgame.tree.rules)
        assert subgame.pair_ranges is not None
        drawn, count = int(tree.root.drawn[0]) * bool(len(tree.decisions)), tree.count_of(position)
        dealer = new_dealer(tree.rules, classes, subgame.pair_ranges, drawn, position, stream)
        steps = _Steps(
            classes.level_starts,
            scratch.array("rises", (count, len(classes.level_starts)), np.float64),
            np.zeros(count, np.int64),
            np.zeros(count + 1, np.int64),
        )
        sums = scratch.array("sums", (count, len(classes.hands)), np.float32)
        table = _Table(
            np.full(count, _NOWHERE), np.zeros(1, np.int64), sums, np.empty_like(sums[0])
        )
        question = Question.of(subgame, position, payoffs)
        return cls(dealer, question, np.empty(_STACK, _NODE), steps, table)

    def reached(self, factors: Floats) -> tuple[Ints, Floats]:
        """Return the sequences that have any value, and their sums times `factors` [C]."""
        places, found = self.table.places, self.table.sums[: self.table.used[0]]
        found *= factors.astype(np.float32)
        reached = np.flatnonzero(places != _NOWHERE)
        return reached[np.argsort(places[reached])], found


class Deals(NamedTuple):
    """These are weighted deals of the rivals' cards."""

    hands: Ints  # [deals, positions]: the class of each rival that drew
    gone: Ints  # [deals]: a bit for each card that the rivals hold
    weights: Floats


class SampledDeals:
    """Values a subgame of hand classes from `deals` deals. Every call deals the same ones."""

    def __init__(self, deals: int, seed: int, scratch: Scratch | None = None) -> None:
        self._deals, self._stream = deals, make_streams(seed, 1)
        self._scratch = scratch or Scratch()

    def values(self, subgame: Subgame, position: int, payoffs: Payoffs) -> Floats:
        """Return an unbiased estimate of `TerminalValues.values`."""
        sequences, found = self.sparse_values(subgame, position, payoffs)
        return _dense(subgame.tree.count_of(position), sequences, found)

    def sparse_values(
        self, subgame: Subgame, position: int, payoffs: Payoffs
    ) -> tuple[Ints, Floats]:
        """Return the sequences that have any value, and those values until the next call."""
        work = _Work.of(subgame, position, payoffs, self._stream, self._scratch)
        _sample(self._deals, work)
        return work.reached(1 / (self._deals * symmetries(hand_classes(subgame.tree.rules))))


def given_values(
    subgame: Subgame, position: int, payoffs: Payoffs, deals: Deals, seed: int, scratch: Scratch
) -> tuple[Floats, Floats]:
    """Return values over `deals` up to a factor, and [C]: those of one viso, by the same factor."""
    alike = symmetries(hand_classes(subgame.tree.rules))
    work = _Work.of(subgame, position, payoffs, make_streams(seed, 1), scratch)
    chances = np.zeros(len(alike))
    _take(deals, work, chances)
    return _dense(subgame.tree.count_of(position), *work.reached(1 / alike)), chances / alike


def _dense(count: int, sequences: Ints, found: Floats) -> Floats:
    values = np.zeros((count, found.shape[1]), found.dtype)
    values[sequences] = found
    return values


@vector_kernel
def _sample(deals: int, work: _Work) -> None:
    for _ in range(deals):
        weight = deal_rivals(work.dealer)
        if weight > 0:
            _add_deal(work, weight)


@vector_kernel
def _take(deals: Deals, work: _Work, chances: Floats) -> None:
    dealer, counts = work.dealer, work.table.counts
    for deal in range(len(deals.weights)):
        weight = deals.weights[deal]
        for card in range(len(dealer.free)):
            dealer.free[card] = dealer.deck[card] * (1 - has(deals.gone[deal], card))
        for rival in dealer.order:
            dealer.hands[rival] = deals.hands[deal, rival]
            dealer.levels[rival] = dealer.level_columns[dealer.hands[rival]]
        _add_deal(work, weight)
        for hand in range(len(counts)):
            chances[hand] += weight * counts[hand]


@helper
def _add_deal(work: _Work, weight: float) -> None:
    dealer, question, stack, steps, table = work
    _walk(dealer, question, stack, steps)
    count_hands(dealer)
    for hand in range(len(table.counts)):
        table.counts[hand] = dealer.counts[hand]
    for row in steps.touched[1 : 1 + steps.touched[0]]:
        _credit(steps, row, weight, table.counts, table.sums[_place_of(table, row)])
    steps.touched[0] = 0


@inline
def _place_of(table: _Table, row: int) -> int:
    if table.places[row] == _NOWHERE:
        table.places[row] = table.used[0]
        table.used[0] += 1
        table.sums[table.places[row]][:] = 0
    return int(table.places[row])


@helper
def _walk(dealer: Dealer, question: Question, stack: Array, steps: _Steps) -> None:
    """Visit the terminals that the rivals' hands can lead to, under any play of the position's."""
    children, reach = question.children, question.reach
    stack[0].node, stack[0].chance, height = children[0], 1.0, 1
    while height:
        height -= 1
        node, chance = stack[height].node, stack[height].chance
        if node < 0:
            _pay(dealer, question, ~node, chance, steps)
            continue
        decision = question.decisions[node]
        column = unsigned(question.columns[dealer.hands[decision.position]])
        for sequence in range(decision.start, decision.stop):
            onward = chance
            if decision.position != question.position:
                onward *= reach[sequence, column] / reach[decision.parent, column]
            if 0 < onward < _ROULETTE:
                onward = _ROULETTE if draw(dealer.stream) * _ROULETTE < onward else 0.0
            if onward > 0:
                stack[height].node, stack[height].chance = children[sequence], onward
                height += 1


@inline
def _pay(dealer: Dealer, question: Question, number: int, chance: float, steps: _Steps) -> None:
    terminal, payoffs = question.terminals[number], question.payoffs
    row = terminal.sequences[question.position] - question.first_rows[question.position]
    _rise(steps, row, 0, chance * payoffs.sure[number])
    if payoffs.pots[number] == 0:
        return
    bar, losing, tying, winning = showdown(question, number, dealer.levels)
    _rise(steps, row, 0, chance * losing)
    _rise(steps, row, bar, chance * (tying - losing))
    _rise(steps, row, bar + 1, chance * (winning - tying))


@inline
def _rise(steps: _Steps, row: int, level: int, amount: float) -> None:
    if amount == 0:
        return
    if not steps.places[row]:
        steps.touched[0] += 1
        steps.touched[steps.touched[0]] = row
    steps.rises[row, level] = amount + (
        steps.rises[row, level] if has(steps.places[row], level) else 0
    )
    steps.places[row] |= 1 << level


@inline
def _credit(steps: _Steps, row: int, weight: float, counts: Floats, values: Floats) -> None:
    """Add a sequence's step function, times `counts`, to its `values`, and clear the function."""
    places, payoff, level_starts = steps.places[row], 0.0, steps.level_starts
    steps.places[row] = 0
    while places:
        level = first(places)
        places &= places - 1
        payoff += steps.rises[row, level]
        start, stop = level_starts[level], level_starts[first(places) if places else -1]
        amount, held, totals = np.float32(payoff * weight), counts[start:stop], values[start:stop]
        for hand in range(len(held)):
            totals[hand] += amount * held[hand]


def trust_in(subgame: Subgame, position: int, chances: Floats, deals: float) -> Floats:
    """Return [sequences, 1]: the weight that sampled values deserve against the model's.

    `chances` are the model's values of unit payoffs. The weight grows with the number of the
    `deals` that end at a sequence.
    """
    masses = np.delete(subgame.ranges, position, axis=0) @ subgame.holdings.chances
    hits = deals * chances.sum(axis=1, keepdims=True, dtype=np.float64) / max(masses.prod(), 1e-30)
    return np.asarray(hits / (hits + _MODEL_HITS), np.float32)
