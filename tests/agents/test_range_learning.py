"""The range network, and the traversals and descent that train it."""

import numpy as np
import pytest

from ferbl_agents import exploit, load, values
from ferbl_agents.evaluation.payoffs import Scoring
from ferbl_agents.learners.range_learning import walk
from ferbl_agents.learners.range_learning.carrying import Matches, new_matches
from ferbl_agents.learners.range_learning.descent import Rounds, descend
from ferbl_agents.learners.range_learning.draw import new_draw, new_evidence
from ferbl_agents.learners.range_learning.learner import RangeLearner, RangeSettings
from ferbl_agents.learners.range_learning.traversal import traverse
from ferbl_agents.policies.public_features import public_features
from ferbl_agents.policies.range_network import seen_in_true_suits
from ferbl_agents.ranges.stages import early_stage, late_stage, shown_pairs
from ferbl_agents.tree.hand_classes import hand_classes, pair_numbers
from ferbl_agents.tree.public_tree import first_state
from ferbl_env import InputError, Rules
from ferbl_env.core import FACE_UP, Batch
from ferbl_env.policy import random_actions
from ferbl_experiments import train
from players import Opaque, last_round_decisions, untrained_range_network

SMALL = Rules.preset("heads-up", max_raise=1, max_raises=1)
QUICK = {"hidden": (32, 32), "traversals": 64, "learning_rate": 0.03, "horizon": 100}


def trained(rules, updates, **settings):
    learner = RangeLearner(rules, RangeSettings(**QUICK | settings), 0)
    for _ in range(updates):
        learner.update()
    return learner.agent()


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


@pytest.mark.parametrize("preset", ["austrian", "hungarian"])
def test_a_whole_range_is_played_as_each_of_its_hands_is(preset):
    rules = Rules.preset(preset, players=4)
    agent, tables = untrained_range_network(rules), last_round_decisions(rules, 200)
    stage, cards = late_stage(rules), tables.cards[tables.rows, tables.actors]
    if rules.face_up:
        shown = tables.face_up[tables.rows, tables.actors]
        holdings = pair_numbers(
            cards[(cards[..., None] != shown[:, None]).all(axis=2)].reshape(-1, 2)
        )
    else:
        holdings = stage.kinds[hand_classes(rules).hand_class((1 << cards.astype(int)).sum(axis=1))]
    hands = stage.hands(shown_pairs(tables, tables.rows, tables.actors))
    at_once = agent.policies(*seen_in_true_suits(tables), hands)[tables.rows, :, holdings]
    each = tables.ask(agent, tables.rows)[:, : at_once.shape[1]]
    # A kind of hands has one set of dominated moves, although a few of its hands have another.
    assert (np.abs(at_once - each).max(axis=1) < 1e-4).mean() >= (1 if rules.face_up else 0.99)


def test_bounds_that_ask_for_all_hands_at_once_hold_the_value_of_asking_for_each():
    rules = SMALL.replace(players=3, ranks=5)
    agent = untrained_range_network(rules)
    exact = exploit(Opaque(agent), rules, method="exact").nash_conv
    assert exploit(agent, method="exact").nash_conv == pytest.approx(exact, rel=1e-4)
    low, high = exploit(agent, method="bounds").nash_conv_bounds
    assert 0.9 * exact < low <= exact <= high < 1.1 * exact


