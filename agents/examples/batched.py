"""An agent to copy. It gives probabilities, so `ferbl exploit` can measure it exactly."""

import numpy as np
from numpy.typing import NDArray

from ferbl_env import PASS, Rules, observation_layout


class ThresholdAgent:
    """Plays its lowest action when the price is above its chance to win, and else any other."""

    def __init__(self, rules: Rules) -> None:
        self.layout = observation_layout(rules)

    def probabilities(
        self, observations: NDArray[np.float32], masks: NDArray[np.bool_]
    ) -> NDArray[np.float64]:
        weak = observations[:, self.layout.win_chance] <= observations[:, self.layout.price] + 0.2
        lowest = np.eye(masks.shape[1])[masks.argmax(axis=1)]
        others = masks.astype(np.float64)
        others[:, PASS] = 0
        weights = np.where(weak, lowest, others)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))
