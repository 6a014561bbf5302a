"""How `exploit` picks a method, stays within its limits, and stops."""

import dataclasses
import itertools
import os
import threading
import time
import types

import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from ferbl_agents import exploit, load, memory, values
from ferbl_agents.evaluation import costs
from ferbl_agents.evaluation.methods import bounds, choose
from ferbl_agents.evaluation.methods.estimates import estimated_result, lower_bounds
from ferbl_agents.evaluation.payoffs import Scoring
from ferbl_agents.evaluation.statistics import Estimate
from ferbl_agents.memory import GIGABYTE
from ferbl_agents.policies.features import num_features
from ferbl_agents.policies.networks import NetworkAgent
from ferbl_env import InputError, Rules
from measuring import measured, request_for

SMALL = {"max_raise": 1, "max_raises": 1, "ranks": 4}
FOUR_SEATS = Rules(players=4, **SMALL)
TWO_SEATS = Rules.preset("heads-up", **SMALL)
THREE_SEATS = Rules(players=3, **SMALL)
FACE_UP = Rules.preset("austrian", players=2, **SMALL)
BOTH = ("tight", "bluffer")


def interrupting(is_time):
    """Return a report of progress that presses Ctrl-C at the first that `is_time` accepts."""

    def report(fraction, status):
        if is_time(fraction, status):
            raise KeyboardInterrupt

    return report


@pytest.mark.parametrize(
    ("method", "found_by", "is_time"),
    [
        ("bounds", "bounds", lambda _, status: status.startswith("NashConv")),
        ("search", "search", lambda _, status: status.startswith("NashConv")),
        ("search", "sampled", lambda fraction, _: fraction > 0.1),
        ("sampled", "sampled", lambda fraction, _: fraction > 0.3),
    ],
)
def test_ctrl_c_gives_the_bounds_so_far(method, found_by, is_time):
    rules = Rules.preset("heads-up", **SMALL)
    truth = exploit("random", rules).nash_conv
    with pytest.raises(KeyboardInterrupt) as caught:
        measured("random", rules, 8, method=method, report=interrupting(is_time))
    low, high = caught.value.result.nash_conv_bounds
    assert caught.value.result.method == found_by
    assert 0 < low <= truth
    assert truth <= high if method == "bounds" else high is None


def test_ctrl_c_before_any_bounds_is_plain_and_spoils_no_later_result():
    before = measured("tight", FOUR_SEATS, 0.5)
    with pytest.raises(KeyboardInterrupt) as caught:
        measured("tight", FOUR_SEATS, 0.5, report=interrupting(lambda *_: True))
    assert not hasattr(caught.value, "result")
    assert measured("tight", FOUR_SEATS, 0.5) == before


@pytest.mark.parametrize(
    ("rules", "method"),
    [(FOUR_SEATS, "bounds"), (Rules.preset("austrian", players=3, **SMALL), "search")],
)
def test_the_method_is_announced_and_the_seed_counts(rules, method, capsys):
    first, other = (exploit("bluffer", rules, seed=seed, progress=True) for seed in (1, 2))
    assert first.method == method
    assert first.nash_conv_ci95 != other.nash_conv_ci95
    announcement = capsys.readouterr().err.splitlines()[0]
    assert ("not 4" if method == "bounds" else "covers 2 seats, not 3") in announcement
    assert ("upper bound" in announcement) == (method == "bounds")


def test_an_exact_method_that_cannot_fit_falls_back_to_bounds(capsys):
    rules = Rules(players=3, **SMALL)
    result = exploit("tight", rules, memory=0.5, progress=True)
    low, high = result.nash_conv_bounds
    assert result.method == "bounds"
    assert low <= exploit("tight", rules).nash_conv <= high
    assert "above the limit of 0.5 GB" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"lower max_raise.* --memory"):
        exploit("tight", rules, memory=0.5, method="exact")


def test_bounds_that_cannot_fit_are_refused_with_the_option_to_lower():
    with pytest.raises(InputError, match=r"an upper bound would need .* lower deals.* --memory"):
        exploit("tight", Rules.preset("hungarian", players=3), method="bounds", memory=0.31)
    with pytest.raises(InputError, match="--memory"):
        exploit("tight", FOUR_SEATS, memory=0.01)


