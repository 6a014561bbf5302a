"""The training loop."""

import contextlib
import math
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ferbl_agents.evaluation.exploitability import UNIT
from ferbl_agents.learners import learner_class
from ferbl_agents.play.bots import Player
from ferbl_agents.policies.networks import NetworkAgent
from ferbl_agents.runs.logs import Log, Metrics, mean_metrics
from ferbl_agents.runs.progress import Report, progress_bar, silent
from ferbl_agents.runs.stopping import (
    CHECKPOINT_SECONDS,
    DivergenceError,
    Timer,
    deferred_interrupt,
)
from ferbl_agents.specs import DEFAULT_RULES, load
from ferbl_agents.storage import files
from ferbl_env.errors import InputError, brief, positive_number, whole_number
from ferbl_env.provenance import versions
from ferbl_env.rules import Rules, as_rules
from ferbl_experiments.training import folder as run_folder
from ferbl_experiments.training.assessment import assess
from ferbl_experiments.training.plan import Plan

if TYPE_CHECKING:
    from ferbl_agents.learners.base import Learner

LOG_SECONDS = 2.0
ASSESS_SECONDS = 60.0
ASSESS_SHARE = 0.1  # of the time, at most


class Stops(NamedTuple):
    steps: float
    seconds: float


class TrainingError(RuntimeError):
    """A run cannot go on. Its last checkpoint is intact."""


@dataclass(frozen=True)
class TrainingResult:
    """A run as it stands. `assessment` is its last, by the names of its logs."""

    learner: str
    rules: Rules
    seed: int
    settings: Mapping[str, Any]
    steps: int
    seconds: float
    folder: Path
    assessment: Mapping[str, float]
    agent: NetworkAgent = field(repr=False, compare=False)

    def as_dict(self) -> dict[str, Any]:
        """The result as JSON holds it."""
        return {
            **{name: value for name, value in vars(self).items() if name != "agent"},
            "rules": self.rules.as_dict(),
            "folder": str(self.folder),
            "unit": UNIT,
            "versions": versions("torch"),
        }


def train(
    learner: str = "ppo",
    rules: Rules | str | None = None,
    *,
    out: files.PathLike,
    steps: int | None = None,
    minutes: float | None = None,
    opponents: Sequence[files.PathLike] | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    device: str = "cpu",
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = False,
) -> TrainingResult:
    """Train in the folder `out` until `steps` decisions or `minutes`, whichever comes first.

    Both count from the start of the run. The defaults are `czech` and seed 0; with `resume`,
    whatever is not given is taken from the run.
    """
    stops, folder = checked_stops(steps, minutes, resume, overwrite), Path(out)
    plan = plan_for(learner, rules, seed, opponents, settings, folder, resume)
    rivals = [load(spec, plan.rules) for spec in plan.settings.opponents]
    with _torch_prepared(plan.settings.threads, device), files.owning(folder):
        student = _learner(plan, rivals, device)
        if not resume:
            run_folder.start(folder, plan, overwrite)
        with progress_bar(f"train {learner}", progress) as report:
            return _Run(folder, plan, student).until(stops, report)


def checked_stops(steps: int | None, minutes: float | None, resume: bool, overwrite: bool) -> Stops:
    if steps is None and minutes is None:
        raise InputError("say how long to train, with --steps or --minutes")
    if resume and overwrite:
        raise InputError("--resume and --overwrite exclude each other")
    return Stops(
        math.inf if steps is None else whole_number("steps", steps, 1),
        math.inf if minutes is None else 60 * positive_number("minutes", minutes),
    )


def plan_for(
    learner: str,
    rules: Rules | str | None,
    seed: int | None,
    opponents: Sequence[files.PathLike] | None,
    settings: Mapping[str, Any] | None,
    folder: Path,
    resume: bool,
) -> Plan:
    wanted = None if rules is None else as_rules(rules)
    given = {**(settings or {}), **({} if opponents is None else {"opponents": opponents})}
    if not resume:
        return Plan.make(
            learner, wanted or as_rules(DEFAULT_RULES), 0 if seed is None else seed, given
        )
    plan = run_folder.read_plan(folder)
    plan.check_same(learner, wanted, seed, given)
    return plan


