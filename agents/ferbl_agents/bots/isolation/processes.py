"""The caller's side of an isolated bot's processes: starting, timing, measuring and ending them."""

import contextlib
import os
import random
import signal
import socket
import time
from collections.abc import Callable
from typing import NamedTuple

from ferbl_agents.bots.faults import Usage, describe_exit
from ferbl_agents.bots.footprint import peak, resident
from ferbl_agents.bots.isolation.mailbox import Mailbox, Message
from ferbl_agents.bots.isolation.servers import (
    NO_SIGPIPE,
    BotServer,
    BotSource,
    ForkServer,
    Preload,
)
from ferbl_agents.memory import GIGABYTE
from ferbl_agents.policies.declarations import DECLARATIONS
from ferbl_env.errors import InputError
from ferbl_env.threads import cores

_QUICK_START_SECONDS = 0.25
_TICK_SECONDS = 0.05
_LAST_WORDS_SECONDS = 1.0


class Failure(NamedTuple):
    """Why a request was not finished."""

    message: str
    traceback: str | None = None
    placed: bool = False  # the message says what the bot was asked
    final: bool = False  # the bot is not to be asked again


# Returns the failure of a bot that has used up its time budget.
BudgetCheck = Callable[[], Failure | None]


class IsolatedBot:
    """A bot that is loaded in a server of its own, which is started again if it dies."""

    def __init__(self, origin: ForkServer, bot: BotSource) -> None:
        self.origin, self.limits, self.is_program = origin, bot.limits, bool(bot.command)
        self.server = BotServer(origin, bot, Preload.TRIAL)
        self.unstarted: list[BotProcess] = []
        facts = self.server.facts
        self.loaded_memory = facts["rss"] - facts["empty"]
        self.batched, self.hooks = bool(facts["batched"]), list(facts["hooks"])
        self.declarations = DECLARATIONS.intersection(facts["declarations"])
        self.most_memory = facts["rss"] + bot.limits.gigabytes * GIGABYTE
        self.living_server()

    def living_server(self) -> BotServer:
        """Return a running server that has done nothing that makes a fork unsafe."""
        while not self.server.alive or self.server.facts["safe"] < self.server.preload:
            self.server.close()
            self.server = BotServer(
                self.origin, self.server.bot, Preload(self.server.facts["safe"])
            )
        return self.server


