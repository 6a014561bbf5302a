"""What each learner achieves in `czech` in ten minutes with its defaults, between two bounds.

`python experiments/studies/learners.py` takes about 50 minutes on two cores. PPO and PSRO have
both, and the other learners, which use one, run two at a time. Runs that it finds finished in
`runs/learners` are kept. Names after the command, such as `nfsp`, train only those learners.
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ferbl_agents import exploit
from ferbl_agents.evaluation.result import Bounds
from ferbl_agents.storage.files import write_text
from machine import describe_machine

FOLDER = Path("runs/learners")
LEARNERS = ("ppo", "nfsp", "deep-cfr", "range", "psro", "dqn")
SEED = 11  # not used for tuning
TWO_CORES = ("ppo", "psro")
BOUNDING_MINUTES = 1
MIXTURE_MINUTES = 5  # every member is asked, and a minute leaves subgames out


def finished(name: str) -> dict[str, Any]:
    """Return the result of a run, which is trained first if need be."""
    record = FOLDER / f"{name}.json"
    if not record.exists():
        command = f"train {name} --rules czech --minutes 10 --seed {SEED}".split()
        command += ["--json", "--overwrite", "--out", str(FOLDER / name)]
        with subprocess.Popen(
            [sys.executable, "-m", "ferbl_experiments", *command], stdout=subprocess.PIPE
        ) as process:
            assert process.stdout is not None
            result = json.load(process.stdout)
            kilobytes = os.wait4(process.pid, 0)[2].ru_maxrss
        write_text(record, json.dumps({**result, "gigabytes": round(kilobytes * 1024 / 1e9, 2)}))
    return dict(json.loads(record.read_text()))


def nash_conv_bounds(name: str) -> Bounds:
    """Return bounds on a run's NashConv, from more work than its own assessment did."""
    minutes = MIXTURE_MINUTES if name == "psro" else BOUNDING_MINUTES
    return exploit(str(FOLDER / name), minutes=minutes).nash_conv_bounds


def main(chosen: list[str]) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    names = chosen or list(LEARNERS)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(finished, [name for name in names if name not in TWO_CORES]))
    results = {name: finished(name) for name in names}
    report: dict[str, Any] = {
        name: {"steps": run["steps"], "gigabytes": run["gigabytes"], **run["assessment"]}
        for name, run in results.items()
    }
    for name in names:
        report[name]["nash_conv_bounds"] = nash_conv_bounds(name)
    report |= {"unit": "visos a deal", "seed": SEED, **describe_machine("torch")}
    print(json.dumps(report, indent=2))


if __name__ == "__main__":
    main(sys.argv[1:])
