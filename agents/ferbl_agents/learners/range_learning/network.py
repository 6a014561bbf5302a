"""The range network in torch, and the steps of its matrices."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ferbl_agents.learners.networks import Perceptron
from ferbl_agents.policies.hand_features import POINT_KINDS
from ferbl_agents.policies.public_features import WIDTH, num_public_features
from ferbl_agents.policies.range_network import Inputs, num_bets, vector_parts
from ferbl_agents.tree.hand_classes import hand_classes, pair_numbers
from ferbl_env.arrays import Floats
from ferbl_env.cards import NUM_SUITS
from ferbl_env.core import level_strengths, pair_strengths
from ferbl_env.rules import Rules

_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_STEP_SIZE = 0.2  # of an orthogonal step, which then moves each weight about as far as Adam would


class RangeNetwork(Perceptron):
    """This is the trainable twin of a `RangeNetworkAgent`."""

    def __init__(
        self, rules: Rules, hidden: Sequence[int], rank: int, rng: np.random.Generator
    ) -> None:
        self._bets, self._parts = num_bets(rules), vector_parts(rules, rank)
        super().__init__([num_public_features(rules), *hidden, self._bets * sum(self._parts)], rng)
        self.holdings = nn.Parameter(
            torch.tensor(_first_holdings(rules, rank), dtype=torch.float32)
        )

    def terms(self, inputs: Inputs) -> tuple[Tensor, Tensor]:
        """Return what `RangeNetworkAgent.terms` does."""
        vectors = self.outputs(self.tensor(inputs.features)).view(-1, self._bets, sum(self._parts))
        on_holdings, on_strengths, on_points, on_blockers = vectors.split(self._parts, dim=2)
        by_level = on_holdings @ self.holdings[inputs.is_late * WIDTH :][:WIDTH].T
        by_card = on_points @ self.tensor(POINT_KINDS)
        if inputs.is_late and inputs.strengths.size:
            by_level = by_level + on_strengths @ self.tensor(inputs.strengths)
            by_card = by_card + on_blockers @ self.tensor(inputs.blockers)
        return by_level, by_card

    @torch.no_grad()
    def step_matrices(self, velocities: "RangeNetwork", momentum: float, rate: float) -> None:
        """Take orthogonalised steps, as in Jordan et al. (2024), "Muon"."""
        for matrix, velocity in zip(self.weights, velocities.weights, strict=True):
            velocity.lerp_(matrix.grad, 1 - momentum)
            matrix -= rate * _STEP_SIZE * math.sqrt(max(matrix.shape)) * _orthogonal(velocity)


def _orthogonal(matrix: Tensor) -> Tensor:
    """`torch.optim.Muon` does this in 16 bits, which most processors are very slow at."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    result: Tensor = matrix / (matrix.norm() + 1e-12)
    for _ in range(4):
        square = result @ result.T
        result = torch.addmm(
            result, torch.addmm(square, square, square, beta=b, alpha=c), result, beta=a
        )
    return result


def _first_holdings(rules: Rules, rank: int) -> Floats:
    """Return vectors that begin as smooth bumps in strength, with a few facts about two cards."""
    classes = hand_classes(rules)
    pairs, places = classes.pairs, np.zeros(2 * WIDTH)
    places[: len(pairs)] = np.argsort(np.argsort(pair_strengths(rules)[pair_numbers(pairs)]))
    places[:WIDTH] /= len(pairs)
    order = np.searchsorted(np.unique(classes.levels), np.arange(WIDTH)) / classes.num_levels
    places[WIDTH:] = (np.append(level_strengths(rules), 1) + order) / 2
    centres = np.linspace(-2 / rank, 1, rank)
    vectors = np.exp(-(((places[:, None] - centres) * rank / 2) ** 2)) / 2
    vectors[: len(pairs), 0] = (np.ptp(pairs % NUM_SUITS, axis=1) == 0) / 3
    vectors[: len(pairs), 1] = (np.ptp(pairs // NUM_SUITS, axis=1) == 0) / 3
    return np.asarray(vectors)
