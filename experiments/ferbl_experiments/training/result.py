"""The result of `train`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ferbl_env.bots.contract import Player
from ferbl_env.provenance import UNIT
from ferbl_env.rules import Rules
from ferbl_experiments.paper import Figure, Row, text_table


@dataclass(frozen=True, repr=False)
class TrainingResult:
    """What `train` made.

    Attributes:
        learner, rules, seed, settings: The terms of the run.
        steps, seconds: The run's length, from its start.
        folder: The run's folder, which is a spec.
        assessment: The last figures in visos a deal, named as in the logs.
        agent: The trained player.
        versions: The versions of Ferbl, its rules and its libraries.
        curve: A row for each assessment, as `pandas.DataFrame` takes them. Its `steps` is where the
            assessment was due, and its `exact_steps` is where that update ended.
        memory_shortage: None, or how a lack of free memory changed the last assessment.
    """

    learner: str
    rules: Rules
    seed: int
    settings: Mapping[str, Any]
    steps: int
    seconds: float
    folder: Path
    assessment: Mapping[str, float]
    agent: Player = field(compare=False)
    versions: Mapping[str, Any] = field(compare=False)
    curve: Sequence[Row] = field(default=(), compare=False)
    memory_shortage: str | None = None

    def __repr__(self) -> str:
        note = (
            f"{self.learner} on {self.rules}, seed {self.seed}: {self.steps:,} decisions in "
            f"{self.seconds:.0f} s, stored in {self.folder}. {self.memory_shortage or ''}"
        )
        rows = [(name, Figure(value)) for name, value in self.assessment.items()]
        return text_table(["measure", UNIT], rows, note.strip())

    def as_dict(self) -> dict[str, Any]:
        """Return the result as plain JSON data."""
        return {
            **{name: value for name, value in vars(self).items() if name != "agent"},
            "rules": self.rules.as_dict(),
            "folder": str(self.folder),
            "unit": UNIT,
        }
