"""Workers, Ray, and tournaments that are cut off."""

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

from commands import COMMAND, ferbl
from ferbl_agents import load
from ferbl_agents.runs.stopping import Timer
from ferbl_agents.storage import container
from ferbl_env import InputError, Rules
from ferbl_experiments import tournament
from ferbl_experiments.tournaments import schedule, shards
from ferbl_experiments.workers.contract import WorkerError
from namespaces import apart
from processes import is_gone, wait_until

SMALL = Rules.preset("heads-up", max_raise=1, max_raises=2)
OUTPUTS = ("results.json", "results.csv", "report.html", "hands.jsonl")
BOT = """
import os, random
from pathlib import Path
import numpy as np
from tuning import POWER

BIAS = float(Path(__file__).with_name("bias.txt").read_text())

class Dice:
    def probabilities(self, observations, masks):
        print(os.environ.get("RAY_RAYLET_PID"), Path(__file__).parent.name)
        weights = masks * (BIAS + random.random() * np.arange(masks.shape[1])) ** POWER
        return weights / weights.sum(axis=1, keepdims=True)
"""
LINE = "tournament bots/dice.py:Dice bluffer --rules heads-up --json"


@pytest.fixture
def _dice():
    Path("bots").mkdir()
    for name, text in {"dice.py": BOT, "tuning.py": "POWER = 2", "bias.txt": "0.5"}.items():
        Path("bots", name).write_text(text)


class Mortal:
    """Plays as `call` does, but kills the first `deaths` workers that ask it."""

    def __init__(self, deaths):
        self.deaths, self.home = deaths, os.getpid()

    def probabilities(self, observations, masks):
        if os.getpid() != self.home and len(list(Path().glob("died-*"))) < self.deaths:
            Path(f"died-{os.getpid()}").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return load("call").probabilities(observations, masks)


@pytest.fixture
def _importable(monkeypatch):
    """Pytest imports this module under a name that workers could not."""
    import cloudpickle

    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    yield
    cloudpickle.unregister_pickle_by_value(sys.modules[__name__])


@pytest.mark.usefixtures("_importable")
def test_a_killed_workers_shard_is_played_again():
    agents = [Mortal(deaths=1), "bluffer"]
    alone = tournament(agents, SMALL, episodes=80_000)
    assert tournament(agents, SMALL, episodes=80_000, workers=2) == alone
    assert list(Path().glob("died-*"))


@pytest.mark.usefixtures("_importable")
def test_workers_that_keep_dying_stop_the_tournament(monkeypatch):
    monkeypatch.setattr("ferbl_experiments.workers.local.ATTEMPTS", 1)
    with pytest.raises(WorkerError, match="died"):
        tournament([Mortal(deaths=99), "call"], SMALL, episodes=20_000, workers=2)


def test_an_interrupted_tournament_resumes_with_nothing_lost_or_counted_twice(monkeypatch):
    monkeypatch.setattr(schedule, "_SHARD_DEALS", 100)
    given = {"agents": ["tight", "random"], "rules": SMALL, "episodes": 1000, "histories": True}
    whole, play, played = tournament(**given, out="whole"), shards.Shard.play, []

    def play_until_stopped(shard, groups):
        played.append(shard)
        # The checkpoint falls behind what the history already holds.
        monkeypatch.setattr(Timer, "is_due", lambda _: len(played) == 3)
        if len(played) == 6:
            raise KeyboardInterrupt
        return play(shard, groups)

    monkeypatch.setattr(shards.Shard, "play", play_until_stopped)
    with pytest.raises(KeyboardInterrupt):
        tournament(**given, out="cut")
    for changes, message in [
        ({}, "unfinished tournament"),
        ({"resume": True, "seed": 1}, "has seed=0, not 1"),
        ({"resume": True, "agents": {"tight": "loose", "random": "random"}}, "'tight' has changed"),
    ]:
        with pytest.raises(InputError, match=message):
            tournament(**given | changes, out="cut")
    for _ in range(2):
        assert tournament(**given, out="cut", resume=True) == whole
        assert len(played) == 6 + 7
    for name in OUTPUTS:
        assert Path("cut", name).read_bytes() == Path("whole", name).read_bytes()


@pytest.mark.usefixtures("_dice")
def test_a_killed_command_leaves_no_process_and_resumes_to_the_result_of_one_worker():
    line = f"{LINE} --episodes 140000"
    arguments = shlex.split(f"{line} --out cut --workers 2")
    command = psutil.Popen([*COMMAND, *arguments], stderr=subprocess.DEVNULL)
    wait_until(Path("cut/logs").exists, seconds=120)
    family = command.children(recursive=True)
    command.kill()
    assert command.wait() == -signal.SIGKILL
    assert len(family) >= 2
    wait_until(lambda: all(is_gone(process.pid) for process in family))
    assert ferbl(f"{line} --out cut --resume").json == ferbl(f"{line} --out whole").json
    Path("bots/bias.txt").write_text("0.7")
    assert "'Dice' has changed" in ferbl(f"{line} --out cut --resume").err


def test_each_of_many_seeds_trains_as_it_would_alone():
    line = "train ppo --rules heads-up --set ranks=3 --set max_raise=1 --setting tables=64 --json"
    ferbl(f"{line} --seeds 3 --steps 300 --out many")
    runs = ferbl("train ppo --seeds 2-3 --steps 900 --out many --resume --json").json["runs"]
    assert [(run["seed"], run["folder"]) for run in runs] == [
        (2, "many/seed-2"),
        (3, "many/seed-3"),
    ]
    for seed in (2, 3):
        ferbl(f"{line} --seed {seed} --steps 900 --out alone-{seed}")
        np.testing.assert_equal(load(f"many/seed-{seed}").arrays(), load(f"alone-{seed}").arrays())
    assert "is not empty" in ferbl(f"{line} --seeds 1-2 --steps 300 --out many").err
    assert not Path("many/seed-1").exists()


@pytest.mark.usefixtures("_dice")
def test_a_two_node_ray_cluster_gives_the_results_of_one_process():
    prefix = apart()
    Path("bots/steady.py").write_text(BOT.replace("random.random()", "1"))
    lines = [
        f"{LINE} --episodes 30000 --out",
        "train ppo --rules heads-up --set ranks=3 --set max_raise=1 --setting tables=64 --seeds 0-1"
        " --opponents bots/steady.py:Dice --steps 300 --json --out",
    ]
    endless = f"{LINE} --episodes 100000000 --pilot-deals 0"
    script = Path(__file__).parents[1] / "ray_cluster.py"
    on_ray = [f"{line} ray-{number}" for number, line in enumerate(lines)]
    done = subprocess.run(
        [*prefix, sys.executable, script, endless, *on_ray],
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert done.returncode == 0, done.stderr
    saved = container.read(Path("stopped/tournament.safetensors"), container.TOURNAMENT_CHECKPOINT)
    assert (
        sum(saved.details["sizes"].values()) == Path("stopped/logs/bot-1-Dice.log").stat().st_size
    )
    for number, line in enumerate(lines):
        assert ferbl(f"{line} here-{number}").status == 0
    for name in OUTPUTS[:3]:
        assert Path("ray-0", name).read_bytes() == Path("here-0", name).read_bytes()
    printed = Path("ray-0/logs/bot-1-Dice.log").read_text().split()
    assert len(set(printed[::2])) == 2  # both nodes played
    assert "bots" not in printed  # from their own copies of the files
    for seed in ("seed-0", "seed-1"):
        np.testing.assert_equal(load(f"ray-1/{seed}").arrays(), load(f"here-1/{seed}").arrays())
