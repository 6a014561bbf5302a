"""The caller's side of the servers from which bots' processes are forked.

The caller starts one `fork_server`. For each bot that forks a `supervisor`, which forks a
`bot_server`, which forks a `bot_process` for each seat.
"""

import contextlib
import enum
import json
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from ferbl_agents.bots.faults import LOG_BYTES, BotLimits
from ferbl_agents.bots.isolation.forking import MAX_LINE_BYTES
from ferbl_agents.memory import GIGABYTE
from ferbl_env.bots.errors import BotError
from ferbl_env.errors import InputError
from ferbl_env.rules import Rules

NO_SIGPIPE = getattr(socket, "MSG_NOSIGNAL", 0)
_START_SECONDS = 900.0  # for Ferbl's own start, which may have to compile
_SUPERVISOR_SECONDS = 5.0
_THREAD_COUNTS = ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR")
_COMMAND_LINES = ("_", "SUDO_COMMAND", "SSH_ORIGINAL_COMMAND", "MAKEFLAGS")
_OPEN_FILES = 10_240  # enough for 200 bots at 8 seats, and the most that macOS allows


def can_isolate() -> bool:
    """Return whether this system can run bots in processes of their own."""
    return hasattr(os, "fork") and hasattr(socket, "AF_UNIX") and hasattr(socket, "send_fds")


class BotSource(NamedTuple):
    """This is all that it takes to load a player in another process."""

    spec: str
    path: Path | None
    class_name: str | None  # in a Python file; empty for its one player
    command: tuple[str, ...]
    limits: BotLimits
    log: Path | None


class Preload(enum.IntEnum):
    """How much of a bot its server loads before it forks. Each child does the rest."""

    NOTHING = 0
    FILE = 1
    TRIAL = 2  # also one instance, which tests the class and fills the caches that it uses


class _ServerSocket:
    """A socket to a server. `theirs` is the server's end."""

    def __init__(self) -> None:
        self._socket, self.theirs = socket.socketpair()
        self._replies = self._socket.makefile("rb")

    def ask(
        self, request: dict[str, Any], descriptors: list[int], seconds: float
    ) -> dict[str, Any]:
        line = json.dumps(request).encode() + b"\n"
        sent = socket.send_fds(self._socket, [line], descriptors)
        if sent < len(line):
            self._socket.sendall(line[sent:])
        return self.read(seconds)

    def read(self, seconds: float) -> dict[str, Any]:
        """Return the next reply. A server that has gone raises a ConnectionError."""
        self._socket.settimeout(seconds)
        try:
            return dict(json.loads(self._replies.readline(MAX_LINE_BYTES)))
        except (TypeError, ValueError):
            raise ConnectionError from None

    def close(self) -> None:
        for part in (self._replies, self._socket, self.theirs):
            part.close()


class ForkServer:
    """The fork server for bots that play `rules`. It starts when it is needed, and after a death.

    Several threads may use it at once.
    """

    def __init__(self, rules: Rules) -> None:
        self.rules, self._lock, self._closed = rules, threading.Lock(), False
        self._process: subprocess.Popen[bytes] | None = None
        self._server: _ServerSocket | None = None
        self.latest: Any = None  # the `BotProcess` that was forked last, by any bot's server

    def fork(self, order: dict[str, Any], descriptors: list[int]) -> int:
        """Start a supervisor for the bot that `order` describes, and return its pid."""
        with self._lock:
            try:
                if not (self._server and self._process and self._process.poll() is None):
                    self._server = self._start()
                return int(self._server.ask(order, descriptors, _START_SECONDS)["pid"])
            except BaseException as error:  # also Ctrl-C, or its reply would be the next one's
                self._stop()
                if isinstance(error, ConnectionError | TimeoutError):
                    raise OSError("the process that starts bots has died") from None
                raise

    def close(self) -> None:
        """End the server, and with it every bot. A thread that waits for one is woken."""
        self._closed = True
        if process := self._process:
            process.kill()
        with self._lock:
            self._stop()

    def _start(self) -> _ServerSocket:
        self._stop()
        _allow_many_files()
        self._server = server = _ServerSocket()
        # -P keeps the current folder off the import path, and -u leaves no output in C's buffer.
        command = [sys.executable, "-Pu", "-Xfaulthandler", "-m", f"{__package__}.fork_server"]
        command += [str(server.theirs.fileno()), str(os.getpid())]
        with server.theirs:
            self._process = subprocess.Popen(
                [*command, json.dumps(self.rules.as_dict()), os.getenv("PYTHONPATH", "")],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[server.theirs.fileno()],
                env=_environment(),
                start_new_session=True,  # out of reach of Ctrl-C
            )
        if self._closed:
            raise ConnectionError
        server.read(_START_SECONDS)
        return server

    def _stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
        if self._server:
            self._server.close()
        self._process = self._server = None


