"""tokenizer.json, versions 1.0 and 2.0."""

from typing import Annotated, Any

import msgspec

from maxmunch.checks import MAX_ID
from maxmunch.errors import ModelError
from maxmunch.formats.description import (
    AddedToken,
    Description,
    Normalizer,
    Padding,
    UnigramModel,
    WordPieceModel,
)
from maxmunch.formats.json_fields import Fields, check_number, parse_json
from maxmunch.formats.json_steps import read_decoders, read_normalizers, read_splitters
from maxmunch.formats.numbering import (
    ID_LIMIT,
    Entries,
    assign_ids,
    entries_of,
    find_ids,
    model_ids,
)
from maxmunch.formats.scores import UNKNOWN_PENALTY, check_scores, parse_scores
from maxmunch.formats.templates import TYPE_ID_LIMIT, read_template

_FLAGS = ("special", "lstrip", "rstrip", "single_word", "normalized")
_ABSENT = msgspec.Raw()


# Untracked by the garbage collector, which would otherwise take most of the parsing time.
class _Piece(msgspec.Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    text: str
    score: msgspec.Raw


class _Model(msgspec.Struct):
    vocab: dict[str, Annotated[int, msgspec.Meta(ge=0, lt=ID_LIMIT)]] | list[_Piece]
    type: str | None = None
    merges: msgspec.Raw = _ABSENT  # Raw: passed over without being built.
    unk_token: str | None = None
    continuing_subword_prefix: str | msgspec.UnsetType | None = msgspec.UNSET
    max_input_chars_per_word: Annotated[int, msgspec.Meta(ge=0)] | None = 100
    unk_id: int | None = None
    byte_fallback: bool | None = None


class _Document(msgspec.Struct):
    model: _Model
    version: str = "1.0"
    added_tokens: list[Any] | None = None
    normalizer: Any = None
    piece_normalizer: Any = None
    pre_tokenizer: Any = None
    post_processor: Any = None
    decoder: Any = None
    padding: Any = None
    role_to_token: dict[str, str] | None = None


def describe(data: bytes) -> Description:
    document = _parse(data)
    model = _model(document.model)
    entries = entries_of(model)
    added = _added_tokens(document, entries)
    description = Description(
        model,
        added,
        read_normalizers(document.normalizer),
        read_splitters(document.piece_normalizer, document.pre_tokenizer),
        read_template(document.post_processor),
        _padding(document, entries, added),
        read_decoders(document.decoder),
    )
    _check_ids(description)
    return description


def added_tokens(data: bytes) -> tuple[list[AddedToken], tuple[Normalizer, ...]]:
    document = _parse(data)
    tokens = list(_added_tokens(document, _entries(document.model)))
    needed = any(token.normalized for token in tokens)
    return tokens, read_normalizers(document.normalizer) if needed else ()


def vocabulary(data: bytes) -> Entries:
    return _entries(_parse(data).model)


def _parse(data: bytes) -> _Document:
    document = parse_json(data, _Document, "tokenizer.json")
    if document.version not in ("1.0", "2.0"):
        raise ModelError(f"version {document.version!r} is not supported, only 1.0 and 2.0")
    return document


def _entries(model: _Model) -> Entries:
    return model.vocab if isinstance(model.vocab, dict) else [piece.text for piece in model.vocab]


def _kind(model: _Model) -> str:
    """Old files name no type. A BPE has a prefix field too, so `merges` is looked at first."""
    if model.type is not None:
        return model.type
    if len(model.merges):
        return "BPE"
    if model.continuing_subword_prefix is not msgspec.UNSET:
        return "WordPiece"
    return "Unigram" if isinstance(model.vocab, list) else "WordLevel"


def _model(model: _Model) -> WordPieceModel | UnigramModel:
    match _kind(model):
        case "WordPiece":
            return _wordpiece(model)
        case "Unigram":
            return _unigram(model)
        case kind:
            raise ModelError(
                f"the {kind} model is not supported, only WordPiece and Unigram; "
                "AddedTokens works with this file"
            )


def _wordpiece(model: _Model) -> WordPieceModel:
    if not isinstance(model.vocab, dict):
        raise ModelError("the vocab of a WordPiece model must map tokens to ids")
    if model.unk_token is None or model.unk_token not in model.vocab:
        raise ModelError(f"the unk_token {model.unk_token!r} is not in the vocabulary")
    if not isinstance(model.continuing_subword_prefix, str):
        raise ModelError("the WordPiece model has no continuing_subword_prefix")
    limit = model.max_input_chars_per_word
    limit = MAX_ID if limit is None else min(limit, MAX_ID)
    return WordPieceModel(model.vocab, model.unk_token, model.continuing_subword_prefix, limit)


def _unigram(model: _Model) -> UnigramModel:
    if not isinstance(model.vocab, list):
        raise ModelError("the vocab of a Unigram model must list pieces with their scores")
    if not 0 < len(model.vocab) <= ID_LIMIT:
        raise ModelError(f"the vocab must hold 1 to {ID_LIMIT} pieces, not {len(model.vocab)}")
    if model.unk_id is not None:
        check_number(model.unk_id, "unk_id", len(model.vocab))
    pieces = [piece.text for piece in model.vocab]
    scores = parse_scores([piece.score for piece in model.vocab])
    check_scores(pieces, scores)
    unk_score = float(scores.min()) - UNKNOWN_PENALTY
    return UnigramModel(pieces, scores, model.unk_id, unk_score, bool(model.byte_fallback))


def _added_tokens(document: _Document, entries: Entries) -> tuple[AddedToken, ...]:
    """The ids in the file are ignored, as the tokenizers library ignores them."""
    tokens = []
    for position, entry in enumerate(document.added_tokens or ()):
        fields = Fields(entry, f"added token at position {position}")
        flags = {flag: fields.get(flag, bool, False) for flag in _FLAGS}
        tokens.append(AddedToken(fields.get("content", str), None, **flags))
    try:
        return assign_ids(entries, tokens)
    except ValueError as error:
        raise ModelError(str(error)) from None


def _padding(
    document: _Document, entries: Entries, added: tuple[AddedToken, ...]
) -> Padding | None:
    if document.padding is not None:
        fields = Fields(document.padding, "padding")
        left = fields.choice("direction", ("Left", "Right"), "Right") == "Left"
        type_id = fields.number("pad_type_id", 0, limit=TYPE_ID_LIMIT)
        return Padding(fields.number("pad_id"), type_id, "left" if left else "right")
    roles = document.role_to_token or {}
    named = [roles[role] for role in ("pad_token", "pad") if role in roles]
    for names in (named, ["[PAD]", "<pad>"]):
        # Nearly always an added token, which spares a pass over the pieces.
        ids = {token.content: token.id for token in added if token.content in names}
        for id in map((ids or find_ids(entries, names)).get, names):
            if id is not None:
                return Padding(id)
    return None


def _check_ids(description: Description) -> None:
    """The ids that the template and the padding put into results must name tokens."""
    used = {
        id: "template"
        for part in description.template.single + description.template.pair
        if isinstance(part.content, tuple)
        for id in part.content
    }
    if description.padding:
        used[description.padding.id] = "padding"
    unknown = used.keys() - {token.id for token in description.added_tokens}
    for id in sorted(unknown and unknown.difference(model_ids(entries_of(description.model)))):
        raise ModelError(f"the {used[id]} uses the id {id}, which is not in the vocabulary")
