"""External sampling in the public tree: one position tries every action, with all its holdings.

The others' actions are sampled from their whole ranges, and showdowns are averaged over those. So
no hidden card is ever dealt, and hands count as independent, given the face-up cards. Ties must go
to the earliest position. A value is what is still to be won, less what is still to be paid.
"""

from typing import Any, NamedTuple

import numpy as np

from ferbl_agents.policies.public_features import WIDTH
from ferbl_agents.policies.public_network import PublicNetworkAgent
from ferbl_agents.tree.hand_classes import hand_classes, pair_numbers
from ferbl_env.arrays import Bools, Floats, Ints
from ferbl_env.core import CARRIED, FACE_UP, FIRST_RAISE, OVER, Batch, pair_strengths
from ferbl_env.jit import inline, vector_kernel
from ferbl_env.rules import Rules
from range_learning.carrying import Matches
from range_learning.decisions import Decisions, decide
from range_learning.descent import Rounds
from range_learning.draw import HiddenDraw

_EXPLORATION = 0.06  # the share of a rival's actions that are sampled evenly
_TREMBLE = np.float32(5e-4)  # so that every action leaves a range


class _Nodes(NamedTuple):
    tables: Batch
    roots: Ints
    positions: Ints  # of the traverser
    ranges: Floats  # [n, positions, WIDTH], each with a sum of one
    draws: Floats  # [n, positions]: the same numbers choose a rival's actions in all branches
    weights: Floats
    is_late: Bools  # whether the ranges are over levels

    def take(self, rows: Ints) -> "_Nodes":
        columns: list[Any] = [column[rows] for column in self[1:]]
        return _Nodes(self.tables.take(rows), *columns)


class _Drawn(NamedTuple):
    rows: Ints
    tables: Batch
    positions: Ints
    weights: Floats  # [n, WIDTH], of the traverser's levels
    ratios: Floats  # that make up for how the rivals' face-up cards were sampled
    rounds: Rounds


class _Steps(NamedTuple):
    """The steps from some decisions to the next depth. The traversers' come first."""

    decisions: Ints
    actions: Ints
    shares: Floats  # of the decision's weight; for a rival, these make up for the exploration
    draws: Floats  # what is left of the rivals' draws


class _Layer(NamedTuple):
    """The nodes at one depth, of which the traverser acts at `own` and a rival at `others`."""

    values: Floats
    drawn: _Drawn
    own: Ints
    others: Ints
    decisions: Decisions
    shares: Floats
    costs: Floats  # to the traverser, of each step


