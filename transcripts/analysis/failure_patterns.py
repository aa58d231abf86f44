"""Reduces a failed result to a pattern, so that failures with the same cause compare equal."""

import re

from transcripts.analysis.failures import EXIT_CODE_LINE, get_payload
from transcripts.content.text import format_json, truncate_line
from transcripts.content.types import Json, ToolResult

PATTERN_LENGTH = 200
NO_MESSAGE = "(no message)"  # stored for an empty pattern, which a filter could not name

_SCAN_LENGTH = 4000
_MESSAGE_KEYS = (
    *("error", "error_message", "errorMessage", "message", "reason", "detail", "stderr"),
    *("output", "result", "response", "content", "text", "stdout"),
)
_TAG = re.compile(r"</?(?:tool_use_error|output)>")
_SHELL_FIELD = re.compile(
    r"(?:Command|Directory|Wall time|Chunk ID|Signal|Background PIDs|Process Group PGID|Original token count):"
    r"|\w+: \((?:none|empty)\)$|Output:$"
)
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
_VARIABLE = re.compile(
    rf"""(?P<url>\b[a-z]{{2,10}}://[^\s'"`<>]*[\w/])
    | (?P<date>\b\d{{4}}[-/]\d\d[-/]\d\d(?:[T\ ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[-+]\d\d:?\d\d)?)?\b
        | \b\d\d?/\d\d?/\d{{2,4}}\b | \b{_MONTH}\ \d\d?(?:,\ \d{{4}})?\b | \b\d\d?:\d\d:\d\d\b)
    | (?P<path>(?<![\w./\\-])(?:(?:~|\.\.?)?/|[A-Za-z]:\\)[\w.@+/\\-]*[\w/]
        | (?<![\w./-])(?:[\w.-]++/)++[\w-]*+(?:\.\w++)++
        | (?<![\w.-])[\w-]++\.(?:py|[jt]sx?|go|rs|java|rb|md|txt|jsonl?|ya?ml|toml|csv|html|pdf|log|sh)\b)
    | (?P<number>(?<![\w.])-?\d++(?:[.,]\d++)*+(?:ms|s|[KMG]i?B)?(?![\w-]))
    | (?P<id>(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)++ | (?<![\w-])(?=[\w-]*\d)\w[\w-]*+
        | \b(?:call|toolu|req|msg)_[A-Za-z]{{16,}}\b)""",
    re.VERBOSE,
)


def get_failure_pattern(result: ToolResult) -> str:
    """Return the masked message of the failed `result`, or an empty string if it has no message."""
    return mask_variables(extract_failure_message(result))


def mask_variables(message: str) -> str:
    """Return `message` as one line, with `<id>`, `<number>`, `<date>`, `<path>` and `<url>` replacing such values."""
    masked = _VARIABLE.sub(lambda match: f"<{match.lastgroup}>", truncate_line(message, 2 * PATTERN_LENGTH))
    return truncate_line(masked, PATTERN_LENGTH)


def extract_failure_message(result: ToolResult) -> str:
    """Return the line of `result` that names the cause: the last of a traceback, else the first of the output."""
    text = _find_message_text(get_payload(result))
    _, header, traceback = text[-_SCAN_LENGTH:].rpartition("Traceback (most recent call last):")
    lines = _TAG.sub("", traceback if header else text[:_SCAN_LENGTH]).splitlines()
    if header:
        lines = [line for line in lines if not line.startswith((" ", "\t"))]
    lines = [stripped for line in lines if (stripped := line.strip())]
    output = [line for line in lines if not (EXIT_CODE_LINE.match(line) or _SHELL_FIELD.match(line))] or lines
    return " ".join(output[: 2 if output and output[0].endswith(":") else 1])


def _find_message_text(value: Json) -> str:
    while True:
        if type(value) is list and value:
            value = value[0]
        elif type(value) is dict and (keys := [key for key in _MESSAGE_KEYS if _has_content(value.get(key))]):
            value = value[keys[0]]
        else:
            return "" if value is None else value if type(value) is str else format_json(value)


def _has_content(value: Json) -> bool:
    return bool(value) and type(value) in (str, list, dict)
