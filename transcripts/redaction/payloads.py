"""Finds the data that is embedded in JSON values and text: encoded media, and tokenized copies of a text."""

import re
from collections.abc import Iterator
from functools import lru_cache

from transcripts.content.types import Json, JsonObject

MEDIA_PLACEHOLDER = "[MEDIA_REMOVED]"

_BASE64 = r"[A-Za-z0-9+/_-]"
# A full line continues on the next, as MIME and the `base64` command write it.
_WRAPPED_BASE64 = rf"(?:{_BASE64}{{60,}}+\r?\n(?={_BASE64}++={{0,2}}(?![ \w])))*+{_BASE64}*+={{0,2}}"
_FILE_SIGNATURES = (
    r"iVBORw0KGg|[/_]9j[/_]|R0lGOD|UklGR|JVBERi0|SUQz|T2dnUw|ZkxhQ|GkXfo|UEsDB|SUkqA|TU0AK|PHN2Zy|AAAA.GZ0eX"
)
_MEDIA = re.compile(
    rf"""(?i:data:(?:[a-z]{{1,16}}/[\w.+-]{{1,80}}+)?(?:;[\w.=-]{{1,64}}){{0,4}};base64,){_WRAPPED_BASE64}
    | (?i:data:[a-z]{{1,16}}/[\w.+-]{{1,80}}+(?:;[\w.=-]{{1,64}}+){{0,4}},)
      (?:<svg(?:(?!</svg>|data:)[\s\S])*+(?:</svg>)?|[^\s")]++)
    | (?<![A-Za-z0-9+/_-])(?:(?:{_FILE_SIGNATURES})(?={_BASE64}{{16}})
      |(?P<unsigned>(?={_BASE64}{{60}}))){_WRAPPED_BASE64}
    """,
    re.VERBOSE,
)
_MIN_UNSIGNED_LENGTH = 200
_MIXED_CASE = re.compile(r"[a-z]\d?[A-Z]|AAAAAAAA")
_OPAQUE_KEY = re.compile(r"(?i)signature|encrypted")
_MIME_TYPE_KEYS = ("mimeType", "mime_type", "media_type", "mediaType")
_PAYLOAD_KEYS = ("data", "blob", "bytes", "base64", "b64_json", "file_data", "image_base64", "bytesBase64Encoded")
_MEDIA_TYPES = ("image", "audio", "video", "document", "file", "base64", "Buffer")
_TOKEN_DATA_KEY = re.compile(r"(?i)(?:log_?probs(?:_?result)?|token_?ids)$")


def iter_media_spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the span of each data URI in `text`, and of each run of base64 that is or may be a file."""
    for match in _MEDIA.finditer(text):
        if match["unsigned"] is None or (len(match[0]) >= _MIN_UNSIGNED_LENGTH and _MIXED_CASE.search(match[0])):
            yield match.span()


def is_opaque_key(key: str) -> bool:
    """Return whether `key` holds a provider's signature or encrypted reasoning, which is base64 but not media."""
    return bool(_OPAQUE_KEY.search(key))


def get_mime_type(value: JsonObject) -> str:
    return next((value[key] for key in _MIME_TYPE_KEYS if type(value.get(key)) is str), "")


def get_payload_keys(value: JsonObject) -> list[str]:
    """Return the keys that hold a file's bytes, if `value` describes itself as a file."""
    keys = [key for key in _PAYLOAD_KEYS if type(value.get(key)) in (str, list) and value[key]]
    is_file = keys and (get_mime_type(value) or value.get("type") in _MEDIA_TYPES or "b64_json" in value)
    return [key for key in keys if type(value[key][0]) in (str, int)] if is_file else []


@lru_cache(maxsize=4096)
def is_token_data_key(key: str) -> bool:
    """Return whether `key` holds a text as tokens, whose pieces, bytes, ids and alternatives would reveal a secret."""
    return bool(_TOKEN_DATA_KEY.search(key[-32:]))


def join_tokens(value: Json) -> str:
    """Return the text that the chosen tokens in the log probabilities `value` spell."""
    if type(value) is list:
        return "".join(item if type(item) is str else join_tokens(item) for item in value)
    if type(value) is not dict:
        return ""
    if type(value.get("token")) is str:
        return str(value["token"])
    return "".join(join_tokens(item) for key, item in value.items() if not key.startswith("top"))


def remove_payloads(value: Json, *, tokens: bool, media: bool) -> Json:
    """Return a copy of `value` without its token data if `tokens`, and without its files' bytes if `media`."""
    if type(value) is list:
        return [remove_payloads(item, tokens=tokens, media=media) for item in value]
    if type(value) is not dict:
        return value
    result = {key: remove_payloads(item, tokens=tokens, media=media) for key, item in value.items()}
    if tokens:
        result |= {key: None for key, item in value.items() if type(item) in (dict, list) and is_token_data_key(key)}
    return result | dict.fromkeys(get_payload_keys(value) if media else (), MEDIA_PLACEHOLDER)
