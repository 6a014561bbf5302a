"""Training and solving runs: resuming, stopping, and what their folders hold."""

import errno
import json
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import filelock
import numpy as np
import pytest
import torch
from safetensors.numpy import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from commands import ferbl, ferbl_apart
from ferbl_agents import load
from ferbl_agents.runs.folder import locked
from shortcuts import PRELUDE

TINY = "--rules heads-up --set max_raise=1 --set max_raises=2 --set ranks=4"
QUICK = f"{TINY} --setting tables=64 --setting minibatch=64 --setting hidden=16"
EXTRAS = {
    "ppo": "--setting pool=2 --setting pool_interval=3 --set ties=split --set deals=3",
    "dqn": "--setting replay=1000 --opponents bluffer,random",
    "nfsp": "--setting replay=1000 --setting reservoir=300",
    "deep-cfr": "--setting reservoir=1000",
}
RANGE = (
    f"{TINY} --set face_up=true --set all_check=carry --set deals=2 --setting hidden=16 "
    "--setting seats=3 --setting traversals=8 --setting sparring=0.1"
)
HALF_SOLVED = {  # in iterations
    TINY: 25,
    "--players 3 --set ranks=5 --set max_raise=1": 55,
    "--set max_raise=1 --set max_raises=1": 25,
    f"{TINY} --set all_check=carry --set deals=3": 25,
    f"{TINY} --method sampled --seed 3": 1,
}
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

# Several commands, one after another.
IN_TURN = f"""{PRELUDE}
import json, sys
from commands import ferbl
shortcuts.use_few_samples()
print(json.dumps([ferbl(line).json for line in sys.argv[1:]]))
"""
# Another process, which holds a run's lock until its input ends.
HOLDER = """
import pathlib, sys
from ferbl_agents.runs.folder import locked
with locked(pathlib.Path("run")):
    print(flush=True)
    sys.stdin.read()
"""
# The command, but saving a checkpoint after every update.
EAGER = f"""{PRELUDE}
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
from commands import run_as_program
from ferbl_agents.runs import loop
loop.CHECKPOINT_SECONDS = 0
run_as_program()
"""


def assert_same_arrays(one, other):
    np.testing.assert_equal(load_file(one), load_file(other))


def resumed_apart(folder, runs):
    """Return by name each run's folder, and its results: whole, halfway, and resumed from there.

    `runs` has a command with its limit left open, the flags that begin it, and half that limit.
    One new process resumes them all, since starting it takes far longer than the runs do.
    """
    begun, lines = [], []
    for number, (command, flags, half) in enumerate(runs.values()):
        (own := folder / str(number)).mkdir()
        whole = ferbl(f"{command} {2 * half} {flags} --out {own}/whole --json").json
        begun.append(
            (own, whole, ferbl(f"{command} {half} {flags} --out {own}/halves --json").json)
        )
        lines.append(f"{command} {2 * half} --out {own}/halves --resume --json")
    printed = subprocess.check_output([sys.executable, "-c", IN_TURN, *lines])
    results = zip(runs, begun, json.loads(printed), strict=True)
    return {name: (*first, resumed) for name, first, resumed in results}


@pytest.fixture(scope="module")
def training_runs(tmp_path_factory):
    flags = {learner: f"{QUICK} {extra}" for learner, extra in EXTRAS.items()} | {"range": RANGE}
    runs = {name: (f"train {name} --steps", f"{flags[name]} --seed 5", 3000) for name in flags}
    return resumed_apart(tmp_path_factory.mktemp("training"), runs)


@pytest.fixture(scope="module")
def solving_runs(tmp_path_factory):
    runs = {rules: ("solve --iterations", rules, half) for rules, half in HALF_SOLVED.items()}
    return resumed_apart(tmp_path_factory.mktemp("solving"), runs)


