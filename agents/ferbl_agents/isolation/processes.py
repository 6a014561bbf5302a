"""The caller's side of a bot's processes: starting them, timing them and ending them.

caller -> warden.py -> zygote.py -> a player.py for each sitting
"""

import contextlib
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
from ferbl_agents.play.bots import own_import_path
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
    return hasattr(os, "fork") and hasattr(socket, "AF_UNIX") and hasattr(socket, "send_fds")


def allow_many_files() -> None:
    """Each seat of each bot takes three descriptors, and a process may start with only 256."""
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


class Zygote:
    """A loaded bot, from which players are forked. A bot that does not load is an InputError."""

    def __init__(self, bot: BotFile) -> None:
        self.bot, self.alive = bot, True
        self._control, theirs = socket.socketpair()
        self._lifeline, wardens = socket.socketpair()  # it closes however this process ends
        self._replies = self._control.makefile("rb")
        self._warden: subprocess.Popen[bytes] | None = None
        try:
            with theirs, wardens:
                self._warden = _start_warden(bot, theirs.fileno(), wardens.fileno())
            facts = self._await_loading()
        except BaseException:
            self.close()
            raise
        self.batched, self.hears_results = bool(facts["batched"]), bool(facts["hears_results"])
        self.most_memory = facts["rss"] + bot.limits.gigabytes * GIGABYTE

    def request(self, pid: int, descriptors: list[int]) -> dict[str, Any]:
        """The zygote's reply. It is empty if the zygote has gone or hangs, which closes it."""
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
        if self._warden:
            self._warden.terminate()
            self._warden.send_signal(signal.SIGCONT)
            self._warden.wait()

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


class PlayerProcess:
    """The process of one sitting. After a failure that ends it, it is no longer `alive`."""

    def __init__(self, zygote: Zygote, box: Mailbox, memory: int) -> None:
        self._zygote, self._box, self._limits = zygote, box, zygote.bot.limits
        self._bell, theirs = socket.socketpair()
        with theirs:
            self._pid = int(zygote.request(0, [theirs.fileno(), memory]).get("pid", 0))
        self.alive = True

    def await_start(self) -> Failure | None:
        """Wait until the bot is built."""
        if failure := self._wait(self._limits.load_seconds):
            self.end()
        return failure

    def ask(self, job: Bell) -> Failure | None:
        """Have the mailbox worked through."""
        with contextlib.suppress(OSError):  # waiting will tell why
            self._bell.send(job, _NO_SIGPIPE)
        return self._wait(self._limits.seconds)

    def end(self) -> int | None:
        """Kill the process if it still runs. Gives its exit status, if that is known."""
        was_alive, self.alive = self.alive, False
        try:
            if was_alive and self._pid:
                return self._zygote.request(self._pid, []).get("status")
            return None
        finally:
            self._bell.close()

    def _wait(self, seconds: float) -> Failure | None:
        """Each call of the bot may take `seconds`.

        Time is counted in ticks of waiting, so a suspended machine does not make a hang.
        """
        tick, calls, waited = min(_TICK_SECONDS, seconds / 4), None, 0.0
        while (bell := self._listen(tick)) is None:
            memory = self._memory()
            if memory is None:  # a child of the bot's may hold the socket open
                return self._death()
            if memory > self._zygote.most_memory:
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
        """The bytes that the process holds, or None if it has died."""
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


def _start_warden(bot: BotFile, control: int, lifeline: int) -> subprocess.Popen[bytes]:
    # -P keeps the current folder off the import path, and -u leaves no output in a buffer.
    zygote = [
        sys.executable,
        "-Pu",
        "-X",
        "faulthandler",
        "-m",
        "ferbl_agents.isolation.fork_server",
    ]
    zygote += [str(control), str(bot.path), bot.class_name, json.dumps(bot.rules.as_dict())]
    zygote += [str(int(bot.limits.gigabytes * GIGABYTE))]
    warden = [sys.executable, "-P", str(Path(__file__).with_name("supervisor.py"))]
    warden += [str(os.getpid()), str(control), str(LOG_BYTES if bot.log else 0)]
    try:
        if bot.log:
            bot.log.parent.mkdir(parents=True, exist_ok=True)
        log = (bot.log or Path(os.devnull)).open("ab")
    except OSError as error:
        raise InputError(f"cannot write the log {bot.log}: {error.strerror}") from None
    with log:
        return subprocess.Popen(
            warden + zygote,
            stdin=lifeline,
            stdout=log,
            stderr=log,
            pass_fds=[control],
            env=_environment(),
            start_new_session=True,  # out of reach of Ctrl-C
        )


def _environment() -> dict[str, str]:
    """This process's, without the variables that may give the tournament's seed away."""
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
        "PYTHONPATH": os.pathsep.join(own_import_path()),
    }
