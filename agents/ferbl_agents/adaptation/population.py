"""The population: seeded players for any rules, which the specs `population-N` name."""

import functools
from typing import NamedTuple

import numpy as np

from ferbl_agents.adaptation.tendencies import Facts, tendencies
from ferbl_agents.adaptation.traits import (
    HELD_OUT,
    SIZE,
    TRAINING,
    Family,
    Kind,
    all_traits,
    family_of,
    in_words,
)
from ferbl_agents.expert.blueprints import blueprint_for
from ferbl_agents.policies.batched_bots import BatchedBot, Seat
from ferbl_agents.policies.heuristics import turning_up
from ferbl_agents.policies.observations import checked_inputs, held_cards
from ferbl_env.adapters.opponents import Pool
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.cards import NUM_RANKS, NUM_SUITS, RANKS
from ferbl_env.core import (
    BETTING,
    ENTRY,
    FACE_UP,
    FIRST_RAISE,
    Batch,
    hashed_with,
    pair_strengths,
    stream_before,
)
from ferbl_env.errors import whole_number
from ferbl_env.hand_arrays import pairs_in_deck
from ferbl_env.jit import kernel
from ferbl_env.layout import observation_layout
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules

POPULATION = "population"
_LIKE_NORMAL = 0.85  # at this slope, tanh is close to the normal distribution's function
_EXPERT_GENERATION = 2  # which the flawed and the noisy members keep, whatever comes later


class Member:
    """This agent is the member of the population with this `number`. `str` describes it."""

    ignores_draw_order = True

    def __init__(self, rules: Rules, number: int) -> None:
        self.rules, self.number = rules, whole_number(f"N in {POPULATION}-N", number, 0, SIZE - 1)
        self.family, self.held_out = family_of(number).name.lower(), number in HELD_OUT
        traits = all_traits()[number]
        self.plays_by_strength = not traits["is_expert"] and not traits["likings"].any()

    def __str__(self) -> str:
        return in_words(self.number)

    def __repr__(self) -> str:
        return f"<{POPULATION}-{self.number}, {self}>"

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        return Members(self.rules, np.array([self.number])).probabilities(observations, masks)


class Population(BatchedBot, Pool):
    """This bot is another of the `members` in each match and seat."""

    def __init__(self, rules: Rules, members: range = TRAINING) -> None:
        self.rules, self.members = rules, members

    def take_seat(self, batch: Batch, places: Bools) -> Seat:
        # The tables' streams decide, so duplicate tables meet the same members.
        keys = np.empty(places.shape, np.uint64)
        _write_keys(batch.config, batch.states, keys)
        return MembersSeat(batch, np.array(self.members)[keys % len(self.members)])

    def agent_for(self, members: Ints) -> Agent:
        return Members(self.rules, members)


class MembersSeat(Seat):
    """In this seat the member with the number `members` [tables, seats] plays."""

    def __init__(self, batch: Batch, members: Ints) -> None:
        self._batch, self._members = batch, members

    def probabilities(self, rows: Ints) -> Floats:
        members = self._members[rows, self._batch.seats(rows)]
        return self._batch.ask(Members(self._batch.rules, members), rows)


class Members(NamedTuple):
    """This agent is the members with these `numbers`: one for each row, or one for all."""

    rules: Rules
    numbers: Ints

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        rules, numbers = self
        observations, masks = checked_inputs(rules, observations, masks)
        traits, answers = all_traits()[numbers], np.zeros(masks.shape)
        is_expert = np.broadcast_to(traits["is_expert"], len(masks))
        if is_expert.any():
            expert = _expert(rules)
            answers[is_expert] = expert.probabilities(observations[is_expert], masks[is_expert])
        is_turning = observations[:, observation_layout(rules).phase.start + FACE_UP] > 0
        for shows_strength in (False, True):
            rows = is_turning & ~is_expert & (traits["shows_strength"] == shows_strength)
            if rows.any():
                turner = turning_up(rules, shows_strength)
                answers[rows] = turner.probabilities(observations[rows], masks[rows])
        rows, bets = np.flatnonzero(~is_turning), slice(FIRST_RAISE + rules.max_raise)
        traits = traits[rows] if len(numbers) > 1 else traits
        facts = _facts(rules, traits, observations[rows], masks[rows, bets], answers[rows, bets])
        answers[rows, bets] = tendencies(traits, facts)
        return answers


