"""Separates the known fields of a JSON object from its unknown fields."""

from transcripts.content.serialization.values import Warn, ignore_warning, to_camel_case, to_snake_case
from transcripts.content.types import Json, JsonObject

type JsonTypes = tuple[type, ...]


class _IdentifierMarker(str):
    """Marks a string field that also accepts an integer."""


STRING: JsonTypes = (str,)
INTEGER: JsonTypes = (int,)
BOOLEAN: JsonTypes = (bool,)
LIST: JsonTypes = (list,)
OBJECT: JsonTypes = (dict,)
ANY: JsonTypes = (dict, str, list, int, float, bool)
IDENTIFIER: JsonTypes = (str, _IdentifierMarker)  # an id or an enum

ESCAPED_EXTRA = "turnviewExtra"
"""The key that wraps unknown fields that would otherwise parse as known ones."""

_TYPE_DESCRIPTIONS = {str: "a string", int: "a whole number", bool: "true or false", list: "a list", dict: "an object"}


class ObjectSchema:
    """An object's known keys and their types. As in proto-JSON, both key cases are accepted and null means unset."""

    def __init__(self, **types: JsonTypes) -> None:
        self.types = types
        self.names = {alias: name for name in types for alias in (to_snake_case(name), to_camel_case(name), name)}

    def split_fields(self, raw: JsonObject, location: str, warn: Warn) -> tuple[JsonObject, JsonObject | None]:
        """Return `(known, unknown)`. Known fields get this schema's key case; one of the wrong type is unknown."""
        types = self.types
        for key, value in raw.items():
            if type(value) not in types.get(key, ()):
                return self._partition_fields(raw, location, warn)
        return raw, None

    def _partition_fields(self, raw: JsonObject, location: str, warn: Warn) -> tuple[JsonObject, JsonObject | None]:
        known: JsonObject = {}
        unknown: JsonObject = {}
        for key, value in raw.items():
            name = self.names.get(key)
            if name is None:
                unknown.update(value if key == ESCAPED_EXTRA and type(value) is dict else {key: value})
            elif value is None:
                continue
            elif (coerced := _coerce_value(value, self.types[name])) is None:
                warn(location, f"`{key}` should be {_TYPE_DESCRIPTIONS[self.types[name][0]]}.")
                unknown[key] = value
            elif known.setdefault(name, coerced) != coerced:
                unknown[key] = value
        return known, unknown or None

    def merge_fields(self, known: JsonObject, unknown: JsonObject, *, escape: bool = False) -> None:
        """Add the `unknown` fields to `known`, escaped if necessary, so that `split_fields` recovers them."""
        has_schema_keys = not self.names.keys().isdisjoint(unknown)
        if escape or ESCAPED_EXTRA in unknown or (has_schema_keys and not self._has_only_type_errors(known, unknown)):
            known[ESCAPED_EXTRA] = unknown
        else:
            known.update(unknown)

    def _has_only_type_errors(self, known: JsonObject, unknown: JsonObject) -> bool:
        """Return whether every schema key in `unknown` has the wrong type, and so needs no escaping."""
        return known.keys().isdisjoint(unknown) and self._partition_fields(unknown, "", ignore_warning)[1] == unknown


def _coerce_value(value: Json, types: JsonTypes) -> Json:
    if type(value) in types:
        return value
    if types is IDENTIFIER and type(value) is int:
        return str(value)
    if types is INTEGER and type(value) is float and value.is_integer():
        return int(value)
    if types is INTEGER and type(value) is str and value.isdecimal() and len(value) < 20:
        return int(value)
    return None
