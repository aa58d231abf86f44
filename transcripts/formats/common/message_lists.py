"""Parses the message lists of OpenAI's and Anthropic's APIs.

Plain text messages are valid in all three APIs, and gateways mix their fields, so one parser accepts them all.
"""

from collections.abc import Iterable
from datetime import datetime

from transcripts.content.serialization.values import Warn
from transcripts.content.timestamps import parse_time
from transcripts.content.types import Block, Json, JsonObject, Message, Role, ToolCall, ToolResult, Transcript, Unknown
from transcripts.formats.anthropic import blocks as anthropic
from transcripts.formats.anthropic.usage import parse_usage
from transcripts.formats.base import ParsedFragment, Record
from transcripts.formats.common.fields import (
    as_list,
    as_string,
    build_user_messages,
    get_unknown_fields,
    join_location,
)
from transcripts.formats.common.typed_parts import get_type_name, parse_result_content, parse_typed_content
from transcripts.formats.openai import chat_fields, items, parts
from transcripts.formats.openai.context_items import CONTEXT_ITEM_PARSERS

MESSAGE_PART_PARSERS = parts.PART_PARSERS | anthropic.PART_PARSERS
ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "model",
    "ai": "model",
    "tool": "tool",
    "function": "tool",
}

_KEYS = chat_fields.KEYS | {"type", "role", "content", "name", "tool_call_id", "timestamp", "id", "status"}
_CHAT_PARTS = frozenset({"image_url", "file", "input_audio"})
_RESPONSES_PARTS = frozenset({"input_text", "output_text", "input_image", "input_file"})
_ANTHROPIC_PARTS = anthropic.PART_PARSERS.keys() - {"text", "thinking"}


def is_message(raw: Json) -> bool:
    if type(raw) is not dict or as_string(raw.get("role")) not in ROLES:
        return False
    return "parts" not in raw and ("content" in raw or len(raw) == 1 or not chat_fields.KEYS.isdisjoint(raw))


def detect_dialect(messages: Iterable[Json]) -> str | None:
    """Return the format name of the first message with vendor-specific fields, or None if all are plain text."""
    for raw in messages:
        if items.is_item(raw):
            return "openai-responses"
        if type(raw) is dict:
            if raw.get("tool_calls") or raw.get("role") in ("tool", "function"):
                return "openai-chat"
            if dialect := next(filter(None, map(_detect_part_dialect, as_list(raw.get("content")))), None):
                return dialect
    return None


def _detect_part_dialect(part: Json) -> str | None:
    name = get_type_name(part)
    if name in _ANTHROPIC_PARTS or (name == "thinking" and type(part.get("thinking")) is str):
        return "anthropic"
    return "openai-chat" if name in _CHAT_PARTS else "openai-responses" if name in _RESPONSES_PARTS else None


def parse_message_list(entries: list[Json], location: str, warn: Warn) -> list[Message]:
    parser = MessageListParser(warn)
    for index, raw in enumerate(entries):
        parser.add_entry(raw, f"{location}[{index}]")
    return parser.messages


def parse_bare_messages(default_format: str, records: list[Record], warn: Warn) -> list[ParsedFragment]:
    """Parse messages that have no request body: the items of a list, or one per line."""
    parser = MessageListParser(warn)
    for record in records:
        parser.add_entry(record.value, record.location)
    format = detect_dialect(record.value for record in records) or default_format
    return [ParsedFragment(Transcript(format, parser.messages))]


def parse_assistant_blocks(raw: JsonObject, location: str, warn: Warn) -> list[Block]:
    content = parse_typed_content(raw.get("content"), MESSAGE_PART_PARSERS, join_location(location, "content"), warn)
    return chat_fields.parse_assistant_fields(anthropic.merge_cited_text(content), raw, location, warn)


