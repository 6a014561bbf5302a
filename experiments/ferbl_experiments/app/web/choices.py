"""What a page may choose: rules by preset and options, and agents from a fixed list.

Nothing that a page sends is ever taken for a path, a spec or a command.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from ferbl_agents.entrants import Entrant, distinctly_named, resolve
from ferbl_agents.entrants.built_in import NAMES
from ferbl_agents.expert import house_agent
from ferbl_env.cards import HAND_SIZE
from ferbl_env.errors import InputError, brief, unknown
from ferbl_env.hands import value_named
from ferbl_env.rules import CHOICES, PRESETS, RANGES, SWITCHES, Rules
from ferbl_experiments.app.advice.addresses import rule_fields
from ferbl_experiments.app.web.refusals import refusing
from ferbl_experiments.config_files import make_rules, parse_assignments
from ferbl_experiments.rulebook import hand_kinds
from ferbl_experiments.text import printable

_CHOICES = {**CHOICES, **dict.fromkeys(SWITCHES, ("false", "true"))}


class Roster:
    """The built-in agents and the entrants on the command line, by the names that pages use."""

    def __init__(self, given: Sequence[Entrant]) -> None:
        offered = {(each.name, each.spec): each for each in [*map(resolve, NAMES), *given]}
        named = distinctly_named([each.named(printable(each.name)) for each in offered.values()])
        names = dict(zip(offered, (each.name for each in named), strict=True))
        self._entrants = {names[key]: entrant for key, entrant in offered.items()}
        self.given = [names[each.name, each.spec] for each in given]
        self.names = [*list(self._entrants)[len(NAMES) :], *NAMES]

    def entrant(self, name: object, rules: Rules) -> Entrant:
        """Return the entrant that a page has named, entered for `rules`."""
        with refusing("agent", agent=brief(name)):
            if not isinstance(name, str) or name not in self._entrants:
                raise unknown("agent", name, self._entrants)
        return resolve(self._entrants[name], rules)

    def loaded(self, name: object, rules: Rules) -> Entrant:
        """Do as `entrant`, and refuse an agent that does not play these rules."""
        entrant = self.entrant(name, rules)
        with refusing("bot" if entrant.is_code else "unplayable", agent=name):
            _ = entrant.player
        return entrant


def rules_in(fields: Mapping[str, str]) -> Rules:
    """Return the rules that have a preset as `rules`, and any options as `--set` takes them."""
    preset, options = fields.get("rules", "").casefold(), dict[str, Any]()
    with refusing("option", name="rules", text=preset, allowed=", ".join(PRESETS)):
        if preset not in PRESETS:
            raise unknown("preset", preset, PRESETS)
    for name in [name for name in fields if name != "rules"]:
        with refusing("option", name=name, text=fields[name], allowed=_allowed(name)):
            option = parse_assignments([f"{name}={fields[name]}"])
            make_rules(Rules(players=2), option)  # at two seats, any one option leaves enough cards
        options |= option
    sizes = Rules.preset(preset).as_dict() | options
    with refusing(
        "deck", cards=sizes["ranks"] * sizes["suits"], needed=HAND_SIZE * sizes["players"]
    ):
        return make_rules({"preset": preset}, options)


def _allowed(name: str) -> str:
    """Return an option's values in a form for any language, or nothing for another name."""
    if (option := name.casefold().replace("-", "_")) in RANGES:
        return "\N{EN DASH}".join(map(str, RANGES[option]))
    return ", ".join(_CHOICES.get(option, ()))


def rules_from(fields: object) -> Rules:
    """Do as `rules_in` for an object in a request's body."""
    if not isinstance(fields, dict) or not all(isinstance(each, str) for each in fields.values()):
        raise InputError(f"the rules must be an object of texts, not {brief(fields)}")
    return rules_in(fields)


@functools.lru_cache(maxsize=16)
def describe(rules: Rules) -> dict[str, Any]:
    """Return what a page knows of a game. `rules_in` reads the rules' `fields` back."""
    kinds = [
        {
            "best": value_named(kind.best, rules.ranking),
            "worst": value_named(kind.worst, rules.ranking),
            "share": kind.share,
        }
        for kind in hand_kinds(rules)
    ]
    about = {"fields": rule_fields(rules), "options": rules.as_dict(), "carries": rules.can_carry}
    return {"rules": about, "ranking": kinds, "adviser": house_agent(rules)}


def all_choices(roster: Roster) -> dict[str, Any]:
    """Return what the form for a new table offers."""
    return {
        "agents": roster.names,
        "presets": {name: Rules.preset(name).as_dict() for name in PRESETS},
        "choices": _CHOICES,
        "ranges": RANGES,
    }
