"""Key normalization for Google's objects, which REST writes in camelCase and SDK dumps in snake_case."""

from transcripts.content.serialization.values import to_camel_case
from transcripts.content.types import Json, JsonObject


def normalize_fields(source: Json) -> JsonObject:
    """Return a shallow copy with camelCase keys and no nulls. Nested values are unchanged: some are user data."""
    if type(source) is not dict:
        return {}
    if not source or ("_" not in "".join(source) and None not in source.values()):
        return source.copy()
    return {
        to_camel_case(key) if "_" in key and key[0] != "_" else key: value
        for key, value in source.items()
        if value is not None
    }


def drop_empty_fields(fields: JsonObject) -> JsonObject:
    """Return `fields` without its falsy values, except numeric zeros."""
    return {key: value for key, value in fields.items() if value or type(value) in (int, float)}
