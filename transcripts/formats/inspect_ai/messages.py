"""Inspect's chat messages and their content."""

from transcripts.content.serialization.values import Warn
from transcripts.content.types import (
    Block,
    Json,
    JsonObject,
    Media,
    Message,
    Text,
    Thought,
    ToolCall,
    ToolResult,
)
from transcripts.formats.common.agent_logs import build_notice
from transcripts.formats.common.errors import format_api_error
from transcripts.formats.common.fields import (
    as_list,
    as_object,
    as_string,
    build_media_block,
    get_unknown_fields,
    parse_arguments,
)
from transcripts.formats.common.message_lists import ROLES
from transcripts.formats.common.typed_parts import (
    PartParser,
    build_thought,
    get_type_name,
    parse_result_content,
    parse_text_part,
    parse_typed_part,
    report_malformed_part,
)

_KEYS = frozenset({"id", "role", "content", "source", "model", "tool_calls", "tool_call_id", "function", "error"})
_CALL_KEYS = frozenset({"id", "function", "arguments", "type", "view"})


def parse_message(raw: Json, location: str, warn: Warn) -> Message:
    role = ROLES.get(as_string(as_object(raw).get("role")) or "")
    if role is None:
        warn(location, "The entry is not an Inspect message, so it is shown as JSON.")
        return build_notice(raw)
    blocks = [_parse_result(raw, location, warn)] if role == "tool" else _parse_content(raw, location, warn)
    for index, call in enumerate(as_list(raw.get("tool_calls"))):
        blocks.append(_parse_call(call) or report_malformed_part(call, f"{location}.tool_calls[{index}]", warn))
    return Message(role, blocks, model=as_string(raw.get("model")), extra=get_unknown_fields(raw, _KEYS))


def _parse_content(raw: JsonObject, location: str, warn: Warn) -> list[Block]:
    content = raw.get("content")
    blocks: list[Block] = []
    for index, part in enumerate(content if type(content) is list else [content] if content else []):
        if get_type_name(part) == "tool_use":
            blocks += _parse_server_tool(part)
        else:
            blocks.append(parse_typed_part(part, _PART_PARSERS, f"{location}.content[{index}]", warn))
    return blocks


def _parse_call(raw: Json) -> ToolCall | None:
    if type(name := as_object(raw).get("function")) is not str:
        return None
    return ToolCall(
        as_string(raw.get("id")), raw.get("arguments"), name=name, extra=get_unknown_fields(raw, _CALL_KEYS)
    )


def _parse_result(raw: JsonObject, location: str, warn: Warn) -> Block:
    content = raw.get("content")
    result = parse_result_content(raw.get("tool_call_id"), content, _PART_PARSERS, f"{location}.content", warn)
    result.name = as_string(raw.get("function"))
    if error := format_api_error(raw.get("error") or raw.get("tool_error")):
        result.is_error = True
        if result.parts:
            result.parts.append(Text(error))
        else:
            result.value = f"{error}\n\n{content}" if content else error
    return result


def _parse_server_tool(part: JsonObject) -> list[Block]:
    """Return the call and the result of a tool that the provider ran, which Inspect stores as one part."""
    id, name, error = as_string(part.get("id")), as_string(part.get("name")), part.get("error")
    tool = {"mcp_call": "mcp_server_tool"}.get(kind := as_string(part.get("tool_type")) or "server_tool", kind)
    server, arguments = as_string(part.get("context")), parse_arguments(part.get("arguments"))
    return [
        ToolCall(id, arguments, tool=tool, name=name, server=server),
        ToolResult(id, error or part.get("result"), is_error=bool(error) or None, tool=tool, name=name),
    ]


def _parse_reasoning(part: JsonObject, location: str, warn: Warn) -> Thought:
    if part.get("redacted"):  # `reasoning` is encrypted
        return build_thought(part.get("summary"), part.get("reasoning"))
    return build_thought(part.get("reasoning") or part.get("summary"), part.get("signature"))


def _parse_media(part: JsonObject, location: str, warn: Warn) -> Media | None:
    kind = part["type"]
    if not as_string(part.get(kind)):
        return None
    media = build_media_block(part.get("mime_type"), uri=part[kind], location=location, warn=warn, kind=kind)
    media.name = as_string(part.get("filename")) or None
    return media


_PART_PARSERS: dict[str, PartParser] = {
    "text": parse_text_part,
    "reasoning": _parse_reasoning,
    **dict.fromkeys(("image", "audio", "video", "document"), _parse_media),
}
