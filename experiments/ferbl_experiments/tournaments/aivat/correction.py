"""AIVAT's control variate, for the first cards, the draw, and actions drawn from probabilities."""

from typing import NamedTuple, Self

import numpy as np

from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.cards import HAND_SIZE
from ferbl_env.core import (
    FACE_UP,
    FRACTION_BITS,
    GAMMA,
    OVER,
    STATE,
    Batch,
    Config,
    State,
    act,
    begin_deal,
    deal_value,
    fraction,
    level_of,
    shuffle,
)
from ferbl_env.jit import helper, inline, kernel
from ferbl_experiments.tournaments.aivat.values import (
    Values,
    add_values,
    find_rows,
    write_graded,
    write_ranks,
)

# What might have come is sampled. A block shares its samples, so most of their noise cancels.
OTHER_DEALS, OTHER_DRAWS = 8, 24
NO_BLOCK = -1
_FIRST_CARDS = 2


class Graded(NamedTuple):
    """Holds hands as `write_graded` leaves them. The tables of a block often share that work."""

    blocks: Ints  # [sets of live positions]: for which block each is up to date
    cells: Array  # [sets, positions, hands]
    leads: Floats  # [sets, positions]

    @classmethod
    def empty(cls, sets: int, seats: int, hands: int) -> Self:
        cells = np.zeros((sets, seats, hands), np.uint8)
        return cls(np.full(sets, NO_BLOCK), cells, np.zeros((sets, seats)))


class Workspace(NamedTuple):
    """Holds the arrays that the kernels of one `Aivat` read and write."""

    lineups: Ints  # [tables, seats]: kinds of agent
    blocks: Ints  # [tables]
    streams: Array  # [blocks]: for sampling
    other_draws: Array  # [blocks, OTHER_DRAWS, positions]: ranks
    may_draw: Bools  # [tables]: a certain action on two cards is under way
    control: Floats  # [tables, positions]
    # The rest is scratch space.
    states: Array  # [1]
    rows: Ints  # [positions]
    ranks: Array  # [1, positions]
    other_deals: Array  # [OTHER_DEALS, positions]
    held: Graded
    deals: Graded
    draws: Graded


class Aivat:
    """Follows the play at a batch of tables, and adds up each position's control variate.

    `lineups` [tables, seats] says which agent sits where. The tables come block by block, equally
    many for each of `streams` [blocks], from which other cards are sampled.
    """

    def __init__(self, values: Values, batch: Batch, lineups: Ints, streams: Array) -> None:
        self._values, self._batch, seats = values, batch, batch.rules.players
        self._work = Workspace(
            lineups=values.kinds[lineups],
            blocks=batch.rows // (len(batch) // len(streams)),
            streams=streams.copy(),
            other_draws=np.zeros((len(streams), OTHER_DRAWS, seats), np.int16),
            may_draw=np.zeros(len(batch), np.bool_),
            control=np.zeros(lineups.shape),
            states=np.zeros(1, STATE),
            rows=np.zeros(seats, np.int64),
            ranks=np.zeros((1, seats), np.int16),
            other_deals=np.zeros((OTHER_DEALS, seats), np.int16),
            held=Graded.empty(1, seats, 1),
            deals=Graded.empty(1, seats, OTHER_DEALS),
            draws=Graded.empty(1 << seats, seats, OTHER_DRAWS),
        )

    @property
    def control(self) -> Floats:
        """The control variate [tables, positions] of this deal so far, in visos."""
        return self._work.control

    def see_cards(self) -> None:
        """Start a deal's control variate from its first cards. Call this before any action."""
        self._work.draws.blocks[:] = NO_BLOCK
        _see_cards(self._batch.config, self._values, self._work, self._batch.states)

    def see_turns(self, rows: Ints, chances: Floats, actions: Ints) -> None:
        """Account for `actions`, drawn from `chances` [rows, A], before they are played."""
        batch = self._batch
        _see_turns(batch.config, self._values, self._work, batch.states, rows, chances, actions)

    def see_draws(self, rows: Ints) -> None:
        """Account for the cards that those actions drew. Call this after they are played."""
        _see_draws(self._batch.config, self._values, self._work, self._batch.states, rows)


