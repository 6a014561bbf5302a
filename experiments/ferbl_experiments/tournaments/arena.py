"""The entrants, loaded and ready to play shards, in whichever process that happens."""

import contextlib
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ferbl_agents.isolation.competitors import Competitor, open_competitor
from ferbl_agents.play.bots import UnusedHookWarning
from ferbl_agents.specs import Entrant
from ferbl_experiments.tournaments.aivat.values import Values
from ferbl_experiments.tournaments.plan import Plan
from ferbl_experiments.tournaments.shards import Shard
from ferbl_experiments.tournaments.tally import Tally
from ferbl_experiments.workers.bundles import Bundle, unpacked


class Played(NamedTuple):
    """All that comes back from one shard."""

    tally: Tally
    hands: str
    printed: list[bytes]  # by agent


class Arena(NamedTuple):
    """The loaded entrants of a tournament, and the files that their prints go to."""

    plan: Plan
    competitors: list[Competitor]
    logs: list[Path]

    def play(self, values: Values, shard: int) -> Played:
        tally, hands = Shard(self.plan, self.competitors, values, shard).play()
        return Played(tally, hands, [_taken(log) for log in self.logs])


@contextlib.contextmanager
def open_arena(plan: Plan, entrants: Sequence[Entrant | Bundle]) -> Iterator[Arena]:
    """Load the entrants. Their processes and scratch files last until the block ends."""
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ferbl-")))
        arena = Arena(plan, [], [scratch / f"{number}.log" for number in range(len(entrants))])
        for entrant, log in zip(entrants, arena.logs, strict=True):
            at_hand = unpacked(entrant, log.with_suffix(""))
            competitor = open_competitor(at_hand, plan.rules, plan.limits, log)
            arena.competitors.append(stack.enter_context(competitor))
        yield arena


class ShardWork(NamedTuple):
    """What a worker needs to play any shard of a tournament."""

    plan: Plan
    entrants: Sequence[Entrant | Bundle]
    values: Values

    @contextlib.contextmanager
    def opened(self) -> Iterator[Callable[[int], Played]]:
        with contextlib.ExitStack() as stack:
            # The caller has loaded the entrants, and has been warned.
            with warnings.catch_warnings(action="ignore", category=UnusedHookWarning):
                arena = stack.enter_context(open_arena(self.plan, self.entrants))
            yield lambda shard: arena.play(self.values, shard)


def _taken(log: Path) -> bytes:
    """Return what has been printed since the last call, and empty the log."""
    if not log.exists():
        return b""
    with log.open("rb+") as file:
        printed = file.read()
        file.truncate(0)
    return printed
