"""Features of what all seats can see, alike at every size of table, and the player's holding.

A holding is the class of two cards or the level of four. Stored networks depend on all of this.
"""

import math
from typing import NamedTuple

import numpy as np

from ferbl_agents.policies.hidden_pairs import (
    EVEN_RANGES,
    STRENGTHS,
    WORDS,
    Board,
    PairSets,
    ShownRanges,
    chance_of_reaching,
    pair_sets,
    write_unseen,
)
from ferbl_agents.policies.observations import (
    NUM_FACE_UP_CHOICES,
    hot_index,
    on_two_cards,
    ones_in,
    pair_at,
    position_in,
    shown_by,
    two_cards,
    visos,
)
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_env.arrays import Array, Floats, Ints
from ferbl_env.cards import NUM_PAIRS, NUM_SUITS, PAIRS, POINTS
from ferbl_env.core import BETTING, ENTRY, FACE_UP, MAX_LEVELS, Config, configure, pair_of
from ferbl_env.jit import helper, inline, threaded_kernel
from ferbl_env.layout import PHASES, VISO
from ferbl_env.rules import FACE_UP_PAIRS, Rules

WIDTH = MAX_LEVELS  # holdings of either kind; the classes of two cards come first
NUM_RIVALS = 3  # that are described one by one

# Two cards are of one suit, of one rank or of neither, and each is low, a ten-pointer or an ace.
_SUITS, _RANKS = PAIRS % NUM_SUITS, PAIRS // NUM_SUITS
ONE_SUIT, ONE_RANK = 1, 2
SHAPES = ONE_SUIT * (np.ptp(_SUITS, axis=1) == 0) + ONE_RANK * (np.ptp(_RANKS, axis=1) == 0)
_PAIR_POINTS = np.sort(np.array(POINTS)[_RANKS], axis=1)
_HEIGHTS = np.sign(_PAIR_POINTS - 10) + 1
PAIR_TYPES = np.unique(np.column_stack([SHAPES, _HEIGHTS]), axis=0, return_inverse=True)[1]
NUM_PAIR_TYPES = int(PAIR_TYPES.max()) + 1

# Of the table. The number of bets in the round and the size of each bet follow, as ones and zeros.
PLAYERS, LIVE, ENTERED, WAITING, IS_LAST, POT, PRICE, OWED, CARRIED, HAS_CARRIED = range(10)
IS_LAST_DEAL, PHASE = HAS_CARRIED + 1, HAS_CARRIED + 2
BETS = PHASE + len(PHASES)
# Of a seat. The bets that it made follow, and then its face-up cards.
PRESENT, POSITION, IS_BEHIND, IS_FIRST, OWES, CHECKED_EARLY, CHECKED_LATE, BET_LAST, MADE = range(9)
# Of two face-up cards. The chance of each of STRENGTHS follows.
SUITED, PAIRED, LOW_POINTS, HIGH_POINTS, HAS_ACE, CHANCES = range(6)
_SHOWN_WIDTH = CHANCES + len(STRENGTHS)
_TOP_CHANCE = CHANCES + 2


class PublicFeatures(NamedTuple):
    features: Floats  # [B, F]
    holdings: Ints  # [B]
    choices: Ints  # [B, 6]: the type of each pair that may now be turned up
    rivals: Ints  # [B]: the position of the most dangerous


class _Scratch(NamedTuple):
    unseen: Ints  # the set of pairs that may be hidden
    seats: Floats  # [positions, features of a seat]
    dangers: Floats  # [positions]


def num_public_features(rules: Rules) -> int:
    """They describe the table, the player, some rivals, and the sum of all rivals."""
    bets = rules.early_bets + rules.max_raises
    table = BETS + rules.max_raises + 1 + bets * rules.max_raise
    return table + (NUM_RIVALS + 2) * _seat_width(rules)


