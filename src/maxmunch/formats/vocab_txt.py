"""BERT's vocab.txt: one piece a line, with its settings in a tokenizer_config.json beside it."""

from pathlib import Path

from maxmunch.errors import ModelError
from maxmunch.formats.description import (
    AddedToken,
    BertNormalizer,
    BertSplit,
    Description,
    Padding,
    Template,
    WordPieceDecoder,
    WordPieceModel,
)
from maxmunch.formats.files import CONFIG_NAME, check_line_ends
from maxmunch.formats.json_fields import Fields, parse_json
from maxmunch.formats.numbering import ID_LIMIT, Entries, assign_ids, ids_by_token
from maxmunch.formats.templates import bert_template

_PREFIX = "##"
_MAX_WORD_LENGTH = 100
_ROLES = ("unk", "cls", "sep", "pad", "mask")
# Unicode's White_Space. A bare rstrip() would take U+001C to U+001F too.
_WHITESPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)


def vocabulary(data: bytes) -> Entries:
    """The lines. Only LF ends one, since other line breaks are pieces of real vocabularies."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        number = error.object.count(b"\n", 0, error.start) + 1
        raise ModelError(f"line {number} is not UTF-8 ({error.reason})") from None
    check_line_ends(text)
    lines = text.removesuffix("\n").split("\n")
    if len(lines) > ID_LIMIT:
        raise ModelError(f"it has more than {ID_LIMIT} lines")
    return [line.rstrip(_WHITESPACE) for line in lines]


def describe(data: bytes, folder: Path, lowercase: bool | None) -> Description:
    vocab = ids_by_token(vocabulary(data))
    config = _read_config(folder / CONFIG_NAME)
    if lowercase is None:
        if "do_lower_case" not in config:
            raise ModelError(
                f"its casing is not known, since no {CONFIG_NAME} beside it has do_lower_case: "
                "pass lowercase=True for an uncased model, or lowercase=False"
            )
        lowercase = config.get("do_lower_case", bool)
    names = {role: _token_name(config, role) for role in _ROLES}
    if names["unk"] not in vocab:
        raise ModelError(f"the unknown token {names['unk']!r} is not in the vocabulary")
    ids = {role: vocab[name] for role, name in names.items() if name in vocab}
    normalizer = BertNormalizer(
        clean_text=True,
        handle_chinese_chars=config.get("tokenize_chinese_chars", bool, True),
        strip_accents=config.get("strip_accents", bool, lowercase),
        lowercase=lowercase,
    )
    return Description(
        WordPieceModel(vocab, names["unk"], _PREFIX, _MAX_WORD_LENGTH),
        assign_ids(vocab, [AddedToken(names[role], special=True) for role in ids]),
        (normalizer,),
        (BertSplit(),),
        bert_template(ids["cls"], ids["sep"]) if {"cls", "sep"} <= ids.keys() else Template(),
        Padding(ids["pad"]) if "pad" in ids else None,
        (WordPieceDecoder(_PREFIX, cleanup=True),),
    )


def _read_config(file: Path) -> Fields:
    values = parse_json(file.read_bytes(), dict, CONFIG_NAME) if file.is_file() else {}
    config = Fields(values, CONFIG_NAME)
    if not config.get("do_basic_tokenize", bool, True):
        raise config.unsupported("setting do_basic_tokenize=false")
    for key, usual in (("word_tokenizer_type", "basic"), ("subword_tokenizer_type", "wordpiece")):
        if (value := config.get(key, str, usual)) != usual:
            raise config.unsupported(f"setting {key}={value}")
    return config


def _token_name(config: Fields, role: str) -> str:
    key = f"{role}_token"
    if isinstance(config.values.get(key), dict):
        return config.child(key).get("content", str)
    return config.get(key, str, f"[{role.upper()}]")
