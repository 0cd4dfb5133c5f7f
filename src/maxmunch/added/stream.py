"""Added tokens in a text that arrives in chunks."""

from bisect import bisect_right
from collections.abc import Callable, Sequence

from maxmunch.blocks import Block
from maxmunch.formats import AddedToken
from maxmunch.formats import description as spec
from maxmunch.normalize import make_normalizer, normalize_text
from maxmunch.normalize.charsmap import MAPPED
from maxmunch.normalize.gaps import GAPS, is_local
from maxmunch.results import Matches
from maxmunch.streams import Stream
from maxmunch.unicode import COMPOSES, HAS_NFD, HAS_NFKD, NONSTARTER, WHITESPACE, WORD, classes

# What a character may do with the one before it.
_COMBINING = NONSTARTER | COMPOSES | HAS_NFD | HAS_NFKD | MAPPED


class TokenStream(Stream):
    """Searches what it holds, and lets go of the text up to a cut that later text cannot affect.

    Whitespace beside a token that strips it is held until the run ends. Under a normalizer
    that looks at a whole stretch, so is the text since the last raw token.
    """

    def __init__(
        self,
        find: Callable[[str], Block],
        raw: dict[str, AddedToken],
        normalized: dict[str, AddedToken],
        normalizers: Sequence[spec.Normalizer],
    ) -> None:
        super().__init__(str)
        self._find = find
        self._raw_reach, self._normalized_reach = (
            max(map(len, one), default=0) for one in (raw, normalized)
        )
        tokens = [*raw.values(), *normalized.values()]
        self._strips = any(token.lstrip for token in tokens)
        self._strips_after = any(token.rstrip for token in tokens)
        self._alphabet = frozenset("".join([*raw, *normalized]))
        self._single_words = tuple(
            key for one in (raw, normalized) for key, token in one.items() if token.single_word
        )
        late_single_words = [key for key, token in normalized.items() if token.single_word]
        self._late_single_word = bool(late_single_words)
        self._raw_ids = {token.id for token in raw.values()} - {
            token.id for token in normalized.values()
        }
        self._normalizer = (
            make_normalizer(normalizers, False) if normalized and normalizers else None
        )
        self._is_local = is_local(normalizers) and not any(
            key[0].isspace() for key in late_single_words
        )
        self._reads_strings = any(
            isinstance(one, spec.Replace) and not one.regex and len(one.pattern) > 1
            for one in normalizers
        )
        self._strips_normalized = any(token.lstrip for token in normalized.values())
        # Whitespace that a normalized token covers may yet go to a raw one, however far on.
        self._takes_back = any(token.lstrip for token in raw.values()) and any(
            token.rstrip or any(map(str.isspace, key)) for key, token in normalized.items()
        )

    def _search(self, text: str, final: bool) -> tuple[Matches, int]:
        starts, ends, ids = block = self._find(text)
        if final:
            return self._absolute(block), len(text)
        cut = self._last_cut(text, block)
        # Text that cannot be cut is searched again only when it has doubled, which stays linear.
        held = len(text) - cut
        self._patience = held if held > 4 * (self._raw_reach + self._normalized_reach) + 256 else 0
        count = bisect_right(ends.data, cut)
        return self._absolute((starts[:count], ends[:count], ids[:count])), cut

    def _last_cut(self, text: str, block: Block) -> int:
        starts, ends, ids = (column.data for column in block)
        cut = self._certain(text)
        while cut > 0:
            following = bisect_right(ends, cut)
            has_next = following < len(starts)
            if has_next and starts[following] < cut:
                cut = starts[following]
                continue
            after_token = following > 0 and ends[following - 1] == cut
            after_raw = after_token and ids[following - 1] in self._raw_ids
            before = classes().item(ord(text[cut - 1]))
            splits_a_run = self._strips and before & WHITESPACE and not after_token
            splits_a_word = before & WORD and text.startswith(self._single_words, cut)
            if (
                not splits_a_run
                and not splits_a_word
                and (after_raw or self._normalizes_alike(text, cut))
            ):
                break
            cut -= 1
        return max(cut, 0)

    def _certain(self, text: str) -> int:
        """A position up to which more text cannot change the matches."""
        end = len(text) - self._raw_reach - 1
        if self._takes_back:
            end = len(text[: max(0, end)].rstrip())
        elif not self._normalizer and text.endswith("\n") and "\n" not in self._alphabet:
            return len(text) - self._strips_after
        margin = self._normalized_reach + 1
        # Characters may normalize to nothing, and the last few may still combine.
        while self._normalizer and margin < end:
            if (
                len(normalize_text(self._normalizer, text[end - margin : end]).strip())
                > self._normalized_reach + 4
            ):
                break
            margin *= 2
        return end - margin

    def _normalizes_alike(self, text: str, cut: int) -> bool:
        """Whether the second pass sees the same text from `cut` with and without what precedes."""
        if self._normalizer is None:
            return True
        if not self._is_local or text[cut - 1] in GAPS:
            return False
        before, after = (normalize_text(self._normalizer, unit) for unit in text[cut - 1 : cut + 1])
        if self._strips_normalized and not before[-1:].strip():
            return False
        if text[cut] in GAPS:
            return after.isspace()
        stands_alone = after.strip() and not self._normalizer.classes[ord(text[cut])] & _COMBINING
        return bool(stands_alone) and not self._reads_strings and not self._late_single_word
