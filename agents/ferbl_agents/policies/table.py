"""Strategies as tables: a weight for each action of a public decision and each class of hands."""

import functools
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from ferbl_agents.memory import free_memory
from ferbl_agents.policies.dominated import replace_at_extremes, replace_in_tree
from ferbl_agents.policies.heuristics import STYLES, Heuristic
from ferbl_agents.policies.observations import checked_inputs, held_pairs, in_last_round
from ferbl_agents.storage.container import Stored
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.match_tree import DealStart, tables_at
from ferbl_agents.tree.public_tree import Tree, build_tree, first_state, states_below, tree_size
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.core import Batch, make_streams
from ferbl_env.errors import InputError
from ferbl_env.layout import VISO, observation_layout
from ferbl_env.rules import Rules

BYTES_PER_SEQUENCE = 1500  # of the public tree, whatever the deck
_MAX_ORDERED_SEATS = 3
_MAX_WEIGHT = np.float64(1e300)  # the sums of larger ones could overflow
_GUARDED = "guarded"  # the array that only a guarded table's file has
_CHUNK = 16_384  # decisions that are observed at once


class Part(NamedTuple):
    """The weights of all positions in one tree."""

    tree: Tree
    start: DealStart
    weights: Array  # [sequences, P, C or levels]


class Index(NamedTuple):
    """Where each decision's [actions, columns] weights lie in a flat array."""

    keys: Ints  # ascending
    starts: Ints
    actions: Ints
    columns: Ints


class TableAgent:
    """Plays by the weights of the public decision, and as `equity` does at one that it lacks.

    A decision has a column for each class of two cards or of four, or in a crowded pot for each
    level. Weights need not sum to one. Where a column has none, its actions are equally likely.
    A table that `is_guarded` replaces its dominated moves.
    """

    KIND = "keyed table"
    ignores_draw_order = True

    def __init__(self, rules: Rules, index: Index, weights: Array) -> None:
        self.rules, self.index, self.weights = rules, index, weights
        self._classes, self.is_guarded = hand_classes(rules), False

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        observations, masks = checked_inputs(self.rules, observations, masks)
        answers = self._looked_up(observations, masks)
        if self.is_guarded:
            replace_at_extremes(self.rules, observations, masks, answers)
        return answers

    def weights_in(self, tree: Tree, start: DealStart, position: int) -> Floats | None:
        """Return [a position's sequences, columns], or None unless all are held at one width."""
        decisions = tree.own_decisions[position]
        places, known = self._find(_keys_in(self.rules, tree, start, tree.numbers[position]))
        if not len(places) or not known.all():
            return None
        widths, counts = self.index.columns[places], decisions["stop"] - decisions["start"]
        classes, early = self._classes, not tree.root.drawn[0]
        fitting = [len(classes.pairs)] if early else [len(classes.hands), classes.num_levels]
        if (
            np.ptp(widths)
            or widths[0] not in fitting
            or (self.index.actions[places] != counts).any()
        ):
            return None
        weights = np.zeros((1 + counts.sum(), widths[0]))
        spans = zip(decisions["start"], decisions["stop"], self.index.starts[places], strict=True)
        for first, last, offset in spans:
            weights[first:last].reshape(-1)[:] = self.weights[offset:][: (last - first) * widths[0]]
        if self.is_guarded and not early:
            replace_in_tree(tree, position, weights)
        return weights

    def arrays(self) -> dict[str, Array]:
        return {**self.index._asdict(), "weights": self.weights, **self._guard()}

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        if stored.rules.face_up:
            raise InputError(f"no table can hold a strategy for {stored.rules}")
        count = len(stored.array("keys", (None,), "i"))
        index = Index(
            *(stored.array(name, (count,), "i").astype(np.int64) for name in Index._fields)
        )
        weights = _checked_weights(stored.array("weights", (None,), "fu"))
        stops = index.starts + index.actions * 1.0 * index.columns
        least = min(index.starts.min(initial=0), index.actions.min(initial=1) - 1)
        if least < 0 or index.columns.min(initial=1) < 1 or stops.max(initial=0) > len(weights):
            raise InputError("its index points outside its weights")
        if not count or (index.keys[1:] <= index.keys[:-1]).any():
            raise InputError("its keys are missing or out of order")
        return cls(stored.rules, index, weights)._guarded_as(stored)

    def _guard(self) -> dict[str, Array]:
        return {_GUARDED: np.ones(1, np.uint8)} if self.is_guarded else {}

    def _guarded_as(self, stored: Stored) -> Self:
        self.is_guarded = _GUARDED in stored.arrays
        return self

    def _looked_up(self, observations: Floats, masks: Bools) -> Floats:
        places, known = self._find(decision_keys(self.rules, observations))
        if not known.all():
            answers = Heuristic(self.rules, STYLES["equity"]).probabilities(observations, masks)
            answers[known] = self._looked_up(observations[known], masks[known])
            return answers
        starts, widths = self.index.starts[places], self.index.columns[places]
        columns = self._columns(observations, widths)
        if (self.index.actions[places] != masks.sum(axis=1)).any() or (columns >= widths).any():
            raise InputError(f"this table was asked about a decision that {self.rules} lacks")
        ranks = np.maximum(masks.cumsum(axis=1) - 1, 0)
        weights = self.weights[(starts + columns)[:, None] + ranks * widths[:, None]] * masks
        weights = np.where(weights.any(axis=1, keepdims=True), weights.astype(np.float64), masks)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def _find(self, keys: Ints) -> tuple[Ints, Bools]:
        places = np.minimum(np.searchsorted(self.index.keys, keys), len(self.index.keys) - 1)
        return places, self.index.keys[places] == keys

    def _columns(self, observations: Floats, widths: Ints) -> Ints:
        classes, (first, second) = self._classes, held_pairs(self.rules, observations)
        hands = classes.class_of_pairs[first, second]
        late = np.where(widths == len(classes.hands), hands, classes.level_columns[hands])
        is_late = in_last_round(self.rules, observations)
        return np.asarray(np.where(is_late, late, classes.class_of_pair[first]))


