"""Serializes blocks as union JSON, losslessly: `parse_union_block` returns an equal block."""

from collections.abc import Callable

from transcripts.content.serialization import enums, schema
from transcripts.content.serialization.annotations import serialize_annotation
from transcripts.content.serialization.object_schema import ObjectSchema
from transcripts.content.serialization.parser import parse_union_block
from transcripts.content.serialization.structs import wrap_struct, wrap_value
from transcripts.content.serialization.values import encode_base64, ignore_warning, to_camel_case
from transcripts.content.types import (
    Block,
    Json,
    JsonObject,
    Media,
    Text,
    Thought,
    ToolBlock,
    ToolCall,
    ToolResult,
    Unknown,
)

type MediaSerializer = Callable[[Media], JsonObject]
"""Returns the JSON fields, such as `data` or `uri`, that represent a media block's blob."""


def serialize_inline_data(media: Media) -> JsonObject:
    return {"data": encode_base64(media.blob.data)} if media.blob and media.blob.data else {}


def serialize_block(
    block: Block, serialize_data: MediaSerializer = serialize_inline_data, *, struct_fields: bool = False
) -> Json:
    if isinstance(block, Unknown):
        return _serialize_unknown(block)
    serialize_body, object_schema = _SERIALIZERS[type(block)]
    body = serialize_body(block, serialize_data, struct_fields)
    if block.signature is not None:
        body["signature"] = block.signature
    if block.extra:
        object_schema.merge_fields(body, block.extra, escape=_has_tool_member(block, block.extra))
    raw = {block.kind: body}
    if block.outer:
        schema.CONTENT.merge_fields(raw, block.outer)
    return raw


def _has_tool_member(block: Block, extra: JsonObject) -> bool:
    return isinstance(block, ToolBlock) and any(
        key.lower().endswith("call" if type(block) is ToolCall else "result") for key in extra
    )


def _serialize_unknown(block: Unknown) -> Json:
    reparsed = parse_union_block(block.raw, "", ignore_warning, unwrap_structs=False)
    return block.raw if type(reparsed) is Unknown and reparsed.raw is block.raw else {schema.ESCAPED_BLOCK: block.raw}


def _serialize_text(block: Text, serialize_data: MediaSerializer, struct_fields: bool) -> JsonObject:
    annotations = [serialize_annotation(annotation, struct_fields) for annotation in block.annotations]
    return {"text": block.text, "annotations": annotations} if annotations else {"text": block.text}


def _serialize_media(block: Media, serialize_data: MediaSerializer, struct_fields: bool) -> JsonObject:
    body = {
        "mimeType": enums.MIME_TYPES[block.kind].serialize(block.mime_type),
        "resolution": enums.RESOLUTION.serialize(block.resolution),
        "channels": block.channels,
        "sampleRate": block.sample_rate,
        "name": block.name,
        "uri": block.uri,
        "data": block.undecodable,
        "annotations": [serialize_annotation(annotation, struct_fields) for annotation in block.annotations] or None,
    }
    return {key: value for key, value in body.items() if value is not None} | (
        serialize_data(block) if block.blob else {}
    )


def _serialize_thought(block: Thought, serialize_data: MediaSerializer, struct_fields: bool) -> JsonObject:
    if not block.summary:
        return {}
    return {"summary": [serialize_block(part, serialize_data, struct_fields=struct_fields) for part in block.summary]}


def _serialize_call(block: ToolCall, serialize_data: MediaSerializer, struct_fields: bool) -> JsonObject:
    body: JsonObject = {} if block.id is None else {"id": block.id}
    member = _add_member(body, block, "Call")
    if (arguments := block.arguments) is not None:
        if block.tool in enums.GOOGLE_TOOLS:
            arguments = enums.serialize_union_payload(arguments)
        elif struct_fields and block.tool in enums.STRUCT_TOOLS:
            arguments = wrap_struct(arguments)
        member["arguments"] = arguments
    if block.details:
        details = enums.serialize_union_payload(block.details) if block.tool in enums.GOOGLE_TOOLS else block.details
        schema.CALL_MEMBER.merge_fields(member, details)
    if block.child_id is not None:
        body["childId"] = block.child_id
    return body


def _serialize_result(block: ToolResult, serialize_data: MediaSerializer, struct_fields: bool) -> JsonObject:
    body: JsonObject = {} if block.call_id is None else {"callId": block.call_id}
    member = _add_member(body, block, "Result")
    if block.is_error is not None:
        member["isError"] = block.is_error
    if block.value is not None:
        key, value = _serialize_payload(block.tool, block.value, struct_fields)
        member[key] = value
    if block.parts is not None:
        parts = [serialize_block(part, serialize_data, struct_fields=struct_fields) for part in block.parts]
        member["contentList"] = {"contents": parts}
    if block.details:
        # The parser would treat a code result's `content` object as its parts.
        is_ambiguous = block.tool == "code_execution" and type(block.details.get("content")) is dict
        schema.RESULT_MEMBER.merge_fields(member, block.details, escape=is_ambiguous)
    return body


def _add_member(body: JsonObject, block: ToolBlock, suffix: str) -> JsonObject:
    member: JsonObject = {} if block.name is None else {"name": block.name}
    if block.server is not None:
        member["serverName"] = block.server
    if block.tool == "function":
        body[f"function{suffix}"] = member
    elif enums.is_case_reversible(f"{block.tool}_{suffix.lower()}"):
        body[to_camel_case(f"{block.tool}_{suffix.lower()}")] = member
    else:
        body.update({schema.ESCAPED_KIND: block.tool, f"other{suffix}": member})
    return member


def _serialize_payload(tool: str, value: Json, struct_fields: bool) -> tuple[str, Json]:
    if tool not in enums.STRUCT_TOOLS:
        return "result", enums.serialize_union_payload(value) if tool in enums.GOOGLE_TOOLS else value
    if type(value) is str:
        return "stringResult", value
    if type(value) is dict:
        return "structResult", wrap_struct(value) if struct_fields else value
    return "result", wrap_value(value) if struct_fields else value


_SERIALIZERS: dict[type, tuple[Callable[..., JsonObject], ObjectSchema]] = {
    Text: (_serialize_text, schema.TEXT),
    Media: (_serialize_media, schema.MEDIA),
    Thought: (_serialize_thought, schema.THOUGHT),
    ToolCall: (_serialize_call, schema.CALL),
    ToolResult: (_serialize_result, schema.RESULT),
}
