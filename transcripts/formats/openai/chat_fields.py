"""The fields of a Chat message other than `content`: reasoning, calls, audio, refusal and citations."""

from transcripts.content.serialization.values import Warn
from transcripts.content.types import Block, Json, JsonObject, Text, Thought, ToolCall, Unknown
from transcripts.formats.common.fields import (
    as_list,
    as_object,
    as_objects,
    as_string,
    get_unknown_fields,
    join_location,
    parse_arguments,
)
from transcripts.formats.common.typed_parts import build_thought, report_malformed_part
from transcripts.formats.openai.parts import parse_annotations, parse_audio

KEYS = frozenset(
    {"reasoning_content", "reasoning", "reasoning_details", "annotations", "refusal", "audio"}
    | {"tool_calls", "function_call"}
)
_CALL_KEYS = frozenset({"id", "type", "index", "function", "custom"})


def parse_assistant_fields(content: list[Block], raw: JsonObject, location: str, warn: Warn) -> list[Block]:
    """Return the blocks of `content` combined with those in the other fields of the assistant message `raw`."""
    if content and type(first := content[0]) is Text:
        if raw.get("annotations"):
            first.annotations = parse_annotations(first.text, raw["annotations"])
        elif first.text.startswith("<think>") and not first.annotations:
            content[:1] = _split_think_tags(first)
    if KEYS.isdisjoint(raw):
        return content
    if raw.get("audio") or raw.get("refusal"):
        content += _parse_audio_and_refusal(raw, location, warn)
    return [*_parse_thoughts(raw), *content, *_parse_calls(raw, location, warn)]


def _split_think_tags(text: Text) -> list[Block]:
    thinking, closing_tag, answer = text.text.removeprefix("<think>").partition("</think>")
    if not closing_tag:
        return [text]
    thought = build_thought(thinking.strip())
    return [thought, Text(answer.lstrip())] if answer.strip() else [thought]


def _parse_thoughts(raw: JsonObject) -> list[Thought]:
    """Gateways repeat the same reasoning under several keys, so only one copy is returned."""
    details = [
        build_thought(detail.get("text") or detail.get("summary"), detail.get("signature") or detail.get("data"))
        for detail in as_objects(raw.get("reasoning_details"))
    ]
    text = as_string(raw.get("reasoning_content")) or as_string(raw.get("reasoning"))
    return [build_thought(text), *details] if text and not any(detail.summary for detail in details) else details


def _as_populated_object(value: Json) -> JsonObject:
    """Return `value`, or {} if every field is empty: Go clients write zero values for unset objects."""
    return value if type(value) is dict and any(value.values()) else {}


def _parse_audio_and_refusal(raw: JsonObject, location: str, warn: Warn) -> list[Block]:
    audio = _as_populated_object(raw.get("audio"))
    blocks: list[Block] = [parse_audio(audio, join_location(location, "audio"), warn)] if audio else []
    texts = (as_string(audio.get("transcript")), as_string(raw.get("refusal")))
    return blocks + [Text(text) for text in texts if text]


def _parse_calls(raw: JsonObject, location: str, warn: Warn) -> list[ToolCall | Unknown]:
    value = raw.get("tool_calls")
    calls = as_list(value) or ([value] if value else [])
    blocks = [
        _parse_call(call) or report_malformed_part(call, join_location(location, "tool_calls", index), warn)
        for index, call in enumerate(calls)
    ]
    legacy_call = raw.get("function_call")
    if not blocks and (_as_populated_object(legacy_call) if type(legacy_call) is dict else legacy_call):
        block = _parse_call({"function": legacy_call})
        return [block or report_malformed_part(legacy_call, join_location(location, "function_call"), warn)]
    return blocks


def _parse_call(raw: Json) -> ToolCall | None:
    call = as_object(raw)
    body = as_object(_as_populated_object(call.get("custom")) or call.get("function"))
    name = body.get("name")
    if type(name) is not str:
        return None
    arguments = body["input"] if "input" in body else parse_arguments(body.get("arguments"))
    block = ToolCall(as_string(call.get("id")), arguments, name=name, extra=get_unknown_fields(call, _CALL_KEYS))
    if block.extra:  # Gemini's OpenAI-compatible endpoint adds a thought signature
        google = as_object(as_object(call.get("extra_content")).get("google"))
        block.signature = as_string(google.get("thought_signature"))
        if block.signature and call["extra_content"] == {"google": {"thought_signature": block.signature}}:
            block.extra = get_unknown_fields(block.extra, {"extra_content"})
    return block
