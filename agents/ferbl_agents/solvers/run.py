"""What a solver must offer, and the run that iterates, measures, logs and saves any solver."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

from ferbl_agents.evaluation.statistics import Interval
from ferbl_agents.runs.folder import RunFolder
from ferbl_agents.runs.logs import Log, log_files
from ferbl_agents.runs.stopping import Budget
from ferbl_agents.solvers.solution import Measurement, Solution
from ferbl_agents.storage import container
from ferbl_agents.storage.agents import AGENT_FILE, StoredAgent
from ferbl_env.arrays import Array
from ferbl_env.rules import Rules


class Evaluation(NamedTuple):
    """An evaluation holds a strategy, and each seat's value and gain in visos a deal."""

    agent: StoredAgent
    values: tuple[float, ...]
    gains: tuple[float, ...]
    nash_conv_ci95: Interval | None = None  # None if the figures are exact


class Solver(Protocol):
    """A solver approaches an equilibrium of `rules`, one iteration at a time."""

    KIND: str  # names the method in results and checkpoints
    rules: Rules
    iterations: int

    def iterate(self) -> None:
        """Do one iteration, and count it in `iterations`."""

    def is_time_to_evaluate(self, has_target: bool) -> bool:
        """Return whether the iteration just done is worth the cost of an evaluation."""

    def evaluate(self, seed: int) -> Evaluation:
        """Return the average strategy and its figures. `seed` is for those that are sampled."""

    def state(self) -> Mapping[str, Array]:
        """Return all the arrays that `restore` needs."""

    def restore(self, stored: container.Stored) -> None:
        """Take up the arrays of a checkpoint. The caller sets `iterations` afterwards."""


class SolverFolder(RunFolder):
    """The folder `out.run` holds the logs and the checkpoint of the strategy in `out`."""

    MARKER = CHECKPOINT = "checkpoint.safetensors"
    RESULT = AGENT_FILE

    def __init__(self, out: Path) -> None:
        super().__init__(out.parent / f"{out.name}.run", out)

    def run_files(self) -> list[Path]:
        return [self.result, *log_files(self.path), self.path / self.CHECKPOINT]


class SolverRun:
    """This makes a solver a `runs.loop.Run`, which stops at `target` or at its `budget`.

    With a `folder`, it logs and saves there, and goes on from the checkpoint if there is one.
    """

    def __init__(
        self, solver: Solver, seed: int, target: float | None, budget: Budget, folder: Path | None
    ) -> None:
        self._solver, self._seed, self._target, self._budget = solver, seed, target, budget
        self._checkpoint = folder / SolverFolder.CHECKPOINT if folder else None
        self._history: list[Measurement] = []
        self._latest: Evaluation | None = None  # of the present iteration, if it was measured
        self._started = time.monotonic()
        if self._checkpoint and self._checkpoint.exists():
            self._restore(self._checkpoint)
        self._log = Log(folder, solver.iterations) if folder else None
        if self._history and target and self._history[-1].nash_conv <= target:
            self.measure()

    def is_finished(self) -> bool:
        if self._latest and self._target:
            interval = self._latest.nash_conv_ci95
            if (interval[1] if interval else sum(self._latest.gains)) <= self._target:
                return True
        return self._budget.spent(self._solver.iterations, self._seconds()) >= 1

    def iterate(self) -> None:
        self._latest = None
        self._solver.iterate()

    def is_time_to_measure(self) -> bool:
        return self._solver.is_time_to_evaluate(self._target is not None)

    def measure(self) -> None:
        self._latest = found = self._latest or self._solver.evaluate(self._seed)
        iteration, nash_conv = self._solver.iterations, sum(found.gains)
        if self._history and self._history[-1].iteration == iteration:
            return
        self._history.append(Measurement(iteration, self._seconds(), nash_conv))
        if self._log:
            scalars = {f"values/seat_{seat}": value for seat, value in enumerate(found.values)}
            scalars["nash_conv_lower_bound" if found.nash_conv_ci95 else "nash_conv"] = nash_conv
            self._log.write(iteration, scalars)

    def save(self) -> None:
        if self._checkpoint:
            solver = self._solver
            details = {
                "iterations": solver.iterations,
                "seed": self._seed,
                "target": self._target,
                "seconds": self._seconds(),
                "history": self._history,
            }
            stored = container.Stored(solver.KIND, solver.rules, solver.state(), details)
            container.write(self._checkpoint, container.SOLVER_CHECKPOINT, stored)

    def progress(self) -> tuple[float, str]:
        iterations = self._solver.iterations
        fraction, status = (
            self._budget.spent(iterations, self._seconds()),
            f"iteration {iterations}",
        )
        if self._history:
            measured_at, _, nash_conv = self._history[-1]
            status += f", NashConv {nash_conv:.5f}"
            if self._target:
                # NashConv falls roughly as a power of the work.
                needed = max(measured_at, 1) * max(nash_conv / self._target, 1) ** 0.6
                fraction = max(fraction, min(iterations / needed, 0.99))
        return fraction, status

    def solution(self) -> Solution:
        """Return the result of a run that `run_to_end` has finished."""
        found, solver = self._latest, self._solver
        assert found is not None
        return Solution(
            rules=solver.rules,
            method=solver.KIND,
            exact=found.nash_conv_ci95 is None,
            nash_conv=sum(found.gains),
            target=self._target,
            iterations=solver.iterations,
            seed=self._seed,
            seconds=self._seconds(),
            history=tuple(self._history),
            **found._asdict(),
        )

    def _seconds(self) -> float:
        return time.monotonic() - self._started

    def _restore(self, path: Path) -> None:
        solver, stored = self._solver, container.read(path, container.SOLVER_CHECKPOINT)
        with container.damage_reported(path):
            solver.restore(stored)
            solver.iterations = int(stored.details["iterations"])
            self._started -= stored.details["seconds"]
            self._history = [Measurement(*row) for row in stored.details["history"]]
