"""Parses a request's tool declarations and generation settings."""

from transcripts.content.serialization.structs import unwrap_value
from transcripts.content.serialization.values import to_snake_case
from transcripts.content.types import Json, JsonObject, Request, Tool
from transcripts.formats.common.fields import (
    as_count,
    as_list,
    as_object,
    as_objects,
    as_string,
    get_field,
    get_unknown_fields,
)
from transcripts.formats.google.interactions.blocks import unwrap_unknown

_TOOL_KEYS = ("type", "name", "description", "parameters")


def parse_tools(items: list[Json]) -> list[Tool]:
    return [_parse_tool(raw) for raw in as_objects([unwrap_unknown(item) for item in items])]


def _parse_tool(raw: JsonObject) -> Tool:
    kind, parameters = as_string(raw.get("type")), raw.get("parameters")
    if kind is None and (member := _find_oneof_member(raw)):
        kind, raw = to_snake_case(member), (get_unknown_fields(raw, (member,)) or {}) | raw[member]
        parameters = unwrap_value(raw.get("parameters"))
    return Tool(
        "mcp_server_tool" if kind == "mcp_server" else kind or "function",
        as_string(raw.get("name")),
        as_string(raw.get("description")),
        parameters,
        get_unknown_fields(raw, _TOOL_KEYS),
    )


def _find_oneof_member(raw: JsonObject) -> str | None:
    """Return the key that names a tool's kind in the oneof dialect, or None."""
    return next((key for key, body in raw.items() if type(body) is dict and key not in _TOOL_KEYS), None)


def parse_request(raw: JsonObject, tools: list[Tool]) -> Request:
    config = get_field(raw, "generationConfig")
    choice = get_field(config, "toolChoice") or get_field(config, "toolChoiceConfig")
    allowed = as_list(as_object(get_field(choice, "allowedTools")).get("tools"))
    return Request(
        stateless=not get_field(raw, "previousInteractionId"),
        tool_names=[tool.name for tool in tools if tool.kind == "function" and tool.name] if tools else None,
        allowed_tools=[name for name in allowed if type(name) is str] or None,
        has_system=bool(get_field(raw, "systemInstruction")),
        is_agent=bool(raw.get("agent")),
        max_output_tokens=as_count(get_field(config, "maxOutputTokens")),
    )
