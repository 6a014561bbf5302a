"""The records that compiled code works on: a table's state, and the rules."""

import functools
import math
from typing import Any, TypeAlias

import numpy as np

from ferbl_env.arrays import Array, Floats
from ferbl_env.cards import HAND_SIZE, NUM_CARDS, NUM_PAIRS, deck
from ferbl_env.engine.automaton import EDGE, MAX_NODES, NODE, NUM_MOVES, actions_of, automaton_of
from ferbl_env.engine.betting import first_stake
from ferbl_env.engine.streams import stream_bytes
from ferbl_env.engine.vectors import FLOAT_LANES
from ferbl_env.hand_arrays import pairs_in_deck
from ferbl_env.hands import NO_HAND, ranking_table
from ferbl_env.layout import Layout, observation_layout
from ferbl_env.rules import CHOICES, OPTIONS, RANGES, Rules

# One element of a structured array. Compiled code reads its fields as attributes.
State: TypeAlias = Any
Config: TypeAlias = Any
Edge: TypeAlias = Any

MAX_PLAYERS = RANGES["players"][1]
MARK_WORDS = 19  # enough for the largest options
MAX_DECISIONS = 144  # reached with the largest options
MAX_ACTIONS = Rules(max_raise=RANGES["max_raise"][1], face_up=True).num_actions
MAX_LEVELS = 64
NO_CARD = -1
NO_PAIR = NUM_PAIRS

TIES_SPLIT = CHOICES["ties"].index("split")

STATE = np.dtype(
    [
        ("stream", np.uint64),  # the generator that shuffles; `new_state` needs it first
        ("node", np.uint32),  # of the automaton, whose fields are copied here
        ("pot", np.int32),
        ("carried", np.int32),  # the part of the pot that earlier deals left
        ("share", np.int32),  # what each winner takes
        ("legal", np.int32),  # a bit for each legal action
        ("used_slots", np.int32),  # a bit for each row of the observation's `bettor` that is set
        ("deal", np.int16),
        ("stake", np.int16),  # what a player must have paid in this deal to stay in
        ("live", np.int16),  # a bit for each position, as in `drawn` and `winners`
        ("drawn", np.int16),  # who got four cards
        ("winners", np.int16),
        ("decisions", np.int16),
        ("first_seat", np.int8),
        ("phase", np.int8),
        ("actor", np.int8),
        ("bets", np.int8),  # bets and raises in this round
        ("bettor", np.int8),  # who made the last of them
        ("outcome", np.int8),
        ("largest_bet", np.int8),
        ("up_order", np.int8),  # of the suits, by the face-up cards
        ("paid", np.int16, (MAX_PLAYERS,)),
        ("level", np.int8, (MAX_PLAYERS,)),
        ("cards", np.int8, (MAX_PLAYERS, HAND_SIZE)),
        ("up", np.int8, (MAX_PLAYERS, 2)),  # face-up cards, ascending
        ("marks", np.uint32, (MARK_WORDS,)),  # the observation's passes and bets, from `first_mark`
        ("actions", np.int8, (MAX_DECISIONS,)),
    ],
    align=True,
)

CONFIG = np.dtype(
    [
        *[(name, np.int64) for name in OPTIONS],  # a choice is its index in CHOICES
        ("early_bets", np.int64),
        ("first_stake", np.int64),
        # An observation's entries from here up to `face_up` are written from bits, by vectors.
        ("first_mark", np.int64),
        ("mark_words", np.int64),
        ("deck_size", np.int64),
        ("offsets", [(name, np.int64) for name in Layout._fields]),
        ("deck", np.int8, (NUM_CARDS,)),
        ("levels", np.int8, (NUM_PAIRS, NUM_PAIRS)),
        # The chance that a hand holding this pair (or NO_PAIR) is below this level.
        ("below", np.float32, (NUM_PAIRS + 1, MAX_LEVELS)),
        # The chance that this pair grows into a hand that beats so many rivals.
        ("pair_chance", np.float32, (NUM_PAIRS, MAX_PLAYERS)),
        # The chance that this level beats so many earlier and later rivals, who show no cards.
        ("level_chance", np.float32, (MAX_LEVELS - 1, MAX_PLAYERS, MAX_PLAYERS)),
        # The fields of `Actions` and `Automaton`. Memory that is never touched costs nothing.
        ("moves", np.uint8, (MAX_ACTIONS,)),
        ("sizes", np.int8, (MAX_ACTIONS,)),
        ("legal", np.int32, (RANGES["max_raise"][1] + 1, 1 << NUM_MOVES)),
        ("nodes", NODE, (MAX_NODES,)),
        ("edges", EDGE, (MAX_NODES, NUM_MOVES)),
    ],
    align=True,
)


