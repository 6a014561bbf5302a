"""A competition's file, which gives `ferbl check` and `ferbl tournament` the same terms."""

import dataclasses
from pathlib import Path
from typing import Any

from ferbl_agents.bots.faults import BotLimits
from ferbl_agents.storage.files import PathLike
from ferbl_env.errors import InputError, unknown, whole_number
from ferbl_env.rules import DEFAULT_RULES
from ferbl_experiments.config_files import make_rules, read_config
from ferbl_experiments.tournaments.schedule import MAX_EPISODES, default_episodes
from ferbl_experiments.tournaments.seatings import FORMATS, MIXED

LIMITS = BotLimits(budget=0.01)  # of a competition that names none

# The keys are named as the flags are.
_LIMITS = {
    "time_limit": "seconds",
    "time_budget": "budget",
    "memory_limit": "gigabytes",
    "fault_limit": "faults",
}
_RULES = ("players", "deals")
_KEYS = ("rules", *_RULES, "format", "episodes", *_LIMITS)


def read_competition(path: PathLike) -> dict[str, Any]:
    """Return the terms in the competition's file `path`, as keyword arguments for `tournament`."""
    terms = read_terms(Path(path))
    return {"episodes": default_episodes(terms["rules"])} | terms


def read_terms(
    file: Path, rules: str | None = None, players: int | None = None, deals: int | None = None
) -> dict[str, Any]:
    """Return the terms in `file`, with these flags in place of the keys of the same names.

    They have `episodes` only if the file does, since the usual number depends on the final rules.
    """
    table, flags = read_config(file), {"rules": rules, "players": players, "deals": deals}
    if isinstance(source := table.get("rules"), str) and source.lower().endswith(".toml"):
        table["rules"] = str(file.parent / source)
    try:
        return _terms(table | {key: value for key, value in flags.items() if value is not None})
    except InputError as error:
        raise InputError(f"{file}: {error}") from None


def _terms(table: dict[str, Any]) -> dict[str, Any]:
    for key in table:
        if key == "seed":
            raise InputError("entrants read this file, so give the seed with --seed instead")
        if key not in _KEYS:
            raise unknown("key", key, _KEYS)
    source = table.get("rules", DEFAULT_RULES)
    rules = make_rules(source, {key: table[key] for key in _RULES if key in table})
    if (form := str(table.get("format", MIXED)).strip().lower()) not in FORMATS:
        raise unknown("format", form, FORMATS)
    limits = {field: table[key] for key, field in _LIMITS.items() if key in table}
    terms = {"rules": rules, "format": form, "limits": dataclasses.replace(LIMITS, **limits)}
    if "episodes" in table:
        terms["episodes"] = whole_number("episodes", table["episodes"], 1, MAX_EPISODES)
    return terms
