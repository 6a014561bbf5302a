"""A population's payoffs and ranks."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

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

FORMAT, FORMAT_VERSION = "ranking", 1

Matrix = tuple[tuple[float, ...], ...]


@dataclass(frozen=True, repr=False)
class Ranking(Tabular):
    """What `rank` found. Entries for agents are in the order of `agents`.

    Attributes:
        rules, seed: The game, and the seed of any samples.
        agents: The names, in the order given.
        payoffs: `payoffs[i][j]` is what agent i wins alone at a table of agent j, in visos a deal.
        margins: Half of each payoff's 95% interval.
        exact, deals: Whether the payoffs are exact, and otherwise the deals sampled for each.
        alpha_rank, alpha: Alpha-rank's shares, which sum to one, and its selection intensity.
        nash_mixture, nash_average: The table's equilibrium of most entropy, and each agent's payoff
            against it. Both are None at three seats or more.
        versions: The versions of Ferbl, its rules and its libraries.
        memory_shortage: None, or a note that only a lack of free memory made the payoffs sampled.
    """

    rules: Rules
    agents: tuple[str, ...]
    payoffs: Matrix
    margins: Matrix
    exact: bool
    alpha_rank: tuple[float, ...]
    nash_average: tuple[float, ...] | None
    nash_mixture: tuple[float, ...] | None
    alpha: float
    deals: int | None
    seed: int
    versions: Mapping[str, Any] = field(compare=False)
    memory_shortage: str | None = None

    @property
    def order(self) -> list[int]:
        """The agents' numbers, best first, by the Nash average if any and then by alpha-rank."""
        averages = self.nash_average or (0.0,) * len(self.agents)
        keys = [(round(a, 9), share) for a, share in zip(averages, self.alpha_rank, strict=True)]
        return sorted(range(len(keys)), key=keys.__getitem__, reverse=True)

    def as_dict(self) -> dict[str, Any]:
        """Return the result as JSON holds it."""
        about = {"format": FORMAT, "version": FORMAT_VERSION, "unit": UNIT}
        return {**about, **dataclasses.asdict(self)}

    def rows(self) -> list[Row]:
        """Return a row for each agent and opponent, best first, with the agent's ratings in it."""
        about = provenance_columns(self.rules, self.seed, self.versions)
        return [
            {
                "name": self.agents[own],
                "opponent": self.agents[other],
                "mean": self.payoffs[own][other],
                "ci95_low": self.payoffs[own][other] - self.margins[own][other],
                "ci95_high": self.payoffs[own][other] + self.margins[own][other],
                "alpha_rank": self.alpha_rank[own],
                "nash_average": self.nash_average and self.nash_average[own],
                "nash_mixture": self.nash_mixture and self.nash_mixture[own],
                **about,
            }
            for own in self.order
            for other in self.order
        ]

    def ratings(self) -> dict[str, list[Figure]]:
        """Return the ratings that there are, by their titles."""
        found = {"alpha-rank": [Figure(share, sign="") for share in self.alpha_rank]}
        if self.nash_average and self.nash_mixture:
            averages = [Figure(average) for average in self.nash_average]
            weights = [Figure(weight, sign="") for weight in self.nash_mixture]
            return {"Nash average": averages, "Nash weight": weights, **found}
        return found

    def _paper_table(self) -> PaperTable:
        ratings, order = self.ratings(), self.order
        rows: list[list[Cell]] = [
            [
                self.agents[own],
                *(figures[own] for figures in ratings.values()),
                *(Figure(self.payoffs[own][other], self.margins[own][other]) for other in order),
            ]
            for own in order
        ]
        headers = ["agent", *ratings, *(f"against {self.agents[other]}" for other in order)]
        note = note_on(self.rules, self.seed, self.versions, self.exact)
        note += f" They are sampled, as {self.memory_shortage}." if self.memory_shortage else ""
        return PaperTable(headers, rows, note)
