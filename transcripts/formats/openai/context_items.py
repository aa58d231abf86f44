"""The items of the Responses API and of Codex that add to the model's context without being a message or a call."""

from collections.abc import Callable

from transcripts.content.serialization.values import Warn
from transcripts.content.text import format_json
from transcripts.content.types import JsonObject, Message, Text
from transcripts.formats.common.fields import as_objects, as_string, get_unknown_fields, join_location
from transcripts.formats.common.tool_changes import describe_tool_change
from transcripts.formats.common.typed_parts import parse_typed_content
from transcripts.formats.openai.parts import PART_PARSERS


def _parse_additional_tools(item: JsonObject, location: str, warn: Warn) -> Message:
    fields = get_unknown_fields(item, {"id"}) or {}
    return Message("system", [describe_tool_change("added", as_objects(item.get("tools")), fields)], mark="context")


def _parse_setting(item: JsonObject, location: str, warn: Warn) -> Message:
    fields = get_unknown_fields(item, {"type", "id"}) or {}
    lines = (f"{key}: {as_string(value) or format_json(value)}" for key, value in fields.items() if key != "tools")
    # Tool definitions stay in `extra`, where credentials are masked.
    text = Text("\n".join(lines) or "The tools changed.", extra={"tools": item["tools"]} if "tools" in fields else None)
    return Message("system", [text], author=item["type"].replace("_", " "), mark="context")


def parse_agent_message(item: JsonObject, location: str, warn: Warn) -> Message:
    """Parse a message from one agent to another."""
    blocks = parse_typed_content(item.get("content"), PART_PARSERS, join_location(location, "content"), warn)
    extra = get_unknown_fields(item, {"type", "id", "author", "content"})
    return Message("user", blocks, as_string(item.get("author")), mark="context", extra=extra)


CONTEXT_ITEM_PARSERS: dict[str, Callable[[JsonObject, str, Warn], Message]] = {
    "additional_tools": _parse_additional_tools,
    "agent_message": parse_agent_message,
    **dict.fromkeys(("configuration_update", "current_time_reminder", "reasoning_deadline"), _parse_setting),
}
