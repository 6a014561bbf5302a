"""Seeded random rules, cards and play, for tests."""

import naive
from ferbl_env import Game, Rules
from ferbl_env.rules import CHOICES, PRESETS

PRESET_NAMES = list(PRESETS)
SEAT_COUNTS = range(2, 9)


def random_rules(rng, **fixed):
    players = fixed.get("players") or rng.randint(2, 8)
    decks = [(r, s) for r in range(2, 9) for s in range(2, 5) if r * s >= 4 * players]
    ranks, suits = rng.choice([*decks, (8, 4)])
    options = {
        **{name: rng.choice(choices) for name, choices in CHOICES.items()},
        "players": players,
        "ante": rng.choice([0, 0, 1, 2, 100]),
        "face_up": rng.random() < 0.4,
        "max_raise": rng.choice([1, 2, 3, 5, 16]),
        "doubling": rng.random() < 0.5,
        "max_raises": rng.choice([1, 2, 3, 8]),
        "deals": rng.choice([1, 1, 2, 5]),
        "ranks": ranks,
        "suits": suits,
    }
    return Rules(**{**options, **fixed})


def random_cards(rng, rules):
    """cards[deal][seat]"""
    deals = []
    for _ in range(rules.deals):
        cards = rng.sample(naive.deck(rules.ranks, rules.suits), 4 * rules.players)
        deals.append([cards[4 * seat : 4 * seat + 4] for seat in range(rules.players)])
    return deals


def lively_action(rng, legal):
    """Mostly calls, so that deals reach their later phases."""
    return 1 if 1 in legal and rng.random() < 0.5 else rng.choice(legal)


def replayed(rules, cards, actions):
    game = Game(rules, cards=cards)
    for action in actions:
        game.apply(action)
    return game
