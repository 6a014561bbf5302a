"""The engine against known deals, and against the naive implementation."""

import random

import numpy as np
import pytest
from scipy.stats import chisquare

from ferbl_env import Game, Rules, Tables, observation_layout, random_actions
from ferbl_env.adapters.common import observation_space
from ferbl_env.batch import Batch
from ferbl_env.engine.streams import make_streams
from ferbl_env.layout import VISO
from naive import NaiveGame
from sampling import SEAT_COUNTS, lively_action, random_cards, random_rules

A = ["Ah Kh 9h 7b", "7h 8b 9l 7a", "Oh Uh Ab Kl"]
B = ["Ah 9h 7b 8l", "Kb Ob 7l 8a", "7h 8b 9l Ta"]
C = ["7h 8h 9h Th", "Ab Al Aa 7b", "Kb Kl 7a 8l"]
CLOSED = "0:1 1:1 2:1 2:1"
TWO_DEALS = "1:1 2:0 0:1 0:1 1:1 2:1 0:1 1:3 2:1 0:1 1:5 2:1 0:0 2:1"


@pytest.mark.parametrize(
    ("preset", "options", "cards", "moves", "returns"),
    [
        ("czech", {}, [A], "0:0 2:0", [0, 0, 0]),
        ("czech", {}, [A], CLOSED, [2, -1, -1]),
        ("czech", {}, [A], "0:1 1:1 2:1 2:3 0:1 1:0 0:2 2:1", [5, -1, -4]),
        ("czech", {"raising": "last"}, [A], "0:1 1:1 2:1 2:3 0:1 1:0", [4, -1, -3]),
        ("czech", {}, [B], CLOSED, [2, -1, -1]),
        ("czech", {"ties": "split"}, [B], CLOSED, [1 / 3, 1 / 3, -2 / 3]),
        ("czech", {}, [C], CLOSED, [-1, 2, -1]),
        ("czech", {"ranking": "austrian"}, [C], CLOSED, [2, -1, -1]),
        ("hungarian", {"deals": 2}, [A, A], TWO_DEALS, [-4, -8, 12]),
    ],
)
def test_known_deals(preset, options, cards, moves, returns):
    game = Game(Rules.preset(preset, players=3, **options), cards=cards)
    for move in moves.split():
        seat, action = map(int, move.split(":"))
        assert game.seat == seat
        game.apply(action)
    assert game.done
    assert game.returns == pytest.approx(returns, abs=1e-12)


def assert_same_turn(game, oracle):
    view, layout = game.view(game.seat), observation_layout(game.rules)
    assert (game.seat, game.legal_actions()) == (oracle.seat, oracle.legal_actions())
    assert list(view.legal_actions) == np.flatnonzero(game.mask()).tolist() == game.legal_actions()
    assert (view.pot, view.to_call) == (oracle.pot, oracle.to_call)
    assert (view.deal, view.phase, list(view.live)) == (oracle.deal, oracle.phase, oracle.live)
    assert {seat: set(cards) for seat, cards in enumerate(view.face_up) if cards} == oracle.up
    for seat, paid in enumerate(view.paid):
        assert sum(event.paid for event in view.history if event.seat == seat) == paid
    observation = game.observe(game.seat)
    assert observation[layout.pot] / VISO == oracle.pot
    assert observation[layout.to_call] / VISO == oracle.to_call


@pytest.mark.parametrize("players", SEAT_COUNTS)
def test_random_episodes_agree_with_the_naive_rules(players):
    rng = random.Random(players)
    for _ in range(150):
        rules = random_rules(rng, players=players)
        for _ in range(3):
            cards = random_cards(rng, rules)
            game, oracle = Game(rules, cards=cards), NaiveGame(rules, cards)
            while not oracle.done:
                assert_same_turn(game, oracle)
                action = lively_action(rng, game.legal_actions())
                oracle.apply(action, list(game.view(game.seat).cards))
                game.apply(action)
            assert game.done
            assert game.returns == pytest.approx([float(x) for x in oracle.returns], abs=1e-9)
            for result, rewards, shown in zip(
                game.results, oracle.rewards, oracle.shown, strict=True
            ):
                assert result.rewards == pytest.approx([float(x) for x in rewards], abs=1e-9)
                assert [seat for seat, hand in enumerate(result.shown) if hand] == shown


@pytest.mark.parametrize("players", SEAT_COUNTS)
def test_the_first_table_plays_the_game_of_the_same_seed_through_restarts(players):
    rng, draws = random.Random(players), np.random.default_rng(players)
    for seed in range(12):
        rules = random_rules(rng, players=players)
        tables, game, space = (
            Tables(rules, 3, seed=seed),
            Game(rules, seed),
            observation_space(rules),
        )
        step = tables.reset()
        for _ in range(150):
            assert step.seat[0] == game.seat
            np.testing.assert_array_equal(step.observation[0], game.observe(game.seat))
            np.testing.assert_array_equal(step.mask[0], game.mask())
            assert step.observation[0] in space
            actions = random_actions(step.mask, draws)
            step, rewards = tables.step(actions), game.apply(actions[0])
            assert tuple(step.rewards[0]) == (rewards or (0,) * players)
            assert step.done[0] == game.done
            if game.done:
                game.reset()


def test_shuffles_are_uniform():
    cards = Batch.start(Rules(players=8), make_streams(0, 100_000)).states["cards"].reshape(-1, 32)
    assert (np.sort(cards) == np.arange(32)).all()
    by_place = [chisquare(np.bincount(column)).pvalue for column in cards.T]
    assert min(by_place) > 1e-4
    pairs = np.bincount(cards[:, 0].astype(int) * 32 + cards[:, 5])
    assert chisquare(pairs[pairs > 0]).pvalue > 1e-3
