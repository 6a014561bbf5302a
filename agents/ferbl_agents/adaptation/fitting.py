"""The fitted type: a seat's own moves, counted by group and bucket, on top of the likely types.

Most hands are never shown, so the counts are expected ones. Each deal takes one more step of
expectation maximisation over the rounds that are kept.
"""

import numpy as np

from ferbl_agents.adaptation.situations import BUCKETS, GROUP_OF, GROUPS, MOVES, MOVES_SEEN
from ferbl_env.arrays import Array, Floats
from ferbl_env.core import State, clear, has
from ferbl_env.jit import helper, inline

# `buckets` are the chances of the hand before these moves are taken into account.
ROUND_SEEN = np.dtype([("seen", MOVES_SEEN), ("buckets", np.float32, (BUCKETS,))], align=True)

_FADING = 0.993  # a round's weight, against that of the next
_BASE_MOVES = 1.5  # as how many moves the base counts, for each bucket
_BLIND_SHARE = 0.5  # of the base; the likely types are the rest
_NEARNESS = np.exp(-0.5 * (np.subtract.outer(*2 * [np.arange(BUCKETS)]) / 1.5) ** 2).astype(
    np.float32
)


@helper
def weigh_by_fit(seen: State, fitted: Floats, chances: Floats) -> None:
    """Multiply `chances` [buckets] by those of making the moves `seen`."""
    for number in range(seen.count):
        table, moves = fitted[GROUP_OF[seen.situations[number]]], seen.moves[number]
        for bucket in range(BUCKETS):
            chances[bucket] *= chance_of(table, moves, bucket)


@inline
def chance_of(table: Floats, moves: int, bucket: int) -> float:
    """Return the chance of any of `moves` in a table [moves, buckets]."""
    chance = np.float32(0)
    for move in range(MOVES):
        chance += np.float32(has(moves, move)) * table[move, bucket]
    return chance  # type: ignore[return-value]


@helper
def refit(
    kept: Array, rounds: int, bases: Floats, counts: Floats, hand: Floats, fitted: Floats
) -> None:
    """Improve `fitted` [groups, moves, buckets] by the latest of so many `rounds`, in a ring."""
    clear(counts.flat)
    weight = 1.0
    for age in range(min(rounds, len(kept))):
        _count(kept[(rounds - 1 - age) % len(kept)], weight, fitted, hand, counts)
        weight *= _FADING
    for group in range(GROUPS):
        _smooth(counts[group], bases[group], fitted[group])


@inline
def _count(record: State, weight: float, fitted: Floats, hand: Floats, counts: Floats) -> None:
    seen, total = record.seen, 1e-30
    for bucket in range(BUCKETS):
        hand[bucket] = record.buckets[bucket]
    weigh_by_fit(seen, fitted, hand)
    for bucket in range(BUCKETS):
        total += hand[bucket]
    for number in range(seen.count):
        group, moves = GROUP_OF[seen.situations[number]], seen.moves[number]
        table, scale = fitted[group], np.float32(weight / total)
        for move in range(MOVES):
            if has(moves, move):
                for bucket in range(BUCKETS):
                    share = table[move, bucket] / chance_of(table, moves, bucket)
                    counts[group, move, bucket] += scale * hand[bucket] * share


@inline
def _smooth(counts: Floats, base: Floats, out: Floats) -> None:
    """Turn one group's counts into chances. A bucket leans on its neighbours, and on the base."""
    every = 1.0 + counts.sum()
    for move in range(MOVES):
        blind = (base[move].sum() / BUCKETS + counts[move].sum()) / every
        for bucket in range(BUCKETS):
            expected = _BLIND_SHARE * blind + (1 - _BLIND_SHARE) * base[move, bucket]
            out[move, bucket] = _BASE_MOVES * expected + 1e-3
        for other in range(BUCKETS):
            for bucket in range(BUCKETS):
                out[move, bucket] += _NEARNESS[other, bucket] * counts[move, other]
    for bucket in range(BUCKETS):
        total = out[:, bucket].sum()
        for move in range(MOVES):
            out[move, bucket] /= total
