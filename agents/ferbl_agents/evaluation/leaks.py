"""Where an agent loses to a best response, in words."""

import dataclasses
import functools
import heapq
import itertools
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ferbl_agents.ranges.tree_reach import hands_of
from ferbl_agents.tree.match_tree import DealStart, tables_at
from ferbl_agents.tree.sequence_form import write_costs
from ferbl_agents.tree.subgame import Subgame
from ferbl_env.arrays import Floats, Ints
from ferbl_env.core import Batch
from ferbl_env.hand_arrays import hand_levels
from ferbl_env.hands import group_value, ranking_table
from ferbl_env.moves import move_name
from ferbl_env.rules import Rules
from ferbl_env.views import View, describe_history

NUM_LEAKS = 8
_PAIR_PLACES = ("weakest", "2nd weakest", "3rd weakest", "3rd best", "2nd best", "best")
_ROUNDING = 1e-12  # visos a deal; a smaller cost is no leak
_NEARLY = 0.999  # rounding must not decide, by the order of threads, whether a leak is looked at
_CONFIDENCE = 3  # standard errors that a sampled cost must reach to be named
_ENOUGH_HANDS = 2000  # to describe one leak
_NAMED_PAIRS = 4
_TAIL = 0.05  # of a leak's cost, left out at each end of its range of hands


@dataclass(frozen=True)
class Leak:
    """One mistake at one public decision. The costs of all of a seat's add up to its gain.

    Attributes:
        seat: The seat that makes the mistake.
        history, hands: The betting before it, and the hands that make it, in words.
        plays, better: The names of the move that is made, and of the better one.
        cost: What it loses, in visos a deal.
        moves: The decisions before it, without the cards that were turned up.
        deal, carried: The deal's number in a match, and the visos that were carried into it.
        actions: The actions that `plays` and `better` name.
        hand_names: The names of all the hands that `hands` sums up.
    """

    seat: int
    history: str
    hands: str
    plays: str
    better: str
    cost: float
    moves: tuple[str, ...] = ()
    deal: int = 0
    carried: int = 0
    actions: tuple[int, ...] = ()
    hand_names: tuple[str, ...] = ()

    def __str__(self) -> str:
        return (
            f"seat {self.seat}, {self.history}, with {self.hands}: "
            f"chooses {self.plays} where {self.better} is better"
        )


class Mistake(NamedTuple):
    """One action played where another is better, as one search or one batch of deals shows it."""

    key: Hashable  # mistakes with equal keys belong to one leak
    describe: Callable[[], Leak]  # gives that leak without its hands and cost, which is slow
    rules: Rules
    cost: float
    cards: Ints  # [n, 2 or 4]: hands that make the mistake
    weights: Floats  # [n]: how much each counts among them
    variance: float = 0.0  # of the cost, where that was sampled


class Leaks:
    """Adds up mistakes, and puts the costliest into words."""

    def __init__(self) -> None:
        self._totals: dict[Hashable, Mistake] = {}
        self.least_listed = 0.0  # the cost that a leak now needs to be among the costliest

    def add(self, mistakes: Sequence[Mistake]) -> None:
        for mistake in mistakes:
            earlier = self._totals.get(mistake.key)
            self._totals[mistake.key] = _joined(earlier, mistake) if earlier else mistake
        if mistakes and len(worst := self._worst()) == NUM_LEAKS:
            self.least_listed = worst[-1].cost

    def costliest(self, deals: float = 1) -> tuple[Leak, ...]:
        """Return the costliest leaks, if each seat's mistakes were summed over so many `deals`."""
        return tuple(
            dataclasses.replace(
                each.describe(),
                hands=_summed_up(names := costly_hands(each.rules, each.cards, each.weights), each),
                hand_names=names,
                cost=each.cost / deals,
            )
            for each in self._worst()
        )

    def _worst(self) -> list[Mistake]:
        clear = (
            each
            for each in self._totals.values()
            if each.cost > max(_ROUNDING, _CONFIDENCE * each.variance**0.5)
        )
        return heapq.nlargest(NUM_LEAKS, clear, key=lambda each: each.cost)


def costliest(*several: Iterable[Leak]) -> tuple[Leak, ...]:
    """Return the costliest of the leaks that were found in different ways."""
    return tuple(heapq.nlargest(NUM_LEAKS, itertools.chain(*several), key=lambda leak: leak.cost))


