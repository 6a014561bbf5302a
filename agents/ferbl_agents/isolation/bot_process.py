"""The process in which a bot plays one seat at some tables."""

import contextlib
import os
import signal
import socket
import traceback
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import cast

import numpy as np

from ferbl_agents.isolation.mailbox import (
    CALLS,
    COUNT,
    DEAL,
    DONE,
    SEAT,
    SEED,
    WIDTH,
    Bell,
    Mailbox,
)
from ferbl_agents.play.bots import Bot, Player
from ferbl_agents.play.copies import is_small
from ferbl_agents.play.faults import MAX_TRACEBACK_CHARACTERS, BotError, raised
from ferbl_agents.play.instances import Instances
from ferbl_agents.play.seeding import seed_generators
from ferbl_env.core import make_result, make_view
from ferbl_env.errors import InputError, brief
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules
from ferbl_env.views import DealResult


def serve(
    channel: int, memory: int, load: Callable[[], Callable[[], Player]], rules: Rules
) -> None:
    """Build the bot, and then do what each bell on `channel` asks, with the mailbox `memory`.

    `load` runs the bot's file, unless the fork server has, and returns the function that builds it.
    """
    os.set_inheritable(channel, False)
    bell, box = socket.socket(fileno=channel), Mailbox(memory, rules)
    bell.setblocking(True)
    os.close(memory)
    os.register_at_fork(after_in_child=bell.close)

    def say_where(number: int, frame: FrameType | None) -> None:
        box.write_fault("", _stack(frame))
        bell.send(Bell.FAILED)
        os._exit(1)

    signal.signal(signal.SIGUSR1, say_where)
    try:
        build = load()
        seed_generators(box.control[SEED])
        handler = _Handler(build(), rules, box)
    except InputError as error:
        box.write_fault(str(error), raised(error.__cause__ or error, "").traceback)
        bell.send(Bell.FAILED)
        return
    jobs = {
        Bell.ACT: handler.act,
        Bell.END_DEAL: handler.end_deal,
        Bell.PROBABILITIES: handler.probabilities,
    }
    bell.send(Bell.FINISHED)
    while request := bell.recv(1):
        try:
            jobs[Bell(request)](box.control[DONE], box.control[COUNT])
        except BaseException as error:  # Ctrl-C cannot reach this process, so it is the bot's
            fault = error if isinstance(error, BotError) else raised(error, "")
            box.write_fault(str(fault), fault.traceback)
            bell.send(Bell.FAILED)
        else:
            bell.send(Bell.FINISHED)


def _stack(frame: FrameType | None) -> str:
    """Format the bot's own part of the stack."""
    frames = traceback.extract_stack(frame)
    ours = [at for at, f in enumerate(frames) if Path(f.filename).parent == Path(__file__).parent]
    lines = traceback.format_list(frames[ours[-1] + 1 :] or frames)
    return "Stack (most recent call last):\n" + "".join(lines)[-MAX_TRACEBACK_CHARACTERS:]


class _Handler:
    """Each method works through a request's rows from `start` to `stop`, or up to a fault."""

    def __init__(self, player: Player, rules: Rules, box: Mailbox) -> None:
        self._player, self._rules, self._box = player, rules, box
        self._control, self._seat = box.control, box.control[SEAT]
        separate = rules.deals > 1 and not isinstance(player, Agent) and is_small(player)
        self._instances = Instances(cast(Bot, player), rules, separate, self._count_call)
        self._results: dict[int, DealResult] = {}

    def act(self, start: int, stop: int) -> None:
        box, control, rules, seat = self._box, self._control, self._rules, self._seat
        turns, act, is_later_deal = box.turns, self._instances.act, control[DEAL] > 0
        returns, last_deal = (0.0,) * rules.players, None
        for row, table in enumerate(box.tables[start:stop].tolist(), start):
            if is_later_deal:
                returns, last_deal = tuple(box.returns[row].tolist()), self._result(row, table)
            view = make_view(rules, turns[row : row + 1], seat, returns, last_deal)
            box.actions[row] = act(table, view)
            control[DONE] = row + 1

    def end_deal(self, start: int, stop: int) -> None:
        for row, table in enumerate(self._box.tables[start:stop].tolist(), start):
            self._instances.end_deal(table, self._seat, self._result(row, table))
            self._control[DONE] = row + 1

    def probabilities(self, start: int, stop: int) -> None:
        box, width, agent = self._box, self._control[WIDTH], cast(Agent, self._player)
        for first in range(start, stop, width):
            rows = slice(first, min(first + width, stop))
            masks = box.masks[rows]
            self._count_call()
            try:
                answer = agent.probabilities(box.observations[rows].copy(), masks.copy())
            except (Exception, SystemExit) as error:
                raise raised(error, "in probabilities") from error
            box.probabilities[rows] = _as_numbers(answer, masks.shape)
            self._control[DONE] = rows.stop

    def _count_call(self) -> None:
        self._control[CALLS] += 1

    def _result(self, row: int, table: int) -> DealResult:
        """Return the result of a table's last finished deal, which is built only once."""
        result = self._results.get(table)
        if result is None or result.deal + 1 != self._control[DEAL]:
            rewards = tuple(self._box.rewards[row].tolist())
            result = self._results[table] = make_result(self._rules, self._box.ends[row], rewards)
        return result


def _as_numbers(answer: object, shape: tuple[int, ...]) -> np.ndarray:
    with contextlib.suppress(TypeError, ValueError):
        if (numbers := np.asarray(answer, np.float64)).shape == shape:
            return numbers
    raise BotError(f"the bot answered {brief(answer)}, not probabilities of the shape {shape}")
