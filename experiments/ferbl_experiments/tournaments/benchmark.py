"""One fixed suite of games and opponents, which gives a strategy a scorecard.

Any change to what the suite plays or measures, the opponents' play included, needs a new version.
"""

import contextlib
import dataclasses
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ferbl_agents.evaluation.exploitability import exploit
from ferbl_agents.evaluation.statistics import Interval
from ferbl_agents.expert import EXPERT, GAMES, game_of, name_of
from ferbl_agents.expert.generations import generation_in
from ferbl_agents.play.faults import BotLimits, checked_limits
from ferbl_agents.policies.heuristics import STYLES
from ferbl_agents.runs.progress import progress_bar
from ferbl_agents.specs import Entrant, label_of, rules_of
from ferbl_agents.storage import files
from ferbl_env.core import checked_seed
from ferbl_env.errors import InputError, unknown
from ferbl_env.provenance import UNIT, versions
from ferbl_env.rules import Rules
from ferbl_experiments.tournaments.runner import tournament
from ferbl_experiments.tournaments.seatings import PAIRS
from ferbl_experiments.tournaments.standings import Estimate
from ferbl_experiments.workers import checked_workers, results_of

FORMAT, FORMAT_VERSION = "scorecard", 1
SCORECARD_FILE = "scorecard.json"

SUITE_VERSION = 1
CORE_GAMES = ("heads-up", "czech-3", "czech-4", "czech-8", "austrian-4", "hungarian-4")
OPPONENTS = {**{name: name for name in STYLES}, EXPERT: name_of(1)}  # specs, by their names
DEALS = 100_000  # with each opponent
RESPONSE_DEALS, FACE_UP_RESPONSE_DEALS = 120_000, 40_000  # where NashConv is sampled


@dataclass(frozen=True)
class GameScore:
    """Winnings and NashConv in one game, in visos a deal."""

    game: str
    rules: Rules
    against: Mapping[str, Estimate]  # alone at a table of each opponent
    concedes: Mapping[str, Estimate]  # what each opponent wins, alone at a table of the agent
    faults: int
    first_fault: str | None
    nash_conv: float | None = None  # not measured for a bot that makes faults
    exact: bool = False  # otherwise `nash_conv` is a lower bound
    nash_conv_ci95: Interval | None = None
    expert: int | None = None  # the generation, if the agent is `expert` itself


@dataclass(frozen=True)
class Scorecard:
    """One agent's scores in the games of the suite."""

    agent: str
    seed: int
    limits: BotLimits
    games: tuple[GameScore, ...]
    suite_version: int = SUITE_VERSION

    def as_dict(self) -> dict[str, Any]:
        """Return the result as JSON holds it."""
        about = {"format": FORMAT, "version": FORMAT_VERSION, "unit": UNIT, "versions": versions()}
        return {**about, **dataclasses.asdict(self)}


def benchmark(
    agent: Entrant,
    games: Sequence[str | Rules] | None = None,
    *,
    seed: int = 0,
    out: files.PathLike | None = None,
    limits: BotLimits | None = None,
    workers: int = 1,
    overwrite: bool = False,
    progress: bool = False,
) -> Scorecard:
    """Score `agent` in `games`, such as "czech-5": by default its own, or else the six core ones.

    A game's figures do not depend on which others are played. JSON goes to the folder `out`.
    """
    name, own = label_of(agent), rules_of(agent)
    wanted = [games] if isinstance(games, str | Rules) else games or ([own] if own else CORE_GAMES)
    chosen = list(dict.fromkeys(map(_name_in_suite, wanted)))
    suite = _Suite(agent, chosen, checked_seed(seed), checked_limits(limits))
    workers, jobs, scores = checked_workers(workers), range(len(chosen)), []
    if out is not None:
        files.prepare_new_file(Path(out, SCORECARD_FILE), overwrite)
    with results_of(suite, jobs, workers) as results, progress_bar("benchmark", progress) as report:
        for score, cautions in results:
            for caution in cautions:
                warnings.warn(caution, stacklevel=1)
            scores.append(score)
            report(len(scores) / len(chosen), score.game)
    scorecard = Scorecard(name, suite.seed, suite.limits, tuple(scores))
    if out is not None:
        files.write_json(Path(out, SCORECARD_FILE), scorecard.as_dict())
    return scorecard


def _name_in_suite(game: str | Rules) -> str:
    if isinstance(game, Rules):
        if (name := game_of(game)) is None:
            raise InputError(f"the suite has no game '{game}'; it has {', '.join(GAMES)}")
        return name
    if game not in GAMES:
        raise unknown("game", game, GAMES)
    return game


@dataclass(frozen=True)
class _Suite:
    agent: Entrant
    games: list[str]
    seed: int
    limits: BotLimits

    @contextlib.contextmanager
    def opened(self) -> Iterator[Callable[[int], tuple[GameScore, list[Warning | str]]]]:
        yield self._score

    def _score(self, job: int) -> tuple[GameScore, list[Warning | str]]:
        """Return a game's score and its warnings, which only the caller's process should show."""
        with warnings.catch_warnings(record=True) as caught:
            score = self._with_nash_conv(self._winnings(self.games[job]))
        return score, [each.message for each in caught]

    def _winnings(self, game: str) -> GameScore:
        rules, against, concedes, faults, first_fault = GAMES[game], {}, {}, 0, None
        for opponent, spec in OPPONENTS.items():
            result = tournament(
                {"agent": self.agent, opponent: spec},
                rules,
                episodes=DEALS // rules.deals,
                format=PAIRS,
                seed=self.seed,
                limits=self.limits,
            )
            own = result.standing("agent")
            against[opponent] = own.against[opponent]
            concedes[opponent] = result.standing(opponent).against["agent"]
            faults, first_fault = faults + own.faults, first_fault or own.first_fault
        expert = generation_in([self.agent], rules)
        return GameScore(game, rules, against, concedes, faults, first_fault, expert=expert)

    def _with_nash_conv(self, score: GameScore) -> GameScore:
        if score.faults:
            return score
        deals = FACE_UP_RESPONSE_DEALS if score.rules.face_up else RESPONSE_DEALS
        samples = deals // score.rules.players
        try:
            found = exploit(self.agent, score.rules, samples=samples, seed=self.seed)
        except InputError as fault:  # a response leads a bot where no opponent did
            return dataclasses.replace(score, faults=1, first_fault=str(fault))
        return dataclasses.replace(
            score, nash_conv=found.nash_conv, exact=found.exact, nash_conv_ci95=found.nash_conv_ci95
        )