class Traversals:
    """Each call of `run` traverses the next deal of `count` matches."""

    def __init__(self, rules: Rules, count: int, draw: HiddenDraw) -> None:
        self.rules, self._draw, self._matches = rules, draw, Matches(rules, count)
        self.worth, self._bets = self._matches.worth, FIRST_RAISE + rules.max_raise
        self._strengths = pair_strengths(rules)[pair_numbers(hand_classes(rules).pairs)]

    def run(self, agent: PublicNetworkAgent, rng: np.random.Generator) -> tuple[Decisions, Rounds]:
        """Return the traversers' decisions, and the last rounds that they came to."""
        roots = nodes = self._start(rng)
        layers, ends = [], []
        while len(nodes.roots):
            drawn = self._draw_where_due(nodes)
            values, is_end, leftovers = self._end_values(nodes)
            ends.append((nodes.roots[is_end], nodes.weights[is_end], leftovers[is_end]))
            layer, nodes = self._expand(agent, nodes, np.flatnonzero(~is_end), values, drawn)
            layers.append(layer)
        values = np.zeros((0, WIDTH), np.float32)
        for layer in reversed(layers):
            values = self._back_up(layer, values)
        if self.rules.can_carry:
            paid = roots.tables.paid[roots.roots, roots.positions]
            leftovers = _one_for_each_root(rng, *map(np.concatenate, zip(*ends, strict=True)))
            self._matches.go_on(roots.positions, values @ self._draw.prior - paid, leftovers)
        tables, *columns = zip(*(layer.drawn.rounds for layer in layers), strict=True)
        rounds = Rounds(Batch.joined(tables), *map(np.concatenate, columns))
        return Decisions.joined(layer.decisions for layer in layers), rounds

    def _start(self, rng: np.random.Generator) -> _Nodes:
        count, players = len(self._matches.deals), self.rules.players
        tables = Batch.draw(self.rules, count, rng)
        tables.move_to_deal(self._matches.deals, self._matches.carried)
        self._draw.prepare(tables, rng)
        positions, ranges = (
            rng.integers(players, size=count),
            np.tile(self._draw.prior, (count, players, 1)),
        )
        return _Nodes(
            tables,
            tables.rows,
            positions,
            ranges,
            rng.random((count, players)),
            np.ones(count),
            np.zeros(count, np.bool_),
        )

    def _draw_where_due(self, nodes: _Nodes) -> _Drawn:
        tables = nodes.tables
        rows = np.flatnonzero((tables.drawn != 0) & ~nodes.is_late)
        nodes.is_late[rows] = True
        while len(showing := rows[tables.phases[rows] == FACE_UP]):
            tables.act(showing, np.full(len(showing), self._bets))
        some, positions = tables.take(rows), nodes.positions[rows]
        ranges = self._draw.forward(some, nodes.ranges[rows])
        sums = ranges.sum(axis=2)
        nodes.ranges[rows] = ranges / sums[..., None]
        nodes.weights[rows] *= sums.prod(axis=1)
        chances, ranges = nodes.weights[rows] * (some.live >> positions & 1), nodes.ranges[rows]
        # Each live seat can be the traverser who comes here.
        rounds = Rounds(some, ranges, chances / np.bitwise_count(some.live))
        weights, ratios = chances[:, None] * ranges[some.rows, positions], sums.prod(axis=1)
        return _Drawn(rows, some, positions, weights, ratios / sums[some.rows, positions], rounds)

    def _end_values(self, nodes: _Nodes) -> tuple[Floats, Bools, Ints]:
        """Return the values at the ends, which nodes those are, and what they leave in the pot."""
        tables, values = nodes.tables, np.zeros((len(nodes.roots), WIDTH), np.float32)
        is_over, is_live = tables.phases == OVER, tables.live >> nodes.positions & 1 == 1
        is_carried = is_over & (tables.outcomes == CARRIED)
        rows = np.flatnonzero(is_over & is_live & ~is_carried)
        _write_wins(
            rows, nodes.positions, tables.live.copy(), tables.pots.copy(), nodes.ranges, values
        )
        if len(rows := np.flatnonzero(is_carried)):
            left = tables.deal_numbers[rows], nodes.positions[rows], tables.pots[rows]
            values[rows] = self._matches.worth(*left)[:, None]
        may_carry = self.rules.can_carry & (tables.used_slots >> self.rules.early_bets == 0)
        return values, is_over | ~(is_live | may_carry), tables.pots * is_carried

    def _expand(
        self, agent: PublicNetworkAgent, nodes: _Nodes, rows: Ints, values: Floats, drawn: _Drawn
    ) -> tuple[_Layer, _Nodes]:
        is_own = nodes.tables.actors[rows] == nodes.positions[rows]
        own, others = rows[is_own], rows[~is_own]
        rows = np.concatenate([own, others])
        ranges = nodes.ranges[rows, nodes.tables.actors[rows]]
        met = decide(
            agent, nodes.tables.take(rows), nodes.is_late[rows], nodes.weights[rows], ranges
        )
        met.policy[len(own) :] = self._rivals_policy(
            nodes.tables.take(others), nodes.roots[others], met.policy[len(own) :]
        )
        steps = _steps(met, nodes.draws[others, nodes.tables.actors[others]])
        children = nodes.take(rows[steps.decisions])
        costs = _advance(children, met, steps)
        decisions = Decisions._make(column[: len(own)] for column in met)
        return _Layer(values, drawn, own, others, decisions, steps.shares, costs), children

    def _rivals_policy(self, tables: Batch, roots: Ints, policy: Floats) -> Floats:
        """Return how the rivals play at `tables`, where the network would play by `policy`."""
        return policy

    def _back_up(self, layer: _Layer, below: Floats) -> Floats:
        values, decisions, drawn = layer.values, layer.decisions, layer.drawn
        below -= layer.costs[:, None]
        count = len(below) - len(layer.others)
        decisions.values[decisions.masks] = below[:count]
        values[layer.own] = np.einsum("nah,nah->nh", decisions.policy, decisions.values)
        values[layer.others] = layer.shares[count:, None] * below[count:]
        if len(drawn.rows):
            late, where = values[drawn.rows], (drawn.tables, drawn.positions)
            self._draw.note(*where, drawn.weights, late)
            values[drawn.rows] = self._before_draw(drawn, late)
        return values

    def _before_draw(self, drawn: _Drawn, late: Floats) -> Floats:
        """Only the values' distance from a guess is sampled, which leaves less noise."""
        tables, where = drawn.tables, (drawn.tables, drawn.positions)
        live = np.bitwise_count(tables.live)[:, None]
        guess = (tables.pots * (tables.live >> drawn.positions & 1))[:, None] / live
        guess = guess * (1 + (2 * self._strengths - 1) * np.sqrt(live - 1.0))
        shares = self._draw.backward(*where, np.ones_like(late))
        errors = self._draw.backward(*where, late) - shares * guess
        return np.asarray(guess + drawn.ratios[:, None] * errors)


