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

from ferbl_agents.evaluation.statistics import RunningMean
from ferbl_agents.play.rollout import Rollout, draws_by_table
from ferbl_agents.policies.table import TableAgent
from ferbl_agents.ranges.tree_reach import Profile
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.match_tree import DealStart, match_tree
from ferbl_agents.tree.sequence_form import expected
from ferbl_agents.tree.subgame import Payoffs, Subgame, terminal_payoffs, unit_payoffs
from ferbl_agents.tree.two_rivals import exact_terminal_values
from ferbl_env import observation_layout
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
    stats, weak = dict.fromkeys(NAMES, 0.0), is_weak(rules)[hand_classes(rules).levels]
    for subgame, terminals in _subgames(rules, agent):
        for name, counts in _public_counts(rules, terminals).items():
            stats[name] += _counted(subgame, 0, counts).sum()
        for seat, bets in enumerate(_bets_by_seat(rules, terminals).T):
            stats["bluffs"] += _counted(subgame, seat, bets)[weak].sum()
        stats["steals"] += _steals(subgame, terminals)
    return {name: float(value) for name, value in stats.items()}


def forced_viso(agent: TableAgent) -> dict[str, float]:
    """Return how often the second seat is forced, and what a right to pass would save it a deal.

    It would pass with the two cards that lose more than the ante, while the others play as before.
    """
    rules, classes = agent.rules, hand_classes(agent.rules)
    leftovers = np.arange(max(*match_tree(rules).leftovers(0), rules.players) + 1)
    chance, earned = 0.0, np.zeros(len(classes.pairs))
    for subgame, terminals in _subgames(rules, agent):
        if terminals.actions[0, 0] == PASS:
            chance += _counted(subgame, FORCED_SEAT, np.ones(len(terminals))).sum()
            # These payoffs leave the ante out, so a pass would earn nothing.
            payoffs = terminal_payoffs(subgame.tree, FORCED_SEAT, 0, leftovers / rules.players)
            earned += classes.project(_earned(subgame, FORCED_SEAT, payoffs))
    return {"forced": float(chance), "saved by passing": float(np.maximum(-earned, 0).sum())}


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
    seen = terminals.observe(terminals.rows, np.zeros_like(terminals.rows))[0]
    bettors = seen[:, observation_layout(rules).bettor].reshape(len(seen), -1, rules.players)
    return np.asarray(bettors[:, rules.early_bets :].sum(axis=1), np.int64)


def _subgames(rules: Rules, agent: Agent) -> Iterator[tuple[Subgame, Batch]]:
    """Yield each subgame of self-play, with the states at its terminals."""
    match = match_tree(rules)
    profile = Profile(match, [agent] * rules.players, np.float64)
    for leaf in match.leaves.rows.tolist():
        tree = match.late(leaf)
        yield profile.subgame(DealStart(), leaf, tree), tree.terminal_states()


def _earned(subgame: Subgame, seat: int, payoffs: Payoffs) -> Floats:
    """Return [C]: what each of a seat's hand classes adds to its mean payoff for a deal."""
    values = exact_terminal_values(subgame.tree.rules).values(subgame, seat, payoffs)
    own = expected(values, subgame.reach[subgame.tree.rows[seat]], subgame.columns)
    return np.asarray(own * subgame.ranges[seat])


def _counted(subgame: Subgame, seat: int, counts: Array) -> Floats:
    """Return `_earned` for terminals that pay their `counts`, whatever the cards are."""
    return _earned(subgame, seat, unit_payoffs(subgame.tree)._replace(sure=counts * 1.0))


def _steals(subgame: Subgame, terminals: Batch) -> float:
    """Had everyone who drew shown down for one viso, the seats that passed would win the steals."""
    tree, rules = subgame.tree, subgame.tree.rules.replace(ties="first")
    records = tree.terminals.copy()
    records["live"] = terminals.drawn
    shown = dataclasses.replace(tree, root=Batch(rules, tree.root.states), terminals=records)
    passed = seats_in(rules, terminals.drawn) & ~seats_in(rules, terminals.live)
    passed[~_won_unseen(terminals)] = False
    nothing = unit_payoffs(tree)._replace(sure=np.zeros(len(terminals)))
    return sum(
        float(_earned(subgame._replace(tree=shown), seat, nothing._replace(pots=pots)).sum())
        for seat, pots in enumerate(passed.T.astype(np.int64))
    )
