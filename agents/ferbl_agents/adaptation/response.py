"""What each action is worth against the rivals as they are believed to play.

The rest of the deal is searched from the decision at hand, with the seat's own later moves at their
best. Hands count as independent, and a rival's is known by its level. A line that is too unlikely
to follow is valued as if all who are live called and showed down.
"""

from typing import Any, TypeAlias

import numpy as np

from ferbl_agents.adaptation.beliefs import Beliefs, weigh_levels, write_play
from ferbl_agents.adaptation.fitting import chance_of
from ferbl_agents.adaptation.prior import Prior
from ferbl_agents.adaptation.situations import (
    BUCKETS,
    EARLY,
    LATE,
    MOVES,
    MOVES_SEEN,
    POSITIONS,
    SITUATIONS,
    action_for,
    face_up_cards,
    moves_behind,
    play,
    replay,
    shown_pair,
    situation_of,
    write_buckets,
)
from ferbl_env.arrays import Array, Floats, Ints
from ferbl_env.core import (
    BETTING,
    FACE_UP,
    FIRST_RAISE,
    MAX_LEVELS,
    OVER,
    SHOWDOWN,
    STATE,
    Config,
    State,
    clear,
    deal_value,
    first,
    has,
    level_of,
    pair_of,
    seat_of,
)
from ferbl_env.jit import helper, inline, kernel

_MOST_NODES = 3000
_LEAST_CHANCE = 0.004  # of a line that is followed; it rises until the nodes suffice

_NODE = np.dtype(
    [
        ("parent", np.int32),
        ("action", np.int32),
        ("chance", np.float32),  # of that action, if it is a rival's
        ("reach", np.float32),
        ("is_leaf", np.bool_),
        ("ranges", np.int32, (POSITIONS,)),  # rows of the search's `ranges`
    ],
    align=True,
)
_SEARCH = np.dtype(
    [
        ("position", np.int64),  # that searches
        ("levels", np.int64),  # of the ranking
        ("num_nodes", np.int64),  # in use, as are the next two
        ("num_ranges", np.int64),
        ("num_hands", np.int64),
        ("nodes", _NODE, (_MOST_NODES,)),  # breadth first
        ("tables", STATE, (_MOST_NODES,)),  # the state at each
        ("values", np.float32, (_MOST_NODES, MAX_LEVELS)),  # by own hand
        # A row has the chance of a column below each. The columns are buckets, or levels.
        ("ranges", np.float32, ((_MOST_NODES + 2) * POSITIONS, MAX_LEVELS)),
        ("own_levels", np.int64, (MAX_LEVELS,)),  # that the seat's hand can have
        ("own_chances", np.float32, (MAX_LEVELS,)),
        ("buckets", np.int64, (POSITIONS, MAX_LEVELS)),
        ("plays", np.float32, (POSITIONS, len(SITUATIONS), MOVES, BUCKETS)),  # where `has_play`
        ("has_play", np.int8, (POSITIONS, len(SITUATIONS))),
        ("seen", MOVES_SEEN, (POSITIONS, 2)),
        ("weights", np.float32, (MAX_LEVELS,)),
    ],
    align=True,
)
Search: TypeAlias = Any
SEARCH: Search = np.zeros(1, _SEARCH)[0]  # one serves all threads, since a search holds the GIL


@kernel
def write_values(
    configs: Array,
    prior: Prior,
    turns: Array,
    tables: Ints,
    beliefs: Beliefs,
    search: Search,
    out: Floats,
) -> None:
    """Write the value of each legal action [turns, A], by the beliefs at these `tables`."""
    config, search.levels = configs[0], prior.levels
    for row in range(len(turns)):
        known, believed = turns[row], beliefs.seats[tables[row]]
        _plant(config, prior, known, believed, search)
        least, first_ranges = _LEAST_CHANCE, search.num_ranges
        while not _grow(config, prior, believed, search, least):
            least, search.num_ranges = 3 * least, first_ranges
        _back_up(config, search)
        for node in range(1, search.num_nodes):
            if search.nodes[node].parent == 0:
                out[row, search.nodes[node].action] = search.values[node, 0]


