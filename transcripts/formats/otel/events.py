"""Turns the events that describe a model call into spans, so that they merge with the call's other spans."""

from collections import defaultdict
from collections.abc import Iterator
from operator import attrgetter

from transcripts.content.types import Json, JsonObject
from transcripts.formats.common.fields import as_object, as_objects
from transcripts.formats.otel.spans import TraceEvent, TraceSpan, decode_attribute, get_attribute

INPUT_KEY, OUTPUT_KEY = "gen_ai.input.messages", "gen_ai.output.messages"
DETAILS_EVENT = "gen_ai.client.inference.operation.details"

_CHOICE_EVENT = "gen_ai.choice"
_ROLES = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_CONTENT_EVENTS = frozenset({"gen_ai.content.prompt", "gen_ai.content.completion"})
_MESSAGE_FIELDS = ("role", "content", "tool_calls", "id", "name", "message", "finish_reason", "index")


def is_model_event(event: TraceEvent) -> bool:
    return event.name in _ROLES or event.name in _CONTENT_EVENTS or event.name in (DETAILS_EVENT, _CHOICE_EVENT)


def list_span_events(span: TraceSpan) -> list[TraceEvent]:
    """Return the model events of `span`. Logfire writes them as JSON in the attribute `events`."""
    embedded = as_objects(decode_attribute(span.attributes.get("events")))
    events = span.events + [TraceEvent(str(raw.get("event.name")), span.start_time, raw) for raw in embedded]
    return list(filter(is_model_event, events))


def build_event_spans(events: list[TraceEvent], trace_id: str, parent_id: str, location: str) -> Iterator[TraceSpan]:
    """Yield a child of the span `parent_id` for each model call in `events`."""
    for group in _split_calls(sorted(events, key=attrgetter("time"))):
        first, attributes = group[0], _merge_attributes(group)
        yield TraceSpan(
            first.name, trace_id, "", parent_id, first.time, 0, attributes, location=location, is_synthetic=True
        )


def _split_calls(events: list[TraceEvent]) -> list[list[TraceEvent]]:
    """Details describe a whole call, so message events beside them are copies."""
    if details := [[event] for event in events if event.name == DETAILS_EVENT]:
        return details
    groups: list[list[TraceEvent]] = [[]] if events else []
    for event in events:
        last = groups[-1][-1] if groups[-1] else event
        if last.name == _CHOICE_EVENT and event.name in _ROLES and event.time > last.time:
            groups.append([])
        groups[-1].append(event)
    return groups


def _merge_attributes(events: list[TraceEvent]) -> JsonObject:
    attributes: JsonObject = {}
    messages: dict[str, list[Json]] = defaultdict(list)
    for event in events:
        if event.name == _CHOICE_EVENT:
            choice = _get_payload(event)
            message = as_object(decode_attribute(choice.get("message"))) or {"content": choice.get("message")}
            fields = message if "message" in choice else choice
            messages[OUTPUT_KEY].append({"role": "assistant", **fields, "finish_reason": choice.get("finish_reason")})
        elif event.name in _ROLES:
            messages[INPUT_KEY].append({"role": _ROLES[event.name]} | _get_payload(event))
        else:
            attributes |= as_object(event.body)
        attributes |= {key: value for key, value in event.attributes.items() if key not in _MESSAGE_FIELDS}
    attributes.pop("gen_ai.event.content", None)
    return attributes | messages


def _get_payload(event: TraceEvent) -> JsonObject:
    """A span event has no body, so its fields are attributes."""
    body = decode_attribute(event.body or get_attribute(event.attributes, "gen_ai.event.content"))
    if body is None:
        return {key: event.attributes[key] for key in _MESSAGE_FIELDS if key in event.attributes}
    return body if type(body) is dict else {"content": body}
