"""External sampling in one stage of a deal: a position tries every action, with all its holdings.

The rivals' actions are sampled from their whole ranges, so no hidden card is ever dealt. A value is
what is still to be won less what is still to be paid. It is counterfactual: it is weighted by the
holding's *mass*, which is how much likelier the rivals' play is, given that holding.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ferbl_agents.learners.range_learning.carrying import Matches
from ferbl_agents.policies.range_network import RangeNetworkAgent, seen_in_true_suits
from ferbl_agents.ranges.forest import Rows, has_a_stake
from ferbl_agents.ranges.stages import Stage, early_stage, shown_pairs
from ferbl_env.arrays import Bools, Floats, Ints
from ferbl_env.core import CARRIED, OVER, Batch
from ferbl_env.jit import vector_kernel

# This share of the actions is chosen evenly. A best response goes where the network does not, so
# those lines count in the weights as if they were played, though not in the values.
_EXPLORATION = 0.06
_MOST_A_DEPTH = 40  # decisions for each traversal, in the mean; of more, a sample goes on
_TREMBLE = np.float32(5e-4)  # so that every action leaves a range
NO_RANGE = 0  # the row of a position that is out of the stage, whose mass is 1

# Takes the rivals' tables and their roots, and returns how they play. None stands for self-play.
Rivals = Callable[[Batch, Ints], Floats] | None


class Decisions(NamedTuple):
    """Some decisions of one stage, with the value of each action for every holding."""

    observations: Floats
    masks: Bools
    shown: Ints  # the actor's face-up pair
    weights: Floats  # how likely each is to come up
    ranges: Floats  # [n, H]: the actor's, with a sum of one
    values: Floats  # [n, bets, H]

    @classmethod
    def at(cls, tables: Batch, weights: Floats, ranges: Floats) -> "Decisions":
        """Return the decisions at `tables`, with room for their values."""
        observations, masks = seen_in_true_suits(tables)
        shown = shown_pairs(tables, tables.rows, tables.actors)
        values = np.zeros((*masks.shape, ranges.shape[1]), np.float32)
        return cls(observations, masks, shown, weights, ranges, values)

    def take(self, rows: Ints | slice) -> "Decisions":
        return Decisions._make(column[rows] for column in self)

    @classmethod
    def joined(cls, several: Iterable["Decisions"]) -> "Decisions":
        return cls(*map(np.concatenate, zip(*several, strict=True)))


class Nodes(NamedTuple):
    tables: Batch
    roots: Ints  # the traversal that each belongs to
    positions: Ints  # of the traverser
    rows: Ints  # [n, positions]: of the ranges
    draws: Floats  # [n, positions]: the same numbers choose a rival's actions in all branches
    weights: Floats

    def take(self, rows: Ints) -> "Nodes":
        columns: list[Any] = [column[rows] for column in self[1:]]
        return Nodes(self.tables.take(rows), *columns)

    @classmethod
    def joined(cls, several: Sequence["Nodes"]) -> "Nodes":
        tables, *columns = zip(*several, strict=True)
        return cls(Batch.joined(tables), *map(np.concatenate, columns))


class _Steps(NamedTuple):
    """The steps from some decisions to the next depth. The traversers' come first."""

    decisions: Ints
    actions: Ints
    shares: Floats  # of the decision's weight
    ratios: Floats  # of the rivals' steps, which make up for the exploration in the values
    draws: Floats  # what is left of the rivals' draws


class _Layer(NamedTuple):
    """The nodes at one depth. The traverser acts at `own`, and a rival at `others`."""

    values: Floats
    drawn: Ints  # the nodes at which the next stage begins
    own: Ints
    others: Ints
    decisions: Decisions
    policy: Floats
    ratios: Floats  # of the rivals' steps
    thinning: float  # how many nodes each of `own` and `others` stands for


