"""One game, a decision at a time."""

import copy
import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from ferbl_env.actions import actions_in, as_action, mask_of
from ferbl_env.arrays import Bools, Floats, Ints
from ferbl_env.batch import Batch
from ferbl_env.cards import NAMES, deck, parse_hand
from ferbl_env.engine import kernels
from ferbl_env.engine.betting import NOBODY
from ferbl_env.engine.records import STATE, configure, new_state
from ferbl_env.engine.streams import checked_seed
from ferbl_env.errors import InputError, brief, whole_number
from ferbl_env.global_state import global_states
from ferbl_env.layout import observation_layout
from ferbl_env.moves import illegal_move
from ferbl_env.narration import make_result, make_view
from ferbl_env.rules import Rules, as_rules
from ferbl_env.views import DealResult, View, rebuilt_state

Deals = Sequence[Sequence[str | Iterable[str]]]


class Game:
    """Plays one episode of Ferbl, a decision at a time. It can be copied or pickled at any point.

    Args:
        rules: The rules, or the name of a preset.
        seed: It fixes the shuffles. By default they are random.
        cards: The hands `cards[deal][seat]` to deal instead, each in the order dealt, such as "Ah
            Kh 9h 7b".
    """

    _seat: int
    _legal: int  # a bit for each legal action

    def __init__(
        self, rules: Rules | str = "czech", seed: int | None = None, *, cards: Deals | None = None
    ) -> None:
        self._rules = rules = as_rules(rules)
        self._config = configure(rules)
        self._observation = np.empty(observation_layout(rules).size, np.float32)
        self._cards = None if cards is None else parse_deals(rules, cards)
        self._states = new_state(seed)
        self._rewards = np.empty(rules.players)
        self._start()

    @classmethod
    def from_view(cls, view: View, seed: int | None = None) -> Self:
        """Return a game that the view's seat cannot tell from the real one.

        Every placing of the unseen cards is equally likely, whatever the betting suggests. The
        game's `results` begin with `view.last_deal`.

        Args:
            view: What one seat knows. A view that no play could lead to is an error.
            seed: It fixes the hidden cards and the later deals.
        """
        if not isinstance(view, View):
            raise InputError(f"from_view takes a View, not {brief(view)}")
        rng = np.random.default_rng(None if seed is None else checked_seed(seed))
        later_deals, states = int(rng.integers(2**63)), rebuilt_state(view, rng)
        game = cls(view.rules, later_deals)
        stream, game._states = game._states["stream"], states
        game._states["stream"] = stream
        game._seat, game._legal = kernels.turn_one(game._config, game._states, game._observation)
        game._first_deal, game._returns = view.deal, tuple(map(float, view.returns))
        game._earlier = (view.last_deal,) if view.last_deal else ()
        _check_agreement(view, game.view(view.seat))
        return game

    @property
    def rules(self) -> Rules:
        """The rules that it plays by."""
        return self._rules

    @property
    def seat(self) -> int:
        """The seat to act, or -1 once the episode is over."""
        return self._seat

    @property
    def done(self) -> bool:
        """Whether the episode is over."""
        return self._seat == NOBODY

    @property
    def returns(self) -> tuple[float, ...]:
        """The visos that each seat has won over the deals finished so far."""
        return self._returns

    @property
    def results(self) -> tuple[DealResult, ...]:
        """The public record of each finished deal."""
        return (*self._earlier, *map(self._result, range(len(self._paid_out))))

    def reset(self) -> None:
        """Start another episode, on the next shuffles of the same seed or on the given cards."""
        self._start()

    def legal_actions(self) -> list[int]:
        """Return the actions that are open to the seat to act, in ascending order."""
        return list(actions_in(self._legal))

    def mask(self) -> Bools:
        """Return a boolean array [A] that is true for each legal action."""
        return mask_of(self._legal, self._rules.num_actions).copy()

    def apply(self, action: int) -> tuple[float, ...] | None:
        """Play `action` for the seat to act, and return the rewards by seat if that ends a deal."""
        if type(action) is not int or action < 0 or not self._legal >> action & 1:
            action = self._checked(action)
        self._seat, self._legal = kernels.act_one(
            self._config, self._states, action, self._rewards, self._observation
        )
        return self._settle() if self._seat == NOBODY else None

    def observe(self, seat: int) -> Floats:
        """Return the observation [D] of `seat`, which encodes what that seat sees."""
        if type(seat) is int and seat == self._seat != NOBODY:
            return self._observation.copy()
        observation = np.empty_like(self._observation)
        kernels.observe_one(self._config, self._states, self._checked_seat(seat), observation)
        return observation

    def state(self) -> Floats:
        """Return the whole table [S], hidden cards included, as `state_layout` lays it out."""
        return np.asarray(global_states(Batch(self._rules, self._states))[0])

    def view(self, seat: int) -> View:
        """Return all that `seat` may know, and nothing else, as a readable `View`."""
        if self._paid_out:
            last_deal: DealResult | None = self._result(len(self._paid_out) - 1)
        else:
            last_deal = self._earlier[-1] if self._earlier else None
        seat = self._checked_seat(seat)
        return make_view(self._rules, self._states, seat, self._returns, last_deal)

    def __copy__(self) -> Self:
        return copy.deepcopy(self)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_config"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._config = configure(self._rules)

    def _start(self) -> None:
        self._returns = (0.0,) * self._rules.players
        # A game that is made from a view begins part of the way through its episode.
        self._first_deal = 0
        self._earlier: tuple[DealResult, ...] = ()
        self._paid_out: list[tuple[float, ...]] = []
        self._ends: list[bytes] = []  # the final states of all deals before the one in `_states`
        self._deal()

    def _deal(self) -> None:
        if self._cards is not None:
            self._states["cards"][0, : self._rules.players] = self._cards[len(self._paid_out)]
        self._seat, self._legal = kernels.deal_one(
            self._config, self._states, self._cards is None, self._observation
        )

    def _settle(self) -> tuple[float, ...]:
        rewards = tuple(self._rewards.tolist())
        self._returns = tuple(map(float.__add__, self._returns, rewards))
        self._paid_out.append(rewards)
        if self._first_deal + len(self._paid_out) < self._rules.deals:
            self._ends.append(self._states.tobytes())
            self._deal()
        return rewards

    def _result(self, deal: int) -> DealResult:
        states = np.frombuffer(self._ends[deal], STATE) if deal < len(self._ends) else self._states
        return make_result(self._rules, states[0], self._paid_out[deal])

    def _checked(self, action: object) -> int:
        if self.done:
            raise InputError("the episode is over, so no action is legal")
        number = as_action(action)
        if number not in actions_in(self._legal):
            raise illegal_move(self.view(self._seat), number)
        return number

    def _checked_seat(self, seat: int) -> int:
        if type(seat) is int and 0 <= seat < self._rules.players:
            return seat
        return whole_number("seat", seat, 0, self._rules.players - 1)


