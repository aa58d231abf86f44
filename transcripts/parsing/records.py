"""Splits a file into JSON values: one document, JSON Lines, concatenated values, or server-sent events."""

import codecs
import io
import json
import re
from contextlib import suppress

import msgspec

from transcripts.content.nesting import is_too_deep
from transcripts.content.serialization.values import Warn
from transcripts.content.types import Json
from transcripts.formats.base import Record
from transcripts.parsing.files import NestingTooDeepError, NotATranscriptError, UnreadableFileError
from transcripts.parsing.sharing import JsonSharer

_NOT_SPACE = re.compile(r"[^ \t\r\n\ufeff]")  # files that were concatenated keep their byte order marks
_JSON_START = re.compile(r"""\s*+(?:\{\s*+(?:["'}]|\w+\s*:|\Z)|\[\s*+(?:["{\[\]]|\Z))""")
_EVENT_STREAM_START = re.compile(r"\s*+(?:(?:event|id|retry)?:.*\n\s*+){0,20}data:")
_FENCE_START = re.compile(r"\s*+```")
_EVENT_SYNTAX = re.compile(r"\n(?:data: ?(?:\[DONE\])?|(?:event|id|retry)?:.*)")
_FENCE = re.compile(r"^[ \t]*+`{3,}+\w*+|(?<!`)`{3,}+\s*+\Z", re.MULTILINE)
_TWO_LINES = re.compile(r"\s*+(.*)\s*+(.*)")
_INDENT = re.compile(r"[ \t]{0,80}")
_MIN_STREAMED_BYTES = 4 * 2**20
_DECODER = json.JSONDecoder()
_MAX_INTEGER_DIGITS = 4300  # Python rejects more digits, since converting them takes quadratic time


def has_json_prefix(data: bytes) -> bool:
    """Whether `data` starts like JSON or an event stream."""
    return _has_record_prefix(data[:4096].decode(json.detect_encoding(data), "replace"))


def decode_records(data: bytes, warn: Warn) -> list[Record]:
    # Fast path for the usual file, one valid document: half the time, and no decoded copy of the text.
    with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        if type(document := msgspec.json.decode(data)) is not str:
            return [Record(document)]
    if len(data) >= _MIN_STREAMED_BYTES and (records := _decode_lines(data, warn)):
        return records
    if records := _decode_valid_lines(data):
        return records
    encoding = json.detect_encoding(data)
    try:
        # An incremental decoder drops the partial character at the end of a log that is still being written.
        return split_records(codecs.getincrementaldecoder(encoding)("surrogatepass").decode(data), warn)
    except UnicodeDecodeError as error:
        if not has_json_prefix(data):
            raise NotATranscriptError("The file is not a transcript: it is not JSON, or even UTF-8 text.") from error
        line, invalid = data.count(b"\n", 0, error.start) + 1, f"is not valid {error.encoding.upper()}"
    with suppress(UnreadableFileError):  # one undecodable line must not reject a whole log
        if (records := split_records(data.decode(encoding, "replace"), warn))[0].location:
            warn(f"line {line}", f"The line {invalid}. Here and below, what cannot be decoded is shown as \ufffd.")
            return records
    raise UnreadableFileError(f"Line {line} {invalid}. Save the file as UTF-8.")


def _decode_valid_lines(data: bytes) -> list[Record]:
    """The fast path for a small log. Return no records unless each of several lines is an object."""
    records = []
    for number, line in enumerate(io.BytesIO(data), 1):
        if (value := _decode_object_line(line)) is None:
            return []
        records.append(Record(value, f"line {number}"))
    return records if len(records) > 1 else []


def _decode_lines(data: bytes, warn: Warn) -> list[Record]:
    """Decode a large log line by line, sharing repeated history. Return no records unless it starts as JSON Lines."""
    scanner, sharer = _RecordScanner(warn), JsonSharer()
    invalid_lines: list[bytes] = []
    number = 0
    for number, line in enumerate(io.BytesIO(data), 1):
        if (value := _decode_object_line(line)) is None:
            if number == 1:
                return []
            invalid_lines.append(line)
            continue
        scanner.scan_lines(invalid_lines, number)
        sharer.share_history(value)
        scanner.records.append(Record(value, f"line {number}"))
    scanner.scan_lines(invalid_lines, number + 1)
    return scanner.records


def _decode_object_line(line: bytes) -> Json:
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode(line) if line.startswith(b"{") else None
    return None


def split_records(text: str, warn: Warn) -> list[Record]:
    """Return the records in `text`. An invalid line is skipped with a warning; an invalid document raises."""
    try:
        return _scan_records(text, warn)
    except RecursionError:
        raise NestingTooDeepError from None


def parse_embedded_values(text: str, warn: Warn) -> list[Json]:
    """Return the values in a body that was logged as a string, or an empty list if it is not JSON or a stream."""
    with suppress(UnreadableFileError, RecursionError):
        values = [record.value for record in split_records(text, warn)] if _has_record_prefix(text) else []
        return [] if is_too_deep(*values) else values
    return []


def is_event_stream(text: str) -> bool:
    return bool(_EVENT_STREAM_START.match(text))


def _has_record_prefix(text: str) -> bool:
    return bool(_JSON_START.match(text) or _EVENT_STREAM_START.match(text))


