"""The request and error bodies of OpenAI's and Anthropic's APIs, which differ mostly in the names of their keys."""

import re

from transcripts.content.serialization.values import Warn
from transcripts.content.types import Json, JsonObject, Message, Request, Tool, Transcript
from transcripts.formats.base import ParsedFragment, Record
from transcripts.formats.common import message_lists
from transcripts.formats.common.errors import format_api_error
from transcripts.formats.common.fields import (
    as_count,
    as_list,
    as_object,
    as_objects,
    as_string,
    get_unknown_fields,
    join_location,
)
from transcripts.formats.common.tool_changes import iter_added_tools
from transcripts.formats.common.typed_parts import get_type_name, parse_typed_content
from transcripts.formats.openai.items import is_item

_REQUEST_KEYS = frozenset({"model", "tools", "functions", "system", "instructions", "previous_response_id", "title"})
_TOKEN_LIMIT_KEYS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_TOOL_KEYS = frozenset({"type", "name", "description", "parameters", "input_schema"})
# Tools that the provider defines and the client runs. Their types end in a version or `_use_preview`.
_CLIENT_TOOLS = ("bash", "text_editor", "computer", "memory", "shell", "local_shell", "apply_patch", "wait")
_VERSION_SUFFIX = re.compile(r"(?:_preview)?(?:_\d{1,8}){0,3}\Z")
_TOOL_KINDS = {"code_interpreter": "code_execution", "mcp": "mcp_server_tool", "mcp_toolset": "mcp_server_tool"}


def get_body_ids(body: JsonObject) -> list[str]:
    return [body["id"]] if as_string(body.get("id")) else []


def detect_messages_format(body: Json) -> str | None:
    """Return the format name of a body with `messages`, or None if no message belongs to these APIs."""
    messages = as_list(as_object(body).get("messages"))
    if not any(message_lists.is_message(raw) or is_item(raw) for raw in messages):
        return None
    if "anthropic_version" in body:
        return "anthropic"
    is_claude = "system" in body or (as_string(body.get("model")) or "").startswith("claude")
    has_schemas = any("input_schema" in tool for tool in as_objects(body.get("tools")))
    return message_lists.detect_dialect(messages) or ("anthropic" if is_claude or has_schemas else "openai-chat")


def parse_request_body(format: str, key: str, record: Record, warn: Warn) -> ParsedFragment:
    """Parse a body whose history is under `key`: a request, or a whole conversation saved in that shape."""
    body, location = record.value, record.location
    history = [{"role": "user", "content": body[key]}] if type(body[key]) is str else as_list(body[key])
    system_messages = parse_system_prompt(body, location, warn)
    transcript = Transcript(
        format,
        system_messages + message_lists.parse_message_list(history, join_location(location, key), warn),
        title=as_string(body.get("title")) or "",
        model=as_string(body.get("model")),
        tools=parse_tool_definitions(body.get("tools") or body.get("functions")),
        parent_id=as_string(body.get("previous_response_id")),
        is_fragment=bool(body.get("conversation")) and key == "input",
        metadata=get_unknown_fields(body, _REQUEST_KEYS | {key}) or {},
    )
    is_request = _is_request(body, transcript.messages)
    if transcript.tools or (is_request and "model" in body):  # otherwise the initial declarations may be missing
        transcript.tools += parse_added_tools(history)
    if not is_request:
        return ParsedFragment(transcript)
    if transcript.messages:
        transcript.messages[-1].request = _build_request(body, transcript)
    return ParsedFragment(transcript, "request")


def parse_system_prompt(body: JsonObject, location: str, warn: Warn) -> list[Message]:
    key = "system" if "system" in body else "instructions"
    if any(map(message_lists.is_message, as_list(body.get(key)))):
        return message_lists.parse_message_list(body[key], join_location(location, key), warn)
    blocks = parse_typed_content(body.get(key), message_lists.MESSAGE_PART_PARSERS, join_location(location, key), warn)
    return [Message("system", blocks)] if blocks else []


def _is_request(body: JsonObject, messages: list[Message]) -> bool:
    """Fine-tuning and benchmark records lack `model` or end on its response. A prefilled request has a token limit."""
    if all(message.role != "model" for message in messages) or any(key in body for key in _TOKEN_LIMIT_KEYS):
        return True
    return ("model" in body or "input" in body) and messages[-1].role != "model"


def _build_request(body: JsonObject, transcript: Transcript) -> Request:
    names = [tool.name for tool in transcript.tools if tool.name and tool.kind == "function"]
    return Request(
        stateless=not (transcript.parent_id or transcript.is_fragment),
        tool_names=names if transcript.tools else None,
        allowed_tools=_get_allowed_tools(as_object(body.get("tool_choice"))),
        has_system=any(message.role == "system" and not message.mark for message in transcript.messages),
        is_agent="prompt" in body,  # a stored prompt declares its own tools
        max_output_tokens=next(filter(None, (as_count(body.get(key)) for key in _TOKEN_LIMIT_KEYS)), None),
    )


def _get_allowed_tools(choice: JsonObject) -> list[str] | None:
    tools = as_objects(_unwrap_typed_object(choice).get("tools")) or [choice]
    return [name for tool in tools if (name := as_string(_unwrap_typed_object(tool).get("name")))] or None


def _unwrap_typed_object(raw: JsonObject) -> JsonObject:
    """Chat Completions nests an object's fields under its type name."""
    return as_object(raw.get(get_type_name(raw) or "function")) or raw


def parse_tool_definitions(raw: Json) -> list[Tool]:
    members = (member for tool in as_objects(raw) for member in _get_tool_members(tool))
    return [_parse_tool(get_type_name(member), _unwrap_typed_object(member)) for member in members]


def parse_added_tools(history: list[Json]) -> list[Tool]:
    """Return the tools that `history` declares. They stay available to the requests that continue it."""
    tools = parse_tool_definitions(list(iter_added_tools(history)))
    for tool in tools:
        tool.extra = (tool.extra or {}) | {"addedInHistory": True}
    return tools


def _get_tool_members(tool: JsonObject) -> list[JsonObject]:
    name = get_type_name(tool)
    if name == "video_read" and tool.get("execution") == "client":
        return [tool | {"type": "function", "name": member} for member in ("video_read", "video_metadata")]
    return as_objects(tool.get("tools")) if name == "namespace" else [tool]


def _parse_tool(type_name: str, raw: JsonObject) -> Tool:
    name = as_string(raw.get("name"))
    if type_name in ("", "function", "custom"):
        kind = "function"
    elif type_name.startswith(_CLIENT_TOOLS) and "_toolset" not in type_name:  # a toolset does not list its functions
        kind, name = "function", name or type_name.removesuffix("_use_preview")
    else:
        kind = _TOOL_KINDS.get(type_name) or _VERSION_SUFFIX.sub("", type_name)
    schema = raw.get("parameters", raw.get("input_schema"))
    return Tool(kind, name, as_string(raw.get("description")), schema, get_unknown_fields(raw, _TOOL_KEYS))


def parse_error_body(format: str, record: Record, warn: Warn) -> ParsedFragment:
    error, metadata = format_api_error(record.value["error"]), get_unknown_fields(record.value, {"type", "error"}) or {}
    return ParsedFragment(Transcript(format, status="failed", error=error, metadata=metadata), "response")
