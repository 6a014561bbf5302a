"""Ranges on a tree: for each sequence and hand, the chance that an agent's own actions lead there.

`Profile` covers a whole match without face-up cards. `subgame_at` covers what is left of one deal.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ferbl_agents.policies.declarations import (
    Dependence,
    answers_for_all_hands,
    ask_checked,
    dependence_of,
)
from ferbl_agents.policies.mixtures import is_mixture, members_of
from ferbl_agents.policies.networks import RawNetworkAgent, RawTanhNetworkAgent
from ferbl_agents.policies.onnx_network import OnnxAgent
from ferbl_agents.policies.range_logits import Hands
from ferbl_agents.policies.range_network import RangeNetworkAgent, seen_in_true_suits
from ferbl_agents.policies.stored import STORED_CLASSES
from ferbl_agents.policies.table import TableAgent
from ferbl_agents.ranges.line import Line, in_every_order
from ferbl_agents.tree.hand_classes import DRAW_ORDERS, hand_classes
from ferbl_agents.tree.holdings import Holdings, class_holdings, face_up_holdings, level_holdings
from ferbl_agents.tree.match_tree import DealStart, MatchTree, tables_at
from ferbl_agents.tree.public_tree import Tree, build_tree
from ferbl_agents.tree.sequence_form import reach_of
from ferbl_agents.tree.subgame import Subgame
from ferbl_env.arrays import Floats, Ints
from ferbl_env.core import NO_CARD, Batch
from ferbl_env.hand_arrays import hand_levels
from ferbl_env.policy import Agent
from ferbl_env.threads import in_order

_CHUNK = 8192  # tables that an agent is asked about at once
_ENTRIES = 100_000  # decisions times hands, for which a range network answers at once
_SAFE_IN_THREADS = (OnnxAgent, RawNetworkAgent, RawTanhNetworkAgent)


class TreeAsker(NamedTuple):
    """Asks an agent about one position's decisions, on any tree of the deal `start`.

    Answers have a row for each of that position's sequences. They have a column for each of the
    hands [n, 4] that it is dealt, except that a table gives its own columns.
    """

    agent: Agent
    start: DealStart
    position: int
    rng: np.random.Generator  # picks the answers that are checked

    def weights(self, tree: Tree, hands: Ints, prunes: bool = True) -> Floats:
        """Return each action's weight. If it `prunes`, that is 0 where the agent never comes."""
        agent, weights = self.agent, None
        if isinstance(agent, TableAgent) and type(agent) in STORED_CLASSES:
            weights = agent.weights_in(tree, self.start, self.position)
        return self.asked(tree, hands, prunes) if weights is None else weights

    def reach(self, tree: Tree, hands: Ints) -> Floats:
        weights = self.weights(tree, hands)
        return reach_of(tree.own_decisions[self.position], weights, weights)

    def late_reach(self, tree: Tree, hands: Ints, ranges: Floats) -> Floats:
        """Return the mean reach over the six DRAW_ORDERS of `hands`, whose `ranges` are [6, n].

        That loses nothing, even when the agent tells the six apart: the rivals and the showdown see
        only the four cards.
        """
        if dependence_of(self.agent, tree.rules) is not Dependence.DRAW_ORDER:
            return self.reach(tree, self.distinct(tree, hands))
        totals = ranges.sum(axis=0)
        shares = np.where(totals > 0, ranges / np.where(totals > 0, totals, 1), 1 / len(ranges))
        # Each order has its own generator, so that the threads' timing cannot change a later draw.
        each = in_order if type(self.agent) in _SAFE_IN_THREADS else map
        reaches = each(
            lambda job: self._replace(rng=job[1]).reach(tree, hands[:, job[0]]),
            zip(DRAW_ORDERS, self.rng.spawn(len(DRAW_ORDERS)), strict=True),
        )
        reach = np.zeros((tree.count_of(self.position), len(hands)))
        for share, own in zip(shares, reaches, strict=True):
            reach += share * own
        return reach

    def distinct(self, tree: Tree, hands: Ints) -> Ints:
        """Return `hands`, or one hand of each level if the agent plays by strength."""
        by_level = dependence_of(self.agent, tree.rules) is Dependence.STRENGTH
        return level_holdings(hand_classes(tree.rules), np.float64).cards[0] if by_level else hands

    def asked(self, tree: Tree, hands: Ints, prunes: bool = True) -> Floats:
        """Do as `weights`, but ask even a table about each hand."""
        agent, start, position, rng = self
        if answers_for_all_hands(agent) and tree.root.drawn[0]:
            return self._answered_at_once(agent, tree, hands)
        decisions, numbers = tree.own_decisions[position], tree.numbers[position]
        actions = tree.actions[tree.rows[position]]
        weights, step = np.zeros((len(actions), len(hands))), max(_CHUNK // len(hands), 1)
        possible = np.ones(weights.shape, np.bool_)  # until an earlier answer rules a holding out
        for first in range(0, len(numbers), step):
            some = decisions[first : first + step]
            asked, holdings = np.nonzero(possible[some["parent"]])
            answers = np.zeros((len(some), len(hands), tree.rules.num_actions))
            if len(asked):
                tables = tables_at(tree.states, numbers[first + asked], start)
                tables.give(position, hands[holdings])
                answers[asked, holdings] = ask_checked(agent, tables, rng)
            rows = slice(some["start"][0], some["stop"][-1])
            owners = np.arange(len(some)).repeat(some["stop"] - some["start"])
            weights[rows] = answers[owners, :, actions[rows]]
            possible[rows] = weights[rows] > 0 if prunes else True
        return weights

    def _answered_at_once(self, agent: RangeNetworkAgent, tree: Tree, cards: Ints) -> Floats:
        _, start, position, _ = self
        decisions, numbers = tree.own_decisions[position], tree.numbers[position]
        weights = np.zeros((tree.count_of(position), len(cards)))
        hidden = cards[~np.isin(cards, tree.states.face_up[:1, position])].reshape(len(cards), -1)
        hands = Hands(hand_levels(tree.rules.ranking, cards)[None], hidden)
        for first in range(0, len(numbers), step := max(_ENTRIES // len(cards), 1)):
            some = decisions[first : first + step]
            seen, masks = seen_in_true_suits(tables_at(tree.states, numbers[first:][:step], start))
            weights[some["start"][0] : some["stop"][-1]] = agent.policies(seen, masks, hands)[masks]
        return weights


class Profile:
    """A strategy profile: the reach of `agents`, by seat, on the trees of a match.

    A user's code is asked only in the calling thread.
    """

    def __init__(self, match: MatchTree, agents: Sequence[Agent], dtype: DTypeLike) -> None:
        self.match, self.agents, self._dtype = match, agents, dtype
        self._classes = hand_classes(match.rules)
        self._early: dict[DealStart, Floats] = {}
        self._on_pairs: dict[tuple[int, DealStart, int], Floats] = {}  # by the agent's id
        self._rng = np.random.default_rng(0)

    def asker(self, start: DealStart, position: int) -> TreeAsker:
        agent = self.agents[seat_in(start, position, len(self.agents))]
        return TreeAsker(agent, start, position, self._rng)

    def early(self, start: DealStart) -> Floats:
        """Return the reach on two cards, [sequences, P]."""
        if start not in self._early:
            askers = (self.asker(start, position) for position in range(len(self.agents)))
            self._early[start] = np.vstack([self._early_reach(asker) for asker in askers])
        return self._early[start]

    def subgame(self, start: DealStart, leaf: int, tree: Tree) -> Subgame:
        """Return the subgame in which the ranges at a leaf meet `tree`.

        Its reach is by level or by kind where the agents tell no more hands apart.
        """
        classes, pairs = self._classes, self.early(start)[self.match.leaf_sequences(leaf)]
        blocks = {at: self.late(self.asker(start, at), leaf, tree) for at in tree.deciders}
        reach = stacked(tree, blocks, classes.num_levels, self._dtype)
        holdings = class_holdings(classes, reach.dtype)
        return Subgame(tree, holdings, classes.lift(pairs).astype(self._dtype), reach, pairs)

    def late(self, asker: TreeAsker, leaf: int, tree: Tree) -> Floats:
        """Return one position's reach from a leaf on, [its sequences, C, kinds or levels]."""
        classes = self._classes
        if is_mixture(asker.agent):
            return self._mixed_reach(asker, leaf, tree)
        if answers_for_all_hands(asker.agent):
            return asker.reach(tree, classes.hands[classes.kind_samples])
        ranges = self._range(asker, leaf)[classes.first_pairs.T]
        return asker.late_reach(tree, classes.hands, ranges)

    def _early_reach(self, asker: TreeAsker) -> Floats:
        if (key := (id(asker.agent), asker.start, asker.position)) in self._on_pairs:
            return self._on_pairs[key]
        if is_mixture(asker.agent):
            reach = np.sum([w * self._early_reach(each) for each, w in _members(asker)], axis=0)
        else:  # the last two cards are not dealt yet
            reach = asker.reach(self.match.early, np.tile(self._classes.pairs, 2))
        return self._on_pairs.setdefault(key, reach)

    def _range(self, asker: TreeAsker, leaf: int) -> Floats:
        """Return the agent's reach [P] at a leaf."""
        row = self.match.leaf_sequences(leaf) - self.match.early.first_rows[:-1]
        return np.asarray(self._early_reach(asker)[row[asker.position]])

    def _mixed_reach(self, asker: TreeAsker, leaf: int, tree: Tree) -> Floats:
        """Weigh the members by their ranges, which spares playing each deal again for them."""
        classes, members = self._classes, _members(asker)
        weights = np.array([[weight] for _, weight in members])
        pairs = np.array([self._range(member, leaf) for member, _ in members])
        shares = weights * pairs[:, classes.first_pairs].sum(axis=2)
        shares = np.where(shares.any(axis=0), shares, weights)
        reach = np.zeros((tree.count_of(asker.position), len(classes.hands)))
        for (member, _), share in zip(members, shares / shares.sum(axis=0), strict=True):
            if share.any():
                reach += share * classes.widened(self.late(member, leaf, tree), len(share))
        return reach


def _members(asker: TreeAsker) -> list[tuple[TreeAsker, float]]:
    return [(asker._replace(agent=member), weight) for member, weight in members_of(asker.agent)]


def stacked(tree: Tree, blocks: Mapping[int, Floats], width: int, dtype: DTypeLike) -> Floats:
    """Return a tree's reach from some positions' `blocks`: as wide as the widest, or `width`."""
    width = max((block.shape[1] for block in blocks.values()), default=width)
    reach = np.ones((tree.num_sequences, width), dtype)
    for position, block in blocks.items():
        reach[tree.rows[position]] = hand_classes(tree.rules).widened(block, width)
    return reach


def subgame_at(
    table: Batch, agents: Sequence[Agent], rng: np.random.Generator, late: Sequence[Agent] = ()
) -> Subgame:
    """Return the rest of a deal that has come to its last round, with `agents` by position.

    The ranges and reach rest on public facts alone. A position that has passed has a flat range.
    Agents that are `late` play the last round just as `agents` do, and are quicker to ask.
    """
    rules, tree, start, late = table.rules, build_tree(table), DealStart.of(table), late or agents
    holdings, line, live = holdings_at(table, np.float64), Line(table), table.live_positions(0)
    by_level = all(dependence_of(late[position], rules) is Dependence.STRENGTH for position in live)
    ranges, blocks = np.ones((rules.players, len(holdings.chances))), {}
    for position in live:
        agent, hands = late[position], hands_of(holdings, position)
        by_order = line.reach(agents[position], position, in_every_order(hands))
        ranges[position] = by_order.mean(axis=0)
        if by_level or dependence_of(agent, rules) is Dependence.DRAW_ORDER:
            asker = TreeAsker(agent, start, position, rng)
            blocks[position] = asker.late_reach(tree, hands, by_order)
        else:
            blocks[position] = asked_reach(agent, tree, start, position, hands, rng)
    return Subgame(tree, holdings, ranges, stacked(tree, blocks, ranges.shape[1], np.float64))


def holdings_at(table: Batch, dtype: type) -> Holdings:
    """Return what the positions can hold in the last round, given any cards that lie face up."""
    rules = table.rules
    if not rules.face_up:
        return class_holdings(hand_classes(rules), dtype)
    shown = [cards[cards != NO_CARD] for cards in table.face_up[0, : rules.players]]
    return face_up_holdings(rules, shown, dtype)


def hands_of(holdings: Holdings, position: int) -> Ints:
    """Return [H, 4]: a hand that stands for each of a position's holdings."""
    return np.asarray(holdings.cards[min(position, len(holdings.cards) - 1)])


def seat_in(start: DealStart, position: int, players: int) -> int:
    return (position + start.deal) % players


def asked_reach(
    agent: Agent, tree: Tree, start: DealStart, position: int, cards: Ints, rng: np.random.Generator
) -> Floats:
    """Return an agent's reach, [a position's sequences, n], if it is dealt `cards` [n, 4]."""
    weights = TreeAsker(agent, start, position, rng).asked(tree, cards)
    return reach_of(tree.own_decisions[position], weights, weights)
