"""From an observation back to a history that gives it."""

import numpy as np

from ferbl_env.actions import actions_in
from ferbl_env.adapters.openspiel.nodes import Node, observe, root
from ferbl_env.arrays import Floats
from ferbl_env.cards import NUM_CARDS, deck, pair_number
from ferbl_env.errors import InputError
from ferbl_env.layout import observation_layout
from ferbl_env.rules import CALL, Rules


def history_of(rules: Rules, observation: Floats) -> list[int]:
    """Return the moves of a one-deal game after which the seat to act sees `observation`.

    That seat holds the observation's cards, and the others' hidden cards are spare ones.
    """
    layout = observation_layout(rules)
    seat = int(observation[layout.position].argmax())
    public = slice(layout.live.start, layout.size)
    pairs = _pairs(rules, observation, seat)
    node, moves = root(rules), []
    while not node.done:
        if node.waiting:
            moves.append(pairs[node.waiting[0]])
        elif node.seat == seat and _agree(observe(rules, node.states, seat), observation, public):
            return moves
        else:
            moves.append(_next_action(node, observation))
        node = node.child(moves[-1])
    raise _impossible(rules)


def _agree(seen: Floats, observation: Floats, field: slice) -> bool:
    return seen[field].tobytes() == observation[field].tobytes()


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
        raise _impossible(rules)
    spare = iter(sorted(set(deck(rules.ranks, rules.suits)).difference(*known.values())))
    return {
        place: pair_number(*known.get(place) or (next(spare), next(spare)))
        for place in np.ndindex(rules.players, 2)
    }


def _next_action(node: Node, observation: Floats) -> int:
    """Return the action whose mark the observation bears. Only a call leaves none."""
    rules, layout = node.rules, observation_layout(node.rules)
    marks = slice(layout.passed.start, layout.face_up.start)
    turned_up = observation[layout.face_up].reshape(-1, NUM_CARDS)
    legal = actions_in(node.legal)
    for action in legal:
        if action == CALL:
            continue
        states = node.engine_after(action)[0]
        if action > CALL + rules.max_raise:
            fits = turned_up[node.seat, states["up"][0, node.seat]].all()
        else:
            fits = (observe(rules, states, node.seat)[marks] <= observation[marks]).all()
        if fits:
            return action
    if CALL not in legal:
        raise _impossible(rules)
    return CALL


def _impossible(rules: Rules) -> InputError:
    return InputError(f"this observation belongs to no decision of {rules}")
