"""Players that stand in for an isolated bot, so that `exploit` can ask it within its limits."""

import contextlib
import random
import threading

import numpy as np

from ferbl_agents.bots.faults import Faults, Usage
from ferbl_agents.bots.isolation.mailbox import Message, requests
from ferbl_agents.bots.isolation.processes import BotProcess, IsolatedBot
from ferbl_agents.bots.isolation.seat import IsolatedSeat
from ferbl_agents.policies.batched_bots import BatchedBot, Seat
from ferbl_env.arrays import Bools, Floats, Ints
from ferbl_env.bots.errors import BotError
from ferbl_env.core import Batch


class IsolatedAgent:
    """Passes `probabilities` on to one process of a bot, and makes the bot's declarations."""

    def __init__(self, bot: IsolatedBot, seed: int) -> None:
        vars(self).update(dict.fromkeys(bot.declarations, True))
        self._process, self._lock = BotProcess(bot, 0, seed, Usage()), threading.Lock()
        self._failure = self._process.start()

    def probabilities(self, observations: Floats, masks: Bools) -> Floats:
        box, answers = self._process.box, np.empty(masks.shape)
        with self._lock:
            for part in requests(len(masks)):
                count = len(masks[part])
                box.observations[:count], box.masks[:count] = observations[part], masks[part]
                box.control.done, box.control.count, box.control.width = 0, count, count
                if failure := self._failure or self._process.ask(Message.DECIDE):
                    self._failure = failure
                    raise BotError(failure.message, failure.traceback)
                answers[part] = box.probabilities[:count]
        return answers

    def close(self) -> None:
        self._process.close()


class IsolatedActor(BatchedBot):
    """Gives a bot that only acts new processes for each batch, and ends those of the last one."""

    def __init__(self, bot: IsolatedBot, seed: int) -> None:
        self.rules = bot.origin.rules
        self._bot, self._seeds, self._seats = bot, random.Random(seed), contextlib.ExitStack()

    def take_seat(self, batch: Batch, places: Bools) -> Seat:
        self.close()
        seats, faults = {}, _Fatal()
        for number in np.flatnonzero(places.any(axis=0)).tolist():
            tables, seed = np.flatnonzero(places[:, number]), self._seeds.getrandbits(63)
            seats[number] = IsolatedSeat(self._bot, batch, tables, number, seed, faults)
            self._seats.callback(seats[number].close)
        return _AllSeats(batch, seats)

    def close(self) -> None:
        self._seats.close()


class _Fatal(Faults):
    def add(self, message: str, traceback: str | None = None) -> None:
        raise BotError(message, traceback)


class _AllSeats(Seat):
    def __init__(self, batch: Batch, seats: dict[int, IsolatedSeat]) -> None:
        self._batch, self._seats = batch, seats

    def probabilities(self, rows: Ints) -> Floats:
        answers = np.empty((len(rows), self._batch.rules.num_actions))
        acting = self._batch.seats(rows)
        for number, seat in self._seats.items():
            answers[acting == number] = seat.probabilities(rows[acting == number])
        return answers

    def end_deal(self, rewards: Floats) -> None:
        for seat in self._seats.values():
            seat.end_deal(rewards)
