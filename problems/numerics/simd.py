"""A numba SIMD vector type of 64 float32 lanes, and its intrinsics.

numba vectorizes a loop over an array, but stores each partial sum to memory. A `Lanes` value
stays in vector registers; LLVM splits it to fit the target CPU. No intrinsic checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from evofeat.problems.numerics.array_types import (
    Float32Array,
)

WIDTH = 64

_FLOAT_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INTEGER_VECTOR = ir.VectorType(ir.IntType(32), WIDTH)
_intrinsic: Callable[[Any], Any] = intrinsic  # Callers omit the typing context argument.


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: Any) -> None:
        super().__init__(manager, lanes_type, _FLOAT_VECTOR)  # type: ignore[no-untyped-call]


def allocate_aligned_zeros(size: int) -> Float32Array:
    """Return `size` float32 zeros aligned to a 64-byte cache line."""
    buffer = np.zeros(size + 16, np.float32)
    offset = -buffer.ctypes.data % 64 // 4
    return buffer[offset : offset + size]


def _cast_to_lanes(context: Any, builder: Any, value: Any, value_type: Any) -> Any:
    """Broadcast a scalar to all lanes; return a vector unchanged."""
    if value_type == _LANES:
        return value
    number = context.cast(builder, value, value_type, types.float32)
    first = builder.insert_element(_FLOAT_VECTOR(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGER_VECTOR(None))


def _get_vector_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _FLOAT_VECTOR.as_pointer())


def _is_float32_buffer(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


@_intrinsic
def load_vector(_: Any, array: Any, start: Any) -> Any:
    """Read `array.flat[start : start + WIDTH]`, with no bounds check."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_get_vector_pointer(context, builder, signature, arguments), align=4)

    return (_LANES(array, types.intp), generate_code) if _is_float32_buffer(array) else None


@_intrinsic
def store_vector(_: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Write `array.flat[start : start + WIDTH]`, with no bounds check."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(
            arguments[2], _get_vector_pointer(context, builder, signature, arguments), align=4
        )

    return (
        (types.void(array, types.intp, _LANES), generate_code)
        if _is_float32_buffer(array)
        else None
    )


@_intrinsic
def prefetch_vector(_: Any, array: Any, start: Any) -> Any:
    """Prefetch the range that `load_vector` would read. An out-of-bounds `start` is safe."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        first = builder.bitcast(
            _get_vector_pointer(context, builder, signature, arguments), cgutils.voidptr_t
        )
        integer = cgutils.int32_t
        value_type = ir.FunctionType(ir.VoidType(), [first.type, integer, integer, integer])
        call = cgutils.get_or_insert_function(builder.module, value_type, "llvm.prefetch.p0")
        for offset in range(0, 4 * WIDTH, 64):  # Arguments: read, L2 locality, data cache.
            builder.call(call, [builder.gep(first, [integer(offset)]), *map(integer, (0, 2, 1))])

    return (types.void(array, types.intp), generate_code) if _is_float32_buffer(array) else None


@_intrinsic
def broadcast_scalar(_: Any, number: Any) -> Any:
    """Return a vector with `number` in every lane."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _cast_to_lanes(context, builder, arguments[0], number)

    return _LANES(number), generate_code


@_intrinsic
def sum_lanes(_: Any, lanes: Any) -> Any:
    """Return the sum of the lanes, by pairwise reduction."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        folded, width = arguments[0], WIDTH
        while width := width // 2:
            indices = ir.VectorType(ir.IntType(32), width)
            low = builder.shuffle_vector(folded, folded, indices(list(range(width))))
            high = builder.shuffle_vector(folded, folded, indices(list(range(width, 2 * width))))
            folded = builder.fadd(low, high)
        return builder.extract_element(folded, ir.IntType(32)(0))

    return types.float32(_LANES), generate_code


@_intrinsic
def split_exponent(_: Any, lanes: Any) -> Any:
    """Return (mantissa, exponent) of positive lanes, with the mantissa in [0.707, 1.414)."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sqrt_half_bits, mantissa_bits = (
            _INTEGER_VECTOR([0x3F3504F3] * WIDTH),
            _INTEGER_VECTOR([23] * WIDTH),
        )
        bits = builder.bitcast(arguments[0], _INTEGER_VECTOR)
        exponent = builder.ashr(builder.sub(bits, sqrt_half_bits), mantissa_bits)
        mantissa = builder.sub(bits, builder.shl(exponent, mantissa_bits))
        parts = builder.bitcast(mantissa, _FLOAT_VECTOR), builder.sitofp(exponent, _FLOAT_VECTOR)
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(_LANES, 2)(_LANES), generate_code


def _define_operator(instruction: str, *operators: Callable[..., Any]) -> None:
    """Overload `operators` with the LLVM `instruction`, for vector and scalar operands."""

    @_intrinsic
    def apply_instruction(_: Any, left: Any, right: Any) -> Any:
        def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            a = _cast_to_lanes(context, builder, arguments[0], left)
            b = _cast_to_lanes(context, builder, arguments[1], right)
            return getattr(builder, instruction)(a, b, flags=["contract"])  # Allows FMA.

        return _LANES(left, right), generate_code

    def select_implementation(left: Any, right: Any) -> Any:
        def apply_operator(left: Any, right: Any) -> Any:
            return apply_instruction(left, right)

        return apply_operator if _LANES in (left, right) else None

    for python_operator in operators:
        overload(python_operator, strict=False)(select_implementation)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub)
_define_operator("fmul", operator.mul)
_define_operator("fdiv", operator.truediv)
