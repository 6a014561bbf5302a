"""The game's options and presets."""

import dataclasses
import functools
import zlib
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ferbl_env.cards import HAND_SIZE
from ferbl_env.errors import InputError, brief, unknown, whole_number
from ferbl_env.hands import RANKINGS

PASS = 0
CALL = 1
FACE_UP_PAIRS = ((0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3))

CHOICES = {
    "ranking": RANKINGS,
    "entry": ("viso", "blind", "none"),
    "short_entry": ("win", "carry"),
    "early_betting": ("none", "first", "open"),
    "opening": ("last", "check", "bet-or-pass"),
    "raising": ("last", "last-caller", "anyone"),
    "all_check": ("showdown", "carry"),
    "ties": ("first", "split"),
}
RANGES = {
    "players": (2, 8),
    "ante": (0, 100),
    "max_raise": (1, 16),
    "max_raises": (1, 8),
    "deals": (1, 10_000),
    "ranks": (2, 8),
    "suits": (2, 4),
}
SWITCHES = ("face_up", "doubling")

# How each preset differs from the defaults of `Rules`.
_POKER_STYLE = {
    "ante": 1,
    "entry": "none",
    "early_betting": "open",
    "opening": "check",
    "raising": "anyone",
}
DEFAULT_RULES = "czech"
PRESETS: dict[str, dict[str, Any]] = {
    "czech": {},
    "austrian": {**_POKER_STYLE, "ranking": "austrian", "face_up": True},
    "hungarian": {
        "ranking": "hungarian",
        "entry": "blind",
        "short_entry": "carry",
        "early_betting": "first",
        "opening": "check",
        "max_raise": 4,
        "doubling": True,
        "all_check": "carry",
    },
    "heads-up": {**_POKER_STYLE, "players": 2},
}


