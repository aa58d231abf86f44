"""Parses one file, after decompression, into fragments with their warnings."""

import io
import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import batched

from transcripts.content.log_parts import CheckpointError
from transcripts.content.nesting import MAX_BLOCK_DEPTH, are_blocks_too_deep, is_too_deep
from transcripts.content.types import Json, ParseWarning
from transcripts.formats.base import ParsedFragment, Record
from transcripts.formats.registry import get_max_depth
from transcripts.parsing import captures, envelopes, foreign_formats, unparsed
from transcripts.parsing.decoding import decode_file
from transcripts.parsing.detection import detect_format
from transcripts.parsing.dispatch import RecordDispatcher
from transcripts.parsing.files import NestingTooDeepError, NotATranscriptError, UnreadableFileError
from transcripts.parsing.sharing import MessageSharer

_BATCH_SIZE = 100  # of records or fragments whose depth is measured together, which bounds the memory for that


class FileParser:
    def __init__(self, file_name: str, message_sharer: MessageSharer) -> None:
        self._file_name = file_name
        self._dispatcher = RecordDispatcher(file_name, message_sharer)
        self._warnings: list[ParseWarning] = []

    def decode_records(self, data: bytes) -> list[Record]:
        return decode_file(data, self._warn)

    def parse_fragments(self, records: list[Record], decompress: captures.Decompressor) -> list[ParsedFragment]:
        _validate_nesting(records)
        records = captures.unwrap_captures(records, decompress, self._warn)
        values = [record.value for record in records]
        if not (fragments := self._dispatcher.parse_records(records)):
            raise self._build_no_transcript_error(values)
        _assign_warnings(self._warnings, fragments)
        return complete_fragments(fragments, self._file_name, values)

    def _warn(self, location: str, message: str) -> None:
        self._warnings.append(ParseWarning(self._file_name, location, message))

    def _build_no_transcript_error(self, values: list[Json]) -> NotATranscriptError:
        message = "The file is JSON, but holds no transcript in a format that Turnview reads."
        if self._dispatcher.skipped_request_count == len(values):
            message = f"The file holds no model call among its HTTP requests ({len(values):,} skipped)."
        elif values and (format := detect_format(values[0])) and format.empty_reason:
            message = format.empty_reason
        elif unparsed.contains_messages(values) or foreign_formats.identify_foreign_format(values):
            message += f" {foreign_formats.describe_foreign_format(values)}"
        detail = f" At {self._warnings[0].where}: {self._warnings[0].message}" if self._warnings else ""
        return NotATranscriptError(message + detail)


def complete_fragments(fragments: list[ParsedFragment], file_name: str, values: list[Json]) -> list[ParsedFragment]:
    """Validate the `fragments` of a file whose records are `values`, and warn about what they left unparsed."""
    _validate_block_nesting(fragments)
    unparsed.report_unparsed_records(fragments, file_name, values)
    return fragments


def decode_object_lines(data: bytes, first_line: int) -> Iterator[Record]:
    """Decode a part of a log. Raise `CheckpointError` at a line that needs the recovery of `decode_records`."""
    for number, line in enumerate(io.BytesIO(data), first_line):
        if line.strip(b" \t\r\n"):
            try:
                value = json.loads(line.decode())
            except (ValueError, RecursionError) as error:
                raise CheckpointError(f"Line {number} is not valid JSON.") from error
            if type(value) is not dict or is_too_deep(value):
                raise CheckpointError(f"Line {number} is not an object, or is nested too deeply.")
            yield Record(envelopes.split_combined_exchange(value), f"line {number}")


def _validate_nesting(records: list[Record]) -> None:
    for values in batched((record.value for record in records), _BATCH_SIZE, strict=False):
        if is_too_deep(*values) and any(is_too_deep(value, limit=get_max_depth(value)) for value in values):
            raise NestingTooDeepError


def _validate_block_nesting(fragments: list[ParsedFragment]) -> None:
    for batch in batched(fragments, _BATCH_SIZE, strict=False):
        if are_blocks_too_deep([block for fragment in batch for block in fragment.transcript.blocks]):
            raise UnreadableFileError(
                f"Blocks are nested in one another more deeply than the limit of {MAX_BLOCK_DEPTH} levels."
            )


def _assign_warnings(warnings: list[ParseWarning], fragments: list[ParsedFragment]) -> None:
    """Attach each warning to the last fragment that starts at or before its line."""
    fragments = sorted(fragments, key=lambda fragment: _parse_line_number(fragment.location)) if warnings else []
    starts = [_parse_line_number(fragment.location) for fragment in fragments]
    for warning in warnings:
        start = starts[max(bisect_right(starts, _parse_line_number(warning.where)) - 1, 0)]
        fragments[bisect_left(starts, start)].transcript.warnings.append(warning)


def _parse_line_number(location: str) -> int:
    match = re.match(r"line (\d+)", location)
    return int(match[1]) if match else 0
