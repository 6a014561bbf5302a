"""Ctrl-C and SIGTERM save the work, clear up, and give exit status 130."""

import contextlib
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from commands import COMMAND, ferbl
from ferbl_agents.runs.stopping import deferred_interrupt, interruptible
from ferbl_agents.storage import container
from processes import wait_until

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

TINY = "--rules heads-up --set max_raise=1 --set max_raises=2 --set ranks=4"
SLEEPER = """
import os, time
from pathlib import Path

class Bot:
    def act(self, view):
        Path(__file__).with_name("asked-" + str(os.getpid())).touch()
        time.sleep(600)
"""
# The console script, with Ctrl-C pressed as the first library is imported.
EARLY = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)

class Finalised:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

class Finder:
    def find_spec(self, name, path, target):
        if name == "typer":
            {}

sys.meta_path.insert(0, Finder())
from ferbl_experiments.cli.main import main
sys.exit(main(["rules"]))
"""


def terminate(line, is_ready, everyone=False):
    """Send SIGTERM to a command, or as Slurm does to all its processes, and check its end."""
    Path("tmp").mkdir()
    command = psutil.Popen(
        [*COMMAND, *shlex.split(line)],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        env={**os.environ, "TMPDIR": str(Path("tmp").resolve())},
    )
    with command:
        try:
            wait_until(lambda: command.poll() is not None or is_ready(), seconds=300)
            family = command.children(recursive=True)
            for process in [command, command, *family * everyone]:  # `timeout` signals twice
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.terminate()
            printed = command.stderr.read()
            assert (command.wait(60), "Traceback" in printed) == (130, False), printed
        finally:
            if command.poll() is None:
                command.kill()
    assert list(Path("tmp").glob("ferbl-*")) == []
    for process in family:
        with contextlib.suppress(psutil.NoSuchProcess):
            assert process.status() == psutil.STATUS_ZOMBIE


def has_logged(folder):
    """Return whether a run has logged more than the start of its file."""
    return any(log.stat().st_size > 200 for log in Path(folder).glob("events.*"))


def test_a_terminated_solver_is_saved():
    terminate(f"solve {TINY} --minutes 10 --out out", lambda: has_logged("out.run"))
    assert ferbl("solve --out out --resume --iterations 1 --json").json["iterations"] >= 20


@pytest.mark.parametrize("everyone", [False, True])
def test_the_workers_of_terminated_training_save(everyone):
    line = f"train ppo {TINY} --setting tables=64 --minutes 10 --seeds 0-1 --workers 2 --out out"
    terminate(line, lambda: has_logged("out/seed-0") and has_logged("out/seed-1"), everyone)
    for seed in (0, 1):
        path = Path(f"out/seed-{seed}/checkpoint.safetensors")
        assert container.read(path, container.TRAINING_CHECKPOINT).arrays["steps/value"] > 0


@pytest.mark.parametrize("workers", [1, 2])
def test_a_terminated_tournament_does_not_wait_for_its_bots_and_leaves_none(workers):
    Path("bot.py").write_text(SLEEPER)
    line = f"tournament bot.py:Bot call {TINY} --time-limit 600 --workers {workers} --out out"
    # The first to be asked is the process whose pace the forecast measures.
    terminate(line, lambda: len(list(Path().glob("asked-*"))) > workers)
    assert Path("out/tournament.safetensors").exists()


def test_a_terminated_game_keeps_its_history():
    history = Path("hands.jsonl")
    terminate(f"play call --out {history}", lambda: history.exists() and history.stat().st_size)
    assert ferbl(f"replay {history}").status == 0


@pytest.mark.parametrize(
    "interruption",
    [
        "signal.raise_signal(signal.SIGINT)",
        "signal.raise_signal(signal.SIGTERM)",
        "Finalised()",
        "exec('try: signal.raise_signal(signal.SIGINT)\\nfinally: raise ImportError')",
    ],
)
def test_an_interrupt_while_libraries_are_imported_gives_one_line(interruption):
    done = subprocess.run(
        [sys.executable, "-c", EARLY.format(interruption)], capture_output=True, text=True
    )
    assert (done.returncode, len(done.stderr.splitlines())) == (130, 1), done.stderr


def test_only_a_second_ctrl_c_ends_a_step_that_is_under_way():
    passed, usual = [], signal.signal(signal.SIGINT, signal.default_int_handler)

    def step():
        with deferred_interrupt():
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGTERM, signal.SIGINT):
                signal.raise_signal(number)
                passed.append(number)

    try:
        with pytest.raises(KeyboardInterrupt):
            step()
    finally:
        signal.signal(signal.SIGINT, usual)
    assert passed == [signal.SIGINT, signal.SIGTERM, signal.SIGTERM]


def test_a_signal_inside_the_handler_of_another_still_interrupts():
    calls, went_on = [], []

    def handler(number, frame):
        calls.append(number)
        if len(calls) == 1:
            signal.raise_signal(number)
        raise KeyboardInterrupt

    usual = signal.signal(signal.SIGTERM, handler)
    try:
        with pytest.raises(KeyboardInterrupt), deferred_interrupt(), interruptible():
            went_on.append(signal.raise_signal(signal.SIGTERM))
    finally:
        signal.signal(signal.SIGTERM, usual)
    assert (len(calls), went_on) == (2, [])
