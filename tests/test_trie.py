import copy
import pickle

import oracles
import pytest
from hypothesis import given
from strategies import patterns_and_text

from maxmunch import Trie

KEYS = {"un": 1, "unbe": 2, "unbeliev": 3, "able": 4, "a": 5}
COPIES = [copy.copy, copy.deepcopy, lambda trie: pickle.loads(pickle.dumps(trie))]


def test_worked_example():
    trie = Trie(KEYS)
    assert trie.longest_prefix("unbelievable") == (8, 3)
    assert trie.longest_prefix("unbelievable", 8) == (4, 4)
    assert trie.node_count() == 13
    assert list(trie) == ["a", "able", "un", "unbe", "unbeliev"]


def test_prefixes_are_an_iterator_shortest_first():
    prefixes = Trie(KEYS).prefixes("unbelievable")
    assert next(prefixes) == (2, 1)
    assert list(prefixes) == [(4, 2), (8, 3)]


def test_the_deepest_key_wins_not_the_deepest_node():
    assert Trie(KEYS).longest_prefix("unbelie") == (4, 2)


def test_the_longest_key_wins_not_the_first():
    assert Trie({"a": 1, "ab": 2, "abc": 3}).longest_prefix("abcd") == (3, 3)


@pytest.mark.parametrize("keys", [KEYS, {}])
@pytest.mark.parametrize("text", ["", "u", "xun"])
def test_no_match(keys, text):
    assert Trie(keys).longest_prefix(text) == (0, None)
    assert list(Trie(keys).prefixes(text)) == []


def test_empty_trie():
    trie = Trie()
    assert (len(trie), trie.node_count(), list(trie.items()), trie.get("")) == (0, 1, [], None)


def test_lengths_count_from_start_which_may_be_the_end():
    trie = Trie(KEYS)
    assert trie.longest_prefix("aun", start=1) == (2, 1)
    assert trie.longest_prefix("aun", 3) == (0, None)
    assert list(trie.prefixes("aun", 3)) == []


@pytest.mark.parametrize("method", ["longest_prefix", "prefixes"])
@pytest.mark.parametrize("start", [-1, 4])
def test_start_out_of_range_is_refused_at_the_call(method, start):
    with pytest.raises(ValueError, match="start"):
        getattr(Trie(KEYS), method)("aun", start)


def test_zero_is_a_value():
    trie = Trie({"a": 0})
    assert (trie.get("a"), "a" in trie, trie.longest_prefix("ab")) == (0, True, (1, 0))
    assert list(trie.prefixes("ab")) == [(1, 0)]
    assert list(trie.items()) == [("a", 0)]
    trie.insert("a", 0)
    assert len(trie) == 1


def test_code_points_are_not_normalized():
    trie = Trie({"é": 1})
    assert "e\u0301" not in trie
    trie.insert("e\u0301", 2)
    assert (trie.longest_prefix("é"), trie.longest_prefix("e\u0301")) == ((1, 1), (2, 2))


def test_a_prefix_of_an_existing_key_can_be_inserted():
    trie = Trie([("abc", 1), ("ab", 2)])
    assert (trie.get("ab"), trie.get("abc"), len(trie), trie.node_count()) == (2, 1, 2, 4)


def test_inserting_again_replaces_the_value():
    trie = Trie(KEYS)
    trie.insert("unbe", 9)
    assert (trie.get("unbe"), len(trie), trie.node_count()) == (9, 5, 13)


@pytest.mark.parametrize("key", ["unbel", "", "ables"])
def test_a_node_is_not_a_key(key):
    assert key not in Trie(KEYS)
    assert Trie(KEYS).get(key) is None


def test_a_refused_insert_changes_nothing():
    trie = Trie()
    with pytest.raises(ValueError, match="empty"):
        trie.insert("", 1)
    with pytest.raises(TypeError, match="value"):
        trie.insert("a", None)
    with pytest.raises(TypeError, match="key"):
        trie.insert(b"a", 1)
    assert (len(trie), trie.node_count()) == (0, 1)


@pytest.mark.parametrize(
    "method", ["get", "__contains__", "longest_prefix", "prefixes", "matches", "completions"]
)
@pytest.mark.parametrize("value", [b"un", None, 1, ["u", "n"]])
def test_other_types_are_refused_at_the_call(method, value):
    with pytest.raises(TypeError, match=type(value).__name__):
        getattr(Trie(KEYS), method)(value)


@pytest.mark.parametrize("items", ["ab", ["ab"]])
def test_constructor_needs_values(items):
    with pytest.raises(TypeError, match="pairs"):
        Trie(items)


@given(patterns_and_text())
def test_equals_brute_force(case):
    patterns, text = case
    keys = {pattern: id for id, pattern in enumerate(patterns)}
    trie = Trie((pattern, id) for id, pattern in enumerate(patterns))
    nodes = {key[:end] for key in keys for end in range(len(key) + 1)} | {""}
    edges = sorted(oracles.overlapping(keys, text))
    assert (len(trie), trie.node_count()) == (len(keys), len(nodes))
    assert list(trie.items()) == list(Trie(trie).items()) == sorted(keys.items())
    assert list(trie.matches(text)) == edges
    for start in range(len(text) + 1):
        here = [(end - start, id) for begin, end, id in edges if begin == start]
        assert list(trie.prefixes(text, start)) == here
        assert trie.longest_prefix(text, start) == (here[-1] if here else (0, None))
    for prefix in [*nodes, text]:
        expected = sorted(item for item in keys.items() if item[0].startswith(prefix))
        assert list(trie.completions(prefix)) == expected


@pytest.mark.parametrize("duplicate", COPIES)
def test_a_very_deep_trie_is_copied_and_shares_nothing(duplicate):
    key = "q" * 100_000
    trie = Trie({key: 0})
    other = duplicate(trie)
    other.insert("qr", 1)
    assert list(other.items()) == [(key, 0), ("qr", 1)]
    assert list(trie.items()) == [(key, 0)]
    assert other.longest_prefix(key + "q") == (100_000, 0)


def test_a_very_deep_trie_is_freed_on_a_small_stack(run_python):
    code = """
        import threading
        from maxmunch import Trie
        threading.stack_size(256 * 1024)
        threading.Thread(target=lambda: print(Trie({"q": 0, "q" * 300_000: 1}).get("q"))).start()
    """
    assert run_python(code) == "0"
