"""The examples that train with other libraries run, and learn."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from torchrl.envs import PettingZooWrapper, check_env_specs

import ferbl_env
from ferbl_experiments import BotLimits, grade
from namespaces import apart

EXAMPLES = Path(__file__).parents[2] / "agents" / "examples"


def figure_from(example, folder, prefix=()):
    command = [*prefix, sys.executable, EXAMPLES / example]
    done = subprocess.run(command, capture_output=True, text=True, cwd=folder, timeout=900)
    assert done.returncode == 0, done.stderr
    return float(re.findall(r"(?:It wins|NashConv is) (-?[\d.]*\d)", done.stdout)[-1])


@pytest.mark.parametrize(("example", "least"), [("with_tianshou.py", 1), ("with_torchrl.py", 0.2)])
def test_an_example_beats_random_play(example, least, tmp_path):
    assert figure_from(example, tmp_path) > least


def test_rllib_beats_random_play_with_only_loopback(tmp_path):
    quiet = ["env", f"HOME={tmp_path}", "RAY_USAGE_STATS_ENABLED=0"]
    prefix = [*apart(), "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *quiet]
    assert figure_from("with_rllib.py", tmp_path, prefix) > 0.2


def test_the_sweep_finds_settings_that_learn(tmp_path):
    assert figure_from("sweep.py", tmp_path) < 1


@pytest.mark.parametrize("seed", range(10))
def test_torchrl_accepts_the_masks_of_finished_deals(seed):
    env = PettingZooWrapper(ferbl_env.env("heads-up"), use_mask=True, categorical_actions=True)
    check_env_specs(env, seed=seed)
    assert env.rollout(100)["next", "done"][-1].all()


def test_a_language_model_plays_through_words_and_is_graded():
    limits = BotLimits(seconds=120)
    found = grade(EXAMPLES / "language_model.py", "heads-up", decisions=20, limits=limits)
    assert (found.faults, found.loss.decisions >= 20, found.loss.mean > 0) == (0, True, True)


def test_ppo_in_jax_beats_the_heuristics_with_every_seed(tmp_path):
    printed = subprocess.check_output([sys.executable, EXAMPLES / "with_jax.py"], cwd=tmp_path)
    winnings = list(map(float, re.findall(rb"It wins (\S+)", printed)))
    assert len(winnings) == 4 * len([*tmp_path.rglob("*.safetensors")]) > 4
    assert min(winnings) > 0
