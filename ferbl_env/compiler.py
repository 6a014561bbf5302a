"""The parts of numba that Ferbl replaces, to compile sooner and to survive a damaged cache.

numba optimises every function and makes machine code of it, and does so again inside each caller.
Here that happens once, in the kernel. These classes override private methods of numba's. Should it
stop calling one, compiling only gets slower, and a test says so. It could also move a class, so
pyproject.toml allows no numba that is newer than the tests have met.
"""

import contextlib
import functools
import gc
import logging
import pickle
from pathlib import Path
from typing import Any

from numba.core import types
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher


class _HelperLibrary(JITCodeLibrary):
    """This keeps a helper's LLVM code for its callers, and makes no machine code of it."""

    def _optimize_final_module(self) -> None:
        own: Any = self._final_module
        self._shared_module = shared = own.clone()
        for function in own.functions:
            if not function.is_declaration:
                shared.get_function(function.name).linkage = "linkonce_odr"
                function.linkage = "available_externally"


class _HelperCompiler(Compiler):
    def compile_extra(self, func: Any) -> Any:
        codegen = self.state.targetctx.codegen()
        self.state.library = _HelperLibrary(codegen, func.__qualname__)  # type: ignore[no-untyped-call]
        return super().compile_extra(func)  # type: ignore[no-untyped-call]


class Helper(CPUDispatcher):
    """A helper is compiled once for all signed integers, whatever their width or value."""

    def __init__(self, function: Any, **options: Any) -> None:
        options |= {"nopython": True, "no_cpython_wrapper": True}
        super().__init__(function, targetoptions=options, pipeline_class=_HelperCompiler)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        return super().get_call_template(tuple(map(_widened, args)), kws)


def _widened(kind: Any) -> Any:
    kind = types.unliteral(kind)
    return types.int64 if kind in types.signed_domain else kind


class KernelCompiler(Compiler):
    """This says that it compiles, and pauses the garbage collector, which would find little."""

    def compile_extra(self, func: Any) -> Any:
        _announce()
        with contextlib.ExitStack() as stack:
            if gc.isenabled():
                gc.disable()
                stack.callback(gc.enable)
            return super().compile_extra(func)  # type: ignore[no-untyped-call]


@functools.cache
def _announce() -> None:
    logging.getLogger("ferbl").info("compiling, which only a first run needs")


class KernelCache(FunctionCache):
    """This cache starts again if a file is damaged or unreadable, and can do without writing."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first load all that it can compile, which takes half a second. Code that
        # allocates nothing needs none of it.
        try:
            return self._load_overload(sig, target_context)  # type: ignore[no-untyped-call]
        except (EOFError, pickle.UnpicklingError, OSError):
            self._start_again()
            return None

    def _start_again(self) -> None:
        try:
            # numba lists a new entry before it writes it, so no old file may have its name.
            for file in Path(self.cache_path).glob(f"{self._impl.filename_base}.*.nbc"):
                file.unlink(missing_ok=True)
            self.flush()  # type: ignore[no-untyped-call]
        except OSError:  # the files are another user's
            self.disable()  # type: ignore[no-untyped-call]

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]
