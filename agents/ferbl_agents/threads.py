"""Running compiled loops on all cores."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Job = TypeVar("Job")


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def run_all(work: Callable[[Job], None], jobs: Iterable[Job]) -> None:
    """Do `work` for each of `jobs`, which must not write to the same memory."""
    list(_pool(os.getpid()).map(work, jobs))


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Return this process's pool. Each has its own, because threads do not survive a fork."""
    return ThreadPoolExecutor(cores())
