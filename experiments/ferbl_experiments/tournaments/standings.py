"""A tournament's figures. All winnings are in visos a deal, for each seat that an agent took."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from ferbl_agents.bots.faults import BotLimits
from ferbl_agents.entrants import Entrant
from ferbl_agents.evaluation.statistics import Interval
from ferbl_env import provenance
from ferbl_env.bots.errors import traceback_of
from ferbl_env.errors import InputError
from ferbl_env.provenance import UNIT
from ferbl_env.rules import Rules
from ferbl_experiments.histories.hands import Hand
from ferbl_experiments.tournaments.seatings import MIXED, PAIRS

FORMAT, FORMAT_VERSION = "tournament", 3
FEW_BLOCKS = 100  # with fewer, rare big pots can leave the intervals too narrow


@dataclass(frozen=True)
class Estimate:
    mean: float
    ci95: Interval


@dataclass(frozen=True)
class Style:
    """These are an agent's play statistics. A share is None if the chance never came."""

    enters: float | None  # of its decisions on two cards at which it could pass
    raises: float | None  # bets or raises, of its decisions at which it could
    bluffs: float | None  # of its bets and raises on four cards, those on hands weaker than most
    showdowns: float | None  # of its deals
    showdowns_won: float | None  # of its showdowns


@dataclass(frozen=True)
class Source:
    """This is where an entrant came from."""

    spec: str  # or an object's class
    sha256: str | None  # of its files, if it has any
    files: Mapping[str, str] = field(hash=False)  # the SHA-256 of each

    @classmethod
    def of(cls, entrant: Entrant) -> Self:
        try:
            return cls(entrant.spec, entrant.sha256, entrant.file_digests)
        except OSError:  # an entry that is left out for that very reason
            return cls(entrant.spec, None, {})


@dataclass(frozen=True)
class Absentee:
    """This entry did not load, and so did not play."""

    name: str
    source: Source
    cause: str
    traceback: str | None

    @classmethod
    def of(cls, entrant: Entrant, error: InputError) -> Self:
        return cls(entrant.name, Source.of(entrant), str(error), traceback_of(error))


@dataclass(frozen=True, repr=False)
class Standing:
    """One agent's result in a tournament. An *estimate* has a `mean` and a `ci95`.

    Attributes:
        name: The agent's name.
        mean, ci95: What it won in visos a deal, and the 95% interval of that.
        deals: The number of deals that it played.
        faults, first_fault: The number of its faults, and the first one in words.
        first_traceback, traceback_fault: Its first traceback, and the fault that this belongs to.
        forfeits: The number of moves that were made for it while it was retired.
        ranks: The best and the worst rank that the data allow.
        raw: The estimate of its winnings without AIVAT.
        style: The play statistics `enters`, `raises`, `bluffs`, `showdowns` and `showdowns_won`.
            Each is a share, or None if the chance never came.
        against: An estimate for each opponent, as in the report's cross-table.
        by_position, by_stage: Estimates for each place in the order of play, and for each tenth of
            a match. A carried pot counts as shared equally.
        running_mean: Its mean after each of several equal parts of the tournament.
        retired: None, or why it has no rank.
        source: Its `spec`, the SHA-256 of each of its `files`, and one `sha256` for them all.
    """

    name: str
    mean: float
    ci95: Interval
    deals: int
    faults: int
    first_fault: str | None
    first_traceback: str | None = None
    forfeits: int = 0
    ranks: tuple[int, int] | None = None
    raw: Estimate | None = None
    style: Style | None = None
    against: Mapping[str, Estimate] = field(default_factory=dict, hash=False)
    by_position: tuple[Estimate, ...] = ()
    by_stage: tuple[Estimate, ...] = ()
    running_mean: tuple[float, ...] = ()
    traceback_fault: str | None = None
    retired: str | None = None
    source: Source | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        low, high = self.ci95
        return (
            f"Standing(name={self.name!r}, mean={self.mean:+z.4f}, ci95=({low:+z.4f}, "
            f"{high:+z.4f}), ranks={self.ranks}, faults={self.faults}, ...)"
        )


@dataclass(frozen=True)
class Difference:
    """This is one agent's lead over another. All pairs' intervals hold together at 95%."""

    ahead: str
    behind: str
    mean: float
    ci95: Interval
    separated: bool


@dataclass(frozen=True, repr=False)
class Standings:
    """The standings hold all that a tournament found, and its files are made from them."""

    rules: Rules
    seed: int
    blocks: int
    block_size: int  # episodes on the same cards
    agents: tuple[Standing, ...]  # best first, and then those that were retired
    seating: str = MIXED
    differences: tuple[Difference, ...] = ()
    limits: BotLimits | None = None
    pilot_deals: int = 0  # played beforehand to fit AIVAT's values, and not scored
    biggest_pots: tuple[tuple[int, Hand], ...] = ()
    versions: Mapping[str, Any] = field(default_factory=provenance.versions, compare=False)
    absent: tuple[Absentee, ...] = ()

    @property
    def episodes(self) -> int:
        """The number of episodes that were played."""
        return self.blocks * self.block_size

    @property
    def ranked(self) -> tuple[Standing, ...]:
        """The agents that have a rank, best first."""
        return tuple(agent for agent in self.agents if not agent.retired)

    @property
    def retired(self) -> tuple[Standing, ...]:
        """The agents that were retired."""
        return tuple(agent for agent in self.agents if agent.retired)

    @property
    def ties(self) -> list[tuple[int, int]]:
        """These are the widest spans of ranks within which the data separate no two agents."""
        ranks = {agent.name: rank for rank, agent in enumerate(self.agents, start=1)}
        close = {(ranks[d.ahead], ranks[d.behind]) for d in self.differences if not d.separated}
        spans: list[tuple[int, int]] = []
        last = 1
        for first in ranks.values():
            last = max(last, first)
            while all((rank, last + 1) in close for rank in range(first, last + 1)):
                last += 1
            if last > max(first, spans[-1][1] if spans else 0):
                spans.append((first, last))
        return spans

    @property
    def warnings(self) -> list[str]:
        """These are the reasons why the intervals may be too narrow."""
        found = []
        if self.blocks < FEW_BLOCKS:
            found.append(
                f"{self.blocks} blocks are too few to trust the intervals; play more episodes"
            )
        if retired := [agent.name for agent in self.agents if agent.forfeits or agent.retired]:
            found.append(
                f"moves were made for {', '.join(retired)} after faults; no agent's interval "
                "allows for when that began, so another seed may give quite different figures"
            )
        return found

    @property
    def has_duels(self) -> bool:
        """This is true if the cross-table is of each agent against one other."""
        return self.seating == PAIRS or self.rules.players == 2

    def standing(self, name: str) -> Standing:
        """Return the `Standing` of the agent that is called `name`."""
        return {agent.name: agent for agent in self.agents}[name]

    def as_dict(self) -> dict[str, Any]:
        """Return the result as plain JSON data."""
        return {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            **dataclasses.asdict(self),
            "biggest_pots": [{"pot": pot, **hand.as_dict()} for pot, hand in self.biggest_pots],
            "episodes": self.episodes,
            "unit": UNIT,
        }
