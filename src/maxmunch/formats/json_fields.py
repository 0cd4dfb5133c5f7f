"""JSON, with errors that say which field is wrong."""

import codecs
import reprlib
from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec

from maxmunch.checks import MAX_ID
from maxmunch.errors import ModelError

T = TypeVar("T")

_REQUIRED: Any = object()
_KINDS = {bool: "true or false", int: "an integer", str: "a string", list: "a list"}


def parse_json(data: bytes, kind: type[T], name: str) -> T:
    try:
        return msgspec.json.decode(data.removeprefix(codecs.BOM_UTF8), type=kind)
    except msgspec.DecodeError as error:
        data.decode()  # If the encoding is at fault, say so.
        raise ModelError(f"not a valid {name}: {error}") from None


def check_number(value: Any, name: str, limit: int = MAX_ID + 1) -> int:
    if type(value) is not int or not 0 <= value < limit:
        shown = reprlib.repr(value)
        raise ModelError(f"{name} must be an integer from 0 to {limit - 1}, not {shown}")
    return value


class Fields:
    """A JSON object in some role, such as "normalizer". A null field counts as absent."""

    def __init__(self, value: Any, role: str) -> None:
        if not isinstance(value, dict):
            raise ModelError(f"the {role} must be an object, not {reprlib.repr(value)}")
        self.values: dict[str, Any] = value
        self.role = role
        kind = value.get("type")
        self.name = f"the {kind} {role}" if isinstance(kind, str) else f"the {role}"

    def __contains__(self, key: str) -> bool:
        return self.values.get(key) is not None

    @property
    def kind(self) -> str:
        return self.get("type", str)

    def get(self, key: str, kind: type[T], default: T = _REQUIRED) -> T:
        value = self.values.get(key)
        if value is None:
            if default is _REQUIRED:
                raise ModelError(f"{self.name} has no {key}")
            return default
        if type(value) is not kind:
            wanted = _KINDS.get(kind, "an object")
            raise ModelError(f"{key} of {self.name} must be {wanted}, not {reprlib.repr(value)}")
        return value

    def child(self, key: str) -> "Fields":
        return Fields(self.get(key, dict), f"{key} of {self.name}")

    def number(self, key: str, default: int = _REQUIRED, *, limit: int = MAX_ID + 1) -> int:
        return check_number(self.get(key, int, default), f"{key} of {self.name}", limit)

    def character(self, key: str) -> str:
        value = self.get(key, str)
        if len(value) != 1:
            raise ModelError(f"{key} of {self.name} must be one character, not {value!r}")
        return value

    def choice(self, key: str, choices: tuple[str, ...], default: str = _REQUIRED) -> Any:
        value = self.get(key, str, default)
        if value not in choices:
            listed = ", ".join(choices)
            raise ModelError(f"{key} of {self.name} must be one of {listed}, not {value!r}")
        return value

    def unsupported(self, detail: str = "") -> ModelError:
        return ModelError(f"{self.name}{detail and ' '}{detail} is not supported")


def flatten(value: Any, role: str, members: str) -> Iterator[Fields]:
    """The steps of a component: none for null, and those of its `members` for a Sequence."""
    if value is None:
        return
    step = Fields(value, role)
    if step.kind != "Sequence":
        yield step
        return
    for member in step.get(members, list):
        yield from flatten(member, role, members)
