"""The course of one deal, as pure functions. The betting steps by the engine's table."""

import math
from types import SimpleNamespace
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ferbl_env.engine.automaton import BEFORE_DEAL
from ferbl_env.engine.betting import CARRIED, FACE_UP, OVER, first_stake
from ferbl_env.jax import dealing
from ferbl_env.jax.lookups import Lookups, look_up
from ferbl_env.layout import PASSED_AT_ENTRY, observation_layout
from ferbl_env.rules import CALL, FACE_UP_PAIRS

WORD = 32  # bits


class Deal(NamedTuple):
    """The state of a deal, where players are known by position."""

    number: Array
    node: Array  # of the automaton
    pot: Array
    stake: Array  # what a player must have paid to stay in
    largest_bet: Array
    drawn: Array  # a bit for each position that got four cards
    up_order: Array  # of the suits, by the face-up cards
    paid: Array  # [positions]
    hands: Array  # [positions]
    up: Array  # [positions]: a hand of two cards, or 0. It is empty if no cards are turned up.
    marks: Array  # [words]: a bit for each of the observation's entries from `passed` to `bet_size`


def begin_deal(lookups: Lookups, hands: Array, number: Array, carried: Array) -> Deal:
    rules, layout, zero = lookups.rules, observation_layout(lookups.rules), jnp.int32(0)
    deal = Deal(
        number=number,
        node=zero,
        pot=carried + rules.players * rules.ante,
        stake=jnp.int32(first_stake(rules)),
        largest_bet=jnp.int32(1),
        drawn=zero,
        up_order=zero,
        paid=jnp.full(rules.players, rules.ante, jnp.int32),
        hands=hands,
        up=jnp.zeros(rules.players * rules.face_up, jnp.int32),
        marks=jnp.zeros(math.ceil((layout.bet_size.stop - layout.passed.start) / WORD), jnp.int32),
    )
    return _followed(lookups, deal, lookups.edge(BEFORE_DEAL, CALL))


def legal_actions(lookups: Lookups, deal: Deal) -> Array:
    """Return a bit for each legal action."""
    return look_up(lookups.legal, deal.largest_bet, lookups.node(deal.node).moves)


def act(lookups: Lookups, deal: Deal, action: Array) -> Deal:
    """Return the deal after a legal action of the player to act."""
    rules, layout = lookups.rules, observation_layout(lookups.rules)
    if rules.face_up:
        deal = _with_cards_shown(lookups, deal, action)
    edge, size = (
        lookups.edge(deal.node, look_up(lookups.moves, action)),
        look_up(lookups.sizes, action),
    )
    size_mark = layout.bet_size.start - layout.passed.start + edge.slot * rules.max_raise + size - 1
    marks = _marked(_marked(deal.marks, edge.mark, edge.is_marked), size_mark, jnp.minimum(size, 1))
    largest_bet = jnp.maximum(deal.largest_bet, size)
    deal = deal._replace(stake=deal.stake + size, largest_bet=largest_bet, marks=marks)
    deal = _followed(lookups, deal, edge)
    return _with_penalties(lookups, deal) if rules.can_carry else deal


def takings(lookups: Lookups, deal: Deal) -> tuple[Array, Array]:
    """Return what each position takes from the pot of a deal that is over, and what is left."""
    rules, node = lookups.rules, lookups.node(deal.node)
    best, winners = jnp.int32(-1), jnp.int32(0)
    for position in range(rules.players):
        level = dealing.level_of(lookups, deal.hands[position])
        level = jnp.where(node.live >> position & 1, level, -1)
        shares = (level == best) & (rules.ties == "split")
        winners = jnp.where(level > best, 1 << position, winners | shares << position)
        best = jnp.maximum(best, level)
    count = lax.population_count(winners)
    share = jnp.where(
        node.outcome == CARRIED, 0, deal.pot // count if rules.ties == "split" else deal.pot
    )
    return share * as_flags(winners, rules.players), deal.pot - share * count


def of_position(values: Array, position: Array) -> Array:
    """Return `values[position]`, which XLA would look up more slowly."""
    return lax.select_n(jnp.maximum(position, 0), *values)


def as_flags(bits: Array, count: int) -> Array:
    return bits >> np.arange(count, dtype=np.int32) & 1 > 0


def _marked(marks: Array, entry: Array, value: Array) -> Array:
    bit = value << (entry & WORD - 1)
    return marks | jnp.where(np.arange(len(marks)) == entry // WORD, bit, 0)


def _followed(lookups: Lookups, deal: Deal, edge: SimpleNamespace) -> Deal:
    payment = (deal.stake - of_position(deal.paid, edge.payer)) * edge.pays
    return deal._replace(
        node=edge.node,
        pot=deal.pot + payment,
        paid=deal.paid + payment * (np.arange(lookups.rules.players) == edge.payer),
        drawn=deal.drawn | lookups.node(edge.node).live * edge.drew,
    )


def _with_penalties(lookups: Lookups, deal: Deal) -> Deal:
    players, node = lookups.rules.players, lookups.node(deal.node)
    passed = deal.marks[0] >> PASSED_AT_ENTRY * players & (1 << players) - 1
    payers = jnp.where((node.phase == OVER) & (node.outcome == CARRIED), passed, 0)
    pot = deal.pot + lax.population_count(payers)
    return deal._replace(pot=pot, paid=deal.paid + as_flags(payers, players))


def _with_cards_shown(lookups: Lookups, deal: Deal, action: Array) -> Deal:
    node = lookups.node(deal.node)
    hand, shows = of_position(deal.hands, node.actor), node.phase == FACE_UP
    order = dealing.suit_order(hand, shows, deal.up_order)
    choice = jnp.maximum(action - lookups.rules.num_actions + len(FACE_UP_PAIRS), 0)
    places = look_up(np.array(FACE_UP_PAIRS, np.int32), choice)
    pair = dealing.listed(hand, order, places[0]), dealing.listed(hand, order, places[1])
    up_order = dealing.order_after_showing(jnp.maximum(node.actor, 0), pair, deal.up_order)
    is_shown = shows & (np.arange(lookups.rules.players) == node.actor)
    return deal._replace(
        up=jnp.where(is_shown, dealing.packed(pair), deal.up),
        up_order=jnp.where(shows, up_order, deal.up_order),
    )