def _scan_records(text: str, warn: Warn) -> list[Record]:
    # Remove code fences and event stream syntax, preserving line numbers.
    if _FENCE_START.match(text):
        text = _FENCE.sub("", text)
    if is_stream := bool(_EVENT_STREAM_START.match(text)):
        text = _EVENT_SYNTAX.sub("\n", f"\n{text}")[1:]
    scanner = _RecordScanner(warn)
    records = scanner.records
    if failure := scanner.scan_values(text, 1):
        if not is_stream and _is_one_document(text, failure, len(records)):
            raise _build_syntax_error(text, failure)
        scanner.recover_records(text, failure)
        if not records:
            raise _build_syntax_error(text, failure)
    elif not records:
        raise NotATranscriptError("The file is empty.")
    elif len(records) == 1:
        value = records[0].value
        return _scan_records(value, warn) if type(value) is str and _has_record_prefix(value) else [Record(value)]
    for record in records:
        if type(record.value) is str:
            record.value = _decode_json_string(record.value)
    return records


def _decode_json_string(text: str) -> Json:
    """Decode a double-encoded line. Return `text` unchanged if it is not JSON."""
    with suppress(ValueError):
        return json.loads(text)
    return text


class _SyntaxFailure:
    """An invalid JSON value: its start offset, its line number and the decoder's error."""

    def __init__(self, start: int, line: int, error: json.JSONDecodeError) -> None:
        self.start, self.line, self.error = start, line, error
        self.cause = error.msg.removesuffix(" at").removesuffix(" starting")


class _RecordScanner:
    def __init__(self, warn: Warn) -> None:
        self.records: list[Record] = []
        self.warn = warn

    def scan_values(self, text: str, line: int) -> _SyntaxFailure | None:
        """Append values to `records` until one is invalid, and return that failure."""
        start = end = 0
        while match := _NOT_SPACE.search(text, end):
            line += text.count("\n", start, start := match.start())
            try:
                value, end = self._parse_value(text, start, line)
            except json.JSONDecodeError as error:
                return _SyntaxFailure(start, line, error)
            self.records.append(Record(value, f"line {line}"))
        return None

    def scan_lines(self, lines: list[bytes], next_line: int) -> None:
        """Append the values in `lines`, which precede the line number `next_line`, and clear the list."""
        if not lines:
            return
        text, line = b"".join(lines).decode(errors="replace"), next_line - len(lines)
        if "\ufffd" in text:
            self.warn(f"line {line}", "From this line on, what is not valid UTF-8 is shown as \ufffd.")
        if failure := self.scan_values(text, line):
            self.recover_records(text, failure)
        lines.clear()

    def recover_records(self, text: str, failure: _SyntaxFailure) -> None:
        """Resume after `failure` at each line that opens a value and is indented no deeper than the failed line."""
        indent = _INDENT.match(text, text.rfind("\n", 0, failure.start) + 1)
        value_start = re.compile(rf"\n(?=[ \t]{{0,{len(indent[0]) if indent else 0}}}[{{\[])")
        line = failure.line
        # Parse each segment separately, since `JSONDecodeError` counts the lines of all preceding text.
        for segment in value_start.split(text[failure.start :]):
            if segment_failure := self.scan_values(segment, line):
                last_line = line + segment.rstrip().count("\n")
                extent = "the line" if last_line <= segment_failure.line else f"line {last_line}"
                message = f"Torn or invalid JSON is left out, up to the end of {extent} ({segment_failure.cause})."
                self.warn(f"line {segment_failure.line}", message)
            line += segment.count("\n") + 1

    def _parse_value(self, text: str, start: int, line: int) -> tuple[Json, int]:
        try:
            return _DECODER.raw_decode(text, start)
        except json.JSONDecodeError:
            raise
        except ValueError:
            parsed = json.JSONDecoder(parse_int=_parse_integer).raw_decode(text, start)
            self.warn(f"line {line}", f"An integer of more than {_MAX_INTEGER_DIGITS:,} digits is kept as a string.")
            return parsed


def _parse_integer(digits: str) -> int | str:
    try:
        return int(digits)
    except ValueError:
        return digits


def _is_one_document(text: str, failure: _SyntaxFailure, value_count: int) -> bool:
    """Whether `failure` is inside a single document, whose inner lines must not be parsed as records."""
    if value_count > 1 or (value_count == 1 and text[failure.start] in "{["):
        return False
    lines = _TWO_LINES.match(text)
    first, second = (lines[1].rstrip(), lines[2]) if lines else ("", "")
    if type(_decode_json_string(first)) in (dict, list):
        return False
    return first.startswith("[{") or first.endswith(("[", "{", ",")) or type(_decode_json_string(second)) is not dict


def _build_syntax_error(text: str, failure: _SyntaxFailure) -> UnreadableFileError:
    location = f"line {failure.error.lineno}, column {failure.error.colno}"
    is_json = _JSON_START.match(text)
    if not is_json:
        message = f"The file is not a transcript: it is not JSON, JSON Lines or a stream of events ({location})."
    elif failure.start > len(text) - len(text.lstrip()) and failure.error.pos == failure.start:
        message = f"The JSON is not valid at {location}: more follows the end of the document."
    else:
        message = f"The JSON is not valid at {location}: {failure.cause}."
    return UnreadableFileError(message) if is_json else NotATranscriptError(message)
