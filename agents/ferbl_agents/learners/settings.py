"""Learners' settings: dataclasses that check their values against declared ranges."""

import dataclasses
import math
import numbers
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from ferbl_env.arrays import Floats
from ferbl_env.errors import AmbiguousNumber, InputError, brief, unknown, whole_number
from ferbl_env.policy import checked_weights

Number = TypeVar("Number", int, float)

MAX_LAYERS, MAX_WIDTH = 8, 4096

_NUMBERS = (int, float, "int", "float")  # as annotations


def within(default: Number, low: float, high: float = math.inf) -> Number:
    """Declare a numeric setting that must lie from `low` to `high`."""
    field: Number = dataclasses.field(default=default, metadata={"range": (low, high)})
    return field


def one_of(*choices: str) -> str:
    """Declare a setting that is one of some words, and by default the first."""
    field: str = dataclasses.field(default=choices[0], metadata={"choices": choices})
    return field


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The settings that all learners share.

    Attributes:
        hidden: The widths of each network's hidden layers.
        threads: The number of torch's threads. Results repeat exactly for the same number.
        opponents: The specs of the players in the other seats, or none for self-play.
        weights: How often each opponent is drawn. By default their chances are equal.
        init: The spec of the agent to start from.
        init_deals: The number of deals for imitating it, where its weights do not fit.
    """

    hidden: tuple[int, ...] = (64, 64, 64)
    threads: int = within(1, 1, 256)
    opponents: tuple[str, ...] = ()
    weights: tuple[float, ...] = ()
    init: str = ""
    init_deals: int = within(500_000, 1)

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if _holds_whole_numbers(field):
                for item in _listed(getattr(self, field.name)):
                    if isinstance(item, AmbiguousNumber):
                        whole_number(field.name, item, 0)  # which refuses it, and says why
            if field.type in _NUMBERS:
                object.__setattr__(self, field.name, _checked(field, getattr(self, field.name)))
            choices, value = field.metadata.get("choices"), getattr(self, field.name)
            if choices and value not in choices:
                raise unknown(field.name, value, choices)
        widths = [whole_number("hidden", width, 1, MAX_WIDTH) for width in _listed(self.hidden)]
        if not 1 <= len(widths) <= MAX_LAYERS:
            raise InputError(f"hidden must list 1 to {MAX_LAYERS} widths")
        object.__setattr__(self, "hidden", tuple(widths))
        if not all(isinstance(spec, str | os.PathLike) for spec in _listed(self.opponents)):
            raise InputError("opponents must be specs, which a run can store and load again")
        object.__setattr__(self, "opponents", tuple(map(os.fspath, _listed(self.opponents))))
        if weights := _listed(self.weights):
            checked_weights(weights, len(self.opponents))
        object.__setattr__(self, "weights", tuple(map(float, weights)))
        if not isinstance(self.init, str):
            raise InputError(f"init must be a spec, not {brief(self.init)}")

    def opponent_chances(self) -> Floats | None:
        """Return the chance of drawing each opponent, or None if no weights are given."""
        return checked_weights(self.weights, len(self.opponents)) if self.weights else None

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        """Return the defaults as `values` changes them. An unknown key is an `InputError`."""
        names = [field.name for field in dataclasses.fields(cls)]
        for name in values:
            if name not in names:
                raise unknown("setting", name, names)
        return cls(**values)


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(Settings):
    """The settings of the learners whose networks answer for one hand at a time."""

    inputs: str = one_of("cards", "strength")  # "strength" leaves out the features of the cards


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _holds_whole_numbers(field: dataclasses.Field[Any]) -> bool:
    """Return whether the field's type is `int`, or has it as in `int | None` or `list[int]`."""
    return {"int", "float"}.intersection(re.findall(r"\w+", str(field.type))) == {"int"}


def _checked(field: dataclasses.Field[Any], value: Any) -> float:
    low, high = field.metadata.get("range", (-math.inf, math.inf))
    if field.type in (int, "int"):
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        low = max(low, -(2**63))
        return whole_number(field.name, value, low, None if high == math.inf else high)
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= high and abs(value) < 1e300):
        span = f" of at least {low}" if high == math.inf else f" from {low} to {high}"
        raise InputError(
            f"{field.name} must be a number{span * (low > -math.inf)}, not {brief(value)}"
        )
    return float(value)
