"""Running a tournament."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ferbl_agents.expert.generations import generation_in, pinned
from ferbl_agents.play.faults import BotLimits, checked_limits
from ferbl_agents.runs.inputs import input_files
from ferbl_agents.runs.loop import run_to_end
from ferbl_agents.runs.progress import progress_bar
from ferbl_agents.runs.stopping import interruptible
from ferbl_agents.specs import Entrant, default_rules
from ferbl_agents.storage import files
from ferbl_env.core import checked_seed
from ferbl_env.errors import InputError, unknown, whole_number
from ferbl_env.rules import Rules, as_rules
from ferbl_experiments.entrants import named_entrants
from ferbl_experiments.tournaments.aivat.pilot import fit_values
from ferbl_experiments.tournaments.arena import Played, ShardWork, open_arena
from ferbl_experiments.tournaments.folder import TournamentFolder
from ferbl_experiments.tournaments.plan import Plan
from ferbl_experiments.tournaments.results import TournamentResult
from ferbl_experiments.tournaments.seatings import FORMATS, MIXED, PAIRS
from ferbl_experiments.tournaments.statistics import conclude
from ferbl_experiments.tournaments.tally import Tally
from ferbl_experiments.workers import checked_workers, results_of, runs_here
from ferbl_experiments.workers.bundles import packed
from ferbl_experiments.workers.on_ray import check_cluster

DEFAULT_EPISODES = 200_000
MAX_EPISODES = 10**12
MAX_AGENTS = 200
CHECKPOINT_SECONDS = 2.0


def tournament(
    agents: Sequence[Entrant] | Mapping[str, Entrant],
    rules: Rules | str | None = None,
    *,
    episodes: int = DEFAULT_EPISODES,
    format: str = MIXED,
    seed: int = 0,
    out: files.PathLike | None = None,
    histories: bool = False,
    limits: BotLimits | None = None,
    workers: int = 1,
    ray: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = False,
) -> TournamentResult:
    """Rank `agents`, given as specs or objects and perhaps by name, on duplicate deals.

    `episodes` is the total, rounded up to whole blocks. `format` is "mixed", or "pairs" for each
    agent alone at a table of each other. The folder `out` gets JSON, CSV and a report, and with
    `histories` every hand. `workers` local processes, or the Ray cluster at the address `ray`,
    give the same result as one process does. With `overwrite`, the older results stay whole until
    the new tournament has finished.
    """
    named = named_entrants(agents, "tournament", 1, MAX_AGENTS)
    entrants = list(named.values())
    rules = default_rules(entrants) if rules is None else as_rules(rules)
    plan = Plan(
        rules=rules,
        names=tuple(named),
        seating=_checked_format(format, len(entrants)),
        seed=checked_seed(seed),
        episodes=whole_number("episodes", episodes, 1, MAX_EPISODES),
        histories=bool(histories),
        limits=checked_limits(limits),
        expert=generation_in(entrants, rules),
    )
    workers = checked_workers(workers)
    folder = None if out is None else TournamentFolder(Path(out), plan, entrants)
    if folder:
        folder.check(resume, overwrite, input_files(entrants))
        if resume and plan.expert:
            plan = folder.plan_with_its_expert()
            entrants = pinned(entrants, rules, plan.expert)
    elif resume or histories:
        raise InputError(f"--{'resume' if resume else 'histories'} needs a folder; give --out")
    if ray is not None:
        check_cluster(ray)

    with contextlib.ExitStack() as stack, contextlib.ExitStack() as own_arena:
        arena = own_arena.enter_context(open_arena(plan, entrants))
        if folder:
            stack.enter_context(folder.opened(resume, overwrite))
        tally = folder.begin(resume) if folder else Tally.empty(plan)
        values, shards = fit_values(plan, arena.competitors), range(tally.shards, plan.shards)
        played: Iterable[Played] = (arena.play(values, shard) for shard in shards)
        if not runs_here(shards, workers, ray):
            own_arena.close()
            sent = entrants if ray is None else [packed(entrant, rules) for entrant in entrants]
            work = ShardWork(plan, sent, values)
            played = own_arena.enter_context(results_of(work, shards, workers, ray))
        with progress_bar("tournament", progress) as report:
            run = _TournamentRun(plan, tally, played, folder)
            run_to_end(run, report, CHECKPOINT_SECONDS)
        if folder:
            run.result.write(folder.current)
            folder.finish()
    return run.result


class _TournamentRun:
    """This makes a tournament a `runs.loop.Run`, whose steps are its shards.

    They are merged in order, so that not even rounding depends on who played them.
    """

    result: TournamentResult

    def __init__(
        self, plan: Plan, tally: Tally, shards: Iterable[Played], folder: TournamentFolder | None
    ) -> None:
        self._plan, self._tally, self._shards, self._folder = plan, tally, iter(shards), folder

    def is_finished(self) -> bool:
        return self._tally.shards >= self._plan.shards

    def iterate(self) -> None:
        with interruptible():  # a shard of slow bots can take hours
            played = next(self._shards)
        self._tally = self._tally.merged(played.tally)
        if self._folder:
            self._folder.add(played)

    def is_time_to_measure(self) -> bool:
        return False

    def measure(self) -> None:
        self.result = conclude(self._plan, self._tally)

    def save(self) -> None:
        if self._folder:
            self._folder.save(self._tally)

    def progress(self) -> tuple[float, str]:
        plan, shards = self._plan, self._tally.shards
        blocks = plan.blocks_of(shards - 1).stop if shards else 0
        return blocks / plan.blocks, f"{blocks * plan.block_size:,} episodes"


def _checked_format(form: str, agents: int) -> str:
    if form not in FORMATS:
        raise unknown("format", form, FORMATS)
    if form == PAIRS and agents < 2:
        raise InputError("the format 'pairs' takes at least 2 agents")
    return form
