"""What the benchmark suite finds."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ferbl_agents.bots.faults import BotLimits
from ferbl_agents.evaluation.result import Bounds, describe_bounds
from ferbl_agents.evaluation.statistics import Interval
from ferbl_agents.expert import EXPERT, name_of
from ferbl_env.provenance import UNIT, versions
from ferbl_env.rules import Rules
from ferbl_experiments.paper import (
    Cell,
    Figure,
    PaperTable,
    Row,
    Tabular,
    note_on,
    provenance_columns,
)
from ferbl_experiments.tournaments.standings import Estimate

FORMAT, FORMAT_VERSION = "scorecard", 1
SUITE_VERSION = 2  # a suite meets the experts of the generation with its number
_PARTS = ("mean", "ci95_low", "ci95_high")


@dataclass(frozen=True)
class GameScore:
    """The figures of one game of the suite, in visos a deal.

    Attributes:
        game, rules: The game's name and its rules.
        against: The `mean` and `ci95` of what the agent wins alone at a table of each opponent.
        concedes: The same for what each opponent wins alone at a table of the agent.
        faults, first_fault: The number of its faults, and the first one in words.
        nash_conv, nash_conv_ci95, nash_conv_bounds, exact, method, memory_shortage: These are as in
            `Exploitability`. A bot that makes faults is not measured.
        expert: The generation, if the agent is `expert` or builds on it.
    """

    game: str
    rules: Rules
    against: Mapping[str, Estimate]
    concedes: Mapping[str, Estimate]
    faults: int
    first_fault: str | None
    nash_conv: float | None = None
    exact: bool = False
    nash_conv_ci95: Interval | None = None
    expert: int | None = None
    method: str | None = None
    nash_conv_bounds: Bounds | None = None
    memory_shortage: str | None = None


@dataclass(frozen=True, repr=False)
class Scorecard(Tabular):
    """One agent's scores in the games of the benchmark's suite.

    Attributes:
        agent: The agent's name.
        seed, limits, suite_version: The terms of the run.
        games: A `GameScore` for each game.
    """

    agent: str
    seed: int
    limits: BotLimits
    games: tuple[GameScore, ...]
    suite_version: int = SUITE_VERSION

    def as_dict(self) -> dict[str, Any]:
        """Return the result as JSON holds it."""
        about = {"format": FORMAT, "version": FORMAT_VERSION, "unit": UNIT, "versions": versions()}
        return {**about, **dataclasses.asdict(self)}

    def rows(self) -> list[Row]:
        """Return a row for each game and opponent, with the game's NashConv in it."""
        return [
            {
                "name": self.agent,
                "game": score.game,
                "opponent": opponent,
                **columns_of("", won),
                **columns_of("concedes_", score.concedes[opponent]),
                "nash_conv_low": score.nash_conv_bounds and score.nash_conv_bounds[0],
                "nash_conv_high": score.nash_conv_bounds and score.nash_conv_bounds[1],
                "method": score.method,
                "faults": score.faults,
                "suite_version": self.suite_version,
                **provenance_columns(score.rules, self.seed, versions()),
            }
            for score in self.games
            for opponent, won in score.against.items()
        ]

    def _paper_table(self) -> PaperTable:
        rows: list[list[Cell]] = [
            [
                score.game,
                describe_bounds(bounds) if (bounds := score.nash_conv_bounds) else "not measured",
                *(Figure.within(won.mean, won.ci95) for won in score.against.values()),
                score.faults,
            ]
            for score in self.games
        ]
        against = [f"against {spec_in(self.suite_version, name)}" for name in self.games[0].against]
        note = note_on(f"{self.agent} on suite {self.suite_version}", self.seed, versions())
        note += "".join(
            f" In {s.game}, {s.memory_shortage}." for s in self.games if s.memory_shortage
        )
        return PaperTable(["game", "NashConv", *against, "faults"], rows, note)


def spec_in(suite: int, opponent: str) -> str:
    """Return the spec of one of a suite's opponents, which for `expert` names the generation."""
    return name_of(suite) if opponent == EXPERT else opponent


def columns_of(prefix: str, estimate: Estimate | None) -> Row:
    """Return an estimate as three columns of a row, which are empty if there is none."""
    figures = (estimate.mean, *estimate.ci95) if estimate else (None,) * 3
    return dict(zip((f"{prefix}{name}" for name in _PARTS), figures, strict=True))
