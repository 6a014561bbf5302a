"""The speed of what a new algorithm uses: PSRO, ONNX networks and histories as arrays.

Run `python experiments/studies/algorithms.py [psro|onnx|histories...]` on an idle machine.
"""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from ferbl_agents import exploit
from ferbl_agents.onnx import export
from ferbl_env import Rules, observation_layout
from ferbl_experiments import read_decisions, tournament, train
from machine import Figures, apart, describe_machine

SEED, REPEATS = 0, 3
HEADS_UP = Rules.preset("heads-up")
PSRO_RULES, PSRO_MINUTES = Rules.preset("heads-up", max_raise=1), 5
META_SOLVERS = ("uniform", "nash", "alpha-rank")
HISTORY_GAMES, HISTORY_DEALS = ("heads-up", "czech", "austrian"), 200_000


def psro() -> Figures:
    return {name: apart(_trained, name) for name in META_SOLVERS}


def _trained(meta_solver: str) -> Figures:
    with tempfile.TemporaryDirectory() as out:
        settings = {"meta_solver": meta_solver}
        run = train("psro", PSRO_RULES, out=out, minutes=PSRO_MINUTES, settings=settings, seed=SEED)
    return {"exploitability": run.assessment["nash_conv"] / PSRO_RULES.players}


def onnx() -> Figures:
    """Time the exact NashConv of an untrained 64 x 64 network, with the reading of its file."""
    import torch
    from torch.nn import Linear, ReLU, Sequential

    torch.manual_seed(SEED)
    first, last = Linear(observation_layout(HEADS_UP).size, 64), Linear(64, HEADS_UP.num_actions)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "network.onnx")
        export(Sequential(first, ReLU(), Linear(64, 64), ReLU(), last), file, HEADS_UP)
        return apart(_exploited, file)


def _exploited(file: Path) -> Figures:
    times = []
    for _ in range(1 + REPEATS):
        start = time.perf_counter()
        exploit(file, method="exact")
        times.append(time.perf_counter() - start)
    return {"first call": times[0], "later calls": statistics.median(times[1:])}


def histories() -> Figures:
    figures = {}
    for game in HISTORY_GAMES:
        with tempfile.TemporaryDirectory() as out:
            agents = ["expert", "equity"]
            tournament(agents, game, episodes=HISTORY_DEALS, seed=SEED, out=out, histories=True)
            figures[game] = apart(_read, out)
    return figures


def _read(history: str) -> Figures:
    rates = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        decisions = sum(len(block.actions) for block in read_decisions(history))
        rates.append(decisions / (time.perf_counter() - start))
    return {"decisions": decisions, "decisions a second": round(statistics.median(rates))}


def main() -> None:
    parts = {part.__name__: part for part in (psro, onnx, histories)}
    print(describe_machine("onnxruntime"))
    for name in sys.argv[1:] or parts:
        print(name, json.dumps(parts[name]()), flush=True)


if __name__ == "__main__":
    main()