class MessageListParser:
    """Converts raw messages and items to `Message` objects, merging the items of one response."""

    def __init__(self, warn: Warn) -> None:
        self.messages: list[Message] = []
        self._warn = warn
        self._after_item = False
        self._hosted_calls: dict[str | None, ToolCall] = {}  # by call id; the latest is also under None

    def resume(self, warn: Warn) -> MessageListParser:
        """Return a parser for the entries that follow, which has no messages yet."""
        parser = MessageListParser(warn)
        parser._after_item, parser._hosted_calls = self._after_item, self._hosted_calls.copy()
        return parser

    def add_entry(self, raw: Json, location: str, time: datetime | None = None) -> None:
        if parse_context_item := CONTEXT_ITEM_PARSERS.get(get_type_name(raw)):
            self.messages.append(parse_context_item(raw, location, self._warn))
            self.messages[-1].time = time
        elif type(raw) is dict and "role" in raw:
            self._add_message(raw, location, time or parse_time(raw.get("timestamp")))
        else:
            self._add_item(items.parse_item(raw, location, self._warn), time)

    def _add_item(self, blocks: list[Block], time: datetime | None) -> None:
        first = blocks[0]
        if type(first) is ToolCall and first.is_builtin:
            self._hosted_calls[first.id] = self._hosted_calls[None] = first
        elif type(first) is ToolResult and self._hosted_calls:
            self._link_hosted_result(first)
        if type(first) is ToolResult and not first.is_builtin:
            self.messages.append(Message("tool", blocks, time=time))
        elif response := self._get_open_response():
            response.blocks += blocks
        elif type(first) is Unknown and not get_type_name(first.raw).endswith("_approval_request"):
            self.messages.append(Message("system", blocks, time=time, mark="notice"))
        else:
            self.messages.append(Message("model", blocks, time=time))
        self._after_item = True

    def _link_hosted_result(self, result: ToolResult) -> None:
        """A hosted shell's output looks like a local one's, and a hosted tool search has no `call_id`."""
        call = self._hosted_calls.get(result.call_id)
        if call and (result.call_id or result.tool == call.tool):
            result.call_id, result.tool = call.id, call.tool

    def _get_open_response(self) -> Message | None:
        last = self.messages[-1] if self.messages else None
        return last if last and last.role == "model" and not (last.finish_reason or last.error) else None

    def _add_message(self, raw: JsonObject, location: str, time: datetime | None) -> None:
        role_name = as_string(raw["role"]) or ""
        role, author, extra = ROLES.get(role_name), as_string(raw.get("name")), get_unknown_fields(raw, _KEYS)
        if role == "model":
            blocks = parse_assistant_blocks(raw, location, self._warn)
            self._add_response(Message(role, blocks, author, time, extra=extra), raw)
            return
        content, content_location = raw.get("content"), join_location(location, "content")
        if role == "tool":
            call_id = raw.get("tool_call_id")
            result = parse_result_content(call_id, content, MESSAGE_PART_PARSERS, content_location, self._warn)
            result.name = author or None
            self.messages.append(Message(role, [result], time=time, extra=extra))
        elif role == "system":
            blocks = parse_typed_content(content, MESSAGE_PART_PARSERS, content_location, self._warn)
            self.messages.append(Message(role, blocks, author, time, extra=extra))
        else:
            blocks = parse_typed_content(content, MESSAGE_PART_PARSERS, content_location, self._warn)
            author = author if role else role_name or None
            self.messages += build_user_messages(blocks, author=author, time=time, extra=extra)
        if raw.get("injected") is True:  # Mistral Vibe
            self.messages[-1].mark = "context"

    def _add_response(self, message: Message, raw: JsonObject) -> None:
        is_item = "type" in raw and "stop_reason" not in raw
        if "stop_reason" in raw:  # a whole Anthropic response, appended to the history unchanged
            message.model, message.finish_reason = as_string(raw.get("model")), as_string(raw["stop_reason"])
            message.usage = parse_usage(raw.get("usage"))
            message.extra = get_unknown_fields(message.extra or {}, {"model", "stop_reason", "usage"})
        if (is_item or self._after_item) and (response := self._get_open_response()):
            response.blocks += message.blocks
            response.extra = message.extra or response.extra
        else:
            self.messages.append(message)
        self._after_item = is_item
