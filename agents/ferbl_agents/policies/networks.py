"""A trained network as an agent. It plays in numpy, so loading it needs no torch."""

import itertools
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ferbl_agents.policies.baselines import surely
from ferbl_agents.policies.features import (
    features,
    num_card_features,
    num_features,
    with_card_features,
)
from ferbl_agents.policies.observations import checked_inputs
from ferbl_agents.storage.container import Stored
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.errors import InputError, brief, unknown
from ferbl_env.layout import observation_layout
from ferbl_env.rules import Rules, as_rules

Layer = tuple[Floats, Floats]  # weight [inputs, outputs] and bias [outputs]

_CHUNK = 1024  # rows whose activations stay in the processor's cache
_MAX_ACTIVATIONS = 2**22  # in one chunk; a very wide layer gets fewer rows
_LARGEST = np.finfo(np.float32).max


class NetworkAgent:
    """Plays the softmax, over the legal actions, of a ReLU network's outputs."""

    KIND = "policy network"
    ignores_draw_order = True

    def __init__(self, rules: Rules, layers: list[Layer]) -> None:
        self.rules, self.layers = rules, layers

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        return masked_softmax(*self._scores(observations, masks))

    def arrays(self) -> dict[str, Array]:
        return layer_arrays(self.layers)

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        rules = stored.rules
        return cls(rules, read_layers(stored, cls._num_inputs(rules), rules.num_actions))

    @staticmethod
    def _num_inputs(rules: Rules) -> int:
        return num_features(rules)

    def _inputs(self, observations: Floats) -> Floats:
        return features(self.rules, observations)

    def _activate(self, signal: Floats) -> None:
        _relu(signal)

    def _scores(self, observations: Floats, masks: Bools) -> tuple[Floats, Bools]:
        """Return the outputs [B, A] as float64, and the masks as an array."""
        observations, masks = checked_inputs(self.rules, observations, masks)
        scores = np.empty(masks.shape)
        widest = max(len(bias) for _, bias in self.layers)
        chunk = min(_CHUNK, _MAX_ACTIVATIONS // widest + 1)
        for start in range(0, len(masks), chunk):
            scores[start : start + chunk] = self._outputs(observations[start : start + chunk])
        return scores, masks

    def _outputs(self, observations: Floats) -> Floats:
        return self._forward(self._inputs(observations))

    def _forward(self, signal: Floats) -> Floats:
        return forward(self.layers, signal, self._activate)


class GreedyNetworkAgent(NetworkAgent):
    """Plays the legal action for which the network's output is highest."""

    KIND = "value network"
    ignores_draw_order = True

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        return surely(masked_argmax(*self._scores(observations, masks)), self.rules.num_actions)


class CardNetworkAgent(NetworkAgent):
    """Plays the softmax of a network that also sees the cards."""

    KIND = "card policy network"

    @staticmethod
    def _num_inputs(rules: Rules) -> int:
        return num_features(rules) + num_card_features(rules)

    def _inputs(self, observations: Floats) -> Floats:
        return with_card_features(self.rules, observations, features(self.rules, observations))


class GreedyCardNetworkAgent(CardNetworkAgent, GreedyNetworkAgent):
    """Plays the best action of a network that also sees the cards."""

    KIND = "card value network"


# The kind that has the same features, and those of the cards after them.
WITH_CARDS: dict[type, type[NetworkAgent]] = {
    NetworkAgent: CardNetworkAgent,
    GreedyNetworkAgent: GreedyCardNetworkAgent,
}


class RawNetworkAgent(NetworkAgent):
    """Plays a ReLU network that reads the observation itself, as other libraries' networks do.

    It can tell which two cards came first, so exact evaluation asks it about every order.
    """

    KIND = "raw relu network"
    ignores_draw_order = False

    @staticmethod
    def _num_inputs(rules: Rules) -> int:
        return observation_layout(rules).size

    def _inputs(self, observations: Floats) -> Floats:
        return observations


class RawTanhNetworkAgent(RawNetworkAgent):
    """Plays a network that reads the observation itself and has tanh activations."""

    KIND = "raw tanh network"

    def _activate(self, signal: Floats) -> None:
        np.tanh(signal, out=signal)


NETWORK_CLASSES = (*WITH_CARDS, *WITH_CARDS.values(), RawNetworkAgent, RawTanhNetworkAgent)


def network_agent(
    layers: Sequence[tuple[ArrayLike, ArrayLike]], rules: Rules | str, activation: str = "relu"
) -> RawNetworkAgent:
    """Make an agent that `save` can store, from the weights of a fully connected network.

    Args:
        layers: Each layer's weights `[inputs, outputs]` and biases `[outputs]`. The first reads
            the observation, and the last gives a logit for each action.
        rules: The rules that it was trained on, or the name of a preset.
        activation: What stands between two layers, which is "relu" or "tanh".

    Returns:
        An agent that samples from the softmax over the legal actions.
    """
    kinds = {"relu": RawNetworkAgent, "tanh": RawTanhNetworkAgent}
    if activation not in kinds:
        raise unknown("activation", activation, kinds)
    try:
        arrays = layer_arrays(
            [(np.array(w, np.float64), np.array(b, np.float64)) for w, b in layers]
        )
    except (TypeError, ValueError):
        raise InputError(
            f"layers must be pairs of weights and biases, not {brief(layers)}"
        ) from None
    kind = kinds[activation]
    return kind.from_stored(Stored(kind.KIND, as_rules(rules), arrays, {}))


def _relu(signal: Floats) -> None:
    np.maximum(signal, 0, out=signal)


def forward(
    layers: list[Layer], signal: Floats, activate: Callable[[Floats], None] = _relu
) -> Floats:
    """Return a network's outputs for the inputs `signal`. `activate` works in place."""
    for depth, (weight, bias) in enumerate(layers):
        if depth:
            activate(signal)
        signal = signal @ weight
        signal += bias
    return signal


def layer_arrays(layers: list[Layer]) -> dict[str, Array]:
    return {
        f"{part}.{depth}": array
        for depth, layer in enumerate(layers)
        for part, array in zip(("weight", "bias"), layer, strict=True)
    }


def read_layers(stored: Stored, inputs: int, outputs: int) -> list[Layer]:
    layers: list[Layer] = []
    for depth in itertools.count():
        last = f"weight.{depth + 1}" not in stored.arrays
        weight = read_weights(stored, f"weight.{depth}", (inputs, outputs if last else None))
        inputs = weight.shape[1]
        layers.append((weight, read_weights(stored, f"bias.{depth}", (inputs,))))
        if last:
            break
    return layers


def read_weights(stored: Stored, name: str, shape: tuple[int | None, ...]) -> Floats:
    weights = stored.array(name, shape)
    if np.abs(weights).max(initial=0) > _LARGEST:
        raise InputError("its weights are too large for 32-bit floats")
    return weights.astype(np.float32)


def masked_softmax(logits: Floats, masks: Bools) -> Floats:
    """Return the softmax [B, A] of `logits` over the legal actions, with zero elsewhere."""
    scores = np.where(masks, logits, -np.inf).T.copy()  # numpy sums long rows far more quickly
    weights = np.exp(scores - scores.max(axis=0))
    return np.asarray((weights / weights.sum(axis=0)).T)


def masked_argmax(scores: Floats, masks: Bools) -> Ints:
    """Return the legal action [B] with the highest score in each row."""
    return np.asarray(np.where(masks, scores, -np.inf).argmax(axis=1))