def test_hands_of_one_strength_are_played_by_their_cards():
    rules = SMALL.replace(early_betting="none")
    classes, table = hand_classes(rules), first_state(rules)
    hands = classes.hands[classes.level_columns == classes.num_levels // 3]
    tables = table.take(np.zeros(len(hands), int))
    tables.give(0, hands)
    assert np.ptp(tables.ask(untrained_range_network(rules), tables.rows), axis=0).max() > 0.05


@pytest.mark.parametrize(
    ("rules", "most_a_depth"),
    [
        (SMALL.replace(ranks=4, ties="split"), 40),
        (SMALL.replace(players=3), 40),
        (SMALL.replace(players=3, face_up=True, entry="viso", all_check="carry"), 40),
        (SMALL.replace(face_up=True, ranks=4), 40),
        (SMALL, 1),
    ],
    ids=str,
)
def test_traversals_give_the_values_of_the_real_game(rules, most_a_depth, monkeypatch):
    monkeypatch.setattr(walk, "_MOST_A_DEPTH", most_a_depth)
    agent, rng, found = untrained_range_network(rules), np.random.default_rng(0), []
    agent.showing[:] = 0
    for _ in range(8):
        matches = Matches(rules, new_matches(rules, 1500))
        found += [traverse(agent, None, new_evidence(), matches, rng)]
    positions, worth = (
        np.concatenate([getattr(f, n) for f in found]) for n in ("positions", "values")
    )
    for position, value in enumerate(values(agent, rules, deals=100_000).values):
        own = worth[positions == position]
        assert (error := own.std() / np.sqrt(len(own))) < 0.03
        assert own.mean() == pytest.approx(value, abs=3 * error + 0.015)


def last_round(rules):
    """Return a round in which all may hold anything, beside the face-up cards."""
    table, positions = first_state(rules), np.arange(rules.players)
    while table.phases[0] == FACE_UP:
        table.act(table.rows, [rules.num_actions - 1])
    priors = np.tile(early_stage(rules).prior, (rules.players, 1))
    ranges = new_draw(rules, new_evidence()).forward(table, 0 * positions, positions, priors)
    return Rounds(table, positions[None], ranges, np.ones(1))


def descended(agent, rounds):
    return descend(agent, late_stage(agent.rules), rounds, lambda deals, positions, pots: pots / 2)


@pytest.mark.parametrize(("players", "ties"), [(2, "first"), (2, "split"), (3, "first")])
def test_the_loss_of_descent_is_nash_conv(players, ties):
    rules = SMALL.replace(players=players, early_betting="none", max_raises=2, ties=ties)
    agent = untrained_range_network(rules)
    exact = exploit(agent, method="exact").nash_conv
    assert exact > 0.2
    assert descended(agent, last_round(rules))[1] == pytest.approx(exact, rel=0.03)


@pytest.mark.parametrize("options", [{}, {"all_check": "carry"}, {"face_up": True}], ids=str)
def test_the_values_of_descent_give_the_slope_of_its_loss(options):
    rules = SMALL.replace(players=3, early_betting="none", max_raises=2, **options)
    agent, rounds = untrained_range_network(rules), last_round(rules)
    biases = agent.layers[-1][1]
    step, decisions = (
        np.random.default_rng(0).normal(0, 0.01, len(biases)),
        descended(agent, rounds)[0],
    )

    def policy_and_loss(change):
        biases[:] += change
        hands = late_stage(rules).hands(decisions.shown)
        policy = agent.policies(decisions.observations, decisions.masks, hands)
        return policy, descended(agent, rounds)[1]

    (after, higher), (before, lower) = policy_and_loss(step), policy_and_loss(-2 * step)
    gains = (after - before) * decisions.values * decisions.ranges[:, None]
    assert abs(higher - lower) > 1e-3
    assert higher - lower == pytest.approx(-gains.sum(axis=(1, 2)) @ decisions.weights, rel=0.08)


def test_training_cuts_nash_conv():
    assert exploit(trained(SMALL, 150)).nash_conv < exploit(trained(SMALL, 0)).nash_conv / 10


def test_sparring_wins_more_from_the_baselines_than_self_play_does():
    field, scoring = (
        [load(n, SMALL) for n in ("random", "call", "raise", "pass")],
        Scoring(SMALL, None, 0),
    )
    alone, sparred = (trained(SMALL, 60, sparring=weight) for weight in (0, 10))
    assert (
        np.mean([scoring.alone(sparred, r)[0] - scoring.alone(alone, r)[0] for r in field]) > 0.05
    )


@pytest.mark.parametrize(
    "rules",
    [
        Rules(players=8, max_raise=16, max_raises=8, raising="anyone", face_up=True, ties="split"),
        Rules(players=2, ranks=2, opening="bet-or-pass", deals=3, short_entry="carry"),
        Rules.preset("hungarian", players=3, suits=2, face_up=True, early_betting="none"),
    ],
    ids=str,
)
def test_it_learns_under_any_rules(rules):
    agent = trained(rules, 4, traversals=4, rounds=1)
    tables = last_round_decisions(rules, 50)
    assert (
        np.ptp(tables.ask(agent, tables.rows) - tables.ask(trained(rules, 0), tables.rows)) > 0.01
    )


def test_one_run_plays_at_each_size_of_table_that_it_learnt(tmp_path):
    rules, settings = (
        Rules.preset("hungarian", players=3),
        {**QUICK, "traversals": 4, "seats": [2, 5]},
    )
    result = train("range", rules, out=tmp_path, steps=500, settings=settings)
    at_five = load(tmp_path, Rules.preset("hungarian", players=5))
    assert at_five.rules == Rules.preset("hungarian", players=5)
    np.testing.assert_equal(at_five.arrays(), result.agent.arrays())
    for other in (Rules.preset("hungarian"), Rules.preset("hungarian", players=5, ante=1)):
        with pytest.raises(InputError, match="was made for"):
            load(tmp_path, other)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"opponents": ["call"]}, "self-play alone"),
        ({"init": "call"}, "--init"),
        ({"seats": 9}, "seats"),
    ],
)
def test_bad_settings_are_refused(given, words, tmp_path):
    with pytest.raises(InputError, match=words):
        train("range", SMALL, out=tmp_path / "run", steps=1, settings=given)
    assert not (tmp_path / "run").exists()
