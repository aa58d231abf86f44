"""Parses blocks in either dialect: tagged with a `type` (handled here), or in the union's oneof serialization."""

from collections.abc import Callable

from transcripts.content.serialization import schema
from transcripts.content.serialization.annotations import CITATION_TYPES, parse_annotation
from transcripts.content.serialization.enums import (
    GOOGLE_TOOLS,
    MIME_TYPES,
    STRUCT_TOOLS,
    parse_google_payload,
    remove_null_fields,
)
from transcripts.content.serialization.object_schema import ANY, BOOLEAN, IDENTIFIER, INTEGER, STRING, ObjectSchema
from transcripts.content.serialization.parser import (
    MalformedBlockError,
    build_media_from_fields,
    get_annotation_objects,
    is_union_block,
    parse_union_block,
)
from transcripts.content.serialization.values import Warn, to_snake_case
from transcripts.content.types import (
    Annotation,
    Block,
    Json,
    JsonObject,
    Media,
    Text,
    Thought,
    ToolCall,
    ToolResult,
    Unknown,
)
from transcripts.formats.common.fields import get_unknown_fields, join_location, parse_arguments

_TEXT = ObjectSchema(type=STRING, **schema.TEXT.types)
_MEDIA = ObjectSchema(type=STRING, rate=INTEGER, **schema.MEDIA.types)
_THOUGHT = ObjectSchema(type=STRING, **schema.THOUGHT.types)
_ANNOTATION = ObjectSchema(type=STRING, start_index=INTEGER, end_index=INTEGER)
_TOOL_FIELD_TYPES = {"type": STRING, "signature": STRING, "name": STRING, "server_name": STRING}
_CALL = ObjectSchema(
    **_TOOL_FIELD_TYPES, id=IDENTIFIER, arguments=ANY, search_type=IDENTIFIER, retrieval_type=IDENTIFIER
)
_RESULT = ObjectSchema(**_TOOL_FIELD_TYPES, call_id=IDENTIFIER, result=ANY, is_error=BOOLEAN)


def unwrap_unknown(raw: Json) -> Json:
    """Return the original value inside the SDK's wrapper for unknown types, or `raw` if it is not wrapped."""
    if type(raw) is dict and "raw" in raw and (len(raw) == 1 or raw.get("type") == "UNKNOWN"):
        return raw["raw"]
    return raw


def is_content(raw: Json) -> bool:
    """Whether the value is tagged text or media. Other vendors use the same tags, with other keys."""
    if type(raw) is not dict or type(tag := raw.get("type")) is not str:
        return False
    if tag == "text":
        return type(raw.get("text")) is str
    return tag in MIME_TYPES and ("data" in raw or "uri" in raw)


def is_unknown_type(raw: Json) -> bool:
    """Whether `raw` has a `type` that is newer than this parser, as opposed to a known type with invalid fields."""
    return type(raw) is dict and type(tag := raw.get("type")) is str and tag not in _PARSERS


def parse_item(raw: Json, location: str, warn: Warn) -> Block:
    if type(raw) is not dict:
        return Text(raw) if type(raw) is str else parse_union_block(raw, location, warn)
    tag = raw.get("type")
    if type(tag) is str:
        parse = _PARSERS.get(tag) or (
            _parse_call if tag.endswith("_call") else _parse_result if tag.endswith("_result") else None
        )
    elif type(raw.get("text")) is str and not is_union_block(raw):
        parse = _parse_text  # a text block with no `type`
    elif "raw" not in raw:
        return parse_union_block(raw, location, warn)
    else:
        parse = None
    if parse:
        try:
            return parse(raw, location, warn)
        except MalformedBlockError as error:
            warn(location, str(error))
            return Unknown(raw)
    if (inner := unwrap_unknown(raw)) is not raw:
        return parse_item(inner, location, warn)
    return Unknown(raw) if type(tag) is str else parse_union_block(raw, location, warn)


def parse_items(content: Json, location: str, key: str, warn: Warn) -> list[Block]:
    """Parse `content`, the value of `key`: a list of blocks, a single block or a string."""
    if type(content) is not list:
        return [] if content is None else [parse_item(content, join_location(location, key), warn)]
    blocks: list[Block] = []
    for raw in content:
        # Fast path: most blocks are plain text.
        if type(raw) is dict and len(raw) == 2 and raw.get("type") == "text" and type(text := raw.get("text")) is str:
            blocks.append(Text(text))
        else:
            blocks.append(parse_item(raw, join_location(location, key, len(blocks)), warn))
    return blocks


def _split_fields(object_schema: ObjectSchema, raw: JsonObject, location: str, warn: Warn) -> tuple[JsonObject, Json]:
    """Return the fields of `raw` that `object_schema` declares, and the other non-null fields for `extra`."""
    fields, unknown_fields = object_schema.split_fields(raw, location, warn)
    return fields, unknown_fields and get_unknown_fields(unknown_fields, ())


