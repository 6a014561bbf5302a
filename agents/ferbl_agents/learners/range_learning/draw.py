"""The draw: from ranges over two cards to ranges over four, and values back again."""

from typing import NamedTuple

import numpy as np

from ferbl_agents.policies.observations import PAIR_MASKS
from ferbl_agents.policies.public_features import NUM_PAIR_TYPES, PAIR_TYPES, WIDTH
from ferbl_agents.policies.showing import NUM_TURNS, trembling_chances, turns_to_show
from ferbl_agents.ranges.stages import early_stage, growth, late_stage, shown_pairs
from ferbl_agents.tree.hand_classes import DRAW_ORDERS, NUM_ORDERS, hand_classes, pair_numbers
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.cards import NUM_PAIRS, deck
from ferbl_env.core import Batch
from ferbl_env.hands import ranking_table
from ferbl_env.jit import kernel, unsigned
from ferbl_env.policy import pick_actions
from ferbl_env.rules import Rules

# The temperature of the choice of face-up cards, in visos. It starts high, while evidence is scant.
_TEMPERATURE, _FIRST_TEMPERATURE = 0.04, 8.0
_CAUTION = 0.01  # the weight of a level's mean gain in that of each type of pair
_LARGEST_LOGIT = 20
WEIGHTS, GAINS = range(2)  # the rows of a `FaceUpDraw`'s evidence


class HiddenDraw:
    """Without face-up cards, all seats draw independently of each other."""

    def __init__(self, rules: Rules) -> None:
        self._growth = growth(hand_classes(rules), late_stage(rules))

    def forward(self, tables: Batch, rows: Ints, positions: Ints, ranges: Floats) -> Floats:
        """Turn the ranges [n, P] of `positions` at the tables `rows` into ranges [n, H]."""
        return np.asarray(ranges @ self._growth)

    def backward(self, tables: Batch, positions: Ints, values: Floats) -> Floats:
        """Turn one position's values [tables, H] into [tables, P], as the transpose."""
        return np.asarray(values @ self._growth.T)


class _Hands(NamedTuple):
    """Both arrays go by the face-up pair and the hidden one."""

    first_pairs: Array  # [.., 6]: the classes of two cards that the hand can have begun with
    shown: Floats  # [turns, ..]: the chance that the hand turns up just that pair


class _Boards(NamedTuple):
    pairs: Ints  # that a position shows
    turns: Ints
    drew: Bools  # if not, it shows none, and may hide any pair that is unseen
    seen: Ints  # a bit for each card that lies face up, or is not in the deck


class FaceUpDraw:
    """A seat chooses a type of pair by its turn and its level, by smooth fictitious play.

    `evidence` [2, turns, levels, types] sums the weights of each choice, and what it gained.
    """

    def __init__(self, rules: Rules, evidence: Floats) -> None:
        classes, self._evidence = hand_classes(rules), evidence
        self._levels, self._prior = ranking_table(rules.ranking).levels, early_stage(rules).prior
        self._missing = ~sum(1 << card for card in deck(rules.ranks, rules.suits))
        chances = trembling_chances(rules, showing(evidence))
        self._hands = _Hands(classes.first_pairs_of_pairs, chances)

    def prepare(self, tables: Batch, roots: Ints, rng: np.random.Generator) -> None:
        """Put first the two cards that each seat turns up: alike where `roots` are."""
        rows, positions = np.nonzero(tables.drawn[:, None] >> np.arange(tables.rules.players) & 1)
        draws = rng.random((roots.max(initial=0) + 1, tables.rules.players))[roots[rows], positions]
        orders = tables.cards[rows, positions][:, DRAW_ORDERS]
        halves = pair_numbers(orders[..., :2]), pair_numbers(orders[..., 2:])
        chances = self._hands.shown[turns_to_show(tables.drawn[rows], positions)[:, None], *halves]
        chosen = pick_actions(chances / chances.sum(axis=1, keepdims=True, dtype=float), draws)
        tables.cards[rows, positions] = orders[np.arange(len(orders)), chosen]

    def forward(self, tables: Batch, rows: Ints, positions: Ints, ranges: Floats) -> Floats:
        """Here a range's sum is how much likelier it makes the face-up cards than the sampling."""
        out = np.zeros((len(rows), NUM_PAIRS), np.float32)
        _forward(self._hands, self._boards(tables, rows, positions), ranges / self._prior, out)
        return out

    def backward(self, tables: Batch, positions: Ints, values: Floats) -> Floats:
        out = np.zeros((len(tables), len(self._prior)), np.float32)
        boards = self._boards(tables, tables.rows, positions)
        _backward(self._hands, boards, values, self._prior, out)
        return out

    def note(self, tables: Batch, positions: Ints, weights: Floats, gains: Floats) -> None:
        """Learn from the `gains` [tables, H] over a showdown that the face-up cards led to."""
        pairs, turns, _, _ = self._boards(tables, tables.rows, positions)
        levels = WIDTH * turns[:, None] + self._levels[pairs].clip(0)
        cells = (NUM_PAIR_TYPES * levels + PAIR_TYPES[pairs, None]).ravel()
        # A choice counts as if it were always made, or a rare one would never prove itself.
        weights = weights / self._hands.shown[turns, pairs]
        for row, amounts in ((WEIGHTS, weights), (GAINS, weights * gains)):
            sums = self._evidence[row]
            sums += np.bincount(cells, amounts.ravel(), sums.size).reshape(sums.shape)

    def _boards(self, tables: Batch, rows: Ints, positions: Ints) -> _Boards:
        everyone = range(tables.rules.players)
        masks = [
            PAIR_MASKS[shown_pairs(tables, rows, at)] * (tables.drawn[rows] >> at & 1)
            for at in everyone
        ]
        drew = tables.drawn[rows] >> positions & 1 == 1
        pairs, seen = shown_pairs(tables, rows, positions), np.sum(masks, axis=0) | self._missing
        return _Boards(pairs, turns_to_show(tables.drawn[rows], positions), drew, seen)


