"""Compressing the arrays of a stored file."""

import math
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from ferbl_env.arrays import Array
from ferbl_env.errors import InputError, brief

MAX_UNPACKED_BYTES = 256_000_000  # a small file must not be able to fill the memory

_MAX_DIMENSIONS = 8
_TYPES = ("uint8", "uint16", "uint64", "int64", "float32")


def pack(arrays: Mapping[str, Array]) -> tuple[dict[str, Array], dict[str, Any]]:
    """Return each array as zlib's bytes, and the types and shapes that `unpack` needs."""
    forms = {name: {"type": a.dtype.name, "shape": list(a.shape)} for name, a in arrays.items()}
    packed = {
        name: np.frombuffer(zlib.compress(array.tobytes(), zlib.Z_BEST_COMPRESSION), np.uint8)
        for name, array in arrays.items()
    }
    return packed, forms


def unpack(packed: Mapping[str, Array], forms: Mapping[str, Any]) -> dict[str, Array]:
    """Return the arrays that `pack` was given. Their sizes are checked before they inflate."""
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
