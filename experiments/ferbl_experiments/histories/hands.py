"""The format of hand histories, and how to write one. `reading.read_hands` reads it.

A history is JSON Lines: a header, and then one finished deal a line.
"""

import contextlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TextIO

from ferbl_agents.expert import EXPERT
from ferbl_agents.storage import files
from ferbl_env.cards import NAMES
from ferbl_env.core import Batch
from ferbl_env.errors import InputError, brief, whole_number
from ferbl_env.provenance import UNIT, versions
from ferbl_env.rules import Rules

FORMAT = "ferbl-hands"
FORMAT_VERSION = 1
FILE_NAME = "hands.jsonl"  # in a tournament's folder
MAX_EPISODE = 2**53 - 1  # the largest whole number that every reader of JSON keeps exact

_MAX_REWARD = 2**31


@dataclass(frozen=True, slots=True)
class Hand:
    """A hand is one finished deal, with all that it takes to replay it alone.

    Attributes:
        episode, deal: The episode's number, and the deal's number in it, both from 0.
        carried: The visos that earlier deals left in the pot.
        players: Each seat's name.
        cards: Each seat's four cards in the order dealt, drawn or not, such as "Ah Kh 9h 7b".
        actions: The actions in order. Forced payments are not actions.
        rewards: The visos that each seat won in the deal.
    """

    episode: int
    deal: int
    carried: int
    players: tuple[str, ...]
    cards: tuple[str, ...]
    actions: tuple[int, ...]
    rewards: tuple[float, ...]

    def as_dict(self) -> dict[str, Any]:
        """Return the hand as JSON holds it."""
        return {
            "episode": self.episode,
            "deal": self.deal,
            "carried": self.carried,
            "players": list(self.players),
            "cards": list(self.cards),
            "actions": list(self.actions),
            "rewards": [reward if reward % 1 else int(reward) for reward in self.rewards],
        }

    @classmethod
    def from_dict(cls, fields: Mapping[str, Any]) -> Self:
        """Make a hand from its JSON `fields`. Only their types are checked, and not the play."""
        for name in cls.__dataclass_fields__:
            if name not in fields:
                raise InputError(f"the hand has no '{name}'")
        rewards = _listed(fields, "rewards", (int, float), "numbers")
        if not all(abs(reward) < _MAX_REWARD for reward in rewards):
            raise InputError(f"rewards must be visos, not {brief(fields['rewards'])}")
        return cls(
            episode=whole_number("episode", fields["episode"], 0, MAX_EPISODE),
            deal=whole_number("deal", fields["deal"], 0),
            carried=whole_number("carried", fields["carried"], 0),
            players=_listed(fields, "players", (str,), "names"),
            cards=_listed(fields, "cards", (str,), "texts such as 'Ah Kh 9h 7b'"),
            actions=_listed(fields, "actions", (int,), "whole numbers"),
            rewards=tuple(map(float, rewards)),
        )

    def line(self) -> str:
        """Return the hand as a line of a history."""
        return _line(self.as_dict())


def header_line(rules: Rules, seed: int | None, expert: int | None = None) -> str:
    """Return the first line of a history. `expert` is the generation, if that name played."""
    return _line(
        {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "rules": rules.as_dict(),
            "seed": seed,
            "versions": versions() | ({EXPERT: expert} if expert else {}),
            "unit": UNIT,
        }
    )


def record_hand(
    batch: Batch, row: int, episode: int, players: Iterable[str], rewards: Iterable[float]
) -> Hand:
    """Record the finished deal at one table. `players` and `rewards` go by seat."""
    by_position = batch.cards[row, : batch.rules.players].tolist()
    first_seat = int(batch.first_seats[row])
    by_seat = by_position[-first_seat:] + by_position[:-first_seat]
    return Hand(
        int(episode),
        int(batch.deal_numbers[row]),
        int(batch.carried[row]),
        tuple(players),
        tuple([f"{NAMES[a]} {NAMES[b]} {NAMES[c]} {NAMES[d]}" for a, b, c, d in by_seat]),
        tuple(batch.actions[row, : batch.decisions[row]].tolist()),
        tuple(map(float, rewards)),
    )


class History:
    """A history that is being written. Each hand goes to the file at once."""

    def __init__(self, file: TextIO) -> None:
        self._file, self._header = file, ""
        self.has_hands = False

    def begin(self, rules: Rules, seed: int | None, expert: int | None) -> None:
        """Have later hands follow a header of their own, which is written with the first one."""
        self._header = header_line(rules, seed, expert)

    def __call__(self, hand: Hand) -> None:
        self.write(self._header + hand.line())
        self._header, self.has_hands = "", True

    def write(self, text: str) -> None:
        with files.writing(Path(self._file.name)):
            self._file.write(text)
            self._file.flush()


@contextlib.contextmanager
def writing_hands(
    path: Path, rules: Rules, seed: int | None, overwrite: bool = False, expert: int | None = None
) -> Iterator[History]:
    """Start a history in a `with` block, and yield a function that writes one `Hand` to it.

    Args:
        path: The file to write.
        rules: The rules of its hands.
        seed: The seed to record, or None.
        overwrite: Whether to replace the file. The old one stays whole until the block ends without
            an error, and until then the hands go to one whose name ends in ".replacement".
        expert: The generation of `expert` to record, if that played.
    """
    files.prepare_new_file(path, overwrite)
    older = path.resolve() if path.is_file() else None
    target = older.with_name(f"{older.name}.replacement") if older else path
    try:
        file = target.open("w" if overwrite else "x", encoding="utf-8", newline="")
    except OSError as error:
        raise InputError(f"cannot write {target}: {error.strerror}") from None
    history = History(file)
    try:
        history.write(header_line(rules, seed, expert))
        yield history
    except BaseException:
        with contextlib.suppress(OSError):  # closing tries a failed write again
            file.close()
        if older and not history.has_hands:
            target.unlink()
        raise
    with files.writing(path):
        file.close()
        if older:
            files.move_into_place(target, older)


_encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


def _line(content: dict[str, Any]) -> str:
    return _encode(content) + "\n"


def _listed(
    fields: Mapping[str, Any], name: str, types: tuple[type, ...], what: str
) -> tuple[Any, ...]:
    items = fields[name]
    if not isinstance(items, list | tuple) or any(type(item) not in types for item in items):
        raise InputError(f"{name} must be a list of {what}, not {brief(items)}")
    return tuple(items)
