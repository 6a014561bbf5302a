"""Linear Monte Carlo CFR with external sampling, over an abstraction of the information sets.

External sampling is from Lanctot, Waugh, Zinkevich and Bowling (2009), "Monte Carlo sampling for
regret minimization in extensive games". Weighting iteration t by t is from Brown and Sandholm
(2019), "Solving imperfect-information games via discounted regret minimization".

The usual shortcut adds to the average strategy wherever a traversal meets a rival. With three or
more seats that weighs a decision by a third seat's changing play too. Here the average has a pass
of its own: the seat plays its current strategy while all others play a fixed one.

Where pots are carried from deal to deal, an episode of self-play runs beside the traversals and
gives each its deal's number and its pot. What a deal leaves counts as shared equally.
"""

from typing import NamedTuple

import numpy as np

from ferbl_agents.hash_table import NO_ROW, HashTable, add_keys, find_or_add_row, new_table
from ferbl_agents.policies.abstraction import FULL, SUMMARY, abstract_actions, bucket_key
from ferbl_agents.policies.buckets import BucketAgent
from ferbl_agents.policies.observations import NUM_FACE_UP_CHOICES
from ferbl_agents.storage.container import Stored
from ferbl_agents.tree.dealer import draw
from ferbl_agents.tree.public_tree import tree_size
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.core import (
    FIRST_RAISE,
    MAX_DECISIONS,
    OVER,
    STATE,
    Config,
    State,
    act,
    begin_deal,
    carried_on,
    configure,
    deal_value,
    is_last_deal,
    make_streams,
    shuffle,
    weighted_choice,
    write_observation,
)
from ferbl_env.jit import helper, inline, kernel
from ferbl_env.layout import observation_layout
from ferbl_env.rules import CALL, PASS, Rules

DECISIONS_PER_ITERATION = 1_000_000
MAX_FULL_HISTORIES = 20_000  # larger public trees are summarised
# The fixed play of the other seats in the averaging pass, as weights. The other actions share 1.
_FIXED_PASS, _FIXED_CALL = 1.5, 2.0
DEAL, CARRIED = range(2)  # in `Traversal.episode`


class Buckets(NamedTuple):
    """A row for each bucket met so far. Those that find it full share NO_ROW, which stays zero."""

    table: HashTable
    regrets: Floats  # [rows, A]
    average: Floats  # [rows, A]


def new_buckets(capacity: int, actions: int) -> Buckets:
    """Return an empty table for up to `capacity` buckets. It takes memory only as it fills."""
    shape = capacity + 1, actions
    return Buckets(new_table(capacity), np.zeros(shape), np.zeros(shape))


def bytes_per_row(actions: int) -> int:
    """Return the most memory that a bucket takes: four slots, a key, regrets and averages."""
    return 4 * 4 + 8 + 2 * 8 * actions


class Traversal(NamedTuple):
    """Holds a traversal's stack, with a level for each open decision of the traverser."""

    states: Array  # [levels]
    rows: Ints  # [levels]
    trying: Ints  # [levels]: the abstract action under way
    real: Ints  # [levels, A]: the real action of each abstract one
    strategies: Floats  # [levels, A]
    values: Floats  # [levels, A]
    observation: Floats
    mask: Bools
    shown_strengths: Floats  # [face-up choices]
    streams: Array  # [1]
    episode: Ints  # [2]: the next deal's number, and the pot that is carried into it


class Setting(NamedTuple):
    """This is what the traversals of one iteration share."""

    detail: int  # of the buckets: FULL, or SUMMARY for a large tree
    weight: float  # of this iteration
    carries: bool  # whether a pot can be carried into the next deal