class OrderedTableAgent(TableAgent):
    """A whole table for one deal at two or three seats, whose file needs no index.

    `early` [sequences, P] and `late` [sequences, C] have a row for each action, breadth first. The
    early rows follow an unused one for each seat, and the late ones go by depth since the draw.
    """

    KIND = "table"

    def __init__(self, rules: Rules, early: Array, late: Array) -> None:
        super().__init__(rules, _ordered_index(rules), np.append(early, late))
        self.early = self.weights[: early.size].reshape(early.shape)
        self.late = self.weights[early.size :].reshape(late.shape)

    @classmethod
    def of(cls, table: TableAgent) -> Self:
        """Put a table that holds every decision, with a column for each class, in order."""
        index, classes = _ordered_index(table.rules), hand_classes(table.rules)
        sizes = index.actions * index.columns
        weights = np.zeros((index.starts + sizes).max(), table.weights.dtype)
        for start, size, source in zip(index.starts, sizes, table.index.starts, strict=True):
            weights[start : start + size] = table.weights[source : source + size]
        early, late = np.split(weights, [_early_rows(table.rules) * len(classes.pairs)])
        shapes = (-1, len(classes.pairs)), (-1, len(classes.hands))
        return cls(table.rules, early.reshape(shapes[0]), late.reshape(shapes[1]))

    def arrays(self) -> dict[str, Array]:
        return {"early": self.early, "late": self.late, **self._guard()}

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        rules, classes = stored.rules, hand_classes(stored.rules)
        if not _has_order(rules):
            raise InputError(f"no table can hold a strategy for {rules}")
        early = stored.array("early", (None, len(classes.pairs)), "fu")
        sequences = rules.players + tree_size(rules).sequences
        late = stored.array("late", (sequences - len(early), len(classes.hands)), "fu")
        early, late = _checked_weights(early), _checked_weights(late)
        # On a small deck the tree is far larger than the table, so a small file can ask for much.
        if (needed := sequences * BYTES_PER_SEQUENCE) > free_memory():
            raise MemoryError(f"its tree needs {needed / 1e9:,.1f} GB, which is more than is free")
        if len(early) != _early_rows(rules):
            raise InputError("its table does not fit its rules")
        return cls(rules, early, late)._guarded_as(stored)


