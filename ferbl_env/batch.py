"""Many tables that the caller moves one by one: the base of tournaments and tree searches."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from ferbl_env.actions import as_actions
from ferbl_env.arrays import Array, Bools, Floats, Ints
from ferbl_env.engine import kernels
from ferbl_env.engine.betting import NOBODY
from ferbl_env.engine.records import STATE, configure
from ferbl_env.engine.streams import make_streams
from ferbl_env.errors import InputError
from ferbl_env.layout import observation_layout
from ferbl_env.moves import illegal_move
from ferbl_env.narration import make_result, make_view
from ferbl_env.policy import Agent, ask
from ferbl_env.rebuilding import states_on_cards
from ferbl_env.rules import Rules
from ferbl_env.views import DealResult, View, describe_information_set

# The fields of a state that decide how its betting can go on.
_CONTROL = ("node", "largest_bet")
_CARDS = ("cards", "level", "up", "up_order")
# What a checkpoint holds of a table, and at which bytes. All else follows by replaying the deal.
_STORED = np.dtype(
    {
        "names": ["stream", "carried", "deal", "decisions", "cards", "actions"],
        "formats": ["<u8", "<i4", "<i2", "<i2", "(8,4)i1", "(144,)i1"],
        "offsets": [0, 44, 60, 70, 112, 192],
    }
)


class _Column:
    """Exposes one field of every table's state as a view into the batch."""

    def __init__(self, field: str) -> None:
        self._field = field

    def __get__(self, batch: "Batch", owner: type) -> Array:
        return batch.states[self._field]


