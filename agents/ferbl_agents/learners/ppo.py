"""Masked PPO, regularised toward a slowly moving reference policy.

PPO is from Schulman et al. (2017), "Proximal Policy Optimization Algorithms", and the regulariser
is magnetic mirror descent, from Sokota et al. (2023), "A Unified Approach to Reinforcement
Learning, Quantal Response Equilibria, and Two-Player Zero-Sum Games".

Plain self-play drifts: an action's probability dies, the rival forgets the lines behind it, and a
best response walks in there. A log barrier keeps every action alive, where an entropy bonus lets
go. A critic that sees the showdown outcome and a falling learning rate quieten the noise, and the
agent is a running average of the weights.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ferbl_agents.learners.base import Learner
from ferbl_agents.learners.experience import (
    LAST,
    LEARNER,
    Experience,
    Turns,
    draw_lineup,
    play_deals,
)
from ferbl_agents.learners.networks import Network, Optimiser, masked_log_softmax, mean_entropy
from ferbl_agents.learners.settings import Settings, within
from ferbl_agents.play.bots import Player
from ferbl_agents.policies.networks import NetworkAgent, masked_softmax
from ferbl_agents.runs.logs import Metrics, mean_metrics
from ferbl_env.arrays import Array, Floats, Ints
from ferbl_env.core import NO_PAIR, Batch, Config, State, count, has, level_of
from ferbl_env.jit import inline, kernel

# The best live rival's hand is graded by these quantiles of what so many rivals hold.
GRADES = (0.35, 0.65, 0.85)
NUM_GRADES = len(GRADES) + 1
NUM_OUTCOMES = 2 * NUM_GRADES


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


def showdown_outcomes(batch: Batch, rows: Ints) -> Ints:
    """Return for each of `rows` whether the seat to act would win a showdown, and against what.

    Only the critic sees this. All cards are fixed before play, so a baseline that depends on them
    biases no policy gradient, and it takes most of the cards' variance out of the advantages.
    """
    out = np.empty(len(rows), np.int64)
    _write_outcomes(batch.config, batch.states, rows, out)
    return out


@kernel
def _write_outcomes(configs: Array, states: Array, rows: Ints, out: Ints) -> None:
    for index in range(len(rows)):
        out[index] = _outcome(configs[0], states[rows[index]])


@inline
def _outcome(config: Config, state: State) -> int:
    own, best, wins = level_of(config, state, state.actor), 0, True
    for rival in range(config.players):
        if rival != state.actor and has(state.live, rival):
            level = level_of(config, state, rival)
            best = max(best, level)
            wins &= own > level or (own == level and state.actor < rival)
    quantile, grade = config.below[NO_PAIR, best] ** (count(state.live) - 1), 0
    for bound in GRADES:
        grade += quantile >= bound
    return wins * NUM_GRADES + grade


def advantages(experience: Experience, values: Floats, trace: float) -> Floats:
    """Return generalised advantage estimates [n] along each seat's own deal, without discount.

    `trace` is the lambda of Schulman et al. (2016), "High-Dimensional Continuous Control Using
    Generalized Advantage Estimation".
    """
    following = experience.following
    errors = experience.rewards + np.where(following == LAST, 0, values[following]) - values
    total, ahead, weight = errors.copy(), following, trace
    while (ahead != LAST).any():
        total += weight * np.where(ahead == LAST, 0, errors[ahead])
        ahead, weight = np.where(ahead == LAST, LAST, following[ahead]), weight * trace
    return np.asarray(total)


class PPO(Learner[PPOSettings]):
    """The PPO learner, whose one network has a policy head and a value for each outcome."""

    SETTINGS = PPOSettings

    def set_up(self) -> None:
        self.network = self.new_network(NUM_OUTCOMES)
        self.optimiser = Optimiser(self.network, self.settings.momentum)
        self.reference = self.network.frozen_copy()
        self.average = self.network.frozen_copy()
        self.pool = torch.nn.ModuleList(
            self.network.frozen_copy() for _ in range(self.settings.pool)
        )
        self.tables = self.new_tables(self.settings.tables)

    def agent(self) -> NetworkAgent:
        return NetworkAgent(self.rules, self.average.layers())

    def policy_networks(self) -> list[Network]:
        return [self.network, self.reference, self.average]

    def update(self) -> Metrics:
        settings = self.settings

        # Play one deal at each table. The critic has a value for each showdown outcome.
        outcomes_by_step, values_by_step = [], []

        def policy(turns: Turns) -> Floats:
            logits, by_outcome = self.network.predict(turns.features)
            outcomes_by_step.append(showdown_outcomes(self.tables, turns.tables))
            values_by_step.append(by_outcome[np.arange(len(logits)), outcomes_by_step[-1]])
            return masked_softmax(logits, turns.masks)

        played = play_deals(self.tables, policy, *self._seat_opponents(), self.rng)
        outcomes, values = np.concatenate(outcomes_by_step), np.concatenate(values_by_step)
        size = len(values)

        # Estimate the advantages and the critic's targets.
        advantage = advantages(played, values, settings.gae_lambda)
        log_probability = np.log(played.probabilities[np.arange(size), played.actions])
        inputs = [played.features, played.masks, outcomes]
        columns = [*inputs, played.actions, log_probability, advantage, advantage + values]

        # Descend on the losses, in shuffled minibatches.
        learning_rate, history = settings.learning_rate * self.decay(settings.horizon), []
        for _ in range(settings.epochs):
            shuffled = self.rng.permutation(size)
            for rows in np.array_split(shuffled, max(1, round(size / settings.minibatch))):
                minibatch = (self.network.tensor(column.take(rows, axis=0)) for column in columns)
                losses, entropy = self._losses(*minibatch)
                logged = self.optimiser.step(losses, learning_rate)
                history.append({**logged, "policy/entropy": entropy})

        # Let the reference policy, the average and the pool of past selves follow.
        self.steps += size
        self.updates += 1
        self.reference.move_toward(self.network, settings.magnet_rate)
        self.follow(self.average, self.network, settings.averaging)
        if settings.pool and self.updates % settings.pool_interval == 0:
            oldest = (self.updates // settings.pool_interval - 1) % settings.pool
            self.pool[oldest].load_state_dict(self.network.state_dict())
        return {**mean_metrics(history), "schedule/learning_rate": learning_rate}

    def _seat_opponents(self) -> tuple[list[Player], Ints]:
        """Return the opponents and the lineup, in which some tables may meet a past self."""
        settings, opponents = self.settings, list(self.opponents)
        lineup = self.new_lineup(self.tables)
        if past := min(settings.pool, self.updates // settings.pool_interval):
            rival = self.pool[int(self.rng.integers(past))]
            assert isinstance(rival, Network)
            against_past = draw_lineup(self.tables, 1, self.rng)
            against_past[against_past != LEARNER] = len(opponents)
            chosen = self.rng.random(len(lineup)) < settings.pool_share
            lineup[chosen] = against_past[chosen]
            opponents.append(NetworkAgent(self.rules, rival.layers()))
        return opponents, lineup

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
        """Return one minibatch's weighted losses by name, and the policy's entropy."""
        settings = self.settings
        logits, by_outcome = self.network(features)
        values = by_outcome.gather(1, outcomes[:, None])[:, 0]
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
