"""Sets of up to four cards, up to a renaming of suits."""

import functools
import itertools
import math
from dataclasses import dataclass

import numpy as np

from ferbl_env.arrays import Floats, Ints
from ferbl_env.cards import (
    HAND_SIZE,
    NUM_CARDS,
    NUM_PAIRS,
    NUM_RANKS,
    NUM_SUITS,
    PAIRS,
    POINTS,
    deck,
)
from ferbl_env.hand_arrays import PAIR_NUMBERS, card_masks
from ferbl_env.hands import ranking_table
from ferbl_env.jit import unsigned, vector_kernel
from ferbl_env.rules import FACE_UP_PAIRS, Rules

_ONE_SUIT = sum(1 << NUM_SUITS * rank for rank in range(NUM_RANKS))
# [16, 4]: which of a hand's cards each of its subsets holds.
_SUBSETS = np.array(list(itertools.product((0, 1), repeat=HAND_SIZE)))
# [6, 4]: the ways in which a hand can have been dealt, as two cards and then two more.
DRAW_ORDERS = np.array([(*pair, *sorted({0, 1, 2, 3} - set(pair))) for pair in FACE_UP_PAIRS])
NUM_ORDERS = len(DRAW_ORDERS)


@dataclass(frozen=True, eq=False)
class HandClasses:
    """The classes of one deck and ranking.

    Set classes are numbered by size; those of four cards, the hands, come last and go by level.
    With all 32 cards there are P = 64 classes of pairs and C = 2,262 of hands.
    """

    deck_size: int
    suits: int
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

    @functools.cached_property
    def pair_chances(self) -> Floats:
        """[P]: the chance of being dealt each class of two cards."""
        return self.project(self.hand_chances)

    @functools.cached_property
    def level_starts(self) -> Ints:
        """[levels + 1]: the first hand class of each level that the deck has, and then C."""
        return np.append(np.unique(self.levels, return_index=True)[1], len(self.levels))

    @property
    def num_levels(self) -> int:
        return len(self.level_starts) - 1

    @functools.cached_property
    def level_columns(self) -> Ints:
        """[C]: the place of each hand class's level among those that the deck has."""
        return np.unique(self.levels, return_inverse=True)[1].astype(np.uint16)

    @functools.cached_property
    def rivals_levels(self) -> Ints:
        """[2, C]: the lowest and the highest level that the cards outside each hand can make."""
        is_hand = np.bitwise_count(self.sets) == HAND_SIZE
        first_hand = len(self.samples) - len(self.hands)
        masks, levels = self.sets[is_hand], self.levels[self.class_of_set[is_hand] - first_hand]
        own, ends = self.samples[first_hand:], np.full((2, len(self.hands)), -1)
        for found, order in zip(ends, (np.unique(levels), np.unique(levels)[::-1]), strict=True):
            for level in order:
                left = np.flatnonzero(found < 0)
                found[left[(own[left, None] & masks[levels == level] == 0).any(axis=1)]] = level
        return ends

    @functools.cached_property
    def kind_columns(self) -> Ints:
        """[C]: each class's kind. Kinds go by level, in the order in which they first come.

        The hands of a kind have one level, the same points and as many suits. All of them can lose,
        tie and win, or none.
        """
        ranks, suits = np.divmod(self.hands, NUM_SUITS)
        held = np.bitwise_count(np.bitwise_or.reduce(1 << suits, axis=1))
        outlooks = np.sign(self.rivals_levels - self.levels).T
        keys = np.column_stack([self.levels, np.sort(np.array(POINTS)[ranks]), held, outlooks])
        _, firsts, kinds = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        return firsts.argsort().argsort()[kinds].astype(np.uint16)

    @functools.cached_property
    def kind_samples(self) -> Ints:
        """[kinds]: the first class of each."""
        return np.unique(self.kind_columns, return_index=True)[1]

    @property
    def num_kinds(self) -> int:
        return len(self.kind_samples)

    def columns(self, width: int) -> Ints:
        """Return [C]: each class's column in an array that goes by level, by kind or by class."""
        if width == len(self.hands):
            return np.arange(width, dtype=np.uint16)
        return self.level_columns if width == self.num_levels else self.kind_columns

    def widened(self, block: Floats, width: int) -> Floats:
        """Return an array [n, levels, kinds or C] with `width` columns, which is no fewer."""
        if block.shape[1] == width:
            return block
        samples = np.unique(self.columns(width), return_index=True)[1]
        return block.take(self.columns(block.shape[1])[samples], axis=1)

    @functools.cached_property
    def first_pairs_of_pairs(self) -> Ints:
        """[NUM_PAIRS, NUM_PAIRS, 6]: the `first_pairs` of the hand that two pairs make."""
        return self.first_pairs.astype(np.uint8)[self.class_of_pairs]

    @functools.cached_property
    def class_of_pair(self) -> Ints:
        """[NUM_PAIRS]: the class of any two cards of the deck."""
        return self.pair_class(card_masks(PAIRS)).clip(0, len(self.pairs) - 1).astype(np.uint16)

    @functools.cached_property
    def class_of_pairs(self) -> Ints:
        """[NUM_PAIRS, NUM_PAIRS]: the class of the hand that two pairs make, or 0 if none."""
        return self._dealt // NUM_ORDERS

    def dealt_classes(self, hands: Ints) -> Ints:
        """Return six times the class of each of `hands` [n, 4], plus its order of dealing."""
        a, b, c, d = hands.T
        return np.asarray(self._dealt[PAIR_NUMBERS[a, b], PAIR_NUMBERS[c, d]])

    @functools.cached_property
    def _dealt(self) -> Ints:
        firsts, seconds = pair_numbers(self.hands[:, DRAW_ORDERS].reshape(-1, 2, 2)).T
        table = np.zeros((NUM_PAIRS, NUM_PAIRS), np.uint16)
        for renamed in renamings_of_pairs(self.suits):
            table[renamed[firsts], renamed[seconds]] = np.arange(len(firsts))
        return table

    @functools.cached_property
    def pairs_of_levels(self) -> Floats:
        """[P, levels]: the chance that a hand of each level began with each class of pairs."""
        by_level = np.eye(self.num_levels)
        return np.column_stack([self.project(self.from_levels(row)) for row in by_level])

    def lift(self, on_pairs: Floats) -> Floats:
        """Turn [n, P] into [n, C]: the mean over the ways in which each hand can have begun."""
        on_hands = np.empty((len(on_pairs), len(self.hands)), on_pairs.dtype)
        _lift(self.first_pairs, np.ascontiguousarray(on_pairs), on_hands)
        return on_hands

    def project(self, on_hands: Floats) -> Floats:
        """Turn [C] into [P], as the transpose of `lift`: each hand's amount is shared out."""
        on_pairs = np.zeros(len(self.pairs))
        _project(self.first_pairs, on_hands.astype(np.float64), on_pairs)
        return on_pairs

    def from_levels(self, on_levels: Floats) -> Floats:
        """Turn [levels] into [C]: each level's amount is shared out by its classes' chances."""
        totals = np.add.reduceat(self.hand_chances, self.level_starts[:-1])
        return np.asarray((on_levels / totals)[self.level_columns] * self.hand_chances)

    def pair_class(self, masks: Ints) -> Ints:
        return _lookup(self.samples, masks) - int(np.argmax(np.bitwise_count(self.samples) == 2))

    def hand_class(self, masks: Ints) -> Ints:
        return _lookup(self.samples, masks) - (len(self.samples) - len(self.hands))


