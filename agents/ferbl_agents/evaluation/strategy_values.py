"""The values of users' strategies on a match's tree."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ferbl_agents.evaluation.result import EXACT
from ferbl_agents.evaluation.strategies import GivenArrays
from ferbl_agents.tree.decisions import EARLY, Block, DecisionList
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.holdings import class_holdings
from ferbl_agents.tree.match_tree import DealStart
from ferbl_agents.tree.sampled_deals import SampledDeals
from ferbl_agents.tree.sequence_form import back_up, reach_of
from ferbl_agents.tree.shared_cards import SharedCards
from ferbl_agents.tree.subgame import (
    Payoffs,
    Subgame,
    TerminalValues,
    terminal_payoffs,
    unit_payoffs,
)
from ferbl_agents.tree.two_rivals import exact_terminal_values
from ferbl_env.arrays import Floats
from ferbl_env.threads import Scratch, in_order

MODEL, SAMPLED = "model", "sampled"
METHODS = (EXACT, MODEL, SAMPLED)

_LEAST_DEALS = 4  # for each subgame


class _Pass(NamedTuple):
    """What the subgames of one deal need while one position is valued."""

    given: GivenArrays
    position: int
    early: Floats  # [early sequences, P]: the reach on two cards
    leftover_values: Floats | None  # without them, every terminal pays one
    arrays: list[Any]  # takes the values


class StrategyValues:
    """Values users' strategies by one of the METHODS, one subgame in each thread."""

    def __init__(
        self, listed: DecisionList, method: str, samples: int, seed: int, dtype: DTypeLike
    ) -> None:
        match = listed.match
        self._match, self._blocks, self._count = match, listed.blocks, len(listed.decisions)
        self._classes, self._scratch = hand_classes(match.rules), Scratch()
        self._samples, self._rng = samples, np.random.default_rng(seed)
        self._dtype = dtype
        # The exact sums at three seats subtract large numbers, which takes 64 bits.
        self._working = np.float64 if method == EXACT and match.rules.players > 2 else dtype
        self._is_sampled = method == SAMPLED
        self._sums = exact_terminal_values(match.rules) if method == EXACT else SharedCards()
        self._last_payoffs: dict[tuple[int, int, int], Payoffs] = {}  # which no strategy changes
        self._leaves = match.largest_first

    def early_reach(self, given: GivenArrays, start: DealStart) -> Floats:
        """Return [early sequences, P]."""
        block = self._blocks[start, EARLY]
        reach = np.empty((block.tree.num_sequences, len(self._classes.pairs)))
        for position, rows in enumerate(block.tree.rows):
            own = given.policy(block, position, reach[rows])
            reach_of(block.tree.own_decisions[position], own, own)
        return reach

    def counterfactual(self, given: GivenArrays, position: int) -> list[Floats | None]:
        """Go backwards through the match, since each deal needs the values of those after it."""
        rules, arrays = self._match.rules, list[Any]([None] * self._count)
        # [positions]: from there to the end of the match, less what all pots of a deal have alike.
        ahead: dict[DealStart, Floats] = {}
        for start in self._match.starts:
            early, ahead[start] = self.early_reach(given, start), np.zeros(rules.players)
            for at in range(rules.players) if start.deal else [position]:
                kept = arrays if at == position else [None] * self._count
                worth = self._match.leftover_values(start, at, ahead)
                ahead[start][at] = self._deal_value(start, _Pass(given, at, early, worth, kept))
        return arrays

    def chances(self, given: GivenArrays, position: int) -> list[Floats | None]:
        arrays = list[Any]([None] * self._count)
        for start in self._match.starts:
            early = self.early_reach(given, start)
            self._deal_value(start, _Pass(given, position, early, None, arrays))
        return [None if each is None else each.mean(axis=0) for each in arrays]

    def terminal(self, plan: GivenArrays, position: int) -> list[Floats | None]:
        """Value the terminals against a rival's realisation plan, which stands in for its reach."""
        match, classes, rival, start = self._match, self._classes, 1 - position, DealStart()
        early, arrays = self._blocks[start, EARLY], list[Any]([None] * self._count)
        reach = np.ones((early.tree.num_sequences, len(classes.pairs)))
        plan.write(early, rival, reach[early.tree.rows[rival]])
        ranges, on_two = classes.lift(reach), np.zeros_like(reach)
        holdings, flat = class_holdings(classes, np.float64), np.ones((2, len(classes.hands)))
        shared = match.leftover_values(start, position, {})
        for leaf in self._leaves:
            block, last = self._blocks[start, leaf], match.leaf_sequences(leaf)
            late = np.ones((block.tree.num_sequences, len(classes.hands)))
            plan.write(block, rival, late[block.tree.rows[rival]])[0] = ranges[last[rival]]
            subgame = Subgame(block.tree, holdings, flat, late)
            values = self._sums.values(subgame, position, self._payoffs(block, position, shared))
            block.put(position, values, arrays)
            on_two[last[position]] += classes.project(values[0])
        early.put(position, on_two[early.tree.rows[position]], arrays)
        return arrays

    def _deal_value(self, start: DealStart, turn: _Pass) -> float:
        """Fill a position's arrays for one deal, and return its value at the deal's start."""
        early, position = self._blocks[start, EARLY], turn.position
        blocks = [self._blocks[start, leaf] for leaf in self._leaves]
        jobs = zip(blocks, self._terminal_values(turn), strict=True)
        values = np.zeros_like(turn.early)
        found = in_order(functools.partial(self._subgame_values, turn), jobs)
        for leaf, on_pairs in zip(self._leaves, found, strict=True):
            values[self._match.leaf_sequences(leaf)[position]] += on_pairs
        own = values[early.tree.rows[position]]
        policy = turn.given.policy(early, position, np.empty_like(own))
        back_up(early.tree.own_decisions[position], policy, own)
        early.put(position, own.astype(self._dtype), turn.arrays)
        return float(own[0].sum())

    def _subgame_values(self, turn: _Pass, job: tuple[Block, TerminalValues]) -> Floats:
        """Fill a position's arrays for one subgame, and return the values [P] at its root."""
        (block, terminals), position, classes = job, turn.position, self._classes
        tree, pairs = block.tree, turn.early[self._match.leaf_sequences(block.leaf)]
        shape = tree.num_sequences, len(classes.hands)
        reach = self._scratch.array("reach", shape, self._working)
        for at, rows in enumerate(tree.rows):
            policy = turn.given.policy(block, at, reach[rows])
            policy[0] = 1
            if at != position:  # no terminal's value reads the position's own rows
                reach_of(tree.own_decisions[at], policy, policy)
        ranges = classes.lift(pairs).astype(reach.dtype)
        subgame = Subgame(tree, class_holdings(classes, reach.dtype), ranges, reach, pairs)
        payoffs = self._payoffs(block, position, turn.leftover_values)
        values = terminals.values(subgame, position, payoffs).astype(reach.dtype, copy=False)
        back_up(tree.own_decisions[position], reach[tree.rows[position]], values)
        block.put(position, values.astype(self._dtype, copy=False), turn.arrays)
        return classes.project(values[0])

    def _terminal_values(self, turn: _Pass) -> list[TerminalValues]:
        """Return what values each leaf. A sample is shared out by how often the rivals come."""
        if not self._is_sampled:
            return [self._sums] * len(self._leaves)
        last = np.array([self._match.leaf_sequences(leaf) for leaf in self._leaves])
        chances = turn.early @ self._classes.pair_chances
        masses = np.delete(chances[last], turn.position, axis=1).prod(axis=1)
        deals = np.maximum(self._samples * masses / masses.sum(), _LEAST_DEALS).astype(np.int64)
        seeds = self._rng.integers(2**63, size=len(deals)).tolist()
        return [
            SampledDeals(*job, self._scratch) for job in zip(deals.tolist(), seeds, strict=True)
        ]

    def _payoffs(self, block: Block, position: int, leftover_values: Floats | None) -> Payoffs:
        if leftover_values is None:
            return unit_payoffs(block.tree)
        if (key := (block.first, block.leaf, position)) in self._last_payoffs:
            return self._last_payoffs[key]
        payoffs = terminal_payoffs(block.tree, position, block.start.carried, leftover_values)
        payoffs = payoffs._replace(sure=payoffs.sure - block.tree.rules.ante)
        if block.start.deal + 1 == block.tree.rules.deals:
            self._last_payoffs[key] = payoffs
        return payoffs
