"""The average policy of NFSP and Deep CFR: a network that imitates a reservoir of past play."""

from torch import Tensor

from ferbl_agents.learners.networks import Network, masked_log_softmax


def imitation_loss(
    network: Network, features: Tensor, masks: Tensor, probabilities: Tensor, weights: Tensor
) -> Tensor:
    """Return the weighted cross-entropy, which is least at the mean of `probabilities`."""
    log_policy = masked_log_softmax(network(features)[0], masks)
    return -(probabilities * log_policy * weights[:, None]).sum() / weights.sum()
