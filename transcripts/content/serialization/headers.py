"""Parses and serializes the transcript and message headers: everything in the `content` export except blocks."""

from typing import Any, get_args

from msgspec import Struct
from msgspec.structs import asdict

from transcripts.content.serialization.object_schema import (
    ANY,
    BOOLEAN,
    INTEGER,
    LIST,
    OBJECT,
    STRING,
    JsonTypes,
    ObjectSchema,
)
from transcripts.content.serialization.values import ignore_warning, to_camel_case
from transcripts.content.timestamps import parse_time
from transcripts.content.types import (
    Json,
    JsonObject,
    Mark,
    Message,
    Note,
    ParseWarning,
    Request,
    Role,
    Tool,
    Transcript,
)
from transcripts.content.usage import Usage

VERSION = 1
_ROLES, _MARKS = get_args(Role), get_args(Mark)


class _StructCodec[S: Struct]:
    """Converts a struct to and from an object with camelCase keys, omitting fields equal to those of `default`."""

    def __init__(self, default: S, **types: JsonTypes) -> None:
        self.struct_type, self.schema = type(default), ObjectSchema(**types)
        self.defaults = asdict(default)

    def serialize(self, value: S) -> JsonObject:
        return {to_camel_case(name): item for name, item in asdict(value).items() if item != self.defaults[name]}

    def parse(self, raw: JsonObject) -> S:
        fields, _ = self.schema.split_fields(raw, "", ignore_warning)
        required = {name: value for name, value in self.defaults.items() if type(value) is str}
        return self.struct_type(**required | fields)

    def parse_list(self, items: list[Json]) -> list[S]:
        return [self.parse(item) for item in _filter_by_type(dict, items)]


_USAGE = _StructCodec(
    Usage(),
    input=INTEGER,
    output=INTEGER,
    thought=INTEGER,
    tool_use=INTEGER,
    cached=INTEGER,
    cache_written=INTEGER,
    charges=LIST,
)
_TOOL = _StructCodec(Tool(), kind=STRING, name=STRING, description=STRING, parameters=ANY, extra=OBJECT)
_WARNING = _StructCodec(ParseWarning("", "", ""), file=STRING, where=STRING, message=STRING)
_NOTE = _StructCodec(Note(""), text=STRING, position=INTEGER)
_REQUEST = _StructCodec(
    Request(),
    stateless=BOOLEAN,
    tool_names=LIST,
    allowed_tools=LIST,
    has_system=BOOLEAN,
    is_agent=BOOLEAN,
    max_output_tokens=INTEGER,
    dropped_signatures=LIST,
    changed_signatures=LIST,
)
_HEADER = ObjectSchema(
    turnview=ANY,
    struct=ANY,
    turns=ANY,
    exchanges=ANY,
    title=STRING,
    format=STRING,
    model=STRING,
    status=STRING,
    error=STRING,
    usage=OBJECT,
    tools=LIST,
    ids=LIST,
    parentId=STRING,
    isFragment=BOOLEAN,
    hasUnparsedRecords=BOOLEAN,
    warnings=LIST,
    metadata=OBJECT,
    tags=LIST,
    notes=LIST,
    attributes=OBJECT,
)
_MESSAGE = ObjectSchema(
    contentList=ANY,
    role=STRING,
    author=STRING,
    time=STRING,
    model=STRING,
    usage=OBJECT,
    finishReason=STRING,
    error=STRING,
    mark=STRING,
    request=OBJECT,
    extra=OBJECT,
)


def serialize_transcript_header(transcript: Transcript) -> JsonObject:
    """Return the `content` export's top-level object, without `turns` and `exchanges`."""
    optional = {
        "model": transcript.model,
        "status": transcript.status,
        "error": transcript.error,
        "usage": _USAGE.serialize(transcript.usage) if transcript.usage else None,
        "tools": [_TOOL.serialize(tool) for tool in transcript.tools] or None,
        "ids": transcript.ids or None,
        "parentId": transcript.parent_id,
        "isFragment": transcript.is_fragment or None,
        "hasUnparsedRecords": transcript.has_unparsed_records or None,
        "warnings": [_WARNING.serialize(warning) for warning in transcript.warnings] or None,
        "attributes": transcript.attributes or None,
    }
    return {
        "turnview": VERSION,
        "title": transcript.title,
        "format": transcript.format,
        **{key: value for key, value in optional.items() if value is not None},
        "tags": transcript.tags,
        "notes": [_NOTE.serialize(note) for note in transcript.notes],
        "metadata": transcript.metadata,
    }


