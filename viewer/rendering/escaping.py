"""Escapes untrusted text as HTML in which every character is visible."""

import html
import re

_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]")
_CONTROL_PICTURES = 0x2400


def escape(text: str) -> str:
    """Escape `text` for an element or quoted attribute, with a symbol for each control character or lone surrogate."""
    return html.escape(text if text.isprintable() else _UNPRINTABLE.sub(_get_replacement_character, text))


def _get_replacement_character(match: re.Match[str]) -> str:
    if match[0] < " ":
        return chr(_CONTROL_PICTURES + ord(match[0]))
    return "␡" if match[0] == "\x7f" else "\ufffd"
