"""The demo says only what its figures show, whatever its rules and its size."""

from pathlib import Path

import pytest

from commands import ferbl
from ferbl_agents import load
from ferbl_env import Rules
from ferbl_experiments import Standing, TournamentResult
from ferbl_experiments.demo import Demo, play_matches

APART = {"expert": (0.0, 0.1), "ppo": (0.5, 0.6)}
UNKNOWN = "the data do not show who wins most."


def result_with(best_ranks, blocks, deals):
    agents = tuple(
        Standing(name, 0.0, (0.0, 0.0), 1, 0, None, ranks=(best, len(best_ranks)))
        for name, best in zip("abcd", best_ranks, strict=True)
    )
    return TournamentResult(Rules(deals=deals), 0, blocks, 24, agents)


@pytest.mark.parametrize(
    ("best_ranks", "blocks", "deals", "words"),
    [
        ((1, 2, 2, 4), 100, 1, "a wins most."),
        ((1, 2, 2, 4), 99, 1, UNKNOWN),
        ((1, 2, 2, 4), 20, 50, "a wins most."),
        ((1, 2, 2, 4), 2, 5, UNKNOWN),
        ((1, 1, 3, 3), 100, 1, "a or b wins most, and the data do not show which."),
        ((1, 2, 1, 1), 100, 1, "a, c or d wins most, and the data do not show which."),
        ((1, 1, 1, 1), 100, 1, UNKNOWN),
    ],
)
def test_a_winner_is_named_only_if_enough_data_separate_it(best_ranks, blocks, deals, words):
    result = result_with(best_ranks, blocks, deals)
    field, _, matches = Demo(result, APART, result, Path()).findings()
    assert field == f"In the field that ppo trained against, {words}"
    assert matches == f"In matches of {deals} deals, {words}"


@pytest.mark.parametrize(
    ("bounds", "words"),
    [
        (APART, "expert is the hardest to beat."),
        ({"tight": (0.2, 0.2), "ppo": (0.5, None)}, "tight is the hardest to beat."),
        ({"expert": (0.0, 0.5), "ppo": (0.5, 0.6)}, "overlap"),
        ({"ppo": (0.0, None), "expert": (0.1, 0.2)}, "overlap"),
        ({"expert": (0.0, None), "ppo": (0.5, None)}, "Only lower bounds"),
    ],
)
def test_the_hardest_to_beat_is_named_only_if_its_bounds_are_below_all_others(bounds, words):
    result = result_with((1, 2, 3, 4), 100, 1)
    assert words in Demo(result, bounds, None, Path()).findings()[1]


def test_the_smallest_demo_names_no_winner_and_says_why_it_plays_no_matches():
    status, out, err = ferbl("demo --steps=1 --episodes=1")
    assert status == 0
    assert "too few to trust" in err
    assert f"In the field that ppo trained against, {UNKNOWN}" in out
    assert "adaptive played no matches, since those need more --episodes." in out
    assert out.count("Open ") == 1


def test_rules_without_an_expert_get_no_matches():
    rules = Rules(ranks=5)
    assert play_matches(load("tight", rules), ["call"], rules, 10**6, 0, Path("out")) is None
    findings = Demo(TournamentResult(rules, 0, 2, 24, ()), APART, None, Path()).findings()
    assert findings[2].endswith("under rules without an expert.")


@pytest.mark.parametrize(("deals", "played"), [(2, 50), (7, 7)])
def test_a_learner_plays_matches_with_carried_pots_whatever_their_length(deals, played):
    rules = Rules.preset("hungarian", players=2, deals=deals)
    result = play_matches(load("expert", rules), ["call"], rules, 700, 0, Path("out"))
    assert result.rules == rules.replace(deals=played)
    assert 350 < result.episodes * played <= 700
    faults = {agent.name: agent.faults for agent in result.ranked}
    assert faults == {"adaptive": 0, "ppo": 0, "call": 0}
