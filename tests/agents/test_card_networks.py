"""Networks that see the cards: their features, and starting them from those that do not."""

import numpy as np
import pytest

from ferbl_agents import load, save
from ferbl_agents.learners.choosing import learner_class
from ferbl_agents.policies.features import features, with_card_features
from ferbl_agents.policies.hand_features import MAIN_RIVAL, SAME_RANK, SAME_SUIT, face_up_features
from ferbl_agents.policies.range_network import seen_in_true_suits
from ferbl_agents.progress import silent
from ferbl_env import Game, Rules
from ferbl_env.core import Batch, level_strengths
from ferbl_env.hand_arrays import card_sets, hand_levels
from ferbl_env.policy import random_actions

TWO_SEATS = Rules.preset("austrian", players=2, early_betting="none")


def last_round(own, rival):
    """Return the first seat's observation, once each has turned up its first two cards."""
    game = Game(TWO_SEATS, cards=[[own.split(), rival.split()]])
    for _ in range(2):
        game.apply(game.legal_actions()[0])
    return game.observe(0)[None]


def test_it_sees_which_of_its_hidden_cards_block_the_rival():
    seen = np.vstack([last_round(f"Ah Kh 9h {card}", "Ab Kb 7a 8a") for card in ("7b", "7l")])
    plain = features(TWO_SEATS, seen)
    np.testing.assert_array_equal(*plain)
    assert np.ptp(with_card_features(TWO_SEATS, seen, plain), axis=0).max() > 0.1


def test_blockers_are_the_shares_of_the_rivals_strong_hands_that_a_card_takes():
    tables = Batch.draw(TWO_SEATS, 1, np.random.default_rng(3))
    for _ in range(2):
        tables.act(tables.rows, [TWO_SEATS.num_actions - 1])
    shown, unseen = tables.face_up[0, 1], sorted(set(range(32)) - {*tables.face_up[0, :2].ravel()})
    seen, rival, no_levels = seen_in_true_suits(tables)[0], np.array([1]), np.zeros((1, 0), int)
    found = face_up_features(TWO_SEATS, seen, rival, no_levels, np.array([unseen])).blockers[0]
    pairs = card_sets(unseen, 2)
    levels = hand_levels("austrian", np.hstack([np.tile(shown, (len(pairs), 1)), pairs]))
    strong = pairs[level_strengths(TWO_SEATS)[levels] >= 0.7]
    shares = [(strong == card).any(axis=1).mean() - 2 / len(unseen) for card in unseen]
    assert found[MAIN_RIVAL + 2] == pytest.approx(4 * np.array(shares), abs=1e-6)
    assert found[SAME_SUIT].tolist() == [(shown % 4 == card % 4).mean() for card in unseen]
    assert found[SAME_RANK].tolist() == [(shown // 4 == card // 4).mean() for card in unseen]


@pytest.mark.parametrize(
    ("name", "kind"), [("ppo", "card policy network"), ("dqn", "card value network")]
)
def test_a_start_without_the_cards_is_copied_and_plays_the_same(name, kind, tmp_path):
    def made(inputs, seed):
        learner = learner_class(name)
        settings = learner.SETTINGS.from_dict({"inputs": inputs, "tables": 8})
        return learner(TWO_SEATS, settings, seed, [load("call")])

    older, newer, rng = made("strength", 0).agent(), made("cards", 1), np.random.default_rng(0)
    newer.start_from(older, silent)
    save(newer.agent(), tmp_path / "agent")
    agent, tables = load(tmp_path / "agent"), Batch.draw(TWO_SEATS, 50, rng)
    assert kind == agent.KIND != older.KIND
    while len(rows := np.flatnonzero(tables.legal)):
        np.testing.assert_allclose(tables.ask(agent, rows), tables.ask(older, rows), atol=1e-6)
        tables.act(rows, random_actions(tables.observe(rows)[1], rng))
