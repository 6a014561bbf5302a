"""What a seat may know, as plain frozen records."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ferbl_env.arrays import Array, Floats
from ferbl_env.cards import HAND_SIZE, parse_cards
from ferbl_env.engine import kernels
from ferbl_env.engine.betting import OVER
from ferbl_env.engine.records import configure
from ferbl_env.engine.results import observe_results
from ferbl_env.errors import InputError, whole_number
from ferbl_env.layout import observation_layout
from ferbl_env.rebuilding import play_on, states_on_cards, whole_hands
from ferbl_env.rules import CALL, PASS, Rules, as_rules

FORCED = ("ante", "forced viso", "penalty")


class Event(NamedTuple):
    """One thing that the whole table saw.

    Attributes:
        seat: The seat that did it.
        phase: The phase in which it happened, named as in `View`.
        kind: A forced payment is "ante", "forced viso" or "penalty". A move is "pass", "viso",
            "check", "call", "close", "bet", "raise" or "turn up".
        paid: The visos that it cost.
        size: The size of a bet or raise, in visos.
        cards: The cards that were turned up, sorted.
    """

    seat: int
    phase: str
    kind: str
    paid: int = 0
    size: int = 0
    cards: tuple[str, ...] = ()

    @property
    def action(self) -> int | None:
        """The action played. A forced payment has none, and that of "turn up" is secret."""
        if self.kind in FORCED or self.kind == "turn up":
            return None
        return PASS if self.kind == "pass" else CALL + self.size

    @property
    def move(self) -> str:
        """This is the `kind` with its cards or its visos, such as "raise 2" or "call 1"."""
        visos = self.paid if self.kind == "call" else self.size
        return f"{self.kind} {' '.join(self.cards) or visos or ''}".rstrip()

    def __str__(self) -> str:
        return f"seat {self.seat} {self.move}"


@dataclass(frozen=True, slots=True)
class DealResult:
    """The public record of a finished deal.

    Attributes:
        deal: The deal's number in the episode, from 0.
        history: Each `Event` of the deal.
        outcome: It is "uncontested", "showdown" or "carried".
        pot: The visos in the final pot.
        winners: The seats that took the pot.
        shown: Each seat's sorted cards, or none if it was not in a showdown.
        rewards: The visos that each seat won in the deal.
    """

    deal: int
    history: tuple[Event, ...]
    outcome: str
    pot: int
    winners: tuple[int, ...]
    shown: tuple[tuple[str, ...], ...]
    rewards: tuple[float, ...]

    def observation(self, rules: Rules | str, seat: int) -> Floats:
        """Return the array `[R]` that `Tables.observe_result` gives for this deal.

        Args:
            rules: The rules that it was played by, or the name of a preset.
            seat: The seat that observes it.
        """
        rules = as_rules(rules)
        seats = np.array([whole_number("seat", seat, 0, rules.players - 1)])
        return np.asarray(observe_results(rules, rebuilt_end(rules, self), seats)[0])


@dataclass(frozen=True, slots=True)
class View:
    """An immutable record of all that one seat may know.

    Attributes:
        rules: The rules of the game.
        seat: This seat's number, from 0.
        position: Its place in this deal's order of play, from 0.
        cards: Its first two cards, followed by the last two once they are dealt.
        legal_actions: Its legal actions in ascending order, or none if it is not to act.
        to_act: The seat whose turn it is, or -1 once the episode is over.
        phase: It is "entry", "early" (betting on two cards), "face_up", "betting" (on four cards)
            or "over".
        deal: The deal's number in the episode, from 0.
        pot: The visos in the pot.
        to_call: The visos that it costs to stay in.
        live: Whether each seat is still in.
        paid: The visos that each seat has paid in this deal.
        face_up: Each seat's face-up cards.
        history: Each `Event` of this deal, forced payments included.
        returns: The visos that each seat has won in the finished deals.
        last_deal: The `DealResult` of the last finished deal, or None.
    """

    rules: Rules
    seat: int
    position: int
    cards: tuple[str, ...]
    legal_actions: tuple[int, ...]
    to_act: int
    phase: str
    deal: int
    pot: int
    to_call: int
    live: tuple[bool, ...]
    paid: tuple[int, ...]
    face_up: tuple[tuple[str, ...], ...]
    history: tuple[Event, ...]
    returns: tuple[float, ...]
    last_deal: DealResult | None

    def observation(self) -> Floats:
        """Return the array [D] that `Game.observe` gives this seat at this moment."""
        states = rebuilt_state(self)
        observation = np.zeros(observation_layout(self.rules).size, np.float32)
        kernels.observe_one(configure(self.rules), states, int(self.seat), observation)
        return observation


def rebuilt_state(view: View, rng: np.random.Generator | None = None) -> Array:
    """Return an array of one state that agrees with `view`. `rng` draws the hidden cards."""
    rules = view.rules
    try:
        seat = whole_number("its seat", view.seat, 0, rules.players - 1)
        deal = whole_number("its deal", view.deal, 0, rules.deals - 1)
        _check_earlier_deals(view)
        most = deal * rules.players * rules.max_cost
        carried = whole_number("its pot less the payments", view.pot - sum(view.paid), 0, most)
        hands = whole_hands(rules, _known_cards(view), seat, rng)
        states = states_on_cards(rules, hands[None], deal, carried)
        play_on(rules, states, _moves_in(view.history))
        held = HAND_SIZE if states["drawn"][0] >> (seat - deal) % rules.players & 1 else 2
        if len(view.cards) != held:
            raise InputError(f"its seat must hold {held} cards, not {len(view.cards)}")
    except InputError as error:
        raise InputError(f"the view is impossible: {error}") from None
    except (TypeError, AttributeError) as error:
        raise InputError(f"the view is impossible: a field has the wrong type ({error})") from None
    return states


def rebuilt_end(rules: Rules, result: DealResult) -> Array:
    """Return an array of one finished state that agrees with `result`."""
    turned = {event.seat: event.cards for event in result.history if event.cards}
    known = [parse_cards(cards or turned.get(seat, ())) for seat, cards in enumerate(result.shown)]
    carried = result.pot - sum(event.paid for event in result.history)
    try:
        if len(known) != rules.players or not 0 <= result.deal < rules.deals:
            raise InputError(f"it is deal {result.deal} at {len(known)} seats")
        hands = whole_hands(rules, known, 0, None)
        states = states_on_cards(rules, hands[None], result.deal, carried)
        play_on(rules, states, _moves_in(result.history))
        if (states["phase"][0], states["pot"][0]) != (OVER, result.pot):
            raise InputError("its moves lead to another end")
    except InputError as error:
        raise InputError(f"the result is impossible under {rules}: {error}") from None
    return states


def _moves_in(history: tuple[Event, ...]) -> list[int | list[int]]:
    chosen = [event for event in history if event.kind not in FORCED]
    return [parse_cards(each.cards) if each.action is None else each.action for each in chosen]


def _check_earlier_deals(view: View) -> None:
    if len(view.returns) != view.rules.players or not all(map(math.isfinite, view.returns)):
        raise InputError(f"it needs finite returns for {view.rules.players} seats")
    if not isinstance(view.last_deal, DealResult | None):
        raise InputError("its last_deal must be a DealResult or None")
    if not view.deal and view.phase != "over" and any(view.returns):
        raise InputError("it has returns before any deal has ended")


def _known_cards(view: View) -> list[list[int]]:
    """Return the cards that the seat has seen in each seat's hand."""
    known = list(view.face_up)
    if len(known) != view.rules.players:
        raise InputError(f"it has {len(known)} seats, but its rules have {view.rules.players}")
    if view.phase == "over" and view.last_deal:
        known = [shown or up for shown, up in zip(view.last_deal.shown, known, strict=False)]
    known[view.seat] = view.cards
    return [parse_cards(cards)[:HAND_SIZE] for cards in known]


def describe_history(history: tuple[Event, ...]) -> str:
    """Return a deal that is under way in words, with a bar between its phases."""
    phases: dict[str, list[str]] = {}
    for event in history:
        if event.kind != "ante":
            phases.setdefault(event.phase, []).append(str(event))
    story = " | ".join(", ".join(events) for events in phases.values())
    return f"after {story}" if story else "at the start of the deal"


def describe_information_set(view: View) -> str:
    """Return a decision in one line, for a message."""
    return f"seat {view.seat} holding {' '.join(view.cards)} {describe_history(view.history)}"