@inline
def _plant(config: Config, prior: Prior, known: State, believed: Array, search: Search) -> None:
    """Make the root: the state, the levels that the seat can have, and the rivals' ranges."""
    root, table = search.nodes[0], search.tables[0]
    replay(config, known, table, search.seen)
    search.position, search.num_ranges, root.reach = known.actor, 0, 1
    clear(search.has_play.flat)
    seen_cards = _note_own_hand(config, known, search) | face_up_cards(config, known)
    for rival in range(config.players):
        if rival != known.actor and has(known.live, rival):
            belief = believed[seat_of(config, known, rival)]
            buckets = search.buckets[rival, : search.levels]
            write_buckets(config, known, rival, known.drawn or known.live, buckets)
            row = _after_moves(prior, belief, search, rival, EARLY, _first_range(prior, search))
            if known.phase == BETTING:
                pair, weights = shown_pair(known, rival), search.weights
                weigh_levels(config, prior, belief.habits, pair, seen_cards, weights)
                row = _after_moves(prior, belief, search, rival, LATE, _drawn(prior, search, row))
            root.ranges[rival] = row
    search.weights[:] = 1


@inline
def _note_own_hand(config: Config, known: State, search: Search) -> int:
    """List the levels that the seat's hand can have, and return a bit for each of its cards."""
    cards = known.cards[known.actor]
    if known.phase == BETTING:
        search.own_levels[0], search.num_hands = level_of(config, known, known.actor), 1
        return int(1 << cards[0] | 1 << cards[1] | 1 << cards[2] | 1 << cards[3])
    pair, search.num_hands = pair_of(cards[0], cards[1]), 0
    for level in range(search.levels):
        chance = config.below[pair, level + 1] - config.below[pair, level]
        if chance > 0:
            search.own_levels[search.num_hands] = level
            search.own_chances[search.num_hands] = chance
            search.num_hands += 1
    return 0


@inline
def _first_range(prior: Prior, search: Search) -> int:
    below = search.ranges[search.num_ranges]
    for bucket in range(BUCKETS):
        below[bucket + 1] = below[bucket] + prior.bucket_chances[bucket]
    search.num_ranges += 1
    return int(search.num_ranges - 1)


@helper
def _drawn(prior: Prior, search: Search, row: int) -> int:
    """Return the row of the range over levels that one over buckets grows into, by `weights`."""
    early, late = search.ranges[row], search.ranges[search.num_ranges]
    clear(late)
    for bucket in range(BUCKETS):
        chance = (early[bucket + 1] - early[bucket]) / early[BUCKETS]
        for level in range(search.levels):
            late[level + 1] += chance * prior.draws[bucket, level]
    for level in range(search.levels):
        late[level + 1] = late[level] + late[level + 1] * search.weights[level]
    search.num_ranges += 1
    return int(search.num_ranges - 1)


@helper
def _after_move(
    prior: Prior,
    belief: State,
    search: Search,
    rival: int,
    situation: int,
    moves: int,
    row: int,
    is_late: bool,
) -> int:
    """Return the row of a rival's range once it has made one of `moves`."""
    table, buckets = search.plays[rival, situation], search.buckets[rival]
    if not search.has_play[rival, situation]:
        write_play(prior, belief, situation, table)
        search.has_play[rival, situation] = True
    before, after = search.ranges[row], search.ranges[search.num_ranges]
    columns = search.levels if is_late else BUCKETS
    scale, total = np.float32(1) / before[columns], np.float32(0)
    for column in range(columns):
        chance = chance_of(table, moves, buckets[column] if is_late else column)
        total += (before[column + 1] - before[column]) * scale * chance
        after[column + 1] = total
    search.num_ranges += 1
    return int(search.num_ranges - 1)


@inline
def _after_moves(
    prior: Prior, belief: State, search: Search, rival: int, round_: int, row: int
) -> int:
    seen = search.seen[rival, round_]
    for number in range(seen.count):
        situation, moves = seen.situations[number], seen.moves[number]
        row = _after_move(prior, belief, search, rival, situation, moves, row, round_ == LATE)
    return row


@inline
def _grow(config: Config, prior: Prior, believed: Array, search: Search, least: float) -> bool:
    """Add the nodes below the root, and return whether there was room for them."""
    number, search.num_nodes = 0, 1
    while number < search.num_nodes:
        node, table = search.nodes[number], search.tables[number]
        is_live = has(table.live, search.position)
        is_out = not is_live and not config.short_entry and not config.all_check
        node.is_leaf = table.phase == OVER or is_out or node.reach < least
        if search.num_nodes + FIRST_RAISE + config.max_raise > len(search.nodes):
            return False
        if not node.is_leaf:
            _add_children(config, prior, believed, search, number)
        elif not table.drawn and table.phase != OVER and is_live:
            _draw_ranges(config, prior, search, number)
        number += 1
    return True


