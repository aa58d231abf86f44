"""LangChain's content blocks. A message has either these or its provider's own blocks."""

from transcripts.content.serialization.values import Warn
from transcripts.content.types import Blob, Block, JsonObject, Media, MediaKind, Text, Thought, ToolCall, ToolResult
from transcripts.formats.anthropic.blocks import merge_cited_text
from transcripts.formats.common.fields import (
    as_list,
    as_object,
    as_objects,
    as_string,
    build_media_block,
    get_unknown_fields,
    parse_arguments,
)
from transcripts.formats.common.message_lists import MESSAGE_PART_PARSERS
from transcripts.formats.common.typed_parts import (
    PartParser,
    build_thought,
    get_type_name,
    parse_typed_part,
    report_malformed_part,
)
from transcripts.formats.openai import chat_fields, items
from transcripts.formats.openai.parts import parse_annotations

_CALL_TYPES = frozenset(
    {"tool_call", "tool_call_chunk", "invalid_tool_call", "tool_use", "function_call", "custom_tool_call"}
)
_CALL_KEYS = frozenset({"type", "id", "name", "args"})
_MEDIA_KINDS: dict[str, MediaKind] = {"image": "image", "audio": "audio", "video": "video"}
_SIGNATURES_KEY = "__gemini_function_call_thought_signatures__"


def parse_response_blocks(raw: JsonObject, location: str, warn: Warn) -> list[Block]:
    """Return the blocks of an `AIMessage`, which can repeat a call in `content`, `tool_calls` and its kwargs."""
    kwargs, content = as_object(raw.get("additional_kwargs")), raw.get("content")
    calls = _parse_calls(raw, as_object(kwargs.get(_SIGNATURES_KEY)), location, warn)
    blocks: list[Block] = []
    for index, part in enumerate(content if type(content) is list else [content] if content else []):
        if not (calls and get_type_name(part) in _CALL_TYPES):
            blocks += _parse_response_part(part, f"{location}.content[{index}]", warn)
    if kwargs:
        fields = get_unknown_fields(kwargs, ("tool_calls", "function_call") if calls else ()) or {}
        if any(type(block) is Thought for block in blocks):
            fields.pop("reasoning_content", None)
        blocks = chat_fields.parse_assistant_fields(blocks, fields, f"{location}.additional_kwargs", warn)
    return merge_cited_text(blocks) + calls


def _parse_response_part(part: JsonObject, location: str, warn: Warn) -> list[Block]:
    name = get_type_name(part)
    if name == "non_standard" and type(part.get("value")) is dict:
        return _parse_response_part(part["value"], location, warn)
    if name not in PART_PARSERS and items.is_item(part):
        return items.parse_item(part, location, warn)
    return [parse_typed_part(part, PART_PARSERS, location, warn)]


def _parse_calls(raw: JsonObject, signatures: JsonObject, location: str, warn: Warn) -> list[Block]:
    blocks: list[Block] = []
    for key in ("tool_calls", "invalid_tool_calls"):
        for index, item in enumerate(as_list(raw.get(key))):
            call = _parse_call(as_object(item), location, warn)
            if call and call.id in signatures:
                call.signature = as_string(signatures[call.id])
            blocks.append(call or report_malformed_part(item, f"{location}.{key}[{index}]", warn))
    return blocks


def _parse_call(part: JsonObject, location: str, warn: Warn) -> ToolCall | None:
    if "args" not in part and "name" not in part:
        return None
    id, name, extra = as_string(part.get("id")), as_string(part.get("name")), get_unknown_fields(part, _CALL_KEYS)
    call = ToolCall(id, parse_arguments(part.get("args")), name=name, extra=extra)
    if get_type_name(part) == "server_tool_call":
        call.tool = "server_tool"
    return call


def _parse_server_result(part: JsonObject, location: str, warn: Warn) -> ToolResult:
    extra = get_unknown_fields(part, {"type", "tool_call_id", "output", "status"})
    call_id, is_error = as_string(part.get("tool_call_id")), part.get("status") == "error"
    return ToolResult(call_id, part.get("output"), is_error=is_error, tool="server_tool", extra=extra)


def _parse_text(part: JsonObject, location: str, warn: Warn) -> Block | None:
    text = MESSAGE_PART_PARSERS["text"](part, location, warn)
    if type(text) is Text and text.extra:
        text.signature = as_string(as_object(part.get("extras")).get("signature"))
        if annotations := as_objects(text.extra.pop("annotations", None)):
            text.annotations += parse_annotations(text.text, list(map(_convert_citation, annotations)))
    return text


def _convert_citation(raw: JsonObject) -> JsonObject:
    """Return a standard citation in OpenAI's spelling, which differs only in `type`."""
    return raw | {"type": "url_citation" if raw.get("url") else "source"} if raw.get("type") == "citation" else raw


def _parse_reasoning(part: JsonObject, location: str, warn: Warn) -> Thought:
    """Parse the standard block, OpenAI's item with a `summary`, or Bedrock's `reasoning_content`."""
    body = as_object(part.get("reasoning_content")) or part
    extras = as_object(part.get("extras"))
    signature = body.get("signature") or part.get("encrypted_content") or extras.get("signature")
    thought = build_thought(body.get("reasoning") or body.get("text"), signature or extras.get("encrypted_content"))
    for item in as_objects(part.get("summary")) + as_objects(part.get("content")):
        thought.summary += build_thought(item.get("text")).summary
    return thought


def _parse_media(part: JsonObject, location: str, warn: Warn) -> Block | None:
    name = part["type"]
    if name in MESSAGE_PART_PARSERS and ("source" in part or "file" in part):
        return MESSAGE_PART_PARSERS[name](part, location, warn)
    data = part.get("base64") or part.get("data")
    uri = part.get("url") or part.get("file_id") or part.get("file_uri") or (None if data else part.get("id"))
    mime, kind = part.get("mime_type") or part.get("mimeType"), _MEDIA_KINDS.get(name, "document")
    if type(part.get("text")) is str:
        media = Media("document", "text/plain", Blob.from_bytes(part["text"].encode(errors="replace")))
    elif data or uri:
        media = build_media_block(mime, data=data, uri=uri, location=location, warn=warn, kind=kind)
    else:
        return None
    media.name = as_string(part.get("title") or part.get("filename") or as_object(part.get("extras")).get("filename"))
    return media


PART_PARSERS: dict[str, PartParser] = {
    **MESSAGE_PART_PARSERS,
    "text": _parse_text,
    "reasoning": _parse_reasoning,
    "reasoning_content": _parse_reasoning,
    "server_tool_result": _parse_server_result,
    **dict.fromkeys(("tool_call", "invalid_tool_call", "server_tool_call"), _parse_call),
    **dict.fromkeys(("image", "audio", "video", "file", "text-plain", "media"), _parse_media),
}
