"""The versions that every stored result records."""

import platform
from importlib import metadata

VERSION = "0.2.0"
RULES_VERSION = 1
OBSERVATION_VERSION = 1


def versions(*libraries: str) -> dict[str, str | int]:
    """Versions of Ferbl, its rules and observations, Python, numpy, numba and `libraries`."""
    return {
        "ferbl": VERSION,
        "rules": RULES_VERSION,
        "observation": OBSERVATION_VERSION,
        "python": platform.python_version(),
        **{name: metadata.version(name) for name in ("numpy", "numba", *libraries)},
    }
