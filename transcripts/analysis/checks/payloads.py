"""Checks on the content of individual blocks."""

import re
from collections.abc import Iterator

from transcripts.analysis.checks.context import CheckContext
from transcripts.analysis.checks.findings import CheckResults, Violation
from transcripts.content.types import Annotation, Json, Media, ToolResult

_CALL_SYNTAX = re.compile(r"default_api\.([\w.-]+)")


def _iter_function_results(context: CheckContext) -> Iterator[tuple[int, ToolResult]]:
    for position, block in enumerate(context.blocks):
        if type(block) is ToolResult and block.tool == "function" and context.block_spans[position]:
            yield position, block


def check_result_references(context: CheckContext) -> CheckResults:
    for position, result in _iter_function_results(context):
        if type(result.value) is not dict or not (references := _find_references(result.value)):
            continue
        names = {part.name for part in result.parts or () if type(part) is Media}
        if any(type(reference) is not str or reference not in names for reference in references):
            summary = "This response has a `$ref` key, which Gemini reads as the name of a media part,"
            advice = "Rename the key, or send the JSON as a string."
            yield Violation("warning", position, f"{summary} and no such part. {advice}")


def _find_references(value: Json) -> list[Json]:
    references, pending = [], [value]
    while pending:
        item = pending.pop()
        if type(item) is dict:
            if "$ref" in item:
                references.append(item["$ref"])
            pending += item.values()
        elif type(item) is list:
            pending += item
    return references


def check_result_shapes(context: CheckContext) -> CheckResults:
    for position, result in _iter_function_results(context):
        if result.value is not None and type(result.value) is not dict:
            summary = "This `response` is not an object, which generateContent requires."
            yield Violation("warning", position, f"{summary} Wrap the value in one, under a key such as `result`.")


def check_calls_as_text(context: CheckContext) -> CheckResults:
    candidates = [(position, block) for position, block in context.text_blocks if _has_call_syntax(block.text)]
    if not candidates or context.totals.has_quoted_call_syntax:
        return
    declared = {tool.name for tool in context.transcript.tools}
    spans_with_calls = {step.span.index for step in context.steps}
    for position, block in candidates:
        if not (span := context.block_spans[position]) or span.index in spans_with_calls:
            continue
        if span.message.role != "model":
            context.totals.has_quoted_call_syntax = True  # so later responses may legitimately quote it
            return
        if "```tool_code" in block.text or not declared.isdisjoint(_CALL_SYNTAX.findall(block.text)):
            advice = "Retry, and keep code-style calls out of prompts and history."
            yield Violation("warning", position, f"The model wrote a call as text, so no tool ran. {advice}")


def _has_call_syntax(text: str) -> bool:
    # Searching for one character is many times faster than searching for a substring.
    return "_" in text and ("tool_code" in text or "default_api" in text)


def check_citations(context: CheckContext) -> CheckResults:
    if context.transcript.status == "in_progress":  # the cited text may not have arrived
        return
    for position, block in context.text_blocks:
        if block.annotations:
            data = block.text.encode(errors="surrogatepass")
            errors = (_find_citation_error(item, data) for item in block.annotations if item.is_citation)
            if error := next(filter(None, errors), None):
                advice = "Offsets count the UTF-8 bytes of the text as the model wrote it, so keep that unedited."
                yield Violation("warning", position, f"A citation {error}. {advice}")


def _find_citation_error(citation: Annotation, data: bytes) -> str | None:
    start, end = citation.start or 0, citation.end
    if end is None:
        return None
    if start > end:
        return "starts after it ends"
    if start < 0 or end > len(data):
        return f"reaches outside its text, which has {len(data):,} bytes"
    if any(offset < len(data) and data[offset] & 0xC0 == 0x80 for offset in (start, end)):
        return "starts or ends inside a character"
    return None
