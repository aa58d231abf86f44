"""Detects the secrets in a column whose header names them: CSV, TSV, Markdown, SQL and aligned command output."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from transcripts.redaction.credentials import classify_name, is_secret_like, iter_named_secrets
from transcripts.redaction.matchers import RuleResult
from transcripts.redaction.values import SensitiveValue

_MAX_HEADER_LENGTH = 1024
_HEADER_CELL = re.compile(r"(?:[A-Za-z_#][\w.#/-]*+(?: [\w()]++){0,3})?")
_LINE = re.compile(r"\n([^\n]*+)")
_RULER = re.compile(r"[-+=|:─┼├┤ \r]++")
_LINE_NUMBER = re.compile(r"^ *+\d++[\t→]")
_ALIGNMENT = re.compile(r" {2,}+")
_INSERT = re.compile(r"(?i)insert into [^\s(]{1,128}+\s{0,8}\(([^()]{1,1024}+)\)\s{0,16}values")
_SQL_ROW = re.compile(r"[\s,]{0,64}+\(((?:'[^']{0,2048}+'|\([^()]{0,256}+\)|[^()']){1,4096}+)\)")
_SQL_CELL = re.compile(r"(?:'[^']*+'|\([^()]*+\)|[^,])++")


def iter_column_secrets(header: Sequence[object], rows: Sequence[Sequence[object]]) -> Iterator[SensitiveValue]:
    """Yield the secrets in each column of `rows` that `header` names as secret."""
    names = {index: name for index, name in enumerate(header) if type(name) is str and classify_name(name)}
    for row in rows if names else ():
        for index, cell in enumerate(row):
            if index in names and type(cell) is str:
                yield from iter_named_secrets(names[index], cell)


def match_table(text: str, offset: int) -> RuleResult:
    """Return the secrets of the table whose header line has a trigger at `offset`."""
    window_start = max(0, offset - _MAX_HEADER_LENGTH)
    start, end = text.rfind("\n", window_start, offset) + 1, text.find("\n", offset, offset + _MAX_HEADER_LENGTH)
    if end < 0 or start < window_start:
        return offset + _MAX_HEADER_LENGTH // 2 if end < 0 else end, []
    for delimiter in ("|", "│", "\t", ",", ";", "  "):
        header = _split_row(text[start:end], delimiter)
        if len(header) > 1 and all(map(_HEADER_CELL.fullmatch, header)) and any(map(classify_name, header)):
            return _read_rows(text, end, header, delimiter)
    return end, []


def _read_rows(text: str, offset: int, header: list[str], delimiter: str) -> RuleResult:
    # Consecutive lines of a parameter list also have equal cell counts, but end with a comma.
    is_code = delimiter in ",;" and not header[-1]
    secrets: list[SensitiveValue] = []
    for line in islice(_LINE.finditer(text, offset), 0 if is_code else None):
        if not _RULER.fullmatch(line[1]):
            if len(row := _split_row(line[1], delimiter)) != len(header):
                break
            accepts_words = delimiter != "  " and ", " not in line[1]
            secrets += [
                SensitiveValue(secret.kind, secret.value, _get_cell_prefix(line[0], secret.value))
                for secret in iter_column_secrets(header, [row])
                if is_secret_like(secret.value) or (accepts_words and " " not in secret.value)
            ]
        offset = line.end()
    return offset, secrets


def _get_cell_prefix(line: str, value: str) -> str:
    index = line.rfind(value)
    return line[max(0, index - 24) : index]


def _split_row(line: str, delimiter: str) -> list[str]:
    line = _LINE_NUMBER.sub("", line) if delimiter != "\t" else line
    if delimiter == "  ":
        cells = _ALIGNMENT.split(line.strip())
    elif '"' in line and len(line) < csv.field_size_limit():
        cells = next(csv.reader([line.replace("\r", "")], delimiter=delimiter, skipinitialspace=True))
    else:
        cells = line.split(delimiter)
    return [cell.strip(" \r`*") for cell in cells]


def match_insert(text: str, offset: int) -> RuleResult:
    """Return the secrets in the SQL `INSERT` statement at `offset`."""
    if not (statement := _INSERT.match(text, offset)):
        return offset, []
    rows, offset = [], statement.end()
    while row := _SQL_ROW.match(text, offset):
        cells = [cell.strip() for cell in _SQL_CELL.findall(row[1])]
        rows.append([cell.split("'")[1] if "'" in cell else None for cell in cells])
        offset = row.end()
    return offset, list(iter_column_secrets(statement[1].split(","), rows))
