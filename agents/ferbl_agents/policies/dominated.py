"""Moves in the last round that are never right, whatever the rivals do.

A hand that cannot lose must not pass, nor end the deal by checking or calling while it can still
bet. A hand that cannot win must not end the deal by paying for a call. Without face-up cards it
does not pay either once it is too late to bluff, when its only hope is a tie with an equal hand.
"""

import functools
from typing import NamedTuple

import numpy as np

from ferbl_agents.policies.hidden_pairs import WORDS, PairSets, pair_sets, write_unseen
from ferbl_agents.policies.observations import (
    distinct_boards,
    held_pairs,
    hidden_cards,
    in_last_round,
    position_in,
    shown_by,
)
from ferbl_agents.tree.hand_classes import HandClasses, hand_classes, pair_numbers
from ferbl_agents.tree.public_tree import Tree
from ferbl_agents.tree.sequence_form import policy_of
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.core import FIRST_RAISE, Config, configure, pair_of
from ferbl_env.jit import inline, threaded_kernel, unsigned
from ferbl_env.layout import observation_layout
from ferbl_env.rules import CALL, PASS, Rules


class Outlooks(NamedTuple):
    """What can become of hands [B, H] at a showdown. A share of the pot counts as a win."""

    may_win: Bools
    may_lose: Bools


def undominated(rules: Rules, observations: Floats, masks: Bools, hidden: Ints) -> Bools:
    """Return [B, actions, H]: the legal moves that are left to each holding in the last round.

    `hidden` [B or 1, H, 2 or 4] are the cards that each holding hides, in the observations' suits.
    """
    at = observation_layout(rules)
    live, positions = observations[:, at.live] > 0, observations[:, at.position].argmax(axis=1)
    is_earlier = np.arange(rules.players) < positions[:, None]
    if rules.face_up:
        may_win, may_lose = face_up_outlooks(rules, observations, hidden)
    else:
        may_win, may_lose = _of_classes(rules, (live & is_earlier).any(axis=1), hidden)
    paid, owed = observations[:, at.paid], observations[:, at.to_call.start]
    owes = live & (paid < paid.max(axis=1, keepdims=True))
    bets = observations[:, at.bettor][:, rules.early_bets * rules.players :].sum(axis=1)
    waiting = np.where(
        bets > 0, owes.sum(axis=1) - (owed > 0), (live & ~is_earlier).sum(axis=1) - 1
    )
    allowed = masks[:, :, None].repeat(hidden.shape[1], axis=2)
    allowed[:, PASS] &= may_lose
    allowed[:, CALL] &= may_lose | ((waiting > 0) | ~masks[:, FIRST_RAISE])[:, None]
    # A later raise could drive out the better face-up hand, or allow a bluff.
    has_hope = (waiting > 0) & (rules.face_up | (bets + 2 <= rules.max_raises))
    allowed[:, CALL] &= may_win | (has_hope | (owed == 0))[:, None]
    return np.asarray(allowed)


def own_undominated(rules: Rules, observations: Floats, masks: Bools) -> Bools:
    """Return [B, actions]: the `undominated` moves of the hand that each observation shows."""
    hidden = hidden_cards(rules, observations)[:, None]
    return undominated(rules, observations, masks, hidden)[..., 0]


def replace_dominated(rules: Rules, observations: Floats, masks: Bools, answers: Floats) -> None:
    """Give each dominated move's chance to the least move that is sure to be no worse.

    The observations are all of the last round, and `answers` [B, A] are changed in place.
    """
    allowed = own_undominated(rules, observations, masks)
    rows, actions = np.nonzero(masks & ~allowed)
    # A hand that cannot win may pass, and one that cannot lose may not.
    np.add.at(answers, (rows, allowed[rows].argmax(axis=1)), answers[rows, actions])
    answers[rows, actions] = 0


def replace_at_extremes(rules: Rules, observations: Floats, masks: Bools, answers: Floats) -> None:
    """Do as `replace_dominated`, for any rows of a game without face-up cards, and quickly."""
    classes = hand_classes(rules)
    is_extreme = _is_extreme(classes)[classes.class_of_pairs[*held_pairs(rules, observations)]]
    if len(rows := np.flatnonzero(is_extreme & in_last_round(rules, observations))):
        some = answers[rows]
        replace_dominated(rules, observations[rows], masks[rows], some)
        answers[rows] = some


