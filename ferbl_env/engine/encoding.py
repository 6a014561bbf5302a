"""Writing a player's observation and mask.

This is the hottest code. Each function reads what it needs before it writes, because the
compiler must assume that a write to `out` changes the records. Branches go by the rules and not
by the play, which a processor cannot foresee. A loop with a fixed count and a `break` unrolls,
without the overhead of a long one.
"""

import math
from typing import Any

import numpy as np

from ferbl_env.arrays import Bools, Floats
from ferbl_env.cards import NUM_CARDS
from ferbl_env.engine.betting import OVER
from ferbl_env.engine.dealing import PAIRS_OF, pair_at, suit_order
from ferbl_env.engine.play import to_call
from ferbl_env.engine.records import (
    MARK_WORDS,
    MAX_ACTIONS,
    MAX_PLAYERS,
    NO_CARD,
    NO_PAIR,
    TIES_SPLIT,
    Config,
    State,
)
from ferbl_env.engine.seats import count, has
from ferbl_env.engine.suits import ORDERS, RENAMED
from ferbl_env.engine.vectors import FLAG_LANES, FLOAT_LANES, write_bits
from ferbl_env.jit import inline, unsigned
from ferbl_env.layout import VISO, observation_layout

# These fields come first, so they lie in the same place under all rules.
_FIXED = observation_layout("czech")
FIRST_CARDS, SECOND_CARDS = _FIXED.first_cards.start, _FIXED.second_cards.start
STRENGTH, WIN_CHANCE = _FIXED.strength.start, _FIXED.win_chance.start
POT, TO_CALL, PRICE = _FIXED.pot.start, _FIXED.to_call.start, _FIXED.price.start
DEALS_LEFT, PAID = _FIXED.deals_left.start, _FIXED.paid.start
_VISO = np.float32(VISO)
_CARD_BITS = np.ascontiguousarray(np.pad(np.uint32(1) << RENAMED, [(0, 0), (-NO_CARD, 0)]))
# By a pair's higher card, from NO_CARD on: what gives the pair's number with the lower one added.
_FIRST_PAIRS = np.array([NO_PAIR - NO_CARD, *(math.comb(card, 2) for card in range(NUM_CARDS))])


@inline
def write_observation(config: Config, state: State, position: int, out: Floats) -> None:
    """Fill `out` [D] with what `position` sees."""
    _write_betting(config, state, position, out)  # first, since it spills into earlier fields
    _write_amounts(config, state, position, out)
    if has(state.drawn, position):
        _write_four_cards(config, state, position, out)
    else:
        _write_two_cards(config, state, position, out)


@inline
def write_mask(legal: int, out: Bools) -> None:
    last = len(out) - FLAG_LANES
    if last < 0:
        for action in range(len(out)):
            out[action] = has(legal, action)
        return
    write_bits(out, last, legal >> last)
    for start in range(0, MAX_ACTIONS, FLAG_LANES):
        if start >= last:
            break
        write_bits(out, start, legal >> start)


@inline
def clear(out: Any) -> None:
    for index in range(len(out)):
        out[index] = 0


@inline
def _write_betting(config: Config, state: State, position: int, out: Floats) -> None:
    """Write the fields from `live` to `bet_size`."""
    start, players = config.first_mark, config.players
    turn = (1 << state.actor | 1 << 2 * players + state.phase) if state.phase != OVER else 0
    # These are `live`, `to_act`, `position` and `phase`, which follow each other.
    now = state.live | (turn | 1 << players + position) << players
    now <<= config.offsets.live - start
    for word in range(MARK_WORDS):
        write_bits(out, start + word * FLOAT_LANES, np.int64(state.marks[word]) | now)
        now >>= FLOAT_LANES
        if word + 1 == config.mark_words:
            break


@inline
def _write_amounts(config: Config, state: State, position: int, out: Floats) -> None:
    pot, owed, players = state.pot, to_call(state, position), config.players
    out[POT], out[TO_CALL] = np.float32(pot) * _VISO, np.float32(owed) * _VISO
    out[PRICE] = owed / max(pot + owed, 1)
    out[DEALS_LEFT] = (config.deals - 1 - state.deal) / config.deals if config.deals > 1 else 0
    for other in range(MAX_PLAYERS):
        if other == players:
            break
        out[PAID + other] = np.float32(state.paid[other]) * _VISO


