"""A network that remembers a match by counts of each rival's moves and shown hands, in numpy.

Stored networks depend on these features, so a change here needs a new agent format.
"""

from typing import Self

import numpy as np

from ferbl_agents.policies.batched_bots import BatchedBot, Seat
from ferbl_agents.policies.features import (
    features,
    num_card_features,
    num_features,
    with_card_features,
)
from ferbl_agents.policies.networks import Layer, forward, layer_arrays, masked_softmax, read_layers
from ferbl_agents.storage.container import Stored
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.core import (
    BETTING,
    ENTRY,
    FACE_UP,
    FIRST_RAISE,
    SHOWDOWN,
    STATE,
    Batch,
    Config,
    State,
    act,
    begin_deal,
    has,
    level_strength,
    seat_of,
)
from ferbl_env.jit import inline, threaded_kernel
from ferbl_env.rules import CALL, Rules

# A seat's counts are a table. In the first rows, the columns are its moves: at entry, and then on
# two cards and on four, facing no bet, one, or more. In the other rows they are the strengths that
# it showed, by its boldest move on four cards, and by whether it bet on two.
_BETS = 3
_AT_ENTRY, _ON_TWO, _ON_FOUR = 0, 1, 1 + _BETS
_LOW, _HIGH, _COLUMNS = 2, 3, 4  # after a pass and a call
_SHOWN_AFTER_FOUR = _ON_FOUR + _BETS
_SHOWN_AFTER_TWO = _SHOWN_AFTER_FOUR + _COLUMNS
_ROWS = _SHOWN_AFTER_TWO + 2
_STRENGTHS = (0.3, 0.6, 0.85)  # that divide the columns

_BOLDEST = np.dtype([("bet_on_two", np.bool_), ("on_four", np.int8)])  # a check counts as 0
_UNSEEN = 2.0  # as how many moves an even prior counts
_HALF_SURE = 8.0  # the count at which a row's confidence is a half
_RIVAL_FEATURES = _ROWS * (_COLUMNS + 1)


class MemoryNetwork(BatchedBot):
    """This bot plays the softmax of a ReLU network that also reads the counts of the match.

    It sees the cards too if its first layer has room for their features.
    """

    KIND = "memory network"

    def __init__(self, rules: Rules, layers: list[Layer]) -> None:
        self.rules, self.layers = rules, layers

    def take_seat(self, batch: Batch, places: Bools) -> Seat:
        return _Seat(self.layers, batch)

    def arrays(self) -> dict[str, Array]:
        return layer_arrays(self.layers)

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        rules, inputs = stored.rules, num_features_with_memory(stored.rules)
        inputs += num_card_features(rules) * (len(stored.array("weight.0", (None, None))) > inputs)
        return cls(rules, read_layers(stored, inputs, rules.num_actions))


class _Seat(Seat):
    def __init__(self, layers: list[Layer], batch: Batch) -> None:
        self._layers, self._batch = layers, batch
        self._counts = MatchCounts(batch.rules, len(batch))

    def probabilities(self, rows: Ints) -> Floats:
        observations, masks = self._batch.observe(rows)
        seen = self._counts.features(self._batch, rows, observations)
        if len(self._layers[0][0]) > seen.shape[1]:
            seen = with_card_features(self._batch.rules, observations, seen)
        scores = forward(self._layers, seen)
        return masked_softmax(scores.astype(float), masks)

    def end_deal(self, rewards: Floats) -> None:
        self._counts.add(self._batch)


def num_features_with_memory(rules: Rules) -> int:
    return num_features(rules) + (rules.players - 1) * _RIVAL_FEATURES


class MatchCounts:
    """Holds the counts of every seat at some tables. They rest on public facts alone."""

    def __init__(self, rules: Rules, tables: int) -> None:
        self._counts = np.zeros((tables, rules.players, _ROWS, _COLUMNS), np.float32)
        self._features = np.zeros((tables, rules.players, _RIVAL_FEATURES), np.float32)

    def add(self, ends: Batch) -> None:
        """Count the finished deal at each table."""
        boldest = np.zeros(ends.rules.players, _BOLDEST)
        _count(ends.config, ends.states, np.zeros(1, STATE), boldest, self._counts)
        _write_shares(self._counts, self._features)

    def features(self, batch: Batch, rows: Ints, observations: Floats) -> Floats:
        """Return the features of the seats to act, and then those of each live rival in turn."""
        players, onward = batch.rules.players, np.arange(1, batch.rules.players)
        rivals = self._features[rows[:, None], (batch.seats(rows)[:, None] + onward) % players]
        positions = (batch.actors[rows, None] + onward) % players
        rivals *= (batch.live[rows, None] >> positions & 1)[..., None]
        return np.hstack([features(batch.rules, observations), rivals.reshape(len(rows), -1)])


@threaded_kernel
def _count(configs: Array, ends: Array, tables: Array, boldest: Array, counts: Floats) -> None:
    config, table = configs[0], tables[0]
    for row in range(len(ends)):
        end = ends[row]
        for position in range(config.players):
            boldest[position].bet_on_two, boldest[position].on_four = False, 0
        begin_deal(config, table, 0, 0)  # cards never decide who acts, so any will do
        for action in end.actions[: end.decisions]:
            if table.phase != FACE_UP:
                own = counts[row, seat_of(config, end, table.actor)]
                _count_move(config, table, action, boldest[table.actor], own)
            act(config, table, action)
        for position in range(config.players):
            if end.outcome == SHOWDOWN and has(end.live, position):
                strength = level_strength(config, end.level[position])
                _count_hand(
                    strength, boldest[position], counts[row, seat_of(config, end, position)]
                )


@inline
def _count_move(config: Config, table: State, action: int, boldest: State, counts: Floats) -> None:
    move = action
    if action >= FIRST_RAISE:
        move = _HIGH if 2 * (action - CALL) > config.max_raise else _LOW
    if table.phase == ENTRY:
        counts[_AT_ENTRY, move] += 1
    elif table.phase == BETTING:
        counts[_ON_FOUR + min(table.bets, _BETS - 1), move] += 1
        boldest.on_four = max(boldest.on_four, move if move > CALL or table.bets else 0)
    else:
        counts[_ON_TWO + min(table.bets, _BETS - 1), move] += 1
        boldest.bet_on_two |= move > CALL


@inline
def _count_hand(strength: float, boldest: State, counts: Floats) -> None:
    column = 0
    for bound in _STRENGTHS:
        column += strength >= bound
    counts[_SHOWN_AFTER_FOUR + boldest.on_four, column] += 1
    counts[_SHOWN_AFTER_TWO + boldest.bet_on_two, column] += 1


@threaded_kernel
def _write_shares(counts: Floats, out: Floats) -> None:
    """Write each column's share less an even one, and how sure that is. No counts give zeros."""
    for table in range(counts.shape[0]):
        for seat in range(counts.shape[1]):
            for row in range(_ROWS):
                own, start, total = counts[table, seat, row], row * (_COLUMNS + 1), 0.0
                for column in range(_COLUMNS):
                    total += own[column]
                for column in range(_COLUMNS):
                    excess = own[column] - total / _COLUMNS
                    out[table, seat, start + column] = 2 * excess / (total + _UNSEEN)
                out[table, seat, start + _COLUMNS] = total / (total + _HALF_SURE)
