"""Running a tournament."""

import contextlib
import itertools
import secrets
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, Self

from ferbl_agents.bots.faults import BotLimits, Faults, checked_limits
from ferbl_agents.entrants import Entrant, Kind, generation_of
from ferbl_agents.progress import notify, progress_bar
from ferbl_agents.runs.loop import run_to_end
from ferbl_agents.runs.stopping import interruptible
from ferbl_agents.storage import files
from ferbl_env.core import checked_seed
from ferbl_env.errors import InputError, unknown, whole_number
from ferbl_env.rules import Rules, as_rules
from ferbl_env.threads import one_library_thread
from ferbl_experiments.text import printable
from ferbl_experiments.tournaments import playing, terms
from ferbl_experiments.tournaments.aivat import pilot
from ferbl_experiments.tournaments.aivat.pilot import fit_values
from ferbl_experiments.tournaments.field import Agents, Field, gather
from ferbl_experiments.tournaments.folder import Beginning, TournamentFolder
from ferbl_experiments.tournaments.forecast import forecast
from ferbl_experiments.tournaments.playing import Job, Loaded, Played
from ferbl_experiments.tournaments.results import TournamentResult
from ferbl_experiments.tournaments.schedule import MAX_EPISODES, Schedule, default_episodes
from ferbl_experiments.tournaments.seatings import FORMATS, MIXED, PAIRS
from ferbl_experiments.tournaments.standings import Source
from ferbl_experiments.tournaments.statistics import conclude
from ferbl_experiments.tournaments.tally import GroupTally, ShardTally, Tally
from ferbl_experiments.workers import checked_workers, open_pool, runs_here
from ferbl_experiments.workers.on_ray import check_cluster

CHECKPOINT_SECONDS = 2.0
AUTO: Literal["auto"] = "auto"
_SECRET_BITS = 120  # too many for a bot to find the seed by trying them against its cards


class FaultWarning(UserWarning):
    """A bot made faults, so some of the moves behind its figures were not its own."""

    @classmethod
    def of(cls, name: str, first: str | None, count: int) -> Self:
        return cls(printable(f"first fault of {name}: {first} ({count:,} in all)"))


def tournament(
    agents: Agents | Field,
    rules: Rules | str | None = None,
    *,
    episodes: int | None = None,
    format: str = MIXED,
    seed: int | Literal["auto"] | None = AUTO,
    out: files.PathLike | None = None,
    histories: bool = False,
    limits: BotLimits | None = None,
    workers: int = 1,
    ray: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = False,
    pilot_deals: int | None = None,
) -> TournamentResult:
    """Rank players by their winnings on duplicate deals, and return the `TournamentResult`.

    Args:
        agents: Up to 200 specs or objects, in a list or by name. A folder of entries stands for all
            of them, and those that do not load are left out.
        rules: The game. By default it is the first stored agent's own, or else `czech`.
        episodes: The total, which is rounded up to whole blocks. By default it is 200,000, or fewer
            where matches would make that more than two million deals.
        format: "mixed" mixes the agents, and "pairs" seats each alone at a table of each other.
        seed: It fixes the cards. None draws a secret one, which the result has. That is the default
            for a folder of entries, and otherwise the default is 0.
        out: A folder for the report, the JSON, the CSV, the logs and the checkpoint.
        histories: Whether to write every hand there too.
        limits: The `BotLimits` on players from files.
        workers: The number of local processes, which changes no result. With more than one, objects
            must be picklable.
        ray: The address of a Ray cluster to use instead: "HOST:PORT", "auto" or "local".
        resume: Whether to go on in `out`. A seed or a size that is not given is the run's own.
        overwrite: Whether to replace what `out` holds, once the new tournament has finished.
        progress: Whether to show a bar, on standard error.
        pilot_deals: The number of deals for fitting AIVAT's values. By default it is what pays.
    """
    path = None if out is None else Path(out)
    field = _enough(gather(agents, path), format)
    rules = field.default_rules() if rules is None else as_rules(rules)
    limits = terms.LIMITS if limits is None and field.folders else checked_limits(limits)
    workers, histories = checked_workers(workers), bool(histories)
    if pilot_deals is not None:
        whole_number("pilot_deals", pilot_deals, 0, pilot.MAX_DEALS)
    began = _check_folder(path, field, histories, resume, overwrite)
    if episodes is None:
        episodes = began.episodes if began else default_episodes(rules)
    episodes = whole_number("episodes", episodes, 1, MAX_EPISODES)
    seed = _seed(seed, field, began)
    field = field.entered_for(rules)
    if began:
        field = field.pinned(began.expert)
    if ray is not None:
        check_cluster(ray)

    # A competition's networks are strangers' files, so they are isolated as bots are.
    isolate_networks = bool(field.folders)
    with contextlib.ExitStack() as stack, contextlib.ExitStack() as players:
        loaded = players.enter_context(
            playing.loading(field.entrants, limits, isolate_networks, progress)
        )
        stack.enter_context(one_library_thread())  # or a network's last digits would vary
        field = _enough(_those_that_play(field, loaded, began, progress), format)
        ready = [loaded.entrants[name] for name in field.names]
        schedule = Schedule(
            rules=rules,
            names=field.names,
            seating=format,
            seed=seed,
            episodes=episodes,
            histories=histories,
            limits=limits,
            expert=generation_of(field.entrants),
            asked_pilot_deals=began.pilot_deals if began else pilot_deals,
            isolated=tuple(isinstance(each, InputError) or each.is_isolated for each in ready),
            has_programs=any(entrant.kind is Kind.PROGRAM for entrant in field.entrants),
            is_quick=all(map(pilot.is_quick, ready)),
        )
        folder = TournamentFolder(path, field.names, histories) if path else None
        if folder:
            stack.enter_context(folder.opened(resume, overwrite))
        run = _TournamentRun(schedule, field, folder, resume)
        start = run.next_job()
        with loaded.unlogged():
            if notice := progress and forecast(schedule, ready, start, workers):
                notify(printable(notice))
        values = fit_values(schedule, ready)
        if runs_here(list(itertools.islice(playing.jobs_from(schedule, start), 2)), workers, ray):
            played = playing.played_here(loaded, schedule, values, start)
        else:
            players.close()
            sent = [entrant if ray is None else entrant.packed() for entrant in field.entrants]
            work = playing.TournamentWork(schedule, sent, values, isolate_networks)
            pool = players.enter_context(open_pool(work, workers, ray))
            played = playing.played_by(pool, schedule, start)
        run.played = players.enter_context(contextlib.closing(played))
        with progress_bar("tournament", progress) as report:
            run_to_end(run, report, CHECKPOINT_SECONDS)
        if folder:
            run.result.write(folder.current)
            folder.finish()
    for agent in run.result.agents:
        if agent.faults:
            warnings.warn(
                FaultWarning.of(agent.name, agent.first_fault, agent.faults), stacklevel=2
            )
    return run.result


