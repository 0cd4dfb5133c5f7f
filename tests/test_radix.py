import copy
import pickle
import weakref

import numpy as np
import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from maxmunch import RadixTree

sequences = st.lists(st.sampled_from([0, 1, 2**40]), max_size=7)
forms = st.sampled_from([list, tuple, lambda items: np.array(items, np.int64)])


def beginnings(ids):
    return [tuple(ids[:length]) for length in range(1, len(ids) + 1)]


class Model(RuleBasedStateMachine):
    """The tree beside a dict from every stored prefix to the value of its last token."""

    def __init__(self):
        super().__init__()
        self.tree = RadixTree()
        self.held, self.used, self.prefixes, self.locked = {}, {}, [], []
        self.clock = 0

    def use(self, ids):
        self.clock += 1
        keys = [key for key in beginnings(ids) if key in self.held]
        self.used |= dict.fromkeys(keys, self.clock)
        return keys

    @rule(ids=sequences, form=forms, value_form=forms)
    def insert(self, ids, form, value_form):
        values = [10 * self.clock + position for position in range(len(ids))]
        assert self.tree.insert(form(ids), value_form(values)) == len(self.use(ids))
        self.held = dict(zip(beginnings(ids), values, strict=True)) | self.held
        self.use(ids)

    @rule(ids=sequences, form=forms)
    def look_up(self, ids, form):
        prefix, keys = self.tree.longest_prefix(form(ids)), self.use(ids)
        expected = {key: self.held[key] for key in keys}
        assert (prefix.length, list(prefix.values)) == (len(keys), list(expected.values()))
        self.prefixes.append((prefix, expected))

    @precondition(lambda self: self.prefixes)
    @rule(data=st.data())
    def lock(self, data):
        prefix, expected = entry = data.draw(st.sampled_from(self.prefixes))
        if expected.items() <= self.held.items():
            self.tree.lock(prefix)
            self.locked.append(entry)
        else:
            with pytest.raises(ValueError, match="evicted"):
                self.tree.lock(prefix)

    @precondition(lambda self: self.prefixes)
    @rule(data=st.data())
    def unlock(self, data):
        entry = data.draw(st.sampled_from(self.prefixes))
        if entry in self.locked:
            self.tree.unlock(entry[0])
            self.locked.remove(entry)
        else:
            with pytest.raises(ValueError, match="not locked"):
                self.tree.unlock(entry[0])

    @rule(count=st.integers(0, 8))
    def evict(self, count):
        protected = {key for _, expected in self.locked for key in expected}
        keys = {value: key for key, value in self.held.items()}
        freed = [keys.pop(value) for value in self.tree.evict(count)]
        spare = set(keys.values()) - protected
        assert protected.isdisjoint(freed)
        assert len(freed) >= count or not spare
        assert count or not freed
        ages = [self.used[key] for key in freed]
        assert ages == sorted(ages)
        assert all(self.used[key] >= max(ages, default=0) for key in spare)
        assert not ages or ages.index(ages[-1]) < count
        self.held = {key: value for value, key in keys.items()}

    @invariant()
    def holds_whole_prefixes(self):
        assert len(self.tree) == len(self.held)
        assert all(len(key) == 1 or key[:-1] in self.held for key in self.held)

    def teardown(self):
        for prefix, _ in self.locked:
            self.tree.unlock(prefix)
        assert sorted(self.tree.evict(10**6)) == sorted(self.held.values())


TestModel = Model.TestCase


def test_lock_survives_splits_and_covers_only_its_prefix():
    tree = RadixTree()
    tree.insert([1, 2, 3, 4], list("abcd"))
    prefix = tree.longest_prefix([1, 2, 3])
    tree.lock(prefix)
    assert tree.insert([1, 9], list("xy")) == 1
    assert tree.evict(100) == ["d", "y"]
    tree.unlock(prefix)
    assert tree.evict(100) == ["b", "c", "a"]


@pytest.mark.parametrize("form", [list, np.array])
def test_nothing_is_aliased(form):
    tree, ids, values = RadixTree(), form([1, 2]), form([5, 6])
    tree.insert(ids, values)
    ids[1] = values[1] = tree.longest_prefix([1, 2]).values[0] = 0
    assert list(tree.longest_prefix([1, 2]).values) == [5, 6]


def test_arrays_keep_their_type_and_rows():
    tree, rows = RadixTree(), np.arange(6, dtype=np.int16).reshape(3, 2)
    tree.insert(np.array([1, 2, 3], np.uint64), rows)
    for length in range(4):
        found = tree.longest_prefix(np.arange(1, length + 1, dtype=np.int32)).values
        np.testing.assert_array_equal(found, rows[:length], strict=True)


def test_other_values_come_back_as_they_were():
    tree, values = RadixTree(), [None, (1, 2), "a", 2**70, object()]
    tree.insert([9], np.array([1.5]))
    tree.insert([9, *range(5)], [0, *values])
    assert tree.longest_prefix([9, *range(5)]).values == [1.5, *values]


def test_deep_tree_is_pickled_evicted_and_freed():
    tree, ids = RadixTree(), np.arange(5000)
    tree.insert(ids, ids)
    for length in range(len(ids), 0, -1):
        tree.longest_prefix(ids[:length])
    tree.lock(tree.longest_prefix(ids))
    for other in pickle.loads(pickle.dumps(tree)), copy.deepcopy(tree):
        assert other.evict(5000).tolist() == ids[::-1].tolist()
    assert len(tree.evict(5000)) == 0


def test_evicted_values_are_let_go():
    tree, value = RadixTree(), set()
    alive = weakref.ref(value)
    tree.insert([1, 2], [None, value])
    tree.longest_prefix([1])
    del value
    tree.evict(1)
    assert alive() is None


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda tree: tree.insert([1, 5], [0]), ValueError, "2 ids need as many values, not 1"),
        (lambda tree: tree.insert([1, 2.5], [0, 0]), TypeError, "ints"),
        (lambda tree: tree.insert([1], 7), TypeError, "values"),
        (lambda tree: tree.insert([2**63], [0]), ValueError, "64-bit"),
        (lambda tree: tree.longest_prefix("ab"), TypeError, "ids"),
        (lambda tree: tree.longest_prefix(np.ones(2)), TypeError, "ints"),
        (lambda tree: tree.longest_prefix(np.ones((1, 2), int)), ValueError, "one dimension"),
        (lambda tree: tree.evict(-1), ValueError, "at least 0"),
        (lambda tree: tree.lock([1]), TypeError, "Prefix"),
        (lambda tree: tree.lock(RadixTree().longest_prefix([])), ValueError, "another tree"),
        (lambda tree: tree.unlock(RadixTree().longest_prefix([])), ValueError, "another tree"),
    ],
)
def test_errors_change_nothing(call, error, message):
    tree = RadixTree()
    tree.insert([1, 2], [3, 4])
    before = pickle.dumps(tree)
    with pytest.raises(error, match=message):
        call(tree)
    assert pickle.dumps(tree) == before
