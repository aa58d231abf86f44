"""Extracts and sanitizes the text of blocks for display, summaries and search."""

import json
import re

from transcripts.content.types import Block, Json, Media, Text, ToolCall, ToolResult, Unknown, get_child_blocks

SUMMARY_LENGTH = 160
TITLE_LENGTH = 300

# NUL and lone surrogates are legal in JSON, but not in a database's text or an HTTP response.
_UNSAFE_CHARACTERS = re.compile("[\0\ud800-\udfff]")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_JSON_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')
ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])")


def sanitize_text(text: str) -> str:
    """Replace NUL and lone surrogates in `text` with visible placeholders."""
    if text.isascii() and "\0" not in text:
        return text
    return _UNSAFE_CHARACTERS.sub(lambda match: "␀" if match[0] == "\0" else "\ufffd", text)


def strip_ansi_escapes(text: str) -> str:
    return ESCAPE_SEQUENCE.sub("", text) if "\x1b" in text else text


def truncate_line(text: str, max_length: int = SUMMARY_LENGTH) -> str:
    """Return `text` as one printable line, truncated to `max_length` characters plus an ellipsis."""
    prefix = text[: max_length * 2]
    if not prefix.isprintable():
        prefix = sanitize_text(_CONTROL_CHARACTERS.sub("\ufffd", " ".join(strip_ansi_escapes(prefix).split())))
    if len(prefix) <= max_length and len(text) <= max_length * 2:
        return prefix
    # Truncate at a word boundary: redaction would not recognize a partial secret.
    return f"{prefix[:max_length].rsplit(' ', 1)[0]}…"


def has_json_prefix(text: str) -> bool:
    """Return whether `text` starts like a JSON object or array, as tool results often do."""
    return text[:200].lstrip().startswith(("{", "["))


def format_json(value: Json, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)


def format_value(value: Json) -> str:
    """Return a string unchanged, "" for None, and any other `value` as JSON."""
    return value if type(value) is str else "" if value is None else format_json(value)


def extract_text(block: Block) -> str:
    """Return all the searchable text in `block` and its children."""
    strings: list[str] = []
    _collect_block_text(block, strings)
    return "\n".join(strings)


def _collect_block_text(block: Block, strings: list[str]) -> None:
    if type(block) is Text:
        strings.append(block.text)
    elif type(block) is ToolCall:
        strings.append(block.label)
        _collect_json_text(block.arguments, strings)
    elif type(block) is ToolResult:
        _collect_json_text(block.value, strings)
    elif type(block) is Media:
        strings += filter(None, (block.name, block.uri))
    elif type(block) is Unknown:
        _collect_json_text(block.raw, strings)
    if (type(block) is Text or type(block) is Media) and block.annotations:
        citations = [annotation for annotation in block.annotations if annotation.is_citation]
        _collect_json_text([list(citation.fields.values()) for citation in citations], strings)
    for part in get_child_blocks(block):
        _collect_block_text(part, strings)


def _collect_json_text(value: Json, strings: list[str]) -> None:
    """Append the keys and scalars of `value` to `strings`, in document order."""
    if type(value) is str:
        strings.append(_decode_json_escapes(value) if "\\" in value and has_json_prefix(value) else value)
    elif type(value) is dict:
        for key, item in value.items():
            strings.append(key)
            _collect_json_text(item, strings)
    elif type(value) is list:
        for item in value:
            _collect_json_text(item, strings)
    elif value is not None:
        strings.append(format_scalar(value))


def format_scalar(scalar: Json) -> str:
    return str(scalar) if type(scalar) is int else json.dumps(scalar)


def _decode_json_escapes(text: str) -> str:
    """Decode the JSON escapes in `text`. Embedded JSON is displayed parsed, so it is searched in that form."""
    return _JSON_ESCAPES.sub(lambda escapes: json.loads(f'"{escapes[0]}"'), text)