class BotServer:
    """A bot's running server. If the bot does not load, starting it raises a BotError."""

    def __init__(self, origin: ForkServer, bot: BotSource, preload: Preload) -> None:
        self.bot, self.preload, self.alive = bot, preload, True
        self._server = _ServerSocket()
        self._lifeline, theirs = socket.socketpair()  # it closes however this process ends
        self._lifeline.settimeout(_SUPERVISOR_SECONDS)
        self._supervisor: psutil.Process | None = None
        try:
            with self._server.theirs as control, theirs, _opened_log(bot.log) as log:
                descriptors = [control.fileno(), theirs.fileno(), log.fileno()]
                pid = origin.fork(_order(bot, preload), descriptors)
            with contextlib.suppress(psutil.Error):
                self._supervisor = psutil.Process(pid)
            self.facts = self._await_loading()
        except BaseException:
            self.close()
            raise

    def request(self, descriptors: list[int], **request: object) -> dict[str, Any]:
        """Return the server's reply. It is empty if the server has gone or hangs, which ends it."""
        reply: dict[str, Any] = {}
        try:
            with contextlib.suppress(ConnectionError, TimeoutError):
                if self.alive:
                    reply = self._server.ask(request, descriptors, self.bot.limits.load_seconds)
        finally:
            if not reply:  # also after Ctrl-C, since its reply would be taken for the next one's
                self.close()
        return reply

    def flush_log(self) -> None:
        """Wait until what the bot has printed is in its log."""
        if self.alive and self.bot.log:
            with contextlib.suppress(OSError):
                self._lifeline.send(b"?", NO_SIGPIPE)
                self._lifeline.recv(1)

    def close(self) -> None:
        """End all of the bot's processes, and wait until they are gone."""
        self.alive = False
        self._server.close()
        with contextlib.suppress(psutil.Error):
            if self._supervisor:
                self._supervisor.resume()
        with self._lifeline, contextlib.suppress(OSError):
            self._lifeline.shutdown(socket.SHUT_WR)
            while self._lifeline.recv(1):  # the supervisor's end closes when it has finished
                pass

    def _await_loading(self) -> dict[str, Any]:
        bot, seconds = self.bot, self.bot.limits.load_seconds
        what = f"{bot.class_name} in {bot.path}" if bot.class_name else bot.spec
        try:
            facts = self._server.read(seconds)
        except TimeoutError:
            raise BotError(f"loading {what} took more than {seconds:g} s") from None
        except ConnectionError:
            raise BotError(f"the process that was loading {what} exited or crashed") from None
        if "error" in facts:
            raise BotError(facts["error"], facts["traceback"])
        return facts


def _order(bot: BotSource, preload: Preload) -> dict[str, Any]:
    return {
        "path": bot.path and str(bot.path),
        "class_name": bot.class_name,
        "command": bot.command,
        "seconds": bot.limits.seconds,
        "memory": int(bot.limits.gigabytes * GIGABYTE),
        "preload": preload.value,
        "log_bytes": LOG_BYTES if bot.log else 0,
    }


def _opened_log(log: Path | None) -> Any:
    try:
        if log:
            log.parent.mkdir(parents=True, exist_ok=True)
        return (log or Path(os.devnull)).open("ab")
    except OSError as error:
        raise InputError(f"cannot write the log {log}: {error.strerror}") from None


def _allow_many_files() -> None:
    """Raise the limit on open files, which may be 256, as each seat of each bot takes three."""
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _environment() -> dict[str, str]:
    """Return this process's environment, without variables that may give the seed away."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if name not in _COMMAND_LINES and "SEED" not in name.upper() and "--seed" not in value
    }
    return {
        **inherited,
        **{f"{library}_NUM_THREADS": "1" for library in _THREAD_COUNTS},
        "VECLIB_MAXIMUM_THREADS": "1",
        "PYTHONHASHSEED": "0",
        "PYTHONIOENCODING": "utf-8:backslashreplace",
        "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
    }
