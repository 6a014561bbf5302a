"""A seat's planned response: the moves that it has settled on, and the agent that plays them."""

from typing import NamedTuple

import numpy as np

from ferbl_agents.policies.baselines import surely
from ferbl_agents.policies.declarations import Dependence, declare, dependence_of
from ferbl_agents.policies.observations import in_last_round
from ferbl_agents.policies.public_features import public_features
from ferbl_agents.policies.range_network import num_bets
from ferbl_agents.policies.table import decision_keys
from ferbl_agents.tree.hand_classes import hand_classes, pair_numbers
from ferbl_env.arrays import Bools, Floats, Ints
from ferbl_env.cards import NUM_CARDS
from ferbl_env.core import FACE_UP, Batch
from ferbl_env.layout import observation_layout
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules

NO_CHOICE = -1


class Choices(NamedTuple):
    """The moves at some public decisions."""

    tables: Batch
    actions: Ints  # [tables, classes of two cards or kinds of four], or NO_CHOICE


class Showing(NamedTuple):
    """What each choice of face-up cards is worth to one position."""

    values: Floats  # [levels, types of pair]
    doubt: float  # what a choice must gain to replace one that the agent is sure of

    def choose(self, levels: Ints, types: Ints, chances: Floats) -> Ints:
        """Return which of `types` [n, 6] to show, where the agent has these `chances`."""
        return np.asarray(
            (self.values[levels[:, None], types] + self.doubt * chances).argmax(axis=1)
        )


class Plan(NamedTuple):
    """What a seat's response has settled on."""

    choices: list[Choices]
    showings: dict[int, Showing]  # by position
    period: int  # the deals after which a position meets the same rivals again


class Planned:
    """Plays by a plan, and as `base` wherever that has no choice."""

    def __init__(self, rules: Rules, base: Agent, plan: Plan) -> None:
        self._rules, self.base = rules, base
        self._showings, self._period = plan.showings, plan.period
        self._classes = hand_classes(rules)
        width = max(len(self._classes.pairs), self._classes.num_kinds)
        keys, blocks = [np.array([np.iinfo(np.int64).max])], [np.full((1, width), NO_CHOICE, "i1")]
        for tables, actions in plan.choices:
            keys.append(self._keys_of(tables.observe(tables.rows)[0]))
            blocks.append(np.pad(actions.astype(np.int8), [(0, 0), (0, width - actions.shape[1])]))
        order = np.argsort(np.concatenate(keys), kind="stable")
        self._keys, self._actions = np.concatenate(keys)[order], np.vstack(blocks)[order]
        if dependence_of(base, rules) is not Dependence.DRAW_ORDER:
            declare(self, Dependence.HAND)

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        at, keys = observation_layout(self._rules), self._keys_of(observations)
        places, shows = np.searchsorted(self._keys, keys), observations[:, at.phase][:, FACE_UP] > 0
        known = np.flatnonzero((self._keys[places] == keys) & ~shows)
        actions = np.full(len(masks), NO_CHOICE)
        actions[known] = self._actions[places[known], self._columns(observations[known])]
        answers = surely(actions, masks.shape[1])
        if len(rest := np.flatnonzero(actions == NO_CHOICE)):
            answers[rest] = self.base.probabilities(observations[rest], masks[rest])
        for position, showing in self._showings.items():
            if len(rows := np.flatnonzero(shows & (observations[:, at.position][:, position] > 0))):
                answers[rows] = self._shown(showing, observations[rows], answers[rows])
        return answers

    def _keys_of(self, observations: Floats) -> Ints:
        rules, field = self._rules, observation_layout(self._rules).deals_left
        if rules.can_carry and rules.deals > self._period + 2:
            left, observations = np.rint(observations[:, field] * rules.deals), observations.copy()
            observations[:, field] = like_deals(left, self._period) / rules.deals
        return decision_keys(rules, observations)

    def _columns(self, observations: Floats) -> Ints:
        at, classes = observation_layout(self._rules), self._classes
        first = _pairs(observations[:, at.first_cards])
        hands = classes.class_of_pairs[first, _pairs(observations[:, at.second_cards])]
        is_late = in_last_round(self._rules, observations)
        return np.where(is_late, classes.kind_columns[hands], classes.class_of_pair[first])

    def _shown(self, showing: Showing, observations: Floats, answers: Floats) -> Floats:
        _, holdings, types, _ = public_features(self._rules, observations)
        first = num_bets(self._rules)
        chosen = showing.choose(holdings % len(showing.values), types, answers[:, first:])
        return surely(first + chosen, answers.shape[1])


def like_deals(left: Ints, period: int) -> Ints:
    """Return how many deals are left in the deals that stand for those with so many `left`.

    A long match is planned for its last two deals, and for one `period` before those.
    """
    return np.where(left > 1, (left - 2) % period + 2, left)


def _pairs(fields: Floats) -> Ints:
    """Return the number of the two cards in each of `fields` [n, cards], or any if it is empty."""
    ends = fields.argmax(axis=1), NUM_CARDS - 1 - fields[:, ::-1].argmax(axis=1)
    return pair_numbers(np.column_stack(ends))
