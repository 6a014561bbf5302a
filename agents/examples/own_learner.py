"""A learner of your own, which gets Ferbl's run folders, resuming, logs and assessments.

ferbl train agents/examples/own_learner.py:Reinforce --rules heads-up --minutes 1 --out runs/own
"""

from dataclasses import dataclass

import torch
from torch import nn

from ferbl_agents import Learner, Settings
from ferbl_env import Tables, observation_layout

TABLES, STEPS = 512, 12


@dataclass(frozen=True, kw_only=True)
class ReinforceSettings(Settings):
    learning_rate: float = 0.01
    entropy: float = 0.2


class Reinforce(Learner[ReinforceSettings]):
    """The plainest policy gradient, in self-play."""

    SETTINGS = ReinforceSettings

    def set_up(self) -> None:
        inputs, outputs = observation_layout(self.rules).size, self.rules.num_actions
        self.network = nn.Sequential(nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, outputs))
        self.optimiser = torch.optim.Adam(self.network.parameters(), self.settings.learning_rate)

    def update(self) -> dict[str, float]:
        tables = Tables(self.rules, TABLES, seed=int(self.rng.integers(2**63)))
        step, trace = tables.reset(), []
        for _ in range(STEPS):
            logits = self.network(torch.from_numpy(step.observation))
            policy = torch.distributions.Categorical(
                logits=logits.masked_fill(~torch.from_numpy(step.mask), -torch.inf)
            )
            seats, actions = step.seat, policy.sample()
            step = tables.step(actions.numpy())
            trace.append((seats, policy.log_prob(actions), policy.entropy().mean(), step))
        returns, losses = 0 * step.rewards, []  # a deal that is cut off counts as even
        for seats, log_chances, entropy, after in reversed(trace):
            returns = after.rewards + ~after.done[:, None] * returns
            own = torch.from_numpy(returns[range(TABLES), seats])
            losses.append(-(own * log_chances).mean() - self.settings.entropy * entropy)
        self.optimiser.zero_grad()
        (loss := torch.stack(losses).mean()).backward()
        self.optimiser.step()
        self.steps += TABLES * STEPS
        return {"losses/policy": loss.item()}

    def agent(self) -> nn.Module:
        return self.network
