"""Features that describe the most dangerous rivals one by one, alike at every size of table.

They begin with those of `features` that have no entry for each player. Chances count the hidden
pairs that are left beside the face-up cards. Stored networks depend on all of this.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from ferbl_agents.policies.features import KNOTS, NUM_RAMPS, REST, write_common
from ferbl_agents.policies.observations import (
    NUM_FACE_UP_CHOICES,
    PAIR_MASKS,
    face_up_mask,
    hot_index,
    on_two_cards,
    ones_in,
    order_face_up,
    pair_at,
    two_cards,
)
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.cards import NUM_CARDS, NUM_PAIRS, NUM_SUITS, PAIRS, POINTS, deck
from ferbl_env.core import (
    FACE_UP,
    FIRST_RAISE,
    MAX_LEVELS,
    NO_PAIR,
    Config,
    configure,
    first,
    level_strengths,
    pair_of,
)
from ferbl_env.hands import ranking_table
from ferbl_env.jit import helper, inline, kernel
from ferbl_env.layout import PHASES, VISO
from ferbl_env.rules import FACE_UP_PAIRS, RANGES, Rules

NUM_RIVALS = 3  # that are described one by one
_TOP = 0.85  # the strength from which a hand counts as a strong one
_WORDS = 8  # of 64 bits, in a set of pairs
_POINTS = np.repeat(POINTS, NUM_SUITS)

# Of two face-up cards.
SHOWN_STRENGTH, SUITED, PAIRED, SHOWN_POINTS, TOP_SHARE, SHOWN_FEATURES = range(6)
# Of a rival. Those of its face-up cards follow.
(
    PRESENT,
    BEATS,
    LOG_BEATS,
    EARLY_BETS,
    LATE_BETS,
    LAST_SIZE,
    HAS_MATCHED,
    HAS_CHECKED,
    IS_BEHIND,
    WAS_FORCED,
    RIVAL_FEATURES,
) = range(11)
# Of the table and the hand, after the common features. The rivals follow, and with face-up cards
# one's own pair and then each choice of one, from the weakest to the strongest.
PHASE = REST
PLAYERS, POSITION, ALL_RIVALS, OWING, BETS, IS_LAST_BET, OWN_CHECK, CARRIED, OTHERS_BETS = range(
    PHASE + len(PHASES), PHASE + len(PHASES) + 9
)
LOG_LOSING, WINNING_RAMPS = OTHERS_BETS + 1, OTHERS_BETS + 2
RIVALS = WINNING_RAMPS + NUM_RAMPS
CHOICE_FEATURES = SHOWN_FEATURES + 1  # the last is the hand's rank among those that show the pair


class _Deck(NamedTuple):
    """Sets of pairs, each of which has a bit for every pair in its last axis of _WORDS."""

    from_level: Ints  # [pair, level]: those that make at least this level with the pair
    without: Ints  # [card]: those that do not hold it
    top_level: int


class _Hand(NamedTuple):
    position: int
    level: int  # -1 on two cards
    deck: _Deck
    unseen: Ints  # the set of pairs that a rival may hide
    unshown: Ints  # and of those that the rivals think this seat may hide


class _Scratch(NamedTuple):
    unseen: Ints
    unshown: Ints
    rivals: Floats  # [positions, features of a rival]
    dangers: Floats  # [positions]
    strengths: Floats  # [choices]


def num_rival_features(rules: Rules) -> int:
    own = SHOWN_FEATURES + NUM_RAMPS + NUM_FACE_UP_CHOICES * CHOICE_FEATURES
    return RIVALS + NUM_RIVALS * _rival_width(rules) + own * rules.face_up


def rival_features(rules: Rules, observations: Floats) -> tuple[Floats, Ints]:
    """Return features [B, F], and the action [B, A] that each of a network's outputs stands for.

    The outputs for turning cards up go from the weakest pair to the strongest.
    """
    out = np.zeros((len(observations), num_rival_features(rules)), np.float32)
    actions = np.tile(np.arange(rules.num_actions), (len(out), 1))
    scratch = _Scratch(
        np.empty(_WORDS, np.int64),
        np.empty(_WORDS, np.int64),
        np.empty((RANGES["players"][1], _rival_width(rules)), np.float32),
        np.empty(rules.players),
        np.empty(NUM_FACE_UP_CHOICES),
    )
    _write(configure(rules), rules.can_carry, _deck(rules), observations, scratch, out, actions)
    return out, actions


@functools.lru_cache(maxsize=16)
def _deck(rules: Rules) -> _Deck:
    def as_sets(members: Bools) -> Ints:
        words = np.zeros((*members.shape[:-1], _WORDS * 64), np.bool_)
        words[..., :NUM_PAIRS] = members & np.isin(PAIRS, deck(rules.ranks, rules.suits)).all(
            axis=1
        )
        return np.packbits(words, axis=-1).view(np.int64)

    return _Deck(
        as_sets(ranking_table(rules.ranking).levels[:, None] >= np.arange(MAX_LEVELS)[:, None]),
        as_sets(PAIR_MASKS >> np.arange(NUM_CARDS)[:, None] & 1 == 0),
        int(np.argmax(level_strengths(rules) >= _TOP)),
    )


def _rival_width(rules: Rules) -> int:
    return RIVAL_FEATURES + SHOWN_FEATURES * rules.face_up


@kernel
def _write(
    configs: Array,
    can_carry: bool,
    deck: _Deck,
    observations: Floats,
    scratch: _Scratch,
    features: Floats,
    actions: Ints,
) -> None:
    config = configs[0]
    for row in range(len(features)):
        observation, out = observations[row], features[row]
        hand = _read_hand(config, observation, deck, scratch)
        write_common(config, can_carry, observation, out)
        _write_table(config, observation, hand.position, out)
        _write_rivals(config, observation, hand, scratch, out)
        if config.face_up and hand.level >= 0:
            own = out[RIVALS + NUM_RIVALS * scratch.rivals.shape[1] :]
            if observation[config.offsets.phase + FACE_UP] > 0:
                order = actions[row, FIRST_RAISE + config.max_raise :]
                order_face_up(config, observation, scratch.strengths, order)
                _write_choices(config, observation, hand, order, own[SHOWN_FEATURES + NUM_RAMPS :])
            else:
                pair = pair_at(observation, config.offsets.face_up + hand.position * NUM_CARDS)
                _write_shown(config, pair, hand.unshown, deck, own)
                _write_ramps(_rank_among(pair, hand), own[SHOWN_FEATURES:])


@inline
def _read_hand(config: Config, observation: Floats, deck: _Deck, scratch: _Scratch) -> _Hand:
    at, level = config.offsets, -1
    if not on_two_cards(config, observation):
        early, late = pair_at(observation, at.first_cards), pair_at(observation, at.second_cards)
        level = max(config.levels[early, late], 0)
        if config.face_up:
            shown = face_up_mask(config, observation)
            _write_without(deck, shown, scratch.unshown)
            _write_without(deck, shown | PAIR_MASKS[early] | PAIR_MASKS[late], scratch.unseen)
    position = hot_index(observation, at.position, config.players)
    return _Hand(position, level, deck, scratch.unseen, scratch.unshown)


@inline
def _write_without(deck: _Deck, cards: int, out: Ints) -> None:
    out[:] = -1
    while cards:
        for word in range(_WORDS):
            out[word] &= deck.without[first(cards), word]
        cards &= cards - 1


@inline
def _bits_in(word: int) -> int:
    bits = 0
    while word:  # the compiler turns this loop into one instruction
        word &= word - 1
        bits += 1
    return bits


@helper
def _share_from(deck: _Deck, pair: int, possible: Ints, level: int) -> float:
    """Return the share of the `possible` hidden pairs that make `level` or more with `pair`."""
    high = total = 0
    for word in range(_WORDS):
        high += _bits_in(deck.from_level[pair, level, word] & possible[word])
        total += _bits_in(deck.from_level[pair, 0, word] & possible[word])
    return high / max(total, 1)


@inline
def _rank_among(pair: int, hand: _Hand) -> float:
    """Return the share of the hands that show `pair` which this one beats. A tie is half."""
    at_least = _share_from(hand.deck, pair, hand.unshown, hand.level)
    return 1 - (at_least + _share_from(hand.deck, pair, hand.unshown, hand.level + 1)) / 2


@inline
def _write_ramps(share: float, out: Floats) -> None:
    for ramp in range(NUM_RAMPS):
        climbed = (share - KNOTS[ramp]) / (KNOTS[ramp + 1] - KNOTS[ramp])
        out[ramp] = min(max(climbed, 0), 1) - 0.5


@helper
def _write_shown(config: Config, pair: int, possible: Ints, deck: _Deck, out: Floats) -> None:
    low, high = PAIRS[pair]
    out[SHOWN_STRENGTH] = 6 * (config.pair_chance[pair, 1] - 0.5)
    out[SUITED] = low % NUM_SUITS == high % NUM_SUITS
    out[PAIRED] = low // NUM_SUITS == high // NUM_SUITS
    out[SHOWN_POINTS] = (_POINTS[low] + _POINTS[high] - 19) / 2
    out[TOP_SHARE] = 6 * _share_from(deck, pair, possible, deck.top_level) - 1


@inline
def _write_choices(
    config: Config, observation: Floats, hand: _Hand, order: Ints, out: Floats
) -> None:
    at = config.offsets
    cards = two_cards(observation, at.first_cards) + two_cards(observation, at.second_cards)
    for index in range(NUM_FACE_UP_CHOICES):
        place, other = FACE_UP_PAIRS[order[index] - FIRST_RAISE - config.max_raise]
        pair, written = (
            pair_of(cards[place], cards[other]) % NUM_PAIRS,
            out[index * CHOICE_FEATURES :],
        )
        _write_shown(config, pair, hand.unshown, hand.deck, written)
        written[SHOWN_FEATURES] = 3 * (_rank_among(pair, hand) - 0.5)


@inline
def _round_slots(config: Config, observation: Floats) -> tuple[int, int]:
    """Return the present round's first slot, and how many of its slots hold a bet."""
    early, players = on_two_cards(config, observation), config.players
    opening, size = (0, config.early_bets) if early else (config.early_bets, config.max_raises)
    return opening, ones_in(observation, config.offsets.bettor + opening * players, size * players)