def new_state(seed: int | None) -> Array:
    """Return an array of one state, yet to be dealt. Filling bytes is quicker than fields."""
    return np.frombuffer(bytearray(stream_bytes(seed, 1).ljust(STATE.itemsize, b"\0")), STATE)


@functools.lru_cache(maxsize=64)
def configure(rules: Rules) -> Array:
    """Return `rules` as compiled code takes them: a read-only array of one CONFIG record."""
    config = np.zeros(1, CONFIG)
    for name, value in rules.as_dict().items():
        config[name] = CHOICES[name].index(value) if name in CHOICES else value
    config["early_bets"], config["first_stake"] = rules.early_bets, first_stake(rules)
    for name, table in (actions_of(rules)._asdict() | automaton_of(rules)._asdict()).items():
        config[name][0, : len(table)] = table
    layout = observation_layout(rules)
    for name, field in layout._asdict().items():
        config["offsets"][name] = field.start
    config["mark_words"] = words = math.ceil(
        (layout.face_up.start - layout.live.start) / FLOAT_LANES
    )
    config["first_mark"] = layout.face_up.start - words * FLOAT_LANES
    cards = deck(rules.ranks, rules.suits)
    config["deck_size"] = len(cards)
    config["deck"][0, : len(cards)] = cards
    config["levels"] = ranking_table(rules.ranking).levels
    config["below"], config["pair_chance"] = _chances(rules.ranking, rules.ranks, rules.suits)
    config["level_chance"] = _level_chances(config["below"][0, NO_PAIR], rules.ties == "split")
    config.flags.writeable = False
    return config


def level_strengths(rules: Rules) -> Floats:
    """Return `encoding.level_strength` for every level, [MAX_LEVELS - 1]."""
    below = configure(rules)["below"][0, NO_PAIR]
    return np.asarray((below[:-1] + below[1:]) / 2)


def pair_strengths(rules: Rules) -> Floats:
    """Return each pair's chance to grow into a hand that beats one unknown hand, [NUM_PAIRS]."""
    return np.asarray(configure(rules)["pair_chance"][0, :, 1])


@functools.cache
def _chances(ranking: str, ranks: int, suits: int) -> tuple[Floats, Floats]:
    """Return the tables `below` and `pair_chance`. Rivals' hands count as independent."""
    levels = ranking_table(ranking).levels
    in_deck = pairs_in_deck(ranks, suits)
    possible = (levels != NO_HAND) & in_deck & in_deck[:, None]
    entries = (MAX_LEVELS * np.arange(NUM_PAIRS)[:, None] + levels)[possible]
    counts = np.bincount(entries, minlength=NUM_PAIRS * MAX_LEVELS).reshape(NUM_PAIRS, MAX_LEVELS)
    counts = np.vstack([counts, counts.sum(axis=0)])
    totals = np.maximum(counts.sum(axis=1, keepdims=True), 1)
    chances = counts / totals
    below = (counts.cumsum(axis=1) - counts) / totals
    beats_one = below[NO_PAIR] + chances[NO_PAIR] / 2
    return below, chances[:NO_PAIR] @ beats_one[:, None] ** np.arange(MAX_PLAYERS)


def _level_chances(below: Floats, splits: bool) -> Floats:
    """Return the table `level_chance`. The earlier of two equal hands wins, unless they split."""
    beaten = [(below[:-1] + below[1:]) / 2] * 2 if splits else [below[:-1], below[1:]]
    chances = np.ones((len(below) - 1, MAX_PLAYERS, MAX_PLAYERS))
    chances[:, 1:, 0], chances[:, :, 1:] = beaten[0][:, None], beaten[1][:, None, None]
    chances[:, :, 0] = chances[:, :, 0].cumprod(axis=1)
    return chances.cumprod(axis=2)
