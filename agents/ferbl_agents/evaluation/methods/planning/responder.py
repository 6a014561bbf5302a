"""What a responder knows: its rivals' play with every holding, and so what a forest's leaves pay.

The rivals' answers only guide a response, so a few hands may stand in for the others. One order of
dealing stands for all six, and one hand for its level where an agent plays by strength.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ferbl_agents.policies.declarations import (
    Dependence,
    answers_for_all_hands,
    ask_checked,
    declares,
    shows_by_table,
)
from ferbl_agents.policies.observations import PAIR_MASKS
from ferbl_agents.policies.range_network import num_bets, seen_in_true_suits
from ferbl_agents.policies.showing import showing_chances, turns_to_show
from ferbl_agents.ranges.forest import Extent, Forest, Worth
from ferbl_agents.ranges.leaves import Sums, values_by_leaf
from ferbl_agents.ranges.stages import Kinds, Matchups, Stage, shown_pairs
from ferbl_env.arrays import Bools, Floats, Ints
from ferbl_env.cards import HAND_SIZE, NUM_PAIRS, PAIRS
from ferbl_env.core import MAX_LEVELS, NO_CARD, Batch
from ferbl_env.hand_arrays import pairs_in_deck
from ferbl_env.policy import Agent

_CHUNK = 8192  # tables that an agent is asked about at once
_NEGLIGIBLE = 1e-20  # smaller chances would give slow subnormal floats


class Askers:
    """Asks the `agents`, who go by seat, and counts the questions."""

    def __init__(self, agents: Sequence[Agent]) -> None:
        self._agents, self._showing = agents, dict[int, Floats]()
        self.decisions = self.questions = 0
        self._rng = np.random.default_rng(0)  # it only picks the answers that are checked

    def policies(self, stage: Stage, tables: Batch) -> Floats:
        """Return [tables, bets, H]: each actor's chance of each bet with each holding."""
        self.decisions += len(tables)
        answers = np.empty((len(tables), num_bets(tables.rules), stage.width), np.float32)
        for agent, rows in self._actors(tables):
            some = tables.take(rows)
            shown = shown_pairs(some, some.rows, some.actors)
            if answers_for_all_hands(agent):
                answers[rows] = agent.policies(*seen_in_true_suits(some), stage.hands(shown))
            else:
                answers[rows] = self._bets(agent, stage, some, shown).swapaxes(1, 2)
        return answers

    def moves(self, tables: Batch) -> Floats:
        """Return [tables, actions]: what the actors do with the cards that they really hold."""
        answers = np.empty((len(tables), tables.rules.num_actions))
        for agent, rows in self._actors(tables):
            answers[rows] = tables.ask(agent, rows)
        return answers

    def showing(self, tables: Batch, shown: Ints) -> Floats:
        """Return [tables, pairs]: each actor's chance of turning up `shown` beside each pair."""
        chances, rules = np.zeros((len(tables), NUM_PAIRS), np.float32), tables.rules
        possible = unseen_pairs(tables, PAIR_MASKS[shown])
        for agent, rows in self._actors(tables):
            if shows_by_table(agent):
                if id(agent) not in self._showing:
                    self._showing[id(agent)] = showing_chances(rules, agent.showing)
                turns = turns_to_show(tables.live[rows], tables.actors[rows])
                chances[rows] = self._showing[id(agent)][turns, shown[rows]]
            else:
                asked, hidden = np.nonzero(possible[rows])
                cards = np.hstack([PAIRS[shown[rows[asked]]], PAIRS[hidden]])
                answers = self._ask(agent, tables, rows[asked], cards)
                chances[rows[asked], hidden] = answers[:, num_bets(rules)]
        return np.where(possible, chances, 0)

    def _actors(self, tables: Batch) -> Iterator[tuple[Agent, Ints]]:
        """Yield each agent that is to act, with its rows."""
        keys = np.array([id(agent) for agent in self._agents])[tables.seats(tables.rows)]
        for key, agent in {id(agent): agent for agent in self._agents}.items():
            if len(rows := np.flatnonzero(keys == key)):
                yield agent, rows

    def _bets(self, agent: Agent, stage: Stage, tables: Batch, shown: Ints) -> Floats:
        """Return [tables, H, bets]. A pair that cannot be hidden gets any answer."""
        shape, is_late = (len(tables), stage.width), bool(tables.drawn[0])
        possible = np.ones(shape, np.bool_) if isinstance(stage, Kinds) else unseen_pairs(tables)
        rows, holdings = np.nonzero(possible)
        firsts = places = np.arange(len(rows))
        if is_late and declares(agent, Dependence.STRENGTH.value):
            keys = rows * MAX_LEVELS + np.broadcast_to(stage.hands(shown).levels, shape)[possible]
            _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
        rows, holdings = rows[firsts], holdings[firsts]
        if isinstance(stage, Kinds):  # any cards can stand in for two that are not dealt yet
            cards = np.tile(stage.cards[holdings], HAND_SIZE // stage.cards.shape[1])
        else:
            cards = np.hstack([PAIRS[shown[rows]], PAIRS[holdings]])
        index = np.zeros(shape, np.int64)
        index[possible] = places
        return self._ask(agent, tables, rows, cards)[:, : num_bets(tables.rules)][index]

    def _ask(self, agent: Agent, tables: Batch, rows: Ints, cards: Ints) -> Floats:
        self.questions += len(rows)
        answers = np.empty((len(rows), tables.rules.num_actions), np.float32)
        for start in range(0, len(rows), _CHUNK):
            some = tables.take(rows[start : start + _CHUNK])
            some.give(some.actors, cards[start : start + _CHUNK])
            answers[start : start + _CHUNK] = ask_checked(agent, some, self._rng)
        return answers


def unseen_pairs(tables: Batch, also: Ints | int = 0) -> Bools:
    """Return [tables, pairs]: which lie in the deck, and hold no face-up card nor any of `also`.

    `also` [tables] has a bit for each card.
    """
    shown = tables.face_up[:, : tables.rules.players].reshape(len(tables), -1).astype(np.int64)
    seen = np.where(shown == NO_CARD, 0, 1 << shown.clip(0)).sum(axis=1) | also
    in_deck = pairs_in_deck(tables.rules.ranks, tables.rules.suits)
    return np.asarray(in_deck & (PAIR_MASKS & seen[:, None] == 0))


class LeafValues(NamedTuple):
    """Both arrays [leaves, H] are weighted by how likely the rivals are to play to the leaf."""

    sequences: Ints  # the responder's last at each, counted from its first row
    values: Floats
    chances: Floats

    def by_sequence(self, count: int) -> Floats:
        """Return [count, H]: the values, summed over the leaves of each sequence."""
        order = np.argsort(self.sequences, kind="stable")
        rows, firsts = np.unique(self.sequences[order], return_index=True)
        sums = np.zeros((count, self.values.shape[1]), self.values.dtype)
        sums[rows] = np.add.reduceat(self.values[order], firsts)
        return sums


class Responder(NamedTuple):
    """One position in one deal, with the rivals that it asks."""

    position: int
    askers: Askers
    worth: Worth

    def forest(
        self, stage: Stage, tables: Batch, ranges: Floats, least: float, width: int
    ) -> Forest:
        """Grow a forest, in which a position whose range is empty does not count."""
        masses, policies = ranges.sum(axis=2), functools.partial(self.askers.policies, stage)
        extent = Extent(least, width, self.position)
        return Forest(tables, ranges, np.where(masses > 0, masses, 1), policies, extent)

    def leaf_values(self, forest: Forest, stage: Stage, reach: Floats, seats: Ints) -> LeafValues:
        """Value the leaves, where `seats` [roots] count as bits, and have this `reach` in `stage`.

        Where a line was cut short, the responder may pass instead of calling.
        """
        position, tree, leaves = self.position, forest.tree, forest.leaves(seats, self.worth)
        is_rival = (seats[forest.roots] >> forest.owners & 1 == 1) & (forest.owners != position)
        rows = np.intersect1d(np.flatnonzero(is_rival), leaves.sequences)
        ranges, drawn = reach[rows], forest.tables.drawn[forest.roots[rows]]
        ranges *= ranges > _NEGLIGIBLE
        matchups = Matchups.at(forest.tables, forest.roots[rows], forest.owners[rows], position)
        sums = Sums(np.empty_like(reach), np.empty_like(reach))
        sums.met[rows] = stage.met(ranges, drawn)
        sums.beaten[rows] = stage.beaten(ranges, drawn, matchups)
        values = values_by_leaf(leaves, sums, position)
        units = leaves._replace(sure=np.ones_like(leaves.sure), pots=0 * leaves.pots)
        chances, paid = values_by_leaf(units, sums, position), tree.terminals["paid"][:, position]
        owes = np.flatnonzero((leaves.pots > 0) & (leaves.sure[:, position] < -paid))
        values[owes] = np.maximum(values[owes], -paid[owes, None] * chances[owes])
        own = leaves.sequences[:, position] - tree.rows[position].start
        return LeafValues(own, values, chances)
