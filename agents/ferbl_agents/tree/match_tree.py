"""A whole match, cut where the last two cards are dealt.

The tree on two cards is small, and each of its terminals, a leaf, roots a subgame of its own. Work
goes through those one at a time. Agents remember nothing between deals, so a match has one copy of
the deal's tree for each deal number and carried pot, and its values follow by backward induction.
With face-up cards, `late` and `late_sequences` do not apply: see `ranges.boards`.
"""

import functools
import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ferbl_agents.tree.public_tree import Tree, build_tree, first_state, subtree_sizes
from ferbl_env.arrays import Floats, Ints
from ferbl_env.core import CARRIED, FACE_UP, OVER, Batch
from ferbl_env.rules import CALL, Rules


class DealStart(NamedTuple):
    """All that one deal inherits from those before it."""

    deal: int = 0
    carried: int = 0

    @classmethod
    def of(cls, table: Batch) -> "DealStart":
        """Return how the deal at a batch's first table began."""
        return cls(int(table.deal_numbers[0]), int(table.carried[0]))


class MatchTree:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.early = build_tree(first_state(rules), until_draw=True)
        self.leaves = self.early.terminal_states()
        self._late: dict[int, Tree] = {}

    def late(self, leaf: int) -> Tree:
        """Return the tree below a leaf. Where the deal is over, that is a single terminal."""
        if leaf not in self._late:
            self._late[leaf] = build_tree(self.leaves.take(np.array([leaf])))
        return self._late[leaf]

    def unplayed(self, leaf: int) -> Tree:
        """Return the tree that ends at a leaf, whether or not the deal is over there."""
        return build_tree(self.leaves.take(np.array([leaf])), until_draw=True)

    @functools.cached_property
    def late_sequences(self) -> Floats:
        """[leaves]: the number of rows of each leaf's tree, which need not have been built."""
        sizes = subtree_sizes(self.leaves)
        return np.array([size.sequences + self.rules.players for size in sizes], np.float64)

    @functools.cached_property
    def largest_first(self) -> list[int]:
        """The leaves by the size of their trees, so that the threads finish together."""
        return list(np.argsort(-self.late_sequences, kind="stable").tolist())

    def leaf_sequences(self, leaf: int) -> Ints:
        """Return each position's last sequence on two cards before a leaf."""
        return np.asarray(self.early.terminals["sequences"][leaf, : self.rules.players])

    @functools.cached_property
    def starts(self) -> tuple[DealStart, ...]:
        """Every way in which a deal can start, the last deal's first."""
        return tuple(self._each_start())[::-1]

    def count_starts(self, limit: float = math.inf) -> int:
        """Count `starts`, and stop early once there are more than `limit`."""
        count = 0
        for count, _ in enumerate(self._each_start(), 1):
            if count > limit:
                break
        return count

    def leftovers(self, carried: int) -> list[int]:
        """Return what a deal that starts with `carried` in the pot can leave in it."""
        remainders = range(self.rules.players if self.rules.ties == "split" else 1)
        return sorted({*remainders, *(carried + pot for pot in self._carried_pots)})

    def leftover_values(
        self, start: DealStart, position: int, ahead: Mapping[DealStart, Floats]
    ) -> Floats:
        """Return [visos]: what a pot that the deal leaves is worth to a position, against none.

        `ahead` has the values [positions] at each later start. The last pot is shared equally.
        """
        leftovers, players = self.leftovers(start.carried), self.rules.players
        values = np.arange(max(*leftovers, players) + 1) / players
        if start.deal + 1 < self.rules.deals:
            # A seat's position falls by one with each deal.
            later = [ahead[DealStart(start.deal + 1, pot)][position - 1] for pot in leftovers]
            values[leftovers] = np.subtract(later, later[0])
        return values

    def _each_start(self) -> Iterator[DealStart]:
        pots = [0]
        for deal in range(self.rules.deals):
            yield from (DealStart(deal, carried) for carried in pots)
            pots = sorted({left for carried in pots for left in self.leftovers(carried)})

    @functools.cached_property
    def _carried_pots(self) -> set[int]:
        """After the draw, a pot is carried only where every live seat checks."""
        tables = self.leaves.take(self.leaves.rows)
        while len(rows := np.flatnonzero(tables.phases == FACE_UP)):
            tables.act(rows, np.full(len(rows), self.rules.num_actions - 1))
        while len(rows := np.flatnonzero(tables.legal >> CALL & 1)):
            tables.act(rows, np.full(len(rows), CALL))
        return set(tables.pots[(tables.phases == OVER) & (tables.outcomes == CARRIED)].tolist())


@functools.lru_cache(maxsize=2)
def match_tree(rules: Rules) -> MatchTree:
    return MatchTree(rules)


def tables_at(states: Batch, rows: Ints, start: DealStart) -> Batch:
    """Return copies of some of a tree's states, as they would be in the deal `start`."""
    tables = states.take(rows)
    tables.move_to_deal(*start)
    return tables
