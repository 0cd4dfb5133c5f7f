"""Reading a model file of any format.

Each format's module is imported when a file needs it, with the parser that it stands on.
"""

from maxmunch.formats.description import AddedToken, Description, Normalizer
from maxmunch.formats.files import StrPath, blaming, choose_file, format_of, read_bytes
from maxmunch.formats.numbering import ids_by_token


def read_model(path: StrPath, *, lowercase: bool | None = None) -> Description:
    """The checked description of a tokenizer.json, vocab.txt or .model, or of a folder's."""
    if lowercase is not None and not isinstance(lowercase, bool):
        raise TypeError(f"lowercase must be True, False or None, not {lowercase!r}")
    file = choose_file(path)
    if lowercase is not None and format_of(file) != "txt":
        raise ValueError(f"lowercase= is only for a vocab.txt: {file} states its own casing")
    with blaming(file):
        data = read_bytes(file)
        if format_of(file) == "txt":
            from maxmunch.formats import vocab_txt

            return vocab_txt.describe(data, file.parent, lowercase)
        if format_of(file) == "model":
            from maxmunch.formats import sentencepiece_model

            return sentencepiece_model.describe(data)
        from maxmunch.formats import tokenizer_json

        return tokenizer_json.describe(data)


def read_added_tokens(path: StrPath) -> tuple[list[AddedToken], tuple[Normalizer, ...]]:
    """A model's added tokens, BPE included, and the normalizers if one of them needs those."""
    file = choose_file(path)
    if format_of(file) != "json":
        # These formats have no normalized tokens, so the casing makes no difference.
        description = read_model(file, lowercase=False if format_of(file) == "txt" else None)
        return list(description.added_tokens), ()
    from maxmunch.formats import tokenizer_json

    with blaming(file):
        return tokenizer_json.added_tokens(read_bytes(file))


def read_vocabulary(path: StrPath) -> dict[str, int]:
    """The ids of a model's pieces, BPE included, without the empty piece."""
    file = choose_file(path)
    with blaming(file):
        if format_of(file) == "txt":
            from maxmunch.formats.vocab_txt import vocabulary
        elif format_of(file) == "model":
            from maxmunch.formats.sentencepiece_model import vocabulary
        else:
            from maxmunch.formats.tokenizer_json import vocabulary
        ids = ids_by_token(vocabulary(read_bytes(file)))
    ids.pop("", None)
    return ids
