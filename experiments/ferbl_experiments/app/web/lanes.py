"""Worker processes for slow questions. Each kind has its own, so that none waits for another."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from ferbl_experiments.app.web.analysis import Analyst
from ferbl_experiments.app.web.choices import Roster
from ferbl_experiments.workers.contract import serialised
from ferbl_experiments.workers.local import LocalWorkers

# A dropped job may run on for so long, since ending it costs the worker all that it has loaded.
_GRACE_SECONDS = 1.5


class Lane:
    """One worker, which starts with its first job and does its jobs in order."""

    def __init__(self, work: Analyst) -> None:
        self.workers, self._thread = LocalWorkers(serialised(work)), ThreadPoolExecutor(1)
        self._lock, self._is_closed = threading.Lock(), False

    def submit(self, work: Callable[[], Any]) -> Future[Any]:
        """Queue `work`. A request can outlast the lane, and its work is then cancelled."""
        with self._lock:
            if not self._is_closed:
                return self._thread.submit(work)
        cancelled = Future[Any]()
        cancelled.cancel()
        return cancelled

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        self._thread.shutdown(wait=False, cancel_futures=True)
        self.workers.dismiss(saves=False)
        self._thread.shutdown()


class Job:
    """A call of one of `Analyst`'s methods. `done` is the fraction that it has reported."""

    def __init__(self, lane: Lane, method: Callable[..., Any], *arguments: object) -> None:
        self.done: float | None = None
        self._workers, self._is_wanted = lane.workers, True
        watch = functools.partial(setattr, self, "done")
        self.future = lane.submit(
            lambda: lane.workers.do((method, arguments), watch, lambda: self._is_wanted)
        )

    def drop(self) -> None:
        self._is_wanted = False
        if not self.future.cancel() and not self.future.done():
            timer = threading.Timer(_GRACE_SECONDS, self._end)
            timer.daemon = True
            timer.start()

    def _end(self) -> None:
        if not self.future.done():
            self._workers.kill()


class Lanes(NamedTuple):
    hints: Lane
    reviews: Lane
    agents: Lane  # explores Ferbl's own agents
    bots: Lane  # explores users' code
    leaks: Lane


@contextlib.contextmanager
def open_lanes(roster: Roster) -> Iterator[Lanes]:
    """Only hints are urgent, so the other workers give way to them on the cores."""
    with contextlib.ExitStack() as stack:
        lanes = (Lane(Analyst(roster, is_urgent=name == "hints")) for name in Lanes._fields)
        yield Lanes(*(stack.enter_context(contextlib.closing(lane)) for lane in lanes))
