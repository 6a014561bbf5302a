"""The process in which a bot plays one seat at some tables, as the mailbox asks."""

import abc
import contextlib
import gc
import inspect
import os
import signal
import socket
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FrameType
from typing import cast

import numpy as np

from ferbl_agents.bots.isolation.forking import flush_output
from ferbl_agents.bots.isolation.mailbox import Mailbox, Message
from ferbl_agents.bots.programs import BrokenProgramError, Program
from ferbl_agents.bots.protocol import Answer
from ferbl_env.bots.contract import Bot, Player
from ferbl_env.bots.copies import is_small
from ferbl_env.bots.errors import BotError, raised, shortened, traceback_of
from ferbl_env.bots.instances import Instances
from ferbl_env.bots.seeding import seed_generators
from ferbl_env.core import make_result, make_view
from ferbl_env.errors import InputError, brief
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules
from ferbl_env.views import DealResult, View

Builder = Callable[[], Player | Program]


def serve(descriptor: int, memory: int, load: Callable[[], Builder], rules: Rules) -> None:
    """Build the bot, and then do what each message on `descriptor` asks, with the mailbox `memory`.

    `load` runs the bot's file, unless its server has, and returns the function that builds it.
    """
    os.set_inheritable(descriptor, False)
    caller, box = socket.socket(fileno=descriptor), Mailbox(rules, memory)
    caller.setblocking(True)
    os.close(memory)
    os.register_at_fork(after_in_child=caller.close)
    player: Player | Program | None = None

    def tell(news: Message) -> None:
        flush_output()
        caller.send(news)

    def say_where(number: int, frame: FrameType | None) -> None:
        where = player.connection.whereabouts() if isinstance(player, Program) else _stack(frame)
        box.write_fault("", where)
        tell(Message.FAILED)
        os._exit(1)

    signal.signal(signal.SIGUSR1, say_where)
    try:
        build = load()
        seed_generators(box.control.seed)
        player = build()
    except InputError as error:
        box.write_fault(str(error), traceback_of(error))
        tell(Message.FAILED)
        return
    if isinstance(player, Program):
        handler: _Handler = _ProgramHandler(player, rules, box)
    else:
        handler = _BotHandler(player, rules, box)
    tell(Message.FINISHED)
    while request := caller.recv(1):
        try:
            handler.handle(Message(request))
        except BaseException as error:  # Ctrl-C cannot reach this process, so it is the bot's
            fault = error if isinstance(error, BotError) else raised(error, "")
            box.write_fault(str(fault), fault.traceback)
            tell(Message.BROKEN if isinstance(error, BrokenProgramError) else Message.FAILED)
        else:
            tell(Message.FINISHED)


def _stack(frame: FrameType | None) -> str:
    """Format the bot's own part of the stack."""
    frames, here = traceback.extract_stack(frame), Path(__file__).parent
    folders = (here, here.parent, Path(inspect.getfile(Instances)).parent)
    ours = [at for at, each in enumerate(frames) if Path(each.filename).parent in folders]
    lines = traceback.format_list(frames[ours[-1] + 1 :] or frames)
    return "Stack (most recent call last):\n" + shortened("".join(lines))


