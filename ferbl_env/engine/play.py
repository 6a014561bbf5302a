"""The course of a deal: the betting steps by its table, and the cards follow."""

import numpy as np

from ferbl_env.engine.automaton import BEFORE_DEAL
from ferbl_env.engine.betting import FACE_UP, OVER
from ferbl_env.engine.dealing import listed_card, rank_hands, suit_order, turn_up
from ferbl_env.engine.marks import mark
from ferbl_env.engine.records import MARK_WORDS, MAX_PLAYERS, NO_CARD, Config, Edge, State
from ferbl_env.engine.seats import has
from ferbl_env.engine.settling import pay, settle
from ferbl_env.jit import inline, unsigned
from ferbl_env.rules import CALL, FACE_UP_PAIRS, PASS

FIRST_RAISE = CALL + 1
_PLACES = np.array(FACE_UP_PAIRS)  # since a tuple is indexed by branches


@inline
def begin_deal(config: Config, state: State, deal: int, carried: int) -> None:
    """Start deal number `deal` on the cards that lie in `state`."""
    state.deal = deal
    state.first_seat = deal % config.players if deal else 0  # spares most games a division
    state.carried = carried
    state.pot = carried + config.ante * config.players
    state.stake = config.first_stake
    state.drawn = state.winners = state.share = state.decisions = state.used_slots = 0
    state.largest_bet, state.up_order = 1, 0
    ante = config.ante
    for position in range(MAX_PLAYERS):
        state.paid[position] = ante
        state.up[position, 0] = state.up[position, 1] = NO_CARD
    for word in range(MARK_WORDS):
        state.marks[word] = 0
    if _follow(config, state, config.edges[BEFORE_DEAL, CALL]):
        rank_hands(config, state)


@inline
def act(config: Config, state: State, action: int) -> None:
    """Apply a legal action of the player to act."""
    if state.phase == FACE_UP:
        show_cards(config, state, action)
    if advance(config, state, action):
        rank_hands(config, state)
    if state.phase == OVER:
        settle(config, state)


@inline
def advance(config: Config, state: State, action: int) -> bool:
    """Do the part of `act` that needs no cards, and return whether the players drew.

    It has no branch, since a processor cannot foresee the moves.
    """
    at, size = config.offsets, config.sizes[unsigned(action)]
    edge, is_raise = config.edges[state.node, config.moves[unsigned(action)]], int(size > 0)
    mark(config, state, at.passed + edge.mark, edge.is_marked)
    mark(config, state, at.bet_size + edge.slot * config.max_raise + size - 1, is_raise)
    state.used_slots |= is_raise << edge.slot
    state.largest_bet = max(state.largest_bet, size)
    state.stake += size
    state.actions[unsigned(state.decisions)] = action
    state.decisions += 1
    return _follow(config, state, edge)


@inline
def _follow(config: Config, state: State, edge: Edge) -> bool:
    node, drew = config.nodes[edge.node], edge.drew
    legal = config.legal[unsigned(state.largest_bet), node.moves]
    copied = node.phase, node.actor, node.bets, node.bettor, node.outcome, node.live
    state.node, state.legal = edge.node, legal
    state.phase, state.actor, state.bets, state.bettor, state.outcome, state.live = copied
    state.drawn |= state.live * drew
    pay(state, edge.payer, (state.stake - state.paid[edge.payer]) * edge.pays)
    return bool(drew)


@inline
def show_cards(config: Config, state: State, action: int) -> None:
    """Turn up the two cards that an action of the player to act stands for."""
    position = state.actor
    order = suit_order(state, position)
    place, other_place = _PLACES[unsigned(action - FIRST_RAISE - config.max_raise)]
    card = listed_card(state, position, order, place)
    turn_up(state, position, card, listed_card(state, position, order, other_place))


@inline
def to_call(state: State, position: int) -> int:
    """Return what staying in costs a position now, in visos."""
    in_play = has(state.live, position) & (state.phase != OVER)
    return int((state.stake - state.paid[unsigned(position)]) * in_play)


@inline
def action_turning_up(config: Config, state: State, card: int, other: int) -> int:
    """Return the action by which the player to act shows two cards, or PASS if it lacks one."""
    order, action = suit_order(state, state.actor), PASS
    for choice, (place, other_place) in enumerate(FACE_UP_PAIRS):
        one = listed_card(state, state.actor, order, place)
        two = listed_card(state, state.actor, order, other_place)
        if min(one, two) == min(card, other) and max(one, two) == max(card, other):
            action = FIRST_RAISE + config.max_raise + choice
    return action
