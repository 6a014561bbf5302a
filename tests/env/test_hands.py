import collections
import itertools

import pytest

import naive
from ferbl_env import hand_name, strength
from ferbl_env.hands import RANKINGS

HANDS = [list(hand) for hand in itertools.combinations(naive.deck(), 4)]
SHARED = {
    "four of a kind": 8,
    "four of a suit": 280,
    "three of a kind": 896,
    "three of a suit": 5376,
}
COUNTS = {
    "czech": {**SHARED, "two of a suit": 25536, "four suits": 3864},
    "austrian": {**SHARED, "points": 29400},
    "hungarian": {**SHARED, "two aces": 2016, "two of a suit": 23814, "four suits": 3570},
}


@pytest.mark.parametrize("ranking", RANKINGS)
def test_all_hands_are_ordered_as_the_naive_rules_order_them(ranking):
    assert len(HANDS) == 35960
    pairs = sorted({(naive.hand_key(hand, ranking), strength(hand, ranking)) for hand in HANDS})
    assert len({key for key, _ in pairs}) == len(pairs)
    assert [level for _, level in pairs] == list(range(len(pairs)))


@pytest.mark.parametrize("ranking", RANKINGS)
def test_known_counts_of_hands(ranking):
    categories = collections.Counter(naive.hand_category(hand, ranking) for hand in HANDS)
    assert categories == COUNTS[ranking]


def test_names_have_the_known_counts():
    def category(name):
        size, kind = name.split()[:2]
        return (
            name.split(" (")[0] if kind in ("of", "suits") or size == "two" else f"{size} of a kind"
        )

    names = collections.Counter(category(hand_name(hand, "hungarian")) for hand in HANDS)
    assert names == COUNTS["hungarian"]


def test_examples_from_the_sources():
    assert hand_name("Ah 9h 9l 8a", "austrian") == "20 points"
    assert strength("7h 8h Kb Ol", "czech") > strength("Kh Kb 9l 8a", "czech")
    assert strength("Ah Ab 8l 7a", "hungarian") == strength("Ah Ab Kl Ka", "hungarian")
    assert strength("8h 8b 7l 7a", "hungarian") == 0
    ties = ["Kh Kb 8l 7a", "Th Tb 8l 7a", "Oh Uh 8l 7a"]
    assert len({strength(hand, "austrian") for hand in ties}) == 1


def test_the_order_of_cards_is_irrelevant():
    orders = itertools.permutations(["Ah", "Kh", "9h", "7b"])
    assert {hand_name(order) for order in orders} == {"30 points"}
