"""Builds the fragment of one conversation, whose parts are the requests and responses of its model calls."""

from collections.abc import Container, Iterator
from copy import replace

from transcripts.content.serialization.values import Warn
from transcripts.content.types import JsonObject, Request, Transcript
from transcripts.formats.base import ParsedFragment
from transcripts.formats.common.fields import as_count, as_string
from transcripts.formats.common.typed_parts import infer_response_status
from transcripts.formats.otel.calls import CallParser, ModelCall
from transcripts.formats.otel.spans import TraceSpan, get_attribute
from transcripts.formats.otel.tools import apply_tool_spans
from transcripts.formats.otel.tree import SpanGroup

NAME = "otel"

_SETTINGS_BY_PREFIX = {
    "openinference.": "Unset OPENINFERENCE_HIDE_INPUTS, OPENINFERENCE_HIDE_OUTPUTS and the other OPENINFERENCE_HIDE_*.",
    "gcp.vertex.agent.llm_request": "Set ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS=true.",
    "logfire.": "Pass include_content=True to InstrumentationSettings.",
    "llm.request.type": "Set TRACELOOP_TRACE_CONTENT=true.",
}
_DEFAULT_SETTING = (
    "Set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY and "
    "OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental. An older instrumentation takes `true` for the first, "
    "and writes the messages as log records, which must be exported too."
)
_INCOMPLETE_REASONS = frozenset({"length", "max_tokens", "max_output_tokens"})
_METADATA_KEYS = ("gen_ai.provider.name", "gen_ai.system", "llm.provider", "gen_ai.agent.name", "user.id")


def parse_group(group: SpanGroup, group_ids: Container[str], warn: Warn) -> ParsedFragment:
    spans = sorted(group.calls, key=lambda span: (span.start_time, span.end_time, span.span_id))
    calls = list(map(CallParser(warn).parse_call, spans))
    apply_tool_spans(calls, group.tools, group_ids)
    header = Transcript(NAME, ids=[group.id] if group.id else [], parent_id=group.parent_id)
    header.metadata = _build_metadata(spans[0])
    if empty := [call.span for call in calls if not call.has_content and not call.outputs[0].error]:
        header.has_unparsed_records = True
        count = f"{len(empty):,} of {len(calls):,}"
        warn(empty[0].location, f"The trace has no messages for {count} model calls. {_get_setting(empty[0])}")
    parts = [part for index, call in enumerate(calls) for part in _build_parts(call, str(index))]
    return ParsedFragment(header, location=group.calls[0].location, parts=parts)


def _build_metadata(span: TraceSpan) -> JsonObject:
    fields = {"trace_id": span.trace_id, "service.name": span.service}
    fields |= {key: span.attributes.get(key) for key in _METADATA_KEYS}
    return {key: value for key, value in fields.items() if value}


def _get_setting(span: TraceSpan) -> str:
    settings = (
        text for prefix, text in _SETTINGS_BY_PREFIX.items() for key in span.attributes if key.startswith(prefix)
    )
    return next(settings, _DEFAULT_SETTING)


def _build_parts(call: ModelCall, request_id: str) -> Iterator[ParsedFragment]:
    exchange, first = call.exchange, call.outputs[0]
    request_body, response_body, exchange.request, exchange.response = exchange.request, exchange.response, None, None
    if call.inputs:
        messages = [*call.inputs[:-1], replace(call.inputs[-1], request=_build_request(call))]
        model = as_string(call.span.attributes.get("gen_ai.request.model"))
        request = Transcript(NAME, messages, model=model, tools=call.tools)
        yield ParsedFragment(request, "request", body=request_body, exchange=exchange, request_id=request_id)
    response = Transcript(NAME, call.outputs, model=first.model, status=_infer_status(call), error=first.error)
    yield ParsedFragment(response, "response", body=response_body or None, exchange=exchange, request_id=request_id)


def _build_request(call: ModelCall) -> Request:
    """A request with no model message may continue a history that the server holds, which a span does not record."""
    return Request(
        stateless=any(message.role == "model" for message in call.inputs),
        tool_names=[tool.name for tool in call.tools if tool.name] or None,
        has_system=call.inputs[0].role == "system",
        max_output_tokens=as_count(get_attribute(call.span.attributes, "gen_ai.request.max_tokens")),
    )


def _infer_status(call: ModelCall) -> str | None:
    first = call.outputs[0]
    if first.error:
        return "failed"
    if (first.finish_reason or "").lower() in _INCOMPLETE_REASONS:
        return "incomplete"
    return infer_response_status(first.blocks) if first.blocks and call.outputs[-1].role == "model" else None
