"""The public betting tree of one deal, in sequence form, as the engine plays it.

A sequence is one action at one decision. Before the first of these come the empty sequences, one
for each seat. Decisions on two cards, the early ones, are numbered before all others.
"""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ferbl_env.arrays import Array, Bools, Ints
from ferbl_env.core import EARLY, OVER, Batch
from ferbl_env.rules import Rules

DECISION = np.dtype(
    [
        ("seat", np.int64),
        ("parent", np.int64),  # the sequence that this seat last played
        ("start", np.int64),  # its own sequences, one for each legal action
        ("stop", np.int64),
    ]
)


class TreeSize(NamedTuple):
    early_decisions: int
    decisions: int
    ends: int

    @property
    def sequences(self) -> int:
        return self.decisions + self.ends - 1


@dataclass(frozen=True, eq=False)
class Tree:
    rules: Rules
    decisions: Array  # DECISION records; parents come first
    states: Batch  # beside `decisions`
    num_early: int
    actions: Ints  # [sequences]
    ends: Batch
    end_sequences: Ints  # [ends, players]: each seat's last sequence

    @property
    def num_sequences(self) -> int:
        return len(self.actions)

    @property
    def num_early_sequences(self) -> int:
        """The empty sequences, and those of early decisions."""
        if self.num_early == 0:
            return self.rules.players
        return int(self.decisions["stop"][self.num_early - 1])

    @functools.cached_property
    def owners(self) -> Ints:
        """[sequences]: whose each one is."""
        widths = self.decisions["stop"] - self.decisions["start"]
        return np.append(np.arange(self.rules.players), np.repeat(self.decisions["seat"], widths))

    def of_seat(self, seat: int) -> tuple[Ints, Ints]:
        """The numbers of a seat's early decisions, and of its others."""
        numbers = np.flatnonzero(self.decisions["seat"] == seat)
        return numbers[numbers < self.num_early], numbers[numbers >= self.num_early]


@functools.lru_cache(maxsize=4)
def build_tree(rules: Rules) -> Tree:
    """The tree of a one-deal game without face-up cards. Ask `tree_size` first."""
    frontier, last = _root(rules), np.arange(rules.players)[None]
    decisions, states = [], []
    actions: list[Ints] = [np.zeros(rules.players, np.int64)]
    num_sequences, ends, end_sequences = rules.players, [], []
    while len(frontier):
        phases = frontier.phases
        over, early = phases == OVER, phases <= EARLY
        growing = early if early.any() else ~over
        ends.append(frontier.take(np.flatnonzero(over)))
        end_sequences.append(last[over])

        parents = frontier.take(np.flatnonzero(growing))
        children, parent_of, taken = _expand(parents)
        layer = np.zeros(len(parents), DECISION)
        layer["seat"] = parents.actors
        layer["parent"] = last[growing][parents.rows, layer["seat"]]
        layer["start"] = num_sequences + np.searchsorted(parent_of, parents.rows)
        layer["stop"] = num_sequences + np.searchsorted(parent_of, parents.rows, side="right")
        decisions.append(layer)
        states.append(parents)
        actions.append(taken)

        moved = last[growing][parent_of]
        moved[children.rows, layer["seat"][parent_of]] = num_sequences + children.rows
        num_sequences += len(children)
        waiting: Bools = ~over & ~growing
        frontier = Batch.joined([frontier.take(np.flatnonzero(waiting)), children])
        last = np.concatenate([last[waiting], moved])
    deciding = Batch.joined(states)
    return Tree(
        rules=rules,
        decisions=np.concatenate(decisions),
        states=deciding,
        num_early=int((deciding.phases <= EARLY).sum()),
        actions=np.concatenate(actions),
        ends=Batch.joined(ends),
        end_sequences=np.concatenate(end_sequences),
    )


@functools.lru_cache(maxsize=64)
def tree_size(rules: Rules, limit: float = math.inf) -> TreeSize:
    """Count the tree without building it. Counting stops once decisions exceed `limit`."""
    frontier, copies = _root(rules), np.ones(1)
    early = decisions = ends = 0.0
    while len(frontier) and decisions <= limit:
        early += copies[frontier.phases <= EARLY].sum()
        decisions += copies.sum()
        children, parent_of, _ = _expand(frontier)
        over, copies = children.phases == OVER, copies[parent_of]
        ends += copies[over].sum()
        control = children.betting_states()[~over]
        _, sample, group = np.unique(control, axis=0, return_index=True, return_inverse=True)
        frontier = children.take(np.flatnonzero(~over)[sample])
        copies = np.asarray(np.bincount(group.ravel(), copies[~over]), float)
    return TreeSize(int(early), int(decisions), int(ends))


def _root(rules: Rules) -> Batch:
    return Batch.start(rules, np.zeros(1, np.uint64))


def _expand(parents: Batch) -> tuple[Batch, Ints, Ints]:
    """The states after each legal action, with the row and the action that led to each."""
    rows, actions = np.nonzero(parents.observe(parents.rows)[1])
    children = parents.take(rows)
    children.act(children.rows, actions)
    return children, rows, actions
