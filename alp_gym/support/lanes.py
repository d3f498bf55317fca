"""Sixteen numbers as one Numba value, which LLVM keeps in the processor's vector registers.

Four such values can be joined into one of 64 lanes. The usual operators work lane by lane. No
operation is fused or approximated, so every processor gives the same bits. Loads and stores take a
flat index into a C-ordered array and check nothing.
"""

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
_BYTE, _SHORT, _INT, _FLOAT = ir.IntType(8), ir.IntType(16), ir.IntType(32), ir.FloatType()

# Numba's own annotations keep the typing context as an argument, which callers do not pass.
intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.uint32) -> np.ndarray:
    """An array in which no load of lanes straddles two cache lines."""
    size = math.prod(shape)
    padded = np.zeros(size + CACHE_LINE_BYTES, dtype)
    start = -padded.ctypes.data % CACHE_LINE_BYTES // padded.itemsize
    return padded[start : start + size].reshape(shape)


class Lanes(types.Type):
    def __init__(self, element: ir.Type, count: int = LANES) -> None:
        self.element, self.count, self.vector = element, count, ir.VectorType(element, count)
        super().__init__(f"Lanes({count} {element})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


def _operation(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Makes a Numba function from one that emits LLVM code for its one to three arguments.

    `result` is a Numba type, or an element type of which there are as many lanes as in the last argument.
    """

    def define(emit: Callable[..., Any]) -> Any:
        def typed(*arguments: Any) -> Any:
            returned = Lanes(result, arguments[-1].count) if isinstance(result, ir.Type) else result
            return returned(*arguments), lambda context, builder, signature, values: emit(builder, *values)

        by_count: list[Callable[..., Any]] = [
            lambda _, a: typed(a),
            lambda _, a, b: typed(a, b),
            lambda _, a, b, c: typed(a, b, c),
        ]
        return intrinsic(by_count[emit.__code__.co_argcount - 2])

    return define


def _call(builder: Any, name: str, result: ir.Type, *arguments: Any) -> Any:
    """One of LLVM's own functions, for the kind of integer lanes of its first argument."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    name = f"llvm.{name}.v{arguments[0].type.count}{arguments[0].type.element}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _as_many(element: ir.Type, lanes: Any) -> ir.VectorType:
    return ir.VectorType(element, lanes.type.count)


def _shuffle(builder: Any, left: Any, right: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(_INT, len(order))(order))


def _spread(builder: Any, scalar: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(scalar.type, count)(ir.Undefined), scalar, _INT(0))
    return _shuffle(builder, first, first, [0] * count)


def _joined(builder: Any, parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    low, high = _joined(builder, parts[: len(parts) // 2]), _joined(builder, parts[len(parts) // 2 :])
    return _shuffle(builder, low, high, list(range(2 * low.type.count)))


def _address(context: Any, builder: Any, signature: Any, values: Any, vector: ir.Type) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), vector.as_pointer())


def _element(scalar: Any) -> ir.Type:
    return _FLOAT if isinstance(scalar, types.Float) else _SHORT if scalar == types.uint16 else _INT


def _loader(count: int) -> Any:
    def typed(_: Any, array: Any, index: Any) -> Any:
        lanes = Lanes(_element(array.dtype), count)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.load(_address(context, builder, signature, values, lanes.vector), align=2)

        return lanes(array, types.intp), emit

    return intrinsic(typed)


def _spreader(count: int) -> Any:
    def typed(_: Any, scalar: Any) -> Any:
        lanes = Lanes(_element(scalar), count)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return _spread(builder, values[0], count)

        return lanes({_FLOAT: types.float32, _SHORT: types.uint16, _INT: types.uint32}[lanes.element]), emit

    return intrinsic(typed)


load, load_four = _loader(LANES), _loader(4 * LANES)
# The same number in every lane.
spread, spread_four = _spreader(LANES), _spreader(4 * LANES)


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, lanes.vector), align=2)

    return types.void(array, types.intp, lanes), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Asks for that part of the array to be cached. A place outside the array does no harm."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, _BYTE)
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, in_every_cache, as_data = _INT(0), _INT(3), _INT(1)
        builder.call(function, [address, for_reading, in_every_cache, as_data])

    return types.void(array, types.intp), emit


@intrinsic
def store_record(_: Any, array: Any, index: Any, record: Any) -> Any:
    """In one move. Numba's own assignment copies byte by byte."""
    vector = ir.VectorType(_INT, record.size // 4)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        whole = builder.load(builder.bitcast(values[2], vector.as_pointer()), align=4)
        builder.store(whole, _address(context, builder, signature, values, vector), align=4)

    return types.void(array, types.intp, record), emit


@intrinsic
def join(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _joined(builder, list(values))

    return Lanes(a.element, 4 * LANES)(a, b, c, d), emit


@intrinsic
def widen_for(_: Any, array: Any, shorts: Any) -> Any:
    """As wide as the array's integers."""
    lanes = Lanes(_element(array.dtype), shorts.count)
    return lanes(array, shorts), lambda context, builder, _, values: builder.zext(values[1], lanes.vector)


@_operation(types.int64)
def popcount(builder: Any, number: Any) -> Any:
    """Of a single 64-bit integer."""
    return builder.ctpop(number)


@_operation(types.int64)
def lowest_bit(builder: Any, number: Any) -> Any:
    """The place of a single 64-bit integer's lowest set bit."""
    return builder.cttz(number, cgutils.true_bit)


@_operation(_INT)
def numbered_from(builder: Any, first: Any) -> Any:
    return builder.add(first, first.type(list(range(first.type.count))))


@_operation(_INT)
def count_bits(builder: Any, lanes: Any) -> Any:
    return _call(builder, "ctpop", lanes.type, lanes)


@intrinsic
def weighted_bit_counts(_: Any, shorts: Any, mask: Any, weight: Any) -> Any:
    """In each lane, `weight` (below 16) × the number of bits that it shares with `mask`.

    The forest spends half its time here, and LLVM does not find x86's best instructions for it.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        features = context.codegen().magic_tuple()[2].split(",")
        lanes, masks = values[0], _spread(builder, values[1], shorts.count)
        as_bytes = ir.VectorType(_BYTE, 2 * shorts.count)
        if "+avx2" not in features:
            counts = _call(builder, "ctpop", lanes.type, builder.and_(lanes, masks))
            return builder.mul(counts, _spread(builder, builder.zext(values[2], _SHORT), shorts.count))
        if "+avx512bitalg" in features:
            counts = _call(builder, "ctpop", as_bytes, builder.bitcast(builder.and_(lanes, masks), as_bytes))
            add_pairs = "avx512.pmaddubs.w.512", 64
        else:
            table = as_bytes([(index % 16).bit_count() for index in range(as_bytes.count)])
            counts, add_pairs = as_bytes(None), ("avx2.pmadd.ub.sw", 32)
            for shift in (lanes.type(0), lanes.type(4)):
                nibble_masks = builder.and_(builder.lshr(masks, shift), lanes.type(0x0F0F))
                nibbles = builder.bitcast(builder.and_(builder.lshr(lanes, shift), nibble_masks), as_bytes)
                counts = builder.add(counts, _x86(builder, "avx2.pshuf.b", 32, _BYTE, table, nibbles))
        return _x86(builder, *add_pairs, _SHORT, counts, _spread(builder, values[2], as_bytes.count))

    return shorts(shorts, types.uint16, types.uint8), emit


def _x86(builder: Any, name: str, width: int, element: ir.Type, left: Any, right: Any) -> Any:
    """An instruction on two registers of `width` bytes, over as many as the arguments fill."""
    register = ir.VectorType(_BYTE, width)
    signature = ir.FunctionType(ir.VectorType(element, 8 * width // element.width), [register, register])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.x86.{name}")
    parts = [list(range(first, first + width)) for first in range(0, left.type.count, width)]
    results = [
        builder.call(function, [_shuffle(builder, x, x, part) for x in (left, right)]) for part in parts
    ]
    return _joined(builder, results)


@_operation(_SHORT)
def where_bits(builder: Any, bits: Any, shorts: Any) -> Any:
    """The lanes whose bit is set in a 16-bit number, and 0 in the others."""
    return builder.select(builder.bitcast(bits, _as_many(ir.IntType(1), shorts)), shorts, shorts.type(None))


@_operation(_FLOAT)
def to_floats(builder: Any, lanes: Any) -> Any:
    return builder.sitofp(builder.zext(lanes, _as_many(_INT, lanes)), _as_many(_FLOAT, lanes))


@_operation(_INT)
def float_bits(builder: Any, lanes: Any) -> Any:
    """Integers that are ordered as the floats are, if none is negative."""
    return builder.bitcast(lanes, _as_many(_INT, lanes))


@_operation(_INT)
def less(builder: Any, left: Any, right: Any) -> Any:
    """All bits set where the left float is smaller, which as an integer is -1; otherwise 0."""
    return builder.sext(builder.fcmp_ordered("<", left, right), _as_many(_INT, left))


@_operation(_FLOAT)
def where(builder: Any, condition: Any, if_set: Any, otherwise: Any) -> Any:
    return builder.select(builder.icmp_signed("<", condition, condition.type(None)), if_set, otherwise)


@_operation(_FLOAT)
def swap_halves(builder: Any, lanes: Any) -> Any:
    return _shuffle(builder, lanes, lanes, [lane ^ 8 for lane in range(LANES)])


@_operation(_FLOAT)
def swap_quarters(builder: Any, lanes: Any) -> Any:
    """The two of each half."""
    return _shuffle(builder, lanes, lanes, [lane ^ 4 for lane in range(LANES)])


@_operation(types.int32)
def largest(builder: Any, lanes: Any) -> Any:
    return _call(builder, "vector.reduce.smax", _INT, lanes)


@_operation(types.int32)
def lane_sum(builder: Any, lanes: Any) -> Any:
    return _call(builder, "vector.reduce.add", _INT, lanes)


@_operation(types.boolean)
def any_bit(builder: Any, lanes: Any) -> Any:
    return builder.icmp_unsigned("!=", _call(builder, "vector.reduce.or", _INT, lanes), _INT(0))


def _define_operator(function: Any, for_integers: str, for_floats: str = "") -> None:
    def instruction(lanes: Any) -> str:
        return for_floats if lanes.element == _FLOAT else for_integers

    type_callable(function)(
        lambda _: lambda a, b: a if isinstance(a, Lanes) and a == b and instruction(a) else None
    )
    lower_builtin(function, Lanes, Lanes)(
        lambda context, builder, signature, values: getattr(builder, instruction(signature.args[0]))(*values)
    )


_define_operator(operator.add, "add", "fadd")
_define_operator(operator.sub, "sub", "fsub")
_define_operator(operator.mul, "mul", "fmul")
_define_operator(operator.truediv, "", "fdiv")
_define_operator(operator.and_, "and_")
_define_operator(operator.or_, "or_")
_define_operator(operator.xor, "xor")
_define_operator(operator.lshift, "shl")
_define_operator(operator.rshift, "lshr")
