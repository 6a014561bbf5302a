"""`adaptive`: what it learns, what it does with that, and what it never looks at."""

import copy
import random

import numpy as np
import pytest

from ferbl_agents import load
from ferbl_agents.adaptation import beliefs, response
from ferbl_agents.adaptation.adaptive import Adaptive
from ferbl_agents.expert.blueprints import blueprint_for
from ferbl_agents.play.rollout import Rollout, draws_by_table
from ferbl_agents.play.seats import take_seat
from ferbl_env import CALL, PASS, Rules, observation_layout
from ferbl_env.core import BETTING, Batch
from ferbl_experiments import tournament
from sampling import random_rules

HEADS_UP = Rules.preset("heads-up", deals=400)
BEST, WORST = [0, 1, 2, 3], [28, 25, 26, 23]  # four aces, and nine points


class Match:
    """Some matches of `adaptive`, in seat 0, against one rival in all the other seats."""

    def __init__(self, rules, tables=8, seed=0):
        self.rules, self.rng = rules, np.random.default_rng(seed)
        self.batch = Batch.draw(rules, tables, self.rng)
        self.lineup = np.minimum(np.arange(rules.players), 1)[None].repeat(tables, axis=0)
        self.bot = Adaptive(rules, blueprint_for(rules))
        self.seat = self.bot.take_seat(self.batch, self.lineup == 0)

    def play(self, rival, deals, before=None, after_deal=lambda rewards: None):
        rival = load(rival, self.rules) if isinstance(rival, str) else rival
        seats = [self.seat, take_seat(rival, self.batch, self.lineup == 1)]
        rollout, won = Rollout(self.batch, seats, self.lineup), 0
        for _ in range(deals):
            rewards = rollout.play(draws_by_table(self.batch, self.rng), before)
            rollout.end_deal(rewards)
            after_deal(rewards)
            self.batch.deal(self.batch.rows)
            won += rewards[:, 0].mean() / deals
        return won

    def spot(self, cards, actions):
        """Lay a deal on each table, in which seat 0 holds `cards`, and return the rows."""
        hands = np.array([[cards, [8, 13, 18, 19]]] * len(self.batch))
        table = Batch.on_cards(self.rules, hands)
        for action in actions:
            table.act(table.rows, np.full(len(table), action))
        self.batch.states[:] = table.states
        return table.rows

    def reading(self, field):
        readings = [self.seat.readings(row)[1] for row in self.batch.rows]
        return np.mean([getattr(reading, field) for reading in readings])


class Inverted:
    """It bets and calls with weak hands, and gives up strong ones, as no type does."""

    def probabilities(self, observations, masks):
        at = observation_layout(HEADS_UP)
        is_late = observations[:, at.phase.start + BETTING, None] > 0
        bold, meek, calm = (
            load(name).probabilities(observations, masks) for name in ("raise", "pass", "call")
        )
        return np.where(is_late, np.where(observations[:, at.strength] < 0.5, bold, meek), calm)


@pytest.mark.parametrize("preset", ["heads-up", "czech", "austrian", "hungarian"])
def test_it_starts_a_match_as_the_expert(preset):
    rules = Rules.preset(preset, deals=100)
    batch, expert = Batch.draw(rules, 50, np.random.default_rng(0)), load("expert", rules)
    seat = load("adaptive", rules).take_seat(batch, np.ones((50, rules.players), bool))

    def compare(step):
        np.testing.assert_array_equal(step.probabilities, batch.ask(expert, step.rows))

    lineup, draws = np.zeros((50, rules.players), int), np.random.default_rng(0).random
    assert Rollout(batch, [seat], lineup).play(lambda rows: draws(len(rows)), compare).any()


def test_it_bets_for_value_against_a_caller_and_bluffs_one_who_passes():
    for rival, with_the_worst in (("call", CALL), ("pass", CALL + 1)):
        (match := Match(HEADS_UP)).play(rival, 40)
        best, worst = (
            match.seat.probabilities(match.spot(cards, [CALL, CALL])).argmax(axis=1)
            for cards in (BEST, WORST)
        )
        assert (best > CALL).all()
        assert (np.minimum(worst, CALL + 1) == with_the_worst).all()


def test_its_values_against_a_caller_approach_the_true_ones():
    (match := Match(HEADS_UP)).play("call", 150)
    best, worst = (
        match.seat.action_values(match.spot(cards, [CALL, CALL])).mean(axis=0)
        for cards in (BEST, WORST)
    )
    # The winner takes the rival's ante and whatever was bet.
    np.testing.assert_allclose(best[CALL:], [1, 2, 3], atol=0.15)
    np.testing.assert_allclose(worst[CALL:], [-1, -2, -3], atol=0.2)
    assert np.isnan(best[PASS])


def test_it_learns_a_rival_who_is_like_none_of_its_types():
    (match := Match(HEADS_UP, 30)).play(Inverted(), 80)
    assert match.reading("unlike_any_type") > 0.8
    assert match.reading("bets_weak") > 0.7 > 0.3 > match.reading("bets_strong")


def test_it_falls_back_when_a_rival_changes():
    (match := Match(HEADS_UP, 40)).play("pass", 60)
    assert match.reading("like_expert") < 0.02
    match.play("expert", 60)
    assert match.reading("like_expert") > 0.5


@pytest.mark.parametrize("seed", range(10))
def test_as_a_bot_with_hooks_it_sees_and_does_what_it_does_in_a_batch(seed):
    """A view holds no hidden card, so this also shows that the batch gives none away."""
    rules = random_rules(random.Random(seed), players=2 + seed % 7).replace(deals=12)
    match = Match(rules, tables=1, seed=seed)
    batch, bot, moved = match.batch, match.bot, []
    bot.start_match(rules, 0)

    def compare(step):
        if step.seats[0] == 0:
            chances = step.probabilities[0]
            assert chances[bot.act(batch.view(0, 0))] > 0
            assert chances.sum() == pytest.approx(1)
            moved.append(chances.max() == 1)

    def tell(rewards):
        bot.end_deal(batch.result(0, rewards[0].tolist()))
        assert copy.deepcopy(bot).beliefs() == match.seat.readings(0)

    match.play("random", 12, compare, tell)
    assert any(moved)
    assert set(bot.beliefs()) == set(range(1, rules.players))
    assert "likely to play as its own starting strategy" in str(bot.beliefs()[1])


def test_in_matches_it_wins_more_than_the_expert_and_one_seed_repeats_that():
    rules, field = Rules(deals=40), ["adaptive", "expert", "raise", "call"]
    first, again = (tournament(field, rules, episodes=160, seed=3, pilot_deals=0) for _ in range(2))
    assert first.standing("adaptive").ci95[0] > first.standing("expert").ci95[1]
    assert first.standing("adaptive") == again.standing("adaptive")


def test_the_kernels_that_share_one_scratch_record_hold_the_gil():
    for kernel in (beliefs.learn, response.write_values):
        assert not kernel.targetoptions.get("nogil")
