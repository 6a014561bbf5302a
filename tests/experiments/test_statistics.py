"""Means, intervals and AIVAT, against exact values."""

import itertools

import numpy as np
import pytest
from scipy import stats

from ferbl_agents import exploit, load
from ferbl_agents.evaluation.statistics import RunningMean
from ferbl_agents.play.seats import take_seat
from ferbl_env import Rules
from ferbl_env.batch import Batch
from ferbl_env.engine.streams import make_streams
from ferbl_env.policy import draw_actions
from ferbl_experiments import tournament
from ferbl_experiments.tournaments import runner
from ferbl_experiments.tournaments.aivat.correction import Aivat
from ferbl_experiments.tournaments.aivat.regression import Fit

SMALL = Rules.preset("heads-up", max_raise=1, max_raises=2)
AGENTS = ["bluffer", "tight", "random"]


def is_near(estimate, exact):
    """Within twice the 95% margin, which a right answer misses once in 10,000 times."""
    return abs(estimate.mean - exact) <= estimate.ci95[1] - estimate.ci95[0] + 1e-9


@pytest.fixture(scope="module")
def duels():
    """By pair, what the first wins in each seat."""
    values = {pair: exploit(pair, SMALL).values for pair in itertools.permutations(AGENTS, 2)}
    return {(a, b): (values[a, b][0], values[b, a][1]) for a, b in values}


def test_all_the_figures_of_duels_match_exact_values(duels):
    result = tournament(AGENTS, SMALL, episodes=300_000)
    for agent in result.agents:
        exact = np.array([duels[agent.name, rival] for rival in agent.against])
        assert is_near(agent, exact.mean())
        assert is_near(agent.raw, exact.mean())
        assert all(map(is_near, agent.against.values(), exact.mean(axis=1)))
        assert all(map(is_near, agent.by_position, exact.mean(axis=0)))
        assert np.ptp(agent.ci95) < 0.6 * np.ptp(agent.raw.ci95)
    assert sum(agent.mean for agent in result.agents) == pytest.approx(0, abs=1e-6)


def test_one_against_a_table_matches_exact_values():
    rules = Rules.preset("hungarian", players=3, deals=1, max_raise=1, max_raises=1, ranks=4)
    result = tournament(AGENTS[::2], rules, episodes=200_000, format="pairs")
    for alone, others in itertools.permutations(AGENTS[::2]):
        tables = [[alone if at == seat else others for at in range(3)] for seat in range(3)]
        exact = np.mean([exploit(table, rules).values[seat] for seat, table in enumerate(tables)])
        assert is_near(result.standing(alone).against[others], exact)


def test_intervals_cover_exact_values_about_95_times_in_100(duels, monkeypatch):
    exact = {a: np.mean([duels[a, b] for b in AGENTS if b != a]) for a in AGENTS}
    fitted, fit_values = [], runner.fit_values

    def fit_once(*arguments):
        fitted[:] = fitted or [fit_values(*arguments)]
        return fitted[0]

    def covers(estimate, value):
        return estimate.ci95[0] <= value <= estimate.ci95[1]

    monkeypatch.setattr(runner, "fit_values", fit_once)
    covered = []
    for seed in range(300):
        result = tournament(AGENTS, SMALL, episodes=1200, seed=seed)
        tight, gaps = result.standing("tight"), result.differences
        covered.append(
            [
                covers(tight, exact["tight"]),
                covers(tight.against["random"], np.mean(duels["tight", "random"])),
                all(covers(gap, exact[gap.ahead] - exact[gap.behind]) for gap in gaps),
            ]
        )
    assert all(274 <= count <= 295 for count in np.sum(covered, axis=0))


def test_equal_agents_are_not_separated():
    result = tournament(["bluffer", "bluffer", "raise"], SMALL, episodes=20_000)
    assert result.ties == [(1, 2)]
    assert [agent.ranks for agent in result.agents] == [(1, 2), (1, 2), (3, 3)]


