"""Lattices against exhaustive enumeration of their paths."""

import math
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import ALPHABETS, joined, long_text

from maxmunch import LimitError, Unigram

PIECES = [("<unk>", 0.0), ("a", -1.0), ("b", -1.5), ("ab", -2.0), ("ba", -2.25), ("aba", -3.0)]
WEIGHTED = ["sample", "marginals", "entropy", "log_partition"]
alphas = st.sampled_from([0.0, 0.1, 1.0, 3.0, 200.0])
# Quarters add up exactly, so ties are common and are ties in any order of addition.
quarters = st.integers(-16, 4).map(lambda number: number / 4)
any_score = quarters | st.floats(-30, 5)


class Edge(NamedTuple):
    start: int
    end: int
    id: int
    score: float


class Case(NamedTuple):
    """A model and a text, with brute-force answers."""

    pieces: list
    text: str
    unk_id: int | None = 0
    exclude: tuple = ()

    def model(self, backend):
        return Unigram(self.pieces, unk_id=self.unk_id, exclude=self.exclude, backend=backend)

    def lattice(self, backend):
        return self.model(backend).lattice(self.text)

    def edges(self):
        hidden = {self.unk_id, *self.exclude}
        ids = {piece: id for id, (piece, _) in enumerate(self.pieces) if id not in hidden}
        found = []
        for start in range(len(self.text)):
            for end in range(start + 1, len(self.text) + 1):
                if (id := ids.get(self.text[start:end])) is not None:
                    found.append(Edge(start, end, id, self.pieces[id][1]))
                elif end == start + 1 and self.unk_id is not None:
                    lowest = min(score for _, score in self.pieces)
                    found.append(Edge(start, end, self.unk_id, lowest - 10))
        return found

    def paths(self):
        reaching = {0: [()]}
        for edge in self.edges():
            longer = [(*path, edge) for path in reaching.get(edge.start, [])]
            reaching.setdefault(edge.end, []).extend(longer)
        return reaching.get(len(self.text), [])

    def best(self):
        """The highest score; on a tie the longer last piece, and so on backwards."""
        return max(self.paths(), key=lambda path: (total(path), [-e.start for e in path[::-1]]))

    def distribution(self, alpha):
        """Each path's probability, and the log of the sum that scales them."""
        logs = {path: alpha * total(path) for path in self.paths()}
        top = max(logs.values())
        log_sum = top + math.log(math.fsum(math.exp(log - top) for log in logs.values()))
        return {path: math.exp(log - log_sum) for path, log in logs.items()}, log_sum

    def path_of(self, segmentation):
        """The path that a result stands for, once all its fields are seen to agree."""
        by_span = {edge[:2]: edge for edge in self.edges()}
        path = tuple(by_span[span] for span in segmentation.spans)
        assert [0, *(edge.end for edge in path)] == [*(edge.start for edge in path), len(self.text)]
        assert segmentation.ids == [edge.id for edge in path]
        assert segmentation.pieces == [self.text[edge.start : edge.end] for edge in path]
        assert segmentation.score == close(total(path))
        return path


def total(path):
    return sum(edge.score for edge in path)


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-9)


@st.composite
def cases(draw, scores=any_score, unknown=True):
    alphabet = draw(st.sampled_from(["a", *ALPHABETS]))
    text = draw(joined([*alphabet * 3, "x"], max_size=9))
    inside = [text[start : start + size] for start in range(len(text)) for size in (1, 2, 3, 4)]
    words = draw(st.lists(st.sampled_from([*inside, *alphabet]), min_size=1, max_size=14))
    pieces = [(word, draw(scores)) for word in words]
    ids = st.integers(0, len(pieces) - 1)
    return Case(pieces, text, draw(ids) if unknown else None, tuple(draw(st.sets(ids, max_size=2))))


@given(case=cases())
def test_edges(backend, case):
    lattice = case.lattice(backend)
    assert lattice.text == case.text
    assert lattice.edges.tolist() == [edge[:3] for edge in case.edges()]
    assert lattice.scores.tolist() == [edge.score for edge in case.edges()]


@given(case=cases(quarters))
def test_viterbi_and_encode_follow_the_tie_rule(backend, case):
    model, best = case.model(backend), case.best()
    assert case.path_of(model.lattice(case.text).viterbi()) == best
    ids = [edge.id for edge in best]
    fused = [id for at, id in enumerate(ids) if not (at and id == ids[at - 1] == case.unk_id)]
    assert model.encode(case.text) == fused


