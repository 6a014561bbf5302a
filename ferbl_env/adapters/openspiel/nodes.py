"""The game in extensive form: the engine's decisions, with the dealing as moves of chance."""

import functools
import itertools
from typing import NamedTuple, Self

import numpy as np

from ferbl_env.actions import actions_in
from ferbl_env.arrays import Array, Floats
from ferbl_env.cards import HAND_SIZE, PAIRS, deck, pair_number
from ferbl_env.engine import kernels
from ferbl_env.engine.betting import NOBODY
from ferbl_env.engine.records import STATE, configure
from ferbl_env.errors import InputError
from ferbl_env.layout import observation_layout
from ferbl_env.moves import illegal_move
from ferbl_env.narration import make_view
from ferbl_env.rules import Rules

Place = tuple[int, int]  # a position, and 0 for its first two cards or 1 for its last two
Dealt = tuple[tuple[Place, int], ...]  # each place with its pair, a row of PAIRS


class Node(NamedTuple):
    """Holds one history of an episode. It never changes, so copies of a state share it.

    Chance deals two cards at a time, and the last two only to seats that get them.
    """

    rules: Rules
    returns: tuple[float, ...]
    ended: tuple[Array, ...]  # the engine's last state of each finished deal
    waiting: tuple[Place, ...]  # what chance must deal before play goes on
    dealt: Dealt = ()
    actions: tuple[int, ...] = ()  # of this deal
    states: Array | None = None  # the engine at this deal's latest decision, if it has had one
    seat: int = NOBODY
    legal: int = 0

    def __deepcopy__(self, memo: object) -> Self:
        return self

    @property
    def done(self) -> bool:
        return len(self.ended) == self.rules.deals

    def outcomes(self) -> tuple[int, ...]:
        """Return the pairs that chance may deal, in ascending order. They are equally likely."""
        return _pairs_left(self.rules, frozenset(pair for _, pair in self.dealt))

    def child(self, move: int) -> "Node":
        """Return the node after a pair is dealt or an action is played."""
        if self.waiting:
            if move not in self.outcomes():
                raise InputError(f"the pair {move} is not among the cards left to deal")
            dealt = (*self.dealt, (self.waiting[0], move))
            node = self._replace(dealt=dealt, waiting=self.waiting[1:])
            return node if node.waiting else node._replayed()
        states, rewards, turn = self.engine_after(move)
        if turn[0] == NOBODY:
            returns = tuple((rewards + self.returns).tolist())
            return _next_deal(self.rules, returns, (*self.ended, states))
        return self._moved_to((*self.actions, move), states, *turn)

    def engine_after(self, action: int) -> tuple[Array, Floats, tuple[int, int]]:
        """Return the engine's next state, any rewards, and the actor with its legal actions."""
        if self.states is None:
            raise InputError("the episode is over, so no action is legal")
        if action not in actions_in(self.legal):
            view = make_view(self.rules, self.states, max(self.seat, 0), self.returns, None)
            raise illegal_move(view, action)
        states, rewards = _copy(self.states), np.empty(self.rules.players)
        turn = kernels.act_one(configure(self.rules), states, action, rewards, _unread(self.rules))
        return states, rewards, turn

    def _replayed(self) -> "Node":
        """Replay this deal on the cards dealt so far, since the engine takes all at once."""
        rules, config = self.rules, configure(self.rules)
        states = _copy(self.ended[-1]) if self.ended else np.zeros(1, STATE)
        states["cards"][0, : rules.players] = _hands(rules, self.dealt)
        turn = kernels.deal_one(config, states, False, _unread(rules))
        for action in self.actions:
            turn = kernels.act_one(config, states, action, np.empty(rules.players), _unread(rules))
        return self._moved_to(self.actions, states, *turn)

    def _moved_to(self, actions: tuple[int, ...], states: Array, seat: int, legal: int) -> "Node":
        rules, returns, ended, dealt = self.rules, self.returns, self.ended, self.dealt
        if len(dealt) == rules.players and (drawn := int(states["drawn"][0])):
            # `states` holds stand-ins for the cards to come, which no seat may see.
            waiting = tuple((at, 1) for at in range(rules.players) if drawn >> at & 1)
            return Node(rules, returns, ended, waiting, dealt, actions, self.states)
        return Node(rules, returns, ended, (), dealt, actions, states, seat, legal)


def root(rules: Rules) -> Node:
    return _next_deal(rules, (0.0,) * rules.players, ())


def observe(rules: Rules, states: Array | None, seat: int) -> Floats:
    """Return the observation [D] of `seat`, which is all zeros before the cards are out."""
    observation = np.zeros(observation_layout(rules).size, np.float32)
    if states is not None:
        kernels.observe_one(configure(rules), states, seat, observation)
    return observation


def _next_deal(rules: Rules, returns: tuple[float, ...], ended: tuple[Array, ...]) -> Node:
    positions = range(rules.players if len(ended) < rules.deals else 0)
    return Node(rules, returns, ended, tuple((position, 0) for position in positions))


def _copy(states: Array) -> Array:
    """Copy states as bytes, which is far quicker than copying fields."""
    return np.frombuffer(bytearray(states.tobytes()), STATE)


def _unread(rules: Rules) -> Floats:
    return np.empty(observation_layout(rules).size, np.float32)


def _cards_left(rules: Rules, pairs: list[int]) -> list[int]:
    return sorted(set(deck(rules.ranks, rules.suits)).difference(PAIRS[pairs].ravel().tolist()))


@functools.lru_cache(maxsize=4096)
def _pairs_left(rules: Rules, pairs: frozenset[int]) -> tuple[int, ...]:
    left = itertools.combinations(_cards_left(rules, list(pairs)), 2)
    return tuple(sorted(itertools.starmap(pair_number, left)))


@functools.lru_cache(maxsize=4096)
def _hands(rules: Rules, dealt: Dealt) -> Array:
    """Return cards [positions, 4], with spare ones in the places that chance has not filled."""
    pairs, spare = dict(dealt), iter(_cards_left(rules, [pair for _, pair in dealt]))
    halves = [
        PAIRS[pairs[place]] if place in pairs else (next(spare), next(spare))
        for place in itertools.product(range(rules.players), range(2))
    ]
    return np.reshape(halves, (rules.players, HAND_SIZE))
