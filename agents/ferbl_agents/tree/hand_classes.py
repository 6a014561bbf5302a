"""Sets of up to four cards, up to a renaming of suits."""

import functools
import itertools
import math
from dataclasses import dataclass

import numpy as np

from ferbl_env.arrays import Floats, Ints
from ferbl_env.cards import HAND_SIZE, NUM_CARDS, NUM_RANKS, NUM_SUITS, deck, pair_number
from ferbl_env.hands import ranking_table
from ferbl_env.rules import FACE_UP_PAIRS, Rules

_ONE_SUIT = sum(1 << NUM_SUITS * rank for rank in range(NUM_RANKS))
# [16, 4]: which of a hand's cards each of its subsets holds.
_SUBSETS = np.array(list(itertools.product((0, 1), repeat=HAND_SIZE)))
# [6, 4]: the ways in which a hand can have been dealt, as two cards and then two more.
DRAW_ORDERS = np.array([(*pair, *sorted({0, 1, 2, 3} - set(pair))) for pair in FACE_UP_PAIRS])


@dataclass(frozen=True, eq=False)
class HandClasses:
    """The classes of one deck and ranking.

    Set classes are numbered by size; those of four cards, the hands, come last and go by level.
    With all 32 cards there are P = 64 classes of pairs and C = 2,262 of hands.
    """

    deck_size: int
    sets: Ints  # every set of up to four cards as a bit mask, by size
    class_of_set: Ints  # beside `sets`
    samples: Ints  # [set classes]: one set of each class
    orbits: Ints  # [set classes]: how many sets each holds
    pairs: Ints  # [P, 2] cards
    hands: Ints  # [C, 4] cards
    levels: Ints  # [C], ascending
    subsets: Ints  # [C, 16]: the class of each subset of a hand
    first_pairs: Ints  # [C, 6]: the pair class that each of DRAW_ORDERS begins with

    @property
    def hand_orbits(self) -> Ints:
        return self.orbits[-len(self.hands) :]

    @functools.cached_property
    def hand_chances(self) -> Floats:
        """[C]: the chance of being dealt each class."""
        return self.hand_orbits / math.comb(self.deck_size, HAND_SIZE)

    def lift(self, on_pairs: Floats) -> Floats:
        """[..., P] to [..., C]: the mean over the ways in which each hand can have begun."""
        return np.asarray(on_pairs[..., self.first_pairs].mean(axis=-1))

    def project(self, on_hands: Floats) -> Floats:
        """[C] to [P], the transpose of `lift`: it shares a hand's amount among its beginnings."""
        shares = np.repeat(on_hands / len(DRAW_ORDERS), len(DRAW_ORDERS))
        return np.asarray(np.bincount(self.first_pairs.ravel(), shares, len(self.pairs)), float)

    def lookup(self, masks: Ints) -> Ints:
        """The set class of each bit mask."""
        return _lookup(self.samples, masks)

    def pair_class(self, masks: Ints) -> Ints:
        return self.lookup(masks) - int(np.argmax(np.bitwise_count(self.samples) == 2))

    def hand_class(self, masks: Ints) -> Ints:
        return self.lookup(masks) - (len(self.samples) - len(self.hands))


def hand_classes(rules: Rules) -> HandClasses:
    return _build(rules.ranking, rules.ranks, rules.suits)


@functools.cache
def _build(ranking: str, ranks: int, suits: int) -> HandClasses:
    bits = [1 << card for card in deck(ranks, suits)]
    by_size = (itertools.combinations(bits, size) for size in range(HAND_SIZE + 1))
    sets = np.array(list(map(sum, itertools.chain.from_iterable(by_size))))
    samples, orbits = np.unique(_canonical(sets), return_counts=True)
    sizes, levels = np.bitwise_count(samples), np.zeros(len(samples), np.int64)
    table = ranking_table(ranking).levels
    levels[sizes == HAND_SIZE] = [
        table[pair_number(a, b), pair_number(c, d)]
        for a, b, c, d in _cards(samples[sizes == HAND_SIZE]).tolist()
    ]
    order = np.lexsort((samples, levels, sizes))
    samples, orbits, sizes, levels = samples[order], orbits[order], sizes[order], levels[order]
    hands = _cards(samples[sizes == HAND_SIZE])
    beginnings = (1 << hands[:, DRAW_ORDERS[:, :2]]).sum(axis=2)
    return HandClasses(
        deck_size=len(bits),
        sets=sets,
        class_of_set=_lookup(samples, sets),
        samples=samples,
        orbits=orbits,
        pairs=_cards(samples[sizes == 2]),
        hands=hands,
        levels=levels[sizes == HAND_SIZE],
        subsets=_lookup(samples, (1 << hands) @ _SUBSETS.T),
        first_pairs=_lookup(samples[sizes == 2], beginnings),
    )


def _canonical(masks: Ints) -> Ints:
    """One mask for each class: the suits renamed in the order of the ranks that they hold."""
    shifts = np.arange(NUM_SUITS)
    suits = np.sort((masks[..., None] >> shifts) & _ONE_SUIT, axis=-1)[..., ::-1]
    return np.asarray((suits << shifts).sum(axis=-1))


def _lookup(samples: Ints, masks: Ints) -> Ints:
    order = np.argsort(samples)
    places = np.searchsorted(samples[order], _canonical(masks))
    return order[np.minimum(places, len(order) - 1)]


def _cards(masks: Ints) -> Ints:
    """[n] masks of one size to [n, size] cards."""
    return np.nonzero(masks[:, None] >> np.arange(NUM_CARDS) & 1)[1].reshape(len(masks), -1)
