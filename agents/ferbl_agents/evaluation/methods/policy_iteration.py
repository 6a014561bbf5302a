"""Fitting a best response from samples, by policy iteration over buckets.

Each round plays deals with the responder in one seat. At each of its decisions, every action is
played out on the same cards. The next responder takes the action that did best in each bucket.
This is Monte Carlo policy iteration, as in Sutton and Barto (2018), section 5.3.
"""

import collections
import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ferbl_agents.evaluation.leaks import Leak, Leaks, Mistake, leak_at
from ferbl_agents.evaluation.seating import Seating, chunks
from ferbl_agents.play.rollout import Turns, draws_in_turn
from ferbl_agents.policies.abstraction import COARSE, DETAILS, FULL, bucket_keys
from ferbl_agents.policies.buckets import BucketAgent
from ferbl_agents.progress import Report
from ferbl_agents.ranges.move_values import play_out
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.cards import HAND_SIZE
from ferbl_env.core import Batch
from ferbl_env.layout import observation_layout
from ferbl_env.policy import Agent, random_actions
from ferbl_env.rules import CALL, Rules

ROUNDS = 12
EXPLORATION = 0.25
MEMORY = 0.8  # the weight that a round leaves to earlier ones, which played on less well
PRIOR = 12  # how many samples a less detailed bucket's verdict is worth in a more detailed one


class Decisions(NamedTuple):
    """Copies of tables at the moments when the responder's seat was to act."""

    tables: Batch
    seats: Ints
    actions: Ints  # as played


