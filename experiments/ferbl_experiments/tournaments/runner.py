"""Running a tournament."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ferbl_agents.play.faults import BotLimits, checked_limits
from ferbl_agents.runs.progress import Report, progress_bar
from ferbl_agents.runs.stopping import Timer
from ferbl_agents.specs import Entrant, default_rules, label_of
from ferbl_agents.storage import files
from ferbl_env.core import checked_seed
from ferbl_env.errors import InputError, unknown, whole_number
from ferbl_env.rules import Rules, as_rules
from ferbl_experiments.tournaments.aivat.pilot import fit_values
from ferbl_experiments.tournaments.arena import Played, ShardWork, open_arena
from ferbl_experiments.tournaments.folder import Folder, check_folder, open_folder
from ferbl_experiments.tournaments.plan import Plan
from ferbl_experiments.tournaments.results import TournamentResult
from ferbl_experiments.tournaments.seatings import FORMATS, MIXED, PAIRS
from ferbl_experiments.tournaments.statistics import conclude
from ferbl_experiments.tournaments.tally import Tally
from ferbl_experiments.workers import checked_workers, results_of, runs_here
from ferbl_experiments.workers.bundles import fingerprint, packed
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
    give the same result as one process does.
    """
    if not isinstance(agents, list | tuple | Mapping) or not 1 <= len(agents) <= MAX_AGENTS:
        raise InputError(f"a tournament takes a list of 1 to {MAX_AGENTS} agents")
    entrants = list(agents.values() if isinstance(agents, Mapping) else agents)
    rules = default_rules(entrants) if rules is None else as_rules(rules)
    plan = Plan(
        rules=rules,
        names=_distinct([*map(str if isinstance(agents, Mapping) else label_of, agents)]),
        seating=_checked_format(format, len(entrants)),
        seed=checked_seed(seed),
        episodes=whole_number("episodes", episodes, 1, MAX_EPISODES),
        histories=bool(histories),
        limits=checked_limits(limits),
    )
    workers = checked_workers(workers)
    if out is not None:
        check_folder(Path(out), resume, overwrite)
    elif resume or histories:
        raise InputError(f"--{'resume' if resume else 'histories'} needs a folder; give --out")
    if ray is not None:
        check_cluster(ray)

    with contextlib.ExitStack() as stack, contextlib.ExitStack() as own_arena:
        arena = own_arena.enter_context(open_arena(plan, entrants))
        folder, tally = None, Tally.empty(plan)
        if out is not None:
            opening = open_folder(Path(out), plan, [*map(fingerprint, entrants)], resume, overwrite)
            folder, tally = stack.enter_context(opening)
        values, shards = fit_values(plan, arena.competitors), range(tally.shards, plan.shards)
        played: Iterable[Played] = (arena.play(values, shard) for shard in shards)
        if not runs_here(shards, workers, ray):
            own_arena.close()
            sent = entrants if ray is None else [packed(entrant, rules) for entrant in entrants]
            work = ShardWork(plan, sent, values)
            played = own_arena.enter_context(results_of(work, shards, workers, ray))
        with progress_bar("tournament", progress) as report:
            result = conclude(plan, _collect(plan, tally, played, folder, report))
        if folder:
            result.write(folder.path)
    return result


def _collect(
    plan: Plan, tally: Tally, shards: Iterable[Played], folder: Folder | None, report: Report
) -> Tally:
    """Merge in the order of the shards, so that not even rounding depends on who played them."""
    checkpoints = Timer(CHECKPOINT_SECONDS)
    for played in shards:
        tally = tally.merged(played.tally)
        if folder:
            folder.add(played)
            if checkpoints.is_due() or tally.shards == plan.shards:
                folder.save(tally)
        blocks = plan.blocks_of(tally.shards - 1).stop
        report(blocks / plan.blocks, f"{blocks * plan.block_size:,} episodes")
    return tally


def _checked_format(form: str, agents: int) -> str:
    if form not in FORMATS:
        raise unknown("format", form, FORMATS)
    if form == PAIRS and agents < 2:
        raise InputError("the format 'pairs' takes at least 2 agents")
    return form


def _distinct(labels: Sequence[str]) -> tuple[str, ...]:
    """`labels`, with a number after each repeat."""
    names: list[str] = []
    for label in labels:
        name, copies = label, 1
        while name in names or (copies > 1 and name in labels):
            copies += 1
            name = f"{label}#{copies}"
        names.append(name)
    return tuple(names)
