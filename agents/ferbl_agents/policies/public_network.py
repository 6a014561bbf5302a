"""A network that reads the public state alone, and so gives the play of a whole range at once."""

from typing import Self

import numpy as np

from ferbl_agents.policies.networks import (
    Layer,
    NetworkAgent,
    read_layers,
    read_weights,
)
from ferbl_agents.policies.observations import checked_inputs
from ferbl_agents.policies.public_features import (
    NUM_PAIR_TYPES,
    WIDTH,
    num_public_features,
    public_features,
)
from ferbl_agents.policies.strengths import face_up_strengths, num_strengths
from ferbl_agents.policies.sure_winners import keep_in_answers
from ferbl_agents.storage.container import Stored
from ferbl_env.arrays import Array, Bools, Floats
from ferbl_env.core import FIRST_RAISE
from ferbl_env.layout import observation_layout
from ferbl_env.rules import Rules

# Such hands are too rare for a network to tell apart, or to learn in long lines of raises.
_NEARLY_SURE = 0.98


class PublicNetworkAgent(NetworkAgent):
    """The layers give a vector for each bet, whose product with the holding's vector is its logit.

    `holdings` [2 * WIDTH, K] has those vectors, which go on with `face_up_strengths`. `showing`
    [levels, types of pair] has the logits of turning a pair face up. The agent never passes four
    cards whose `win_chance` is 98% or more.
    """

    KIND = "public network"
    plays_by_strength = True

    def __init__(
        self, rules: Rules, layers: list[Layer], holdings: Floats, showing: Floats
    ) -> None:
        super().__init__(rules, layers)
        self.holdings, self.showing = holdings, showing

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        observations, masks = checked_inputs(self.rules, observations, masks)
        answers = super().probabilities(observations, masks)
        chances = observations[:, observation_layout(self.rules).win_chance.start]
        keep_in_answers(self.rules, observations, masks, answers, chances >= _NEARLY_SURE)
        return answers

    def vectors(self, features: Floats) -> Floats:
        """Return [B, bets, K + strengths] for public features [B, F]."""
        shape = (
            len(features),
            FIRST_RAISE + self.rules.max_raise,
            self.holdings.shape[1] + num_strengths(self.rules),
        )
        return self._forward(features).reshape(shape)

    def arrays(self) -> dict[str, Array]:
        return {**super().arrays(), "holdings": self.holdings, "showing": self.showing}

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        rules, holdings = stored.rules, read_weights(stored, "holdings", (2 * WIDTH, None))
        outputs = (FIRST_RAISE + rules.max_raise) * (holdings.shape[1] + num_strengths(rules))
        layers = read_layers(stored, num_public_features(rules), outputs)
        return cls(
            rules, layers, holdings, read_weights(stored, "showing", (WIDTH, NUM_PAIR_TYPES))
        )

    def _outputs(self, observations: Floats) -> Floats:
        features, holdings, choices, rivals = public_features(self.rules, observations)
        levels = holdings[:, None] % WIDTH
        own = [
            self.holdings[holdings],
            face_up_strengths(self.rules, observations, rivals, levels)[..., 0],
        ]
        bets = np.einsum("bak,bk->ba", self.vectors(features), np.hstack(own))
        return np.hstack([bets, self.showing[levels, choices]])[:, : self.rules.num_actions]
