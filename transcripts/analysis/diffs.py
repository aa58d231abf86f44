"""Diffs of two texts by line, and of changed lines by word, with bounded output size."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from transcripts.analysis.subsequences import iter_common_indexes

CONTEXT_LINES = 3
MAX_DIFF_LINES = 400
MAX_LINE_LENGTH = 600
MAX_COMPARED_LINES = 50_000
MAX_COMPARED_WORDS = 20_000
_CONTEXT_LENGTH = 80  # characters kept on each side of a change in a long line
_MAX_CHANGED_LINE_LENGTH = 4 * MAX_LINE_LENGTH
# In scripts that put no space between words, each character is a word.
_WORD = re.compile(r"[^\W\u0e00-\U000323af]{1,40}|\s+|.", re.DOTALL)


class DiffLine(Struct, gc=False):
    op: Literal["same", "removed", "added", "folded"]
    text: str  # for `folded`, a summary of the omitted lines: `12 unchanged lines`
    a: int | None = None  # 1-based line number in the old text
    b: int | None = None  # 1-based line number in the new text
    parts: list[str] = []  # `text` split into unchanged and changed words, alternately; empty if none are marked


def diff_lines(old: str, new: str) -> list[DiffLine]:
    """Return the changed lines with `CONTEXT_LINES` around them, or an empty list if the texts are equal."""
    if old == new:
        return []
    old_lines, new_lines = (text.split("\n") if text else [] for text in (old, new))
    lines = list(islice(_iter_diff_lines(old_lines, new_lines), MAX_DIFF_LINES + 1))
    if len(lines) > MAX_DIFF_LINES:
        lines[-1] = DiffLine("folded", "The rest is not shown")
    return lines


def _iter_diff_lines(a: list[str], b: list[str]) -> Iterator[DiffLine]:
    i = j = 0
    for x, y, length in _iter_matching_ranges(a, b):
        if x > i or y > j:
            yield from _iter_changed_lines(a, b, range(i, x), range(j, y))
        head = CONTEXT_LINES if x or y else 0
        tail = CONTEXT_LINES if x + length < len(a) or y + length < len(b) else 0
        hidden_count = length - head - tail
        offsets = chain(range(head), [None], range(length - tail, length)) if hidden_count > 1 else range(length)
        for offset in offsets:
            if offset is None:
                yield DiffLine("folded", f"{hidden_count:,} unchanged lines")
            else:
                yield DiffLine("same", _truncate_line(a[x + offset]), x + offset + 1, y + offset + 1)
        i, j = x + length, y + length


def _iter_matching_ranges(a: list[str], b: list[str]) -> Iterator[tuple[int, int, int]]:
    """Yield (start in `a`, start in `b`, length) for each common range. The last range reaches the end of both."""
    start = count_common_prefix(a, b)
    end = count_common_prefix(a[start:][::-1], b[start:][::-1])
    matches = iter_common_indexes(*(lines[start : len(lines) - end][:MAX_COMPARED_LINES] for lines in (a, b)))
    x, y, length = 0, 0, start
    for i, j in matches:
        if (start + i, start + j) != (x + length, y + length):
            yield x, y, length
            x, y, length = start + i, start + j, 0
        length += 1
    yield x, y, length
    yield len(a) - end, len(b) - end, end


def count_common_prefix(a: Sequence[str], b: Sequence[str]) -> int:
    return next((n for n, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), min(len(a), len(b)))


def _iter_changed_lines(a: list[str], b: list[str], removed: range, added: range) -> Iterator[DiffLine]:
    # Split the line limit so that both removals and additions are shown.
    limit = MAX_DIFF_LINES // 2 - 2 * CONTEXT_LINES if removed and added else MAX_DIFF_LINES
    pairs = [diff_words(a[i], b[j]) for i, j in zip(removed[:limit], added[:limit], strict=False)]
    for n, i in enumerate(removed[:limit]):
        line = pairs[n][0] if n < len(pairs) else DiffLine("removed", _truncate_line(a[i]))
        yield replace(line, a=i + 1)
    if len(removed) > limit:
        yield DiffLine("folded", f"{len(removed) - limit:,} more removed")
    for n, j in enumerate(added[:limit]):
        line = pairs[n][1] if n < len(pairs) else DiffLine("added", _truncate_line(b[j]))
        yield replace(line, b=j + 1)
    if len(added) > limit:
        yield DiffLine("folded", f"{len(added) - limit:,} more added")


def _truncate_line(line: str) -> str:
    return line if len(line) <= MAX_LINE_LENGTH else f"{line[:MAX_LINE_LENGTH]}…"


def diff_words(old: str, new: str) -> tuple[DiffLine, DiffLine]:
    """Return `old` and `new` with their changed words marked. A long line loses what is far from any change."""
    a, b = _WORD.findall(old), _WORD.findall(new)
    start = count_common_prefix(a, b)
    common = list(iter_common_indexes(*(words[start : start + MAX_COMPARED_WORDS] for words in (a, b))))
    if not start and not any(a[i].isalnum() for i, _ in common):
        return DiffLine("removed", _truncate_line(old)), DiffLine("added", _truncate_line(new))
    old_parts = _split_at_changes(a, start, {start + i for i, _ in common})
    new_parts = _split_at_changes(b, start, {start + j for _, j in common})
    return DiffLine("removed", "".join(old_parts), parts=old_parts), DiffLine(
        "added", "".join(new_parts), parts=new_parts
    )


def _split_at_changes(words: list[str], start: int, unchanged: set[int]) -> list[str]:
    parts = [""]
    compared = range(min(len(words), start + MAX_COMPARED_WORDS))
    for is_unchanged, indexes in groupby(compared, lambda index: index < start or index in unchanged):
        text = "".join([words[index] for index in indexes])
        if is_unchanged:
            parts[-1] = text
        elif len(parts) > 1 and parts[-1].isspace():  # one mark covers adjacent changed words
            parts[-2:] = parts[-2] + parts[-1] + text, ""
        else:
            parts += text, ""
    parts[-1] += "…" * (len(compared) < len(words))
    return parts if sum(map(len, parts)) <= MAX_LINE_LENGTH else list(_iter_shortened_parts(parts))


def _iter_shortened_parts(parts: list[str]) -> Iterator[str]:
    length = 0
    for index, part in enumerate(parts):
        if index % 2 == 0 and length > _MAX_CHANGED_LINE_LENGTH:
            yield " … (the rest is not shown)"
            return
        kept_length = MAX_LINE_LENGTH // 2 if index % 2 else _CONTEXT_LENGTH
        text = f"{part[:kept_length]} … {part[-kept_length:]}" if len(part) > 3 * kept_length else part
        length += len(text)
        yield text
