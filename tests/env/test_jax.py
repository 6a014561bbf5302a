"""The environment for JAX, against `Game` and against Pgx's own checks."""

import functools
import importlib
import os
import random
import subprocess
import sys
from typing import Literal
from unittest import mock
from xml.etree import ElementTree

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.random import categorical
from scipy.stats import chisquare

from ferbl_env import Game, InputError, Rules
from ferbl_env.jax import Env, make
from sampling import lively_action, random_cards, random_rules

# With these, XLA compiles in half the time. It reads them at its first array, which Pgx makes.
XLA_FLAGS = "--xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1"
with mock.patch.dict(os.environ, XLA_FLAGS=XLA_FLAGS):
    import pgx
    from pgx.experimental import act_randomly, auto_reset

    KEY = jax.random.key(0)
RULES = [
    *map(Rules.preset, ("czech", "hungarian")),
    Rules.preset("austrian", players=8, ties="split", deals=3),
    Rules.preset("heads-up", ranks=2, ties="split", ante=0, deals=4, max_raise=1),
    *(random_rules(random.Random(seed)) for seed in range(8)),
]


@pytest.fixture(autouse=True, scope="module")
def quick_compiling():
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


def assert_same_turn(state, game, seat):
    assert (state.current_player, state.terminated) == (seat, game.done)
    np.testing.assert_allclose(state.observation, game.observe(seat), rtol=1e-6)
    assert state.legal_action_mask.tolist() == (game.mask() | game.done).tolist()


@pytest.mark.parametrize("rules", RULES, ids=str)
def test_it_plays_as_game_does(rules):
    rng, env = random.Random(0), make(rules)
    for _ in range(20):
        cards = random_cards(rng, rules)
        game, state = Game(rules, cards=cards), env.init(KEY, cards=cards)
        assert_same_turn(jax.device_get(state), game, game.seat)
        while not game.done:
            seat, legal = game.seat, game.legal_actions()
            is_wild = rng.random() < 0.1
            action = rng.randint(-1, env.num_actions) if is_wild else lively_action(rng, legal)
            rewards = game.apply(action if action in legal else legal[0])
            seen = jax.device_get(state := env.step(state, action))
            assert seen.illegal == (action not in legal)
            np.testing.assert_allclose(seen.rewards, rewards or 0, rtol=1e-6, atol=1e-5)
            assert_same_turn(seen, game, seat if game.done else game.seat)


def test_every_seat_sees_what_it_does_in_game():
    rules, rng = Rules.preset("austrian", entry="viso", deals=2), random.Random(0)
    env, cards = make(rules), random_cards(rng, rules)
    observe = jax.jit(jax.vmap(env.observe, (None, 0)))
    for _ in range(10):
        game, state = Game(rules, cards=cards), env.init(KEY, cards=cards)
        while not game.done:
            game.apply(action := lively_action(rng, game.legal_actions()))
            state = env.step(state, action)
            expected = [game.observe(seat) for seat in range(rules.players)]
            np.testing.assert_allclose(observe(state, jnp.arange(4)), expected, rtol=1e-6)


def test_a_finished_episode_stays_as_it_is():
    env = make("czech")
    state = env.init(KEY)
    while not state.terminated:
        state = env.step(state, 1)
    after = env.step(state, 3)
    assert state.rewards.any()
    assert not after.rewards.any()
    jax.tree.map(np.testing.assert_array_equal, after, state.replace(rewards=after.rewards))


@pytest.mark.parametrize("rules", [Rules(players=8), Rules(players=2, ranks=3, suits=3)], ids=str)
def test_shuffles_are_uniform(rules):
    states = jax.jit(jax.vmap(make(rules).init))(jax.random.split(KEY, 60_000))
    cards = np.asarray(states._deal.hands).view(np.uint8).astype(int)
    assert (np.diff(np.sort(cards), axis=1) > 0).all()
    size = rules.ranks * rules.suits
    for one, other in [(0, 1), (1, 2), (0, -1), (-2, -1)]:
        counts = np.unique(cards[:, one] * 32 + cards[:, other], return_counts=True)[1]
        assert len(counts) == size * (size - 1)
        assert chisquare(counts).pvalue > 1e-3


