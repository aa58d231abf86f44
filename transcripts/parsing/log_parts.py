"""Parses consecutive turns of an agent's log, given only a small state of the turns before them."""

from collections.abc import Hashable
from typing import Any

from msgspec import Struct

from transcripts.content.log_parts import CheckpointError
from transcripts.content.serialization.values import ignore_warning
from transcripts.content.turns import is_turn_start
from transcripts.content.types import ParseWarning, Transcript
from transcripts.formats.base import Format, ParsedFragment, Record
from transcripts.formats.registry import FORMATS
from transcripts.parsing.exchanges import FragmentSource, ParsedExchange
from transcripts.parsing.file_parser import complete_fragments, decode_object_lines
from transcripts.parsing.files import UnreadableFileError
from transcripts.parsing.history import HistoryCache
from transcripts.parsing.pipeline import build_transcript, get_first_words


class LogParser(Struct, frozen=True):
    """Parses the lines that follow the first `line_count` of a log."""

    format: Format
    file_name: str
    line_count: int = 0
    state: Any = None  # the format's own
    first_words: str = ""  # of the first prompt

    def find_last_prompt(self, lines: list[bytes]) -> int:
        """Return the index of the last of `lines` that starts a turn, or 0 if none does."""
        indexes = range(len(lines) - 1, 0, -1)
        return next((index for index in indexes if self._is_prompt(lines[index])), 0)

    def parse_lines(self, lines: list[bytes], *, is_closed: bool) -> tuple[Transcript, set[Hashable], LogParser]:
        """Return the part, the ids that it uses, and the parser for the lines after it if it `is_closed`."""
        assert self.format.parse_part
        records, warnings = self._decode_lines(lines), list[ParseWarning]()
        part = self.format.parse_part(
            records, lambda *warning: warnings.append(ParseWarning(self.file_name, *warning)), self.state, is_closed
        )
        part.transcript.warnings = warnings
        fragment = ParsedFragment(part.transcript, is_self_contained=True)
        self._validate_fragment(fragment)
        exchange = ParsedExchange.from_source(FragmentSource(fragment, 0, self.file_name, 0), HistoryCache())
        transcript = build_transcript([exchange], self.file_name, self.first_words)
        first_words = self.first_words or get_first_words(transcript, "user")
        following = LogParser(self.format, self.file_name, self.line_count + len(lines), part.state, first_words)
        return transcript, part.keys, following

    def _is_prompt(self, line: bytes) -> bool:
        fragments = self.format.parse_records(self._decode_lines([line]), ignore_warning)
        return any(is_turn_start(message, strict=True) for item in fragments for message in item.transcript.messages)

    def _decode_lines(self, lines: list[bytes]) -> list[Record]:
        records = list(decode_object_lines(b"\n".join(lines), self.line_count + 1))
        other_formats = [format for format in FORMATS if format.is_log and format.name != self.format.name]
        if any(format.matches_record(record.value) for format in other_formats for record in records):
            raise CheckpointError("A record has another log format.")
        return records

    def _validate_fragment(self, fragment: ParsedFragment) -> None:
        try:
            complete_fragments([fragment], self.file_name, [])
        except UnreadableFileError as error:
            raise CheckpointError(str(error)) from error
        if fragment.transcript.has_unparsed_records:
            raise CheckpointError("Records that were not understood affect the checks of all turns.")
