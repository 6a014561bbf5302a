"""`train`: it resolves its arguments into a setup, and gives a `TrainingRun` to the run loop."""

import contextlib
import inspect
import math
import numbers
import time
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ferbl_agents.bots.loading import UnusedHookWarning, what_raised
from ferbl_agents.entrants import Entrant, EntrantLike, Kind
from ferbl_agents.onnx import agent_of
from ferbl_agents.progress import Report, progress_bar, silent
from ferbl_agents.runs.logs import Log, Metrics, mean_metrics
from ferbl_agents.runs.loop import run_to_end
from ferbl_agents.runs.stopping import Budget, DivergenceError, Timer, interruptible
from ferbl_agents.storage import files
from ferbl_env.bots.contract import Player
from ferbl_env.bots.seeding import seeded
from ferbl_env.errors import InputError, brief
from ferbl_env.rules import Rules
from ferbl_env.threads import one_library_thread
from ferbl_experiments.training.assessment import Assessment, assess, usual_winnings
from ferbl_experiments.training.curves import Curve, checked_interval
from ferbl_experiments.training.folder import TrainingFolder
from ferbl_experiments.training.result import TrainingResult
from ferbl_experiments.training.setup import (
    Opponents,
    TrainingSetup,
    given_settings,
    training_setup,
)

LOG_SECONDS = 2.0
ASSESS_SECONDS = 60.0
ASSESS_SHARE = 0.1  # of the time, at most
WINNINGS_SECONDS, WINNINGS_SHARE = 1.0, 0.02  # the same, for the winnings on the progress line


class TrainingError(RuntimeError):
    """A run cannot go on. Its last checkpoint is intact."""


def train(
    learner: str | type = "ppo",
    rules: Rules | str | None = None,
    *,
    out: files.PathLike,
    steps: int | None = None,
    minutes: float | None = None,
    opponents: Opponents | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    device: str = "cpu",
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = False,
    init: EntrantLike | None = None,
    assess_every: int | None = None,
) -> TrainingResult:
    """Train an agent until the first limit that is met, and return the `TrainingResult`.

    Args:
        learner: A built-in learner's name, a `Learner` class, or "FILE.py:ClassName".
        rules: The game. By default it is the run's own, that of `init`, or else `czech`.
        out: The folder for the agent, the checkpoint and the logs.
        steps: A limit on the learner's decisions, counted from the start of the run.
        minutes: A limit by the clock, counted likewise.
        opponents: Specs or objects for the other seats, in a list or with their weights. Without
            any, it is self-play, except that `dqn` meets `equity`.
        settings: The learner's settings that differ from its defaults.
        seed: By default it is the run's own, or else 0.
        device: The torch device for the networks, such as "cpu" or "cuda".
        resume: Whether to go on in `out`. Terms that are not given are the run's own. A run cannot
            store objects, so give those again.
        overwrite: Whether to replace what `out` holds, once the new run has finished.
        progress: Whether to show a bar, on standard error.
        init: An agent to start from, as a spec or an object.
        assess_every: The steps between assessments. By default they come about every minute.
    """
    budget, folder = checked_budget(steps, minutes), TrainingFolder(Path(out))
    given, is_past_start = given_settings(settings, opponents, init), False
    if resume:
        folder.check(resume, overwrite)
        is_past_start = folder.has_progress()
    setup = training_setup(learner, rules, seed, given, folder if resume else None, is_past_start)
    if resume:
        setup.check_resumes(folder)
    folder.check(resume, overwrite, setup.input_files())
    run = TrainingRun(setup, budget, device, assess_every)
    with folder.opened(resume, overwrite):
        with progress_bar(f"train {setup.learner}", progress) as report:
            result = run.carry_out(folder, report)
        folder.finish()
    return result


def checked_budget(steps: int | None, minutes: float | None) -> Budget:
    if steps is None and minutes is None:
        raise InputError("say how long to train, with --steps or --minutes")
    return Budget.checked("steps", steps, minutes)


def check_device(device: str) -> None:
    """Refuse a device that torch cannot use on this machine."""
    import torch

    kind, _, index = str(device).partition(":")
    if kind not in ("cpu", "cuda") or (index and (kind == "cpu" or not index.isdecimal())):
        raise InputError(f"the device must be cpu, cuda or cuda:N, not {brief(device)}")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise InputError(f"torch finds no CUDA device for '{device}'; use --device cpu")


