"""Parses JSON that a string holds, as tool results often do, without losing data."""

import json
from typing import Self

from transcripts.content.text import format_scalar, has_json_prefix
from transcripts.content.types import Json, JsonObject

type JsonContainer = JsonObject | list[Json]


class _ExactFloat(float):
    """A float that keeps its source digits, which conversion may round."""

    digits: str

    @classmethod
    def from_digits(cls, digits: str) -> Self:
        number = cls(digits)
        number.digits = digits
        return number


def _build_object(pairs: list[tuple[str, Json]]) -> JsonObject:
    if len(result := dict(pairs)) < len(pairs):
        raise ValueError("duplicate key in JSON object")
    return result


_decode_json = json.JSONDecoder(object_pairs_hook=_build_object, parse_float=_ExactFloat.from_digits).decode


def parse_embedded_json(text: str) -> JsonContainer | None:
    """Return the object or list that `text` encodes; None if there is none or parsing would lose data."""
    if not has_json_prefix(text):
        return None
    try:
        parsed: JsonContainer = _decode_json(text)
    except ValueError, RecursionError:
        return None
    return parsed


def format_literal(value: Json) -> str:
    """Return the JSON of a number, boolean, null or empty container. A parsed float keeps its source digits."""
    return value.digits if type(value) is _ExactFloat else format_scalar(value)
