"""Alignment and diffs of two transcripts' blocks, ignoring ids, signatures and key order."""

import json
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from transcripts.analysis.diffs import DiffLine, diff_lines
from transcripts.analysis.pairing import pair_calls
from transcripts.analysis.subsequences import iter_common_indexes
from transcripts.content.text import format_json, has_json_prefix
from transcripts.content.types import (
    Annotation,
    Block,
    Json,
    Media,
    Message,
    Text,
    Thought,
    ToolCall,
    ToolResult,
    Transcript,
    Unknown,
)

_serialize_canonical = json.JSONEncoder(sort_keys=True, ensure_ascii=False).encode


class AlignmentRow(Struct, gc=False):
    op: Literal["same", "changed", "only_a", "only_b"]
    kind: str
    a: int | None
    b: int | None


class _AlignmentInput:
    def __init__(self, messages: Sequence[Message]) -> None:
        self.blocks = blocks = [block for message in messages for block in message.blocks]
        self.contents = contents = [_build_content_key(block) for block in blocks]
        call_by_result = pair_calls(Transcript("", list(messages))).call_by_result
        exact: list[Hashable] = []
        by_call: list[Hashable] = []
        by_tool: list[Hashable] = []
        for position, (block, role) in enumerate(zip(blocks, _iter_roles(messages), strict=True)):
            call = call_by_result.get(position, position)
            # Thoughts without a summary are indistinguishable, so each gets a unique key.
            is_blank = type(block) is Thought and not block.summary
            exact.append(object() if is_blank else (role, contents[position], contents[call]))
            by_call.append((role, block.kind, contents[call]) if call != position else exact[-1])
            by_tool.append((role, block.kind, getattr(blocks[call], "label", "")))
        self.keys = exact, by_call, by_tool


def _iter_roles(messages: Sequence[Message]) -> Iterator[Hashable]:
    """Formats disagree on the role that sends a result, so results have none."""
    for message in messages:
        for block in message.blocks:
            yield None if type(block) is ToolResult else message.role, message.mark


def align_messages(a: Sequence[Message], b: Sequence[Message]) -> list[AlignmentRow]:
    """Align equal blocks first; then, in the gaps, results of equal calls; then blocks of the same kind and tool.

    Only blocks of one role are paired.
    """
    left, right = _AlignmentInput(a), _AlignmentInput(b)
    return list(_align_ranges(left, right, range(len(left.blocks)), range(len(right.blocks)), 0))


def align_blocks(a: Sequence[Block], b: Sequence[Block]) -> list[AlignmentRow]:
    return align_messages([Message("model", list(a))], [Message("model", list(b))])


def align_calls(a: Sequence[Block], b: Sequence[Block]) -> list[AlignmentRow]:
    """Align only the calls of `a` and `b`, so that the text between them has no influence."""
    left, right = ([index for index, block in enumerate(side) if type(block) is ToolCall] for side in (a, b))
    rows = align_blocks([a[index] for index in left], [b[index] for index in right])
    for row in rows:
        row.a, row.b = None if row.a is None else left[row.a], None if row.b is None else right[row.b]
    return rows


def _align_ranges(
    a: _AlignmentInput, b: _AlignmentInput, left: range, right: range, level: int
) -> Iterator[AlignmentRow]:
    if not left or not right or level == len(a.keys):
        yield from (AlignmentRow("only_a", a.blocks[i].kind, i, None) for i in left)
        yield from (AlignmentRow("only_b", b.blocks[j].kind, None, j) for j in right)
        return
    next_i, next_j = left.start, right.start
    for x, y in iter_common_indexes(a.keys[level][left.start : left.stop], b.keys[level][right.start : right.stop]):
        i, j = left[x], right[y]
        if i > next_i or j > next_j:
            yield from _align_ranges(a, b, range(next_i, i), range(next_j, j), level + 1)
        yield AlignmentRow("same" if a.contents[i] == b.contents[j] else "changed", a.blocks[i].kind, i, j)
        next_i, next_j = i + 1, j + 1
    yield from _align_ranges(a, b, range(next_i, left.stop), range(next_j, right.stop), level + 1)