class MonteCarloCFR:
    """Approaches an equilibrium of the abstract game by sampled traversals.

    `rows` is the most buckets to keep; later ones play uniformly and learn nothing.
    """

    KIND = "Monte Carlo CFR"

    def __init__(self, rules: Rules, seed: int, rows: int) -> None:
        self.rules, self.iterations = rules, 0
        small = tree_size(rules, MAX_FULL_HISTORIES).decisions <= MAX_FULL_HISTORIES
        self._setting = Setting(
            detail=FULL if small else SUMMARY,
            weight=0.0,
            carries=rules.can_carry and rules.deals > 1,
        )
        self._buckets = new_buckets(rows, rules.num_actions)
        levels, by_action = MAX_DECISIONS + 1, (MAX_DECISIONS + 1, rules.num_actions)
        self._walk = Traversal(
            states=np.zeros(levels, STATE),
            rows=np.zeros(levels, np.int64),
            trying=np.zeros(levels, np.int64),
            real=np.zeros(by_action, np.int64),
            strategies=np.zeros(by_action),
            values=np.zeros(by_action),
            observation=np.zeros(observation_layout(rules).size, np.float32),
            mask=np.zeros(rules.num_actions, np.bool_),
            shown_strengths=np.zeros(NUM_FACE_UP_CHOICES),
            streams=make_streams(seed, 1),
            episode=np.zeros(2, np.int64),
        )

    def iterate(self) -> None:
        """Run traversals for about DECISIONS_PER_ITERATION decisions."""
        self.iterations += 1
        setting = self._setting._replace(weight=float(self.iterations))
        _iterate(configure(self.rules), setting, self._buckets, self._walk)

    def agent(self) -> BucketAgent:
        """Return the average strategy, in the buckets that it has reached."""
        state = self.state()
        totals = state["average"].sum(axis=1)
        seen = totals > 0
        weights = (state["average"][seen] / totals[seen, None]).astype(np.float32)
        return BucketAgent(self.rules, state["keys"][seen], weights)

    def state(self) -> dict[str, Array]:
        """Return the arrays of a checkpoint. The tables among them are views, not copies."""
        buckets, used = self._buckets, slice(1, self._buckets.table.used[0] + 1)
        return {
            "keys": buckets.table.keys[used],
            "regrets": buckets.regrets[used],
            "average": buckets.average[used],
            "streams": self._walk.streams,
            "rows": np.array([len(buckets.table.keys) - 1]),
        }

    def restore(self, stored: Stored) -> None:
        """Go on from a checkpoint that holds the arrays of `state`."""
        keys = stored.array("keys", (None,), "u").astype(np.uint64)
        rows = max(int(stored.array("rows", (1,), "i")[0]), len(keys))
        self._buckets = new_buckets(rows, self.rules.num_actions)
        add_keys(self._buckets.table, keys)
        for name, array in self.state().items():
            array[:] = stored.array(name, array.shape, array.dtype.kind)


@kernel
def _iterate(configs: Array, setting: Setting, buckets: Buckets, walk: Traversal) -> None:
    config, decisions = configs[0], 0
    walk.episode[:] = 0
    while decisions < DECISIONS_PER_ITERATION:
        for seat in range(config.players):
            decisions += _update_regrets(config, setting, buckets, walk, seat)
            decisions += _update_average(config, setting, buckets, walk, seat)
        if setting.carries:
            decisions += _play_on(config, setting, buckets, walk)


@helper
def _deal(config: Config, walk: Traversal) -> None:
    root = walk.states[0]
    root.stream = walk.streams[0]
    shuffle(config, root)
    walk.streams[0] = root.stream
    begin_deal(config, root, walk.episode[DEAL], walk.episode[CARRIED])


@helper
def _play(config: Config, state: State, action: int) -> None:
    act(config, state, action)


@helper
def _look_up(
    config: Config, setting: Setting, buckets: Buckets, walk: Traversal, level: int
) -> None:
    """Fill in a level's row, actions and current strategy, for the player to act there."""
    state, real, strategy = walk.states[level], walk.real[level], walk.strategies[level]
    write_observation(config, state, state.actor, walk.observation)
    abstract_actions(config, walk.observation, state.legal, walk.shown_strengths, real)
    key = bucket_key(config, walk.observation, state.legal, setting.detail)
    row = walk.rows[level] = find_or_add_row(buckets.table, key)
    total, options = 0.0, 0
    for action in range(len(real)):
        strategy[action] = max(buckets.regrets[row, action], 0.0)
        total += strategy[action]
        options += real[action] >= 0
    for action in range(len(real)):
        strategy[action] = strategy[action] / total if total > 0 else (real[action] >= 0) / options


