"""A replayed hand in words, as one seat saw it or with all cards open.

The terminal, the page and `--json` all show a story, so only this file decides what is hidden.
"""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ferbl_env.cards import HAND_SIZE, card_names, parse_cards
from ferbl_env.hands import HandValue, group_value
from ferbl_env.moves import NamedMove, named_event
from ferbl_env.rules import Rules
from ferbl_env.views import DealResult, View
from ferbl_experiments.histories.replay import Replay
from ferbl_experiments.text import printable, short_names

MAX_NAME, SHORT_NAME = 40, 11  # characters shown of a name, and on the drawn table

_ROUNDS = {
    "entry": "entry",
    "early": "on two cards",
    "face_up": "face up",
    "betting": "on four cards",
}
_ON_FOUR, _DRAW = ("face_up", "betting"), "Two more cards"
_rules_name = functools.lru_cache(maxsize=16)(str)  # finding the nearest preset is slow


@dataclass(frozen=True, slots=True)
class Seat:
    """One player's part in a story."""

    name: str
    short_name: str
    cards: tuple[str, ...]  # those that it got, in the order dealt; empty if hidden from the view
    held: int  # how many it got
    face_up: tuple[str, ...]
    shown: tuple[str, ...]  # at the showdown, sorted
    value: str  # the hand's name, where the view knows all four cards
    reward: float
    hand: HandValue | None  # `value` as data


@dataclass(frozen=True, slots=True)
class Moment:
    """One step of a story: a move, a payment, the dealing of cards, or the result."""

    round: str
    kind: str  # an event's kind, or else deal, draw or result
    seat: int | None
    text: str
    paid: int
    pot: int  # afterwards
    move: NamedMove | None = None  # `text` as data, if it is a seat's


@dataclass(frozen=True, slots=True)
class Ending:
    """How a deal ended, beside who won."""

    outcome: str  # uncontested, showdown, or else why the pot stays: short or unopened
    is_tie_broken: bool  # whether it was won as the first of equal hands
    leftover: int  # what stays in the pot


@dataclass(frozen=True, slots=True)
class Story:
    """A deal as it is shown. The fields are the keys of `ferbl replay --json`."""

    number: int
    title: str
    rules: str
    first_seat: int
    ante: int
    carried: int
    seats: tuple[Seat, ...]
    steps: tuple[Moment, ...]
    winners: tuple[int, ...]
    deal: int  # in its episode, from 0
    deals: int
    ending: Ending | None
    totals: tuple[float, ...] | None = None  # by seat: over the match's earlier deals, if known


def tell(
    replay: Replay, number: int, seat: int | None = None, totals: tuple[float, ...] | None = None
) -> Story:
    """Return the story of hand `number`, with nothing in it that `seat` did not see."""
    hand, deals = replay.hand, replay.rules.deals
    view, result = replay.table.view(0, 0), replay.table.result(0, replay.rewards)
    cards = [card_names(own) if seat in (None, at) else () for at, own in enumerate(replay.cards)]
    title = f"episode {hand.episode}" + f", deal {hand.deal + 1} of {deals}" * (deals > 1)
    return _story(view, result, _seats(view, result, hand.players, cards), number, title, totals)


def tell_view(
    view: View, players: tuple[str, ...], result: DealResult | None, number: int
) -> Story:
    """Return the story so far of the deal that `view` shows, which has a `result` if it is over."""
    cards = [view.cards * (seat == view.seat) for seat in range(len(players))]
    return _story(view, result, _seats(view, result, players, cards), number, "", None)


def _story(
    view: View,
    result: DealResult | None,
    seats: tuple[Seat, ...],
    number: int,
    title: str,
    totals: tuple[float, ...] | None,
) -> Story:
    """Only the public part of `view` is used from here on, so it may be any seat's."""
    rules, carried = view.rules, view.pot - sum(view.paid)
    steps, ending = list(_steps(view, carried)), None
    if result:
        ending = _ending(view, result, seats)
        words = _describe_ending(rules, result, seats, ending)
        steps.append(Moment("result", "result", None, words, 0, result.pot))
    return Story(
        number=number,
        title=title,
        rules=_rules_name(rules),
        first_seat=view.deal % rules.players,
        ante=rules.ante,
        carried=carried,
        seats=seats,
        steps=tuple(steps),
        winners=result.winners if result else (),
        deal=view.deal,
        deals=rules.deals,
        ending=ending,
        totals=totals,
    )