class TrainingRun:
    """This makes a learner a `runs.loop.Run`, whose steps are its updates.

    The learner may be a user's, so each call into it is seeded and its answer is checked.
    """

    def __init__(
        self, setup: TrainingSetup, budget: Budget, device: str, assess_every: int | None = None
    ) -> None:
        """Load the players and set the learner up. This writes nothing."""
        check_device(device)
        self._assess_every = checked_interval(assess_every)
        self._setup, self._budget, self._class = setup, budget, setup.learner_class()
        self._settings = setup.learner_settings()
        opponents = [self._loaded(entrant) for entrant in setup.opponents]
        self._start = self._loaded(setup.start) if setup.start else None
        # Assessments play copies of their own, so that they change nothing that the learner meets.
        with warnings.catch_warnings(action="ignore", category=UnusedHookWarning):
            self._assessed_against = [self._loaded(entrant) for entrant in setup.opponents]
        with self._threads(), self._calling("set_up", 0):
            self._learner = self._class(setup.rules, self._settings, setup.seed, opponents, device)
        self._latest_agent: tuple[int, Player] | None = None  # with the steps at which it was made
        self._assessment = Assessment({})
        self._against = "opponents" if opponents else "equity"
        self._winnings: float | None = None
        self._unlogged: list[Metrics] = []
        self._learning_seconds, self._speed = 0.0, 0.0

    def carry_out(self, folder: TrainingFolder, report: Report) -> TrainingResult:
        """Begin or go on with the run in `folder`, which the caller has opened."""
        setup, learner = self._setup, self._learner
        try:
            with self._threads():
                self._begin(folder, report)
                if self._curve.due_at(learner.steps):  # a stop came during that assessment
                    self.measure()
                run_to_end(self, report)
                agent = self._agent()
        except DivergenceError as error:
            raise TrainingError(
                f"training diverged after {learner.steps:,} steps: {error}. "
                "Start a run with a lower learning_rate"
            ) from error
        return TrainingResult(
            learner=setup.learner,
            rules=setup.rules,
            seed=setup.seed,
            settings=setup.settings,
            steps=learner.steps,
            seconds=self._saved_seconds,
            folder=folder.path,
            assessment=self._assessment.figures,
            agent=agent,
            versions=setup.versions(),
            curve=self._curve.rows(self._setup.provenance()),
            memory_shortage=self._assessment.memory_shortage,
        )

    def is_finished(self) -> bool:
        spent = self._budget.spent(self._learner.steps, self._seconds())
        return spent >= 1 or self._learner.is_finished()

    def iterate(self) -> None:
        start, before = time.perf_counter(), self._learner.steps
        with self._calling("update", 2 + before):
            metrics = self._learner.update() or {}
        self._check_update(before, metrics)
        self._unlogged.append(dict(metrics))
        self._learning_seconds += time.perf_counter() - start
        if self._logs.is_due():
            self._write_log()
        if self._shown_winnings.is_due():
            self._show_winnings()

    def is_time_to_measure(self) -> bool:
        if self._curve.every:
            return self._curve.due_at(self._learner.steps) is not None
        return self._assessments.is_due()

    def measure(self) -> None:
        start = self._seconds()
        with interruptible():
            self._assessment = assess(self._agent(), self._setup, self._assessed_against)
        figures = self._assessment.figures
        self._winnings = figures.get(f"winnings/{self._against}")
        self._log.write(self._learner.steps, {**figures, "speed/minutes": start / 60})
        self._curve.add(self._learner.steps, self._limit_ahead, start, figures)
        self._curve.write(self._folder.current, self._setup.provenance())
        self._assessments = Timer(max(ASSESS_SECONDS, (self._seconds() - start) / ASSESS_SHARE))

    def save(self) -> None:
        self._saved_seconds = self._seconds()
        agent, setup = self._agent(), self._setup.as_dict()
        self._folder.write_checkpoint(setup, self._learner, agent, self._saved_seconds)
        self._write_log()

    def progress(self) -> tuple[float, str]:
        parts = [f"{self._learner.steps:,} decisions"]
        if self._speed:
            parts.append(f"{self._speed:,.0f} a second")
        if self._winnings is not None:
            parts.append(f"{self._winnings:+.3f} against {self._against}")
        return self._budget.spent(self._learner.steps, self._seconds()), ", ".join(parts)

    def _begin(self, folder: TrainingFolder, report: Report) -> None:
        """Take up the folder's checkpoint, or else start afresh, and set the clocks going."""
        setup, learner, self._folder = self._setup, self._learner, folder
        if self._start is not None and not folder.has_progress():
            with self._calling("start_from", 1):
                learner.start_from(self._start, report)
        if not (folder.current / folder.MARKER).exists():
            folder.write_setup(setup.as_dict(), setup.inputs())
        self._saved_seconds = folder.read_checkpoint(setup.as_dict(), learner)
        self._started, self._logged_steps = time.monotonic() - self._saved_seconds, learner.steps
        self._curve = Curve.read(folder.current)
        self._curve.every = self._assess_every or self._curve.every
        self._curve.go_back_to(learner.steps)
        # A limit that the run had passed long ago must not label a point.
        self._limit_ahead = self._budget.steps if self._budget.steps > learner.steps else math.inf
        self._curve.write(folder.current, self._setup.provenance())
        self._log = Log(folder.current, learner.steps)
        self._logs, self._assessments = Timer(LOG_SECONDS), Timer(ASSESS_SECONDS)
        # An object has no copy, so playing it for the progress line could change its memory.
        is_shown = report is not silent and all(e.kind is not Kind.OBJECT for e in setup.opponents)
        self._shown_winnings = Timer(WINNINGS_SECONDS if is_shown else math.inf)

    def _loaded(self, entrant: Entrant) -> Player:
        with seeded(self._setup.seed):  # a bot may draw its weights as it is made
            return entrant.load()

    def _agent(self) -> Player:
        import torch

        if self._latest_agent is None or self._latest_agent[0] != self._learner.steps:
            with self._calling("agent", 0):
                agent = self._learner.agent()
            if isinstance(agent, torch.nn.Module):
                if not all(weights.isfinite().all() for weights in agent.parameters()):
                    raise DivergenceError("the agent's weights are not finite")
                agent = agent_of(agent, self._setup.rules)
            self._latest_agent = self._learner.steps, agent
        return self._latest_agent[1]

    def _check_update(self, steps_before: int, metrics: object) -> None:
        learner, name = self._learner, f"{self._class.__name__}.update"
        if not isinstance(learner.steps, numbers.Integral) or learner.steps <= steps_before:
            raise InputError(f"{name} must add the number of its decisions to self.steps")
        learner.steps = int(learner.steps)
        if not isinstance(metrics, Mapping) or not all(
            isinstance(key, str) and isinstance(value, numbers.Real)
            for key, value in metrics.items()
        ):
            raise InputError(f"{name} must return numbers by name, not {brief(metrics)}")

    @contextlib.contextmanager
    def _calling(self, method: str, number: int) -> Iterator[None]:
        """Seed the global generators for call `number`, and put a user's error in one line."""
        seed = np.random.SeedSequence([self._setup.seed, number]).generate_state(1, np.uint64)
        try:
            with seeded(int(seed[0])):
                yield
        except (InputError, DivergenceError, MemoryError):
            raise
        except Exception as error:
            if self._setup.source is None:
                raise
            file = Path(inspect.unwrap(getattr(self._class, method)).__code__.co_filename)
            raise InputError(
                f"{self._class.__name__}.{method} {what_raised(error, file)}"
            ) from error

    @contextlib.contextmanager
    def _threads(self) -> Iterator[None]:
        """Fix the number of threads, on which the rounding of sums depends."""
        import torch

        users_threads = torch.get_num_threads()
        try:
            with one_library_thread():
                torch.set_num_threads(self._settings.threads)
                yield
        finally:
            torch.set_num_threads(users_threads)

    def _show_winnings(self) -> None:
        start = self._seconds()
        with interruptible():
            self._winnings = usual_winnings(self._agent(), self._setup, self._assessed_against)
        taken = self._seconds() - start
        self._shown_winnings = Timer(max(WINNINGS_SECONDS, taken / WINNINGS_SHARE))

    def _seconds(self) -> float:
        return time.monotonic() - self._started

    def _write_log(self) -> None:
        if self._unlogged:
            steps = self._learner.steps
            self._speed = (steps - self._logged_steps) / self._learning_seconds
            scalars = {**mean_metrics(self._unlogged), "speed/decisions_per_second": self._speed}
            self._log.write(steps, scalars)
            self._unlogged, self._logged_steps, self._learning_seconds = [], steps, 0.0
