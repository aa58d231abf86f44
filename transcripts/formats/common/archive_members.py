"""Decodes the JSON members of a zip that is one file of a format."""

import json

from transcripts.content.types import Json


def decode_member(data: bytes | None) -> Json:
    """Return the JSON value of `data`, or None if the member is absent or invalid."""
    try:
        return json.loads(data or b"")
    except ValueError, RecursionError:
        return None