class Walk:
    """Walks from `nodes` to the ends of the deal, or to the draw. Their rows index `ranges`.

    Row `NO_RANGE` of those stands for no range, and each other row has a sum of one.
    """

    def __init__(
        self,
        agent: RangeNetworkAgent,
        rivals: Rivals,
        matches: Matches,
        stage: Stage,
        nodes: Nodes,
        ranges: Floats,
        rng: np.random.Generator,
    ) -> None:
        self._rng, is_late = rng, stage is not early_stage(agent.rules)
        self._agent, self._rivals, self._matches, self._stage = agent, rivals, matches, stage
        drawn = np.zeros(len(ranges), np.int64)
        drawn[nodes.rows] = nodes.tables.drawn[:, None]
        self.ranges, self._met = Rows(ranges), Rows(stage.met(ranges, drawn))
        self._met.array[NO_RANGE] = 1
        self._layers: list[_Layer] = []
        at_draw, at_end, costs = [], [], np.zeros(len(nodes.roots), np.float32)
        while not self._layers or len(nodes.roots):
            values, is_end = self._end_values(nodes, costs)
            is_drawn = (nodes.tables.drawn != 0) & ~is_end & (not is_late)
            at_draw.append(nodes.take(np.flatnonzero(is_drawn)))
            at_end.append(nodes.take(np.flatnonzero(is_end)))
            rows = np.flatnonzero(~is_end & ~is_drawn)
            nodes, costs = self._expand(nodes, rows, values, np.flatnonzero(is_drawn))
        self.drawn, self.ends = Nodes.joined(at_draw), Nodes.joined(at_end)

    def masses(self, nodes: Nodes, positions: Ints | int = -1) -> Floats:
        """Return [n, H]: the traverser's masses, as far as the `positions` (bits) make them."""
        masses = np.ones((len(nodes.roots), self._stage.width), np.float32)
        _multiply(self._met.array, nodes.rows, positions & ~(1 << nodes.positions), masses)
        return masses

    def showdowns(self, nodes: Nodes) -> Floats:
        """Return [n, H]: what the traversers would win in a showdown at `nodes`."""
        wins = self._stage.showdowns(nodes.tables, nodes.positions, self.ranges.array, nodes.rows)
        return np.asarray(wins * self.masses(nodes, ~nodes.tables.live))

    def back_up(self, at_draw: Floats) -> tuple[Floats, Decisions]:
        """Take the values of `drawn`. Return those of the first nodes, and the decisions."""
        below, stop = np.zeros((0, self._stage.width), np.float32), len(at_draw)
        for layer in reversed(self._layers):
            values, decisions, tried = layer.values, layer.decisions, len(below) - len(layer.others)
            decisions.values[decisions.masks] = below[:tried]
            values[layer.own] += layer.thinning * np.einsum(
                "nah,nah->nh", layer.policy, decisions.values
            )
            values[layer.others] += layer.thinning * layer.ratios[:, None] * below[tried:]
            values[layer.drawn] += at_draw[stop - len(layer.drawn) : stop]
            below, stop = values, stop - len(layer.drawn)
        return below, Decisions.joined(layer.decisions for layer in self._layers)

    def _end_values(self, nodes: Nodes, costs: Floats) -> tuple[Floats, Bools]:
        """Return what the nodes pay at once, less the `costs` of the last step, and which end."""
        tables, sure = nodes.tables, -costs
        is_over, is_live = tables.phases == OVER, tables.live >> nodes.positions & 1 == 1
        is_carried = is_over & (tables.outcomes == CARRIED)
        is_alone = tables.live == 1 << nodes.positions
        rows = np.flatnonzero(is_carried)
        left = tables.deal_numbers[rows], nodes.positions[rows], tables.pots[rows]
        sure[rows] += self._matches.worth(*left)
        sure += tables.pots * (is_over & ~is_carried & is_alone)
        values = self.masses(nodes)
        values *= sure[:, None]
        rows = np.flatnonzero(is_over & ~is_carried & is_live & ~is_alone)
        values[rows] += self.showdowns(nodes.take(rows))
        return values, is_over | ~has_a_stake(tables, nodes.positions)

    def _expand(
        self, nodes: Nodes, rows: Ints, values: Floats, drawn: Ints
    ) -> tuple[Nodes, Floats]:
        """Add the layer in which `rows` go on. Return the next nodes, and what each step costs."""
        thinning = max(len(rows) / (_MOST_A_DEPTH * len(self._matches.deals)), 1)
        if thinning > 1:
            rows = rows[self._rng.random(len(rows)) * thinning < 1]
            nodes.weights[rows] *= thinning
        is_own = nodes.tables.actors[rows] == nodes.positions[rows]
        own, others = rows[is_own], rows[~is_own]
        asked = nodes.take(np.concatenate([own, others]))
        tables, theirs = asked.tables, np.arange(len(own), len(rows))
        ranges = self.ranges.array[asked.rows[tables.rows, tables.actors]]
        met = Decisions.at(tables, asked.weights, ranges)
        policy = self._agent.policies(met.observations, met.masks, self._stage.hands(met.shown))
        if self._rivals:
            policy[len(own) :] = self._rivals(tables.take(theirs), asked.roots[theirs])
        steps = _steps(met, policy, asked.draws[theirs, tables.actors[theirs]])
        kept = met.take(slice(len(own))), policy[: len(own)]
        self._layers.append(_Layer(values, drawn, own, others, *kept, steps.ratios, thinning))
        children = asked.take(steps.decisions)
        likelihoods = policy[steps.decisions, steps.actions] + _TREMBLE
        return children, self._advance(children, steps, ranges[steps.decisions] * likelihoods)

    def _advance(self, nodes: Nodes, steps: _Steps, ranges: Floats) -> Floats:
        """Play each step on a copy of its node, and return what that costs the traverser."""
        tables, rows = nodes.tables, nodes.tables.rows
        actors, paid = tables.actors.copy(), tables.paid[rows, nodes.positions]
        ranges /= ranges.sum(axis=1, keepdims=True)
        nodes.rows[rows, actors] = self.ranges.add(ranges)
        self._met.add(self._stage.met(ranges, tables.drawn))
        tables.act(rows, steps.actions)
        rivals = rows[len(rows) - len(steps.draws) :]
        nodes.draws[rivals, actors[rivals]] = steps.draws
        nodes.weights[:] *= steps.shares
        return np.asarray(tables.paid[rows, nodes.positions] - paid, np.float32)


