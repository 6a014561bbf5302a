"""The worker's side: opening the work, and doing its jobs."""

import _thread
import atexit
import contextlib
import contextvars
import gc
import os
import pickle
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import IO, Any

from ferbl_experiments.workers.contract import deserialised

GRACE_SECONDS = 10.0  # for a dismissed worker to save its state and clear up

Reply = tuple[Exception | None, Any]

_replies = contextvars.ContextVar[IO[bytes]]("replies")


class Server:
    """A server does jobs, and keeps the latest work open from job to job."""

    def __init__(self) -> None:
        self._stack, self._work = contextlib.ExitStack(), b""
        self._do: Callable[[Any], Any]
        atexit.register(self.close)

    def reply(self, work: bytes, job: object) -> Reply:
        try:
            if work != self._work:
                self.close()
                self._do = self._stack.enter_context(deserialised(work).opened())
                self._work = work
            return None, self._do(job)
        except Exception as error:
            return error, None

    def close(self) -> None:
        self._work = b""
        self._stack.close()


def report_to_parent(fraction: float, status: str) -> None:
    """Tell the parent how much of the job is done. Only the job's own thread may call this."""
    if replies := _replies.get(None):
        pickle.dump(float(fraction), replies)
        replies.flush()


def serve() -> None:
    """Answer the parent on the standard streams, until it hangs up or dies."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # so that an agent may print
    _replies.set(replies)
    stops: list[int] = []

    def stop(number: int, frame: object) -> None:
        """Interrupt the job once. Slurm signals a worker, and then its parent dismisses it too."""
        stops.append(number)
        if len(stops) == 1:
            raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    inbox: queue.Queue[Any] = queue.Queue()
    with contextlib.suppress(KeyboardInterrupt, BrokenPipeError), replies:
        threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()
        sys.path[:], work, server = inbox.get(), inbox.get(), Server()
        gc.freeze()  # sweeping the libraries would take half a second, above all at the exit
        while True:
            pickle.dump(server.reply(work, inbox.get()), replies)
            replies.flush()
    stops.append(0)  # nothing may interrupt the clearing up at exit


def _listen(requests: IO[bytes], inbox: "queue.Queue[Any]") -> None:
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            inbox.put(pickle.load(requests))
    if sys.platform == "win32":  # where `os.kill` would end the process before it saves
        _thread.interrupt_main()
        inbox.put(None)  # an interrupt does not end the wait for a job
    else:
        os.kill(os.getpid(), signal.SIGINT)  # which also ends a wait for a bot
    time.sleep(GRACE_SECONDS)
    os._exit(1)
