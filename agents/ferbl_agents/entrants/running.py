"""Starting entrants as a tournament does, with users' code in processes of its own."""

import contextlib
import dataclasses
import functools
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from pathlib import Path

from ferbl_agents.bots.faults import BotLimits
from ferbl_agents.bots.isolation import servers
from ferbl_agents.bots.isolation.processes import IsolatedBot
from ferbl_agents.bots.loading import warn_of_unused_hooks
from ferbl_agents.entrants.entrant import Entrant, Kind
from ferbl_agents.play.stand_ins import IsolatedActor, IsolatedAgent
from ferbl_agents.policies.onnx_files import is_onnx
from ferbl_agents.progress import Report, silent
from ferbl_env.bots.contract import Player
from ferbl_env.errors import InputError
from ferbl_env.threads import cores

_LOADING_A_CORE = 4  # bots at once; more would bring a slow one near its limit


@contextlib.contextmanager
def running_all(
    entrants: Sequence[Entrant],
    limits: BotLimits,
    logs: Sequence[Path | None],
    report: Report = silent,
    isolate_networks: bool = False,
) -> Iterator[list[Entrant | InputError]]:
    """Load entrants side by side, and yield each one ready to `sit`, or why it does not load.

    They must all be entered for the same rules. A Python file or a program runs in processes of its
    own, which end with the block. So does an ONNX file, with `isolate_networks`. What those print
    is appended to their `logs`, at the latest when their seat is left.
    """
    with contextlib.ExitStack() as stack:
        if any(entrant.contents for entrant in entrants):
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="ferbl-"))
            entrants = [each.unpacked(Path(scratch, str(at))) for at, each in enumerate(entrants)]
        sources = {
            number: _source(entrant, limits, log)
            for number, (entrant, log) in enumerate(zip(entrants, logs, strict=True))
            if _is_to_be_isolated(entrant, isolate_networks)
        }
        bots = stack.enter_context(_starting(sources, entrants)) if sources else {}
        ready = {
            number: _attempt(entrant, functools.partial(getattr, entrant, "player"))
            for number, entrant in enumerate(entrants)
            if number not in sources
        }
        for bot in as_completed(bots):
            ready[bots[bot]] = _attempt(entrants[bots[bot]], bot.result)
            report(len(ready) / len(entrants), f"{len(ready)} of {len(entrants)}")
        for bot, number in bots.items():
            if not bot.exception() and bot.result().batched:
                entrant = entrants[number]
                warn_of_unused_hooks(entrant.class_name or entrant.name, bot.result().hooks)
        yield [ready[number] for number in range(len(entrants))]


@contextlib.contextmanager
def running(
    entrant: Entrant, limits: BotLimits, log: Path | None = None, isolate_networks: bool = False
) -> Iterator[Entrant]:
    """Do as `running_all` for one entrant, and raise if it does not load."""
    with running_all([entrant], limits, [log], silent, isolate_networks) as (ready,):
        if isinstance(ready, InputError):
            raise ready
        yield ready


@contextlib.contextmanager
def within_limits(entrant: Entrant, limits: BotLimits, seed: int) -> Iterator[Entrant]:
    """Start an entrant as a tournament does, and yield it with a `player` that `exploit` can ask.

    Unlike a tournament, this lets one process meet the same cards again, and any fault is an error.
    """
    with running(entrant, limits) as ready:
        if not ready.is_isolated:
            yield ready
            return
        named = type(entrant.name, (IsolatedAgent,), {})  # messages name an agent by its class
        stand_in = (named if ready.instance.batched else IsolatedActor)(ready.instance, seed)
        with contextlib.closing(stand_in):
            yield dataclasses.replace(entrant, instance=stand_in)


@contextlib.contextmanager
def _starting(
    sources: dict[int, servers.BotSource], entrants: Sequence[Entrant]
) -> Iterator[dict[Future[IsolatedBot], int]]:
    """Begin to load each source in its own server, and end them all after the block."""
    origin = servers.ForkServer(entrants[0].rules)
    threads, bots = ThreadPoolExecutor(_LOADING_A_CORE * cores()), dict[Future[IsolatedBot], int]()
    try:
        for number, source in sources.items():
            bots[threads.submit(IsolatedBot, origin, source)] = number
        yield bots
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        origin.close()  # which ends the bots all at once, and those that are still loading
        threads.shutdown()
        for bot in bots:
            if not bot.cancelled() and not bot.exception():
                bot.result().server.close()


def _attempt(entrant: Entrant, load: Callable[[], Player | IsolatedBot]) -> Entrant | InputError:
    try:
        player = load()
    except InputError as error:
        return error
    is_isolated = isinstance(player, IsolatedBot)
    return dataclasses.replace(entrant, instance=player) if is_isolated else entrant


def _source(entrant: Entrant, limits: BotLimits, log: Path | None) -> servers.BotSource:
    class_name = entrant.class_name if entrant.kind is Kind.PYTHON else None
    return servers.BotSource(entrant.spec, entrant.path, class_name, entrant.command, limits, log)


def _is_to_be_isolated(entrant: Entrant, networks_too: bool) -> bool:
    is_network = entrant.path is not None and is_onnx(entrant.path)
    wanted = entrant.is_code or (networks_too and is_network)
    if wanted and not servers.can_isolate():
        _warn_once()
    return wanted and servers.can_isolate()


@functools.cache
def _warn_once() -> None:
    warnings.warn(
        "this system cannot fork, so bots run in the tournament's own process, "
        "without isolation, limits or logs",
        RuntimeWarning,
        stacklevel=1,
    )