class _Handler(abc.ABC):
    """Works through a request's rows from `start` to `stop`, or up to a fault."""

    def __init__(self, rules: Rules, box: Mailbox) -> None:
        self._rules, self._box = rules, box
        self._control, self._seat = box.control, box.control.seat
        self._results: dict[int, DealResult] = {}
        self._call = (0, 0)  # when the latest call began, and at which row

    def handle(self, job: Message) -> None:
        start, stop = self._control.done, self._control.count
        self._call = time.perf_counter_ns(), start
        try:
            (self._end_deal if job == Message.END_DEAL else self._decide)(start, stop)
        finally:
            self._count_call()

    @abc.abstractmethod
    def _decide(self, start: int, stop: int) -> None: ...

    @abc.abstractmethod
    def _end_deal(self, start: int, stop: int) -> None: ...

    def _count_call(self) -> None:
        """Show the caller that a new call begins, and time the one before it."""
        control, now, (began, row) = self._control, time.perf_counter_ns(), self._call
        control.calls += 1
        if now - began > control.slowest:
            control.slowest, control.slowest_row = now - began, row
        self._call = now, control.done

    def _views(self, start: int, stop: int) -> Iterator[tuple[int, View]]:
        """Yield each row's table and view."""
        box, rules, seat = self._box, self._rules, self._seat
        turns, is_later_deal = box.turns, self._control.deal > 0
        returns, last_deal = (0.0,) * rules.players, None
        for row, table in enumerate(box.tables[start:stop].tolist(), start):
            if is_later_deal:
                returns, last_deal = tuple(box.returns[row].tolist()), self._result(row, table)
            yield table, make_view(rules, turns[row : row + 1], seat, returns, last_deal)

    def _ends(self, start: int, stop: int) -> Iterator[tuple[int, DealResult]]:
        """Yield each row's table and result."""
        for row, table in enumerate(self._box.tables[start:stop].tolist(), start):
            yield table, self._result(row, table)

    def _result(self, row: int, table: int) -> DealResult:
        """Return the result of a table's last finished deal, which is built only once."""
        result = self._results.get(table)
        if result is None or result.deal + 1 != self._control.deal:
            rewards = tuple(self._box.rewards[row].tolist())
            result = self._results[table] = make_result(self._rules, self._box.ends[row], rewards)
        return result


class _BotHandler(_Handler):
    """Asks a bot or an agent in this process."""

    def __init__(self, player: Player, rules: Rules, box: Mailbox) -> None:
        super().__init__(rules, box)
        self._agent = player if isinstance(player, Agent) else None
        separate = rules.deals > 1 and self._agent is None and is_small(player)
        self._instances = Instances(cast(Bot, player), rules, separate, self._count_call)

    def _decide(self, start: int, stop: int) -> None:
        if self._agent is not None:
            self._ask_agent(self._agent, start, stop)
            return
        actions, control, act = self._box.actions, self._control, self._instances.act
        for row, (table, view) in enumerate(self._views(start, stop), start):
            actions[row] = act(table, view)
            control.done = row + 1

    def _end_deal(self, start: int, stop: int) -> None:
        for row, (table, result) in enumerate(self._ends(start, stop), start):
            self._instances.end_deal(table, self._seat, result)
            self._control.done = row + 1

    def _ask_agent(self, agent: Agent, start: int, stop: int) -> None:
        box, width = self._box, self._control.width
        for first in range(start, stop, width):
            rows = slice(first, min(first + width, stop))
            masks = box.masks[rows]
            self._count_call()
            try:
                answer = agent.probabilities(box.observations[rows].copy(), masks.copy())
            except (Exception, SystemExit) as error:
                raise raised(error, "in probabilities") from error
            box.probabilities[rows] = _as_numbers(answer, masks.shape)
            self._control.done = rows.stop


class _ProgramHandler(_Handler):
    """Passes each request on to a program, whose answers all go into `probabilities`."""

    def __init__(self, program: Program, rules: Rules, box: Mailbox) -> None:
        super().__init__(rules, box)
        self._program, box.control.program = program, program.connection.pid
        self._answers: Iterator[Answer | BotError] | None = None
        program.before_reply = self._count_call
        gc.disable()  # no user's code runs here, and views hold no cycles

    def _decide(self, start: int, stop: int) -> None:
        # A later start follows a faulty answer, and the program has been sent those views already.
        if not start or self._answers is None:
            self._answers = self._program.act(list(self._views(start, stop)))
        chances, control = self._box.probabilities, self._control
        chances[start:stop] = 0
        for row, answer in zip(range(start, stop), self._answers, strict=False):
            if isinstance(answer, BotError):
                raise answer
            if isinstance(answer, int):
                chances[row, answer] = 1
            else:
                chances[row] = answer
            control.done = row + 1

    def _end_deal(self, start: int, stop: int) -> None:
        for _ in self._program.end_deal(self._seat, list(self._ends(start, stop))):
            self._control.done += 1


def _as_numbers(answer: object, shape: tuple[int, ...]) -> np.ndarray:
    with contextlib.suppress(TypeError, ValueError):
        if (numbers := np.asarray(answer, np.float64)).shape == shape:
            return numbers
    raise BotError(f"the bot answered {brief(answer)}, not probabilities of the shape {shape}")
