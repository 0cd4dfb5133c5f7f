"""Where a text can be cut into chunks that give the same tokens alone as they do in place.

A chunk is usually a word with the whitespace before it. Chunks keep the scratch space small,
and they are what the cache remembers.
"""

from collections.abc import Sequence
from typing import Any

from maxmunch.formats import AddedToken
from maxmunch.formats import description as spec
from maxmunch.kernel import Struct, inlined, kernel, unit
from maxmunch.normalize import Normalizer, normalize_text
from maxmunch.normalize.gaps import GAPS, is_local

PLAIN, PUNCTUATION, GAP = range(3)


class Cuts(Struct):
    """A chunk begins at a gap or at punctuation, unless a gap comes just before."""

    at_spaces: bool
    at_line_ends: bool  # And at tabs.
    at_punctuation: bool
    # Spaces become tokens, so a cut holds only after a character that stays what it is: one
    # that does not turn into a space, a marker or nothing.
    # Without it, gaps leave no trace, so the cache need not tell apart those before a chunk.
    need_solid_end: bool
    cacheable: bool

    @inlined
    def kind(self, character: int) -> int:
        """Without branches, so that a loop over it is vectorized."""
        line_end = (character == 0x0A) | (character == 0x09) | (character == 0x0D)
        gap = (character == 0x20) | (line_end & self.at_line_ends)
        # The commonest punctuation, in three ranges: ! to /, : to @, and dashes and quotes.
        marks = (character > 0x20) & (character < 0x30) | (character > 0x39) & (character < 0x41)
        marks |= (character >= 0x2010) & (character <= 0x2027)
        return GAP * gap | PUNCTUATION * (marks & self.at_punctuation)

    @kernel
    def following(self, text: Any, position: int, end: int) -> int:
        """The first cut after `position`, or `end`."""
        if not self.at_spaces or position >= end:
            return end
        before = self.kind(unit(text, position))
        for cut in range(position + 1, end):
            kind = self.kind(unit(text, cut))
            if kind != PLAIN and before != GAP:
                return cut
            before = kind
        return end


def plan_cuts(
    description: spec.Description,
    normalizer: Normalizer,
    normalized: dict[str, AddedToken],
    trims: bool,
) -> Cuts:
    """`normalized` holds the tokens of the second pass, by their normalized text.

    `trims`: the spans of some pieces are trimmed, which depends on their place in the row.
    """
    normalizers, splitters = description.normalizers, description.splitters
    drops_whitespace, marker = _whitespace_handling(splitters)
    if drops_whitespace:
        local = is_local([one for one in normalizers if not isinstance(one, spec.Strip)])
    else:
        local = bool(marker) and is_local(normalizers, " " + marker)
    for content, token in normalized.items():
        local &= not (token.lstrip or token.rstrip or any(map(str.isspace, content)))

    def stays_a_gap(gap: str) -> bool:
        between = normalize_text(normalizer, f"0{gap}0")
        if drops_whitespace:
            return between[1:-1] in list(GAPS) and between[::2] == "00"
        return between == "0 0"

    at_spaces = local and stays_a_gap(" ")
    is_bert = splitters[:1] == (spec.BertSplit(),) and not normalized
    is_bert &= all(isinstance(one, spec.BertNormalizer | spec.Lowercase) for one in normalizers)
    knows_first = any(getattr(one, "prepend", None) == "first" for one in splitters)
    return Cuts(
        at_spaces=at_spaces,
        at_line_ends=all(map(stays_a_gap, GAPS)),
        at_punctuation=is_bert,
        need_solid_end=not drops_whitespace,
        cacheable=at_spaces and not knows_first and not trims,
    )


def _whitespace_handling(splitters: Sequence[spec.Splitter]) -> tuple[bool, str]:
    """Whether whitespace only separates words; if not, the marker that begins one at a space."""
    match splitters:
        case [spec.BertSplit() | spec.Whitespace() | spec.WhitespaceSplit(), *_]:
            return True, ""
        case [
            spec.Metaspace(marker, prepend, any_whitespace),
            spec.Split(cut, "MergedWithNext"),
            *_,
        ]:
            if cut == marker and (prepend == "always" or not any_whitespace):
                return any_whitespace, marker
        case [
            spec.SentencePieceSpaces(marker, prefix, collapse),
            spec.Split(cut, "MergedWithNext"),
        ]:
            if cut == marker and prefix == collapse:
                return False, marker
    return False, ""
