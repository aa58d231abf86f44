"""Reads the dicts and lists that Python's `print` writes, and recognizes printed objects that have lost data."""

import ast
import base64
import re
import warnings

from transcripts.content.types import Json
from transcripts.formats.base import Record
from transcripts.parsing.files import LimitExceededError, NotATranscriptError

MAX_PASTED_LENGTH = 4 * 2**20  # Python's syntax tree takes over 100 times the size of its source

_LITERAL_START = re.compile(r"[\s\[(]*+\{\s*+'")
_REPR_START = re.compile(
    r"""[\s\[{(]*+(?:'|<[\w.]++[ ](?:object|id=)|[A-Z]\w*+\((?:\s*+\w++=|\))
    |[a-z]\w*+=(?:'|\[|None|[A-Z]\w*+\(|<)|content=")""",
    re.VERBOSE,
)
_CONSOLE_LOG_START = re.compile(r"[\s\[]*+(?:[A-Z]\w*+ )?\{\s*+[\w$]++: ")
_CONSOLE_LOG_VALUE = re.compile(r": (?:'|undefined\b)|\[(?:Object|Array)\]")


def is_python_literal(text: str) -> bool:
    return bool(_LITERAL_START.match(text))


def parse_python_literals(text: str) -> list[Record]:
    """Return a record for each printed value. Nothing is evaluated."""
    if len(text) > MAX_PASTED_LENGTH:
        limit = f"{MAX_PASTED_LENGTH // 2**20} MiB"
        raise LimitExceededError(f"Printed Python is read up to {limit}. Save the object with json.dump().")
    first_line = text.count("\n", 0, len(text) - len(text.lstrip()))
    line = 1
    try:
        records = []
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):  # for an invalid escape sequence
            module = ast.parse(text.lstrip())
        for statement in module.body:
            line = statement.lineno
            value = ast.literal_eval(statement.value if isinstance(statement, ast.Expr) else statement)
            records.append(Record(convert_to_json(value), f"line {first_line + line}"))
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError) as error:
        raise _build_repr_error(first_line + (getattr(error, "lineno", None) or line)) from error
    return records if len(records) > 1 else [Record(records[0].value)]


def convert_to_json(value: object) -> Json:
    """Convert tuples to lists, bytes to base64 and keys to strings. Raise `TypeError` for any other type."""
    if isinstance(value, dict):
        return {str(key): convert_to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [convert_to_json(item) for item in value]
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"a value of type {type(value).__name__} is not JSON")


def reject_printed_objects(text: str) -> None:
    """Raise if `text` is the output of `console.log` or the repr of an SDK's object."""
    if _CONSOLE_LOG_START.match(text) and _CONSOLE_LOG_VALUE.search(text):
        raise NotATranscriptError(
            "The file is console.log output, which is not JSON and cuts nested values short. "
            "Save the object with JSON.stringify(value)."
        )
    if match := _REPR_START.match(text):
        raise _build_repr_error(text.count("\n", 0, match.end()) + 1)


def _build_repr_error(line: int) -> NotATranscriptError:
    return NotATranscriptError(
        f"The file is a Python repr that is cut short or contains objects (line {line}), so values may be missing. "
        "Save an SDK's object with model_dump_json(), and a dict or list with json.dump()."
    )
