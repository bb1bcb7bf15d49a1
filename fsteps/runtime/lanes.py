"""For kernels: 64 bytes as one value, which stays in the processor's vector registers.

Numba makes vector code only of long, simple loops. Lanes of an array of floats are eight floats, and
take `-`, `/`, `min` and `max`. Any others are eight 64-bit words, and take `&`, `|`,
`^`, `+`, `<<` and `>>`. On the right, one number stands for eight. Nothing checks an offset.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

# An intrinsic is called without its first argument, which type checkers cannot know.
intrinsic: Any = extending.intrinsic

LANE_BYTES, LANE_FLOATS = 64, 8
_WORDS, _PAIRS, _BYTES = (ir.VectorType(ir.IntType(n), 8 * LANE_BYTES // n) for n in (64, 16, 8))


class _LanesType(types.Type):
    def __init__(self, vector: Any, item: Any) -> None:
        super().__init__(f"Lanes({item})")
        self.vector, self.item = vector, item


_LANES = _LanesType(_WORDS, types.int64)
_FLOATS = _LanesType(ir.VectorType(ir.DoubleType(), LANE_FLOATS), types.float64)
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def _lanes_of(array: Any) -> _LanesType:
    return _FLOATS if array.dtype == types.float64 else _LANES


def _address(context: Any, builder: Any, kind: Any, values: Any, to: Any) -> Any:
    """Of the byte at an offset in an array, which are the first two `values`."""
    array, offset = values[:2]
    start = context.make_array(kind)(context, builder, array).data
    byte = builder.gep(builder.bitcast(start, cgutils.voidptr_t), [offset])
    return builder.bitcast(byte, to.as_pointer())


def _in_every_lane(builder: Any, vector: Any, value: Any) -> Any:
    first = builder.insert_element(vector(None), value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, vector.count)(None))


@intrinsic
def blank(typing: Any) -> Any:
    return _LANES(), lambda *_: _WORDS(None)


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """The lanes that start so many bytes into a contiguous array."""

    kind = _lanes_of(array)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, values, kind.vector), align=1)

    return (kind(array, types.intp), generate) if array.layout == "C" else None


@intrinsic
def store(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    kind = _lanes_of(array)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = _address(context, builder, array, values, kind.vector)
        builder.store(values[2], address, align=1)

    return (types.void(array, types.intp, kind), generate) if array.layout == "C" else None


@intrinsic
def gather(typing: Any, matrix: Any, first: Any, place: Any) -> Any:
    """`matrix[first : first + 8, place]`, with the last row in place of any that lie past it."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        array, lanes = context.make_array(matrix)(context, builder, values[0]), _FLOATS.vector(None)
        last = builder.sub(builder.extract_value(array.shape, 0), cgutils.intp_t(1))
        for lane in range(LANE_FLOATS):
            row = builder.add(values[1], cgutils.intp_t(lane))
            row = builder.select(builder.icmp_signed("<", row, last), row, last)
            address = cgutils.get_item_pointer(context, builder, matrix, array, [row, values[2]])
            lanes = builder.insert_element(lanes, builder.load(address), cgutils.int32_t(lane))
        return lanes

    return _FLOATS(matrix, types.intp, types.intp), generate


@intrinsic
def fetch(typing: Any, array: Any, offset: Any) -> Any:
    """Start to bring what lies so many bytes into an array to the cache. Any offset is harmless."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = _address(context, builder, array, values, ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])

    return types.void(array, types.intp), generate


@intrinsic
def bytes_equal(typing: Any, lanes: Any, value: Any) -> Any:
    """All ones in each byte that has the value, and zeros in the others."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        wanted = _in_every_lane(builder, _BYTES, values[1])
        is_equal = builder.icmp_unsigned("==", builder.bitcast(values[0], _BYTES), wanted)
        return builder.bitcast(builder.sext(is_equal, _BYTES), _WORDS)

    return _LANES(_LANES, types.uint8), generate