@pytest.mark.parametrize("learner", [*EXTRAS, "range"])
def test_a_resumed_run_equals_an_unbroken_one(learner, training_runs, monkeypatch):
    folder, whole, half, resumed = training_runs[learner]
    monkeypatch.chdir(folder)
    assert half["steps"] < resumed["steps"] == whole["steps"]
    assert_same_arrays("whole/checkpoint.safetensors", "halves/checkpoint.safetensors")
    assert (
        Path("whole/agent.safetensors").read_bytes()
        == Path("halves/agent.safetensors").read_bytes()
    )


@pytest.mark.parametrize("rules", HALF_SOLVED)
def test_a_resumed_solver_equals_an_unbroken_one(rules, solving_runs, monkeypatch):
    folder, whole, _, resumed = solving_runs[rules]
    monkeypatch.chdir(folder)
    assert resumed["nash_conv"] == whole["nash_conv"]
    assert resumed["nash_conv_bounds"] == whole["nash_conv_bounds"]
    assert_same_arrays("whole.run/checkpoint.safetensors", "halves.run/checkpoint.safetensors")
    assert Path("whole").read_bytes() == Path("halves").read_bytes()


def test_a_run_records_itself_and_takes_settings_from_a_file_and_flags():
    Path("run.toml").write_bytes(
        b"\xef\xbb\xbfSteps = 500\r\nseed = 2\r\n\r\nLearning-Rate = 0.01\r\ntables = 32\r\n"
        b'[rules]\r\npreset = "Heads_Up"\r\nmax-raise = 1\r\nranks = 3\r\n'
    )
    assert ferbl("train ppo --config run.toml --setting tables=16 --seed 7 --out run").status == 0
    plan = json.loads(Path("run/run.json").read_text())
    assert (plan["seed"], plan["settings"]["tables"], plan["settings"]["learning_rate"]) == (
        7,
        16,
        0.01,
    )
    # The version of PyPI's wheel lacks the label of its build, such as +cu124.
    assert plan["versions"]["torch"] in (torch.__version__, torch.__version__.partition("+")[0])
    assert load("run").rules.as_dict() == plan["rules"]
    tags = set(EventAccumulator("run").Reload().Tags()["scalars"])
    assert tags >= {"losses/policy", "losses/value", "policy/entropy", "speed/decisions_per_second"}
    assert tags >= {"winnings/tight", "winnings/equity", "nash_conv"}


@pytest.mark.parametrize(
    ("rules", "sides"),
    [("--rules czech", ["lower", "upper"]), ("--rules austrian --players 2", ["lower"])],
)
def test_a_run_logs_the_bounds_that_its_game_allows(rules, sides):
    small = "--set max_raise=1 --set max_raises=1 --setting tables=64 --setting hidden=16"
    figures = ferbl(f"train ppo {rules} {small} --steps 100 --out run --json").json["assessment"]
    names, log = [f"nash_conv_{side}_bound" for side in sides], EventAccumulator("run").Reload()
    assert sorted(tag for tag in log.Tags()["scalars"] if "nash_conv" in tag) == names
    bounds = [figures[name] for name in names]
    assert [log.Scalars(name)[-1].value for name in names] == pytest.approx(bounds)
    assert (np.diff([0.1, *bounds]) > 0).all()  # an untrained agent is far from equilibrium


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"train ppo {QUICK}", "is not empty"),
        ("train nfsp --resume", "has learner='ppo', not 'nfsp'"),
        ("train ppo --resume --seed 1", "has seed=0, not 1"),
        ("train ppo --resume --set ante=2", "has ante=1, not 2"),
        ("train ppo --resume --setting entropy=0.3", "has entropy="),
    ],
)
def test_a_run_is_never_changed_unasked(line, message):
    ferbl(f"train ppo {QUICK} --steps 100 --out run")
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    refused = ferbl(f"{line} --steps 900 --out run")
    assert (refused.status, message in refused.err) == (2, True)
    assert {path: path.read_bytes() for path in Path("run").iterdir()} == before


