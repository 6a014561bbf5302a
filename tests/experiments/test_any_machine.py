"""One seed gives `solve` and `train` one result, whatever the cores, threads and free memory."""

import contextlib
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from ferbl_agents import load, memory, solve
from ferbl_agents.evaluation import costs, request
from ferbl_agents.solvers.planning import plan_solver
from ferbl_env import InputError, Rules
from ferbl_experiments import train

GB = memory.GIGABYTE
SMALL = {"max_raise": 1, "max_raises": 1, "ranks": 5}
TINY = Rules.preset("heads-up", ranks=4, suits=3, max_raise=1)
MACHINES = [(1, 5), (32, 500)]  # cores, and gigabytes that are free


@contextlib.contextmanager
def machine(cores, gigabytes):
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(min(cores, 3)):
        patch.setattr(os, "sched_getaffinity", lambda _: range(cores), raising=False)
        for module in (costs, request):
            patch.setattr(module, "usable_memory", lambda: gigabytes * GB)
        yield


def on_each_machine(work):
    results = []
    for cores, gigabytes in MACHINES:
        with machine(cores, gigabytes):
            results.append(work(f"on-{cores}"))
    return results


@pytest.mark.parametrize(
    ("rules", "asked"),
    [
        (Rules(players=4, **SMALL), {"iterations": 42}),  # past the first corrections
        (Rules.preset("hungarian", players=2, deals=3, **SMALL), {"iterations": 5}),
        (TINY, {"iterations": 1, "method": "sampled"}),
    ],
    ids=["bounds", "exact", "sampled"],
)
def test_solving(rules, asked):
    one, other = on_each_machine(lambda out: solve(rules, out=out, seed=4, **asked))
    assert (one, one.memory_shortage) == (other, None)
    assert Path("on-1").read_bytes() == Path("on-32").read_bytes()


@pytest.mark.parametrize("learner", ["ppo", "dqn", "nfsp", "deep-cfr", "psro"])
def test_training(learner):
    settings = {"population": 3} if learner == "psro" else {"tables": 256}
    one, other = on_each_machine(
        lambda out: train(learner, TINY, out=out, steps=2000, settings=settings)
    )
    assert (one.assessment, one.memory_shortage) == (other.assessment, None)
    files = (Path(out, "agent.safetensors").read_bytes() for out in ("on-1", "on-32"))
    assert len(set(files)) == 1


def test_opponents_play_on_one_thread_of_blas_and_torch_has_its_setting():
    class Watching:
        def __init__(self):
            self.threads = set()

        def probabilities(self, observations, masks):
            if not self.threads:
                blas = [each for each in threadpool_info() if each["user_api"] == "blas"]
                self.threads = {max(e["num_threads"] for e in blas), -torch.get_num_threads()}
            return load("call").probabilities(observations, masks)

    settings, opponent = {"tables": 16, "threads": 2}, Watching()
    with machine(32, 500):
        usual = torch.get_num_threads()
        train("dqn", TINY, out="run", steps=1, opponents=[opponent], settings=settings)
        assert (opponent.threads, torch.get_num_threads()) == ({1, -2}, usual)


def test_a_large_plan_is_the_same_on_many_cores_and_its_threads_fit():
    rules = Rules(players=6)
    usual, many = on_each_machine(lambda _: plan_solver("auto", rules, 4 * GB))
    assert many._replace(threads=1) == usual
    with machine(32, usual.needed_bytes / GB):
        tight = plan_solver("auto", rules, 4 * GB)
    assert (tight._replace(threads=1), tight.threads) == (usual, costs.PLANNED_THREADS)
    assert many.threads > tight.threads


def test_a_solver_that_a_shortage_changed_says_so_even_after_resuming():
    rules = Rules(players=4, **SMALL)
    with machine(2, 0.55):
        short = solve(rules, out="short", iterations=1)
        with pytest.raises(InputError, match=r"only 0\.55 GB of memory were free"):
            solve(rules, iterations=1, method="bounds")
    assert short.method == "Monte Carlo CFR"
    assert short.as_dict()["memory_shortage"].endswith("the solver of --memory 0.55")
    assert short.memory_shortage in repr(short)
    assert solve(out="short", resume=True, iterations=1).memory_shortage == short.memory_shortage
    asked = solve(rules, iterations=1, memory=0.55)
    np.testing.assert_equal(asked.agent.arrays(), short.agent.arrays())


def test_a_shortage_changes_only_the_assessment_of_training_and_says_so():
    asked = {"rules": Rules(players=3, **SMALL), "steps": 100, "settings": {"tables": 64}}
    usual = train(out="usual", **asked)
    with machine(2, 0.55):
        short = train(out="short", **asked)
    assert "nash_conv" in usual.assessment.keys() - short.assessment.keys()
    assert "only 0.55 GB of memory were free" in short.as_dict()["memory_shortage"]
    assert short.memory_shortage in repr(short)
    np.testing.assert_equal(short.agent.arrays(), usual.agent.arrays())
