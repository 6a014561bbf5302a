"""What an agent declares about its play, and checks that it keeps to that and to its contract."""

import enum
from typing import TypeGuard

import numpy as np

from ferbl_agents.policies.baselines import CallAgent, PassAgent, RaiseAgent
from ferbl_agents.policies.heuristics import Heuristic
from ferbl_agents.policies.networks import WITH_CARDS
from ferbl_agents.policies.range_network import PublicNetworkAgent, RangeNetworkAgent
from ferbl_agents.policies.stored import STORED_CLASSES
from ferbl_agents.tree.hand_classes import hand_classes, pair_numbers
from ferbl_env.arrays import Bools, Floats, Ints
from ferbl_env.core import BETTING, Batch
from ferbl_env.errors import InputError
from ferbl_env.policy import Agent, RandomAgent
from ferbl_env.rules import Rules
from ferbl_env.threads import in_order

_OWN_CLASSES = (*STORED_CLASSES, Heuristic, RandomAgent, CallAgent, RaiseAgent, PassAgent)
# Slow to ask, and safe in threads. Raw networks are missing: their callers are threads already.
_NETWORKS = (*WITH_CARDS, *WITH_CARDS.values(), PublicNetworkAgent, RangeNetworkAgent)
_PIECE = 1024  # rows for one thread; were it to depend on the cores, so would the last digits
_ONE_IN, _LEAST_ROWS = 64, 32  # of the rows asked, those that are asked again
_ROUNDING = 1e-4
_TIES = 0.05  # the share of rows where rounding may tip a greedy network in another batch


class Dependence(enum.Enum):
    """What of its four cards an agent's bets can depend on. A value names the declaration."""

    STRENGTH = "plays_by_strength"
    HAND = "ignores_draw_order"
    DRAW_ORDER = ""


DECLARATIONS = frozenset(each.value for each in Dependence if each.value)


class RandomAnswersError(InputError):
    """An agent's `probabilities` depends on more than the observation."""


def dependence_of(agent: Agent, rules: Rules) -> Dependence:
    """Return what the agent has declared. Beside face-up cards, strength never suffices."""
    if declares(agent, Dependence.STRENGTH.value):
        return Dependence.HAND if rules.face_up else Dependence.STRENGTH
    return Dependence.HAND if declares(agent, Dependence.HAND.value) else Dependence.DRAW_ORDER


def ask_checked(agent: Agent, tables: Batch, rng: np.random.Generator) -> Floats:
    """Return the agent's probabilities for the actors, after asking some again."""
    answers = _ask(agent, tables)
    if is_own(agent):
        return answers
    count = min(max(len(tables) // _ONE_IN, _LEAST_ROWS), len(tables))
    rows = rng.choice(len(tables), count, replace=False)
    some, name = tables.take(rows), type(agent).__name__
    again = some.ask(agent, some.rows)
    moved, repeated = _differ(again, answers[rows]), _differ(again, some.ask(agent, some.rows))
    if repeated.any() or moved.mean() > _TIES:
        raise RandomAnswersError(
            f"{name} gave different probabilities when it was asked twice about "
            f"{some.information_set(int((moved | repeated).argmax()))}; probabilities must return "
            "the distribution, not a sample from it"
        )
    dependence = dependence_of(agent, tables.rules)
    if dependence is not Dependence.DRAW_ORDER and tables.phases[0] == BETTING:
        alike, held = some.take(some.rows), some.cards[some.rows, some.actors]
        alike.give(some.actors, _alike(tables.rules, held, dependence, rng))
        if (differs := _differ(again, alike.ask(agent, alike.rows))).any():
            row = int(differs.argmax())
            cards = alike.view_to_act(row).cards
            raise InputError(
                f"{name} declares {dependence.value}, but its answer for "
                f"{some.information_set(row)} is not the one for {' '.join(cards)}"
            )
    return answers


def is_own(agent: object) -> bool:
    """Return whether the agent is of one of Ferbl's classes, whose answers never change."""
    return type(agent) in _OWN_CLASSES


def answers_for_all_hands(agent: object) -> TypeGuard[RangeNetworkAgent]:
    """Return whether the agent's `policies` may stand in for a question about each hand."""
    return type(agent) is RangeNetworkAgent


def shows_by_table(agent: object) -> TypeGuard[RangeNetworkAgent | PublicNetworkAgent]:
    """Return whether the agent's table `showing` alone chooses its face-up cards."""
    return type(agent) in (RangeNetworkAgent, PublicNetworkAgent)


def declare(agent: object, dependence: Dependence) -> None:
    """Make a declaration on behalf of one agent."""
    if dependence is not Dependence.DRAW_ORDER:
        setattr(agent, dependence.value, True)


def declares(agent: object, name: str) -> bool:
    """Return whether the agent makes the declaration `name`.

    A class's declaration does not reach a subclass that has `probabilities` of its own.
    """
    for owner in (agent, *type(agent).__mro__):
        members = getattr(owner, "__dict__", {})
        if name in members:
            return getattr(agent, name) is True
        if "probabilities" in members:
            break
    return False


def _ask(agent: Agent, tables: Batch) -> Floats:
    """Ask about all the tables. Ferbl's own networks answer on all the cores."""
    if type(agent) not in _NETWORKS or len(tables) <= _PIECE:
        return tables.ask(agent, tables.rows)
    pieces = np.split(tables.rows, range(_PIECE, len(tables), _PIECE))
    return np.concatenate(list(in_order(lambda rows: tables.ask(agent, rows), pieces)))


def _differ(answers: Floats, others: Floats) -> Bools:
    return np.asarray(np.abs(answers - others).max(axis=1) > _ROUNDING)


def _alike(rules: Rules, cards: Ints, dependence: Dependence, rng: np.random.Generator) -> Ints:
    """Return other hands [n, 4] that an agent with this dependence cannot tell from `cards`."""
    if dependence is Dependence.STRENGTH:
        classes, halves = hand_classes(rules), pair_numbers(cards.reshape(-1, 2, 2))
        levels = classes.level_columns[classes.class_of_pairs[halves[:, 0], halves[:, 1]]]
        starts = classes.level_starts
        cards = classes.hands[rng.integers(starts[levels], starts[levels + 1])]
    return rng.permuted(cards, axis=1)
