"""What a seat knows, as OpenSpiel's strings and tensors.

Suits are renamed as in an observation. So a policy's choice follows from the observation, and it
plays the same strategy in OpenSpiel and as an agent.
"""

import functools
import math
from typing import Any

import numpy as np

from ferbl_env.actions import action_name
from ferbl_env.adapters.openspiel.nodes import Node, observe
from ferbl_env.arrays import Array, Floats
from ferbl_env.cards import NUM_CARDS, card_names
from ferbl_env.engine.betting import SHOWDOWN
from ferbl_env.layout import observation_layout
from ferbl_env.rules import FACE_UP_PAIRS, Rules


class Observer:
    """Shows a seat its own cards and all that is public: with `recall`, over the whole episode."""

    def __init__(self, rules: Rules, recall: bool) -> None:
        self._rules, self._recall = rules, recall
        self._layout = observation_layout(rules)
        self._first_choice = rules.num_actions - len(FACE_UP_PAIRS) * rules.face_up
        deals = rules.deals if recall else 1
        shapes = {
            "observation": (deals * self._layout.size,),
            # Two face-up actions can show like cards, and then only this tells them apart.
            "face_up_choice": (deals * rules.face_up * recall, len(FACE_UP_PAIRS)),
            "shown": (deals - 1, rules.players, NUM_CARDS),
        }
        self.tensor = np.zeros(sum(map(math.prod, shapes.values())), np.float32)
        self.dict: dict[str, Floats] = {}
        start = 0
        for name, shape in shapes.items():
            if size := math.prod(shape):
                self.dict[name] = self.tensor[start : start + size].reshape(shape)
                start += size

    def set_from(self, state: Any, player: int) -> None:
        self.tensor.fill(0)
        observations = self.dict["observation"].reshape(-1, self._layout.size)
        for deal, states in enumerate(self._deals(state.node)):
            observations[deal] = observe(self._rules, states, player)
            if "face_up_choice" in self.dict and states is not None:
                self.dict["face_up_choice"][deal, self._own_choice(states, player)] = 1
            if deal + 1 < len(observations) and states is not None:
                for position, cards in self._shown(states).items():
                    self.dict["shown"][deal, position, cards] = 1

    def string_from(self, state: Any, player: int) -> str:
        """Return a line for each deal, such as "seat 1 | Ah Kb, Oh Ol | call, raise 2, call"."""
        node: Node = state.node
        lines = [self._line(states, player) for states in self._deals(node)]
        if not self._recall and self._rules.deals > 1:
            deal = min(len(node.ended) + 1, self._rules.deals)
            carried = 0 if node.states is None else node.states["carried"][0]
            lines[0] += f" | deal {deal}, {carried} carried"
        return "\n".join(lines) + " | dealing" * bool(node.waiting)

    def _deals(self, node: Node) -> tuple[Array | None, ...]:
        deals = node.ended if node.done else (*node.ended, node.states)
        return deals if self._recall else deals[-1:]

    def _line(self, states: Array | None, seat: int) -> str:
        if states is None:
            return f"seat {seat}"
        observation, layout = observe(self._rules, states, seat), self._layout
        pairs = [_names(observation[field]) for field in (layout.first_cards, layout.second_cards)]
        turned_up = filter(None, map(_names, observation[layout.face_up].reshape(-1, NUM_CARDS)))
        names = _action_names(self._rules)
        moves = [
            names[action] if action < self._first_choice else f"turn up {next(turned_up)}"
            for action in _actions(states)
        ]
        parts = [f"seat {seat}", ", ".join(filter(None, pairs)), ", ".join(moves)]
        if self._recall:
            parts += [f"own choice {choice}" for choice in self._own_choice(states, seat)]
        if shown := self._shown(states):
            parts.append("shown " + ", ".join(" ".join(card_names(c)) for c in shown.values()))
        return " | ".join(filter(None, parts))

    def _own_choice(self, states: Array, seat: int) -> list[int]:
        """Return the seat's face-up choice, once it is made. Those who drew choose in order."""
        if not self._rules.face_up:
            return []
        position = (seat - int(states["first_seat"][0])) % self._rules.players
        drawn, first = int(states["drawn"][0]), self._first_choice
        choosers = [at for at in range(self._rules.players) if drawn >> at & 1]
        choices = [action - first for action in _actions(states) if action >= first]
        return [choice for at, choice in zip(choosers, choices, strict=False) if at == position]

    def _shown(self, states: Array) -> dict[int, list[int]]:
        """Return the hands shown down, by position, in their true suits."""
        state = states[0]
        if not state["winners"] or state["outcome"] != SHOWDOWN:
            return {}
        live, cards = int(state["live"]), state["cards"].tolist()
        return {at: sorted(cards[at]) for at in range(self._rules.players) if live >> at & 1}


def _actions(states: Array) -> list[int]:
    return list(states["actions"][0, : states["decisions"][0]].tobytes())


def _names(field: Floats) -> str:
    return " ".join(card_names(field.nonzero()[0].tolist()))


@functools.lru_cache(maxsize=64)
def _action_names(rules: Rules) -> list[str]:
    return [action_name(rules, action) for action in range(rules.num_actions)]
