"""A range network's choice of face-up cards, and what that choice says about the hidden ones."""

from typing import NamedTuple

import numpy as np

from ferbl_agents.policies.hidden_pairs import ShownRanges
from ferbl_agents.policies.observations import (
    PAIR_MASKS,
    distinct_boards,
    face_up_mask,
    in_last_round,
    shown_by,
)
from ferbl_agents.policies.public_features import NUM_PAIR_TYPES, PAIR_TYPES, WIDTH
from ferbl_agents.tree.hand_classes import DRAW_ORDERS, NUM_ORDERS, hand_classes, pair_numbers
from ferbl_env.arrays import Array, Floats, Ints
from ferbl_env.cards import NUM_CARDS, NUM_PAIRS, deck
from ferbl_env.core import Config, configure
from ferbl_env.hands import ranking_table
from ferbl_env.jit import inline, threaded_kernel, unsigned
from ferbl_env.layout import observation_layout
from ferbl_env.rules import Rules

NUM_TURNS = 5  # to show cards: first and last of two seats, and first, between and last of more
_TREMBLE = 0.04  # the share of choices that are taken to be random, so that no hand is ruled out


class _Boards(NamedTuple):
    observations: Floats
    turns: Ints  # [boards, positions]
    missing: int  # a bit for each card that is not in the deck


def turns_to_show(live: Ints, positions: Ints | int) -> Ints:
    """Return which of the NUM_TURNS `positions` have, among the `live` ones, which are bits."""
    earlier, count = np.bitwise_count(live & (np.int64(1) << positions) - 1), np.bitwise_count(live)
    of_many = 2 + (earlier > 0) + (earlier + 1 >= count)
    return np.asarray(np.where(count > 2, of_many, earlier > 0))


def showing_chances(rules: Rules, showing: Floats) -> Floats:
    """Return [turns, pair, hidden pair]: the chance that their four cards turn up the first.

    Logits `showing` [levels, types of pair] serve every turn.
    """
    classes, odds = hand_classes(rules), np.exp(showing - showing.max(axis=-1, keepdims=True))
    odds = np.broadcast_to(odds, (NUM_TURNS, WIDTH, NUM_PAIR_TYPES)).reshape(NUM_TURNS, -1)
    types = PAIR_TYPES[pair_numbers(classes.hands[:, DRAW_ORDERS[:, :2]])]
    totals = odds[:, NUM_PAIR_TYPES * classes.levels[:, None] + types].sum(axis=2)
    levels = ranking_table(rules.ranking).levels.clip(0).astype(np.int64)
    shown = odds.take(NUM_PAIR_TYPES * levels + PAIR_TYPES[:, None], axis=1)
    return np.asarray(shown / totals.take(classes.class_of_pairs, axis=1))


def trembling_chances(rules: Rules, showing: Floats) -> Floats:
    """Return `showing_chances` for a seat that sometimes chooses at random."""
    chances = showing_chances(rules, showing).astype(np.float32)
    return np.asarray((1 - _TREMBLE) * chances + _TREMBLE / NUM_ORDERS)


def shown_ranges(rules: Rules, chances: Floats, observations: Floats) -> ShownRanges:
    """Return the seats' ranges by Bayes' rule, if all choose their face-up cards by `chances`."""
    late = np.flatnonzero(in_last_round(rules, observations))
    firsts, groups = distinct_boards(rules, observations[late])
    seen, positions = observations[late[firsts]], np.arange(rules.players)
    shown = seen[:, observation_layout(rules).face_up].reshape(-1, rules.players, NUM_CARDS)
    turns = turns_to_show((shown.any(axis=2) @ (1 << positions))[:, None], positions)
    boards = _Boards(seen, turns, ~sum(1 << card for card in deck(rules.ranks, rules.suits)))
    reaching = np.zeros((len(seen), rules.players, WIDTH + 1), np.float32)
    _write(configure(rules), chances, boards, np.empty(NUM_PAIRS, np.int64), reaching)
    rows = np.zeros(len(observations), np.int64)
    rows[late] = groups
    return ShownRanges(rows, reaching)


@threaded_kernel
def _write(configs: Array, chances: Floats, boards: _Boards, unseen: Ints, out: Floats) -> None:
    config = configs[0]
    for board in range(len(out)):
        observation, count = boards.observations[board], 0
        gone = face_up_mask(config, observation) | boards.missing
        for pair in range(NUM_PAIRS):
            unseen[unsigned(count)] = pair
            count += not PAIR_MASKS[pair] & gone
        for seat in range(config.players):
            if observation[config.offsets.live + seat] > 0:
                pair = shown_by(config, observation, seat)
                own = chances[boards.turns[board, seat], pair]
                _write_reaching(config, own, pair, unseen[:count], out[board, seat])


@inline
def _write_reaching(config: Config, chances: Floats, pair: int, unseen: Ints, out: Floats) -> None:
    for hidden in unseen:
        out[unsigned(max(config.levels[pair, unsigned(hidden)], 0))] += chances[unsigned(hidden)]
    for level in range(WIDTH - 1, -1, -1):
        out[level] += out[level + 1]
    scale = 1 / max(out[0], 1e-9)
    for level in range(WIDTH):
        out[level] *= scale