def public_features(
    rules: Rules, observations: Floats, ranges: ShownRanges = EVEN_RANGES
) -> PublicFeatures:
    count = len(observations)
    out = PublicFeatures(
        np.zeros((count, num_public_features(rules)), np.float32),
        np.empty(count, np.int64),
        np.zeros((count, NUM_FACE_UP_CHOICES), np.int64),
        np.zeros(count, np.int64),
    )
    scratch = _Scratch(
        np.empty(WORDS, np.int64),
        np.empty((rules.players, _seat_width(rules)), np.float32),
        np.empty(rules.players),
    )
    sets, class_of_pair = pair_sets(rules), hand_classes(rules).class_of_pair
    _write(configure(rules), sets, class_of_pair, ranges, observations, scratch, out)
    return out


def _seat_width(rules: Rules) -> int:
    return MADE + rules.early_bets + rules.max_raises + _SHOWN_WIDTH * rules.face_up


@threaded_kernel
def _write(
    configs: Array,
    sets: PairSets,
    class_of_pair: Ints,
    ranges: ShownRanges,
    observations: Floats,
    scratch: _Scratch,
    out: PublicFeatures,
) -> None:
    config = configs[0]
    at = config.offsets
    for row in range(len(observations)):
        observation, features = observations[row], out.features[row]
        position, early = position_in(config, observation), pair_at(observation, at.first_cards)
        if on_two_cards(config, observation):
            out.holdings[row] = class_of_pair[early]
        else:
            level = config.levels[early, pair_at(observation, at.second_cards)]
            out.holdings[row] = WIDTH + max(level, 0)
        if observation[at.phase + FACE_UP] > 0:
            _write_choices(config, observation, out.choices[row])
            continue
        size = 1
        if config.face_up and observation[at.phase + BETTING] > 0:
            size = write_unseen(config, sets, observation, scratch.unseen)
        board = Board(sets, scratch.unseen, size, ranges, row)
        _describe_seats(config, observation, position, board, scratch)
        _write_table(config, observation, position, scratch.seats, features)
        scratch.dangers[position] = -np.inf
        out.rivals[row] = np.argmax(scratch.dangers)
        _write_seats(position, scratch, features[-(NUM_RIVALS + 2) * scratch.seats.shape[1] :])


@inline
def _write_choices(config: Config, observation: Floats, out: Ints) -> None:
    at = config.offsets
    cards = two_cards(observation, at.first_cards) + two_cards(observation, at.second_cards)
    for choice in range(NUM_FACE_UP_CHOICES):
        place, other = FACE_UP_PAIRS[choice]
        out[choice] = PAIR_TYPES[pair_of(cards[place], cards[other]) % NUM_PAIRS]


@inline
def _round_slots(config: Config, observation: Floats) -> tuple[int, int]:
    """Return the present round's first slot, and how many of its slots hold a bet."""
    early, players = on_two_cards(config, observation), config.players
    opening, size = (0, config.early_bets) if early else (config.early_bets, config.max_raises)
    return opening, ones_in(observation, config.offsets.bettor + opening * players, size * players)


@inline
def _opener(config: Config, observation: Floats, slot: int, otherwise: int) -> int:
    """Return who made the bet in `slot`. All live seats before that one have checked."""
    start = config.offsets.bettor + slot * config.players
    if ones_in(observation, start, config.players):
        return hot_index(observation, start, config.players)
    return otherwise


