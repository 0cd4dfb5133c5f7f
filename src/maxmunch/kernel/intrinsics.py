"""The machine operations as LLVM instructions.

Vectors use LLVM's portable types and name no instruction set, so they run on any CPU.
"""

import inspect
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_builtin
from numba.extending import models, register_model, type_callable

from maxmunch.kernel import bits
from maxmunch.kernel.bits import LANES, WIDE_BYTES
from maxmunch.kernel.language import unit
from maxmunch.kernel.numba_types import WORD, BufferType, define, item_pointer

BYTE = ir.IntType(8)


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, count: int, width: int) -> None:
        self.count, self.width = count, width
        super().__init__(f"Vector_{count}x{width}")


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, typ: Any) -> None:
        super().__init__(manager, typ, ir.VectorType(ir.IntType(8 * typ.width), typ.count))


register_model(VectorType)(_VectorModel)
WIDE = VectorType(4, 8)


def with_parameters(function: Callable[..., Any], typer: Any) -> Any:
    """`typer`, claiming the parameters of `function`: Numba matches a call against them."""
    typer.__signature__ = inspect.signature(function)
    return typer


def lowers(function: Callable[..., Any], result: Any) -> Callable[[Callable[..., Any]], None]:
    """Compile calls of `function` to what the decorated code emits. Integers arrive as words."""

    def register(emit: Callable[..., Any]) -> None:
        def lowering(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = [
                context.cast(builder, value, typ, types.int64)
                if isinstance(typ, types.Integer)
                else value
                for value, typ in zip(arguments, signature.args, strict=True)
            ]
            return emit(context, builder, signature.args[0], *values)

        type_callable(function)(lambda context: with_parameters(function, lambda *_: result))
        lower_builtin(function, types.VarArg(types.Any))(lowering)

    return register


def _by_width(builder: Any, typ: Any, text: Any, emit: Callable[[Any], Any]) -> Any:
    """Branch on the width of a text's units; `emit` gives the value for each type of unit."""
    if isinstance(typ, BufferType):
        return emit(ir.IntType(typ.element.bitwidth))
    done = builder.append_basic_block()
    blocks = {width: builder.append_basic_block() for width in (1, 2, 4)}
    switch = builder.switch(builder.extract_value(text, 2), blocks[4])
    results = []
    for width, block in blocks.items():
        if width != 4:
            switch.add_case(WORD(width), block)
        builder.position_at_end(block)
        results.append((emit(ir.IntType(8 * width)), builder.block))
        builder.branch(done)
    builder.position_at_end(done)
    merged = builder.phi(results[0][0].type)
    for value, block in results:
        merged.add_incoming(value, block)
    return merged


def _load_vector(context: Any, builder: Any, memory: Any, index: Any, vector: Any) -> Any:
    pointer = item_pointer(context, builder, memory, index, vector.element, vector.count)
    return builder.load(builder.bitcast(pointer, vector.as_pointer()), align=1)


def _resize(builder: Any, vector: Any, element: Any) -> Any:
    """The vector with its lanes cut or widened to `element`."""
    if vector.type.element == element:
        return vector
    resize = builder.trunc if element.width < vector.type.element.width else builder.zext
    return resize(vector, ir.VectorType(element, vector.type.count))


def _splat(builder: Any, word: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(None), builder.trunc(word, vector.element), WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))


@lowers(unit, types.int64)
def _unit(context: Any, builder: Any, typ: Any, text: Any, position: Any) -> Any:
    def load(item: Any) -> Any:
        pointer = item_pointer(context, builder, text, position, item)
        return builder.zext(builder.load(pointer), WORD)

    return _by_width(builder, typ, text, load)


@lowers(bits.wrap, types.int64)
def _wrap(context: Any, builder: Any, typ: Any, number: Any) -> Any:
    return number


@lowers(bits.trailing_zeros, types.int64)
def _trailing_zeros(context: Any, builder: Any, typ: Any, mask: Any) -> Any:
    return builder.cttz(mask, cgutils.true_bit)


