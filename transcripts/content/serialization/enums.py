"""Maps the union's enum names and built-in tool keys to and from those of the content model."""

from collections.abc import Callable

from transcripts.content.serialization.values import to_camel_case, to_snake_case
from transcripts.content.types import Json, JsonObject


class EnumCodec:
    """Converts between enum names and values. Unlisted names and values pass through unchanged."""

    def __init__(self, values: dict[str, str], unspecified: str) -> None:
        self._values_by_name: dict[str, str | None] = {**values, unspecified: None}
        self._names_by_value = {value: name for name, value in values.items()}

    def parse(self, name: Json) -> Json:
        return self._values_by_name.get(name, name) if type(name) is str else name

    def serialize(self, value: Json) -> Json:
        return self._names_by_value.get(value, value) if type(value) is str else value


def _build_lowercase_enum(names: str, unspecified: str, prefix: str = "") -> EnumCodec:
    return EnumCodec({prefix + name: name.lower() for name in names.split()}, unspecified)


def _build_mime_type_enum(family: str, names: str, **others: str) -> EnumCodec:
    values = {name: f"{family}/{name.lower().replace('_', '-')}" for name in names.split()} | others
    return EnumCodec({f"TYPE_{name}": value for name, value in values.items()}, "TYPE_UNSPECIFIED")


_OFFICE = "application/vnd.openxmlformats-officedocument"
_OPEN_DOCUMENT = "application/vnd.oasis.opendocument"
MIME_TYPES = {
    "image": _build_mime_type_enum("image", "PNG JPEG WEBP HEIC HEIF GIF BMP TIFF"),
    "audio": _build_mime_type_enum("audio", "WAV MP3 AIFF AAC OGG FLAC MPEG M4A L16 OPUS ALAW MULAW WEBM"),
    "video": _build_mime_type_enum("video", "MP4 MPEG MPG MOV AVI X_FLV WEBM WMV 3GPP JPEG2000"),
    "document": _build_mime_type_enum(
        "application",
        "PDF",
        CSV="text/csv",
        PPTX=f"{_OFFICE}.presentationml.presentation",
        PPT="application/vnd.ms-powerpoint",
        ODP=f"{_OPEN_DOCUMENT}.presentation",
        DOCX=f"{_OFFICE}.wordprocessingml.document",
        DOC="application/msword",
        DOTX=f"{_OFFICE}.wordprocessingml.template",
        ODT=f"{_OPEN_DOCUMENT}.text",
        XLSX=f"{_OFFICE}.spreadsheetml.sheet",
        XLS="application/vnd.ms-excel",
        ODS=f"{_OPEN_DOCUMENT}.spreadsheet",
    ),
}
RESOLUTION = _build_lowercase_enum("LOW MEDIUM HIGH ULTRA_HIGH", "MEDIA_RESOLUTION_UNSPECIFIED")

GOOGLE_TOOLS = frozenset(
    {"code_execution", "url_context", "google_search", "google_maps", "file_search"}
    | {"retrieval", "processing", "tool_search"}
)
"""The tool kinds whose arguments and results have Google's schema. Those of other kinds are user data."""

STRUCT_TOOLS = frozenset({"function", "mcp_server_tool"})
"""The tool kinds that have a name, and whose arguments and results are Structs."""

_ENUMS = {
    "language": _build_lowercase_enum("PYTHON BASH", "LANGUAGE_UNSPECIFIED"),
    "status": _build_lowercase_enum("SUCCESS ERROR PAYWALL UNSAFE", "STATUS_UNSPECIFIED"),
    "searchType": _build_lowercase_enum(
        "WEB_SEARCH IMAGE_SEARCH ENTERPRISE_WEB_SEARCH", "SEARCH_TYPE_UNSPECIFIED", "SEARCH_TYPE_"
    ),
}
_TOOL_KEYS = "searchType retrievalType functionNames searchSuggestions renderedContent fileSearchStore"
_PLACE_KEYS = "placeId reviewSnippets reviewId widgetContextToken"
_CITATION_KEYS = "imageUrl documentUri fileName pageNumber mediaId customMetadata referenceType"
_SPEECH_KEYS = "startOffset endOffset languageCode stepIndex"
_CAMEL_CASE_KEYS = {
    to_snake_case(key): key for key in f"{_TOOL_KEYS} {_PLACE_KEYS} {_CITATION_KEYS} {_SPEECH_KEYS}".split()
}
_SNAKE_CASE_KEYS = {key: name for name, key in _CAMEL_CASE_KEYS.items()}
_NESTED_KEYS = frozenset({"places", "reviewSnippets", "review_snippets"})


def parse_google_payload(value: Json) -> Json:
    """Normalize a built-in tool's payload or an annotation's fields: known keys to camelCase, enums to lower case."""
    return _convert_payload(value, _CAMEL_CASE_KEYS, EnumCodec.parse)


def remove_null_fields(value: Json) -> Json:
    """Return a built-in tool's payload without the nulls that the SDK writes for unset fields."""
    if type(value) is list:
        return [remove_null_fields(item) for item in value]
    if type(value) is not dict:
        return value
    return {
        key: remove_null_fields(item) if key in _NESTED_KEYS else item
        for key, item in value.items()
        if item is not None
    }


def serialize_union_payload(value: Json) -> Json:
    return _convert_payload(value, {}, EnumCodec.serialize)


def serialize_tagged_payload(value: Json) -> Json:
    return _convert_payload(value, _SNAKE_CASE_KEYS, lambda enum, item: item)


def _convert_payload(value: Json, keys: dict[str, str], convert_enum: Callable[[EnumCodec, Json], Json]) -> Json:
    if type(value) is list:
        return [_convert_payload(item, keys, convert_enum) for item in value]
    if type(value) is not dict:
        return value
    converted: JsonObject = {}
    for key, item in value.items():
        name = keys[key] if key in keys and keys[key] not in value else key
        if name in _NESTED_KEYS:
            converted[name] = _convert_payload(item, keys, convert_enum)
        elif name not in _ENUMS or item is None:
            converted[name] = item
        elif (enum_value := convert_enum(_ENUMS[name], item)) is not None:
            converted[name] = enum_value
    return converted


def is_case_reversible(name: str) -> bool:
    """Return whether the snake_case `name` round-trips through camelCase."""
    return name.isidentifier() and to_snake_case(to_camel_case(name)) == name
