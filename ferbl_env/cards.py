"""Cards as numbers and as text.

A card is `4 * rank + suit`, with ranks from the ace down: `Ah` is 0 and `7a` is 31.
"""

import itertools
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

# S, F and E are the Czech spodek, filek and eso.
_OTHER_RANKS = {"A": ["E"], "O": ["Q", "F"], "U": ["J", "S"], "T": ["10", "X"]}
_OTHER_SUITS = {"h": ["♥", "♡", "❤"]}
_NUMBERS = {
    (typed_rank + typed_suit).lower(): card
    for card, (rank, suit) in enumerate(itertools.product(RANKS, SUITS))
    for typed_rank in [rank, *_OTHER_RANKS.get(rank, [])]
    for typed_suit in [suit, *_OTHER_SUITS.get(suit, [])]
}
# Never guessed: s is spades, but also the Czech srdce (hearts), and c is clubs or červené (hearts).
_FRENCH_SUITS = tuple("sdc♠♤♦♢♣♧")
# A card is read by position, rank first, so the ace and the acorns can share their letter.
_WORD = re.compile(r"(?:\d+|[^\s,])[^\s,]?")
_INVISIBLE = re.compile("[\ufe0e\ufe0f\ufeff]")  # phones put one after a heart


def deck(ranks: int = NUM_RANKS, suits: int = NUM_SUITS) -> list[int]:
    """Return the cards of the highest `ranks` ranks in the first `suits` suits."""
    return [rank * NUM_SUITS + suit for rank in range(ranks) for suit in range(suits)]


def pair_number(one: int, other: int) -> int:
    """Return the row of `PAIRS` that holds two different cards."""
    high = max(one, other)
    return high * (high - 1) // 2 + min(one, other)


def parse_cards(cards: str | Iterable[str]) -> list[int]:
    """Return the numbers of distinct cards, given as "Ah Kh", "ah,10♥", "AhKh" or ["Ah", "Kh"]."""
    if isinstance(cards, str):
        cards = (word[0] for word in _WORD.finditer(_INVISIBLE.sub("", cards)))
    elif not isinstance(cards, Iterable):
        raise InputError(f"cards must be text such as 'Ah Kh 9h 7b', not {brief(cards)}")
    numbers: list[int] = []
    for word in cards:
        card = _parse_card(word)
        if card in numbers:
            spelling = "" if word == NAMES[card] else f", as {brief(word)}"
            raise InputError(f"the card {NAMES[card]} is repeated{spelling}")
        numbers.append(card)
    return numbers


def _parse_card(word: object) -> int:
    plain = _INVISIBLE.sub("", word).strip().lower() if isinstance(word, str) else ""
    if plain in _NUMBERS:
        return _NUMBERS[plain]
    if plain.endswith(_FRENCH_SUITS) and f"{plain[:-1]}h" in _NUMBERS:
        advice = "the suits are h (hearts), b (bells), l (leaves) and a (acorns)"
    else:
        advice = f"write a rank ({' '.join(RANKS[::-1])}) and then a suit ({' '.join(SUITS)})"
    raise InputError(f"{brief(word)} is not a card: {advice}")


def parse_hand(cards: str | Iterable[str]) -> list[int]:
    """Return the numbers of exactly four distinct cards, or raise an InputError."""
    numbers = parse_cards(cards)
    if len(numbers) != HAND_SIZE:
        raise InputError(f"a hand is {HAND_SIZE} cards, but {brief(cards)} has {len(numbers)}")
    return numbers


def card_names(cards: Iterable[int]) -> tuple[str, ...]:
    return tuple([NAMES[card] for card in cards])
