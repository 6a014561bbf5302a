"""First runs, stepping, solving and tournaments, timed in this checkout and in any others by turns.

Run it on an idle machine: `python experiments/studies/releases.py [OTHER_CHECKOUT ...]`. The
libraries that another checkout needs must be installed.
"""

import contextlib
import json
import os
import resource
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from machine import Figures, describe_machine

COMMANDS = [
    "tournament equity tight loose --episodes 1000",
    "exploit equity --rules heads-up",
    "solve --players 3 --iterations 5 --out solved.safetensors --overwrite",
    "train ppo --rules heads-up --steps 10000 --out trained --overwrite",
    "advise expert --players 3 --cards 'Ah Kh' --moves pass",
    "chart expert --players 3 --out chart.png --overwrite",
]
# Each of these defines `work`, which returns how much it did.
STEPPING = """
tables, rng = ferbl_env.Tables("{}", 4096, seed=0), np.random.default_rng(0)
step = tables.reset()
def work():
    global step
    for _ in range(100):
        step = tables.step(ferbl_env.random_actions(step.mask, rng))
    return 100 * len(tables)
"""
GAME = """
game, choose = ferbl_env.Game("czech", seed=0), random.Random(0).choice
def work():
    for _ in range(5000):
        game.reset() if game.done else game.apply(choose(game.legal_actions()))
        game.observe(max(game.seat, 0))
    return 5000
"""
TOURNAMENT = """
def work():
    agents = ["tight", "loose", "bluffer", "equity"]
    return ferbl_experiments.tournament(agents, "czech", episodes=100_000).episodes
"""
SOLVING = """
def work():
    return ferbl_agents.solve("heads-up", iterations=5).iterations
"""
RATES = {
    "Tables, czech: decisions": (STEPPING.format("czech"), 61),
    "Tables, austrian: decisions": (STEPPING.format("austrian"), 61),
    "Game: decisions": (GAME, 61),
    "tournament: deals": (TOURNAMENT, 11),
    "solve: iterations": (SOLVING, 7),
}
TIMER = """
import os, random, sys, time
os.sched_setaffinity(0, {{max(os.sched_getaffinity(0))}})
import numpy as np, ferbl_agents, ferbl_env, ferbl_experiments
{}
for _ in sys.stdin:
    start = time.perf_counter()
    print(work() / (time.perf_counter() - start), flush=True)
"""


def python_in(checkout: Path, folder: str, *arguments: str) -> subprocess.Popen[str]:
    """Start Python on a checkout's code, and keep its files and compiled code in `folder`."""
    paths = [checkout, checkout / "agents", checkout / "experiments", os.getenv("PYTHONPATH", "")]
    chosen = {"PYTHONPATH": os.pathsep.join(map(str, paths)), "NUMBA_CACHE_DIR": folder}
    return subprocess.Popen(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | chosen,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def first_and_second(checkout: Path, command: str) -> list[float]:
    """Return the CPU-seconds of a command with nothing compiled, and then of the same again."""
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(2):
            before = cpu_seconds()
            process = python_in(checkout, folder, "-m", "ferbl_experiments", *shlex.split(command))
            process.communicate()
            assert not process.returncode
            seconds.append(round(cpu_seconds() - before, 1))
    return seconds


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def side_by_side(checkouts: list[Path], folder: str, script: str, turns: int) -> Figures:
    """Return each checkout's median rate, and the median of the first one's ratios to it.

    They take short turns on one core, since the speed of a shared machine changes by the second.
    """

    def rate(process: subprocess.Popen[str]) -> float:
        assert process.stdout
        print(file=process.stdin, flush=True)
        return float(process.stdout.readline())

    with contextlib.ExitStack() as stack:
        started = (python_in(each, folder, "-c", TIMER.format(script)) for each in checkouts)
        processes = list(map(stack.enter_context, started))
        rates = np.array([list(map(rate, processes)) for _ in range(1 + turns)])[1:]
    medians = zip(np.median(rates, axis=0), np.median(rates[:, :1] / rates, axis=0), strict=True)
    return {
        str(checkout): {"a second": round(median, 1), "ratio": round(ratio, 2)}
        for checkout, (median, ratio) in zip(checkouts, medians, strict=True)
    }


def main(others: list[str]) -> None:
    checkouts = [Path(__file__).resolve().parents[2], *(Path(path).resolve() for path in others)]
    print(json.dumps({"seed": 0, **describe_machine("torch")}))
    with tempfile.TemporaryDirectory() as folder:
        for name, (script, turns) in RATES.items():
            print(name, json.dumps(side_by_side(checkouts, folder, script, turns)), flush=True)
    for command in COMMANDS:
        seconds = {str(checkout): first_and_second(checkout, command) for checkout in checkouts}
        print(command, "CPU-seconds of two runs", json.dumps(seconds), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
