"""One fixed suite of games and opponents, which gives a strategy a scorecard.

Any change to what the suite plays, the opponents' play included, needs a new version. Its NashConv
is a fact about the agent, which a later release may bound more closely.
"""

import contextlib
import dataclasses
import math
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ferbl_agents.bots.faults import BotLimits, checked_limits
from ferbl_agents.entrants import Entrant, EntrantLike, resolve
from ferbl_agents.entrants.running import within_limits
from ferbl_agents.evaluation.exploitability import exploit
from ferbl_agents.evaluation.request import MemoryShortageError
from ferbl_agents.expert import EXPERT, GAMES, game_in_any_match
from ferbl_agents.policies.heuristics import STYLES
from ferbl_agents.progress import Report, notify, progress_bar
from ferbl_agents.storage import files
from ferbl_env.core import checked_seed
from ferbl_env.errors import InputError, unknown, whole_number
from ferbl_env.rules import Rules
from ferbl_experiments.tournaments.runner import FaultWarning, tournament
from ferbl_experiments.tournaments.scorecard import SUITE_VERSION, GameScore, Scorecard, spec_in
from ferbl_experiments.tournaments.seatings import PAIRS
from ferbl_experiments.workers import checked_workers, results_of

SCORECARD_FILE = "scorecard.json"

# The suite is fixed, so it has no game whose first expert came later.
SUITE_GAMES = {game: rules for game, rules in GAMES.items() if game != "austrian-2"}
CORE_GAMES = ("heads-up", "czech-3", "czech-4", "czech-8", "austrian-4", "hungarian-4")
OPPONENTS = (*STYLES, EXPERT)
DEALS = 100_000  # with each opponent
RESPONSE_DEALS, FACE_UP_RESPONSE_DEALS = 120_000, 40_000  # where NashConv is sampled
# Rough times for a quick agent, from which the estimate starts.
_SECONDS_A_SEAT, _SECONDS_TO_EXPLOIT = 0.5, 30.0


def benchmark(
    agent: EntrantLike,
    games: Sequence[str | Rules] | None = None,
    *,
    seed: int = 0,
    out: files.PathLike | None = None,
    limits: BotLimits | None = None,
    workers: int = 1,
    overwrite: bool = False,
    progress: bool = False,
    suite: int = SUITE_VERSION,
) -> Scorecard:
    """Return the `Scorecard` of one player on a fixed suite of games and opponents.

    Args:
        agent: The player, as a spec or an object.
        games: Names such as "czech-5", or their rules. By default it is the player's own game, or
            else the six core ones. A game's figures do not depend on which others are played.
        seed: One seed gives one result, with any number of `workers`.
        out: A folder for the JSON.
        limits: The `BotLimits` on a player from a file.
        workers: The number of local processes.
        overwrite: Whether to replace what `out` holds.
        progress: Whether to show a bar, on standard error.
        suite: The suite's version. Version 1 meets `expert-v1`, samples NashConv wherever it is not
            exact in one deal, and does that with a bot in this process, without limits.
    """
    entrant = resolve(agent)
    chosen = chosen_games(entrant, games, CORE_GAMES)
    version, workers = whole_number("suite", suite, 1, SUITE_VERSION), checked_workers(workers)
    meetings = [_Job(game, opponent) for game in chosen for opponent in OPPONENTS]
    jobs = [*meetings, *map(_Job, chosen)]
    work = _Suite(entrant, jobs, version, checked_seed(seed), checked_limits(limits))
    if out is not None:
        files.prepare_new_file(Path(out, SCORECARD_FILE), overwrite)
    scores = {game: GameScore(game, GAMES[game], {}, {}, 0, None) for game in chosen}
    with progress_bar("benchmark", progress) as report:
        clock = _Clock(jobs, report)
        if progress:
            clock.notice = f"suite {version} takes a quick agent {_about(clock.total / workers)}"
        _play(work, meetings, workers, scores, clock)
        sound = [_Job(game) for game in chosen if not scores[game].faults]
        _play(work, sound, workers, scores, clock)
        report(1, "")
    scorecard = Scorecard(entrant.name, work.seed, work.limits, tuple(scores.values()), version)
    if out is not None:
        files.write_json(Path(out, SCORECARD_FILE), scorecard.as_dict())
    if faulty := [score for score in scorecard.games if score.faults]:
        count, first = sum(score.faults for score in faulty), faulty[0].first_fault
        warnings.warn(FaultWarning.of(entrant.name, first, count), stacklevel=2)
    return scorecard


def chosen_games(
    entrant: Entrant, games: Sequence[str | Rules] | None, core: Sequence[str]
) -> list[str]:
    """Return the names of `games`, or else of the entrant's own game, or else the `core` ones."""
    own = [entrant.own_rules] if entrant.own_rules else core
    wanted = [games] if isinstance(games, str | Rules) else games or own
    return list(dict.fromkeys(map(_name_in_suite, wanted)))


