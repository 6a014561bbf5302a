"""How long the browser table takes to answer a move, against `expert`.

Run it on an idle machine: `python experiments/studies/web_table.py`. Deals follow each other at
once, so the reviews of earlier ones are being computed meanwhile.
"""

import json
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from typing import Any

import numpy as np

from machine import Figures, describe_machine

GAMES = {"czech": 8, "austrian": 7, "hungarian": 7, "heads-up": 2}  # with the most seats
REQUESTS, SEED = 300, 0


def ask(address: str, body: dict[str, Any] | None = None) -> Any:
    data = json.dumps(body).encode() if body else None
    request = urllib.request.Request(address, data, {"Content-Type": "application/json"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return json.load(response)


def answer_times(preset: str, players: int) -> Figures:
    command = [sys.executable, "-m", "ferbl_experiments", "play", "--web", "--no-browse"]
    command += ["--port", "0", "--rules", preset, "--players", str(players), "--seed", str(SEED)]
    rng, times = np.random.default_rng(SEED), []
    with (
        tempfile.TemporaryDirectory() as scratch,
        subprocess.Popen(command, cwd=scratch, stdout=subprocess.PIPE, text=True) as server,
    ):
        assert server.stdout
        try:
            api = f"{server.stdout.readline().strip()}api/"
            state = ask(f"{api}state")
            for _ in range(REQUESTS):
                action = None if state["over"] else rng.choice(state["moves"])["action"]
                start, body = time.perf_counter(), {"turn": state["turn"], "action": action}
                state = ask(api + ("deal" if state["over"] else "move"), body)
                times.append(1000 * (time.perf_counter() - start))
        finally:
            server.send_signal(signal.SIGINT)
            server.stdout.read()
    return {"median ms": round(float(np.median(times)), 1), "longest ms": round(max(times), 1)}


if __name__ == "__main__":
    results = {preset: answer_times(preset, players) for preset, players in GAMES.items()}
    print(json.dumps({**results, "seed": SEED, **describe_machine()}, indent=2))
