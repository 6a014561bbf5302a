"""Exact terminal values at three seats, where the two rivals must not share cards either.

A terminal pays a sum of terms. A term is an amount times the rivals' reach over the hands that
stand in given relations to one's own: "I win the pot" is one, and "I paid 3" is another.
"""

import collections
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ferbl_agents.tree.hand_classes import hand_classes
from ferbl_agents.tree.holdings import Holdings
from ferbl_agents.tree.products import Products, two_rival_products
from ferbl_agents.tree.shared_cards import SharedCards
from ferbl_agents.tree.simd import WIDTH, load, spread, store, vector_table, zeros_for
from ferbl_agents.tree.subgame import Payoffs, Subgame, TerminalValues
from ferbl_agents.tree.sweeps import ANY, AT_MOST, BELOW, RELATIONS, Sweep, admit, level_bound
from ferbl_env.arrays import Floats, Ints
from ferbl_env.cards import HAND_SIZE
from ferbl_env.jit import inline, vector_kernel
from ferbl_env.rules import Rules

_NOT_YET = -1


class _Term(NamedTuple):
    amount: float
    relations: tuple[int, ...]
    tie_level: int | None = None  # if set, only the rivals' hands of this level count
    must_lose: bool = False  # and only own hands below it


class _Block(NamedTuple):
    """The working memory for WIDTH terms, each of which has a lane."""

    reach: Floats  # [rivals, relations, C, WIDTH]: 0 in the lanes of terms with other relations
    admitted: Ints  # [rivals, relations]: how many hands are in the tables
    tables: Floats  # [rivals, set classes, WIDTH]
    parts: Floats  # [set classes, WIDTH]: what each subset adds to a hand's sum
    stamps: Ints  # [set classes]: how full the tables were when each part was computed
    sums: Floats  # [C, WIDTH]


class TwoRivals:
    """Values subgames of hand classes, in 64 bits."""

    def __init__(self, rules: Rules) -> None:
        self._classes = classes = hand_classes(rules)
        self._products = two_rival_products(classes)
        # The second rival's hand misses eight cards, where its weights allow for four.
        beside = [math.comb(classes.deck_size - HAND_SIZE * hands, HAND_SIZE) for hands in (1, 2)]
        self._chances = classes.hand_chances * beside[0] / beside[1]

    def values(self, subgame: Subgame, position: int, payoffs: Payoffs) -> Floats:
        """Return `TerminalValues.values`."""
        tree, levels = subgame.tree, self._classes.levels
        rivals, own = [other for other in range(3) if other != position], tree.rows[position]
        reached, alike = subgame.reach.max(axis=1) > 0, collections.defaultdict(list)
        for number, rows in enumerate(tree.terminals["sequences"]):
            for term in _terms(subgame, position, payoffs, number):
                if term.amount and reached[rows[rivals]].all():
                    alike[term.relations].append((rows, term))

        values = np.zeros((own.stop - own.start, len(levels)))
        # The first block is the short one, since the terms that ignore levels are first and cheap.
        terms = list(itertools.chain(*alike.values()))
        for stop in range(len(terms), 0, -WIDTH)[::-1]:
            some = terms[max(stop - WIDTH, 0) : stop]
            block = _new_block(subgame, rivals, some)
            _sum_both(subgame.holdings, self._products, subgame.ranges[rivals], block)
            for (rows, term), column in zip(some, block.sums.T, strict=False):
                counts = levels < (term.tie_level or 0) if term.must_lose else 1
                values[rows[position] - own.start] += term.amount * counts * column
        values *= self._chances
        return values


def exact_terminal_values(rules: Rules) -> TerminalValues:
    """Return exact values for two seats or three."""
    return SharedCards() if rules.players == 2 else TwoRivals(rules)


