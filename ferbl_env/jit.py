"""The decorators of all compiled code, with a cache that never serves old code.

numba keys a cached function on its own file alone, so a caller would miss an edit to a function
or constant that it imports. Here the cache folder is named after the function's file and all the
Ferbl files that it imports, directly or not. It lies outside the install, which may be read-only.
"""

import functools
import hashlib
import inspect
import os
import re
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import config

Function = TypeVar("Function", bound=Callable[..., Any])

_IMPORT = re.compile(r"^from (ferbl_[\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
# Compiled code never allocates, so it can do without reference counts on array views.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_HELPER_OPTIONS = {**_OPTIONS, "no_cpython_wrapper": True}


# An index of this type spares compiled code the test for a negative one.
unsigned = cast(Callable[[int], int], numba.uintp)


def inline(function: Function) -> Function:
    """Compile a helper into its callers. Only compiled code may call it."""
    compiler = numba.njit(forceinline=True, **_HELPER_OPTIONS)
    return cast(Function, compiler(function))


def helper(function: Function) -> Function:
    """Like `inline`, but compiled only once: for a large helper with several callers."""
    return cast(Function, numba.njit(**_HELPER_OPTIONS)(function))


def kernel(function: Function) -> Function:
    """Compile and cache a function that Python calls."""
    return _cached(function)


def vector_kernel(function: Function) -> Function:
    """A kernel for long loops: it runs beside other threads, and may fuse multiply-adds."""
    return _cached(function, nogil=True, fastmath={"contract"})


def _cached(function: Function, **options: Any) -> Function:
    folder = _cache_folder(Path(inspect.getfile(function)), function.__module__)
    # numba reads CACHE_DIR while decorating, and only then.
    settings = vars(config)
    users_folder = settings["CACHE_DIR"]
    settings["CACHE_DIR"] = folder
    try:
        return cast(Function, numba.njit(cache=bool(folder), **_OPTIONS, **options)(function))
    finally:
        settings["CACHE_DIR"] = users_folder


@functools.cache
def _cache_folder(source: Path, module: str) -> str:
    """A writable folder for the code in `source`, or "" where there is none."""
    digest = hashlib.sha256(numba.__version__.encode())
    for text in sorted(_sources(source, source.parents[module.count(".")]).values()):
        digest.update(text.encode())
    for root in _cache_roots():
        folder = root / digest.hexdigest()[:20]
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return str(folder)
    return ""


def _cache_roots() -> Iterator[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen, "ferbl")
    yield platformdirs.user_cache_path("ferbl")
    if hasattr(os, "getuid"):
        # Cached code is executed, so a folder in a shared place must be ours alone.
        try:
            private = Path(tempfile.gettempdir(), f"ferbl-cache-{os.getuid()}")
            private.mkdir(mode=0o700, exist_ok=True)
            status = private.lstat()
        except OSError:
            return
        if status.st_uid == os.getuid() and not status.st_mode & 0o077:
            yield private


def _sources(start: Path, root: Path) -> dict[Path, str]:
    """The text of `start` and of each Ferbl file that it imports, directly or not."""
    texts: dict[Path, str] = {}
    waiting = [start]
    while waiting:
        path = waiting.pop()
        if path in texts or not path.is_file():
            continue
        texts[path] = path.read_text(encoding="utf-8")
        for module, names in _IMPORT.findall(texts[path]):
            base = Path(__file__).parents[1] if module.startswith(__package__) else root
            stem = base.joinpath(*module.split("."))
            waiting += [stem.with_suffix(".py"), stem / "__init__.py"]
            waiting += [stem / f"{name}.py" for name in re.findall(r"\w+", names)]
    return texts