def replace_in_tree(tree: Tree, position: int, weights: Floats) -> None:
    """Do as `replace_dominated` for a position's `weights` [its sequences, C or levels].

    One hand stands for each level, which on the full deck is exact.
    """
    classes, decisions = hand_classes(tree.rules), tree.own_decisions[position]
    extremes = np.flatnonzero(_is_extreme(classes))
    columns, firsts = np.unique(classes.columns(weights.shape[1])[extremes], return_index=True)
    seen, masks = tree.states.observe(tree.numbers[position])
    allowed = undominated(tree.rules, seen, masks, classes.hands[None, extremes[firsts]])
    policy, rows = policy_of(decisions, weights[:, columns].copy()), masks.cumsum(axis=1) - 1
    rows += decisions["start"][:, None]
    at, actions, hands = np.nonzero(masks[..., None] & ~allowed)
    better = rows[at, allowed[at, :, hands].argmax(axis=1)]
    np.add.at(policy, (better, hands), policy[rows[at, actions], hands])
    policy[rows[at, actions], hands] = 0
    weights[:, columns] = policy


@functools.cache
def _is_extreme(classes: HandClasses) -> Bools:
    """Return for each class whether it can be unable to win, or unable to lose."""
    lowest, highest = classes.rivals_levels
    return np.asarray((lowest >= classes.levels) | (highest <= classes.levels))


def _of_classes(rules: Rules, has_earlier_rival: Bools, hands: Ints) -> Outlooks:
    classes = hand_classes(rules)
    numbers = classes.class_of_pairs[pair_numbers(hands[..., :2]), pair_numbers(hands[..., 2:])]
    lowest, highest = classes.rivals_levels[:, numbers] - classes.levels[numbers]
    loses_ties = has_earlier_rival[:, None] & (rules.ties == "first")
    return Outlooks(
        np.where(loses_ties, lowest < 0, lowest <= 0),
        np.where(loses_ties, highest >= 0, highest > 0),
    )


def face_up_outlooks(rules: Rules, observations: Floats, pairs: Ints) -> Outlooks:
    """Return what can become of the hidden `pairs` [B or 1, H, 2] beside the face-up cards."""
    boards: Ints | slice = slice(None)
    if len(pairs) < len(observations):  # the decisions of one round have few boards between them
        firsts, boards = distinct_boards(rules, observations)
        observations = observations[firsts]
    shape = len(observations), pairs.shape[1]
    out = Outlooks(np.ones(shape, np.bool_), np.zeros(shape, np.bool_))
    given = pair_sets(rules), rules.ties == "split", observations, np.ascontiguousarray(pairs)
    _write(configure(rules), *given, np.empty(WORDS, np.int64), out)
    return Outlooks(out.may_win[boards], out.may_lose[boards])


@threaded_kernel
def _write(
    configs: Array,
    sets: PairSets,
    splits: bool,
    observations: Floats,
    pairs: Ints,
    unseen: Ints,
    out: Outlooks,
) -> None:
    config = configs[0]
    for row in range(len(observations)):
        write_unseen(config, sets, observations[row], unseen)
        own = Outlooks(out.may_win[row], out.may_lose[row])
        hidden = pairs[min(row, len(pairs) - 1)]
        _write_row(config, sets, splits, observations[row], hidden, unseen, own)


@inline
def _write_row(
    config: Config,
    sets: PairSets,
    splits: bool,
    observation: Floats,
    pairs: Ints,
    unseen: Ints,
    out: Outlooks,
) -> None:
    position = position_in(config, observation)
    levels = config.levels[shown_by(config, observation, position)]
    for rival in range(config.players):
        if rival == position or observation[config.offsets.live + rival] == 0:
            continue
        reaching = sets.reaching[shown_by(config, observation, rival)]
        for index in range(len(pairs)):
            card, other = pairs[index, 0], pairs[index, 1]
            bar = max(levels[pair_of(card, other) % len(levels)], 0) + (splits or rival > position)
            better, worse = _pairs_left(sets, unseen, card, other, reaching[unsigned(bar)])
            out.may_lose[index] |= better != 0
            out.may_win[index] &= worse != 0


@inline
def _pairs_left(sets: PairSets, unseen: Ints, card: int, other: int, some: Ints) -> tuple[int, int]:
    """Return two numbers that are 0 if two cards leave no pair in `some`, and none outside it."""
    inside = outside = 0
    for word in range(WORDS):
        free = unseen[word] & sets.without[unsigned(card), word]
        free &= sets.without[unsigned(other), word]
        inside |= free & some[word]
        outside |= free & ~some[word]
    return inside, outside
