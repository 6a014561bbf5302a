"""A short trial of one entrant in varied spots, which shows its faults and its pace.

Half the tables have random cards and the heuristics, and give a score. At the others the baselines
play, and every level of hand is equally likely, so that the rarest hands come too.
"""

import contextlib
import functools
import time
from collections.abc import Sequence

import numpy as np

from ferbl_agents.bots.faults import Faults
from ferbl_agents.entrants import Entrant
from ferbl_agents.evaluation.statistics import t_margins
from ferbl_agents.play.rollout import Rollout, draws_in_turn
from ferbl_agents.play.seats import take_seat
from ferbl_agents.policies.batched_bots import Seat
from ferbl_agents.policies.heuristics import STYLES
from ferbl_agents.policies.named import ANY_RULES
from ferbl_env.arrays import Floats, Ints
from ferbl_env.bots.errors import traceback_of
from ferbl_env.cards import HAND_SIZE, PAIRS, deck
from ferbl_env.core import Batch
from ferbl_env.errors import InputError
from ferbl_env.hand_arrays import pairs_in_deck
from ferbl_env.hands import NO_HAND, ranking_table
from ferbl_env.rules import Rules
from ferbl_experiments.tournaments.standings import Estimate

_BASELINES = tuple(name for name in ANY_RULES if name not in STYLES)
_PURPOSE = (0, 2)  # of the generator, so that no tournament deals the same cards


class _OverError(Exception):
    """The time is up, or the entrant has made a fault."""


class Trial:
    """A trial counts the `deals` and `moves` that an entrant has played, and its `faults`."""

    def __init__(self, entrant: Entrant, seed: int) -> None:
        self.entrant, self.faults, self.deals, self.moves = entrant, Faults(), 0, 0
        self._rules, self._seconds, self._scores = entrant.rules, 0.0, list[float]()
        self._rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=_PURPOSE))
        self._rivals = [ANY_RULES[name](self._rules) for name in (*STYLES, *_BASELINES)]

    def play(self, rounds: Sequence[int], seconds: float) -> None:
        """Play each round's number of deals in every seat, until a fault or for `seconds`."""
        self._seconds = seconds
        with contextlib.suppress(_OverError):
            for deals in rounds:
                if self.faults.usage.seconds + self.faults.usage.start_seconds > seconds:
                    return
                self._play_round(2 * max(deals // self._rules.deals // 2, 1))

    def score(self) -> Estimate | None:
        """Return the visos a deal that the entrant won from the heuristics."""
        if len(scores := np.array(self._scores)) < 2:
            return None
        mean = float(scores.mean())
        margin = float(t_margins(scores.var(ddof=1, keepdims=True) / len(scores), len(scores))[0])
        return Estimate(mean, (mean - margin, mean + margin))

    def affordable(self) -> int:
        """Return how many moves fit in the time that is left, and stop the trial if none does."""
        usage = self.faults.usage
        left = self._seconds - usage.seconds
        if self.faults.count or left <= 0:
            raise _OverError
        return 1 + int(left * self.moves / usage.seconds) if usage.seconds else 1

    def _play_round(self, each: int) -> None:
        rules, rng = self._rules, self._rng
        batch = Batch.draw(rules, each * rules.players, rng)
        seats, odd = batch.rows // each, batch.rows % 2 == 1
        lineup = rng.integers(len(STYLES), size=(len(batch), rules.players))
        lineup[odd] = len(STYLES) + rng.integers(len(_BASELINES), size=lineup[odd].shape)
        lineup[batch.rows, seats] = len(self._rivals) + seats
        occupants = [take_seat(rival, batch, lineup == at) for at, rival in enumerate(self._rivals)]
        won = np.zeros(len(batch))
        with contextlib.ExitStack() as stack:
            for seat in range(rules.players):
                tables, seed = np.flatnonzero(seats == seat), int(rng.integers(2**32))
                taken = self.entrant.sit(batch, tables, seat, seed, self.faults)
                occupants.append(_TimedSeat(stack.enter_context(taken), self))
            rollout = Rollout(batch, occupants, lineup)
            for deal in range(rules.deals):
                if deal:
                    batch.deal(batch.rows)
                positions = (seats[odd] - deal) % rules.players
                batch.replace_cards(batch.rows[odd], _cards_by_level(rules, positions, rng))
                rollout.end_deal(rewards := rollout.play(draws_in_turn(rng)))
                won += rewards[batch.rows, seats]
                self.deals += len(batch)
        self._scores += (won[~odd] / rules.deals).tolist()


class _TimedSeat(Seat):
    """This asks a seat no more than the trial has time for, and times one in this process."""

    def __init__(self, seat: Seat, trial: Trial) -> None:
        self._seat, self._trial = seat, trial

    def probabilities(self, rows: Ints) -> Floats:
        answers = []
        while len(rows):
            asked, rows = np.split(rows, [self._trial.affordable()])
            answers.append(self._ask(asked))
        return np.concatenate(answers)

    def end_deal(self, rewards: Floats) -> None:
        self._trial.affordable()
        self._seat.end_deal(rewards)

    def _ask(self, rows: Ints) -> Floats:
        trial, start = self._trial, time.perf_counter()
        forfeits, usage = trial.faults.forfeits, trial.faults.usage
        try:
            answers = self._seat.probabilities(rows)
        except InputError as error:
            trial.faults.add(str(error), traceback_of(error))
            raise _OverError from None
        trial.moves += len(rows) - (trial.faults.forfeits - forfeits)
        if not trial.entrant.is_isolated:
            usage.seconds += (seconds := time.perf_counter() - start)
            if seconds > usage.slowest:
                usage.slowest, usage.slowest_spot = seconds, f"for a batch of {len(rows):,}"
        return answers


def _cards_by_level(rules: Rules, positions: Ints, rng: np.random.Generator) -> Ints:
    """Deal cards [tables, positions, 4], where each of `positions` gets a hand of any level."""
    cards, tables = np.array(deck(rules.ranks, rules.suits)), np.arange(len(positions))
    hands, chances = _hands(rules.ranking, rules.ranks, rules.suits)
    own = hands[rng.choice(len(hands), len(tables), p=chances)]
    is_own = (cards[None, :, None] == own[:, None]).any(axis=2)
    order = np.argsort(rng.random(is_own.shape) - is_own, axis=1)[:, : HAND_SIZE * rules.players]
    dealt = cards[order].reshape(len(tables), rules.players, HAND_SIZE)
    return np.asarray(dealt[tables[:, None], np.arange(rules.players) - positions[:, None]])


@functools.lru_cache(maxsize=4)
def _hands(ranking: str, ranks: int, suits: int) -> tuple[Ints, Floats]:
    """Return the deck's hands [n, 4], with chances that make all levels equally likely."""
    levels = ranking_table(ranking).levels
    usable = pairs_in_deck(ranks, suits)
    ascending = PAIRS[:, 1, None] < PAIRS[:, 0]
    first, second = np.nonzero((levels != NO_HAND) & ascending & usable & usable[:, None])
    weights = 1 / np.bincount(levels[first, second])[levels[first, second]]
    return np.hstack([PAIRS[first], PAIRS[second]]), weights / weights.sum()
