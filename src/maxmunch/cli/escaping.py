"""Keeping users' text from acting on a terminal or breaking a line of JSON."""

import json
import re

# Late controls, line and paragraph separators, bidirectional controls, surrogates.
_ALLOWED_BY_JSON = r"\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_UNSAFE_IN_JSON = re.compile(f"[{_ALLOWED_BY_JSON}]")
_UNSAFE = re.compile(rf"[\x00-\x08\x0a-\x1f{_ALLOWED_BY_JSON}]")


def harmless(text: str) -> str:
    r"""Spell out control characters other than tab as Python does: ESC becomes `\x1b`."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def needs_harmless_json(text: str) -> bool:
    """Whether a JSON encoder would let some control character of this text through."""
    return "\x7f" in text if text.isascii() else bool(_UNSAFE_IN_JSON.search(text))


def harmless_json(encoded: str) -> str:
    """Escape the control characters that JSON allows in its strings."""
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", encoded)


def json_string(text: str) -> str:
    """Quote text for JSON, leaving it readable in every script."""
    return harmless_json(json.dumps(text, ensure_ascii=False))
