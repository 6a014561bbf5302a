"""Writing files whole or not at all, and reading text as people save it."""

import contextlib
import itertools
import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import webencodings

from ferbl_env.errors import InputError

PathLike = str | os.PathLike[str]

MAX_TEXT_BYTES = 1_000_000

_PARTIAL = ".ferbl-partial"


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Make an OSError that is raised in the block name `path`, as a failed write does not."""
    try:
        yield
    except OSError as error:
        named = type(error)(f"cannot write {path}: {error.strerror or error}")
        named.errno = error.errno
        raise named from None


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` once it is complete and on disk."""
    # A folder, so that whatever a library writes beside the file is cleared away with it.
    with writing(path), tempfile.TemporaryDirectory(_PARTIAL, ".", path.parent) as folder:
        scratch = Path(folder, path.name)
        yield scratch
        move_into_place(scratch, path)


def move_into_place(complete: Path, path: Path) -> None:
    """Flush the file `complete` to disk, and rename it to `path`."""
    with complete.open("rb+") as file:
        os.fsync(file.fileno())
    complete.replace(path)


def remove_partial_files(folder: Path) -> None:
    """Delete what `replacing` left in `folder` when its process was killed."""
    for leftover in folder.glob(f".*{_PARTIAL}"):
        shutil.rmtree(leftover)


def append(path: Path, content: bytes) -> None:
    """Add `content` to the end of a file, which is made if it is missing."""
    with writing(path), path.open("ab") as file:
        file.write(content)


def write_text(path: Path, text: str) -> None:
    """Write `text` atomically, in UTF-8 and with its line endings unchanged."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2, allow_nan=False) + "\n")


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > limit:
        raise InputError(f"{path} is larger than the limit of {limit:,} bytes")
    return content


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """Return the text of a small file in UTF-8, or in UTF-16 with a byte order mark."""
    content = read_bytes(path, limit)
    try:
        text: str = webencodings.decode(content, "utf-8", errors="strict")[0]
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None


def new_run_path(stem: str, suffix: str = "") -> Path:
    """Return an unused path under `./runs`, with the time in its name."""
    name = time.strftime(f"{stem}-%Y%m%d-%H%M%S")
    names = itertools.chain([name], (f"{name}-{attempt}" for attempt in itertools.count(2)))
    return next(path for each in names if not (path := Path("runs", each + suffix)).exists())


def prepare_new_file(path: Path, overwrite: bool) -> None:
    """Check, before any long work, that a result can go to `path`."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a file's name")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists already; choose another name, or pass --overwrite")
    make_folder(path.parent)
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write in the folder {path.parent}")
