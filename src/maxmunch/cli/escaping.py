"""Keeping users' text from acting on a terminal or breaking a line of JSON."""

import json
import re

# Controls other than tab, line and paragraph separators, bidirectional controls, surrogates.
_UNSAFE = re.compile(
    r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)
_encode_json = json.JSONEncoder(ensure_ascii=False).encode


def harmless(text: str) -> str:
    r"""Spell out control characters as Python does: ESC becomes `\x1b`."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def json_string(text: str) -> str:
    """Quote text for JSON, leaving it readable in every script."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", _encode_json(text))
