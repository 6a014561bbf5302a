import numpy as np
import pytest

from ferbl_env import Game, InputError, Rules, describe, read_move
from random_play import house_rules


def views(rules, episodes):
    game, rng = Game(rules, seed=1), np.random.default_rng(0)
    for _ in range(episodes):
        game.reset()
        while not game.done:
            game.apply(int(rng.choice(game.legal_actions())))
            yield from map(game.view, range(rules.players))


TINY = [
    Rules.preset("heads-up", ranks=4, suits=2),
    Rules.preset("austrian", players=2, ranks=4, suits=2, max_raise=1),
    Rules.preset("hungarian", players=2, ranks=2, deals=3, ties="split"),
]


@pytest.mark.parametrize("rules", [*TINY, *map(house_rules, range(6))], ids=str)
def test_different_views_have_different_texts_whose_moves_read_back(rules):
    seen = {}
    for view in views(rules, 300 if rules in TINY else 5):
        text = describe(view)
        assert seen.setdefault(text, view) == view
        if view.legal_actions:
            offered = text.rpartition("Your moves: ")[2].removesuffix(".").split(", ")
            assert tuple(read_move(view, move) for move in offered) == view.legal_actions


def test_a_text_holds_the_betting_and_no_hidden_card():
    game = Game("heads-up", cards=[["Ah Kh 9h 7b", "Ob Ol Ta 8a"]])
    for action in (3, 1, 2):
        game.apply(action)
    assert describe(game.view(1)).splitlines() == [
        "The game is Ferbl (heads-up). You are seat 1 of 2 seats, which count from 0.",
        "You were dealt Ob Ol and then Ta 8a, which makes 18 points.",
        "Each seat paid an ante of 1.",
        "Betting on two cards: seat 0 bet 2, seat 1 call 2.",
        "Betting on four cards: seat 0 bet 1.",
        "The pot is 7. You have paid 3. Still in: seat 0, seat 1.",
        "It is your turn. Your moves: pass, call 1, raise 1, raise 2.",
    ]


def test_anything_but_a_view_is_refused():
    with pytest.raises(InputError, match="takes a View"):
        describe(Game("heads-up"))
