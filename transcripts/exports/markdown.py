"""The Markdown export, for pasting into an issue or a prompt. Values are not truncated; media become labels."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote

import pyromark

from transcripts.analysis.failures import has_failed
from transcripts.content.text import format_json, sanitize_text
from transcripts.content.types import (
    Annotation,
    Block,
    Json,
    Media,
    Message,
    Note,
    Text,
    Thought,
    ToolBlock,
    ToolCall,
    ToolResult,
    Transcript,
    Unknown,
)

_SYNTAX = re.compile(r"[\\`*\[\]<>&#~$]|(?<![^\W_])_|_(?![^\W_])")
_BACKTICKS = re.compile(r"`+")
_LINE_BREAK = re.compile(r"\r\n?|\n")
_LANGUAGE = re.compile(r"[\w+#-]{1,20}")
_OPENING = re.compile(rb"\s*(`{3,}|~{3,}|<(?:!--|\?|!\[CDATA\[|!|script|pre|style|textarea))", re.IGNORECASE)
_HTML_CLOSINGS = {"<!--": "-->", "<?": "?>", "<![cdata[": "]]>", "<!": ">"}


def export_markdown(transcript: Transcript) -> Iterator[str]:
    for part in _render_document(transcript):
        if part:
            yield f"{sanitize_text(part)}\n\n"


def render_block_markdown(block: Block) -> str:
    return sanitize_text(_join_nonempty(_render_block(block)))


def _render_document(transcript: Transcript) -> Iterator[str]:
    notes: dict[int | None, list[Note]] = {}
    for note in transcript.notes:
        notes.setdefault(note.position, []).append(note)
    yield from _render_header(transcript)
    yield from map(_render_note, notes.pop(None, []))
    position = 0
    for message in transcript.messages:
        yield _render_message_heading(message)
        for block in message.blocks:
            yield from _render_block(block)
            yield from map(_render_note, notes.pop(position, []))
            position += 1
        yield from _render_error(message.error)
    yield from (_render_note(note) for unmatched in notes.values() for note in unmatched)


def _render_header(transcript: Transcript) -> Iterator[str]:
    usage = transcript.usage
    fields = {
        "Model": transcript.model,
        "Status": transcript.status,
        "Format": transcript.format,
        "Tokens": usage and f"{usage.total:,} ({usage.input:,} input, {usage.output:,} output)",
        "Tools": ", ".join(tool.name or tool.kind for tool in transcript.tools),
        "Tags": ", ".join(transcript.tags),
    }
    warnings = [("Warning", _join_nonempty((w.file, w.where, w.message), ": ")) for w in transcript.warnings]
    yield f"# {_escape_markdown(transcript.title) or 'Transcript'}"
    yield "\n".join(f"- **{name}:** {_escape_markdown(value)}" for name, value in [*fields.items(), *warnings] if value)
    yield from _render_error(transcript.error)


def _render_message_heading(message: Message) -> str:
    time = message.time.isoformat(" ", "seconds") if message.time else ""
    finish_reason = message.finish_reason and f"finish reason: {message.finish_reason}"
    fields = _escape_markdown(_join_nonempty((message.mark, message.author, message.model, time, finish_reason), ", "))
    return f"## {message.role.capitalize()} ({fields})" if fields else f"## {message.role.capitalize()}"


def _render_error(error: str | None) -> Iterator[str]:
    if error:
        yield from ("**Error**", _render_code_block(error))


def _render_note(note: Note) -> str:
    return _render_blockquote(["**Note**", note.text])


def _render_block(block: Block) -> Iterator[str]:
    match block:
        case Text():
            yield from _render_text(block)
        case Media():
            yield _render_media_label(block)
            yield _render_source_list(_number_sources(block.annotations))
        case Thought():
            summary = _join_nonempty(part for child in block.summary for part in _render_block(child))
            yield _render_blockquote(["**Thought**", summary] if summary else ["**Thought** (no summary)"])
        case ToolCall():
            yield _render_tool_heading("Call", block, block.id)
            yield from _render_arguments(block)
            yield _render_value(block.details or None)
        case ToolResult():
            yield _render_tool_heading("Error" if has_failed(block) else "Result", block, block.call_id)
            yield from _render_payload(block)
            yield _render_value(block.details or None)
        case Unknown():
            yield from ("**Unknown block**", _render_code_block(format_json(block.raw, 2), "json"))


def _render_tool_heading(label: str, block: ToolBlock, id: str | None) -> str:
    server = block.server and f"on {_render_inline_code(block.server)}"
    name = _join_nonempty((_render_inline_code(block.label), server, id and f"({_render_inline_code(id)})"), " ")
    return f"**{label}** {name}".rstrip()


def _render_arguments(call: ToolCall) -> Iterator[str]:
    arguments = call.arguments
    if call.tool == "code_execution" and type(arguments) is dict and type(arguments.get("code")) is str:
        remaining = dict(arguments)
        has_language = type(remaining.get("language")) is str and _LANGUAGE.fullmatch(remaining["language"])
        yield _render_code_block(remaining.pop("code"), remaining.pop("language").lower() if has_language else "")
        arguments = remaining or None
    yield _render_value(arguments)


def _render_payload(result: ToolResult) -> Iterator[str]:
    yield _render_value(result.value)
    for part in result.parts or ():
        if type(part) is Text:
            yield from (_render_code_block(part.text), _render_source_list(_number_sources(part.annotations)))
        else:
            yield from _render_block(part)


def _render_value(value: Json) -> str:
    if value is None:
        return ""
    return _render_code_block(value) if type(value) is str else _render_code_block(format_json(value, 2), "json")


def _render_media_label(media: Media) -> str:
    # A data URI contains the media's bytes, so it is omitted.
    uri = media.uri if media.uri and media.uri[:5].lower() != "data:" else None
    size = f"{media.blob.size:,} bytes" if media.blob else ""
    name, mime_type = _escape_markdown(media.name or ""), _escape_markdown(media.mime_type or "")
    fields = _join_nonempty((name, mime_type, size, _render_inline_code(uri or "")), ", ")
    return f"\\[{media.kind}: {fields}\\]" if fields else f"\\[{media.kind}\\]"


def _render_text(block: Text) -> Iterator[str]:
    sources = _number_sources(block.annotations)
    yield _close_open_block(sanitize_text(_insert_citation_markers(block, sources) if sources else block.text))
    yield _render_source_list(sources)


def _number_sources(annotations: list[Annotation]) -> dict[str, int]:
    """Map each distinct rendered source to its one-based citation number."""
    sources = dict.fromkeys(_render_source(annotation) for annotation in annotations if annotation.is_citation)
    return {source: number for number, source in enumerate(sources, 1)}


def _render_source(citation: Annotation) -> str:
    fields = {key: value for key, value in citation.fields.items() if value and type(value) in (str, int)}
    url = str(next((fields[key] for key in ("url", "documentUri", "uri", "source") if key in fields), ""))
    title = str(next((fields[key] for key in ("title", "name", "fileName") if key in fields), url or citation.kind))
    page = f", page {_escape_markdown(str(fields['pageNumber']))}" if "pageNumber" in fields else ""
    if url.startswith(("https://", "http://")):
        return f"[{_escape_markdown(title)}]({quote(sanitize_text(url), safe=':/?#@!$&+,;=%')}){page}"
    return _join_nonempty((_escape_markdown(title), "" if url == title else _render_inline_code(url)), " ") + page


def _render_source_list(sources: dict[str, int]) -> str:
    return "Sources:\n\n" + "\n".join(f"{number}. {source}" for source, number in sources.items()) if sources else ""


def _insert_citation_markers(block: Text, sources: dict[str, int]) -> str:
    data = block.text.encode(errors="surrogatepass")
    markers: dict[int, set[int]] = {}
    for citation in block.annotations:
        if citation.is_citation:
            end = len(data) if citation.end is None else max(0, min(citation.end, len(data)))
            while end < len(data) and 0x80 <= data[end] < 0xC0:  # a UTF-8 continuation byte
                end += 1
            markers.setdefault(end, set()).add(sources[_render_source(citation)])
    # A marker inside a code block would change the code or break its closing fence, so it follows the block.
    code_ranges = _find_code_blocks(block.text.replace("\0", " "))[::-1]
    chunks, offset = [], 0
    for end, numbers in sorted(markers.items()):
        marker = "".join(f"\\[{number}\\]" for number in sorted(numbers))
        while code_ranges and code_ranges[-1][1] < end:
            code_ranges.pop()
        if code_ranges and code_ranges[-1][0] < end:
            end, marker = code_ranges[-1][1], f"\n{marker}"
        chunks += [data[offset:end], marker.encode()]
        offset = end
    return b"".join([*chunks, data[offset:]]).decode(errors="surrogatepass")


def _find_code_blocks(text: str) -> list[tuple[int, int]]:
    """Return the UTF-8 byte ranges of the code blocks in `text`."""
    events = pyromark.events_with_range(sanitize_text(text))
    return [(span["start"], span["end"]) for event, span in events if event == {"End": "CodeBlock"}]


def _close_open_block(text: str) -> str:
    """Close an unterminated code fence or HTML block in `text`, which would otherwise include later output."""
    if "```" not in text and "~~~" not in text and "<" not in text:
        return text
    probe = f"{text}\n\nnext"
    # The last event ends the last top-level block: the appended paragraph, unless an open block contains it.
    *_, (_, span) = pyromark.events_with_range(probe)
    if not (opening := _OPENING.match(probe.encode(), span["start"])):
        return text
    delimiter = opening[1].decode().lower()
    closing = _HTML_CLOSINGS.get(delimiter, f"</{delimiter[1:]}>") if delimiter[0] == "<" else delimiter
    return _ensure_trailing_newline(text) + closing


def _render_code_block(text: str, language: str = "") -> str:
    fence = "`" * max(3, _get_max_backtick_run(text) + 1)
    return f"{fence}{language}\n{_ensure_trailing_newline(text)}{fence}"


def _render_inline_code(text: str) -> str:
    text = " ".join(text.split())
    ticks = "`" * (_get_max_backtick_run(text) + 1)
    return text and (f"`{text}`" if ticks == "`" else f"{ticks} {text} {ticks}")


def _get_max_backtick_run(text: str) -> int:
    return max(map(len, _BACKTICKS.findall(text))) if "`" in text else 0


def _ensure_trailing_newline(text: str) -> str:
    return text if text.endswith("\n") else f"{text}\n"


def _escape_markdown(text: str) -> str:
    """Collapse `text` to one line and escape its Markdown syntax."""
    return _SYNTAX.sub(r"\\\g<0>", " ".join(text.split()))


def _render_blockquote(parts: list[str]) -> str:
    return "\n".join(f"> {line}" if line else ">" for line in _LINE_BREAK.split(_join_nonempty(parts)))


def _join_nonempty(parts: Iterable[str | None], separator: str = "\n\n") -> str:
    return separator.join(filter(None, parts))
