"""What a model file says, whatever its format."""

from dataclasses import KW_ONLY, dataclass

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