@inline
def _play_sample(config: Config, walk: Traversal, level: int) -> None:
    action = weighted_choice(walk.strategies[level], draw(walk.streams))
    _play(config, walk.states[level], walk.real[level, action])


@inline
def _update_regrets(
    config: Config, setting: Setting, buckets: Buckets, walk: Traversal, seat: int
) -> int:
    """Traverse one deal depth first, and return the number of decisions met.

    `seat` tries every action, and the others sample theirs.
    """
    _deal(config, walk)
    level = decisions = 0
    while level >= 0:
        state = walk.states[level]
        if state.phase == OVER:
            value = deal_value(config, state, seat)
            level = _back_up(config, setting, buckets, walk, level, value)
            continue
        decisions += 1
        _look_up(config, setting, buckets, walk, level)
        if state.actor == seat:
            walk.trying[level] = -1
            level += _try_next(config, walk, level)
        else:
            _play_sample(config, walk, level)
    return decisions


@inline
def _play_on(config: Config, setting: Setting, buckets: Buckets, walk: Traversal) -> int:
    """Move the episode on by one deal of self-play, and return its number of decisions."""
    _deal(config, walk)
    state = walk.states[0]
    while state.phase != OVER:
        _look_up(config, setting, buckets, walk, 0)
        _play_sample(config, walk, 0)
    walk.episode[DEAL] = (state.deal + 1) * (not is_last_deal(config, state))
    walk.episode[CARRIED] = carried_on(config, state)
    return int(state.decisions)


@inline
def _try_next(config: Config, walk: Traversal, level: int) -> bool:
    """Start a level's next action on the level above it, if one is left."""
    for action in range(walk.trying[level] + 1, walk.real.shape[1]):
        if walk.real[level, action] >= 0:
            walk.trying[level] = action
            walk.states[level + 1] = walk.states[level]
            _play(config, walk.states[level + 1], walk.real[level, action])
            return True
    return False


@inline
def _back_up(
    config: Config, setting: Setting, buckets: Buckets, walk: Traversal, level: int, value: float
) -> int:
    """Pass a terminal's value down the stack, and return the level to go on at, or -1."""
    for below in range(level - 1, -1, -1):
        values, row = walk.values[below], walk.rows[below]
        values[walk.trying[below]] = value
        if _try_next(config, walk, below):
            return below + 1
        value = 0.0
        for action in range(len(values)):
            value += walk.strategies[below, action] * values[action]
        for action in range(len(values)):
            if row != NO_ROW and walk.real[below, action] >= 0:
                buckets.regrets[row, action] += setting.weight * (values[action] - value)
    return -1


@inline
def _update_average(
    config: Config, setting: Setting, buckets: Buckets, walk: Traversal, seat: int
) -> int:
    """Play one deal against fixed play, and add `seat`'s current strategy to its average."""
    _deal(config, walk)
    state, strategy, decisions = walk.states[0], walk.strategies[0], 0
    while state.phase != OVER:
        if state.actor != seat:
            _play(config, state, _fixed_action(state, strategy, draw(walk.streams)))
            continue
        _look_up(config, setting, buckets, walk, 0)
        decisions += 1
        for action in range(len(strategy) if walk.rows[0] != NO_ROW else 0):
            buckets.average[walk.rows[0], action] += setting.weight * strategy[action]
        _play_sample(config, walk, 0)
    return decisions


@inline
def _fixed_action(state: State, weights: Floats, chance: float) -> int:
    for action in range(len(weights)):
        weights[action] = (state.legal >> action & 1) / (len(weights) - FIRST_RAISE)
    weights[PASS] = _FIXED_PASS * (state.legal >> PASS & 1)
    weights[CALL] = _FIXED_CALL * (state.legal >> CALL & 1)
    return weighted_choice(weights, chance)
