"""RLlib's PPO in self-play on the PettingZoo environment, with a module that obeys the mask.

python agents/examples/with_rllib.py
"""

from typing import Any

import ray
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune import register_env
from torch import nn

import ferbl_env
from ferbl_agents import values
from ferbl_agents.onnx import agent_of

RULES = ferbl_env.Rules.preset("heads-up")
UPDATES = 5


def network(outputs: int) -> nn.Module:
    inputs = ferbl_env.observation_layout(RULES).size
    return nn.Sequential(nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, outputs))


class Masked(TorchRLModule, ValueFunctionAPI):  # type: ignore[misc]
    def setup(self) -> None:
        self.actor, self.critic = network(RULES.num_actions), network(1)

    def _forward(self, batch: dict[str, Any], **_: Any) -> dict[str, Any]:
        logits = self.actor(batch["obs"]["observation"])
        return {"action_dist_inputs": logits.masked_fill(batch["obs"]["action_mask"] == 0, -1e9)}

    def compute_values(self, batch: dict[str, Any], embeddings: Any = None) -> Any:
        return self.critic(batch["obs"]["observation"])[:, 0]


if __name__ == "__main__":
    torch.manual_seed(0)
    ray.init(address="local", num_cpus=1, include_dashboard=False)
    # With `strict`, an illegal action is an error.
    register_env("ferbl", lambda _: PettingZooEnv(ferbl_env.env(RULES, strict=True)))
    config = (
        PPOConfig()
        .environment("ferbl", disable_env_checking=True)  # its check ignores masks
        .env_runners(num_env_runners=0)
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(module_class=Masked))
        .training(lr=0.003, gamma=1, train_batch_size_per_learner=2000, num_epochs=4)
        .debugging(seed=0)
    )
    algorithm = config.build_algo()
    for _ in range(UPDATES):
        algorithm.train()
    agent = agent_of(algorithm.get_module("shared").actor, RULES)
    print(f"It wins {values([agent, 'random'], deals=20_000)[0]:.2f} visos a deal from random.")
