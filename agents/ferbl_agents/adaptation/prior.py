"""What `adaptive` expects of a rival before it has seen a deal: a set of types, and their chances.

A type is a table of moves by situation and bucket. The first is the blueprint, as it plays in
simulated deals. The others are the first members of the population, none of which is held out.
"""

import functools
from typing import Any, TypeAlias

import numpy as np

from ferbl_agents.adaptation import situations
from ferbl_agents.adaptation.population import is_of_kind, pair_scores
from ferbl_agents.adaptation.situations import (
    BUCKETS,
    EDGES,
    LOW,
    MOVES,
    SITUATIONS,
    moves_behind,
    situation_of,
    write_buckets,
)
from ferbl_agents.adaptation.tendencies import Facts, tendencies
from ferbl_agents.adaptation.traits import TRAINING, Kind, all_traits
from ferbl_agents.expert.blueprints import blueprint_for
from ferbl_agents.policies.heuristics import turning_up
from ferbl_agents.tree.hand_classes import hand_classes, pair_numbers
from ferbl_env.arrays import Array, Floats, Ints
from ferbl_env.cards import NUM_CARDS, NUM_PAIRS, NUM_SUITS, PAIRS
from ferbl_env.core import (
    BETTING,
    FACE_UP,
    FIRST_RAISE,
    MAX_LEVELS,
    NO_PAIR,
    OVER,
    Batch,
    configure,
    count,
    has,
    level_strengths,
    pair_of,
    pair_strengths,
)
from ferbl_env.hand_arrays import pairs_in_deck
from ferbl_env.hands import ranking_table
from ferbl_env.jit import kernel
from ferbl_env.policy import RandomAgent, draw_actions
from ferbl_env.rules import FACE_UP_PAIRS, Rules

BLUEPRINT = 0  # its number among the types
MEMBERS = TRAINING[:320]
HABITS = 4  # of turning up: at random, as the blueprint does, the weakest pair, or the strongest

_BLUEPRINT_CHANCE = 0.5
_SLIPS = 0.015  # the chance that a type makes any move at all
_RERAISED = 0.25  # the pressure that a second bet adds, as the first is mostly one's own
_DEALS = 12_000
_EXPLORING = 0.25  # the share of random moves in those, so that rare situations are met
_SMOOTHING = 0.05  # a bucket's weight in that of its neighbour
_RANDOM_HABIT_DEALS = 2.0  # how many a habit is taken to have played at random, for each level


_TYPES, _TABLE = 1 + len(MEMBERS), (len(SITUATIONS), MOVES)
_PRIOR = np.dtype(
    [
        ("levels", np.int64),  # how many the ranking has
        ("types", np.float32, (*_TABLE, _TYPES, BUCKETS)),
        ("by_type", np.float32, (*_TABLE, BUCKETS, _TYPES)),  # the same, to weigh them all at once
        ("chances", np.float32, (_TYPES,)),
        ("pair_buckets", np.int64, (NUM_PAIRS,)),
        ("bucket_chances", np.float32, (BUCKETS,)),  # of two cards
        ("draws", np.float32, (BUCKETS, MAX_LEVELS)),  # the chance that two cards grow into a level
        ("habits", np.float32, (HABITS, NUM_PAIRS, MAX_LEVELS)),  # that a level turns up a pair
    ],
    align=True,
)
Prior: TypeAlias = Any  # one record of those fields


