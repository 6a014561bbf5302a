"""The same training run from many seeds, on local workers or a Ray cluster."""

import contextlib
import dataclasses
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ferbl_agents.play.bots import Player
from ferbl_agents.runs.progress import progress_bar
from ferbl_agents.specs import Entrant, load, resolve
from ferbl_agents.storage import files
from ferbl_env.core import checked_seed
from ferbl_env.errors import InputError, brief
from ferbl_env.rules import Rules
from ferbl_experiments.training import folder as run_folder
from ferbl_experiments.training.plan import Plan
from ferbl_experiments.training.runner import (
    Stops,
    TrainingResult,
    check_device,
    checked_stops,
    plan_for,
    run_plan,
)
from ferbl_experiments.workers import checked_workers, results_of
from ferbl_experiments.workers.bundles import Parcel, packed, unpacked, write_files
from ferbl_experiments.workers.on_ray import check_cluster

MAX_SEEDS = 1000

Files = dict[str, bytes]


def train_seeds(
    learner: str = "ppo",
    rules: Rules | str | None = None,
    *,
    seeds: Sequence[int],
    out: files.PathLike,
    steps: int | None = None,
    minutes: float | None = None,
    opponents: Sequence[files.PathLike] | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str = "cpu",
    workers: int = 1,
    ray: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = False,
) -> tuple[TrainingResult, ...]:
    """`train` once for each of `seeds`, in the folders `out/seed-N`.

    With `resume`, the seeds that have a run go on from it, and the others start.
    """
    stops, workers = checked_stops(steps, minutes, resume, overwrite), checked_workers(workers)
    if not isinstance(seeds, Sequence):
        raise InputError(f"seeds takes a list, not {brief(seeds)}")
    if not 1 <= len(seeds) <= MAX_SEEDS or len({*map(checked_seed, seeds)}) < len(seeds):
        raise InputError(f"give 1 to {MAX_SEEDS:,} seeds, all different")
    folders = [_folder_of(Path(out), seed) for seed in seeds]
    begun = [resume and (folder / run_folder.PLAN_FILE).exists() for folder in folders]
    model = begun_run(Path(out), seeds) if resume else folders[0]
    shared = plan_for(learner, rules, None, opponents, settings, model, resume)
    plans = [dataclasses.replace(shared, seed=seed) for seed in seeds]
    for plan, folder, goes_on in zip(plans, folders, begun, strict=True):
        if goes_on:
            own_settings = dataclasses.asdict(plan.settings)
            run_folder.read_plan(folder).check_same(learner, plan.rules, plan.seed, own_settings)
        else:
            run_folder.check_unused(folder, overwrite)
    rivals: Sequence[Entrant | Parcel] = shared.settings.opponents
    for spec in shared.settings.opponents:
        load(spec, shared.rules)
    if ray is not None:
        check_cluster(ray)
        rivals = [packed(spec, shared.rules) for spec in shared.settings.opponents]
    else:
        check_device(device)
    for plan, folder, goes_on in zip(plans, folders, begun, strict=True):
        if not goes_on:
            with files.owning(folder):
                run_folder.start(folder, plan, overwrite)

    carried = None if ray is None else [_contents(folder) for folder in folders]
    work, results = _Runs(plans, folders, carried, rivals, stops, device), list[TrainingResult]()
    with (
        results_of(work, range(len(plans)), workers, ray) as finished,
        progress_bar(f"train {learner}", progress) as report,
    ):
        for folder, (result, returned) in zip(folders, finished, strict=True):
            _take_back(returned, folder)
            results.append(dataclasses.replace(result, folder=folder))
            report(len(results) / len(plans), f"seed {result.seed}")
    return tuple(results)


def parse_seeds(text: str) -> list[int]:
    """Seeds and ranges of seeds, such as "0-4,7"."""
    seeds: list[int] = []
    for part in text.split(","):
        span = re.fullmatch(r"\s*([0-9]{1,39})\s*(?:-\s*([0-9]{1,39})\s*)?", part)
        if not span or int(span[2] or span[1]) < int(span[1]):
            raise InputError(f"seeds are given as 0-4 or 1,5,9, not {brief(text)}")
        seeds += range(int(span[1]), int(span[2] or span[1]) + 1)[: MAX_SEEDS + 1 - len(seeds)]
    return seeds


def begun_run(out: Path, seeds: Sequence[int]) -> Path:
    """The folder of the first of `seeds` that has a run."""
    for seed in seeds:
        if (_folder_of(out, seed) / run_folder.PLAN_FILE).exists():
            return _folder_of(out, seed)
    raise InputError(f"there is no run of these seeds in {out} to resume")


def _folder_of(out: Path, seed: int) -> Path:
    return out / f"seed-{seed}"


@dataclasses.dataclass(frozen=True)
class _Runs:
    plans: list[Plan]
    folders: list[Path]
    carried: list[Files] | None  # the folders' contents, for a machine that cannot see them
    rivals: Sequence[Entrant | Parcel]
    stops: Stops
    device: str

    @contextlib.contextmanager
    def opened(self) -> Iterator[Callable[[int], tuple[TrainingResult, Files]]]:
        yield self._run

    def _run(self, job: int) -> tuple[TrainingResult, Files]:
        plan = self.plans[job]
        with tempfile.TemporaryDirectory(prefix="ferbl-") as scratch:
            rivals: list[Player] = [
                resolve(unpacked(rival, Path(scratch, str(number))), plan.rules)[1]
                for number, rival in enumerate(self.rivals)
            ]
            folder = self.folders[job] if self.carried is None else Path(scratch, "run")
            write_files(self.carried[job] if self.carried else {}, folder)
            result = run_plan(plan, rivals, folder, self.stops, self.device)
            return result, _contents(folder) if self.carried else {}


def _contents(folder: Path) -> Files:
    paths = (path for path in folder.iterdir() if path.is_file() and path.name != files.LOCK_NAME)
    return {path.name: path.read_bytes() for path in paths}


def _take_back(returned: Files, folder: Path) -> None:
    with files.owning(folder):
        # The checkpoint goes first, as a run that has an agent and none cannot go on.
        for name in sorted(returned, key=lambda name: name != run_folder.CHECKPOINT_FILE):
            with files.replacing(folder / name) as scratch:
                scratch.write_bytes(returned[name])
