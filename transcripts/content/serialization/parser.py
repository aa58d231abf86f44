"""Parses union blocks: objects with one member key, such as `text` or `toolCall`, whose value is an object."""

from collections.abc import Callable
from functools import partial

from transcripts.content.serialization import enums, schema
from transcripts.content.serialization.annotations import parse_annotation
from transcripts.content.serialization.object_schema import ObjectSchema
from transcripts.content.serialization.structs import unwrap_struct, unwrap_value
from transcripts.content.serialization.values import Warn, decode_base64, ignore_warning, to_snake_case
from transcripts.content.types import (
    Annotation,
    Blob,
    Block,
    Json,
    JsonObject,
    Media,
    MediaKind,
    Text,
    Thought,
    ToolCall,
    ToolResult,
    Unknown,
)

# Most calls and results have just these keys, and need no search for their tool kind.
_FUNCTION_KEYS = {"_call": ("id", "functionCall"), "_result": ("callId", "functionResult")}


class MalformedBlockError(Exception):
    """The block can be displayed only as raw JSON. The message gives the reason."""


def is_union_block(raw: Json) -> bool:
    """Return whether `raw` has a union member and no string `type`, which would indicate another format."""
    if type(raw) is not dict or type(raw.get("type")) is str:
        return False
    return any(type(value) is dict and key in schema.CONTENT.names for key, value in raw.items())


def parse_union_block(raw: Json, location: str, warn: Warn, *, unwrap_structs: bool = True) -> Block:
    if type(raw) is not dict:
        warn(location, "A block should be an object.")
        return Unknown(raw)
    # A block preserved from another format may use these keys with other types.
    members, outer = schema.CONTENT.split_fields(raw, location, ignore_warning if "type" in raw else warn)
    try:
        if len(members) > 1:
            raise MalformedBlockError(f"A block should have one type, but has {' and '.join(members)}.")
        for member, body in members.items():
            block = _PARSERS[member](body, location, warn, unwrap_structs)
            block.outer = outer
            return block
    except MalformedBlockError as error:
        warn(location, str(error))
    return Unknown(raw.get(schema.ESCAPED_BLOCK, raw) if len(raw) == 1 else raw)


def _parse_blocks(items: list[Json], location: str, warn: Warn, unwrap: bool) -> list[Block]:
    return [parse_union_block(item, location, warn, unwrap_structs=unwrap) for item in items]


def get_annotation_objects(fields: JsonObject) -> list[JsonObject]:
    items: list[Json] = fields.get("annotations", [])
    if not all(type(item) is dict for item in items):
        raise MalformedBlockError("An annotation should be an object.")
    return items


def _parse_annotations(fields: JsonObject, location: str, warn: Warn, unwrap: bool) -> list[Annotation]:
    if "annotations" not in fields:
        return []
    return [parse_annotation(item, location, warn, unwrap) for item in get_annotation_objects(fields)]


def _parse_text(body: JsonObject, location: str, warn: Warn, unwrap: bool) -> Text:
    text = body.get("text")
    if text is not None and type(text) is not str:
        raise MalformedBlockError("`text` should be a string.")
    fields, extra = schema.TEXT.split_fields(body, location, warn)
    annotations = _parse_annotations(fields, location, warn, unwrap)
    return Text(text or "", annotations, signature=fields.get("signature"), extra=extra)


def _parse_media(kind: MediaKind, body: JsonObject, location: str, warn: Warn, unwrap: bool) -> Media:
    fields, extra = schema.MEDIA.split_fields(body, location, warn)
    media = build_media_from_fields(kind, fields, location, warn)
    media.annotations, media.extra = _parse_annotations(fields, location, warn, unwrap), extra
    return media


def build_media_from_fields(kind: MediaKind, fields: JsonObject, location: str, warn: Warn) -> Media:
    """Build media, without annotations, from the `schema.MEDIA` keys that every dialect shares."""
    data = fields.get("data")
    decoded = decode_base64(data) if data else None
    if data and not decoded:
        warn(location, f"The {kind}'s `data` is not base64.")
    elif data and fields.get("uri"):
        warn(location, f"The {kind} should have `data` or `uri`, but has both.")
    return Media(
        kind,
        mime_type=fields.get("mimeTypeString") or enums.MIME_TYPES[kind].parse(fields.get("mimeType")),
        blob=Blob.from_bytes(decoded) if decoded else None,
        uri=fields.get("uri"),
        undecodable=None if decoded else data,
        name=fields.get("name"),
        resolution=enums.RESOLUTION.parse(fields.get("resolution")),
        sample_rate=fields.get("sampleRate"),
        channels=fields.get("channels"),
        signature=fields.get("signature"),
    )


def _parse_thought(body: JsonObject, location: str, warn: Warn, unwrap: bool) -> Thought:
    fields, extra = schema.THOUGHT.split_fields(body, location, warn)
    summary = _parse_blocks(fields.get("summary", []), location, warn, unwrap)
    return Thought(summary, signature=fields.get("signature"), extra=extra)