def run_plan(
    plan: Plan, rivals: Sequence[Player], folder: Path, stops: Stops, device: str
) -> TrainingResult:
    """Go on with the run that `folder` holds."""
    with _torch_prepared(plan.settings.threads, device), files.owning(folder):
        return _Run(folder, plan, _learner(plan, rivals, device)).until(stops, silent)


def _learner(plan: Plan, rivals: Sequence[Player], device: str) -> "Learner[Any]":
    return learner_class(plan.learner)(plan.rules, plan.settings, plan.seed, rivals, device)


def check_device(device: str) -> None:
    import torch

    kind, _, index = str(device).partition(":")
    if kind not in ("cpu", "cuda") or (index and (kind == "cpu" or not index.isdecimal())):
        raise InputError(f"the device must be cpu, cuda or cuda:N, not {brief(device)}")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise InputError(f"torch finds no CUDA device for '{device}'; use --device cpu")


@contextlib.contextmanager
def _torch_prepared(threads: int, device: str) -> Iterator[None]:
    import torch

    check_device(device)
    users_threads = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        yield
    finally:
        torch.set_num_threads(users_threads)


class _Run:
    def __init__(self, folder: Path, plan: Plan, learner: "Learner[Any]") -> None:
        self._folder, self._plan, self._learner = folder, plan, learner
        seconds = run_folder.read_checkpoint(folder, plan, learner)
        self._started = time.monotonic() - seconds
        self._log = Log(folder, learner.steps)
        self._assessment: dict[str, float] = {}
        self._unlogged: list[Metrics] = []
        self._logged_steps, self._learning_seconds, self._speed = learner.steps, 0.0, 0.0

    def until(self, stops: Stops, report: Report) -> TrainingResult:
        try:
            return self._until(stops, report)
        except DivergenceError as error:
            raise TrainingError(
                f"training diverged after {self._learner.steps:,} steps: {error}. "
                "Start a run with a lower learning_rate"
            ) from error

    def _until(self, stops: Stops, report: Report) -> TrainingResult:
        learner, plan = self._learner, self._plan
        logs, checkpoints = Timer(LOG_SECONDS), Timer(CHECKPOINT_SECONDS)
        assessments = Timer(ASSESS_SECONDS)
        with deferred_interrupt() as interrupted:
            while (done := max(learner.steps / stops.steps, self._seconds() / stops.seconds)) < 1:
                if interrupted.is_set():
                    break
                report(done, self._status())
                self._update()
                if logs.is_due():
                    self._write_log()
                if checkpoints.is_due():
                    run_folder.write_checkpoint(self._folder, plan, learner, self._seconds())
                if assessments.is_due():
                    assessments = Timer(max(ASSESS_SECONDS, self._assess() / ASSESS_SHARE))
            seconds = self._seconds()
            run_folder.write_checkpoint(self._folder, plan, learner, seconds)
            self._write_log()
        self._assess()
        report(1, self._status())
        return TrainingResult(
            learner=plan.learner,
            rules=plan.rules,
            seed=plan.seed,
            settings=plan.as_dict()["settings"],
            steps=learner.steps,
            seconds=seconds,
            folder=self._folder,
            assessment=self._assessment,
            agent=learner.agent(),
        )

    def _seconds(self) -> float:
        return time.monotonic() - self._started

    def _update(self) -> None:
        start = time.perf_counter()
        self._unlogged.append(self._learner.update())
        self._learning_seconds += time.perf_counter() - start

    def _write_log(self) -> None:
        if self._unlogged:
            steps = self._learner.steps
            self._speed = (steps - self._logged_steps) / self._learning_seconds
            scalars = {**mean_metrics(self._unlogged), "speed/decisions_per_second": self._speed}
            self._log.write(steps, scalars)
            self._unlogged, self._logged_steps, self._learning_seconds = [], steps, 0.0

    def _assess(self) -> float:
        """Log how good the agent is. Gives the seconds that this took."""
        start = self._seconds()
        self._assessment = assess(self._learner.agent(), self._plan.rules, self._plan.seed)
        self._log.write(self._learner.steps, {**self._assessment, "speed/minutes": start / 60})
        return self._seconds() - start

    def _status(self) -> str:
        parts = [f"{self._learner.steps:,} decisions"]
        if self._speed:
            parts.append(f"{self._speed:,.0f} a second")
        if "winnings/equity" in self._assessment:
            parts.append(f"{self._assessment['winnings/equity']:+.3f} against equity")
        return ", ".join(parts)
