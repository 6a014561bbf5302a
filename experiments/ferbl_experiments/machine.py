"""What a published figure says about where it was measured."""

import platform
import re
from pathlib import Path
from typing import Any

from ferbl_env.provenance import versions


def describe_machine(*libraries: str) -> dict[str, Any]:
    """The processor, and the versions of Ferbl and `libraries`."""
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return {
        "processor": model[1] if model else platform.processor(),
        "versions": versions(*libraries),
    }
