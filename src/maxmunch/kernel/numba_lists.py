"""Buffers on the stack, and lists made through CPython's API."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import box, models, register_model

from maxmunch.kernel import lists
from maxmunch.kernel.intrinsics import lowers
from maxmunch.kernel.numba_types import WORD, BufferType, item_pointer


class ObjectType(types.Type):  # type: ignore[misc]
    """A new reference that goes straight to the caller; null if an exception is set."""


register_model(ObjectType)(models.OpaqueModel)
box(ObjectType)(lambda typ, value, c: value)
OBJECT = ObjectType("Object")


def _on_stack(bits: int) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, typ: Any, length: Any) -> Any:
        memory = cgutils.alloca_once(builder, ir.IntType(bits), size=lists.FEW)
        data = builder.bitcast(memory, cgutils.voidptr_t)
        return cgutils.make_anonymous_struct(builder, [data, length])

    return emit


lowers(lists.few_int64s, BufferType("int64"))(_on_stack(64))
lowers(lists.few_int32s, BufferType("int32"))(_on_stack(32))


def _new_list(context: Any, builder: Any, count: Any, make_item: Callable[[Any, Any], Any]) -> Any:
    api = context.get_python_api(builder)
    result = cgutils.alloca_once(builder, api.pyobj)
    with builder.if_else(cgutils.is_neg_int(builder, count)) as (none, some):
        with none:
            builder.store(api.make_none(), result)
        with some:
            builder.store(items := api.list_new(count), result)
            with api.if_object_ok(items), cgutils.for_range(builder, count) as loop:
                api.list_setitem(items, loop.index, make_item(api, loop.index))
            with cgutils.if_unlikely(builder, cgutils.is_not_null(builder, api.err_occurred())):
                api.decref(items)  # Memory ran out.
                builder.store(api.get_null_object(), result)
    return builder.load(result)


def _new_int(context: Any, api: Any, buffer: Any, bits: int, index: Any) -> Any:
    builder = api.builder
    item = builder.load(item_pointer(context, builder, buffer, index, ir.IntType(bits)))
    return api.long_from_longlong(builder.sext(item, WORD))


@lowers(lists.list_items, OBJECT)
def _list_items(context: Any, builder: Any, typ: Any, buffer: Any, count: Any) -> Any:
    return _new_list(context, builder, count, lambda api, n: _new_int(context, api, buffer, 32, n))


@lowers(lists.list_matches, OBJECT)
def _list_matches(
    context: Any, builder: Any, typ: Any, starts: Any, ends: Any, ids: Any, count: Any
) -> Any:
    def new_tuple(api: Any, index: Any) -> Any:
        row = api.tuple_new(3)
        with api.if_object_ok(row):
            for place, (column, bits) in enumerate([(starts, 64), (ends, 64), (ids, 32)]):
                api.tuple_setitem(row, place, _new_int(context, api, column, bits, index))
        return row

    return _new_list(context, builder, count, new_tuple)