class Batch:
    """Holds tables in an array, addressed by `rows`. A finished deal waits for a call of `deal`.

    This class is for Ferbl's own packages. It checks actions, which come from agents, and trusts
    rows and seats. Its columns know players by position, and its methods know them by seat.
    """

    deal_numbers = _Column("deal")
    first_seats = _Column("first_seat")  # the seat in position 0
    phases = _Column("phase")
    actors = _Column("actor")
    legal = _Column("legal")  # a bit for each action
    pots = _Column("pot")
    carried = _Column("carried")  # the part of the pot that earlier deals left
    paid = _Column("paid")  # [tables, 8]
    live = _Column("live")  # a bit for each position, as in `drawn` and `winners`
    drawn = _Column("drawn")
    winners = _Column("winners")
    outcomes = _Column("outcome")
    cards = _Column("cards")  # [tables, 8, 4], in the order dealt
    levels = _Column("level")  # [tables, 8], once the cards have been drawn
    face_up = _Column("up")  # [tables, 8, 2], ascending, or NO_CARD
    decisions = _Column("decisions")  # how many of `actions` belong to this deal
    actions = _Column("actions")  # [tables, MAX_DECISIONS]
    used_slots = _Column("used_slots")  # a bit for each bet: those on two cards, then those on four

    def __init__(self, rules: Rules, states: Array) -> None:
        self.rules = rules
        self.states = states
        self.config = configure(rules)
        self.rows = np.arange(len(states))

    @classmethod
    def start(cls, rules: Rules, streams: Array) -> Self:
        """Start an episode for each of the random `streams`. Equal streams deal equal cards."""
        batch = cls(rules, np.zeros(len(streams), STATE))
        batch.states["stream"] = streams
        batch.deal(batch.rows)
        return batch

    @classmethod
    def draw(cls, rules: Rules, count: int, rng: np.random.Generator) -> Self:
        """Start `count` independent episodes, from one draw of `rng`."""
        return cls.start(rules, make_streams(int(rng.integers(2**63)), count))

    @classmethod
    def on_cards(cls, rules: Rules, cards: Ints, deal: int = 0, carried: int = 0) -> Self:
        """Start deal number `deal` on `cards` [tables, seats, 4], with `carried` in the pot."""
        return cls(rules, states_on_cards(rules, cards, deal, carried))

    @classmethod
    def joined(cls, batches: Sequence["Batch"]) -> Self:
        """Return a batch with copies of the tables of all `batches`, in order."""
        return cls(batches[0].rules, np.concatenate([b.states for b in batches], dtype=STATE))

    def __len__(self) -> int:
        return len(self.states)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.rules, self.states)

    def stored(self) -> Array:
        """Return the tables as the bytes of a checkpoint."""
        stored = np.zeros(len(self), _STORED)
        stored[:] = self.states[list(_STORED.names or ())]
        return stored.view(np.uint8)

    def restore(self, data: Array) -> None:
        """Put back the tables that `stored` gave."""
        stored, self.states[:] = data.view(_STORED), np.zeros(1, STATE)
        self.states["stream"], self.cards[:] = stored["stream"], stored["cards"]
        self.deal(self.rows, shuffled=False)
        self.move_to_deal(stored["deal"], stored["carried"])
        self.actions[:] = stored["actions"]
        for turn in range(stored["decisions"].max(initial=0)):
            rows = np.flatnonzero(stored["decisions"] > turn)
            self.act(rows, self.actions[rows, turn])

    def take(self, rows: Ints) -> Self:
        """Return a batch with copies of the tables at `rows`."""
        return type(self)(self.rules, self.states.take(rows))

    def deal(self, rows: Ints, shuffled: bool = True) -> None:
        """Start the next deal where one is over and the episode goes on, else a new episode."""
        kernels.deal_rows(self.config, self.states, rows, shuffled)

    def give(self, position: int | Ints, cards: Ints) -> None:
        """Put `cards` [tables, 4] in place of a position's own. They may repeat another's."""
        self.cards[self.rows, position] = cards
        kernels.rank_rows(self.config, self.states)

    def replace_cards(self, rows: Ints, cards: Ints) -> None:
        """Put `cards` [rows, positions, 4] on the tables at `rows`, where none lie face up yet."""
        self.cards[rows, : self.rules.players] = cards
        kernels.rank_rows(self.config, self.states)

    def with_cards_of(self, table: "Batch") -> Self:
        """Return copies with the cards of one `table`, at which the same seats have shown."""
        copies = self.take(self.rows)
        for field in _CARDS:
            copies.states[field] = table.states[field]
        return copies

    def move_to_deal(self, deal: int | Ints, carried: int | Ints) -> None:
        """Give every table's deal this number, as if it had begun with `carried` in the pot."""
        self.pots[:] += carried - self.carried
        self.carried[:], self.deal_numbers[:] = carried, deal
        self.first_seats[:] = deal % self.rules.players

    def actions_turning_up(self, cards: Sequence[int] | Ints) -> Ints:
        """Return [tables]: the action that shows `cards`, or 0 where the actor lacks one."""
        actions = np.empty(len(self), np.int64)
        kernels.actions_turning_up(self.config, self.states, int(cards[0]), int(cards[1]), actions)
        return actions

    def live_positions(self, row: int) -> list[int]:
        return [at for at in range(self.rules.players) if self.live[row] >> at & 1]

    def betting_states(self) -> Ints:
        """Return [tables, fields], where equal rows have the same betting ahead of them."""
        return np.column_stack([self.states[field] for field in _CONTROL])

    def leftovers(self) -> Ints:
        """Return the part of each finished deal's pot that no winner took, [tables]."""
        return np.asarray(self.pots - self.states["share"] * np.bitwise_count(self.winners))

    def profits(self) -> Floats:
        """Return each finished deal's result [tables, seats], with carried pots shared equally."""
        profits = np.empty((len(self), self.rules.players))
        kernels.write_profits(self.config, self.states, profits)
        return profits

    def seats(self, rows: Ints) -> Ints:
        """Return the seat to act at each of `rows`, or -1 where the deal is over."""
        seats = np.empty(len(rows), np.int64)
        kernels.seats_to_act(self.config, self.states, rows, seats)
        return seats

    def observe(self, rows: Ints, seats: Ints | None = None) -> tuple[Floats, Bools]:
        """Return observations [rows, D] and masks [rows, A] of `seats`, by default the actors."""
        if seats is None:
            seats = self.seats(rows)
            assert NOBODY not in seats
        observations = np.empty((len(rows), observation_layout(self.rules).size), np.float32)
        masks = np.empty((len(rows), self.rules.num_actions), np.bool_)
        kernels.observe_rows(self.config, self.states, rows, seats, observations, masks)
        return observations, masks

    def ask(self, agent: Agent, rows: Ints) -> Floats:
        """Return the agent's checked probabilities [rows, A] for the seats to act."""
        return ask(agent, *self.observe(rows), lambda index: self.information_set(rows[index]))

    def information_set(self, row: int) -> str:
        """Describe the decision at one table in words, for an error message."""
        return describe_information_set(self.view_to_act(row))

    def checked(self, rows: Ints, actions: Any) -> Ints:
        """Return `actions` as an array [rows], or raise an InputError if one is illegal."""
        checked = as_actions(actions, len(rows))
        index = kernels.first_illegal(self.legal[rows], checked)
        if index != kernels.ALL_LEGAL:
            row, seat = int(rows[index]), int(self.seats(rows[index : index + 1])[0])
            view = self.view(row, max(seat, 0))  # no seat is to act in a finished deal
            raise illegal_move(view, int(np.asarray(actions)[index]), f" at table {row}")
        return checked

    def act(self, rows: Ints, actions: Any) -> tuple[Floats, Bools]:
        """Play `actions`. Return the rewards [rows, seats], and where a deal ended [rows]."""
        checked = self.checked(rows, actions)
        rewards = np.zeros((len(rows), self.rules.players))
        over = np.empty(len(rows), np.bool_)
        kernels.act_rows(self.config, self.states, rows, checked, rewards, over)
        return rewards, over

    def replay(self, actions: Sequence[int]) -> tuple[float, ...]:
        """Play the first table's deal to its end, and give the rewards by seat.

        Actions that are illegal, too few or too many raise an InputError.
        """
        observation = np.empty(observation_layout(self.rules).size, np.float32)
        rewards = np.empty(self.rules.players)
        seat, legal = int(self.seats(self.rows[:1])[0]), int(self.legal[0])
        for done, action in enumerate(actions):
            if seat == NOBODY:
                raise InputError(
                    f"the hand is over after {done} actions, but it lists {len(actions)}"
                )
            if action < 0 or not legal >> action & 1:
                raise illegal_move(self.view(0, seat), action, f" at move {done + 1}")
            seat, legal = kernels.act_one(self.config, self.states, action, rewards, observation)
        if seat != NOBODY:
            raise InputError(
                f"the hand is unfinished: seat {seat} is to act after its {len(actions)} actions"
            )
        return tuple(rewards.tolist())

    def view(
        self,
        row: int,
        seat: int,
        returns: tuple[float, ...] | None = None,
        last_deal: DealResult | None = None,
    ) -> View:
        """Return a seat's view. A state knows nothing of earlier deals, so the caller adds that."""
        returns = returns or (0.0,) * self.rules.players
        return make_view(self.rules, self.states[row : row + 1], seat, returns, last_deal)

    def view_to_act(self, row: int = 0) -> View:
        """Return the view of the seat that is to act at a table."""
        return self.view(row, int(self.seats(np.array([row]))[0]))

    def result(self, row: int, rewards: Iterable[float]) -> DealResult:
        """Return the public record of a finished deal, which paid `rewards` by seat."""
        return make_result(self.rules, self.states[row], tuple(rewards))