def nash_conv_within(
    entrant: Entrant, limits: BotLimits | None, samples: int, seed: int, fields: Sequence[str]
) -> dict[str, Any]:
    """Return these `fields` of what `exploit` finds, or those of a score that say why it cannot.

    `samples` size the response to a bot. Without `limits`, they do so for an agent too.
    """
    started = within_limits(entrant, limits, seed) if limits else contextlib.nullcontext(entrant)
    try:
        with started as ready:
            is_sampled = not limits or ready.agent is None
            rules = ready.rules
            if ready.agent is not None and not rules.can_carry:
                rules = rules.replace(deals=1)  # it plays every deal alike
            found = exploit(ready, rules, samples=samples if is_sampled else None, seed=seed)
    except MemoryShortageError as shortage:
        return {"memory_shortage": str(shortage)}
    except InputError as fault:  # a response leads a bot where no opponent did
        return {"faults": 1, "first_fault": str(fault)}
    return {name: getattr(found, name) for name in fields}


def _name_in_suite(game: str | Rules) -> str:
    if isinstance(game, Rules):
        if (name := game_in_any_match(game)) not in SUITE_GAMES:
            raise InputError(f"the suite has no game '{game}'; it has {', '.join(SUITE_GAMES)}")
        return str(name)
    if game not in SUITE_GAMES:
        raise unknown("game", game, SUITE_GAMES)
    return game


class _Job(NamedTuple):
    game: str
    opponent: str | None = None  # without one, the job measures NashConv

    @property
    def seconds(self) -> float:
        return _SECONDS_A_SEAT * GAMES[self.game].players if self.opponent else _SECONDS_TO_EXPLOIT


class _Clock:
    """A clock reports each finished job, and the time that the rest will take at this pace."""

    def __init__(self, jobs: Sequence[_Job], report: Report) -> None:
        self.total, self._done = sum(job.seconds for job in jobs), 0.0
        self._report, self._start = report, time.monotonic()
        self.notice = ""  # waits for the first job, so that a bad agent gets its error alone

    def finish(self, job: _Job) -> None:
        if self.notice and not self._done:
            notify(self.notice)
        self._done += job.seconds
        left = (time.monotonic() - self._start) * (self.total / self._done - 1)
        self._report(self._done / self.total, f"{job.game}; {_about(left)} left" if left else "")


def _about(seconds: float) -> str:
    return f"about {math.ceil(seconds / 60)} min"


def _play(
    work: "_Suite", jobs: Sequence[_Job], workers: int, scores: dict[str, GameScore], clock: _Clock
) -> None:
    """Do some jobs, and add what each finds to its game's score."""
    with results_of(work, [work.jobs.index(job) for job in jobs], workers) as results:
        for job, (new, cautions) in zip(jobs, results, strict=True):
            for caution in cautions:
                warnings.warn(caution, stacklevel=1)
            old = scores[job.game]
            scores[job.game] = dataclasses.replace(
                new,
                against={**old.against, **new.against},
                concedes={**old.concedes, **new.concedes},
                faults=old.faults + new.faults,
                first_fault=old.first_fault or new.first_fault,
            )
            clock.finish(job)


@dataclass(frozen=True)
class _Suite:
    entrant: Entrant
    jobs: list[_Job]
    version: int
    seed: int
    limits: BotLimits

    @contextlib.contextmanager
    def opened(self) -> Iterator[Callable[[int], tuple[GameScore, list[Warning | str]]]]:
        yield self._score

    def _score(self, number: int) -> tuple[GameScore, list[Warning | str]]:
        """Return part of a score and its warnings, which only the caller's process should show."""
        game, opponent = self.jobs[number]
        entrant = resolve(self.entrant, GAMES[game])
        blank = GameScore(game, GAMES[game], {}, {}, 0, None, expert=entrant.generation)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("ignore", FaultWarning)  # the whole suite gives one
            found = self._winnings(entrant, opponent) if opponent else self._nash_conv(entrant)
        return dataclasses.replace(blank, **found), [each.message for each in caught]

    def _winnings(self, entrant: Entrant, opponent: str) -> dict[str, Any]:
        rules = entrant.rules
        result = tournament(
            {"agent": entrant, opponent: spec_in(self.version, opponent)},
            rules,
            episodes=DEALS // rules.deals,
            format=PAIRS,
            seed=self.seed,
            limits=self.limits,
            pilot_deals=DEALS,
        )
        own = result.standing("agent")
        return {
            "against": {opponent: own.against[opponent]},
            "concedes": {opponent: result.standing(opponent).against["agent"]},
            "faults": own.faults,
            "first_fault": own.first_fault,
        }

    def _nash_conv(self, entrant: Entrant) -> dict[str, Any]:
        rules = entrant.rules
        samples = (FACE_UP_RESPONSE_DEALS if rules.face_up else RESPONSE_DEALS) // rules.players
        fields = ("nash_conv", "exact", "nash_conv_ci95", "method", "nash_conv_bounds")
        limits = None if self.version == 1 else self.limits
        return nash_conv_within(entrant, limits, samples, self.seed, (*fields, "memory_shortage"))
