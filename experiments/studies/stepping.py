"""What `out` and a second thread save in a step of `Tables`, and what the betting's table costs.

Run it on an idle machine: `python experiments/studies/stepping.py`.
"""

import copy
import json
import time

import numpy as np

from ferbl_env import Rules, Tables, random_actions
from ferbl_env.core import automaton_of
from machine import Figures, Loop, apart, describe_machine, rates

SEED = 0
SIZES = (4096, 16_384, 65_536)
RECORDED_STEPS = 100  # after which the tables are put back
TABULATED = [
    *(
        Rules.preset(name, players=players)
        for name in ("czech", "hungarian", "austrian")
        for players in (4, 8)
    ),
    Rules(
        players=8,
        early_betting="open",
        face_up=True,
        opening="check",
        max_raise=16,
        max_raises=8,
        doubling=True,
    ),
]


def replaying(rules: str, count: int, threads: int, in_place: bool) -> Loop:
    """Return a loop whose cost is `step` alone, since its random actions are drawn beforehand."""
    tables, rng = Tables(rules, count, seed=SEED, threads=threads), np.random.default_rng(SEED)
    step, recorded, start = tables.reset(), [], copy.deepcopy(tables)
    for _ in range(RECORDED_STEPS):
        recorded.append(random_actions(step.mask, rng))
        step = tables.step(recorded[-1])

    def loop() -> int:
        tables = copy.deepcopy(start)
        for actions in recorded:
            tables.step(actions, out=step if in_place else None)
        return count * RECORDED_STEPS

    return loop


def filling(rules: str, count: int) -> Loop:
    """Return a loop that only writes as many bytes as the observations of a step take."""
    observations = Tables(rules, count, seed=SEED).reset().observation.view(np.uint8)

    def loop() -> int:
        observations.fill(0)
        return count

    return loop


def measured(rules: str, count: int) -> Figures:
    speeds = rates(
        {
            "new arrays": replaying(rules, count, 1, in_place=False),
            "out": replaying(rules, count, 1, in_place=True),
            "out, two threads": replaying(rules, count, 2, in_place=True),
            "writing alone": filling(rules, count),
        }
    )
    return speeds | {
        "two threads against one": round(speeds["out, two threads"] / speeds["out"], 2),
        "share of writing": round(speeds["out"] / speeds["writing alone"], 2),
    }


def building(rules: Rules) -> Figures:
    """Return the size of the betting's table, and the time that it takes to build."""
    start, table = time.perf_counter(), automaton_of(rules)
    return {"building": round(time.perf_counter() - start, 3), "points": len(table.nodes) - 1}


def main() -> None:
    results: Figures = {
        rules: {count: measured(rules, count) for count in SIZES} for rules in ("czech", "austrian")
    }
    results["tables"] = {str(rules): apart(building, rules) for rules in TABULATED}
    about = {"unit": "decisions a second", "seed": SEED, **describe_machine()}
    print(json.dumps(results | about, indent=2))


if __name__ == "__main__":
    main()
