"""How closely the real game is measured and solved, against Ferbl's targets.

Run it on an idle machine: `python experiments/studies/bounds.py [NAME...]`. All of it takes about
half an hour. Each line of output is one piece of work, in a process of its own, with seed 0.
"""

import argparse
import json
from typing import NamedTuple

from ferbl_agents import exploit, solve
from ferbl_env import Rules
from machine import Figures, apart, describe_machine

MEMORY = 8.0  # gigabytes


class Work(NamedTuple):
    rules: Rules
    target: float  # the width of the bounds, or the upper bound of a solution
    minutes: float  # that the target allows
    asked: float | None = None  # the minutes that `exploit` is given
    agent: str = "expert-v1"


def czech(players: int, **options: int) -> Rules:
    return Rules.preset("czech", players=players, **options)


MEASURED = {
    "exploit-czech-4": Work(czech(4), 0.002, 1, 0.5),
    "exploit-czech-5": Work(czech(5), 0.005, 3, 1),
    "exploit-czech-6": Work(czech(6), 0.02, 10, 1),
    "exploit-czech-7": Work(czech(7), 0.05, 10, 3),
    "exploit-czech-8": Work(czech(8), 0.05, 10, 5),
    "exploit-hungarian-4": Work(Rules.preset("hungarian"), 0.1, 15, 12, "expert-v2"),
}
SOLVED = {
    "solve-czech-4": Work(czech(4), 0.002, 2),
    "solve-czech-4-ante": Work(czech(4, ante=1), 0.02, 5),
    "solve-czech-5": Work(czech(5), 0.005, 15),
    "solve-hungarian-2": Work(Rules.preset("hungarian", players=2), 0.002, 10),
}


def measure_expert(work: Work) -> Figures:
    result = exploit(work.agent, work.rules, minutes=work.asked, memory=MEMORY)
    low, high = result.nash_conv_bounds
    met = high is not None and high - low <= work.target
    return {"method": result.method, "bounds": (low, high), "close enough": met}


def solve_game(work: Work) -> Figures:
    solution = solve(work.rules, target=work.target, minutes=work.minutes, memory=MEMORY)
    return {
        "bounds": solution.nash_conv_bounds,
        "close enough": solution.reached_target,
        "values": solution.values,
        "history": solution.history,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(MEASURED | SOLVED))
    arguments = parser.parse_args()
    print(describe_machine())
    for name in arguments.names or MEASURED | SOLVED:
        work = (MEASURED | SOLVED)[name]
        figures = apart(measure_expert if name in MEASURED else solve_game, work)
        allowed = {"target": work.target, "seconds allowed": 60 * work.minutes}
        print(name, json.dumps(allowed | figures), flush=True)


if __name__ == "__main__":
    main()