@intrinsic
def pairs_equal(typing: Any, lanes: Any, value: Any) -> Any:
    """A bit for each of the 32 numbers of two bytes, set where it has the value."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        wanted = _in_every_lane(builder, _PAIRS, values[1])
        is_equal = builder.icmp_unsigned("==", builder.bitcast(values[0], _PAIRS), wanted)
        return builder.zext(builder.bitcast(is_equal, cgutils.int32_t), ir.IntType(64))

    return types.int64(_LANES, types.uint16), generate


@intrinsic
def count_below(typing: Any, counts: Any, lanes: Any, value: Any) -> Any:
    """Add 1 to each of 32 counts of two bytes where the signed number in that place is below the value."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        before, numbers = (builder.bitcast(each, _PAIRS) for each in values[:2])
        is_below = builder.icmp_signed("<", numbers, _in_every_lane(builder, _PAIRS, values[2]))
        return builder.bitcast(builder.sub(before, builder.sext(is_below, _PAIRS)), _WORDS)

    return _LANES(_LANES, _LANES, types.int16), generate


@intrinsic
def sum_of_pairs(typing: Any, lanes: Any) -> Any:
    """The sum of the 32 numbers of two bytes, which must fit in two too."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        kind = ir.FunctionType(_PAIRS.element, [_PAIRS])
        add_up = cgutils.get_or_insert_function(
            builder.module, kind, "llvm.vector.reduce.add.v32i16"
        )
        return builder.zext(
            builder.call(add_up, [builder.bitcast(values[0], _PAIRS)]), ir.IntType(64)
        )

    return types.int64(_LANES), generate


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(
        *values, cgutils.false_bit
    )


@intrinsic
def scratch(typing: Any, count: Any, dtype: Any) -> Any:
    """So many zeros, for a bare kernel to work in until it returns. `count` must be a constant."""
    if not isinstance(count, types.IntegerLiteral):
        return None
    kind = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        item, size = context.get_data_type(kind.dtype), count.literal_value
        data, width = cgutils.alloca_once(builder, item, size), context.get_abi_sizeof(item)
        data.align = LANE_BYTES
        cgutils.memset(builder, data, cgutils.intp_t(size * width), 0)
        array, stride = context.make_array(kind)(context, builder), cgutils.intp_t(width)
        context.populate_array(
            array,
            data=data,
            shape=[cgutils.intp_t(size)],
            strides=[stride],
            itemsize=stride,
            meminfo=None,
        )
        return array._getvalue()

    return kind(count, dtype), generate


def _of_floats(name: str) -> Any:
    """LLVM's function. For a minimum, a comparison would compile to masked stores, which are slow."""

    def generate(builder: Any, *values: Any) -> Any:
        kind = ir.FunctionType(_FLOATS.vector, [_FLOATS.vector] * 2)
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v8f64")
        return builder.call(function, values, fastmath=("nnan", "nsz"))

    return generate


def _define(kind: _LanesType, operation: Any, instruction: Any) -> None:
    @type_callable(operation)
    def typing(context: Any) -> Any:
        return lambda left, right: kind if left == kind else None

    @lower_builtin(operation, kind, kind)
    @lower_builtin(operation, kind, types.Number)
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (left, right), other = values, signature.args[1]
        if other != kind:
            number = context.cast(builder, right, other, kind.item)
            right = _in_every_lane(builder, kind.vector, number)
        return instruction(builder, left, right)


_define(_LANES, operator.and_, ir.IRBuilder.and_)
_define(_LANES, operator.or_, ir.IRBuilder.or_)
_define(_LANES, operator.xor, ir.IRBuilder.xor)
_define(_LANES, operator.add, ir.IRBuilder.add)
_define(_LANES, operator.lshift, ir.IRBuilder.shl)
_define(_LANES, operator.rshift, ir.IRBuilder.lshr)
_define(_FLOATS, operator.sub, ir.IRBuilder.fsub)
_define(_FLOATS, operator.truediv, ir.IRBuilder.fdiv)
_define(_FLOATS, min, _of_floats("minnum"))
_define(_FLOATS, max, _of_floats("maxnum"))
