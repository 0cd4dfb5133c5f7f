"""Where a text can be cut so that normalizing the parts gives the same as normalizing it whole."""

from collections.abc import Sequence

from maxmunch.formats import description as spec
from maxmunch.formats.charsmap import parse_charsmap
from maxmunch.formats.patterns import RUN_PATTERNS

GAPS = " \t\n\r"


def is_local(normalizers: Sequence[spec.Normalizer], run_contents: Sequence[str] = " ") -> bool:
    """Whether the normalizers look at nothing across the start of a run of GAPS.

    Runs of whitespace may be replaced by one of `run_contents`.
    """
    for normalizer in normalizers:
        match normalizer:
            case spec.Precompiled(charsmap, protected):
                if parse_charsmap(charsmap).joins_whitespace or {*GAPS} & {*"".join(protected)}:
                    return False
            case spec.Replace(pattern, content, True):
                if pattern not in RUN_PATTERNS or content not in list(run_contents):
                    return False
            case spec.Replace(pattern):
                if any(map(str.isspace, pattern)):
                    return False
            case spec.Strip() | spec.Prepend():
                return False
    return True
