"""`solve`: choosing a solver, and the files of its run."""

import contextlib
from pathlib import Path
from typing import NamedTuple

from ferbl_agents.evaluation import methods
from ferbl_agents.evaluation.exploitability import (
    choose_exact,
    default_samples,
    exploit_by_sampling,
)
from ferbl_agents.runs.loop import run_to_end
from ferbl_agents.runs.progress import notify, progress_bar
from ferbl_agents.runs.stopping import Budget
from ferbl_agents.solvers.buckets import bytes_per_row
from ferbl_agents.solvers.cfr import VectorCFR
from ferbl_agents.solvers.mccfr import MonteCarloCFR
from ferbl_agents.solvers.run import Evaluation, Solver, SolverFolder, SolverRun
from ferbl_agents.solvers.solution import Solution
from ferbl_agents.specs import DEFAULT_RULES
from ferbl_agents.storage import container, files
from ferbl_agents.storage.agents import save
from ferbl_env.core import checked_seed
from ferbl_env.errors import InputError, positive_number
from ferbl_env.rules import Rules, as_rules

DEFAULT_TARGET = 0.001
EXACT_ITERATIONS, SAMPLED_ITERATIONS = 10_000, 256  # the limits where none is given
MAX_BUCKETS = 8_000_000
FIRST_SAMPLED_EVALUATION = 16  # iterations; later ones come at each doubling

_METHODS = {VectorCFR.KIND: "exact", MonteCarloCFR.KIND: "sampled"}
# Times would make equal runs give unequal files; the container holds the other two.
_LEFT_OUT_OF_FILES = ("seconds", "history", "rules", "versions")


class _ExactSolver(VectorCFR):
    """This is discounted CFR as a `Solver`, which an exact best response evaluates."""

    def is_time_to_evaluate(self, has_target: bool) -> bool:
        return self.iterations % self.measuring_interval == 0

    def evaluate(self, seed: int) -> Evaluation:
        response = self.measure(agent := self.agent())
        return Evaluation(agent, response.values, response.gains)


class _SampledSolver(MonteCarloCFR):
    """This is Monte Carlo CFR as a `Solver`, which a sampled response evaluates."""

    def is_time_to_evaluate(self, has_target: bool) -> bool:
        doubled = self.iterations.bit_count() == 1
        return has_target and doubled and self.iterations >= FIRST_SAMPLED_EVALUATION

    def evaluate(self, seed: int) -> Evaluation:
        rules, agent = self.rules, self.agent()
        table = [agent] * rules.players
        found = exploit_by_sampling(rules, (), table, default_samples(rules), seed)
        return Evaluation(agent, found.values, found.gains, found.nash_conv_ci95)


class Setup(NamedTuple):
    """A setup is what a run keeps when it is resumed."""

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
    With `overwrite`, the older strategy and its run stay whole until the new run has finished.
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
    target = None if target is None else positive_number("target", target)
    if iterations is None and minutes is None:
        iterations = EXACT_ITERATIONS if exact else SAMPLED_ITERATIONS
    budget = Budget.checked("iterations", iterations, minutes)

    folder = None if path is None else SolverFolder(path)
    if folder:
        files.prepare_new_file(folder.result, overwrite or resume)
    with folder.opened(resume, overwrite) if folder else contextlib.nullcontext():
        if progress and obstacle and method == "auto":
            notify(f"{obstacle}; using Monte Carlo CFR over buckets")
        solver: Solver = (
            _ExactSolver(rules) if exact else _SampledSolver(rules, seed, _rows(rules, limit))
        )
        with progress_bar("solve", progress) as report:
            run = SolverRun(solver, seed, target, budget, folder.current if folder else None)
            run_to_end(run, report)
        solution = run.solution()
        if folder:
            details = {k: v for k, v in solution.as_dict().items() if k not in _LEFT_OUT_OF_FILES}
            save(solution.agent, folder.current_result, details, overwrite=True)
            folder.finish()
    return solution


def setup_of_run(out: Path | None) -> Setup:
    """Return the setup of the run that writes to `out`, which must be there to resume."""
    if out is None:
        raise InputError("resuming needs the file that the run was started with")
    if not (folder := SolverFolder(out)).has_begun():
        raise InputError(f"there is no checkpoint in {folder.path} to resume")
    checkpoint = folder.current / folder.CHECKPOINT
    stored = container.read(checkpoint, container.SOLVER_CHECKPOINT, with_arrays=False)
    with container.damage_reported(checkpoint):
        seed = checked_seed(stored.details["seed"])
        return Setup(stored.rules, _METHODS[stored.kind], seed, stored.details["target"])


def _rows(rules: Rules, limit: float) -> int:
    """Return how many buckets fill a third of the memory. Copies and responses take the rest."""
    return int(
        min(MAX_BUCKETS, (limit - methods.BASE_BYTES) / 3 / bytes_per_row(rules.num_actions))
    )
