"""The public betting tree below any state, in sequence form, as the engine plays it.

A sequence is one action at one decision, and stands for all that its player has done up to there
(von Stengel, 1996). Arrays over a tree have a row for each sequence. Each position's rows lie
together, beginning with its empty sequence. A tree does not branch on cards, so it starts either
after the face-up cards are turned or in a game without them.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ferbl_env.arrays import Array, Bools, Ints
from ferbl_env.core import FIRST_RAISE, OVER, Batch
from ferbl_env.rules import RANGES, Rules

_MAX_PLAYERS = RANGES["players"][1]

DECISION = np.dtype(
    [
        ("position", np.int32),
        ("parent", np.int32),  # the sequence that this position last played
        ("start", np.int32),  # its own sequences, one for each legal action
        ("stop", np.int32),
    ]
)
TERMINAL = np.dtype(
    [
        ("sequences", np.int32, (_MAX_PLAYERS,)),  # the last of each position
        ("paid", np.int16, (_MAX_PLAYERS,)),
        ("pot", np.int32),
        ("live", np.int16),
        ("outcome", np.int16),
    ],
    align=True,
)


class TreeSize(NamedTuple):
    early_decisions: int  # those on two cards
    decisions: int
    terminals: int

    @property
    def sequences(self) -> int:
        return self.decisions + self.terminals - 1


@dataclass(frozen=True, eq=False)
class Tree:
    """A node is a decision's number, or the bitwise complement of a terminal's."""

    root: Batch
    states: Batch  # beside `decisions`
    decisions: Array  # DECISION records, breadth first
    terminals: Array  # TERMINAL records, breadth first
    actions: Ints  # [sequences]
    children: Ints  # [sequences]: the node that each leads to; an empty one leads to the root
    first_rows: Ints  # [positions + 1]

    @property
    def rules(self) -> Rules:
        return self.root.rules

    @property
    def num_sequences(self) -> int:
        return len(self.actions)

    @functools.cached_property
    def rows(self) -> tuple[slice, ...]:
        """The rows of each position."""
        bounds = self.first_rows.tolist()
        return tuple(map(slice, bounds, bounds[1:]))

    @functools.cached_property
    def numbers(self) -> tuple[Ints, ...]:
        """The numbers of each position's decisions."""
        owners = self.decisions["position"]
        return tuple(np.flatnonzero(owners == position) for position in range(len(self.rows)))

    @functools.cached_property
    def deciders(self) -> list[int]:
        """The positions that have any decision."""
        return [position for position, numbers in enumerate(self.numbers) if len(numbers)]

    @functools.cached_property
    def own_decisions(self) -> tuple[Array, ...]:
        """Each position's DECISION records, with sequences counted from its own first row."""
        by_position = tuple(self.decisions[numbers] for numbers in self.numbers)
        for decisions, rows in zip(by_position, self.rows, strict=True):
            for field in ("parent", "start", "stop"):
                decisions[field] -= rows.start
        return by_position

    def count_of(self, position: int) -> int:
        """Return how many sequences a position has, the empty one included."""
        return int(self.first_rows[position + 1] - self.first_rows[position])

    def decision_of(self, rows: Ints) -> Ints:
        """Return the decision at which each of these sequences, none of them empty, is played."""
        order = np.concatenate(self.numbers)
        return order[np.searchsorted(self.decisions["start"][order], rows, side="right") - 1]

    def terminal_states(self) -> Batch:
        """Return a table for each terminal."""
        if not len(self.decisions):
            return self.root.take(self.root.rows)
        rows = np.flatnonzero(self.children < 0)
        rows = rows[np.argsort(~self.children[rows])]
        tables = self.states.take(self.decision_of(rows))
        tables.act(tables.rows, self.actions[rows])
        return tables


def first_state(rules: Rules) -> Batch:
    """Return a table at the start of an episode, with cards that stand in for any."""
    return Batch.start(rules, np.zeros(1, np.uint64))


def build_tree(
    root: Batch,
    until_draw: bool = False,
    most_bets: int | None = None,
    goes_on: Callable[[Batch, Ints], Bools] | None = None,
) -> Tree:
    """Build the tree below the one table in `root`. Ask `subtree_size` first.

    With `until_draw`, a line also ends where the last two cards are dealt. With `most_bets`,
    `limit_raises` applies to every decision below the root.

    Several tables, none of them over, give a forest. Each position's rows then begin with an empty
    sequence for each table.

    `goes_on` can end lines early. It gets each depth's tables, and their positions' last sequences
    [tables, positions] as numbered in the order of making: by root, and then by decision.
    """
    players = root.rules.players
    frontier, last = root, np.arange(len(root) * players).reshape(-1, players)
    layers: list[Array] = []
    states, terminals, stopped = [], [], []
    owners: list[Ints] = [last.ravel() % players]
    actions: list[Ints] = [np.zeros(last.size, np.int64)]
    while len(frontier):
        stops: Bools = (frontier.phases == OVER) | (until_draw & (frontier.drawn != 0))
        if goes_on:
            stops |= ~goes_on(frontier, last)
        stopped.append(stops)
        terminals.append(_terminal_records(frontier, last, stops))
        parents, last = frontier.take(np.flatnonzero(~stops)), last[~stops]
        frontier, parent_of, taken = _expand(parents, most_bets)
        made = sum(map(len, actions))
        layer = np.zeros(len(parents), DECISION)
        layer["position"] = parents.actors
        layer["parent"] = last[parents.rows, parents.actors]
        layer["start"] = made + np.searchsorted(parent_of, parents.rows)
        layer["stop"] = made + np.searchsorted(parent_of, parents.rows, side="right")
        last = last[parent_of]
        last[frontier.rows, parents.actors[parent_of]] = made + frontier.rows
        layers.append(layer)
        states.append(parents)
        owners.append(parents.actors[parent_of])
        actions.append(taken)

    stops = np.concatenate(stopped)
    nodes = np.where(stops, -stops.cumsum(), (~stops).cumsum() - 1)
    as_made = Tree(
        root=root,
        states=Batch.joined(states),
        decisions=np.concatenate(layers),
        terminals=np.concatenate(terminals, dtype=TERMINAL),
        actions=np.concatenate(actions),
        children=np.concatenate([nodes[: len(root)].repeat(players), nodes[len(root) :]]),
        first_rows=np.append(0, np.bincount(np.concatenate(owners)).cumsum()),
    )
    return _reordered(as_made, np.argsort(np.concatenate(owners), kind="stable"))


