"""The network over public states, and the traversals and descent that train it."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from ferbl_agents import exploit, load, save
from ferbl_agents.evaluation.payoffs import Scoring
from ferbl_agents.policies.public_features import public_features
from ferbl_agents.tree.public_tree import first_state
from ferbl_env import Rules
from ferbl_env.core import BETTING, FACE_UP, Batch
from ferbl_env.policy import random_actions
from range_learning.descent import Rounds, descend
from range_learning.draw import FaceUpDraw, HiddenDraw
from range_learning.learner import RangeLearner, Settings, trained
from range_learning.traversal import Traversals

SMALL = Rules.preset("heads-up", max_raise=1, max_raises=1)
QUICK = Settings(hidden=(32, 32), traversals=128, learning_rate=(0.03, 0.01))


@pytest.mark.parametrize("preset", ["austrian", "hungarian"])
def test_the_features_do_not_depend_on_hidden_cards(preset):
    rules, rng = Rules.preset(preset, players=5), np.random.default_rng(0)
    tables = Batch.draw(rules, 200, rng)
    others, hidden = tables.take(tables.rows), slice(2 * rules.face_up, None)
    others.cards[:, :5, hidden] = np.roll(tables.cards[:, :5, hidden], 1, axis=1)
    rows, differing = tables.rows, 0
    while len(rows := rows[tables.legal[rows] != 0]):
        seen, masks = tables.observe(rows)
        one, other = public_features(rules, seen), public_features(rules, others.observe(rows)[0])
        np.testing.assert_array_equal(one.features, other.features)
        differing += (one.holdings != other.holdings).sum()
        actions = random_actions(masks, rng)
        showing = tables.phases[rows] == FACE_UP
        actions[showing] = masks[showing].argmax(axis=1)  # the first two cards
        tables.act(rows, actions)
        others.act(rows, actions)
    assert differing > 100


@pytest.mark.parametrize("face_up", [False, True])
def test_traversals_give_the_values_of_the_real_game(face_up):
    """Hands count as independent there, which moves a value by about 0.01."""
    rules, rng = SMALL.replace(players=3, face_up=face_up), np.random.default_rng(0)
    agent = RangeLearner([rules], 0, 1, QUICK).agent(rules)
    agent.layers[-1][0][:] *= 100
    draw = FaceUpDraw(rules) if face_up else HiddenDraw(rules)
    decisions = Traversals(rules, 21_000, draw).run(agent, rng)[0]
    # The first position's opening decisions come first, and are all alike.
    roots = (decisions.features == decisions.features[0]).all(axis=1)
    values = (decisions.policy * decisions.values)[roots].sum(axis=1) @ draw.prior - rules.ante
    played = exploit(agent, rules, method="sampled", samples=30_000).values[0]
    assert values.std() / np.sqrt(len(values)) < 0.01
    assert values.mean() == pytest.approx(played, abs=0.04)


def last_round(rules):
    """Return an untrained agent with marked habits, and a round in which all may hold anything."""
    agent, table = RangeLearner([rules], 0, 1, QUICK).agent(rules), first_state(rules)
    agent.layers[-1][0][:] *= 100
    assert table.phases[0] == BETTING
    draw = HiddenDraw(rules)
    ranges = draw.forward(table, np.tile(draw.prior, (1, rules.players, 1)))
    return agent, Rounds(table, ranges, np.ones(1))


def half_to_each(deals, positions, pots):
    return pots / 2


@pytest.mark.parametrize("players", [2, 3])
def test_the_loss_of_descent_is_nash_conv_but_for_shared_cards(players, monkeypatch):
    # The loss is of the network alone, without the rule that keeps the best hands in.
    monkeypatch.setattr("ferbl_agents.policies.public_network._NEARLY_SURE", 2)
    agent, rounds = last_round(SMALL.replace(players=players, early_betting="none", max_raises=2))
    exact = exploit(agent, method="exact").nash_conv
    assert exact > 0.3
    assert descend(agent, rounds, half_to_each)[1] == pytest.approx(exact, rel=0.03)


@pytest.mark.parametrize("all_check", ["showdown", "carry"])
def test_the_values_of_descent_give_the_slope_of_its_loss(all_check):
    rules = SMALL.replace(players=3, early_betting="none", max_raises=2, all_check=all_check)
    agent, rounds = last_round(rules)
    biases, step = agent.layers[-1][1], np.random.default_rng(0).normal(0, 0.02, 60)
    decisions = descend(agent, rounds, half_to_each)[0]
    biases += step
    after, higher = descend(agent, rounds, half_to_each)
    biases -= 2 * step
    before, lower = descend(agent, rounds, half_to_each)
    gains = (after.policy - before.policy) * decisions.values * decisions.ranges[:, None]
    assert abs(higher - lower) > 1e-3
    assert higher - lower == pytest.approx(-gains.sum(axis=(1, 2)) @ decisions.weights, rel=0.05)


def test_training_cuts_nash_conv_and_the_agent_can_be_stored(tmp_path):
    before = exploit(RangeLearner([SMALL], 0, 1, QUICK).agent(SMALL)).nash_conv
    save(agent := trained([SMALL], 0, 200, QUICK).agent(SMALL), tmp_path / "agent")
    np.testing.assert_equal(load(tmp_path / "agent").arrays(), agent.arrays())
    assert exploit(tmp_path / "agent").nash_conv < before / 10


def test_training_gives_the_same_network_whatever_threads_numpy_has():
    rules, networks = Rules(players=3, face_up=True), []
    for threads in (1, 2):
        with threadpool_limits(threads, "blas"):
            networks.append(trained([rules], 0, 2, Settings()).agent(rules).arrays())
    np.testing.assert_equal(*networks)


def test_sparring_wins_more_from_the_baselines_than_self_play_does():
    start, won = trained([SMALL], 0, 60, QUICK).agent(SMALL), []
    field = ("random", "call", "raise", "pass")
    for sparring in (0, 10):
        agent = trained([SMALL], 0, 100, QUICK.going_on(sparring), start).agent(SMALL)
        won.append(np.mean([Scoring(SMALL, None, 0).alone(agent, load(each))[0] for each in field]))
    assert won[1] > won[0] + 0.05
