"""A tournament's result, and the JSON, CSV and report that it writes."""

from pathlib import Path

from ferbl_agents.storage import files
from ferbl_experiments.paper import (
    Cell,
    Figure,
    PaperTable,
    Row,
    Tabular,
    as_csv,
    note_on,
    provenance_columns,
)
from ferbl_experiments.tournaments.report import report_page
from ferbl_experiments.tournaments.standings import Standings

JSON_FILE, CSV_FILE, REPORT_FILE = "results.json", "results.csv", "report.html"


class TournamentResult(Standings, Tabular):
    """What `tournament` found.

    Attributes:
        rules, seed, limits: The terms of the tournament.
        blocks, block_size: The number of duplicate blocks, and of the episodes in each.
        agents: Each agent's `Standing`, best first, followed by those that were retired.
        seating: The format, which is "mixed" or "pairs".
        differences: For each pair of ranked agents, who is `ahead` and `behind`, the lead's `mean`
            and `ci95`, and whether they are `separated`. The intervals hold together at 95%.
        pilot_deals: The number of unscored deals on which AIVAT's values were fitted.
        biggest_pots: Up to ten pairs of a pot and its `Hand`.
        versions: The versions of Ferbl, its rules and its libraries.
        absent: The `name`, `source`, `cause` and `traceback` of each entry that did not load.
    """

    def write(self, folder: Path) -> None:
        """Write the JSON, the CSV and the report into `folder`."""
        files.write_text(folder / CSV_FILE, as_csv(self.rows()))
        files.write_json(folder / JSON_FILE, self.as_dict())
        files.write_text(folder / REPORT_FILE, report_page(self))

    def rows(self) -> list[Row]:
        """Return a row for each agent, best first, with the columns of the CSV."""
        about = provenance_columns(self.rules, self.seed, self.versions)
        return [
            {
                "rank": None if agent.retired else rank,
                "name": agent.name,
                "mean": agent.mean,
                "ci95_low": agent.ci95[0],
                "ci95_high": agent.ci95[1],
                "deals": agent.deals,
                "faults": agent.faults,
                "unit": about["unit"],  # so that the columns keep their order
                "episodes": self.episodes,
                **about,
                "forfeits": agent.forfeits,
                "best_rank": agent.ranks and agent.ranks[0],
                "worst_rank": agent.ranks and agent.ranks[1],
                "retired": agent.retired or "",
                "source": agent.source.spec if agent.source else "",
                "sha256": (agent.source and agent.source.sha256) or "",
            }
            for rank, agent in enumerate(self.agents, start=1)
        ]

    def _paper_table(self) -> PaperTable:
        rows: list[list[Cell]] = [
            [
                "retired" if agent.retired else rank,
                agent.name,
                Figure.within(agent.mean, agent.ci95),
                agent.deals,
                agent.faults,
            ]
            for rank, agent in enumerate(self.agents, start=1)
        ]
        note = note_on(f"{self.rules}; {self.seating} format", self.seed, self.versions)
        return PaperTable(["rank", "agent", "winnings", "deals", "faults"], rows, note)