def fit_response(
    seating: Seating, deals: int, rng: np.random.Generator, report: Report
) -> Iterator[BucketAgent]:
    """Fit a responder for every seat on about `deals` deals, and yield it after each round."""
    rules = seating.rules
    responder = BucketAgent(rules, np.zeros(0, np.uint64), np.zeros((0, rules.num_actions)))
    tallies = [_Tally.empty(rules.num_actions) for _ in DETAILS]
    sizes = list(chunks(max(deals // ROUNDS, 1)))
    tables = seating.new_tables(sizes[0], rng)
    for done in range(ROUNDS):
        samples = []
        for _ in sizes:
            samples.append(_sample(seating, tables, responder, rng))
            report((done + len(samples) / len(sizes)) / ROUNDS, "fitting a response")
        keys, gains, open_actions = map(np.concatenate, zip(*samples, strict=True))
        for detail in DETAILS:
            parents = keys[:, max(detail - 1, COARSE)]
            fresh = _Tally(keys[:, detail], parents, np.ones(len(keys)), gains, open_actions)
            tallies[detail] = tallies[detail].merged(fresh)
        yield (responder := _greedy(rules, tallies))


def find_leaks(
    seating: Seating, responder: Agent, seats: list[int], deals: int, rng: np.random.Generator
) -> tuple[Leak, ...]:
    """Follow the players' own play, and play out both actions wherever the responder differs."""
    sizes, leaks = list(chunks(deals)), Leaks()
    tables = seating.new_tables(sizes[0], rng)
    for _ in sizes:
        met = _visit(seating, tables, None, 0, rng)
        observations, masks = met.tables.observe(met.tables.rows)
        better = responder.probabilities(observations, masks).argmax(axis=1)
        rows = np.flatnonzero((better != met.actions) & np.isin(met.seats, seats))
        costs = _play_out(seating, met, rows, better[rows], responder, rng)
        costs -= _play_out(seating, met, rows, met.actions[rows], responder, rng)
        leaks.add(_mistakes(met.tables.take(rows), met.actions[rows], better[rows], costs))
    return leaks.costliest(len(sizes) * len(tables) / seating.rules.players)


def _mistakes(tables: Batch, played: Ints, better: Ints, costs: Floats) -> list[Mistake]:
    """Sum the sampled costs of playing one action for another, by public decision."""
    rules, layout = tables.rules, observation_layout(tables.rules)
    (observations, masks), seats = tables.observe(tables.rows), tables.seats(tables.rows)
    moves = _by_face_up_bucket(rules, observations, masks, np.column_stack([played, better]))
    public = observations[:, layout.position.start : layout.face_up.start]
    alike = collections.defaultdict[bytes, list[int]](list)
    for row, label in enumerate(np.column_stack([public, seats, moves]).astype(np.uint8)):
        alike[label.tobytes()].append(row)
    hands, mistakes = tables.cards[tables.rows, tables.actors], []
    for key, rows in alike.items():
        table, own = tables.take(np.array(rows[:1])), costs[rows]
        describe = functools.partial(_leak_at, table, *moves[rows[0]].tolist())
        cards = hands[rows, : HAND_SIZE if table.drawn[0] else 2]
        total, squares = float(own.sum()), float(own @ own)
        mistakes.append(Mistake(key, describe, rules, total, cards, np.ones(len(rows)), squares))
    return mistakes


def _leak_at(table: Batch, played: int, better: int) -> Leak:
    return leak_at(table.view_to_act(), played, better)


def _by_face_up_bucket(rules: Rules, observations: Floats, masks: Bools, actions: Ints) -> Ints:
    """Renumber the face-up actions in `actions` [B, n] from the weakest pair, as buckets do."""
    real = bucket_keys(rules, observations, masks)[1]
    abstract = (real[:, None] == actions[:, :, None]).argmax(axis=2)
    return np.where(actions > CALL + rules.max_raise, abstract, actions)


def _visit(
    seating: Seating,
    tables: Batch,
    responder: Agent | None,
    exploration: float,
    rng: np.random.Generator,
) -> Decisions:
    """Play one deal at each table, deal the next, and return a random seat's decisions.

    That seat plays as `responder`, if any, and with the chance `exploration` at random.
    """
    seats = rng.integers(seating.rules.players, size=len(tables))
    states, owners, played = [], [], []

    def explore_and_record(turns: Turns) -> None:
        own = turns.seats == seats[turns.rows]
        strays = own & (rng.random(len(own)) < exploration)
        turns.actions[strays] = random_actions(tables.observe(turns.rows[strays])[1], rng)
        states.append(tables.take(turns.rows[own]))
        owners.append(turns.seats[own])
        played.append(turns.actions[own])

    rollout = seating.rollout(tables, responder, seats)
    rollout.end_deal(rollout.play(draws_in_turn(rng), before=explore_and_record))
    tables.deal(tables.rows)
    return Decisions(Batch.joined(states), np.concatenate(owners), np.concatenate(played))


def _play_out(
    seating: Seating,
    met: Decisions,
    rows: Ints,
    actions: Ints,
    responder: Agent,
    rng: np.random.Generator,
) -> Floats:
    """Return what each of `actions` earns at the decisions `rows`, with the responder next."""
    rollout = seating.rollout(met.tables.take(rows), responder, met.seats[rows])
    return play_out(rollout, actions, rng)


class _Tally(NamedTuple):
    """For each bucket, the summed gain of each abstract action over the mean of them all."""

    keys: Array
    parents: Array  # the key of the next less detailed bucket
    counts: Floats
    gains: Floats  # [buckets, A]
    open_actions: Bools  # [buckets, A]

    @classmethod
    def empty(cls, actions: int) -> "_Tally":
        keys = np.zeros(0, np.uint64)
        return cls(keys, keys, np.zeros(0), np.zeros((0, actions)), np.zeros((0, actions), bool))

    def merged(self, fresh: "_Tally") -> "_Tally":
        old = self._replace(counts=self.counts * MEMORY, gains=self.gains * MEMORY)
        both = _Tally(*map(np.concatenate, zip(old, fresh, strict=True)))
        keys, sample, bucket = np.unique(both.keys, return_index=True, return_inverse=True)
        counts, *gains = (np.bincount(bucket, column) for column in (both.counts, *both.gains.T))
        parents, open_actions = both.parents[sample], both.open_actions[sample]
        return _Tally(keys, parents, counts.astype(float), np.column_stack(gains), open_actions)


def _sample(
    seating: Seating, tables: Batch, responder: Agent, rng: np.random.Generator
) -> tuple[Array, Floats, Bools]:
    met = _visit(seating, tables, responder, EXPLORATION, rng)
    keys, real = bucket_keys(seating.rules, *met.tables.observe(met.tables.rows))
    open_actions, results = real >= 0, np.zeros(real.shape)
    rows = np.nonzero(open_actions)[0]
    results[open_actions] = _play_out(seating, met, rows, real[open_actions], responder, rng)
    means = results.sum(axis=1, keepdims=True) / open_actions.sum(axis=1, keepdims=True)
    return keys, (results - means) * open_actions, open_actions


def _greedy(rules: Rules, tallies: list[_Tally]) -> BucketAgent:
    """Choose the best action of each bucket, with each estimate drawn toward its parent's."""
    keys, choices = [], []
    estimates, best = np.zeros((0, rules.num_actions)), np.zeros(0, np.int64)
    for detail, tally in enumerate(tallies):
        parents = np.searchsorted(tallies[max(detail - 1, COARSE)].keys, tally.parents)
        prior = 0 if detail == COARSE else estimates[parents]
        estimates = (tally.gains + PRIOR * prior) / (tally.counts[:, None] + PRIOR)
        inherited, best = best, np.where(tally.open_actions, estimates, -np.inf).argmax(axis=1)
        needed = best != inherited[parents] if detail == FULL else slice(None)
        keys.append(tally.keys[needed])
        choices.append(best[needed])
    weights = np.eye(rules.num_actions, dtype=np.uint8)[np.concatenate(choices)]
    return BucketAgent(rules, np.concatenate(keys), weights)
