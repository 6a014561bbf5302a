"""A mixed strategy, played as the behaviour strategy that Kuhn's theorem makes of it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ferbl_agents.policies.observations import NUM_FACE_UP_CHOICES, checked_inputs
from ferbl_env.arrays import Bools, Floats, Ints
from ferbl_env.core import FACE_UP, FIRST_RAISE, Batch, public_tables
from ferbl_env.errors import InputError
from ferbl_env.layout import observation_layout
from ferbl_env.policy import Agent, ask, check_own_rules, checked_weights
from ferbl_env.rules import Rules

MAX_MEMBERS = 1000


class _Turns(NamedTuple):
    """Earlier decisions of the seats that are now to act."""

    rows: Ints  # [n], among the observations
    observations: Floats
    masks: Bools
    played: Bools  # [n, A]: the action, and any other that would have left the same observation


class MixedAgent:
    """Plays as if it had drawn one of `agents` for the deal, with the chances `weights`.

    A member counts by its weight times its reach, which is the chance that it would have made the
    seat's moves so far. A member that is itself a mixture is replaced by its members.
    """

    KIND = "mixture"

    def __init__(self, agents: Sequence[Any], weights: Any, rules: Rules) -> None:
        members: list[tuple[Agent, float]] = []
        for agent, weight in zip(agents, checked_weights(weights, len(agents)), strict=True):
            if not isinstance(agent, Agent):
                raise InputError(
                    f"a mixture needs probabilities, and {type(agent).__name__} only acts"
                )
            check_own_rules(agent, rules)
            inner = members_of(agent) if is_mixture(agent) else [(agent, 1.0)]
            members += [(member, weight * share) for member, share in inner]
        if len(members) > MAX_MEMBERS:
            raise InputError(f"a mixture has at most {MAX_MEMBERS:,} members, not {len(members):,}")
        self.rules, self.agents = rules, tuple(agent for agent, _ in members)
        self.weights = np.array([weight for _, weight in members])

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        """Return the chances `[B, A]` for `observations` and `masks`, as any `Agent` does."""
        observations, masks = checked_inputs(self.rules, observations, masks)
        shares = np.tile(self.weights[:, None], len(masks))
        for turns in _earlier_turns(self.rules, observations):
            before, after = shares[:, turns.rows], np.zeros((len(shares), len(turns.rows)))
            for member, rows, answers in self._answers(before, turns.observations, turns.masks):
                after[member, rows] = (answers * turns.played[rows]).sum(axis=1)
            totals = after.sum(axis=0)
            reached = totals > 0  # a move that no member makes tells nothing
            shares[:, turns.rows[reached]] = after[:, reached] / totals[reached]
        mixed = np.zeros(masks.shape)
        for _, rows, answers in self._answers(shares, observations, masks):
            mixed[rows] += answers
        return mixed

    def _answers(
        self, shares: Floats, observations: Floats, masks: Bools
    ) -> Iterator[tuple[int, Ints, Floats]]:
        """Yield each member, the rows where it has a share, and its answers times that share."""
        for member, agent in enumerate(self.agents):
            if len(rows := np.flatnonzero(shares[member])):
                answers = ask(agent, observations[rows], masks[rows], lambda _: "its mixture")
                yield member, rows, shares[member, rows, None] * answers


def is_mixture(agent: object) -> bool:
    """A subclass with `probabilities` of its own may play anything."""
    return getattr(type(agent), "probabilities", None) is MixedAgent.probabilities


def members_of(agent: Any) -> list[tuple[Agent, float]]:
    """Return the members of a mixture that have any weight, each with its weight."""
    pairs = zip(agent.agents, agent.weights.tolist(), strict=True)
    return [(member, weight) for member, weight in pairs if weight]


def _earlier_turns(rules: Rules, observations: Floats) -> Iterator[_Turns]:
    """Play each deal again from its start, and yield the turns of the seat that is now to act."""
    now = public_tables(rules, observations)
    tables = Batch.on_cards(rules, _with_own_cards(now, observations))
    tables.move_to_deal(now.deal_numbers, now.carried)
    for depth in range(now.decisions.max(initial=0)):
        rows = np.flatnonzero(now.decisions > depth)
        actions = now.actions[rows, depth].astype(np.int64)
        is_own = tables.actors[rows] == now.actors[rows]
        own = rows[is_own]
        played = np.eye(rules.num_actions, dtype=np.bool_)[actions[is_own]]
        if (shows := tables.phases[own] == FACE_UP).any():
            shown = now.face_up[own[shows], now.actors[own[shows]]]
            choices, played[shows] = _ways_to_show(tables.take(own[shows]), shown)
            actions[np.flatnonzero(is_own)[shows]] = choices
        yield _Turns(own, *tables.observe(own), played)
        tables.act(rows, actions)


def _with_own_cards(now: Batch, observations: Floats) -> Ints:
    layout, cards = observation_layout(now.rules), now.cards[:, : now.rules.players].copy()
    for place, field in ((0, layout.first_cards), (2, layout.second_cards)):
        pairs = np.argsort(-observations[:, field], axis=1, kind="stable")[:, :2]
        cards[now.rows, now.actors, place : place + 2] = pairs
    return cards


def _ways_to_show(tables: Batch, shown: Ints) -> tuple[Ints, Bools]:
    """Return the actions [n] that turn up `shown` [n, 2], and [n, A] all that look the same.

    Suits are renamed in an observation, so two choices from a symmetric hand can look alike.
    """
    first, seats = FIRST_RAISE + tables.rules.max_raise, tables.seats(tables.rows)
    seen, choices = [], np.zeros(len(tables), np.int64)
    for choice in range(NUM_FACE_UP_CHOICES):
        after = tables.take(tables.rows)
        after.act(after.rows, np.full(len(after), first + choice))
        choices[(after.face_up[after.rows, tables.actors] == shown).all(axis=1)] = choice
        seen.append(after.observe(after.rows, seats)[0])
    alike = (np.array(seen) == np.array(seen)[choices, tables.rows]).all(axis=2).T
    return first + choices, np.pad(alike, [(0, 0), (first, 0)])
