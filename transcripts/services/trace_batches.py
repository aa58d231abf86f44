"""Splits an OTLP export by trace, into the lines that are stored. They contain no logged credential."""

import json
import re
from dataclasses import dataclass, field
from functools import cache

from transcripts.content.exchanges import Exchange
from transcripts.content.nesting import is_too_deep
from transcripts.content.types import Json, JsonObject, Transcript
from transcripts.formats.base import Record
from transcripts.formats.otel import console, events, iter_items, otlp
from transcripts.formats.otel.retention import reduce_span
from transcripts.formats.otel.spans import TraceEvent, TraceSpan, decode_attribute, get_conversation_id
from transcripts.redaction import mask_credentials
from transcripts.storage.rows import compute_digest

_CONTENT_ATTRIBUTE = re.compile(
    r"gen_ai\.(?:input\.|output\.|system_instructions|prompt|completion|tool\.call\.|event\.content)"
    r"|llm\.(?:input|output)_messages|gcp\.vertex\.agent\.tool_|tool_(?:arguments|response|calls)|(?:content|message|events)\Z"
)
_TOOL_CONTENT_ATTRIBUTES = ("input.value", "output.value")


@dataclass
class TraceBatch:
    """The spans and log records of one trace in one export."""

    trace_id: str
    lines: list[str] = field(default_factory=list)
    conversation_ids: dict[str, None] = field(default_factory=dict)  # ordered
    has_model_call: bool = False


def split_export(export: JsonObject) -> tuple[list[TraceBatch], int]:
    """Return the batches, and the number of invalid items. Log records about anything else are discarded."""
    batches: dict[str, TraceBatch] = {}
    invalid_count = 0
    get_default_id = cache(lambda: compute_digest(export))  # the same if the exporter retries
    for item in otlp.iter_items(export, ""):
        if isinstance(item, TraceEvent) and not events.is_model_event(item):
            continue
        if not (line := _serialize_item(item)):
            invalid_count += 1
            continue
        conversation_id = get_conversation_id(item)
        trace_id = item.trace_id or conversation_id or get_default_id()
        batch = batches.setdefault(trace_id, TraceBatch(trace_id))
        batch.lines.append(line)
        batch.has_model_call |= _is_model_call(item)
        batch.conversation_ids |= {conversation_id: None} if conversation_id else {}
    return list(batches.values()), invalid_count


def find_conversation_ids(stored_lines: str) -> list[str]:
    items = iter_items([Record(json.loads(line)) for line in stored_lines.splitlines()])
    return list(dict.fromkeys(filter(None, map(get_conversation_id, items))))


def _is_model_call(item: TraceSpan | TraceEvent) -> bool:
    """A message event does not count if it has a span, because only that span names the conversation."""
    if isinstance(item, TraceSpan):
        return item.kind == "model"
    return item.name == events.DETAILS_EVENT or not item.span_id or get_conversation_id(item) is not None


def _serialize_item(item: TraceSpan | TraceEvent) -> str | None:
    """Return None if `item` is invalid. One line that is nested too deeply would make its whole source unreadable."""
    if isinstance(item, TraceSpan):
        if not (item.trace_id and item.span_id):
            return None
        item = reduce_span(item)
        item.error = _mask_value(item.error)
    if is_too_deep(console.serialize_item(item)):
        return None
    is_tool = isinstance(item, TraceSpan) and item.kind == "tool"
    members: list[TraceSpan | TraceEvent] = [item, *item.events] if isinstance(item, TraceSpan) else [item]
    for member in members:
        member.attributes = _mask_attributes(member.attributes, _TOOL_CONTENT_ATTRIBUTES if is_tool else ())
    return json.dumps(console.serialize_item(item), separators=(",", ":")) + "\n"


def _mask_attributes(attributes: JsonObject, content_keys: tuple[str, ...]) -> JsonObject:
    """Values that are JSON text are decoded first, so that the conversation in a request body stays as it is."""
    keys = (key for key in attributes if key not in content_keys and not _CONTENT_ATTRIBUTE.match(key))
    decoded = {key: decode_attribute(attributes[key]) for key in keys}
    changed = {key: value for key, value in _mask_value(decoded).items() if value != decoded[key]}
    return attributes | {
        key: value if decoded[key] is attributes[key] else json.dumps(value) for key, value in changed.items()
    }


def _mask_value(value: Json) -> Json:
    if not value:
        return value
    exchange = Exchange(request=value)
    mask_credentials(Transcript("", exchanges=[exchange]))
    return exchange.request
