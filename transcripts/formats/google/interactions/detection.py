"""Distinguishes Interactions API records from those of other APIs that use the same keys."""

import re

from transcripts.content.serialization import schema
from transcripts.content.serialization.enums import GOOGLE_TOOLS, STRUCT_TOOLS
from transcripts.content.serialization.parser import is_union_block
from transcripts.content.types import Json, JsonObject
from transcripts.formats.common.fields import as_list, as_string, expand_key_variants, get_field
from transcripts.formats.google.interactions.blocks import is_content
from transcripts.formats.google.interactions.events import parse_event
from transcripts.formats.google.interactions.interaction import TARGET_KEYS, flatten_interaction, get_input, get_output
from transcripts.formats.google.interactions.messages import STEP_ROLES, convert_oneof_step, get_content, is_turn
from transcripts.formats.google.interactions.status import STATUSES, parse_status

_UNION_MEMBERS = frozenset(schema.CONTENT.names)
_TOOL_TAGS = {f"{tool}_{side}" for tool in GOOGLE_TOOLS | STRUCT_TOOLS for side in ("call", "result")}
_INTERACTIONS_REQUEST_KEYS = expand_key_variants(
    "previousInteractionId", "generationConfig", "agentConfig", "systemInstruction", "agent"
)
_STUB_KEYS = expand_key_variants(
    "id", "status", "model", "agent", "role", "created", "updated", "usage", "errors", "serviceTier"
)
_GOOGLE_MODEL = re.compile("gemini|gemma|lyria|veo-|imagen|deep-research-(?:pro|max|preview)")

# Keys and tags that identify other APIs.
_FOREIGN_DOCUMENT_KEYS = frozenset(
    {"messages", "choices", "candidates", "contents", "parts", "output", "turnview", "clientHistory"}
)
_RESPONSES_REQUEST_KEYS = frozenset({"instructions", "previous_response_id", "max_output_tokens", "reasoning"})
_RESPONSES_CALL_KEYS = frozenset({"call_id", "status", "queries"})
_ANTHROPIC_TEXT_KEYS = frozenset({"cache_control", "citations"})
_FOREIGN_TAGS = frozenset({"message", "reasoning", "function_call_output", "item_reference"})


def matches_record(raw: Json) -> bool:
    return type(raw) is dict and (is_item(raw) or is_event(raw) or is_interaction(raw))


def is_item(raw: Json) -> bool:
    """Whether the value is a block, a step or a turn."""
    if type(raw) is not dict:
        return False
    if raw.keys() <= _UNION_MEMBERS:
        return dict in map(type, raw.values())
    if type(tag := raw.get("type")) is str:
        return _is_tagged_item(tag, raw)
    if is_turn(raw):
        return _is_interactions_turn(raw)
    return _is_union_block(raw) or convert_oneof_step(raw) is not None


def _is_tagged_item(tag: str, raw: JsonObject) -> bool:
    if tag in _TOOL_TAGS:
        return _RESPONSES_CALL_KEYS.isdisjoint(raw) if tag.endswith("_call") else "tool_use_id" not in raw
    if tag in STEP_ROLES or tag == "thought":
        return True
    return (is_content(raw) and _ANTHROPIC_TEXT_KEYS.isdisjoint(raw)) or (tag == "UNKNOWN" and "raw" in raw)


def _is_union_block(raw: JsonObject) -> bool:
    """Exclude lookalikes: OpenAI requests have `text` and `audio` keys, Gemini CLI restore points `toolCall`."""
    return is_union_block(raw) and _FOREIGN_DOCUMENT_KEYS.isdisjoint(raw) and "input" not in raw


def _is_interactions_turn(raw: JsonObject) -> bool:
    content, role = get_content(raw), raw.get("role")
    items = content if type(content) is list else [content]
    if "status" in raw or (role is None and "model" in raw) or not TARGET_KEYS.isdisjoint(raw):
        return False  # an interaction, whose input has the same keys as a turn's content
    has_union_block = any(type(item) is dict and _is_union_block(item) for item in items)
    if has_union_block or get_field(raw, "contentString") is not None:
        return True
    if role == "model":
        return "parts" not in raw
    return role == "user" and all(type(item) is str or is_item(item) for item in items)


def _is_foreign_item(raw: Json) -> bool:
    if type(raw) is not dict or is_item(raw):
        return False
    tag = as_string(raw.get("type"))
    return "role" in raw or tag in _FOREIGN_TAGS or tag in _TOOL_TAGS


def is_event(raw: JsonObject) -> bool:
    event = parse_event(raw)
    return event is not None and (event.kind != "unknown" or raw["event_type"].startswith(("interaction.", "step.")))


def is_error_body(raw: Json) -> bool:
    """Whether `raw` is a Google error body. OpenAI's and Anthropic's errors have a `type`."""
    error = raw.get("error") if type(raw) is dict and len(raw) == 1 else None
    return type(error) is dict and "message" in error and "code" in error and "type" not in error


def is_interaction(raw: JsonObject) -> bool:
    if raw.get("object") == "interaction" or not TARGET_KEYS.isdisjoint(raw) or is_error_body(raw):
        return True
    if type(raw.get("interaction")) is dict:
        return is_interaction(flatten_interaction(raw))
    key, output = get_output(raw)
    if any(map(is_item, as_list(output))):
        return True
    if not _FOREIGN_DOCUMENT_KEYS.isdisjoint(raw):
        return False
    if parse_status(raw) in STATUSES and ("model" in raw or "agent" in raw or type(output) is list):
        present_keys = {name for name, value in raw.items() if value is not None}
        if present_keys <= _STUB_KEYS | {key} and all("type" in step for step in as_list(output) if type(step) is dict):
            return True
    return _is_request(raw)


def _is_request(raw: JsonObject) -> bool:
    key, request_input = get_input(raw)
    items = request_input if type(request_input) is list else [request_input]
    if request_input is None or not _RESPONSES_REQUEST_KEYS.isdisjoint(raw) or any(map(_is_foreign_item, items)):
        return False
    if key == "content":
        return is_union_block(request_input)  # a list under this key is a third-party wrapper
    model = as_string(raw.get("model")) or ""
    if key != "input" or not _INTERACTIONS_REQUEST_KEYS.isdisjoint(raw) or _GOOGLE_MODEL.search(model):
        return True
    return any(is_item(item) and not _is_plain_prompt(item) for item in items)


def _is_plain_prompt(item: JsonObject) -> bool:
    """Whether `item` is a user message with string content, which is identical in every API."""
    return item.get("role") == "user" and type(item.get("content")) is str
