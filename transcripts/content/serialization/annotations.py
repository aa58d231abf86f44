"""Parses and serializes annotations: a byte range, and one member whose key gives the annotation's kind."""

from transcripts.content.serialization.enums import is_case_reversible, parse_google_payload
from transcripts.content.serialization.object_schema import ESCAPED_EXTRA
from transcripts.content.serialization.schema import ANNOTATION, ESCAPED_KIND
from transcripts.content.serialization.structs import unwrap_struct, wrap_struct
from transcripts.content.serialization.values import Warn, to_camel_case, to_snake_case
from transcripts.content.types import CITATION_KINDS, Annotation, Json, JsonObject

CITATION_TYPES = {f"{kind}_citation": kind for kind in CITATION_KINDS}
_RESERVED_KEYS = {*CITATION_TYPES, *ANNOTATION.names, to_snake_case(ESCAPED_EXTRA)}


def parse_annotation(raw: JsonObject, location: str, warn: Warn, unwrap_structs: bool) -> Annotation:
    remaining = dict(raw)
    kind, fields = _pop_member(remaining)
    range_fields, extra = ANNOTATION.split_fields(remaining, location, warn)
    if unwrap_structs and "customMetadata" in fields:
        fields["customMetadata"] = unwrap_struct(fields["customMetadata"])
    kind = range_fields.get(ESCAPED_KIND, kind)
    return Annotation(kind, range_fields.get("startIndex"), range_fields.get("endIndex"), fields, extra)


def _pop_member(raw: JsonObject) -> tuple[str, JsonObject]:
    if members := _get_member_keys(raw):
        key = next((key for key in members if to_snake_case(key) in CITATION_TYPES), members[0])
        return CITATION_TYPES.get(to_snake_case(key), to_snake_case(key)), parse_google_payload(raw.pop(key))
    if type(raw.get("source")) is str:
        return "source", {"source": raw.pop("source")}
    return "", {}


def _get_member_keys(raw: JsonObject) -> list[str]:
    return [key for key, value in raw.items() if type(value) is dict and key != ESCAPED_EXTRA]


def serialize_annotation(annotation: Annotation, struct_fields: bool) -> JsonObject:
    raw: JsonObject = {}
    if annotation.start is not None:
        raw["startIndex"] = annotation.start
    if annotation.end is not None:
        raw["endIndex"] = annotation.end
    fields = annotation.fields
    if struct_fields and "customMetadata" in fields:
        fields = {**fields, "customMetadata": wrap_struct(fields["customMetadata"])}
    member = _serialize_member(annotation.kind, fields)
    raw.update(member)
    if extra := annotation.extra:
        is_unambiguous = member.keys().isdisjoint(extra) and _pop_member(member | extra) == _pop_member(member)
        ANNOTATION.merge_fields(raw, extra, escape=not is_unambiguous)
    return raw


def _serialize_member(kind: str, fields: JsonObject) -> dict[str, Json]:
    if kind == "source" and len(fields) == 1 and type(fields.get("source")) is str:
        return dict(fields)
    if kind in CITATION_KINDS:
        return {f"{kind}Citation": fields}
    if is_case_reversible(kind) and kind not in _RESERVED_KEYS:
        return {to_camel_case(kind): fields}
    return {ESCAPED_KIND: kind, "other": fields} if kind or fields else {}
