"""The versions that every stored result records."""

import functools
import platform
from importlib import metadata

VERSION = "0.4.0"
RULES_VERSION = 1
OBSERVATION_VERSION = 1
UNIT = "visos a deal"  # of every figure

_installed = functools.cache(metadata.version)


def versions(*libraries: str) -> dict[str, str | int]:
    """Return the versions of Ferbl, its rules and observations, Python, numpy and numba.

    `libraries` names further packages to include.
    """
    return {
        "ferbl": VERSION,
        "rules": RULES_VERSION,
        "observation": OBSERVATION_VERSION,
        "python": platform.python_version(),
        **{name: _installed(name) for name in ("numpy", "numba", *libraries)},
    }
