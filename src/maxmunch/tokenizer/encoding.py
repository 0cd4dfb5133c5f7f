"""The result of encoding one text or one pair."""

from collections.abc import Callable
from typing import Any

from maxmunch.tokenizer.sides import Side
from maxmunch.tokenizer.template import Layout

# The tokens of a text from `low` to `high`. The side may be given as the arguments that make it.
Part = tuple[Side | tuple[Any, ...], int, int]
_COLUMNS = "tokens", "offsets", "word_ids", "sequence_ids", "type_ids"


class Encoding:
    """The ids of a text. Everything else is worked out when it is first read."""

    __slots__ = ("_known", "_source", "ids")

    def __init__(
        self, ids: list[int], source: tuple[Callable[[list[int]], list[str]], Layout, list[Part]]
    ) -> None:
        """`source`: what spells ids, the template, and a part for each text."""
        self.ids = ids
        self._source = source
        self._known: dict[str, list[Any]] = {}

    @property
    def tokens(self) -> list[str]:
        """The vocabulary's entry for each id."""
        if "tokens" not in self._known:
            self._known["tokens"] = self._source[0](self.ids)
        return self._known["tokens"]

    @property
    def offsets(self) -> list[tuple[int, int]]:
        """Each token's span in its text, in code points; (0, 0) for the template's tokens."""
        return self._from_sides("offsets", Side.offsets, (0, 0))

    @property
    def word_ids(self) -> list[int | None]:
        """The number of each token's word in its text; None for the template's tokens."""
        return self._from_sides("word_ids", Side.word_ids, None)

    @property
    def sequence_ids(self) -> list[int | None]:
        """0 for a token of the text, 1 for one of its pair, None for the template's."""
        if "sequence_ids" not in self._known:
            _, layout, parts = self._source
            texts = [[number] * (high - low) for number, (_, low, high) in enumerate(parts)]
            self._known["sequence_ids"] = layout.arrange(texts, None)
        return self._known["sequence_ids"]

    @property
    def type_ids(self) -> list[int]:
        if "type_ids" not in self._known:
            _, layout, parts = self._source
            self._known["type_ids"] = layout.type_ids([high - low for _, low, high in parts])
        return self._known["type_ids"]

    def _from_sides(self, name: str, read: Callable[..., list[Any]], filler: object) -> list[Any]:
        if name not in self._known:
            _, layout, parts = self._source
            texts = []
            for number, (side, low, high) in enumerate(parts):
                if isinstance(side, tuple):
                    side = Side(*side)
                    parts[number] = side, low, high
                texts.append(read(side, low, high))
            self._known[name] = layout.arrange(texts, filler)
        return self._known[name]

    def __len__(self) -> int:
        return len(self.ids)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Encoding):
            return NotImplemented
        return all(getattr(self, name) == getattr(other, name) for name in ("ids", *_COLUMNS))

    def __getstate__(self) -> tuple[None, dict[str, Any]]:
        """The columns, without the tokenizer that made them."""
        return None, {"ids": self.ids, "_known": {name: getattr(self, name) for name in _COLUMNS}}

    def __repr__(self) -> str:
        return f"Encoding(ids={self.ids})"