@inline
def _has_checked(config: Config, observation: Floats, position: int, own: int) -> bool:
    opening, bets = _round_slots(config, observation)
    opener = hot_index(
        observation, config.offsets.bettor + opening * config.players, config.players
    )
    return position < (opener if bets else own)


@inline
def _write_table(config: Config, observation: Floats, position: int, out: Floats) -> None:
    at, players = config.offsets, config.players
    for phase in range(len(PHASES)):
        out[PHASE + phase] = observation[at.phase + phase]
    stake, paid = observation[at.paid + position] + observation[at.to_call], 0.0
    for other in range(players):
        paid += observation[at.paid + other]
        owes = observation[at.live + other] > 0 and observation[at.paid + other] < stake
        out[OWING] += (owes and other != position) / 2
    bets = _round_slots(config, observation)[1]
    out[PLAYERS], out[POSITION] = (players - 5) / 2, 2 * position / (players - 1) - 1
    out[ALL_RIVALS] = (ones_in(observation, at.live, players) - 3) / 2
    out[BETS], out[IS_LAST_BET] = bets, bets == config.max_raises
    out[OWN_CHECK] = _has_checked(config, observation, position, position)
    out[CARRIED] = math.log1p(max(observation[at.pot] - paid, 0) / VISO)


@inline
def _write_rivals(
    config: Config, observation: Floats, hand: _Hand, scratch: _Scratch, out: Floats
) -> None:
    """Describe the rival who bet last, then those who bet most, then the likeliest to win."""
    rivals, dangers, winning = scratch.rivals, scratch.dangers, 1.0
    for rival in range(config.players):
        dangers[rival] = -np.inf
        if rival != hand.position and observation[config.offsets.live + rival] > 0:
            described = rivals[rival]
            described[:] = 0
            beats = _describe(config, observation, hand, rival, described)
            bets = 8 * described[LATE_BETS] + described[EARLY_BETS] / 4
            dangers[rival] = 100 * described[LAST_SIZE] + bets + beats - rival / 1000
            winning *= 1 - beats
            out[OTHERS_BETS] += described[EARLY_BETS] + described[LATE_BETS]
    for place in range(min(NUM_RIVALS, config.players)):
        rival = int(np.argmax(dangers))
        if dangers[rival] > -np.inf:
            for feature in range(rivals.shape[1]):
                out[RIVALS + place * rivals.shape[1] + feature] = rivals[rival, feature]
            out[OTHERS_BETS] -= rivals[rival, EARLY_BETS] + rivals[rival, LATE_BETS]
            dangers[rival] = -np.inf
    if hand.level >= 0:
        out[LOG_LOSING] = math.log(1.003 - winning) / 2 + 0.5
        _write_ramps(winning, out[WINNING_RAMPS:])


