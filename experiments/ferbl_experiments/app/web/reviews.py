"""The reviews of one table's deals, and the grade that they add up to."""

from concurrent.futures import Future
from typing import Any

from ferbl_env.core import Batch
from ferbl_env.moves import named_action
from ferbl_experiments.app.advice.addresses import Place
from ferbl_experiments.app.advice.coaching import Verdict
from ferbl_experiments.app.grading.result import GradedDeal, costliest, sum_up
from ferbl_experiments.app.web.analysis import Analyst
from ferbl_experiments.app.web.lanes import Job, Lane


class Reviews:
    """Reviews each deal as it ends, against the agent `adviser`. A failure costs only that deal."""

    def __init__(self, lane: Lane, adviser: str) -> None:
        self._lane, self.adviser = lane, adviser
        self._deals: list[tuple[Batch, int]] = []
        self._jobs: list[Job] = []

    def __len__(self) -> int:
        return len(self._jobs)

    def add(self, table: Batch, seat: int) -> None:
        self._deals.append((table.take(table.rows), seat))
        self._jobs.append(Job(self._lane, Analyst.review, *self._deals[-1]))

    def drop(self) -> None:
        for job in self._jobs[::-1]:
            job.drop()

    def awaited(self, deal: int) -> Future[list[Verdict]]:
        """Return the review of a deal, which counts from 0. One that has failed is tried again."""
        if self._jobs[deal].future.done() and not self._has_verdicts(deal):
            self._jobs[deal] = Job(self._lane, Analyst.review, *self._deals[deal])
        return self._jobs[deal].future

    def all_awaited(self) -> list[Future[list[Verdict]]]:
        return [self.awaited(deal) for deal in range(len(self)) if not self._has_verdicts(deal)]

    def graded(self) -> list[GradedDeal]:
        """Return the deals whose reviews are at hand."""
        deals = filter(self._has_verdicts, range(len(self)))
        return [self._graded(at, self._deals[at][0]) for at in deals]

    def review(self, verdicts: list[Verdict]) -> dict[str, Any]:
        total = sum(each.cost.value for deal in self.graded() for each in deal.verdicts)
        return {"moves": [self._move(each) for each in verdicts], "total": total}

    def grade(self) -> dict[str, Any]:
        if not (deals := self.graded()):
            return {"deals": 0, "missing": len(self)}
        worst = [self._move(each) for each in costliest(deals)]
        return sum_up(deals, self.adviser) | {"costliest": worst, "missing": len(self) - len(deals)}

    def _graded(self, deal: int, table: Batch) -> GradedDeal:
        verdicts = self._jobs[deal].future.result()
        return GradedDeal(deal // table.rules.deals, bool(table.carried[0]), verdicts)

    def _has_verdicts(self, deal: int) -> bool:
        future = self._jobs[deal].future
        return future.done() and not future.cancelled() and not future.exception()

    def _move(self, verdict: Verdict) -> dict[str, Any]:
        view = verdict.view
        return {
            "phase": view.phase,
            "cards": view.cards,
            "pot": view.pot,
            "move": named_action(view, verdict.action),
            "best": named_action(view, verdict.best_action),
            "cost": verdict.cost._asdict(),
            "query": Place.of(view).query(agent=self.adviser, cards=" ".join(view.cards)),
        }
