"""Bedrock's Converse API: requests, responses, streams and bare message lists."""

from collections.abc import Iterator

from transcripts.content.exchanges import Exchange
from transcripts.content.serialization.exchanges import parse_duration, parse_status_code
from transcripts.content.serialization.values import Warn
from transcripts.content.types import Json, JsonObject, Message, Request, Tool, ToolResult, Transcript
from transcripts.content.usage import Usage
from transcripts.formats.base import Format, ParsedFragment, Record, RecordParser
from transcripts.formats.bedrock import stream
from transcripts.formats.bedrock.blocks import is_block, parse_blocks
from transcripts.formats.common.agent_logs import build_notice
from transcripts.formats.common.errors import format_api_error
from transcripts.formats.common.fields import (
    as_count,
    as_list,
    as_object,
    as_objects,
    as_string,
    build_user_messages,
    get_unknown_fields,
    join_location,
)
from transcripts.formats.common.series import (
    build_per_record_parser,
    build_shape_matcher,
    build_shape_parser,
    split_into_streams,
)
from transcripts.formats.common.token_counts import build_usage, sum_counts
from transcripts.formats.common.typed_parts import infer_response_status

NAME = "bedrock"

_ROLES = ("user", "assistant", "system")
_DETECTED_COUNT = 4
_TRUNCATED_REASONS = ("max_tokens", "model_context_window_exceeded")
_STOP_ERRORS: dict[str | None, str] = {
    "guardrail_intervened": "A guardrail blocked the request or the response.",
    "content_filtered": "A content filter blocked the response.",
    "malformed_model_output": "The model's output could not be parsed.",
    "malformed_tool_use": "The model's tool call could not be parsed.",
}


def _detect_shape(raw: Json) -> str | None:
    if type(raw) is not dict:
        return "history" if _is_history(raw) else None
    if "messages" in raw:
        return "request" if _is_history(raw["messages"]) else None
    if "stopReason" in raw and "message" in as_object(raw.get("output")):
        return "response"
    if "ResponseMetadata" in raw and type(raw.get("Error")) is dict:  # botocore's `ClientError.response`
        return "response"
    return "stream" if stream.is_event(raw) else "message" if "role" in raw and _is_history([raw]) else None


def _is_history(raw: Json) -> bool:
    """Genkit's text parts look the same, but its assistant's role is `model`."""
    first = as_object(raw[0]) if raw and type(raw) is list else {}
    if first.get("role") not in _ROLES or not any(map(is_block, as_list(first.get("content")))):
        return False
    return all(as_object(message).get("role") != "model" for message in raw[:_DETECTED_COUNT])


def _parse_message(raw: Json, location: str, warn: Warn) -> list[Message]:
    if as_object(raw).get("role") not in _ROLES:
        warn(location, "The entry is not a Converse message, so it is shown as JSON.")
        return [build_notice(raw)]
    blocks = parse_blocks(raw.get("content"), f"{location}.content", warn)
    extra = get_unknown_fields(raw, {"role", "content"})
    if raw["role"] == "user":
        return build_user_messages(blocks, extra=extra)
    for block in blocks:
        if type(block) is ToolResult:
            block.tool = "server_tool"
    return [Message("model" if raw["role"] == "assistant" else "system", blocks, extra=extra)]


def _parse_messages(entries: list[Json], location: str, warn: Warn) -> list[Message]:
    return [item for index, raw in enumerate(entries) for item in _parse_message(raw, f"{location}[{index}]", warn)]


def _parse_history(record: Record, warn: Warn) -> ParsedFragment:
    return ParsedFragment(Transcript(NAME, _parse_messages(record.value, record.location, warn)))


def _parse_message_lines(records: list[Record], warn: Warn) -> Iterator[ParsedFragment]:
    messages = [message for record in records for message in _parse_message(record.value, record.location, warn)]
    yield ParsedFragment(Transcript(NAME, messages))


