"""The limits on a bot, its faults, and the record of them."""

import math
import signal
from dataclasses import dataclass, field

from ferbl_env.errors import InputError, brief, positive_number, whole_number

LOAD_SECONDS = 60.0  # for running a bot's file and its constructor
START_SECONDS = 5.0  # for each of hundreds of processes, where there is a time budget
LOG_BYTES = 10**7
MAX_SECONDS = 10**6
MAX_GIGABYTES = 10**6


def describe_exit(status: int | None) -> str:
    """Say how a process ended, by its exit status if that is known."""
    if status is None:
        return "ended"
    if status >= 0:
        return f"exited with status {status}"
    names = {number.value: number.name for number in signal.Signals}
    return f"was killed by {names.get(-status, 'a signal')}"


@dataclass(frozen=True)
class BotLimits:
    """The limits on a bot that runs in its own process.

    Attributes:
        seconds: The wall-clock time for one call of a method.
        gigabytes: The memory for one process, on top of what Python and Ferbl take.
        faults: The number of faults in one shard at which the bot is retired.
        budget: The mean seconds for a move over a shard, or None for no such limit.
    """

    seconds: float = 2.0
    gigabytes: float = 2.0
    faults: int = 100
    budget: float | None = None

    def __post_init__(self) -> None:
        checked = {
            "seconds": _amount("the time limit", self.seconds, MAX_SECONDS),
            "gigabytes": _amount("the memory limit", self.gigabytes, MAX_GIGABYTES),
            "faults": whole_number("the fault limit", self.faults, 1),
        }
        if self.budget is not None:
            checked["budget"] = _amount("the time budget", self.budget, MAX_SECONDS)
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def load_seconds(self) -> float:
        """This is the limit on running a bot's file and building its class."""
        return max(LOAD_SECONDS, self.seconds)

    @property
    def start_seconds(self) -> float:
        """This is the limit on the start of a seat's process, which no budget counts."""
        return self.load_seconds if self.budget is None else max(START_SECONDS, self.seconds)


def checked_limits(limits: BotLimits | None) -> BotLimits:
    if limits is not None and not isinstance(limits, BotLimits):
        raise InputError(f"limits takes a BotLimits, not {brief(limits)}")
    return limits or BotLimits()


@dataclass
class Usage:
    """What one entrant has used in one shard. Only `moves` is counted in the caller's process."""

    moves: int = 0
    seconds: float = 0.0  # that count against its budget
    allowance: float = math.inf  # of those seconds, beside its budget
    starts: int = 0  # of processes
    start_seconds: float = 0.0  # that do not count
    slowest: float = 0.0  # seconds for one call
    slowest_spot: str = ""
    peak_memory: int = 0  # bytes


@dataclass
class Faults:
    """The record of one entrant's faults in one shard."""

    count: int = 0
    forfeits: int = 0  # moves made for it after it was retired
    first: str | None = None  # one line
    traceback: str | None = None  # of the first fault that had one
    traceback_fault: str | None = None  # the fault that `traceback` belongs to
    retirement: str | None = None  # why it is no longer asked
    usage: Usage = field(default_factory=Usage, compare=False, repr=False)

    @property
    def retired(self) -> bool:
        return self.retirement is not None

    def add(self, message: str, traceback: str | None = None) -> None:
        self.count += 1
        self.first = self.first or message
        if traceback and not self.traceback:
            self.traceback, self.traceback_fault = traceback, message

    def retire(self, reason: str) -> None:
        self.retirement = self.retirement or reason


def _amount(name: str, value: object, most: int) -> float:
    if isinstance(value, int | float) and value > most:
        raise InputError(f"{name} must be at most {most:,}, not {brief(value)}")
    return positive_number(name, value)
