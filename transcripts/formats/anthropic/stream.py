"""Accumulates the events of a Messages stream into a response body."""

from collections import defaultdict

from transcripts.content.types import Json, JsonObject
from transcripts.formats.common.fields import (
    as_count,
    as_list,
    as_object,
    as_string,
    get_unknown_fields,
    parse_arguments,
)
from transcripts.formats.common.typed_parts import get_type_name

_EVENT_TYPES = frozenset({"ping", "message_start", "message_delta", "message_stop"})
# The SDK's stream helper repeats each delta in an event of its own.
_SDK_EVENT_TYPES = frozenset({"text", "thinking", "input_json", "citation"})


def is_event(raw: Json) -> bool:
    name = get_type_name(raw)
    return name in _EVENT_TYPES or name.startswith("content_block_") or (name in _SDK_EVENT_TYPES and "snapshot" in raw)


def is_stream_boundary(previous: JsonObject, event: JsonObject) -> bool:
    return bool(event["type"] == "message_start" or previous["type"] in ("message_stop", "error"))


def accumulate_deltas(events: list[JsonObject]) -> JsonObject:
    response: JsonObject = {}
    starts: dict[int, JsonObject] = {}
    deltas: defaultdict[int, list[JsonObject]] = defaultdict(list)
    for event in events:
        index = as_count(event.get("index")) or 0
        match event["type"]:
            case "message_start":
                response |= as_object(event.get("message"))
            case "content_block_start":
                starts[index] = as_object(event.get("content_block"))
            case "content_block_delta":
                deltas[index].append(as_object(event.get("delta")))
            case "message_delta":
                # The final token counts replace the initial ones, but may omit some keys.
                usage = as_object(response.get("usage")) | (get_unknown_fields(as_object(event.get("usage")), ()) or {})
                response |= as_object(event.get("delta")) | {"usage": usage or None}
            case "error":
                response["error"] = event.get("error")
    blocks = [_build_block(starts.get(index), deltas[index]) for index in sorted(starts.keys() | deltas.keys())]
    response["content"] = as_list(response.get("content")) + blocks
    return response


def _build_block(start: JsonObject | None, deltas: list[JsonObject]) -> JsonObject:
    """Append each delta's strings to the same keys of `start`. Citations and arguments are special cases."""
    block = dict(start or {"type": get_type_name(deltas[0] if deltas else None).removesuffix("_delta")})
    chunks_by_key: defaultdict[str, list[str]] = defaultdict(list)
    for delta in deltas:
        for key, value in delta.items():
            if key != "type" and type(value) is str:
                chunks_by_key[key].append(value)
    if arguments := "".join(chunks_by_key.pop("partial_json", ())):
        block["input"] = parse_arguments(arguments)
    if citations := [delta["citation"] for delta in deltas if "citation" in delta]:
        block["citations"] = as_list(block.get("citations")) + citations
    return block | {key: (as_string(block.get(key)) or "") + "".join(chunks) for key, chunks in chunks_by_key.items()}
