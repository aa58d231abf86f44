"""Builds messages from steps, the API's Turn objects and bare blocks, which one list may mix."""

from collections.abc import Iterable

from transcripts.content.serialization.parser import is_union_block
from transcripts.content.serialization.values import Warn, to_camel_case
from transcripts.content.types import Block, Json, JsonObject, Message, Role, Thought, ToolCall, ToolResult
from transcripts.formats.common.errors import format_api_error
from transcripts.formats.common.fields import (
    as_list,
    as_object,
    as_string,
    build_user_messages,
    expand_key_variants,
    get_field,
    get_unknown_fields,
)
from transcripts.formats.google.interactions.blocks import parse_item, parse_items, unwrap_unknown

STEP_ROLES: dict[str, Role] = {"user_input": "user", "model_output": "model", "system_input": "system"}
ONEOF_STEPS = {key: tag for tag in STEP_ROLES for key in (tag, to_camel_case(tag))}
TURN_ROLES: dict[str, Role] = {
    **dict.fromkeys(("model", "agent", "assistant"), "model"),
    **dict.fromkeys(("tool", "function"), "tool"),
    "user": "user",
    "system": "system",
}
CONTENT_KEYS = expand_key_variants("content", "contents", "contentList", "contentString")
_KNOWN_KEYS = CONTENT_KEYS | {"type", "role", "error"}


def is_turn(raw: JsonObject) -> bool:
    return not CONTENT_KEYS.isdisjoint(raw) and ("role" in raw or get_field(raw, "contentList") is not None)


def convert_oneof_step(raw: JsonObject) -> JsonObject | None:
    """Convert a oneof step such as `{"userInput": {…}}` to the tagged dialect. Return None for any other value."""
    if ONEOF_STEPS.keys().isdisjoint(raw):
        return None
    for key, body in raw.items():
        if key in ONEOF_STEPS and type(body) is dict:
            return (get_unknown_fields(raw, (key,)) or {}) | body | {"type": ONEOF_STEPS[key]}
    return None


def get_content(raw: JsonObject) -> Json:
    """Return the content of a step or Turn, whose key depends on the dialect and revision."""
    for key in ("content", "contentList", "contents", "contentString"):
        if (content := get_field(raw, key)) is not None:
            is_content_list = type(content) is dict and key == "contentList"
            return content.get("contents") if is_content_list else content
    return None


class InteractionMessageBuilder:
    """Merges consecutive model steps into one message, and likewise consecutive function results."""

    def __init__(self, default_role: Role, warn: Warn) -> None:
        self.default_role = default_role  # the role of bare text and media blocks
        self.warn = warn
        self.messages: list[Message] = []
        self.added_tools: list[Json] = []
        self._open_message: Message | None = None

    def add_items(self, items: Json, location: str) -> None:
        if type(items) is list:
            for index, raw in enumerate(items):
                self.add_item(raw, f"{location}[{index}]")
        elif items is not None:
            self.add_item(items, location)

    def add_item(self, raw: Json, location: str) -> None:
        if type(raw) is dict:
            tag = raw.get("type")
            if type(tag) is str:
                if tag in STEP_ROLES:
                    return self._add_step(raw, location)
            elif is_turn(raw):
                return self._add_turn(raw, location)
            elif step := convert_oneof_step(raw):
                return self._add_step(step, location)
            if "raw" in raw and (inner := unwrap_unknown(raw)) is not raw:
                return self.add_item(inner, location)
        block = parse_item(raw, location, self.warn)
        return self._get_or_create_message(self._infer_role(block)).blocks.append(block)

    def _infer_role(self, block: Block) -> Role:
        if type(block) is ToolResult:
            return "tool" if block.tool == "function" else "model"
        if type(block) is ToolCall or type(block) is Thought:
            return "model"
        return get_explicit_role(block) or self.default_role

    def _get_or_create_message(self, role: Role) -> Message:
        message = self._open_message
        if message is None or message.role != role:
            message = self._open_message = Message(role)
            self.messages.append(message)
        return message

    def _add_step(self, raw: JsonObject, location: str) -> None:
        role, content = STEP_ROLES[raw["type"]], raw.get("content")
        is_plain = content is not None and len(raw) == 2
        blocks = parse_items(content if is_plain else get_content(raw), location, "content", self.warn)
        if role == "model":
            message = self._get_or_create_message(role)
            message.blocks += blocks
        else:
            message = self._add_complete_message(role, blocks)
        if not is_plain:
            _apply_error_and_extra(message, raw)
            self.added_tools += as_list(get_field(raw, "addedTools"))

    def _add_turn(self, raw: JsonObject, location: str) -> None:
        content, name = get_content(raw), as_string(raw.get("role")) or ""
        role = TURN_ROLES.get(name.lower(), self.default_role)
        blocks = parse_items(content, location, "content", self.warn)
        message = self._add_complete_message(role, blocks, keep_results=any(map(is_union_block, as_list(content))))
        if name and name.lower() not in TURN_ROLES:
            message.author = name
        _apply_error_and_extra(message, raw)

    def _add_complete_message(self, role: Role, blocks: list[Block], *, keep_results: bool = False) -> Message:
        has_results = role == "user" and not keep_results and ToolResult in map(type, blocks)
        messages = build_user_messages(blocks) if has_results else [Message(role, blocks)]
        self.messages += messages
        self._open_message = None
        return messages[0]


def get_explicit_role(block: Block) -> Role | None:
    """Return the `role` written next to the block's oneof member, if any. The union itself has no roles."""
    outer = getattr(block, "outer", None)
    return TURN_ROLES.get(as_string(outer.get("role")) or "") if outer else None


def group_bare_blocks(blocks: Iterable[Block]) -> list[Message]:
    """Group consecutive `blocks` into messages by their explicit role, which defaults to `model`."""
    messages: list[Message] = []
    for block in blocks:
        role = get_explicit_role(block) or "model"
        if not messages or messages[-1].role != role:
            messages.append(Message(role))
        messages[-1].blocks.append(block)
    return messages


def _apply_error_and_extra(message: Message, raw: JsonObject) -> None:
    message.error = format_api_error(raw.get("error")) or message.error
    has_error_details = bool(as_object(raw.get("error")).keys() - {"message"})
    if extra := get_unknown_fields(raw, _KNOWN_KEYS - {"error"} if has_error_details else _KNOWN_KEYS):
        if message.extra is None:
            message.extra = {}
        message.extra.update(extra)
