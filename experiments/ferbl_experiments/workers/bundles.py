"""Entrants in a form that can travel to a machine without our files."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ferbl_agents.play.bot_files import bot_files
from ferbl_agents.policies.heuristics import Heuristic
from ferbl_agents.specs import Entrant, load, parse_spec
from ferbl_agents.storage.agents import StoredAgent
from ferbl_env.rules import Rules


class Bundle(NamedTuple):
    """A bundle holds a bot's files, by their paths from its folder."""

    file: str
    class_name: str
    files: dict[str, bytes]


def packed(entrant: Entrant, rules: Rules) -> Entrant | Bundle:
    """Return `entrant` in a form that names no file of this machine."""
    if not isinstance(entrant, str | os.PathLike):
        return entrant
    spec = parse_spec(entrant)
    if spec.path is None:
        return spec.target
    if spec.class_name is None:
        return load(entrant, rules)
    return Bundle(spec.path.name, spec.class_name, bot_files(spec.path))


def unpacked(item: Entrant | Bundle, folder: Path) -> Entrant:
    """Return the entrant that `packed` was given, after writing a bundle's files to `folder`."""
    if not isinstance(item, Bundle):
        return item
    write_files(item.files, folder)
    return f"{folder / item.file}:{item.class_name}"


def write_files(files: dict[str, bytes], folder: Path) -> None:
    """Write `files`, which are keyed by relative paths, under `folder`."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def fingerprint(entrant: Entrant) -> str:
    """Return a text that changes when an entrant does. Of a user's object, it names the class."""
    if isinstance(entrant, Heuristic):
        return repr(entrant.style)
    if isinstance(entrant, StoredAgent):
        return _digest(entrant.KIND, (array.tobytes() for array in entrant.arrays().values()))
    if not isinstance(entrant, str | os.PathLike):
        return type(entrant).__qualname__
    spec = parse_spec(entrant)
    if spec.path is None:
        return spec.target
    if spec.class_name is None:
        with spec.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    return _digest(spec.class_name, (text for _, text in sorted(bot_files(spec.path).items())))


def _digest(name: str, parts: Iterable[bytes]) -> str:
    digest = hashlib.sha256(name.encode())
    for part in parts:
        digest.update(hashlib.sha256(part).digest())
    return digest.hexdigest()
