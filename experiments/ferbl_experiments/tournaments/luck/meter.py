"""Measuring the luck of the first cards, of the draw, and of actions drawn from probabilities."""

from typing import NamedTuple

import numpy as np

from ferbl_env.arrays import Array, Floats, Ints
from ferbl_env.batch import Batch
from ferbl_env.cards import HAND_SIZE
from ferbl_env.engine.dealing import level_of, shuffle
from ferbl_env.engine.play import act, begin_deal
from ferbl_env.engine.records import FACE_UP, OVER, STATE, Config, State
from ferbl_env.engine.seats import position_of
from ferbl_env.engine.streams import FRACTION_BITS, GAMMA, fraction
from ferbl_env.jit import helper, inline, kernel
from ferbl_experiments.tournaments.luck.values import (
    Values,
    add_values,
    find_rows,
    write_outcome,
    write_ranks,
)

# What might have come is sampled. A block shares its samples, so most of their noise cancels.
OTHER_DEALS, OTHER_DRAWS = 8, 24
_FIRST_CARDS = 2


class Sheet(NamedTuple):
    lineups: Ints  # [tables, seats]: kinds of agent
    blocks: Ints  # [tables]
    streams: Array  # [blocks]: for sampling
    other_deals: Array  # [blocks, OTHER_DEALS, positions]: ranks
    other_draws: Array  # [blocks, OTHER_DRAWS, positions]
    luck: Floats  # [tables, positions]
    # Room to work in:
    states: Array  # [1]
    rows: Ints  # [positions]
    ranks: Array  # [1, positions]
    outcome: Floats  # [seats]


class LuckMeter:
    """Follows a batch whose tables come block by block, equally many for each of `streams`."""

    def __init__(self, values: Values, batch: Batch, lineups: Ints, streams: Array) -> None:
        self._values, self._batch, seats = values, batch, batch.rules.players
        self._sheet = Sheet(
            lineups=values.kinds[lineups],
            blocks=batch.rows // (len(batch) // len(streams)),
            streams=streams.copy(),
            other_deals=np.zeros((len(streams), OTHER_DEALS, seats), np.int16),
            other_draws=np.zeros((len(streams), OTHER_DRAWS, seats), np.int16),
            luck=np.zeros(lineups.shape),
            states=np.zeros(1, STATE),
            rows=np.zeros(seats, np.int64),
            ranks=np.zeros((1, seats), np.int16),
            outcome=np.zeros(seats),
        )

    @property
    def luck(self) -> Floats:
        """[tables, positions]: in this deal so far."""
        return self._sheet.luck

    def see_cards(self) -> None:
        _see_cards(self._batch.config, self._values, self._sheet, self._batch.states)

    def see_turns(self, rows: Ints, chances: Floats, actions: Ints) -> None:
        """Call this before `actions`, drawn from `chances` [rows, A], are played."""
        batch = self._batch
        _see_turns(batch.config, self._values, self._sheet, batch.states, rows, chances, actions)


@kernel
def _see_cards(configs: Array, values: Values, sheet: Sheet, states: Array) -> None:
    config = configs[0]
    for table in range(len(states)):
        state, block, luck = states[table], sheet.blocks[table], sheet.luck[table]
        if table == 0 or block != sheet.blocks[table - 1]:
            sheet.states[0] = state
            _sample_hands(config, values, sheet, block)
        luck[:] = 0
        find_rows(config, values, state, sheet.lineups[table], sheet.rows)
        write_ranks(config, values, state, sheet.ranks[0])
        add_values(config, values, state, sheet.rows, sheet.ranks, 1.0, luck)
        add_values(config, values, state, sheet.rows, sheet.other_deals[block], -1.0, luck)


@helper
def _sample_hands(config: Config, values: Values, sheet: Sheet, block: int) -> None:
    state = sheet.states[0]
    state.stream = sheet.streams[block]
    for ranks in sheet.other_draws[block]:
        _redraw(config, state)
        for position in range(config.players):
            ranks[position] = level_of(config, state, position)
    for ranks in sheet.other_deals[block]:
        shuffle(config, state)
        begin_deal(config, state, 0, 0)
        write_ranks(config, values, state, ranks)
    sheet.streams[block] = state.stream


@inline
def _redraw(config: Config, state: State) -> None:
    """Deal everyone's last two cards anew, from all that are not among anyone's first two."""
    cards, drawn = state.cards.flat, (HAND_SIZE - _FIRST_CARDS) * config.players
    free = config.deck_size - _FIRST_CARDS * config.players
    for index in range(drawn):
        state.stream += GAMMA
        other = index + (fraction(state.stream) * (free - index) >> FRACTION_BITS)
        here, there = _free_place(config, index), _free_place(config, other)
        cards[here], cards[there] = cards[there], cards[here]


@inline
def _free_place(config: Config, index: int) -> int:
    """Where the state keeps a free card: in the hands' second halves, then in the stock."""
    hands_before = min(index // (HAND_SIZE - _FIRST_CARDS) + 1, config.players)
    return int(index + _FIRST_CARDS * hands_before)


@kernel
def _see_turns(
    configs: Array,
    values: Values,
    sheet: Sheet,
    states: Array,
    tables: Ints,
    chances: Floats,
    actions: Ints,
) -> None:
    config = configs[0]
    for index in range(len(tables)):
        table, chosen = tables[index], actions[index]
        before, certain = states[table], chances[index, chosen] == 1
        if before.phase == FACE_UP or (certain and before.drawn):
            continue  # values are blind to what is turned up
        for action in range(chances.shape[1]):
            chance = chances[index, action]
            if chance > 0:
                sheet.states[0] = before
                act(config, sheet.states[0], action)
                draws = sheet.states[0].drawn != before.drawn
                if draws or not certain:
                    _weigh(config, values, sheet, table, action == chosen, chance, draws)


@inline
def _weigh(
    config: Config, values: Values, sheet: Sheet, table: int, came: bool, chance: float, draws: bool
) -> None:
    """Add the value of the state on the sheet if it came, and take off its expected part."""
    state, luck = sheet.states[0], sheet.luck[table]
    if state.phase == OVER:
        write_outcome(config, state, sheet.outcome)
        for seat in range(config.players):
            luck[position_of(config, state, seat)] += (came - chance) * sheet.outcome[seat]
        return
    find_rows(config, values, state, sheet.lineups[table], sheet.rows)
    write_ranks(config, values, state, sheet.ranks[0])
    add_values(config, values, state, sheet.rows, sheet.ranks, came - chance * (not draws), luck)
    if draws:
        others = sheet.other_draws[sheet.blocks[table]]
        add_values(config, values, state, sheet.rows, others, -chance, luck)
