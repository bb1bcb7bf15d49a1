"""For kernels: 64 bytes as one value, which stays in the processor's vector registers.

Numba makes vector code only of long, simple loops. Lanes take `&`, `|`, `^`, `+`, `<<` and `>>`, with
other lanes or with a whole number, as eight 64-bit words each would. Nothing checks an offset.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

# An intrinsic is called without its first argument, which type checkers cannot know.
intrinsic: Any = extending.intrinsic

LANE_BYTES = 64
_WORDS, _PAIRS, _BYTES = (ir.VectorType(ir.IntType(n), 8 * LANE_BYTES // n) for n in (64, 16, 8))
_INSTRUCTIONS = {
    operator.and_: "and_", operator.or_: "or_", operator.xor: "xor", operator.add: "add",
    operator.lshift: "shl", operator.rshift: "lshr",
}  # fmt: skip


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _WORDS))


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    start = context.make_array(kind)(context, builder, array).data
    byte = builder.gep(builder.bitcast(start, cgutils.voidptr_t), [offset])
    return builder.bitcast(byte, _WORDS.as_pointer())


def _in_every_lane(builder: Any, vector: Any, value: Any) -> Any:
    first = builder.insert_element(vector(None), value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, vector.count)(None))


@intrinsic
def blank(typing: Any) -> Any:
    return _LANES(), lambda *_: _WORDS(None)


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """The lanes that start so many bytes into a contiguous array."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), align=1)

    return (_LANES(array, types.intp), generate) if array.layout == "C" else None


@intrinsic
def store(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=1)

    return (types.void(array, types.intp, _LANES), generate) if array.layout == "C" else None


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


def _define(operation: Any, instruction: str) -> None:
    @type_callable(operation)
    def typing(context: Any) -> Any:
        return lambda left, right: _LANES if left == _LANES else None

    @lower_builtin(operation, _LanesType, _LanesType)
    @lower_builtin(operation, _LanesType, types.Integer)
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (left, right), kind = values, signature.args[1]
        if kind != _LANES:
            right = _in_every_lane(builder, _WORDS, context.cast(builder, right, kind, types.int64))
        return getattr(builder, instruction)(left, right)


for _operation, _instruction in _INSTRUCTIONS.items():
    _define(_operation, _instruction)