@pytest.mark.parametrize("parts", ["abc?", "ab", "a", "?"])
def test_encode_of_a_long_text_equals_the_best_path(backend, parts):
    # Tenths do not add up exactly, so a sum that started again would break ties differently.
    pieces = [*PIECES, ("c", -0.1), ("cc", -0.2), ("ccc", -0.3), ("aa", -2.0), ("?" * 9 + "b", -1)]
    model, text = Unigram(pieces, unk_id=0, backend=backend), long_text(parts, 40_000)
    ids = model.lattice(text).viterbi().ids
    assert model.encode(text) == [b for a, b in zip([1, *ids], ids, strict=False) if a or b]


def test_encode_names_an_uncovered_position_in_a_long_text(backend):
    with pytest.raises(ValueError, match=r"position 10000 \('\?'\)"):
        Unigram(PIECES, backend=backend).encode("ab" * 5000 + "?" + "ab" * 5000)


@given(case=cases())
def test_fewest(backend, case):
    found = case.path_of(case.lattice(backend).fewest())
    expected = min(case.paths(), key=lambda path: (len(path), -total(path)))
    assert (len(found), total(found)) == (len(expected), close(total(expected)))


@given(case=cases(), n=st.integers(0, 12) | st.just(300))
def test_nbest(backend, case, n):
    lattice = case.lattice(backend)
    found = lattice.nbest(n)
    scores = sorted(map(total, case.paths()), reverse=True)[:n]
    assert [path.score for path in found] == close(scores)
    assert len({case.path_of(path) for path in found}) == len(scores)
    assert [path.spans for path in found[:1]] == [lattice.viterbi().spans][:n]


def check_distribution(case, lattice, alpha):
    chances, log_sum = case.distribution(alpha)
    marginals = [sum(p for path, p in chances.items() if edge in path) for edge in case.edges()]
    assert lattice.log_partition(alpha=alpha) == close(log_sum)
    assert lattice.marginals(alpha=alpha).tolist() == close(marginals)
    assert lattice.entropy(alpha=alpha) == close(
        -sum(p * math.log(p) for p in chances.values() if p)
    )
    assert lattice.entropy(alpha=alpha) >= 0
    assert chances[case.path_of(lattice.sample(alpha=alpha, seed=0))] > 1e-12


@given(case=cases(), first=alphas, second=alphas)
def test_distribution(backend, case, first, second):
    lattice = case.lattice(backend)
    check_distribution(case, lattice, first)
    check_distribution(case, lattice, second)


@given(case=cases(quarters, unknown=False), alpha=alphas)
def test_without_an_unknown_piece(backend, case, alpha):
    """Edges may lead nowhere, or start where no path arrives."""
    model, paths = case.model(backend), case.paths()
    if not paths:
        for call in (model.lattice, model.encode, lambda text: model.expected_counts([text])):
            with pytest.raises(ValueError, match=r"position \d"):
                call(case.text)
        return
    lattice = model.lattice(case.text)
    assert case.path_of(lattice.viterbi()) == case.best()
    assert model.encode(case.text) == [edge.id for edge in case.best()]
    assert len(case.path_of(lattice.fewest())) == min(map(len, paths))
    assert sorted(map(case.path_of, lattice.nbest(300))) == sorted(paths)
    check_distribution(case, lattice, alpha)


@given(case=cases(), cuts=st.lists(st.integers(0, 9), max_size=3), threads=st.sampled_from([1, 2]))
def test_expected_counts(backend, case, cuts, threads):
    texts = [part for cut in cuts for part in (case.text[:cut], case.text[cut:])]
    expected = [0.0] * len(case.pieces)
    for text in texts:
        for path, chance in case._replace(text=text).distribution(1)[0].items():
            for edge in path:
                expected[edge.id] += chance
    counts = case.model(backend).expected_counts(iter(texts), threads=threads)
    assert counts.tolist() == close(expected)


def test_expected_counts_of_many_texts(backend):
    model = Unigram(PIECES, unk_id=0, backend=backend)
    texts = ["abaxab" * 10, "", "ba" * 20]
    expected = (1500 * model.expected_counts(texts)).tolist()
    for threads in (None, 1, 2):
        assert model.expected_counts(texts * 1500, threads=threads).tolist() == close(expected)


@pytest.mark.parametrize("alpha", [0.0, 0.4, 1.0])
def test_samples_fit_the_distribution(backend, alpha):
    case, draws = Case(PIECES, "ababaxab"), 4000
    lattice, generator = case.lattice(backend), np.random.default_rng(7)
    seen = Counter(tuple(lattice.sample(alpha=alpha, seed=generator).spans) for _ in range(draws))
    expected = {
        tuple(edge[:2] for edge in path): draws * chance
        for path, chance in case.distribution(alpha)[0].items()
    }
    assert seen.keys() == expected.keys()
    assert min(expected.values()) > 5
    chi_square = sum((seen[path] - count) ** 2 / count for path, count in expected.items())
    # Wilson and Hilferty's approximation to the 99.9th percentile.
    freedom = len(expected) - 1
    spread = 2 / (9 * freedom)
    assert chi_square < freedom * (1 - spread + 3.09 * math.sqrt(spread)) ** 3


