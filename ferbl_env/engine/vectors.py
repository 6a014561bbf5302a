"""The few instructions that a quick step needs, and that numba would not find by itself."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ferbl_env.cards import NUM_CARDS

FLOAT_LANES, FLAG_LANES = NUM_CARDS, 4
FLOATS_A_LINE = 16  # of the cache

# Callers leave out the first argument, which numba fills in.
_instruction = cast(Callable[[Callable[..., Any]], Callable[..., Any]], intrinsic)


@_instruction
def write_bits(_: Any, out: Any, start: Any, bits: Any) -> Any:
    """Write the lowest `bits` from `out[start]` on, as FLOAT_LANES floats or FLAG_LANES bools."""
    count = {types.float32: FLOAT_LANES, types.boolean: FLAG_LANES}[out.dtype]

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        array, index, word = arguments
        lanes = ir.VectorType(context.get_data_type(out.dtype), count)
        low = builder.trunc(word, ir.IntType(count))
        flags = builder.bitcast(low, ir.VectorType(ir.IntType(1), count))
        values = builder.select(flags, lanes([1] * count), lanes([0] * count))
        address = _address(context, builder, out, array, index)
        builder.store(values, builder.bitcast(address, lanes.as_pointer()), align=1)

    return types.void(out, types.intp, types.int64), generate


@_instruction
def prefetch(_: Any, out: Any, index: Any) -> Any:
    """Ask for the cache line of `out[index]`, which may lie beyond the array."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        number, byte = ir.IntType(32), cgutils.voidptr_t
        kind = ir.FunctionType(ir.VoidType(), [byte, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(_address(context, builder, out, *arguments), byte)
        to_read, second_cache, is_data = number(0), number(2), number(1)
        builder.call(function, [address, to_read, second_cache, is_data])

    return types.void(out, types.intp), generate


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    assert kind.is_c_contig
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])
