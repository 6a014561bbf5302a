"""What the last round adds to a showdown's value, from a sample of the cards that lie face up.

One board gives a best response's value with every hidden pair. Those values are pooled by the
hand's level: for each type of pair that the responder shows, and for each leaf of the early tree.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ferbl_agents.evaluation.methods.planning.plan import Showing
from ferbl_agents.evaluation.methods.planning.responder import Responder, unseen_pairs
from ferbl_agents.policies.observations import PAIR_MASKS
from ferbl_agents.policies.public_features import NUM_PAIR_TYPES, PAIR_TYPES
from ferbl_agents.policies.range_network import num_bets
from ferbl_agents.ranges.stages import HiddenPairs, shown_pairs
from ferbl_agents.tree.hand_classes import DRAW_ORDERS, hand_classes, pair_numbers
from ferbl_agents.tree.sequence_form import best_response
from ferbl_env.arrays import Floats, Ints
from ferbl_env.cards import NUM_PAIRS, PAIRS
from ferbl_env.core import FACE_UP, MAX_LEVELS, Batch
from ferbl_env.policy import draw_actions
from ferbl_env.rules import Rules

BATCHES = 4  # of boards, whose spread gives the error
_MOST_BOARDS = 48  # in one forest
_LEAST_CHANCE, _WIDTH_A_BOARD = 0.01, 12  # of the lines in a last round
_PRIOR_BOARDS = 4  # an effect is halved if it rests on so many
_DOUBT = 1.5  # standard errors
_TREMBLE = 1e-6  # so that every board leaves a range


class _Sample(NamedTuple):
    """Each array goes by board first."""

    leaves: Ints
    types: Ints  # of the responder's pair
    gains: Floats  # [boards, levels]: over a showdown, summed over the hidden pairs
    chances: Floats  # [boards, levels]: of the rivals' cards, summed likewise


class Estimate(NamedTuple):
    gains: Floats  # [BATCHES, leaves, kinds], with the best pair shown
    showing: Showing
    boards: int


def estimate_gains(
    responder: Responder,
    leaves: Batch,
    reach: Floats,
    chances: Floats,
    width: int,
    has_time: Callable[[], bool],
    rng: np.random.Generator,
) -> Estimate:
    """Sample boards while there is time, below `leaves` of these `chances`, in forests so wide.

    `reach` [leaves, positions, P] is the chance that each class of two cards is played to them.
    """
    samples, count = list[_Sample](), int(np.clip(width // _WIDTH_A_BOARD, BATCHES, _MOST_BOARDS))
    while not samples or has_time():
        spaced = (np.arange(count) + rng.random()) / count
        rows = np.searchsorted(chances.cumsum() / chances.sum(), spaced).clip(0, len(leaves) - 1)
        rows = rng.permutation(rows)
        tables = leaves.take(rows)
        _deal(tables, responder.position, reach[rows], rng)
        ranges = _turn_up(responder, tables, reach[rows], rng)
        samples.append(_Sample(rows, *_respond(responder, tables, ranges)))
    sample = _Sample(*map(np.concatenate, zip(*samples, strict=True)))
    return _pooled(leaves.rules, len(leaves), sample)


def _deal(tables: Batch, responder: int, reach: Floats, rng: np.random.Generator) -> None:
    """Deal the responder only a pair to show, with rare types favoured, and the rivals by reach."""
    classes, taken = hand_classes(tables.rules), np.zeros(len(tables), np.int64)
    in_deck = unseen_pairs(tables)

    def draw(weights: Floats | float, rows: Ints) -> Ints:
        odds = (weights + _TREMBLE) * (in_deck[rows] & (PAIR_MASKS & taken[rows, None] == 0))
        pairs = draw_actions(odds / odds.sum(axis=1, keepdims=True, dtype=float), rng)
        taken[rows] |= PAIR_MASKS[pairs]
        return np.asarray(PAIRS[pairs])

    cards = tables.cards[:, : tables.rules.players].copy()
    counts = np.bincount(PAIR_TYPES, in_deck[0]).clip(1)
    cards[:, responder] = np.tile(draw(counts[PAIR_TYPES] ** -0.5, tables.rows), 2)
    for rival in sorted(set(range(tables.rules.players)) - {responder}):
        if len(rows := np.flatnonzero(tables.drawn >> rival & 1)):
            first = draw(reach[rows, rival][:, classes.class_of_pair], rows)
            cards[rows, rival] = np.hstack([first, draw(1.0, rows)])
    tables.replace_cards(tables.rows, cards)


def _turn_up(
    responder: Responder, tables: Batch, reach: Floats, rng: np.random.Generator
) -> Floats:
    """Play to the last round, and return the ranges [tables, positions, pairs] there."""
    rules, askers = tables.rules, responder.askers
    ranges = np.zeros((len(tables), rules.players, NUM_PAIRS), np.float32)
    for position in range(rules.players):
        rows = np.flatnonzero((tables.phases == FACE_UP) & (tables.actors == position))
        if position == responder.position:
            tables.act(rows, np.full(len(rows), num_bets(rules)))
            ranges[:, position] = 1
        elif len(rows):
            turns = tables.take(rows)
            tables.act(rows, draw_actions(askers.moves(turns), rng))
            shown = shown_pairs(tables, rows, position)
            orders = hand_classes(rules).first_pairs_of_pairs[shown]
            early = reach[rows[:, None, None], position, orders].mean(axis=2)
            ranges[rows, position] = (early + _TREMBLE) * (askers.showing(turns, shown) + _TREMBLE)
    ranges *= unseen_pairs(tables)[:, None]
    return np.asarray(ranges / ranges.sum(axis=2, keepdims=True).clip(1e-30))


def _respond(responder: Responder, tables: Batch, ranges: Floats) -> tuple[Ints, Floats, Floats]:
    """Return the last three fields of a `_Sample`."""
    stage, position, count = HiddenPairs(tables.rules), responder.position, len(tables)
    unplayed = responder.forest(stage, tables, ranges, np.inf, 1)
    showdown = responder.leaf_values(unplayed, stage, unplayed.reach, tables.drawn)
    forest = responder.forest(stage, tables, ranges, _LEAST_CHANCE, _WIDTH_A_BOARD * count)
    leaves = responder.leaf_values(forest, stage, forest.reach, tables.drawn)
    values = leaves.by_sequence(forest.tree.count_of(position))
    best_response(forest.tree.own_decisions[position], values)

    shown, possible = shown_pairs(tables, tables.rows, position), unseen_pairs(tables)
    cells = (tables.rows[:, None] * MAX_LEVELS + stage.levels[shown])[possible]
    gains, chances = (
        np.bincount(cells, by_pair[possible], count * MAX_LEVELS).reshape(count, MAX_LEVELS)
        for by_pair in (values[:count] - showdown.values, showdown.chances)
    )
    return PAIR_TYPES[shown], gains.astype(np.float64), chances.astype(np.float64)


def _pooled(rules: Rules, leaves: int, sample: _Sample) -> Estimate:
    """Fit each level's gain as its mean, plus an effect of the type and one of the leaf."""
    means = sample.gains.sum(axis=0) / sample.chances.sum(axis=0).clip(1e-30)

    def effects(groups: Ints, count: int, known: Floats | float) -> Floats:
        """Return [BATCHES, groups, levels], whose mean is the estimate from all the boards."""
        sums, totals = np.zeros((BATCHES, count, MAX_LEVELS)), np.zeros((count, MAX_LEVELS))
        batches = np.arange(len(groups)) % BATCHES
        np.add.at(sums, (batches, groups), sample.gains - (means + known) * sample.chances)
        np.add.at(totals, groups, sample.chances)
        a_board = totals.sum(axis=0) / np.count_nonzero(sample.chances, axis=0).clip(1)
        return np.asarray(BATCHES * sums / (totals + _PRIOR_BOARDS * a_board + 1e-30))

    of_leaves = effects(sample.leaves, leaves, 0.0).mean(axis=0)
    of_types = effects(sample.types, NUM_PAIR_TYPES, of_leaves[sample.leaves])
    of_leaves = effects(sample.leaves, leaves, of_types.mean(axis=0)[sample.types])

    classes = hand_classes(rules)
    levels, hands = classes.levels[classes.kind_samples], classes.hands[classes.kind_samples]
    options = of_types[:, PAIR_TYPES[pair_numbers(hands[:, DRAW_ORDERS[:, :2]])], levels[:, None]]
    # A batch values the pair that the other batches choose, since its own choice would flatter it.
    chosen = (options.sum(axis=0) - options).argmax(axis=2, keepdims=True)
    best = np.take_along_axis(options, chosen, axis=2)[..., 0]
    variances = options.var(axis=0, ddof=1).mean(axis=1) / BATCHES
    error = np.sqrt(variances @ np.bincount(classes.kind_columns, classes.hand_chances))
    showing = Showing(of_types.mean(axis=0).T, float(_DOUBT * error))
    gains = means[levels] + best[:, None] + of_leaves[:, :, levels]
    return Estimate(gains, showing, len(sample.leaves))