@inline
def _add_children(
    config: Config, prior: Prior, believed: Array, search: Search, number: int
) -> None:
    table, position = search.tables[number], search.position
    actor, is_late = table.actor, table.phase == BETTING
    situation, belief = situation_of(config, table), believed[seat_of(config, table, actor)]
    for action in range(FIRST_RAISE + config.max_raise):
        if not has(table.legal, action):
            continue
        moves = moves_behind(table.legal, action)
        if number and action != action_for(table.legal, first(moves)):
            continue  # below the root, only the smallest and the largest bet are followed
        row, chance = search.nodes[number].ranges[actor], 1.0
        if actor != position:
            row = _after_move(prior, belief, search, actor, situation, moves, row, is_late)
            chance = search.ranges[row, search.levels if is_late else BUCKETS]
        if chance > 0:
            _add_child(config, prior, search, number, action, row, chance)


@inline
def _add_child(
    config: Config, prior: Prior, search: Search, parent: int, action: int, row: int, chance: float
) -> None:
    number = search.num_nodes
    search.num_nodes += 1
    search.nodes[number], search.tables[number] = search.nodes[parent], search.tables[parent]
    node, table = search.nodes[number], search.tables[number]
    node.parent, node.action, node.chance = parent, action, chance
    node.reach *= chance
    node.ranges[table.actor] = row
    play(config, table, action)
    while table.phase == FACE_UP:  # the search does not look at cards that are yet to be shown
        play(config, table, FIRST_RAISE + config.max_raise)
    if table.drawn and not search.tables[parent].drawn:
        _draw_ranges(config, prior, search, number)


@helper
def _draw_ranges(config: Config, prior: Prior, search: Search, number: int) -> None:
    node = search.nodes[number]
    for rival in range(config.players):
        if rival != search.position and has(search.tables[number].live, rival):
            node.ranges[rival] = _drawn(prior, search, node.ranges[rival])


@inline
def _back_up(config: Config, search: Search) -> None:
    """Value every node. Before the draw, a node's value is the same for all the seat's levels."""
    hands, position = search.num_hands, search.position
    for number in range(search.num_nodes):
        search.values[number, :hands] = -np.inf if search.tables[number].actor == position else 0
    for number in range(search.num_nodes - 1, 0, -1):
        node, values = search.nodes[number], search.values[number]
        parent, above = search.tables[node.parent], search.values[node.parent]
        if node.is_leaf:
            _write_leaf(config, search, number)
        if not parent.drawn:
            mean = np.float32(0)
            for hand in range(hands):
                mean += search.own_chances[hand] * values[hand]
            values[:hands] = mean
        for hand in range(hands):
            if parent.actor == position:
                above[hand] = max(above[hand], values[hand])
            else:
                above[hand] += node.chance * values[hand]


@inline
def _write_leaf(config: Config, search: Search, number: int) -> None:
    table, position = search.tables[number], search.position
    values = search.values[number, : search.num_hands]
    if table.phase == OVER and table.outcome != SHOWDOWN:
        values[:] = deal_value(config, table, position)
        return
    values[:] = has(table.live, position)
    pot, paid = table.pot, table.paid[position]
    for other in range(config.players):
        if has(table.live, other):
            pot += table.stake - table.paid[other]
            if other != position and has(table.live, position):
                below = search.ranges[search.nodes[number].ranges[other]]
                _beat(config, search, below, other, values)
    cost = table.stake if has(table.live, position) else paid
    for hand in range(len(values)):
        values[hand] = values[hand] * pot - cost
        if cost > paid:
            values[hand] = max(values[hand], -paid)


@inline
def _beat(config: Config, search: Search, below: Floats, rival: int, chances: Floats) -> None:
    """Multiply `chances` by those of beating a rival. A split pot counts as half a win."""
    tie = np.float32(0.5 if config.ties else search.position < rival)
    scale = np.float32(1) / below[search.levels]
    for hand in range(len(chances)):
        level = search.own_levels[hand]
        chances[hand] *= scale * (below[level] + tie * (below[level + 1] - below[level]))
