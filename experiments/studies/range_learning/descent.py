"""Exploitability descent in the last round, on whole trees.

This follows Lockhart et al. (2019), "Computing approximate equilibria in sequential adversarial
games by exploitability descent". Play against itself circles round an equilibrium, while the sum of
the best responses' values is a loss that can be minimised. Hands are independent levels here, and
ties go to the earliest position.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ferbl_agents.policies.public_features import WIDTH
from ferbl_agents.policies.public_network import PublicNetworkAgent
from ferbl_env.arrays import Floats, Ints
from ferbl_env.core import CARRIED, OVER, Batch, has
from ferbl_env.jit import inline, vector_kernel
from range_learning.decisions import Decisions, decide

_LEAST_REACH = 0.008  # a line that no single seat can bring about more often ends in a showdown
_SOFTNESS = np.float32(0.02)  # the temperature of a best response, in visos
_LEAST_VISITS = 0.01  # so that the regulariser holds where no response goes
_TINY = np.float32(1e-12)

# What it is worth to positions that deals with these numbers leave these pots behind.
Worth = Callable[[Ints, Ints, Ints], Floats]


class Rounds(NamedTuple):
    """Some tables at the start of their last round."""

    tables: Batch
    ranges: Floats  # [n, positions, WIDTH], each with a sum of one
    weights: Floats


class _Nodes(NamedTuple):
    """Parents come before their children, and the children of one parent lie together."""

    parents: Ints  # or -1
    actors: Ints  # or -1 at a leaf
    seats: Ints  # a bit for each position that was live at the root
    live: Ints
    sequences: Ints  # [n, positions]: rows of the reach
    sure: Floats  # [n, positions]: what a leaf pays, whatever the cards are
    pots: Floats  # of a leaf's showdown


class _Sums(NamedTuple):
    """Each array goes by sequence."""

    reach: Floats  # [sequences, WIDTH]
    below: Floats  # [sequences, WIDTH + 1]: the reach of lower levels, and last that of all
    slopes: Floats  # of the loss by the reach, through the leaves that it comes last in


class _Response(NamedTuple):
    """Each array goes by node."""

    values: Floats
    totals: Floats  # that turn a child's odds into its chance
    reach: Floats
    visits: Floats  # how often responses of the other seats lead the actor there


def descend(agent: PublicNetworkAgent, rounds: Rounds, worth: Worth) -> tuple[Decisions, float]:
    """Return the decisions with values that lower the loss, and the rounds' mean NashConv."""
    nodes, reach, decisions, roots = _grow(agent, rounds, worth)
    below = np.hstack([np.zeros_like(reach[:, :1]), reach.cumsum(axis=1)])
    sums, asked = _Sums(reach, below, np.zeros_like(reach)), np.flatnonzero(nodes.actors >= 0)
    values, totals, own_reach = np.empty((3, len(roots), WIDTH), np.float32)
    response = _Response(values, totals, own_reach, np.zeros(len(roots), np.float32))
    losses, scratch = np.zeros(len(rounds.weights)), np.empty(WIDTH, np.float32)
    for position in range(agent.rules.players):
        _respond(nodes, sums, position, response, scratch, losses)
    _subtract_play(nodes, sums, roots, losses)
    first = len(reach) - decisions.masks.sum()
    parents = nodes.sequences[asked, nodes.actors[asked]]
    _back_up(decisions.policy[decisions.masks], parents.repeat(decisions.masks.sum(1)), sums.slopes)
    visits = response.visits[asked] + _LEAST_VISITS
    decisions.values[decisions.masks] = -sums.slopes[first:]
    decisions.values[:] /= visits[:, None, None]
    decisions.weights[:] *= visits
    return decisions, float(np.average(losses, weights=rounds.weights))


