"""The limits on a bot, its faults, and the record of them."""

import traceback
from dataclasses import dataclass

from ferbl_env.errors import InputError, brief, positive_number, whole_number

LOAD_SECONDS = 60.0  # for running a bot's file and its constructor
LOG_BYTES = 10**7
MAX_SECONDS = 10**6
MAX_GIGABYTES = 10**6
MAX_ERROR_CHARACTERS = 300
MAX_TRACEBACK_CHARACTERS = 8000


class BotError(InputError):
    """A bot raised, or gave an answer that cannot be played."""

    def __init__(self, message: str, traceback: str | None = None) -> None:
        super().__init__(message)
        self.traceback = traceback


def raised(error: BaseException, where: str) -> BotError:
    """Return the fault for an exception from a bot's code. `where` ends its message."""
    own_frames = error.__traceback__ and error.__traceback__.tb_next
    lines = traceback.format_exception(type(error), error, own_frames)
    try:
        words = " ".join(str(error)[:MAX_ERROR_CHARACTERS].split())
    except Exception:
        words = ""
    what = f"{type(error).__name__}: {words}" if words else type(error).__name__
    text = "".join(line[: MAX_TRACEBACK_CHARACTERS // 4] for line in lines)
    return BotError(f"the bot raised {what} {where}".rstrip(), text[-MAX_TRACEBACK_CHARACTERS:])


@dataclass(frozen=True)
class BotLimits:
    """The limits on a bot that runs in its own process."""

    seconds: float = 2.0  # for one call of a method
    gigabytes: float = 2.0  # for one process, on top of what Python and Ferbl take
    faults: int = 100  # in one shard

    def __post_init__(self) -> None:
        checked = {
            "seconds": _amount("the time limit", self.seconds, MAX_SECONDS),
            "gigabytes": _amount("the memory limit", self.gigabytes, MAX_GIGABYTES),
            "faults": whole_number("the fault limit", self.faults, 1),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def load_seconds(self) -> float:
        return max(LOAD_SECONDS, self.seconds)


def checked_limits(limits: BotLimits | None) -> BotLimits:
    if limits is not None and not isinstance(limits, BotLimits):
        raise InputError(f"limits takes a BotLimits, not {brief(limits)}")
    return limits or BotLimits()


@dataclass
class Faults:
    """The record of one entrant's faults in one shard."""

    count: int = 0
    forfeits: int = 0  # moves made for it after it was retired
    first: str | None = None  # one line
    traceback: str | None = None  # of the first fault that had one
    retired: bool = False  # it is no longer asked

    def add(self, message: str, traceback: str | None = None) -> None:
        self.count += 1
        self.first = self.first or message
        self.traceback = self.traceback or traceback


def _amount(name: str, value: object, most: int) -> float:
    if isinstance(value, int | float) and value > most:
        raise InputError(f"{name} must be at most {most:,}, not {brief(value)}")
    return positive_number(name, value)
