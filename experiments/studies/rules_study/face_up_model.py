"""A model of the game with face-up cards that is small enough to solve, and an agent to play it.

Rivals see only which of a few buckets two face-up cards fall in, and hands are dealt
independently. A seat remembers its own bucket, which Monte Carlo CFR's abstraction all but forgets.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.cards import NUM_CARDS, NUM_SUITS, POINTS
from ferbl_env.core import ENTRY, FACE_UP, NO_CARD, OVER, Batch
from ferbl_env.layout import observation_layout
from ferbl_env.rules import FACE_UP_PAIRS, Rules

BUCKETS = (
    "21 in a suit",
    "20 in a suit",
    "less in a suit",
    "a pair",
    "an ace",
    "two ten-point cards",
    "one ten-point card",
    "low cards",
)


def bucket_of(one: int, other: int) -> int:
    """Return the index of the first of BUCKETS that fits two cards."""
    (rank, suit), (other_rank, other_suit) = divmod(one, NUM_SUITS), divmod(other, NUM_SUITS)
    low, high = sorted((POINTS[rank], POINTS[other_rank]))
    suited = suit == other_suit
    fits = [suited and low + high == 21, suited and low + high == 20, suited, rank == other_rank]
    return [*fits, high == 11, low == 10, high == 10, True].index(True)


def fine_bucket_of(one: int, other: int) -> int:
    """Return a bucket that also tells both cards' points, if they share neither suit nor rank."""
    bucket = bucket_of(one, other)
    if bucket <= BUCKETS.index("a pair"):
        return bucket
    return (1 << POINTS[one // NUM_SUITS]) + (1 << POINTS[other // NUM_SUITS])


# By the number of buckets. With a single bucket the cards might as well be face down.
ABSTRACTIONS: dict[int, Callable[[int, int], int]] = {
    1: lambda *_: 0,
    8: bucket_of,
    15: fine_bucket_of,
}


@dataclass(eq=False)
class Node:
    """Holds a point of the betting. The choice of a bucket has one child for all buckets."""

    table: Batch
    observation: Floats | None  # of the seat to act, whatever its cards
    actions: Ints
    children: list["Node"]
    buckets: tuple[int, ...]  # by seat: how many buckets it may be showing, or 1

    def decisions(self) -> Iterator["Node"]:
        if self.children:
            yield self
        for child in self.children:
            yield from child.decisions()


class Model:
    """Describes the game for seats that tell `num_buckets` face-up buckets apart.

    A seat holds a class of pairs at entry, a *type* when it chooses a bucket, and then a level.
    A type is a level with the buckets that the hand can show.
    """

    def __init__(self, rules: Rules, num_buckets: int) -> None:
        modelled = {"face_up": True, "deals": 1, "ties": "first", "early_betting": "none"}
        if rules != rules.replace(**modelled) or rules.can_carry:
            raise ValueError(f"the model needs {modelled}, and no carried pots")
        self.rules, self.num_buckets = rules, num_buckets
        cards, classes = range(NUM_CARDS), hand_classes(rules)
        seen = np.array(
            [[ABSTRACTIONS[num_buckets](one, other) for one in cards] for other in cards]
        )
        self.bucket = np.searchsorted(np.unique(seen), seen)
        offered = np.bitwise_or.reduce(1 << self.buckets_in(classes.hands), axis=1)
        types, self.type_of_hand = np.unique(
            np.column_stack([classes.levels, offered]), axis=0, return_inverse=True
        )
        self.level_of_type = types[:, 0]
        self.offered = (types[:, 1] >> np.arange(self.num_buckets)[:, None] & 1).astype(bool)
        # [types, P]: the chance of beginning with a pair and ending with a type.
        held = classes.hand_chances * (self.type_of_hand == np.arange(len(types))[:, None])
        self.chances = np.array([classes.project(row) for row in held])
        self.root = self._grow(Batch.start(rules, np.zeros(1, np.uint64)))

    def buckets_in(self, hands: Ints) -> Ints:
        """Return the bucket [n, 6] that each face-up action shows, for `hands` [n, 4]."""
        first, second = np.transpose(FACE_UP_PAIRS)
        return np.asarray(self.bucket[hands[:, first], hands[:, second]])

    def _grow(self, table: Batch) -> Node:
        seats = range(self.rules.players)
        buckets = tuple(
            1 if table.face_up[0][seat, 0] == NO_CARD else self.num_buckets for seat in seats
        )
        if table.phases[0] == OVER:
            return Node(table, None, np.zeros(0, np.int64), [], buckets)
        observations, masks = table.observe(table.rows)
        actions, children = np.flatnonzero(masks[0]), []
        for action in actions[: 1 if table.phases[0] == FACE_UP else None]:
            child = table.take(table.rows)
            child.act(child.rows, [action])
            children.append(self._grow(child))
        return Node(table, observations[0], actions, children, buckets)


class ModelAgent:
    """Plays the real game by `strategies`, each [choices, holdings, buckets of each seat].

    Of the face-up actions that give the chosen bucket, it takes any.
    """

    def __init__(self, model: Model, strategies: dict[Node, Floats]) -> None:
        self.rules, self._model, self._strategies = model.rules, model, strategies
        self._layout, self._classes = observation_layout(self.rules), hand_classes(self.rules)
        self._history = slice(self._layout.live.start, self._layout.face_up.start)
        # Small enough for floats to sum them exactly.
        size = self._history.stop - self._history.start
        self._multipliers = np.random.default_rng(0).integers(2**40, size=size).astype(float)
        self._nodes = {float(self._key(node.observation)): node for node in strategies}
        assert len(self._nodes) == len(strategies)

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        keys, chances = self._key(observations), np.zeros(masks.shape)
        for key in np.unique(keys).tolist():
            node, rows = self._nodes[key], np.flatnonzero(keys == key)
            chances[rows[:, None], node.actions] = self._choose(node, observations[rows])
        return chances

    def _key(self, observations: Floats | None) -> Floats:
        assert observations is not None
        return np.asarray(observations[..., self._history] @ self._multipliers)

    def _choose(self, node: Node, observations: Floats) -> Floats:
        model, layout, strategy = self._model, self._layout, self._strategies[node]
        first = _two_cards(observations[:, layout.first_cards])
        if node.table.phases[0] == ENTRY:
            pairs = self._classes.pair_class((1 << first).sum(axis=1))
            return np.asarray(strategy.reshape(len(strategy), -1)[:, pairs].T)
        cards = np.hstack([first, _two_cards(observations[:, layout.second_cards])])
        types = model.type_of_hand[self._classes.hand_class((1 << cards).sum(axis=1))]
        shown = np.split(observations[:, layout.face_up], len(node.buckets), axis=1)
        buckets = [
            model.bucket[*_two_cards(field).T] if count > 1 else 0
            for field, count in zip(shown, node.buckets, strict=True)
        ]
        if node.table.phases[0] != FACE_UP:
            return np.asarray(strategy[:, model.level_of_type[types], *buckets].T)
        offered = model.buckets_in(cards)
        alike = (offered[:, :, None] == offered[:, None, :]).sum(axis=2)
        return np.asarray(strategy[offered.T, types, *buckets].T / alike)


def _two_cards(fields: Array) -> Ints:
    """Return the cards [n, 2], ascending, of fields [n, 32] with two ones in each row."""
    return np.column_stack([fields.argmax(axis=1), NUM_CARDS - 1 - fields[:, ::-1].argmax(axis=1)])
