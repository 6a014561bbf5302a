"""Traversals of whole deals: a walk on two cards, the draw, and a walk in the last round."""

from typing import NamedTuple

import numpy as np

from ferbl_agents.learners.range_learning.carrying import Matches
from ferbl_agents.learners.range_learning.descent import Rounds
from ferbl_agents.learners.range_learning.draw import Draw, FaceUpDraw, new_draw
from ferbl_agents.learners.range_learning.walk import NO_RANGE, Decisions, Nodes, Rivals, Walk
from ferbl_agents.policies.baselines import CallAgent, PassAgent, RaiseAgent
from ferbl_agents.policies.range_network import RangeNetworkAgent, num_bets
from ferbl_agents.ranges.stages import early_stage, growth, kinds_stage, late_stage
from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_env.arrays import Floats, Ints
from ferbl_env.core import CARRIED, FACE_UP, OVER, Batch
from ferbl_env.policy import Agent, RandomAgent
from ferbl_env.rules import Rules


class Traversed(NamedTuple):
    """The traversers' decisions on two cards and on four, and the last rounds that they met."""

    early: Decisions
    late: Decisions
    rounds: Rounds
    positions: Ints  # [matches]: of the traversers
    values: Floats  # [matches]: what each deal was worth to its traverser, with the forced payments


def baselines(rules: Rules, count: int, rng: np.random.Generator) -> Rivals:
    """Return rivals that are each a baseline for a whole deal, and so lead to crowded pots."""
    agents: list[Agent] = [RandomAgent(), CallAgent(), RaiseAgent(), PassAgent()]
    lineup = rng.integers(len(agents), size=(count, rules.players))

    def play(tables: Batch, roots: Ints) -> Floats:
        answers = np.array([agent.probabilities(*tables.observe(tables.rows)) for agent in agents])
        return answers[lineup[roots, tables.actors], tables.rows, : num_bets(rules), None]

    return play


def traverse(
    agent: RangeNetworkAgent,
    rivals: Rivals,
    evidence: Floats,
    matches: Matches,
    rng: np.random.Generator,
) -> Traversed:
    """Traverse the present deal of each of the `matches`, and move those on to the next.

    All seats choose any face-up cards by the `evidence`, which grows.
    """
    rules, players, draw = agent.rules, (agent, rivals, matches), new_draw(agent.rules, evidence)
    first, prior = _first_nodes(rules, matches, rng), early_stage(rules).prior
    paid = first.tables.paid[first.roots, first.positions]
    early = Walk(*players, early_stage(rules), first, np.tile(prior, (2, 1)), rng)
    nodes, ranges, ratios = _after_draw(early, draw, rng)
    late = Walk(*players, late_stage(rules), nodes, ranges, rng)
    values, late_decisions = late.back_up(ranges[:0])

    tables, positions = nodes.tables, nodes.positions
    chances = nodes.weights * (tables.live >> positions & 1)
    own = ranges[nodes.rows[tables.rows, positions]]
    if isinstance(draw, FaceUpDraw):
        # Only the gains over a showdown are sampled with the board, which leaves far less noise.
        gains = values - late.showdowns(nodes)
        draw.note(tables, positions, chances[:, None] * own, gains)
        at_draw = _showdowns(early) + ratios[:, None] * draw.backward(tables, positions, gains)
    else:
        at_draw = ratios[:, None] * draw.backward(tables, positions, values)
    values, early_decisions = early.back_up(at_draw * early.masses(early.drawn, ~tables.drawn))

    worth = values @ prior - paid
    if rules.can_carry:
        leftovers = _leftovers(Nodes.joined([early.ends, late.ends]), len(worth), rng)
        matches.go_on(first.positions, worth, leftovers)
    # Each live seat can be the traverser who comes to a round.
    rounds = Rounds(tables, nodes.rows, ranges, chances / np.bitwise_count(tables.live))
    return Traversed(early_decisions, late_decisions, rounds, first.positions, worth)


def _first_nodes(rules: Rules, matches: Matches, rng: np.random.Generator) -> Nodes:
    shape = len(matches.deals), rules.players
    tables = Batch.draw(rules, shape[0], rng)
    tables.move_to_deal(matches.deals, matches.carried)
    positions, rows = rng.integers(rules.players, size=shape[0]), np.full(shape, NO_RANGE + 1)
    return Nodes(tables, tables.rows, positions, rows, rng.random(shape), np.ones(shape[0]))


def _after_draw(early: Walk, draw: Draw, rng: np.random.Generator) -> tuple[Nodes, Floats, Floats]:
    """Return the nodes that begin the last round, and their ranges.

    Also return the ratios that make up for how the rivals' face-up cards were sampled.
    """
    nodes = early.drawn.take(early.drawn.tables.rows)
    tables, rules = nodes.tables, nodes.tables.rules
    if isinstance(draw, FaceUpDraw):
        draw.prepare(tables, nodes.roots, rng)
    while len(showing := np.flatnonzero(tables.phases == FACE_UP)):
        tables.act(showing, np.full(len(showing), num_bets(rules)))
    with_ranges = tables.drawn | 1 << nodes.positions
    rows, positions = np.nonzero(with_ranges[:, None] >> np.arange(rules.players) & 1)
    ranges = draw.forward(tables, rows, positions, early.ranges.array[nodes.rows[rows, positions]])
    sums = np.ones(nodes.rows.shape, np.float32)
    sums[rows, positions] = ranges.sum(axis=1)
    ranges /= sums[rows, positions, None]
    nodes.rows[:] = NO_RANGE
    nodes.rows[rows, positions] = NO_RANGE + 1 + np.arange(len(rows))
    nodes.weights[:] *= sums.prod(axis=1)
    ranges = np.vstack([np.zeros((1, ranges.shape[1]), np.float32), ranges])
    return nodes, ranges, sums.prod(axis=1) / sums[tables.rows, nodes.positions]


def _showdowns(early: Walk) -> Floats:
    """Return [nodes at the draw, P]: what a showdown there would win, whatever lies face up."""
    nodes, tables = early.drawn, early.drawn.tables
    stage = kinds_stage(tables.rules)
    grown = growth(hand_classes(tables.rules), stage)
    used, rows = np.unique(nodes.rows, return_inverse=True)
    ranges = early.ranges.array[used] @ grown
    return np.asarray(stage.showdowns(tables, nodes.positions, ranges, rows) @ grown.T)


def _leftovers(ends: Nodes, count: int, rng: np.random.Generator) -> Ints:
    """Draw one end of each traversal by its weight, and return what that leaves in the pot."""
    tables = ends.tables
    pots = tables.pots * ((tables.phases == OVER) & (tables.outcomes == CARRIED))
    order = np.argsort(rng.exponential(size=len(pots)) / (ends.weights + 1e-30))
    roots, firsts = np.unique(ends.roots[order], return_index=True)
    return np.bincount(roots, pots[order[firsts]], count).astype(np.int64)
