"""Chooses how to split a file into records, by how the file starts."""

import json
import re

from transcripts.content.serialization.values import Warn
from transcripts.formats.base import Record
from transcripts.formats.registry import FORMATS
from transcripts.parsing import curl, literals, text_logs
from transcripts.parsing.files import NestingTooDeepError, NotATranscriptError
from transcripts.parsing.records import decode_records, has_json_prefix

_CASSETTE_START = re.compile(r"^(?:(?:http_)?interactions:\s++- |requests:\s++- (?:!!python|body:))", re.MULTILINE)
_FENCED_TEXT = re.compile(r"\A(\s*+)```\w*+|```\s*+\Z")
_PREFIX_BYTES = 4096


def has_transcript_prefix(data: bytes) -> bool:
    """Whether `data` starts like JSON, an event stream or a cassette."""
    return has_json_prefix(data) or bool(_CASSETTE_START.search(_decode_text(data[:_PREFIX_BYTES])))


def decode_file(data: bytes, warn: Warn) -> list[Record]:
    prefix = _strip_fence(_decode_text(data[:_PREFIX_BYTES]))
    try:
        if literals.is_python_literal(prefix):
            return literals.parse_python_literals(_strip_fence(_decode_text(data)))
        literals.reject_printed_objects(prefix)
        if has_json_prefix(prefix.encode(errors="replace")) and not _has_control_bytes(prefix):
            return decode_records(data, warn)
        return _decode_binary(data) or _decode_other_text(data, prefix, warn) or decode_records(data, warn)
    except RecursionError:
        raise NestingTooDeepError from None


def _decode_text(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), "replace")


def _strip_fence(text: str) -> str:
    return _FENCED_TEXT.sub(r"\1", text) if text.lstrip().startswith("```") else text


def _has_control_bytes(prefix: str) -> bool:
    """A protobuf message can start with a newline and a brace."""
    return "\x12" in prefix


def _decode_binary(data: bytes) -> list[Record]:
    return next(filter(None, (format.decode_binary(data) for format in FORMATS if format.decode_binary)), [])


def _decode_other_text(data: bytes, prefix: str, warn: Warn) -> list[Record]:
    if curl.is_curl_command(prefix):
        return curl.parse_curl_commands(_strip_fence(_decode_text(data)), warn)
    if _CASSETTE_START.search(prefix):
        from transcripts.parsing.cassettes import load_cassette

        return [Record(load_cassette(_decode_text(data)))]
    if not text_logs.is_text_log(prefix):
        return []
    if records := text_logs.extract_records(_decode_text(data), warn):
        return records
    raise NotATranscriptError(
        "The file is a text log in which no line has a complete JSON value. "
        "Log each request and response with json.dumps() or JSON.stringify()."
    )
