"""The JSON that the Python SDK's console exporters print. Received spans are stored in this shape too."""

from transcripts.content.timestamps import parse_time
from transcripts.content.types import Json, JsonObject
from transcripts.formats.common.fields import as_count, as_object, as_objects, as_string
from transcripts.formats.otel.otlp import parse_id, parse_nanoseconds
from transcripts.formats.otel.spans import CONVERSATION_KEYS, TraceEvent, TraceSpan


def is_span(raw: Json) -> bool:
    return type(raw) is dict and "attributes" in raw and "span_id" in as_object(raw.get("context"))


def is_log_record(raw: Json) -> bool:
    return type(raw) is dict and "observed_timestamp" in raw and "span_id" in raw and "body" in raw


def parse_span(raw: JsonObject, location: str) -> TraceSpan:
    status, resource = as_object(raw.get("status")), as_object(as_object(raw.get("resource")).get("attributes"))
    return TraceSpan(
        as_string(raw.get("name")) or "",
        parse_id(raw["context"].get("trace_id")),
        parse_id(raw["context"]["span_id"]),
        parse_id(raw.get("parent_id")),
        _parse_timestamp(raw.get("start_time")),
        _parse_timestamp(raw.get("end_time")),
        {key: resource[key] for key in CONVERSATION_KEYS if key in resource} | as_object(raw["attributes"]),
        [parse_event(event, location) for event in as_objects(raw.get("events"))],
        (as_string(status.get("description")) or "") if status.get("status_code") == "ERROR" else None,
        as_string(resource.get("service.name")),
        location,
    )


def parse_event(raw: JsonObject, location: str) -> TraceEvent:
    attributes = as_object(raw.get("attributes"))
    return TraceEvent(
        as_string(raw.get("name") or raw.get("event_name") or attributes.get("event.name")) or "",
        _parse_timestamp(raw.get("timestamp") or raw.get("observed_timestamp")),
        attributes,
        raw.get("body"),
        parse_id(raw.get("trace_id")),
        parse_id(raw.get("span_id")),
        as_count(raw.get("occurrence")) or 0,
        location,
    )


def serialize_item(item: TraceSpan | TraceEvent) -> JsonObject:
    """Times are written as nanoseconds, because the order of log records depends on their full precision."""
    if isinstance(item, TraceEvent):
        ids = {"trace_id": item.trace_id, "span_id": item.span_id, "occurrence": item.occurrence}
        return {"event_name": item.name, "observed_timestamp": item.time, **ids} | _serialize_payload(item)
    return {
        "name": item.name,
        "context": {"trace_id": item.trace_id, "span_id": item.span_id},
        "parent_id": item.parent_id,
        "start_time": item.start_time,
        "end_time": item.end_time,
        "status": {} if item.error is None else {"status_code": "ERROR", "description": item.error},
        "attributes": item.attributes,
        "events": [{"name": event.name, "timestamp": event.time} | _serialize_payload(event) for event in item.events],
        "resource": {"attributes": {"service.name": item.service}},
    }


def _serialize_payload(event: TraceEvent) -> JsonObject:
    return {"attributes": event.attributes, "body": event.body}


def _parse_timestamp(value: Json) -> int:
    time = parse_time(value) if type(value) is str else None
    return parse_nanoseconds(round(time.timestamp() * 10**6) * 1000 if time else value)
