"""Accumulates the events of ConverseStream into a response body."""

from collections import defaultdict

from transcripts.content.types import Json, JsonObject
from transcripts.formats.common.fields import as_count, as_list, as_object, as_string

_EVENT_NAMES = frozenset({"messageStart", "contentBlockStart", "contentBlockDelta", "contentBlockStop", "messageStop"})
_EXCEPTION_NAMES = frozenset(
    f"{name}Exception"
    for name in ("internalServer", "modelStreamError", "validation", "throttling", "serviceUnavailable")
)


def is_event(raw: JsonObject) -> bool:
    if len(raw) != 1:
        return False
    ((name, body),) = raw.items()
    if name == "metadata":
        return "inputTokens" in as_object(as_object(body).get("usage"))
    return name in _EVENT_NAMES or name in _EXCEPTION_NAMES


def is_stream_boundary(previous: JsonObject, event: JsonObject) -> bool:
    return "messageStart" in event


def accumulate_deltas(events: list[JsonObject]) -> JsonObject:
    response: JsonObject = {}
    starts: dict[int, JsonObject] = {}
    deltas: defaultdict[int, list[JsonObject]] = defaultdict(list)
    stop_count = 0  # the index of a block in a recording that omits `contentBlockIndex`
    for event in events:
        ((name, value),) = event.items()
        body = as_object(value)
        index = as_count(body.get("contentBlockIndex", stop_count)) or 0
        if name == "contentBlockStart":
            starts[index] = as_object(body.get("start"))
        elif name == "contentBlockDelta":
            deltas[index].append(as_object(body.get("delta")))
        elif name == "contentBlockStop":
            stop_count += 1
        elif name in _EXCEPTION_NAMES:
            response["Error"] = {"Code": name, "Message": body.get("message")}
        elif name != "messageStart":
            response |= body
    content = [_build_block(starts.get(index, {}), deltas[index]) for index in sorted(starts.keys() | deltas.keys())]
    return response | {"output": {"message": {"content": [block for block in content if block]}}}


def _build_block(start: JsonObject, deltas: list[JsonObject]) -> JsonObject:
    values: defaultdict[str, list[Json]] = defaultdict(list)
    for delta in deltas:
        for key, value in delta.items():
            values[key].append(value)
    if "toolUse" in start or "toolUse" in values:
        return {"toolUse": as_object(start.get("toolUse")) | {"input": _join_field(values["toolUse"], "input") or {}}}
    if "toolResult" in start:
        content = [item for items in values["toolResult"] for item in as_list(items)]
        return {"toolResult": as_object(start["toolResult"]) | {"content": content}}
    if reasoning := values.get("reasoningContent"):
        signature = _join_field(reasoning, "signature") or _join_field(reasoning, "redactedContent")
        return {"reasoningContent": {"reasoningText": {"text": _join_field(reasoning, "text"), "signature": signature}}}
    if "image" in start and len(values["image"]) == 1:
        return {"image": as_object(start["image"]) | as_object(values["image"][0])}
    if start or values.keys() - {"text", "citation"}:
        return {"start": start, "deltas": deltas}
    text = {"text": _join_field(deltas, "text")} if deltas else {}
    return {"citationsContent": {"content": [text], "citations": values["citation"]}} if "citation" in values else text


def _join_field(deltas: list[Json], key: str) -> str:
    return "".join(as_string(as_object(delta).get(key)) or "" for delta in deltas)
