"""A solver's run: iterations, measurements, logs and checkpoints."""

import time
from pathlib import Path
from typing import NamedTuple

from ferbl_agents.evaluation.exploitability import default_samples, exploit_by_sampling
from ferbl_agents.runs.logs import Log
from ferbl_agents.runs.progress import Report
from ferbl_agents.runs.stopping import CHECKPOINT_SECONDS, Timer, deferred_interrupt
from ferbl_agents.solvers.cfr import VectorCFR
from ferbl_agents.solvers.mccfr import MonteCarloCFR
from ferbl_agents.solvers.solution import Measurement, Solution
from ferbl_agents.storage import container
from ferbl_agents.storage.agents import StoredAgent

FIRST_SAMPLED_MEASUREMENT = 16  # iterations; later ones come at each doubling
CHECKPOINT_FILE = "checkpoint.safetensors"


class Limits(NamedTuple):
    target: float | None
    iterations: float
    seconds: float


class Run:
    def __init__(
        self,
        solver: VectorCFR | MonteCarloCFR,
        seed: int,
        folder: Path | None,
        stops: Limits,
        resume: bool,
    ) -> None:
        self._solver, self._seed, self._folder, self._stops = solver, seed, folder, stops
        self._history: list[Measurement] = []
        self._started = time.monotonic()
        if resume and folder:
            self._restore(folder / CHECKPOINT_FILE)
        self._log = Log(folder, solver.iterations) if folder else None

    def finish(self, report: Report) -> Solution:
        solver, stops, solution = self._solver, self._stops, None
        checkpoints = Timer(CHECKPOINT_SECONDS)
        if self._history and stops.target and self._history[-1].nash_conv <= stops.target:
            solution = self._measure()
        with deferred_interrupt() as interrupted:
            while not self._is_enough(solution) and not interrupted.is_set():
                if solver.iterations >= stops.iterations or self._seconds() >= stops.seconds:
                    break
                solver.iterate()
                solution = self._measure() if self._is_time_to_measure() else None
                report(self._fraction(), self._status())
                if checkpoints.is_due():
                    self._save()
            self._save()
        solution = solution or self._measure()
        report(1, self._status())
        return solution

    def _is_enough(self, solution: Solution | None) -> bool:
        if solution is None or self._stops.target is None:
            return False
        highest = solution.nash_conv_ci95[1] if solution.nash_conv_ci95 else solution.nash_conv
        return highest <= self._stops.target

    def _is_time_to_measure(self) -> bool:
        solver = self._solver
        if isinstance(solver, VectorCFR):
            return solver.iterations % solver.measuring_interval == 0
        doubled = solver.iterations.bit_count() == 1
        return (
            bool(self._stops.target) and doubled and solver.iterations >= FIRST_SAMPLED_MEASUREMENT
        )

    def _measure(self) -> Solution:
        solver, rules, interval = self._solver, self._solver.rules, None
        agent: StoredAgent
        if isinstance(solver, VectorCFR):
            agent = table = solver.agent()
            response = solver.measure(table)
            values, gains = response.values, response.gains
        else:
            agent, samples = solver.agent(), default_samples(rules)
            found = exploit_by_sampling(rules, (), [agent] * rules.players, samples, self._seed)
            values, gains, interval = found.values, found.gains, found.nash_conv_ci95
        if not self._history or self._history[-1].iteration != solver.iterations:
            self._history.append(Measurement(solver.iterations, self._seconds(), sum(gains)))
            self._write_log(values, sum(gains), interval is None)
        return Solution(
            rules=rules,
            method=solver.KIND,
            exact=interval is None,
            values=values,
            gains=gains,
            nash_conv=sum(gains),
            nash_conv_ci95=interval,
            target=self._stops.target,
            iterations=solver.iterations,
            seed=self._seed,
            seconds=self._seconds(),
            history=tuple(self._history),
            agent=agent,
        )

    def _write_log(self, values: tuple[float, ...], nash_conv: float, exact: bool) -> None:
        if self._log:
            scalars = {f"values/seat_{seat}": value for seat, value in enumerate(values)}
            scalars["nash_conv" if exact else "nash_conv_lower_bound"] = nash_conv
            self._log.write(self._solver.iterations, scalars)

    def _seconds(self) -> float:
        return time.monotonic() - self._started

    def _fraction(self) -> float:
        """Progress toward the nearest limit. NashConv falls roughly as a power of the work."""
        stops = self._stops
        fractions = [self._solver.iterations / stops.iterations, self._seconds() / stops.seconds]
        if stops.target and self._history:
            iteration, _, nash_conv = self._history[-1]
            needed = iteration * max(nash_conv / stops.target, 1) ** 0.6
            fractions.append(min(self._solver.iterations / needed, 0.99))
        return max(fractions)

    def _status(self) -> str:
        measured = f", NashConv {self._history[-1].nash_conv:.5f}" if self._history else ""
        return f"iteration {self._solver.iterations}{measured}"

    def _save(self) -> None:
        if self._folder:
            solver = self._solver
            details = {
                "iterations": solver.iterations,
                "seed": self._seed,
                "target": self._stops.target,
                "seconds": self._seconds(),
                "history": self._history,
            }
            stored = container.Stored(solver.KIND, solver.rules, solver.state(), details)
            container.write(self._folder / CHECKPOINT_FILE, container.SOLVER_CHECKPOINT, stored)

    def _restore(self, path: Path) -> None:
        solver, stored = self._solver, container.read(path, container.SOLVER_CHECKPOINT)
        with container.damage_reported(path):
            solver.restore(stored)
            solver.iterations = int(stored.details["iterations"])
            self._started -= stored.details["seconds"]
            self._history = [Measurement(*row) for row in stored.details["history"]]
