"""OpenAI's Responses API: requests, responses and streams."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

from transcripts.content.serialization.values import Warn
from transcripts.content.timestamps import parse_time
from transcripts.content.types import Json, JsonObject, Message, Transcript
from transcripts.content.usage import Usage
from transcripts.formats.base import Format, ParsedFragment, Record, RecordParser
from transcripts.formats.common.api_bodies import (
    get_body_ids,
    parse_added_tools,
    parse_request_body,
    parse_system_prompt,
    parse_tool_definitions,
)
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
from transcripts.formats.common.message_lists import is_message, parse_message_list
from transcripts.formats.common.series import (
    build_per_record_parser,
    build_shape_matcher,
    build_shape_parser,
    split_into_streams,
)
from transcripts.formats.common.typed_parts import get_type_name, infer_response_status
from transcripts.formats.openai.items import is_item
from transcripts.formats.openai.parts import parse_usage

NAME = "openai-responses"

# `output_text` is an SDK's copy of the answer.
_RESPONSE_KEYS = frozenset(
    {"id", "object", "created_at", "model", "status", "error", "incomplete_details", "usage", "tools"}
    | {"output", "output_text", "instructions", "previous_response_id"}
)
_TERMINAL_EVENTS = ("response.completed", "response.incomplete", "response.failed")
# Delta event type -> (the item key that it fills, the part type if that key holds parts).
_DELTA_TARGETS = {
    "response.output_text.delta": ("content", "output_text"),
    "response.refusal.delta": ("content", "output_text"),
    "response.reasoning_text.delta": ("content", "reasoning_text"),
    "response.reasoning_summary_text.delta": ("summary", "summary_text"),
    "response.function_call_arguments.delta": ("arguments", None),
    "response.mcp_call_arguments.delta": ("arguments", None),
    "response.custom_tool_call_input.delta": ("input", None),
    "response.code_interpreter_call_code.delta": ("code", None),
}


def _detect_shape(raw: Json) -> str | None:
    if type(raw) is not dict:
        return None
    if _is_event(raw):
        return "stream"
    return "response" if raw.get("object") == "response" else "request" if _is_request(raw) else None


def _is_event(raw: JsonObject) -> bool:
    name = get_type_name(raw)
    return name.startswith("response.") or (name in ("error", "keepalive") and "sequence_number" in raw)


def _is_request(raw: JsonObject) -> bool:
    history = raw.get("input")
    if type(history) is str:  # `input` alone is too common to identify the format
        return any(key in raw for key in ("model", "instructions", "previous_response_id"))
    return any(is_message(item) or is_item(item) for item in as_list(history))


def _parse_response(record: Record, warn: Warn) -> ParsedFragment:
    body, location = record.value, record.location
    messages = parse_message_list(as_list(body.get("output")), join_location(location, "output"), warn)
    transcript = Transcript(
        NAME,
        parse_system_prompt(body, location, warn) + messages,
        model=as_string(body.get("model")),
        status=as_string(body.get("status")),
        error=format_api_error(body.get("error")),
        tools=parse_tool_definitions(body.get("tools")),
        ids=get_body_ids(body),
        parent_id=as_string(body.get("previous_response_id")),
        metadata=get_unknown_fields(body, _RESPONSE_KEYS) or {},
    )
    if transcript.tools:
        transcript.tools += parse_added_tools(as_list(body.get("output")))
    usage = _parse_response_usage(body)
    reason = as_string(as_object(body.get("incomplete_details")).get("reason"))
    answer = next((message for message in reversed(messages) if message.role == "model"), None)
    if answer is None and (usage or reason):
        transcript.messages.append(answer := Message("model"))
    if answer:
        answer.model, answer.usage, answer.time = transcript.model, usage, parse_time(body.get("created_at"))
        if transcript.status not in ("queued", "in_progress"):
            answer.finish_reason = reason or transcript.status
        if transcript.status == "completed" and answer is transcript.messages[-1]:
            transcript.status = infer_response_status(answer.blocks)
    return ParsedFragment(transcript, "response")


def _parse_response_usage(body: JsonObject) -> Usage | None:
    """Return the token counts, with the hosted tool calls that have a fee."""
    if not (usage := parse_usage(body.get("usage"))):
        return None
    items = (item for item in as_objects(body.get("output")) if item.get("status") != "failed")
    # Opening a page or finding text in it has no fee.
    calls = Counter(get_type_name(item) for item in items if get_type_name(item.get("action")) in ("", "search"))
    usage.itemize_units({"web_search": calls["web_search_call"], "file_search": calls["file_search_call"]})
    usage.add_unpriced_fee("generated_image", calls["image_generation_call"])  # its tokens are not reported
    usage.add_unpriced_fee("container_call", sum(map(_uses_container, as_objects(body.get("output")))))
    return usage.set_price_context(service_tier=body.get("service_tier"))


def _uses_container(item: JsonObject) -> bool:
    return get_type_name(item) == "code_interpreter_call" or "container_id" in as_object(item.get("environment"))


def _parse_streams(records: list[Record], warn: Warn) -> Iterator[ParsedFragment]:
    for events in split_into_streams(records, lambda _, event: event["type"] == "response.created"):
        yield ParsedFragment(_parse_stream(events, warn), "response", location=events[0].location)


def _parse_stream(records: list[Record], warn: Warn) -> Transcript:
    events = [record.value for record in records]
    body: JsonObject = {"status": "in_progress"}
    for event in events:
        body |= as_object(event.get("response"))
        if event["type"] == "error":
            body |= {"status": "failed", "error": event.get("error") or get_unknown_fields(event, {"type"})}
    if not (body.get("output") and any(event["type"] in _TERMINAL_EVENTS for event in events)):
        body["output"] = _accumulate_items(events)
    return _parse_response(Record(body, records[-1].location), warn).transcript


def _accumulate_items(events: list[JsonObject]) -> list[JsonObject]:
    """Rebuild the output items, partial ones included, for a stream whose final event does not contain them."""
    items: dict[int, JsonObject] = {}
    deltas: defaultdict[int, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for event in events:
        name, index = event["type"], as_count(event.get("output_index"))
        if name in ("response.output_item.added", "response.output_item.done"):
            index = len(items) if index is None else index
            items[index] = as_object(event.get("item"))
            deltas.pop(index, None)
        elif name in _DELTA_TARGETS:
            deltas[index or 0][name].append(as_string(event.get("delta")) or "")
    for index, chunks_by_event in deltas.items():
        item = items[index] = dict(items.get(index) or {"type": "message", "role": "assistant"})
        for name, chunks in chunks_by_event.items():
            key, part_type = _DELTA_TARGETS[name]
            item[key] = [{"type": part_type, "text": "".join(chunks)}] if part_type else "".join(chunks)
    return [items[index] for index in sorted(items)]


_SHAPE_PARSERS: dict[str, RecordParser] = {
    "request": build_per_record_parser(partial(parse_request_body, NAME, "input")),
    "response": build_per_record_parser(_parse_response),
    "stream": _parse_streams,
}

FORMAT = Format(
    NAME, "OpenAI Responses", build_shape_matcher(_detect_shape), build_shape_parser(_detect_shape, _SHAPE_PARSERS)
)
