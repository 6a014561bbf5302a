"""A grade, and how it follows from the verdicts on a player's moves."""

import dataclasses
import heapq
import itertools
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ferbl_agents.evaluation.statistics import Interval, t_margins, unseen_margin
from ferbl_agents.ranges.move_values import BATCHES
from ferbl_env.provenance import UNIT
from ferbl_env.rendering.words import ROUNDS
from ferbl_env.rules import CALL, PASS, Rules
from ferbl_env.views import describe_history
from ferbl_experiments.app.advice.addresses import USUAL_ADDRESS, Place
from ferbl_experiments.app.advice.coaching import Verdict
from ferbl_experiments.paper import (
    Cell,
    Figure,
    PaperTable,
    Row,
    Tabular,
    note_on,
    provenance_columns,
)

FORMAT, FORMAT_VERSION = "grade", 1
COSTLIEST = 5
_UNSEEN_LOSS = 1.0  # visos; the margin allows for such a mistake that is too rare to have come up
# The kinds of mistake, by the move that was played and the best one.
MISTAKES = {
    "passing": "passing where staying in is better",
    "calling": "calling where passing is better",
    "not_betting": "checking or calling where a bet is better",
    "betting": "betting where another move is better",
    "size": "betting the wrong amount",
    "cards": "turning up the wrong cards",
    "none": "moves that no other clearly beats",
}


class GradedDeal(NamedTuple):
    """The verdicts on one seat's moves in one deal, of which there may be none."""

    match: Hashable  # equal for the deals of one episode, and of its duplicates
    has_carried_pot: bool
    verdicts: Sequence[Verdict]


@dataclass(frozen=True)
class Loss:
    """What some of a player's decisions lose, in visos a deal. One deal alone gives no interval."""

    mean: float
    ci95: Interval | None
    decisions: int

    def figure(self) -> Figure:
        return Figure.within(self.mean, self.ci95) if self.ci95 else Figure(self.mean)


@dataclass(frozen=True)
class Mistake:
    """One costly decision. `cost` is in visos against the best move, and `link` opens the spot."""

    cost: float
    round: str
    cards: tuple[str, ...]
    pot: int
    move: str
    best: str
    words: str
    link: str


@dataclass(frozen=True, repr=False)
class Grade(Tabular):
    """What a player wins less than a reference would in its place, at a table of the reference.

    That is no bound on how far the player can be exploited.

    Attributes:
        agent, reference: The names of the player, and of the agent that sets the standard.
        rules, seed, deals: The game, the seed, and the number of deals that were graded.
        loss: Its `mean` in visos a deal, its `ci95` (None for one deal), and its `decisions`.
        by_round, by_mistake: The same for each round, and for each kind of mistake.
        costliest: The worst decisions. Each has its `cost` in visos against the `best` move, its
            `round`, `cards`, `pot` and `move`, all that in `words`, and a `link` to the explorer.
        exact_values: Whether every move's worth was exact.
        among_reference: Whether all rivals were the reference. Moves are judged as if they were.
        faults, first_fault: The number of the player's faults, and the first one in words.
        versions: The versions of Ferbl, its rules and its libraries.
    """

    agent: str
    reference: str
    rules: Rules
    seed: int
    deals: int
    loss: Loss
    by_round: Mapping[str, Loss]
    by_mistake: Mapping[str, Loss]
    costliest: tuple[Mistake, ...]
    exact_values: bool
    among_reference: bool = True
    faults: int = 0
    first_fault: str | None = None
    versions: Mapping[str, Any] = field(default_factory=dict, compare=False)

    def as_dict(self) -> dict[str, Any]:
        """Return the result as JSON holds it."""
        about = {"format": FORMAT, "version": FORMAT_VERSION, "unit": UNIT}
        return {**about, "decisions": self.loss.decisions, **dataclasses.asdict(self)}

    def parts(self) -> dict[str, Loss]:
        """Return the whole loss, then its parts by round, and then by kind of mistake."""
        rounds = {ROUNDS[phase]: loss for phase, loss in self.by_round.items()}
        kinds = {MISTAKES[kind]: loss for kind, loss in self.by_mistake.items()}
        return {"all": self.loss, **rounds, **kinds}

    def rows(self) -> list[Row]:
        """Return a row for each of `parts`."""
        return [
            {
                "name": self.agent,
                "part": part,
                "loss": loss.mean,
                "ci95_low": loss.ci95 and loss.ci95[0],
                "ci95_high": loss.ci95 and loss.ci95[1],
                "decisions": loss.decisions,
                "deals": self.deals,
                "reference": self.reference,
                **provenance_columns(self.rules, self.seed, self.versions),
            }
            for part, loss in self.parts().items()
        ]

    def _paper_table(self) -> PaperTable:
        rows: list[list[Cell]] = [[p, n.figure(), n.decisions] for p, n in self.parts().items()]
        subject = f"{self.agent} against {self.reference}; {self.rules}; {self.deals:,} deals"
        note = note_on(subject, self.seed, self.versions)
        return PaperTable(["moves", "loss", "decisions"], rows, note)


