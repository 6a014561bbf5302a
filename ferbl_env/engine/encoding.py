"""Writing a player's observation and mask."""

from ferbl_env.arrays import Bools, Floats
from ferbl_env.cards import NUM_CARDS
from ferbl_env.engine.dealing import pair_of, renamed, suit_names
from ferbl_env.engine.play import to_call
from ferbl_env.engine.records import NO_CARD, NO_PAIR, OVER, TIES_SPLIT, Config, State
from ferbl_env.engine.seats import count, has
from ferbl_env.jit import inline
from ferbl_env.layout import VISO


@inline
def write_observation(config: Config, state: State, position: int, out: Floats) -> None:
    """Fill `out` [D], which holds zeros, with what `position` sees."""
    _write_cards(config, state, position, out)
    _write_chances(config, state, position, out)
    _write_table(config, state, position, out)
    _write_bets(config, state, out)


@inline
def write_mask(legal: int, out: Bools) -> None:
    for action in range(len(out)):
        out[action] = has(legal, action)


@inline
def clear(out: Floats) -> None:
    for index in range(len(out)):
        out[index] = 0


@inline
def _write_cards(config: Config, state: State, position: int, out: Floats) -> None:
    at, names = config.offsets, suit_names(config, state, position)
    out[at.first_cards + renamed(state.cards[position, 0], names)] = 1
    out[at.first_cards + renamed(state.cards[position, 1], names)] = 1
    drawn = has(state.drawn, position)
    out[at.second_cards + renamed(state.cards[position, 2], names)] = drawn
    out[at.second_cards + renamed(state.cards[position, 3], names)] = drawn
    if config.face_up:
        for other in range(config.players):
            if state.up[other, 0] != NO_CARD:
                start = at.face_up + other * NUM_CARDS
                out[start + renamed(state.up[other, 0], names)] = 1
                out[start + renamed(state.up[other, 1], names)] = 1


@inline
def _write_chances(config: Config, state: State, position: int, out: Floats) -> None:
    at, rivals = config.offsets, state.live & ~(1 << position)
    if has(state.drawn, position):
        level = state.level[position]
        out[at.strength] = (config.below[NO_PAIR, level] + config.below[NO_PAIR, level + 1]) / 2
        chance = 1.0
        for rival in range(config.players):
            beats = _chance_to_beat(config, state, position, rival)
            chance *= beats if has(rivals, rival) else 1.0
    else:
        pair = pair_of(state.cards[position, 0], state.cards[position, 1])
        out[at.strength] = config.pair_chance[pair, 1]
        chance = config.pair_chance[pair, count(rivals)]
    out[at.win_chance] = chance * has(state.live, position)


@inline
def _chance_to_beat(config: Config, state: State, position: int, rival: int) -> float:
    """Against a random hand that holds the rival's face-up cards. A split counts as half."""
    shown = NO_PAIR
    if state.up[rival, 0] != NO_CARD:
        shown = pair_of(state.up[rival, 0], state.up[rival, 1])
    level = state.level[position]
    if config.ties == TIES_SPLIT:
        return float(config.below[shown, level] + config.below[shown, level + 1]) / 2
    return float(config.below[shown, level + (position < rival)])


@inline
def _write_table(config: Config, state: State, position: int, out: Floats) -> None:
    at, owed = config.offsets, to_call(state, position)
    out[at.pot] = state.pot * VISO
    out[at.to_call] = owed * VISO
    out[at.price] = owed / max(state.pot + owed, 1)
    out[at.deals_left] = (config.deals - 1 - state.deal) / config.deals
    out[at.position + position] = 1
    if state.phase != OVER:
        out[at.phase + state.phase] = 1
        out[at.to_act + state.actor] = 1
    for other in range(config.players):
        live = has(state.live, other)
        out[at.paid + other] = state.paid[other] * VISO
        out[at.live + other] = live
        out[at.passed + state.passed_at[other] * config.players + other] = 1 - live


@inline
def _write_bets(config: Config, state: State, out: Floats) -> None:
    at = config.offsets
    for slot in range(config.early_bets + config.max_raises):
        # An unused slot writes zeros, which is quicker than a branch that is hard to predict.
        size = state.bet_sizes[slot]
        out[at.bettor + slot * config.players + state.bettors[slot]] = size > 0
        out[at.bet_size + slot * config.max_raise + max(size - 1, 0)] = size > 0