@lowers(bits.low_bytes, VectorType(LANES, 1))
def _low_bytes(context: Any, builder: Any, typ: Any, text: Any, position: Any) -> Any:
    def load(item: Any) -> Any:
        units = _load_vector(context, builder, text, position, ir.VectorType(item, LANES))
        return _resize(builder, units, BYTE)

    return _by_width(builder, typ, text, load)


def _wide_pointer(context: Any, builder: Any, typ: Any, buffer: Any, position: Any) -> Any:
    bits_in_item = typ.element.bitwidth
    item = ir.IntType(bits_in_item)
    pointer = item_pointer(context, builder, buffer, position, item, 8 * WIDE_BYTES // bits_in_item)
    return builder.bitcast(pointer, context.get_value_type(WIDE).as_pointer())


@lowers(bits.load_wide, WIDE)
def _load_wide(context: Any, builder: Any, typ: Any, buffer: Any, position: Any) -> Any:
    return builder.load(_wide_pointer(context, builder, typ, buffer, position), align=1)


@lowers(bits.clamped_bytes, WIDE)
def _clamped_bytes(context: Any, builder: Any, typ: Any, text: Any, position: Any) -> Any:
    def load(item: Any) -> Any:
        units = _load_vector(context, builder, text, position, ir.VectorType(item, WIDE_BYTES))
        top = units.type([item(0xFF)] * WIDE_BYTES)
        clamped = builder.select(builder.icmp_unsigned("<", units, top), units, top)
        return builder.bitcast(_resize(builder, clamped, BYTE), context.get_value_type(WIDE))

    return _by_width(builder, typ, text, load)


@lowers(bits.store_wide, types.none)
def _store_wide(context: Any, builder: Any, typ: Any, buffer: Any, position: Any, wide: Any) -> Any:
    builder.store(wide, _wide_pointer(context, builder, typ, buffer, position), align=1)
    return context.get_dummy_value()


@lowers(bits.word_of, types.int64)
def _word_of(context: Any, builder: Any, typ: Any, wide: Any, number: Any) -> Any:
    return builder.extract_element(wide, number)


def _wide_operator(operation: Any, result: Any, emit: Callable[..., Any]) -> None:
    def lowering(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return emit(builder, *arguments)

    define(operation, VectorType, lambda typ: result(typ, typ), lowering, VectorType)


def _all_equal(builder: Any, one: Any, other: Any) -> Any:
    lanes = builder.bitcast(builder.icmp_unsigned("!=", one, other), ir.IntType(one.type.count))
    return cgutils.is_null(builder, lanes)


_wide_operator(operator.and_, WIDE, ir.IRBuilder.and_)
_wide_operator(operator.or_, WIDE, ir.IRBuilder.or_)
_wide_operator(operator.eq, types.boolean, _all_equal)


@lowers(bits.prefetch, types.none)
def _prefetch(context: Any, builder: Any, typ: Any, buffer: Any, position: Any) -> Any:
    pointer = item_pointer(context, builder, buffer, position, context.get_data_type(typ.element))
    pointer, int32 = builder.bitcast(pointer, cgutils.voidptr_t), ir.IntType(32)
    signature = ir.FunctionType(ir.VoidType(), [pointer.type, int32, int32, int32])
    prefetch = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
    builder.call(prefetch, [pointer, int32(0), int32(3), int32(1)])  # A read of data, to be kept.
    return context.get_dummy_value()


@lowers(bits.lanes_between, types.int64)
def _lanes_between(context: Any, builder: Any, typ: Any, lanes: Any, low: Any, high: Any) -> Any:
    above = builder.sub(lanes, _splat(builder, low, lanes.type))
    inside = builder.icmp_unsigned("<=", above, _splat(builder, builder.sub(high, low), lanes.type))
    return builder.bitcast(inside, WORD)
