"""Writes CSV with cells escaped so that spreadsheets do not interpret them."""

import csv
import io
import re
from collections.abc import Iterable

from transcripts.content.text import sanitize_text

BYTE_ORDER_MARK = "\ufeff"  # without it, Excel reads UTF-8 as a legacy encoding

# Spreadsheets truncate a cell at 32,767 UTF-16 units, so longer values continue in additional columns.
_CELL_LENGTH = 32_000  # halved for non-ASCII text, where a character may take two units

# A leading apostrophe is escaped too, so that removing one always restores the value.
_FORMULA = re.compile(r"['\t\r\n]|\s*+[=+\-@＝＋－＠]")
_AUTO_CONVERTED = re.compile(
    r"\W*+(?:\d|(?:true|false)\s*$|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\W*+\d)|#",
    re.IGNORECASE,
)


def split_into_cells(text: str) -> list[str]:
    length = _CELL_LENGTH if text.isascii() else _CELL_LENGTH // 2
    return [escape_formula(text[start : start + length]) for start in range(0, len(text) or 1, length)]


def escape_formula(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def escape_identifier(text: str) -> str:
    """Escape formulas, and text that would be converted to a number, date or Boolean: `007`, `1e5`, `MAR1`."""
    return f"'{text}" if _AUTO_CONVERTED.match(text) else escape_formula(text)


def format_row(cells: Iterable[object]) -> str:
    line = io.StringIO()
    # Text is always quoted, so that a semicolon or a tab cannot start a cell where those are the separator.
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(cells)
    return sanitize_text(line.getvalue())
