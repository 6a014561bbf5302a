"""What each move is worth to every hand at once, on the tree below a spot.

The rivals' reach goes down the tree, and terminal values come back up it under the seat's own play.
Those values are sums over all deals where that can be, and otherwise over one sample of the
rivals' cards, which serves every hand.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ferbl_agents.policies.declarations import Dependence, dependence_of
from ferbl_agents.ranges import terminals
from ferbl_agents.ranges.hidden_cards import DOUBT
from ferbl_agents.ranges.line import Line, in_every_order
from ferbl_agents.ranges.move_values import Hands, LeftoverValues, ratios
from ferbl_agents.ranges.tree_reach import TreeAsker, hands_of, holdings_at, stacked
from ferbl_agents.tree.hand_classes import DRAW_ORDERS, NUM_ORDERS, hand_classes, pair_numbers
from ferbl_agents.tree.holdings import Holdings, class_holdings
from ferbl_agents.tree.match_tree import DealStart
from ferbl_agents.tree.public_tree import Tree, build_tree
from ferbl_agents.tree.sequence_form import back_up
from ferbl_agents.tree.subgame import Payoffs, Subgame, payoffs_by_row
from ferbl_env.arrays import Floats, Ints
from ferbl_env.cards import HAND_SIZE, NUM_PAIRS
from ferbl_env.core import CARRIED
from ferbl_env.policy import Agent
from ferbl_env.threads import in_order

_TOO_RARE = 1e-3  # a hand that so small a share of a sample allows has no sound value


class TreeValues(NamedTuple):
    """Counterfactual values at a spot. Exact ones have one batch."""

    sums: Floats  # [batches, 1 or the six DRAW_ORDERS, legal actions, columns]
    chances: Floats  # [batches, columns]: that the rivals come here, given the hand
    places_of: Callable[[Ints], tuple[Ints, Ints]]  # gives the order and the column of hands
    deals: int  # about how many were sampled

    def mean(self, hands: Hands) -> Floats | None:
        """Return [batches, legal actions], or None if the sample all but misses these hands."""
        orders, columns = self.places_of(hands.cards)
        cells = orders % self.sums.shape[1] * self.sums.shape[3] + columns
        shape = self.sums.shape[1], self.sums.shape[3]
        weights = np.bincount(cells, hands.weights, np.prod(shape)).reshape(shape)
        chances = np.einsum("bc,oc->b", self.chances, weights)
        if len(chances) > 1 and chances.mean() <= _TOO_RARE * self.chances.max() * weights.sum():
            return None
        sums = np.einsum("boac,oc->ba", self.sums, weights)
        if hands.policy is not None:
            played = [
                np.bincount(cells, hands.weights * each, weights.size) for each in hands.policy.T
            ]
            by_policy = np.einsum("boac,aoc->b", self.sums, np.reshape(played, (-1, *shape)))
            sums = np.column_stack([sums, by_policy])
        return ratios(sums, chances)


def tree_values(
    line: Line, agent: Agent, leftover_values: LeftoverValues, is_exact: bool, seed: int
) -> TreeValues:
    """Value the spot at the end of `line`, where any face-up cards have all been turned."""
    spot = _Spot(line, agent, leftover_values, seed)
    return spot.on_four_cards(is_exact) if line.table.drawn[0] else spot.on_two_cards(is_exact)


class _Spot:
    def __init__(
        self, line: Line, agent: Agent, leftover_values: LeftoverValues, seed: int
    ) -> None:
        table, self._rules, self._classes = line.table, line.rules, hand_classes(line.rules)
        self._line, self._agent, self._leftover_values = line, agent, leftover_values
        self._position, self._rng = int(table.actors[0]), np.random.default_rng(seed)
        start, positions = DealStart.of(table), range(self._rules.players)
        self._rivals = [at for at in positions if at != self._position]
        self._askers = [TreeAsker(agent, start, at, self._rng) for at in positions]

    def on_four_cards(self, is_exact: bool) -> TreeValues:
        table, own = self._line.table, self._position
        tree, holdings = build_tree(table), holdings_at(table, np.float64)
        by_order = {rival: self._range_on_four(holdings, rival) for rival in self._rivals}
        subgame, policies = self._subgame(tree, holdings, by_order)
        if not is_exact and not self._rules.face_up:
            subgame = subgame._replace(pair_ranges=self._ranges_on_two())
        found, chances = terminals.at_spot(subgame, own, self._payoffs(tree), is_exact, self._rng)
        sums = [[self._backed_up(tree, each, policy) for policy in policies] for each in found]
        first = tree.own_decisions[own][0]
        sums_at_root = np.array(sums)[:, :, first["start"] : first["stop"]] / holdings.chances
        places_of = functools.partial(self._places_on_four, holdings)
        return TreeValues(
            sums_at_root, chances / holdings.chances, places_of, terminals.late_deals(tree)
        )

    def on_two_cards(self, is_exact: bool) -> TreeValues:
        classes, own, line = self._classes, self._position, self._line
        early, cards = build_tree(line.table, until_draw=True), np.tile(classes.pairs, 2)
        reach, ranges = np.ones((early.num_sequences, len(cards))), self._ranges_on_two()
        for rival in self._rivals:
            reach[early.rows[rival]] = ranges[rival] * self._askers[rival].reach(early, cards)
        policy = self._askers[own].weights(early, cards, prunes=False)
        last = early.terminals["sequences"][:, : self._rules.players]
        leaves = terminals.Leaves(early, own, reach[last], policy, is_exact, self._rng)

        def work(job: tuple[int, Subgame, list[Floats], list[Payoffs]]) -> tuple[int, Floats]:
            leaf, subgame, policies, payoffs = job
            found = leaves.values(leaf, subgame, payoffs)
            return leaf, np.array([self._on_pairs(subgame.tree, each, policies) for each in found])

        values = np.zeros((leaves.batches, *policy.shape))
        for leaf, on_pairs in in_order(work, self._leaf_jobs(early, reach[last], leaves)):
            values[:, last[leaf, own] - early.rows[own].start] += on_pairs
        first, shares = early.own_decisions[own][0], classes.pair_chances
        sums = np.array([self._backed_up(early, each, policy) for each in values])
        chances = np.array([classes.project(each) for each in leaves.chances(ranges)])
        sums_at_root = sums[:, None, first["start"] : first["stop"]] / shares
        return TreeValues(
            sums_at_root, chances / shares, self._places_on_two, terminals.EARLY_DEALS
        )

    def _leaf_jobs(
        self, early: Tree, ranges: Floats, leaves: terminals.Leaves
    ) -> Iterator[tuple[int, Subgame, list[Floats], list[Payoffs]]]:
        """Yield what valuing each leaf takes. The agent is asked here, in the caller's thread."""
        states, classes = early.terminal_states(), self._classes
        holdings = class_holdings(classes, leaves.dtype)
        for leaf in leaves.reached():
            tree = build_tree(states.take(np.array([leaf])))
            payoffs = self._payoffs(tree)
            if all(each.is_constant() for each in payoffs):
                if not any(each.sure[0] for each in payoffs):
                    continue
                tree = build_tree(tree.root, until_draw=True)
                payoffs = [each.at_once() for each in payoffs]
            by_order = {rival: ranges[leaf, rival][classes.first_pairs.T] for rival in self._rivals}
            subgame, policies = self._subgame(tree, holdings, by_order)
            yield leaf, subgame._replace(pair_ranges=ranges[leaf]), policies, payoffs

    def _subgame(
        self, tree: Tree, holdings: Holdings, by_order: dict[int, Floats]
    ) -> tuple[Subgame, list[Floats]]:
        """Return the rivals' play on a tree, and the seat's policy for each order of dealing."""
        ranges = np.ones((self._rules.players, len(holdings.chances)), holdings.chances.dtype)
        blocks, width, own = {}, ranges.shape[1], self._askers[self._position]
        for rival, weights in by_order.items():
            ranges[rival], hands = weights.mean(axis=0), hands_of(holdings, rival)
            if rival in tree.deciders:
                blocks[rival] = self._askers[rival].late_reach(tree, hands, weights)
        subgame = Subgame(tree, holdings, ranges, stacked(tree, blocks, width, ranges.dtype))

        hands = own.distinct(tree, hands_of(holdings, self._position))
        by_order_too = dependence_of(self._agent, self._rules) is Dependence.DRAW_ORDER
        orders = DRAW_ORDERS if by_order_too else DRAW_ORDERS[:1]
        policies = (own.weights(tree, hands[:, order], prunes=False) for order in orders)
        return subgame, [self._classes.widened(policy, width) for policy in policies]

    def _ranges_on_two(self) -> Floats:
        """Return [positions, P], which is flat for the seat itself and for those who have drawn."""
        pairs = self._classes.pairs
        ranges = np.ones((self._rules.players, len(pairs)))
        for rival in self._rivals:
            if not self._line.table.drawn[0] >> rival & 1:
                ranges[rival] = _scaled(self._line.reach(self._agent, rival, pairs, DOUBT))
        return ranges

    def _range_on_four(self, holdings: Holdings, rival: int) -> Floats:
        """Return [orders, H]. Beside face-up cards, a rival who never drew holds a hidden pair."""
        hands = hands_of(holdings, rival)
        has_pair = self._rules.face_up and not self._line.table.drawn[0] >> rival & 1
        dealt = hands[None, :, 2:] if has_pair else in_every_order(hands)
        return _scaled(self._line.reach(self._agent, rival, dealt, DOUBT))

    def _payoffs(self, tree: Tree) -> list[Payoffs]:
        """Return the payoffs from the spot on: one for each batch, or one if they are all alike."""
        rules, own, ends = self._rules, self._position, tree.terminals
        remainders = range(rules.players if rules.ties == "split" else 1)
        worth = self._leftover_values(
            {*ends["pot"][ends["outcome"] == CARRIED].tolist(), *remainders}
        )
        sunk = int(self._line.table.paid[0, own]) - rules.ante
        found = payoffs_by_row(tree, own, 0, worth)
        return [each._replace(sure=each.sure + sunk) for each in found]

    def _backed_up(self, tree: Tree, values: Floats, policy: Floats) -> Floats:
        return back_up(tree.own_decisions[self._position], policy, values.astype(np.float64))

    def _on_pairs(self, tree: Tree, values: Floats, policies: Sequence[Floats]) -> Floats:
        """Return [P]: the values at a subgame's root, by the two cards that a hand began with."""
        roots = [self._backed_up(tree, values, policy)[0] for policy in policies]
        if len(roots) == 1:
            return self._classes.project(roots[0])
        pairs, count = self._classes.first_pairs.T.ravel(), len(self._classes.pairs)
        return np.bincount(pairs, np.ravel(roots), count) / len(roots)

    def _places_on_two(self, hands: Ints) -> tuple[Ints, Ints]:
        return np.zeros(len(hands), np.int64), self._classes.class_of_pair[pair_numbers(hands)]

    def _places_on_four(self, holdings: Holdings, hands: Ints) -> tuple[Ints, Ints]:
        if not self._rules.face_up:
            return np.divmod(self._classes.dealt_classes(hands).astype(np.int64), NUM_ORDERS)[::-1]
        listed = in_every_order(hands_of(holdings, self._position))
        known, wanted = (_dealt_keys(each) for each in (listed.reshape(-1, HAND_SIZE), hands))
        order = np.argsort(known)
        return np.divmod(order[np.searchsorted(known, wanted, sorter=order)], listed.shape[1])


def _dealt_keys(hands: Ints) -> Ints:
    return pair_numbers(hands[:, :2]) * NUM_PAIRS + pair_numbers(hands[:, 2:])


def _scaled(reach: Floats) -> Floats:
    """Scale a range to a top of one. The floor limits rounding where a hand blocks the rest."""
    return np.asarray(np.maximum(reach / reach.max(), DOUBT))
