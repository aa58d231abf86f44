"""Decodes text and CSV documents."""

import csv
from contextlib import suppress
from io import BytesIO, TextIOWrapper
from itertools import islice

from transcripts.content.text import sanitize_text


def decode_text(data: bytes) -> str:
    return sanitize_text(data.decode("utf-8-sig", "replace"))


def parse_table(data: bytes, max_rows: int) -> list[list[str]]:
    """Parse up to `max_rows` rows, split at the header's most frequent separator. Stop early at an oversized cell."""
    header = data[:4096].partition(b"\n")[0]
    delimiter = max(",;\t", key=lambda separator: header.count(separator.encode()))
    lines = TextIOWrapper(BytesIO(data), "utf-8-sig", "replace", newline="")
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(islice(filter(None, csv.reader(map(sanitize_text, lines), delimiter=delimiter)), max_rows))
    return rows
