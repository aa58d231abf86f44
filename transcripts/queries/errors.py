"""Failed calls, grouped by tool and masked message."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import BigIntegerField, Count, ExpressionWrapper, F, Max, QuerySet

from transcripts.models import Block, FailedCall, Transcript
from transcripts.storage import keys

_BLOCK_KEY = ExpressionWrapper(F("transcript") * keys.ROWS_PER_TRANSCRIPT + F("position"), BigIntegerField())


@dataclass(frozen=True)
class CallLocation:
    transcript_key: int
    transcript: str  # the public id
    position: int
    message: str  # the start of the result, unmasked


@dataclass(frozen=True)
class ErrorGroup:
    tool: str
    pattern: str
    calls: int
    transcripts: int
    example: CallLocation  # the last such call of the latest import


def find_failed_calls(
    transcripts: QuerySet[Transcript], tool: str | None = None, pattern: str | None = None
) -> QuerySet[FailedCall]:
    columns = {name: value for name, value in (("tool", tool), ("pattern", pattern)) if value is not None}
    return FailedCall.objects.filter(transcript__in=transcripts.order_by().values("pk"), **columns)


def get_error_groups(calls: QuerySet[FailedCall]) -> QuerySet[Any]:
    """Return a row per tool and pattern, the most calls first. Slice it, and pass the page to `load_error_groups`."""
    groups = calls.values("pattern", "tool").annotate(
        calls=Count("*"), transcripts=Count("transcript", distinct=True), example_key=Max(_BLOCK_KEY)
    )
    return groups.order_by("-calls", "tool", "pattern")


def load_error_groups(page: Iterable[dict[str, Any]]) -> list[ErrorGroup]:
    rows = list(page)
    examples = _load_locations([row["example_key"] for row in rows])
    return [
        ErrorGroup(row["tool"], row["pattern"], row["calls"], row["transcripts"], example)
        for row, example in zip(rows, examples, strict=True)
    ]


def _load_locations(block_keys: list[int]) -> list[CallLocation]:
    messages = dict(Block.objects.filter(pk__in=block_keys).values_list("pk", "outcome"))
    transcript_keys = [keys.get_transcript_key(key) for key in block_keys]
    public_ids = dict(Transcript.objects.filter(pk__in=transcript_keys).values_list("pk", "public_id"))
    return [
        CallLocation(transcript_key, public_ids[transcript_key], keys.get_row_number(key), messages[key])
        for key, transcript_key in zip(block_keys, transcript_keys, strict=True)
    ]
