"""A policy gradient whose critic sees every card, in self-play on `heads-up`.

python agents/examples/central_critic.py
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ferbl_env import Rules, Tables, observation_layout, state_layout
from ferbl_experiments import tournament

RULES = Rules.preset("heads-up")
TABLES, STEPS, UPDATES = 512, 8, 60


def network(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, outputs))


class Actor:
    def __init__(self) -> None:
        self.network = network(observation_layout(RULES).size, RULES.num_actions)

    def policy(self, observations: NDArray[np.float32], masks: NDArray[np.bool_]) -> Tensor:
        logits: Tensor = self.network(torch.from_numpy(observations))
        return logits.masked_fill(~torch.from_numpy(masks), -torch.inf).softmax(dim=1)

    def probabilities(
        self, observations: NDArray[np.float32], masks: NDArray[np.bool_]
    ) -> NDArray[np.float32]:
        return self.policy(observations, masks).detach().numpy()


def train(seed: int = 0) -> Actor:
    torch.manual_seed(seed)
    actor, critic = Actor(), network(state_layout(RULES).size, RULES.players)
    optimiser = torch.optim.Adam([*actor.network.parameters(), *critic.parameters()], 0.01)
    tables, rows = Tables(RULES, TABLES, seed), torch.arange(TABLES)
    step = tables.reset()
    for _ in range(UPDATES):
        trace = []
        for _ in range(STEPS):
            values = critic(torch.from_numpy(tables.state()))  # of every seat
            policy = torch.distributions.Categorical(actor.policy(step.observation, step.mask))
            seats, actions = torch.from_numpy(step.seat), policy.sample()
            step = tables.step(actions.numpy())
            trace.append((values, seats, policy.log_prob(actions), policy.entropy(), step))
        returns, losses = critic(torch.from_numpy(tables.state())).detach(), []
        for values, seats, log_chances, entropy, after in reversed(trace):
            goes_on = torch.from_numpy(~after.done)[:, None]
            returns = torch.from_numpy(after.rewards).float() + goes_on * returns
            advantages = (returns - values.detach())[rows, seats]
            error = (returns - values).square().mean(dim=1)
            losses.append((error - advantages * log_chances - 0.1 * entropy).mean())
        optimiser.zero_grad()
        torch.stack(losses).mean().backward()
        optimiser.step()
    return actor


if __name__ == "__main__":
    result = tournament({"actor": train(), "random": "random"}, RULES, episodes=20_000)
    print(f"It wins {result.standing('actor').mean:.2f} visos a deal from random.")
