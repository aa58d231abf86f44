"""Builds the text that a block is searched in: what its page shows, in the same order and spelling."""

from collections.abc import Iterator

from transcripts.content.embedded_json import format_literal, parse_embedded_json
from transcripts.content.normalization import normalize_text, to_display_text
from transcripts.content.plain_text import find_link_targets, strip_markdown
from transcripts.content.types import (
    Annotation,
    Block,
    Json,
    Media,
    Text,
    Thought,
    ToolCall,
    ToolResult,
    Transcript,
    Unknown,
)


def iter_document_texts(transcript: Transcript) -> Iterator[str]:
    """Yield the normalized search document of each block of `transcript`, in order."""
    errors = _group_errors_by_position(transcript)
    call_ids: set[str | None] = {None}
    for position, block in enumerate(transcript.blocks):
        text = build_search_text(block)
        if type(block) is ToolCall:
            call_ids.add(block.id)
        elif type(block) is ToolResult and block.call_id not in call_ids:  # a card shows the id once, on its call
            text = f"{block.call_id}\n{text}"
        if position in errors:
            text = "\n".join([text, *errors[position]])
        yield normalize_text(to_display_text(text))


def get_error_position(message_end: int) -> int:
    """Return the position that stands for the error of a message ending at `message_end`, which may have no block."""
    return max(message_end - 1, 0)


def _group_errors_by_position(transcript: Transcript) -> dict[int, list[str]]:
    errors: dict[int, list[str]] = {}
    end = 0
    for message in transcript.messages:
        end += len(message.blocks)
        if message.error:
            errors.setdefault(get_error_position(end), []).append(message.error)
    if transcript.error and not any(transcript.error in texts for texts in errors.values()):
        errors.setdefault(0, []).append(transcript.error)
    return errors


def build_search_text(block: Block) -> str:
    lines: list[str] = []
    _collect_block(block, lines)
    return "\n".join(lines)


def _collect_block(block: Block, lines: list[str], *, is_output: bool = False) -> None:
    if type(block) is Text:
        _collect_text(block.text, lines, is_markdown=not is_output or bool(block.annotations))
        _collect_citations(block.annotations, lines)
    elif type(block) is ToolCall:
        lines += (block.label, block.id or "")
        _collect_payload(block.arguments, lines)
    elif type(block) is ToolResult:
        for part in block.parts or ():
            _collect_block(part, lines, is_output=True)
        _collect_payload(block.value, lines)
    elif type(block) is Thought:
        for part in block.summary:
            _collect_block(part, lines)
    elif type(block) is Media:
        lines += filter(None, (block.name, block.uri))
        _collect_citations(block.annotations, lines)
    elif type(block) is Unknown:
        _collect_json("", block.raw, lines)


def _collect_citations(annotations: list[Annotation], lines: list[str]) -> None:
    if annotations:  # a page lists each source once, however often it is cited
        values = (value for item in annotations if item.is_citation for value in item.fields.values())
        for value in {repr(value): value for value in values}.values():
            _collect_payload(value, lines)


def _collect_payload(value: Json, lines: list[str]) -> None:
    if type(value) is str:
        _collect_text(value, lines, is_markdown=False)
    elif value is not None:
        _collect_json("", value, lines)


def _collect_text(text: str, lines: list[str], *, is_markdown: bool) -> None:
    if not _collect_embedded_json("", text, lines):
        lines += (strip_markdown(text), *find_link_targets(text)) if is_markdown else (text,)


def _collect_embedded_json(label: str, text: str, lines: list[str]) -> bool:
    """Append the lines of the JSON in `text`, and return whether it has any."""
    if not (parsed := parse_embedded_json(text)):
        return False
    line_count = len(lines)
    try:
        _collect_json(label, parsed, lines)
    except RecursionError:
        del lines[line_count:]
    return len(lines) > line_count


def _collect_json(label: str, value: Json, lines: list[str]) -> None:
    """Append `value` as the JSON tree spells it: `key: "text"`, with a list of scalars on one line."""
    if type(value) is str:
        if not (("{" in value or "[" in value) and _collect_embedded_json(label, value, lines)):
            lines.append(label + value if "\n" in value else f'{label}"{value}"')
    elif type(value) is dict and value:
        if label:
            lines.append(label)
        for key, item in value.items():
            _collect_json(f"{key}: ", item, lines)
    elif type(value) is list and value:
        items: list[str] = []
        for item in value:
            _collect_json("", item, items)
        lines += [f"{label}[{', '.join(items)}]"] if len(items) == len(value) else [label, *items]
    else:
        lines.append(label + format_literal(value))
