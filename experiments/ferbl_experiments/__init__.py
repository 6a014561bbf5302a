"""What is measured: training runs, tournaments, and the `ferbl` command."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ferbl_experiments.tournaments.results import Standing, TournamentResult
    from ferbl_experiments.tournaments.runner import tournament
    from ferbl_experiments.training.runner import TrainingResult, train

__all__ = ["Standing", "TournamentResult", "TrainingResult", "tournament", "train"]

# Imported on first use, so that `ferbl --help` does not wait for numba.
_HOMES = {
    "Standing": "tournaments.results",
    "TournamentResult": "tournaments.results",
    "tournament": "tournaments.runner",
    "TrainingResult": "training.runner",
    "train": "training.runner",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