def network(rules):
    rng, widths = np.random.default_rng(0), [num_features(rules), 256, rules.num_actions]
    shapes = itertools.pairwise(widths)
    return NetworkAgent(
        rules, [(rng.normal(0, 0.1, s).astype("f"), np.zeros(s[1], "f")) for s in shapes]
    )


@pytest.fixture
def computer(monkeypatch):
    """Return a function that gives this process so many cores, and gigabytes to grow to."""

    def become(cores, gigabytes=1000):
        monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(cores), raising=False)
        monkeypatch.setattr(memory, "free_memory", lambda: int(gigabytes * GIGABYTE))
        size = types.SimpleNamespace(rss=0)
        monkeypatch.setattr(psutil.Process, "memory_info", lambda _: size)

    return become


@pytest.mark.parametrize(
    "work",
    [
        lambda: exploit("bluffer", Rules.preset("hungarian", players=2, deals=3, **SMALL)),
        lambda: exploit(network(Rules.preset("heads-up", max_raise=1, max_raises=1))),
        lambda: measured("bluffer", FOUR_SEATS, 0.5),
        lambda: measured("bluffer", FOUR_SEATS, 0.5, method="bounds", memory=0.301 * GIGABYTE),
        lambda: measured("bluffer", FACE_UP, 0.3, method="search"),
        lambda: exploit("bluffer", FOUR_SEATS, samples=1000),
        lambda: values("bluffer", THREE_SEATS),
        lambda: values("bluffer", FOUR_SEATS, deals=1000),
        lambda: Scoring(THREE_SEATS, None, 0).alone(*(load(n, THREE_SEATS) for n in BOTH)),
        lambda: Scoring(THREE_SEATS, 1000, 0).alone(*(load(n, THREE_SEATS) for n in BOTH)),
    ],
    ids=[
        *("exact", "a network", "bounds", "bounds in little memory", "search", "sampled"),
        *("exact values", "sampled values", "exact payoffs", "sampled payoffs"),
    ],
)
def test_one_seed_gives_one_result_on_any_computer(work, computer):
    results = []
    for cores, gigabytes in [(2, 1000), (1, 3), (32, 0.7)]:
        computer(cores, gigabytes)
        with threadpool_limits(min(cores, 4)):
            results.append(work())
    assert results[0] == results[1] == results[2]


@pytest.mark.parametrize("rules", [Rules(players=5), Rules.preset("hungarian", players=3)], ids=str)
def test_the_plan_for_a_large_game_is_the_same_on_32_cores(rules, computer):
    plans = []
    for cores in (2, 32):
        computer(cores)
        choice = choose(request_for("tight", rules, 60))
        plans.append((choice.method, choice.reason, bounds.least_bytes(choice.request)))
    assert plans[0] == plans[1]
    assert plans[0][0] is bounds


@pytest.mark.parametrize(
    ("cores", "free", "allowed", "threads"),
    [(32, 99, 99, 32), (32, 99, 5.5, 5), (32, 3.5, 99, 3), (32, 1.5, 99, 1), (1, 99, 99, 1)],
)
def test_only_as_many_threads_run_as_fit(cores, free, allowed, threads, computer):
    computer(cores, free)
    assert costs.threads_that_fit(lambda n: n * GIGABYTE, allowed * GIGABYTE) == threads


def test_a_measurement_runs_no_more_threads_than_fit(computer):
    computer(32, 0.31)
    seen = set()
    measured("tight", FOUR_SEATS, 0.5, observer=lambda *_: seen.add(threading.get_ident()))
    assert 0 < len(seen) <= 4


@pytest.mark.parametrize(
    ("rules", "gigabytes", "method"), [(THREE_SEATS, 0.5, "bounds"), (Rules(), 0.31, "search")]
)
def test_a_result_says_so_if_too_little_memory_was_free(rules, gigabytes, method, computer):
    computer(2)
    asked_for = exploit("call", rules, memory=gigabytes)
    computer(2, gigabytes + 0.001)
    result = exploit("call", rules)
    assert (result.method, asked_for.memory_shortage) == (method, None)
    assert f"this is the result of --memory {gigabytes}" in result.as_dict()["memory_shortage"]
    assert dataclasses.replace(result, memory_shortage=None) == asked_for


