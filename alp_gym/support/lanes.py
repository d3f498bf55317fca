"""Sixteen 32-bit numbers as one Numba value, which LLVM keeps in the processor's vector registers.

The usual operators work lane by lane. No operation is fused or approximated, so every processor
gives the same bits. Loads and stores take a flat index into a C-ordered array and check nothing.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike

LANES = 16
CACHE_LINE_BYTES = 64

# Numba's own annotations keep the typing context as an argument, which callers do not pass.
intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.uint32) -> np.ndarray:
    """An array of 32-bit numbers in which no load of lanes straddles two cache lines."""
    size = math.prod(shape)
    padded = np.zeros(size + LANES, dtype)
    start = -padded.ctypes.data % CACHE_LINE_BYTES // 4
    return padded[start : start + size].reshape(shape)


class LanesType(types.Type):
    def __init__(self, element: ir.Type) -> None:
        self.vector = ir.VectorType(element, LANES)
        super().__init__(f"Lanes({element})")


INTS, FLOATS = LanesType(ir.IntType(32)), LanesType(ir.FloatType())


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: LanesType) -> None:
        super().__init__(manager, lanes_type, lanes_type.vector)


def _operation(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Makes a Numba function from one that emits LLVM code for its one to three arguments."""

    def define(emit: Callable[..., Any]) -> Any:
        def typed(*arguments: Any) -> Any:
            return result(*arguments), lambda context, builder, signature, values: emit(builder, *values)

        by_count: list[Callable[..., Any]] = [
            lambda _, a: typed(a),
            lambda _, a, b: typed(a, b),
            lambda _, a, b, c: typed(a, b, c),
        ]
        return intrinsic(by_count[emit.__code__.co_argcount - 2])

    return define


def _call(builder: Any, name: str, result: ir.Type, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _address(context: Any, builder: Any, signature: Any, values: Any, vector: ir.Type) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), vector.as_pointer())


def _lanes_of(scalar: Any) -> LanesType:
    return FLOATS if isinstance(scalar, types.Float) else INTS


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    lanes = _lanes_of(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, lanes.vector), align=4)

    return lanes(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, lanes.vector), align=4)

    return types.void(array, types.intp, lanes), emit


@intrinsic
def spread(_: Any, scalar: Any) -> Any:
    """The same number in every lane."""
    lanes = _lanes_of(scalar)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(lanes.vector(ir.Undefined), values[0], cgutils.int32_t(0))
        return builder.shuffle_vector(first, first, INTS.vector(None))

    return lanes(types.float32 if lanes is FLOATS else types.uint32), emit


@_operation(INTS)
def numbered_from(builder: Any, first: Any) -> Any:
    return builder.add(first, INTS.vector(list(range(LANES))))


@_operation(types.int64)
def popcount(builder: Any, number: Any) -> Any:
    """Of a single 64-bit integer."""
    return builder.ctpop(number)


@_operation(INTS)
def count_bits(builder: Any, lanes: Any) -> Any:
    return _call(builder, "llvm.ctpop.v16i32", INTS.vector, lanes)


@_operation(FLOATS)
def to_floats(builder: Any, lanes: Any) -> Any:
    return builder.sitofp(lanes, FLOATS.vector)


@_operation(INTS)
def float_bits(builder: Any, lanes: Any) -> Any:
    """Integers that are ordered as the floats are, if none is negative."""
    return builder.bitcast(lanes, INTS.vector)


@_operation(INTS)
def less(builder: Any, left: Any, right: Any) -> Any:
    """All bits set where the left float is smaller, which as an integer is -1; otherwise 0."""
    return builder.sext(builder.fcmp_ordered("<", left, right), INTS.vector)


@_operation(FLOATS)
def where(builder: Any, condition: Any, if_set: Any, otherwise: Any) -> Any:
    return builder.select(builder.icmp_signed("<", condition, INTS.vector(None)), if_set, otherwise)


@_operation(FLOATS)
def swap_halves(builder: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(lanes, lanes, INTS.vector([lane ^ 8 for lane in range(LANES)]))


@_operation(FLOATS)
def swap_quarters(builder: Any, lanes: Any) -> Any:
    """The two of each half."""
    return builder.shuffle_vector(lanes, lanes, INTS.vector([lane ^ 4 for lane in range(LANES)]))


@_operation(INTS)
def maximum(builder: Any, left: Any, right: Any) -> Any:
    return _call(builder, "llvm.smax.v16i32", INTS.vector, left, right)


@_operation(types.int32)
def largest(builder: Any, lanes: Any) -> Any:
    return _call(builder, "llvm.vector.reduce.smax.v16i32", cgutils.int32_t, lanes)


@_operation(types.int32)
def lane_sum(builder: Any, lanes: Any) -> Any:
    return _call(builder, "llvm.vector.reduce.add.v16i32", cgutils.int32_t, lanes)


@_operation(types.boolean)
def any_bit(builder: Any, lanes: Any) -> Any:
    joined = _call(builder, "llvm.vector.reduce.or.v16i32", cgutils.int32_t, lanes)
    return builder.icmp_unsigned("!=", joined, cgutils.int32_t(0))


def _define_operator(function: Any, instructions: dict[LanesType, str]) -> None:
    type_callable(function)(lambda _: lambda a, b: a if a == b and a in instructions else None)
    lower_builtin(function, LanesType, LanesType)(
        lambda context, builder, signature, values: getattr(builder, instructions[signature.args[0]])(*values)
    )


_define_operator(operator.add, {INTS: "add", FLOATS: "fadd"})
_define_operator(operator.sub, {INTS: "sub", FLOATS: "fsub"})
_define_operator(operator.mul, {FLOATS: "fmul"})
_define_operator(operator.truediv, {FLOATS: "fdiv"})
_define_operator(operator.and_, {INTS: "and_"})
_define_operator(operator.or_, {INTS: "or_"})
_define_operator(operator.xor, {INTS: "xor"})
_define_operator(operator.lshift, {INTS: "shl"})
_define_operator(operator.rshift, {INTS: "lshr"})
