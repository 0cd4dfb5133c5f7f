"""Lattices against published cases, and against sentencepiece on real models."""

import functools
import json
import math

import pytest

from maxmunch import Unigram

pytestmark = pytest.mark.real

MODELS = {
    "T5": ("google-t5/t5-small", "spiece.model", "english"),
    "XLM-R": ("FacebookAI/xlm-roberta-base", "sentencepiece.bpe.model", "multilingual"),
}


def test_public_cases(backend, public_cases):
    checked = 0
    for case in public_cases("sentencepiece"):
        vocab = case["vocab"]
        model = Unigram(
            [(piece, score) for piece, score, _ in vocab],
            unk_id=[kind for *_, kind in vocab].index("unknown"),
            exclude=[id for id, (*_, kind) in enumerate(vocab) if kind != "normal"],
            backend=backend,
        )
        # User-defined pieces are scored by a rule of the model file's, which is not Unigram's.
        user_defined = {piece for piece, _, kind in vocab if kind == "user_defined"}
        for row in case.get("viterbi", []):
            if user_defined.isdisjoint(row["pieces"]):
                assert model.lattice(row["text"]).viterbi().pieces == row["pieces"], case["name"]
                checked += 1
        for row in case.get("nbest", []):
            paths = model.lattice(row["text"]).nbest(row["n"])
            assert [path.pieces for path in paths] == row["paths"], case["name"]
            checked += 1
    assert checked >= 15


def test_edge_cases(backend, edge_cases, hub_file):
    @functools.cache
    def load(name):
        model = json.loads(hub_file(name).read_bytes())["model"]
        return model["vocab"], Unigram(model["vocab"], unk_id=model["unk_id"], backend=backend)

    near = functools.partial(pytest.approx, abs=1e-4)
    for case in edge_cases("lattice"):
        given, expected = case["input"], case["expected"]
        vocab, model = load(given["model"])
        lattice, alpha = model.lattice(expected["normalized"]), given["alpha"]
        assert [[start, end, vocab[id][0]] for start, end, id in lattice.edges] == expected["edges"]
        assert lattice.marginals(alpha=alpha).tolist() == near(expected["marginals"])
        assert lattice.log_partition(alpha=alpha) == near(expected["log_z"])
        assert lattice.entropy(alpha=alpha) == near(expected["entropy"])
        assert len(lattice.nbest(1000)) == expected["path_count"]
        assert lattice.log_partition(alpha=0) == near(math.log(expected["path_count"]))
        assert [(path.pieces, path.score) for path in lattice.nbest(given["nbest"])] == [
            (path["pieces"], near(path["score"])) for path in expected["nbest"]
        ]


@pytest.mark.parametrize("name", MODELS)
def test_nbest_scores_agree_with_sentencepiece(backend, name, hub_file, corpus):
    from sentencepiece import SentencePieceProcessor

    repository, filename, language = MODELS[name]
    peer = SentencePieceProcessor(model_file=str(hub_file(repository, filename)))
    ids = range(len(peer))
    model = Unigram(
        [(peer.id_to_piece(id), peer.get_score(id)) for id in ids],
        unk_id=peer.unk_id(),
        exclude=[id for id in ids if peer.is_control(id) or peer.is_unused(id)],
        backend=backend,
    )
    lines = [line[:120] for line in corpus(language, 1_000_000).splitlines() if len(line) > 30]
    assert len(lines) >= 150
    for sentence in lines[:: len(lines) // 150]:
        expected = [path.score for path in peer.nbest_encode_as_proto(sentence, 16).nbests]
        found = model.lattice(peer.normalize(sentence)).nbest(16)
        # sentencepiece adds in float32.
        assert [path.score for path in found] == pytest.approx(expected, rel=1e-5), sentence