def sum_up(
    deals: Sequence[GradedDeal], reference: str, address: str = USUAL_ADDRESS
) -> dict[str, Any]:
    """Return the fields of a `Grade` that follow from the verdicts."""
    verdicts = [verdict for deal in deals for verdict in deal.verdicts]
    clusters = _clusters(deals)
    sizes, owners = np.bincount(clusters), np.repeat(clusters, [len(d.verdicts) for d in deals])
    losses = np.array([np.broadcast_to(each.losses, BATCHES) for each in verdicts])
    losses = losses.reshape(-1, BATCHES)

    def loss_of(chosen: Any, least: float = 0.0) -> Loss:
        sums = np.bincount(owners[chosen], losses[chosen].mean(axis=1), len(sizes))
        mean, count = float(sums.sum() / len(deals)), len(owners[chosen])
        if len(sizes) < 2:
            return Loss(mean, None, count)
        by_deals = t_margins(np.var(sums - mean * sizes, ddof=1) * len(sizes), len(sizes))
        # One sample values a spot each time that it comes up, so its error does not average out.
        by_values = t_margins(losses[chosen].sum(axis=0).var(ddof=1) / BATCHES, BATCHES)
        margin = max(float(np.hypot(by_deals, by_values)), least) / len(deals)
        return Loss(mean, (mean - margin, mean + margin), count)

    def split(kinds: Iterable[str], kind_of: Callable[[Verdict], str]) -> dict[str, Loss]:
        found = np.array([*map(kind_of, verdicts)], str)
        return {kind: loss_of(found == kind) for kind in kinds if kind in found}

    return {
        "deals": len(deals),
        "loss": loss_of(slice(None), unseen_margin(_UNSEEN_LOSS)),
        "by_round": split(ROUNDS, lambda verdict: verdict.view.phase),
        "by_mistake": split(MISTAKES, kind_of_mistake),
        "costliest": tuple(_mistake(each, reference, address) for each in costliest(deals)),
        "exact_values": all(len(each.losses) == 1 for each in verdicts),
    }


def _clusters(deals: Sequence[GradedDeal]) -> list[int]:
    """Number the deals so that those with different numbers are independent.

    A player may remember a whole match. Within a lone match, only a carried pot joins deals.
    """
    numbers = dict[Hashable, int]()
    matches = [numbers.setdefault(deal.match, len(numbers)) for deal in deals]
    if len(numbers) > 1:
        return matches
    return list(itertools.accumulate((not deal.has_carried_pot for deal in deals[1:]), initial=0))


def costliest(deals: Sequence[GradedDeal]) -> list[Verdict]:
    verdicts = (verdict for deal in deals for verdict in deal.verdicts)
    mistakes = (each for each in verdicts if each.cost.value)
    return heapq.nlargest(COSTLIEST, mistakes, key=lambda each: each.cost.value)


def kind_of_mistake(verdict: Verdict) -> str:
    """Return a key of MISTAKES."""
    played, best = verdict.action, verdict.best_action
    if played == best:
        return "none"
    if verdict.view.phase == "face_up":
        return "cards"
    if played == PASS:
        return "passing"
    if played == CALL:
        return "calling" if best == PASS else "not_betting"
    return "size" if best > CALL else "betting"


def _mistake(verdict: Verdict, reference: str, address: str) -> Mistake:
    view, cost, cards = verdict.view, verdict.cost.value, " ".join(verdict.view.cards)
    words = (
        f"Seat {view.seat} held {cards} {describe_history(view.history)}, with a pot of "
        f"{view.pot}. It played {verdict.move}, and the best move was {verdict.best}."
    )
    query = Place.of(view).query(agent=reference, cards=cards)
    link = f"{address}explore?{query}"
    return Mistake(cost, view.phase, view.cards, view.pot, verdict.move, verdict.best, words, link)
