"""The caller's side of a bot's processes: starting them, timing them and ending them.

The caller starts `supervisor`, which starts `fork_server`, which forks a `bot_process` per seat.
"""

import contextlib
import enum
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from ferbl_agents.evaluation.methods import GIGABYTE
from ferbl_agents.isolation.mailbox import CALLS, Bell, Mailbox
from ferbl_agents.play.faults import LOG_BYTES, BotLimits
from ferbl_env.errors import InputError
from ferbl_env.rules import Rules

PID_BYTES = 8
_START_SECONDS = 900.0  # for Ferbl's own start, which may have to compile
_TICK_SECONDS = 0.05
_LAST_WORDS_SECONDS = 1.0
_FLUSH_SECONDS = 5.0
_MAX_REPLY_BYTES = 2**16
_NO_SIGPIPE = getattr(socket, "MSG_NOSIGNAL", 0)
_THREAD_COUNTS = ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR")
_COMMAND_LINES = ("_", "SUDO_COMMAND", "SSH_ORIGINAL_COMMAND", "MAKEFLAGS")
_OPEN_FILES = 10_240  # enough for 200 bots at 8 seats, and the most that macOS allows


def can_isolate() -> bool:
    """Return whether this system can run bots in processes of their own."""
    return hasattr(os, "fork") and hasattr(socket, "AF_UNIX") and hasattr(socket, "send_fds")


def allow_many_files() -> None:
    """Raise the limit on open files, which may be 256, as each seat of each bot takes three."""
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


class Failure(NamedTuple):
    """Why a request was not finished."""

    message: str
    traceback: str | None = None
    placed: bool = False  # the message says what the bot was asked
    final: bool = False  # the bot is not to be asked again


class BotFile(NamedTuple):
    """All that it takes to load a bot."""

    path: Path
    class_name: str
    rules: Rules
    limits: BotLimits
    log: Path | None


class Preload(enum.IntEnum):
    """How much of a bot the fork server loads before it forks. Each child does the rest."""

    NOTHING = 0
    FILE = 1
    TRIAL = 2  # also one instance, which tests the class and fills the caches that it uses


class ForkServer:
    """A running fork server. If its bot does not load, starting it raises an InputError."""

    def __init__(self, bot: BotFile, preload: Preload) -> None:
        self.bot, self.preload, self.alive = bot, preload, True
        self._control, theirs = socket.socketpair()
        self._lifeline, supervisors = socket.socketpair()  # it closes however this process ends
        self._replies = self._control.makefile("rb")
        self._supervisor: subprocess.Popen[bytes] | None = None
        try:
            with theirs, supervisors:
                self._supervisor = _start_supervisor(
                    bot, preload, theirs.fileno(), supervisors.fileno()
                )
            self.facts = self._await_loading()
        except BaseException:
            self.close()
            raise

    def request(self, pid: int, descriptors: list[int]) -> dict[str, Any]:
        """Return the server's reply. It is empty if the server has gone or hangs, which ends it."""
        reply: dict[str, Any] = {}
        try:
            with contextlib.suppress(ConnectionError, TimeoutError, EOFError):
                if self.alive:
                    socket.send_fds(self._control, [pid.to_bytes(PID_BYTES)], descriptors)
                    reply = self._read(self.bot.limits.load_seconds)
        finally:
            if not reply:  # also after Ctrl-C, since its reply would be taken for the next one's
                self.close()
        return reply

    def flush_log(self) -> None:
        """Wait until what the bot has printed is in its log."""
        if self.alive and self.bot.log:
            with contextlib.suppress(OSError):
                self._lifeline.settimeout(_FLUSH_SECONDS)
                self._lifeline.send(b"?", _NO_SIGPIPE)
                self._lifeline.recv(1)

    def close(self) -> None:
        """End all of the bot's processes, and wait until they are gone."""
        self.alive = False
        self._replies.close()
        self._control.close()
        self._lifeline.close()
        if self._supervisor:
            self._supervisor.terminate()
            self._supervisor.send_signal(signal.SIGCONT)
            self._supervisor.wait()

    def _await_loading(self) -> dict[str, Any]:
        what, seconds = f"{self.bot.class_name} in {self.bot.path}", self.bot.limits.load_seconds
        try:
            self._read(_START_SECONDS)
            facts = self._read(seconds)
        except TimeoutError:
            raise InputError(f"loading {what} took more than {seconds:g} s") from None
        except (ConnectionError, EOFError):
            raise InputError(f"the process that was loading {what} exited or crashed") from None
        if "error" in facts:
            raise InputError(facts["error"])
        return facts

    def _read(self, seconds: float) -> dict[str, Any]:
        self._control.settimeout(seconds)
        try:
            return dict(json.loads(self._replies.readline(_MAX_REPLY_BYTES)))
        except (TypeError, ValueError):
            raise EOFError from None