def test_seeds(backend):
    case = Case(PIECES, "ab" * 100)
    lattice = case.lattice(backend)
    sample = lattice.sample(seed=5).ids
    assert sample == lattice.sample(seed=5).ids == case.lattice("trie").sample(seed=5).ids
    assert sample != lattice.sample(seed=6).ids
    generator = np.random.default_rng(5)
    assert sample == lattice.sample(seed=generator).ids != lattice.sample(seed=generator).ids
    assert lattice.sample().ids != lattice.sample().ids


def test_fewest_beats_greedy(backend):
    pieces = [("ab", -1.0), ("a", -9.0), ("bcd", -9.0), ("c", -1.0), ("d", -1.0)]
    lattice = Unigram(pieces, backend=backend).lattice("abcd")
    assert lattice.viterbi().pieces == ["ab", "c", "d"]
    assert lattice.fewest().pieces == ["a", "bcd"]


def test_nbest_has_no_small_cap(backend):
    case = Case([("a", -1.0), ("aa", -1.7), ("aaa", -2.9)], "a" * 14, None)
    scores = sorted(map(total, case.paths()), reverse=True)
    lattice = case.lattice(backend)
    for n in (2000, 10**6):
        found = lattice.nbest(n)
        assert [path.score for path in found] == close(scores[:n])
        assert len({tuple(path.spans) for path in found}) == len(found) > 512


def test_nbest_limit_counts_only_paths_that_exist(backend):
    model = Unigram(PIECES, unk_id=0, backend=backend)
    assert len(model.lattice("ab").nbest(10**30)) == 2
    with pytest.raises(LimitError):
        model.lattice("ab" * 500).nbest(10**7)


@pytest.mark.parametrize(("pieces", "unk_id"), [(PIECES, 0), (PIECES, None), ([], None)])
def test_empty_text_has_one_empty_path(backend, pieces, unk_id):
    model = Unigram(pieces, unk_id=unk_id, backend=backend)
    lattice = model.lattice("")
    [only] = lattice.nbest(3)
    for path in (only, lattice.viterbi(), lattice.fewest(), lattice.sample()):
        assert (path.ids, path.pieces, path.spans, path.score) == ([], [], [], 0)
    assert (lattice.entropy(), lattice.log_partition()) == (0, 0)
    assert lattice.marginals().tolist() == lattice.edges.tolist() == model.encode("") == []


def test_a_million_characters_stay_accurate():
    """No edge crosses an x, so the answers follow from one block's."""
    block, repeats = Case(PIECES, "ababaabx"), 125_000
    chances, log_sum = block.distribution(1)
    marginals = [sum(p for path, p in chances.items() if edge in path) for edge in block.edges()]
    entropy = -sum(p * math.log(p) for p in chances.values())
    lattice = block.model("compiled").lattice(block.text * repeats)
    assert lattice.log_partition() == pytest.approx(repeats * log_sum, rel=1e-9)
    assert lattice.entropy() == pytest.approx(repeats * entropy, rel=1e-6)
    np.testing.assert_allclose(lattice.marginals(), np.tile(marginals, repeats), rtol=0, atol=1e-6)
    assert lattice.viterbi().ids == [edge.id for edge in block.best()] * repeats
    assert "".join(lattice.sample(seed=0).pieces) == lattice.text


def test_a_long_text_without_a_break(backend):
    """With equal chances, the paths of `a` and `aa` are counted by a Fibonacci number."""
    length, golden = 20_000, (1 + math.sqrt(5)) / 2
    lattice = Unigram([("a", -50.0), ("aa", -100.0)], backend=backend).lattice("a" * length)
    log_count = (length + 1) * math.log(golden) - math.log(5) / 2
    assert lattice.log_partition() == close(log_count - 50 * length)
    assert lattice.entropy() == pytest.approx(log_count, rel=1e-6)
    covered = lattice.marginals() @ (lattice.edges.ends - lattice.edges.starts)
    assert covered == pytest.approx(length, rel=1e-6)
    assert len(lattice.fewest().ids) == length // 2


def answers(lattice):
    paths = [lattice.viterbi(), lattice.fewest(), lattice.sample(seed=1), *lattice.nbest(3)]
    return lattice.edges.tolist(), [(path.ids, path.spans, path.score) for path in paths]


