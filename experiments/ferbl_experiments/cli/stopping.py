"""What a command that is interrupted says about its work. This imports next to nothing."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path


class Stopped(BaseException):
    """A command was interrupted. The message says what it kept, and what it did not."""


@contextlib.contextmanager
def if_stopped(outcome: str | Callable[[], str]) -> Iterator[None]:
    """End the command with `outcome` if the block is interrupted. The innermost block counts."""
    try:
        yield
    except KeyboardInterrupt:
        raise Stopped(outcome() if callable(outcome) else outcome) from None


def resumable(folder: Path, marker: str) -> contextlib.AbstractContextManager[None]:
    """Do as `if_stopped` for runs in `folder`, which can be resumed once they have a `marker`."""
    begun = f"--resume goes on from the checkpoint in {folder}"
    not_begun = "the run had not begun, so there is nothing to resume"
    return if_stopped(lambda: begun if any(folder.rglob(marker)) else not_begun)


def all_or_nothing(result: str, file: Path | None) -> contextlib.AbstractContextManager[None]:
    """Do as `if_stopped` for work without checkpoints, which ends by writing `file`."""
    older, finished = _identity(file), f"the {result} was finished, and is in {file}"
    lost = f"the {result} was not finished, and none of the work on it was kept"
    lost += f"; {file} is as it was" if older else ""
    return if_stopped(lambda: lost if _identity(file) == older else finished)


def _identity(file: Path | None) -> tuple[int, int] | None:
    """Return what changes when another file takes the place of `file`, if there is one."""
    with contextlib.suppress(OSError, ValueError):
        if file:
            status = file.stat()
            return status.st_ino, status.st_mtime_ns
    return None
