"""Rules and settings as people write them: in TOML files, and in `key=value` flags."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ferbl_agents.files import read_toml
from ferbl_env.errors import InputError, brief, unknown
from ferbl_env.rules import PRESETS, Rules


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`key=value` texts as a dict. A value is read as TOML where it can be, else as a word."""
    values = {}
    for assignment in assignments:
        key, separator, text = assignment.partition("=")
        if not separator or not key.strip():
            raise InputError(f"expected key=value, not {brief(assignment)}")
        values[_key(key)] = _value(text.strip())
    return values


def read_config(path: Path) -> dict[str, Any]:
    """A TOML file's entries, with keys in any case and with - or _."""
    return _with_plain_keys(read_toml(path), path)


def make_rules(source: str | Mapping[str, Any] | Rules, overrides: Mapping[str, Any]) -> Rules:
    """Rules from a preset's name, a TOML file, its entries or other rules, with `overrides`."""
    changes = {name: _word(value) for name, value in overrides.items()}
    if isinstance(source, Rules):
        return source.replace(**changes)
    if isinstance(source, Mapping):
        options = {name: _word(value) for name, value in source.items()}
        return Rules.preset(options.pop("preset", "czech"), **{**options, **changes})
    if not isinstance(source, str):
        raise InputError(f"rules must be a preset's name, a file or a table, not {brief(source)}")
    if _word(source) in PRESETS:
        return Rules.preset(_word(source), **changes)
    if not any(sign in source for sign in "/\\.") and not Path(source[:200]).is_file():
        raise unknown("preset", source, PRESETS)
    return make_rules(read_config(Path(source).expanduser()), overrides)


def _with_plain_keys(table: Mapping[str, Any], path: Path) -> dict[str, Any]:
    plain: dict[str, Any] = {}
    for key, value in table.items():
        if _key(key) in plain:
            raise InputError(f"{path} sets {brief(_key(key))} twice")
        plain[_key(key)] = _with_plain_keys(value, path) if isinstance(value, dict) else value
    return plain


def _key(text: str) -> str:
    return text.strip().lower().replace("-", "_")


def _word(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    word = value.strip().lower().replace("_", "-")
    return {"true": True, "false": False}.get(word, word)


def _value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        pass
    if "," in text:
        return [_value(part.strip()) for part in text.strip("[]").split(",") if part.strip()]
    try:
        return float(text)
    except ValueError:
        return text
