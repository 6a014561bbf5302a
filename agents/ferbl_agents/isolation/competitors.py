"""A tournament's entrants, ready to be seated."""

import contextlib
import functools
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ferbl_agents.isolation import processes
from ferbl_agents.isolation.seat import IsolatedBot, IsolatedSeat
from ferbl_agents.play.bots import Player, warn_of_unused_hooks
from ferbl_agents.play.faults import BotLimits, Faults
from ferbl_agents.play.seats import Seat, take_seat
from ferbl_agents.specs import Entrant, resolve, spec_of
from ferbl_env.arrays import Ints
from ferbl_env.core import Batch
from ferbl_env.errors import InputError
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules


class Competitor:
    """A loaded entrant. If it is an `agent` in this process, one seat can serve all its places."""

    def __init__(self, player: Player | IsolatedBot) -> None:
        self.player = player
        self.agent = player if isinstance(player, Agent) else None
        self.isolated = isinstance(player, IsolatedBot)

    @contextlib.contextmanager
    def sit(
        self, batch: Batch, tables: Ints, seat: int, seed: int, faults: Faults
    ) -> Iterator[Seat]:
        """Take `seat` at the rows `tables` of a fresh batch, for whole episodes.

        An isolated bot gets a new process, which `seed` seeds. It can remember all that it sees
        there, so the tables must have different cards, and `seed` must not give the deals away.
        """
        if isinstance(self.player, IsolatedBot):
            isolated = IsolatedSeat(self.player, batch, tables, seat, seed, faults)
            with contextlib.closing(isolated):
                yield isolated
        else:
            places = np.zeros((len(batch), batch.rules.players), np.bool_)
            places[tables, seat] = True
            yield take_seat(self.player, batch, places, faults)


@contextlib.contextmanager
def open_competitor(
    entrant: Entrant, rules: Rules, limits: BotLimits, log: Path | None
) -> Iterator[Competitor]:
    """Load an entrant. A class in a file runs in processes of its own, which end with the block.

    What those print is appended to `log`, at the latest when their seat is left.
    """
    spec = spec_of(entrant)
    if spec and spec.path and spec.class_name is not None:
        if not spec.path.is_file():
            raise InputError(f"there is no file {spec.path}")
        if processes.can_isolate():
            processes.allow_many_files()
            bot = IsolatedBot(processes.BotFile(spec.path, spec.class_name, rules, limits, log))
            try:
                warn_of_unused_hooks(spec.class_name, bot.hooks if bot.batched else [])
                yield Competitor(bot)
            finally:
                bot.server.close()
            return
        _warn_once()
    yield Competitor(resolve(entrant, rules)[1])


@functools.cache
def _warn_once() -> None:
    warnings.warn(
        "this system cannot fork, so bots run in the tournament's own process, "
        "without isolation, limits or logs",
        RuntimeWarning,
        stacklevel=1,
    )
