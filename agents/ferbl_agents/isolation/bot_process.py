"""The process in which a bot plays one sitting."""

import contextlib
import itertools
import os
import signal
import socket
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from types import FrameType
from typing import cast

import numpy as np

from ferbl_agents.isolation.mailbox import CALLS, COUNT, DONE, SEAT, SEED, WIDTH, Bell, Mailbox
from ferbl_agents.isolation.redaction import Viewer
from ferbl_agents.play.bots import Bot, Player
from ferbl_agents.play.calls import MAX_TRACEBACK_CHARACTERS, BotError, Instances, raised
from ferbl_agents.play.copies import is_small
from ferbl_agents.play.seeding import seed_generators
from ferbl_env.errors import InputError, brief
from ferbl_env.narration import make_result
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules
from ferbl_env.views import DealResult


def serve(
    channel: int, memory: int, build: Callable[[], Player], rules: Rules, viewer: Viewer
) -> None:
    """Build the bot, and then do what each bell on `channel` asks, with the mailbox `memory`."""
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
    seed_generators(box.control[SEED])
    try:
        desk = _Desk(build(), rules, box, viewer)
    except InputError as error:
        box.write_fault(str(error), raised(error.__cause__ or error, "").traceback)
        bell.send(Bell.FAILED)
        return
    jobs = {Bell.ACT: desk.act, Bell.END_DEAL: desk.end_deal, Bell.PROBABILITIES: desk.weigh}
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
    """Where the bot is, without the frames that led to it."""
    frames = traceback.extract_stack(frame)
    ours = [at for at, f in enumerate(frames) if Path(f.filename).parent == Path(__file__).parent]
    lines = traceback.format_list(frames[ours[-1] + 1 :] or frames)
    return "Stack (most recent call last):\n" + "".join(lines)[-MAX_TRACEBACK_CHARACTERS:]


class _Desk:
    """Works through the rows of a request from `start` to `stop`, and stops at a fault."""

    def __init__(self, player: Player, rules: Rules, box: Mailbox, viewer: Viewer) -> None:
        self._player, self._rules, self._box, self._viewer = player, rules, box, viewer
        self._control, self._seat = box.control, box.control[SEAT]
        separate = rules.deals > 1 and not isinstance(player, Agent) and is_small(player)
        self._bots = Instances(cast(Bot, player), rules, separate, self._count_call)
        self._results: dict[int, DealResult] = {}

    def act(self, start: int, stop: int) -> None:
        box, control = self._box, self._control
        turns, tables = box.turns[start:stop], box.tables[start:stop].tolist()
        returns: Iterable[tuple[float, ...]] = itertools.repeat((0.0,) * self._rules.players)
        last_deals: Iterable[DealResult | None] = itertools.repeat(None)
        if deal := int(turns["deal"][0]):
            returns = map(tuple, box.returns[start:stop].tolist())
            last_deals = (
                self._result(at, table, deal - 1) for at, table in enumerate(tables, start)
            )
        views = self._viewer.views(turns, self._seat, returns, last_deals)
        for row, (table, view) in enumerate(zip(tables, views, strict=True), start):
            box.actions[row] = self._bots.act(table, view)
            control[DONE] = row + 1

    def end_deal(self, start: int, stop: int) -> None:
        deal = int(self._box.ends["deal"][start])
        for row, table in enumerate(self._box.tables[start:stop].tolist(), start):
            self._bots.end_deal(table, self._seat, self._result(row, table, deal))
            self._control[DONE] = row + 1

    def weigh(self, start: int, stop: int) -> None:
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

    def _result(self, row: int, table: int, deal: int) -> DealResult:
        result = self._results.get(table)
        if result is None or result.deal != deal:
            rewards = tuple(self._box.rewards[row].tolist())
            result = self._results[table] = make_result(self._rules, self._box.ends[row], rewards)
        return result


def _as_numbers(answer: object, shape: tuple[int, ...]) -> np.ndarray:
    with contextlib.suppress(TypeError, ValueError):
        if (numbers := np.asarray(answer, np.float64)).shape == shape:
            return numbers
    raise BotError(f"the bot answered {brief(answer)}, not probabilities of the shape {shape}")
