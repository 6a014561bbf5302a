"""A strategy over the buckets of an abstraction."""

from typing import Self

import numpy as np

from ferbl_agents.policies.abstraction import DETAILS, bucket_keys
from ferbl_agents.policies.heuristics import STYLES, Heuristic
from ferbl_agents.policies.observations import checked_inputs
from ferbl_agents.policies.sure_winners import keep_in_answers
from ferbl_agents.storage.container import Stored
from ferbl_env.arrays import Array, Bools, Floats
from ferbl_env.errors import InputError
from ferbl_env.rules import Rules


class BucketAgent:
    """Plays the `weights` [n, A] of the most detailed of `keys` [n] that fits the information set.

    Where none fits, it plays as the `equity` heuristic does.
    """

    KIND = "buckets"
    plays_by_strength = True

    def __init__(self, rules: Rules, keys: Array, weights: Array) -> None:
        order = np.argsort(keys, kind="stable")
        self.rules, self.keys, self.weights = rules, keys[order], weights[order]
        self._fallback = Heuristic(rules, STYLES["equity"])

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        observations, masks = checked_inputs(self.rules, observations, masks)
        keys, real = bucket_keys(self.rules, observations, masks)
        abstract, unknown = np.zeros(masks.shape), np.arange(len(masks))
        for detail in reversed(DETAILS) if len(self.keys) else ():
            wanted = keys[unknown, detail]
            places = np.minimum(np.searchsorted(self.keys, wanted), len(self.keys) - 1)
            found = self.keys[places] == wanted
            abstract[unknown[found]] = self.weights[places[found]]
            unknown = unknown[~found]
        weights = np.zeros(masks.shape)
        rows, columns = np.nonzero(real >= 0)
        weights[rows, real[rows, columns]] = abstract[rows, columns]
        totals = weights @ np.ones(masks.shape[1])
        if (unseen := totals == 0).any():
            weights[unseen] = self._fallback.probabilities(observations[unseen], masks[unseen])
            totals[unseen] = 1
        return weights / totals[:, None]

    def arrays(self) -> dict[str, Array]:
        return {"keys": self.keys, "weights": self.weights}

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        keys = stored.array("keys", (None,), "u").astype(np.uint64)
        weights = stored.array("weights", (len(keys), stored.rules.num_actions), "fu")
        if (weights < 0).any():
            raise InputError("its weights are negative")
        return cls(stored.rules, keys, weights)


class GuardedBucketAgent(BucketAgent):
    """Plays by buckets, but never passes a sure winner, which may share one with weaker hands."""

    KIND = "guarded buckets"
    plays_by_strength = True

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        observations, masks = checked_inputs(self.rules, observations, masks)
        answers = super().probabilities(observations, masks)
        keep_in_answers(self.rules, observations, masks, answers)
        return answers
