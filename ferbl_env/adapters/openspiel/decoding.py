"""From an observation back to a history that gives it."""

from collections.abc import Iterator

import numpy as np

from ferbl_env.actions import actions_in
from ferbl_env.adapters.openspiel.nodes import Node, root
from ferbl_env.arrays import Floats
from ferbl_env.cards import NUM_CARDS, deck, pair_number
from ferbl_env.decoding import impossible, public_tables
from ferbl_env.layout import observation_layout
from ferbl_env.rules import CALL, Rules


def histories_of(rules: Rules, observations: Floats) -> Iterator[list[int]]:
    """Yield the moves of a one-deal game after which the seat to act sees each observation.

    That seat holds the observation's cards, and the others' hidden cards are spare ones.
    """
    tables = public_tables(rules, observations)
    for row, observation in enumerate(observations):
        pairs = _pairs(rules, observation, int(tables.actors[row]))
        node, moves = root(rules), []
        actions = tables.actions[row, : tables.decisions[row]].tolist()
        while node.waiting or actions:
            if node.waiting:
                moves.append(pairs[node.waiting[0]])
            elif (action := actions.pop(0)) > CALL + rules.max_raise:
                moves.append(_turning_up(node, observation))
            else:
                moves.append(action)
            node = node.child(moves[-1])
        yield moves


def _pairs(rules: Rules, observation: Floats, seat: int) -> dict[tuple[int, int], int]:
    """Return the pair of cards for each place. A rival's face-up cards are its first two."""
    layout = observation_layout(rules)
    fields = {
        (position, 0): field
        for position, field in enumerate(observation[layout.face_up].reshape(-1, NUM_CARDS))
    }
    fields[seat, 0] = observation[layout.first_cards]
    fields[seat, 1] = observation[layout.second_cards]
    known = {place: field.nonzero()[0].tolist() for place, field in fields.items() if field.any()}
    if any(len(cards) != 2 for cards in known.values()):
        raise impossible(rules)
    spare = iter(sorted(set(deck(rules.ranks, rules.suits)).difference(*known.values())))
    return {
        place: pair_number(*known.get(place) or (next(spare), next(spare)))
        for place in np.ndindex(rules.players, 2)
    }


def _turning_up(node: Node, observation: Floats) -> int:
    shown = observation[observation_layout(node.rules).face_up].reshape(-1, NUM_CARDS)[node.seat]
    for action in actions_in(node.legal):
        if shown[node.engine_after(action)[0]["up"][0, node.seat]].all():
            return action
    raise impossible(node.rules)
