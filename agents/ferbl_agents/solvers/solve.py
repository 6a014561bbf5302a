"""`solve`: choosing a solver, and the files of its run."""

import contextlib
import dataclasses
from pathlib import Path

from ferbl_agents.entrants import Entrant, EntrantLike, versions_of
from ferbl_agents.evaluation import costs, payoffs
from ferbl_agents.evaluation.result import AUTO, SAMPLED
from ferbl_agents.policies.stored import save
from ferbl_agents.progress import notify, progress_bar
from ferbl_agents.runs.loop import run_to_end
from ferbl_agents.runs.stopping import Budget
from ferbl_agents.solvers.planning import SolverPlan, is_measured_exactly, plan_solver
from ferbl_agents.solvers.run import Solver, SolverFolder, SolverRun
from ferbl_agents.solvers.schedules import (
    Evaluator,
    ScheduledMonteCarloCFR,
    ScheduledRestrictedCFR,
    ScheduledVectorCFR,
)
from ferbl_agents.solvers.setup import SolverSetup, setup_of_run, solver_setup
from ferbl_agents.solvers.solution import Restriction, Solution
from ferbl_agents.storage import files
from ferbl_env.errors import InputError, positive_number
from ferbl_env.rules import Rules
from ferbl_env.threads import one_library_thread

DEFAULT_TARGET = 0.001
# The limits where none is given: toward a target, without one, and of Monte Carlo CFR.
MOST_ITERATIONS, BOUNDED_ITERATIONS, SAMPLED_ITERATIONS = 10_000, 320, 256

# Times would make equal runs give unequal files; the container holds the other two.
_LEFT_OUT_OF_FILES = ("seconds", "history", "rules", "versions")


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
    against: EntrantLike | None = None,
    belief: float | None = None,
) -> Solution:
    """Approach an equilibrium, or a restricted Nash response, until the first limit that is met.

    Args:
        rules: The game. By default it is the run's own, that of `against`, or else `czech`.
        out: The file for the strategy. Its logs and checkpoint go in the folder `out.run`.
        target: Is reached when NashConv, or else its upper bound, is no higher.
        iterations: A limit, which like `minutes` counts from the start of the run.
        minutes: A limit by the clock.
        method: "exact" or "bounds" insists on vector CFR, measured that way, and "sampled" on
            Monte Carlo CFR.
        seed: By default the run's own, or else 0.
        memory: The gigabytes to stay within. If fewer are free and that changes the result, the
            solution's `memory_shortage` says how.
        resume: Whether to go on with the run of `out`. With no limit, it keeps its target.
        overwrite: Whether to replace `out`. The older run stays whole until this one has finished.
        progress: Whether to name the solver and show a bar, on standard error.
        against: An agent to respond to, as a spec or an object. The solution plays every seat.
        belief: The chance that the rivals play `against`, and not whatever beats the solution.
            0 gives an equilibrium, and 1 a best response.

    Returns:
        A `Solution`, with the strategy and its NashConv.
    """
    path, limit = None if out is None else Path(out), costs.memory_allowed(memory)
    folder = None if path is None else SolverFolder(path)
    if folder:
        folder.check(resume, overwrite)
    kept = setup_of_run(path) if resume else None
    setup, rival = solver_setup(rules, method, seed, against, belief, kept)
    if folder and kept:
        setup.check_resumes(folder, kept, rival)
    elif folder and rival:
        folder.check(resume, overwrite, list(rival.files.values()))

    plan = plan_solver(setup.method, setup.rules, limit, is_restricted=rival is not None)
    if rival and target is not None:
        raise InputError("a restricted Nash response is no equilibrium, so it takes no target")
    if not rival and target is None and iterations is None and minutes is None:
        exact = plan.most_by_class is not None and is_measured_exactly(setup.rules)
        target = (kept and kept.target) or (DEFAULT_TARGET if exact else None)
    target = None if target is None else positive_number("target", target)
    if iterations is None and minutes is None:
        iterations = MOST_ITERATIONS if target else BOUNDED_ITERATIONS
        iterations = SAMPLED_ITERATIONS if plan.most_by_class is None else iterations
    budget = Budget.checked("iterations", iterations, minutes)
    evaluator = Evaluator(setup.seed, limit, target, AUTO if method == SAMPLED else method)

    if folder:
        files.prepare_new_file(folder.result, overwrite or resume)
    with folder.opened(resume, overwrite) if folder else contextlib.nullcontext():
        if progress:
            notify(plan.words)
        solver, where = _solver(setup, rival, plan, evaluator), folder.current if folder else None
        with progress_bar("solve", progress) as report, one_library_thread():
            details = {"rival": setup.rival._asdict()} if setup.rival else {}
            run = SolverRun(
                solver, setup.seed, target, budget, where, plan.memory_shortage, details
            )
            run_to_end(run, report)
        solution = _with_restriction(run.solution(), setup, rival)
        if folder:
            details = {k: v for k, v in solution.as_dict().items() if k not in _LEFT_OUT_OF_FILES}
            save(solution.agent, folder.current_result, details, overwrite=True)
            folder.finish()
    return solution


def _solver(
    setup: SolverSetup, rival: Entrant | None, plan: SolverPlan, evaluator: Evaluator
) -> Solver:
    rules, most = setup.rules, plan.most_by_class
    if most is None:
        return ScheduledMonteCarloCFR(rules, evaluator, plan.buckets)
    if rival and rival.agent is not None and setup.rival:
        belief = setup.rival.belief
        return ScheduledRestrictedCFR(rules, evaluator, rival.agent, belief, most, plan.threads)
    return ScheduledVectorCFR(rules, evaluator, most, plan.threads)


def _with_restriction(solution: Solution, setup: SolverSetup, rival: Entrant | None) -> Solution:
    if not rival or not setup.rival:
        return solution
    deals, shortage = payoffs.default_deals(setup.rules, [solution.agent, rival.player], 1)
    scoring = payoffs.Scoring(setup.rules, deals, setup.seed)
    won, margin = scoring.alone(solution.agent, rival.player)
    return dataclasses.replace(
        solution,
        restriction=Restriction(rival.name, setup.rival.belief, won, (won - margin, won + margin)),
        versions=versions_of([rival]),
        memory_shortage=solution.memory_shortage or shortage,
    )