def _terms(subgame: Subgame, position: int, payoffs: Payoffs, number: int) -> Iterator[_Term]:
    yield _Term(payoffs.sure[number], (ANY, ANY))
    if not (pot := int(payoffs.pots[number])):
        return
    live = [bool(subgame.tree.terminals["live"][number] >> other & 1) for other in range(3)]
    rivals = [other for other in range(3) if other != position]
    if subgame.tree.rules.ties == "first":
        to_beat = [BELOW if other < position else AT_MOST for other in range(3)]
        yield _Term(pot, tuple(to_beat[rival] if live[rival] else ANY for rival in rivals))
        return

    def prize(winners: int) -> float:
        return float(pot // winners + payoffs.remainders[pot % winners])

    if live[position]:
        # "Equal" is AT_MOST less BELOW. Multiplying that out gives an alternating sum of prizes.
        for relations in itertools.product(
            *[(BELOW, AT_MOST) if live[r] else (ANY,) for r in rivals]
        ):
            ties = 1 + relations.count(AT_MOST)
            signs = itertools.product((0, 1), repeat=relations.count(BELOW))
            yield _Term(sum((-1) ** sum(s) * prize(ties + sum(s)) for s in signs), relations)
    if pot % 2 and all(live[rival] for rival in rivals):
        # When both rivals tie for the pot, the odd viso that stays is worth something to the loser.
        for level in np.unique(subgame.holdings.levels).tolist():
            yield _Term(payoffs.remainders[1], (ANY, ANY), level, live[position])


def _new_block(subgame: Subgame, rivals: list[int], terms: list[tuple[Ints, _Term]]) -> _Block:
    levels, sets, columns = subgame.holdings.levels[0], len(subgame.holdings.signs), subgame.columns
    reach = np.zeros((2, len(RELATIONS), len(levels), WIDTH))
    admitted = np.full(reach.shape[:2], len(levels))  # so that an unused relation admits none
    for lane, (rows, term) in enumerate(terms):
        counts = 1 if term.tie_level is None else levels == term.tie_level
        for side, relation in enumerate(term.relations):
            reach[side, relation, :, lane] = subgame.reach[rows[rivals[side]]][columns] * counts
            admitted[side, relation] = 0
    tables = vector_table(3 * sets, np.float64).reshape(3, sets, WIDTH)
    sums = np.empty((len(levels), WIDTH))
    return _Block(reach, admitted, tables[:2], tables[2], np.full(sets, _NOT_YET), sums)


@vector_kernel
def _sum_both(holdings: Holdings, products: Products, ranges: Floats, block: _Block) -> None:
    """Sum the reach over pairs of hands that miss one's own and each other, into `block.sums`."""
    for hand in range(ranges.shape[1]):
        filled = _admit_both(holdings, ranges, holdings.levels[0, hand], block)
        total = zeros_for(block.parts)
        for subset in holdings.subsets[0, hand]:
            if block.stamps[subset] != filled:
                block.stamps[subset] = filled
                _compute_part(products, subset, block)
            total = total + load(block.parts, subset)
        store(block.sums, hand, total)


@inline
def _admit_both(holdings: Holdings, ranges: Floats, level: int, block: _Block) -> int:
    """Bring the tables up to one's own `level`, and return how full they are."""
    filled, admitted = 0, block.admitted
    for side in range(2):
        for relation in range(admitted.shape[1]):
            sweep = Sweep(block.reach[side, relation], block.tables[side], block.sums)
            before, bound = admitted[side, relation], level_bound(level, relation)
            admitted[side, relation] = admit(sweep, holdings, 0, ranges[side], before, bound)
            filled += admitted[side, relation]
    return filled


@inline
def _compute_part(products: Products, subset: int, block: _Block) -> None:
    one, other, part = block.tables[0], block.tables[1], zeros_for(block.parts)
    for index in range(products.starts[subset], products.starts[subset + 1]):
        weighted = load(one, products.rows[index, 0]) * spread(products.weights[index])
        part = part + weighted * load(other, products.rows[index, 1])
    store(block.parts, subset, part)