@inline
def _describe(config: Config, observation: Floats, hand: _Hand, rival: int, out: Floats) -> float:
    """Write a rival's features, and return the chance that its hand is the better one."""
    at, own = config.offsets, hand.position
    out[PRESENT], out[IS_BEHIND] = 1, rival > own
    out[HAS_MATCHED] = (
        observation[at.paid + rival] >= observation[at.paid + own] + observation[at.to_call]
    )
    out[HAS_CHECKED] = _has_checked(config, observation, rival, own)
    out[WAS_FORCED] = rival == 0 or (rival == 1 and observation[at.passed] > 0)
    opening, bets = _round_slots(config, observation)
    for slot in range(config.early_bets + config.max_raises):
        if observation[at.bettor + slot * config.players + rival] > 0:
            size = hot_index(observation, at.bet_size + slot * config.max_raise, config.max_raise)
            weight = (1 + (1 + size) / config.max_raise) / 2
            out[EARLY_BETS if slot < config.early_bets else LATE_BETS] += weight
            out[LAST_SIZE] = weight * (bets > 0 and slot == opening + bets - 1)
    if hand.level < 0:
        return 0.0
    bar, shown = hand.level + (rival > own), at.face_up + rival * NUM_CARDS
    beats = 1.0 - config.below[NO_PAIR, bar]
    if config.face_up and ones_in(observation, shown, NUM_CARDS):
        pair = pair_at(observation, shown)
        beats = _share_from(hand.deck, pair, hand.unseen, bar)
        _write_shown(config, pair, hand.unseen, hand.deck, out[RIVAL_FEATURES:])
    out[BEATS], out[LOG_BEATS] = 4 * beats - 1.5, math.log(max(beats, 0) + 0.003) / 2 + 1
    return float(beats)
