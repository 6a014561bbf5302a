"""Scoring a fitted response on deals that it has never seen."""

import collections

import numpy as np

from ferbl_agents.intervals import RunningMean
from ferbl_agents.leaks import NUM_LEAKS, Leak, costliest, describe_hands
from ferbl_agents.progress import Report
from ferbl_agents.sampled.fitting import Decisions, Field, chunks
from ferbl_env.actions import action_name
from ferbl_env.arrays import Floats, Ints
from ferbl_env.engine.records import EARLY
from ferbl_env.layout import observation_layout
from ferbl_env.policy import Agent
from ferbl_env.views import describe_history

_LEAK_SAMPLES = 2000  # hands kept to describe one leak
_LEAK_CONFIDENCE = 3  # standard errors that a cost must reach to be named


def score_response(
    field: Field,
    responder: Agent,
    seats: list[int],
    episodes: int,
    rng: np.random.Generator,
    report: Report,
) -> tuple[RunningMean, RunningMean]:
    """Each seat's value; and the gain of the responder in each of `seats`, with their sum last.

    An episode is played as it is, and again on the same cards and draws for each of `seats`.
    """
    rules = field.rules
    values, gains = RunningMean.empty(rules.players), RunningMean.empty(rules.players + 1)
    for size in chunks(episodes):
        tables, seed = field.new_tables(size, rng), int(rng.integers(2**63))
        results = []
        for seat in [None, *seats]:
            guest = None if seat is None else responder
            match = field.match(tables.take(tables.rows), guest, np.full(size, seat or 0))
            results.append(match.play_episodes(np.random.default_rng(seed)) / rules.deals)
        gained = np.zeros((size, rules.players))
        for seat, changed in zip(seats, results[1:], strict=True):
            gained[:, seat] = changed[:, seat] - results[0][:, seat]
        values.add(results[0])
        gains.add(np.column_stack([gained, gained.sum(axis=1)]))
        report(values.count / episodes, "scoring it")
    return values, gains


def find_leaks(
    field: Field, responder: Agent, deals: int, rng: np.random.Generator
) -> tuple[Leak, ...]:
    """Follow the agents' own play, and wherever the responder would differ, play out both."""
    sizes = list(chunks(deals))
    tables = field.new_tables(sizes[0], rng)
    found: dict[bytes, _Mistake] = collections.defaultdict(_Mistake)
    for _ in sizes:
        met = field.visit(tables, None, 0, rng)
        observations, masks = met.tables.observe(met.tables.rows)
        better = responder.probabilities(observations, masks).argmax(axis=1)
        rows = np.flatnonzero(better != met.actions)
        costs = field.play_out(met, rows, better[rows], responder, rng)
        costs -= field.play_out(met, rows, met.actions[rows], responder, rng)
        layout = observation_layout(field.rules)
        public = np.packbits(
            observations[rows, layout.position.start : layout.face_up.start] > 0, axis=1
        )
        labels = np.column_stack([public, met.seats[rows], met.actions[rows], better[rows]])
        for row, label, cost in zip(
            rows.tolist(), labels.astype(np.uint8), costs.tolist(), strict=True
        ):
            found[label.tobytes()].add(met, row, int(better[row]), cost)
    clear = [m for m in found.values() if m.total > _LEAK_CONFIDENCE * m.squares**0.5]
    deals_a_seat = len(sizes) * len(tables) / field.rules.players
    worst = sorted(clear, key=lambda mistake: -mistake.total)[:NUM_LEAKS]
    return costliest([mistake.leak(deals_a_seat) for mistake in worst])


class _Mistake:
    """One action in place of another, at one public decision."""

    def __init__(self) -> None:
        self.total = self.squares = 0.0
        self._hands: list[bytes] = []

    def add(self, met: Decisions, row: int, better: int, cost: float) -> None:
        if not self._hands:
            self._table, self._seat = met.tables.take(np.array([row])), int(met.seats[row])
            self._actions = int(met.actions[row]), better
        if len(self._hands) < _LEAK_SAMPLES:
            state = met.tables.states[row]
            self._hands.append(state["cards"][state["actor"]].tobytes())
        self.total += cost
        self.squares += cost**2

    def leak(self, deals: float) -> Leak:
        rules = self._table.rules
        cards: Ints = np.frombuffer(b"".join(self._hands), np.int8).reshape(len(self._hands), -1)
        if self._table.states["phase"][0] <= EARLY:
            cards = cards[:, :2]
        weights: Floats = np.ones(len(cards))
        # The samples showed many different cards, so none are named.
        history = [event._replace(cards=()) for event in self._table.view(0, self._seat).history]
        plays, better = (action_name(rules, action) for action in self._actions)
        hands = describe_hands(rules, cards, weights)
        return Leak(
            self._seat, describe_history(tuple(history)), hands, plays, better, self.total / deals
        )
