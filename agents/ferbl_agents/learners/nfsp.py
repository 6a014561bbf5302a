"""Neural fictitious self-play (Heinrich and Silver, 2016).

A Q-network learns a best response to the table. A second network learns the average of all past
best responses, and that average is the agent.
"""

from dataclasses import dataclass

import numpy as np

from ferbl_agents.learners.buffers import Reservoir, halved
from ferbl_agents.learners.dqn import DQNSettings, QLearner
from ferbl_agents.learners.experience import Turns, play_deals
from ferbl_agents.learners.networks import Network, Optimiser, imitation_loss
from ferbl_agents.learners.settings import within
from ferbl_agents.policies.networks import NetworkAgent, masked_softmax
from ferbl_agents.runs.logs import Metrics, mean_metrics
from ferbl_env.arrays import Bools, Floats


@dataclass(frozen=True, kw_only=True)
class NFSPSettings(DQNSettings):
    opponents: tuple[str, ...] = ()
    reuse: float = within(1.0, 0.01, 100)
    horizon: int = within(20_000_000, 1)
    exploration: float = within(0.1, 0, 1)  # of a seat that plays its best response
    anticipation: float = within(0.2, 0.001, 1)  # the chance that a seat plays its best response
    temperature: float = within(0.04, 1e-6)  # of the best response's softmax over action values
    reservoir: int = within(1_000_000, 1, 50_000_000)  # best-response decisions remembered
    imitation_steps: int = within(2, 1, 1000)  # minibatches for the average policy in each update
    recency: float = within(1.0, 0, 4)  # a remembered decision weighs its update to this power


class NFSP(QLearner[NFSPSettings]):
    SETTINGS = NFSPSettings

    def set_up(self) -> None:
        super().set_up()
        self.policy = self.new_network()
        self.policy_optimiser = Optimiser(self.policy)
        self.average = self.policy.frozen_copy()
        self.reservoir = Reservoir(self.settings.reservoir)

    def agent(self) -> NetworkAgent:
        return self.network_agent(self.average)

    def policy_networks(self) -> list[Network]:
        return [self.policy, self.average]

    def update(self) -> Metrics:
        self.updates += 1
        tables, deals = self.tables_to_play(self.tables), self.deals_in_a_row()
        lineup = self.new_lineup(tables)
        responding = self.rng.random(lineup.shape) < self.settings.anticipation

        def policy(turns: Turns) -> Floats:
            probabilities = np.empty(turns.masks.shape)
            responds = responding[turns.tables, turns.seats]
            logits = self.policy.predict(turns.features[~responds])[0]
            probabilities[~responds] = masked_softmax(logits, turns.masks[~responds])
            probabilities[responds] = self._respond(turns.features[responds], turns.masks[responds])
            return probabilities

        experience = play_deals(
            tables, policy, self.opponents, lineup, self.rng, self.inputs(), deals
        )
        metrics = {**self.learn_values(experience), **self._imitate()}
        self.steps += len(experience.actions)
        self.follow(self.average, self.policy, self.settings.averaging)
        return {**metrics, "policy/entropy": experience.entropy()}

    def _respond(self, features: Floats, masks: Bools) -> Floats:
        """Play the best response with some exploring, but remember it without.

        It is softened: a hard one drops actions that are nearly as good, and the average policy
        then forgets the lines behind them.
        """
        scores = self.q_network.predict(features)[0]
        best = masked_softmax(scores / self.settings.temperature, masks)
        self.reservoir.add(
            self.rng,
            features=halved(features),
            masks=masks,
            probabilities=best.astype(np.float16),
            weights=np.full(len(best), self.updates**self.settings.recency, np.float32),
        )
        return self.exploring(best, masks)

    def _imitate(self) -> Metrics:
        settings, history = self.settings, []
        for _ in range(settings.imitation_steps if len(self.reservoir) else 0):
            sample = self.reservoir.sample(settings.minibatch, self.rng)
            loss = imitation_loss(self.policy, **self.policy.tensors(sample))
            learning_rate = settings.learning_rate * self.decay(settings.horizon)
            history.append(self.policy_optimiser.step({"average_policy": loss}, learning_rate))
        return mean_metrics(history)
