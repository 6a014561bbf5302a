"""Views as observations and as games."""

import collections
import dataclasses

import numpy as np
import pytest
from scipy.stats import chisquare

from ferbl_env import Event, Game, InputError, Rules, state_layout
from random_play import house_rules

RULES = [*map(Rules.preset, ("czech", "austrian", "hungarian")), *map(house_rules, range(12))]


def moments(rules, seed):
    """Yield a game before each decision of a random episode, with its action, and at its end."""
    game, rng = Game(rules, seed), np.random.default_rng(seed)
    while not game.done:
        weights = game.mask() * np.r_[0.5, 4, np.ones(rules.num_actions - 2)]
        action = int(rng.choice(rules.num_actions, p=weights / weights.sum()))
        yield game, action
        game.apply(action)
    yield game, None


@pytest.mark.parametrize("rules", RULES, ids=str)
def test_no_seat_can_tell_a_rebuilt_game_from_the_real_one(rules):
    for seed in range(3):
        for game, _ in moments(rules, seed):
            for seat in range(rules.players):
                view = game.view(seat)
                rebuilt = Game.from_view(view, seed)
                assert rebuilt.view(seat) == view
                assert (rebuilt.seat, rebuilt.legal_actions()) == (game.seat, game.legal_actions())
                assert np.array_equal(rebuilt.observe(seat), game.observe(seat))
                assert np.array_equal(view.observation(), game.observe(seat))


@pytest.mark.parametrize("rules", RULES, ids=str)
def test_a_rebuilt_game_plays_the_rest_of_its_episode(rules):
    for game, _ in moments(rules, 5):
        view = game.view(0)
        rebuilt = Game.from_view(view, 1)
        while not rebuilt.done:
            rebuilt.apply(rebuilt.legal_actions()[-1])
        deals = [result.deal for result in rebuilt.results]
        assert deals == list(range(view.last_deal.deal if view.last_deal else 0, rules.deals))
        assert sum(rebuilt.returns) == pytest.approx(0)
        rebuilt.reset()
        assert (rebuilt.view(0).deal, rebuilt.results, any(rebuilt.returns)) == (0, (), False)


@pytest.mark.parametrize("rules", RULES, ids=str)
def test_events_carry_the_actions_that_are_public(rules):
    played = []
    for game, action in moments(rules, 2):
        if action is not None and game.view(0).phase != "face_up":
            played.append(action)
    told = [event.action for result in game.results for event in result.history]
    assert [action for action in told if action is not None] == played


def face_up_game():
    rules = Rules.preset("austrian", players=2, ranks=2, early_betting="none", entry="none")
    game = Game(rules, cards=[["Ah Kh Ab Kb", "Al Kl Aa Ka"]])
    while game.view(0).phase == "face_up":
        game.apply(game.legal_actions()[0])
    return game


def test_a_rivals_face_up_cards_may_have_come_at_any_time():
    view = face_up_game().view(0)
    first_cards = state_layout(view.rules).first_cards
    pairs = (Game.from_view(view, seed).state()[first_cards].tobytes() for seed in range(600))
    counts = collections.Counter(pairs)
    assert len(counts) == 6
    assert chisquare(list(counts.values())).pvalue > 0.01


def test_the_unseen_cards_are_equally_likely_and_owe_nothing_to_the_real_seed():
    layout, held, same = state_layout("heads-up"), 0, 0
    view = Game("heads-up", cards=[["Ah Kh 9h 7b", "7h 8b 9l 7a"]]).view(0)
    for seed in range(500):
        held += Game.from_view(view, seed).state()[layout.first_cards][32:]
        real = Game("heads-up", seed)
        same += np.array_equal(Game.from_view(real.view(0), seed).state(), real.state())
    assert (np.flatnonzero(held == 0).tolist(), same) == ([0, 4], 0)
    assert chisquare(held[held > 0]).pvalue > 0.01


def test_a_view_may_be_given_other_cards():
    view = dataclasses.replace(Game("heads-up", 0).view(0), cards=("Kh", "Ah"))
    assert Game.from_view(view, 0).view(0).cards == ("Ah", "Kh")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"cards": ("Ah", "Ah", "Kh", "Kb")}, "Ah is repeated"),
        ({"cards": ("Ah", "Kh", "Al", "Kb")}, "Al is repeated"),
        ({"cards": ("Ah", "Kh", "7h", "Kb")}, "not in the deck"),
        ({"cards": ("Ah", "Kh")}, "must hold 4 cards"),
        ({"cards": ("Aa", "Ka", "Ab", "Kb")}, "move 1 of its history"),
        ({"seat": 2}, "its seat"),
        ({"deal": 1}, "its deal"),
        ({"pot": 99}, "its pot"),
        ({"returns": (5, -5)}, "before any deal has ended"),
        ({"returns": (float("nan"), 0)}, "finite returns"),
        ({"returns": None}, "wrong type"),
        ({"history": (1,)}, "wrong type"),
        ({"rules": "czech"}, "wrong type"),
        ({"last_deal": "x"}, "a DealResult"),
        ({"face_up": ()}, "0 seats"),
        ({"history": (Event(0, "betting", "bet", 9, 9),)}, "move 1 of its history"),
    ],
)
def test_an_impossible_view_is_refused(changes, cause):
    view = dataclasses.replace(face_up_game().view(0), **changes)
    for use in (Game.from_view, type(view).observation):
        with pytest.raises(InputError, match=f"the view is impossible: .*{cause}"):
            use(view)


def test_a_view_that_disagrees_with_its_own_moves_is_refused():
    with pytest.raises(InputError, match="its to_call is 3, where its moves lead to 0"):
        Game.from_view(dataclasses.replace(face_up_game().view(0), to_call=3))
    with pytest.raises(InputError, match="takes a View"):
        Game.from_view("Ah Kh")
