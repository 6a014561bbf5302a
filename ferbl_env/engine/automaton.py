"""The betting as a table: every point that it can come to, and where each move leads from there."""

import functools
from typing import Any, NamedTuple

import numpy as np

from ferbl_env.arrays import Array, Ints
from ferbl_env.engine.betting import NOBODY, OVER, RAISE, TURN_UP, Betting, largest_raise
from ferbl_env.layout import Layout, observation_layout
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
    """Repeat each point of the walk for every set of passed positions that can come to it.

    A node's key has its point in the high bits, and a bit for each position that has passed.
    """
    (points, steps), sets = _walk(rules), 1 << rules.players
    has_passed = np.arange(sets)[:, None] >> np.arange(rules.players) & 1
    positions = np.argsort(has_passed, kind="stable")  # [sets, places among the live players]

    def following(keys: Ints) -> Ints:
        """Return the keys [keys, NUM_MOVES] that the moves lead to, and 0 for an illegal one."""
        point, passed = np.divmod(keys, sets)
        onward = steps["node"][point]
        targets = onward * sets + passed[:, None]
        targets[:, PASS] += 1 << positions[passed, points["actor"][point]]
        return np.where(onward, targets, 0)

    reached, keys = np.zeros(len(points) * sets, np.bool_), np.array([BEFORE_DEAL])
    while len(keys := np.unique(keys[~reached[keys]])):
        reached[keys], keys = True, following(keys).ravel()

    point, passed = np.divmod(keys := np.flatnonzero(reached), sets)
    nodes, edges = points.take(point), steps.take(point, axis=0)
    nodes["live"] = sets - 1 - passed
    nodes["actor"] = np.where(nodes["phase"] == OVER, NOBODY, positions[passed, nodes["actor"]])
    nodes["bettor"] = positions[passed, nodes["bettor"]] * (nodes["bets"] > 0)
    edges["node"] = np.searchsorted(keys, following(keys))
    edges["payer"] = positions[passed[:, None], edges["payer"]] * edges["pays"]
    edges["mark"] = edges["mark"] + nodes["actor"][:, None] * edges["is_marked"]
    return Automaton(nodes, edges)


def _walk(rules: Rules) -> Automaton:
    """Return a far smaller table, in which a player is known by its place among the live ones."""
    layout = observation_layout(rules)
    start = Betting(rules, tuple(range(rules.players)))
    start.begin()
    points, numbers = [_point_of(start)], {_point_of(start): BEFORE_DEAL + 1}
    found = {(BEFORE_DEAL, CALL): (BEFORE_DEAL + 1, *_effects_of(start, CALL, layout))}
    for node, (live, *rest) in enumerate(points, BEFORE_DEAL + 1):  # the list grows on the way
        for move in Betting(rules, tuple(range(live)), *rest).legal_moves():
            after = Betting(rules, tuple(range(live)), *rest)
            after.play(move)
            number = numbers.setdefault(reached := _point_of(after), len(points) + 1)
            if number > len(points):
                points.append(reached)
            found[node, move] = number, *_effects_of(after, move, layout)
    nodes, edges = np.zeros(len(points) + 1, NODE), np.zeros((len(points) + 1, NUM_MOVES), EDGE)
    edges[tuple(np.transpose(list(found)))] = list(found.values())
    nodes[BEFORE_DEAL + 1 :] = [(*point, 0) for point in points]
    nodes["moves"] = (edges["node"] > 0) @ (1 << np.arange(NUM_MOVES))
    return Automaton(nodes, edges)


def _point_of(betting: Betting) -> tuple[Any, ...]:
    """Return the fields of `NODE` but the last. Here `live` is the number of live players."""
    live, phase, bets = betting.live, betting.phase, betting.bets
    actor = live.index(betting.actor) if phase != OVER else 0
    bettor = live.index(betting.bettor) if bets else 0
    return len(live), phase, actor, bets, bettor, betting.closing, betting.outcome


def _effects_of(after: Betting, move: int, layout: Layout) -> tuple[int, ...]:
    """Return the fields of `EDGE` but the first. The mark is that of position 0."""
    is_raise, pays = move == RAISE, after.payer != NOBODY
    mark = after.row * after.rules.players + is_raise * (layout.bettor.start - layout.passed.start)
    return mark, move in (PASS, RAISE), after.row * is_raise, after.payer * pays, pays, after.drew
