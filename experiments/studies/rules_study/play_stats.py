"""What happens at a table where one agent plays every seat: exactly, or on sampled deals.

The play statistics are means for a deal:

- `entries`: seats that pay the viso;
- `contests`: deals that go on to four cards, and `showdowns`: those that end in one;
- `bets`: bets and raises on four cards, and `bluffs`: those made with a strength below 0.5;
- `steals`: pots won unseen, after the draw, by a hand that was not the best of those drawn.
  Of equal hands the earliest counts as the best.
"""

import dataclasses
from collections.abc import Iterable, Iterator

import numpy as np
from ferbl_agents.tree.terminals import Ends

from ferbl_agents.evaluation.statistics import RunningMean
from ferbl_agents.play.rollout import Rollout, draws_by_table
from ferbl_agents.policies.table import TableAgent
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.public_tree import build_tree
from ferbl_agents.tree.ranges import Reach
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.core import SHOWDOWN, UNCONTESTED, Batch, level_strengths
from ferbl_env.policy import Agent
from ferbl_env.rules import PASS, Rules
from ferbl_experiments.tournaments.counting import BLUFF_STRENGTH

NAMES = ("entries", "contests", "showdowns", "bets", "bluffs", "steals")
FORCED_SEAT = 1
_CHUNK = 20_000  # deals that are sampled at once


def exact(rules: Rules, agent: Agent) -> dict[str, float]:
    """Return each statistic's exact mean, summed over the terminals of the public tree."""
    weigh, terminals = _Weigher(rules, agent), build_tree(rules).ends
    chances = weigh.chances(np.arange(len(terminals)))
    of_terminals = chances[:, 0].sum(axis=1)
    stats = {
        name: of_terminals @ counts for name, counts in _public_counts(rules, terminals).items()
    }
    weak = is_weak(rules)[hand_classes(rules).levels]
    stats["bluffs"] = ((chances @ weak) * _bets_by_seat(rules, terminals)).sum()

    # Had everyone who drew shown down for one viso, the seats that passed would win the steals.
    unseen = np.flatnonzero(_won_unseen(terminals))
    shown = terminals.take(unseen)
    shown.live[:], shown.outcomes[:], shown.pots[:], shown.paid[:] = shown.drawn, SHOWDOWN, 1, 0
    wins = weigh.payoffs(unseen, shown, rules.replace(ties="first")).sum(axis=2)
    stats["steals"] = wins[~seats_in(rules, terminals.live[unseen])].sum()
    return {name: float(value) for name, value in stats.items()}


def forced_viso(agent: TableAgent) -> dict[str, float]:
    """Return how often the second seat is forced, and what a right to pass would save it a deal.

    It would pass with the two cards that lose more than the ante, while the others play as before.
    """
    rules, terminals = agent.rules, agent.tree.ends
    weigh, project = _Weigher(rules, agent), hand_classes(rules).project
    forced = np.flatnonzero(terminals.actions[:, 0] == PASS)
    chances = project(weigh.chances(forced)[:, FORCED_SEAT].sum(axis=0))
    earned = project(
        weigh.payoffs(forced, terminals.take(forced), rules)[:, FORCED_SEAT].sum(axis=0)
    )
    saved = np.maximum(-rules.ante * chances - earned, 0)
    return {"forced": float(chances.sum()), "saved by passing": float(saved.sum())}


def sampled(rules: Rules, agent: Agent, deals: int, seed: int) -> dict[str, list[float]]:
    """Return each statistic's mean over `deals` deals, with the margin of its 95% interval."""
    means = RunningMean.empty(len(NAMES))
    for terminals in play_deals(rules, agent, deals, seed):
        levels, counts = terminals.levels[:, : rules.players], _public_counts(rules, terminals)
        counts["bluffs"] = (_bets_by_seat(rules, terminals) * is_weak(rules)[levels]).sum(axis=1)
        best = np.where(seats_in(rules, terminals.drawn), levels, -1).argmax(axis=1)
        counts["steals"] = _won_unseen(terminals) & (terminals.live != 1 << best)
        means.add(np.column_stack([counts[name] for name in NAMES]).astype(float))
    return with_margins(NAMES, means)


def with_margins(names: Iterable[str], means: RunningMean) -> dict[str, list[float]]:
    return dict(zip(names, np.column_stack([means.mean, means.margins]).tolist(), strict=True))


def play_deals(rules: Rules, agent: Agent, deals: int, seed: int) -> Iterator[Batch]:
    """Yield the terminal states of self-play, some thousands at a time."""
    rng = np.random.default_rng(seed)
    for done in range(0, deals, _CHUNK):
        size = min(_CHUNK, deals - done)
        batch = Batch.draw(rules, size, rng)
        lineup = np.zeros((size, rules.players), np.int64)
        Rollout.between(batch, [agent], lineup).play(draws_by_table(batch, rng))
        yield batch


def is_weak(rules: Rules) -> Bools:
    """Return, for each level, whether the observation's `strength` is below 0.5."""
    return level_strengths(rules) < BLUFF_STRENGTH


def seats_in(rules: Rules, bits: Ints) -> Bools:
    """Turn [n] sets of seats, given as bits, into booleans [n, seats]."""
    return np.asarray(bits[:, None] >> np.arange(rules.players) & 1, bool)


def _public_counts(rules: Rules, terminals: Batch) -> dict[str, Array]:
    return {
        "entries": (terminals.paid[:, : rules.players] > rules.ante).sum(axis=1),
        "contests": terminals.drawn != 0,
        "showdowns": terminals.outcomes == SHOWDOWN,
        "bets": _bets_by_seat(rules, terminals).sum(axis=1),
    }


def _won_unseen(terminals: Batch) -> Bools:
    return np.asarray((terminals.outcomes == UNCONTESTED) & (terminals.drawn != 0))


def _bets_by_seat(rules: Rules, terminals: Batch) -> Ints:
    """Count the bets and raises on four cards, as [terminals, seats]."""
    slots = rules.early_bets + np.arange(rules.max_raises)
    bettors = np.where(terminals.used_slots[:, None] >> slots & 1, terminals.bettors[:, slots], -1)
    return np.asarray((bettors[:, :, None] == np.arange(rules.players)).sum(axis=1))


class _Weigher:
    """Keeps the exact method's sums apart, as [terminals, seats, hand classes]."""

    def __init__(self, rules: Rules, agent: Agent) -> None:
        self._tree, self._classes = build_tree(rules), hand_classes(rules)
        self._reach = Reach(self._tree, self._classes)
        for seat in range(rules.players):
            self._reach.follow(seat, agent)

    def chances(self, terminals: Ints) -> Floats:
        """Return the chance of reaching a terminal with a hand: the worth of a sure viso there."""
        states = self._tree.ends.take(terminals)
        states.outcomes[:], states.pots[:], states.paid[:] = UNCONTESTED, 0, -1
        return self.payoffs(terminals, states, self._tree.rules)

    def payoffs(self, terminals: Ints, states: Batch, rules: Rules) -> Floats:
        """Return that chance times the hand's mean result, if the terminals paid as `states` do."""
        sequences = self._tree.end_sequences[terminals]
        # A row for each terminal and seat, where the tree has one for each sequence.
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
