"""The result of encoding one text or one pair."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Details(NamedTuple):
    offsets: list[tuple[int, int]]
    word_ids: list[int | None]
    sequence_ids: list[int | None]
    type_ids: list[int]


class Encoding:
    """The ids of a text. Everything else is worked out when it is first read."""

    __slots__ = ("_details", "_names", "ids")

    def __init__(
        self,
        ids: list[int],
        names: Callable[[list[int]], list[str]] | list[str],
        details: Details | tuple[Any, ...],
    ) -> None:
        """`details` may be a function that gives them, followed by its arguments."""
        self.ids = ids
        self._names = names
        self._details = details

    def _detailed(self) -> Details:
        details = self._details
        if not isinstance(details, Details):
            found: Details = details[0](*details[1:])
            details = self._details = found
        return details

    @property
    def tokens(self) -> list[str]:
        """The vocabulary's entry for each id."""
        names = self._names
        if not isinstance(names, list):
            names = self._names = names(self.ids)
        return names

    @property
    def offsets(self) -> list[tuple[int, int]]:
        """Each token's span in its text, in code points; (0, 0) for the template's tokens."""
        return self._detailed().offsets

    @property
    def word_ids(self) -> list[int | None]:
        """The number of each token's word in its text; None for the template's tokens."""
        return self._detailed().word_ids

    @property
    def sequence_ids(self) -> list[int | None]:
        """0 for a token of the text, 1 for one of its pair, None for the template's."""
        return self._detailed().sequence_ids

    @property
    def type_ids(self) -> list[int]:
        return self._detailed().type_ids

    def __len__(self) -> int:
        return len(self.ids)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Encoding):
            return NotImplemented
        return self.ids == other.ids and self._detailed() == other._detailed()

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoding, (self.ids, self.tokens, self._detailed())

    def __repr__(self) -> str:
        return f"Encoding(ids={self.ids})"
