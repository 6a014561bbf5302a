"""Asking the network about public states, for all holdings at once."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ferbl_agents.policies.public_features import WIDTH, public_features
from ferbl_agents.policies.public_network import PublicNetworkAgent
from ferbl_agents.policies.strengths import face_up_strengths
from ferbl_env.arrays import Bools, Floats, Ints
from ferbl_env.core import FIRST_RAISE, Batch

_ILLEGAL = np.float32(-1e4)
_LEAST_LOGIT = np.float32(-30)  # smaller chances would be slow subnormal floats


class Decisions(NamedTuple):
    """Some decisions, with the policy and the action values of every holding."""

    features: Floats
    strengths: Floats  # [n, strengths, WIDTH]
    masks: Bools
    is_late: Bools
    weights: Floats  # how likely each is to come up
    ranges: Floats  # [n, WIDTH]
    log_policy: Floats  # [n, A, WIDTH]
    policy: Floats
    values: Floats

    def take(self, rows: Ints) -> "Decisions":
        return Decisions._make(column[rows] for column in self)

    @classmethod
    def joined(cls, several: Iterable["Decisions"]) -> "Decisions":
        return cls(*map(np.concatenate, zip(*several, strict=True)))


def decide(
    agent: PublicNetworkAgent, tables: Batch, is_late: Bools, weights: Floats, ranges: Floats
) -> Decisions:
    """Return the decisions at `tables`, with room for their values."""
    rules, (observations, masks) = agent.rules, tables.observe(tables.rows)
    features, _, _, rivals = public_features(rules, observations)
    levels = np.tile(np.arange(WIDTH), (len(tables), 1))
    strengths = face_up_strengths(rules, observations, rivals, levels)
    masks = masks[:, : FIRST_RAISE + rules.max_raise]
    logits = logits_of(agent, features, strengths, masks, is_late)
    policy = np.exp(logits)
    totals = policy.sum(axis=1, keepdims=True)
    policy /= totals
    logits -= np.log(totals)
    values = np.zeros_like(policy)
    return Decisions(features, strengths, masks, is_late, weights, ranges, logits, policy, values)


def logits_of(
    agent: PublicNetworkAgent, features: Floats, strengths: Floats, masks: Bools, is_late: Bools
) -> Floats:
    """Return [n, A, WIDTH], where the largest for each holding is 0."""
    vectors, on_strengths = np.split(agent.vectors(features), [agent.holdings.shape[1]], axis=2)
    flat, shape = vectors.reshape(-1, vectors.shape[2]), (-1, masks.shape[1], WIDTH)
    logits = (flat @ agent.holdings[WIDTH:].T).reshape(shape)
    early = vectors[~is_late].reshape(-1, vectors.shape[2]) @ agent.holdings[:WIDTH].T
    logits[~is_late] = early.reshape(shape)
    if strengths.size:
        logits += on_strengths @ strengths
    logits[~masks] = _ILLEGAL
    logits -= logits.max(axis=1, keepdims=True)
    return np.asarray(np.maximum(logits, _LEAST_LOGIT, out=logits))
