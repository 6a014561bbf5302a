"""What `adaptive` believes of a seat, and how a finished deal changes that.

It weighs the types by Bayes' rule. Beside them stands one more type, the *fitted* one, which is
made for this seat from counts of its moves. So a rival need not be like any type to be learnt.
After each deal a little weight returns to the prior, so that a rival who changes is noticed.
"""

from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from ferbl_agents.adaptation.fitting import ROUND_SEEN, refit, weigh_by_fit
from ferbl_agents.adaptation.prior import HABITS, MEMBERS, Prior
from ferbl_agents.adaptation.situations import (
    BUCKETS,
    EARLY,
    GROUP_OF,
    GROUPS,
    HIGH,
    LATE,
    LOW,
    MOVES,
    MOVES_SEEN,
    POSITIONS,
    face_up_cards,
    replay,
    shown_pair,
    write_buckets,
)
from ferbl_agents.policies.observations import PAIR_MASKS
from ferbl_env.arrays import Array, Bools, Floats
from ferbl_env.core import (
    MAX_LEVELS,
    NO_PAIR,
    SHOWDOWN,
    STATE,
    Config,
    State,
    clear,
    has,
    pair_of,
    seat_of,
)
from ferbl_env.jit import helper, inline, kernel
from ferbl_env.rules import CALL, FACE_UP_PAIRS, PASS, Rules

FITTED = 1 + len(MEMBERS)  # its number among the types
_FITTED_CHANCE = 0.05
_CHANGING = 0.01  # the chance that a rival starts to play as another type, for each deal
_DRAWS = 24  # of types, whose mean stands for that of all
_KEPT_ROUNDS = 200

BELIEF = np.dtype(
    [
        ("chances", np.float32, (FITTED + 1,)),
        ("likely", np.int16, (_DRAWS,)),  # types other than the fitted one, drawn by their chances
        ("habits", np.float32, (HABITS,)),
        ("fitted", np.float32, (GROUPS, MOVES, BUCKETS)),
        ("usual", np.int16, (GROUPS,)),  # the situation of each group that was seen last
        ("rounds", np.int32),  # that have been kept so far
    ],
    align=True,
)


_SCRATCH = np.dtype(
    [
        ("table", STATE),
        ("seen", MOVES_SEEN, (POSITIONS, 2)),  # by round
        ("reach", np.float32, (2, BUCKETS, FITTED + 1)),  # the chance of a round's moves, by type
        ("fitted_reach", np.float32, (2, BUCKETS)),
        ("likelihoods", np.float32, (FITTED + 1,)),
        ("later", np.float32, (FITTED + 1,)),  # the same, for the moves on four cards
        ("joint", np.float32, (BUCKETS, BUCKETS)),  # of two cards and of four
        ("levels", np.float32, (MAX_LEVELS,)),
        ("buckets", np.int64, (MAX_LEVELS,)),
        ("row", np.float32, (BUCKETS,)),
        ("bases", np.float32, (GROUPS, MOVES, BUCKETS)),
        ("counts", np.float32, (GROUPS, MOVES, BUCKETS)),
    ],
    align=True,
)
Scratch: TypeAlias = Any
SCRATCH: Scratch = np.zeros(1, _SCRATCH)[0]  # one serves all threads, since `learn` holds the GIL