class BotProcess:
    """The process of one seat, which is asked through `box`. Its use is counted in `usage`."""

    def __init__(self, bot: IsolatedBot, seat: int, seed: int, usage: Usage) -> None:
        self.box = Mailbox(bot.origin.rules)
        self._bot, self._limits, self._seat, self._usage = bot, bot.limits, seat, usage
        # A new process must not repeat the draws that ended the last one.
        self._seeds = random.Random(int(seed))
        self._alive = self._is_awaited = False
        self._failed_start: Failure | None = None
        bot.unstarted.append(self)

    def start(self) -> Failure | None:
        """Start the process unless it runs, and use the spare cores to start later seats'."""
        if not self._failed_start and not self._alive:
            try:
                self._fork(self._bot.living_server())
            except InputError as error:
                return Failure(str(error), placed=True, final=True)
        starting = [self, *self._start_ahead(cores() - 1 if self._is_starting() else 0)]
        # A slow start must not run beside any bot's moves, since their time is measured.
        is_quick = self._usage.start_seconds < _QUICK_START_SECONDS * self._usage.starts
        for process in starting[: 1 if is_quick else None]:
            if not process._is_awaited:
                process._await_start()
        if is_quick and cores() > 1 and not self._bot.origin.latest._is_starting():
            self._start_ahead(1)
        failure, self._failed_start = self._failed_start, None
        return failure

    def ask(self, job: Message, check_budget: BudgetCheck = lambda: None) -> Failure | None:
        """Have the started bot work through the rows in the mailbox, and wait for it."""
        with contextlib.suppress(OSError):  # waiting will tell why
            self._socket.send(job, NO_SIGPIPE)
        return self._wait(self._limits.seconds, check_budget)

    def close(self) -> None:
        """End the process, and wait until what it printed is in its log."""
        try:
            if self in self._bot.unstarted:
                self._bot.unstarted.remove(self)
            else:
                self._end(wait=False)
                self._bot.server.flush_log()
        finally:
            os.close(self.box.descriptor)
            del self.box  # which unmaps it

    def _start_ahead(self, count: int) -> list["BotProcess"]:
        processes = self._bot.unstarted[: count * self._bot.server.alive]
        for process in processes:
            process._fork(self._bot.server)
        return processes

    def _fork(self, server: BotServer) -> None:
        if self in self._bot.unstarted:
            self._bot.unstarted.remove(self)
        control = self.box.control
        control.seed, control.seat, control.program = self._seeds.getrandbits(63), self._seat, 0
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._pid = int(server.request([theirs.fileno(), self.box.descriptor]).get("pid", 0))
        self._server, self._alive, self._is_awaited = server, True, False
        self._bot.origin.latest = self

    def _is_starting(self) -> bool:
        """Return whether the bot is still being built."""
        if self._is_awaited or not self._alive:
            return False
        self._socket.setblocking(False)
        with contextlib.suppress(OSError):
            self._socket.recv(1, socket.MSG_PEEK)
            return False
        return True

    def _await_start(self) -> None:
        before, self._is_awaited = self._usage.seconds, True
        if failure := self._wait(self._limits.start_seconds, lambda: None):
            self._end()
            if failure.final:
                failure = failure._replace(message=f"{failure.message} to start", placed=True)
        self._failed_start = failure
        self._usage.start_seconds += self._usage.seconds - before
        self._usage.seconds = before
        self._usage.starts += 1

    def _end(self, wait: bool = True) -> int | None:
        """Kill the process if it still runs, and return its exit status if that is known."""
        if not self._alive:
            return None
        self._alive = False
        with self._socket:
            if not self._pid:
                return None
            self._note_peak()
            return self._server.request([], pid=self._pid, wait=wait).get("status")

    def _wait(self, seconds: float, check_budget: BudgetCheck) -> Failure | None:
        """Wait for the bot's message, allowing `seconds` for each call of the bot's code.

        Time is counted in ticks of waiting, so a suspended machine does not make a hang.
        """
        tick, calls, waited = min(_TICK_SECONDS, seconds / 4), None, 0.0
        while (message := self._listen(tick)) is None:
            if (held := resident(self._pid)) is None:  # its child may hold the socket open
                return self._death()
            if held > self._bot.most_memory:
                self._end()
                return Failure(f"the bot used more than {self._limits.gigabytes:g} GB")
            waited = waited + tick if self.box.control.calls == calls else 0.0
            calls = self.box.control.calls
            if waited >= seconds:
                return self._stop(Failure(f"the bot took more than {seconds:g} s", final=True))
            if failure := check_budget():
                return self._stop(failure)
        if message not in (Message.FAILED, Message.BROKEN):
            return None if message == Message.FINISHED else self._death()
        if message == Message.BROKEN:
            self._end()
        return Failure(*self.box.read_fault(), placed=True)

    def _listen(self, seconds: float) -> bytes | None:
        self._socket.settimeout(seconds)
        start = time.monotonic()
        try:
            return self._socket.recv(1)
        except TimeoutError:
            return None
        except OSError:
            return b""
        finally:
            self._usage.seconds += min(time.monotonic() - start, seconds)

    def _note_peak(self) -> None:
        """Record the most memory that the bot has held, without that of Python and Ferbl."""
        program = self.box.control.program
        held = peak(program) if program else peak(self._pid) - self._server.facts["empty"]
        self._usage.peak_memory = max(self._usage.peak_memory, held)

    def _stop(self, failure: Failure) -> Failure:
        """End a process that is still at work, and add to `failure` where it was."""
        with contextlib.suppress(OSError):
            os.kill(self._pid, signal.SIGUSR1)
        told = self._listen(_LAST_WORDS_SECONDS) == Message.FAILED
        self._end()
        return failure._replace(traceback=self.box.read_fault()[1] if told else None)

    def _death(self) -> Failure:
        return Failure(f"the bot's process {describe_exit(self._end())}")
