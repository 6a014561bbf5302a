"""A torch agent to copy. It answers for a batch of tables in one call.

ferbl tournament agents/examples/neural.py:TorchAgent equity
"""

import numpy as np
import torch
from numpy.typing import NDArray

from ferbl_env import CALL, Rules, observation_layout


class TorchAgent:
    """Plays a softmax over the legal actions, from one linear layer with fixed weights."""

    def __init__(self, rules: Rules) -> None:
        layout = observation_layout(rules)
        self.network = torch.nn.Linear(layout.size, rules.num_actions).requires_grad_(False)
        # For trained weights in a file beside this one, replace the rest of this method with
        #   weights = safetensors.torch.load_file(Path(__file__).with_name("weights.safetensors"))
        #   self.network.load_state_dict(weights)
        weight, bias = self.network.weight.zero_(), self.network.bias.zero_()
        # Staying in beats a pass once the chance to win is 0.15 above the price,
        weight[CALL:, layout.win_chance], weight[CALL:, layout.price], bias[CALL:] = 30, -30, -4.5
        # and raising beats a call once that chance is above 0.75.
        weight[CALL + 1 :, layout.win_chance] += 30
        bias[CALL + 1 :] -= 22.5

    @torch.inference_mode()
    def probabilities(
        self, observations: NDArray[np.float32], masks: NDArray[np.bool_]
    ) -> NDArray[np.float32]:
        logits: torch.Tensor = self.network(torch.from_numpy(observations))
        return logits.masked_fill(~torch.from_numpy(masks), -torch.inf).softmax(dim=1).numpy()
