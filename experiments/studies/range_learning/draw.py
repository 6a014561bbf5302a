"""The draw: from ranges over classes of two cards to ranges over levels, and values back again."""

from typing import NamedTuple

import numpy as np

from ferbl_agents.policies.observations import PAIR_MASKS
from ferbl_agents.policies.public_features import NUM_PAIR_TYPES, PAIR_TYPES, WIDTH
from ferbl_agents.tree.hand_classes import DRAW_ORDERS, NUM_ORDERS, hand_classes, pair_numbers
from ferbl_env.arrays import Array, Floats, Ints
from ferbl_env.cards import NUM_PAIRS, PAIRS
from ferbl_env.core import Batch
from ferbl_env.hands import ranking_table
from ferbl_env.jit import kernel
from ferbl_env.policy import draw_actions
from ferbl_env.rules import Rules

_TEMPERATURE = 0.012  # of the choice of face-up cards, as a share of the pot
_TREMBLE = 0.02  # of that choice in training
_CAUTION = 1e-3  # the weight of a level's mean value in that of each type of pair


class HiddenDraw:
    """Seats draw independently of each other. The deck must be whole."""

    def __init__(self, rules: Rules) -> None:
        classes = hand_classes(rules)
        joint = np.zeros((WIDTH, WIDTH))
        places = classes.first_pairs, classes.levels[:, None]
        np.add.at(joint, places, classes.hand_chances[:, None] / NUM_ORDERS)
        self.prior: Floats = joint.sum(axis=1).astype(np.float32)
        self._growth = (joint / joint.sum(axis=1, keepdims=True)).astype(np.float32)

    def prepare(self, tables: Batch, rng: np.random.Generator) -> None:
        """Settle what each seat would show. Here that is nothing."""

    def forward(self, tables: Batch, ranges: Floats) -> Floats:
        """Turn ranges [n, positions, WIDTH] on two cards into those on four.

        A range's sum is how much likelier it makes the face-up cards than they were to be sampled.
        """
        return np.reshape(ranges.reshape(-1, WIDTH) @ self._growth, ranges.shape)

    def backward(self, tables: Batch, positions: Ints, values: Floats) -> Floats:
        """Turn one position's values [n, WIDTH] into those on two cards, as the transpose."""
        return np.asarray(values @ self._growth.T)

    def note(self, tables: Batch, positions: Ints, weights: Floats, values: Floats) -> None:
        """Take note of the `values` that the face-up cards led to, with `weights` by level."""

    def learn(self, kept: float) -> None:
        """Choose the face-up cards anew, and then keep so much of the weight of past notes."""

    def showing(self) -> Floats:
        return np.zeros((WIDTH, NUM_PAIR_TYPES), np.float32)


class _Hands(NamedTuple):
    """Each array goes by the face-up pair and the hidden one."""

    levels: Ints
    first_pairs: Array  # [.., 6]: the classes of two cards that the hand can have begun with
    shown: Floats  # the chance that the hand turns up just that pair