def _grow(
    agent: PublicNetworkAgent, rounds: Rounds, worth: Worth
) -> tuple[_Nodes, Floats, Decisions, Ints]:
    """Build the trees. Also return their sequences' reach, their decisions and each node's root."""
    tables, players = rounds.tables, agent.rules.players
    reach, roots = rounds.ranges, tables.rows
    sequences = np.arange(len(tables) * players).reshape(-1, players)
    parents, rows_of_reach = np.full(len(tables), -1), [reach.reshape(-1, WIDTH)]
    layers, met, count = [], [], 0
    while len(tables):
        masses = reach.sum(axis=2)
        goes_on = (tables.phases != OVER) & (masses.prod(1) > _LEAST_REACH * masses.min(1))
        actors, seats = np.where(goes_on, tables.actors, -1), rounds.tables.live[roots]
        payoffs = _payoffs(tables, worth)
        layers.append((parents, actors, seats, tables.live.copy(), sequences, *payoffs, roots))
        rows = np.flatnonzero(goes_on)
        own, mass = reach[rows, actors[rows]], masses[rows, actors[rows]]
        weights, is_late = rounds.weights[roots[rows]] * mass, np.ones(len(rows), np.bool_)
        met.append(decide(agent, tables.take(rows), is_late, weights, own / mass[:, None]))
        asked, actions = np.nonzero(met[-1].masks)
        parents, count, rows = count + rows[asked], count + len(tables), rows[asked]
        tables, reach, sequences, roots = (
            tables.take(rows),
            reach[rows],
            sequences[rows],
            roots[rows],
        )
        sequences[tables.rows, actors[rows]] = sum(map(len, rows_of_reach)) + tables.rows
        rows_of_reach.append(own[asked] * met[-1].policy[asked, actions] + _TINY)
        reach[tables.rows, actors[rows]] = rows_of_reach[-1]
        tables.act(tables.rows, actions)
    *columns, roots = map(np.concatenate, zip(*layers, strict=True))
    return _Nodes(*columns), np.concatenate(rows_of_reach), Decisions.joined(met), roots


def _payoffs(tables: Batch, worth: Worth) -> tuple[Floats, Floats]:
    """Return `sure` and `pots` as if each table were a leaf, where all who are live call."""
    positions = np.arange(tables.rules.players)
    paid, is_live = tables.paid[:, positions], tables.live[:, None] >> positions & 1 == 1
    owed = ((paid * is_live).max(axis=1, keepdims=True) - paid) * is_live
    sure, pots = -(paid + owed).astype(np.float32), (tables.pots + owed.sum(1)).astype(np.float32)
    rows = np.flatnonzero((tables.phases == OVER) & (tables.outcomes == CARRIED))
    for position in positions if len(rows) else ():
        sure[rows, position] += worth(tables.deal_numbers[rows], 0 * rows + position, pots[rows])
    pots[rows] = 0
    return sure, pots


@vector_kernel
def _respond(
    nodes: _Nodes, sums: _Sums, position: int, response: _Response, scratch: Floats, losses: Floats
) -> None:
    """Find a position's soft best response, and add its value and its slopes to the loss."""
    for node in range(len(nodes.parents)):
        response.values[node] = -np.inf if nodes.actors[node] == position else 0
        response.totals[node] = 0
    for node in range(len(nodes.parents) - 1, -1, -1):
        if has(nodes.seats[node], position):
            if nodes.actors[node] < 0:
                _write_leaf(nodes, sums, node, position, response.values[node])
            if nodes.parents[node] >= 0:
                _pass_up(nodes, node, position, response)
    for node in range(len(nodes.parents)):
        parent = nodes.parents[node]
        if has(nodes.seats[node], position) and parent >= 0 and nodes.actors[parent] == position:
            _write_odds(nodes, sums, node, position, response)
    for node in range(len(nodes.parents)):
        if has(nodes.seats[node], position):
            mass = _pass_down(nodes, sums, node, position, response)
            if nodes.parents[node] < 0:
                losses[node] += _dot(response.reach[node], response.values[node])
            if nodes.actors[node] < 0:
                _add_slopes(nodes, sums, node, position, response.reach[node], scratch)
            elif nodes.actors[node] != position:
                others = _mass_without(nodes, sums, node, position, nodes.actors[node])
                response.visits[node] += mass * others


@inline
def _dot(one: Floats, other: Floats) -> np.float32:
    total = np.float32(0)
    for level in range(WIDTH):
        total += one[level] * other[level]
    return total


@inline
def _mass_without(nodes: _Nodes, sums: _Sums, node: int, one: int, other: int) -> np.float32:
    """Return the chance that all but two positions play toward a node."""
    mass = np.float32(1)
    for position in range(nodes.sequences.shape[1]):
        if position != one and position != other:
            mass *= sums.below[nodes.sequences[node, position], WIDTH]
    return mass