def states_below(frontier: Batch) -> Batch:
    """Return the decisions at and below some tables, breadth first across all of them."""
    layers = [frontier.take(np.flatnonzero(frontier.phases != OVER))]
    while len(layers[-1]):
        children = _expand(layers[-1])[0]
        layers.append(children.take(np.flatnonzero(children.phases != OVER)))
    return Batch.joined(layers)


@functools.lru_cache(maxsize=64)
def tree_size(rules: Rules, limit: float = math.inf) -> TreeSize:
    """Count the tree of one deal. Counting stops once decisions exceed `limit`."""
    return _count(first_state(rules), limit)


def subtree_sizes(tables: Batch, limit: float = math.inf) -> list[TreeSize]:
    """Count the tree below each table, as `tree_size` does."""
    sizes = []
    for row, betting in enumerate(tables.betting_states()):
        known, key = _known_sizes(tables.rules, limit), betting.tobytes()
        if key not in known:
            known[key] = _count(tables.take(np.array([row])), limit)
        sizes.append(known[key])
    return sizes


def limited_size(root: Batch, most_bets: int | None, limit: float) -> TreeSize:
    """Count the tree that `build_tree` makes with `most_bets`, as `tree_size` does."""
    return subtree_sizes(root, limit)[0] if most_bets is None else _count(root, limit, most_bets)


def limit_raises(tables: Batch, most_bets: int) -> None:
    """In the last round, leave only the largest raise legal, and none after `most_bets`."""
    raises = tables.legal >> FIRST_RAISE << FIRST_RAISE
    largest = raises & ~(raises >> 1)  # the legal sizes have no gap
    is_open = np.bitwise_count(tables.used_slots >> tables.rules.early_bets) < most_bets
    tables.legal[:] += largest * is_open - raises


@functools.lru_cache(maxsize=8)
def _known_sizes(rules: Rules, limit: float) -> dict[bytes, TreeSize]:
    return {}


def _count(frontier: Batch, limit: float, most_bets: int | None = None) -> TreeSize:
    """Count without building, by merging the states that have the same betting ahead."""
    if frontier.phases[0] == OVER:
        return TreeSize(0, 0, 1)
    copies, early, decisions, terminals = np.ones(1), 0.0, 0.0, 0.0
    while len(frontier) and decisions <= limit:
        early += copies[frontier.drawn == 0].sum()
        decisions += copies.sum()
        children, parent_of, _ = _expand(frontier, most_bets)
        over, copies = children.phases == OVER, copies[parent_of]
        terminals += copies[over].sum()
        betting = children.betting_states()[~over]
        _, sample, group = np.unique(betting, axis=0, return_index=True, return_inverse=True)
        frontier = children.take(np.flatnonzero(~over)[sample])
        copies = np.asarray(np.bincount(group.ravel(), copies[~over]), float)
    return TreeSize(int(early), int(decisions), int(terminals))


def _expand(parents: Batch, most_bets: int | None = None) -> tuple[Batch, Ints, Ints]:
    """Return the states after each legal action, with the row and the action that led to each."""
    rows, actions = np.nonzero(parents.legal[:, None] >> np.arange(parents.rules.num_actions) & 1)
    children = parents.take(rows)
    children.act(children.rows, actions)
    if most_bets is not None:
        limit_raises(children, most_bets)
    return children, rows, actions


def _terminal_records(tables: Batch, last: Ints, stops: Bools) -> Array:
    records = np.zeros(stops.sum(), TERMINAL)
    records["sequences"][:, : last.shape[1]] = last[stops]
    records["paid"], records["pot"] = tables.paid[stops], tables.pots[stops]
    records["live"], records["outcome"] = tables.live[stops], tables.outcomes[stops]
    return records


def _reordered(tree: Tree, order: Ints) -> Tree:
    """Renumber the sequences of `tree` in place, so that those in `order` become 0, 1, 2..."""
    places = np.argsort(order)
    decisions = tree.decisions
    decisions["stop"] = places[decisions["stop"] - 1] + 1
    for field in ("start", "parent"):
        decisions[field] = places[decisions[field]]
    tree.terminals["sequences"] = places[tree.terminals["sequences"]]
    tree.actions[:], tree.children[:] = tree.actions[order], tree.children[order]
    return tree
