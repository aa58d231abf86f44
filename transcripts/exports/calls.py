"""The CSV export: one row per tool call."""

from collections.abc import Iterator
from typing import NamedTuple

from transcripts.analysis.pairing import pair_calls
from transcripts.content.summaries import get_result_size
from transcripts.content.text import format_value
from transcripts.content.turns import get_turn_indexes
from transcripts.content.types import Block, Media, Text, ToolCall, ToolResult, Transcript
from transcripts.exports.markdown import render_block_markdown
from transcripts.exports.spreadsheets import BYTE_ORDER_MARK, escape_identifier, format_row, split_into_cells

HEADER = ("position", "turn", "batch", "tool", "kind", "id", "status", "seconds", "arguments", "result", "result_bytes")
_SPLIT_COLUMNS = ("arguments", "result")


class _CallRow(NamedTuple):
    leading_cells: list[object]
    split_cells: list[list[str]]  # the cells of each column in _SPLIT_COLUMNS
    result_bytes: int | None


def export_calls_csv(transcript: Transcript) -> Iterator[str]:
    rows = list(_iter_rows(transcript))
    widths = [max((len(row.split_cells[column]) for row in rows), default=1) for column in range(len(_SPLIT_COLUMNS))]
    extra_columns = [(column, index) for column, width in enumerate(widths) for index in range(1, width)]
    header = [*HEADER, *(f"{_SPLIT_COLUMNS[column]}_{index + 1}" for column, index in extra_columns)]
    yield BYTE_ORDER_MARK + format_row(header)
    for leading_cells, values, size in rows:
        overflow = (values[column][index] if index < len(values[column]) else None for column, index in extra_columns)
        yield format_row([*leading_cells, *(cells[0] for cells in values), size, *overflow])


def _iter_rows(transcript: Transcript) -> Iterator[_CallRow]:
    links, blocks = pair_calls(transcript).calls, transcript.blocks
    message_turns = zip(transcript.messages, get_turn_indexes(transcript.messages), strict=True)
    turn_numbers = [index + 1 for message, index in message_turns for _ in message.blocks]
    for position, (turn, call) in enumerate(zip(turn_numbers, blocks, strict=True)):
        if type(call) is ToolCall:
            link = links[position]
            results = [result for index in link.results if type(result := blocks[index]) is ToolResult]
            names = [escape_identifier(name) for name in (call.label, call.tool, call.id or "")]
            result_text = "\n\n".join(map(_format_result, results))
            values = [split_into_cells(format_value(call.arguments)), split_into_cells(result_text)]
            size = sum(map(get_result_size, results)) if results else None
            yield _CallRow([position, turn, link.batch, *names, link.status, link.duration_seconds], values, size)


def _format_result(result: ToolResult) -> str:
    return format_value(result.value) if result.parts is None else "\n".join(map(_format_result_part, result.parts))


def _format_result_part(block: Block) -> str:
    if type(block) is Media:
        return f"[{' '.join(filter(None, (block.kind, block.name, block.mime_type, block.uri)))}]"
    return block.text if type(block) is Text else render_block_markdown(block)
