"""Type-checked accessors for untrusted JSON, in which any value can have any type."""

import json
import re
from collections.abc import Container, Iterable
from datetime import datetime
from functools import cache
from itertools import groupby
from urllib.parse import unquote_to_bytes

from transcripts.content.nesting import is_too_deep
from transcripts.content.serialization.values import Warn, decode_base64
from transcripts.content.types import Annotation, Blob, Block, Json, JsonObject, Media, MediaKind, Message, ToolResult

MAX_COUNT = 2**53
_MEDIA_KINDS: dict[str, MediaKind] = {"image": "image", "audio": "audio", "video": "video"}


def as_object(value: Json) -> JsonObject:
    return value if type(value) is dict else {}


def as_list(value: Json) -> list[Json]:
    return value if type(value) is list else []


def as_objects(value: Json) -> list[JsonObject]:
    """Return the items of a list that are objects."""
    return [item for item in value if type(item) is dict] if type(value) is list else []


def as_string(value: Json) -> str | None:
    return value if type(value) is str else None


def as_count(value: Json) -> int | None:
    """Return a non-negative integer or None. Protobuf writes large integers as strings, and some writers as `3.0`."""
    if type(value) is str and len(value) < 17 and value.isdecimal():
        value = int(value)
    return int(value) if type(value) in (int, float) and 0 <= value <= MAX_COUNT and value % 1 == 0 else None


@cache
def _to_snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


def get_field(source: Json, name: str) -> Json:
    """Return the value under camelCase `name` or its snake_case form; None if absent or `source` is not an object."""
    if type(source) is not dict:
        return None
    value = source.get(name)
    return source.get(_to_snake_case(name)) if value is None else value


def expand_key_variants(*names: str) -> frozenset[str]:
    """Return the camelCase `names` and their snake_case forms."""
    return frozenset((*names, *map(_to_snake_case, names)))


def get_unknown_fields(source: JsonObject, known_keys: Container[str]) -> JsonObject | None:
    """Return the non-null fields whose keys are not in `known_keys`, for an `extra`; None if there are none."""
    return {key: value for key, value in source.items() if key not in known_keys and value is not None} or None


def join_location(location: str, *steps: str | int) -> str:
    """Append `steps` to `location`: `line 3`, `parts` and 0 give `line 3: parts[0]`."""
    for step in steps:
        if location.startswith("line ") and ":" not in location:
            location += ": "
        elif location and type(step) is str:
            location += "."
        location += step if isinstance(step, str) else f"[{step}]"
    return location


def parse_arguments(value: Json) -> Json:
    """Decode a string that contains a JSON object. Return any other `value` unchanged."""
    if type(value) is not str:
        return value
    try:
        parsed = json.loads(value)
    except ValueError, RecursionError:
        return value
    return parsed if type(parsed) is dict and not is_too_deep(parsed) else value


def get_media_kind(mime: str | None, default: MediaKind = "document") -> MediaKind:
    return _MEDIA_KINDS.get(mime.partition("/")[0].strip().lower(), "document") if mime else default


def build_media_block(
    mime: Json, *, data: Json = None, uri: Json = None, location: str, warn: Warn, kind: MediaKind = "document"
) -> Media:
    """Build media from base64, a data URL (in `data` or `uri`) or a URI. `kind` applies without a MIME type."""
    mime, uri = as_string(mime) or None, as_string(uri) or None
    if not data and uri and _is_data_url(uri):
        data, uri = uri, None
    decoded = None
    if type(data) is str and _is_data_url(data):
        declared, decoded = _parse_data_url(data)
        mime = mime or declared
    elif type(data) is str:
        decoded = decode_base64(data)
    media = Media(get_media_kind(mime, kind), mime, Blob.from_bytes(decoded) if decoded else None, uri)
    if decoded is None and data is not None:
        # Converted to a string, a number or `true` would be valid base64 when parsed again.
        media.undecodable, media.extra = (data, None) if type(data) is str else (None, {"data": data})
        warn(location, "The media's data is not base64.")
    return media


def _is_data_url(text: str) -> bool:
    return text[:5].lower() == "data:"


def _parse_data_url(url: str) -> tuple[str | None, bytes | None]:
    header, comma, payload = url.partition(",")
    if not comma:
        return None, None
    mime = header[5:].removesuffix(";base64") or None
    if header.endswith(";base64"):
        return mime, decode_base64(payload)
    return mime, unquote_to_bytes(payload.encode(errors="replace"))


def encode_utf8(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def compute_byte_offsets(text: str, offsets: Iterable[int | None]) -> dict[int | None, int | None]:
    """Map each character offset to its UTF-8 byte offset in one pass, and None to None.

    An offset past the end of `text` keeps its distance from the end, so that checks can still report it.
    """
    byte_offset_by_offset: dict[int | None, int | None] = {None: None}
    previous = extra_bytes = 0
    for offset in sorted({offset for offset in offsets if offset is not None}):
        segment = text[previous : max(offset, 0)]
        extra_bytes += len(encode_utf8(segment)) - len(segment)
        byte_offset_by_offset[offset] = offset + extra_bytes
        previous = max(offset, 0)
    return byte_offset_by_offset


def convert_to_byte_offsets(text: str, annotations: list[Annotation]) -> list[Annotation]:
    """Convert the character offsets of `annotations` in place, and return `annotations`."""
    offsets = compute_byte_offsets(text, [offset for item in annotations for offset in (item.start, item.end)])
    for item in annotations:
        item.start, item.end = offsets[item.start], offsets[item.end]
    return annotations


def build_user_messages(
    blocks: list[Block], *, author: str | None = None, time: datetime | None = None, extra: JsonObject | None = None
) -> list[Message]:
    """Split a user message into `tool` messages for its results and `user` messages for its other blocks."""
    messages = [
        Message("tool" if are_results else "user", list(run), author, time)
        for are_results, run in groupby(blocks, lambda block: type(block) is ToolResult)
    ] or [Message("user", [], author, time)]
    messages[0].extra = extra
    return messages
