"""`benchmark_adaptation`: how well a player learns opponents whom it has never met."""

import contextlib
import dataclasses
import math
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ferbl_agents.adaptation import traits
from ferbl_agents.adaptation.population import POPULATION
from ferbl_agents.adaptation.traits import HELD_OUT
from ferbl_agents.bots.faults import BotLimits, Faults, checked_limits
from ferbl_agents.entrants import Entrant, EntrantLike, resolve, versions_of
from ferbl_agents.entrants.running import running
from ferbl_agents.expert import GAMES, name_of
from ferbl_agents.progress import progress_bar
from ferbl_agents.storage import files
from ferbl_env.arrays import Floats
from ferbl_env.core import checked_seed
from ferbl_env.errors import whole_number
from ferbl_env.rules import Rules
from ferbl_env.threads import one_library_thread
from ferbl_experiments.adaptation import statistics
from ferbl_experiments.adaptation.matches import play_matches
from ferbl_experiments.adaptation.picture import draw_scorecard
from ferbl_experiments.adaptation.scorecard import AdaptationScore, AdaptationScorecard
from ferbl_experiments.adaptation.statistics import Winnings, by_member, estimate_of
from ferbl_experiments.tournaments.benchmark import chosen_games, nash_conv_within
from ferbl_experiments.tournaments.runner import FaultWarning
from ferbl_experiments.workers import checked_workers, results_of

JSON_FILE, PICTURE_FILE = "adaptation.json", "adaptation.png"
CORE_GAMES = ("heads-up", "czech-4", "austrian-4", "hungarian-4")
DEALS = 100  # in a match
MATCHES, MAX_MATCHES = 1600, 100_000

_EXPERT, _EQUITY = name_of(2), "equity"
_SIDE_BY_SIDE = 10 * len(HELD_OUT)  # matches, over which a bot's faults are limited
_EXPLOITING_SHARE = 0.5  # of a game's deals: so many fit a response to a bot, over all seats


def benchmark_adaptation(
    agent: EntrantLike,
    games: Sequence[str | Rules] | None = None,
    *,
    matches: int = MATCHES,
    seed: int = 0,
    out: files.PathLike | None = None,
    limits: BotLimits | None = None,
    workers: int = 1,
    overwrite: bool = False,
    progress: bool = False,
) -> AdaptationScorecard:
    """Score a player in matches of 100 deals: against the held-out members, and against `expert`.

    Args:
        agent: The player, as a spec or an object.
        games: Names such as "czech-5", or their rules. By default it is the player's own game, or
            else the four presets. A game's figures do not depend on which others are played.
        matches: How many to play in each game. It is rounded up to at least two for each member.
        seed: One seed gives one result, with any number of `workers`.
        out: A folder for the JSON and a picture.
        limits: Those on a player from a file, as in a tournament.
        workers: The number of local processes.
        overwrite: Whether to replace what `out` holds.
        progress: Whether to show a bar, on standard error.

    Returns:
        The player's `AdaptationScorecard`.
    """
    entrant, workers = resolve(agent), checked_workers(workers)
    chosen = chosen_games(entrant, games, CORE_GAMES)
    laps = max(math.ceil(whole_number("matches", matches, 1, MAX_MATCHES) / len(HELD_OUT)), 2)
    work = _Suite(entrant, laps * len(HELD_OUT), checked_seed(seed), checked_limits(limits), [])
    for name in (JSON_FILE, PICTURE_FILE) if out is not None else ():
        files.prepare_new_file(Path(str(out), name), overwrite)
    work.jobs.extend(job for game in chosen for job in work.jobs_of(game))

    found: dict[_Job, Any] = {}
    with (
        progress_bar("benchmark", progress) as report,
        results_of(work, range(len(work.jobs)), workers) as results,
    ):
        for job, (result, cautions) in zip(work.jobs, results, strict=True):
            found[job] = result
            for caution in cautions:
                warnings.warn(caution, stacklevel=1)
            report(len(found) / len(work.jobs), job.game)
    scores = tuple(_score(game, found) for game in chosen)
    versions = versions_of([resolve(entrant, _rules_of(chosen[0]))]) | {POPULATION: traits.VERSION}
    scorecard = AdaptationScorecard(
        entrant.name, work.seed, work.matches, work.limits, scores, versions
    )
    if out is not None:
        files.write_json(Path(out, JSON_FILE), scorecard.as_dict())
        draw_scorecard(scorecard, Path(out, PICTURE_FILE))
    if faulty := [score for score in scores if score.faults]:
        count, first = sum(score.faults for score in faulty), faulty[0].first_fault
        warnings.warn(FaultWarning.of(entrant.name, first, count), stacklevel=2)
    return scorecard