def get_tool_member_keys(body: JsonObject, suffix: str) -> list[str]:
    """Return the keys of `body` that name a tool kind, such as `googleSearchCall` for `suffix="_call"`."""
    return [key for key, value in body.items() if type(value) is dict and to_snake_case(key).endswith(suffix)]


def _split_tool_body(
    body: JsonObject, object_schema: ObjectSchema, suffix: str, location: str, warn: Warn
) -> tuple[str, JsonObject, JsonObject, JsonObject | None]:
    """Return the tool kind, that kind's member object, the known fields and the unknown fields of `body`."""
    id_key, function_key = _FUNCTION_KEYS[suffix]
    if len(body) == 2 and type(body.get(function_key)) is dict and type(body.get(id_key)) is str:
        return "function", body[function_key], body, None
    members = get_tool_member_keys(body, suffix)
    if len(members) != 1:
        names = " and ".join(members) or "none"
        raise MalformedBlockError(f"A tool {suffix[1:]} should have one type, but has {names}.")
    remaining = body.copy()
    member = remaining.pop(members[0])
    fields, extra = object_schema.split_fields(remaining, location, warn)
    return fields.get(schema.ESCAPED_KIND, to_snake_case(members[0]).removesuffix(suffix)), member, fields, extra


def _parse_call(body: JsonObject, location: str, warn: Warn, unwrap: bool) -> ToolCall:
    tool, member, fields, extra = _split_tool_body(body, schema.CALL, "_call", location, warn)
    member_fields, details = schema.CALL_MEMBER.split_fields(member, location, warn)
    arguments = member_fields.get("arguments")
    if tool in enums.GOOGLE_TOOLS:
        arguments, details = enums.parse_google_payload(arguments), enums.parse_google_payload(details) or None
    elif tool in enums.STRUCT_TOOLS:
        arguments = unwrap_struct(arguments) if unwrap else arguments
        if "name" not in member:
            warn(location, "The call has no `name`.")
    return ToolCall(
        fields.get("id"),
        arguments,
        fields.get("childId"),
        tool=tool,
        name=member_fields.get("name"),
        server=member_fields.get("serverName"),
        details=details,
        signature=fields.get("signature"),
        extra=extra,
    )


def _parse_result(body: JsonObject, location: str, warn: Warn, unwrap: bool) -> ToolResult:
    tool, member, fields, extra = _split_tool_body(body, schema.RESULT, "_result", location, warn)
    if tool == "code_execution" and _is_content_list(member.get("content")) and "contentList" not in member:
        member = {"contentList" if key == "content" else key: value for key, value in member.items()}
    member_fields, details = schema.RESULT_MEMBER.split_fields(member, location, warn)
    value, parts = _parse_payload(tool, member_fields, location, warn, unwrap)
    return ToolResult(
        fields.get("callId"),
        value,
        parts,
        member_fields.get("isError"),
        tool=tool,
        name=member_fields.get("name"),
        server=member_fields.get("serverName"),
        details=details,
        signature=fields.get("signature"),
        extra=extra,
    )


def _is_content_list(raw: Json) -> bool:
    return type(raw) is dict and raw.keys() <= {"contents"} and type(raw.get("contents", [])) is list


def _parse_payload(
    tool: str, fields: JsonObject, location: str, warn: Warn, unwrap: bool
) -> tuple[Json, list[Block] | None]:
    if ("stringResult" in fields) + ("structResult" in fields) + ("result" in fields) > 1:
        raise MalformedBlockError("A tool result should have one form, but has several.")
    value, items = fields.get("stringResult"), None
    if "structResult" in fields:
        value = unwrap_struct(fields["structResult"]) if unwrap else fields["structResult"]
    elif "result" in fields:
        value = fields["result"]
        if tool in enums.GOOGLE_TOOLS:
            value = enums.parse_google_payload(value)
        elif unwrap and tool in enums.STRUCT_TOOLS:
            value, items = _unwrap_result_value(value)
    if "contentList" in fields:
        if not _is_content_list(fields["contentList"]):
            raise MalformedBlockError("`contentList` should hold only a list, `contents`.")
        items = fields["contentList"].get("contents", [])
    return value, None if items is None else _parse_blocks(items, location, warn, unwrap)


def _unwrap_result_value(raw: Json) -> tuple[Json, list[Json] | None]:
    """Return `(value, blocks)` from the `result` Value of later API revisions, where a block is a `contentValue`."""
    value = unwrap_value(raw)
    match raw:
        case {"contentValue": dict()} | {"content_value": dict()} if value is not raw:
            return None, [value]
        case {"listValue": {"values": [{"contentValue": _}, *_]}} | {
            "list_value": {"values": [{"content_value": _}, *_]}
        } if value is not raw and all(map(is_union_block, value)):
            return None, value
    return value, None


_PARSERS: dict[str, Callable[[JsonObject, str, Warn, bool], Text | Media | Thought | ToolCall | ToolResult]] = {
    "text": _parse_text,
    "image": partial(_parse_media, "image"),
    "audio": partial(_parse_media, "audio"),
    "video": partial(_parse_media, "video"),
    "document": partial(_parse_media, "document"),
    "thought": _parse_thought,
    "toolCall": _parse_call,
    "toolResult": _parse_result,
}