def mistakes_in(
    subgame: Subgame,
    start: DealStart,
    position: int,
    values: Floats,
    weight: float,
    least: float = 0.0,
) -> list[Mistake]:
    """Return a position's costliest mistakes in a subgame, without those far cheaper than `least`.

    `values` are those that `best_response` leaves, and `weight` scales the costs.
    """
    tree, found = subgame.tree, list[Mistake]()
    rows, ranges = tree.rows[position], weight * subgame.ranges[position]
    reach, totals = subgame.reach[rows], np.zeros(len(values))
    write_costs(tree.own_decisions[position], values, ranges, reach, subgame.columns, totals)
    cards = hands_of(subgame.holdings, position)
    for row in np.argsort(-totals, kind="stable").tolist():
        listed = heapq.nlargest(NUM_LEAKS, [each.cost for each in found] + [least] * NUM_LEAKS)
        if totals[row] < max(_NEARLY * listed[-1], _ROUNDING):
            break
        (number,) = tree.decision_of(np.array([rows.start + row]))
        decision = tree.decisions[number]
        options = values[decision["start"] - rows.start : decision["stop"] - rows.start]
        costs = ranges * reach[row, subgame.columns] * (options.max(axis=0) - values[row])
        best = options.argmax(axis=0)
        for action in np.unique(best[costs > 0]).tolist():
            wrong = (best == action) & (costs > 0)
            moves = tree.actions[[rows.start + row, decision["start"] + action]].tolist()
            leak = leak_in(tree.states, number, start, *moves)
            cost, describe = float(costs[wrong].sum()), functools.partial(dataclasses.replace, leak)
            found.append(Mistake(leak, describe, tree.rules, cost, cards[wrong], costs[wrong]))
    return found


def _joined(earlier: Mistake, later: Mistake) -> Mistake:
    both = earlier._replace(
        cost=earlier.cost + later.cost, variance=earlier.variance + later.variance
    )
    if len(earlier.cards) >= _ENOUGH_HANDS:
        return both
    return both._replace(
        cards=np.vstack([earlier.cards, later.cards]),
        weights=np.append(earlier.weights, later.weights),
    )


def leak_at(view: View, played: int, better: int) -> Leak:
    """Return the leak at a decision, still without its hands and cost. It names no cards."""
    events = tuple(event._replace(cards=()) for event in view.history)
    moves = tuple(e.move for e in events if e.action is not None or e.kind == "turn up")
    plays, instead = describe_move(view, played), describe_move(view, better)
    carried = view.pot - sum(view.paid)
    where = moves, view.deal, carried, (played, better)
    return Leak(view.seat, describe_history(events), "", plays, instead, 0, *where)


def leak_in(states: Batch, row: int, start: DealStart, played: int, better: int) -> Leak:
    """Return `leak_at` for one of a tree's states, as it is in the deal `start`."""
    table = tables_at(states, np.array([row]), start)
    leak = leak_at(table.view(0, int(table.seats(table.rows)[0])), played, better)
    when = f"in deal {start.deal + 1} with {start.carried} carried, " * (table.rules.deals > 1)
    return dataclasses.replace(leak, history=when + leak.history)


def describe_move(view: View, action: int) -> str:
    """Name an action without its cards. Face-up actions count from the weakest."""
    if view.phase == "face_up":
        return f"showing its {_PAIR_PLACES[action - view.legal_actions[0]]} pair"
    return move_name(view, action)


def costly_hands(rules: Rules, cards: Ints, costs: Floats) -> tuple[str, ...]:
    """Name those of the hands `cards` [n, 2 or 4] that bear most of the positive `costs` [n].

    Hands of two cards go from the costliest down, and those of four from the weakest up.
    """
    if cards.shape[1] == 2:
        totals = dict[str, float]()
        for pair, cost in zip(cards.tolist(), costs.tolist(), strict=True):
            name = group_value(pair, rules.ranking).name
            totals[name] = totals.get(name, 0) + cost
        return tuple(sorted(totals, key=lambda name: -totals[name]))
    by_level = np.bincount(hand_levels(rules.ranking, cards), costs)
    names = ranking_table(rules.ranking).names
    low, high = np.searchsorted(by_level.cumsum() / costs.sum(), [_TAIL, 1 - _TAIL])
    return tuple(names[level] for level in range(low, high + 1) if by_level[level])


def _summed_up(names: tuple[str, ...], mistake: Mistake) -> str:
    if mistake.cards.shape[1] > 2:
        return " to ".join(dict.fromkeys((names[0], names[-1])))
    rest = f" and {len(names) - _NAMED_PAIRS} more" if len(names) > _NAMED_PAIRS else ""
    return ", ".join(names[:_NAMED_PAIRS]) + rest
