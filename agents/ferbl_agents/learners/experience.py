"""Playing whole deals for a learner, and linking each decision to the same seat's next."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ferbl_agents.play.rollout import Rollout
from ferbl_agents.play.seats import take_seat
from ferbl_agents.policies.baselines import surely
from ferbl_agents.policies.batched_bots import Seat
from ferbl_agents.policies.features import (
    features,
    num_card_features,
    num_features,
    with_card_features,
)
from ferbl_agents.policies.memory_network import MatchCounts, num_features_with_memory
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.bots.contract import Player
from ferbl_env.core import Batch
from ferbl_env.policy import draw_actions
from ferbl_env.rules import Rules

LEARNER = -1  # in a lineup, beside the indices of opponents
LAST = -1  # in `following`


class Inputs(NamedTuple):
    """What a learner's networks read, beside the features that all have."""

    memory: bool = False  # the counts of the match so far
    cards: bool = False

    def size(self, rules: Rules) -> int:
        own = num_features_with_memory(rules) if self.memory else num_features(rules)
        return own + num_card_features(rules) * self.cards

    def read(
        self, batch: Batch, rows: Ints, counts: MatchCounts | None = None
    ) -> tuple[Floats, Bools]:
        """Return the features and masks of the seats to act. Without `counts`, a match is new."""
        rules, (observations, masks) = batch.rules, batch.observe(rows)
        if self.memory:
            seen = (counts or MatchCounts(rules, len(batch))).features(batch, rows, observations)
        else:
            seen = features(rules, observations)
        return with_card_features(rules, observations, seen) if self.cards else seen, masks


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
    deals: Ints  # a number for each deal at each table
    seats: Ints
    probabilities: Floats  # [n, A], as played
    actions: Ints
    following: Ints  # the same seat's next decision in the same deal, or LAST
    rewards: Floats  # the deal's result at a seat's last decision, else 0; see `scaled_profits`

    def entropy(self) -> float:
        """Return the mean entropy of the play, in nats."""
        chances = self.probabilities[self.probabilities > 0]
        return -float(chances @ np.log(chances)) / len(self.actions)


def reward_unit(rules: Rules) -> int:
    """Return the cost of staying in for one full bet, a unit that suits any stakes."""
    return rules.ante + (rules.entry != "none") + rules.max_raise


def scaled_profits(batch: Batch) -> Floats:
    """Return the results [tables, seats] of finished deals, in the learners' reward unit."""
    return batch.profits() / reward_unit(batch.rules)


def draw_lineup(
    batch: Batch, opponents: int, rng: np.random.Generator, chances: Floats | None = None
) -> Ints:
    """Return a lineup [tables, seats] of the learner alone, or in one seat among `opponents`."""
    shape = (len(batch), batch.rules.players)
    if not opponents:
        return np.full(shape, LEARNER)
    lineup = rng.choice(opponents, shape, p=chances)
    lineup[batch.rows, rng.integers(batch.rules.players, size=len(batch))] = LEARNER
    return lineup


class _LearnerSeat(Seat):
    """The learner's seat, which keeps a record of its decisions.

    It draws its own actions, since `policy` may use the same generator first.
    """

    def __init__(
        self,
        batch: Batch,
        policy: Callable[[Turns], Floats],
        rng: np.random.Generator,
        inputs: Inputs,
    ) -> None:
        self._batch, self._policy, self._rng = batch, policy, rng
        self._inputs = inputs
        self._counts = MatchCounts(batch.rules, len(batch)) if inputs.memory else None
        self.steps: list[tuple[Array, ...]] = []
        self.results: list[Floats] = []  # by deal

    def probabilities(self, rows: Ints) -> Floats:
        batch, seats = self._batch, self._batch.seats(rows)
        seen, masks = self._inputs.read(batch, rows, self._counts)
        probabilities = self._policy(Turns(seen, masks, rows, seats))
        actions = draw_actions(probabilities, self._rng)
        deals = len(self.results) * len(batch) + rows
        self.steps.append((seen, masks, deals, seats, probabilities, actions))
        return surely(actions, batch.rules.num_actions)

    def end_deal(self, rewards: Floats) -> None:
        self.results.append(scaled_profits(self._batch))
        if self._counts:
            self._counts.add(self._batch)


def play_deals(
    batch: Batch,
    policy: Callable[[Turns], Floats],
    opponents: Sequence[Player],
    lineup: Ints,
    rng: np.random.Generator,
    inputs: Inputs,
    deals: int = 1,
) -> Experience:
    """Play so many `deals` at each table, deal the next, and return the learner's decisions.

    The learner plays by `policy` wherever `lineup` [tables, seats] is LEARNER. Everyone keeps
    their seat and their memory throughout.
    """
    learner = _LearnerSeat(batch, policy, rng, inputs)
    seated = [take_seat(player, batch, lineup == at) for at, player in enumerate(opponents)]
    rollout = Rollout(batch, [*seated, learner], np.where(lineup == LEARNER, len(seated), lineup))

    def opponents_draws(rows: Ints) -> Floats:
        draws = np.zeros(len(rows))
        if opponents:
            theirs = lineup[rows, batch.seats(rows)] != LEARNER
            draws[theirs] = rng.random(theirs.sum())
        return draws

    for _ in range(deals):
        rollout.end_deal(rollout.play(opponents_draws))
        batch.deal(batch.rows)
    if not learner.steps:
        lineup = draw_lineup(batch, len(opponents), rng)
        return play_deals(batch, policy, opponents, lineup, rng, inputs, deals)

    seen, masks, numbers, seats, probabilities, actions = map(
        np.concatenate, zip(*learner.steps, strict=True)
    )
    following = next_with_same(numbers * batch.rules.players + seats)
    rewards = np.concatenate(learner.results)[numbers, seats] * (following == LAST)
    return Experience(seen, masks, numbers, seats, probabilities, actions, following, rewards)


def next_with_same(owners: Ints) -> Ints:
    """Return for each entry the index of the next one with the same owner, or LAST."""
    order = np.argsort(owners, kind="stable")
    same = owners[order[1:]] == owners[order[:-1]]
    following = np.full(len(owners), LAST)
    following[order[:-1][same]] = order[1:][same]
    return following
