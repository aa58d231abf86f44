"""Normalizes stream events of either generation and either dialect to the tagged dialect."""

from typing import Literal

from msgspec import Struct

from transcripts.content.serialization.parser import get_tool_member_keys
from transcripts.content.serialization.structs import unwrap_struct, unwrap_value
from transcripts.content.serialization.values import to_camel_case, to_snake_case
from transcripts.content.types import Json, JsonObject
from transcripts.formats.common.fields import as_object, as_string, get_field, get_unknown_fields
from transcripts.formats.google.interactions.blocks import unwrap_unknown
from transcripts.formats.google.interactions.messages import convert_oneof_step, get_content

type InteractionEventKind = Literal["created", "status", "start", "delta", "stop", "completed", "error", "unknown"]

_TAGGED_EVENT_KINDS: dict[str, InteractionEventKind] = {
    "interaction.start": "created",
    "interaction.created": "created",
    "interaction.status_update": "status",
    "interaction.in_progress": "status",
    "interaction.requires_action": "status",
    "interaction.complete": "completed",
    "interaction.completed": "completed",
    "content.start": "start",
    "content.delta": "delta",
    "content.stop": "stop",
    "step.start": "start",
    "step.delta": "delta",
    "step.stop": "stop",
    "error": "error",
}
_ONEOF_EVENT_KINDS: dict[str, InteractionEventKind] = {
    key: kind
    for name, kind in _TAGGED_EVENT_KINDS.items()
    for member in (name.replace(".", "_") + ("_event" if kind in ("created", "completed", "error") else ""),)
    for key in (member, to_camel_case(member))
}
_TOOL_WRAPPERS = {"tool_call", "tool_result", "server_tool_call", "server_tool_result"}


class InteractionEvent(Struct, gc=False):
    kind: InteractionEventKind
    body: JsonObject
    location: str
    id: str | None = None


def parse_event(raw: Json, location: str = "") -> InteractionEvent | None:
    """Return `raw` as an event, or None if it is not one."""
    if type(raw) is not dict:
        return None
    if type(name := raw.get("event_type")) is str:
        if name == "UNKNOWN" and (inner := parse_event(raw.get("raw"), location)):
            return inner
        if name in ("interaction.in_progress", "interaction.requires_action"):
            raw = {"status": name.removeprefix("interaction."), **raw}
        return InteractionEvent(_TAGGED_EVENT_KINDS.get(name, "unknown"), raw, location, as_string(raw.get("event_id")))
    if _ONEOF_EVENT_KINDS.keys().isdisjoint(raw):
        return None
    for key, body in raw.items():
        if key in _ONEOF_EVENT_KINDS and type(body) is dict:
            payloads = {name: convert_to_tagged(body[name]) for name in ("step", "content", "delta") if name in body}
            event_id = as_string(get_field(raw, "eventId"))
            # Proto-JSON leaves out an index of 0.
            return InteractionEvent(_ONEOF_EVENT_KINDS[key], {"index": 0} | body | payloads, location, event_id)
    return None


def convert_to_tagged(raw: Json) -> Json:
    """Convert a oneof step, block or delta to the tagged dialect, with its member's name as `type`."""
    raw = unwrap_unknown(raw)
    if type(raw) is not dict or type(raw.get("type")) is str:
        return raw
    if step := convert_oneof_step(raw):
        return {"type": step["type"], "content": get_content(step), "error": step.get("error")}
    members = get_unknown_fields(raw, ()) or {}
    if len(members) != 1:
        return raw
    ((member, body),) = members.items()
    if type(body) is not dict:
        return raw
    tag = to_snake_case(member)
    if tag in _TOOL_WRAPPERS and (kinds := get_tool_member_keys(body, tag[tag.rindex("_") :])):
        tag, body = to_snake_case(kinds[0]), (get_unknown_fields(body, kinds[:1]) or {}) | body[kinds[0]]
    return _unwrap_payload({to_snake_case(key): value for key, value in body.items()}) | {"type": tag}


def _unwrap_payload(body: JsonObject) -> JsonObject:
    if "arguments" in body:
        body["arguments"] = unwrap_struct(body["arguments"])
    if "result" in body:
        body["result"] = unwrap_value(body["result"])
    elif "string_result" in body:
        body["result"] = body.pop("string_result")
    elif "struct_result" in body:
        body["result"] = unwrap_struct(body.pop("struct_result"))
    elif type(contents := as_object(body.get("content_list")).get("contents")) is list:
        body["result"] = [convert_to_tagged(item) for item in contents]
        del body["content_list"]
    return body
