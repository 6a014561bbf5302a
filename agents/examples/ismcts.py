"""A bot that searches: information-set Monte Carlo tree search (Cowling et al., 2012).

ferbl tournament agents/examples/ismcts.py:SearchBot random --rules heads-up --episodes 500
"""

import math
import random
from collections import defaultdict
from dataclasses import dataclass

from ferbl_env import Game, View

SIMULATIONS = 100
EXPLORATION = 4.0  # in visos


@dataclass
class Edge:
    visits: int = 0
    total: float = 0.0


Tree = defaultdict[bytes, defaultdict[int, Edge]]  # by the acting seat's observation, and action


class SearchBot:
    """Draws the hidden cards afresh for each simulation, and plays the most visited action."""

    def act(self, view: View) -> int:
        tree: Tree = defaultdict(lambda: defaultdict(Edge))
        for _ in range(SIMULATIONS):
            simulate(Game.from_view(view, seed=random.getrandbits(64)), tree)
        root = tree[view.observation().tobytes()]
        return max(view.legal_actions, key=lambda action: root[action].visits)


def simulate(game: Game, tree: Tree) -> None:
    """Play one deal to its end, and credit each action with what its seat won."""
    path, rewards = [], None
    while rewards is None:
        edges = tree[game.observe(game.seat).tobytes()]
        action = choose(edges, game.legal_actions())
        path.append((edges[action], game.seat))
        rewards = game.apply(action)
    for edge, seat in path:
        edge.visits += 1
        edge.total += rewards[seat]


def choose(edges: defaultdict[int, Edge], legal: list[int]) -> int:
    """Try each action once, in a random order, and then go by the upper confidence bound."""
    if untried := [action for action in legal if not edges[action].visits]:
        return random.choice(untried)
    scale = EXPLORATION * math.sqrt(math.log(sum(edges[action].visits for action in legal)))
    bounds = {a: e.total / e.visits + scale / math.sqrt(e.visits) for a, e in edges.items()}
    return max(legal, key=bounds.__getitem__)
