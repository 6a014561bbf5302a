"""When a run stops: at its limits, on Ctrl-C or SIGTERM, or because it has diverged."""

import contextlib
import contextvars
import math
import signal
import threading
import time
from collections.abc import Iterator
from types import FrameType
from typing import Any, NamedTuple, Self

from ferbl_env.errors import positive_number, whole_number


class DivergenceError(ArithmeticError):
    """Training met a number that is not finite."""


class Budget(NamedTuple):
    """A run stops at these steps or seconds, which both count from its first start."""

    steps: float
    seconds: float

    @classmethod
    def checked(cls, name: str, steps: int | None, minutes: float | None) -> Self:
        """Check a user's limits, where None is no limit. Messages call the steps `name`."""
        return cls(
            math.inf if steps is None else whole_number(name, steps, 1),
            math.inf if minutes is None else 60 * positive_number("minutes", minutes),
        )

    def spent(self, steps: int, seconds: float) -> float:
        """Return the fraction of the nearer limit that has been used."""
        return max(steps / self.steps, seconds / self.seconds)


class Timer:
    """A timer is due once in every `seconds`."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._last = seconds, time.monotonic()

    def is_due(self) -> bool:
        if time.monotonic() - self._last < self._seconds:
            return False
        self._last = time.monotonic()
        return True


class SafeInterrupt(KeyboardInterrupt):
    """This interrupt ends an `interruptible` block, after which the run can still be saved."""


class Interrupt:
    """This records a request to stop, which `deferred_interrupt` holds back."""

    def __init__(self) -> None:
        self.asked = self.is_safe = False


_deferred = contextvars.ContextVar[Interrupt]("deferred")


@contextlib.contextmanager
def deferred_interrupt() -> Iterator[Interrupt]:
    """Hold back Ctrl-C and SIGTERM, and raise KeyboardInterrupt on leaving the block.

    A second Ctrl-C raises at once. A second SIGTERM does not, since `timeout` and Slurm send
    several. A program's own handler is still called, and a signal that it ignores stays ignored.
    """
    interrupt, handlers = Interrupt(), dict[int, Any]()

    def on_signal(number: int, frame: FrameType | None) -> None:
        handler = handlers[number]
        try:
            (handler if callable(handler) else signal.default_int_handler)(number, frame)
        except SafeInterrupt:  # from a second signal, which came while this one was handled
            raise
        except KeyboardInterrupt:
            if interrupt.asked and number == signal.SIGINT:
                raise
            interrupt.asked = True
            if interrupt.is_safe:
                interrupt.is_safe = False
                raise SafeInterrupt from None

    with contextlib.ExitStack() as stack:
        stack.callback(_deferred.reset, _deferred.set(interrupt))
        in_main_thread = threading.current_thread() is threading.main_thread()
        for number in (signal.SIGINT, signal.SIGTERM) if in_main_thread else ():
            handlers[number] = signal.getsignal(number)
            if handlers[number] not in (signal.SIG_IGN, None):
                stack.callback(signal.signal, number, signal.signal(number, on_signal))
        yield interrupt
    if interrupt.asked:
        raise KeyboardInterrupt


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """Let a deferred interrupt end this block at once. The block must change nothing saved."""
    interrupt = _deferred.get(Interrupt())
    if interrupt.asked:
        raise SafeInterrupt
    interrupt.is_safe = True
    try:
        yield
    finally:
        interrupt.is_safe = False
        if interrupt.asked:  # an agent may have caught the interrupt, and spoilt the block's work
            raise SafeInterrupt
