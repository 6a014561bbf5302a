import random

import numpy as np
import pytest

from ferbl_agents import exploit, load, save, solve, values
from ferbl_agents.policies.buckets import BucketAgent
from ferbl_agents.policies.heuristics import STYLES
from ferbl_env import Rules, Tables, observation_layout, random_actions

SMALL = Rules.preset("heads-up", max_raise=1)


@pytest.mark.parametrize("heuristic", STYLES)
@pytest.mark.parametrize("rules", [SMALL, Rules(players=3, max_raise=1, ante=1)])
def test_a_sampled_response_recovers_most_of_the_exact_gain(rules, heuristic):
    exact = exploit(heuristic, rules)
    sampled = exploit(heuristic, rules, method="sampled", samples=40_000)
    low, high = sampled.nash_conv_ci95
    assert 0.85 * exact.nash_conv < (low + high) / 2 < exact.nash_conv + (high - low)
    assert sampled.leaks[0].cost == pytest.approx(exact.leaks[0].cost, rel=0.4)


def test_the_stored_response_truly_earns_what_was_scored(tmp_path):
    result = exploit("tight", SMALL, method="sampled", samples=30_000)
    save(result.response, tmp_path / "response")
    earned = exploit([tmp_path / "response", "tight"]).values[0] - exploit("tight", SMALL).values[0]
    low, high = result.gains_ci95[0]
    assert earned == pytest.approx((low + high) / 2, abs=high - low)


def test_a_sampled_response_tells_an_equilibrium_from_a_spoilt_one():
    solution = solve(SMALL.replace(max_raises=1), target=0.001)
    results = [exploit(solution.agent, method="sampled", samples=5000, seed=n) for n in range(10)]
    for result in results:
        assert (result.nash_conv_ci95[0] <= solution.nash_conv, result.leaks) == (True, ())
    # A seat's trial is passed by luck about once in 60.
    assert sum(sum(result.gain_found) for result in results) <= 1
    result = results[0]
    for value, exact, (low, high) in zip(
        result.values, solution.values, result.values_ci95, strict=True
    ):
        assert value == pytest.approx(exact, abs=high - low)

    class Spoilt:
        def probabilities(self, observations, masks):
            uniform = masks / masks.sum(axis=1, keepdims=True)
            return 0.6 * solution.agent.probabilities(observations, masks) + 0.4 * uniform

    exact = exploit(Spoilt(), solution.rules, method="exact")
    result = exploit(Spoilt(), solution.rules, method="sampled", samples=5000)
    for gain, (low, high) in zip(exact.gains, result.gains_ci95, strict=True):
        assert gain / 3 < low < gain
        assert high > 0.7 * gain


def test_one_seed_gives_one_result():
    first, again, other = (
        exploit("loose", "austrian", samples=500, seed=seed) for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize("preset", ["austrian", "hungarian"])
def test_where_no_bucket_fits_equity_plays(preset):
    rules, rng = Rules.preset(preset), np.random.default_rng(0)
    stranger = BucketAgent(rules, np.array([1], np.uint64), np.ones((1, rules.num_actions)))
    tables, equity = Tables(rules, 64, seed=0), load("equity", rules)
    step = tables.reset()
    for _ in range(30):
        np.testing.assert_array_equal(
            stranger.probabilities(*step[:2]), equity.probabilities(*step[:2])
        )
        step = tables.step(random_actions(step.mask, rng))


def test_the_seed_reproduces_a_bot_that_draws_from_global_generators():
    class Dice:
        def act(self, view):
            return random.choice(view.legal_actions)

    before = random.getstate()
    first, second = (exploit(Dice(), "heads-up", samples=1000, seed=2**70) for _ in range(2))
    assert (first, random.getstate()) == (second, before)
    random.random()
    assert exploit(Dice(), "heads-up", samples=1000, seed=2**70) == first


def test_nash_conv_is_the_lower_bound_and_not_the_estimate():
    result = exploit("tight", "heads-up", method="sampled", samples=2000)
    assert result.nash_conv == result.nash_conv_bounds[0] == result.nash_conv_ci95[0]
    assert result.nash_conv == pytest.approx(sum(result.gains))
    assert result.as_dict()["nash_conv"] == result.nash_conv < np.mean(result.nash_conv_ci95)


class CallsOnlyFourAces:
    """Never bets, and passes at a bet unless it holds four aces."""

    ignores_draw_order = True

    def __init__(self, rules):
        self.layout = observation_layout(rules)

    def probabilities(self, observations, masks):
        held = observations[:, self.layout.first_cards] + observations[:, self.layout.second_cards]
        return np.eye(masks.shape[1])[np.where(held[:, :4].all(axis=1), 1, masks.argmax(axis=1))]


def test_episodes_without_spread_do_not_make_a_figure_certain():
    rules = SMALL.replace(early_betting="none", max_raises=1)
    agents = ["raise", CallsOnlyFourAces(rules)]
    truth, (low, high) = values(agents, rules)[0], values(agents, rules, deals=1000).ci95[0]
    assert (low + high) / 2 == pytest.approx(1)  # the sample holds no four aces
    assert low < truth < 1
