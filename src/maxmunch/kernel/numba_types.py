"""Buffers, texts and structs as Numba types.

Each is a bare pointer, with a length where it needs one. Unlike Numba's arrays they pass
between kernels in registers, have no negative indices to test for, and compile once whether
or not the memory is writable. They are checked when NUMBA_BOUNDSCHECK is set.
"""

import operator
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import lower_builtin, lower_getattr_generic
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.core.typing.templates import infer_global as types_calls_of
from numba.extending import NativeValue, models, register_model, unbox

from maxmunch.kernel.language import IMPLEMENTATIONS, Struct, annotations_of, element_type

WORD = ir.IntType(64)
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}


class BufferType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: str) -> None:
        self.element = getattr(types, dtype)
        self.number = types.float64 if dtype.startswith("float") else types.int64
        super().__init__(f"Buffer_{dtype}")


class TextType(types.Type):  # type: ignore[misc]
    """The memory of a str or bytes, whose units are 1, 2 or 4 bytes wide."""

    def __init__(self) -> None:
        super().__init__("Text")


class StructType(types.Type):  # type: ignore[misc]
    def __init__(self, cls: type) -> None:
        self.cls = cls
        super().__init__(f"{cls.__module__}.{cls.__name__}")


def numba_type(annotation: Any) -> Any:
    if dtype := element_type(annotation):
        return BufferType(dtype)
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    if annotation in (str, str | bytes):
        return TextType()
    cls = IMPLEMENTATIONS.get(annotation, annotation)
    if not issubclass(cls, Struct):
        raise TypeError(f"a kernel cannot take {annotation}")
    return StructType(cls)


def _memory_model(*fields: str) -> Any:
    def model(manager: Any, typ: Any) -> Any:
        members = [("data", types.voidptr), *((field, types.int64) for field in fields)]
        return models.StructModel(manager, typ, members)

    return type("Model", (models.StructModel,), {"__new__": lambda cls, *given: model(*given)})


register_model(BufferType)(_memory_model("length"))
register_model(TextType)(_memory_model("length", "width"))
register_model(StructType)(models.OpaqueModel)


def _failed(c: Any) -> Any:
    return cgutils.is_not_null(c.builder, c.pyapi.err_occurred())


def _read_buffer(c: Any, obj: Any, target: Any, item_size: int) -> None:
    """Point `target` at the memory of `obj`, which the caller of the kernel keeps alive."""
    builder = c.builder
    buffer = cgutils.alloca_once(builder, ir.ArrayType(WORD, 10), zfill=True)  # A Py_buffer.
    get_type = ir.FunctionType(ir.IntType(32), [obj.type, buffer.type, ir.IntType(32)])
    get = cgutils.get_or_insert_function(builder.module, get_type, "PyObject_GetBuffer")
    status = builder.call(get, [obj, buffer, ir.IntType(32)(0)])
    with cgutils.if_likely(builder, cgutils.is_null(builder, status)):
        words = builder.load(buffer)
        target.data = builder.inttoptr(builder.extract_value(words, 0), cgutils.voidptr_t)
        target.length = builder.udiv(builder.extract_value(words, 2), WORD(item_size))
        release_type = ir.FunctionType(ir.VoidType(), [buffer.type])
        release = cgutils.get_or_insert_function(builder.module, release_type, "PyBuffer_Release")
        builder.call(release, [buffer])


def _unbox_buffer(typ: Any, obj: Any, c: Any) -> Any:
    buffer = cgutils.create_struct_proxy(typ)(c.context, c.builder)
    _read_buffer(c, obj, buffer, typ.element.bitwidth // 8)
    return NativeValue(buffer._getvalue(), is_error=_failed(c))


def _unbox_text(typ: Any, obj: Any, c: Any) -> Any:
    builder = c.builder
    text = cgutils.create_struct_proxy(typ)(c.context, builder)
    str_type = builder.bitcast(c.pyapi.get_c_object("PyUnicode_Type"), obj.type)
    test_type = ir.FunctionType(ir.IntType(32), [obj.type, obj.type])
    test = cgutils.get_or_insert_function(builder.module, test_type, "PyType_IsSubtype")
    is_str = cgutils.is_not_null(builder, builder.call(test, [c.pyapi.get_type(obj), str_type]))
    with builder.if_else(is_str) as (for_str, for_bytes):
        with for_str:
            _, text.data, text.length, width, *_ = c.pyapi.string_as_string_size_and_kind(obj)
            text.width = builder.zext(width, WORD)
        with for_bytes:
            _read_buffer(c, obj, text, 1)
            text.width = WORD(1)
    return NativeValue(text._getvalue(), is_error=_failed(c))


def _interned(c: Any, name: str) -> Any:
    """A str that is made once. Making it for each call would cost more than a short search."""
    builder, module = c.builder, c.builder.module
    slot = cgutils.add_global_variable(module, c.pyapi.pyobj, module.get_unique_name(name))
    slot.linkage, slot.initializer = "internal", c.pyapi.get_null_object()
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(slot))):
        intern_type = ir.FunctionType(c.pyapi.pyobj, [cgutils.voidptr_t])
        intern = cgutils.get_or_insert_function(module, intern_type, "PyUnicode_InternFromString")
        builder.store(builder.call(intern, [c.context.insert_const_string(module, name)]), slot)
    return builder.load(slot)


