"""`solve`: choosing a solver, and the files of its run."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ferbl_agents.evaluation import methods
from ferbl_agents.evaluation.exploitability import choose_exact, default_samples
from ferbl_agents.runs.logs import remove_logs
from ferbl_agents.runs.progress import notify, progress_bar
from ferbl_agents.solvers.buckets import bytes_per_row
from ferbl_agents.solvers.cfr import VectorCFR
from ferbl_agents.solvers.mccfr import MonteCarloCFR
from ferbl_agents.solvers.run import CHECKPOINT_FILE, Limits, Run
from ferbl_agents.solvers.solution import Solution
from ferbl_agents.specs import DEFAULT_RULES
from ferbl_agents.storage import container, files
from ferbl_agents.storage.agents import save
from ferbl_env.core import checked_seed
from ferbl_env.errors import InputError, positive_number, whole_number
from ferbl_env.rules import Rules, as_rules

DEFAULT_TARGET = 0.001
EXACT_ITERATIONS, SAMPLED_ITERATIONS = 10_000, 256  # the limits where none is given
MAX_BUCKETS = 8_000_000

_METHODS = {VectorCFR.KIND: "exact", MonteCarloCFR.KIND: "sampled"}
# Times would make equal runs give unequal files; the container holds the other two.
_LEFT_OUT_OF_FILES = ("seconds", "history", "rules", "versions")


class Setup(NamedTuple):
    """What a run keeps when it is resumed."""

    rules: Rules
    method: str
    seed: int
    target: float | None


def solve(
    rules: Rules | str | None = None,
    *,
    out: files.PathLike | None = None,
    target: float | None = None,
    iterations: int | None = None,
    minutes: float | None = None,
    method: str = "auto",
    seed: int | None = None,
    memory: float | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = False,
) -> Solution:
    """Approach an equilibrium of a one-deal game, until the first limit that is met.

    The strategy is stored in the file `out`, and its logs and checkpoint in the folder `out.run`.
    `iterations` and `minutes` count from the start of the run. The defaults are `czech` and
    seed 0; with `resume`, they are the run's own, and so is the target if no limit is given.
    """
    path, limit = None if out is None else Path(out), methods.memory_limit(memory)
    if resume and overwrite:
        raise InputError("--resume and --overwrite exclude each other")
    kept = setup_of_run(path) if resume else Setup(as_rules(DEFAULT_RULES), "auto", 0, None)
    rules = kept.rules if rules is None else as_rules(rules)
    method = kept.method if method == "auto" else method
    seed = kept.seed if seed is None else checked_seed(seed)
    for name, old, new in zip(Setup._fields, kept, (rules, method, seed), strict=False):
        if resume and old != new:
            raise InputError(f"the run to resume has the {name} '{old}', not '{new}'")
    if rules.deals > 1:
        raise InputError(f"solving covers one deal, not {rules.deals}; add --set deals=1")

    obstacle = methods.obstacle_to_exact(rules, methods.SOLVING, limit)
    exact = choose_exact(method, obstacle)
    if not exact:
        methods.check_sampling_fits(rules, default_samples(rules), limit, adjustable=False)
    if target is None and iterations is None and minutes is None:
        target = kept.target or (DEFAULT_TARGET if exact else None)
    stops = _checked_limits(exact, target, iterations, minutes)

    with _run_folder(path, resume, overwrite) as folder:
        if progress and obstacle and method == "auto":
            notify(f"{obstacle}; using Monte Carlo CFR over buckets")
        solver = VectorCFR(rules) if exact else MonteCarloCFR(rules, seed, _rows(rules, limit))
        with progress_bar("solve", progress) as report:
            solution = Run(solver, seed, folder, stops, resume).finish(report)
        if path is not None:
            details = {k: v for k, v in solution.as_dict().items() if k not in _LEFT_OUT_OF_FILES}
            save(solution.agent, path, details, overwrite=True)
    return solution


def setup_of_run(out: Path | None) -> Setup:
    """The setup of the run that writes to `out`, if there is one to resume."""
    if out is None:
        raise InputError("resuming needs the file that the run was started with")
    checkpoint = _folder_of(out) / CHECKPOINT_FILE
    if not checkpoint.exists():
        raise InputError(f"there is no checkpoint in {checkpoint.parent} to resume")
    stored = container.read(checkpoint, container.SOLVER_CHECKPOINT, with_arrays=False)
    with container.damage_reported(checkpoint):
        seed = checked_seed(stored.details["seed"])
        return Setup(stored.rules, _METHODS[stored.kind], seed, stored.details["target"])


def _checked_limits(
    exact: bool, target: float | None, iterations: int | None, minutes: float | None
) -> Limits:
    by_default = EXACT_ITERATIONS if exact else SAMPLED_ITERATIONS
    last = by_default if minutes is None else math.inf
    return Limits(
        None if target is None else positive_number("target", target),
        last if iterations is None else whole_number("iterations", iterations, 1),
        math.inf if minutes is None else 60 * positive_number("minutes", minutes),
    )


def _folder_of(out: Path) -> Path:
    return out.parent / f"{out.name}.run"


def _rows(rules: Rules, limit: float) -> int:
    """As many buckets as fit in a third of the memory; copies and the response take the rest."""
    return int(
        min(MAX_BUCKETS, (limit - methods.BASE_BYTES) / 3 / bytes_per_row(rules.num_actions))
    )


@contextlib.contextmanager
def _run_folder(out: Path | None, resume: bool, overwrite: bool) -> Iterator[Path | None]:
    if out is None:
        yield None
        return
    files.prepare_new_file(out, overwrite or resume)
    folder = _folder_of(out)
    with files.owning(folder):
        if not resume:
            if (folder / CHECKPOINT_FILE).exists() and not overwrite:
                raise InputError(f"{folder} holds an unfinished run; pass --resume or --overwrite")
            (folder / CHECKPOINT_FILE).unlink(missing_ok=True)
            remove_logs(folder)
        yield folder
