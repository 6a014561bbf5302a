"""What one deal shows of each position: its moves, and what its cards can be."""

import numpy as np

from ferbl_agents.adaptation.prior import HABITS, Prior
from ferbl_agents.adaptation.situations import moves_behind, shown_pair, situation_of
from ferbl_agents.policies.observations import PAIR_MASKS
from ferbl_env.arrays import Array, Floats
from ferbl_env.cards import HAND_SIZE
from ferbl_env.core import BETTING, FACE_UP, NO_CARD, NO_PAIR, Config, State, act, begin_deal
from ferbl_env.jit import helper

EARLY, LATE = range(2)  # on two cards, entry included, and on four
MOST_MOVES = 7  # of one position in one round; any later ones are passed over

# A position's moves in one round. Each has a situation, and a bit for each move that it can be.
MOVES_SEEN = np.dtype(
    [
        ("count", np.uint8),
        ("situations", np.uint8, (MOST_MOVES,)),
        ("moves", np.uint8, (MOST_MOVES,)),
    ]
)


@helper
def replay(config: Config, known: State, table: State, seen: Array) -> None:
    """Play a deal's public moves again at `table`, and note them in `seen` [positions, rounds].

    The cards at `table` are stand-ins, since cards never decide who acts.
    """
    carried = known.pot
    for position in range(config.players):
        carried -= known.paid[position]
        seen[position, EARLY].count = seen[position, LATE].count = 0
        for place in range(HAND_SIZE):
            table.cards[position, place] = config.deck[place]
    begin_deal(config, table, known.deal, carried)
    for number in range(known.decisions):
        action = known.actions[number]
        moves = seen[table.actor, LATE if table.phase == BETTING else EARLY]
        if table.phase != FACE_UP and moves.count < MOST_MOVES:
            moves.situations[moves.count] = situation_of(config, table)
            moves.moves[moves.count] = moves_behind(table.legal, action)
            moves.count += 1
        play(config, table, action)


@helper
def play(config: Config, table: State, action: int) -> None:
    """Do as `act`, which is large, and here is compiled once for all its callers."""
    act(config, table, action)


@helper
def face_up_cards(config: Config, known: State) -> int:
    """Return a bit for each card that lies face up."""
    cards = 0
    for position in range(config.players):
        if known.up[position, 0] != NO_CARD:
            cards |= PAIR_MASKS[shown_pair(known, position)]
    return cards


@helper
def weigh_levels(
    config: Config, prior: Prior, habits: Floats, pair: int, seen_cards: int, out: Floats
) -> None:
    """Write how well each level fits a face-up `pair`, its owner's `habits` and the cards seen."""
    out[:] = pair == NO_PAIR
    if pair == NO_PAIR:
        return
    for hidden in range(len(PAIR_MASKS)):
        if not PAIR_MASKS[hidden] & seen_cards and config.below[hidden, len(out)] > 0:
            out[config.levels[pair, hidden]] += 1
    for level in range(len(out)):
        if out[level]:
            shown = 0.0
            for habit in range(HABITS):
                shown += habits[habit] * prior.habits[habit, pair, level]
            out[level] *= shown / (config.below[pair, level + 1] - config.below[pair, level])
