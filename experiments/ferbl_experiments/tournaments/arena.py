"""The entrants, loaded and ready to play shards, in whichever process that happens."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ferbl_agents.isolation.competitors import Competitor, open_competitor
from ferbl_agents.specs import Entrant
from ferbl_experiments.tournaments.aivat.values import Values
from ferbl_experiments.tournaments.plan import Plan
from ferbl_experiments.tournaments.shards import Shard
from ferbl_experiments.tournaments.tally import Tally
from ferbl_experiments.workers.bundles import Parcel, unpacked


class Played(NamedTuple):
    tally: Tally
    hands: str
    printed: list[bytes]  # by agent


class Arena(NamedTuple):
    plan: Plan
    competitors: list[Competitor]
    logs: list[Path]

    def play(self, values: Values, shard: int) -> Played:
        tally, hands = Shard(self.plan, self.competitors, values, shard).play()
        return Played(tally, hands, [_taken(log) for log in self.logs])


@contextlib.contextmanager
def open_arena(plan: Plan, entrants: Sequence[Entrant | Parcel]) -> Iterator[Arena]:
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ferbl-")))
        arena = Arena(plan, [], [scratch / f"{number}.log" for number in range(len(entrants))])
        for entrant, log in zip(entrants, arena.logs, strict=True):
            at_hand = unpacked(entrant, log.with_suffix(""))
            competitor = open_competitor(at_hand, plan.rules, plan.limits, log)
            arena.competitors.append(stack.enter_context(competitor))
        yield arena


class ShardWork(NamedTuple):
    plan: Plan
    entrants: Sequence[Entrant | Parcel]
    values: Values

    @contextlib.contextmanager
    def opened(self) -> Iterator[Callable[[int], Played]]:
        with open_arena(self.plan, self.entrants) as arena:
            yield lambda shard: arena.play(self.values, shard)


def _taken(log: Path) -> bytes:
    """What has been printed since the last call."""
    if not log.exists():
        return b""
    with log.open("rb+") as file:
        printed = file.read()
        file.truncate(0)
    return printed
