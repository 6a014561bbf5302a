"""Training one network for several sizes of table at once, by regularised policy gradient.

The regulariser is that of the `ppo` learner. The critic gives each action a value for each showdown
outcome, so the gradient covers all actions, and samples only the critic's error (Gruslys et al.,
2018, "The Reactor", on the leave-one-out estimate).
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ferbl_agents.learners.experience import LAST, link, reward_unit
from ferbl_agents.learners.networks import Network, Optimiser, masked_log_softmax
from ferbl_agents.learners.ppo import NUM_OUTCOMES, showdown_outcomes
from ferbl_agents.policies.networks import Layer, masked_softmax
from ferbl_agents.policies.rival_features import num_rival_features, rival_features
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.core import Batch
from ferbl_env.policy import draw_actions
from ferbl_env.rules import Rules

_ROWS = 128  # a network is given a multiple of so many


class Settings(NamedTuple):
    """A pair is the value at the start and at the end, with a geometric path between."""

    hidden: tuple[int, ...] = (128, 128, 128)
    deals: int = 2048  # in each update, over all sizes
    minibatch: int = 2048
    learning_rate: tuple[float, float] = (2e-3, 1.5e-4)
    entropy: tuple[float, float] = (0.02, 0.004)
    barrier: tuple[float, float] = (0.006, 0.0006)
    trace: float = 0.8
    value_weight: float = 0.25
    wild_tables: float = 0.04  # the share where most seats ignore their cards
    averaging: float = 0.1  # the share of the run that the result averages over


class Decisions(NamedTuple):
    features: Floats
    masks: Bools
    outcomes: Ints
    owners: Ints  # a number for each seat of each table
    probabilities: Floats
    values: Floats  # [n, A], by the critic
    outputs: Ints  # the one that was played


class SelfPlay:
    """`games` must differ in their seats and deals alone. The run lasts `updates`."""

    def __init__(self, games: Sequence[Rules], seed: int, updates: int, settings: Settings) -> None:
        self.settings, self.updates, self.done = settings, updates, 0
        self._rng, rules = np.random.default_rng(seed), games[0]
        self._tables = [Batch.draw(game, settings.deals // len(games), self._rng) for game in games]
        sizes = [len(tables) * tables.rules.players for tables in self._tables]
        self._first_owners = [0, *itertools.accumulate(sizes)]
        values, inputs = NUM_OUTCOMES * rules.num_actions, num_rival_features(rules)
        self.network = Network(rules, settings.hidden, self._rng, values, inputs)
        self.average, self._optimiser = self.network.frozen_copy(), Optimiser(self.network, 0.5)

    def layers(self) -> list[Layer]:
        return self.average.layers()

    def update(self) -> None:
        played, rewards = self._play()
        rows = np.arange(len(rewards))
        returns = _returns(played, rewards, self.settings.trace)
        # The sampled error counts as often as its action was played.
        errors = returns - played.values[rows, played.outputs]
        targets = played.values.copy()
        targets[rows, played.outputs] += errors / played.probabilities[rows, played.outputs].clip(
            0.02
        )
        columns = played.features, played.masks, played.outcomes, played.outputs, returns, targets
        shape = max(round(len(rows) / self.settings.minibatch), 1), self.settings.minibatch
        for some in np.resize(self._rng.permutation(rows), shape):
            losses = self._losses(*(self.network.tensor(c.take(some, axis=0)) for c in columns))
            self._optimiser.step(losses, self._now(self.settings.learning_rate))
        self.done += 1
        self.average.move_toward(self.network, 1 / (1 + self.settings.averaging * self.done))

    def _now(self, ends: tuple[float, float]) -> float:
        return ends[0] * math.pow(ends[1] / ends[0], self.done / self.updates)

    def _outputs(self, features: Tensor, outcomes: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits and the values, both [n, A]."""
        # torch prepares 16-bit products anew for each shape, so there are only a few shapes.
        padded = torch.nn.functional.pad(features, (0, 0, 0, -len(features) % _ROWS))
        with torch.autocast("cpu", torch.bfloat16):
            logits, values = (part[: len(features)] for part in self.network(padded))
        chosen = outcomes[:, None] * logits.shape[1] + torch.arange(logits.shape[1])
        return logits.float(), values.gather(1, chosen).float()

    def _losses(
        self,
        features: Tensor,
        masks: Tensor,
        outcomes: Tensor,
        outputs: Tensor,
        returns: Tensor,
        targets: Tensor,
    ) -> dict[str, Tensor]:
        settings, (logits, values) = self.settings, self._outputs(features, outcomes)
        log_policy = masked_log_softmax(logits, masks)
        regularised = targets - self._now(settings.entropy) * log_policy * masks
        barrier = self._now(settings.barrier) * masks / masks.sum(dim=1, keepdim=True)
        errors = values.gather(1, outputs[:, None])[:, 0] - returns
        return {
            "policy": -(log_policy.exp() * regularised + barrier * log_policy).sum() / len(masks),
            "value": settings.value_weight * errors.square().mean(),
        }

    def _play(self) -> tuple[Decisions, Floats]:
        """Play a deal at each table. Return the decisions that learn, and their deals' results."""
        habits, steps = self._draw_habits(), []
        while any(map(len, playing := [np.flatnonzero(t.legal) for t in self._tables])):
            turns = [self._turns(size, rows) for size, rows in enumerate(playing)]
            features, actions, masks, outcomes, owners = map(
                np.concatenate, zip(*turns, strict=True)
            )
            with torch.no_grad():
                scores = self._outputs(torch.from_numpy(features), torch.from_numpy(outcomes))
            logits, values = (part.numpy() for part in scores)
            is_wild = habits[owners].any(axis=1)
            logits[is_wild] = habits[owners[is_wild]]
            probabilities = masked_softmax(logits, masks)
            outputs = draw_actions(np.ascontiguousarray(probabilities, np.float64), self._rng)
            taken = actions[np.arange(len(outputs)), outputs]
            shares = np.split(taken, np.cumsum([len(rows) for rows in playing]))
            for tables, rows, share in zip(self._tables, playing, shares, strict=False):
                tables.act(rows, share)
            step = Decisions(features, masks, outcomes, owners, probabilities, values, outputs)
            steps.append([column[~is_wild] for column in step])
        played = Decisions(*map(np.concatenate, zip(*steps, strict=True)))
        results = [tables.profits().ravel() / reward_unit(tables.rules) for tables in self._tables]
        for tables in self._tables:
            tables.deal(tables.rows)
        return played, np.concatenate(results)[played.owners]

    def _turns(self, size: int, rows: Ints) -> tuple[Array, ...]:
        tables = self._tables[size]
        observations, masks = tables.observe(rows, seats := tables.seats(rows))
        owners = self._first_owners[size] + rows * tables.rules.players + seats
        features, actions = rival_features(tables.rules, observations)
        return features, actions, masks, showdown_outcomes(tables, rows), owners

    def _draw_habits(self) -> Floats:
        """Return fixed logits [owners, A] for the seats that ignore their cards, and else zeros.

        They lead the others into spots that good play never reaches.
        """
        rng, share = self._rng, self.settings.wild_tables
        at_wild_table = np.concatenate(
            [(rng.random(len(t)) < share).repeat(t.rules.players) for t in self._tables]
        )
        is_wild = at_wild_table & (rng.random(len(at_wild_table)) < 0.7)
        habits = np.zeros((len(is_wild), self._tables[0].rules.num_actions), np.float32)
        habits[is_wild] = rng.normal(0, 3, (is_wild.sum(), habits.shape[1]))
        return habits


def _returns(played: Decisions, rewards: Floats, trace: float) -> Floats:
    """Return each decision's expected-SARSA return along its own seat's deal."""
    following = link(played.owners)
    expected = (played.probabilities * played.values).sum(axis=1)
    own = played.values[np.arange(len(rewards)), played.outputs]
    errors = np.where(following == LAST, rewards, expected[following]) - own
    total, ahead, weight = own + errors, following, trace
    while (ahead != LAST).any():
        total += weight * np.where(ahead == LAST, 0, errors[ahead])
        ahead, weight = np.where(ahead == LAST, LAST, following[ahead]), weight * trace
    return np.asarray(total)
