"""Finds the JSON in an application's log, in which each line starts with a time, a level or a label."""

import json
import re

from transcripts.content.serialization.values import Warn
from transcripts.formats.base import Record
from transcripts.parsing.files import UnreadableFileError
from transcripts.parsing.literals import parse_python_literals

_COLOR_CODE = re.compile(r"\x1b\[[0-9;]*+m")
_PREFIX = r"""
    [ ]{0,2}\[?(?:\d{4}[-/]\d\d[-/]\d\d|\d\d:\d\d:\d\d|[A-Z][a-z]{2}[ ]{1,2}\d\d?[ ]\d\d:\d\d
    |(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR)\b|(?:[\w.-]{1,60}+[ ]++\|[ ]))"""
_LOG_LINE = re.compile(rf"^{_PREFIX}", re.MULTILINE | re.VERBOSE)
_LABELED_VALUE = re.compile(r"\s*+(?!data:)\[?[A-Za-z][\w .\]-]{0,60}+:?\s*+(?=\{\s*+\"|\[\s*+\{\s*+\")")
_VALUE_START = re.compile(r"""^[^\n{]{0,500}?((?:\[\s{0,200}+)?\{\s{0,200}+(["']))""", re.MULTILINE)
_SAMPLE_LENGTH = 4096
_DECODER = json.JSONDecoder()


def is_text_log(text: str) -> bool:
    sample = _COLOR_CODE.sub("", text[:_SAMPLE_LENGTH])
    return bool(_LOG_LINE.search(sample) or _LABELED_VALUE.match(sample))


def extract_records(text: str, warn: Warn) -> list[Record]:
    """Return the JSON value or printed dict that starts in each line. A value can span several lines."""
    records, line = [], 1
    for entry in _split_entries(_COLOR_CODE.sub("", text)):
        records += _parse_entry(entry, line, warn)
        line += entry.count("\n")
    return records


def _split_entries(text: str) -> list[str]:
    """Split before each log line, since `JSONDecodeError` counts the lines of all preceding text."""
    starts = [0, *(match.start() for match in _LOG_LINE.finditer(text))]
    return [text[start:end] for start, end in zip(starts, [*starts[1:], len(text)], strict=True)]


def _parse_entry(entry: str, line: int, warn: Warn) -> list[Record]:
    records, start, end = [], 0, 0
    while match := _VALUE_START.search(entry, end):
        line += entry.count("\n", start, start := match.start(1))
        try:
            if match[2] == '"':
                value, end = _DECODER.raw_decode(entry, start)
            else:
                value, end = parse_python_literals(entry[start:])[0].value, len(entry)
        except ValueError, UnreadableFileError:
            warn(f"line {line}", "A value that is cut short, or is neither JSON nor a plain Python dict, is left out.")
            break
        records.append(Record(value, f"line {line}"))
    return records
