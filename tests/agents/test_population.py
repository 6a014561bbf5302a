"""The population's members, and the expert in matches of any length."""

import collections
import hashlib
import random

import numpy as np
import pytest

from ferbl_agents import exploit, load, values
from ferbl_agents.adaptation.population import Members
from ferbl_agents.adaptation.traits import HELD_OUT, SIZE, TRAINING, all_traits
from ferbl_env import CALL, PASS, Game, InputError, Rules, Tables, random_actions
from ferbl_env.core import Batch
from sampling import random_rules

SMALL = Rules.preset("heads-up", ranks=4, max_raise=1, max_raises=2)


def decisions(rules, tables=300, steps=10):
    games, rng, seen = Tables(rules, tables, seed=0), np.random.default_rng(0), []
    step = games.reset()
    for _ in range(steps):
        seen.append((step.observation.copy(), step.mask.copy()))
        step = games.step(random_actions(step.mask, rng))
    return [np.concatenate(part) for part in zip(*seen, strict=True)]


def members(numbers, rules="czech"):
    return [load(f"population-{number}", rules) for number in numbers]


def first_of(words, numbers=TRAINING, rules="heads-up"):
    return next(each for each in members(numbers, rules) if words in str(each))


def last_round(member, cards, after=()):
    """Return the answer of seat 0 on four cards, or that of seat 1 `after` a move."""
    rival = "Kh Kb Ol Ua"
    game = Game("heads-up", cards=[[rival, cards] if after else [cards, rival]])
    for action in (CALL, CALL, *after):
        game.apply(action)
    return member.probabilities(game.observe(game.seat)[None], game.mask()[None])[0]


@pytest.mark.parametrize("seed", range(8))
def test_every_member_answers_soundly_under_any_rules_alone_or_among_others(seed):
    rules = random_rules(random.Random(seed))
    observations, masks = decisions(rules)
    numbers = np.arange(len(masks)) % SIZE
    answers = Members(rules, numbers).probabilities(observations, masks)
    assert answers.min() >= 0
    np.testing.assert_allclose((answers * masks).sum(axis=1), 1, atol=1e-6)
    np.testing.assert_allclose(answers.sum(axis=1), 1, atol=1e-6)
    for member in members(HELD_OUT[:8], rules):
        own = numbers == member.number
        alone = member.probabilities(observations[own], masks[own])
        np.testing.assert_allclose(alone, answers[own], atol=1e-6)


def test_the_held_out_members_have_families_that_the_others_lack():
    held_out = collections.Counter(member.family for member in members(HELD_OUT))
    training = {member.family for member in members(TRAINING)}
    assert len(TRAINING) >= 1000
    assert training == {"threshold", "flawed", "noisy", "blind"}
    assert set(held_out) - training == {"contrary", "trapping", "polarised", "superstitious"}
    assert set(held_out.values()) == {10}
    assert [member.held_out for member in members([999, 1000])] == [False, True]


def test_each_member_describes_itself_in_a_line():
    lines = [str(member) for member in members(range(SIZE))]
    assert all(line.isprintable() and len(line) < 160 for line in lines)
    assert len(set(lines)) > 0.8 * SIZE


def test_no_two_members_are_alike_but_by_chance_and_none_is_held_out_in_name_only():
    observations, masks = decisions(Rules.preset("heads-up"), 100, 8)
    plays = [each.probabilities(observations, masks) for each in members(range(SIZE), "heads-up")]
    keys = [each.tobytes() for each in plays]
    assert len(set(keys)) >= 1000
    assert not set(keys[HELD_OUT.start :]) & set(keys[: HELD_OUT.start])


def test_version_1_of_the_population_never_changes():
    assert hashlib.sha256(all_traits().tobytes()).hexdigest()[:16] == "307fc976c7120275"
    observations, masks = decisions(Rules())
    answers = Members(Rules(), np.arange(len(masks)) % SIZE).probabilities(observations, masks)
    assert answers.sum(axis=0).tolist() == pytest.approx(
        [1324.99, 1441.77, 94.41, 138.82], abs=0.01
    )
    assert values("population-3", SMALL).as_dict()["versions"]["population"] == 1


def test_a_threshold_player_is_bolder_with_a_better_hand_and_a_contrary_one_with_a_worse():
    best, worst = "Ah Ab Al Aa", "7h 8b 8l 9a"
    usual, contrary = first_of("threshold"), first_of("contrary", HELD_OUT)
    assert last_round(usual, best)[CALL + 2] == last_round(contrary, worst)[CALL + 1 :].sum() == 1
    assert last_round(usual, worst, [CALL + 2])[PASS] > 0.7
    assert last_round(contrary, best, [CALL + 2])[PASS] > 0.7
    assert last_round(first_of("trapping", HELD_OUT), best)[CALL] == 1


def test_a_flawed_expert_has_the_fault_that_it_names():
    observations, masks = decisions(Rules.preset("heads-up"))
    expert = load("expert", "heads-up").probabilities(observations, masks)

    def change(words):
        return first_of(words).probabilities(observations, masks) - expert

    assert change("but passes")[:, PASS].min() > -1e-6 < 0.05 < change("but passes")[:, PASS].mean()
    assert change("but calls")[:, PASS].max() < 1e-6
    assert change("but calls")[:, PASS].mean() < -0.02
    assert change("never bluffs")[:, CALL + 1 :].max() < 1e-6
    assert change("never bluffs")[:, CALL + 1 :].sum() < -10
    has_ace = observations[:, [*range(4), *range(32, 36)]].any(axis=1)
    assert np.abs(change("overrates an ace")[~has_ace]).max() < 1e-6
    assert change("overrates an ace")[has_ace, PASS].mean() < -0.02


@pytest.mark.parametrize("number", HELD_OUT[:8])
def test_what_a_member_declares_does_not_change_its_measure(number):
    member = load(f"population-{number}", SMALL)
    silent = type("Silent", (), {"probabilities": staticmethod(member.probabilities)})()
    assert exploit(member, SMALL).nash_conv == pytest.approx(exploit(silent, SMALL).nash_conv)


@pytest.mark.parametrize("number", [SIZE, -1, "007", "9" * 5000])
def test_a_member_that_does_not_exist(number):
    with pytest.raises(InputError, match=r"^there is no .{0,90}; the members are 0 to 1079$"):
        load(f"population-{number}")


@pytest.mark.parametrize("players", [2, 4])
def test_in_a_longer_match_the_expert_plays_the_most_similar_deal_of_its_own(players):
    own = Rules.preset("hungarian", players=players)
    long = own.replace(deals=50)

    def first_move(rules, deal, carried):
        cards = np.arange(4 * players).reshape(1, players, 4)[
            :, np.arange(players) - deal % players
        ]
        table = Batch.on_cards(rules, cards, deal, carried)
        return table.ask(load("expert", rules), table.rows)

    np.testing.assert_allclose(first_move(long, 20, 0), first_move(own, 0, 0))
    np.testing.assert_allclose(first_move(long, 20, 2), first_move(own, 1, 2))
    np.testing.assert_allclose(first_move(long, 49, 2), first_move(own, players - 1, 2))
