"""Ranges on a tree: for each sequence and hand, the chance that an agent's own actions lead there.

`Profile` covers a whole match without face-up cards. `subgame_at` covers what is left of one deal.
"""

from collections.abc import Sequence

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


class Profile:
    """A strategy profile: the reach of `agents`, by seat, on the trees of a match.

    A user's code is asked only in the calling thread.
    """

    def __init__(self, match: MatchTree, agents: Sequence[Agent], dtype: DTypeLike) -> None:
        self.match, self._agents, self._dtype = match, agents, dtype
        self._classes = hand_classes(match.rules)
        self._early: dict[DealStart, Floats] = {}
        self._on_pairs: dict[tuple[int, DealStart, int], Floats] = {}  # by the agent's id
        self._rng = np.random.default_rng(0)

    def agent(self, start: DealStart, position: int) -> Agent:
        return self._agents[seat_in(start, position, len(self._agents))]

    def early(self, start: DealStart) -> Floats:
        """Return the reach on two cards, [sequences, P]."""
        if start not in self._early:
            positions = range(len(self._agents))
            blocks = [self._early_reach(self.agent(start, at), start, at) for at in positions]
            self._early[start] = np.vstack(blocks)
        return self._early[start]

    def subgame(self, start: DealStart, leaf: int, tree: Tree) -> Subgame:
        """Return the subgame in which the ranges at a leaf meet `tree`.

        Its reach is by level or by kind where the agents tell no more hands apart.
        """
        classes, pairs = self._classes, self.early(start)[self.match.leaf_sequences(leaf)]
        ranges = classes.lift(pairs)
        blocks = {
            position: self._late_reach(self.agent(start, position), tree, start, leaf, position)
            for position, numbers in enumerate(tree.numbers)
            if len(numbers)
        }
        width = max((block.shape[1] for block in blocks.values()), default=classes.num_levels)
        reach = np.ones((tree.num_sequences, width), self._dtype)
        for position, block in blocks.items():
            reach[tree.rows[position]] = classes.widened(block, width)
        holdings = class_holdings(classes, reach.dtype)
        return Subgame(tree, holdings, ranges.astype(self._dtype), reach, pairs)

    def late(self, start: DealStart, leaf: int, tree: Tree, position: int) -> Floats:
        """Return one position's reach from a leaf on, [its sequences, C]."""
        reach = self._late_reach(self.agent(start, position), tree, start, leaf, position)
        return self._classes.widened(reach, len(self._classes.hands))

    def _early_reach(self, agent: Agent, start: DealStart, position: int) -> Floats:
        if (key := (id(agent), start, position)) in self._on_pairs:
            return self._on_pairs[key]
        if is_mixture(agent):
            members = members_of(agent)
            reach = np.sum([w * self._early_reach(m, start, position) for m, w in members], axis=0)
        else:
            cards = np.tile(self._classes.pairs, 2)  # the last two are not dealt yet
            reach = self._reach(agent, self.match.early, start, position, cards)
        return self._on_pairs.setdefault(key, reach)

    def _range(self, agent: Agent, start: DealStart, leaf: int, position: int) -> Floats:
        """Return the agent's reach [P] at a leaf."""
        row = self.match.leaf_sequences(leaf)[position] - self.match.early.rows[position].start
        return np.asarray(self._early_reach(agent, start, position)[row])

    def _late_reach(
        self, agent: Agent, tree: Tree, start: DealStart, leaf: int, position: int
    ) -> Floats:
        classes, dependence = self._classes, dependence_of(agent, tree.rules)
        if is_mixture(agent):
            return self._mixed_reach(agent, tree, start, leaf, position)
        if dependence is Dependence.DRAW_ORDER:
            weights = self._range(agent, start, leaf, position)[classes.first_pairs.T]
            return mean_reach(agent, tree, start, position, classes.hands, weights, self._rng)
        cards = (
            classes.hands[classes.kind_samples] if answers_for_all_hands(agent) else classes.hands
        )
        if dependence is Dependence.STRENGTH:
            cards = level_holdings(classes, np.float64).cards[0]
        return self._reach(agent, tree, start, position, cards)

    def _mixed_reach(
        self, mixture: Agent, tree: Tree, start: DealStart, leaf: int, position: int
    ) -> Floats:
        """Weigh the members by their ranges, which spares playing each deal again for them."""
        classes, members = self._classes, members_of(mixture)
        weights = np.array([[weight] for _, weight in members])
        pairs = np.array([self._range(member, start, leaf, position) for member, _ in members])
        shares = weights * pairs[:, classes.first_pairs].sum(axis=2)
        shares = np.where(shares.any(axis=0), shares, weights)
        reach = np.zeros((len(tree.actions[tree.rows[position]]), len(classes.hands)))
        for (member, _), share in zip(members, shares / shares.sum(axis=0), strict=True):
            if share.any():
                own = self._late_reach(member, tree, start, leaf, position)
                reach += share * classes.widened(own, len(share))
        return reach

    def _reach(
        self, agent: Agent, tree: Tree, start: DealStart, position: int, cards: Ints
    ) -> Floats:
        weights = weights_of(agent, tree, start, position, cards, self._rng)
        return reach_of(tree.own_decisions[position], weights, weights)


