"""Two seats' ranges and reach beside each board, which is the two pairs that lie face up.

One forest holds the last rounds below all the leaves of the tree on two cards. The cards never
change the betting, so it serves every board.
"""

import dataclasses
import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ferbl_agents.policies.declarations import (
    Dependence,
    ask_checked,
    dependence_of,
    shows_by_table,
)
from ferbl_agents.policies.range_network import num_bets
from ferbl_agents.policies.showing import showing_chances, turns_to_show
from ferbl_agents.ranges.line import in_every_order
from ferbl_agents.ranges.tree_reach import Profile, TreeAsker
from ferbl_agents.tree.hand_classes import (
    NUM_ORDERS,
    hand_classes,
    pair_numbers,
    renamings_of_pairs,
)
from ferbl_agents.tree.holdings import face_up_holdings
from ferbl_agents.tree.match_tree import DealStart, tables_at
from ferbl_agents.tree.public_tree import Tree, build_tree
from ferbl_agents.tree.sequence_form import reach_of
from ferbl_agents.tree.subgame import Subgame
from ferbl_env.arrays import Floats, Ints
from ferbl_env.cards import HAND_SIZE, PAIRS, deck
from ferbl_env.core import Batch
from ferbl_env.hand_arrays import card_sets
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules

SEATS = 2


class FirstPair(NamedTuple):
    """A pair that the first position shows, and the second's answers, up to a renaming of suits."""

    number: int
    copies: int  # the pairs that it stands for
    renamings: Ints  # [n, pairs]: those that leave it as it is
    seconds: Ints  # the second position's pairs
    second_copies: Ints


@functools.cache
def first_pairs(ranks: int, suits: int) -> list[FirstPair]:
    """Return all the boards of a deck, grouped by the first position's pair."""
    cards, renamings, groups = deck(ranks, suits), renamings_of_pairs(suits), []
    for number, copies in zip(*_distinct(renamings, card_sets(cards, 2)), strict=True):
        keeping = renamings[renamings[:, number] == number]
        others = card_sets([card for card in cards if card not in PAIRS[number]], 2)
        groups.append(FirstPair(int(number), int(copies), keeping, *_distinct(keeping, others)))
    return groups


def num_boards(rules: Rules) -> int:
    return sum(len(group.seconds) for group in first_pairs(rules.ranks, rules.suits))


def _distinct(renamings: Ints, pairs: Ints) -> tuple[Ints, Ints]:
    return np.unique(renamings[:, pair_numbers(pairs)].min(axis=0), return_counts=True)


