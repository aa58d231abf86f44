"""Converse's content blocks, each an object with one key that names its type."""

import mimetypes
from collections.abc import Callable

from transcripts.content.serialization.values import Warn
from transcripts.content.types import (
    Annotation,
    Blob,
    Block,
    Json,
    JsonObject,
    Media,
    MediaKind,
    Text,
    Thought,
    ToolCall,
    ToolResult,
    Unknown,
)
from transcripts.formats.common.byte_arrays import encode_byte_array
from transcripts.formats.common.fields import (
    as_list,
    as_object,
    as_objects,
    as_string,
    build_media_block,
    encode_utf8,
    get_unknown_fields,
    parse_arguments,
)
from transcripts.formats.common.typed_parts import build_thought, report_malformed_part

_MEDIA_KINDS: tuple[MediaKind, ...] = ("image", "document", "video", "audio")
_MIME_TYPES = mimetypes.MimeTypes()  # Python's own table, which does not depend on the host


def is_block(raw: Json) -> bool:
    """Whether `raw` is a Converse block. Gemini's union has some of the same keys, with other fields."""
    if type(raw) is not dict or len(raw) != 1:
        return False
    ((key, body),) = raw.items()
    if key == "text":
        return type(body) is str
    if key == "toolResult" or key in _MEDIA_KINDS:
        return not as_object(body).keys().isdisjoint(("toolUseId", "source"))
    return key in _PARSERS


def parse_blocks(content: Json, location: str, warn: Warn) -> list[Block]:
    """Parse `content`, without cache points, which are request settings."""
    items = content if type(content) is list else [content] if content else []
    return [
        _parse_block(raw, f"{location}[{index}]", warn)
        for index, raw in enumerate(items)
        if type(raw) is not dict or "cachePoint" not in raw
    ]


def _parse_block(raw: Json, location: str, warn: Warn) -> Block:
    if type(raw) is str:
        return Text(raw)
    for key, body in as_object(raw).items():
        if key == "text" and type(body) is str:
            return Text(body)
        if type(body) is dict and key in _MEDIA_KINDS:
            return _parse_media(key, body, location, warn) or report_malformed_part(raw, location, warn)
        if type(body) is dict and key in _PARSERS:
            return _PARSERS[key](body, location, warn) or report_malformed_part(raw, location, warn)
    return Unknown(raw)


def _parse_call(body: JsonObject, location: str, warn: Warn) -> ToolCall | None:
    if type(name := body.get("name")) is not str:
        return None
    tool = "server_tool" if body.get("type") == "server_tool_use" else "function"
    extra = get_unknown_fields(body, {"toolUseId", "name", "input", "type"})
    arguments = parse_arguments(body.get("input"))
    return ToolCall(as_string(body.get("toolUseId")), arguments, name=name, tool=tool, extra=extra)


def _parse_result(body: JsonObject, location: str, warn: Warn) -> ToolResult:
    result = ToolResult(as_string(body.get("toolUseId")), is_error=body.get("status") == "error" or None)
    result.extra = get_unknown_fields(body, {"toolUseId", "content", "status"})
    match body.get("content"):
        case [{"json": value}] | [{"text": str() as value}]:
            result.value = value
        case content:
            result.parts = parse_blocks(content, f"{location}.toolResult.content", warn)
    return result


def _parse_reasoning(body: JsonObject, location: str, warn: Warn) -> Thought:
    reasoning = as_object(body.get("reasoningText"))
    signature = reasoning.get("signature") or encode_byte_array(body.get("redactedContent"))
    return build_thought(reasoning.get("text"), signature)


def _parse_media(kind: MediaKind, body: JsonObject, location: str, warn: Warn) -> Media | None:
    source = as_object(body.get("source"))
    data, uri = encode_byte_array(source.get("bytes")), as_object(source.get("s3Location")).get("uri")
    extension = as_string(body.get("format"))
    mime = (
        _MIME_TYPES.types_map[True].get(f".{extension}") if kind == "document" else extension and f"{kind}/{extension}"
    )
    if text := as_string(source.get("text")) or _join_texts(source.get("content"), "\n\n"):
        media = Media(kind, "text/plain", Blob.from_bytes(text.encode(errors="replace")))
    elif data or uri:
        media = build_media_block(mime, data=data, uri=uri, location=location, warn=warn, kind=kind)
    else:
        return None
    media.name = as_string(body.get("name"))
    return media


def _join_texts(items: Json, separator: str = "") -> str:
    return separator.join(as_string(item.get("text")) or "" for item in as_objects(items))


def _parse_guarded_content(body: JsonObject, location: str, warn: Warn) -> Block:
    text = as_string(as_object(body.get("text")).get("text"))
    return _parse_block(body, location, warn) if text is None else Text(text, extra={"guardContent": True})


def _parse_cited_text(body: JsonObject, location: str, warn: Warn) -> Text:
    text = _join_texts(body.get("content"))
    byte_length = len(encode_utf8(text))
    return Text(text, [_parse_citation(raw, byte_length) for raw in as_objects(body.get("citations"))])


def _parse_search_result(body: JsonObject, location: str, warn: Warn) -> Text:
    text = _join_texts(as_list(body.get("content")), "\n\n")
    return Text(text, [_parse_citation(get_unknown_fields(body, {"content"}) or {}, len(encode_utf8(text)))])


def _parse_citation(raw: JsonObject, byte_length: int) -> Annotation:
    url = as_object(as_object(raw.get("location")).get("web")).get("url")
    values = {"url": url, "title": raw.get("title"), "source": raw.get("source")}
    fields = {name: value for name, value in values.items() if as_string(value)}
    return Annotation("url" if "url" in fields else "source", 0, byte_length, fields, get_unknown_fields(raw, fields))


_PARSERS: dict[str, Callable[[JsonObject, str, Warn], Block | None]] = {
    "toolUse": _parse_call,
    "toolResult": _parse_result,
    "reasoningContent": _parse_reasoning,
    "guardContent": _parse_guarded_content,
    "citationsContent": _parse_cited_text,
    "searchResult": _parse_search_result,
}
