"""SentencePiece's .model: a protocol buffer of typed pieces and a normalizer."""

from collections import Counter
from functools import cache
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from maxmunch.errors import ModelError
from maxmunch.formats.charsmap import parse_charsmap
from maxmunch.formats.description import (
    AddedToken,
    Description,
    Padding,
    Precompiled,
    SentencePieceDecoder,
    SentencePieceSpaces,
    Split,
    Splitter,
    UnigramModel,
)
from maxmunch.formats.numbering import ID_LIMIT, Entries
from maxmunch.formats.scores import UNKNOWN_PENALTY, check_scores

_NORMAL, _UNKNOWN, _CONTROL, _USER_DEFINED, _UNUSED, _BYTE = range(1, 7)
_MODEL_TYPES = {1: "Unigram", 2: "BPE", 3: "word", 4: "character"}
_MAX_PIECE_BYTES = 7999

# The fields that are read: name, number, type and default. Text is declared as bytes, because
# the protobuf library does not check it.
_SCHEMA = {
    "Piece": [("text", 1, "bytes", ""), ("score", 2, "float", ""), ("type", 3, "int32", "1")],
    "Trainer": [
        ("input", 1, "bytes", ""),
        ("model_type", 3, "int32", "1"),
        ("treat_whitespace_as_suffix", 24, "bool", ""),
        ("byte_fallback", 35, "bool", ""),
        ("unk_surface", 44, "bytes", r" \342\201\207 "),
        ("pad_piece", 48, "bytes", "<pad>"),
    ],
    "Normalizer": [
        ("charsmap", 2, "bytes", ""),
        ("add_dummy_prefix", 3, "bool", "true"),
        ("remove_extra_whitespaces", 4, "bool", "true"),
        ("escape_whitespaces", 5, "bool", "true"),
    ],
    "Model": [
        ("pieces", 1, "Piece", ""),
        ("trainer", 2, "Trainer", ""),
        ("normalizer", 3, "Normalizer", ""),
        ("denormalizer", 5, "Normalizer", ""),
    ],
}


@cache
def _model_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="model.proto", syntax="proto2")
    for message_name, fields in _SCHEMA.items():
        message = file.message_type.add(name=message_name)
        for name, number, kind, default in fields:
            field = message.field.add(name=name, number=number)
            field.label = field.LABEL_REPEATED if name == "pieces" else field.LABEL_OPTIONAL
            if kind in _SCHEMA:
                field.type, field.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
            if default:
                field.default_value = default
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Model"))


def _parse(data: bytes) -> Any:
    try:
        message = _model_class().FromString(data)
    except DecodeError:
        raise ModelError("not a SentencePiece model, or one that is damaged or cut short") from None
    # A file that is cut between two fields still parses, but lacks the normalizer, which comes
    # last. Only a model that was put together without training may do without one.
    assembled = message.HasField("trainer") and not message.trainer.input
    if not (assembled or message.HasField("normalizer")):
        raise ModelError("not a SentencePiece model, or one that is cut short before its settings")
    if not 0 < len(message.pieces) <= ID_LIMIT:
        raise ModelError(f"it must hold 1 to {ID_LIMIT} pieces, not {len(message.pieces)}")
    return message


def vocabulary(data: bytes) -> Entries:
    return [piece.text.decode() for piece in _parse(data).pieces]


