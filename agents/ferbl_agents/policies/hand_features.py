"""Features of a hand beside the face-up cards: how strong it is, and what it keeps from the rivals.

Stored networks depend on these features, so a change here needs a new kind of stored network.
"""

from typing import NamedTuple

import numpy as np

from ferbl_agents.policies.hidden_pairs import (
    EVEN_RANGES,
    STRENGTHS,
    WORDS,
    Board,
    PairSets,
    ShownRanges,
    chance_of_reaching,
    pair_sets,
    shared_pairs,
    write_unseen,
)
from ferbl_agents.policies.observations import hidden_cards, in_last_round, position_in, shown_by
from ferbl_agents.policies.public_features import WIDTH, PublicFeatures
from ferbl_env.arrays import Array, Floats, Ints
from ferbl_env.cards import NUM_SUITS, PAIRS, POINTS
from ferbl_env.core import BETTING, configure
from ferbl_env.jit import inline, threaded_kernel
from ferbl_env.rules import Rules

CARD_POINTS = np.repeat(POINTS, NUM_SUITS)
# [kinds of points, cards]. Without face-up cards, this is all that is known of a hidden card.
POINT_KINDS = (np.unique(POINTS)[:, None] == CARD_POINTS).astype(np.float32)

# A level's strengths are the chance to beat all rivals, that to beat the main one, and the rank
# among the hands that show one's own pair. Each is spread over the two nearest of KNOTS even steps.
BEATS_ALL, BEATS_MAIN, OWN_RANK = _CHANCES = range(3)
KNOTS = 9

# How many of the main rival's face-up cards share a card's suit, and its rank. Then how much more
# than other cards it blocks of each of STRENGTHS: for the main rival, and summed over the others.
SAME_SUIT, SAME_RANK, MAIN_RIVAL = range(3)
OTHER_RIVALS = MAIN_RIVAL + len(STRENGTHS)
_SCALE = 4


class FaceUpFeatures(NamedTuple):
    strengths: Floats  # [B, num_strengths, levels]
    blockers: Floats  # [B, num_blockers, cards]


class _Asked(NamedTuple):
    rivals: Ints  # [B]: the positions of the main ones, who are the most dangerous
    levels: Ints  # [B, levels]
    cards: Ints  # [B, cards]


class _Scratch(NamedTuple):
    unseen: Ints  # the set of pairs that may be hidden
    strong: Ints  # those of them that bring a rival to some bar
    chances: Floats  # [_CHANCES, levels]


def num_strengths(rules: Rules) -> int:
    return len(_CHANCES) * KNOTS * rules.face_up


def num_blockers(rules: Rules) -> int:
    return (OTHER_RIVALS + len(STRENGTHS)) * rules.face_up


def own_features(
    rules: Rules, observations: Floats, public: PublicFeatures, ranges: ShownRanges = EVEN_RANGES
) -> tuple[Floats, Floats, Floats]:
    """Return the strengths, points and blockers of each observation's own hand, as [B, some]."""
    levels, cards = public.holdings[:, None] % WIDTH, hidden_cards(rules, observations)
    found = face_up_features(rules, observations, public.rivals, levels, cards, ranges)
    points = POINT_KINDS.T[cards].sum(axis=1) * in_last_round(rules, observations)[:, None]
    return found.strengths[..., 0], points, found.blockers.sum(axis=2)


def face_up_features(
    rules: Rules,
    observations: Floats,
    rivals: Ints,
    levels: Ints,
    cards: Ints,
    ranges: ShownRanges = EVEN_RANGES,
) -> FaceUpFeatures:
    """Describe `levels` [B, n] and `cards` [B, m], with zeros before the last round.

    `rivals` [B] are the positions of the main rivals.
    """
    out = FaceUpFeatures(
        np.zeros((len(observations), num_strengths(rules), levels.shape[1]), np.float32),
        np.zeros((len(observations), num_blockers(rules), cards.shape[1]), np.float32),
    )
    if rules.face_up:
        asked = _Asked(rivals, levels, np.ascontiguousarray(cards))
        chances = np.empty((len(_CHANCES), levels.shape[1]))
        scratch = _Scratch(np.empty(WORDS, np.int64), np.empty(WORDS, np.int64), chances)
        _write(configure(rules), pair_sets(rules), ranges, observations, asked, scratch, out)
    return out


