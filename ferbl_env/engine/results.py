"""Writing the public result of a finished deal as an array, from one seat's side of the table."""

from typing import Any

import numpy as np

from ferbl_env.arrays import Array, Floats, Ints
from ferbl_env.cards import NUM_CARDS
from ferbl_env.engine.betting import SHOWDOWN
from ferbl_env.engine.encoding import level_strength
from ferbl_env.engine.marks import is_marked
from ferbl_env.engine.records import NO_CARD, Config, State, configure
from ferbl_env.engine.seats import has, position_of, seat_of
from ferbl_env.engine.settling import write_rewards
from ferbl_env.jit import inline, kernel
from ferbl_env.layout import VISO, ResultLayout, result_layout
from ferbl_env.rules import Rules


def observe_results(rules: Rules, ends: Array, seats: Ints) -> Floats:
    """Return [ends, R]: what each of `seats` saw of the finished deal in its state."""
    layout = result_layout(rules)
    starts = ResultLayout._make(field.start for field in layout)
    out = np.zeros((len(ends), layout.size), np.float32)
    _write_results(configure(rules), starts, ends, seats, np.empty(rules.players), out)
    return out


@kernel
def _write_results(
    configs: Array, at: Any, ends: Array, seats: Ints, rewards: Floats, out: Floats
) -> None:
    config = configs[0]
    for row in range(len(ends)):
        end, written = ends[row], out[row]
        observer = position_of(config, end, seats[row])
        written[at.position + observer] = written[at.outcome + end.outcome] = 1
        written[at.deals_left] = (config.deals - 1 - end.deal) / config.deals
        written[at.pot] = end.pot * VISO
        write_rewards(config, end, rewards)
        for position in range(config.players):
            place = (position - observer) % config.players
            written[at.rewards + place] = rewards[seat_of(config, end, position)] * VISO
            _write_player(config, at, end, position, place, written)
        for entry in range(at.strength - at.bet_size):
            written[at.bet_size + entry] = is_marked(config, end, config.offsets.bet_size + entry)


@inline
def _write_player(
    config: Config, at: Any, end: State, position: int, place: int, out: Floats
) -> None:
    out[at.winners + place] = has(end.winners, position)
    out[at.paid + place] = end.paid[position] * VISO
    out[at.live + place] = has(end.live, position)
    for row in range(0, at.bet_size - at.passed, config.players):  # of `passed` and `bettor`
        out[at.passed + row + place] = is_marked(
            config, end, config.offsets.passed + row + position
        )
    if has(end.live, position) and end.outcome == SHOWDOWN:
        out[at.strength + place] = level_strength(config, end.level[position])
        for card in end.cards[position]:
            out[at.shown + place * NUM_CARDS + card] = 1
    for card in end.up[position]:
        if card != NO_CARD:
            out[at.face_up + place * NUM_CARDS + card] = 1
