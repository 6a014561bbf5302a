"""The baselines, which ignore their cards. `random` lives in `ferbl_env.policy`."""

import numpy as np

from ferbl_env.arrays import Bools, Floats, Ints


def surely(actions: Ints, num_actions: int) -> Floats:
    """Return probabilities [B, A] that put all weight on `actions` [B]."""
    return np.eye(num_actions).take(actions, axis=0)


def highest_legal(masks: Bools) -> Ints:
    """Return the highest legal action [B] of each of `masks` [B, A]."""
    return np.asarray(masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1))


class CallAgent:
    """Calls where that is legal, and otherwise plays the first legal action that is not pass."""

    plays_by_strength = True

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        staying = masks[:, 1:]
        return surely((staying.argmax(axis=1) + 1) * staying.any(axis=1), masks.shape[1])


class RaiseAgent:
    """Plays the highest legal action."""

    plays_by_strength = True

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        return surely(highest_legal(masks), masks.shape[1])


class PassAgent:
    """Plays the lowest legal action, which is pass wherever pass is legal."""

    plays_by_strength = True

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        return surely(masks.argmax(axis=1), masks.shape[1])
