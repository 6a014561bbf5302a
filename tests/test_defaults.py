"""The manual's first examples, in a process where nothing is shrunk for the tests."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def python(*arguments, folder):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_readmes_examples_run_on_the_real_defaults(tmp_path):
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    code = "\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL))
    returns, exploitability, interval = python("-c", code, folder=tmp_path).splitlines()
    assert sum(json.loads(f"[{returns.strip('()[]')}]")) == 0
    assert float(exploitability) == pytest.approx(1.213 / 2, abs=5e-4)
    low, high = json.loads(f"[{interval.strip('()[]')}]")
    assert 0 < low < high < 2 * low


def test_the_default_work_gives_close_bounds_in_the_default_game(tmp_path):
    """An independent program found a NashConv between 0.411 and 0.417, good to about 5%."""
    printed = python("-m", "ferbl_experiments", "exploit", "tight", "--json", folder=tmp_path)
    result = json.loads(printed)
    low, high = result["nash_conv_bounds"]
    assert (result["method"], result["memory_shortage"]) == ("bounds", None)
    assert 0.95 * 0.411 < low < high < 1.05 * 0.417
    assert high - low < 0.02 * low


def test_workers_train_with_the_default_assessments(tmp_path):
    line = "train dqn --rules heads-up --set ranks=3 --steps 10 --seeds 0-1 --workers 2 --json"
    printed = python("-m", "ferbl_experiments", *line.split(), "--out", "runs", folder=tmp_path)
    assert [run["assessment"]["nash_conv"] > 0 for run in json.loads(printed)["runs"]] == [True] * 2