def test_backends_agree_on_long_text(backend):
    case = Case(PIECES, long_text(["a", "b", "ab", "中", "😀"], 5000))
    assert answers(case.lattice(backend)) == answers(case.lattice("trie"))


def test_pickles(backend):
    model = Unigram(PIECES, unk_id=0, exclude=iter([3]), backend=backend)
    lattice = model.lattice("abaxab")
    assert answers(pickle.loads(pickle.dumps(model)).lattice("abaxab")) == answers(lattice)
    assert answers(pickle.loads(pickle.dumps(lattice))) == answers(lattice)


def test_threads_share_a_lattice(backend):
    case = Case(PIECES, "abaxab" * 200)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(answers, [case.lattice(backend)] * 8))
    assert found == [answers(case.lattice(backend))] * 8


def test_callers_cannot_change_a_lattice(backend):
    pieces = list(PIECES)
    model = Unigram(pieces, unk_id=0, backend=backend)
    pieces.clear()
    lattice = model.lattice("abab")
    with pytest.raises(ValueError, match="read-only"):
        lattice.scores[0] = 1
    assert answers(lattice) == answers(Case(PIECES, "abab").lattice(backend))


def test_uncovered_text_names_the_position(backend):
    model = Unigram(PIECES, backend=backend)
    for call in (model.lattice, model.encode):
        with pytest.raises(ValueError, match=r"position 4\b"):
            call("abab中ab")


@pytest.mark.parametrize("score", [math.nan, math.inf, -math.inf])
def test_scores_must_be_finite(backend, score):
    with pytest.raises(ValueError, match="finite"):
        Unigram([("a", -1.0), ("b", score)], backend=backend)


@pytest.mark.parametrize(
    ("pieces", "options", "error", "cause"),
    [
        ([("a", -1.0), ("", -1.0)], {}, ValueError, "empty"),
        (PIECES, {"unk_id": 6}, ValueError, "unk_id"),
        (PIECES, {"unk_id": -1}, ValueError, "unk_id"),
        (PIECES, {"unk_id": "<unk>"}, TypeError, "unk_id"),
        (PIECES, {"exclude": [6]}, ValueError, "exclude"),
        (PIECES, {"exclude": [-1]}, ValueError, "exclude"),
        (PIECES, {"backend": "fast"}, ValueError, "backend"),
        ("ab", {}, TypeError, "piece"),
        (["ab", "cd"], {}, (TypeError, ValueError), "piece"),
        ([(1, -1.0)], {}, TypeError, "str"),
        ([("a", None)], {}, (TypeError, ValueError), "score"),
    ],
)
def test_bad_models(pieces, options, error, cause):
    with pytest.raises(error, match=cause):
        Unigram(pieces, **options)


@pytest.mark.parametrize("method", WEIGHTED)
@pytest.mark.parametrize("alpha", [-0.5, math.nan, math.inf])
def test_bad_alpha(backend, method, alpha):
    with pytest.raises(ValueError, match="alpha"):
        getattr(Case(PIECES, "ab").lattice(backend), method)(alpha=alpha)


@pytest.mark.parametrize("method", WEIGHTED)
@pytest.mark.parametrize(("score", "alpha"), [(-1e308, 1.0), (1e308, 1.0), (-5.0, 1e308)])
def test_sums_that_overflow_are_refused(backend, method, score, alpha):
    with pytest.raises(ValueError, match=r"alpha|score"):
        lattice = Unigram([("a", score)], backend=backend).lattice("aaa")
        getattr(lattice, method)(alpha=alpha)


def test_bad_arguments(backend):
    model = Unigram(PIECES, unk_id=0, backend=backend)
    with pytest.raises(ValueError, match="-1"):
        model.lattice("ab").nbest(-1)
    with pytest.raises(TypeError):
        model.lattice("ab").nbest(1.5)
    with pytest.raises(TypeError, match="texts"):
        model.expected_counts("ab")
    with pytest.raises(ValueError, match="threads"):
        model.expected_counts(["ab"], threads=0)
    for call in (model.lattice, model.encode, lambda text: model.expected_counts([text])):
        for text in (b"ab", None):
            with pytest.raises(TypeError, match="str"):
                call(text)


def test_small_lattices_leave_numba_alone(run_python):
    code = """
        import sys
        from maxmunch import Unigram
        model = Unigram([("a", -1.0), ("aa", -1.5)])
        lattice = model.lattice("aaaa")
        lattice.fewest(), lattice.nbest(3), lattice.sample(), lattice.entropy(), lattice.to_svg()
        model.encode("aaaa"), model.expected_counts(["aaaa"])
        print("numba" in sys.modules)
    """
    assert run_python(code) == "False"