@functools.cache
def renamed_hands(classes: HandClasses) -> Ints:
    """Return [C, renamings]: each class's hand as a bit mask, under each renaming of the suits."""
    return renamed_cards(classes.hands, classes.suits)


def renamed_cards(cards: Ints, suits: int) -> Ints:
    """Turn `cards` [n, size] into bit masks [n, renamings], of which the first renames nothing."""
    ranks, held = np.divmod(cards, NUM_SUITS)
    renamings = np.array(list(itertools.permutations(range(suits))))
    return np.ascontiguousarray(card_masks(NUM_SUITS * ranks + renamings[:, held]).T)


@functools.cache
def renamings_of_pairs(suits: int) -> Ints:
    """Return [renamings, pairs]: what each pair becomes under each renaming of the suits."""
    names = [(*each, *range(suits, NUM_SUITS)) for each in itertools.permutations(range(suits))]
    ranks, held = np.divmod(PAIRS.astype(np.int64), NUM_SUITS)
    return pair_numbers(NUM_SUITS * ranks + np.array(names)[:, held])


def pair_numbers(cards: Ints) -> Ints:
    """Return the number of each pair in `cards` [..., 2], as `pair_number` does for one."""
    high = cards.max(axis=-1).astype(np.int64)
    return np.asarray(high * (high - 1) // 2 + cards.min(axis=-1))


def hand_classes(rules: Rules) -> HandClasses:
    return _build(rules.ranking, rules.ranks, rules.suits)


@functools.cache
def _build(ranking: str, ranks: int, suits: int) -> HandClasses:
    bits = [1 << card for card in deck(ranks, suits)]
    by_size = (itertools.combinations(bits, size) for size in range(HAND_SIZE + 1))
    sets = np.array(list(map(sum, itertools.chain.from_iterable(by_size))))
    samples, orbits = np.unique(_canonical(sets), return_counts=True)
    sizes, levels = np.bitwise_count(samples), np.zeros(len(samples), np.int64)
    halves = pair_numbers(_cards(samples[sizes == HAND_SIZE]).reshape(-1, 2, 2))
    levels[sizes == HAND_SIZE] = ranking_table(ranking).levels[halves[:, 0], halves[:, 1]]
    order = np.lexsort((samples, levels, sizes))
    samples, orbits, sizes, levels = samples[order], orbits[order], sizes[order], levels[order]
    hands = _cards(samples[sizes == HAND_SIZE])
    beginnings = card_masks(hands[:, DRAW_ORDERS[:, :2]])
    return HandClasses(
        deck_size=len(bits),
        suits=suits,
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
    """Return one mask for each class, with the suits sorted by the ranks that they hold."""
    shifts = np.arange(NUM_SUITS)
    suits = np.sort((masks[..., None] >> shifts) & _ONE_SUIT, axis=-1)[..., ::-1]
    return np.asarray((suits << shifts).sum(axis=-1))


def _lookup(samples: Ints, masks: Ints) -> Ints:
    order = np.argsort(samples)
    places = np.searchsorted(samples[order], _canonical(masks))
    return order[np.minimum(places, len(order) - 1)]


def _cards(masks: Ints) -> Ints:
    """Turn [n] masks of one size into [n, size] cards."""
    return np.nonzero(masks[:, None] >> np.arange(NUM_CARDS) & 1)[1].reshape(len(masks), -1)


@vector_kernel
def _lift(first_pairs: Ints, on_pairs: Floats, on_hands: Floats) -> None:
    for row in range(len(on_pairs)):
        for hand in range(len(first_pairs)):
            total = 0.0
            for order in range(NUM_ORDERS):
                total += on_pairs[row, unsigned(first_pairs[hand, order])]
            on_hands[row, hand] = total * (1 / NUM_ORDERS)


@vector_kernel
def _project(first_pairs: Ints, on_hands: Floats, on_pairs: Floats) -> None:
    for hand in range(len(first_pairs)):
        for order in range(NUM_ORDERS):
            on_pairs[unsigned(first_pairs[hand, order])] += on_hands[hand] * (1 / NUM_ORDERS)
