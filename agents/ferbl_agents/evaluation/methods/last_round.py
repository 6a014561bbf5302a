"""Searching the rest of one deal for a better response, and scoring it in the real game.

The response is best in the shared-cards model. Its score comes from deals that are drawn from the
true posterior by a Metropolis chain. The chain starts from the cards that were really dealt, which
are themselves such a draw, so the score is unbiased however slowly it mixes.
"""

from typing import NamedTuple

import numpy as np

from ferbl_agents.evaluation.leaks import Mistake, mistakes_in
from ferbl_agents.tree.hand_classes import hand_classes, pair_numbers
from ferbl_agents.tree.match_tree import DealStart
from ferbl_agents.tree.sequence_form import best_response, reach_of
from ferbl_agents.tree.shared_cards import SharedCards
from ferbl_agents.tree.subgame import Question, Subgame, last_payoffs, showdown, unit_payoffs
from ferbl_env.arrays import Floats, Ints
from ferbl_env.cards import HAND_SIZE, NUM_PAIRS, deck
from ferbl_env.core import Batch, pair_of
from ferbl_env.jit import inline, unsigned, vector_kernel

_DEALS, _MOVES_A_DEAL = 600, 16


class _Chain(NamedTuple):
    """The cards that can change places: the live positions' hidden ones, and then the unseen."""

    pool: Ints
    live: Ints  # the positions
    shown: Ints  # [live]: the number of the face-up pair; empty without face-up cards
    lookup: Ints  # [positions or 1, pair, pair]: the holding that two pairs make
    ranges: Floats
    strengths: Ints  # [positions or 1, H]: the level of each holding
    holdings: Ints  # [positions]: as the pool now stands
    levels: Ints  # [positions]: of those holdings
    draws: Floats  # [moves, 3]


def search(
    table: Batch, subgame: Subgame, position: int, model: SharedCards, rng: np.random.Generator
) -> tuple[float, list[Mistake]]:
    """Return what a position gains by searching from here, and the mistakes that it then avoids.

    Whatever stays in the pot must be the episode's last.
    """
    tree = subgame.tree
    payoffs, rows = last_payoffs(tree, position), tree.rows[position]
    values, own = model.values(subgame, position, payoffs), subgame.reach[rows][:, subgame.columns]
    choices = best_response(tree.own_decisions[position], values)
    response = reach_of(tree.own_decisions[position], choices, np.empty(values.shape))
    gain = gain_of(table, subgame, position, response, rng)

    chances = model.values(subgame, position, unit_payoffs(tree))
    total = max((chances * own).sum(axis=0) @ subgame.ranges[position], 1e-300)
    return gain, mistakes_in(subgame, DealStart.of(table), position, values, 1 / total)


def gain_of(
    table: Batch, subgame: Subgame, position: int, reach: Floats, rng: np.random.Generator
) -> float:
    """Return what a position gains if it plays on by `reach` [its sequences, H] instead."""
    change = reach - subgame.reach[subgame.tree.rows[position]][:, subgame.columns]
    question = Question.of(subgame, position, last_payoffs(subgame.tree, position))
    return _mean_gain(_chain(table, subgame, rng), question, change)


def _chain(table: Batch, subgame: Subgame, rng: np.random.Generator) -> _Chain:
    rules, cards = table.rules, table.cards[0].tolist()
    live = table.live_positions(0)
    held = [cards[at][: 2 + 2 * (table.drawn[0] >> at & 1)] for at in range(rules.players)]
    hidden = [card for at in live for card in cards[at] if card not in table.face_up[0, at]]
    unseen = sorted(set(deck(rules.ranks, rules.suits)).difference(*held))
    lookup = hand_classes(rules).class_of_pairs[None]
    shown: Ints = np.zeros(0, np.int64)
    if rules.face_up:
        shown = pair_numbers(table.face_up[0, live])
        lookup = np.zeros((rules.players, NUM_PAIRS, NUM_PAIRS), np.uint16)
        for position, up in zip(live, shown, strict=True):
            pairs = pair_numbers(subgame.holdings.cards[position, :, 2:])
            lookup[position, up, pairs] = np.arange(len(pairs))
    pool, by_holding = np.array(hidden + unseen), (subgame.ranges, subgame.holdings.levels)
    holdings, levels = np.zeros((2, rules.players), np.int64)
    draws = rng.random((_DEALS * _MOVES_A_DEAL, 3))
    return _Chain(pool, np.array(live), shown, lookup, *by_holding, holdings, levels, draws)


@vector_kernel
def _mean_gain(chain: _Chain, question: Question, change: Floats) -> float:
    """`change` [its sequences, H] is the response's reach less the position's own."""
    total, weight = 0.0, _look_up(chain)
    for move in range(len(chain.draws)):
        weight = _move(chain, chain.draws[move], weight)
        if move % _MOVES_A_DEAL == 0:
            _look_up(chain)
            total += _gain(chain, question, change)
    return total / _DEALS


@inline
def _hidden_cards(chain: _Chain) -> int:
    return 2 if len(chain.shown) else HAND_SIZE


@inline
def _look_up(chain: _Chain) -> float:
    """Fill `holdings` from the pool, and return the product of their ranges."""
    weight, size = 1.0, _hidden_cards(chain)
    for index in range(len(chain.live)):
        position, cards = chain.live[index], chain.pool[size * index :]
        other = chain.shown[index] if len(chain.shown) else pair_of(cards[2], cards[3])
        entry = min(position, len(chain.lookup) - 1)
        chain.holdings[position] = chain.lookup[entry, other, pair_of(cards[0], cards[1])]
        weight *= chain.ranges[position, chain.holdings[position]]
    return weight


@inline
def _move(chain: _Chain, draws: Floats, weight: float) -> float:
    """Offer to swap a hidden card with any in the pool, and return the weight afterwards."""
    pool, (first, second, chance) = chain.pool, draws
    one, other = int(first * _hidden_cards(chain) * len(chain.live)), int(second * len(pool))
    pool[one], pool[other] = pool[other], pool[one]
    offered = _look_up(chain)
    if chance * weight < offered:
        return offered
    pool[one], pool[other] = pool[other], pool[one]
    return weight


@inline
def _gain(chain: _Chain, question: Question, change: Floats) -> float:
    total, own, payoffs, levels = 0.0, question.position, question.payoffs, chain.levels
    for position in chain.live:
        entry = min(position, len(chain.strengths) - 1)
        levels[position] = chain.strengths[entry, chain.holdings[position]]
    for number in range(len(question.terminals)):
        sequences = question.terminals[number].sequences
        chance = change[sequences[own] - question.first_rows[own], chain.holdings[own]]
        for rival in chain.live:
            if chance and rival != own:
                column = unsigned(question.columns[chain.holdings[rival]])
                chance *= question.reach[sequences[rival], column]
        total += chance * payoffs.sure[number]
        if chance and payoffs.pots[number]:
            bar, losing, tying, winning = showdown(question, number, levels)
            won = losing if levels[own] < bar else tying if levels[own] == bar else winning
            total += chance * won
    return total