def _unbox_struct(typ: Any, obj: Any, c: Any) -> Any:
    pointer = cgutils.alloca_once_value(c.builder, cgutils.voidptr_t(None))
    address = c.pyapi.object_getattr(obj, _interned(c, "address"))
    with cgutils.if_likely(c.builder, cgutils.is_not_null(c.builder, address)):
        c.builder.store(c.pyapi.long_as_voidptr(address), pointer)
        c.pyapi.decref(address)
    return NativeValue(c.builder.load(pointer), is_error=_failed(c))


unbox(BufferType)(_unbox_buffer)
unbox(TextType)(_unbox_text)
unbox(StructType)(_unbox_struct)


class _StructFields(AttributeTemplate):  # type: ignore[misc]
    key = StructType

    def generic_resolve(self, struct: Any, name: str) -> Any:
        fields = annotations_of(struct.cls)
        return numba_type(fields[name]) if name in fields else None


def _load_field(context: Any, builder: Any, struct: Any, pointer: Any, name: str) -> Any:
    fields = annotations_of(struct.cls)
    words = builder.bitcast(pointer, WORD.as_pointer())

    def load(offset: int, as_type: Any) -> Any:
        address = builder.gep(words, [WORD(2 * list(fields).index(name) + offset)])
        value = builder.load(builder.bitcast(address, as_type.as_pointer()))
        # Fields never change, so LLVM may keep them in registers across stores to buffers.
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    typ = numba_type(fields[name])
    if isinstance(typ, BufferType):
        return cgutils.make_anonymous_struct(builder, [load(0, cgutils.voidptr_t), load(1, WORD)])
    if typ is types.boolean:
        return cgutils.is_not_null(builder, load(0, WORD))
    return load(0, context.get_value_type(typ))


infer_getattr(_StructFields)
lower_getattr_generic(StructType)(_load_field)


def item_pointer(
    context: Any, builder: Any, memory: Any, index: Any, item: Any, count: int = 1
) -> Any:
    """The address of `count` items from `index` in a buffer or text."""
    if numba.config.BOUNDSCHECK:
        past = builder.icmp_signed(
            ">", builder.add(index, WORD(count)), builder.extract_value(memory, 1)
        )
        with cgutils.if_unlikely(builder, builder.or_(past, cgutils.is_neg_int(builder, index))):
            context.call_conv.return_user_exc(builder, IndexError, ("kernel index out of bounds",))
    data = builder.bitcast(builder.extract_value(memory, 0), item.as_pointer())
    return builder.gep(data, [index], inbounds=True)


def _get_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    typ, (buffer, index) = signature.args[0], arguments
    pointer = item_pointer(context, builder, buffer, index, context.get_data_type(typ.element))
    return context.cast(builder, builder.load(pointer), typ.element, typ.number)


def _set_item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    typ, (buffer, index, value) = signature.args[0], arguments
    pointer = item_pointer(context, builder, buffer, index, context.get_data_type(typ.element))
    builder.store(context.cast(builder, value, typ.number, typ.element), pointer)
    return context.get_dummy_value()


def _length(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.extract_value(arguments[0], 1)


def define(operation: Any, memory: Any, signature_of: Any, lowering: Any, *rest: Any) -> None:
    def generic(self: Any, arguments: Any, keywords: Any) -> Any:
        return signature_of(arguments[0]) if isinstance(arguments[0], memory) else None

    types_calls_of(operation)(type("Template", (AbstractTemplate,), {"generic": generic}))
    lower_builtin(operation, memory, *rest)(lowering)


define(len, BufferType, types.int64, _length)
define(len, TextType, types.int64, _length)
define(operator.getitem, BufferType, lambda t: t.number(t, types.int64), _get_item, types.Integer)
define(
    operator.setitem,
    BufferType,
    lambda t: types.none(t, types.int64, t.number),
    _set_item,
    types.Integer,
    types.Number,
)
