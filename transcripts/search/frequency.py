"""Estimates how common a query's words are, from the statistics of PostgreSQL's planner."""

import json

from django.db import connection
from django.db.models import QuerySet

from transcripts.models import SearchIndexEntry
from transcripts.search.index import find_entries
from transcripts.search.query import WordQuery

# From this ratio of all blocks, probing each transcript is faster than collecting all matches.
_MIN_COMMON_RATIO = 0.1
# Far above this count, the planner does not hash the matches, and scans them once for each transcript.
_MAX_UNCOMMON_COUNT = 100_000


def has_common_words(query: WordQuery) -> bool:
    """Return whether many blocks are estimated to contain all words of `query`. Always False on SQLite."""
    if connection.vendor != "postgresql" or not query.phrases:
        return False
    words = WordQuery([[word] for phrase in query.phrases for word in phrase])
    entry_count = _estimate_row_count(SearchIndexEntry.objects.all())
    return _estimate_row_count(find_entries(words)) >= min(entry_count * _MIN_COMMON_RATIO, _MAX_UNCOMMON_COUNT)


def _estimate_row_count(entries: QuerySet[SearchIndexEntry]) -> int:
    return int(json.loads(entries.explain(format="json"))[0]["Plan"]["Plan Rows"])