class FaceUpDraw(HiddenDraw):
    """A seat chooses its pair by its level alone, and learns that by smooth fictitious play."""

    def __init__(self, rules: Rules, settled: Floats | None = None) -> None:
        """With `settled`, it keeps to those logits of `showing`."""
        super().__init__(rules)
        self._settled = settled
        classes = hand_classes(rules)
        self._class_of_pairs, self._levels = classes.class_of_pairs, classes.levels
        self._types = PAIR_TYPES[pair_numbers(classes.hands[:, DRAW_ORDERS[:, :2]])]
        self._hands = _Hands(
            ranking_table(rules.ranking).levels.clip(0),
            classes.first_pairs[self._class_of_pairs].astype(np.uint8),
            np.empty((NUM_PAIRS, NUM_PAIRS), np.float32),
        )
        self._weights, self._shares = np.zeros((2, WIDTH, NUM_PAIR_TYPES))
        self.learn(1)

    def prepare(self, tables: Batch, rng: np.random.Generator) -> None:
        """Put first the two cards that each seat would show."""
        cards = tables.cards[:, : tables.rules.players]
        orders = cards.reshape(-1, cards.shape[2])[:, DRAW_ORDERS]
        chances = self._hands.shown[pair_numbers(orders[..., :2]), pair_numbers(orders[..., 2:])]
        chosen = draw_actions(chances / chances.sum(axis=1, keepdims=True, dtype=float), rng)
        cards[:] = orders[np.arange(len(orders)), chosen].reshape(cards.shape)

    def forward(self, tables: Batch, ranges: Floats) -> Floats:
        out = np.zeros_like(ranges)
        _forward(self._hands, *_board(tables), ranges / self.prior, out)
        return out

    def backward(self, tables: Batch, positions: Ints, values: Floats) -> Floats:
        (pairs, seen), out = _board(tables), np.zeros_like(values)
        _backward(self._hands, pairs[tables.rows, positions], seen, values, out)
        return np.asarray(out / self.prior)

    def note(self, tables: Batch, positions: Ints, weights: Floats, values: Floats) -> None:
        types = np.eye(NUM_PAIR_TYPES)[PAIR_TYPES[_board(tables)[0][tables.rows, positions]]]
        self._weights += (weights * tables.pots[:, None]).T @ types
        self._shares += (weights * values).T @ types

    def learn(self, kept: float) -> None:
        odds = np.exp(self.showing())
        totals = odds[self._levels[:, None], self._types].sum(axis=1)[self._class_of_pairs]
        chances = odds[self._hands.levels, PAIR_TYPES[:, None]] / totals
        self._hands.shown[:] = (1 - _TREMBLE) * chances + _TREMBLE / NUM_ORDERS
        self._weights *= kept
        self._shares *= kept

    def showing(self) -> Floats:
        """Return logits [levels, types] from the share of the pot that each type of pair earned."""
        if self._settled is not None:
            return self._settled
        totals = self._weights.sum(axis=1, keepdims=True) + 1
        means = self._shares.sum(axis=1, keepdims=True) / totals
        gains = (self._shares - means * self._weights) / (self._weights + _CAUTION * totals + 1000)
        return np.asarray(np.clip(gains / _TEMPERATURE, -20, 20), np.float32)


def new_draw(rules: Rules, settled: Floats | None = None) -> HiddenDraw:
    return FaceUpDraw(rules, settled) if rules.face_up else HiddenDraw(rules)


def _board(tables: Batch) -> tuple[Ints, Ints]:
    """Return each position's face-up pair, or -1, and a bit for each card of them all."""
    players = tables.rules.players
    drew = tables.drawn[:, None] >> np.arange(players) & 1 == 1
    pairs = np.where(drew, pair_numbers(tables.cards[:, :players, :2]), -1)
    return pairs, (PAIR_MASKS[pairs] * drew).sum(axis=1)


@kernel
def _forward(hands: _Hands, pairs: Ints, seen: Ints, reach: Floats, out: Floats) -> None:
    for row in range(len(pairs)):
        for position in range(pairs.shape[1]):
            pair, total = pairs[row, position], 0.0
            early, late = reach[row, position], out[row, position]
            if pair < 0:
                late[0] = 1
                continue
            for hidden in range(len(PAIRS)):
                if not PAIR_MASKS[hidden] & seen[row]:
                    arrivals = np.float32(0)
                    for order in range(NUM_ORDERS):
                        arrivals += early[hands.first_pairs[pair, hidden, order]]
                    late[hands.levels[pair, hidden]] += hands.shown[pair, hidden] * arrivals
                    total += hands.shown[pair, hidden]
            for level in range(WIDTH):
                late[level] /= total * NUM_ORDERS


@kernel
def _backward(hands: _Hands, pairs: Ints, seen: Ints, values: Floats, out: Floats) -> None:
    for row in range(len(pairs)):
        pair, total, early = pairs[row], 0.0, out[row]
        if pair < 0:
            continue
        for hidden in range(len(PAIRS)):
            if not PAIR_MASKS[hidden] & seen[row]:
                value = hands.shown[pair, hidden] * values[row, hands.levels[pair, hidden]]
                for order in range(NUM_ORDERS):
                    early[hands.first_pairs[pair, hidden, order]] += value
                total += hands.shown[pair, hidden]
        for holding in range(WIDTH):
            early[holding] /= total * NUM_ORDERS
