"""What `adaptive` sees of a deal. It groups decisions into situations, hands into buckets, and
actions into four moves, which are a pass, a call, the smallest bet and the largest.
"""

import itertools
from typing import NamedTuple

import numpy as np

from ferbl_agents.policies.observations import PAIR_MASKS
from ferbl_env.arrays import Array, Ints
from ferbl_env.cards import HAND_SIZE
from ferbl_env.core import (
    BETTING,
    ENTRY,
    FACE_UP,
    FIRST_RAISE,
    NO_CARD,
    NO_PAIR,
    Config,
    State,
    act,
    begin_deal,
    count,
    has,
    pair_of,
)
from ferbl_env.jit import helper, inline
from ferbl_env.rules import CALL, PASS, RANGES

LOW, HIGH, MOVES = 2, 3, 4  # after PASS and CALL
POSITIONS = RANGES["players"][1]

# The scores at which buckets end. They are closer among good hands, where most bets are made.
EDGES = np.array([8, 16, 24, 32, 40, 48, 56, 63, 70, 76, 82, 87, 91, 95, 98, 100]) / 100
BUCKETS = len(EDGES)

AT_ENTRY, ON_TWO_CARDS, ON_FOUR_CARDS, AFTER_EARLY_BETS = range(4)
PRICES = (0.13, 0.22, 0.32)  # those that stand for a cheap, a usual and a dear call
_CHEAP, _DEAR = 0.17, 0.27
_MOST = 2  # of rivals beyond the first, of seats behind, and of bets, that are told apart


class Situation(NamedTuple):
    stage: int
    crowd: int  # rivals beyond the first; at entry, those that have entered
    bets: int  # in this round; at entry, the seats behind
    price: int  # a place in PRICES
    may_raise: int

    @property
    def group(self) -> int:
        """This is the coarser kind of decision by which moves are counted."""
        if self.stage == AT_ENTRY:
            return 0
        return 1 + (_MOST + 1) * (self.stage > ON_TWO_CARDS) + self.bets


_SHAPE = (AFTER_EARLY_BETS + 1, _MOST + 1, _MOST + 1, len(PRICES), 2)
SITUATIONS = [
    each
    for each in itertools.starmap(Situation, np.ndindex(_SHAPE))
    if (each.stage != AT_ENTRY and each.bets) or each[3:] == (0, each.stage != AT_ENTRY)
]
GROUP_OF = np.array([each.group for each in SITUATIONS])
GROUPS = int(GROUP_OF.max()) + 1
_NUMBERS = np.zeros(_SHAPE, np.int64)
_NUMBERS[tuple(np.transpose(SITUATIONS))] = np.arange(len(SITUATIONS))

EARLY, LATE = range(2)  # on two cards, entry included, and on four
MOST_MOVES = 7  # of one position in one round; any later ones are passed over

# A position's moves in one round. Each has a situation, and a bit for each move that it can be.
MOVES_SEEN = np.dtype(
    [
        ("count", np.int16),
        ("situations", np.int16, (MOST_MOVES,)),
        ("moves", np.int16, (MOST_MOVES,)),
    ],
    align=True,
)


@helper
def replay(config: Config, known: State, table: State, seen: Array) -> None:
    """Play a deal's public moves again at `table`, and note them in `seen` [positions, rounds].

    The cards at `table` are stand-ins, since cards never decide who acts.
    """
    carried = known.pot
    for position in range(config.players):
        carried -= known.paid[position]
        seen[position, EARLY].count = seen[position, LATE].count = 0
        for place in range(HAND_SIZE):
            table.cards[position, place] = config.deck[place]
    begin_deal(config, table, known.deal, carried)
    for number in range(known.decisions):
        action = known.actions[number]
        moves = seen[table.actor, LATE if table.phase == BETTING else EARLY]
        if table.phase != FACE_UP and moves.count < MOST_MOVES:
            moves.situations[moves.count] = situation_of(config, table)
            moves.moves[moves.count] = moves_behind(table.legal, action)
            moves.count += 1
        play(config, table, action)


@helper
def play(config: Config, table: State, action: int) -> None:
    """Do as `act`, which is large, and here is compiled once for all its callers."""
    act(config, table, action)


@helper
def situation_of(config: Config, state: State) -> int:
    """Return the place in SITUATIONS of a decision to enter or to bet."""
    if state.phase == ENTRY:
        entered = count(state.live & (1 << state.actor) - 1)
        behind = config.players - 1 - state.actor
        return int(_NUMBERS[AT_ENTRY, min(entered, _MOST), min(behind, _MOST), 0, 0])
    stage = ON_TWO_CARDS
    if state.phase == BETTING:
        stage = (
            AFTER_EARLY_BETS if state.used_slots & (1 << config.early_bets) - 1 else ON_FOUR_CARDS
        )
    owed = state.stake - state.paid[state.actor]
    price = owed / max(state.pot + owed, 1)
    crowd, bets = min(count(state.live) - 2, _MOST), min(state.bets, _MOST)
    dearness = int(price >= _CHEAP) + int(price >= _DEAR)
    return int(_NUMBERS[stage, crowd, bets, dearness, has(state.legal, FIRST_RAISE)])


@inline
def action_for(legal: int, move: int) -> int:
    """Return the legal action that is nearest to a move."""
    if move == PASS and has(legal, PASS):
        return PASS
    if (move <= CALL and has(legal, CALL)) or not has(legal, FIRST_RAISE):
        return CALL
    action = FIRST_RAISE
    while move == HIGH and has(legal, action + 1):
        action += 1
    return action


@helper
def moves_behind(legal: int, action: int) -> int:
    """Return a bit for each move that can have led to `action`. A bet counts by its nearer end."""
    if action > FIRST_RAISE:
        largest = action_for(legal, HIGH)
        action = largest if 2 * action >= FIRST_RAISE + largest else FIRST_RAISE
    moves = 0
    for move in range(MOVES):
        moves |= int(action_for(legal, move) == action) << move
    return moves


@helper
def write_buckets(config: Config, state: State, position: int, rivals: int, out: Ints) -> None:
    """Write the bucket of each level, by its mean chance to beat one of the `rivals`."""
    rivals &= ~(1 << position)
    bucket = 0
    for level in range(len(out)):
        chance = 1.0
        for rival in range(config.players):
            if has(rivals, rival):
                chance *= config.below[shown_pair(state, rival), level + (position < rival)]
        while bucket < BUCKETS - 1 and chance > EDGES[bucket] ** count(rivals):
            bucket += 1
        out[level] = bucket


@inline
def shown_pair(state: State, position: int) -> int:
    low, high = state.up[position, 0], state.up[position, 1]
    return NO_PAIR if low == NO_CARD else pair_of(low, high)


@helper
def face_up_cards(config: Config, known: State) -> int:
    """Return a bit for each card that lies face up."""
    cards = 0
    for position in range(config.players):
        if known.up[position, 0] != NO_CARD:
            cards |= PAIR_MASKS[shown_pair(known, position)]
    return cards
