"""Gemini CLI's tool records, each of which holds a call and its result."""

from collections import defaultdict, deque

from transcripts.content.serialization.values import Warn
from transcripts.content.text import format_json
from transcripts.content.types import Block, Json, JsonObject, Text, ToolCall, ToolResult
from transcripts.formats.common.fields import as_string, get_field
from transcripts.formats.google.parts import ensure_list, parse_parts

_FINISHED_STATUSES = ("success", "error")


def add_calls(blocks: list[Block], records: list[JsonObject]) -> None:
    """Append each record's call to `blocks`, or update the call if a snapshot has already added it."""
    calls_by_key: defaultdict[str | None, deque[ToolCall]] = defaultdict(deque)
    for block in blocks:
        if type(block) is ToolCall:
            calls_by_key[block.id or block.name].append(block)
    for record in records:
        call_id, name = as_string(record.get("id")), as_string(record.get("name"))
        if matching_calls := calls_by_key.get(call_id) or calls_by_key.get(name):
            call = matching_calls.popleft()
        else:
            blocks.append(call := ToolCall(call_id, record.get("args", {}), name=name))
        call.id, call.child_id = call_id, as_string(record.get("agentId"))
        if (status := record.get("status")) and status not in _FINISHED_STATUSES:
            call.details = (call.details or {}) | {"status": status}


def parse_tool_result(record: JsonObject, location: str, warn: Warn) -> ToolResult | None:
    """Return the record's result, or None if the tool is cancelled or still running and has no output."""
    call_id, name, status = as_string(record.get("id")), as_string(record.get("name")), record.get("status")
    blocks = parse_parts(_select_call_parts(ensure_list(record.get("result")), call_id), location, warn)
    if not blocks and status not in _FINISHED_STATUSES:
        return None
    result = next((block for block in blocks if type(block) is ToolResult), None) or ToolResult()
    result.call_id, result.name = call_id, name
    _unwrap_output(result)
    _add_attachments(result, [block for block in blocks if block is not result])
    _apply_status_and_display(result, status, record.get("resultDisplay"))
    if patched_result := record.get("patchedResult"):
        result.details = (result.details or {}) | {"patchedResult": patched_result}
    return result


def _select_call_parts(parts: list[Json], call_id: str | None) -> list[Json]:
    """Return the response for `call_id` and the attachments after it. A snapshot may list a whole batch's."""
    if len(parts) < 2:
        return parts
    starts = [index for index, part in enumerate(parts) if get_field(part, "functionResponse")]
    for start, end in zip(starts, [*starts[1:], None], strict=False):
        if len(starts) > 1 and get_field(get_field(parts[start], "functionResponse"), "id") == call_id:
            return parts[start:end]
    return parts


def _unwrap_output(result: ToolResult) -> None:
    """Replace the CLI's `{"output": text}` or `{"error": text}` wrapper in `result.value` with the text."""
    if type(result.value) is dict and len(result.value) == 1:
        [(key, text)] = result.value.items()
        if key in ("output", "error") and type(text) is str:
            result.value, result.is_error = text, key == "error" or None


def _add_attachments(result: ToolResult, attachments: list[Block]) -> None:
    parts = (result.parts or []) + attachments
    if result.value is None and len(parts) == 1 and type(parts[0]) is Text:
        result.value, result.parts = parts[0].text, None
    elif parts:
        text = result.value if type(result.value) is str else format_json(result.value)
        result.value, result.parts = None, parts if result.value is None else [Text(text), *parts]


def _apply_status_and_display(result: ToolResult, status: Json, display: Json) -> None:
    details = result.details or {}
    if status == "error":
        result.is_error = True
    if display and result.value is None and result.parts is None:
        result.value = display
    elif display and not (type(display) is str and type(result.value) is str and display in result.value):
        details["resultDisplay"] = display
    result.details = details or None
