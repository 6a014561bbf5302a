"""Entrants in a form that can travel to a machine without our files."""

from pathlib import Path
from typing import NamedTuple

from ferbl_agents.play.bot_files import bot_files
from ferbl_agents.specs import Entrant, load, spec_of
from ferbl_env.rules import Rules


class Bundle(NamedTuple):
    """A bundle holds a bot's files, by their paths from its folder."""

    file: str
    class_name: str
    files: dict[str, bytes]


def packed(entrant: Entrant, rules: Rules) -> Entrant | Bundle:
    """Return `entrant` in a form that names no file of this machine."""
    if not (spec := spec_of(entrant)):
        return entrant
    if spec.path is None:
        return spec.target
    if spec.class_name is None:
        return load(spec.path, rules)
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