Draw = HiddenDraw | FaceUpDraw


def new_evidence() -> Floats:
    return np.zeros((2, NUM_TURNS, WIDTH, NUM_PAIR_TYPES))


def new_draw(rules: Rules, evidence: Floats) -> Draw:
    return FaceUpDraw(rules, evidence) if rules.face_up else HiddenDraw(rules)


def showing(evidence: Floats) -> Floats:
    """Return logits [turns, levels, types] from what each type of pair has gained."""
    weights, gains = evidence[WEIGHTS], evidence[GAINS]
    totals = weights.sum(axis=2, keepdims=True) + 1e-9
    excess = gains - weights * gains.sum(axis=2, keepdims=True) / totals
    temperatures = _TEMPERATURE + _FIRST_TEMPERATURE / np.sqrt(
        totals.sum(axis=1, keepdims=True) + 1
    )
    logits = excess / (weights + _CAUTION * totals) / temperatures
    return np.asarray(np.clip(logits, -_LARGEST_LOGIT, _LARGEST_LOGIT), np.float32)


@kernel
def _forward(hands: _Hands, boards: _Boards, reach: Floats, out: Floats) -> None:
    for row in range(len(out)):
        pair, total = boards.pairs[row], 0.0
        for hidden in range(NUM_PAIRS):
            if not PAIR_MASKS[hidden] & boards.seen[row]:
                arrivals = np.float32(0)
                for first in hands.first_pairs[pair, hidden]:
                    arrivals += reach[row, unsigned(first)]
                chance = hands.shown[boards.turns[row], pair, hidden] if boards.drew[row] else 1
                out[row, hidden] = chance * (arrivals / NUM_ORDERS if boards.drew[row] else 1)
                total += chance
        for hidden in range(NUM_PAIRS):
            out[row, hidden] /= total


@kernel
def _backward(hands: _Hands, boards: _Boards, values: Floats, prior: Floats, out: Floats) -> None:
    for row in range(len(out)):
        pair, total, mean = boards.pairs[row], 0.0, 0.0
        for hidden in range(NUM_PAIRS):
            if not PAIR_MASKS[hidden] & boards.seen[row]:
                chance = hands.shown[boards.turns[row], pair, hidden] if boards.drew[row] else 1
                for first in hands.first_pairs[pair, hidden]:
                    out[row, unsigned(first)] += chance * values[row, hidden]
                total, mean = total + chance, mean + chance * values[row, hidden]
        for holding in range(len(prior)):
            shared = out[row, holding] / (NUM_ORDERS * prior[holding])
            out[row, holding] = (shared if boards.drew[row] else mean) / total
