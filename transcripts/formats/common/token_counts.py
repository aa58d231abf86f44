"""Builds `Usage` from the counts of a framework that normalizes its providers' usage."""

from transcripts.content.types import Json
from transcripts.content.usage import Usage
from transcripts.formats.common.fields import as_count


def build_usage(
    input: Json, output: Json, *, thought: Json = None, cached: Json = None, written: Json = None, total: Json = None
) -> Usage | None:
    """`input` includes the cache counts, and `output` includes `thought` unless `total` counts it separately.

    Return None if all counts are zero, which frameworks write when a provider reports no usage.
    """
    usage = Usage(as_count(input) or 0, as_count(output) or 0)
    if thought and (count := as_count(thought)):
        usage.thought = count
        if total != usage.total and count <= usage.output:
            usage.output -= count
    if cached or written:
        usage.cached, usage.cache_written = as_count(cached) or 0, as_count(written) or 0
    return usage if usage.total else None


def sum_counts(*values: Json) -> int:
    return sum(as_count(value) or 0 for value in values if value)