def _parse_text(raw: JsonObject, location: str, warn: Warn) -> Text:
    if type(raw.get("text")) is not str:
        raise MalformedBlockError("`text` should be a string.")
    fields, extra = _split_fields(_TEXT, raw, location, warn)
    annotations = _parse_annotations(fields, location, warn)
    return Text(fields["text"], annotations, signature=fields.get("signature"), extra=extra)


def _parse_annotations(fields: JsonObject, location: str, warn: Warn) -> list[Annotation]:
    return [_parse_annotation(unwrap_unknown(raw), location, warn) for raw in get_annotation_objects(fields)]


def _parse_annotation(raw: Json, location: str, warn: Warn) -> Annotation:
    if type(raw) is not dict:
        raise MalformedBlockError("An annotation should be an object.")
    if type(raw.get("type")) is not str:
        return parse_annotation(remove_null_fields(raw), location, warn, unwrap_structs=True)
    fields, unknown_fields = _ANNOTATION.split_fields(raw, location, warn)
    kind = to_snake_case(fields["type"])
    payload = parse_google_payload(remove_null_fields(unknown_fields or {}))
    return Annotation(CITATION_TYPES.get(kind, kind), fields.get("start_index"), fields.get("end_index"), payload)


def _parse_media(raw: JsonObject, location: str, warn: Warn) -> Media | Text:
    if type(raw.get("text")) is str and not (raw.get("data") or raw.get("uri")):
        return _parse_text(raw, location, warn)  # the SDK labels text that came with no type as `audio`
    fields, extra = _split_fields(_MEDIA, raw, location, warn)
    media = build_media_from_fields(raw["type"], fields, location, warn)
    media.sample_rate = fields.get("sampleRate", fields.get("rate"))
    media.annotations, media.extra = _parse_annotations(fields, location, warn), extra
    return media


def _parse_thought(raw: JsonObject, location: str, warn: Warn) -> Thought:
    fields, extra = _split_fields(_THOUGHT, raw, location, warn)
    summary = parse_items(fields.get("summary"), location, "summary", warn)
    return Thought(summary, signature=fields.get("signature"), extra=extra)


def _parse_call(raw: JsonObject, location: str, warn: Warn) -> ToolCall:
    fields, extra = _split_fields(_CALL, raw, location, warn)
    tool = raw["type"].removesuffix("_call")
    arguments, name, details = fields.get("arguments"), fields.get("name"), None
    if type(arguments) is str:
        arguments = parse_arguments(arguments)
    if tool in GOOGLE_TOOLS:
        arguments = parse_google_payload(remove_null_fields(arguments))
    elif name is None and tool in STRUCT_TOOLS:
        warn(location, "The call has no `name`.")
    if search_fields := {key: fields[key] for key in ("search_type", "retrieval_type") if key in fields}:
        details = parse_google_payload(search_fields) or None
    return ToolCall(
        fields.get("id"),
        arguments,
        tool=tool,
        name=name,
        server=fields.get("server_name"),
        details=details,
        signature=fields.get("signature"),
        extra=extra,
    )


def _parse_result(raw: JsonObject, location: str, warn: Warn) -> ToolResult:
    fields, extra = _split_fields(_RESULT, raw, location, warn)
    tool = raw["type"].removesuffix("_result")
    value, parts = fields.get("result"), None
    if type(value) is not str:
        if items := _get_result_items(value):
            value, parts = None, parse_items(items, location, "result", warn)
        elif tool in GOOGLE_TOOLS:
            value = parse_google_payload(remove_null_fields(value))
        elif type(value) is dict and value.get("items", ()) is None and None in raw.values():
            # SDK 1.55 dumps its own unset `items` into every object, along with the step's other unset fields.
            value = {key: item for key, item in value.items() if key != "items"}
    return ToolResult(
        fields.get("call_id"),
        value,
        parts,
        fields.get("is_error"),
        tool=tool,
        name=fields.get("name"),
        server=fields.get("server_name"),
        signature=fields.get("signature"),
        extra=extra,
    )


def _get_result_items(value: Json) -> list[Json] | None:
    """Return the items of `value` if it is a list of content blocks, or None if it is the tool's own data."""
    if type(value) is dict and len(value) == 1:
        value = value.get("items")
    if type(value) is not list or not any(map(is_content, value)):
        return None
    return value if all(type(item) is str or (type(item) is dict and "type" in item) for item in value) else None


_PARSERS: dict[str, Callable[[JsonObject, str, Warn], Block]] = {
    "text": _parse_text,
    "thought": _parse_thought,
    "function_call": _parse_call,
    "function_result": _parse_result,
    **dict.fromkeys(MIME_TYPES, _parse_media),
}