def subgame_at(
    table: Batch, agents: Sequence[Agent], rng: np.random.Generator, late: Sequence[Agent] = ()
) -> Subgame:
    """Return the rest of a deal that has come to its last round, with `agents` by position.

    The ranges and reach rest on public facts alone. A position that has passed has a flat range.
    Agents that are `late` play the last round just as `agents` do, and are quicker to ask.
    """
    rules, tree, classes = table.rules, build_tree(table), hand_classes(table.rules)
    start = DealStart.of(table)
    holdings, line, live = holdings_at(table, np.float64), Line(table), table.live_positions(0)
    late = late or agents
    by_level = all(dependence_of(late[position], rules) is Dependence.STRENGTH for position in live)
    ranges = np.ones((rules.players, len(holdings.chances)))
    reach = np.ones((tree.num_sequences, classes.num_levels if by_level else ranges.shape[1]))
    for position in live:
        agent, hands = late[position], hands_of(holdings, position)
        weights = line.reach(agents[position], position, in_every_order(hands))
        ranges[position], rows = weights.mean(axis=0), tree.rows[position]
        if dependence_of(agent, rules) is Dependence.DRAW_ORDER:
            reach[rows] = mean_reach(agent, tree, start, position, hands, weights, rng)
        else:
            hands = level_holdings(classes, np.float64).cards[0] if by_level else hands
            reach[rows] = asked_reach(agent, tree, start, position, hands, rng)
    return Subgame(tree, holdings, ranges, reach)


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
    weights = _asked(agent, tree, start, position, cards, rng, prunes=True)
    return reach_of(tree.own_decisions[position], weights, weights)


def weights_of(
    agent: Agent,
    tree: Tree,
    start: DealStart,
    position: int,
    cards: Ints,
    rng: np.random.Generator,
    prunes: bool = True,
) -> Floats:
    """Return the weight of each of a position's sequences for `cards`, or for a table's columns.

    If it `prunes`, the agent is not asked where its own play never leads.
    """
    if isinstance(agent, TableAgent) and type(agent) in STORED_CLASSES:
        weights = agent.weights_in(tree, start, position)
        if weights is not None:
            return weights
    return _asked(agent, tree, start, position, cards, rng, prunes)


def _asked(
    agent: Agent,
    tree: Tree,
    start: DealStart,
    position: int,
    cards: Ints,
    rng: np.random.Generator,
    prunes: bool,
) -> Floats:
    if answers_for_all_hands(agent) and tree.root.drawn[0]:
        return _answered_at_once(agent, tree, start, position, cards)
    decisions, numbers = tree.own_decisions[position], tree.numbers[position]
    actions = tree.actions[tree.rows[position]]
    weights, step = np.zeros((len(actions), len(cards))), max(_CHUNK // len(cards), 1)
    possible = np.ones(weights.shape, np.bool_)  # until an earlier answer rules a holding out
    for first in range(0, len(numbers), step):
        some = decisions[first : first + step]
        asked, holdings = np.nonzero(possible[some["parent"]])
        answers = np.zeros((len(some), len(cards), tree.rules.num_actions))
        if len(asked):
            tables = tables_at(tree.states, numbers[first + asked], start)
            tables.give(position, cards[holdings])
            answers[asked, holdings] = ask_checked(agent, tables, rng)
        rows = slice(some["start"][0], some["stop"][-1])
        weights[rows] = answers[
            np.arange(len(some)).repeat(some["stop"] - some["start"]), :, actions[rows]
        ]
        possible[rows] = weights[rows] > 0 if prunes else True
    return weights


def _answered_at_once(
    agent: RangeNetworkAgent, tree: Tree, start: DealStart, position: int, cards: Ints
) -> Floats:
    decisions, numbers = tree.own_decisions[position], tree.numbers[position]
    weights = np.zeros((tree.count_of(position), len(cards)))
    hidden = cards[~np.isin(cards, tree.states.face_up[:1, position])].reshape(len(cards), -1)
    hands = Hands(hand_levels(tree.rules.ranking, cards)[None], hidden)
    for first in range(0, len(numbers), step := max(_ENTRIES // len(cards), 1)):
        some = decisions[first : first + step]
        seen, masks = seen_in_true_suits(tables_at(tree.states, numbers[first:][:step], start))
        weights[some["start"][0] : some["stop"][-1]] = agent.policies(seen, masks, hands)[masks]
    return weights


def mean_reach(
    agent: Agent,
    tree: Tree,
    start: DealStart,
    position: int,
    hands: Ints,
    weights: Floats,
    rng: np.random.Generator,
) -> Floats:
    """Return the mean reach over the six DRAW_ORDERS of `hands`, whose ranges are `weights` [6, n].

    That loses nothing, even when the agent tells the six apart: the rivals and the showdown see
    only the four cards.
    """
    totals = weights.sum(axis=0)
    shares = np.where(totals > 0, weights / np.where(totals > 0, totals, 1), 1 / len(weights))
    reach = np.zeros((len(tree.actions[tree.rows[position]]), len(hands)))
    # Each order has its own generator, so that the threads' timing cannot change any later draw.
    each = in_order if type(agent) in _SAFE_IN_THREADS else map
    reaches = each(
        lambda job: asked_reach(agent, tree, start, position, hands[:, job[0]], job[1]),
        zip(DRAW_ORDERS, rng.spawn(len(DRAW_ORDERS)), strict=True),
    )
    for share, own in zip(shares, reaches, strict=True):
        reach += share * own
    return reach