def describe(data: bytes) -> Description:
    message = _parse(data)
    _check_supported(message)
    trainer, normalizer = message.trainer, message.normalizer
    entries = list(message.pieces)
    pieces = [entry.text.decode() for entry in entries]
    types = np.array([entry.type for entry in entries])
    scores = np.array([entry.score for entry in entries], np.float64)
    check_scores(pieces, scores)
    _check_pieces(pieces, types, trainer.byte_fallback)

    unk_id = _ids(types, _UNKNOWN)[0]
    normal = scores[types == _NORMAL].astype(np.float32)
    unk_score = float((normal.min() if len(normal) else 0) - np.float32(UNKNOWN_PENALTY))
    user_defined = _ids(types, _USER_DEFINED)
    for id in user_defined:
        scores[id] = np.float32(0.1 * (len(pieces[id].encode()) - 1))
    unmatched = tuple(_ids(types, _UNKNOWN, _CONTROL, _UNUSED, _BYTE))
    special = [AddedToken(pieces[id], id, special=True) for id in _ids(types, _UNKNOWN, _CONTROL)]

    normalizers: tuple[Precompiled, ...] = ()
    if charsmap := normalizer.charsmap:
        is_space = parse_charsmap(charsmap).replacements == ord(" ")
        # sentencepiece would keep both, where it collapses every other run of spaces.
        if normalizer.remove_extra_whitespaces and (is_space[1:] & is_space[:-1]).any():
            raise ModelError("a character map that writes two spaces in a row is not supported")
        normalizers = (Precompiled(charsmap, tuple(pieces[id] for id in user_defined)),)
    spaces = normalizer.add_dummy_prefix, normalizer.remove_extra_whitespaces
    marker = "▁" if normalizer.escape_whitespaces else " "
    splitters: tuple[Splitter, ...] = (SentencePieceSpaces(marker, *spaces),)
    if _cuts_every_path(marker, [pieces[id] for id in _ids(types, _NORMAL, _USER_DEFINED)]):
        splitters += (Split(marker, "MergedWithNext"),)
    pad_piece, unk_surface = trainer.pad_piece.decode(), trainer.unk_surface.decode()
    return Description(
        UnigramModel(pieces, scores, unk_id, unk_score, trainer.byte_fallback, unmatched),
        tuple(special),
        normalizers,
        splitters,
        padding=next(
            (Padding(id) for id in _ids(types, _CONTROL) if pieces[id] == pad_piece), None
        ),
        decoders=(SentencePieceDecoder(unk_id, unk_surface, trainer.byte_fallback, *spaces),),
    )


def _ids(types: NDArray[np.int64], *wanted: int) -> list[int]:
    ids: list[int] = np.flatnonzero(np.isin(types, wanted)).tolist()
    return ids


def _cuts_every_path(marker: str, matchable: list[str]) -> bool:
    """Whether a piece starts at each marker, so that words can be segmented one by one."""
    joined = "\0".join(["", *matchable])
    return marker in matchable and joined.count(marker) == joined.count("\0" + marker)


def _check_supported(message: Any) -> None:
    kind = _MODEL_TYPES.get(message.trainer.model_type, f"type {message.trainer.model_type}")
    if kind != "Unigram":
        raise ModelError(
            f"the SentencePiece {kind} model is not supported, only Unigram; "
            "AddedTokens works with the model's tokenizer.json"
        )
    if message.trainer.treat_whitespace_as_suffix:
        raise ModelError("treat_whitespace_as_suffix is not supported")
    if message.denormalizer.charsmap:
        raise ModelError("a denormalizer is not supported")


def _check_pieces(pieces: list[str], types: NDArray[np.int64], byte_fallback: bool) -> None:
    for id in np.flatnonzero((types < _NORMAL) | (types > _BYTE))[:1]:
        raise ModelError(f"the piece {pieces[id]!r} has the unknown type {types[id]}")
    if (count := len(_ids(types, _UNKNOWN))) != 1:
        raise ModelError(f"it must have one unknown piece, not {count}")
    if len(set(pieces)) < len(pieces):
        raise ModelError(f"the piece {Counter(pieces).most_common(1)[0][0]!r} is listed twice")
    for id, piece in enumerate(pieces):
        if not piece or "\0" in piece:
            raise ModelError(f"piece {id} is empty or holds NUL")
        if len(piece) > _MAX_PIECE_BYTES // 4 and len(piece.encode()) > _MAX_PIECE_BYTES:
            raise ModelError(f"piece {id} is longer than {_MAX_PIECE_BYTES} bytes")
    expected = {f"<0x{byte:02X}>" for byte in range(256)} if byte_fallback else set()
    if {pieces[id] for id in _ids(types, _BYTE)} != expected:
        raise ModelError("it must have all 256 byte pieces with byte_fallback, and none without")