class _TournamentRun:
    """This makes a tournament a `runs.loop.Run`, whose steps are the jobs in `played`.

    They are added in order, so that not even rounding depends on who played them.
    """

    result: TournamentResult
    played: Iterator[Played]

    def __init__(
        self, schedule: Schedule, field: Field, folder: TournamentFolder | None, resume: bool
    ) -> None:
        self._schedule, self._field, self._folder = schedule, field, folder
        self._sources = [Source.of(entrant) for entrant in field.entrants]
        self._tally = folder.begin(schedule, field, resume) if folder else Tally.empty(schedule)

    def next_job(self) -> Job:
        if shard := self._tally.unfinished:
            return Job(shard.number, shard.groups, shard.faults)
        return Job(self._tally.shards, 0, [Faults() for _ in self._schedule.names])

    def is_finished(self) -> bool:
        return self._tally.shards >= self._schedule.shards

    def iterate(self) -> None:
        with interruptible():  # a group of slow bots can take hours
            played = next(self.played)
        schedule, tally = self._schedule, self._tally
        if isinstance(played.tally, GroupTally):
            shard = tally.unfinished = tally.unfinished or ShardTally.empty(schedule, tally.shards)
            shard.add(played.tally)
            if shard.groups == len(schedule.groups_of(shard.number)):
                self._tally = tally.merged(shard.concluded(schedule))
        else:
            self._tally = tally.merged(played.tally)
        if self._folder:
            self._folder.add(played, self._tally)

    def is_time_to_measure(self) -> bool:
        return False

    def measure(self) -> None:
        self.result = conclude(self._schedule, self._tally, self._sources, self._field.absent)

    def save(self) -> None:
        if self._folder:
            self._folder.save(self._tally)

    def progress(self) -> tuple[float, str]:
        schedule, job = self._schedule, self.next_job()
        episodes = schedule.episodes_before(job.shard, job.group)
        return episodes / (schedule.blocks * schedule.block_size), f"{episodes:,} episodes"


def _check_folder(
    path: Path | None, field: Field, histories: bool, resume: bool, overwrite: bool
) -> Beginning | None:
    """Refuse a folder that cannot be used, and return how the tournament to resume began."""
    if path is None:
        if resume or histories:
            raise InputError(f"--{'resume' if resume else 'histories'} needs a folder; give --out")
        return None
    folder = TournamentFolder(path, field.names, histories)
    folder.check(resume, overwrite, [f for each in field.entrants for f in each.files.values()])
    return folder.beginning() if resume else None


def _seed(given: int | Literal["auto"] | None, field: Field, began: Beginning | None) -> int:
    if given is not None and not (isinstance(given, str) and given == AUTO):
        return checked_seed(given)
    if began:
        return began.seed
    return secrets.randbits(_SECRET_BITS) if given is None or field.folders else 0


def _those_that_play(
    field: Field, loaded: Loaded, began: Beginning | None, progress: bool
) -> Field:
    """Leave out the entries that did not load. A resumed tournament keeps the field that it had."""
    errors = {name: e for name, e in loaded.entrants.items() if not isinstance(e, Entrant)}
    for name in field.entries & loaded.entrants.keys():
        if began and began.left_out(name):
            errors.setdefault(name, InputError("it did not load when the tournament began"))
    field = field.without(errors, began.names if began else ())
    notices = [f"{absentee.name} is left out: {absentee.cause}" for absentee in field.absent]
    notices += [f"{name} no longer loads: {errors[name]}" for name in field.names if name in errors]
    for notice in notices if progress else ():
        notify(printable(notice))
    return field


def _enough(field: Field, form: str) -> Field:
    """Return `field`, provided that it has enough agents for the format `form`."""
    if form not in FORMATS:
        raise unknown("format", form, FORMATS)
    causes = "".join(
        f"; {absentee.name} is left out: {absentee.cause}" for absentee in field.absent
    )
    if not field.entrants:
        raise InputError(f"no entry can play{causes}")
    if form == PAIRS and len(field.entrants) < 2:
        raise InputError(f"the format 'pairs' takes at least 2 agents{causes}")
    return field