def parse_transcript_header(raw: Json) -> Transcript:
    """Return a transcript without messages. Unknown keys are added to its `metadata`."""
    fields, unknown = _HEADER.split_fields(raw if type(raw) is dict else {}, "", ignore_warning)
    return Transcript(
        format=fields.get("format", "turnview"),
        title=fields.get("title", ""),
        model=fields.get("model"),
        status=fields.get("status"),
        error=fields.get("error"),
        usage=_parse_usage(fields),
        tools=_TOOL.parse_list(fields.get("tools", [])),
        ids=_filter_by_type(str, fields.get("ids", [])),
        parent_id=fields.get("parentId"),
        is_fragment=fields.get("isFragment", False),
        has_unparsed_records=fields.get("hasUnparsedRecords", False),
        warnings=_WARNING.parse_list(fields.get("warnings", [])),
        metadata=(unknown or {}) | fields.get("metadata", {}),
        tags=_filter_by_type(str, fields.get("tags", [])),
        notes=_NOTE.parse_list(fields.get("notes", [])),
        attributes=fields.get("attributes", {}),
    )


def serialize_message_header(message: Message) -> JsonObject:
    """Return an item of the export's `turns` list, without `contentList`."""
    header: JsonObject = {"role": message.role}
    if message.author is not None:
        header["author"] = message.author
    if message.time:
        header["time"] = message.time.isoformat()
    if message.model is not None:
        header["model"] = message.model
    if message.usage:
        header["usage"] = _USAGE.serialize(message.usage)
    if message.finish_reason is not None:
        header["finishReason"] = message.finish_reason
    if message.error is not None:
        header["error"] = message.error
    if message.mark:
        header["mark"] = message.mark
    if message.request:
        header["request"] = _REQUEST.serialize(message.request)
    if message.extra:
        header["extra"] = message.extra
    return header


def parse_message_header(raw: Json) -> Message:
    """Return a message without blocks. Unknown keys are added to its `extra`."""
    fields, unknown = _MESSAGE.split_fields(raw if type(raw) is dict else {}, "", ignore_warning)
    return Message(
        fields["role"] if fields.get("role") in _ROLES else "model",
        author=fields.get("author"),
        time=parse_time(fields.get("time")),
        model=fields.get("model"),
        usage=_parse_usage(fields),
        finish_reason=fields.get("finishReason"),
        error=fields.get("error"),
        mark=fields["mark"] if fields.get("mark") in _MARKS else None,
        request=_parse_request(fields["request"]) if "request" in fields else None,
        extra=(unknown or {}) | fields.get("extra", {}) or None,
    )


def serialize_usage(usage: Usage) -> JsonObject:
    return _USAGE.serialize(usage)


def parse_usage(raw: JsonObject) -> Usage:
    return _USAGE.parse(raw)


def _parse_usage(fields: JsonObject) -> Usage | None:
    return _USAGE.parse(fields["usage"]) if "usage" in fields else None


def _parse_request(raw: JsonObject) -> Request:
    request = _REQUEST.parse(raw)
    request.tool_names = request.tool_names and _filter_by_type(str, request.tool_names)
    request.allowed_tools = request.allowed_tools and _filter_by_type(str, request.allowed_tools)
    request.dropped_signatures = _filter_by_type(int, request.dropped_signatures)
    request.changed_signatures = _filter_by_type(int, request.changed_signatures)
    return request


def _filter_by_type(item_type: type, items: list[Json]) -> list[Any]:
    return [item for item in items if type(item) is item_type]
