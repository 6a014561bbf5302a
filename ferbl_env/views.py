"""What a seat may know, as plain frozen records."""

from dataclasses import dataclass
from typing import NamedTuple

from ferbl_env.rules import Rules


class Event(NamedTuple):
    """One thing that the whole table saw."""

    seat: int
    phase: str
    # Forced: ante, forced viso, penalty.
    # Chosen: pass, viso, check, call, close, bet, raise, turn up.
    kind: str
    paid: int = 0
    size: int = 0  # of a bet or raise
    cards: tuple[str, ...] = ()  # those turned up, sorted

    @property
    def move(self) -> str:
        """What was done, such as "raise 2"."""
        return f"{self.kind} {' '.join(self.cards) or self.size or ''}".rstrip()

    def __str__(self) -> str:
        return f"seat {self.seat} {self.move}"


@dataclass(frozen=True, slots=True)
class DealResult:
    """The public record of a finished deal. Tuples go by seat."""

    deal: int
    history: tuple[Event, ...]
    outcome: str  # uncontested, showdown or carried
    pot: int
    winners: tuple[int, ...]
    shown: tuple[tuple[str, ...], ...]  # sorted; empty for a seat that did not show down
    rewards: tuple[float, ...]


@dataclass(frozen=True, slots=True)
class View:
    """All that one seat may know. `live`, `paid`, `face_up` and `returns` go by seat."""

    rules: Rules
    seat: int
    position: int  # 0 is first in this deal
    cards: tuple[str, ...]  # the first two, then the last two once they are dealt
    legal_actions: tuple[int, ...]  # empty unless this seat is to act
    to_act: int  # -1 once the episode is over
    phase: str  # entry, early, face_up, betting or over
    deal: int
    pot: int
    to_call: int
    live: tuple[bool, ...]
    paid: tuple[int, ...]
    face_up: tuple[tuple[str, ...], ...]
    history: tuple[Event, ...]  # of this deal
    returns: tuple[float, ...]  # over the finished deals
    last_deal: DealResult | None


def describe_history(history: tuple[Event, ...]) -> str:
    """A deal so far in words, with a bar between its phases."""
    phases: dict[str, list[str]] = {}
    for event in history:
        if event.kind != "ante":
            phases.setdefault(event.phase, []).append(str(event))
    story = " | ".join(", ".join(events) for events in phases.values())
    return f"after {story}" if story else "at the start of the deal"


def describe_information_set(view: View) -> str:
    return f"seat {view.seat} holding {' '.join(view.cards)} {describe_history(view.history)}"
