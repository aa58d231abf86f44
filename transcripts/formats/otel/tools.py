"""Applies tool spans to model calls. They have the failures, the times, and results that no request resent."""

from bisect import bisect_right
from collections.abc import Container
from operator import attrgetter

from msgspec import Struct

from transcripts.content.types import Json, Message, ToolCall, ToolResult
from transcripts.formats.common.fields import as_string, parse_arguments
from transcripts.formats.otel.calls import ModelCall, convert_time
from transcripts.formats.otel.messages import ELIDED_TEXTS
from transcripts.formats.otel.spans import TraceSpan, describe_error, get_attribute
from transcripts.formats.otel.tree import get_child_id

_ID_KEYS = ("gen_ai.tool.call.id", "tool_call.id", "tool.id")
_ARGUMENT_KEYS = ("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "tool_arguments", "input.value")
_RESULT_KEYS = ("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "tool_response", "output.value")
_MAX_CALL_DISTANCE = 16  # concurrent agents make other model calls between a call and its execution


class _Execution(Struct, eq=False):
    span: TraceSpan
    block: ToolCall
    is_resent: bool = False


def apply_tool_spans(calls: list[ModelCall], spans: list[TraceSpan], child_ids: Container[str]) -> None:
    """`calls` are sorted by start time. `child_ids` has the ids of the transcripts of sub-agents."""
    for index, executions in _match_spans(calls, spans).items():
        for later in calls[index + 1 : index + 1 + _MAX_CALL_DISTANCE]:
            if all(execution.is_resent for execution in executions):
                break
            _match_results(later, executions)
        for execution in executions:
            if (child_id := get_child_id(execution.span)) in child_ids:
                execution.block.child_id = child_id
            if not execution.is_resent:
                calls[index].outputs.append(_build_result_message(execution))


def _match_spans(calls: list[ModelCall], spans: list[TraceSpan]) -> dict[int, list[_Execution]]:
    """Return the executions of each model call's tool calls, by its index, in the order of its blocks."""
    start_times = [call.span.start_time for call in calls]
    spans_by_block: dict[int, TraceSpan] = {}
    for span in sorted(spans, key=attrgetter("start_time")):
        end = bisect_right(start_times, span.start_time)
        if end and (block := _find_block(span, calls[max(end - _MAX_CALL_DISTANCE, 0) : end], spans_by_block)):
            spans_by_block[id(block)] = span
    return {
        index: [
            _Execution(spans_by_block[id(block)], block) for block in _list_calls(call) if id(block) in spans_by_block
        ]
        for index, call in enumerate(calls if spans else ())
    }


def _list_calls(call: ModelCall) -> list[ToolCall]:
    return [
        block for message in call.outputs if not message.mark for block in message.blocks if type(block) is ToolCall
    ]


def _find_block(span: TraceSpan, calls: list[ModelCall], matched: Container[int]) -> ToolCall | None:
    """Match by id, or else by name, since ADK gives its spans ids that the model never saw."""
    call_id = as_string(get_attribute(span.attributes, *_ID_KEYS))
    name = as_string(get_attribute(span.attributes, "gen_ai.tool.name", "tool.name")) or span.name.rpartition(" ")[2]
    for call in reversed(calls if call_id else ()):
        if block := next((block for block in _list_calls(call) if block.id == call_id), None):
            return None if id(block) in matched else block
    arguments = _get_payload(span, _ARGUMENT_KEYS)
    if blocks := [block for block in _list_calls(calls[-1]) if block.name == name and id(block) not in matched]:
        return next((block for block in blocks if block.arguments == arguments), blocks[0])
    if calls[-1].has_content or name in ("(merged)", "(merged tools)"):  # ADK's summary of parallel calls
        return None
    calls[-1].outputs[0].blocks.append(block := ToolCall(call_id, arguments, name=name))
    return block


def _match_results(call: ModelCall, executions: list[_Execution]) -> None:
    for message, result, is_latest in _list_results(call):
        waiting = [item for item in executions if not item.is_resent]
        matches = [item for item in waiting if result.call_id and item.block.id == result.call_id]
        if is_latest and not matches:
            unidentified = (item for item in waiting if not (result.call_id and item.block.id))
            matches = [item for item in unidentified if result.name in (None, item.block.name)]
        if matches:
            matches[0].is_resent = True
            message.time = convert_time(matches[0].span.end_time)
            result.is_error = True if describe_error(matches[0].span) else result.is_error


def _list_results(call: ModelCall) -> list[tuple[Message, ToolResult, bool]]:
    """Return the new results in the request of `call`, and whether each follows the request's last model message."""
    last_index = max((index for index, message in enumerate(call.new_inputs) if message.role == "model"), default=-1)
    return [
        (message, block, index > last_index)
        for index, message in enumerate(call.new_inputs)
        for block in message.blocks
        if type(block) is ToolResult
    ]


def _build_result_message(execution: _Execution) -> Message:
    span, block, error = execution.span, execution.block, describe_error(execution.span)
    value = _get_payload(span, _RESULT_KEYS)
    result = ToolResult(block.id, error if value is None else value, is_error=bool(error) or None, name=block.name)
    return Message("tool", [result], time=convert_time(span.end_time))


def _get_payload(span: TraceSpan, keys: tuple[str, ...]) -> Json:
    """ADK writes an empty object in place of a payload that it does not record."""
    value = parse_arguments(get_attribute(span.attributes, *keys))
    return None if value in ({}, *ELIDED_TEXTS) else value
