"""A replayed hand in words, as one seat saw it or with all cards open.

The terminal, the page and `--json` all show a story, so only this file decides what is hidden.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

from ferbl_env.cards import HAND_SIZE, card_names
from ferbl_env.hands import hand_name
from ferbl_env.views import DealResult
from ferbl_experiments.histories.replay import Replay
from ferbl_experiments.text import printable, short_names

MAX_NAME, SHORT_NAME = 40, 11  # characters shown of a name, and on the drawn table

_ROUNDS = {
    "entry": "entry",
    "early": "on two cards",
    "face_up": "face up",
    "betting": "on four cards",
}
_rules_name = functools.lru_cache(maxsize=16)(str)  # finding the nearest preset is slow


@dataclass(frozen=True, slots=True)
class Seat:
    name: str
    short_name: str
    cards: tuple[str, ...]  # those that it got, in the order dealt; empty if hidden from the view
    held: int  # how many it got
    face_up: tuple[str, ...]
    shown: tuple[str, ...]  # at the showdown, sorted
    value: str  # the hand's name, where the view knows all four cards
    reward: float


@dataclass(frozen=True, slots=True)
class Step:
    round: str
    kind: str  # an event's kind, or else deal, draw or result
    seat: int | None
    text: str
    paid: int
    pot: int  # afterwards


@dataclass(frozen=True, slots=True)
class Story:
    number: int
    title: str
    rules: str
    first_seat: int
    ante: int
    carried: int
    seats: tuple[Seat, ...]
    steps: tuple[Step, ...]
    winners: tuple[int, ...]


def tell(replay: Replay, number: int, seat: int | None = None) -> Story:
    """Return the story of hand `number`, with nothing in it that `seat` did not see."""
    rules, hand = replay.rules, replay.hand
    result = replay.table.result(0, replay.rewards)
    seats = tuple(_seats(replay, result, seat))
    deal = f", deal {hand.deal + 1} of {rules.deals}" if rules.deals > 1 else ""
    return Story(
        number=number,
        title=f"episode {hand.episode}{deal}",
        rules=_rules_name(rules),
        first_seat=int(replay.table.first_seats[0]),
        ante=rules.ante,
        carried=hand.carried,
        seats=seats,
        steps=tuple(_steps(replay, result, seats)),
        winners=result.winners,
    )


def _seats(replay: Replay, result: DealResult, viewer: int | None) -> Iterator[Seat]:
    rules, table = replay.rules, replay.table
    face_up = {event.seat: event.cards for event in result.history if event.cards}
    for seat, names in enumerate(_all_names(replay.hand.players)):
        position = (seat - int(table.first_seats[0])) % rules.players
        held = HAND_SIZE if int(table.drawn[0]) >> position & 1 else 2
        cards = card_names(replay.cards[seat][:held]) if viewer in (None, seat) else ()
        known = cards or result.shown[seat]
        value = hand_name(known, rules.ranking) if len(known) == HAND_SIZE else ""
        up = face_up.get(seat, ())
        yield Seat(*names, cards, held, up, result.shown[seat], value, result.rewards[seat])


@functools.lru_cache(maxsize=1024)
def _all_names(players: tuple[str, ...]) -> list[tuple[str, str]]:
    names = list(_names(players))
    return list(zip(names, short_names(names, SHORT_NAME), strict=True))


def _names(players: tuple[str, ...]) -> Iterator[str]:
    """Yield short names that are safe to print, with their seats where they are alike."""
    names = short_names([printable(name.strip()[: 20 * MAX_NAME]) for name in players], MAX_NAME)
    for seat, name in enumerate(names):
        if not name:
            yield f"seat {seat}"
        else:
            yield f"{name} ({seat})" if names.count(name) > 1 else name


def _steps(replay: Replay, result: DealResult, seats: tuple[Seat, ...]) -> Iterator[Step]:
    ante, carried = replay.rules.ante, replay.hand.carried
    pot = carried + sum(event.paid for event in result.history if event.kind == "ante")
    notes = ["Two cards each", ante and f"ante {ante}", carried and f"{carried} carried over"]
    yield Step("deal", "deal", None, ", ".join(note for note in notes if note), 0, pot)
    drawn = False
    for event in result.history:
        if event.phase in ("face_up", "betting") and not drawn:
            drawn = True
            yield Step(_ROUNDS[event.phase], "draw", None, "Two more cards", 0, pot)
        if event.kind != "ante":
            pot += event.paid
            move = f"call {event.paid}" if event.kind == "call" else event.move
            if (event.kind, event.phase, replay.rules.opening) == ("check", "betting", "last"):
                move = "close"  # as `play` and `advise` call it
            yield Step(_ROUNDS[event.phase], event.kind, event.seat, move, event.paid, pot)
    yield Step("result", "result", None, _ending(replay, result, seats), 0, result.pot)


def _ending(replay: Replay, result: DealResult, seats: tuple[Seat, ...]) -> str:
    is_last = result.deal + 1 == replay.rules.deals
    leftover_goes = "is shared by all" if is_last else "is carried to the next deal"
    if not result.winners:
        return f"The pot of {result.pot} {leftover_goes}"
    *others, last = [seats[seat].name for seat in result.winners]
    to = f"is split between {', '.join(others)} and {last}" if others else f"goes to {last}"
    if result.outcome != "showdown":
        return f"The pot of {result.pot} {to}, without showing"
    value = seats[result.winners[0]].value
    tied = not others and sum(bool(seat.shown) and seat.value == value for seat in seats) > 1
    return (
        f"The pot of {result.pot} {to}, with {value}"
        + ", as the first of equal hands" * tied
        + f"; {replay.leftover} {leftover_goes}" * (replay.leftover > 0)
    )
