"""Resolving specs and objects into entrants, which each command does once, at its top."""

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ferbl_agents.entrants.entrant import Entrant, EntrantLike, Kind
from ferbl_agents.entrants.parsing import parse_spec
from ferbl_agents.policies.mixtures import MixedAgent
from ferbl_agents.storage.files import PathLike
from ferbl_env.bots.contract import Player
from ferbl_env.errors import InputError, brief
from ferbl_env.rules import DEFAULT_RULES, Rules, as_rules


def resolve(given: EntrantLike, rules: Rules | str | None = None) -> Entrant:
    """Return the entrant for a spec or an object, entered for `rules` if those are given."""
    if isinstance(given, Entrant):
        entrant = given
    elif isinstance(given, str | os.PathLike):
        entrant = parse_spec(given)
    elif isinstance(given, type) or not isinstance(given, Player):
        raise InputError(
            f"{brief(given)} is neither a spec nor an object with a probabilities or act method"
        )
    else:
        kind = type(given)
        entrant = Entrant(kind.__name__, kind.__qualname__, Kind.OBJECT, instance=given)
    if rules is None or (wanted := as_rules(rules)) == entrant.entered_for:
        return entrant
    return dataclasses.replace(entrant, entered_for=wanted)


def resolve_all(
    given: Iterable[EntrantLike] | Mapping[str, EntrantLike], rules: Rules | str | None = None
) -> list[Entrant]:
    """Enter several players for the same rules. A mapping gives each its name."""
    if isinstance(given, Mapping):
        entrants = [resolve(each).named(str(name)) for name, each in given.items()]
    else:
        entrants = [resolve(each) for each in given]
    game = default_rules(entrants) if rules is None else as_rules(rules)
    return [resolve(entrant, game) for entrant in entrants]


def resolve_seats(
    given: EntrantLike | Sequence[EntrantLike], rules: Rules | str | None = None
) -> list[Entrant]:
    """Return each seat's entrant, from one for all the seats or one for each."""
    listed: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
    entrants = resolve_all(listed, rules)
    seats = (entrants[0].rules if entrants else as_rules(rules or DEFAULT_RULES)).players
    if len(entrants) not in (1, seats):
        raise InputError(f"give 1 agent or {seats}, one for each seat, not {len(entrants)}")
    return entrants * (seats // len(entrants))


def default_rules(entrants: Iterable[Entrant]) -> Rules:
    """Return the first rules that an entrant is entered for or was made for, or else `czech`."""
    known = (each.entered_for or each.own_rules for each in entrants)
    return next(filter(None, known), as_rules(DEFAULT_RULES))


def distinctly_named(entrants: Sequence[Entrant]) -> list[Entrant]:
    """Return the entrants, with a number after each name that is a repeat."""
    given, renamed = {entrant.name for entrant in entrants}, dict[str, Entrant]()
    for entrant in entrants:
        name, copies = entrant.name, 1
        while name in renamed or (copies > 1 and name in given):
            copies += 1
            name = f"{entrant.name}#{copies}"
        renamed[name] = entrant if copies == 1 else entrant.named(name)
    return list(renamed.values())


def load(spec: PathLike, rules: Rules | str | None = None) -> Player:
    """Return the agent or bot that a spec names. It runs in this process, without limits.

    Args:
        spec: A built-in name, or the path of a stored agent, a run's folder or a bot.
        rules: The rules to play, or a preset's name. By default they are its own, or else `czech`.
    """
    if not isinstance(spec, str | os.PathLike):
        raise InputError(f"an agent spec must be a name or a path, not {brief(spec)}")
    player = resolve(spec, rules).load()
    if type(player) is MixedAgent:
        return Mixture(player.agents, player.weights, player.rules)
    return player


class Mixture(MixedAgent):
    """An agent that plays as if it had drawn one of several for the deal.

    This is not the mean of their answers: each member counts by its weight times the chance that it
    would have made the seat's moves so far. `save` stores a mixture if its members are built in or
    could be stored.

    Args:
        agents: Up to 1,000 members, as specs or as objects with `probabilities`.
        weights: How often each member is drawn.
        rules: The game. By default it is the first stored member's own, or else `czech`.
    """

    def __init__(
        self, agents: Sequence[EntrantLike], weights: Any, rules: Rules | str | None = None
    ) -> None:
        if not isinstance(agents, list | tuple):
            raise InputError(f"a mixture takes a list of agents, not {brief(agents)}")
        members = resolve_all(agents, rules)
        game = members[0].rules if members else as_rules(rules or DEFAULT_RULES)
        super().__init__([member.player for member in members], weights, game)
