"""Running a solver to a target, with measurements, logs and checkpoints."""

import contextlib
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ferbl_agents import files, limits, storage
from ferbl_agents.exploitability import UNIT, choose_exact, default_samples, exploit_by_sampling
from ferbl_agents.intervals import Interval
from ferbl_agents.logs import Log
from ferbl_agents.progress import Report, notify, progress_bar
from ferbl_agents.solvers.buckets import bytes_per_row
from ferbl_agents.solvers.cfr import VectorCFR
from ferbl_agents.solvers.mccfr import MonteCarloCFR
from ferbl_agents.stopping import CHECKPOINT_SECONDS, Timer, deferred_interrupt
from ferbl_agents.stored_agents import StoredAgent, save
from ferbl_env.engine.streams import checked_seed
from ferbl_env.errors import InputError, positive_number, whole_number
from ferbl_env.provenance import versions
from ferbl_env.rules import Rules, as_rules

DEFAULT_TARGET = 0.001
DEFAULT_ITERATIONS = {VectorCFR.KIND: 10_000, MonteCarloCFR.KIND: 256}
FIRST_SAMPLED_MEASUREMENT = 16  # iterations; later ones come at each doubling
MAX_BUCKETS = 8_000_000
CHECKPOINT_FILE = "checkpoint.safetensors"


class Measurement(NamedTuple):
    iteration: int
    seconds: float
    nash_conv: float


@dataclass(frozen=True)
class Solution:
    """An average strategy and its distance from equilibrium, in visos a deal.

    Unless `exact`, `nash_conv` is a sampled lower bound with the interval `nash_conv_ci95`.
    """

    rules: Rules
    method: str
    exact: bool
    values: tuple[float, ...]
    gains: tuple[float, ...]
    nash_conv: float
    nash_conv_ci95: Interval | None
    target: float | None
    iterations: int
    seed: int
    seconds: float = field(compare=False)
    history: tuple[Measurement, ...] = field(compare=False)
    agent: StoredAgent = field(repr=False, compare=False)

    @property
    def reached_target(self) -> bool:
        highest = self.nash_conv_ci95[1] if self.nash_conv_ci95 else self.nash_conv
        return self.target is not None and highest <= self.target

    def as_dict(self) -> dict[str, Any]:
        """The result as JSON holds it."""
        return {
            **{name: value for name, value in vars(self).items() if name != "agent"},
            "rules": self.rules.as_dict(),
            "history": [measurement._asdict() for measurement in self.history],
            "reached_target": self.reached_target,
            "lower_bound": not self.exact,
            "unit": UNIT,
            "versions": versions(),
        }


def solve(
    rules: Rules | str = "czech",
    *,
    out: files.PathLike | None = None,
    target: float | None = None,
    iterations: int | None = None,
    minutes: float | None = None,
    method: str = "auto",
    seed: int = 0,
    memory: float | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = False,
) -> Solution:
    """Approach an equilibrium of a one-deal game, until the first limit that is met.

    The strategy is stored in the file `out`, and its logs and checkpoint in the folder `out.run`.
    `iterations` and `minutes` count from the start of the run, also with `resume`.
    """
    rules, seed, limit = as_rules(rules), checked_seed(seed), limits.memory_limit(memory)
    if rules.deals > 1:
        raise InputError(f"solving covers one deal, not {rules.deals}; add --set deals=1")
    target = None if target is None else positive_number("target", target)
    seconds = math.inf if minutes is None else 60 * positive_number("minutes", minutes)
    iterations = None if iterations is None else whole_number("iterations", iterations, 1)
    obstacle = limits.obstacle_to_exact(rules, limits.SOLVING, limit)
    exact = choose_exact(method, obstacle)
    if not exact:
        limits.check_sampling_fits(rules, default_samples(rules), limit)
    if exact and target is None and iterations is None and minutes is None:
        target = DEFAULT_TARGET

    path = None if out is None else Path(out)
    with _run_folder(path, resume, overwrite) as folder:
        if progress and obstacle and method == "auto":
            notify(f"{obstacle}; using Monte Carlo CFR over buckets")
        solver = VectorCFR(rules) if exact else MonteCarloCFR(rules, seed, _rows(rules, limit))
        last = iterations or (DEFAULT_ITERATIONS[solver.KIND] if minutes is None else math.inf)
        run = _Run(solver, seed, folder, _Limits(target, last, seconds), resume)
        with progress_bar("solve", progress) as report:
            solution = run.finish(report)
        if path is not None:
            details = {k: v for k, v in solution.as_dict().items() if k not in _LEFT_OUT_OF_FILES}
            save(solution.agent, path, details, overwrite=True)
    return solution


# Times would make equal runs give unequal files; the container holds the other two.
_LEFT_OUT_OF_FILES = ("seconds", "history", "rules", "versions")


def rules_of_run(out: Path) -> Rules:
    """The rules of the run that writes to `out`, if there is one to resume."""
    checkpoint = _folder_of(out) / CHECKPOINT_FILE
    if not checkpoint.exists():
        raise InputError(f"there is no checkpoint in {checkpoint.parent} to resume")
    return storage.read(checkpoint, storage.SOLVER_CHECKPOINT, with_arrays=False).rules


def _folder_of(out: Path) -> Path:
    return out.parent / f"{out.name}.run"


def _rows(rules: Rules, limit: float) -> int:
    """As many buckets as fit in a third of the memory; copies and the response take the rest."""
    return int(min(MAX_BUCKETS, (limit - limits.BASE_BYTES) / 3 / bytes_per_row(rules.num_actions)))


@contextlib.contextmanager
def _run_folder(out: Path | None, resume: bool, overwrite: bool) -> Iterator[Path | None]:
    if out is None:
        if resume:
            raise InputError("resuming needs the file that the run was started with")
        yield None
        return
    files.prepare_new_file(out, overwrite or resume)
    folder = _folder_of(out)
    if resume:
        rules_of_run(out)
    elif (folder / CHECKPOINT_FILE).exists() and not overwrite:
        raise InputError(f"{folder} holds an unfinished run; pass --resume or --overwrite")
    with files.owning(folder):
        yield folder


class _Limits(NamedTuple):
    target: float | None
    iterations: float
    seconds: float


class _Run:
    def __init__(
        self,
        solver: VectorCFR | MonteCarloCFR,
        seed: int,
        folder: Path | None,
        stops: _Limits,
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
            while not (solution and solution.reached_target) and not interrupted.is_set():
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
                "seconds": self._seconds(),
                "history": self._history,
            }
            stored = storage.Stored(solver.KIND, solver.rules, solver.state(), details)
            storage.write(self._folder / CHECKPOINT_FILE, storage.SOLVER_CHECKPOINT, stored)

    def _restore(self, path: Path) -> None:
        solver, stored = self._solver, storage.read(path, storage.SOLVER_CHECKPOINT)
        if (stored.kind, stored.rules) != (solver.KIND, solver.rules):
            raise InputError(
                f"{path} is a run of {stored.kind} on {stored.rules}, "
                f"not of {solver.KIND} on {solver.rules}"
            )
        with storage.damage_reported(path):
            solver.restore(stored)
            solver.iterations = int(stored.details["iterations"])
            self._seed = checked_seed(stored.details["seed"])
            self._started -= stored.details["seconds"]
            self._history = [Measurement(*row) for row in stored.details["history"]]