def _steps(met: Decisions, draws: Floats) -> _Steps:
    """Try every action of the traversers, and sample one for each rival from its `draws`."""
    own, chances = len(met.masks) - len(draws), np.einsum("nah,nh->na", met.policy, met.ranges)
    chosen, sampled, draws = _sample(chances[own:], met.masks[own:], draws)
    asked, tried = np.nonzero(met.masks[:own])
    asked, actions = np.append(asked, np.arange(own, len(chances))), np.append(tried, chosen)
    shares = chances[asked, actions]
    shares[len(tried) :] /= sampled
    return _Steps(asked, actions, shares, draws)


def _advance(nodes: _Nodes, met: Decisions, steps: _Steps) -> Floats:
    """Play each step on a copy of its node, and return what that costs the traverser."""
    tables, asked = nodes.tables, steps.decisions
    actors, paid = tables.actors.copy(), tables.paid[tables.rows, nodes.positions]
    tables.act(tables.rows, steps.actions)
    kept = met.ranges[asked] * (met.policy[asked, steps.actions] + _TREMBLE) + np.float32(1e-12)
    nodes.ranges[tables.rows, actors] = kept / kept.sum(axis=1, keepdims=True)
    rivals = tables.rows[len(tables) - len(steps.draws) :]
    nodes.draws[rivals, actors[rivals]] = steps.draws
    nodes.weights[:] *= steps.shares
    return np.asarray(tables.paid[tables.rows, nodes.positions] - paid, np.float32)


def _sample(chances: Floats, masks: Bools, draws: Floats) -> tuple[Ints, Floats, Floats]:
    """Return the actions that `draws` pick, their chances, and what is left of the draws."""
    mixed = masks * ((1 - _EXPLORATION) * chances + _EXPLORATION / masks.sum(axis=1, keepdims=True))
    mixed /= mixed.sum(axis=1, keepdims=True)
    rows, tops = np.arange(len(draws)), mixed.cumsum(axis=1)
    chosen = (tops > draws[:, None] * (1 - 1e-9)).argmax(axis=1)
    sampled = mixed[rows, chosen]
    return chosen, sampled, np.clip(1 - (tops[rows, chosen] - draws) / sampled, 0, 1)


def _one_for_each_root(rng: np.random.Generator, roots: Ints, weights: Floats, items: Ints) -> Ints:
    order = np.lexsort([rng.exponential(size=len(roots)) / (weights + 1e-30), roots])
    return np.asarray(items[order[np.unique(roots[order], return_index=True)[1]]])


@vector_kernel
def _write_wins(
    rows: Ints, positions: Ints, live: Ints, pots: Ints, ranges: Floats, values: Floats
) -> None:
    for row in rows:
        values[row] = pots[row]
        for rival in range(ranges.shape[1]):
            if rival != positions[row] and live[row] >> rival & 1:
                _beat(ranges[row, rival], rival > positions[row], values[row])


@inline
def _beat(rival: Floats, wins_ties: bool, out: Floats) -> None:
    below = np.float32(0)
    for level in range(WIDTH):
        out[level] *= below + rival[level] * wins_ties
        below += rival[level]
