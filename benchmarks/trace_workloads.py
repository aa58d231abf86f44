"""A synthetic run as OpenTelemetry spans and as a list of GenAI messages."""

import json
from itertools import count
from random import Random

from benchmarks.workloads import MODEL
from transcripts.content.text import extract_text
from transcripts.content.types import Block, Json, JsonObject, Message, Thought, ToolCall, ToolResult, Transcript

_ROLES = {"user": "user", "model": "assistant", "tool": "tool"}
_START_NANOSECONDS = 1_790_000_000 * 10**9


def _serialize_part(block: Block) -> JsonObject:
    if type(block) is ToolCall:
        return {"type": "tool_call", "id": block.id, "name": block.name, "arguments": block.arguments}
    if type(block) is ToolResult:
        return {"type": "tool_call_response", "id": block.call_id, "response": block.value}
    return {"type": "reasoning" if type(block) is Thought else "text", "content": extract_text(block)}


def _serialize_messages(messages: list[Message]) -> list[Json]:
    return [{"role": _ROLES[item.role], "parts": list(map(_serialize_part, item.blocks))} for item in messages]


def _serialize_span(trace_id: str, index: int, inputs: list[Message], outputs: list[Message]) -> JsonObject:
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": MODEL,
        "gen_ai.input.messages": json.dumps(_serialize_messages(inputs)),
        "gen_ai.output.messages": json.dumps(_serialize_messages(outputs)),
    }
    members = [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]
    if usage := next((message.usage for message in outputs), None):
        counts = {"gen_ai.usage.input_tokens": usage.input, "gen_ai.usage.output_tokens": usage.output}
        members += [{"key": key, "value": {"intValue": str(value)}} for key, value in counts.items()]
    start = _START_NANOSECONDS + index * 10**9
    times = {"startTimeUnixNano": str(start), "endTimeUnixNano": str(start + 10**8)}
    return {"traceId": trace_id, "spanId": f"{index:016x}", "name": "chat", "attributes": members} | times


def serialize_spans(run: Transcript) -> Json:
    """Each response is a span with only the new inputs. Repeating the history would make the file quadratic."""
    trace_id = Random(run.title).randbytes(16).hex()
    spans, inputs, indexes = [], list[Message](), count(1)
    for message in run.messages:
        if message.role == "model":
            spans.append(_serialize_span(trace_id, next(indexes), inputs, [message]))
            inputs = []
        else:
            inputs.append(message)
    spans += [_serialize_span(trace_id, next(indexes), inputs, [])] if inputs else []
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def serialize_message_list(run: Transcript) -> Json:
    return _serialize_messages(run.messages)
