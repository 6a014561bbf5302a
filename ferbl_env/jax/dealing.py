"""Shuffling, the levels of hands, and the order in which a player sees its cards.

A hand is one number, with a byte for each card, since XLA is slow at short rows of a batch.
"""

import functools
import operator
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ferbl_env.cards import HAND_SIZE, deck
from ferbl_env.engine.suits import DECIDED, ORDERS, RENAMED, SHOWN_ORDERS
from ferbl_env.jax.lookups import Lookups, look_up
from ferbl_env.rules import Rules

Pair = tuple[Array, Array]

_BYTE, _HALF = 8, 16  # bits of a word


def shuffled(rules: Rules, key: Array) -> Array:
    """Return each position's hand. Cards are taken one by one from a deck of bits."""
    cards = deck(rules.ranks, rules.suits)
    places = _places(key, len(cards), HAND_SIZE * rules.players)
    last, decks = lax.scan(_without, jnp.uint32(sum(1 << card for card in cards)), places)
    taken = decks ^ jnp.append(decks[1:], last)
    dealt = lax.population_count(taken - 1).astype(jnp.int32)
    return packed([dealt[place::HAND_SIZE] for place in range(HAND_SIZE)])


def _places(key: Array, size: int, count: int) -> Array:
    """Return the place of each card among those that are left when it is dealt.

    Two cards share one random word, so each chance is right to a part in four million.
    """
    left = (size - np.arange(count)).astype(np.uint32).reshape(-1, 2)
    words = jax.random.bits(key, (len(left), 1), jnp.uint32)
    words *= np.column_stack([np.ones_like(left[:, 0]), left[:, 0]])  # what the first card leaves
    high, low = words >> _HALF, words & (1 << _HALF) - 1
    return (high * left + (low * left >> _HALF) >> _HALF).ravel()  # the top of the 64-bit product


def _without(cards: Array, place: Array) -> tuple[Array, Array]:
    """Return the bits `cards` without the one at `place` among them, and then as they were."""
    bit = jnp.uint32(1)
    for width in (16, 8, 4, 2, 1):  # a binary search over the 32 bits
        bit = jnp.where(
            lax.population_count(cards & (bit << width) - 1) <= place, bit << width, bit
        )
    return cards ^ bit, cards


def packed(cards: Sequence[Array]) -> Array:
    return functools.reduce(operator.or_, (card << _BYTE * at for at, card in enumerate(cards)))


def pairs_in(hand: Array) -> tuple[Pair, Pair]:
    a, b, c, d = (hand >> _BYTE * place & (1 << _BYTE) - 1 for place in range(HAND_SIZE))
    return (a, b), (c, d)


def number_of(pair: Pair) -> Array:
    """Return the row of `PAIRS` that holds `pair`."""
    low, high = jnp.minimum(*pair), jnp.maximum(*pair)
    return (high * (high - 1) >> 1) + low


def level_of(lookups: Lookups, hand: Array) -> Array:
    return look_up(lookups.levels, *map(number_of, pairs_in(hand)))


def suit_order(hand: Array, has_drawn: Array, up_order: Array) -> Array:
    """Return the order of the suits that the holder of `hand` sees."""
    first, second = pairs_in(hand)
    return _refined(first, jnp.where(has_drawn, _refined(second, up_order), up_order))


def order_after_showing(position: Array, pair: Pair, up_order: Array) -> Array:
    return look_up(SHOWN_ORDERS, position, *pair) | up_order & ~look_up(DECIDED, *pair)


def renamed(card: Array, order: Array) -> Array:
    return look_up(RENAMED, order, card)


def listed(hand: Array, order: Array, place: Array) -> Array:
    """Return the card at `place` in a view, which orders each pair as observations do."""
    one, other = pairs_in(hand >> _BYTE * (place & ~1))[0]
    return jnp.where((renamed(one, order) < renamed(other, order)) == (place & 1), other, one)


def _refined(pair: Pair, order: Array) -> Array:
    """Return the order that `pair` gives, and `order` between the suits that it leaves equal."""
    return look_up(ORDERS, *pair) | order & ~look_up(DECIDED, *pair)
