"""What a model file says, whatever its format.

A pickled `Tokenizer` holds these classes. Their names and fields are a stored format: add
fields with defaults, and rename nothing.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from maxmunch.checks import check_ids, check_text


@dataclass(frozen=True)
class AddedToken:
    """A token that is found in the text before the model sees it.

    `lstrip` and `rstrip` take in the whitespace beside it, `single_word` refuses it next to a
    word character, and a `normalized` token is looked for in the normalized text.
    """

    content: str
    id: int | None = None
    _: KW_ONLY
    special: bool = False
    lstrip: bool = False
    rstrip: bool = False
    single_word: bool = False
    normalized: bool = False

    def __post_init__(self) -> None:
        check_text(self.content, str, "an added token")
        if self.id is not None:
            check_ids([self.id])


# Normalizers


@dataclass(frozen=True)
class BertNormalizer:
    clean_text: bool
    handle_chinese_chars: bool
    strip_accents: bool
    lowercase: bool


@dataclass(frozen=True)
class Precompiled:
    """SentencePiece's character map. `protected` strings pass through it unchanged."""

    charsmap: bytes
    protected: tuple[str, ...] = ()


@dataclass(frozen=True)
class UnicodeForm:
    name: Literal["NFC", "NFD", "NFKC", "NFKD"]


@dataclass(frozen=True)
class Lowercase:
    pass


@dataclass(frozen=True)
class StripAccents:
    pass


@dataclass(frozen=True)
class Strip:
    left: bool
    right: bool


@dataclass(frozen=True)
class Prepend:
    text: str


@dataclass(frozen=True)
class Replace:
    pattern: str
    content: str
    regex: bool = False


Normalizer = (
    BertNormalizer
    | Precompiled
    | UnicodeForm
    | Lowercase
    | StripAccents
    | Strip
    | Prepend
    | Replace
)

# Splitters. Each works on the words that the one before it left.

Behavior = Literal["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]


@dataclass(frozen=True)
class BertSplit:
    pass


@dataclass(frozen=True)
class Whitespace:
    pass


@dataclass(frozen=True)
class WhitespaceSplit:
    pass


@dataclass(frozen=True)
class Punctuation:
    behavior: Behavior


@dataclass(frozen=True)
class Digits:
    individual: bool


@dataclass(frozen=True)
class Split:
    delimiter: str  # One character.
    behavior: Behavior


@dataclass(frozen=True)
class Metaspace:
    """Writes `marker` for each space, or for each run of any whitespace. A `Split` does the cut."""

    marker: str
    prepend: Literal["always", "first", "never"]
    any_whitespace: bool


@dataclass(frozen=True)
class SentencePieceSpaces:
    """What a .model file does to spaces after its character map."""

    marker: str
    add_dummy_prefix: bool
    remove_extra_whitespaces: bool


Splitter = (
    BertSplit
    | Whitespace
    | WhitespaceSplit
    | Punctuation
    | Digits
    | Split
    | Metaspace
    | SentencePieceSpaces
)

# Decoders. Each rewrites the list of tokens that the one before it left.


@dataclass(frozen=True)
class WordPieceDecoder:
    prefix: str
    cleanup: bool


@dataclass(frozen=True)
class MetaspaceDecoder:
    marker: str
    prepended: bool  # Markers in the first token stand for no space.


@dataclass(frozen=True)
class ByteFallback:
    pass


@dataclass(frozen=True)
class Fuse:
    pass


@dataclass(frozen=True)
class StripDecoder:
    """Takes up to `start` leading and `stop` trailing `character`s off each token."""

    character: str
    start: int
    stop: int


@dataclass(frozen=True)
class SentencePieceDecoder:
    """How a .model file decodes. It stands alone."""

    unk_id: int
    unk_surface: str
    byte_fallback: bool
    add_dummy_prefix: bool
    remove_extra_whitespaces: bool


Decoder = (
    WordPieceDecoder
    | MetaspaceDecoder
    | ByteFallback
    | Fuse
    | StripDecoder
    | Replace
    | SentencePieceDecoder
)

# Models


@dataclass(frozen=True, eq=False)
class WordPieceModel:
    vocab: dict[str, int]
    unk_token: str
    prefix: str
    max_word_length: int


@dataclass(frozen=True, eq=False)
class UnigramModel:
    """A piece's id is its position. Of equal pieces, the last one matches."""

    pieces: list[str]
    scores: NDArray[np.float64]
    unk_id: int | None
    unk_score: float
    byte_fallback: bool
    unmatched: tuple[int, ...] = ()  # Ids that text never matches, besides special tokens.


@dataclass(frozen=True)
class TemplatePart:
    """Fixed ids, or the first (0) or second (1) text."""

    content: tuple[int, ...] | int
    type_id: int = 0


@dataclass(frozen=True)
class Template:
    """`single` holds text 0 once, and `pair` holds each text once."""

    single: tuple[TemplatePart, ...] = (TemplatePart(0),)
    pair: tuple[TemplatePart, ...] = (TemplatePart(0), TemplatePart(1, 1))
    trim_offsets: bool = False  # RobertaProcessing: spans leave out a token's outer spaces.
    add_prefix_space: bool = False


@dataclass(frozen=True)
class Padding:
    id: int = 0
    type_id: int = 0
    side: Literal["left", "right"] = "right"


@dataclass(frozen=True, eq=False)
class Description:
    model: WordPieceModel | UnigramModel
    added_tokens: tuple[AddedToken, ...] = ()  # Each has its id.
    normalizers: tuple[Normalizer, ...] = ()
    splitters: tuple[Splitter, ...] = ()
    template: Template = Template()
    padding: Padding | None = None
    decoders: tuple[Decoder, ...] = ()  # With none, tokens are joined by spaces.
