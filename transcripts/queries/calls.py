"""Tool calls across a set of transcripts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import batched
from operator import or_

from django.db.models import OuterRef, Q, QuerySet, Subquery

from transcripts.models import Block, FailedCall, ToolUse, Transcript
from transcripts.storage import keys

_TRANSCRIPTS_PER_QUERY = 50


@dataclass(frozen=True)
class CallFilter:
    name: str | None = None
    status: str | None = None
    pattern: str | None = None  # the masked message of a failed call


def iter_call_keys(transcripts: QuerySet[Transcript], call_filter: CallFilter, after_key: int = 0) -> Iterator[int]:
    """Yield the block keys of matching calls: the latest import first, and in order within a transcript.

    The list resumes after `after_key` unless that is 0.
    """
    last_key = keys.get_transcript_key(after_key)
    candidates = _filter_candidates(transcripts.filter(pk__lte=last_key) if after_key else transcripts, call_filter)
    for batch in batched(candidates.order_by("-pk").values_list("pk", flat=True), _TRANSCRIPTS_PER_QUERY, strict=False):
        call_keys = _find_call_keys(batch, call_filter)
        remaining = (key for key in call_keys if key > after_key or keys.get_transcript_key(key) != last_key)
        yield from sorted(remaining, key=lambda key: (-keys.get_transcript_key(key), key))


def load_calls(block_keys: list[int]) -> list[Block]:
    """Return the blocks in the order of `block_keys`, each annotated with its transcript's `public_id`."""
    transcript = Transcript.objects.filter(pk=keys.build_transcript_key_expression(OuterRef("pk"))).order_by()
    rows = Block.objects.defer("preview").annotate(public_id=Subquery(transcript.values("public_id")))
    blocks = rows.in_bulk(block_keys)
    return [blocks[key] for key in block_keys]


def _filter_candidates(transcripts: QuerySet[Transcript], call_filter: CallFilter) -> QuerySet[Transcript]:
    """Exclude the transcripts that cannot have such a call, without reading their blocks."""
    uses = ToolUse.objects.filter(errors__gte=int(call_filter.status == "error"))
    if call_filter.name is not None:
        return transcripts.filter(pk__in=uses.filter(name=call_filter.name).values("transcript"))
    return transcripts.filter(failure_count__gt=0) if call_filter.status == "error" else transcripts


def _find_call_keys(transcript_keys: tuple[int, ...], call_filter: CallFilter) -> set[int]:
    in_ranges = reduce(or_, (Q(pk__range=key_range) for key_range in keys.get_key_ranges(transcript_keys)))
    columns = {"kind": "toolCall", "name": call_filter.name, "status": call_filter.status}
    calls = Block.objects.filter(in_ranges, **{name: value for name, value in columns.items() if value is not None})
    call_keys = set(calls.order_by().values_list("pk", flat=True))
    if call_filter.pattern is None:
        return call_keys
    failed = FailedCall.objects.filter(transcript__in=transcript_keys, pattern=call_filter.pattern)
    return call_keys & {keys.build_row_key(*location) for location in failed.values_list("transcript", "position")}
