"""Vector CFR over a whole match, depth first: only regrets and averages outlive a subgame.

On four cards the strategy ignores which two came first. That loses nothing, since counterfactual
values are the same for all six ways, and so are their regrets.

Iterations value terminals in the shared-cards model, which is exact at two seats. With more, each
evaluation shows how far the model is from the truth at the average strategy, and later iterations
add that difference to the payoffs.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ferbl_agents.evaluation.induction import Task
from ferbl_agents.policies.sure_winners import keep_in_tree
from ferbl_agents.policies.table import OrderedTableAgent, Part, TableAgent, make_table
from ferbl_agents.storage import migrations
from ferbl_agents.storage.container import Stored
from ferbl_agents.tree.decisions import EARLY
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.holdings import class_holdings, level_holdings
from ferbl_agents.tree.match_tree import DealStart, MatchTree, match_tree
from ferbl_agents.tree.public_tree import Tree, tree_size
from ferbl_agents.tree.regrets import Discounts, IterationFactors, Regrets
from ferbl_agents.tree.sampled_deals import trust_in
from ferbl_agents.tree.shared_cards import SharedCards
from ferbl_agents.tree.subgame import Payoffs, Subgame, terminal_payoffs, unit_payoffs
from ferbl_agents.tree.two_rivals import TwoRivals
from ferbl_env.arrays import Array, Floats, Ints
from ferbl_env.rules import Rules
from ferbl_env.threads import Scratch, in_order

_NOISE = 1e-7  # chances this far below a sequence's largest are rounding, and give no correction
_SMALL_DECK = 16  # up to here the model is far off, and exact values at three seats are cheap
_LARGEST_WEIGHT = np.iinfo(np.uint16).max


class Strategy(Protocol):
    """A strategy for every position, as far as an update needs it of the rivals."""

    def early_reach(self, start: DealStart, trembles: Floats) -> Floats:
        """Return [early sequences, P]."""

    def late_reach(self, start: DealStart, leaf: int, trembles: Floats) -> Floats:
        """Return [the subgame's sequences, columns], which holds until this thread asks again."""


class _Play(NamedTuple):
    """One way in which a deal is played, with its reach on two cards."""

    chance: float
    strategy: Strategy
    pairs: Floats  # [early sequences, P]
    hands: Floats  # [early sequences, C]


class _Turn(NamedTuple):
    """What the subgames of one deal need while a position is updated."""

    start: DealStart
    position: int
    factors: IterationFactors
    own: _Play
    rivals: list[_Play]
    leftover_values: Floats


def widths_of(match: MatchTree, most_by_class: int) -> Ints:
    """Return [leaves]: the columns of each subgame, which go by level where too many drew."""
    classes = hand_classes(match.rules)
    crowded = np.bitwise_count(match.leaves.drawn) > most_by_class
    return np.where(crowded, classes.num_levels, len(classes.hands))


class VectorCFR:
    """Vector CFR updates the regrets of all hands at once, one subgame in each of `threads`.

    A subgame in which more than `most_by_class` seats drew knows hands only by their levels.
    """

    KIND = "discounted CFR"

    def __init__(
        self,
        rules: Rules,
        most_by_class: int | None = None,
        discounts: Discounts | None = None,
        threads: int | None = None,
        is_corrected: bool = True,
    ) -> None:
        self._is_corrected = is_corrected
        self.rules, self.iterations, self._threads = rules, 0, threads
        self.match, self._classes = match_tree(rules), hand_classes(rules)
        self._discounts = discounts or Discounts()
        self._most_by_class = most_by_class or rules.players
        self._model, self._scratch = SharedCards(), Scratch()
        self._order = self.match.largest_first
        # [starts, positions]: the mean value from there to the end of the match.
        self._ahead = np.zeros((len(self.match.starts), rules.players))
        self._unplayed = functools.cache(self.match.unplayed)
        is_small = rules.players == 3 and self._classes.deck_size <= _SMALL_DECK
        self._exact = TwoRivals(rules) if is_small else None
        self._allocate(np.float64 if is_small else np.float32)

    def iterate(self) -> None:
        """Update each position in turn against the others' current strategies."""
        self.iterations += 1
        for position in range(self.rules.players):
            self.update(position, [(1.0, self)])

    def update(self, position: int, rivals: Sequence[tuple[float, Strategy]]) -> None:
        """Update one position against `rivals`, who all play one strategy, drawn by its chance."""
        for start in self.match.starts:
            self._update(start, position, rivals)

    def early_reach(self, start: DealStart, trembles: Floats) -> Floats:
        block = self.blocks[start, EARLY]
        return block.reach(np.empty_like(block.regrets), trembles)

    def late_reach(self, start: DealStart, leaf: int, trembles: Floats) -> Floats:
        block = self.blocks[start, leaf]
        return block.reach(self._scratch.array("reach", block.regrets.shape, self.dtype), trembles)

    def agent(self) -> TableAgent:
        """Return the average strategy. Beyond three seats or one deal, it is kept in 16 bits."""
        small = self.rules.players <= 3 and self.rules.deals == 1
        dtype = np.float32 if small else np.uint16

        def part(place: tuple[DealStart, int]) -> Part:
            policy = self._policy(self.blocks[place])
            weights = policy if small else np.rint(policy * _LARGEST_WEIGHT)
            return Part(self.blocks[place].tree, place[0], weights.astype(dtype))

        deciding = [place for place, block in self.blocks.items() if len(block.tree.decisions)]
        return make_table(self.rules, in_order(part, deciding, self._threads))

    def correct(self, task: Task, payoffs: Payoffs, values: Floats, deals: float) -> None:
        """As an evaluation's `Observer`, note how the true `values` differ from the model's."""
        if (corrections := self._corrections.get((task.start, task.leaf))) is None:
            return
        subgame, position = task.subgame, task.position
        errors = values - self._model.values(subgame, position, payoffs)
        chances = self._model.values(subgame, position, unit_payoffs(subgame.tree))
        known = chances > _NOISE * chances.max(axis=1, keepdims=True)
        trust = 1 if deals == np.inf else trust_in(subgame, position, chances, deals)
        rows = self.blocks[task.start, task.leaf].tree.rows[position]
        corrections[rows] = trust * known * errors / np.where(known, chances, 1)

    def fill(self, name: str, table: TableAgent) -> None:
        """Set the "regrets" or the "average" to the weights that `table` holds."""
        for (start, _), block in self.blocks.items():
            for position, rows in enumerate(block.tree.rows):
                if (weights := table.weights_in(block.tree, start, position)) is not None:
                    getattr(block, name)[rows] = weights

    def state(self) -> dict[str, Array]:
        settings = np.array([self._most_by_class, *np.maximum(self._discounts, -1e300)])
        return {**self._arrays, "ahead": self._ahead, "settings": settings}

    def restore(self, stored: Stored) -> None:
        self._take_up(migrations.vector_cfr(stored, self._laid_out))

    def _take_up(self, stored: Stored) -> None:
        most_by_class, *powers = stored.array("settings", (4,)).tolist()
        self._most_by_class = int(most_by_class)
        self._discounts = Discounts(*(power if power > -1e300 else -np.inf for power in powers))
        self._allocate(np.float64 if stored.array("regrets", (None,)).itemsize == 8 else np.float32)
        for name, array in (*self._arrays.items(), ("ahead", self._ahead)):
            array[:] = stored.array(name, array.shape)

    def _policy(self, block: Regrets) -> Floats:
        policy = block.average_policy(self._discounts.total_weight(self.iterations))
        if block.tree.root.drawn[0]:
            keep_in_tree(block.tree, policy)
        return policy

    def _allocate(self, dtype: type) -> None:
        """Lay out one flat array of each kind, with a block for each tree of each deal."""
        match = self.match
        trees = {EARLY: match.early} | {at: match.late(at) for at in match.leaves.rows.tolist()}
        shapes = {
            (start, leaf): (tree.num_sequences, width)
            for start in match.starts
            for (leaf, tree), width in zip(trees.items(), self._widths(start), strict=True)
        }
        is_modelled = self._is_corrected and self.rules.players > 2 and not self._exact
        corrected = {
            place: shape
            for place, shape in shapes.items()
            if is_modelled and place[1] != EARLY and shape[1] == len(self._classes.hands)
        }
        self._arrays, views = dict[str, Floats](), []
        for name, held in {"regrets": shapes, "average": shapes, "corrections": corrected}.items():
            bounds = np.cumsum([0, *(rows * width for rows, width in held.values())])
            flat = self._arrays[name] = np.zeros(bounds[-1], dtype)
            spans = zip(held.items(), bounds, bounds[1:], strict=False)
            views.append(
                {place: flat[low:high].reshape(shape) for (place, shape), low, high in spans}
            )
        regrets, average, self._corrections = views
        self.size = len(self._arrays["regrets"])
        self.blocks = {p: Regrets(trees[p[1]], regrets[p], average[p]) for p in shapes}
        self.dtype, self._last_payoffs = np.dtype(dtype), functools.cache(self._payoffs)

    def _widths(self, start: DealStart) -> list[int]:
        """Return the columns of a deal's tree on two cards, and then of each of its subgames."""
        return [len(self._classes.pairs), *widths_of(self.match, self._most_by_class).tolist()]

    def _laid_out(self, tables: dict[str, tuple[Array, Array]]) -> dict[str, Array]:
        """Return the solver's arrays in 64 bits, filled from the rows of ordered tables."""
        self._most_by_class = self.rules.players
        self._allocate(np.float64)
        on_two = self.blocks[DealStart(), EARLY].regrets.shape
        rows = self.rules.players + tree_size(self.rules).sequences - on_two[0]
        for name, (early, late) in tables.items():
            if (early.shape, late.shape) != (on_two, (rows, len(self._classes.hands))):
                raise ValueError(f"its table of {name} has the wrong shape for its rules")
            self.fill(name, OrderedTableAgent(self.rules, early, late))
        return {**self._arrays, "ahead": self._ahead}

    def _update(
        self, start: DealStart, position: int, rivals: Sequence[tuple[float, Strategy]]
    ) -> None:
        early, factors = self.blocks[start, EARLY], self._discounts.at(self.iterations)

        def play_of(chance: float, strategy: Strategy) -> _Play:
            pairs = strategy.early_reach(start, factors.trembles(position))
            return _Play(chance, strategy, pairs, self._classes.lift(pairs))

        own = play_of(1.0, self)
        plays = [own if rival == (1.0, self) else play_of(*rival) for rival in rivals]
        ahead = dict(zip(self.match.starts, self._ahead, strict=True))  # views of its rows
        worth = self.match.leftover_values(start, position, ahead)
        turn = _Turn(start, position, factors, own, plays, worth)
        rows = early.tree.rows[position]
        values = np.zeros(own.pairs[rows].shape)
        found = in_order(functools.partial(self._update_subgame, turn), self._order, self._threads)
        for leaf, on_pairs in zip(self._order, found, strict=True):
            values[self.match.leaf_sequences(leaf)[position] - rows.start] += on_pairs
        ranges = np.ones_like(own.pairs[0])
        root = early.update(position, values.astype(self.dtype), ranges, own.pairs, factors)
        value, mean = root.sum(dtype=np.float64), ahead[start]
        if start.deal + 1 < self.rules.deals:  # the seat's position then falls by one
            value += ahead[DealStart(start.deal + 1)][position - 1]
        mean[position] += (value - mean[position]) * 3 / (self.iterations + 2)

    def _update_subgame(self, turn: _Turn, leaf: int) -> Floats | float:
        """Update a position in one subgame, and return its values there, [P]."""
        block, position, classes = self.blocks[turn.start, leaf], turn.position, self._classes
        if turn.start.deal + 1 == self.rules.deals:
            tree, payoffs = self._last_payoffs(leaf, position, turn.start.carried)
        else:
            tree, payoffs = self._payoffs(leaf, position, turn.start.carried, turn.leftover_values)
        if tree is None:
            return 0.0
        own = self._subgame(turn, turn.own, leaf, tree)
        if turn.rivals[0] is turn.own:
            values = self._values(turn, leaf, own, payoffs)
        else:
            subgames = (
                (play.chance, self._subgame(turn, play, leaf, tree)) for play in turn.rivals
            )
            values = np.sum([p * self._values(turn, leaf, s, payoffs) for p, s in subgames], axis=0)
        root = values[0]
        if len(values) > 1:
            root = block.update(position, values, own.ranges[position], own.reach, turn.factors)
        by_class = len(root) == len(classes.hands)
        return classes.project(root) if by_class else np.asarray(classes.pairs_of_levels @ root)

    def _subgame(self, turn: _Turn, play: _Play, leaf: int, tree: Tree) -> Subgame:
        block, classes = self.blocks[turn.start, leaf], self._classes
        sequences, width = self.match.leaf_sequences(leaf), block.regrets.shape[1]
        if width == len(classes.hands):
            holdings, ranges = class_holdings(classes, self.dtype), play.hands[sequences]
        else:
            holdings = level_holdings(classes, self.dtype)
            ranges = (play.pairs[sequences] @ classes.pairs_of_levels).astype(self.dtype)
        if tree is block.tree:
            reach = play.strategy.late_reach(turn.start, leaf, turn.factors.trembles(turn.position))
        else:
            reach = np.ones((tree.num_sequences, width), self.dtype)
        return Subgame(tree, holdings, ranges, reach)

    def _values(self, turn: _Turn, leaf: int, subgame: Subgame, payoffs: Payoffs) -> Floats:
        position = turn.position
        if self._exact and subgame.ranges.shape[1] == len(self._classes.hands):
            return self._exact.values(subgame, position, payoffs)
        corrections = self._corrections.get((turn.start, leaf))
        rows = self.blocks[turn.start, leaf].tree.rows[position]
        own = None if corrections is None else corrections[rows]
        return self._model.values(subgame, position, payoffs, own)

    def _payoffs(
        self, leaf: int, position: int, carried: int, leftover_values: Floats | None = None
    ) -> tuple[Tree | None, Payoffs]:
        """Return the tree that matters to a position, or None if it is paid nothing there."""
        tree = self.match.late(leaf)
        if leftover_values is None:
            last = DealStart(self.rules.deals - 1, carried)
            leftover_values = self.match.leftover_values(last, position, {})
        payoffs = terminal_payoffs(tree, position, carried, leftover_values)
        if position in tree.deciders or not payoffs.is_constant():
            return tree, payoffs
        return self._unplayed(leaf) if payoffs.sure[0] else None, payoffs.at_once()