def _steps(met: Decisions, policy: Floats, draws: Floats) -> _Steps:
    """Try every action of the traversers, and sample one for each rival from its `draws`."""
    own, chances = len(met.masks) - len(draws), np.einsum("nah,nh->na", policy, met.ranges)
    evenly = 1 / met.masks.sum(axis=1, keepdims=True)
    mixed = met.masks * ((1 - _EXPLORATION) * chances + _EXPLORATION * evenly)
    mixed /= mixed.sum(axis=1, keepdims=True)
    (asked, tried), theirs = np.nonzero(met.masks[:own]), np.arange(own, len(chances))
    chosen, draws = _sample(mixed[own:], draws)
    shares = np.append(mixed[asked, tried], np.ones(len(theirs)))
    ratios = (chances[theirs, chosen] / mixed[theirs, chosen]).astype(np.float32)
    return _Steps(np.append(asked, theirs), np.append(tried, chosen), shares, ratios, draws)


def _sample(chances: Floats, draws: Floats) -> tuple[Ints, Floats]:
    """Return the actions that `draws` pick, and what is left of the draws."""
    rows, tops = np.arange(len(draws)), chances.cumsum(axis=1)
    chosen = (tops > draws[:, None] * (1 - 1e-9)).argmax(axis=1)
    return chosen, np.clip(1 - (tops[rows, chosen] - draws) / chances[rows, chosen], 0, 1)


@vector_kernel
def _multiply(factors: Floats, rows: Ints, positions: Ints, out: Floats) -> None:
    """Multiply each row of `out` by the `factors` of the `positions` (bits) in its `rows`."""
    for node in range(len(out)):
        product = out[node]
        for position in range(rows.shape[1]):
            if positions[node] >> position & 1 and rows[node, position] != NO_RANGE:
                factor = factors[rows[node, position]]
                for holding in range(len(product)):
                    product[holding] *= factor[holding]
