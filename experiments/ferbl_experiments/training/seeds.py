"""The same training run from many seeds, on local workers or a Ray cluster."""

import contextlib
import dataclasses
import re
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ferbl_agents.bots.loading import UnusedHookWarning
from ferbl_agents.entrants import EntrantLike
from ferbl_agents.progress import progress_bar, silent
from ferbl_agents.runs.stopping import Budget
from ferbl_agents.storage import files
from ferbl_env.core import checked_seed
from ferbl_env.errors import InputError, brief
from ferbl_env.rules import Rules
from ferbl_experiments.training.curves import Curve, checked_interval
from ferbl_experiments.training.folder import TrainingFolder
from ferbl_experiments.training.result import TrainingResult
from ferbl_experiments.training.runner import TrainingRun, check_device, checked_budget
from ferbl_experiments.training.setup import (
    Opponents,
    TrainingSetup,
    given_settings,
    training_setup,
)
from ferbl_experiments.workers import checked_workers, results_of
from ferbl_experiments.workers.on_ray import check_cluster

MAX_SEEDS = 1000

Files = dict[str, bytes]


def train_seeds(
    learner: str | type = "ppo",
    rules: Rules | str | None = None,
    *,
    seeds: Sequence[int],
    out: files.PathLike,
    steps: int | None = None,
    minutes: float | None = None,
    opponents: Opponents | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "cpu",
    workers: int = 1,
    ray: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = False,
    init: EntrantLike | None = None,
    assess_every: int | None = None,
) -> tuple[TrainingResult, ...]:
    """Call `train` once for each seed, and return the results in the order of the seeds.

    Args:
        learner, rules, steps, minutes, opponents, settings: These are as in `train`.
        device, progress, init, assess_every: So are these.
        seeds: The seeds, which must all differ.
        out: The folder that gets a run `seed-N` for each.
        workers: The number of local processes that share the runs.
        ray: The address of a Ray cluster to use instead: "HOST:PORT", "auto" or "local".
        resume: Whether the seeds that have a run go on from it. The others start.
        overwrite: Whether to replace the older runs, once the last of the new ones has finished.
    """
    budget, workers = checked_budget(steps, minutes), checked_workers(workers)
    assess_every = checked_interval(assess_every)
    if not isinstance(seeds, Sequence):
        raise InputError(f"seeds takes a list, not {brief(seeds)}")
    if not 1 <= len(seeds) <= MAX_SEEDS or len({*map(checked_seed, seeds)}) < len(seeds):
        raise InputError(f"give 1 to {MAX_SEEDS:,} seeds, all different")
    folders = [_folder_of(Path(out), seed) for seed in seeds]
    begun = [resume and folder.has_begun() for folder in folders]
    model = begun_run(Path(out), seeds) if resume else None
    interval = assess_every or (Curve.read(model.current).every if model else None)
    given = given_settings(settings, opponents, init)
    are_past_start = all(begun) and all(folder.has_progress() for folder in folders)
    sent = shared = training_setup(learner, rules, None, given, model, are_past_start)
    setups = [dataclasses.replace(shared, seed=checked_seed(seed)) for seed in seeds]
    for setup, folder, goes_on in zip(setups, folders, begun, strict=True):
        folder.check(goes_on, overwrite, shared.input_files())
        if goes_on:
            setup.check_resumes(folder)
    for entrant in filter(None, [*shared.opponents, shared.start]):
        entrant.load()  # so that one which cannot play is refused before any folder is made
    if ray is not None:
        if shared.source and shared.source.path:
            raise InputError("a learner in a file cannot be sent to Ray; use --workers")
        if device not in ("cpu", "cuda", "cuda:0"):
            raise InputError(f"on Ray the device must be cpu or cuda, not {brief(device)}")
        check_cluster(ray)
        sent = shared.packed()
    else:
        check_device(device)

    results = list[TrainingResult]()
    with _replacing_together() as replacements:
        for setup, folder, goes_on in zip(setups, folders, begun, strict=True):
            if not goes_on:
                with folder.opened(resume=False, overwrite=overwrite):
                    folder.write_setup(setup.as_dict(), setup.inputs())
                    Curve(interval).write(folder.current, setup.provenance())
                replacements += [folder] * (folder.current != folder.path)
        carried = None if ray is None else [_contents(folder) for folder in folders]
        work = _Runs(
            sent, [setup.seed for setup in setups], folders, carried, budget, device, assess_every
        )
        with (
            results_of(work, range(len(seeds)), workers, ray, int(device != "cpu")) as finished,
            progress_bar(f"train {shared.learner}", progress) as report,
        ):
            for folder, (result, returned) in zip(folders, finished, strict=True):
                with folder.opened(resume=True):
                    _write(returned, folder)
                results.append(dataclasses.replace(result, folder=folder.path))
                report(len(results) / len(seeds), f"seed {result.seed}")
    for folder in folders:
        with folder.opened(resume=True):
            folder.finish()
    return tuple(results)


