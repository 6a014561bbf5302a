"""Playing whole deals for a learner, and linking each decision to the same seat's next."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ferbl_agents.play.bots import Player
from ferbl_agents.play.matches import Match
from ferbl_agents.policies.features import features
from ferbl_env.arrays import Bools, Floats, Ints
from ferbl_env.core import Batch
from ferbl_env.policy import draw_actions
from ferbl_env.rules import Rules

LEARNER = -1  # in a lineup, beside the indices of opponents
LAST = -1  # in `following`


class Turns(NamedTuple):
    """The learner's decisions at one moment."""

    features: Floats  # [n, F]
    masks: Bools  # [n, A]
    tables: Ints  # [n]
    seats: Ints  # [n]


class Experience(NamedTuple):
    """A learner's decisions in whole deals, in order of time."""

    features: Floats
    masks: Bools
    tables: Ints
    seats: Ints
    probabilities: Floats  # [n, A], as played
    actions: Ints
    following: Ints  # the same seat's next decision in the same deal, or LAST
    rewards: Floats  # the deal's result at a seat's last decision, else 0; see `scaled_profits`

    def entropy(self) -> float:
        """The mean entropy of the play, in nats."""
        chances = self.probabilities[self.probabilities > 0]
        return -float(chances @ np.log(chances)) / len(self.actions)


def reward_unit(rules: Rules) -> int:
    """The cost of staying in for one full bet. Counting in it makes settings suit any stakes."""
    return rules.ante + (rules.entry != "none") + rules.max_raise


def scaled_profits(batch: Batch) -> Floats:
    """[tables, seats]: the results of finished deals, as learners take them."""
    return batch.profits() / reward_unit(batch.rules)


def draw_lineup(batch: Batch, opponents: int, rng: np.random.Generator) -> Ints:
    """[tables, seats]: the learner everywhere, or in one seat among randomly drawn opponents."""
    shape = (len(batch), batch.rules.players)
    if not opponents:
        return np.full(shape, LEARNER)
    lineup = rng.integers(opponents, size=shape)
    lineup[batch.rows, rng.integers(batch.rules.players, size=len(batch))] = LEARNER
    return lineup


def play_deals(
    batch: Batch,
    policy: Callable[[Turns], Floats],
    opponents: Sequence[Player],
    lineup: Ints,
    rng: np.random.Generator,
) -> Experience:
    """Play one deal at each table, and deal the next. The learner plays by `policy`."""
    match, rows = Match(batch, opponents, lineup), batch.rows
    moments = []
    while len(rows):
        seats = batch.seats(rows)
        own = lineup[rows, seats] == LEARNER
        actions = np.empty(len(rows), np.int64)
        if not own.all():
            actions[~own] = match.choose(rows[~own], rng.random(len(rows) - own.sum()))
        if own.any():
            observations, masks = batch.observe(rows[own], seats[own])
            turns = Turns(features(batch.rules, observations), masks, rows[own], seats[own])
            probabilities = policy(turns)
            actions[own] = draw_actions(probabilities, rng)
            moments.append((*turns, probabilities, actions[own]))
        rows = rows[~batch.act(rows, actions)[1]]
    results = scaled_profits(batch)
    batch.deal(batch.rows)
    if not moments:
        return play_deals(batch, policy, opponents, draw_lineup(batch, len(opponents), rng), rng)

    seen, masks, tables, seats, probabilities, actions = map(
        np.concatenate, zip(*moments, strict=True)
    )
    following = _link(tables * batch.rules.players + seats)
    rewards = results[tables, seats] * (following == LAST)
    return Experience(seen, masks, tables, seats, probabilities, actions, following, rewards)


def advantages(experience: Experience, values: Floats, trace: float) -> Floats:
    """[n]: generalised advantage estimates with lambda = `trace`, along each seat's own deal."""
    following = experience.following
    errors = experience.rewards + np.where(following == LAST, 0, values[following]) - values
    total, ahead, weight = errors.copy(), following, trace
    while (ahead != LAST).any():
        total += weight * np.where(ahead == LAST, 0, errors[ahead])
        ahead, weight = np.where(ahead == LAST, LAST, following[ahead]), weight * trace
    return np.asarray(total)


def _link(owners: Ints) -> Ints:
    """For each entry, the next one with the same owner, or LAST."""
    order = np.argsort(owners, kind="stable")
    same = owners[order[1:]] == owners[order[:-1]]
    following = np.full(len(owners), LAST)
    following[order[:-1][same]] = order[1:][same]
    return following
