"""Games share nothing with each other, with their past, or with their callers."""

import copy
import pickle
import random

import numpy as np
import pytest

from ferbl_env import Game, Rules, Tables, random_actions, strength
from sampling import SEAT_COUNTS, lively_action, random_cards, random_rules

COPIERS = [copy.copy, copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))]


def finish(game, seed, meddle=lambda: None):
    rng, seen = random.Random(seed), []
    while not game.done:
        meddle()
        seen.append((game.view(game.seat), game.observe(game.seat).tobytes()))
        game.apply(lively_action(rng, game.legal_actions()))
    return seen, game.results


def run(tables, steps, seed=0):
    rng, step = np.random.default_rng(seed), tables.reset()
    for _ in range(steps):
        step = tables.step(random_actions(step.mask, rng))
        yield step


@pytest.mark.parametrize("players", SEAT_COUNTS)
def test_the_last_deal_does_not_show_through(players):
    rng = random.Random(players)
    for _ in range(20):
        rules = random_rules(rng, players=players)
        cards = random_cards(rng, rules)
        used = Game(rules, cards=cards)
        finish(used, 1)
        used.reset()
        assert finish(used, 2) == finish(Game(rules, cards=cards), 2)


@pytest.mark.parametrize("players", SEAT_COUNTS)
def test_returned_arrays_belong_to_the_caller(players):
    rules = Rules.preset("austrian", players=players)
    kept = list(run(Tables(rules, 8, seed=1), 40))
    rng, tables = np.random.default_rng(0), Tables(rules, 8, seed=1)
    step = tables.reset()
    for old in kept:
        actions = random_actions(step.mask, rng)
        for array in step:
            array.fill(1)
        step = tables.step(actions)
        for new_array, old_array in zip(step, old, strict=True):
            np.testing.assert_array_equal(new_array, old_array)

    game = Game(rules, seed=1)

    def scribble():
        game.observe(game.seat).fill(7)
        game.mask().fill(True)
        game.legal_actions().clear()

    assert finish(game, 0, scribble) == finish(Game(rules, seed=1), 0)


@pytest.mark.parametrize("players", SEAT_COUNTS)
def test_no_global_generator_deals(players):
    rules = Rules.preset("hungarian", players=players)

    def meddle():
        random.seed()
        np.random.seed()  # noqa: NPY002
        finish(Game(rules.replace(deals=1)), 0)

    assert finish(Game(rules, seed=5), 0, meddle) == finish(Game(rules, seed=5), 0)


@pytest.mark.parametrize("players", SEAT_COUNTS)
def test_neighbouring_seeds_share_no_stream(players):
    streams = set()
    for seed in range(3):
        tables = Tables(Rules(players=players), 4, seed=seed)
        first_cards = np.stack([tables.reset().observation for _ in range(20)], axis=1)
        streams |= {stream.tobytes() for stream in first_cards}
    assert len(streams) == 12


@pytest.mark.parametrize("copier", COPIERS)
@pytest.mark.parametrize("players", SEAT_COUNTS)
def test_a_copy_goes_on_alike(players, copier):
    rules = Rules.preset("austrian", players=players, deals=3, ties="split")
    game = Game(rules, seed=3)
    for _ in range(4 * players + 1):
        game.apply(next(action for action in game.legal_actions() if action))
    before, twin = game.view(0), copier(game)
    ending = finish(twin, 9)
    assert game.view(0) == before
    assert finish(game, 9) == ending

    tables = Tables(rules, 4, seed=3)
    *_, step = run(tables, 7)
    actions = step.mask.argmax(axis=1)
    np.testing.assert_equal(tuple(copier(tables).step(actions)), tuple(tables.step(actions)))


@pytest.mark.parametrize("players", SEAT_COUNTS)
def test_each_seat_can_win(players):
    rules, rng = Rules(players=players), random.Random(0)
    for winner in range(players):
        while True:
            hands = sorted(random_cards(rng, rules)[0], key=strength)
            if strength(hands[-1]) > strength(hands[-2]):
                break
        hands.insert(winner, hands.pop())
        game = Game(rules, cards=[hands])
        while not game.done:
            game.apply(1)
        assert game.returns == tuple(players - 1 if s == winner else -1 for s in range(players))
