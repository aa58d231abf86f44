"""Tells which part of a file is complete, while another program may still be writing it."""

from pathlib import Path

import msgspec

_LOG_SUFFIXES = (".jsonl", ".ndjson", ".log")


def is_json(data: bytes) -> bool:
    try:
        msgspec.json.decode(data, type=msgspec.Raw)
    except ValueError, RecursionError:
        return False
    return True


def is_line_log(path: Path, data: bytes) -> bool:
    """Return whether the file has one record per line, by its suffix or else by its first line."""
    return path.suffix.lower() in _LOG_SUFFIXES or _is_json_object(data[: data.find(b"\n") + 1])


def trim_incomplete_line(data: bytes) -> bytes:
    """Remove an unterminated last line, unless it is a JSON object: some loggers write the newline before a record."""
    end = data.rfind(b"\n") + 1
    return data if _is_json_object(data[end:]) else data[:end]


def _is_json_object(line: bytes) -> bool:
    return line.rstrip().endswith(b"}") and is_json(line)
