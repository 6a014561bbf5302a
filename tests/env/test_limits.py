"""Bad input, and the bounds that the engine declares."""

import dataclasses
import random

import numpy as np
import pytest

from ferbl_env import Game, InputError, Rules, Tables, action_name, random_actions, strength
from ferbl_env.adapters.common import observation_space
from ferbl_env.engine.records import MAX_DECISIONS
from sampling import SEAT_COUNTS, lively_action, random_rules

HANDS = ["Ah Kh 9h 7b", "7h 8b 9l 7a"]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Rules.preset("chech"), "did you mean 'czech'"),
        (lambda: Rules.preset("czech", max_rais=2), "did you mean 'max_raise'"),
        (lambda: Rules(playrs=3), "did you mean 'players'"),
        (lambda: Rules(raising="any"), "did you mean 'anyone'"),
        (lambda: Rules(players=9), "players must be a whole number from 2 to 8"),
        (lambda: Rules(ante=1.5), "ante must be a whole number"),
        (lambda: Rules(ante=True), "ante must be a whole number"),
        (lambda: Rules(face_up="yes"), "face_up must be true or false"),
        (lambda: Rules(ranks=3), "12 cards, but 4 players need 16"),
        (lambda: Rules("czech"), "Rules.preset"),
        (lambda: action_name("czech", 4), "from 0 to 3"),
        (lambda: action_name("czech", -1), "from 0 to 3"),
        (lambda: Game(None), "a Rules or a preset's name"),
        (lambda: Game(seed=-1), "seed must be"),
        (lambda: Game(seed=1.0), "seed must be"),
        (lambda: Game(seed=0).view(4), "seat must be"),
        (lambda: Game(seed=0).observe(-1), "seat must be"),
        (lambda: Game("heads-up", cards=HANDS), "must list 1 deal"),
        (lambda: Game("heads-up", cards=[HANDS[:1]]), "must list 2 hands"),
        (lambda: Game("heads-up", cards=[[HANDS[0]] * 2]), "Ah is repeated"),
        (lambda: Game(Rules(players=2, ranks=4), cards=[HANDS]), "9h is not in a deck"),
        (lambda: strength("Ah Kh 9h"), "has 3"),
        (lambda: strength("Ah Kh 9h 6b"), "'6b' is not a card"),
        (lambda: strength("Ah Kh 9h Ah"), "Ah is repeated"),
        (lambda: strength(7), "cards must be text"),
        (lambda: strength(HANDS[0], "austria"), "did you mean 'austrian'"),
        (lambda: Tables("czech", 0), "number of tables"),
        (lambda: Tables("czech", 10**12), "number of tables"),
        (lambda: random_actions(np.zeros((2, 4)), np.random.default_rng(0)), "at least one"),
    ],
)
def test_bad_input_names_its_cause(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()


def test_rules_are_frozen_values():
    rules = Rules.preset("hungarian", players=np.int64(5))
    assert rules.deals == 5
    assert len({Rules(ranking=np.str_("czech"), face_up=np.False_), Rules()}) == 1
    assert {rules: 1}[Rules(**rules.as_dict())] == 1
    assert str(rules.replace(ante=2)) == "hungarian, players=5, ante=2"
    with pytest.raises(dataclasses.FrozenInstanceError):
        rules.players = 3


@pytest.mark.parametrize("players", SEAT_COUNTS)
def test_an_action_is_accepted_exactly_when_the_mask_allows_it(players):
    rng = random.Random(players)
    for seed in range(10):
        rules = random_rules(rng, players=players, deals=1, max_raise=3, max_raises=2)
        game, tables = Game(rules, seed), Tables(rules, 1, seed)
        while not game.done:
            before, legal = game.view(game.seat), game.legal_actions()
            for action in [*range(-1, rules.num_actions + 1), 64 + legal[0], 2**32 + legal[0]]:
                if action in legal:
                    game.__copy__().apply(action)
                    tables.__copy__().step([action])
                    continue
                with pytest.raises(ValueError, match="may play"):
                    game.apply(action)
                with pytest.raises(ValueError, match="may play"):
                    tables.step([action])
            assert game.view(game.seat) == before
            action = lively_action(rng, legal)
            assert tuple(tables.step([action]).rewards[0]) == (game.apply(action) or (0,) * players)
        with pytest.raises(ValueError, match="over"):
            game.apply(1)


@pytest.mark.parametrize("action", [1.0, "1", None, True, [1], np.array([1, 1])])
def test_a_game_refuses_actions_of_the_wrong_type(action):
    with pytest.raises(InputError, match="whole number"):
        Game(seed=0).apply(action)


@pytest.mark.parametrize(
    "actions",
    [
        [1, 1],
        [[1, 1, 1]],
        [1.0] * 3,
        [True] * 3,
        None,
        "111",
        [1, [1], 1],
        [1, 1, 3],
        [1, 1, 2**70],
    ],
)
def test_tables_refuse_bad_actions_and_change_nothing(actions):
    tables, fresh = Tables("czech", 3, seed=0), Tables("czech", 3, seed=0)
    with pytest.raises(InputError):
        tables.step(actions)
    strided = np.ones(6, np.uint8)[::2]
    np.testing.assert_equal(tuple(tables.step(strided)), tuple(fresh.step([1, 1, 1])))


@pytest.mark.parametrize("players", SEAT_COUNTS)
def test_endless_raising_ends_within_the_declared_bounds(players):
    rng = random.Random(players)
    for _ in range(25):
        rules = random_rules(rng, players=players, deals=1)
        game, space, decisions = Game(rules, seed=0), observation_space(rules), 0
        while not game.done:
            assert game.observe(game.seat) in space
            game.apply(game.legal_actions()[-1])
            decisions += 1
        assert decisions <= rules.max_decisions <= MAX_DECISIONS
        assert all(game.observe(seat) in space for seat in range(players))


def test_the_longest_and_dearest_deal():
    largest = {"players": 8, "ante": 100, "max_raise": 16, "max_raises": 8, "entry": "viso"}
    game, decisions = Game(Rules.preset("austrian", raising="last", **largest), seed=0), 0
    while not game.done:
        view = game.view(game.seat)
        unopened = not any(e.size and e.phase == view.phase for e in view.history)
        waits = unopened and view.position < 7 and 1 in view.legal_actions
        game.apply(1 if waits else view.legal_actions[-1])
        decisions += 1
    assert decisions == MAX_DECISIONS == 144
    assert min(game.returns) == -game.rules.max_cost == -357
