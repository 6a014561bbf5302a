"""Reading a history as a stream, in whatever way it was saved, joined or cut short."""

import contextlib
import io
import itertools
import json
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ferbl_agents.storage.files import PathLike
from ferbl_env.core import checked_seed
from ferbl_env.errors import InputError, brief, whole_number
from ferbl_env.provenance import RULES_VERSION
from ferbl_env.rules import Rules
from ferbl_experiments.histories.hands import FILE_NAME, FORMAT, FORMAT_VERSION, Hand

MAX_LINE = 100_000  # characters; the longest deal takes about 1,000

# Blanks, a joined file's byte order mark, the zeros that a crash leaves, DOS's end of file,
# and what half a character of UTF-16 decodes to.
_PADDING = " \t\n\ufeff\0\x1a\ufffd"
_HEADER_START = re.compile(rf'\{{"format": ?"{FORMAT}"')
_UNDECODED = re.compile("[\udc80-\udcff]")
_STRING = re.compile(r'"(?:[^"\\]|\\.?)*"?')  # perhaps without its end


class Header(NamedTuple):
    """What holds for the hands that follow it in a history."""

    line: int
    rules: Rules
    seed: int | None
    versions: dict[str, str | int]


class LocatedHand(NamedTuple):
    """A hand, and where in its history it stands."""

    line: int
    header: Header  # the latest one, since joined files have several
    hand: Hand


class Record(NamedTuple):
    """A hand as its line has it, unchecked."""

    line: int
    header: Header
    fields: dict[str, Any]


def history_file(path: PathLike) -> Path:
    """Return `path`, or the history in it if it is a tournament's folder."""
    file = Path(path)
    try:
        if not file.is_dir():
            return file
        if (file / FILE_NAME).exists():
            return file / FILE_NAME
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
    raise InputError(f"{file} holds no {FILE_NAME}; a tournament writes one only on request")


@contextlib.contextmanager
def at_line(path: Path, line: int) -> Iterator[None]:
    """Make an InputError say where in a history it arose."""
    try:
        yield
    except InputError as error:
        raise _located(path, line, error) from None


def _located(path: Path, line: int, error: InputError) -> InputError:
    return InputError(f"{path}, line {line}: {error}")


def read_hands(
    path: PathLike, warn: Callable[[str], None] = warnings.warn
) -> Iterator[LocatedHand]:
    """Yield the `line`, `header` and `hand` of each whole hand, without replaying it.

    Args:
        path: A history, or a folder that holds one.
        warn: A function that is given a message for each hand that was cut off.
    """
    file = history_file(path)
    for line, header, fields in read_records(file, warn):
        with at_line(file, line):
            hand = Hand.from_dict(fields)
        yield LocatedHand(line, header, hand)


def read_records(file: Path, warn: Callable[[str], None] = warnings.warn) -> Iterator[Record]:
    header = None
    for line, text, is_last in _lines(file):
        try:  # `at_line` would take a fifth of the time
            for fields in _objects(text, is_last):
                if fields is None and header is not None:
                    warn(f"{file}, line {line} is cut off, and is left out")
                elif fields is not None and "format" in fields:
                    header = _header(line, fields)
                elif fields is None or header is None:
                    raise InputError(f"a hand history must begin with a whole '{FORMAT}' header")
                else:
                    yield Record(line, header, fields)
        except InputError as error:
            raise _located(file, line, error) from None
    if header is None:
        raise InputError(f"{file} is empty")


def _lines(path: Path) -> Iterator[tuple[int, str, bool]]:
    """Yield the number and text of each line that is not blank, and whether it ended a file."""
    lines = itertools.chain(_filled(path), [(0, "")])
    for (line, text), (_, following) in itertools.pairwise(lines):
        yield line, text, not following or bool(_HEADER_START.match(following))


def _filled(path: Path) -> Iterator[tuple[int, str]]:
    try:
        with path.open("rb") as raw:
            encoding = json.detect_encoding(raw.peek(4)[:4])
            errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
            with io.TextIOWrapper(raw, encoding, errors) as file:
                for line, text in enumerate(iter(lambda: file.readline(MAX_LINE + 1), ""), 1):
                    if len(text.rstrip("\n")) > MAX_LINE:
                        raise InputError(
                            f"{path}, line {line} is over the limit of {MAX_LINE:,} characters"
                        )
                    if text.strip(_PADDING):
                        yield line, text.lstrip(_PADDING)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _number(text: str) -> float:
    """Parse a float as an int if it is whole, since some tools write 1 as 1.0."""
    number = float(text)
    return int(number) if number.is_integer() else number


_decode = json.JSONDecoder(parse_float=_number).raw_decode


def _objects(text: str, is_last: bool) -> Iterator[dict[str, Any] | None]:
    """Yield the objects on a line, with None for one that was cut off.

    There are two where a file without its last newline was joined to another.
    """
    while text:
        try:
            fields, end = _decode(text)
        except (ValueError, RecursionError):
            fields, end = None, _end_of_cut(text, is_last)
        else:
            if not text.isascii() and _UNDECODED.search(text, 0, end):
                raise InputError("it is not UTF-8 text")
            if not isinstance(fields, dict):
                raise InputError(f"expected a JSON object, not {brief(fields)}")
        yield fields
        text = text[end:].lstrip(_PADDING)


def _end_of_cut(text: str, is_last: bool) -> int:
    """Return where the broken object that begins `text` ends, if its file ended in mid-line."""
    if text.startswith("{"):
        if joined := _HEADER_START.search(text, 1):
            return joined.start()
        outside = _STRING.sub("", text)
        if is_last and outside.count("{") > outside.count("}"):
            return len(text)
    raise InputError(f"expected one JSON object a line, not {brief(text.rstrip())}")


def _header(line: int, fields: dict[str, Any]) -> Header:
    if fields["format"] != FORMAT:
        raise InputError(f"the format is {brief(fields['format'])}, not '{FORMAT}'")
    version = whole_number("version", fields.get("version"), 1)
    if version > FORMAT_VERSION:
        raise InputError(
            f"the format's version is {brief(version)}, but this Ferbl reads up to "
            f"{FORMAT_VERSION}; upgrade it"
        )
    options, seed, versions = fields.get("rules"), fields.get("seed"), fields.get("versions", {})
    if not isinstance(options, dict):
        raise InputError(f"the header's rules must be an object of options, not {brief(options)}")
    if not isinstance(versions, dict) or any(type(v) not in (str, int) for v in versions.values()):
        raise InputError(f"the header's versions must name versions, not {brief(versions)}")
    if versions.get("rules", RULES_VERSION) != RULES_VERSION:
        raise InputError(
            f"these hands were played under version {brief(versions['rules'])} of the rules, "
            f"but this Ferbl has version {RULES_VERSION}"
        )
    return Header(line, Rules(**options), None if seed is None else checked_seed(seed), versions)