def test_values_and_refusals_name_the_memory_that_was_free(computer):
    computer(2, 0.5)
    result = values("call", THREE_SEATS)
    assert not result.exact
    assert "only 0.5 GB of memory were free" in result.as_dict()["memory_shortage"]
    assert values("call", FOUR_SEATS, deals=100).memory_shortage is None
    with pytest.raises(InputError, match=r"only 0\.5 GB of memory were free"):
        exploit("call", THREE_SEATS, method="exact")


class Watched:
    """Plays as `tight`, and calls `on_question` with the number of rows each time."""

    ignores_draw_order = True

    def __init__(self, rules, on_question):
        self.agent, self.on_question = load("tight", rules), on_question

    def probabilities(self, observations, masks):
        self.on_question(len(masks))
        return self.agent.probabilities(observations, masks)


@pytest.mark.parametrize(
    "work",
    [
        lambda agent: exploit(agent, TWO_SEATS),
        lambda agent: values(agent, TWO_SEATS),
        lambda agent: Scoring(TWO_SEATS, None, 0).alone(agent, agent),
        lambda agent: Scoring(TWO_SEATS, 100, 0).alone(agent, agent),
    ],
    ids=["exploit", "values", "exact payoffs", "sampled payoffs"],
)
def test_an_agents_libraries_get_one_thread_and_then_their_own_number_back(work):
    def counts():
        return {library["num_threads"] for library in threadpool_info()}

    seen = set()
    with threadpool_limits(3):
        work(Watched(TWO_SEATS, lambda _: seen.update(counts())))
        assert (seen, counts()) == ({1}, {3})


@pytest.mark.parametrize(
    ("rules", "method", "seconds_a_question"),
    [
        (FACE_UP, "search", 1e-4),
        (FACE_UP, "search", 1e-3),
        (FACE_UP, "sampled", 1e-4),
        (FOUR_SEATS, "bounds", 1e-4),
    ],
)
def test_a_slow_agent_is_measured_within_the_minutes(
    rules, method, seconds_a_question, monkeypatch
):
    """This clock runs only while the agent answers, and after each task of the bounds."""
    now = 0.0

    def spend(seconds):
        nonlocal now
        now += seconds

    monkeypatch.setattr(time, "monotonic", lambda: now)
    agent = Watched(rules, lambda rows: spend(rows * seconds_a_question))
    watch = {"observer": lambda *seen: spend(0.03 + seen[-1] * 1e-4)} if method == "bounds" else {}
    result = measured(agent, rules, 36, method=method, minutes=0.3, **watch)
    assert 18 / 3 < now < 1.2 * 18
    assert result.method == method
    assert result.nash_conv_ci95[1] > 0


def test_the_figures_of_a_result_agree():
    request, rng = request_for("call", THREE_SEATS, 1), np.random.default_rng(0)
    for _ in range(300):
        means, margins = rng.normal(0.3, 0.5, 3), rng.exponential(0.2, 4)
        gains = Estimate(np.append(means, means.sum()), margins)
        found = lower_bounds(gains)
        result = estimated_result(request, "search", gains, gains, found, response=None, deals=1)
        assert sum(result.gains) == pytest.approx(result.nash_conv)
        assert result.nash_conv == found[-1][0]
        for gain, (low, _), (first, _), mean in zip(
            result.gains, result.gain_bounds, found, means, strict=False
        ):
            assert low <= first
            assert 0 <= low <= gain <= max(mean, 0) + 1e-12


def test_a_search_on_eight_cards_gives_each_seat_at_least_its_own_bound():
    rules = Rules.preset("austrian", players=2, ranks=4, suits=2)
    for seed in range(3):
        result = measured("call", rules, 0.3, seed)
        assert all(
            low <= gain for (low, _), gain in zip(result.gain_bounds, result.gains, strict=True)
        )
        assert sum(result.gains) == pytest.approx(result.nash_conv)
