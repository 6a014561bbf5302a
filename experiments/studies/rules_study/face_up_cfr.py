"""Discounted CFR on the model of face-up cards, for all hands and face-up buckets at once.

Reach and values are [holdings, buckets of each seat]. Reach includes the chance of the holding, and
values do not. The algorithm is from Brown and Sandholm (2019), "Solving imperfect-information games
via discounted regret minimization".
"""

import math
from collections.abc import Callable

import numpy as np

from ferbl_env.arrays import Floats
from ferbl_env.core import ENTRY, FACE_UP, SHOWDOWN
from reference_cfr import DISCOUNTS, START_REGRET, START_SPREAD
from rules_study.face_up_model import Model, ModelAgent, Node

# From a node, the seat's reach there and the values of its choices, to the node's value.
Decide = Callable[[Node, Floats, Floats], Floats]


class FaceUpCFR:
    """Starts with all choices equally likely, or with a random strategy drawn from `seed`."""

    def __init__(self, model: Model, seed: int | None = None) -> None:
        self._model, self._iterations, self._head_start = model, 0, int(seed is not None)
        self._ones = (1,) * model.rules.players
        levels = np.arange(model.level_of_type.max() + 1)
        self._pairs = model.chances.sum(axis=0).astype(np.float32)
        self._to_types = (model.chances / self._pairs).astype(np.float32)
        self._to_levels = (levels[:, None] == model.level_of_type).astype(np.float32)
        # A hand beats an earlier seat's if that is lower, and a later seat's if that is no higher.
        self._beats = [np.tri(len(levels), k=k, dtype=np.float32) for k in (-1, 0)]

        self._open, self._regrets, self._average, self._strategy = {}, {}, {}, {}
        rng = np.random.default_rng(seed or 0)
        for node in model.root.decisions():
            phase = node.table.phases[0]
            holdings = len(self._pairs if phase == ENTRY else levels)
            allowed = model.offered if phase == FACE_UP else np.ones((len(node.actions), holdings))
            self._open[node] = allowed.reshape(*allowed.shape, *self._ones).astype(np.float32)
            self._average[node] = np.zeros((*allowed.shape, *node.buckets), np.float32)
            self._regrets[node] = np.zeros_like(self._average[node])
            if seed is not None:
                appeal = np.exp(rng.normal(0, START_SPREAD, (len(allowed), 1, *self._ones)))
                start = self._normalised(node, appeal)
                self._regrets[node] += START_REGRET / math.prod(node.buckets) * start
            self._strategy[node] = self._normalised(node, self._regrets[node])

    def iterate(self) -> None:
        self._iterations += 1
        for seat in range(self._model.rules.players):
            self._value(seat, self._strategy, self._learn)

    def agent(self) -> ModelAgent:
        return ModelAgent(self._model, self._mean_strategy())

    def measure(self) -> tuple[list[float], float]:
        """Return the average strategy's values by seat and its NashConv, both within the model."""
        mean, seats = self._mean_strategy(), range(self._model.rules.players)

        def follow(node: Node, _: Floats, values: Floats) -> Floats:
            return np.asarray((mean[node] * values).sum(axis=0))

        def respond(node: Node, _: Floats, values: Floats) -> Floats:
            return np.asarray(np.where(self._open[node], values, -np.inf).max(axis=0))

        values = [self._value(seat, mean, follow) for seat in seats]
        return values, sum(self._value(seat, mean, respond) - values[seat] for seat in seats)

    def _mean_strategy(self) -> dict[Node, Floats]:
        return {node: self._normalised(node, total) for node, total in self._average.items()}

    def _normalised(self, node: Node, weights: Floats) -> Floats:
        weights = weights * self._open[node]
        weights += self._open[node] * (weights.sum(axis=0) == 0)
        return np.asarray(weights / weights.sum(axis=0))

    def _learn(self, node: Node, reach: Floats, values: Floats) -> Floats:
        strategy, regrets = self._strategy[node], self._regrets[node]
        expected = (strategy * values).sum(axis=0)
        self._average[node] += self._iterations**DISCOUNTS.gamma * reach * strategy
        positive, negative, *_ = DISCOUNTS.at(self._head_start + self._iterations)
        regrets[:] = positive * np.maximum(regrets, 0) + negative * np.minimum(regrets, 0)
        regrets += values - expected
        self._strategy[node] = self._normalised(node, np.maximum(regrets, 0))
        return np.asarray(expected)

    def _value(self, seat: int, strategies: dict[Node, Floats], decide: Decide) -> float:
        def walk(node: Node, reach: list[Floats]) -> Floats:
            if not node.children or not node.table.live[0] >> seat & 1:
                return self._payoffs(node, seat, reach)
            actor, strategy = int(node.table.actors[0]), strategies[node]

            def onward(child: Node, moved: Floats) -> Floats:
                return walk(child, [*reach[:actor], moved, *reach[actor + 1 :]])

            if node.table.phases[0] != FACE_UP:
                moves = zip(node.children, strategy, strict=True)
                values = [onward(child, reach[actor] * chance) for child, chance in moves]
                if actor != seat:
                    return np.asarray(sum(values))
                stacked = np.stack([np.broadcast_to(each, strategy.shape[1:]) for each in values])
                return decide(node, reach[seat], stacked)

            # The axis of the choices becomes that of the seat's bucket, and back again.
            (child,), by_type = node.children, _mapped(self._to_types, reach[actor])
            showing = (by_type * strategy).swapaxes(0, 2 + actor)[0]
            shown = onward(child, _mapped(self._to_levels, showing))
            if actor != seat:
                return np.asarray(shown.sum(axis=1 + actor, keepdims=True))
            shown = np.broadcast_to(shown, (len(self._to_levels), *child.buckets))
            by_choice = shown[self._model.level_of_type][None].swapaxes(0, 2 + actor)
            return _mapped(self._to_types.T, decide(node, by_type, by_choice))

        dealt = self._pairs.reshape(-1, *self._ones)
        return float((dealt * walk(self._model.root, [dealt] * len(self._ones))).sum())

    def _payoffs(self, node: Node, seat: int, reach: list[Floats]) -> Floats:
        """Return the seat's values at a terminal, or once it has passed."""
        table, rivals = node.table, [other for other in range(len(reach)) if other != seat]
        live, pot, paid = int(table.live[0]), int(table.pots[0]), int(table.paid[0][seat])
        masses = {rival: reach[rival].sum(axis=0, keepdims=True) for rival in rivals}
        chance: Floats = np.asarray(math.prod(masses.values()))
        if not live >> seat & 1:
            return -paid * chance
        if table.outcomes[0] != SHOWDOWN:
            return (pot - paid) * chance
        wins = math.prod(
            _mapped(self._beats[rival > seat], reach[rival]) if live >> rival & 1 else masses[rival]
            for rival in rivals
        )
        return np.asarray(pot * wins - paid * chance)


def _mapped(matrix: Floats, by_holding: Floats) -> Floats:
    return np.tensordot(matrix, by_holding, 1)
