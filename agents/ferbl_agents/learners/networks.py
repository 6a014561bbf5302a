"""The network, its optimiser and its running average, as all learners use them."""

import copy
import itertools
import math
from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from ferbl_agents.policies.networks import Layer
from ferbl_agents.runs.stopping import DivergenceError
from ferbl_env.arrays import Array, Floats

# Low enough to give a probability of exactly zero, and finite so that 0 * log(0) is 0.
ILLEGAL_LOGIT = -1e30
_LAST_LAYER_GAIN = 0.01  # so that play starts out uniform


class Perceptron(nn.Module):
    """A ReLU network whose inputs, hidden layers and outputs have these `widths`."""

    def __init__(self, widths: Sequence[int], rng: np.random.Generator) -> None:
        super().__init__()
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        for depth, (inputs, outputs) in enumerate(itertools.pairwise(widths), start=2):
            gain = _LAST_LAYER_GAIN if depth == len(widths) else math.sqrt(2)
            weight = rng.normal(0, gain / math.sqrt(inputs), (inputs, outputs))
            self.weights.append(torch.tensor(weight, dtype=torch.float32))
            self.biases.append(torch.zeros(outputs))

    def outputs(self, signal: Tensor) -> Tensor:
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            signal = torch.addmm(bias, signal.relu_() if depth else signal, weight)
        return signal

    def tensor(self, array: Array) -> Tensor:
        """Return `array` on this network's device, with floats as float32."""
        tensor = torch.from_numpy(array).to(self.weights[0].device)
        return tensor.float() if tensor.is_floating_point() else tensor

    def layers(self) -> list[Layer]:
        """Return a copy of the weights, for an agent."""
        return [
            (weight.detach().cpu().numpy().copy(), bias.detach().cpu().numpy().copy())
            for weight, bias in zip(self.weights, self.biases, strict=True)
        ]

    def frozen_copy(self) -> Self:
        return copy.deepcopy(self).requires_grad_(False)

    @torch.no_grad()
    def move_toward(self, other: "Perceptron", fraction: float) -> None:
        """Move each weight by `fraction` of the way to that of `other`."""
        for own, theirs in zip(self.parameters(), other.parameters(), strict=True):
            own.lerp_(theirs, min(fraction, 1.0))


class Network(Perceptron):
    """A ReLU network from features [B, F] to a score for each action [B, A] and values [B, V]."""

    def __init__(
        self, widths: Sequence[int], actions: int, values: int, rng: np.random.Generator
    ) -> None:
        """`widths` are those of the features and the hidden layers."""
        super().__init__([*widths, actions + values], rng)
        self._actions = actions

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        outputs = self.outputs(features)
        return outputs[:, : self._actions], outputs[:, self._actions :]

    def tensors(self, arrays: dict[str, Array]) -> dict[str, Tensor]:
        return {name: self.tensor(array) for name, array in arrays.items()}

    @torch.no_grad()
    def predict(self, features: Floats) -> tuple[Floats, Floats]:
        """Run `forward` on numpy arrays, and raise a DivergenceError if a score is not finite."""
        scores, values = (part.cpu().numpy() for part in self(self.tensor(features)))
        if not np.isfinite(scores).all():
            raise DivergenceError("a network's output is not finite")
        return scores, values

    def layers(self) -> list[Layer]:
        """Return a copy of the weights that give the scores, for a `NetworkAgent`."""
        *inner, (weight, bias) = super().layers()
        return [*inner, (weight[:, : self._actions].copy(), bias[: self._actions].copy())]

    @torch.no_grad()
    def load_layers(self, layers: Sequence[Layer]) -> None:
        """Take the weights that give the scores from an agent, which may lack the last features."""
        for (weight, bias), weights, biases in zip(layers, self.weights, self.biases, strict=True):
            padded = np.pad(weight, [(0, len(weights) - len(weight)), (0, 0)])
            weights[:, : len(bias)], biases[: len(bias)] = self.tensor(padded), self.tensor(bias)


class Optimiser:
    """Adam with clipped gradients, which refuses a step that is not finite.

    It calls torch's function, since the class would take seconds to import torch's compiler.
    """

    MAX_GRADIENT_NORM = 5.0

    def __init__(self, network: Network, momentum: float = 0.9) -> None:
        self._parameters, self._momentum = list(network.parameters()), momentum
        self.moments: dict[int, dict[str, Tensor]] = {}  # by the parameter's index

    def step(self, losses: dict[str, Tensor], learning_rate: float) -> dict[str, float]:
        """Descend on the sum of `losses`, and return their values under their names in logs."""
        values = {f"losses/{name}": loss.item() for name, loss in losses.items()}
        for name, value in zip(losses, values.values(), strict=True):
            if not math.isfinite(value):
                raise DivergenceError(f"the {name} loss is {value}")
        for parameter in self._parameters:
            parameter.grad = None
        torch.stack(list(losses.values())).sum().backward()
        norm = nn.utils.clip_grad_norm_(self._parameters, self.MAX_GRADIENT_NORM, foreach=True)
        if not norm.isfinite():
            raise DivergenceError(f"the gradient's norm is {norm.item()}")
        self._descend(learning_rate)
        return values

    @torch.no_grad()
    def _descend(self, learning_rate: float) -> None:
        gradients = {at: p.grad for at, p in enumerate(self._parameters) if p.grad is not None}
        for at in gradients.keys() - self.moments.keys():
            zeros = torch.zeros_like(self._parameters[at])
            first = {"step": zeros.new_zeros(()), "exp_avg": zeros, "exp_avg_sq": zeros.clone()}
            self.moments[at] = first
        adam(
            [self._parameters[at] for at in gradients],
            list(gradients.values()),
            [self.moments[at]["exp_avg"] for at in gradients],
            [self.moments[at]["exp_avg_sq"] for at in gradients],
            max_exp_avg_sqs=[],
            state_steps=[self.moments[at]["step"] for at in gradients],
            fused=True,
            amsgrad=False,
            beta1=self._momentum,
            beta2=0.999,
            lr=learning_rate,
            weight_decay=0,
            eps=1e-6,
            maximize=False,
        )


def masked_log_softmax(logits: Tensor, masks: Tensor) -> Tensor:
    """Return log-probabilities [B, A] over the legal actions."""
    # torch's softmax is several times quicker across rows than along short ones.
    return torch.where(masks.T, logits.T, ILLEGAL_LOGIT).contiguous().log_softmax(dim=0).T


def mean_entropy(log_probabilities: Tensor) -> Tensor:
    return -(log_probabilities.exp() * log_probabilities).sum() / len(log_probabilities)


def imitation_loss(
    network: Network, features: Tensor, masks: Tensor, probabilities: Tensor, weights: Tensor
) -> Tensor:
    """Return an average policy's cross-entropy, which is least at the mean of `probabilities`."""
    log_policy = masked_log_softmax(network(features)[0], masks)
    return -(probabilities * log_policy * weights[:, None]).sum() / weights.sum()
