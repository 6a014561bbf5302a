"""What the leaves of a forest are worth to a responder, with each of its holdings."""

import functools
from typing import NamedTuple

import numpy as np

from ferbl_agents.ranges.asking import Askers
from ferbl_agents.ranges.forest import Extent, Forest, Worth
from ferbl_agents.ranges.leaves import Sums, values_by_leaf
from ferbl_agents.ranges.stages import Matchups, Stage
from ferbl_env.arrays import Floats, Ints
from ferbl_env.core import Batch

_NEGLIGIBLE = 1e-20  # smaller chances would give slow subnormal floats


class LeafValues(NamedTuple):
    """Both arrays [leaves, H] are weighted by how likely the rivals are to play to the leaf."""

    sequences: Ints  # the responder's last at each, counted from its first row
    values: Floats
    chances: Floats

    def by_sequence(self, count: int) -> Floats:
        """Return [count, H]: the values, summed over the leaves of each sequence."""
        order = np.argsort(self.sequences, kind="stable")
        rows, firsts = np.unique(self.sequences[order], return_index=True)
        sums = np.zeros((count, self.values.shape[1]), self.values.dtype)
        sums[rows] = np.add.reduceat(self.values[order], firsts)
        return sums


class Responder(NamedTuple):
    """One position in one deal, with the rivals that it asks."""

    position: int
    askers: Askers
    worth: Worth

    def forest(
        self, stage: Stage, tables: Batch, ranges: Floats, least: float, width: int
    ) -> Forest:
        """Grow a forest, in which a position whose range is empty does not count."""
        masses, policies = ranges.sum(axis=2), functools.partial(self.askers.policies, stage)
        extent = Extent(least, width, self.position)
        return Forest(tables, ranges, np.where(masses > 0, masses, 1), policies, extent)

    def leaf_values(self, forest: Forest, stage: Stage, reach: Floats, seats: Ints) -> LeafValues:
        """Value the leaves, where `seats` [roots] count as bits, and have this `reach` in `stage`.

        Where a line was cut short, the responder may pass instead of calling.
        """
        position, tree, leaves = self.position, forest.tree, forest.leaves(seats, self.worth)
        is_rival = (seats[forest.roots] >> forest.owners & 1 == 1) & (forest.owners != position)
        rows = np.intersect1d(np.flatnonzero(is_rival), leaves.sequences)
        ranges, drawn = reach[rows], forest.tables.drawn[forest.roots[rows]]
        ranges *= ranges > _NEGLIGIBLE
        matchups = Matchups.at(forest.tables, forest.roots[rows], forest.owners[rows], position)
        sums = Sums(np.empty_like(reach), np.empty_like(reach))
        sums.met[rows] = stage.met(ranges, drawn)
        sums.beaten[rows] = stage.beaten(ranges, drawn, matchups)
        values = values_by_leaf(leaves, sums, position)
        units = leaves._replace(sure=np.ones_like(leaves.sure), pots=0 * leaves.pots)
        chances, paid = values_by_leaf(units, sums, position), tree.terminals["paid"][:, position]
        owes = np.flatnonzero((leaves.pots > 0) & (leaves.sure[:, position] < -paid))
        values[owes] = np.maximum(values[owes], -paid[owes, None] * chances[owes])
        own = leaves.sequences[:, position] - tree.rows[position].start
        return LeafValues(own, values, chances)
