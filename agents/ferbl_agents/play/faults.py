"""What a bot may use, and the record of its faults."""

from dataclasses import dataclass

from ferbl_env.errors import InputError, brief, positive_number, whole_number

LOAD_SECONDS = 60.0  # for running a bot's file and its constructor
LOG_BYTES = 10**7
MAX_SECONDS = 10**6
MAX_GIGABYTES = 10**6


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
    """One entrant's record in one shard."""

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