@inline
def _describe_seats(
    config: Config, observation: Floats, position: int, board: Board, scratch: _Scratch
) -> None:
    at, players, slots = config.offsets, config.players, config.early_bets + config.max_raises
    is_late = observation[at.phase + BETTING] > 0
    opening, bets = _round_slots(config, observation)
    early_opener = _opener(config, observation, 0, players if is_late else position)
    late_opener = _opener(config, observation, config.early_bets, position * is_late)
    stake = observation[at.paid + position] + observation[at.to_call]
    for seat in range(players):
        out = scratch.seats[seat]
        out[:], scratch.dangers[seat] = 0, -np.inf
        if observation[at.live + seat] == 0:
            continue
        out[PRESENT], out[POSITION] = 1, (players - 1 - seat) / 2 - 1
        out[IS_BEHIND], out[IS_FIRST] = seat > position, seat == 0
        out[OWES] = observation[at.paid + seat] < stake
        out[CHECKED_EARLY] = seat < early_opener and observation[at.phase + ENTRY] == 0
        out[CHECKED_LATE], danger = seat < late_opener, 0.0
        for slot in range(slots):
            out[MADE + slot] = observation[at.bettor + slot * players + seat]
            danger += out[MADE + slot] * (1 + slot) * (1 + 3 * (slot >= config.early_bets))
        out[BET_LAST] = bets > 0 and out[MADE + opening + bets - 1] > 0
        if config.face_up and is_late:
            shown = out[MADE + slots :]
            _write_shown(board, seat, shown_by(config, observation, seat), shown)
            danger += shown[_TOP_CHANCE] / 8
        scratch.dangers[seat] = danger + 1000 * out[BET_LAST] - (seat - position) % players / 1000


@helper
def _write_shown(board: Board, seat: int, pair: int, out: Floats) -> None:
    low, high = _PAIR_POINTS[pair]
    out[SUITED], out[PAIRED] = SHAPES[pair] == ONE_SUIT, SHAPES[pair] == ONE_RANK
    out[LOW_POINTS], out[HIGH_POINTS], out[HAS_ACE] = (low - 9) / 2, (high - 10) / 2, high > 10
    for index in range(len(STRENGTHS)):
        chance = chance_of_reaching(board, seat, pair, board.sets.bars[index])
        out[CHANCES + index] = 4 * (math.sqrt(chance) - math.sqrt(1 - STRENGTHS[index]))


@inline
def _write_table(
    config: Config, observation: Floats, position: int, seats: Floats, out: Floats
) -> None:
    at, players = config.offsets, config.players
    bets, paid, waiting = _round_slots(config, observation)[1], 0.0, 0.0
    for seat in range(players):
        paid += observation[at.paid + seat]
        waiting += seats[seat, OWES if bets else IS_BEHIND] * (seat != position)
    carried = max(observation[at.pot] - paid, 0) / VISO
    out[PLAYERS], out[LIVE] = (players - 5) / 2, (ones_in(observation, at.live, players) - 3) / 1.5
    out[ENTERED] = (players - ones_in(observation, at.passed, players) - 4) / 2
    out[WAITING], out[IS_LAST] = waiting / 2, waiting == 0
    out[POT] = 2 * math.log(max(visos(observation, at.pot), 1) / 8)
    out[PRICE] = 6 * observation[at.price]
    out[OWED] = visos(observation, at.to_call) / 3
    out[CARRIED], out[HAS_CARRIED] = math.log1p(carried), carried > 0
    out[IS_LAST_DEAL] = config.deals > 1 and observation[at.deals_left] == 0
    for phase in range(len(PHASES)):
        out[PHASE + phase] = observation[at.phase + phase]
    out[BETS + min(bets, config.max_raises)] = 1
    sizes = out[BETS + config.max_raises + 1 :]
    for index in range(at.face_up - at.bet_size):
        sizes[index] = observation[at.bet_size + index]


@inline
def _write_seats(position: int, scratch: _Scratch, out: Floats) -> None:
    """Rivals go in order of danger: who bet last, who bet most, and who shows the best cards."""
    seats, dangers, width = scratch.seats, scratch.dangers, scratch.seats.shape[1]
    for feature in range(width):
        out[feature] = seats[position, feature]
    for place in range(len(seats)):
        rival = np.argmax(dangers)
        if dangers[rival] == -np.inf:
            break
        dangers[rival] = -np.inf
        for feature in range(width):
            out[width + feature] += seats[rival, feature] / 2
            if place < NUM_RIVALS:
                out[(2 + place) * width + feature] = seats[rival, feature]
