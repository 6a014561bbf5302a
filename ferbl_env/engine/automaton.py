"""The betting as a table: every point that it can come to, and where each move leads from there."""

import functools
import operator
from typing import NamedTuple

import numpy as np
from numpy.lib.recfunctions import unstructured_to_structured

from ferbl_env.arrays import Array, Ints
from ferbl_env.engine.betting import NOBODY, RAISE, TURN_UP, Betting, largest_raise
from ferbl_env.layout import observation_layout
from ferbl_env.rules import CALL, FACE_UP_PAIRS, PASS, Rules

NUM_MOVES = TURN_UP + 1
MAX_NODES = 70_000  # a test finds the most that any rules have
BEFORE_DEAL = 0  # the node from which a call leads to a deal's first decision

NODE = np.dtype(
    [
        ("live", np.uint8),  # a bit for each position
        ("phase", np.int8),
        ("actor", np.int8),
        ("bets", np.int8),
        ("bettor", np.int8),
        ("closing", np.bool_),
        ("outcome", np.int8),
        ("moves", np.uint8),  # a bit for each legal move
    ]
)
EDGE = np.dtype(
    [
        ("node", np.uint32),  # where the move leads
        ("mark", np.uint16),  # the entry that it sets in the observation, counted from `passed`
        ("is_marked", np.bool_),  # only a pass and a raise set one
        ("slot", np.uint8),  # that a raise fills
        ("payer", np.uint8),
        ("pays", np.bool_),  # whether the payer pays up to the stake
        ("drew", np.bool_),
    ]
)

# A point has the fields of `NODE` but the last, in the order in which `Betting` takes them.
_point_of = operator.attrgetter("live", "phase", "actor", "bets", "bettor", "closing", "outcome")
_EFFECTS = ("payer", "drew", "row")
_effects_of = operator.attrgetter(*_EFFECTS)
_NODE_FIELDS = len(NODE.names or ())
_EDGE_FIELDS = ("source", "move", "target", *_EFFECTS)


class Automaton(NamedTuple):
    nodes: Array  # [nodes] of NODE
    edges: Array  # [nodes, NUM_MOVES] of EDGE, with zeros for an illegal move


class Actions(NamedTuple):
    """What ties the actions to the automaton's moves."""

    moves: Ints  # [A]
    sizes: Ints  # [A]: of a bet or a raise, and else 0
    legal: Ints  # [largest bet, a node's `moves`]: a bit for each legal action


def automaton_of(rules: Rules) -> Automaton:
    """Return the table of the betting. Rules that differ only in amounts and cards share one."""
    same = Rules()
    ignored = ("ranking", "ante", "max_raise", "doubling", "ties", "deals", "ranks", "suits")
    return _automaton(rules.replace(**{name: getattr(same, name) for name in ignored}))


def actions_of(rules: Rules) -> Actions:
    shown = [TURN_UP] * (len(FACE_UP_PAIRS) * rules.face_up)
    moves = np.array([PASS, CALL, *[RAISE] * rules.max_raise, *shown])
    actions = np.arange(rules.num_actions)
    sizes = np.where(moves == RAISE, actions - CALL, 0)
    limits = np.array([largest_raise(rules, bet) for bet in range(rules.max_raise + 1)])
    is_open = np.arange(1 << NUM_MOVES)[:, None] >> moves & 1
    return Actions(moves, sizes, (is_open * (sizes <= limits[:, None, None])) @ (1 << actions))


@functools.lru_cache(maxsize=64)
def _automaton(rules: Rules) -> Automaton:
    """Walk the betting from its start. The fields go into flat lists, which is quick."""
    start = Betting(rules, tuple(range(rules.players)))
    start.begin()
    points, numbers = [_point_of(start)], {_point_of(start): BEFORE_DEAL + 1}
    nodes, edges = [0] * _NODE_FIELDS, [BEFORE_DEAL, CALL, BEFORE_DEAL + 1, *_effects_of(start)]
    for node, point in enumerate(points, start=BEFORE_DEAL + 1):  # the list grows on the way
        moves = 0
        for move in Betting(rules, *point).legal_moves():
            after = Betting(rules, *point)
            after.play(move)
            number = numbers.setdefault(reached := _point_of(after), len(points) + 1)
            if number > len(points):
                points.append(reached)
            moves |= 1 << move
            edges += node, move, number, *_effects_of(after)
        nodes += _as_bits(point[0]), *point[1:], moves
    table = unstructured_to_structured(np.array(nodes).reshape(-1, _NODE_FIELDS), NODE)
    return Automaton(table, _edges(rules, table, np.array(edges)))


def _edges(rules: Rules, nodes: Array, flat: Ints) -> Array:
    sources, moves, targets, payers, drew, rows = flat.reshape(-1, len(_EDGE_FIELDS)).T
    layout = observation_layout(rules)
    marks = rows * rules.players + nodes["actor"][sources]
    marks += (moves == RAISE) * (layout.bettor.start - layout.passed.start)
    fields = {
        "node": targets,
        "mark": marks,
        "is_marked": (moves == PASS) | (moves == RAISE),
        "slot": rows * (moves == RAISE),
        "payer": payers.clip(0),
        "pays": payers != NOBODY,
        "drew": drew,
    }
    edges = np.zeros((len(nodes), NUM_MOVES), EDGE)
    for name, values in fields.items():
        edges[name][sources, moves] = values
    return edges


@functools.cache
def _as_bits(positions: tuple[int, ...]) -> int:
    return sum(1 << position for position in positions)