@inline
def _write_wins(
    nodes: _Nodes, sums: _Sums, node: int, position: int, skipped: int, out: Floats
) -> None:
    """Write the pot times the reach of the losing hands of all rivals but one."""
    out[:] = nodes.pots[node] * has(nodes.live[node], position)
    for rival in range(nodes.sequences.shape[1]):
        if rival != position and rival != skipped and has(nodes.seats[node], rival):
            below = sums.below[nodes.sequences[node, rival]]
            if has(nodes.live[node], rival):
                beaten = below[int(rival > position) :]
                for level in range(WIDTH):
                    out[level] *= beaten[level]
            else:
                for level in range(WIDTH):
                    out[level] *= below[WIDTH]


@inline
def _write_leaf(nodes: _Nodes, sums: _Sums, node: int, position: int, out: Floats) -> None:
    _write_wins(nodes, sums, node, position, position, out)
    sure = nodes.sure[node, position] * _mass_without(nodes, sums, node, position, position)
    for level in range(WIDTH):
        out[level] += sure


@inline
def _pass_up(nodes: _Nodes, node: int, position: int, response: _Response) -> None:
    own, above = response.values[node], response.values[nodes.parents[node]]
    if nodes.actors[nodes.parents[node]] == position:
        for level in range(WIDTH):
            above[level] = max(above[level], own[level])
    else:
        for level in range(WIDTH):
            above[level] += own[level]


@inline
def _write_odds(nodes: _Nodes, sums: _Sums, node: int, position: int, response: _Response) -> None:
    """Keep in `reach` the odds of the action that leads to a node, which fall with its cost."""
    parent = nodes.parents[node]
    scale = np.float32(1) / (_SOFTNESS * _mass_without(nodes, sums, parent, position, position))
    own, best, odds = response.values[node], response.values[parent], response.reach[node]
    for level in range(WIDTH):
        root = max(
            np.float32(1) + (own[level] - best[level]) * scale / np.float32(4), np.float32(0)
        )
        odds[level] = (root * root) * (root * root)  # near the exponential, and much quicker
        response.totals[parent, level] += odds[level]


@inline
def _pass_down(
    nodes: _Nodes, sums: _Sums, node: int, position: int, response: _Response
) -> np.float32:
    """Write the response's reach at a node, and return its sum."""
    parent, reach, mass = nodes.parents[node], response.reach[node], np.float32(0)
    above = sums.reach[nodes.sequences[node, position]] if parent < 0 else response.reach[parent]
    if parent >= 0 and nodes.actors[parent] == position:
        for level in range(WIDTH):
            reach[level] *= above[level] / response.totals[parent, level]
    else:
        for level in range(WIDTH):
            reach[level] = above[level]
    for level in range(WIDTH):
        mass += reach[level]
    return mass


@inline
def _add_slopes(
    nodes: _Nodes, sums: _Sums, node: int, position: int, reach: Floats, wins: Floats
) -> None:
    """Add how a response's value at a leaf changes with each rival's reach."""
    mass = reach.sum()
    for rival in range(nodes.sequences.shape[1] if mass > _TINY else 0):
        if rival == position or not has(nodes.seats[node], rival):
            continue
        _write_wins(nodes, sums, node, position, rival, wins)
        slopes = sums.slopes[nodes.sequences[node, rival]]
        slope = mass * nodes.sure[node, position]
        slope *= _mass_without(nodes, sums, node, position, rival)
        if not has(nodes.live[node], rival):
            slopes += slope + _dot(reach, wins)
            continue
        for level in range(WIDTH - 1, -1, -1):
            won = reach[level] * wins[level]
            slopes[level] += slope + won * (rival > position)
            slope += won


@vector_kernel
def _subtract_play(nodes: _Nodes, sums: _Sums, roots: Ints, losses: Floats) -> None:
    """Take from the loss what the seats win together as they play, which no cards change."""
    for node in range(len(roots)):
        if nodes.actors[node] >= 0:
            continue
        total = nodes.pots[node]
        for position in range(nodes.sequences.shape[1]):
            total += nodes.sure[node, position] * has(nodes.seats[node], position)
        losses[roots[node]] -= total * _mass_without(nodes, sums, node, -1, -1)
        for position in range(nodes.sequences.shape[1]):
            slopes = sums.slopes[nodes.sequences[node, position]]
            slopes -= total * _mass_without(nodes, sums, node, position, position)


@vector_kernel
def _back_up(policy: Floats, parents: Ints, slopes: Floats) -> None:
    """Add to each sequence's slope those that follow it. The last rows go beside `policy`."""
    first = len(slopes) - len(policy)
    for row in range(len(policy) - 1, -1, -1):
        above, own = slopes[parents[row]], slopes[first + row]
        for level in range(WIDTH):
            above[level] += policy[row, level] * own[level]
