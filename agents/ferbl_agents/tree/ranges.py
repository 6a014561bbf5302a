"""An agent's reach: the chance that its own actions lead to each sequence, by hand."""

import collections
from collections.abc import Callable

import numpy as np

from ferbl_agents.policies.networks import GreedyNetworkAgent, NetworkAgent
from ferbl_agents.policies.table import TableAgent
from ferbl_agents.tree.hand_classes import DRAW_ORDERS, HandClasses
from ferbl_agents.tree.public_tree import Tree
from ferbl_env.arrays import Floats, Ints
from ferbl_env.policy import Agent


class Reach:
    """`hands` [sequences, C] for all seats, and `pairs` [early sequences, P] on two cards.

    `hands` is the mean over the six ways in which a hand can have been dealt. That is all that a
    rival or a showdown can depend on, even when the agent tells the six apart.
    """

    def __init__(self, tree: Tree, classes: HandClasses) -> None:
        self._tree, self._classes = tree, classes
        self.pairs = np.ones((tree.num_early_sequences, len(classes.pairs)))
        self.hands = np.ones((tree.num_sequences, len(classes.hands)))

    def follow(self, seat: int, agent: Agent, tick: Callable[[], None] = lambda: None) -> None:
        """Fill in the sequences of one seat. `tick` is called after each decision."""
        tree, classes = self._tree, self._classes
        early, late = tree.of_seat(seat)
        for decision in early:
            _, parent, start, stop = tree.decisions[decision].item()
            self.pairs[start:stop] = self.pairs[parent] * self._strategy(agent, decision, 1)
            self.hands[start:stop] = classes.lift(self.pairs[start:stop])
            tick()

        following = collections.defaultdict(list)
        for decision in late:
            following[int(tree.decisions["parent"][decision])].append(decision)
        orders = 1 if _ignores_draw_order(agent) else len(DRAW_ORDERS)

        def descend(sequence: int, by_order: Floats) -> None:
            for decision in following[sequence]:
                _, _, start, stop = tree.decisions[decision].item()
                strategy = self._strategy(agent, decision, orders)
                onward = by_order * strategy.reshape(stop - start, orders, -1)
                self.hands[start:stop] = onward[:, 0] if orders == 1 else onward.mean(axis=1)
                tick()
                for offset, reach in enumerate(onward):
                    descend(start + offset, reach)

        for sequence in [s for s in following if s < tree.num_early_sequences]:
            by_order = self.pairs[sequence, classes.first_pairs.T]
            descend(sequence, by_order if orders > 1 else self.hands[sequence][None])

    def _strategy(self, agent: Agent, decision: int, orders: int) -> Floats:
        """[legal actions, P], or [legal actions, orders * C]."""
        tree, classes = self._tree, self._classes
        if type(agent) is TableAgent:
            return agent.strategy(decision)
        seat, _, start, stop = tree.decisions[decision].item()
        if decision < tree.num_early:
            cards: Ints = np.tile(classes.pairs, 2)  # the last two are not dealt yet
        else:
            cards = np.concatenate([classes.hands[:, order] for order in DRAW_ORDERS[:orders]])
        tables = tree.states.take(np.full(len(cards), decision))
        tables.give(seat, cards)
        return tables.ask(agent, tables.rows).T[tree.actions[start:stop]]


def _ignores_draw_order(agent: Agent) -> bool:
    """True only of Ferbl's own classes, which cannot see which two cards came first."""
    return type(agent) in (TableAgent, NetworkAgent, GreedyNetworkAgent)
