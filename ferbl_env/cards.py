"""Cards as numbers and as text.

A card is `4 * rank + suit`, with ranks from the ace down: `Ah` is 0 and `7a` is 31.
"""

import re
from collections.abc import Iterable

import numpy as np

from ferbl_env.errors import InputError, brief

RANKS = "AKOUT987"
SUITS = "hbla"
POINTS = (11, 10, 10, 10, 10, 9, 8, 7)
NUM_RANKS = len(RANKS)
NUM_SUITS = len(SUITS)
NUM_CARDS = NUM_RANKS * NUM_SUITS
HAND_SIZE = 4
NAMES = tuple(rank + suit for rank in RANKS for suit in SUITS)

# [NUM_PAIRS, 2]: the two cards of each pair, in the order of `pair_number`.
PAIRS = np.array([(low, high) for high in range(NUM_CARDS) for low in range(high)])
NUM_PAIRS = len(PAIRS)

_NUMBERS = {name.lower(): card for card, name in enumerate(NAMES)}


def deck(ranks: int = NUM_RANKS, suits: int = NUM_SUITS) -> list[int]:
    """The cards of the highest `ranks` ranks in the first `suits` suits."""
    return [rank * NUM_SUITS + suit for rank in range(ranks) for suit in range(suits)]


def pair_number(one: int, other: int) -> int:
    """The row of `PAIRS` that holds two different cards."""
    high = max(one, other)
    return high * (high - 1) // 2 + min(one, other)


def parse_cards(cards: str | Iterable[str]) -> list[int]:
    """The numbers of different cards, given as "Ah Kh" or as ["Ah", "Kh"]."""
    if not isinstance(cards, Iterable):
        raise InputError(f"cards must be text such as 'Ah Kh 9h 7b', not {brief(cards)}")
    numbers: list[int] = []
    for word in re.findall(r"[^\s,]+", cards) if isinstance(cards, str) else cards:
        card = _NUMBERS.get(word.lower()) if isinstance(word, str) else None
        if card is None:
            raise InputError(
                f"{brief(word)} is not a card: write a rank ({' '.join(RANKS[::-1])}) "
                f"and then a suit ({' '.join(SUITS)})"
            )
        if card in numbers:
            raise InputError(f"the card {NAMES[card]} is repeated")
        numbers.append(card)
    return numbers


def parse_hand(cards: str | Iterable[str]) -> list[int]:
    """The numbers of exactly four different cards."""
    numbers = parse_cards(cards)
    if len(numbers) != HAND_SIZE:
        raise InputError(f"a hand is {HAND_SIZE} cards, but {brief(cards)} has {len(numbers)}")
    return numbers


def card_names(cards: Iterable[int]) -> tuple[str, ...]:
    return tuple([NAMES[card] for card in cards])