def _is_drawn(view: View) -> bool:
    return any(phase in _ON_FOUR for phase in (view.phase, *(e.phase for e in view.history)))


def _seats(
    view: View,
    result: DealResult | None,
    players: tuple[str, ...],
    known: Sequence[tuple[str, ...]],
) -> tuple[Seat, ...]:
    left = {e.seat for e in view.history if e.kind == "pass" and e.phase not in _ON_FOUR}
    seats, is_drawn = [], _is_drawn(view)
    for seat, (name, short_name) in enumerate(_names(players)):
        held = HAND_SIZE if is_drawn and seat not in left else 2
        shown, reward = (result.shown[seat], result.rewards[seat]) if result else ((), 0)
        whole = known[seat][:held] or shown
        hand = group_value(parse_cards(whole), view.rules.ranking) if whole[2:] else None
        cards = known[seat][:held], held, view.face_up[seat], shown
        seats.append(Seat(name, short_name, *cards, hand.name if hand else "", reward, hand))
    return tuple(seats)


@functools.lru_cache(maxsize=1024)
def _names(players: tuple[str, ...]) -> list[tuple[str, str]]:
    """Return names that are safe to print, with their seats where they are alike, and in short."""
    safe = short_names([printable(name.strip()[: 20 * MAX_NAME]) for name in players], MAX_NAME)
    names = [name or f"seat {seat}" for seat, name in enumerate(safe)]
    names = [f"{name} ({at})" if safe.count(name) > 1 else name for at, name in enumerate(names)]
    return list(zip(names, short_names(names, SHORT_NAME), strict=True))


def _steps(view: View, carried: int) -> Iterator[Moment]:
    """Yield the steps before the result."""
    ante = view.rules.ante
    pot = carried + ante * view.rules.players
    notes = ["Two cards each", ante and f"ante {ante}", carried and f"{carried} carried over"]
    yield Moment("deal", "deal", None, ", ".join(note for note in notes if note), 0, pot)
    drawn = False
    for event in view.history:
        if event.phase in _ON_FOUR and not drawn:
            drawn = True
            yield Moment(_ROUNDS[event.phase], "draw", None, _DRAW, 0, pot)
        if event.kind != "ante":
            pot += event.paid
            move, title = named_event(event, view.rules), _ROUNDS[event.phase]
            yield Moment(title, event.kind, event.seat, move.name, event.paid, pot, move)
    if view.phase in _ON_FOUR and not drawn:
        yield Moment(_ROUNDS[view.phase], "draw", None, _DRAW, 0, pot)


def _ending(view: View, result: DealResult, seats: tuple[Seat, ...]) -> Ending:
    if not result.winners:
        return Ending("unopened" if _is_drawn(view) else "short", False, result.pot)
    best = seats[result.winners[0]].hand
    equal = sum(bool(seat.shown) and seat.hand == best for seat in seats)
    return Ending(result.outcome, equal > len(result.winners), result.pot % len(result.winners))


def _describe_ending(
    rules: Rules, result: DealResult, seats: Sequence[Seat], ending: Ending
) -> str:
    is_last = result.deal + 1 == rules.deals
    leftover_goes = "is shared by all" if is_last else "is carried to the next deal"
    if not result.winners:
        reasons = {"unopened": "nobody bet on four cards", "short": "too few seats came in"}
        return f"The pot of {result.pot} {leftover_goes}, because {reasons[ending.outcome]}"
    *others, last = [seats[seat].name for seat in result.winners]
    to = f"is split between {', '.join(others)} and {last}" if others else f"goes to {last}"
    if ending.outcome != "showdown":
        return f"The pot of {result.pot} {to}, without showing"
    return (
        f"The pot of {result.pot} {to}, with {seats[result.winners[0]].value}"
        + ", as the first of equal hands" * ending.is_tie_broken
        + f"; {ending.leftover} {leftover_goes}" * (ending.leftover > 0)
    )
