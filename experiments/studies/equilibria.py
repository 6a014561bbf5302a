"""How quickly games are solved and agents measured, beside OpenSpiel's CFR+ on Leduc poker.

Needs the `bench` extra. Run it on an idle machine: `python experiments/studies/equilibria.py`.
It prints the figures and draws `docs/images/equilibria.png`.
"""

import json
import math
import tempfile
import time
from pathlib import Path

from ferbl_agents import exploit, solve
from ferbl_agents.tree.public_tree import tree_size
from ferbl_env import Rules
from ferbl_experiments import train
from machine import Figures, apart, describe_machine

PICTURE = Path(__file__).parents[2] / "docs/images/equilibria.png"
HEADS_UP, CZECH = Rules.preset("heads-up"), Rules.preset("czech", players=3)
TARGETS = {HEADS_UP: 0.001, CZECH: 0.0005, CZECH.replace(ante=1): 0.002}
LEDUC_TARGET = 0.001
LEDUC_INTERVAL = 20  # iterations between measurements, as for heads-up


def solve_ferbl(rules: Rules, target: float, out: Path) -> Figures:
    solution, size = solve(rules, target=target, out=out), tree_size(rules)
    early, late = size.early_decisions, size.decisions - size.early_decisions
    return {
        "iterations": solution.iterations,
        "nash_conv": solution.nash_conv,
        "values": solution.values,
        "information sets": math.comb(32, 2) * (early + late * math.comb(30, 2)),
        "curve": [(point.seconds, point.nash_conv) for point in solution.history],
    }


def solve_leduc() -> Figures:
    import pyspiel

    game, start = pyspiel.load_game("leduc_poker"), time.perf_counter()
    solver, curve, nash_conv = pyspiel.CFRPlusSolver(game), [], math.inf
    while nash_conv > LEDUC_TARGET:
        for _ in range(LEDUC_INTERVAL):
            solver.evaluate_and_update_policy()
        nash_conv = pyspiel.nash_conv(game, solver.average_policy())
        curve.append((time.perf_counter() - start, nash_conv))
    return {
        "iterations": len(curve) * LEDUC_INTERVAL,
        "nash_conv": nash_conv,
        "information sets": len(solver.tabular_average_policy().policy_table()),
        "curve": curve,
    }


def measure(path: Path) -> Figures:
    """Time exact NashConv twice: the first call also loads compiled code and builds the tree."""
    times = []
    for _ in range(2):
        start = time.perf_counter()
        exploit(path, method="exact")
        times.append(round(time.perf_counter() - start, 2))
    return {"first call": times[0], "later call": times[1]}


def draw(curves: dict[str, list[tuple[float, float]]]) -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(7, 4.2), layout="constrained")
    for name, curve in curves.items():
        style = "k--" if "Leduc" in name else ".-"
        axes.loglog(*zip(*curve, strict=True), style, label=name)
    axes.set(
        xlabel="seconds, measurements included", ylabel="exact NashConv (visos or chips a deal)"
    )
    axes.grid(alpha=0.3, which="both")
    axes.legend()
    figure.savefig(PICTURE, dpi=100)


def main() -> None:
    solved, measured = {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        for number, (rules, target) in enumerate(TARGETS.items()):
            exploit(solve(rules, iterations=1).agent)  # so that compiling is not timed
            table, network = Path(scratch, f"table-{number}"), Path(scratch, f"network-{number}")
            solved[str(rules)] = apart(solve_ferbl, rules, target, table)
            if rules in (HEADS_UP, CZECH):
                train("ppo", rules, out=network, steps=100_000)
                measured[f"{rules}: table"] = apart(measure, table)
                measured[f"{rules}: PPO network"] = apart(measure, network)
    solved["Leduc, OpenSpiel CFR+"] = apart(solve_leduc)
    draw({name: figures.pop("curve") for name, figures in solved.items()})
    about = {"unit": "visos a deal", **describe_machine("open_spiel")}
    print(json.dumps({"solve": solved, "exploit": measured, **about}, indent=2))


if __name__ == "__main__":
    main()
