"""What to measure, and with how much time and memory."""

import functools
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import NamedTuple, TypeVar, cast

from ferbl_agents.evaluation import costs
from ferbl_agents.evaluation.induction import Observer, start_chances
from ferbl_agents.evaluation.result import AUTO
from ferbl_agents.evaluation.seating import Seating
from ferbl_agents.evaluation.statistics import MISS_RATE
from ferbl_agents.memory import GIGABYTE, usable_memory
from ferbl_agents.progress import Report, silent
from ferbl_agents.tree.match_tree import DealStart, match_tree
from ferbl_env.bots.contract import Player
from ferbl_env.errors import InputError, whole_number
from ferbl_env.policy import Agent
from ferbl_env.rules import Rules

MIN_DEALS, MAX_DEALS = 100, 10**9  # that a user may ask for

Plan = TypeVar("Plan")


@dataclass(frozen=True)
class Request:
    """All that a method needs to know. Without `minutes`, equal requests give equal results."""

    rules: Rules
    players: Sequence[Player]  # by seat
    seed: int
    _: KW_ONLY
    names: tuple[str, ...] = ()
    method: str = AUTO
    memory: float = costs.DEFAULT_MEMORY  # bytes
    seconds: float = field(default_factory=lambda: costs.DEFAULT_SECONDS)  # of work
    # The work above which "auto" passes over a method that cannot do with less, if not `seconds`.
    seconds_allowed: float | None = None
    strict: bool = False  # whether that limit also holds for the exact method in a single deal
    minutes: float | None = None  # by the clock, from `started`
    started: float = field(default_factory=lambda: time.monotonic())
    samples: int | None = None  # deals a seat for the sampled response
    miss_rate: float = MISS_RATE  # of the bounds
    brief: bool = False  # for a run's logs: no leaks, and no result before the last
    report: Report = silent
    observer: Observer | None = None

    @property
    def insists(self) -> bool:
        """Whether one method was asked for, however long it takes."""
        return self.method != AUTO

    @property
    def has_bots(self) -> bool:
        return not all(isinstance(player, Agent) for player in self.players)

    @property
    def agents(self) -> Sequence[Agent]:
        """The players, for a method that has refused bots."""
        return cast(Sequence[Agent], self.players)

    @functools.cached_property
    def seating(self) -> Seating:
        return Seating(self.rules, self.players)

    @functools.cached_property
    def start_chances(self) -> dict[DealStart, float]:
        """About how often the agents come to each start of a deal, which takes play to find."""
        return start_chances(match_tree(self.rules), self.agents)

    @property
    def leak_weights(self) -> dict[DealStart, float] | None:
        """Those chances, or None where no leak is to be looked for."""
        return None if self.brief else self.start_chances

    def allows(self, seconds: float) -> bool:
        """Return whether a method may run if it takes so much work."""
        return self.insists or seconds <= (self.seconds_allowed or self.seconds)

    def seconds_left(self) -> float:
        """Return what the clock has left of `minutes`, which without them is infinite."""
        return self.started + 60 * (self.minutes or math.inf) - time.monotonic()

    def clock_used(self) -> float:
        """Return the share of `minutes` that has passed, which without them is 0."""
        return (time.monotonic() - self.started) / (60 * (self.minutes or math.inf))


class MemoryShortageError(InputError):
    """No method that may run fits in the memory that is free. The players are not to blame."""


class Shortage(NamedTuple):
    free: float  # bytes, rounded down so that a user can type them
    words: str

    def replan(self, plan_within: Callable[[float], Plan], noun: str) -> tuple[Plan, str]:
        """Return the plan for the bytes that are free, and a sentence that calls it `noun`."""
        try:
            plan = plan_within(self.free)
        except InputError:
            advice = "free some, or lower max_raise or deals"
            raise MemoryShortageError(f"{self.words}; {advice}") from None
        return plan, f"{self.words}; this is the {noun} of --memory {self.free / GIGABYTE:g}"


def shortage_of(needed: float, purpose: str) -> Shortage | None:
    """Return None if `needed` bytes are free, and otherwise how many are."""
    if needed <= (usable := usable_memory()):
        return None
    free = math.floor(100 * usable / GIGABYTE) / 100
    words = (
        f"only {free:g} GB of memory were free, and {purpose} would need {costs.gigabytes(needed)}"
    )
    return Shortage(free * GIGABYTE, words)


def checked_deals(name: str, number: int | None) -> int | None:
    """Check a user's number of deals, if there is one. Messages call it `name`."""
    return None if number is None else whole_number(name, number, MIN_DEALS, MAX_DEALS)
