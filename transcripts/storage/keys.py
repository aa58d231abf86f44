"""Row keys: the primary key of a `TranscriptRow` is `transcript_key * ROWS_PER_TRANSCRIPT + number`."""

from collections.abc import Iterable

from django.db.models import BigIntegerField, Expression, ExpressionWrapper, F

ROWS_PER_TRANSCRIPT = 2**32
MAX_ROW_KEY = 2**63 - 1


def build_row_key(transcript_key: int, number: int = 0) -> int:
    """Clamp `number` to the transcript's range, so that it never addresses another transcript's rows."""
    return transcript_key * ROWS_PER_TRANSCRIPT + min(max(number, 0), ROWS_PER_TRANSCRIPT - 1)


def get_transcript_key(row_key: int) -> int:
    return row_key // ROWS_PER_TRANSCRIPT


def get_row_number(row_key: int) -> int:
    return row_key % ROWS_PER_TRANSCRIPT


def build_transcript_key_expression(row_key: F) -> Expression:
    return ExpressionWrapper(row_key / ROWS_PER_TRANSCRIPT, BigIntegerField())


def get_key_ranges(transcript_keys: Iterable[int]) -> list[tuple[int, int]]:
    """Return the first and last row key of each run of consecutive `transcript_keys`."""
    return [(build_row_key(first), build_row_key(last + 1) - 1) for first, last in find_runs(transcript_keys)]


def find_runs(numbers: Iterable[int]) -> list[tuple[int, int]]:
    """Return the first and last of each run of consecutive `numbers`."""
    runs: list[tuple[int, int]] = []
    for number in sorted(numbers):
        first = runs.pop()[0] if runs and runs[-1][1] == number - 1 else number
        runs.append((first, number))
    return runs