def _build_content_key(block: Block) -> Hashable:
    match block:
        case Text():
            return (block.text, *_iter_annotation_lines(block.annotations)) if block.annotations else block.text
        case ToolCall():
            return block.kind, block.label, block.server, _serialize_canonical(block.arguments or None)
        case ToolResult():
            value, parts = _split_result(block)
            serialized = _serialize_result_value(value, _serialize_value)
            return block.kind, bool(block.is_error), serialized, *map(_build_content_key, parts)
        case Thought():
            return block.kind, *map(_build_content_key, block.summary)
        case Media():
            return block.kind, block.blob.digest if block.blob else block.uri or block.undecodable
        case Unknown():
            return block.kind, _serialize_canonical(block.raw)


def _split_result(result: ToolResult) -> tuple[Json, list[Block]]:
    """Return the value and the parts of `result`. Plain text parts are the same as a string value."""
    parts = result.parts or []
    texts = [part.text for part in parts if type(part) is Text and not part.annotations]
    if result.value is None and len(texts) == len(parts):
        return "\n".join(texts), []
    return result.value, parts


def _serialize_value(value: Json) -> str:
    return value if type(value) is str else _serialize_canonical(value)


def _iter_annotation_lines(annotations: list[Annotation]) -> Iterator[str]:
    for item in annotations:
        span = "" if item.end is None else f" on bytes {item.start or 0} to {item.end}"
        noun = "citation" if item.is_citation else "annotation"
        yield f"({item.kind} {noun}{span}: {_serialize_canonical(item.fields)})"


def _serialize_result_value(value: Json, serialize: Callable[[Json], str]) -> str:
    """Parse `value` first if it is a JSON string, so that its key order is ignored too."""
    if type(value) is str and has_json_prefix(value):
        with suppress(ValueError, RecursionError):
            return serialize(json.loads(value))
    return serialize(value)


def diff_blocks(a: Block, b: Block) -> list[DiffLine]:
    return diff_lines("\n".join(_iter_block_lines(a)), "\n".join(_iter_block_lines(b)))


def _iter_block_lines(block: Block) -> Iterator[str]:
    match block:
        case Text():
            yield block.text
            yield from _iter_annotation_lines(block.annotations)
        case ToolCall():
            if block.server:
                yield f"(server: {block.server})"
            yield _format_value(block.arguments)
        case ToolResult():
            if block.is_error:
                yield "(error)"
            value, parts = _split_result(block)
            if value is not None:
                yield _serialize_result_value(value, _format_value)
            yield from (line for part in parts for line in _iter_block_lines(part))
        case Thought():
            yield from (line for part in block.summary for line in _iter_block_lines(part))
        case Media():
            source = f"{block.blob.size:,} bytes, SHA-256 {block.blob.digest[:12]}" if block.blob else block.uri
            yield f"({block.kind}: {source or 'no data'})"
        case Unknown():
            yield _format_value(block.raw)


def _format_value(value: Json) -> str:
    return value if type(value) is str else "\n".join(_iter_outline_lines(value, "", ""))


def _iter_outline_lines(value: Json, label: str, indent: str) -> Iterator[str]:
    """Format `value` like YAML, so that each scalar, and each line of a string, is diffed as one line."""
    if type(value) is str and "\n" in value:
        yield f"{indent}{label}|"
        yield f"{indent}  " + value.replace("\n", f"\n{indent}  ")
    elif value and type(value) in (dict, list):
        if label:
            yield indent + label.rstrip()
            indent += "  "
        members = ((f"{key}: ", value[key]) for key in sorted(value)) if type(value) is dict else None
        for name, item in members or (("- ", item) for item in value):
            yield from _iter_outline_lines(item, name, indent)
    else:
        yield indent + label + format_json(value)
