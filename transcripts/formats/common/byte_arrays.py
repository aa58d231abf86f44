"""Converts the output of `JSON.stringify` for binary data."""

import base64

from transcripts.content.types import Json


def encode_byte_array(value: Json) -> Json:
    """Return a serialized `Buffer` or `Uint8Array` as base64, and any other `value` unchanged."""
    if type(value) is not dict:
        return value
    items = value.get("data") if value.get("type") == "Buffer" else list(value.values()) if "0" in value else None
    try:
        return base64.b64encode(bytes(items)).decode() if type(items) is list else value
    except TypeError, ValueError:
        return value
