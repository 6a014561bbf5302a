"""What the benchmark of adaptation finds. Figures are in visos a deal, except for shares."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ferbl_agents.bots.faults import BotLimits
from ferbl_agents.evaluation.result import Bounds, describe_bounds
from ferbl_agents.evaluation.statistics import Interval
from ferbl_env.provenance import UNIT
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
from ferbl_experiments.tournaments.scorecard import columns_of
from ferbl_experiments.tournaments.standings import Estimate

FORMAT, FORMAT_VERSION = "adaptation scorecard", 1
SUITE_VERSION = 1  # any change to what is played or measured needs a new one
EVERYONE = "all"


@dataclass(frozen=True)
class Comparison:
    """What the player wins from some held-out members. Estimates have a `mean` and a `ci95`.

    Attributes:
        winnings, expert, equity: What it wins, and what `expert-v2` and `equity` win in its place.
        over_expert, over_equity: Its lead over each, on the same cards.
        best_response: Bounds on what a best response to each member wins, or None if unknown.
        share: Its share of the gap from the expert to the upper one of those bounds.
    """

    winnings: Estimate
    expert: Estimate
    equity: Estimate
    over_expert: Estimate
    over_equity: Estimate
    best_response: Interval | None
    share: Estimate | None


@dataclass(frozen=True)
class AdaptationScore:
    """The figures of one game of the adaptation suite, in visos a deal.

    Attributes:
        game, rules: The game's name and its rules.
        held_out, families: A `Comparison` for all the held-out members, and one for each family.
        gains_by_deal, shares_by_deal: Its lead over the expert and its share of the gap, by deal.
        against_expert: What it wins alone at a table of `expert-v2`.
        faults, first_fault: The number of its faults, and the first one in words.
        nash_conv_bounds, method, strategies, memory_shortage: These are as in `Exploitability`. A
            bot that makes faults is not measured.
    """

    game: str
    rules: Rules
    held_out: Comparison
    families: Mapping[str, Comparison]
    gains_by_deal: tuple[Estimate, ...]
    shares_by_deal: tuple[Estimate, ...] | None
    against_expert: Estimate
    faults: int
    first_fault: str | None
    nash_conv_bounds: Bounds | None = None
    method: str | None = None
    strategies: tuple[str | None, ...] | None = None
    memory_shortage: str | None = None

    def comparisons(self) -> dict[str, Comparison]:
        """Return the `Comparison` for all the held-out players, and then for each family."""
        return {EVERYONE: self.held_out, **self.families}


@dataclass(frozen=True, repr=False)
class AdaptationScorecard(Tabular):
    """One player's scores in matches against opponents whom it has to learn.

    Attributes:
        agent: The player's name.
        seed, limits, suite_version: The terms of the run.
        matches: The number in each game, with the held-out members and again with the expert.
        games: An `AdaptationScore` for each game.
        versions: The versions of Ferbl, its libraries and the population.
    """

    agent: str
    seed: int
    matches: int
    limits: BotLimits
    games: tuple[AdaptationScore, ...]
    versions: Mapping[str, Any] = field(compare=False)
    suite_version: int = SUITE_VERSION

    def as_dict(self) -> dict[str, Any]:
        """Return the result as JSON holds it."""
        about = {"format": FORMAT, "version": FORMAT_VERSION, "unit": UNIT}
        return {**about, **dataclasses.asdict(self)}

    def rows(self) -> list[Row]:
        """Return a row for each game and family, and one for all of a game's families."""
        return [
            {
                "name": self.agent,
                "game": score.game,
                "family": family,
                **columns_of("", each.winnings),
                **columns_of("over_expert_", each.over_expert),
                **columns_of("over_equity_", each.over_equity),
                **columns_of("share_", each.share),
                **columns_of("against_expert_", score.against_expert),
                "nash_conv_low": score.nash_conv_bounds and score.nash_conv_bounds[0],
                "nash_conv_high": score.nash_conv_bounds and score.nash_conv_bounds[1],
                "faults": score.faults,
                "matches": self.matches,
                "suite_version": self.suite_version,
                **provenance_columns(score.rules, self.seed, self.versions),
            }
            for score in self.games
            for family, each in score.comparisons().items()
        ]

    def _paper_table(self) -> PaperTable:
        rows: list[list[Cell]] = [
            [
                score.game,
                _figure(score.held_out.winnings),
                _figure(score.held_out.over_expert),
                _figure(score.held_out.share) if score.held_out.share else "unknown",
                _figure(score.against_expert),
                describe_bounds(bounds) if (bounds := score.nash_conv_bounds) else "not measured",
                score.faults,
            ]
            for score in self.games
        ]
        headers = ["game", "held out", "over expert-v2", "share of gap", "against expert-v2"]
        headers += ["NashConv", "faults"]
        subject = f"{self.agent} on adaptation suite {self.suite_version}, {self.matches:,} matches"
        return PaperTable(headers, rows, note_on(subject, self.seed, self.versions))


def _figure(estimate: Estimate) -> Figure:
    return Figure.within(estimate.mean, estimate.ci95)