@kernel
def _see_cards(configs: Array, values: Values, work: Workspace, states: Array) -> None:
    config, held, deals = configs[0], work.held, work.deals
    for table in range(len(states)):
        state, block, control = states[table], work.blocks[table], work.control[table]
        if table == 0 or block != work.blocks[table - 1]:
            work.states[0] = state
            _sample_hands(config, values, work, block)
            write_ranks(config, values, state, work.ranks[0])
            write_graded(values, state, work.ranks, held.cells[0], held.leads[0])
            write_graded(values, state, work.other_deals, deals.cells[0], deals.leads[0])
        control[:] = 0
        find_rows(config, values, state, work.lineups[table], work.rows)
        add_values(config, values, state, work.rows, held.cells[0], held.leads[0], 1.0, control)
        add_values(config, values, state, work.rows, deals.cells[0], deals.leads[0], -1.0, control)


@helper
def _sample_hands(config: Config, values: Values, work: Workspace, block: int) -> None:
    state = work.states[0]
    state.stream = work.streams[block]
    for ranks in work.other_draws[block]:
        _redraw(config, state)
        for position in range(config.players):
            ranks[position] = level_of(config, state, position)
    for ranks in work.other_deals:
        shuffle(config, state)
        begin_deal(config, state, 0, 0)
        write_ranks(config, values, state, ranks)
    work.streams[block] = state.stream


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
    """Return where the state keeps a free card: in the hands' second halves, then the stock."""
    hands_before = min(index // (HAND_SIZE - _FIRST_CARDS) + 1, config.players)
    return int(index + _FIRST_CARDS * hands_before)


@kernel
def _see_turns(
    configs: Array,
    values: Values,
    work: Workspace,
    states: Array,
    tables: Ints,
    chances: Floats,
    actions: Ints,
) -> None:
    config = configs[0]
    for index in range(len(tables)):
        table, chosen = tables[index], actions[index]
        before, certain = states[table], chances[index, chosen] == 1
        work.may_draw[table] = certain and not before.drawn
        if certain or before.phase == FACE_UP:
            continue  # values are blind to what is turned up
        for action in range(chances.shape[1]):
            chance, after = chances[index, action], work.states[0]
            if chance > 0:
                work.states[0] = before
                act(config, after, action)
                draws = after.drawn != before.drawn
                _weigh(config, values, work, after, table, action == chosen, chance, draws)


@kernel
def _see_draws(
    configs: Array, values: Values, work: Workspace, states: Array, tables: Ints
) -> None:
    for table in tables:
        if work.may_draw[table] and states[table].drawn:
            _weigh(configs[0], values, work, states[table], table, True, 1.0, True)


@inline
def _weigh(
    config: Config,
    values: Values,
    work: Workspace,
    state: State,
    table: int,
    came: bool,
    chance: float,
    draws: bool,
) -> None:
    """Add the value of `state` if it `came`, and take off its value times its `chance`.

    Where the step to it `draws` cards, the value taken off is a mean over sampled draws.
    """
    control, block = work.control[table], work.blocks[table]
    if state.phase == OVER:
        for position in range(config.players):
            control[position] += (came - chance) * deal_value(config, state, position)
        return
    find_rows(config, values, state, work.lineups[table], work.rows)
    write_ranks(config, values, state, work.ranks[0])
    cells, leads, weight = work.held.cells[0], work.held.leads[0], came - chance * (not draws)
    write_graded(values, state, work.ranks, cells, leads)
    add_values(config, values, state, work.rows, cells, leads, weight, control)
    if draws:
        cells, leads = work.draws.cells[state.live], work.draws.leads[state.live]
        if work.draws.blocks[state.live] != block:
            work.draws.blocks[state.live] = block
            write_graded(values, state, work.other_draws[block], cells, leads)
        add_values(config, values, state, work.rows, cells, leads, -chance, control)
