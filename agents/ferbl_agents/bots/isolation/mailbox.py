"""The memory that a seat shares with its bot's process, for questions, answers and progress.

It holds plain numbers and text. What a bot has answered stays readable after its process dies.
"""

import ctypes
import enum
import mmap
import os
import tempfile
from collections.abc import Iterator

import numpy as np

from ferbl_env.arrays import Array
from ferbl_env.core import STATE
from ferbl_env.layout import observation_layout
from ferbl_env.rules import Rules

CAPACITY = 1024  # rows in one request


class Control(ctypes.Structure):
    """The numbers that go with a request."""

    _fields_ = (
        ("seed", ctypes.c_int64),
        ("seat", ctypes.c_int64),
        ("deal", ctypes.c_int64),  # how many deals have finished
        ("count", ctypes.c_int64),  # of rows
        ("done", ctypes.c_int64),  # the rows that are dealt with
        ("width", ctypes.c_int64),  # the most rows for one call of `probabilities`
        ("calls", ctypes.c_int64),  # of the bot's code, so that each can be timed
        ("slowest", ctypes.c_int64),  # the request's longest call, in nanoseconds
        ("slowest_row", ctypes.c_int64),
        ("program", ctypes.c_int64),  # the pid of a bot's program
    )


class Message(bytes, enum.Enum):
    """A message is the one byte that each side sends to wake the other."""

    DECIDE = b"d"
    END_DEAL = b"e"
    FINISHED = b"."
    FAILED = b"!"  # at the row `done`, for the reason that `read_fault` gives
    BROKEN = b"x"  # the same, and the process cannot go on


class Mailbox:
    """The arrays lie in the file `descriptor`, which by default is a new one."""

    def __init__(self, rules: Rules, descriptor: int | None = None) -> None:
        layout = np.dtype(
            [
                ("control", np.int64, (len(Control._fields_),)),
                ("actions", np.int8, (CAPACITY,)),
                ("tables", np.int32, (CAPACITY,)),
                ("message", "S4096", (1,)),
                ("traceback", "S32768", (1,)),
                ("turns", STATE, (CAPACITY,)),
                ("ends", STATE, (CAPACITY,)),
                ("returns", np.float64, (CAPACITY, rules.players)),
                ("rewards", np.float64, (CAPACITY, rules.players)),
                ("observations", np.float32, (CAPACITY, observation_layout(rules).size)),
                ("masks", np.bool_, (CAPACITY, rules.num_actions)),
                ("probabilities", np.float64, (CAPACITY, rules.num_actions)),
            ],
            align=True,
        )
        if descriptor is None:
            os.ftruncate(descriptor := _nameless_file(), layout.itemsize)
        memory = mmap.mmap(descriptor, layout.itemsize)
        record = np.frombuffer(memory, layout)
        self.descriptor, self.control = descriptor, Control.from_buffer(memory)
        self.tables: Array = record["tables"][0]  # numbered among the seat's own
        self.turns: Array = record["turns"][0]
        self.returns: Array = record["returns"][0]
        self.ends: Array = record["ends"][0]  # the last finished deals
        self.rewards: Array = record["rewards"][0]  # and what they paid
        self.actions: Array = record["actions"][0]
        self.observations: Array = record["observations"][0]
        self.masks: Array = record["masks"][0]
        self.probabilities: Array = record["probabilities"][0]
        self._texts = record["message"][0], record["traceback"][0]

    def write_fault(self, message: str, traceback: str | None) -> None:
        for place, text in zip(self._texts, (message, traceback or ""), strict=True):
            place[0] = text.encode(errors="backslashreplace")

    def read_fault(self) -> tuple[str, str | None]:
        message, traceback = (place[0].decode(errors="replace") for place in self._texts)
        return " ".join(message.split()), traceback or None


def requests(count: int) -> Iterator[slice]:
    """Yield the parts in which so many rows go through the mailbox."""
    return (slice(start, start + CAPACITY) for start in range(0, count, CAPACITY))


def copy_states(states: Array, out: Array) -> None:
    """Copy `states` to the start of `out` as bytes, which is much quicker than by fields."""
    out[: len(states)].view(np.uint8)[:] = states.view(np.uint8)


def _nameless_file() -> int:
    """Return the descriptor of an empty file that has no path."""
    if hasattr(os, "memfd_create"):
        return os.memfd_create("ferbl-mailbox")
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())