def parse_seeds(text: str) -> list[int]:
    """Return the seeds in a list of seeds and ranges, such as "0-4,7"."""
    seeds: list[int] = []
    for part in text.split(","):
        span = re.fullmatch(r"\s*([0-9]{1,39})\s*(?:-\s*([0-9]{1,39})\s*)?", part)
        if not span or int(span[2] or span[1]) < int(span[1]):
            raise InputError(f"seeds are given as 0-4 or 1,5,9, not {brief(text)}")
        seeds += range(int(span[1]), int(span[2] or span[1]) + 1)[: MAX_SEEDS + 1 - len(seeds)]
    return seeds


def begun_run(out: Path, seeds: Sequence[int]) -> TrainingFolder:
    """Return the folder of the first of `seeds` that has a run."""
    for seed in seeds:
        if (folder := _folder_of(out, seed)).has_begun():
            return folder
    raise InputError(f"there is no run of these seeds in {out} to resume")


def _folder_of(out: Path, seed: int) -> TrainingFolder:
    return TrainingFolder(out / f"seed-{seed}")


@contextlib.contextmanager
def _replacing_together() -> Iterator[list[TrainingFolder]]:
    """Yield a list for new replacements, and drop them if the block fails before any has saved."""
    replacements = list[TrainingFolder]()
    try:
        yield replacements
    except Exception:
        if not any(folder.has_progress() for folder in replacements):
            for folder in replacements:
                with folder.opened(resume=True):
                    folder.drop_replacement()
        raise


@dataclasses.dataclass(frozen=True)
class _Runs:
    """This is the `Work` of training, with one job for each seed."""

    setup: TrainingSetup
    seeds: list[int]
    folders: list[TrainingFolder]
    carried: list[Files] | None  # the runs' files, for a machine that cannot see the folders
    budget: Budget
    device: str
    assess_every: int | None

    @contextlib.contextmanager
    def opened(self) -> Iterator[Callable[[int], tuple[TrainingResult, Files]]]:
        yield self._run

    def _run(self, job: int) -> tuple[TrainingResult, Files]:
        folder = self.folders[job]
        with tempfile.TemporaryDirectory(prefix="ferbl-") as scratch:
            setup = dataclasses.replace(self.setup.unpacked(Path(scratch)), seed=self.seeds[job])
            # The caller has loaded the opponents, and has been warned.
            with warnings.catch_warnings(action="ignore", category=UnusedHookWarning):
                run = TrainingRun(setup, self.budget, self.device, self.assess_every)
            if self.carried:
                folder = TrainingFolder(Path(scratch, "run"))
                _write(self.carried[job], folder)
            with folder.opened(resume=True):
                result = run.carry_out(folder, silent)
            return result, _contents(folder) if self.carried else {}


def _contents(folder: TrainingFolder) -> Files:
    paths = TrainingFolder(folder.current).run_files()
    return {path.name: path.read_bytes() for path in paths if path.is_file()}


def _write(contents: Files, folder: TrainingFolder) -> None:
    files.make_folder(folder.current)
    # The checkpoint goes first, as a run that has an agent and none cannot go on.
    for name in sorted(contents, key=lambda name: name != folder.CHECKPOINT):
        with files.replacing(folder.current / name) as scratch:
            scratch.write_bytes(contents[name])
