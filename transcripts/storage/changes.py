"""Derives a transcript's rows, and compares them with the stored ones. None of this needs the write lock."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, zip_longest

from django.db import models

from transcripts.content import types as content
from transcripts.content.types import Blob, Media, walk_blocks
from transcripts.models import (
    Block,
    Exchange,
    FailedCall,
    Finding,
    Message,
    Reference,
    SearchDocument,
    ToolUse,
    Transcript,
    TranscriptRow,
    Turn,
)
from transcripts.search.documents import iter_document_texts
from transcripts.storage import bulk
from transcripts.storage.bulk import Row
from transcripts.storage.keys import ROWS_PER_TRANSCRIPT, find_runs
from transcripts.storage.rows import RowBuilder

NUMBERED_MODELS = (SearchDocument, Block, Message, Turn, Exchange)
_JSON_COLUMNS = ("links", "usage")  # PostgreSQL returns these in its own formatting


@dataclass
class TableChanges:
    """The `id` of a row and the bounds of a range are numbers within the transcript."""

    rows: Iterable[Row]  # to insert
    deleted_ranges: list[tuple[int, int]] = field(default_factory=list)  # inclusive


class PendingTranscript:
    """The rows to write so that `row` holds `transcript`. If `row` is stored, only those that differ.

    A `RowBuilder` instead of a transcript can be that of a log's open turn, and then earlier rows are not compared.
    """

    def __init__(self, row: Transcript, transcript: content.Transcript | RowBuilder, **columns: object) -> None:
        builder = transcript if isinstance(transcript, RowBuilder) else RowBuilder(transcript)
        transcript, offsets = builder.transcript, builder.offsets
        self.row, self.transcript, self.is_new, self.first_position = row, transcript, row.pk is None, offsets.block
        self.columns = builder.build_transcript_columns() | columns
        self.media = list_media_blobs(transcript)
        # Rows stay lazy for a new transcript: they are as large as the source, and are derived beside the indexing.
        numbered: dict[type[TranscriptRow], Iterable[Row]] = {
            SearchDocument: (
                {"id": number, "text": text}
                for number, text in enumerate(iter_document_texts(transcript), offsets.block)
            ),
            Block: builder.layout.iter_block_rows(),
            Message: builder.layout.iter_message_rows(),
            Turn: builder.layout.iter_turn_rows(),
            Exchange: list(builder.iter_exchange_rows()),
        }
        starts = {Message: offsets.message, Turn: offsets.turn, Exchange: offsets.exchange}
        self.numbered = {
            model: TableChanges(rows)
            if self.is_new
            else _compare_numbered_rows(model, row, iter(rows), starts.get(model, offsets.block))
            for model, rows in numbered.items()
        }
        self.related: dict[type[models.Model], list[Row]] = {
            Finding: list(builder.iter_finding_rows()),
            ToolUse: list(builder.totals.tool_uses.values()),
            FailedCall: list(builder.iter_failed_call_rows()),
            Reference: list(builder.iter_reference_rows()),
        }

    @property
    def may_move_blocks(self) -> bool:
        """Whether the text at any stored position changes."""
        return bool(self.numbered[SearchDocument].deleted_ranges)


def list_media_blobs(transcript: content.Transcript) -> list[Blob]:
    blobs = (part.blob for part in walk_blocks(transcript.blocks) if type(part) is Media and part.blob)
    return list({blob.digest: blob for blob in blobs}.values())


def _compare_numbered_rows(
    model: type[TranscriptRow], transcript: Transcript, rows: Iterator[Row], start: int
) -> TableChanges:
    if (first_row := next(rows, None)) is None:
        return TableChanges([], [(start, ROWS_PER_TRANSCRIPT - 1)])
    columns = [column for column in first_row if column != "id"]
    keys = transcript.get_row_key(start), transcript.get_row_key(ROWS_PER_TRANSCRIPT)
    changed_rows, deleted_numbers = [], []
    pairs = zip_longest(chain([first_row], rows), bulk.iter_rows(model, columns, *keys))
    for number, (row, stored) in enumerate(pairs, start):
        if row and stored and _is_unchanged(row, columns, stored[1:]):
            continue
        changed_rows += [row] if row else []
        deleted_numbers += [number] if stored else []
    return TableChanges(changed_rows, find_runs(deleted_numbers))


def _is_unchanged(row: Row, columns: list[str], stored: tuple[object, ...]) -> bool:
    return tuple(map(row.__getitem__, columns)) == stored or all(
        row[column] == value or (column in _JSON_COLUMNS and _parse_json(row[column]) == _parse_json(value))
        for column, value in zip(columns, stored, strict=True)
    )


def _parse_json(value: object) -> object:
    return json.loads(value) if isinstance(value, str) else value
