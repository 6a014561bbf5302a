"""Tianshou's DQN learns the first seat of the PettingZoo environment, against random play.

python agents/examples/with_tianshou.py
"""

import logging

import numpy as np
import torch
from tianshou.algorithm import DQN, MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.algorithm.random import MARLRandomDiscreteMaskedOffPolicyAlgorithm
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

import ferbl_env

RULES = ferbl_env.Rules.preset("heads-up")


def make_env() -> PettingZooEnv:
    return PettingZooEnv(ferbl_env.env(RULES, strict=True))  # an illegal action is an error


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # Tianshou warns of every reward that has a column a seat
    torch.manual_seed(0)
    np.random.seed(0)  # noqa: NPY002 (Tianshou explores with it)
    env, envs = make_env(), DummyVectorEnv([make_env] * 16)
    inputs = ferbl_env.observation_layout(RULES).size
    network = Net(state_shape=inputs, action_shape=RULES.num_actions, hidden_sizes=[64])
    policy = DiscreteQLearningPolicy(model=network, action_space=env.action_space, eps_training=0.2)
    # The return must span the deal, since the rival's move often ends it.
    learner = DQN(
        policy=policy, optim=AdamOptimizerFactory(lr=0.003), gamma=1, n_step_return_horizon=32
    )
    rival = MARLRandomDiscreteMaskedOffPolicyAlgorithm(env.action_space)
    table = MultiAgentOffPolicyAlgorithm(algorithms=[learner, rival], env=env)
    collector = Collector(table, envs, VectorReplayBuffer(20_000, 16), exploration_noise=True)
    collector.reset(gym_reset_kwargs={"seed": 0})
    table.run_training(
        OffPolicyTrainerParams(
            training_collector=collector,
            max_epochs=1,
            epoch_num_steps=20_000,
            collection_step_num_env_steps=160,
            update_step_num_gradient_steps_per_sample=0.02,
            batch_size=256,
            show_progress=False,
        )
    )
    played = Collector(table, envs).collect(n_episode=2000, reset_before_collect=True)
    print(f"It wins {played.returns[:, 0].mean():.2f} visos a deal from random.")