@threaded_kernel
def _write(
    configs: Array,
    sets: PairSets,
    ranges: ShownRanges,
    observations: Floats,
    asked: _Asked,
    scratch: _Scratch,
    out: FaceUpFeatures,
) -> None:
    config = configs[0]
    for row in range(len(observations)):
        observation, cards, blockers = observations[row], asked.cards[row], out.blockers[row]
        if observation[config.offsets.phase + BETTING] == 0:
            continue
        size = write_unseen(config, sets, observation, scratch.unseen)
        board = Board(sets, scratch.unseen, size, ranges, row)
        position = position_in(config, observation)
        scratch.chances[:] = 1
        for seat in range(config.players):
            if observation[config.offsets.live + seat] > 0:
                shown, is_main = shown_by(config, observation, seat), seat == asked.rivals[row]
                _weigh(board, position, seat, shown, is_main, asked.levels[row], scratch.chances)
                if seat != position:
                    _add_blockers(sets, shown, is_main, cards, scratch, blockers)
        for kind in range(len(scratch.chances)):
            _spread(scratch.chances[kind], out.strengths[row, kind * KNOTS :])


@inline
def _weigh(
    board: Board, position: int, seat: int, shown: int, is_main: bool, levels: Ints, chances: Floats
) -> None:
    """Bring one live seat, which may be the player's own `position`, into the `chances`."""
    for index in range(len(levels)):
        below = 1 - chance_of_reaching(board, seat, shown, levels[index] + (seat > position))
        if seat == position:
            above = chance_of_reaching(board, seat, shown, levels[index] + 1)
            chances[OWN_RANK, index] = (below + 1 - above) / 2
        else:
            chances[BEATS_ALL, index] *= below
        if is_main:
            chances[BEATS_MAIN, index] = below


@inline
def _spread(chances: Floats, out: Floats) -> None:
    for index in range(len(chances)):
        place = chances[index] * (KNOTS - 1)
        knot = min(max(int(place), 0), KNOTS - 2)
        out[knot, index], out[knot + 1, index] = knot + 1 - place, place - knot


@inline
def _add_blockers(
    sets: PairSets, shown: int, is_main: bool, cards: Ints, scratch: _Scratch, out: Floats
) -> None:
    for index in range(len(cards) if is_main else 0):
        for other in PAIRS[shown]:
            out[SAME_SUIT, index] += (cards[index] % NUM_SUITS == other % NUM_SUITS) / 2
            out[SAME_RANK, index] += (cards[index] // NUM_SUITS == other // NUM_SUITS) / 2
    for index in range(len(sets.bars)):
        feature = index + (MAIN_RIVAL if is_main else OTHER_RIVALS)
        _add_blocked(sets, sets.reaching[shown, sets.bars[index]], cards, scratch, out[feature])


@inline
def _add_blocked(
    sets: PairSets, reaching: Ints, cards: Ints, scratch: _Scratch, out: Floats
) -> None:
    """Add the share of the pairs in `reaching` that each card blocks, less that of all pairs."""
    unseen, strong, _ = scratch
    for word in range(WORDS):
        strong[word] = reaching[word] & unseen[word]
    total, strong_total = shared_pairs(unseen, unseen), shared_pairs(strong, strong)
    for index in range(len(cards) if strong_total else 0):
        without = sets.without[cards[index]]
        left = shared_pairs(unseen, without) / total - shared_pairs(strong, without) / strong_total
        out[index] += _SCALE * left
