"""Dealing the rivals' cards from their ranges, and counting the hands that the rest can make."""

import functools
import math
from typing import NamedTuple

import numpy as np

from ferbl_agents.tree.hand_classes import HandClasses, renamed_cards
from ferbl_env.arrays import Array, Floats, Ints
from ferbl_env.cards import HAND_SIZE, NUM_CARDS, NUM_RANKS, NUM_SUITS, PAIRS, deck
from ferbl_env.core import FRACTION_BITS, GAMMA, fraction, has, pair_of, weighted_choice
from ferbl_env.jit import helper, inline, unsigned
from ferbl_env.rules import Rules

_ALL_RANKS = (1 << NUM_RANKS) - 1
_HAND_COUNTS = np.array([math.comb(cards, HAND_SIZE) for cards in range(NUM_CARDS + 1)])


class Dealer(NamedTuple):
    """Deals for the rivals of one position. A rival that passed on two cards gets only those."""

    order: Ints  # the rivals, in the order in which they are dealt to
    drawn: int  # a bit for each position that holds four cards
    pair_weights: Floats  # [positions, card, card]: each position's range on two cards
    deck: Floats  # [NUM_CARDS]: 1 for each card of the deck
    class_of_pairs: Ints
    level_columns: Ints
    suit_ranks: Array  # [NUM_SUITS, C]: the ranks that each hand class holds in a suit, as bits
    stream: Array  # [1]
    # What the last deal gave:
    free: Floats  # [NUM_CARDS]: 1 for each card that nobody holds
    first_pairs: Ints  # [positions]
    hands: Ints  # [positions]: the class of each rival that drew
    levels: Ints  # [positions]: and its place among the levels
    counts: Array  # [C]: the renamings of suits that put each class within the free cards
    weights: Floats  # [NUM_CARDS]


def new_dealer(
    rules: Rules, classes: HandClasses, pair_ranges: Floats, drawn: int, position: int, seed: Array
) -> Dealer:
    """Return a dealer for all but `position`, which draws from the stream `seed` [1]."""
    pair_weights = np.zeros((rules.players, NUM_CARDS, NUM_CARDS), np.float32)
    low, high = PAIRS.T
    pair_weights[:, low, high] = pair_weights[:, high, low] = pair_ranges[:, classes.class_of_pair]
    in_deck = np.zeros(NUM_CARDS, np.float32)
    in_deck[deck(rules.ranks, rules.suits)] = 1
    # Narrow ranges go first, which keeps the weights of the deals even.
    order = np.argsort(pair_weights.sum(axis=(1, 2)), kind="stable")
    return Dealer(
        order=order[order != position],
        drawn=drawn,
        pair_weights=pair_weights,
        deck=in_deck,
        class_of_pairs=classes.class_of_pairs,
        level_columns=classes.level_columns,
        suit_ranks=_suit_ranks(classes),
        stream=seed.copy(),
        free=in_deck.copy(),
        first_pairs=np.zeros(rules.players, np.int64),
        hands=np.zeros(rules.players, np.int64),
        levels=np.zeros(rules.players, np.int64),
        counts=np.zeros(len(classes.hands), np.uint8),
        weights=in_deck.copy(),
    )


@functools.cache
def symmetries(classes: HandClasses) -> Ints:
    """Return [C]: how many renamings of suits leave each class's hand as it is."""
    renamed = renamed_cards(classes.hands, NUM_SUITS)
    return np.asarray((renamed == renamed[:, :1]).sum(axis=1))


@functools.cache
def _suit_ranks(classes: HandClasses) -> Array:
    ranks, suits = np.divmod(classes.hands, NUM_SUITS)
    by_suit = [((1 << ranks) * (suits == suit)).sum(axis=1) for suit in range(NUM_SUITS)]
    return np.array(by_suit, np.uint8)


