"""OTLP export requests, as JSON or protobuf."""

from collections import Counter
from collections.abc import Iterator

lazy from google.protobuf import json_format, message
lazy from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
lazy from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from transcripts.content.serialization.values import decode_base64
from transcripts.content.types import Json, JsonObject
from transcripts.formats.base import Record
from transcripts.formats.common.fields import as_list, as_object, as_objects, as_string, get_field
from transcripts.formats.otel.spans import CONVERSATION_KEYS, TraceEvent, TraceSpan

_EXPORT_KEYS = frozenset({"resourceSpans", "resource_spans", "resourceLogs", "resource_logs"})


def is_export(raw: Json) -> bool:
    return type(raw) is dict and not _EXPORT_KEYS.isdisjoint(raw)


def decode_protobuf(data: bytes, signal: str) -> JsonObject:
    """Return an export request of `traces` or `logs` as JSON. Raise ValueError if `data` is not one."""
    request_class = ExportTraceServiceRequest if signal == "traces" else ExportLogsServiceRequest
    try:
        return json_format.MessageToDict(request_class.FromString(data))
    except (message.DecodeError, json_format.Error) as error:
        raise ValueError(str(error)) from error


def decode_binary(data: bytes) -> list[Record]:
    """Concatenated requests are one valid request. Nothing in the bytes names the signal, so try both."""
    for signal in ("traces", "logs") if data.startswith(b"\n") and b"\x12" in data else ():
        try:
            export = decode_protobuf(data, signal)
        except ValueError:
            continue
        if any(item.attributes or item.span_id for item in iter_items(export, "")):
            return [Record(export)]
    return []


def iter_items(export: JsonObject, location: str) -> Iterator[TraceSpan | TraceEvent]:
    for raw, resource in _iter_scope_members(export, "resourceSpans", "scopeSpans", "spans"):
        yield _parse_span(raw, resource, location)
    occurrences = Counter[str]()
    for raw, _ in _iter_scope_members(export, "resourceLogs", "scopeLogs", "logRecords"):
        event, key = _parse_event(raw, location), repr(raw)
        event.occurrence = occurrences[key]
        occurrences[key] += 1
        yield event


def parse_id(value: Json) -> str:
    """Return lower-case hex, or an empty string. OTLP specifies hex, but protobuf's own JSON writer uses base64."""
    if type(value) is not str:
        return ""
    if len(value) in (12, 24) and value.endswith("="):
        value = (decode_base64(value) or b"").hex()
    value = value.lower().removeprefix("0x")
    return value if value.strip("0") else ""


def parse_nanoseconds(value: Json) -> int:
    if type(value) is str and len(value) < 20 and value.isdecimal():
        value = int(value)
    return int(value) if type(value) in (int, float) and 0 < value < 2**63 else 0


def _iter_scope_members(export: JsonObject, *keys: str) -> Iterator[tuple[JsonObject, JsonObject]]:
    """Yield each span or log record with the attributes of its resource."""
    resources_key, scopes_key, members_key = keys
    for resource in as_objects(get_field(export, resources_key)):
        attributes = _parse_attributes(as_object(resource.get("resource")).get("attributes"))
        for scope in as_objects(get_field(resource, scopes_key)):
            for member in as_objects(get_field(scope, members_key)):
                yield member, attributes


def _parse_span(raw: JsonObject, resource: JsonObject, location: str) -> TraceSpan:
    status = as_object(raw.get("status"))
    inherited = {key: resource[key] for key in CONVERSATION_KEYS if key in resource}
    return TraceSpan(
        as_string(raw.get("name")) or "",
        parse_id(get_field(raw, "traceId")),
        parse_id(get_field(raw, "spanId")),
        parse_id(get_field(raw, "parentSpanId")),
        parse_nanoseconds(get_field(raw, "startTimeUnixNano")),
        parse_nanoseconds(get_field(raw, "endTimeUnixNano")),
        inherited | _parse_attributes(raw.get("attributes")),
        [_parse_event(event, location) for event in as_objects(raw.get("events"))],
        (as_string(status.get("message")) or "") if status.get("code") in (2, "STATUS_CODE_ERROR") else None,
        as_string(resource.get("service.name")),
        location,
    )


def _parse_event(raw: JsonObject, location: str) -> TraceEvent:
    attributes = _parse_attributes(raw.get("attributes"))
    times = (parse_nanoseconds(get_field(raw, key)) for key in ("timeUnixNano", "observedTimeUnixNano"))
    return TraceEvent(
        as_string(raw.get("name") or get_field(raw, "eventName") or attributes.get("event.name")) or "",
        next(filter(None, times), 0),
        attributes,
        _parse_value(raw.get("body")),
        parse_id(get_field(raw, "traceId")),
        parse_id(get_field(raw, "spanId")),
        location=location,
    )


def _parse_attributes(raw: Json) -> JsonObject:
    return {key: _parse_value(item.get("value")) for item in as_objects(raw) if type(key := item.get("key")) is str}


def _parse_value(raw: Json) -> Json:
    """Unwrap an `AnyValue`. Bytes stay base64."""
    if type(raw) is not dict:
        return raw
    for key, value in raw.items():
        match key:
            case "stringValue":
                return value
            case "intValue" | "int_value" if type(value) is str and len(value) < 21:
                return int(value) if value.removeprefix("-").isdecimal() else value
            case "arrayValue" | "array_value":
                return [_parse_value(item) for item in as_list(as_object(value).get("values"))]
            case "kvlistValue" | "kvlist_value":
                return _parse_attributes(as_object(value).get("values"))
        if value is not None:
            return value
    return None