class Boards:
    """Gives the subgame of each board, in the deal `start` of a profile."""

    def __init__(self, profile: Profile, start: DealStart) -> None:
        match, self._askers = profile.match, [profile.asker(start, at) for at in range(SEATS)]
        self._rules, self.leaves = match.rules, np.flatnonzero(match.leaves.drawn)
        self.turns = [tables_at(match.leaves, self.leaves, start)]  # to show, by position
        for _ in range(SEATS):
            self.turns.append(tables := self.turns[-1].take(self.turns[-1].rows))
            tables.act(tables.rows, np.full(len(tables), num_bets(self._rules)))
        self.forest = build_tree(self.turns.pop())
        sequences = match.early.terminals["sequences"][self.leaves, :SEATS]
        self._early = profile.early(start)[sequences.T]  # [positions, leaves, P]
        self._showing = [self._showing_table(each.agent, each.position) for each in self._askers]

    def subgame(self, first: int, second: int) -> Subgame:
        """Return a subgame whose reach begins with each leaf's range, and the choice of the pair.

        Its values are those of one hand of four cards, without that hand's own chance.
        """
        rules, shown, forest = self._rules, PAIRS[[first, second]].astype(np.int64), self.forest
        holdings = face_up_holdings(rules, list(shown), np.float64)
        ones, rivals = np.ones(len(holdings.chances)), hand_classes(rules).deck_size - HAND_SIZE
        holdings = holdings._replace(
            chances=ones, rival_weights=ones / math.comb(rivals, HAND_SIZE)
        )
        *turns, last = self._tables_showing(shown)
        forest = dataclasses.replace(forest, states=forest.states.with_cards_of(last))
        reach, rng = [], np.random.default_rng(0)
        for position, turn in enumerate(turns):
            asker = self._askers[position]._replace(rng=rng)  # several threads call this at once
            orders = in_every_order(holdings.cards[position])
            reach.append(_asked_reach(asker, forest, orders, self._ranges(asker, turn, orders)))
        return Subgame(self.forest, holdings, np.ones((SEATS, len(ones))), np.vstack(reach))

    def _showing_table(self, agent: Agent, position: int) -> Floats | None:
        if not shows_by_table(agent):
            return None
        turn = turns_to_show(self.turns[position].live[0], position)
        return np.asarray(showing_chances(self._rules, agent.showing.astype(np.float64))[turn])

    def _tables_showing(self, shown: Ints) -> Iterator[Batch]:
        """Yield a table before each position turns up its pair, and then after both have."""
        table = self.turns[0].take(np.zeros(1, np.int64))
        rest = [card for card in deck(self._rules.ranks, self._rules.suits) if card not in shown]
        hidden = np.reshape(rest[: 2 * SEATS], (SEATS, 2))
        table.replace_cards(table.rows, np.hstack([shown, hidden])[None])
        for _ in range(SEATS):
            yield table.take(table.rows)
            table.act(table.rows, [num_bets(self._rules)])
        yield table

    def _ranges(self, asker: TreeAsker, turn: Batch, orders: Ints) -> Floats:
        """Return [orders, leaves, H]: the chance of that order, the play so far, and the pair."""
        agent, _, position, rng = asker
        classes = hand_classes(self._rules).class_of_pair[pair_numbers(orders[..., :2])]
        ranges = self._early[position][:, classes].swapaxes(0, 1) / NUM_ORDERS
        pair, hidden = orders[0, 0, :2], orders[0, :, 2:]
        if (chances := self._showing[position]) is not None:
            return np.asarray(ranges * chances[pair_numbers(pair), pair_numbers(hidden)])
        order, leaf, holding = possible = np.nonzero(ranges)
        if len(leaf):
            tables = self.turns[position].with_cards_of(turn).take(leaf)
            tables.give(position, orders[order, holding])
            answers = ask_checked(agent, tables, rng)
            halves = pair_numbers(orders.reshape(NUM_ORDERS, -1, 2, 2))[order, holding]
            ranges[possible] *= _chances_of_showing(tables, answers, halves, pair)
        return np.asarray(ranges)


def _asked_reach(asker: TreeAsker, forest: Tree, orders: Ints, ranges: Floats) -> Floats:
    """Return a position's reach, if its empty sequences have `ranges` [orders, leaves, H]."""
    if dependence_of(asker.agent, forest.rules) is not Dependence.DRAW_ORDER:
        orders, ranges = orders[:1], ranges.sum(axis=0, keepdims=True)
    reach = np.zeros((forest.count_of(asker.position), orders.shape[1]))
    is_held = np.asarray(ranges.any(axis=1))
    if is_held.any():  # the agent is asked about all the orders at once, which is far quicker
        found, first = asker.weights(forest, orders[is_held]), ranges.swapaxes(0, 1)[:, is_held]
        reach_of(forest.own_decisions[asker.position], found, found, forest.root.rows, first=first)
        by_order = np.split(found, is_held.sum(axis=1).cumsum()[:-1], axis=1)
        for held, own in zip(is_held, by_order, strict=True):
            reach[:, held] += own
    return reach


def _chances_of_showing(tables: Batch, answers: Floats, halves: Ints, pair: Ints) -> Floats:
    """Return each table's chance of showing `pair`, with the hand's `halves` [tables, 2] as dealt.

    Where two suits are alike to the actor, an action picks one of them by its true name. No
    observation has those names, so all the pairs that look the same share their chances.
    """
    renamings, number = renamings_of_pairs(tables.rules.suits), int(pair_numbers(pair))
    for earlier in pair_numbers(tables.face_up[0, : tables.actors[0]]):
        renamings = renamings[renamings[:, earlier] == earlier]
    totals, counts = answers[tables.rows, tables.actions_turning_up(pair)], np.ones(len(tables))
    keeps = renamings == np.arange(renamings.shape[1])
    for other in set(renamings[:, number].tolist()) - {number}:
        kept = keeps[renamings[:, number] == other]
        rows = np.flatnonzero((kept[:, halves[:, 0]] & kept[:, halves[:, 1]]).any(axis=0))
        totals[rows] += answers[rows, tables.take(rows).actions_turning_up(PAIRS[other])]
        counts[rows] += 1
    return np.asarray(totals / counts)
