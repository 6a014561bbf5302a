"""What measuring an agent gives."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ferbl_agents.evaluation.leaks import Leak
from ferbl_agents.evaluation.statistics import Interval
from ferbl_agents.policies.stored import StoredAgent
from ferbl_env import provenance
from ferbl_env.provenance import UNIT
from ferbl_env.rules import Rules

AUTO, EXACT, BOUNDS, SEARCH, SAMPLED = "auto", "exact", "bounds", "search", "sampled"

Bounds = tuple[float, float | None]  # the upper one is None where it is not known


@dataclass(frozen=True, repr=False)
class Exploitability:
    """What `exploit` found. Figures are in visos a deal, and tuples go by seat.

    Attributes:
        rules: The game that was measured.
        agents: Each seat's name.
        exact: Whether the figures are sums over every deal. If so, those on sampling are None.
        values: What each seat wins.
        gains: What each seat gains by a best response. Unless the result is exact, they only share
            out the lower bound on NashConv, each with at least its own lower bound.
        leaks: Each of the costliest mistakes, as a `Leak`.
        response: An agent that plays each seat's response. It cannot search, so after a search it
            earns less than the lower bound. With face-up cards it is always a sampled response. If
            no pot can be carried, against unlike agents it answers the first deal's seating.
        seed: The seed of the samples.
        samples: The deals for each seat on which a sampled response was fitted.
        scored_deals: The number of deals on which the gains were scored.
        gain_found: Whether a clear gain was found. Where none was, the response may even lose.
        values_ci95, gains_ci95, nash_conv_ci95: The 95% intervals of the values, and of what the
            response that was found gains.
        method: It is "exact", "bounds", "search" or "sampled".
        gain_bounds: A lower and an upper bound on each gain, each pair with 95% confidence.
        nash_conv_bounds: The same for NashConv. An upper bound is None if it is not known.
        versions: The versions of Ferbl, its rules and its libraries.
        memory_shortage: None, or how a lack of free memory changed the method or its plan.
        strategies: Against bots in a match, the name of what earned each gain, if anything did.
            That may be another strategy than `response`.
    """

    rules: Rules
    agents: tuple[str, ...]
    exact: bool
    values: tuple[float, ...]
    gains: tuple[float, ...]
    leaks: tuple[Leak, ...]
    response: StoredAgent = field(repr=False, compare=False)
    seed: int | None = None
    samples: int | None = None
    scored_deals: int | None = None
    gain_found: tuple[bool, ...] | None = None
    values_ci95: tuple[Interval, ...] | None = None
    gains_ci95: tuple[Interval, ...] | None = None
    nash_conv_ci95: Interval | None = None
    method: str = EXACT
    gain_bounds: tuple[Bounds, ...] = ()
    nash_conv_bounds: Bounds = (0.0, None)
    versions: Mapping[str, Any] = field(default_factory=provenance.versions, compare=False)
    memory_shortage: str | None = None
    strategies: tuple[str | None, ...] | None = None

    def __repr__(self) -> str:
        seats = zip(self.agents, self.values, self.gain_bounds, strict=False)
        lines = [
            f"{self.rules}, {self.method}: NashConv {describe_bounds(self.nash_conv_bounds)}",
            *(
                f"seat {seat}, {name!r}: value {value:+z.4f}, gain {describe_bounds(gain)}"
                for seat, (name, value, gain) in enumerate(seats)
            ),
            f"In {UNIT}" + ("" if self.exact else f", with 95% confidence; seed {self.seed}"),
            self.memory_shortage,
        ]
        return "\n".join(filter(None, lines))

    @property
    def nash_conv(self) -> float:
        """NashConv if the result is exact, and otherwise its lower bound."""
        return self.nash_conv_bounds[0]

    @property
    def exploitability(self) -> float | None:
        """Half of NashConv. It is defined at two seats only."""
        return self.nash_conv / 2 if self.rules.players == 2 else None

    def logged(self) -> dict[str, float]:
        """Return NashConv or its bounds, by the names that they have in a run's logs."""
        low, high = self.nash_conv_bounds
        if self.exact:
            return {"nash_conv": low}
        return {"nash_conv_lower_bound": low} | (
            {} if high is None else {"nash_conv_upper_bound": high}
        )

    def as_dict(self) -> dict[str, Any]:
        """Return the result as JSON holds it."""
        plain = {f.name: getattr(self, f.name) for f in dataclasses.fields(self) if f.repr}
        return {
            **plain,
            "rules": self.rules.as_dict(),
            "leaks": [{**dataclasses.asdict(leak), "text": str(leak)} for leak in self.leaks],
            "nash_conv": self.nash_conv,
            "exploitability": self.exploitability,
            "lower_bound": not self.exact,
            "unit": UNIT,
        }


class InterruptedEvaluation(KeyboardInterrupt):
    """Ctrl-C came during a measurement. `result` has the bounds that were found by then."""

    def __init__(self, result: Exploitability) -> None:
        super().__init__()
        self.result = result


def describe_bounds(bounds: Bounds, digits: int = 4) -> str:
    """Return bounds in words, rounded outward so that they still hold."""
    low, high = bounds
    if low == high:
        return f"{low:.{digits}f}"
    unit = 10**-digits
    if high is None:
        return f"at least {low // unit * unit:.{digits}f}"
    return f"between {low // unit * unit:.{digits}f} and {-(-high // unit) * unit:.{digits}f}"


def bounds_in_logs(logged: Mapping[str, float]) -> Bounds:
    """Return the bounds on NashConv that `Exploitability.logged` wrote."""
    if "nash_conv" in logged:
        return logged["nash_conv"], logged["nash_conv"]
    return logged["nash_conv_lower_bound"], logged.get("nash_conv_upper_bound")
