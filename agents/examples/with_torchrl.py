"""A policy gradient on TorchRL's wrapper of the PettingZoo environment, in self-play.

python agents/examples/with_torchrl.py
"""

import torch
from tensordict.nn import TensorDictModule, TensorDictSequential
from torch import nn
from torchrl.envs import PettingZooWrapper, check_env_specs
from torchrl.modules import MaskedCategorical, ProbabilisticActor

import ferbl_env
from ferbl_agents import values
from ferbl_agents.onnx import agent_of

RULES = ferbl_env.Rules.preset("heads-up")
UPDATES, DEALS = 30, 24


def actor_for(player: str, network: nn.Module) -> ProbabilisticActor:
    return ProbabilisticActor(
        TensorDictModule(network, [(player, "observation", "observation")], [(player, "logits")]),
        in_keys={"logits": (player, "logits"), "mask": (player, "action_mask")},
        out_keys=[(player, "action")],
        distribution_class=MaskedCategorical,
        default_interaction_type="random",
    )


if __name__ == "__main__":
    torch.manual_seed(0)
    game = ferbl_env.env(RULES, strict=True)  # an illegal action is an error
    env = PettingZooWrapper(game, use_mask=True, categorical_actions=True, seed=0)
    check_env_specs(env)
    inputs = ferbl_env.observation_layout(RULES).size
    network = nn.Sequential(nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, RULES.num_actions))
    actors = {player: actor_for(player, network) for player in env.group_map}
    optimiser = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(UPDATES):
        optimiser.zero_grad()
        for _ in range(DEALS):
            with torch.no_grad():
                deal = env.rollout(100, TensorDictSequential(*actors.values()))
            for player, actor in actors.items():
                log_chances = actor.get_dist(deal).log_prob(deal[player, "action"])
                own = log_chances[deal[player, "mask"]].sum()  # this mask marks the player's turns
                (-own * deal["next", player, "reward"].sum()).backward()
        optimiser.step()
    won = values([agent_of(network, RULES), "random"], deals=20_000)[0]
    print(f"It wins {won:.2f} visos a deal from random.")
