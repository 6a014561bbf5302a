"""Seating the player to be graded among rivals, and asking it one question at a time.

The cards and the rivals' draws follow from the seed and the episode alone. So a resumed grade comes
to the same questions again, and two players with one seed meet the same deals.
"""

import contextlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from ferbl_agents.bots.faults import Faults
from ferbl_agents.entrants import Entrant
from ferbl_agents.play.rollout import Draws, Rollout
from ferbl_agents.play.seats import take_seat
from ferbl_agents.policies.baselines import surely
from ferbl_agents.policies.batched_bots import Seat
from ferbl_agents.progress import Report
from ferbl_env.arrays import Floats, Ints
from ferbl_env.bots.seeding import hashed_seed, seeded
from ferbl_env.core import Batch, make_streams
from ferbl_env.errors import InputError
from ferbl_env.policy import pick_actions
from ferbl_experiments.app.grading.folder import GradeFolder, Question
from ferbl_experiments.histories.hands import Hand, record_hand

_MOST_LAPS = 64  # side by side; a lap is one episode in each seat
_MOST_IDLE_DEALS = 10_000


@dataclass
class Examination:
    """Plays laps until a running entrant has made so many decisions."""

    entrant: Entrant
    rival: Entrant
    wanted: int
    seed: int
    folder: GradeFolder | None  # which keeps each new answer
    answers: Mapping[Question, int]  # from before the grade was resumed
    faults: Faults
    report: Report
    decisions: int = 0

    def hands(self) -> list[tuple[Hand, int]]:
        """Return each deal with the entrant's seat in it, in the order of the episodes."""
        found, laps = list[tuple[Hand, int]](), 0
        while self.decisions < self.wanted:
            if not self.decisions and len(found) > _MOST_IDLE_DEALS:
                raise InputError(f"among {self.rival.name}, a seat never has a decision to make")
            # Half of what seems to be needed, so that few answers are asked for in vain.
            needed = (self.wanted - self.decisions) * laps / max(self.decisions, 1) / 2
            count = max(min(math.floor(needed), laps, _MOST_LAPS), 1)
            found += self._play(range(laps, laps + count))
            laps += count
        return sorted(found, key=lambda each: (each[0].episode, each[0].deal))

    def _play(self, laps: range) -> Iterator[tuple[Hand, int]]:
        rules = self.entrant.rules
        episodes = np.arange(laps.start * rules.players, laps.stop * rules.players)
        batch = Batch.start(rules, make_streams(self.seed, episodes[-1] + 1)[episodes])
        own = episodes % rules.players
        is_own, draws = own[:, None] == np.arange(rules.players), np.empty((len(own), 0))
        names = np.where(is_own, *([[each.name]] for each in (self.entrant, self.rival))).tolist()

        def draws_at(rows: Ints) -> Floats:
            return np.asarray(draws[rows, batch.decisions[rows]])

        with contextlib.ExitStack() as stack, seeded(hashed_seed(self.seed, laps.start)):
            seats: list[Seat] = []
            for seat, rows in enumerate(map(np.flatnonzero, is_own.T)):
                seed = hashed_seed(self.seed, laps.start, seat)
                taken = stack.enter_context(self.entrant.sit(batch, rows, seat, seed, self.faults))
                seats.append(_RecordedSeat(self, taken, batch, episodes, draws_at))
            seats.append(take_seat(self.rival.player, batch, ~is_own))
            rollout = Rollout(batch, seats, np.where(is_own, own[:, None], rules.players))
            for deal in range(rules.deals):
                rngs = (
                    np.random.default_rng([self.seed, each, deal]) for each in episodes.tolist()
                )
                draws = np.array([rng.random(rules.max_decisions) for rng in rngs])
                rollout.end_deal(rewards := rollout.play(draws_at))
                for row, seat in enumerate(own.tolist()):
                    yield record_hand(batch, row, episodes[row], names[row], rewards[row]), seat
                batch.deal(batch.rows)


@dataclass
class _RecordedSeat(Seat):
    """Asks only what has not been answered before. A fault is no answer, and is not kept."""

    examination: Examination
    seat: Seat
    batch: Batch
    episodes: Ints
    draws_at: Draws
    pasts: dict[int, int] = field(default_factory=dict)  # by row: a hash of the earlier deals

    def probabilities(self, rows: Ints) -> Floats:
        return surely(np.array([*map(self._action, rows.tolist())]), self.batch.rules.num_actions)

    def end_deal(self, rewards: Floats) -> None:
        self.seat.end_deal(rewards)
        for row in self.batch.rows.tolist():
            self.pasts[row] = hashed_seed(self.pasts.get(row, 0), self._actions(row))

    def _actions(self, row: int) -> tuple[int, ...]:
        return tuple(self.batch.actions[row, : self.batch.decisions[row]].tolist())

    def _action(self, row: int) -> int:
        work, batch, faults = self.examination, self.batch, self.examination.faults
        question = int(self.episodes[row]), self.pasts.get(row, 0), self._actions(row)
        action, count = work.answers.get(question, -1), faults.count
        if action < 0 or not int(batch.legal[row]) >> action & 1:
            rows = np.array([row])
            action = int(pick_actions(self.seat.probabilities(rows), self.draws_at(rows))[0])
            if faults.retired:
                kept = f". Go on with --resume --out {work.folder.path}" if work.folder else ""
                raise InputError(
                    f"{work.entrant.name} was retired, since {faults.retirement}; "
                    f"its first fault: {faults.first}{kept}"
                )
            if work.folder and faults.count == count:
                work.folder.add_answer(question, action)
        work.decisions += 1
        work.report(min(work.decisions / work.wanted, 1), f"{work.decisions:,} decisions")
        return action
