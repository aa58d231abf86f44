"""Attributes: the scalars of a transcript's metadata under dotted keys, and those that users set."""

import re
from collections import deque
from collections.abc import Iterator, Mapping
from itertools import islice

from transcripts.content.text import format_json, sanitize_text, truncate_line
from transcripts.content.types import Json, JsonObject

type AttributeValue = str | int | float | bool
type AttributeChanges = Mapping[str, AttributeValue | None]  # None removes the key

MAX_ATTRIBUTES = 100  # from metadata, and as many again from users
MAX_KEY_LENGTH, MAX_VALUE_LENGTH = 120, 200
MAX_EXACT_INTEGER = 2**53

_MAX_VISITED_VALUES = 5000
_MAX_NUMBER = 1e100  # so that no sum or mean overflows
_OPERATOR_CHARACTER = re.compile("[=<>!]")
_NUMBER = re.compile(r"-?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
_SCORE_PREFIX = "scores."
_RECORD_COUNTS_KEY = "bookkeeping"  # parsers count skipped records under it, which says nothing about the run
_METRIC_NAME_KEYS = ("metricName", "metric_name", "metric", "name")
_VERDICTS = {"true": 1.0, "pass": 1.0, "passed": 1.0, "false": 0.0, "fail": 0.0, "failed": 0.0}
_GRADES = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}  # correct, partial, incorrect, no answer


class InvalidAttributeError(ValueError):
    """The message can be shown to the user."""


def extract_attributes(metadata: JsonObject) -> dict[str, AttributeValue]:
    """Return the first `MAX_ATTRIBUTES` scalars of `metadata`, breadth first. Those over a limit are omitted."""
    attributes: dict[str, AttributeValue] = {}
    for path, value in islice(_iter_members(metadata), _MAX_VISITED_VALUES):
        if _is_valid_value(value) and _is_valid_key(key := _normalize_key(path)):
            attributes.setdefault(key, sanitize_text(value) if type(value) is str else value)
            if len(attributes) == MAX_ATTRIBUTES:
                break
    return attributes


def merge_attributes(metadata: JsonObject, overrides: AttributeChanges) -> dict[str, AttributeValue]:
    return {key: value for key, value in {**extract_attributes(metadata), **overrides}.items() if value is not None}


def validate_attributes(changes: JsonObject) -> dict[str, AttributeValue | None]:
    """Return `changes` with each empty string as None, or raise `InvalidAttributeError`."""
    if len(changes) > 2 * MAX_ATTRIBUTES:
        raise InvalidAttributeError(f"A transcript can have at most {MAX_ATTRIBUTES} attributes set on it.")
    return {validate_key(key): _validate_value(key, value) for key, value in changes.items()}


def drop_invalid_attributes(overrides: JsonObject) -> dict[str, AttributeValue | None]:
    """Return the valid items of `overrides`, which came from a file or were rewritten by redaction."""
    pairs = ((_normalize_key(key), value) for key, value in overrides.items())
    valid = ((key, value) for key, value in pairs if _is_valid_key(key) and (value is None or _is_valid_value(value)))
    return validate_attributes(dict(islice(valid, MAX_ATTRIBUTES)))


def validate_key(key: str) -> str:
    if not _is_valid_key(key):
        raise InvalidAttributeError(
            f"`{truncate_line(key, 40)}` is not an attribute key. A key has 1 to {MAX_KEY_LENGTH} printable "
            "characters, none of = < > !, and no space at either end."
        )
    return key


def parse_assignment(text: str) -> tuple[str, AttributeValue]:
    """Parse `KEY=VALUE`, or raise `InvalidAttributeError`."""
    key, _, literal = text.partition("=")
    if (value := _validate_value(key, parse_value(literal.strip()))) is None:
        raise InvalidAttributeError(f"An attribute is written KEY=VALUE, but `{truncate_line(text, 40)}` has no value.")
    return validate_key(key.strip()), value


def parse_value(literal: str) -> AttributeValue:
    """Return a number or a Boolean if it is written back as `literal`, so that `007` and `1.10` stay text."""
    if literal in ("true", "false"):
        return literal == "true"
    if (number := parse_number(literal)) is None:
        return literal
    value = int(literal) if literal.lstrip("-").isdigit() else number
    return value if str(value) == literal else literal


def parse_number(literal: str) -> float | None:
    is_number = len(literal) <= MAX_VALUE_LENGTH and _NUMBER.fullmatch(literal)
    return number if is_number and abs(number := float(literal)) < _MAX_NUMBER else None


def format_attribute(value: AttributeValue) -> str:
    """Return the text by which values are grouped and compared for equality. It is the same for 1 and 1.0."""
    if type(value) is float and value.is_integer() and abs(value) < MAX_EXACT_INTEGER:
        value = int(value)
    return value if type(value) is str else format_json(value)


def convert_to_number(key: str, text: str) -> float | None:
    """Return the number by which the formatted value `text` is ordered and averaged. A pass is 1, and a failure 0."""
    if key.startswith(_SCORE_PREFIX) and text in _GRADES:
        return _GRADES[text]
    return _VERDICTS.get(text.lower(), parse_number(text))


def _iter_members(metadata: JsonObject) -> Iterator[tuple[str, Json]]:
    """Yield the dotted path and value of each member. Scores come before the other nested objects."""
    queue = deque([("", metadata)])
    while queue:
        prefix, members = queue.popleft()
        for name, value in members.items():
            yield (path := prefix + name), value
            if type(value) is list and not prefix:
                queue.appendleft((_SCORE_PREFIX, dict(_iter_named_scores(value))))
            elif type(value) is dict and len(path) < MAX_KEY_LENGTH and path != _RECORD_COUNTS_KEY:
                (queue.appendleft if path == "scores" else queue.append)((f"{path}.", value))


def _iter_named_scores(items: list[Json]) -> Iterator[tuple[str, Json]]:
    for item in items[:MAX_ATTRIBUTES]:
        if type(item) is dict and "score" in item:
            yield from islice(
                ((item[key], item["score"]) for key in _METRIC_NAME_KEYS if type(item.get(key)) is str), 1
            )


def _normalize_key(path: str) -> str:
    return _OPERATOR_CHARACTER.sub("_", path[: MAX_KEY_LENGTH + 1]).strip()


def _is_valid_key(key: str) -> bool:
    is_trimmed = key == key.strip()
    return 0 < len(key) <= MAX_KEY_LENGTH and key.isprintable() and is_trimmed and not _OPERATOR_CHARACTER.search(key)


def _is_valid_value(value: Json) -> bool:
    if type(value) is str:
        return 0 < len(value) <= MAX_VALUE_LENGTH
    return type(value) in (int, float, bool) and abs(value) < _MAX_NUMBER  # false for NaN too


def _validate_value(key: str, value: Json) -> AttributeValue | None:
    if value is None or value == "":
        return None
    if not _is_valid_value(value):
        raise InvalidAttributeError(
            f"The attribute `{truncate_line(key, 40)}` must be a number below {_MAX_NUMBER}, true, false, "
            f"or text of at most {MAX_VALUE_LENGTH} characters."
        )
    validated: AttributeValue = sanitize_text(value) if type(value) is str else value
    return validated
