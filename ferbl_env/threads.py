"""Running compiled loops on all cores, and keeping the libraries' own threads out of the way."""

import collections
import math
import os
import sys
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike
from threadpoolctl import ThreadpoolController

from ferbl_env.arrays import Array
from ferbl_env.cgroups import ROOT, groups_above

Job = TypeVar("Job")
Result = TypeVar("Result")

_WORKER = "ferbl-worker"  # the start of the threads' names
_AHEAD = 4  # jobs that wait for each thread
# By the version of control groups: the files that give a quota of processor time, and its period.
_QUOTA_FILES = {1: ("cpu.cfs_quota_us", "cpu.cfs_period_us"), 2: ("cpu.max",)}


def cores(root: Path = ROOT) -> int:
    """Return how many cores this process can keep busy, within a container's quota."""
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([visible or 1, *_quotas(root)])


@contextmanager
def one_library_thread() -> Iterator[None]:
    """Hold the BLAS and OpenMP libraries that are loaded to one thread, inside the block.

    Their threads spin while they wait, which is slow on shared cores, and their number changes
    the order of a sum and so its last digits.
    """
    with _libraries(len(sys.modules)).limit(limits=1):
        yield


def in_order(
    work: Callable[[Job], Result], jobs: Iterable[Job], threads: int | None = None
) -> Iterator[Result]:
    """Yield the result of `work` for each of `jobs`, which must not write to the same memory.

    The jobs are drawn in this thread, a few ahead of their results. They run in so many
    `threads`, or else in one for each core. A job that calls this does its own jobs in turn.
    """
    if threading.current_thread().name.startswith(_WORKER):  # it could wait for its own pool
        yield from map(work, jobs)
        return
    threads = threads or cores()
    pool, waiting = _pool(os.getpid(), threads), collections.deque[Future[Result]]()
    most = _AHEAD * threads
    try:
        for job in jobs:
            waiting.append(pool.submit(work, job))
            if len(waiting) > most:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        for future in waiting:
            future.cancel()


def all_at_once(work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """Return the result of `work` for each of `jobs`, of which this thread takes the first.

    No job may write what another reads. All have ended when this returns or raises.
    """
    if len(jobs) == 1:
        return [work(jobs[0])]
    with ExitStack() as stack:
        others = [stack.enter_context(meanwhile(partial(work, job))) for job in jobs[1:]]
        return [work(jobs[0]), *(other.result() for other in others)]


@contextmanager
def meanwhile(work: Callable[[], Result]) -> Iterator[Future[Result]]:
    """Do `work` in another thread, and wait for its end before leaving the block."""
    future = _pool(os.getpid(), cores()).submit(work)
    try:
        yield future
    finally:
        future.exception()  # waits for it


class Scratch(threading.local):
    """Memory that each thread uses again from job to job, since fresh pages are slow."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, Any] = {}

    def kept(self, key: Hashable, make: Callable[[], Result]) -> Result:
        if key not in self._kept:
            self._kept[key] = make()
        result: Result = self._kept[key]
        return result

    def array(self, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
        """Return an array of arbitrary contents, which the next one of this name overwrites."""
        size, memory = math.prod(shape), self._kept.get((name, np.dtype(dtype)))
        if memory is None or len(memory) < size:
            memory = self._kept[name, np.dtype(dtype)] = np.empty(size, dtype)
        return np.asarray(memory[:size].reshape(shape))


@lru_cache(maxsize=1)
def _libraries(modules: int) -> ThreadpoolController:
    """Find the libraries that have threads. That is slow, so only an import repeats it."""
    return ThreadpoolController()


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """Return this process's pool. Each has its own, because threads do not survive a fork."""
    return ThreadPoolExecutor(threads, _WORKER)


@cache
def _quotas(root: Path) -> list[int]:
    """Return each quota of processor time on this process, in cores, rounded up."""
    quotas = []
    for version, group in groups_above("cpu", root):
        with suppress(OSError, ValueError):  # no such group, or a quota of "max"
            text = " ".join((group / name).read_text("utf-8") for name in _QUOTA_FILES[version])
            quota, period = map(int, text.split())
            if quota > 0:
                quotas.append(math.ceil(quota / period))
    return quotas