def _parse_request(record: Record, warn: Warn) -> ParsedFragment:
    body, config = record.value, as_object(record.value.get("toolConfig"))
    system = parse_blocks(body.get("system"), join_location(record.location, "system"), warn)
    messages = _parse_messages(body["messages"], join_location(record.location, "messages"), warn)
    transcript = Transcript(
        NAME,
        [Message("system", system), *messages] if system else messages,
        model=as_string(body.get("modelId")),
        tools=[_parse_tool(raw) for raw in as_objects(config.get("tools")) if "cachePoint" not in raw],
        metadata=get_unknown_fields(body, {"messages", "system", "modelId", "toolConfig"}) or {},
    )
    if messages[-1].role == "model" and "inferenceConfig" not in body:  # a conversation saved in a request's shape
        return ParsedFragment(transcript)
    chosen_tool = as_string(as_object(as_object(config.get("toolChoice")).get("tool")).get("name"))
    names = [tool.name for tool in transcript.tools if tool.name and tool.kind == "function"]
    messages[-1].request = Request(
        tool_names=names if transcript.tools else None,
        allowed_tools=[chosen_tool] if chosen_tool else None,
        has_system=bool(system),
        max_output_tokens=as_count(as_object(body.get("inferenceConfig")).get("maxTokens")),
    )
    return ParsedFragment(transcript, "request")


def _parse_tool(raw: JsonObject) -> Tool:
    spec = as_object(raw.get("toolSpec") or raw.get("systemTool"))
    name, description = as_string(spec.get("name")), as_string(spec.get("description"))
    kind = "function" if "toolSpec" in raw else "server_tool"
    return Tool(kind, name, description, as_object(spec.get("inputSchema")).get("json"))


def _parse_streams(records: list[Record], warn: Warn) -> Iterator[ParsedFragment]:
    for events in split_into_streams(records, stream.is_stream_boundary):
        yield _parse_response(
            Record(stream.accumulate_deltas([item.value for item in events]), events[0].location), warn
        )


def _parse_response(record: Record, warn: Warn) -> ParsedFragment:
    body, reason = record.value, as_string(record.value.get("stopReason"))
    raw = as_object(as_object(body.get("output")).get("message")) | {"role": "assistant"}
    (message,) = _parse_message(raw, join_location(record.location, "output", "message"), warn)
    message.usage, message.finish_reason = _parse_usage(as_object(body.get("usage"))), reason
    message.error = _format_error(as_object(body.get("Error"))) or _STOP_ERRORS.get(reason)
    http = as_object(body.get("ResponseMetadata") or body.get("$metadata"))
    id = as_string(http.get("RequestId") or http.get("requestId"))
    transcript = Transcript(NAME, [message] if message.blocks or reason else [], error=message.error)
    transcript.status, transcript.ids = _get_status(message), [id] if id else []
    transcript.metadata = get_unknown_fields(body, {"output", "stopReason", "usage", "metrics", "Error"}) or {}
    exchange = Exchange(
        status_code=parse_status_code(http.get("HTTPStatusCode") or http.get("httpStatusCode")),
        duration_ms=parse_duration(as_object(body.get("metrics")).get("latencyMs")),
    )
    return ParsedFragment(transcript, "response", location=record.location, exchange=exchange)


def _format_error(raw: JsonObject) -> str | None:
    return format_api_error({"message": raw.get("Message"), "code": raw.get("Code")}) if raw else None


def _get_status(response: Message) -> str:
    if response.error:
        return "failed"
    if response.finish_reason in _TRUNCATED_REASONS:
        return "incomplete"
    return infer_response_status(response.blocks) if response.finish_reason else "in_progress"


def _parse_usage(raw: JsonObject) -> Usage | None:
    """Bedrock counts cache reads and writes outside `inputTokens`."""
    cached, written = raw.get("cacheReadInputTokens"), raw.get("cacheWriteInputTokens")
    input = sum_counts(raw.get("inputTokens"), cached, written)
    usage = build_usage(input, raw.get("outputTokens"), cached=cached, written=written)
    writes_1h = (item.get("inputTokens") for item in as_objects(raw.get("cacheDetails")) if item.get("ttl") == "1h")
    return usage and usage.itemize_units({"cache_write_1h": sum_counts(*writes_1h)})


_SHAPE_PARSERS: dict[str, RecordParser] = {
    "history": build_per_record_parser(_parse_history),
    "message": _parse_message_lines,
    "request": build_per_record_parser(_parse_request),
    "response": build_per_record_parser(_parse_response),
    "stream": _parse_streams,
}

FORMAT = Format(
    NAME,
    "Bedrock Converse",
    build_shape_matcher(_detect_shape),
    build_shape_parser(_detect_shape, _SHAPE_PARSERS, history_shapes={"message"}),
)
