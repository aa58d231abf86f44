"""Encodes a block as database columns: its union JSON, its blob metadata and, if it is large, a preview."""

import json

import msgspec

from transcripts.content.serialization.parser import parse_union_block
from transcripts.content.serialization.serializer import serialize_block
from transcripts.content.serialization.values import ignore_warning
from transcripts.content.types import Blob, Block, Json, JsonObject, Media, get_child_blocks, walk_blocks

PREVIEW_SIZE = 24_000  # characters
_MIN_STRING_LENGTH = 200  # so that ids and names are never truncated
_WRAPPER_DEPTH = 3  # keys above this depth define the block's type, and are preserved

_encode_with_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
_encode_with_msgspec = msgspec.json.Encoder().encode


def encode_json(value: Json) -> str:
    return _try_fast_encode(value) or _encode_with_json(value)


def _try_fast_encode(value: Json) -> str | None:
    """Return None where `json` is needed: msgspec is 5x as fast, but writes NaN as null and rejects lone surrogates."""
    try:
        text = _encode_with_msgspec(value).decode()
    except UnicodeEncodeError:
        return None
    # A JSON Lines reader that uses `splitlines` would split at these three characters unless they are escaped.
    has_line_breaks = not text.isascii() and ("\u2028" in text or "\u2029" in text or "\x85" in text)
    return None if has_line_breaks or "null" in text else text


def encode_block(block: Block) -> dict[str, bool | str]:
    serialized, is_finite = serialize_block(block, _omit_media_bytes), True
    if not (body := _try_fast_encode(serialized)):
        body = _encode_with_json(serialized)
        is_finite = not ("NaN" in body or "Infinity" in body)  # exports serialize these numbers as strings
    blobs = _encode_blobs(block) if type(block) is Media or get_child_blocks(block) else ""
    preview = encode_json(_JsonTruncator().truncate_value(serialized)) if len(body) > 2 * PREVIEW_SIZE else ""
    return {"is_verbatim": is_finite and not blobs, "blobs": blobs, "preview": preview, "body": body}


def decode_block(body: str, blobs: str) -> Block:
    block = parse_union_block(json.loads(body), "", ignore_warning, unwrap_structs=False)
    if blobs:
        for media, metadata in zip(find_media(block), json.loads(blobs), strict=False):  # a preview may omit media
            media.blob = metadata and Blob(**metadata)
    return block


def find_media(block: Block) -> list[Media]:
    return [part for part in walk_blocks([block]) if type(part) is Media]


def _omit_media_bytes(media: Media) -> JsonObject:
    return {}


def _encode_blobs(block: Block) -> str:
    blobs = [media.blob for media in find_media(block)]
    names = ("digest", "size", "type", "width", "height")
    return encode_json([blob and {name: getattr(blob, name) for name in names} for blob in blobs]) if any(blobs) else ""


class _JsonTruncator:
    """Truncates a JSON value to about `PREVIEW_SIZE` characters."""

    def __init__(self) -> None:
        self.remaining_length = PREVIEW_SIZE

    def truncate_value(self, value: Json, depth: int = 0) -> Json:
        self.remaining_length -= 8
        if isinstance(value, str):
            value = value[: max(self.remaining_length, _MIN_STRING_LENGTH)]
            self.remaining_length -= len(value)
        elif isinstance(value, list):
            value = self._truncate_array(value, depth)
        elif isinstance(value, dict):
            value = self._truncate_object(value, depth)
        return value

    def _truncate_array(self, items: list[Json], depth: int) -> list[Json]:
        truncated: list[Json] = []
        for item in items:
            if self.remaining_length <= 0:
                break
            truncated.append(self.truncate_value(item, depth + 1))
        return truncated

    def _truncate_object(self, members: JsonObject, depth: int) -> JsonObject:
        truncated: JsonObject = {}
        for key, item in members.items():
            if self.remaining_length <= 0 and (depth >= _WRAPPER_DEPTH or len(truncated) > 20):
                break
            self.remaining_length -= len(key)
            truncated[key[:PREVIEW_SIZE]] = (
                item[:_MIN_STRING_LENGTH] if _is_signature(key, item, depth) else self.truncate_value(item, depth + 1)
            )
        return truncated


def _is_signature(key: str, value: Json, depth: int) -> bool:
    """A signature can be larger than the whole preview, and is never shown."""
    return depth == 1 and key == "signature" and isinstance(value, str)
