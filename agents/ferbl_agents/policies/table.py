"""A strategy as a table: probabilities for every public decision and class of hands."""

import functools
from typing import Self

import numpy as np
import psutil

from ferbl_agents.policies.observations import checked_inputs
from ferbl_agents.storage.container import Stored
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.public_tree import build_tree, tree_size
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.cards import NUM_CARDS
from ferbl_env.errors import InputError
from ferbl_env.layout import observation_layout
from ferbl_env.rules import Rules

MAX_SEATS = 3
BYTES_PER_SEQUENCE = 1500  # of the public tree, whatever the deck
_MAX_WEIGHT = np.float64(1e300)  # the sums of larger ones could overflow


class TableAgent:
    """Plays a tabular strategy, which has a weight for each action in each information set.

    `early` [early sequences, P] holds the weights on two cards, for P classes of pairs, and `late`
    [other sequences, C] those on four, for C classes of hands. Weights need not sum to one. Where a
    decision has none, its actions are equally likely.
    """

    KIND = "table"

    def __init__(self, rules: Rules, early: Array, late: Array) -> None:
        self.rules, self.early, self.late = rules, early, late
        self.tree, self._classes = build_tree(rules), hand_classes(rules)

    def strategy(self, decision: int) -> Floats:
        """Return the probabilities [legal actions, P or C] at one decision of the public tree."""
        tree = self.tree
        start, stop = tree.decisions["start"][decision], tree.decisions["stop"][decision]
        if decision < tree.num_early:
            return _normalised(self.early[start:stop])
        return _normalised(self.late[start - len(self.early) : stop - len(self.early)])

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        observations, masks = checked_inputs(self.rules, observations, masks)
        decisions, layout = self._find(observations, masks), observation_layout(self.rules)
        held = observations[:, layout.first_cards] + observations[:, layout.second_cards]
        cards = (held @ 2.0 ** np.arange(NUM_CARDS)).astype(np.int64)
        sequences = self.tree.decisions["start"][decisions, None] + masks.cumsum(axis=1) - 1
        sequences = np.maximum(sequences, self.tree.decisions["start"][decisions, None])
        early = decisions < self.tree.num_early
        weights = np.empty(masks.shape)
        weights[early] = self.early[
            sequences[early], self._classes.pair_class(cards[early])[:, None]
        ]
        weights[~early] = self.late[
            sequences[~early] - len(self.early), self._classes.hand_class(cards[~early])[:, None]
        ]
        weights = np.where((weights * masks).any(axis=1, keepdims=True), weights, 1) * masks
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def arrays(self) -> dict[str, Array]:
        return {"early": self.early, "late": self.late}

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        rules, classes = stored.rules, hand_classes(stored.rules)
        if rules.players > MAX_SEATS or rules.face_up or rules.deals > 1:
            raise InputError(f"no table can hold a strategy for {rules}")
        early = stored.array("early", (None, len(classes.pairs)), "fu")
        sequences = rules.players + tree_size(rules).sequences
        late = stored.array("late", (sequences - len(early), len(classes.hands)), "fu")
        for table in (early, late):
            if table.min(initial=0) < 0 or table.max(initial=0) > _MAX_WEIGHT:
                raise InputError(f"its weights are not all from 0 to {_MAX_WEIGHT:g}")
        # On a small deck the tree is far larger than the table, so a small file can ask for much.
        if (needed := sequences * BYTES_PER_SEQUENCE) > psutil.virtual_memory().available:
            raise MemoryError(f"its tree needs {needed / 1e9:,.1f} GB, which is more than is free")
        agent = cls(rules, early, late)
        if len(early) != agent.tree.num_early_sequences:
            raise InputError("its table does not fit its rules")
        return agent

    def _find(self, observations: Floats, masks: Bools) -> Ints:
        """Return the decision of the public tree that each observation belongs to."""
        known, order, known_masks = self._index
        keys = self._keys(observations)
        places = np.minimum(np.searchsorted(known, keys), len(known) - 1)
        if (known[places] != keys).any() or (known_masks[order[places]] != masks).any():
            raise InputError(f"this table was asked about a decision that {self.rules} lacks")
        return order[places]

    @functools.cached_property
    def _index(self) -> tuple[Ints, Ints, Bools]:
        observations, masks = self.tree.states.observe(self.tree.states.rows)
        keys = self._keys(observations)
        order = np.argsort(keys)
        assert len(np.unique(keys)) == len(keys)
        return keys[order], order, masks

    def _keys(self, observations: Floats) -> Ints:
        """Return a hash of each public history, whose fields are all zeros and ones."""
        history = observations[:, observation_layout(self.rules).live.start :]
        return np.asarray(history.astype(np.int64) @ _multipliers(history.shape[1]))


@functools.cache
def _multipliers(count: int) -> Ints:
    return np.random.default_rng(0).integers(2**63, size=count)


def _normalised(weights: Array) -> Floats:
    totals = weights.sum(axis=0, dtype=np.float64)
    return np.asarray((weights + (totals == 0)) / np.where(totals == 0, len(weights), totals))
