"""Masked PPO, regularised toward a slowly moving reference policy (magnetic mirror descent).

Plain self-play drifts: an action's probability dies, the rival forgets the lines behind it, and a
best response walks in there. A log barrier keeps every action alive, where an entropy bonus lets
go. A critic with hindsight and a falling learning rate quieten the noise, and the agent is a
running average of the weights.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ferbl_agents.learners.base import Learner
from ferbl_agents.learners.experience import (
    LEARNER,
    Experience,
    Turns,
    advantages,
    draw_lineup,
    play_deals,
)
from ferbl_agents.learners.hindsight import NUM_FATES, fates
from ferbl_agents.learners.networks import Network, Optimiser, masked_log_softmax, mean_entropy
from ferbl_agents.learners.settings import Settings, within
from ferbl_agents.play.bots import Player
from ferbl_agents.policies.networks import NetworkAgent, masked_softmax
from ferbl_agents.runs.logs import Metrics, mean_metrics
from ferbl_env.arrays import Floats, Ints


@dataclass(frozen=True, kw_only=True)
class PPOSettings(Settings):
    tables: int = within(2048, 1, 200_000)  # deals in each update
    minibatch: int = within(2048, 1, 1_000_000)
    epochs: int = within(1, 1, 100)  # passes over each update's decisions
    learning_rate: float = within(3e-3, 0)
    horizon: int = within(15_000_000, 1)  # steps at which the learning rate has halved
    momentum: float = within(0.5, 0, 0.999)  # Adam's; more lags behind a rival that moves
    clip: float = within(0.2, 0, 10)
    gae_lambda: float = within(0.9, 0, 1)
    value_weight: float = within(0.25, 0)
    entropy: float = within(0.003, 0)  # weight of the entropy bonus
    barrier: float = within(0.015, 0)  # weight of the mean log-probability of the legal actions
    bonus_horizon: int = within(60_000_000, 1)  # steps at which those two weights have halved
    magnet: float = within(0.03, 0)  # weight of the KL divergence from the reference policy
    magnet_rate: float = within(0.005, 0, 1)  # how far the reference follows in each update
    averaging: float = within(0.3, 0, 1)  # the share of the run that the agent averages over
    pool: int = within(0, 0, 64)  # past selves kept as opponents
    pool_share: float = within(0.25, 0, 1)  # of the tables, where the learner meets them
    pool_interval: int = within(100, 1)  # updates between two past selves


class PPO(Learner[PPOSettings]):
    SETTINGS = PPOSettings

    def set_up(self) -> None:
        self.network = self.new_network(NUM_FATES)
        self.optimiser = Optimiser(self.network, self.settings.momentum)
        self.reference = self.network.frozen_copy()
        self.average = self.network.frozen_copy()
        self.pool = torch.nn.ModuleList(
            self.network.frozen_copy() for _ in range(self.settings.pool)
        )
        self.tables = self.new_tables(self.settings.tables)

    def agent(self) -> NetworkAgent:
        return NetworkAgent(self.rules, self.average.layers())

    def update(self) -> Metrics:
        settings, values, outcomes = self.settings, [], []

        def policy(turns: Turns) -> Floats:
            logits, by_fate = self.network.predict(turns.features)
            outcomes.append(fates(self.tables, turns.tables))
            values.append(by_fate[np.arange(len(by_fate)), outcomes[-1]])
            return masked_softmax(logits, turns.masks)

        experience = play_deals(self.tables, policy, *self._seat_opponents(), self.rng)
        metrics = self._learn(experience, np.concatenate(outcomes), np.concatenate(values))
        self.steps += len(experience.actions)
        self.updates += 1
        self.reference.move_toward(self.network, settings.magnet_rate)
        self.follow(self.average, self.network, settings.averaging)
        if settings.pool and self.updates % settings.pool_interval == 0:
            oldest = (self.updates // settings.pool_interval - 1) % settings.pool
            self.pool[oldest].load_state_dict(self.network.state_dict())
        return metrics

    def _seat_opponents(self) -> tuple[list[Player], Ints]:
        settings, opponents = self.settings, list(self.opponents)
        lineup = draw_lineup(self.tables, len(opponents), self.rng)
        if past := min(settings.pool, self.updates // settings.pool_interval):
            rival = self.pool[int(self.rng.integers(past))]
            assert isinstance(rival, Network)
            against_past = draw_lineup(self.tables, 1, self.rng)
            against_past[against_past != LEARNER] = len(opponents)
            chosen = self.rng.random(len(lineup)) < settings.pool_share
            lineup[chosen] = against_past[chosen]
            opponents.append(NetworkAgent(self.rules, rival.layers()))
        return opponents, lineup

    def _learn(self, experience: Experience, outcomes: Ints, values: Floats) -> Metrics:
        settings, count = self.settings, len(values)
        advantage = advantages(experience, values, settings.gae_lambda)
        played = experience.probabilities[np.arange(count), experience.actions]
        situations = [experience.features, experience.masks, outcomes]
        columns = [*situations, experience.actions, np.log(played), advantage, advantage + values]
        learning_rate, history = settings.learning_rate * self.decay(settings.horizon), []
        for _ in range(settings.epochs):
            shuffled = self.rng.permutation(count)
            for rows in np.array_split(shuffled, max(1, round(count / settings.minibatch))):
                minibatch = (self.network.tensor(column.take(rows, axis=0)) for column in columns)
                losses, entropy = self._losses(*minibatch)
                history.append(
                    {**self.optimiser.step(losses, learning_rate), "policy/entropy": entropy}
                )
        return {**mean_metrics(history), "schedule/learning_rate": learning_rate}

    def _losses(
        self,
        features: Tensor,
        masks: Tensor,
        outcomes: Tensor,
        actions: Tensor,
        old_log_probability: Tensor,
        advantage: Tensor,
        returns: Tensor,
    ) -> tuple[dict[str, Tensor], float]:
        settings = self.settings
        logits, by_fate = self.network(features)
        values = by_fate.gather(1, outcomes[:, None])[:, 0]
        log_policy = masked_log_softmax(logits, masks)
        ratio = (log_policy.gather(1, actions[:, None])[:, 0] - old_log_probability).exp()
        clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
        # The bonuses fall only as a square root: with too low a barrier, the drift returns.
        bonus = (1 + 3 * self.steps / settings.bonus_horizon) ** -0.5
        entropy = mean_entropy(log_policy)
        barrier = ((log_policy * masks).sum(dim=1) / masks.sum(dim=1)).mean()
        losses = {
            "policy": -torch.minimum(ratio * advantage, clipped * advantage).mean(),
            "value": settings.value_weight * (values - returns).square().mean(),
            "entropy": -settings.entropy * bonus * entropy,
            "barrier": -settings.barrier * bonus * barrier,
        }
        if settings.magnet:
            log_reference = masked_log_softmax(self.reference(features)[0], masks)
            divergence = (log_policy.exp() * (log_policy - log_reference)).sum() / len(masks)
            losses["magnet"] = settings.magnet * divergence
        return losses, entropy.item()
