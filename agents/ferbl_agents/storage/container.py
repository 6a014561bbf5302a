"""The container of stored agents and checkpoints: safetensors, with a JSON header."""

import contextlib
import json
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from ferbl_agents.storage.files import replacing
from ferbl_env.arrays import Array
from ferbl_env.errors import InputError, brief
from ferbl_env.provenance import OBSERVATION_VERSION, RULES_VERSION, versions
from ferbl_env.rules import Rules

AGENT = "agent"
TRAINING_CHECKPOINT = "training checkpoint"
SOLVER_CHECKPOINT = "solver checkpoint"
TOURNAMENT_CHECKPOINT = "tournament checkpoint"
FORMAT_VERSIONS = {AGENT: 3, TRAINING_CHECKPOINT: 2, SOLVER_CHECKPOINT: 3, TOURNAMENT_CHECKPOINT: 2}

HEADER_KEY = "ferbl"
MAX_UNPACKED_BYTES = 256_000_000  # a small file must not be able to fill the memory

_MAX_DIMENSIONS = 8
_TYPES = ("uint8", "uint16", "uint64", "int64", "float32")


@dataclass(frozen=True)
class Stored:
    """This is what a file holds. `details` is plain JSON data."""

    kind: str
    rules: Rules
    arrays: Mapping[str, Array]
    details: Mapping[str, Any]

    def array(self, name: str, shape: tuple[int | None, ...], kinds: str = "f") -> Array:
        """Return a finite array of `shape`, where None is any length, and of a dtype in `kinds`."""
        array = self.arrays.get(name)
        if array is None:
            raise InputError(f"the array '{name}' is missing")
        fits = array.ndim == len(shape) and all(
            wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
        )
        if not fits or array.dtype.kind not in kinds:
            raise InputError(f"the array '{name}' has the wrong shape or type for its rules")
        if not np.isfinite(array).all():
            raise InputError(f"the array '{name}' holds numbers that are not finite")
        return array


def header_of(form: str, stored: Stored) -> dict[str, Any]:
    return {
        "format": form,
        "version": FORMAT_VERSIONS[form],
        "kind": stored.kind,
        "rules": stored.rules.as_dict(),
        "versions": versions(),
        "details": stored.details,
    }


def write(path: Path, form: str, stored: Stored, packed: bool = False) -> None:
    """Write `stored` atomically, in one of the FORMAT_VERSIONS. Agents can be `packed`."""
    header = header_of(form, stored)
    arrays = {name: np.require(array, requirements="C") for name, array in stored.arrays.items()}
    if packed:
        arrays, header["packed"] = _pack(arrays)
    with replacing(path) as scratch:
        scratch.touch()
        mode = scratch.stat().st_mode
        try:
            safetensors.numpy.save_file(arrays, scratch, {HEADER_KEY: json.dumps(header)})
        except safetensors.SafetensorError as error:
            raise OSError(error) from None
        scratch.chmod(mode)  # safetensors leaves its files private to their owner


def read(path: Path, form: str, with_arrays: bool = True) -> Stored:
    """Open a file of the format `form`. Anything else is an InputError."""
    try:
        if path.exists() and not path.is_file():  # opening a pipe would wait for ever
            raise InputError(f"{path} is not a regular file")
        with safetensors.safe_open(path, "numpy") as file:
            header = checked_header(path, form, (file.metadata() or {}).get(HEADER_KEY))
            names = file.keys() if with_arrays else []
            arrays = {name: file.get_tensor(name) for name in names}
    except InputError:
        raise
    # The last three come from types and shapes that numpy lacks.
    except (safetensors.SafetensorError, TypeError, AttributeError, ValueError) as error:
        if zipfile.is_zipfile(path):
            raise InputError(
                f"{path} is a zip, not a Ferbl {form}; store a Stable-Baselines3 model with "
                "ferbl_agents.sb3.export"
            ) from None
        with path.open("rb") as start:  # safetensors begins with a length of 64 bits, then JSON
            if start.read(9)[4:] != b"\0\0\0\0{":
                raise InputError(
                    f"{path} is not a Ferbl {form}, nor any safetensors file"
                ) from None
        cause = brief(str(error))
        raise InputError(f"{path} is cut off, or is not a Ferbl {form} ({cause})") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    if with_arrays and "packed" in header:
        with damage_reported(path):
            arrays = _unpack(arrays, header["packed"])
    return Stored(header["kind"], rules_in(path, header), arrays, header["details"])