def test_two_processes_cannot_write_one_run():
    ferbl(f"train ppo {QUICK} --steps 100 --out run")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER], **pipes) as holder:
        assert holder.stdout.readline()
        refused = ferbl("train ppo --steps 900 --out run --resume")
    assert refused.status == 2
    assert refused.err.startswith("ferbl: another process is writing run")


@posix_only
@pytest.mark.filterwarnings("ignore:.*flock")
@pytest.mark.skipif(
    tuple(map(int, filelock.__version__.split(".")[:2])) < (4, 3),
    reason="without flock, older versions of filelock take over another host's lock",
)
def test_a_lock_that_a_killed_process_left_on_another_host_is_named(monkeypatch):
    def no_flock(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("fcntl.flock", no_flock)
    with locked(Path("solved.run")):
        lock = Path("solved.run/.lock")
        left = lock.read_text().replace(socket.gethostname(), "another-host")
    lock.write_text(left)
    refused = ferbl(line := f"solve {TINY} --iterations 2 --out solved")
    assert (refused.status, f"was killed, delete {lock}" in refused.err) == (2, True)
    lock.unlink()
    assert ferbl(line).status == 0


@posix_only
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 130), ("SIGKILL", -9)])
def test_a_stopped_run_goes_on_as_if_unbroken(name, status):
    line = f"train ppo {QUICK} --minutes 2 --out run".split()
    with subprocess.Popen(
        [sys.executable, "-c", EAGER, *line], stderr=subprocess.PIPE, text=True
    ) as process:
        while not Path("run/agent.safetensors").exists():
            assert process.poll() is None
            time.sleep(0.05)
        time.sleep(0.2)
        process.send_signal(getattr(signal, name))
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == status
    steps = int(load_file("run/checkpoint.safetensors")["steps/value"]) + 1000
    assert ferbl(f"train ppo --steps {steps} --out run --resume").status == 0
    assert ferbl(f"train ppo {QUICK} --steps {steps} --out whole").status == 0
    assert_same_arrays("whole/checkpoint.safetensors", "run/checkpoint.safetensors")
    assert [path.name for path in Path("run").glob(".*")] == [".lock"]


@posix_only
def test_a_full_disk_spoils_nothing():
    import resource

    ferbl(f"train ppo {QUICK} --steps 100 --out run")
    before = Path("run/checkpoint.safetensors").read_bytes()
    failed = ferbl_apart(
        "train ppo --steps 900 --out run --resume",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2,) * 2),
    )
    assert failed.status == 1
    assert "ferbl: cannot write run/checkpoint.safetensors" in failed.err
    assert Path("run/checkpoint.safetensors").read_bytes() == before
    assert [path.name for path in Path("run").glob(".*")] == [".lock"]


@pytest.mark.parametrize("learner", EXTRAS)
def test_a_nan_stops_the_run_with_its_cause(learner):
    failed = ferbl(f"train {learner} {QUICK} --setting learning_rate=1e30 --steps 9000 --out run")
    assert failed.status == 1
    assert "training diverged" in failed.err
    assert any(cause in failed.err for cause in ("is nan", "is inf", "not finite"))
    assert not Path("run/agent.safetensors").exists()


def test_a_cut_off_checkpoint_is_named():
    ferbl(f"train ppo {QUICK} --steps 100 --out run")
    path = Path("run/checkpoint.safetensors")
    path.write_bytes(path.read_bytes()[:-9])
    refused = ferbl("train ppo --steps 900 --out run --resume")
    assert (refused.status, "is cut off" in refused.err) == (2, True)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("learner", EXTRAS)
def test_a_run_moves_between_cuda_and_the_cpu(learner):
    assert ferbl(f"train {learner} {QUICK} --steps 1000 --out run --device cuda").status == 0
    assert ferbl(f"train {learner} --steps 2000 --out run --resume").status == 0
    assert ferbl(f"train {learner} --steps 3000 --out run --resume --device cuda").status == 0
