"""Writing files whole or not at all, and reading text as people save it."""

import codecs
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

import filelock

from ferbl_env.errors import InputError

PathLike = str | os.PathLike[str]

MAX_TEXT_BYTES = 1_000_000
LOCK_NAME = ".lock"

_PARTIAL = ".ferbl-partial"


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch file that takes the place of `path` once it is complete and on disk."""
    # A folder, so that whatever a library writes beside the file is cleared away with it.
    with tempfile.TemporaryDirectory(_PARTIAL, ".", path.parent) as folder:
        scratch = Path(folder, path.name)
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2, allow_nan=False) + "\n")


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """The text of a small file in UTF-8, or in UTF-16 with a byte order mark."""
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > limit:
        raise InputError(f"{path} is larger than the limit of {limit:,} bytes")
    wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {folder}: {error.strerror}") from None


def new_run_path(stem: str, suffix: str = "") -> Path:
    """A name under `./runs`, with the time in it, that nothing has yet."""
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


@contextlib.contextmanager
def owning(folder: Path) -> Iterator[None]:
    """Make `folder` and be its only writer. The system lifts the lock if the process dies."""
    make_folder(folder)
    lock = filelock.FileLock(folder / LOCK_NAME)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"another process is writing {folder}") from None
    try:
        for leftover in folder.glob(f".*{_PARTIAL}"):
            shutil.rmtree(leftover)
        yield
    finally:
        lock.release()


def is_unused(folder: Path) -> bool:
    return not folder.is_dir() or all(entry.name == LOCK_NAME for entry in folder.iterdir())