@dataclass(frozen=True, kw_only=True)
class Rules:
    """Describes one variant of Ferbl. It is frozen, validated and hashable.

    Options are given by name, and the defaults are those of the preset `czech`.

    Attributes:
        players: The number of seats.
        ranking: The order of hands, which is "czech", "austrian" or "hungarian".
        ante: The visos that every seat pays before it sees its cards.
        entry: With "viso", a pass in the first position forces the second to enter. With "blind",
            the first must enter. With "none", there is no round of entry.
        short_entry: If too few seats enter, the deal goes on ("win") or is carried ("carry").
        early_betting: Who may bet on two cards: "none", only the "first" live seat, or all
            ("open").
        face_up: Whether each live seat shows two of its four cards.
        opening: Only the "last" live seat may open the betting, or each in turn may bet, and must
            otherwise "check" or pass ("bet-or-pass").
        raising: Who may raise: "anyone", the "last" to answer, or also the "last-caller".
        max_raise: The largest bet or raise, in visos.
        doubling: Whether a bet may be at most twice the deal's largest so far, or 2 at first.
        max_raises: The most bets and raises in a round.
        all_check: If nobody bets on four cards, there is a "showdown" or a "carry" of the pot.
        ties: A tie goes to the "first" position, or the pot is "split".
        deals: The number of deals in an episode.
        ranks: The number of ranks in the deck, from the ace down.
        suits: The number of suits in the deck.
    """

    players: int = 4
    ranking: str = "czech"
    ante: int = 0
    entry: str = "viso"
    short_entry: str = "win"
    early_betting: str = "none"
    face_up: bool = False
    opening: str = "last"
    raising: str = "last-caller"
    max_raise: int = 2
    doubling: bool = False
    max_raises: int = 3
    all_check: str = "showdown"
    ties: str = "first"
    deals: int = 1
    ranks: int = 8
    suits: int = 4

    def __new__(cls, /, *unnamed: Any, **options: Any) -> Self:
        if unnamed:
            raise InputError("give options by name, or use Rules.preset(name)")
        for name in options:
            if name not in OPTIONS:
                raise unknown("option", name, OPTIONS)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for name, (low, high) in RANGES.items():
            object.__setattr__(self, name, whole_number(name, getattr(self, name), low, high))
        for name, choices in CHOICES.items():
            if not isinstance(value := getattr(self, name), str) or value not in choices:
                raise unknown(f"value of {name}", value, choices)
            object.__setattr__(self, name, choices[choices.index(value)])  # a plain str
        for name in SWITCHES:
            if not isinstance(value := getattr(self, name), bool | np.bool_):
                raise InputError(f"{name} must be true or false, not {brief(value)}")
            object.__setattr__(self, name, bool(value))
        if self.ranks * self.suits < HAND_SIZE * self.players:
            raise InputError(
                f"a deck of {self.ranks} ranks and {self.suits} suits has "
                f"{self.ranks * self.suits} cards, but {self.players} players need "
                f"{HAND_SIZE * self.players}"
            )

    @classmethod
    def preset(cls, name: str, /, **overrides: Any) -> Self:
        """Return the rules of a preset.

        Args:
            name: It is "czech", "austrian", "hungarian" or "heads-up".
            **overrides: Options to use in place of the preset's own.
        """
        if not isinstance(name, str) or name not in PRESETS:
            raise unknown("preset", name, PRESETS)
        rules = cls(**{**PRESETS[name], **overrides})
        if name == "hungarian" and "deals" not in overrides:
            return rules.replace(deals=rules.players)
        return rules

    def replace(self, /, **overrides: Any) -> Self:
        """Return a copy of these rules in which the options in `overrides` have new values."""
        return type(self)(**{**self.as_dict(), **overrides})

    def as_dict(self) -> dict[str, Any]:
        """Return every option by its name."""
        return {name: getattr(self, name) for name in OPTIONS}

    def differences(self, other: "Rules") -> list[str]:
        """Return the names of the options in which `other` differs."""
        return [name for name in OPTIONS if getattr(self, name) != getattr(other, name)]

    @functools.cached_property
    def num_actions(self) -> int:
        """The number of actions, `A`."""
        return 2 + self.max_raise + len(FACE_UP_PAIRS) * self.face_up

    @property
    def early_bets(self) -> int:
        """The most bets and raises on two cards."""
        return {"none": 0, "first": 1, "open": self.max_raises}[self.early_betting]

    @property
    def max_decisions(self) -> int:
        """A bound on the decisions in one deal."""
        rounds = 1 + (self.early_betting != "none")
        single_laps = (self.entry != "none") + self.face_up + rounds
        bets = self.early_bets + self.max_raises
        return single_laps * self.players + bets * (self.players - 1)

    @property
    def max_cost(self) -> int:
        """A bound on what one deal costs a seat, in visos."""
        bets = self.early_bets + self.max_raises
        return self.ante + (self.entry != "none") + bets * self.max_raise

    @property
    def can_carry(self) -> bool:
        """Whether a deal can leave visos in the pot."""
        short = self.entry != "none" and self.short_entry == "carry"
        unopened = self.all_check == "carry" and self.opening != "bet-or-pass"
        return short or unopened or self.ties == "split"

    def option_text(self, name: str) -> str:
        """Return the option `name` as `--set` takes it, such as "ante=1"."""
        return f"{name}={str(getattr(self, name)).lower()}"

    def __hash__(self) -> int:
        return self._hash

    @functools.cached_property
    def _hash(self) -> int:
        """The hash is cached, as every new game looks its rules up. All processes agree on it."""
        return zlib.crc32(repr(self).encode())

    def __str__(self) -> str:
        """Return the nearest preset and what differs from it, such as "czech, players=3"."""
        changes = {
            name: ["players"] * (self.players != Rules.preset(name).players)
            + self.differences(Rules.preset(name, players=self.players))
            for name in PRESETS
        }
        nearest = min(changes, key=lambda name: len(changes[name]))
        return ", ".join([nearest, *map(self.option_text, changes[nearest])])


OPTIONS = tuple(field.name for field in dataclasses.fields(Rules))
_PRESET_RULES = {name: Rules.preset(name) for name in PRESETS}


def as_rules(rules: Rules | str) -> Rules:
    """Return `rules` itself, or the preset of that name."""
    if isinstance(rules, Rules):
        return rules
    if not isinstance(rules, str):
        raise InputError(f"rules must be a Rules or a preset's name, not {brief(rules)}")
    return _PRESET_RULES.get(rules) or Rules.preset(rules)


def check_playable(name: str, made_for: Rules, rules: Rules) -> None:
    """Refuse `rules` unless they are, in effect, the game that an agent was made for."""
    in_effect = _essence(made_for).differences(_essence(rules))
    if names := [option for option in made_for.differences(rules) if option in in_effect]:
        theirs, ours = (", ".join(map(each.option_text, names)) for each in (made_for, rules))
        raise InputError(f"{name} was made for {theirs}, but these rules have {ours}")


def _essence(rules: Rules) -> Rules:
    """Return `rules` with every option that has no effect in them set to one fixed value."""
    idle = {
        "short_entry": rules.entry == "none",
        "all_check": rules.opening == "bet-or-pass",
        "raising": rules.players == 2 or rules.max_raises == 1,
        "doubling": rules.max_raise <= 2,
        "deals": not rules.can_carry,
    }
    return rules.replace(**{name: getattr(Rules, name) for name in idle if idle[name]})
