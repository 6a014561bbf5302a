"""Reading a finished tournament's JSON back, and making its report again."""

import dataclasses
import json
import math
import types
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ferbl_agents.storage import files
from ferbl_agents.storage.container import damage_reported
from ferbl_env.errors import InputError, brief
from ferbl_env.rules import Rules
from ferbl_experiments.histories.hands import Hand
from ferbl_experiments.tournaments.report import report_page
from ferbl_experiments.tournaments.results import JSON_FILE, REPORT_FILE, TournamentResult
from ferbl_experiments.tournaments.standings import FORMAT, FORMAT_VERSION

MAX_BYTES = 100_000_000


def result_file(path: Path) -> Path:
    return path / JSON_FILE if path.is_dir() else path


def rebuild_report(folder: Path) -> Path:
    """Make the report again from the JSON in `folder`, and return the report's path."""
    source = result_file(folder)
    result = read_result(source)
    with damage_reported(source):
        page = report_page(result)
    files.write_text(source.with_name(REPORT_FILE), page)
    return source.with_name(REPORT_FILE)


def read_result(path: Path) -> TournamentResult:
    """Return the result in a results.json of any version."""
    text = files.read_text(path, MAX_BYTES)
    try:
        plain = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(plain, dict) or plain.get("format") != FORMAT:
        raise InputError(f"{path} does not hold a tournament's results")
    if plain.get("version") not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has format version {brief(plain.get('version'))}, but this release reads "
            f"up to {FORMAT_VERSION}; upgrade Ferbl"
        )
    with damage_reported(path):
        pots = [(pot["pot"], pot) for pot in plain.get("biggest_pots", [])]
        result: TournamentResult = _typed(TournamentResult, {**plain, "biggest_pots": pots})
    if not result.agents:
        raise InputError(f"{path} lists no agents")
    return result


def _typed(kind: Any, plain: Any) -> Any:
    """Return the JSON data `plain` as the type `kind`."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return None if plain is None else _typed(parts[0], plain)
    if origin is tuple and isinstance(plain, list | tuple):
        kinds = [parts[0]] * len(plain) if parts[-1] is ... else parts
        return tuple(_typed(*each) for each in zip(kinds, plain, strict=True))
    if origin is Mapping and isinstance(plain, dict):
        return {name: _typed(parts[1], each) for name, each in plain.items()}
    if kind in (Rules, Hand) and isinstance(plain, dict):
        return Rules(**plain) if kind is Rules else Hand.from_dict(plain)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind) and isinstance(plain, dict):
        hints = typing.get_type_hints(kind)
        return kind(**{name: _typed(hints[name], plain[name]) for name in hints if name in plain})
    if kind is float and type(plain) in (int, float) and math.isfinite(plain):
        return float(plain)
    if kind is Any or (type(plain) is kind and kind is not float):
        return plain
    raise InputError(f"{brief(plain)} is out of place")