@functools.lru_cache(maxsize=4)
def prior_for(rules: Rules) -> Prior:
    """Return the prior for `rules`. It is the same in every process, and takes about a second."""
    levels = len(ranking_table(rules.ranking).names)
    below = configure(rules)["below"][0, :NO_PAIR, : levels + 1]
    in_deck = pairs_in_deck(rules.ranks, rules.suits)
    joint = np.diff(below) * in_deck[:, None] / in_deck.sum()  # of a pair and a level
    scores = np.interp(pair_strengths(rules), *pair_scores(rules))
    pair_buckets = np.searchsorted(EDGES, scores).clip(max=BUCKETS - 1)
    by_bucket = np.eye(BUCKETS)[pair_buckets].T @ joint
    bucket_chances = by_bucket.sum(axis=1)

    survey = _Survey(rules, pair_buckets, joint / np.maximum(joint.sum(axis=0), 1e-30))
    prior = np.zeros(1, _PRIOR).view(np.recarray)[0]
    prior.levels, prior.pair_buckets, prior.bucket_chances = levels, pair_buckets, bucket_chances
    prior.types = _types(rules, survey.moves, pair_buckets)
    prior.by_type = prior.types.swapaxes(2, 3)
    prior.chances = (1 - _BLUEPRINT_CHANCE) / len(MEMBERS)
    prior.chances[BLUEPRINT] = _BLUEPRINT_CHANCE
    prior.draws[:, :levels] = by_bucket / np.maximum(bucket_chances, 1e-30)[:, None]
    prior.habits[..., :levels] = survey.habits()
    return prior


class _Survey:
    """A survey plays deals with the blueprint, and adds up its answers."""

    def __init__(self, rules: Rules, pair_buckets: Ints, at_random: Floats) -> None:
        self._at_random, blueprint = at_random, blueprint_for(rules)
        self._turners = [blueprint, turning_up(rules, False), turning_up(rules, True)]
        self.moves = np.zeros((len(SITUATIONS), BUCKETS, MOVES))
        self._shown = np.zeros((len(self._turners), *at_random.shape))
        rng, scratch = np.random.default_rng(0), np.zeros(at_random.shape[1], np.int64)
        tables = Batch.draw(rules, _DEALS, rng)
        while len(tables := tables.take(np.flatnonzero(tables.phases != OVER))):
            answers = tables.ask(blueprint, tables.rows)
            _add_moves(tables.config, tables.states, pair_buckets, answers, scratch, self.moves)
            if len(turning := np.flatnonzero(tables.phases == FACE_UP)):
                self._add_shown(tables.take(turning))
            anything = tables.ask(RandomAgent(), tables.rows)
            mixed = (1 - _EXPLORING) * answers + _EXPLORING * anything
            tables.act(tables.rows, draw_actions(mixed, rng))

    def _add_shown(self, tables: Batch) -> None:
        rows, actors = tables.rows, tables.actors
        answers = [tables.ask(turner, rows) for turner in self._turners]
        for action in range(tables.rules.num_actions)[-len(FACE_UP_PAIRS) :]:
            after = tables.take(rows)
            after.act(rows, np.full(len(rows), action))
            places = pair_numbers(after.face_up[rows, actors]), tables.levels[rows, actors]
            for shown, chances in zip(self._shown, answers, strict=True):
                np.add.at(shown, places, chances[:, action])

    def habits(self) -> Floats:
        """Return `habits`. Pairs that differ only in their suits share what was seen."""
        ranks, suits = np.divmod(PAIRS, NUM_SUITS)
        kinds = np.column_stack([ranks, suits[:, 0] == suits[:, 1]])
        alike = (kinds[:, None] == kinds).all(axis=2) & self._at_random.any(axis=1)
        shown = alike / np.maximum(alike.sum(axis=1, keepdims=True), 1) @ self._shown
        shown = np.concatenate([0 * shown[:1], shown]) + _RANDOM_HABIT_DEALS * self._at_random
        return np.asarray(shown / np.maximum(shown.sum(axis=1, keepdims=True), 1e-30), np.float32)


@kernel
def _add_moves(
    configs: Array, states: Array, pair_buckets: Ints, answers: Floats, buckets: Ints, sums: Floats
) -> None:
    config = configs[0]
    for row in range(len(states)):
        state, actor = states[row], states[row].actor
        if state.phase == FACE_UP:
            continue
        bucket = pair_buckets[pair_of(state.cards[actor, 0], state.cards[actor, 1])]
        if state.phase == BETTING:
            write_buckets(config, state, actor, state.drawn, buckets)
            bucket = buckets[state.level[actor]]
        situation = situation_of(config, state)
        for action in range(FIRST_RAISE + config.max_raise):
            is_bet = action >= FIRST_RAISE
            moves = moves_behind(state.legal, action) >> LOW << LOW if is_bet else 1 << action
            for move in range(MOVES):
                if has(moves, move):
                    sums[situation, bucket, move] += answers[row, action] / count(moves)