class Beliefs(NamedTuple):
    """These rest on what the whole table saw, so all of a table's seats can share them."""

    seats: Array  # [tables, seats] of BELIEF
    kept: Array  # [tables, seats, rounds] of ROUND_SEEN: the latest ones, in a ring

    @classmethod
    def at_first(cls, rules: Rules, prior: Prior, tables: int) -> Self:
        first = np.zeros(1, BELIEF)
        first["chances"] = np.append(prior.chances * (1 - _FITTED_CHANCE), _FITTED_CHANCE)
        first["habits"] = 1 / HABITS
        first["likely"][0, _DRAWS // 2 :] = MEMBERS[1 : 1 + _DRAWS // 2]
        first["usual"] = [np.flatnonzero(group == GROUP_OF)[-1] for group in range(GROUPS)]
        first["fitted"] = prior.chances @ prior.types[first["usual"][0]]
        ring = np.zeros((tables, rules.players, min(2 * rules.deals, _KEPT_ROUNDS)), ROUND_SEEN)
        return cls(np.tile(first, (tables, rules.players)), ring)


@kernel
def learn(
    configs: Array, prior: Prior, ends: Array, watched: Bools, beliefs: Beliefs, scratch: Scratch
) -> None:
    """Update the beliefs about the `watched` seats [tables, seats] from each table's last deal."""
    config = configs[0]
    for row in range(len(ends)):
        end, table = ends[row], scratch.table
        replay(config, end, table, scratch.seen)
        for position in range(config.players):
            seat, seen = seat_of(config, end, position), scratch.seen[position]
            if watched[row, seat] and seen[EARLY].count + seen[LATE].count:
                belief, kept = beliefs.seats[row, seat], beliefs.kept[row, seat]
                _write_joint(config, prior, end, table.drawn, position, belief, scratch)
                _weigh_types(prior, seen, belief, scratch)
                _keep(seen, belief, kept, scratch)
                for group in range(GROUPS):
                    write_types_mean(prior, belief, belief.usual[group], scratch.bases[group])
                refit(
                    kept, belief.rounds, scratch.bases, scratch.counts, scratch.row, belief.fitted
                )


@helper
def write_types_mean(prior: Prior, belief: State, situation: int, out: Floats) -> None:
    """Write [moves, buckets]: how the likely types play in a situation."""
    clear(out.flat)
    copies = 0
    for draw in range(_DRAWS):
        likely, copies = belief.likely[draw], copies + 1
        if draw + 1 == _DRAWS or belief.likely[draw + 1] != likely:
            share, copies = np.float32(copies / _DRAWS), 0
            for move in range(MOVES):
                for bucket in range(BUCKETS):
                    out[move, bucket] += share * prior.types[situation, move, likely, bucket]


@helper
def write_play(prior: Prior, belief: State, situation: int, out: Floats) -> None:
    """Write [moves, buckets]: how a seat is believed to play in a situation."""
    write_types_mean(prior, belief, situation, out)
    share, fitted = belief.chances[FITTED], belief.fitted[GROUP_OF[situation]]
    for move in range(MOVES):
        for bucket in range(BUCKETS):
            out[move, bucket] += share * (fitted[move, bucket] - out[move, bucket])


@helper
def weigh_levels(
    config: Config, prior: Prior, habits: Floats, pair: int, seen_cards: int, out: Floats
) -> None:
    """Write how well each level fits a face-up `pair`, its owner's `habits` and the cards seen."""
    for level in range(prior.levels):
        out[level] = pair == NO_PAIR
    if pair == NO_PAIR:
        return
    for hidden in range(len(PAIR_MASKS)):
        if not PAIR_MASKS[hidden] & seen_cards and config.below[hidden, prior.levels] > 0:
            out[config.levels[pair, hidden]] += 1
    for level in range(prior.levels):
        if out[level]:
            shown = 0.0
            for habit in range(HABITS):
                shown += habits[habit] * prior.habits[habit, pair, level]
            out[level] *= shown / (config.below[pair, level + 1] - config.below[pair, level])


@inline
def _write_joint(
    config: Config,
    prior: Prior,
    end: State,
    drawn: int,
    position: int,
    belief: State,
    scratch: Scratch,
) -> None:
    """Write the chance of each pair of buckets, from the cards that the position has shown."""
    joint, cards, pair = scratch.joint, end.cards[position], shown_pair(end, position)
    clear(joint.flat)
    write_buckets(config, end, position, drawn, scratch.buckets[: prior.levels])
    if end.outcome == SHOWDOWN and has(end.live, position):
        level = config.levels[pair_of(cards[0], cards[1]), pair_of(cards[2], cards[3])]
        for one, other in FACE_UP_PAIRS:
            early = prior.pair_buckets[pair_of(cards[one], cards[other])]
            joint[early, scratch.buckets[level]] += 1
        if pair != NO_PAIR:
            _weigh_habits(prior, pair, level, belief.habits)
        return
    weigh_levels(config, prior, belief.habits, pair, face_up_cards(config, end), scratch.levels)
    for bucket in range(BUCKETS):
        for level in range(prior.levels):
            chance = prior.bucket_chances[bucket] * prior.draws[bucket, level]
            joint[bucket, scratch.buckets[level]] += chance * scratch.levels[level]


@inline
def _weigh_habits(prior: Prior, pair: int, level: int, habits: Floats) -> None:
    total = 0.0
    for habit in range(HABITS):
        habits[habit] *= prior.habits[habit, pair, level]
        total += habits[habit]
    for habit in range(HABITS):
        habits[habit] = (1 - _CHANGING) * habits[habit] / total + _CHANGING / HABITS


@inline
def _weigh_types(prior: Prior, seen: Array, belief: State, scratch: Scratch) -> None:
    for round_ in (EARLY, LATE):
        reach, own = scratch.reach[round_], scratch.fitted_reach[round_]
        _write_reach(prior, seen[round_], reach)
        own[:] = 1
        weigh_by_fit(seen[round_], belief.fitted, own)
        for bucket in range(BUCKETS):
            reach[bucket, FITTED] = own[bucket]
    _write_likelihoods(seen[LATE].count > 0, scratch)
    chances, total = belief.chances, 0.0
    for kind in range(FITTED + 1):
        chances[kind] *= scratch.likelihoods[kind]
        total += chances[kind]
    for kind in range(FITTED + 1):
        at_first = prior.chances[kind] * (1 - _FITTED_CHANCE) if kind < FITTED else _FITTED_CHANCE
        chances[kind] = (1 - _CHANGING) * chances[kind] / total + _CHANGING * at_first
    _draw_likely(belief)


@inline
def _write_reach(prior: Prior, seen: State, out: Floats) -> None:
    for bucket in range(BUCKETS):
        for kind in range(FITTED):
            out[bucket, kind] = 1
    for number in range(seen.count):
        types, moves = prior.by_type[seen.situations[number]], seen.moves[number]
        passes, calls = np.float32(has(moves, PASS)), np.float32(has(moves, CALL))
        low, high = np.float32(has(moves, LOW)), np.float32(has(moves, HIGH))
        for bucket in range(BUCKETS):
            reach = out[bucket]
            for kind in range(FITTED):
                reach[kind] *= (
                    passes * types[PASS, bucket, kind]
                    + calls * types[CALL, bucket, kind]
                    + low * types[LOW, bucket, kind]
                    + high * types[HIGH, bucket, kind]
                )


@inline
def _write_likelihoods(moved_late: bool, scratch: Scratch) -> None:
    """Write each type's chance of making a position's moves, over the hands that it can have."""
    likelihoods, later = scratch.likelihoods, scratch.later
    clear(likelihoods)
    for early in range(BUCKETS):
        chances, unplayed = scratch.joint[early], np.float32(0)
        clear(later)
        for late in range(BUCKETS):
            chance, reach = chances[late], scratch.reach[LATE, late]
            if not moved_late:
                unplayed += chance
            elif chance:
                for kind in range(len(later)):
                    later[kind] += chance * reach[kind]
        reach = scratch.reach[EARLY, early]
        for kind in range(len(later)):
            likelihoods[kind] += reach[kind] * (later[kind] + unplayed)


@inline
def _draw_likely(belief: State) -> None:
    """Draw the types at even steps through their chances, so that no luck is in it."""
    step, kind, passed = (1 - belief.chances[FITTED]) / _DRAWS, 0, belief.chances[0]
    for draw in range(_DRAWS):
        while passed < (draw + 0.5) * step and kind < FITTED - 1:
            kind += 1
            passed += belief.chances[kind]
        belief.likely[draw] = kind


@inline
def _keep(seen: Array, belief: State, kept: Array, scratch: Scratch) -> None:
    """Keep each round's moves, with the chance of each bucket by all else that the deal showed."""
    for round_ in (EARLY, LATE):
        moves, other = seen[round_], scratch.fitted_reach[LATE - round_]
        if moves.count:
            record = kept[belief.rounds % len(kept)]
            belief.rounds += 1
            record.seen = moves
            clear(record.buckets)
            for bucket in range(BUCKETS):
                for rest in range(BUCKETS):
                    early, late = (bucket, rest) if round_ == EARLY else (rest, bucket)
                    record.buckets[bucket] += scratch.joint[early, late] * other[rest]
            for situation in moves.situations[: moves.count]:
                belief.usual[GROUP_OF[situation]] = situation
