"""A tournament's result, and its files."""

import csv
import dataclasses
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ferbl_agents import files
from ferbl_agents.exploitability import UNIT
from ferbl_agents.intervals import Interval
from ferbl_env.provenance import versions
from ferbl_env.rules import Rules

FORMAT, FORMAT_VERSION = "tournament", 1
JSON_FILE, CSV_FILE = "results.json", "results.csv"

_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r", "\n")


@dataclass(frozen=True)
class Standing:
    """One agent's winnings, in visos a deal for each seat that it took."""

    name: str
    mean: float
    ci95: Interval
    deals: int
    faults: int
    first_fault: str | None


@dataclass(frozen=True)
class TournamentResult:
    rules: Rules
    seed: int
    blocks: int
    block_size: int  # episodes on the same cards
    agents: tuple[Standing, ...]  # best first

    @property
    def episodes(self) -> int:
        return self.blocks * self.block_size

    def as_dict(self) -> dict[str, Any]:
        """The result as JSON holds it."""
        return {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            **dataclasses.asdict(self),
            "episodes": self.episodes,
            "unit": UNIT,
            "versions": versions(),
        }

    def write(self, folder: Path) -> None:
        files.write_text(folder / CSV_FILE, self._as_csv())
        files.write_json(folder / JSON_FILE, self.as_dict())

    def _as_csv(self) -> str:
        text = io.StringIO()
        about = {
            "unit": UNIT,
            "episodes": self.episodes,
            "rules": str(self.rules),
            "seed": self.seed,
            "versions": " ".join(f"{name}={version}" for name, version in versions().items()),
        }
        writer = csv.writer(text)
        writer.writerow(
            ["rank", "name", "mean", "ci95_low", "ci95_high", "deals", "faults", *about]
        )
        for rank, agent in enumerate(self.agents, start=1):
            figures = [agent.mean, *agent.ci95, agent.deals, agent.faults]
            writer.writerow([rank, _as_text(agent.name), *figures, *about.values()])
        return text.getvalue()


def _as_text(cell: str) -> str:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{cell}" if cell.lstrip(" ").startswith(_FORMULA_SIGNS) else cell
