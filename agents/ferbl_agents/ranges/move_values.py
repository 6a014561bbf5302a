"""What a move is worth: the visos that its seat wins from there on, found by playing it out."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import numpy as np

from ferbl_agents.play.rollout import Rollout, draws_by_table
from ferbl_agents.ranges.hidden_cards import deal_posterior
from ferbl_agents.ranges.line import Line
from ferbl_env.actions import actions_in
from ferbl_env.arrays import Floats, Ints
from ferbl_env.policy import Agent

BATCHES = 20  # independent parts of a sample, whose spread gives the margins

# Takes some numbers of visos that a deal can leave in the pot. Returns [BATCHES or 1, visos]: what
# each is worth to the seat that is to act, against leaving none.
LeftoverValues = Callable[[Collection[int]], Floats]


class Hands(NamedTuple):
    """These are some hands of the seat to act, whose values are wanted as one mean."""

    cards: Ints  # [n, 2 or 4], in the order dealt
    weights: Floats  # [n]: how likely each is, before the rivals' moves are taken into account
    # [n, legal actions]. If it is given, values have one more column, for playing by it.
    policy: Floats | None = None


def ratios(sums: Floats, chances: Floats) -> Floats:
    """Turn each batch's weighted `sums` [batches, ...] and its weight into a value for that batch.

    Their mean is the ratio of the totals, and their spread is that of the ratio (the delta method).
    """
    chances = chances.reshape(-1, *[1] * (sums.ndim - 1))
    mean = sums.mean(axis=0) / chances.mean()
    return np.asarray(mean + (sums - mean * chances) / chances.mean())


def play_out(rollout: Rollout, actions: Ints, rng: np.random.Generator) -> Floats:
    """Play `actions` [tables], finish each deal, and return what the seat that acted wins by that.

    What the seat had paid before does not count, and a pot that is carried on counts as shared
    equally. The rollout's tables are used up. With equal generators, two calls on equal tables
    differ only through their actions, so that most of the noise leaves the difference.
    """
    tables = rollout.batch
    seats = tables.seats(tables.rows)
    sunk = tables.paid[tables.rows, tables.actors] + tables.carried / tables.rules.players
    tables.act(tables.rows, actions)
    rollout.play(draws_by_table(tables, rng))
    return np.asarray(tables.profits()[tables.rows, seats] + sunk)


def played_values(
    line: Line,
    agent: Agent,
    groups: Sequence[Hands],
    leftover_values: LeftoverValues,
    deals: int,
    seed: int,
) -> list[Floats]:
    """Return [BATCHES, legal actions] for each group, from about so many `deals` in all."""
    rules, rng = line.rules, np.random.default_rng([seed, 0])
    shape = len(groups), BATCHES, max(deals // len(groups) // BATCHES, 1)
    count = shape[1] * shape[2]
    drawn = [rng.choice(len(g.cards), count, p=g.weights / g.weights.sum()) for g in groups]
    own = np.concatenate([group.cards[rows] for group, rows in zip(groups, drawn, strict=True)])
    tables, weights, _ = deal_posterior(line, agent, rng, own)
    legal = actions_in(int(tables.legal[0]))
    won, left = np.empty((len(legal), *shape)), np.empty((len(legal), *shape), np.int64)
    for column, action in enumerate(legal):
        rollout = Rollout.self_play(tables.take(tables.rows), agent)
        actions, draws = np.full(len(tables), action), np.random.default_rng([seed, 1])
        won[column].flat = play_out(rollout, actions, draws)
        left[column].flat = rollout.batch.leftovers()
    worth = leftover_values(np.unique(left).tolist())
    won += worth[np.arange(BATCHES)[:, None] % len(worth), left] - left / rules.players
    found = []
    for at, (group, chances) in enumerate(zip(groups, weights.reshape(shape), strict=True)):
        by_move = won[:, at]
        if group.policy is not None:
            policy = group.policy[drawn[at]].T.reshape(by_move.shape)
            by_move = np.vstack([by_move, (by_move * policy).sum(axis=0, keepdims=True)])
        found.append(ratios((by_move * chances).sum(axis=2).T, chances.sum(axis=1)))
    return found