@inline
def _write_two_cards(config: Config, state: State, position: int, out: Floats) -> None:
    cards, rivals = pair_at(state, position, 0), state.live & ~(1 << position)
    chances = config.pair_chance[PAIRS_OF[cards]]
    out[STRENGTH], out[WIN_CHANCE] = chances[1], chances[unsigned(count(rivals))]
    if rivals == state.live:
        out[WIN_CHANCE] = 0
    write_bits(out, SECOND_CARDS, 0)
    if config.face_up:
        order = suit_order(state, position)
        write_bits(out, FIRST_CARDS, _bits_of(cards, order))
        _write_face_up_cards(config, state, order, out)
    else:
        write_bits(out, FIRST_CARDS, _bits_of(cards, ORDERS[cards]))


@inline
def _write_four_cards(config: Config, state: State, position: int, out: Floats) -> None:
    order, level = suit_order(state, position), state.level[unsigned(position)]
    first_pair, second_pair = pair_at(state, position, 0), pair_at(state, position, 2)
    out[STRENGTH] = level_strength(config, level)
    out[WIN_CHANCE] = (
        _win_chance(config, state, level, position) if has(state.live, position) else 0
    )
    write_bits(out, FIRST_CARDS, _bits_of(first_pair, order))
    write_bits(out, SECOND_CARDS, _bits_of(second_pair, order))
    if config.face_up:
        _write_face_up_cards(config, state, order, out)


@inline
def _write_face_up_cards(config: Config, state: State, order: int, out: Floats) -> None:
    start, players = config.offsets.face_up, config.players
    for other in range(MAX_PLAYERS):
        if other == players:
            break
        shown = state.up[other, 0], state.up[other, 1]
        write_bits(out, start + other * NUM_CARDS, _bits_of(shown, order))


@inline
def _bits_of(cards: tuple[int, int], order: int) -> int:
    """Return a bit for each of two cards, by its canonical name. NO_CARD has none."""
    bits = _CARD_BITS[unsigned(order)]
    one, other = int(np.int64(cards[0])), int(np.int64(cards[1]))
    return int(bits[unsigned(one + 1)] | bits[unsigned(other + 1)])


@inline
def _win_chance(config: Config, state: State, level: int, position: int) -> float:
    """Return the chance that four cards of `level` beat all live rivals."""
    rivals = state.live & ~(1 << position)
    if not config.face_up:
        earlier, later = count(rivals & (1 << position) - 1), count(rivals >> position)
        return float(config.level_chance[unsigned(level), unsigned(earlier), unsigned(later)])
    chance = 1.0
    for rival in range(MAX_PLAYERS):
        if rival == config.players:
            break
        # No chance is above 1, so a seat that is not a rival gives the factor 1.
        chance *= max(
            _chance_to_beat(config, state, level, position, rival), 1 - has(rivals, rival)
        )
    return chance


@inline
def level_strength(config: Config, level: int) -> float:
    """Return the chance that a hand of `level` beats one unknown hand. A tie counts as half."""
    return _beaten_or_half(config, NO_PAIR, level)


@inline
def _beaten_or_half(config: Config, shown: int, level: int) -> float:
    row = unsigned(shown)
    return float(config.below[row, unsigned(level)] + config.below[row, unsigned(level + 1)]) / 2


@inline
def _chance_to_beat(config: Config, state: State, level: int, position: int, rival: int) -> float:
    """Return the chance to beat a random hand with the rival's face-up cards. A split is half."""
    shown = _FIRST_PAIRS[unsigned(state.up[rival, 1] - NO_CARD)] + state.up[rival, 0]
    if config.ties == TIES_SPLIT:
        return _beaten_or_half(config, shown, level)
    return float(config.below[unsigned(shown), unsigned(level + (position < rival))])