def make_table(rules: Rules, parts: Iterable[Part]) -> TableAgent:
    """Join the weights of some trees into one agent, which is ordered if it can be.

    Where no pot can be carried, all deals of a match are alike, and the first one's trees serve.
    """
    fields, blocks, offset, classes = [], [], 0, hand_classes(rules)
    by_level = False
    for tree, start, weights in parts:
        if start.deal and not rules.can_carry:
            continue
        firsts, width = tree.decisions["start"].astype(np.int64), weights.shape[1]
        counts, starts = tree.decisions["stop"] - firsts, offset + firsts * width
        keys = _keys_in(rules, tree, start, tree.states.rows)
        fields.append(Index(keys, starts, counts, np.full(len(firsts), width)))
        blocks.append(weights.reshape(-1))
        offset += weights.size
        by_level |= bool(tree.root.drawn[0] and len(firsts)) and width != len(classes.hands)
    table = TableAgent(rules, _sorted(Index(*np.hstack(fields))), np.concatenate(blocks))
    whole = _has_order(rules) and len(table.index.keys) == tree_size(rules).decisions
    return OrderedTableAgent.of(table) if whole and not by_level else table


def decision_keys(rules: Rules, observations: Floats) -> Ints:
    """Hash the public history, and where pots go from deal to deal, the pot and the deal too."""
    layout = observation_layout(rules)
    multipliers = _multipliers(layout.size)
    keys = observations[:, layout.live.start :].astype(np.int64) @ multipliers[layout.live.start :]
    if rules.can_carry and rules.deals > 1:
        for field, unit in ((layout.pot, VISO), (layout.deals_left, 1 / rules.deals)):
            keys += np.rint(observations[:, field] / unit).astype(np.int64) @ multipliers[field]
    return np.asarray(keys)


def _keys_in(rules: Rules, tree: Tree, start: DealStart, decisions: Ints) -> Ints:
    """Return the key that a table made for `rules` has for some decisions of a tree."""
    chunks = np.array_split(decisions, len(decisions) // _CHUNK + 1)
    return np.concatenate([_keys_of(rules, tables_at(tree.states, rows, start)) for rows in chunks])


def _keys_of(rules: Rules, tables: Batch) -> Ints:
    return decision_keys(rules, tables.observe(tables.rows)[0])


@functools.cache
def _multipliers(count: int) -> Ints:
    return make_streams(0, count).view(np.int64)


def _sorted(index: Index) -> Index:
    order = np.argsort(index.keys)
    assert len(np.unique(index.keys)) == len(order)
    return Index(*(field[order] for field in index))


def _has_order(rules: Rules) -> bool:
    return rules.players <= _MAX_ORDERED_SEATS and not rules.face_up and rules.deals == 1


def _early_rows(rules: Rules) -> int:
    index = _ordered_index(rules)
    return rules.players + int(index.actions[index.columns == len(hand_classes(rules).pairs)].sum())


@functools.lru_cache(maxsize=4)
def _ordered_index(rules: Rules) -> Index:
    early, classes = build_tree(first_state(rules), until_draw=True), hand_classes(rules)
    states = Batch.joined([early.states, states_below(early.terminal_states())])
    actions = np.bitwise_count(states.legal).astype(np.int64)
    columns = np.where(states.drawn == 0, len(classes.pairs), len(classes.hands))
    starts = rules.players * len(classes.pairs) + np.cumsum(actions * columns) - actions * columns
    return _sorted(Index(_keys_of(rules, states), starts, actions, columns))


def _checked_weights(weights: Array) -> Array:
    if weights.min(initial=0) < 0 or weights.max(initial=0) > _MAX_WEIGHT:
        raise InputError(f"its weights are not all from 0 to {_MAX_WEIGHT:g}")
    return weights
