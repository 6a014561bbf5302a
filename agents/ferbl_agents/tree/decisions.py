"""The decisions of a match's tree as users see them: one list, with names for moves and hands."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.match_tree import DealStart, MatchTree
from ferbl_agents.tree.public_tree import Tree
from ferbl_env.arrays import Floats
from ferbl_env.cards import card_names
from ferbl_env.moves import move_name

EARLY = -1  # in place of a leaf: the tree on two cards

Hands = tuple[tuple[str, ...], ...]
Parent = tuple[int, int] | None


@dataclass(frozen=True, slots=True, eq=False)
class Decision:
    """A point in the betting at which one position acts, whatever its cards are.

    Attributes:
        position: Who acts. Position 0 is the first of the deal.
        moves: The names of the moves that lead here, as `--moves` takes them.
        actions: The legal actions, which are the rows of this decision's arrays.
        names: What each of those actions is called.
        parent: The number of this position's last decision and the row that it played there,
            or None at its first decision of the deal.
        deal: The number of the deal in its match, from 0.
        carried: The visos that earlier deals have left in the pot.
        hands: The cards of one hand for each column. The column also stands for all the hands
            that differ from it only in the names of the suits or in the order of the cards.
        chances: The chance of being dealt a hand of each column.
    """

    position: int
    moves: tuple[str, ...]
    actions: tuple[int, ...]
    names: tuple[str, ...]
    parent: Parent
    deal: int
    carried: int
    hands: Hands = field(repr=False)
    chances: Floats = field(repr=False)


class Block(NamedTuple):
    """One tree of one deal. Its decisions have the numbers from `first` on, in the tree's order."""

    start: DealStart
    leaf: int
    tree: Tree
    first: int
    shapes: list[list[tuple[int, int]]]  # of the arrays of each position's decisions

    def numbers(self, position: int) -> list[int]:
        return [self.first + number for number in self.tree.numbers[position].tolist()]

    def put(self, position: int, rows: Floats, arrays: list[Any]) -> None:
        """Cut `rows` [a position's sequences, hands] into its decisions' entries of `arrays`."""
        decisions = self.tree.own_decisions[position]
        spans = decisions["start"].tolist(), decisions["stop"].tolist()
        for number, first, stop in zip(self.numbers(position), *spans, strict=True):
            arrays[number] = rows[first:stop]


class DecisionList:
    """Numbers the decisions of a match so that each comes after all that lead to it."""

    def __init__(self, match: MatchTree) -> None:
        self.match, self.decisions = match, list[Decision]()
        self.blocks: dict[tuple[DealStart, int], Block] = {}
        classes = hand_classes(match.rules)
        pairs = tuple(map(card_names, classes.pairs)), classes.pair_chances.copy()
        fours = tuple(map(card_names, classes.hands)), classes.hand_chances.copy()
        pairs[1].flags.writeable = fours[1].flags.writeable = False
        self._names: dict[bytes, tuple[str, ...]] = {}
        for start in sorted(match.starts):
            firsts: list[Parent] = [None] * match.rules.players
            lines, parents = self._add(start, EARLY, match.early, (), firsts, pairs)
            for leaf in match.leaves.rows.tolist():
                before = [parents[row] for row in match.leaf_sequences(leaf).tolist()]
                self._add(start, leaf, match.late(leaf), lines[~leaf], before, fours)

    def _add(
        self,
        start: DealStart,
        leaf: int,
        tree: Tree,
        line: tuple[str, ...],
        before: list[Parent],
        columns: tuple[Hands, Floats],
    ) -> tuple[dict[int, tuple[str, ...]], dict[int, Parent]]:
        """List a tree's decisions. Return the moves to each node, and each sequence as a parent."""
        counts = ((own["stop"] - own["start"]).tolist() for own in tree.own_decisions)
        shapes = [[(count, len(columns[0])) for count in own] for own in counts]
        self.blocks[start, leaf] = Block(start, leaf, tree, len(self.decisions), shapes)
        actions, children = tree.actions.tolist(), tree.children.tolist()
        lines = {children[0]: line}
        parents = {rows.start: parent for rows, parent in zip(tree.rows, before, strict=True)}
        records = zip(tree.decisions.tolist(), self._names_in(tree), strict=True)
        for node, ((position, above, first, stop), names) in enumerate(records):
            for row, name in enumerate(names):
                lines[children[first + row]] = (*lines[node], name)
                parents[first + row] = len(self.decisions), row
            legal = tuple(actions[first:stop])
            self.decisions.append(
                Decision(position, lines[node], legal, names, parents[above], *start, *columns)
            )
        return lines, parents

    def _names_in(self, tree: Tree) -> Iterator[tuple[str, ...]]:
        states = tree.states
        for row, key in enumerate(map(bytes, np.hstack([states.betting_states(), states.paid]))):
            if key not in self._names:
                view = states.view(row, int(states.actors[row]))
                self._names[key] = tuple(move_name(view, action) for action in view.legal_actions)
            yield self._names[key]
