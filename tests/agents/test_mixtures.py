from copy import deepcopy

import numpy as np
import pytest

from ferbl_agents import Mixture, exploit, load, save, values
from ferbl_env import Game, InputError, Rules
from ferbl_env.policy import RandomAgent
from random_play import house_rules

SMALL = Rules.preset("heads-up", max_raise=1, max_raises=2)
TINY = SMALL.replace(ranks=4, suits=3)


class Noise:
    """Answers with a fixed function of the whole observation, and never plays some actions."""

    def __init__(self, seed):
        self.seed = seed

    def probabilities(self, observations, masks):
        matrix = np.random.default_rng(self.seed).normal(
            size=(observations.shape[1], masks.shape[1])
        )
        scores = np.where(masks, np.sin(observations @ matrix) + 1.001, 0)
        scores[scores < 0.15 * scores.max(axis=1, keepdims=True)] = 0
        return scores / scores.sum(axis=1, keepdims=True)


class Asked:
    """Hides a mixture, so that evaluation can only ask it."""

    def __init__(self, agent):
        self.probabilities = agent.probabilities


class Caller:
    def act(self, view):
        return view.legal_actions[-1]


def test_a_mixture_is_not_the_mean_of_its_members_answers():
    class Mean:
        def probabilities(self, *seen):
            return sum(load(name).probabilities(*seen) for name in ("raise", "pass")) / 2

    mixture = Mixture(["raise", "pass"], [0.5, 0.5], SMALL)
    assert values([mixture, "equity"])[0] == pytest.approx(0.068, abs=5e-4)
    assert values([Mean(), "equity"], SMALL)[0] == pytest.approx(-0.018, abs=5e-4)


@pytest.mark.parametrize("rules", [TINY, TINY.replace(players=3, max_raises=1)], ids=str)
def test_values_are_linear_in_the_weights_whether_the_mixture_is_asked_or_not(rules):
    members, weights = [Noise(1), load("bluffer", rules), Noise(2)], np.array([0.5, 0.2, 0.3])
    mixture, rivals = Mixture(members, weights * 7, rules), ["loose"] * (rules.players - 1)
    expected = weights @ [values([*rivals, member], rules).values for member in members]
    for agent in (mixture, Asked(mixture)):
        assert values([*rivals, agent], rules).values == pytest.approx(expected, abs=1e-9)
    assert exploit(mixture).gains == pytest.approx(exploit(Asked(mixture), rules).gains, abs=1e-9)


@pytest.mark.parametrize(
    "rules",
    [*map(Rules.preset, ("austrian", "hungarian")), *map(house_rules, range(6))],
    ids=str,
)
def test_members_count_by_the_reach_that_a_record_of_the_deal_gives(rules):
    members, weights, rng = [Noise(1), Noise(2)], np.array([0.3, 0.7]), np.random.default_rng(0)
    seen, expected = [], []
    for seed in range(12):
        game, shares = Game(rules, seed=seed), np.tile(weights, (rules.players, 1))
        while not game.done:
            seat, inputs = game.seat, (game.observe(game.seat)[None], game.mask()[None])
            answers = np.vstack([member.probabilities(*inputs) for member in members])
            seen.append(inputs)
            expected.append(shares[seat] @ answers / shares[seat].sum())
            action = int(rng.choice(rules.num_actions, p=expected[-1]))
            alike = [action]
            if game.view(seat).phase == "face_up":
                after = {a: observation_after(game, a) for a in game.legal_actions()}
                alike = [a for a in after if after[a] == after[action]]
            shares[seat] *= answers[:, alike].sum(axis=1)
            if game.apply(action) is not None:
                shares[:] = weights
    found = Mixture(members, weights, rules).probabilities(*map(np.vstack, zip(*seen, strict=True)))
    assert found == pytest.approx(np.array(expected), abs=1e-6)


def observation_after(game, action):
    copy = deepcopy(game)
    copy.apply(action)
    return copy.observe(game.seat).tobytes()


def test_a_stored_mixture_plays_as_it_did(tmp_path):
    inner = Mixture([exploit("call", TINY).response, RandomAgent()], [1, 3])
    mixture = Mixture([inner, "tight", "pass"], [2, 2, 0], TINY)
    save(mixture, tmp_path / "mixture.safetensors")
    opened = load(tmp_path / "mixture.safetensors")
    assert isinstance(opened, Mixture)
    assert opened.weights.tolist() == [0.125, 0.375, 0.5, 0]
    assert exploit(opened).gains == exploit(mixture).gains
    with pytest.raises(InputError, match="only agents that Ferbl made can be stored"):
        save(Mixture([Noise(0)], [1], TINY), tmp_path / "noise.safetensors")


@pytest.mark.parametrize(
    ("agents", "weights", "cause"),
    [
        (["call", "pass"], [1, -1], "not negative"),
        (["call", "pass"], [0, 0], "not all zero"),
        (["call", "pass"], [1, float("nan")], "finite"),
        (["call", "pass"], [1], "not 1 for 2"),
        (["call"], ["much"], "must be numbers"),
        ([], [], "one weight for each"),
        ("call", [1], "a list of agents"),
        ([Caller()], [1], "only acts"),
        ([load("tight", "czech")], [1], "made for"),
        (["call"] * 1001, [1] * 1001, "at most 1,000"),
    ],
)
def test_a_bad_mixture_is_refused(agents, weights, cause):
    with pytest.raises(InputError, match=cause):
        Mixture(agents, weights, TINY)


@pytest.mark.parametrize(
    "rules", [TINY, Rules.preset("hungarian", players=2, ranks=4, deals=2, max_raise=1)], ids=str
)
def test_values_are_those_of_exploit_and_sampled_ones_hold_them(rules):
    agents = ["bluffer", "loose"]
    exact, sampled = values(agents, rules), values(agents, rules, deals=40_000, seed=1)
    assert (exact.exact, sampled.exact, sampled.deals) == (True, False, 40_000)
    assert list(exact) == pytest.approx(exploit(agents, rules).values, abs=1e-12)
    assert all(low < value < high for value, (low, high) in zip(exact, sampled.ci95, strict=True))
    assert sampled == values(agents, rules, deals=40_000, seed=1)


def test_values_of_a_bot_are_sampled():
    found = values([Caller(), "pass"], TINY)
    assert not found.exact
    assert found.values == pytest.approx(values(["raise", "pass"], TINY).values)
