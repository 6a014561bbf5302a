"""The result of `solve`."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from ferbl_agents.evaluation.result import Bounds, describe_bounds
from ferbl_agents.evaluation.statistics import Interval
from ferbl_agents.policies.stored import StoredAgent
from ferbl_env import provenance
from ferbl_env.provenance import UNIT
from ferbl_env.rules import Rules


class Measurement(NamedTuple):
    iteration: int
    seconds: float
    nash_conv: float  # exact, or the lower bound
    upper_bound: float | None = None

    def may_be_within(self, target: float) -> bool:
        return (self.nash_conv if self.upper_bound is None else self.upper_bound) <= target


def is_within(bounds: Bounds, target: float) -> bool:
    return bounds[1] is not None and bounds[1] <= target


@dataclass(frozen=True)
class Restriction:
    """This says what a restricted Nash response answers, and what it wins from that."""

    against: str
    belief: float
    winnings: float  # alone at a table of that agent, over all seats
    winnings_ci95: Interval  # both ends are `winnings` where that is exact

    def __str__(self) -> str:
        margin = self.winnings_ci95[1] - self.winnings
        won = f"{self.winnings:+z.4f}" + f" ± {margin:.4f}" * bool(margin)
        return f"With a belief of {self.belief:g}, it wins {won} at a table of {self.against}"


@dataclass(frozen=True, repr=False)
class Solution:
    """What `solve` found: an average strategy, and its distance from equilibrium in visos a deal.

    Attributes:
        rules, seed: The run's game and seed.
        method: The name of the solver.
        exact, values, values_ci95, gains, gain_bounds: These are as in `Exploitability`, for the
            agent as it is stored.
        nash_conv, nash_conv_ci95, nash_conv_bounds, versions: So are these.
        target: The NashConv at which the run was to stop, or None.
        iterations, seconds: The run's length, from its start.
        history: Each measurement's `iteration`, `seconds`, `nash_conv` and `upper_bound`.
        agent: The strategy, which plays every seat.
        memory_shortage: None, or how a lack of free memory changed the run.
        restriction: For a restricted Nash response, its `against` and `belief`, and its `winnings`
            and `winnings_ci95` alone at a table of that agent.
    """

    rules: Rules
    method: str
    exact: bool
    values: tuple[float, ...]
    gains: tuple[float, ...]
    nash_conv: float
    nash_conv_ci95: Interval | None
    target: float | None
    iterations: int
    seed: int
    seconds: float = field(compare=False)
    history: tuple[Measurement, ...] = field(compare=False)
    agent: StoredAgent = field(compare=False)
    gain_bounds: tuple[Bounds, ...] = ()
    nash_conv_bounds: Bounds = (0.0, None)
    values_ci95: tuple[Interval, ...] | None = None
    memory_shortage: str | None = None
    restriction: Restriction | None = None
    versions: Mapping[str, Any] = field(default_factory=provenance.versions, compare=False)

    def __repr__(self) -> str:
        values = ", ".join(f"{value:+z.4f}" for value in self.values)
        lines = [
            f"{self.rules}: {self.iterations:,} iterations of {self.method}, seed {self.seed}",
            f"NashConv {describe_bounds(self.nash_conv_bounds)}, and values {values}, in {UNIT}",
            str(self.restriction or ""),
            self.memory_shortage,
        ]
        return "\n".join(filter(None, lines))

    @property
    def reached_target(self) -> bool | None:
        """Whether the upper bound is within the target, or None if either is missing."""
        if self.target is None or self.nash_conv_bounds[1] is None:
            return None
        return is_within(self.nash_conv_bounds, self.target)

    def as_dict(self) -> dict[str, Any]:
        """Return the result as JSON holds it."""
        return {
            **{name: value for name, value in vars(self).items() if name != "agent"},
            "rules": self.rules.as_dict(),
            "history": [measurement._asdict() for measurement in self.history],
            "reached_target": self.reached_target,
            "lower_bound": not self.exact,
            "unit": UNIT,
            "restriction": self.restriction and asdict(self.restriction),
        }