def _check_agreement(given: View, rebuilt: View) -> None:
    for field in dataclasses.fields(View):
        stated, implied = getattr(given, field.name), getattr(rebuilt, field.name)
        if stated != implied and field.name != "cards":  # each pair may be given in either order
            raise InputError(
                f"the view is impossible: its {field.name} is {brief(stated)}, "
                f"where its moves lead to {brief(implied)}"
            )


def parse_deals(rules: Rules, deals: Deals) -> Ints:
    """Return the cards [deals, positions, 4], given the hands by deal and seat."""
    if not _has_length(deals, rules.deals):
        raise InputError(f"cards must list {rules.deals} deal(s), each a list of hands by seat")
    in_deck = set(deck(rules.ranks, rules.suits))
    by_position = []
    for deal, hands in enumerate(deals):
        if not _has_length(hands, rules.players):
            raise InputError(f"deal {deal} must list {rules.players} hands, not {brief(hands)}")
        by_seat = [parse_hand(hand) for hand in hands]
        cards = [card for hand in by_seat for card in hand]
        for card in cards:
            if cards.count(card) > 1:
                raise InputError(f"the card {NAMES[card]} is repeated in deal {deal}")
            if card not in in_deck:
                raise InputError(
                    f"the card {NAMES[card]} is not in a deck of {rules.ranks} ranks "
                    f"and {rules.suits} suits"
                )
        by_position.append(np.roll(by_seat, -deal, axis=0))
    return np.array(by_position, np.int8)


def _has_length(items: object, length: int) -> bool:
    if isinstance(items, str | bytes) or not isinstance(items, Sequence | np.ndarray):
        return False
    return len(items) == length