class BotProcess:
    """The process of one seat. After a failure that ends it, it is no longer `alive`."""

    def __init__(self, server: ForkServer, box: Mailbox, memory: int, most_memory: float) -> None:
        """Fork a process that maps `box` from the file `memory` and may use `most_memory`."""
        self._most_memory = most_memory
        self._server, self._box, self._limits = server, box, server.bot.limits
        self._bell, theirs = socket.socketpair()
        with theirs:
            self._pid = int(server.request(0, [theirs.fileno(), memory]).get("pid", 0))
        self.alive = True

    def await_start(self) -> Failure | None:
        """Wait until the bot is built."""
        if failure := self._wait(self._limits.load_seconds):
            self.end()
        return failure

    def ask(self, job: Bell) -> Failure | None:
        """Have the bot work through the rows in the mailbox, and wait for it."""
        with contextlib.suppress(OSError):  # waiting will tell why
            self._bell.send(job, _NO_SIGPIPE)
        return self._wait(self._limits.seconds)

    def end(self) -> int | None:
        """Kill the process if it still runs, and return its exit status if that is known."""
        was_alive, self.alive = self.alive, False
        try:
            if was_alive and self._pid:
                return self._server.request(self._pid, []).get("status")
            return None
        finally:
            self._bell.close()

    def _wait(self, seconds: float) -> Failure | None:
        """Wait for the bell, allowing `seconds` for each call of the bot's code.

        Time is counted in ticks of waiting, so a suspended machine does not make a hang.
        """
        tick, calls, waited = min(_TICK_SECONDS, seconds / 4), None, 0.0
        while (bell := self._listen(tick)) is None:
            memory = self._memory()
            if memory is None:  # a child of the bot's may hold the socket open
                return self._death()
            if memory > self._most_memory:
                self.end()
                return Failure(f"the bot used more than {self._limits.gigabytes:g} GB")
            waited = waited + tick if self._box.control[CALLS] == calls else 0.0
            calls = self._box.control[CALLS]
            if waited >= seconds:
                return self._hang(seconds)
        if bell == Bell.FAILED:
            return Failure(*self._box.read_fault(), placed=True)
        return None if bell == Bell.FINISHED else self._death()

    def _listen(self, seconds: float) -> bytes | None:
        self._bell.settimeout(seconds)
        try:
            return self._bell.recv(1)
        except TimeoutError:
            return None
        except OSError:
            return b""

    def _memory(self) -> int | None:
        """Return the bytes that the process holds, or None if it has died."""
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(self._pid)
            if self._pid and process.status() != psutil.STATUS_ZOMBIE:
                return int(process.memory_info().rss)
        return None

    def _hang(self, seconds: float) -> Failure:
        with contextlib.suppress(OSError):
            os.kill(self._pid, signal.SIGUSR1)  # asks where it is
        told = self._listen(_LAST_WORDS_SECONDS) == Bell.FAILED
        self.end()
        stack = self._box.read_fault()[1] if told else None
        return Failure(f"the bot took more than {seconds:g} s", stack, final=True)

    def _death(self) -> Failure:
        status = self.end()
        if not isinstance(status, int):
            return Failure("the bot's process ended")
        if status >= 0:
            return Failure(f"the bot's process exited with status {status}")
        names = {number.value: number.name for number in signal.Signals}
        return Failure(f"the bot's process was killed by {names.get(-status, 'a signal')}")


def _start_supervisor(
    bot: BotFile, preload: Preload, control: int, lifeline: int
) -> subprocess.Popen[bytes]:
    # -P keeps the current folder off the import path, and -u leaves no output in a buffer.
    server = [sys.executable, "-Pu", "-Xfaulthandler", "-m", "ferbl_agents.isolation.fork_server"]
    server += [str(control), str(bot.path), bot.class_name, json.dumps(bot.rules.as_dict())]
    server += [str(int(bot.limits.gigabytes * GIGABYTE)), str(preload.value)]
    supervisor = [sys.executable, "-P", str(Path(__file__).with_name("supervisor.py"))]
    supervisor += [str(os.getpid()), str(control), str(LOG_BYTES if bot.log else 0)]
    try:
        if bot.log:
            bot.log.parent.mkdir(parents=True, exist_ok=True)
        log = (bot.log or Path(os.devnull)).open("ab")
    except OSError as error:
        raise InputError(f"cannot write the log {bot.log}: {error.strerror}") from None
    with log:
        return subprocess.Popen(
            supervisor + server,
            stdin=lifeline,
            stdout=log,
            stderr=log,
            pass_fds=[control],
            env=_environment(),
            start_new_session=True,  # out of reach of Ctrl-C
        )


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
