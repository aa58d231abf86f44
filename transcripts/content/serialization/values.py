"""Conversions of single values: base64, key case and non-finite numbers."""

import binascii
import json
import math
import re
from collections.abc import Callable
from functools import lru_cache

from transcripts.content.types import Json

type Warn = Callable[[str, str], None]
"""A callback that records a parse warning: `warn(location, message)`."""

_TO_STANDARD_ALPHABET = bytes.maketrans(b"-_", b"+/")
# Placeholders for media, such as BASE64_ENCODED_IMAGE, are often valid base64.
_PLACEHOLDER = re.compile(r"(?i:base64|encoded|truncated|redacted|placeholder|omitted|_data|data_)|^[A-Z]{3,}_[A-Z_]+$")
_MAX_PLACEHOLDER_LENGTH = 64
_WORD_BOUNDARY = re.compile(r"(?<=[^_])(?=[A-Z])")


def ignore_warning(location: str, message: str) -> None:
    """Discard a warning, for content whose warnings were recorded when it was first parsed."""


def decode_base64(text: str) -> bytes | None:
    """Decode standard or URL-safe base64, padded or not, or a `b'…'` literal. Return None if `text` is not media."""
    if not text.isascii() or (len(text) <= _MAX_PLACEHOLDER_LENGTH and _PLACEHOLDER.search(text)):
        return None
    if not (text.startswith(("b'", 'b"')) and text.endswith(text[1])):
        return _decode_base64_bytes(text.encode())
    try:
        data = text[2:-1].encode().decode("unicode_escape").encode("latin-1")
    except UnicodeError:
        return None
    return _decode_base64_bytes(data) or data or None


def _decode_base64_bytes(encoded: bytes) -> bytes | None:
    encoded = encoded.translate(_TO_STANDARD_ALPHABET, b"\r\n").rstrip(b"=")
    try:
        return binascii.a2b_base64(encoded + b"=" * (-len(encoded) % 4), strict_mode=True) or None
    except binascii.Error:
        return None


def encode_base64(data: bytes) -> str:
    return binascii.b2a_base64(data, newline=False).decode()


def join_base64(chunks: list[str]) -> str | None:
    """Join separately padded base64 `chunks` into one base64 string. Return None if a chunk is not base64."""
    decoded = [decode_base64(chunk) for chunk in chunks if chunk]
    return None if None in decoded else encode_base64(b"".join(filter(None, decoded)))


def replace_non_finite(value: Json) -> Json:
    """Return `value` with NaN and Infinity replaced by strings, so that it is valid JSON."""
    if type(value) is dict:
        return {key: replace_non_finite(item) for key, item in value.items()}
    if type(value) is list:
        return [replace_non_finite(item) for item in value]
    return json.dumps(value) if type(value) is float and not math.isfinite(value) else value


@lru_cache(maxsize=512)
def to_camel_case(name: str) -> str:
    first, *others = name.split("_")
    return first + "".join(word[:1].upper() + word[1:] for word in others)


@lru_cache(maxsize=512)
def to_snake_case(name: str) -> str:
    return _WORD_BOUNDARY.sub("_", name).lower()
