"""What is measured: training runs, tournaments, and the `ferbl` command."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ferbl_agents.bots.faults import BotLimits
    from ferbl_experiments.adaptation.runner import benchmark_adaptation
    from ferbl_experiments.adaptation.scorecard import AdaptationScorecard
    from ferbl_experiments.app.grading.result import Grade
    from ferbl_experiments.app.grading.runner import grade, grade_history
    from ferbl_experiments.histories.arrays import Decisions, read_decisions
    from ferbl_experiments.ranking.result import Ranking
    from ferbl_experiments.ranking.runner import rank
    from ferbl_experiments.tournaments.benchmark import benchmark
    from ferbl_experiments.tournaments.results import TournamentResult
    from ferbl_experiments.tournaments.runner import tournament
    from ferbl_experiments.tournaments.scorecard import Scorecard
    from ferbl_experiments.tournaments.standings import Standing
    from ferbl_experiments.tournaments.terms import read_competition
    from ferbl_experiments.training.result import TrainingResult
    from ferbl_experiments.training.runner import train
    from ferbl_experiments.training.seeds import train_seeds

__all__ = [
    "AdaptationScorecard",
    "BotLimits",
    "Decisions",
    "Grade",
    "Ranking",
    "Scorecard",
    "Standing",
    "TournamentResult",
    "TrainingResult",
    "benchmark",
    "benchmark_adaptation",
    "grade",
    "grade_history",
    "rank",
    "read_competition",
    "read_decisions",
    "tournament",
    "train",
    "train_seeds",
]

# Imported on first use, so that `ferbl --help` does not wait for numba.
_HOMES = {
    "AdaptationScorecard": "adaptation.scorecard",
    "benchmark_adaptation": "adaptation.runner",
    "BotLimits": "tournaments.runner",
    "Decisions": "histories.arrays",
    "Grade": "app.grading.result",
    "grade": "app.grading.runner",
    "grade_history": "app.grading.runner",
    "read_decisions": "histories.arrays",
    "read_competition": "tournaments.terms",
    "Ranking": "ranking.result",
    "rank": "ranking.runner",
    "Scorecard": "tournaments.scorecard",
    "benchmark": "tournaments.benchmark",
    "Standing": "tournaments.standings",
    "TournamentResult": "tournaments.results",
    "tournament": "tournaments.runner",
    "TrainingResult": "training.result",
    "train": "training.runner",
    "train_seeds": "training.seeds",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
