"""The parts of pydantic-ai's requests and responses."""

from transcripts.content.serialization.values import Warn
from transcripts.content.text import format_json
from transcripts.content.timestamps import parse_time
from transcripts.content.types import (
    Annotation,
    Block,
    Json,
    JsonObject,
    MediaKind,
    Message,
    Text,
    ToolCall,
    ToolResult,
    Unknown,
)
from transcripts.formats.common.agent_logs import build_notice
from transcripts.formats.common.fields import (
    as_count,
    as_list,
    as_object,
    as_objects,
    as_string,
    build_media_block,
    convert_to_byte_offsets,
    parse_arguments,
)
from transcripts.formats.common.typed_parts import build_thought, report_malformed_part

_KEYS = frozenset({"part_kind", "content", "timestamp", "tool_name", "tool_call_id", "args", "signature", "citations"})
_MEDIA_KINDS: dict[str | None, MediaKind] = {
    "image-url": "image",
    "audio-url": "audio",
    "video-url": "video",
    **dict.fromkeys(("document-url", "binary", "uploaded-file"), "document"),
}
_FAILED_OUTCOMES = ("failed", "denied", "interrupted", "retried")


def parse_request_part(raw: Json, location: str, warn: Warn) -> Message:
    """Return a message for one part, since each part has its own role and time."""
    part = as_object(raw)
    kind, content, time = part.get("part_kind"), part.get("content"), parse_time(part.get("timestamp"))
    if kind == "tool-return" or (kind == "retry-prompt" and part.get("tool_name")):
        return Message("tool", [_parse_result(part, location, warn)], time=time)
    if kind in ("retry-prompt", "retry-feedback"):  # the output failed validation
        text = content if type(content) is str else format_json(content)
        return Message("user", [Text(text, extra={"part_kind": kind})], time=time, mark="context")
    if kind == "speech":
        return Message("user", [_parse_speech(part, location, warn)])
    if content is None:
        return build_notice(raw, time)
    blocks, extra = _parse_content(content, location, warn), _get_extra(part)
    if kind == "user-prompt":
        return Message("user", blocks, time=time, extra=extra)
    return Message("system", blocks, time=time, mark=None if kind == "system-prompt" else "context", extra=extra)


def parse_response_part(raw: Json, location: str, warn: Warn) -> Block:
    part = as_object(raw)
    content = part.get("content")
    block: Text | ToolCall
    match part.get("part_kind"):
        case "text" | "compaction" if type(content) is str:
            block = Text(content, _parse_citations(content, part["citations"]) if part.get("citations") else [])
        case "tool-call" | "builtin-tool-call" as kind if type(name := part.get("tool_name")) is str:
            block = ToolCall(as_string(part.get("tool_call_id")), parse_arguments(part.get("args")), name=name)
            block.tool = "function" if kind == "tool-call" else name or "server_tool"
        case "thinking":
            return build_thought(content, part.get("signature"))
        case "builtin-tool-return":
            result = _parse_result(part, location, warn)
            result.tool = result.name or "server_tool"
            return result
        case "file":
            return _parse_item(content, location, warn)
        case "speech":
            return _parse_speech(part, location, warn)
        case "text" | "tool-call" | "builtin-tool-call" | None:
            return report_malformed_part(raw, location, warn)
        case _:
            return Unknown(raw)
    block.signature = as_string(as_object(part.get("provider_details")).get("thought_signature"))
    block.extra = _get_extra(part)
    return block


def _get_extra(part: JsonObject) -> JsonObject | None:
    return {key: value for key, value in part.items() if value and key not in _KEYS} or None


def _parse_result(part: JsonObject, location: str, warn: Warn) -> ToolResult:
    content = part.get("content")
    result = ToolResult(as_string(part.get("tool_call_id")), name=as_string(part.get("tool_name")))
    result.is_error = part["part_kind"] == "retry-prompt" or part.get("outcome") in _FAILED_OUTCOMES or None
    result.extra = _get_extra(part)
    if type(content) is not str and any(map(_is_media, as_list(content) or [content])):
        result.parts = _parse_content(content, location, warn)
    else:
        result.value = content
    return result


def _is_media(item: Json) -> bool:
    return type(item) is dict and as_string(item.get("kind")) in _MEDIA_KINDS and "media_type" in item


def _parse_content(content: Json, location: str, warn: Warn) -> list[Block]:
    items = content if type(content) is list else [content]
    return [_parse_item(item, location, warn) for item in items if as_object(item).get("kind") != "cache-point"]


def _parse_item(raw: Json, location: str, warn: Warn) -> Block:
    if type(raw) is str:
        return Text(raw)
    item = as_object(raw)
    if kind := _MEDIA_KINDS.get(as_string(item.get("kind"))):
        mime, data, uri = item.get("media_type"), item.get("data"), item.get("url") or item.get("file_id")
        return build_media_block(mime, data=data, uri=uri, location=location, warn=warn, kind=kind)
    is_text = item.get("kind") in ("text-content", "structured-content") and type(item.get("content")) is str
    return Text(item["content"]) if is_text else Unknown(raw)


def _parse_speech(part: JsonObject, location: str, warn: Warn) -> Block:
    if text := as_string(part.get("transcript")):
        return Text(text, extra=_get_extra(part))
    return _parse_item(part.get("audio") or part, location, warn)


def _parse_citations(text: str, raw: Json) -> list[Annotation]:
    annotations = [
        _parse_source(source, as_object(citation.get("anchor")))
        for citation in as_objects(raw)
        for source in as_objects(citation.get("sources"))
    ]
    return convert_to_byte_offsets(text, annotations)


def _parse_source(source: JsonObject, anchor: JsonObject) -> Annotation:
    is_web = source.get("kind") == "web"
    names = {"url": "url", "title": "title"} if is_web else {"title": "fileName", "document_id": "source"}
    fields = {name: source[key] for key, name in names.items() if as_string(source.get(key))}
    return Annotation("url" if is_web else "file", as_count(anchor.get("start")), as_count(anchor.get("end")), fields)
