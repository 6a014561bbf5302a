"""`train`: one learner's run, with its logs and assessments."""

import contextlib
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ferbl_agents.expert.generations import as_versions
from ferbl_agents.learners import learner_class
from ferbl_agents.play.bots import Player
from ferbl_agents.policies.networks import NetworkAgent
from ferbl_agents.runs.inputs import input_files
from ferbl_agents.runs.logs import Log, Metrics, mean_metrics
from ferbl_agents.runs.loop import run_to_end
from ferbl_agents.runs.progress import Report, progress_bar
from ferbl_agents.runs.stopping import Budget, DivergenceError, Timer, interruptible
from ferbl_agents.specs import DEFAULT_RULES, load
from ferbl_agents.storage import files
from ferbl_env.errors import InputError, brief
from ferbl_env.provenance import UNIT, versions
from ferbl_env.rules import Rules, as_rules
from ferbl_experiments.training.assessment import assess
from ferbl_experiments.training.folder import TrainingFolder
from ferbl_experiments.training.plan import Plan

if TYPE_CHECKING:
    from ferbl_agents.learners.base import Learner

LOG_SECONDS = 2.0
ASSESS_SECONDS = 60.0
ASSESS_SHARE = 0.1  # of the time, at most


class TrainingError(RuntimeError):
    """A run cannot go on. Its last checkpoint is intact."""


@dataclass(frozen=True)
class TrainingResult:
    """This describes a finished run. `assessment` has its last figures, named as in its logs."""

    learner: str
    rules: Rules
    seed: int
    settings: Mapping[str, Any]
    steps: int
    seconds: float
    folder: Path
    assessment: Mapping[str, float]
    agent: NetworkAgent = field(repr=False, compare=False)
    expert: int | None = None  # the generation, if `expert` was an opponent

    def as_dict(self) -> dict[str, Any]:
        """Return the result as plain JSON data."""
        return {
            **{
                name: value for name, value in vars(self).items() if name not in ("agent", "expert")
            },
            "rules": self.rules.as_dict(),
            "folder": str(self.folder),
            "unit": UNIT,
            "versions": versions("torch") | as_versions(self.expert),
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
    whatever is not given is taken from the run. With `overwrite`, the older run stays whole
    until the new one has finished.
    """
    budget, folder = checked_budget(steps, minutes), TrainingFolder(Path(out))
    plan = plan_for(learner, rules, seed, opponents, settings, folder if resume else None)
    players = [load(spec, plan.rules) for spec in plan.opponents()]
    check_device(device)
    folder.check(resume, overwrite, input_files(plan.settings.opponents))
    with folder.opened(resume, overwrite):
        with progress_bar(f"train {learner}", progress) as report:
            result = run_plan(plan, players, folder, budget, device, report)
        folder.finish()
    return result


def checked_budget(steps: int | None, minutes: float | None) -> Budget:
    if steps is None and minutes is None:
        raise InputError("say how long to train, with --steps or --minutes")
    return Budget.checked("steps", steps, minutes)


def plan_for(
    learner: str,
    rules: Rules | str | None,
    seed: int | None,
    opponents: Sequence[files.PathLike] | None,
    settings: Mapping[str, Any] | None,
    resumed: TrainingFolder | None,
) -> Plan:
    """Return a new plan, or that of the `resumed` run if nothing that is given differs from it."""
    wanted = None if rules is None else as_rules(rules)
    given = {**(settings or {}), **({} if opponents is None else {"opponents": opponents})}
    if resumed is None:
        return Plan.make(
            learner, wanted or as_rules(DEFAULT_RULES), 0 if seed is None else seed, given
        )
    plan = resumed.read_plan()
    plan.check_same(learner, wanted, seed, given)
    return plan


def run_plan(
    plan: Plan,
    opponents: Sequence[Player],
    folder: TrainingFolder,
    budget: Budget,
    device: str,
    report: Report,
) -> TrainingResult:
    """Begin or go on with the run in `folder`, which the caller has opened."""
    with _torch_prepared(plan.settings.threads, device):
        learner = learner_class(plan.learner)(
            plan.rules, plan.settings, plan.seed, opponents, device
        )
        if not (folder.current / folder.MARKER).exists():
            folder.write_plan(plan)
        run = _TrainingRun(folder, plan, learner, budget)
        try:
            run_to_end(run, report)
        except DivergenceError as error:
            raise TrainingError(
                f"training diverged after {learner.steps:,} steps: {error}. "
                "Start a run with a lower learning_rate"
            ) from error
        return run.result()


def check_device(device: str) -> None:
    """Refuse a device that torch cannot use on this machine."""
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


class _TrainingRun:
    """This makes a learner a `runs.loop.Run`, whose steps are its updates."""

    def __init__(
        self, folder: TrainingFolder, plan: Plan, learner: "Learner[Any]", budget: Budget
    ) -> None:
        self._folder, self._plan, self._learner, self._budget = folder, plan, learner, budget
        self._saved_seconds = folder.read_checkpoint(plan, learner)
        self._started = time.monotonic() - self._saved_seconds
        self._log = Log(folder.current, learner.steps)
        self._logs, self._assessments = Timer(LOG_SECONDS), Timer(ASSESS_SECONDS)
        self._assessment: dict[str, float] = {}
        self._unlogged: list[Metrics] = []
        self._logged_steps, self._learning_seconds, self._speed = learner.steps, 0.0, 0.0

    def is_finished(self) -> bool:
        return self._budget.spent(self._learner.steps, self._seconds()) >= 1

    def iterate(self) -> None:
        start = time.perf_counter()
        self._unlogged.append(self._learner.update())
        self._learning_seconds += time.perf_counter() - start
        if self._logs.is_due():
            self._write_log()

    def is_time_to_measure(self) -> bool:
        return self._assessments.is_due()

    def measure(self) -> None:
        start = self._seconds()
        with interruptible():
            self._assessment = assess(self._learner.agent(), self._plan.rules, self._plan.seed)
        self._log.write(self._learner.steps, {**self._assessment, "speed/minutes": start / 60})
        self._assessments = Timer(max(ASSESS_SECONDS, (self._seconds() - start) / ASSESS_SHARE))

    def save(self) -> None:
        self._saved_seconds = self._seconds()
        self._folder.write_checkpoint(self._plan, self._learner, self._saved_seconds)
        self._write_log()

    def progress(self) -> tuple[float, str]:
        parts = [f"{self._learner.steps:,} decisions"]
        if self._speed:
            parts.append(f"{self._speed:,.0f} a second")
        if "winnings/equity" in self._assessment:
            parts.append(f"{self._assessment['winnings/equity']:+.3f} against equity")
        return self._budget.spent(self._learner.steps, self._seconds()), ", ".join(parts)

    def result(self) -> TrainingResult:
        return TrainingResult(
            learner=self._plan.learner,
            rules=self._plan.rules,
            seed=self._plan.seed,
            settings=self._plan.as_dict()["settings"],
            steps=self._learner.steps,
            seconds=self._saved_seconds,
            folder=self._folder.path,
            assessment=self._assessment,
            agent=self._learner.agent(),
            expert=self._plan.expert,
        )

    def _seconds(self) -> float:
        return time.monotonic() - self._started

    def _write_log(self) -> None:
        if self._unlogged:
            steps = self._learner.steps
            self._speed = (steps - self._logged_steps) / self._learning_seconds
            scalars = {**mean_metrics(self._unlogged), "speed/decisions_per_second": self._speed}
            self._log.write(steps, scalars)
            self._unlogged, self._logged_steps, self._learning_seconds = [], steps, 0.0