@kernel
def _write_keys(configs: Array, states: Array, keys: Array) -> None:
    """Write a hash for each seat, which stays for the episode and tells nothing of its cards."""
    config = configs[0]
    for row in range(len(states)):
        start = stream_before(config, states[row], states[row].deal + 1)
        for seat in range(config.players):
            keys[row, seat] = hashed_with(hashed_with(~start, 0), seat)


@functools.cache
def pair_scores(rules: Rules) -> tuple[Floats, Floats]:
    """Return the strengths of two cards, ascending, and the share of pairs that each one beats."""
    in_deck = pairs_in_deck(rules.ranks, rules.suits)
    strengths, counts = np.unique(pair_strengths(rules)[in_deck].round(5), return_counts=True)
    return strengths, (counts.cumsum() - counts / 2) / counts.sum()


@functools.lru_cache(maxsize=8)
def _expert(rules: Rules) -> Agent:
    return blueprint_for(rules, _EXPERT_GENERATION)


def _facts(
    rules: Rules, traits: Array, observations: Floats, masks: Bools, expert: Floats
) -> Facts:
    at, count = observation_layout(rules), len(observations)
    is_entry, is_late = (observations[:, at.phase.start + phase] > 0 for phase in (ENTRY, BETTING))
    own, live = observations[:, at.position], observations[:, at.live]
    rivals = live.sum(axis=1) - 1
    entered = (live * (own.cumsum(axis=1) == 0)).sum(axis=1)
    bettors = observations[:, at.bettor].reshape(
        count, rules.early_bets + rules.max_raises, rules.players
    )
    bets = (bettors * (1 - own[:, None])).sum(axis=2)
    early, late = bets[:, : rules.early_bets].sum(axis=1), bets[:, rules.early_bets :].sum(axis=1)

    on_two = np.interp(observations[:, at.strength.start], *pair_scores(rules))
    on_four = observations[:, at.win_chance.start] ** (1 / np.maximum(rivals, 1))
    score, overrated = np.where(is_late, on_four, on_two), np.zeros(count)
    if traits["overrates"].any() or traits["likings"].any():
        cards = held_cards(rules, observations).reshape(count, NUM_RANKS, NUM_SUITS)
        is_superstitious = traits["family"] == Family.SUPERSTITIOUS
        score = np.where(is_superstitious, _liking(traits, cards.sum(axis=2)), score)
        overrated = is_of_kind(traits["overrates"], cards, is_late).astype(np.float64)
    return Facts(
        score=score,
        is_entry=is_entry,
        rivals=np.where(is_entry, entered, rivals),
        pressure=late + early * np.where(is_late, 0.5, 1.0),
        price=observations[:, at.price.start],
        overrated=overrated,
        masks=masks,
        expert=expert,
    )


def _liking(traits: Array, ranks: Floats) -> Floats:
    """Return a score for the counts of `ranks` [B, 8], which is about uniform over the hands."""
    likings = traits["likings"] - traits["likings"].mean(axis=1, keepdims=True)
    total, spread = (ranks * likings).sum(axis=1), np.sqrt(ranks.sum(axis=1) * likings.var(axis=1))
    return np.asarray(0.5 + np.tanh(_LIKE_NORMAL * total / np.maximum(spread, 1e-6)) / 2)


def is_of_kind(kinds: Ints, cards: Floats, is_late: Bools) -> Bools:
    """Return whether each hand of `cards` [B, ranks, suits] is of its `Kind`."""
    ranks, suits = cards.sum(axis=2), cards.sum(axis=1)
    holds = {
        Kind.AN_ACE: ranks[:, RANKS.index("A")] > 0,
        Kind.A_PAIR: ranks.max(axis=1) > 1,
        Kind.SUITED: suits.max(axis=1) > 1 + is_late,
    }
    return np.asarray(np.any([(kinds == kind) & held for kind, held in holds.items()], axis=0))
