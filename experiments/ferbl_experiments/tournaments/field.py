"""Who is entered in a tournament: players that are named one by one, and the entries of folders."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from ferbl_agents.entrants import (
    Entrant,
    EntrantLike,
    default_rules,
    distinctly_named,
    resolve,
)
from ferbl_env.errors import InputError
from ferbl_env.rules import Rules, as_rules
from ferbl_experiments.tournaments.entries import entries_in, holds_entries
from ferbl_experiments.tournaments.standings import Absentee

MAX_AGENTS = 200

Agents: TypeAlias = Sequence[EntrantLike] | Mapping[str, EntrantLike] | str | os.PathLike[str]


class Field(NamedTuple):
    """A field holds a tournament's entrants, and the entries of folders that are left out."""

    entrants: list[Entrant]
    folders: tuple[Path, ...] = ()  # of entries; with any, the tournament is a competition
    entries: frozenset[str] = frozenset()  # the names of the entrants that come from those
    absent: tuple[Absentee, ...] = ()

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(entrant.name for entrant in self.entrants)

    def default_rules(self) -> Rules:
        """Return the first stored agent's rules. Those of entries count only if all have some."""
        named = [each for each in self.entrants if each.name not in self.entries]
        agree = all(each.own_rules for each in self.entrants if each.name in self.entries)
        return default_rules(self.entrants if agree else named)

    def entered_for(self, rules: Rules | str) -> "Field":
        game = as_rules(rules)
        return self._replace(entrants=[resolve(entrant, game) for entrant in self.entrants])

    def pinned(self, generation: int | None) -> "Field":
        return self._replace(entrants=[entrant.pinned(generation) for entrant in self.entrants])

    def without(self, errors: Mapping[str, InputError], playing: Collection[str] = ()) -> "Field":
        """Leave out the entries that have `errors`, unless they are `playing` already.

        An error of any other entrant is raised, since the user asked for that one by name.
        """
        if needed := [str(error) for name, error in errors.items() if name not in self.entries]:
            raise InputError("; ".join(dict.fromkeys(needed)))
        leaving = [each for each in self.entrants if each.name in errors.keys() - playing]
        absent = [*self.absent, *(Absentee.of(each, errors[each.name]) for each in leaving)]
        return self._replace(
            entrants=[each for each in self.entrants if each not in leaving],
            absent=tuple(sorted(absent, key=lambda absentee: absentee.name)),
        )


def gather(agents: Agents | Field, out: Path | None) -> Field:
    """Resolve `agents`, among which a folder of entries stands for all of them."""
    if isinstance(agents, Field):
        return agents
    if isinstance(agents, str | os.PathLike) and holds_entries(agents, alone=True):
        agents = [agents]
    if not isinstance(agents, list | tuple | Mapping) or not 1 <= len(agents) <= MAX_AGENTS:
        raise InputError(f"a tournament takes a list of 1 to {MAX_AGENTS} agents")
    if isinstance(agents, Mapping):
        return Field(distinctly_named([resolve(each).named(str(n)) for n, each in agents.items()]))
    entrants, folders, errors = list[Entrant](), list[Path](), dict[int, InputError | None]()
    for agent in agents:
        if not holds_entries(agent, alone=len(agents) == 1):
            entrants.append(resolve(agent))
            continue
        folders.append(Path(str(agent)).expanduser())
        for entrant, error in entries_in(folders[-1], out):
            errors[len(entrants)] = error
            entrants.append(entrant)
    if len(entrants) > MAX_AGENTS:
        raise InputError(f"a tournament takes at most {MAX_AGENTS} agents, not {len(entrants):,}")
    entrants = distinctly_named(entrants)
    field = Field(entrants, tuple(folders), frozenset(entrants[at].name for at in errors))
    return field.without({entrants[at].name: error for at, error in errors.items() if error})