def _types(rules: Rules, surveyed: Floats, pair_buckets: Ints) -> Floats:
    """Return `types`, from the sums of the blueprint's moves [situations, buckets, moves]."""
    apart = np.abs(np.subtract.outer(*2 * [np.arange(BUCKETS)]))
    facts, sums = _grid(rules), _SMOOTHING**apart @ surveyed
    same_group = np.equal.outer(situations.GROUP_OF, situations.GROUP_OF)
    sums += _normalised(np.tensordot(same_group, sums, 1) + 1e-9)
    facts = facts._replace(expert=_normalised(sums.reshape(-1, MOVES) * facts.masks + 1e-9))
    traits, of_kind = all_traits(), _shares_of_kinds(rules, pair_buckets)
    is_late = np.array([each.stage >= situations.ON_FOUR_CARDS for each in SITUATIONS], np.int64)
    tables = [facts.expert]
    for number in MEMBERS:
        overrated = of_kind[traits["overrates"][number], is_late].ravel()
        tables.append(tendencies(traits[number : number + 1], facts._replace(overrated=overrated)))
    types = (1 - _SLIPS) * np.array(tables) + _SLIPS * _normalised(facts.masks * 1.0)
    by_situation = types.reshape(len(tables), len(SITUATIONS), BUCKETS, MOVES)
    return np.asarray(by_situation.transpose(1, 3, 0, 2))


def _shares_of_kinds(rules: Rules, pair_buckets: Ints) -> Floats:
    """Return [kinds, two cards or four, buckets]: the share of a bucket's hands of each kind."""
    classes, shares = hand_classes(rules), np.zeros((len(Kind), 2, BUCKETS))
    by_strength = np.searchsorted(EDGES, level_strengths(rules)[classes.levels])
    in_pairs = classes.orbits[np.bitwise_count(classes.samples) == 2]
    rounds = [
        (classes.pairs, pair_buckets[pair_numbers(classes.pairs)], in_pairs),
        (classes.hands, by_strength.clip(max=BUCKETS - 1), classes.hand_chances),
    ]
    for is_late, (hands, buckets, weights) in enumerate(rounds):
        cards = np.eye(NUM_CARDS)[hands].sum(axis=1).reshape(len(hands), -1, NUM_SUITS)
        totals = np.maximum(np.bincount(buckets, weights, BUCKETS), 1e-30)
        for kind in Kind:
            holds = is_of_kind(np.array([kind]), cards, np.array([bool(is_late)]))
            shares[kind, is_late] = np.bincount(buckets, weights * holds, BUCKETS) / totals
    return shares


def _grid(rules: Rules) -> Facts:
    """Return the facts that stand for each situation with each bucket."""
    stage, crowd, bets, price, may_raise = np.repeat(SITUATIONS, BUCKETS, axis=0).T
    is_entry = stage == situations.AT_ENTRY
    is_facing = ~is_entry & (bets > 0)
    must_bet = (stage >= situations.ON_FOUR_CARDS) & ~is_facing & (rules.opening == "bet-or-pass")
    masks = np.column_stack([is_entry | is_facing | must_bet, ~must_bet, may_raise, may_raise])
    return Facts(
        score=np.tile(EDGES - np.diff(EDGES, prepend=0) / 2, len(SITUATIONS)),
        is_entry=is_entry,
        rivals=crowd + 1.0 * ~is_entry,
        pressure=is_facing
        + _RERAISED * is_facing * (bets - 1)
        + 0.5 * (stage == situations.AFTER_EARLY_BETS),
        price=np.array(situations.PRICES)[price] * is_facing,
        overrated=np.zeros(len(stage)),
        masks=masks.astype(np.bool_),
        expert=np.zeros(masks.shape),
    )


def _normalised(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
