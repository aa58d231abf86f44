"""The library's CSV export: one row per transcript."""

import re
from collections.abc import Iterator
from urllib.parse import urljoin

from django.db.models import QuerySet

from transcripts.content.attributes import AttributeValue
from transcripts.content.text import format_json
from transcripts.exports.spreadsheets import (
    BYTE_ORDER_MARK,
    escape_identifier,
    format_row,
    split_into_cells,
)
from transcripts.models import Note, Transcript

MAX_ATTRIBUTE_COLUMNS = 1000  # the most common keys; the others share the column `other_attributes`

_COUNT_COLUMNS = {
    "messages": "message_count",
    "blocks": "block_count",
    "calls": "call_count",
    "failed_calls": "failure_count",
    "findings": "finding_count",
}
_HEADER = ("id", "url", "title", "date", "source_format", "model", "status", *_COUNT_COLUMNS)
_HEADER += ("tokens", "cost", "cost_partial", "duration_ms", "tags", "notes")
_MAX_EXACT_NUMBER = 10**15  # spreadsheets round to 15 digits
_NUMERIC_ID = re.compile(r"\d+(?:e\d+)?")
_TRUNCATION_NOTICE = "… [truncated: the transcript's page has all the notes]"


def export_library_csv(transcripts: QuerySet[Transcript], all_keys: list[str], base_url: str) -> Iterator[str]:
    """`all_keys` are the attribute keys of `transcripts`, the most common first."""
    keys, has_overflow = sorted(all_keys[:MAX_ATTRIBUTE_COLUMNS]), len(all_keys) > MAX_ATTRIBUTE_COLUMNS
    header = [*_HEADER, *(f"attributes.{key}" for key in keys), *["other_attributes"] * has_overflow]
    yield BYTE_ORDER_MARK + format_row(header)
    rows = transcripts.defer("header", "overview", "warnings").prefetch_related("tags", "notes", "attributes")
    for row in rows.iterator(chunk_size=500):
        attributes = row.get_attributes()
        cells = [*_build_cells(row, base_url), *(_format_attribute_cell(attributes.pop(key, None)) for key in keys)]
        yield format_row([*cells, format_json(attributes)] if has_overflow else cells)


def _build_cells(row: Transcript, base_url: str) -> list[object]:
    return [
        escape_identifier(row.public_id) if _NUMERIC_ID.fullmatch(row.public_id) else row.public_id,
        urljoin(base_url, row.get_absolute_url()),
        escape_identifier(row.title),
        row.date.isoformat(),
        *map(escape_identifier, (row.source_format, row.model, row.status)),
        *(getattr(row, name) for name in _COUNT_COLUMNS.values()),
        row.tokens if row.usage else None,
        row.cost,
        None if row.cost is None else format_json(row.is_cost_partial),
        row.summary.get("duration_ms"),
        escape_identifier("\n".join(tag.name for tag in row.tags.all())),
        _format_notes_cell(list(row.notes.all())),
    ]


def _format_notes_cell(notes: list[Note]) -> str:
    texts = (note.text if note.position is None else f"[block {note.position}] {note.text}" for note in notes)
    first_cell, *overflow = split_into_cells("\n\n".join(texts))
    return first_cell + _TRUNCATION_NOTICE if overflow else first_cell


def _format_attribute_cell(value: AttributeValue | None) -> object:
    if type(value) is bool:
        return format_json(value)
    if type(value) is str or (type(value) is int and abs(value) >= _MAX_EXACT_NUMBER):
        return escape_identifier(str(value))
    return value
