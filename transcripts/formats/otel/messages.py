"""Messages in the GenAI conventions: `parts` since version 1.37, and `content` with `tool_calls` before it."""

from transcripts.content.serialization.values import Warn
from transcripts.content.types import Block, Json, JsonObject, Media, Message, Role, Text, ToolCall, ToolResult, Unknown
from transcripts.formats.bedrock import blocks as converse
from transcripts.formats.common.fields import (
    as_list,
    as_object,
    as_objects,
    as_string,
    build_media_block,
    build_user_messages,
    get_media_kind,
    get_unknown_fields,
    parse_arguments,
)
from transcripts.formats.common.message_lists import MESSAGE_PART_PARSERS, ROLES
from transcripts.formats.common.typed_parts import (
    PartParser,
    build_thought,
    get_type_name,
    parse_result_content,
    parse_typed_content,
)
from transcripts.formats.google import parts as gemini
from transcripts.formats.otel.spans import decode_attribute, get_attribute

ELIDED_TEXTS = ("<elided>", "__REDACTED__")  # what ADK and OpenInference write in place of content

_ROLES: dict[str, Role] = {**ROLES, "model": "model"}
_KEYS = frozenset({"role", "parts", "content", "name", "finish_reason", "tool_calls", "tool_call_id", "id", "index"})
_DISTINCTIVE_TYPES = frozenset({"tool_call_response", "server_tool_call", "server_tool_call_response", "blob", "uri"})


def is_message(raw: Json) -> bool:
    """The AI SDK's messages also have typed `parts`, but their text is under `text`."""
    if type(raw) is not dict or type(parts := raw.get("parts")) is not list or "role" not in raw:
        return False
    return any(_is_distinctive_part(part) for part in parts)


def _is_distinctive_part(part: Json) -> bool:
    name = get_type_name(part)
    if name in ("text", "reasoning", "thinking"):
        return "content" in part
    return name in _DISTINCTIVE_TYPES or (name == "tool_call" and "name" in part)


def parse_message(raw: Json, location: str, warn: Warn) -> list[Message]:
    if type(raw) is not dict:
        return [Message("user", parse_parts(raw, location, warn))]
    if _is_gemini_content(raw):
        return [gemini.parse_content(raw, location, warn)]
    role_name = as_string(raw.get("role")) or "user"
    if _is_gemini_content(raw.get("content")):  # ADK's message events
        message = gemini.parse_content(raw["content"], location, warn)
        message.role = "system" if role_name == "system" else message.role
        message.finish_reason = as_string(raw.get("finish_reason"))
        return [message]
    role, author = _ROLES.get(role_name.lower()), as_string(raw.get("name"))
    extra = None if raw.keys() <= _KEYS else get_unknown_fields(raw, _KEYS)
    blocks = _parse_blocks(raw, role == "tool", location, warn)
    if role and role in ("model", "system"):
        return [Message(role, blocks, author, finish_reason=as_string(raw.get("finish_reason")) or None, extra=extra)]
    author = None if role == "tool" else author if role else role_name
    return build_user_messages(blocks, author=author, extra=extra) if blocks or role == "user" else []


def parse_parts(raw: Json, location: str, warn: Warn) -> list[Block]:
    """A text part whose content was not recorded gives no block."""
    blocks = parse_typed_content(raw, _PART_PARSERS, location, warn)
    return [block for block in blocks if type(block) is not Text or (block.text and block.text not in ELIDED_TEXTS)]


def _is_gemini_content(raw: Json) -> bool:
    parts = raw.get("parts") if type(raw) is dict else None
    return type(parts) is list and bool(parts) and gemini.is_part(parts[0])


def _parse_blocks(raw: JsonObject, is_result: bool, location: str, warn: Warn) -> list[Block]:
    if "parts" in raw:
        return parse_parts(raw["parts"], f"{location}.parts", warn)
    content, call_id = raw.get("content"), raw.get("tool_call_id") or raw.get("id")
    # Strands and OpenLLMetry encode a provider's list of blocks as a string.
    members = as_list(decode_attribute(content)) if type(content) is str and content.startswith("[") else []
    if members and all(map(converse.is_block, members)) and (not is_result or "toolResult" in members[0]):
        return converse.parse_blocks(members, f"{location}.content", warn)
    if members and all(get_type_name(member) in _PART_PARSERS for member in members):
        content = members
    if is_result or "tool_call_id" in raw:
        result = parse_result_content(call_id, content, _PART_PARSERS, location, warn)
        result.name = as_string(raw.get("name"))
        return [result]
    calls = [
        _build_call(call | as_object(call.get("function")))
        for call in as_objects(decode_attribute(raw.get("tool_calls")))
    ]
    if calls and content in ("null", "None"):  # OpenLLMetry's spelling of no content
        return [*calls]
    blocks = parse_parts(content, f"{location}.content", warn)
    return [*(block for block in blocks if not (calls and type(block) is ToolCall)), *calls]


def _build_call(part: JsonObject) -> ToolCall:
    call = ToolCall(as_string(part.get("id")) or None, parse_arguments(part.get("arguments")))
    call.name, call.signature = as_string(part.get("name")), as_string(part.get("reasoning_signature"))
    if part.get("builtin") is True:
        call.tool = call.name or "server_tool"
    return call


def _parse_text(part: JsonObject, location: str, warn: Warn) -> Block | None:
    text = part.get("content", part.get("text", ""))
    return Text(text) if type(text) is str else None


def _parse_reasoning(part: JsonObject, location: str, warn: Warn) -> Block:
    return build_thought(get_attribute(part, "content", "text", "thinking"), part.get("signature"))


def _parse_result(part: JsonObject, location: str, warn: Warn) -> Block:
    value = get_attribute(part, "response", "result")
    result = ToolResult(as_string(part.get("id")) or None, value, name=as_string(part.get("name")))
    if part.get("builtin") is True:
        result.tool = result.name or "server_tool"
    return result


def _parse_server_tool(part: JsonObject, location: str, warn: Warn) -> Block:
    payload, call_id, name = part.get(part["type"]), as_string(part.get("id")), as_string(part.get("name"))
    tool = get_type_name(payload).removesuffix("_response") or name or "server_tool"
    if part["type"] == "server_tool_call":
        return ToolCall(call_id, payload, tool=tool, name=name)
    return ToolResult(call_id, payload, tool=tool)


def _parse_media(part: JsonObject, location: str, warn: Warn) -> Media:
    kind = get_media_kind(as_string(part.get("modality")) or part["type"].removesuffix("-url"))
    mime_type, uri = get_attribute(part, "mime_type", "media_type"), get_attribute(part, "uri", "url", "file_id")
    return build_media_block(mime_type, data=part.get("content"), uri=uri, location=location, warn=warn, kind=kind)


def _parse_file(part: JsonObject, location: str, warn: Warn) -> Block | None:
    """Chat Completions has a part of the same type."""
    return (MESSAGE_PART_PARSERS["file"] if "file" in part else _parse_media)(part, location, warn) or Unknown(part)


_MEDIA_TYPES = ("blob", "uri", "binary", "image-url", "audio-url", "video-url", "document-url")
_PART_PARSERS: dict[str, PartParser] = {
    **MESSAGE_PART_PARSERS,
    **dict.fromkeys(_MEDIA_TYPES, _parse_media),
    **dict.fromkeys(("reasoning", "thinking"), _parse_reasoning),
    **dict.fromkeys(("server_tool_call", "server_tool_call_response"), _parse_server_tool),
    "text": _parse_text,
    "file": _parse_file,
    "tool_call": lambda part, location, warn: _build_call(part),
    "tool_call_response": _parse_result,
}
