"""What the ends of the tree pay, as a sum of terms that sweeps over hands can compute.

A term is an amount times the rivals' reach over the hands that stand in a given relation to the
seat's own. "I win the pot" is one term; "I paid 3" is another, over any hands.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ferbl_agents.tree.public_tree import Tree
from ferbl_env.arrays import Array
from ferbl_env.core import CARRIED, SHOWDOWN, Batch
from ferbl_env.rules import Rules

# The relation of a rival's hand to the seat's own.
ANY, BELOW, AT_MOST = range(3)
NO_LEVEL = -1
MAX_RIVALS = 2

TERM = np.dtype(
    [
        ("seat", np.int64),
        ("own", np.int64),  # sequences
        ("rivals", np.int64, (MAX_RIVALS,)),
        ("relations", np.int64, (MAX_RIVALS,)),
        ("tie_level", np.int64),  # if set, only rivals' hands of this level count
        ("own_below", np.int64),  # only own hands below this level count
        ("amount", np.float64),
    ]
)


class _Part(NamedTuple):
    amount: float
    relations: tuple[int, ...]
    tie_level: int = NO_LEVEL
    own_must_lose: bool = False


def payoff_terms(tree: Tree, levels: list[int]) -> Array:
    """TERM records for all seats and ends, where hands have these `levels`."""
    rules, terms = tree.rules, []
    for end, sequences in enumerate(tree.end_sequences.tolist()):
        for seat in range(rules.players):
            rivals = [sequence for other, sequence in enumerate(sequences) if other != seat]
            padding = [ANY] * (MAX_RIVALS - len(rivals))
            for part in _parts(tree.ends, end, seat, levels):
                own_below = part.tie_level if part.own_must_lose else levels[-1] + 1
                relations = [*part.relations, *padding]
                if part.amount:
                    head = (seat, sequences[seat], rivals + padding, relations)
                    terms.append((*head, part.tie_level, own_below, part.amount))
    return np.array(terms, TERM)


def _parts(ends: Batch, end: int, seat: int, levels: list[int]) -> Iterator[_Part]:
    rules = ends.rules
    pot, others = int(ends.pots[end]), [other for other in range(rules.players) if other != seat]
    live = [bool(ends.live[end] >> position & 1) for position in range(rules.players)]
    certain = -float(ends.paid[end, seat])
    if ends.outcomes[end] == CARRIED:
        certain += pot / rules.players
    elif ends.outcomes[end] != SHOWDOWN:
        certain += pot * live[seat]
    yield _Part(certain, (ANY,) * len(others))

    if ends.outcomes[end] != SHOWDOWN:
        return
    if rules.ties == "split":
        yield from _split_parts(rules, pot, live[seat], [live[other] for other in others], levels)
    elif live[seat]:
        to_beat = [BELOW if other < seat else AT_MOST for other in range(rules.players)]
        yield _Part(pot, tuple(to_beat[other] if live[other] else ANY for other in others))


def _split_parts(
    rules: Rules, pot: int, is_live: bool, rivals_live: list[bool], levels: list[int]
) -> Iterator[_Part]:
    def odd_visos(winners: int) -> float:
        """Every seat's share of what a split leaves in the pot."""
        return pot % winners / rules.players

    def prize(winners: int) -> float:
        return pot // winners + odd_visos(winners)

    if is_live:
        # "Equal" is AT_MOST less BELOW. Multiplying that out gives an alternating sum of prizes.
        choices = [(BELOW, AT_MOST) if live else (ANY,) for live in rivals_live]
        for relations in itertools.product(*choices):
            ties = 1 + relations.count(AT_MOST)
            signs = itertools.product((0, 1), repeat=relations.count(BELOW))
            yield _Part(sum((-1) ** sum(s) * prize(ties + sum(s)) for s in signs), relations)
    if rivals_live == [True, True]:
        # When both rivals tie for the pot, the loser still gets its share of the odd viso.
        for level in levels:
            yield _Part(odd_visos(2), (ANY, ANY), level, is_live)
