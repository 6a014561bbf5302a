"""What is measured: training runs, tournaments, and the `ferbl` command."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ferbl_agents.bots.faults import BotLimits as BotLimits
    from ferbl_experiments.adaptation.runner import benchmark_adaptation as benchmark_adaptation
    from ferbl_experiments.adaptation.scorecard import AdaptationScorecard as AdaptationScorecard
    from ferbl_experiments.app.grading.result import Grade as Grade
    from ferbl_experiments.app.grading.runner import grade as grade
    from ferbl_experiments.app.grading.runner import grade_history as grade_history
    from ferbl_experiments.histories.arrays import Decisions as Decisions
    from ferbl_experiments.histories.arrays import read_decisions as read_decisions
    from ferbl_experiments.ranking.result import Ranking as Ranking
    from ferbl_experiments.ranking.runner import rank as rank
    from ferbl_experiments.tournaments.benchmark import benchmark as benchmark
    from ferbl_experiments.tournaments.results import TournamentResult as TournamentResult
    from ferbl_experiments.tournaments.runner import tournament as tournament
    from ferbl_experiments.tournaments.scorecard import Scorecard as Scorecard
    from ferbl_experiments.tournaments.standings import Standing as Standing
    from ferbl_experiments.tournaments.terms import read_competition as read_competition
    from ferbl_experiments.training.result import TrainingResult as TrainingResult
    from ferbl_experiments.training.runner import train as train
    from ferbl_experiments.training.seeds import train_seeds as train_seeds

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
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