@pytest.mark.parametrize(
    "rules",
    [
        Rules(players=8),
        Rules.preset("austrian", players=3, ties="split", deals=2),
        Rules.preset("hungarian", players=5, deals=2),
        Rules.preset("heads-up", early_betting="none", ranks=3),
        Rules.preset("heads-up", ranks=3, suits=3),
    ],
    ids=str,
)
def test_the_control_variate_has_a_mean_of_zero_even_by_absurd_values(rules):
    rng, agent, tables = np.random.default_rng(0), load("bluffer", rules), 40_000
    lineups = np.zeros((tables, rules.players), np.int64)

    def play(batch, aivat=None):
        rows = batch.rows
        while len(rows):
            chances = batch.ask(agent, rows)
            actions = draw_actions(chances, rng)
            if aivat:
                aivat.see_turns(rows, chances, actions)
            _, over = batch.act(rows, actions)
            if aivat:
                aivat.see_draws(rows)
            rows = rows[~over]

    batch, fit = Batch.start(rules, make_streams(0, tables)), Fit(rules, np.arange(rules.players))
    play(batch)
    fit.add(batch, lineups)
    values = fit.values()
    values.surplus[:] = rng.normal(0, 5, values.surplus.shape[1]) + 5 * values.surplus
    batch.deal(batch.rows)
    aivat = Aivat(values, batch, lineups, make_streams(1, tables))
    aivat.see_cards()
    play(batch, aivat)
    errors = aivat.control.std(axis=0) / np.sqrt(tables)
    assert (errors > 0).all()
    assert (np.abs(aivat.control.mean(axis=0)) < 4 * errors).all()
    assert np.abs(aivat.control.sum(axis=1)).max() < 1e-3


def test_merged_moments_are_those_of_all_the_samples():
    samples = np.random.default_rng(0).normal(3, size=(50, 4))
    merged = (
        RunningMean.of(samples[:0])
        .merged(RunningMean.of(samples[:7]))
        .merged(RunningMean.of(samples[7:]))
    )
    np.testing.assert_allclose(merged.mean, samples.mean(axis=0))
    np.testing.assert_allclose(merged.covariances, np.cov(samples.T) / 50)


@pytest.mark.parametrize("miss_rate", [0.05, 0.001])
def test_a_running_mean_has_students_intervals(miss_rate):
    samples, means = np.random.default_rng(0).normal(1e6, size=(12, 3)), RunningMean.empty(3)
    for rows in np.split(samples, [0, 1, 5]):
        means.add(rows)
    low, high = stats.ttest_1samp(samples, 0).confidence_interval(1 - miss_rate)
    assert means.count == 12
    np.testing.assert_allclose(means.margins_at(miss_rate), (high - low) / 2)
    usual = np.transpose(stats.ttest_1samp(samples, 0).confidence_interval(0.95))
    np.testing.assert_allclose(means.intervals(), usual, rtol=0, atol=1e-6)


def test_the_noise_cancels_between_agents_that_play_alike():
    result = tournament(["equity", "equity", "tight", "loose"], "czech", episodes=5000)
    (twins,) = (d for d in result.differences if {d.ahead, d.behind} == {"equity", "equity#2"})
    assert twins.ci95 == pytest.approx((0, 0), abs=1e-6)


def test_carried_pots_do_not_look_like_learning():
    result = tournament(["tight", "loose", "equity", "bluffer"], "hungarian", episodes=2000)
    stages = np.array([[stage.mean for stage in agent.by_stage] for agent in result.agents])
    np.testing.assert_allclose(stages.sum(axis=0), 0, atol=1e-6)
    np.testing.assert_allclose(stages.mean(axis=1), [a.mean for a in result.agents], atol=1e-6)


@pytest.mark.parametrize("preset", ["czech", "austrian", "hungarian"])
def test_heuristics_play_as_they_do_when_every_table_is_asked(preset, monkeypatch):
    agents = ["tight", "loose", "bluffer", "equity"]
    quickly = tournament(agents, preset, episodes=2400)
    monkeypatch.setattr("ferbl_experiments.tournaments.shards._agent_seat", take_seat)
    for quick, plain in zip(
        quickly.agents, tournament(agents, preset, episodes=2400).agents, strict=True
    ):
        assert (quick.raw, quick.style) == (plain.raw, plain.style)
