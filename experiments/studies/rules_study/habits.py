"""What happens at a table where one agent plays every seat: exactly, or on sampled deals.

The habits are means for a deal:

- `entries`: seats that pay the viso;
- `contests`: deals that go on to four cards, and `showdowns`: those that end in one;
- `bets`: bets and raises on four cards, and `bluffs`: those made with a strength below 0.5;
- `steals`: pots won unseen, after the draw, by a hand that was not the best of those drawn.
  Of equal hands the earliest counts as the best.
"""

import dataclasses
from collections.abc import Iterable, Iterator

import numpy as np

from ferbl_agents.evaluation.statistics import RunningMean
from ferbl_agents.play.matches import Match
from ferbl_agents.policies.table import TableAgent
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.public_tree import build_tree
from ferbl_agents.tree.ranges import Reach
from ferbl_agents.tree.terminals import Ends
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.core import SHOWDOWN, UNCONTESTED, Batch, level_strengths
from ferbl_env.policy import Agent
from ferbl_env.rules import PASS, Rules
from ferbl_experiments.tournaments.counting import BLUFF_STRENGTH

HABITS = ("entries", "contests", "showdowns", "bets", "bluffs", "steals")
FORCED_SEAT = 1
_CHUNK = 20_000  # deals that are sampled at once


def exact_habits(rules: Rules, agent: Agent) -> dict[str, float]:
    weigh, ends = _Weigher(rules, agent), build_tree(rules).ends
    chances = weigh.chances(np.arange(len(ends)))
    of_ends = chances[:, 0].sum(axis=1)
    habits = {name: of_ends @ counts for name, counts in _public_counts(rules, ends).items()}
    weak = is_weak(rules)[hand_classes(rules).levels]
    habits["bluffs"] = ((chances @ weak) * _bets_by_seat(rules, ends)).sum()

    # Had everyone who drew shown down for one viso, the seats that passed would win the steals.
    unseen = np.flatnonzero(_won_unseen(ends))
    shown = ends.take(unseen)
    shown.live[:], shown.outcomes[:], shown.pots[:], shown.paid[:] = shown.drawn, SHOWDOWN, 1, 0
    wins = weigh.payoffs(unseen, shown, rules.replace(ties="first")).sum(axis=2)
    habits["steals"] = wins[~seats_in(rules, ends.live[unseen])].sum()
    return {name: float(value) for name, value in habits.items()}


def forced_viso(agent: TableAgent) -> dict[str, float]:
    """How often the second seat is forced, and what it would save a deal if it could pass there.

    It would pass with the two cards that lose more than the ante, while the others play as before.
    """
    rules, ends = agent.rules, agent.tree.ends
    weigh, project = _Weigher(rules, agent), hand_classes(rules).project
    forced = np.flatnonzero(ends.actions[:, 0] == PASS)
    chances = project(weigh.chances(forced)[:, FORCED_SEAT].sum(axis=0))
    earned = project(weigh.payoffs(forced, ends.take(forced), rules)[:, FORCED_SEAT].sum(axis=0))
    saved = np.maximum(-rules.ante * chances - earned, 0)
    return {"forced": float(chances.sum()), "saved by passing": float(saved.sum())}


def sampled_habits(rules: Rules, agent: Agent, deals: int, seed: int) -> dict[str, list[float]]:
    """Each habit's mean, with the margin of its 95% interval."""
    means = RunningMean.empty(len(HABITS))
    for ends in play_deals(rules, agent, deals, seed):
        levels, counts = ends.levels[:, : rules.players], _public_counts(rules, ends)
        counts["bluffs"] = (_bets_by_seat(rules, ends) * is_weak(rules)[levels]).sum(axis=1)
        best = np.where(seats_in(rules, ends.drawn), levels, -1).argmax(axis=1)
        counts["steals"] = _won_unseen(ends) & (ends.live != 1 << best)
        means.add(np.column_stack([counts[name] for name in HABITS]).astype(float))
    return with_margins(HABITS, means)


def with_margins(names: Iterable[str], means: RunningMean) -> dict[str, list[float]]:
    return dict(zip(names, np.column_stack([means.mean, means.margins]).tolist(), strict=True))


def play_deals(rules: Rules, agent: Agent, deals: int, seed: int) -> Iterator[Batch]:
    """The states in which deals end, some thousands at a time."""
    rng = np.random.default_rng(seed)
    for done in range(0, deals, _CHUNK):
        size = min(_CHUNK, deals - done)
        batch = Batch.draw(rules, size, rng)
        Match(batch, [agent], np.zeros((size, rules.players), np.int64)).finish_deals(rng)
        yield batch


def is_weak(rules: Rules) -> Bools:
    """[levels]: where the observation's `strength` is below 0.5."""
    return level_strengths(rules) < BLUFF_STRENGTH


def seats_in(rules: Rules, bits: Ints) -> Bools:
    """[n] sets of seats to [n, seats]."""
    return np.asarray(bits[:, None] >> np.arange(rules.players) & 1, bool)


def _public_counts(rules: Rules, ends: Batch) -> dict[str, Array]:
    return {
        "entries": (ends.paid[:, : rules.players] > rules.ante).sum(axis=1),
        "contests": ends.drawn != 0,
        "showdowns": ends.outcomes == SHOWDOWN,
        "bets": _bets_by_seat(rules, ends).sum(axis=1),
    }


def _won_unseen(ends: Batch) -> Bools:
    return np.asarray((ends.outcomes == UNCONTESTED) & (ends.drawn != 0))


def _bets_by_seat(rules: Rules, ends: Batch) -> Ints:
    """[ends, seats]: bets and raises on four cards."""
    slots = rules.early_bets + np.arange(rules.max_raises)
    bettors = np.where(ends.used_slots[:, None] >> slots & 1, ends.bettors[:, slots], -1)
    return np.asarray((bettors[:, :, None] == np.arange(rules.players)).sum(axis=1))


class _Weigher:
    """The exact method's sums, kept apart for each end. Results are [ends, seats, hand classes]."""

    def __init__(self, rules: Rules, agent: Agent) -> None:
        self._tree, self._classes = build_tree(rules), hand_classes(rules)
        self._reach = Reach(self._tree, self._classes)
        for seat in range(rules.players):
            self._reach.follow(seat, agent)

    def chances(self, ends: Ints) -> Floats:
        """The chance of coming to an end with a hand, which is what a sure viso there is worth."""
        states = self._tree.ends.take(ends)
        states.outcomes[:], states.pots[:], states.paid[:] = UNCONTESTED, 0, -1
        return self.payoffs(ends, states, self._tree.rules)

    def payoffs(self, ends: Ints, states: Batch, rules: Rules) -> Floats:
        """That chance times the hand's mean result, if the ends paid as `states` do."""
        sequences = self._tree.end_sequences[ends]
        # A row for each end and seat, where the tree has one for each sequence.
        reach, rows = self._reach.hands[sequences.ravel()], np.arange(sequences.size)
        apart = dataclasses.replace(
            self._tree,
            rules=rules,
            ends=Batch(rules, states.states),
            end_sequences=rows.reshape(sequences.shape),
        )
        sums, values = Ends(apart, self._classes), np.zeros_like(reach)
        for seat in range(rules.players):
            sums.add_values(seat, reach, values)
        return np.asarray((reach * values).reshape(*sequences.shape, -1))
