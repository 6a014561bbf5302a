"""A vector of LANES floats for compiled code, so that many ends are summed side by side.

numba does not keep a small array in registers across a loop; LLVM does so for this type.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.datamodel import models
from numba.core.extending import intrinsic, overload, register_model

from ferbl_env.arrays import Floats

LANES = 16
Lanes: TypeAlias = Any

_CACHE_LINE = 64
_FLOAT_BYTES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_TABLE = types.Array(types.float64, 2, "C")


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES_TYPE = _LanesType()
register_model(_LanesType)(
    lambda manager, front_end: models.PrimitiveModel(manager, front_end, _VECTOR)
)


def lane_table(rows: int) -> Floats:
    """[rows, LANES] zeros, with each row at the start of a cache line."""
    memory = np.zeros(rows * LANES + _CACHE_LINE // _FLOAT_BYTES)
    start = -memory.ctypes.data % _CACHE_LINE // _FLOAT_BYTES
    return memory[start : start + rows * LANES].reshape(rows, LANES)


def _row_pointer(context: Any, builder: Any, table: Any, row: Any) -> Any:
    data = context.make_array(_TABLE)(context, builder, table).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [row])


def _type_load(typing: Any, table: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _row_pointer(context, builder, *values)
        return builder.load(pointer, typ=_VECTOR, align=_FLOAT_BYTES)

    return _LANES_TYPE(_TABLE, types.intp), generate


def _type_store(typing: Any, table: Any, row: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        *place, lanes = values
        builder.store(lanes, _row_pointer(context, builder, *place), align=_FLOAT_BYTES)

    return types.void(_TABLE, types.intp, _LANES_TYPE), generate


def _type_spread(typing: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        index = ir.IntType(32)
        one = builder.insert_element(ir.Constant(_VECTOR, None), values[0], index(0))
        return builder.shuffle_vector(one, one, ir.Constant(ir.VectorType(index, LANES), None))

    return _LANES_TYPE(types.float64), generate


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    def type_apply(typing: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return getattr(builder, instruction)(*values, flags=["contract"])

        return _LANES_TYPE(_LANES_TYPE, _LANES_TYPE), generate

    apply: Any = intrinsic(type_apply)

    def choose(left, right):  # type: ignore[no-untyped-def]  # numba compares the signatures
        return (lambda left, right: apply(left, right)) if left == right == _LANES_TYPE else None

    overload(operation, inline="always")(choose)


_define(operator.add, "fadd")
_define(operator.mul, "fmul")

load = cast(Callable[[Floats, int], Lanes], intrinsic(_type_load))
store = cast(Callable[[Floats, int, Lanes], None], intrinsic(_type_store))
spread = cast(Callable[[float], Lanes], intrinsic(_type_spread))
