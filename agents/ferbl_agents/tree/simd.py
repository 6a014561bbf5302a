"""A SIMD vector of floats for compiled code, so that many sequences are summed side by side.

numba does not keep a small array in registers across a loop; LLVM does so for these types. A
vector has the precision of the table or the number that it is made from.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.datamodel import models
from numba.core.extending import intrinsic, overload, register_model
from numpy.typing import DTypeLike

from ferbl_env.arrays import Floats

WIDTH = 16
Vector: TypeAlias = Any

_CACHE_LINE = 64


class _VectorType(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(name=f"Vector({element})")


def _lowered(element: Any) -> Any:
    return ir.VectorType(ir.FloatType() if element.bitwidth == 32 else ir.DoubleType(), WIDTH)


register_model(_VectorType)(
    lambda manager, vector: models.PrimitiveModel(manager, vector, _lowered(vector.element))
)


def vector_table(rows: int, dtype: DTypeLike) -> Floats:
    """Return [rows, WIDTH] zeros, with each row at the start of a cache line."""
    size = np.dtype(dtype).itemsize
    memory = np.zeros(rows * WIDTH + _CACHE_LINE // size, dtype)
    start = -memory.ctypes.data % _CACHE_LINE // size
    return memory[start : start + rows * WIDTH].reshape(rows, WIDTH)


def _row_pointer(context: Any, builder: Any, kind: Any, table: Any, row: Any) -> Any:
    data = context.make_array(kind)(context, builder, table).data
    return builder.gep(builder.bitcast(data, _lowered(kind.dtype).as_pointer()), [row])


def _type_load(typing: Any, table: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _row_pointer(context, builder, table, *values)
        return builder.load(pointer, typ=_lowered(table.dtype), align=table.dtype.bitwidth // 8)

    return _VectorType(table.dtype)(table, types.intp), generate


def _type_store(typing: Any, table: Any, row: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        *place, stored = values
        pointer = _row_pointer(context, builder, table, *place)
        builder.store(stored, pointer, align=table.dtype.bitwidth // 8)

    return types.void(table, types.intp, _VectorType(table.dtype)), generate


def _type_spread(typing: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        index = ir.IntType(32)
        one = builder.insert_element(ir.Constant(_lowered(number), None), values[0], index(0))
        return builder.shuffle_vector(one, one, ir.Constant(ir.VectorType(index, WIDTH), None))

    return _VectorType(number)(number), generate


def _type_zeros(typing: Any, table: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return ir.Constant(_lowered(table.dtype), None)

    return _VectorType(table.dtype)(table), generate


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    def type_apply(typing: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return getattr(builder, instruction)(*values, flags=["contract"])

        return left(left, right), generate

    apply: Any = intrinsic(type_apply)

    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the signatures
        fits = isinstance(left, _VectorType) and left == right
        return (lambda left, right: apply(left, right)) if fits else None

    overload(operation, inline="always")(choose)


_define(operator.add, "fadd")
_define(operator.mul, "fmul")

load = cast(Callable[[Floats, int], Vector], intrinsic(_type_load))
store = cast(Callable[[Floats, int, Vector], None], intrinsic(_type_store))
spread = cast(Callable[[float], Vector], intrinsic(_type_spread))
zeros_for = cast(Callable[[Floats], Vector], intrinsic(_type_zeros))