@pytest.mark.parametrize("is_wide", [False, True], ids=["32 bits", "64 bits"])
def test_matches_restart_in_a_scan_with_new_cards_for_every_deal(is_wide):
    env = make(Rules.preset("hungarian", players=2))
    step = jax.vmap(auto_reset(env.step, env.init))

    def advance(state, key):
        actions = act_randomly(key, state.legal_action_mask)
        state = step(state, actions, jax.random.split(key, 8))
        return state, (state.rewards, state.terminated, state._deal.hands, state._deal.number)

    with jax.enable_x64(is_wide):
        start = jax.vmap(env.init)(jax.random.split(KEY, 8))
        _, seen = jax.lax.scan(advance, start, jax.random.split(jax.random.key(1), 200))
    rewards, ends, cards, numbers = (np.asarray(each)[:, 0] for each in seen)
    assert rewards.dtype == np.float32
    assert ends.sum() > 3
    np.testing.assert_allclose(rewards.sum(axis=1).cumsum()[ends], 0, atol=1e-4)
    assert (
        len(np.unique(cards, axis=0)) == 1 + np.count_nonzero(np.diff(numbers)) > 2 * ends.sum() - 2
    )


@pytest.mark.parametrize("preset", ["czech", "austrian"])
def test_pgx_accepts_it(preset, monkeypatch):
    checks = importlib.import_module("pgx._src.api_test")
    monkeypatch.setattr(checks, "EnvId", Literal["ferbl"])  # it allows only Pgx's own games
    # In Pgx 2.6 this takes no single mask, so the test fails for every game.
    monkeypatch.setattr(checks, "act_randomly", jax.jit(lambda k, m: categorical(k, jnp.log(m))))
    assert pgx.api_test(make(preset), 3) is None


def test_the_picture_lists_the_table():
    env = make(Rules.preset("austrian", players=2))
    state = env.init(KEY, cards=[["Ah Kh 9h 7b", "7h 8b 9l 7a"]])
    state = functools.reduce(env.step, [2, 1, 4], state)
    assert [line.text for line in ElementTree.fromstring(state.to_svg())][1:4] == [
        "deal 0, pot 4",
        "seat 0: Ah Kh 9h 7b, paid 2, shows Ah Kh",
        "seat 1: 7h 8b 9l 7a, paid 2, to act",
    ]


def test_bad_input_names_its_cause():
    env = make("czech")
    state, many = env.init(KEY), jax.vmap(env.init)(jax.random.split(KEY, 2))
    for attempt, words in [
        (lambda: make("chech"), "did you mean 'czech'"),
        (lambda: env.init(KEY, cards=[["Ah Kh 9h 7b"]]), "must list 4 hands"),
        (lambda: env.step(state, 1.0), "one whole number"),
        (lambda: env.step(state, jnp.ones(2, int)), "vmap"),
        (lambda: env.step(many, 1), "vmap"),
        (lambda: make("heads-up").step(state, 1), "not one of czech"),
    ]:
        with pytest.raises(InputError, match=words):
            attempt()


def test_bad_keys_seats_and_actions():
    env = Env("czech")
    state = env.init(jax.random.key(0))
    for call, words in [
        (lambda: env.init(0), "key must be one like"),
        (lambda: env.observe(state, 4), "from 0 to 3, not 4"),
        (lambda: env.observe(state, 1.7), "a seat must be one whole number"),
        (lambda: env.step(state, "call"), "an action must be one whole number"),
    ]:
        with pytest.raises(InputError, match=words):
            call()
    assert env.step(state, np.int64(2**32 + 1)).illegal
    np.testing.assert_array_equal(jax.jit(env.observe)(state, 5), env.observe(state, 1))
    assert 'width="1040"' in state.to_svg(color_theme="dark", scale=2)


def test_a_match_has_one_type_of_state_for_either_kind_of_key():
    env = make(Rules.preset("hungarian", players=2))
    new, old = jax.random.key(0), jax.random.PRNGKey(0)
    assert jax.eval_shape(env.init, new) == jax.eval_shape(env.init, old)


def test_it_needs_jax_but_not_pgx():
    code = """
import sys
sys.modules["jax"] = sys.modules["pgx"] = None
try:
    import ferbl_env.jax
except ImportError as error:
    print(error)
del sys.modules["jax"]
import ferbl_env.jax
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "pip install '.[jax]'" in done.stdout