class _Job(NamedTuple):
    game: str
    matches: range | None = None  # without any, the job measures NashConv
    player: str | None = None  # in the agent's place
    rival: str | None = None  # in that of the held-out members


class _Played(NamedTuple):
    won: Floats
    faults: Faults


@dataclasses.dataclass(frozen=True)
class _Suite:
    entrant: Entrant
    matches: int
    seed: int
    limits: BotLimits
    jobs: list[_Job]

    def jobs_of(self, game: str) -> Iterator[_Job]:
        tables = [(None, None), (_EXPERT, None), (_EQUITY, None), (None, _EXPERT), (_EXPERT,) * 2]
        for player, rival in tables:
            for first in range(0, self.matches, _SIDE_BY_SIDE):
                yield _Job(game, range(self.matches)[first:][:_SIDE_BY_SIDE], player, rival)
        yield _Job(game)

    @contextlib.contextmanager
    def opened(self) -> Iterator[Callable[[int], tuple[Any, list[Warning | str]]]]:
        with one_library_thread():
            yield self._do

    def _do(self, number: int) -> tuple[Any, list[Warning | str]]:
        """Return a job's result and its warnings, which only the caller's process should show."""
        job = self.jobs[number]
        with warnings.catch_warnings(record=True) as caught:
            result = self._play(job, job.matches) if job.matches else self._nash_conv(job.game)
        return result, [each.message for each in caught]

    def _play(self, job: _Job, matches: range) -> _Played:
        rules, faults = _rules_of(job.game), Faults()
        rival = resolve(job.rival, rules) if job.rival else None
        with running(resolve(job.player or self.entrant, rules), self.limits) as ready:
            return _Played(play_matches(ready, rival, matches, self.seed, faults), faults)

    def _nash_conv(self, game: str) -> dict[str, Any]:
        rules = _rules_of(game)
        samples = int(_EXPLOITING_SHARE * self.matches * DEALS) // rules.players
        fields = ("nash_conv_bounds", "method", "strategies", "memory_shortage")
        return nash_conv_within(
            resolve(self.entrant, rules), self.limits, samples, self.seed, fields
        )


def _rules_of(game: str) -> Rules:
    return GAMES[game].replace(deals=DEALS)


def _score(game: str, found: Mapping[_Job, Any]) -> AdaptationScore:
    played = {job: each for job, each in found.items() if job.game == game and job.matches}

    def won(player: str | None, rival: str | None) -> Floats:
        parts = [
            each.won for job, each in played.items() if (job.player, job.rival) == (player, rival)
        ]
        return by_member(np.concatenate(parts))

    held_out = Winnings(won(None, None), won(_EXPERT, None), won(_EQUITY, None))
    # Among its like, `expert` wins nothing on average, so taking its luck away biases nothing.
    against_expert = (won(None, _EXPERT) - won(_EXPERT, _EXPERT)).mean(axis=2).reshape(-1, 1)
    faulty = [each.faults for each in played.values() if each.faults.count]
    faults: dict[str, Any] = {"faults": sum(each.count for each in faulty), "first_fault": None}
    return AdaptationScore(
        game=game,
        rules=_rules_of(game),
        held_out=statistics.compare(game, held_out),
        families=statistics.compare_families(game, held_out),
        gains_by_deal=statistics.gains_by_deal(held_out),
        shares_by_deal=statistics.shares_by_deal(game, held_out),
        against_expert=estimate_of(against_expert),
        **(faults | ({"first_fault": faulty[0].first} if faulty else found[_Job(game)])),
    )
