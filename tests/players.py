"""Agents made up for tests."""

import functools

import numpy as np

from ferbl_env.core import BETTING, Batch
from ferbl_env.policy import random_actions


@functools.cache
def _weights(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape)


class Quirky:
    """Mixes its actions by a random function of the whole observation, draw order included."""

    def __init__(self, seed):
        self.seed = seed

    def probabilities(self, observations, masks):
        weights = _weights(self.seed, observations.shape[1], masks.shape[1])
        chances = np.exp(2 * np.sin(observations @ weights)) * masks
        return chances / chances.sum(axis=1, keepdims=True)


class Opaque:
    """Hides an agent's class, so that no shortcut applies to it."""

    def __init__(self, agent):
        self.probabilities = agent.probabilities


class CallingBot:
    def act(self, view):
        return next(action for action in view.legal_actions if action)


def table_strategies(table):
    """Yield a table's probabilities at each decision, as [legal actions, columns]."""
    for _, start, actions, columns in zip(*table.index, strict=True):
        weights = table.weights[start : start + actions * columns].reshape(actions, columns)
        weights = np.where(weights.any(axis=0), weights, 1.0)
        yield weights / weights.sum(axis=0)


def untrained_range_network(rules):
    """Return a range network with marked habits, in its choice of face-up cards too."""
    from ferbl_agents.learners.range_learning.learner import RangeLearner, RangeSettings

    agent = RangeLearner(rules, RangeSettings(hidden=(16,)), 0).agent()
    agent.layers[-1][0][:] *= 50
    agent.showing[:] = np.random.default_rng(0).normal(size=agent.showing.shape)
    return agent


def last_round_decisions(rules, count):
    tables, rng, found = (
        Batch.draw(rules, count, np.random.default_rng(0)),
        np.random.default_rng(1),
        [],
    )
    while len(rows := np.flatnonzero(tables.legal)):
        found.append(tables.take(rows[tables.phases[rows] == BETTING]))
        tables.act(rows, random_actions(tables.observe(rows)[1], rng))
    return Batch.joined(found)