@inline
def draw(stream: Array) -> float:
    """Return the next uniform number below 1 from a `stream` [1]."""
    stream[0] += GAMMA
    return float(fraction(stream[0]) / (1 << FRACTION_BITS))


@helper
def deal_rivals(dealer: Dealer) -> float:
    """Deal once, and return the weight of each hand that the free cards hold.

    The weight is the importance ratio of the deal, over the number of those hands. It is 0 where
    the cards that are left miss a rival's whole range.
    """
    weight, left = 1.0, 0
    for card in range(NUM_CARDS):
        dealer.free[card] = dealer.deck[card]
        left += dealer.deck[card] > 0
    for rival in dealer.order:
        weight *= _deal_first_pair(dealer, rival) / (left * (left - 1))
        left -= 2
        if weight == 0:
            return 0.0
    for rival in dealer.order:
        if has(dealer.drawn, rival):
            second = pair_of(_take_any(dealer), _take_any(dealer))
            dealer.hands[rival] = dealer.class_of_pairs[dealer.first_pairs[rival], second]
            dealer.levels[rival] = dealer.level_columns[dealer.hands[rival]]
            left -= 2
    return float(weight / _HAND_COUNTS[left])


@inline
def _deal_first_pair(dealer: Dealer, rival: int) -> float:
    """Deal two free cards by a rival's range, and return that range summed over ordered pairs."""
    table, free, weights = dealer.pair_weights[rival], dealer.free, dealer.weights
    weights[:] = 0
    for card in range(NUM_CARDS):
        if free[card]:
            row = table[card]
            for other in range(NUM_CARDS):
                weights[other] += row[other]
    total = 0.0
    for card in range(NUM_CARDS):
        weights[card] *= free[card]
        total += weights[card]
    first = weighted_choice(weights, draw(dealer.stream))
    for card in range(NUM_CARDS):
        weights[card] = table[first, card] * free[card]
    second = weighted_choice(weights, draw(dealer.stream))
    free[first] = free[second] = 0
    dealer.first_pairs[rival] = pair_of(first, second)
    return total


@inline
def _take_any(dealer: Dealer) -> int:
    while True:
        card = int(draw(dealer.stream) * NUM_CARDS)
        if dealer.free[card]:
            dealer.free[card] = 0
            return card


@helper
def count_hands(dealer: Dealer) -> None:
    """Fill `counts`. Each is the permanent of a 4 x 4 matrix: which suits fit into which."""
    a, b, c, d = _taken(dealer, 0), _taken(dealer, 1), _taken(dealer, 2), _taken(dealer, 3)
    first, second = dealer.suit_ranks[0], dealer.suit_ranks[1]
    third, fourth, counts = dealer.suit_ranks[2], dealer.suit_ranks[3], dealer.counts
    for hand in range(len(counts)):
        front, back = (first[hand], second[hand]), (third[hand], fourth[hand])
        counts[hand] = (
            _fits(front, a, b) * _fits(back, c, d)
            + _fits(front, a, c) * _fits(back, b, d)
            + _fits(front, a, d) * _fits(back, b, c)
            + _fits(front, b, c) * _fits(back, a, d)
            + _fits(front, b, d) * _fits(back, a, c)
            + _fits(front, c, d) * _fits(back, a, b)
        )


@inline
def _taken(dealer: Dealer, suit: int) -> np.uint8:
    """Return the ranks of a suit that are not free, as bits."""
    ranks = _ALL_RANKS
    for rank in range(NUM_RANKS):
        ranks ^= (dealer.free[unsigned(rank * NUM_SUITS + suit)] > 0) << rank
    return np.uint8(ranks)


@inline
def _fits(held: tuple[np.uint8, np.uint8], one: np.uint8, other: np.uint8) -> int:
    """Count the ways to place two suits' ranks in two suits of which these ranks are taken."""
    straight = np.uint8((held[0] & one) | (held[1] & other)) == 0
    crossed = np.uint8((held[0] & other) | (held[1] & one)) == 0
    return int(straight) + int(crossed)
