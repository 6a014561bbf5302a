"""The seatings of duplicate blocks.

In a block every agent sits in every seat equally often, and with each seating come all its
rotations round the table. Over many blocks, every possible seating is equally likely.

A block comes in waves of as many seatings as there are agents. In a wave each agent takes each
seat once, so a process that plays one seat of one wave never meets the same cards twice.
"""

import functools
import itertools
import math
import random

import numpy as np

from ferbl_env.arrays import Ints
from ferbl_env.core import NOBODY

MIXED, PAIRS = FORMATS = ("mixed", "pairs")
FEW = 120  # up to this many seatings, a block holds them all
_PATIENCE = 400  # tries for each neighbouring pair, before a larger set is sought


def block_size(agents: int, seats: int, form: str = MIXED) -> int:
    """Return the number of seatings in a block."""
    return len(_design(agents, seats, form))


def draw_blocks(
    agents: int, seats: int, blocks: int, rng: np.random.Generator, form: str = MIXED
) -> Ints:
    """Draw which agent sits where, as [blocks, seatings, seats].

    With fewer agents than seats, each agent takes as nearly the same number of seats as can be.
    """
    design = _design(agents, seats, form)
    designs = np.broadcast_to(design, (blocks, *design.shape))
    if form == MIXED and agents < seats and not _is_complete(agents, seats):
        # How far apart an agent's own seats lie matters too, so that is drawn as well.
        tables = rng.permuted(np.tile(design[0], (blocks, 1)), axis=1)
        designs = _develop(tables[:, None], agents)
    places = rng.permuted(np.tile(np.arange(agents), (blocks, 1)), axis=1)
    return places[np.arange(blocks)[:, None, None], designs]


def rivals(lineups: Ints, form: str) -> Ints:
    """Return against whom each seat counts in the cross-table [tables, seats], or NOBODY.

    That is the agent in the next seat. In pairs, only the agent alone at a table counts, against
    the agent in all the other seats.
    """
    following = np.roll(lineups, -1, axis=1)
    if form == MIXED or lineups.shape[1] == 2:
        return following
    is_alone = (lineups != following) & (lineups != np.roll(lineups, 1, axis=1))
    return np.where(is_alone, following, NOBODY)


@functools.lru_cache(maxsize=32)
def _design(agents: int, seats: int, form: str) -> Ints:
    if form == PAIRS and seats > 2:
        others = np.arange(1, agents)[:, None, None]
        return _waves((others * (1 - np.eye(seats, dtype=np.int64))).reshape(-1, seats), agents)
    if _is_complete(agents, seats):
        seatings = np.array(_all_seatings(agents, seats))
        return _waves(seatings[seatings[:, 0] == 0], agents)
    if agents < seats:
        return _develop(np.arange(seats)[None] % agents, agents)
    return _develop(np.array(_balanced_tables(agents, seats)), agents)


def _develop(tables: Ints, agents: int) -> Ints:
    """Return the wave of each table in each rotation, as [..., tables, seats]."""
    waves = _waves(tables, agents)
    return np.concatenate([np.roll(waves, turn, -1) for turn in range(tables.shape[-1])], axis=-2)


def _waves(tables: Ints, agents: int) -> Ints:
    """Return each table with every shift of its agents' numbers, modulo `agents`."""
    *blocks, _, seats = tables.shape
    shifted = tables[..., None, :] + np.arange(agents)[:, None]
    return np.asarray(shifted.reshape(*blocks, -1, seats) % agents)


def _is_complete(agents: int, seats: int) -> bool:
    return seats == 2 or _count_all(agents, seats) <= FEW


def _count_all(agents: int, seats: int) -> int:
    each, extra = divmod(seats, agents)
    orders: int = math.factorial(seats) // math.factorial(each) ** agents // (each + 1) ** extra
    return math.comb(agents, extra) * orders


def _all_seatings(agents: int, seats: int) -> list[tuple[int, ...]]:
    each, extra = divmod(seats, agents)
    tables = (
        (*range(agents),) * each + favoured
        for favoured in itertools.combinations(range(agents), extra)
    )
    return sorted({order for table in tables for order in itertools.permutations(table)})


def _balanced_tables(agents: int, seats: int) -> list[list[int]]:
    """Return a few tables whose steps between neighbours take each size equally often.

    Developed, they make each agent the next neighbour of each other equally often.
    """
    rng, count = random.Random(0), (agents - 1) // math.gcd(agents - 1, seats)
    # A table's steps add up to whole turns of the clock, so each size cannot come an odd number
    # of times when half a turn is among them.
    count *= 2 if agents % 2 == 0 and count * seats // (agents - 1) % 2 else 1
    for multiple in itertools.count(1):
        if tables := _search(agents, seats, count * multiple, rng):
            return tables
    raise AssertionError


def _search(agents: int, seats: int, count: int, rng: random.Random) -> list[list[int]] | None:
    """Swap agents until the steps are balanced. A row lists its table first, then who sits out."""
    rows = [rng.sample(range(agents), agents) for _ in range(count)]
    steps = _Steps(agents, seats)
    for row in rows:
        steps.tally(row, 1)
    for _ in range(_PATIENCE * count * seats):
        if not (before := steps.imbalance()):
            return [row[:seats] for row in rows]
        row, seat, other = rng.choice(rows), rng.randrange(seats), rng.randrange(agents)
        if agents > seats and rng.random() < 0.9:  # aim at the rarest step
            other = row.index((row[(seat - 1) % seats] + steps.rare(rng)) % agents)
        steps.swap(row, seat, other)
        if steps.imbalance() > before and rng.random() > 0.02 / agents:
            steps.swap(row, seat, other)
    return None


class _Steps:
    """Counts how often each difference between neighbours' numbers occurs."""

    def __init__(self, agents: int, seats: int) -> None:
        self._agents, self._seats = agents, seats
        self._counts = [0] * agents
        self._total = self._squares = 0

    def imbalance(self) -> int:
        return (self._agents - 1) * self._squares - self._total**2

    def rare(self, rng: random.Random) -> int:
        start = rng.randrange(1, self._agents)
        sizes = itertools.chain(range(start, self._agents), range(1, start))
        return next(s for s in sizes if self._counts[s] * (self._agents - 1) < self._total)

    def swap(self, row: list[int], one: int, other: int) -> None:
        self.tally(row, -1)
        row[one], row[other] = row[other], row[one]
        self.tally(row, 1)

    def tally(self, row: list[int], change: int) -> None:
        for seat in range(self._seats):
            step = (row[(seat + 1) % self._seats] - row[seat]) % self._agents
            self._squares += 2 * self._counts[step] * change + 1
            self._counts[step] += change
            self._total += change
