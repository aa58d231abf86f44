"""Reads a transcript's exchanges: their rows, the changes between requests, and repairs."""

from collections.abc import Iterable
from copy import replace
from typing import NamedTuple

from django.db.models import QuerySet

from transcripts.analysis.repair import Repair, repair_request
from transcripts.content.exchanges import Exchange
from transcripts.content.patches import Patch, compute_patch
from transcripts.content.types import Json
from transcripts.models import Exchange as ExchangeRow
from transcripts.models import Finding, Transcript
from transcripts.storage.exchanges import iter_exchanges
from transcripts.storage.keys import ROWS_PER_TRANSCRIPT, get_row_number
from transcripts.storage.loader import load_exchange

# The checks whose findings a repair can resolve.
REPAIRABLE_CHECKS = frozenset(
    {"bad-arguments", "bad-order", "damaged-signature", "duplicate-id", "empty-content", "extra-result", "invalid-id"}
    | {"missing-signature", "result-mismatch", "result-shape", "split-batch", "unanswered-call", "unpaired-reasoning"}
)


class RequestChanges(NamedTuple):
    previous_index: int
    previous_request: Json
    patch: Patch


def list_exchange_rows(
    transcript: Transcript, start: int = 0, stop: int = ROWS_PER_TRANSCRIPT
) -> QuerySet[ExchangeRow]:
    """Return the rows from index `start` up to `stop`, without their bodies."""
    return ExchangeRow.objects.for_transcript(transcript, start, stop).defer("request", "response")


def list_exchanges_at(transcript: Transcript, positions: Iterable[int]) -> list[ExchangeRow]:
    """Return the rows of the responses that start at one of `positions`."""
    rows = list_exchange_rows(transcript).filter(position__in=list(positions))
    # With ORDER BY, SQLite scans the primary key instead of using the index on `position`.
    return sorted(rows.order_by(), key=lambda row: row.pk)


def find_request_changes(transcript: Transcript, index: int, request: Json) -> RequestChanges | None:
    """Compare `request`, of exchange `index`, with the last recorded one before it. Return None if one is missing."""
    if request is None:
        return None
    key = list_exchange_rows(transcript, 0, index).exclude(request="").values_list("pk", flat=True).last()
    if key is None or not (previous := load_exchange(transcript, get_row_number(key))):
        return None
    return RequestChanges(get_row_number(key), previous.request, compute_patch(previous.request, request))


def repair_stored_request(transcript: Transcript, index: int, exchange: Exchange) -> Repair:
    """Repair `exchange`, which is at `index`. Raise `UnrepairableRequestError` if it has no supported request."""
    earlier = [replace(item, request=None) for item in iter_exchanges(transcript, 0, index)] if index else []
    return repair_request([*earlier, exchange], index, transcript.model or None)


def find_repairable_exchange(transcript: Transcript, finding: Finding) -> int | None:
    """Return the index of the first unaccepted request that sent the block of `finding`, if a repair may resolve it."""
    requests: list[list[int]] = transcript.summary.get("unaccepted", [])
    if not requests or finding.check_name not in REPAIRABLE_CHECKS:
        return None
    if finding.position is None:
        return requests[-1][0]
    return next((index for index, block_count in requests if finding.position < block_count), None)
