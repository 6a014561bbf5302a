"""The result of `solve`."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ferbl_agents.evaluation.exploitability import UNIT
from ferbl_agents.evaluation.statistics import Interval
from ferbl_agents.storage.agents import StoredAgent
from ferbl_env.provenance import versions
from ferbl_env.rules import Rules


class Measurement(NamedTuple):
    iteration: int
    seconds: float
    nash_conv: float


@dataclass(frozen=True)
class Solution:
    """A solution is an average strategy and its distance from equilibrium, in visos a deal.

    Unless `exact`, `nash_conv` is a sampled lower bound with the interval `nash_conv_ci95`.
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
    agent: StoredAgent = field(repr=False, compare=False)

    @property
    def reached_target(self) -> bool | None:
        """This is None without a target, or if NashConv is a lower bound, which cannot tell."""
        return self.nash_conv <= self.target if self.exact and self.target else None

    def as_dict(self) -> dict[str, Any]:
        """Return the result as plain JSON data."""
        return {
            **{name: value for name, value in vars(self).items() if name != "agent"},
            "rules": self.rules.as_dict(),
            "history": [measurement._asdict() for measurement in self.history],
            "reached_target": self.reached_target,
            "lower_bound": not self.exact,
            "unit": UNIT,
            "versions": versions(),
        }
