"""Builders of OTLP JSON."""

import json

TRACE_ID = "ab" * 16
START_NANOSECONDS = 1_790_000_000 * 10**9


def encode_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": encode_attributes(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(encode_value, value))}}
    return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}


def encode_attributes(attributes):
    return [{"key": key, "value": encode_value(value)} for key, value in attributes.items()]


def build_span(number, attributes, *, parent=0, name="span", trace_id=TRACE_ID, error=None, **fields):
    """`number` is the span's id, and its start time in seconds."""
    start = START_NANOSECONDS + number * 10**9
    return {
        "traceId": trace_id,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}",
        "name": name,
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": str(start + 250 * 10**6),
        "attributes": encode_attributes(attributes),
        "status": {"code": 2, "message": error} if error else {},
    } | fields


def build_model_span(number, inputs=(), output=None, attributes=None, **fields):
    base = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "gpt-4o"}
    base |= {} if "error" in fields else {"gen_ai.usage.input_tokens": 100, "gen_ai.usage.output_tokens": 10}
    base |= {"gen_ai.input.messages": json.dumps(inputs)} if inputs else {}
    base |= {"gen_ai.output.messages": json.dumps([output])} if output else {}
    return build_span(number, base | (attributes or {}), **fields)


def build_tool_span(number, call_id, result, **fields):
    attributes = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "book", "gen_ai.tool.call.id": call_id}
    return build_span(number, attributes | {"gen_ai.tool.call.result": result}, **fields)


def build_log_record(span_number, name, body, offset=0, attributes=None):
    return {
        "traceId": TRACE_ID,
        "spanId": f"{span_number:016x}",
        "eventName": name,
        "timeUnixNano": str(START_NANOSECONDS + span_number * 10**9 + offset),
        "body": encode_value(body),
        "attributes": encode_attributes(attributes or {}),
    }


def build_export(*items):
    spans, records = ([item for item in items if ("eventName" in item) == is_record] for is_record in (False, True))
    export = {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]} if spans else {}
    return export | ({"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]} if records else {})


def build_text_message(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


PROMPT, ANSWER = build_text_message("user", "Book it."), build_text_message("assistant", "It is full.")
CALL = {"role": "assistant", "parts": [{"type": "tool_call", "id": "c1", "name": "book", "arguments": {"seat": 1}}]}
RESULT = {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "Sold out"}]}


def build_run(attributes=None):
    """A failed tool call. The first response is in a nested span, and the second call's content is in log records."""
    calls = [{"id": "c1", "function": {"name": "book", "arguments": '{"seat": 1}'}}]
    return [
        build_span(1, {"gen_ai.operation.name": "invoke_agent"}),
        build_model_span(2, attributes=attributes, parent=1),
        build_model_span(3, [PROMPT], CALL, attributes, parent=2),
        build_tool_span(4, "c1", "Sold out", parent=1, error="Sold out"),
        build_model_span(5, attributes=attributes, parent=1),
        build_log_record(5, "gen_ai.user.message", {"content": "Book it."}, 1),
        build_log_record(5, "gen_ai.assistant.message", {"tool_calls": calls}, 2),
        build_log_record(5, "gen_ai.tool.message", {"id": "c1", "content": "Sold out"}, 3),
        build_log_record(5, "gen_ai.choice", {"finish_reason": "stop", "message": {"content": "It is full."}}, 4),
    ]
