"""Longest-prefix match over token ids, as a server uses it to reuse a prompt's KV cache."""

from array import array
from collections import Counter, OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxmunch.checks import check_collection, check_integer

Values = list[Any] | NDArray[Any]
_ROOT = 0


@dataclass(slots=True)
class _Node:
    """Nodes name each other by number, so freeing or pickling a deep tree never recurses."""

    parent: int
    ids: NDArray[np.int64]
    values: Values
    children: int = 0


@dataclass(frozen=True, slots=True, eq=False)
class Prefix:
    """How many leading ids a `RadixTree` holds, and a copy of their values."""

    length: int
    values: Values
    _tree: "RadixTree" = field(repr=False)
    _node: int = field(repr=False)  # Where it ends. A split leaves a node's end in place.

    def __bool__(self) -> bool:
        return self.length > 0


class RadixTree:
    """Sequences of token ids, with one value for each token, such as its KV-cache slot.

    Values given as arrays come back as an array, and any others as a list. `len` counts them.

    >>> tree = RadixTree()
    >>> tree.insert([7, 8, 9], [0, 1, 2])
    0
    >>> tree.longest_prefix([7, 8, 5])
    Prefix(length=2, values=[0, 1])
    """

    def __init__(self) -> None:
        # Least recently used first, which puts every node before its parent.
        self._nodes: OrderedDict[int, _Node] = OrderedDict()
        self._edges: dict[tuple[int, int], int] = {}  # From a parent and a first id to the child.
        self._locks: Counter[Prefix] = Counter()
        self._no_values: Values = []
        self._size = self._last_number = 0

    def __len__(self) -> int:
        return self._size

    def __getstate__(self) -> dict[str, Any]:
        """A copy has no locks, because nobody holds the prefixes that would release them."""
        return self.__dict__ | {"_locks": Counter()}

    def insert(self, ids: Iterable[int], values: Iterable[Any]) -> int:
        """Store a sequence, and return how many leading ids were there already.

        Those keep their old values: that many of `values` are not stored, and stay the caller's.
        """
        tokens = _check_tokens(ids)
        is_array = hasattr(values, "__array__") and np.ndim(values) > 0  # type: ignore[arg-type]
        offered: Values = np.asarray(values) if is_array else check_collection("values", values)
        if len(tokens) != len(offered):
            raise ValueError(f"{len(tokens)} ids need as many values, not {len(offered)}")
        path, length = self._descend(tokens)
        if length < len(tokens):
            parent = path[-1] if path else _ROOT
            if path:
                self._nodes[parent].children += 1
            path.append(self._add(_Node(parent, tokens[length:].copy(), offered[length:].copy())))
            self._size += len(tokens) - length
            self._no_values = offered[:0].copy()
        self._touch(path)
        return length

    def longest_prefix(self, ids: Iterable[int]) -> Prefix:
        """The longest stored beginning of `ids`, which now counts as the most recently used."""
        path, length = self._descend(_check_tokens(ids))
        self._touch(path)
        return Prefix(length, self._values(path), self, path[-1] if path else _ROOT)

    def lock(self, prefix: Prefix) -> None:
        """Keep `prefix` from eviction until that same object is unlocked. Locks are counted."""
        self._check_prefix(prefix)
        if prefix.length and prefix._node not in self._nodes:
            raise ValueError("the prefix has been evicted; call longest_prefix again")
        self._locks[prefix] += 1

    def unlock(self, prefix: Prefix) -> None:
        """Release one lock on `prefix`."""
        self._check_prefix(prefix)
        if prefix not in self._locks:
            raise ValueError("the prefix is not locked")
        self._locks[prefix] -= 1
        if not self._locks[prefix]:
            del self._locks[prefix]

    def evict(self, n: int) -> Values:
        """Remove unlocked leaves, least recently used first, and return their values.

        Leaves go whole, until at least `n` values are freed or only locked ones remain.
        """
        wanted = self._size - check_integer("n", n, least=0)
        locked = {prefix._node for prefix in self._locks}
        freed = []
        for number, node in self._nodes.items():
            if self._size <= wanted:
                break
            if not node.children and number not in locked:
                freed.append(number)
                self._size -= len(node.ids)
                del self._edges[node.parent, node.ids.item(0)]
                if node.parent != _ROOT:
                    self._nodes[node.parent].children -= 1
        values = self._values(freed)
        for number in freed:
            del self._nodes[number]
        return values

    def _check_prefix(self, prefix: Prefix) -> None:
        if not isinstance(prefix, Prefix):
            raise TypeError(f"prefix must be a Prefix, not {type(prefix).__name__}")
        if prefix._tree is not self:
            raise ValueError("the prefix belongs to another tree")

    def _descend(self, tokens: NDArray[np.int64]) -> tuple[list[int], int]:
        """The nodes that spell the longest stored prefix, split to end with it, and its length."""
        path, number, length = [], _ROOT, 0
        while length < len(tokens) and (
            number := self._edges.get((number, tokens.item(length)), 0)
        ):
            ids = self._nodes[number].ids
            ahead = tokens[length : length + len(ids)]
            if ahead.tobytes() != ids.tobytes():  # Quicker than NumPy's comparison.
                # The first ids are equal, so 0 means that `tokens` ended with no difference.
                ahead = ahead[: (ahead != ids[: len(ahead)]).argmax() or len(ahead)]
                number = self._split(number, len(ahead))
            path.append(number)
            length += len(ahead)
        return path, length

    def _split(self, number: int, length: int) -> int:
        """Move a node's first `length` ids to a new parent. Copies let either half be freed."""
        node = self._nodes[number]
        upper = _Node(node.parent, node.ids[:length].copy(), node.values[:length].copy(), 1)
        node.parent = self._add(upper)
        node.ids, node.values = node.ids[length:].copy(), node.values[length:].copy()
        self._edges[node.parent, node.ids.item(0)] = number
        return node.parent

    def _add(self, node: _Node) -> int:
        self._last_number += 1
        self._nodes[self._last_number] = node
        self._edges[node.parent, node.ids.item(0)] = self._last_number
        return self._last_number

    def _touch(self, path: list[int]) -> None:
        for number in reversed(path):
            self._nodes.move_to_end(number)

    def _values(self, numbers: list[int]) -> Values:
        """The values of these nodes, in one array only if that changes none of them."""
        parts = [self._nodes[number].values for number in numbers] or [self._no_values]
        forms = {None if isinstance(part, list) else (part.dtype, part.shape[1:]) for part in parts}
        if len(forms) == 1 and None not in forms:
            return np.concatenate(parts)
        return [value for part in parts for value in part.copy()]


def _check_tokens(ids: Any) -> NDArray[np.int64]:
    if hasattr(ids, "__array__"):
        ids = np.asarray(ids)
        if ids.ndim != 1:
            raise ValueError(f"ids must have one dimension, not {ids.ndim}")
        if ids.dtype.kind in "iu" and np.can_cast(ids.dtype, np.int64):
            return np.asarray(ids, np.int64)
    listed = check_collection("ids", ids)
    try:
        return np.frombuffer(array("q", listed), np.int64)
    except TypeError as error:
        raise TypeError(f"ids must be a collection of ints: {error}") from None
    except OverflowError:
        raise ValueError("ids must fit in a signed 64-bit integer") from None
