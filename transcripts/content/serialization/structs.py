"""Converts JSON objects to and from Google's Struct, an ordered list of `{name, value}` pairs."""

from transcripts.content.nesting import is_too_deep
from transcripts.content.serialization.values import to_camel_case
from transcripts.content.types import Json, JsonObject

_NUMBERS_AS_STRINGS = ("NaN", "Infinity", "-Infinity")
# A Struct multiplies the depth by four, so deeper values stay plain JSON, which parsers also accept.
_MAX_WRAPPED_DEPTH = 48


class _NotWrappedError(Exception):
    """The value resembles a Struct but is not a valid one, so it is user data."""


def unwrap_struct(raw: Json) -> Json:
    """Decode `raw` if it is a Struct, else return it unchanged."""
    if type(raw) is not dict or len(raw) != 1 or not raw.get("fields"):
        return raw
    try:
        return _decode_struct(raw)
    except _NotWrappedError:
        return raw


def unwrap_value(raw: Json) -> Json:
    """Decode `raw` if it is a Value or a Struct, else return it unchanged."""
    try:
        return _decode_value(raw)
    except _NotWrappedError:
        return unwrap_struct(raw)


def _decode_struct(raw: Json) -> JsonObject:
    plain: JsonObject = {}
    for field in _get_items(raw, "fields"):
        if type(field) is not dict or not field.keys() <= {"name", "value"}:
            raise _NotWrappedError
        name = field.get("name", "")
        if type(name) is not str or name in plain:
            raise _NotWrappedError
        plain[name] = _decode_value(field.get("value"))
    return plain


def _get_items(raw: Json, key: str) -> list[Json]:
    if type(raw) is dict and raw.keys() <= {key} and type(items := raw.get(key, [])) is list:
        return items
    raise _NotWrappedError


def _decode_value(raw: Json) -> Json:
    if type(raw) is not dict or len(raw) != 1:
        raise _NotWrappedError
    ((key, value),) = raw.items()
    match to_camel_case(key), value:
        case "nullValue", "NULL_VALUE" | None | 0:
            return None
        case ("stringValue", str()) | ("boolValue", bool()) | ("numberValue", int() | float()):
            return value
        case "numberValue", str() if value in _NUMBERS_AS_STRINGS:
            return float(value)
        case "structValue", _:
            return _decode_struct(value)
        case "listValue", _:
            return [_decode_value(item) for item in _get_items(value, "values")]
        case "contentValue" | "functionValue", dict():
            return value
    raise _NotWrappedError


def wrap_struct(plain: Json) -> Json:
    """Encode `plain` as a Struct if it is an object within `_MAX_WRAPPED_DEPTH`, else return it unchanged."""
    return plain if type(plain) is not dict or is_too_deep(plain, limit=_MAX_WRAPPED_DEPTH) else _encode_struct(plain)


def wrap_value(plain: Json) -> Json:
    return plain if is_too_deep(plain, limit=_MAX_WRAPPED_DEPTH) else _encode_value(plain)


def _encode_struct(plain: JsonObject) -> JsonObject:
    return {"fields": [{"name": name, "value": _encode_value(value)} for name, value in plain.items()]} if plain else {}


def _encode_value(plain: Json) -> JsonObject:
    match plain:
        case None:
            return {"nullValue": "NULL_VALUE"}
        case bool():
            return {"boolValue": plain}
        case str():
            return {"stringValue": plain}
        case dict():
            return {"structValue": _encode_struct(plain)}
        case list():
            return {"listValue": {"values": [_encode_value(item) for item in plain]}}
    return {"numberValue": plain}
