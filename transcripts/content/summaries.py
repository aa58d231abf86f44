"""One-line block summaries for card headers, the outline and the chain view."""

import re
from itertools import islice

from transcripts.content.plain_text import strip_markdown
from transcripts.content.text import SUMMARY_LENGTH, extract_text, format_scalar, format_value, truncate_line
from transcripts.content.types import Block, Json, Media, Text, Thought, ToolCall, ToolResult, Unknown

_VALUE_LENGTH = 60
_PATH_LENGTH = 26  # with its key, about what a row of the chain shows
_LONG_PATH = re.compile(r"""(?<![^\s"'=])(?:~|\.{0,2}|[A-Za-z]:)[/\\][^\s"';&|]{26,}""")
# The arguments that tell one call of a tool from another come first, and flags last.
_LEADING_KEYS = ("pattern", "query", "url", "file_path", "filePath", "absolute_path", "notebook_path", "path")
_KEY_RANKS = {key: rank for rank, key in enumerate(_LEADING_KEYS, -len(_LEADING_KEYS))}
_HEADING = re.compile(r"\s*(?:\*\*(.{1,120}?)\*\*|#{1,6} (.{1,120}))[ \t]*(?:\n|$)")


def summarize_block(block: Block) -> str:
    if type(block) is ToolCall:
        return _summarize_json(block.arguments)
    if type(block) is Text:
        return _summarize_markdown(block.text)
    if type(block) is Thought:
        heading = _HEADING.match(text := extract_text(block))
        return _summarize_markdown(heading[1] or heading[2] if heading else text)
    if type(block) is ToolResult:
        return _summarize_result(block)
    if type(block) is Media:
        return truncate_line(block.name or block.uri or block.kind)
    return _summarize_json(block.raw) if type(block) is Unknown else ""


def _summarize_markdown(text: str) -> str:
    summary = truncate_line(strip_markdown(text[: SUMMARY_LENGTH * 3]))
    return summary if len(text) <= SUMMARY_LENGTH * 3 or summary.endswith("…") else f"{summary}…"


def get_result_size(result: ToolResult) -> int:
    """Return the size in bytes of the payload that the model received."""
    return _count_utf8_bytes(format_value(result.value)) if result.parts is None else sum(map(_get_size, result.parts))


def _get_size(part: Block) -> int:
    return part.blob.size if type(part) is Media and part.blob else _count_utf8_bytes(extract_text(part))


def _count_utf8_bytes(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="surrogatepass"))


def _summarize_result(result: ToolResult) -> str:
    value = result.value
    if result.parts:
        part = result.parts[0]
        return truncate_line(part.text) if type(part) is Text else summarize_block(part)
    if type(value) is dict and (error := value.get("error")):
        value = error.get("message") or error if type(error) is dict else error
    return _summarize_json(value)


def _summarize_json(value: Json) -> str:
    if type(value) is not dict:
        text = value if type(value) is str else "" if value is None else _abbreviate_value(value, SUMMARY_LENGTH)
        return truncate_line(text)
    if type(command := value.get("command") or value.get("cmd")) is str and " " in command:
        return _summarize_command(command)  # a shell command needs no other arguments
    max_length = SUMMARY_LENGTH if len(value) == 1 else _VALUE_LENGTH
    items = sorted(islice(value.items(), 16), key=_rank_argument) if len(value) > 1 else value.items()
    entries = [f"{key}: {_abbreviate_value(item, max_length)}" for key, item in items]
    return truncate_line(", ".join(entries))


def _rank_argument(argument: tuple[str, Json]) -> int:
    return _KEY_RANKS.get(argument[0], type(argument[1]) is bool)


def _summarize_command(command: str) -> str:
    """Shorten long paths, and then the middle: an agent's commands often differ only in how they end."""
    if len(command) > _PATH_LENGTH and "\n" not in command:
        command = _LONG_PATH.sub(lambda path: _abbreviate_path(path[0], _PATH_LENGTH), command)
        if len(command) > SUMMARY_LENGTH:
            command = f"{command[: SUMMARY_LENGTH - _VALUE_LENGTH - 1]}…{command[-_VALUE_LENGTH:]}"
    return truncate_line(command)


def _abbreviate_path(path: str, max_length: int) -> str:
    """Keep the end of `path`: the directories that fit in `max_length`, and at least the last name."""
    slashed = path.replace("\\", "/")
    start = slashed.find("/", len(path) - max_length, -1)
    return "…" + path[max(start if start >= 0 else slashed.rfind("/", 0, -1), len(path) - _VALUE_LENGTH, 0) :]


def _abbreviate_value(value: Json, max_length: int) -> str:
    if type(value) is str:
        if len(value) > _PATH_LENGTH and _LONG_PATH.fullmatch(value):
            return f'"{_abbreviate_path(value, _PATH_LENGTH)}"'
        return f'"{value}"' if len(value) <= max_length else f'"{value[:max_length]}…"'
    if type(value) is dict:
        return "{…}" if value else "{}"
    if type(value) is list:
        if len(value) > 4 or any(type(item) is list for item in value):
            return f"[{len(value)} items]"
        return f"[{', '.join([_abbreviate_value(item, max_length) for item in value])}]"
    return format_scalar(value)