def rules_in(path: Path, header: Mapping[str, Any]) -> Rules:
    try:
        return Rules(**header["rules"])
    except InputError as error:
        raise InputError(f"{path} holds unknown rules: {error}") from None


@contextlib.contextmanager
def damage_reported(path: Path) -> Iterator[None]:
    """Blame the file for whatever goes wrong while its contents are taken up."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{path} is damaged: {error} is missing") from None
    except (ValueError, TypeError, RuntimeError, ArithmeticError, IndexError) as error:
        raise InputError(f"{path} is damaged: {str(error).splitlines()[0]}") from None


def checked_header(path: Path, form: str, text: str | None) -> dict[str, Any]:
    try:
        header = json.loads(text or "null")
    except (ValueError, RecursionError):
        header = None
    types = {"format": str, "version": int, "kind": str}
    types |= dict.fromkeys(["rules", "versions", "details"], dict)
    if not isinstance(header, dict) or any(type(header.get(k)) is not t for k, t in types.items()):
        raise InputError(f"{path} is not a Ferbl {form}: its header is missing or damaged")
    if header["format"] != form:
        raise InputError(f"{path} has the format {brief(header['format'])}, not '{form}'")
    for part, found, known in [
        ("format", header["version"], FORMAT_VERSIONS[form]),
        ("rules", header["versions"].get("rules"), RULES_VERSION),
        ("observation", header["versions"].get("observation"), OBSERVATION_VERSION),
    ]:
        if type(found) is not int or not 1 <= found <= known:
            raise InputError(
                f"{path} has {part} version {brief(found)}, but this release reads {known}; "
                "upgrade Ferbl"
            )
    return header


def _pack(arrays: Mapping[str, Array]) -> tuple[dict[str, Array], dict[str, Any]]:
    """Return each array as zlib's bytes, and the types and shapes that `_unpack` needs."""
    forms = {name: {"type": a.dtype.name, "shape": list(a.shape)} for name, a in arrays.items()}
    packed = {
        name: np.frombuffer(zlib.compress(array.tobytes(), zlib.Z_BEST_COMPRESSION), np.uint8)
        for name, array in arrays.items()
    }
    return packed, forms


def _unpack(packed: Mapping[str, Array], forms: Mapping[str, Any]) -> dict[str, Array]:
    """Return the arrays that `_pack` was given. Their sizes are checked before they inflate."""
    sizes = {name: _size(name, forms[name]) for name in packed}
    if sum(sizes.values()) > MAX_UNPACKED_BYTES:
        raise InputError(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes")
    return {
        name: _inflated(name, array, sizes[name])
        .view(forms[name]["type"])
        .reshape(forms[name]["shape"])
        for name, array in packed.items()
    }


def _size(name: str, form: Mapping[str, Any]) -> int:
    lengths = all(type(n) is int and 0 <= n < 2**63 for n in form["shape"])
    if form["type"] not in _TYPES or not lengths or len(form["shape"]) > _MAX_DIMENSIONS:
        raise InputError(f"the array {brief(name)} has an unknown type or shape")
    return int(math.prod(form["shape"]) * np.dtype(form["type"]).itemsize)


def _inflated(name: str, packed: Array, size: int) -> Array:
    stream = zlib.decompressobj()
    try:
        content = stream.decompress(packed.tobytes(), size + 1)
    except zlib.error:
        raise InputError(f"the array {brief(name)} cannot be unpacked") from None
    if len(content) != size or not stream.eof:
        raise InputError(f"the array {brief(name)} does not have its stated size")
    return np.frombuffer(bytearray(content), np.uint8)
