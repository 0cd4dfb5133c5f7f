"""A character trie in plain Python."""

from __future__ import annotations

import operator
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

_ROOT = 0


class Trie:
    """Non-empty strings with integer values, searchable by prefix.

    Characters are code points, compared as they are.

    >>> trie = Trie({"un": 1, "unbe": 2, "unbeliev": 3})
    >>> trie.longest_prefix("unbelie")
    (4, 2)
    """

    # A node is an index into two parallel lists. Nothing nests, so a key of any length
    # can be built, walked and freed without recursion.
    __slots__ = ("_children", "_size", "_values")

    def __init__(self, items: Mapping[str, int] | Iterable[tuple[str, int]] = ()) -> None:
        self._children: list[dict[str, int]] = [{}]
        self._values: list[int | None] = [None]
        self._size = 0
        if isinstance(items, str | bytes):
            raise TypeError(f"items must be a mapping or pairs, not {type(items).__name__}")
        for pair in items.items() if isinstance(items, Mapping | Trie) else items:
            if isinstance(pair, str):
                raise TypeError(f"items must be (key, value) pairs, not strings such as {pair!r}")
            self.insert(*pair)

    def insert(self, key: str, value: int) -> None:
        """Store `value` under `key`, replacing any earlier value."""
        _require_str("key", key)
        if not key:
            raise ValueError("key must not be empty")
        try:
            value = operator.index(value)
        except TypeError:
            raise TypeError(f"value must be int, not {type(value).__name__}") from None
        children, values = self._children, self._values
        node = _ROOT
        for character in key:
            edges = children[node]
            node = edges.get(character, _ROOT)
            if node == _ROOT:
                node = len(children)
                children.append({})
                values.append(None)
                edges[character] = node
        if values[node] is None:
            self._size += 1
        values[node] = value

    def get(self, key: str) -> int | None:
        """The value of `key`, or None if it is not a key."""
        _require_str("key", key)
        node = self._node(key)
        return None if node is None else self._values[node]

    def node_count(self) -> int:
        """The root, plus one node for each distinct non-empty prefix of the keys."""
        return len(self._children)

    def longest_prefix(self, s: str, start: int = 0) -> tuple[int, int | None]:
        """The (length, value) of the longest key that begins `s[start:]`, or (0, None)."""
        # The checks and the walk are inline: a call costs as much as several characters.
        if not isinstance(s, str) or not 0 <= start <= (size := len(s)):
            raise _bad_position(s, start)
        children, values = self._children, self._values
        edges = children[_ROOT]
        best, best_end, end = None, start, start
        while end < size and (node := edges.get(s[end])):
            end += 1
            edges = children[node]
            if values[node] is not None:
                best, best_end = values[node], end
        return best_end - start, best

    def prefixes(self, s: str, start: int = 0) -> Iterator[tuple[int, int]]:
        """The (length, value) of every key that begins `s[start:]`, shortest first."""
        if not isinstance(s, str) or not 0 <= start <= (size := len(s)):
            raise _bad_position(s, start)
        children, values = self._children, self._values
        edges = children[_ROOT]
        found = []
        end = start
        while end < size and (node := edges.get(s[end])):
            end += 1
            edges = children[node]
            if (value := values[node]) is not None:
                found.append((end - start, value))
        return iter(found)

    def matches(self, text: str) -> Iterator[tuple[int, int, int]]:
        """The (start, end, value) of every key in `text`, by start then end: a lattice's edges."""
        _require_str("text", text)
        return (
            (start, start + length, value)
            for start in range(len(text))
            for length, value in self.prefixes(text, start)
        )

    def completions(self, prefix: str) -> Iterator[tuple[str, int]]:
        """The (key, value) of every key that begins with `prefix`, sorted by key."""
        _require_str("prefix", prefix)
        node = self._node(prefix)
        return iter(()) if node is None else self._preorder(node, prefix)

    def items(self) -> Iterator[tuple[str, int]]:
        """Every (key, value), sorted by key."""
        return self._preorder(_ROOT, "")

    def __contains__(self, key: str) -> bool:
        return self.get(key) is not None

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[str]:
        return (key for key, _ in self.items())

    def __sizeof__(self) -> int:
        parts = [self._children, self._values, *self._children]
        return object.__sizeof__(self) + sum(map(sys.getsizeof, parts))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self._size} keys>"

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        # Also serves copy.copy and copy.deepcopy, so no copy shares nodes with its source.
        return type(self), (list(self.items()),)

    def _node(self, prefix: str) -> int | None:
        """The node that spells `prefix`, whether or not a key ends there."""
        children = self._children
        node = _ROOT
        for character in prefix:
            node = children[node].get(character, _ROOT)
            if node == _ROOT:
                return None
        return node

    def _preorder(self, top: int, prefix: str) -> Iterator[tuple[str, int]]:
        """The keys at and under `top`, which spells `prefix`."""
        path: list[str] = []
        stack = [(top, 0, prefix)]
        while stack:
            node, depth, label = stack.pop()
            path[depth:] = (label,)
            if (value := self._values[node]) is not None:
                yield "".join(path), value
            for character, child in sorted(self._children[node].items(), reverse=True):
                stack.append((child, depth + 1, character))


def _require_str(name: str, value: object) -> None:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be str, not {type(value).__name__}")


def _bad_position(text: str, start: int) -> ValueError:
    _require_str("text", text)
    return ValueError(f"start must be between 0 and {len(text)}, not {start}")
