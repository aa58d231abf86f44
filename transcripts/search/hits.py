"""Finds blocks: by words across the library, or by any substring within one transcript."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery, Value
from django.db.models.functions import Length, Replace
from django.db.models.lookups import IsNull

from transcripts.content.types import ToolResult
from transcripts.models import Block, Note, SearchDocument, Transcript
from transcripts.search.documents import build_search_text
from transcripts.search.frequency import has_common_words
from transcripts.search.index import find_entries
from transcripts.search.message_errors import load_errors_at
from transcripts.search.notes import find_notes
from transcripts.search.query import Snippet, SubstringQuery, WordQuery, build_snippet
from transcripts.storage import bodies, keys

_MAX_UNORDERED_HITS, _MAX_TRANSCRIPT_SET_SIZE = 500, 2000
_TRANSCRIPT_KEY = keys.build_transcript_key_expression(F("pk"))


@dataclass(frozen=True)
class SearchHit:
    transcript: str  # the public id
    position: int
    source: str  # the block's tool name, or else its role
    snippet: Snippet


class LibrarySearch:
    """A search for `text` in `transcripts`, limited to blocks with the values in `columns`, such as `role="user"`.

    A transcript matches by one of its blocks or, if `columns` sets no limit, by its title or a note.
    """

    def __init__(self, transcripts: QuerySet[Transcript], text: str, **columns: str | None) -> None:
        self.transcripts, self.query, self.columns = transcripts, WordQuery.parse(text), columns
        self._title_filter = Q(pk__in=[]) if any(columns.values()) else _build_title_filter(self.query)

    def filter_transcripts(self) -> QuerySet[Transcript]:
        by_note = Q(pk__in={note.transcript_id for note in self.notes})
        return self.transcripts.filter(self._build_block_filter() | by_note | self._title_filter)

    def _build_block_filter(self) -> Q:
        entries = filter_by_block(find_entries(self.query), **self.columns)
        if not has_common_words(self.query):
            return Q(pk__in=entries.values(key=_TRANSCRIPT_KEY).distinct())
        # Stop at each transcript's first match. Unlike EXISTS, the ordering keeps the scan on the primary key.
        first_key = OuterRef("pk") * keys.ROWS_PER_TRANSCRIPT
        own_entries = entries.filter(pk__gte=first_key, pk__lt=first_key + keys.ROWS_PER_TRANSCRIPT)
        return Q(IsNull(Subquery(own_entries.order_by("pk").values("pk")[:1]), False))

    @cached_property
    def notes(self) -> list[Note]:
        """The notes that match."""
        return [] if any(self.columns.values()) else find_notes(self.transcripts, self.query)

    def iter_block_keys(self, before_key: int = 0, limit: int | None = None) -> Iterator[int]:
        """Yield up to `limit` keys of matching blocks in descending order, below `before_key` unless it is 0."""
        rows: QuerySet[Any] = find_entries(self.query)
        rows = rows.filter(pk__lt=min(before_key or keys.MAX_ROW_KEY, keys.MAX_ROW_KEY))
        block_keys = list(rows.values_list("pk", flat=True)[: _MAX_UNORDERED_HITS + 1])
        if len(block_keys) <= _MAX_UNORDERED_HITS:
            rows = SearchDocument.objects.filter(Exists(_filter_by_outer_row(self.transcripts)), pk__in=block_keys)
        else:
            rows = self._filter_by_transcript(rows)
        rows = filter_by_block(rows, **self.columns).order_by("-pk")
        return rows.values_list("pk", flat=True)[:limit].iterator(chunk_size=500)

    def _filter_by_transcript(self, entries: QuerySet[Any]) -> QuerySet[Any]:
        all_keys = self.transcripts.values_list("pk", flat=True)
        sample = list(all_keys.order_by("-pk")[: _MAX_TRANSCRIPT_SET_SIZE + 1])
        if len(sample) > _MAX_TRANSCRIPT_SET_SIZE:
            # Unlike a join, EXISTS lets the database scan the entries in order and stop at the end of the page.
            return entries.filter(Exists(_filter_by_outer_row(self.transcripts)))
        # Most entries may be rejected, and a set membership test is much faster than a table lookup.
        key_range = keys.build_row_key(min(sample, default=0)), keys.build_row_key(max(sample, default=0) + 1)
        entries = entries.alias(key=_TRANSCRIPT_KEY)
        return entries.filter(key__in=all_keys, pk__range=key_range)


def _build_title_filter(query: WordQuery) -> Q:
    """The substring tests come first, because they spare most titles the slower regular expressions."""
    words = [Q(folded_title__contains=max(phrase, key=len)) for phrase in query.phrases]
    phrases = [Q(folded_title__regex=expression) for expression in query.expressions]
    return Q(*words, *phrases) if phrases else Q(pk__in=[])


def _filter_by_outer_row(transcripts: QuerySet[Transcript]) -> QuerySet[Transcript]:
    """Return a subquery for the transcript of the outer row, if it is in `transcripts`."""
    return transcripts.filter(pk=keys.build_transcript_key_expression(OuterRef("pk"))).order_by()


def find_earlier_matches(block: Block, query: WordQuery | SubstringQuery) -> QuerySet[Any]:
    """Return the keys of the blocks that precede `block` in its transcript and match `query`."""
    earlier = Q(pk__gte=keys.build_row_key(keys.get_transcript_key(block.pk)), pk__lt=block.pk)
    if isinstance(query, SubstringQuery):
        return SearchDocument.objects.filter(earlier, text__contains=query.normalized_text).values("pk")
    return find_entries(query).filter(earlier).values("pk")


def search_transcript(transcript: Transcript, query: SubstringQuery) -> QuerySet[Any]:
    """Return the documents of `transcript` that contain `query`, in order. A document has the key of its block."""
    documents = SearchDocument.objects.for_transcript(transcript).only("pk")
    return documents.filter(text__contains=query.normalized_text) if query.normalized_text else documents.none()


def count_matches(transcript: Transcript, query: SubstringQuery) -> dict[int, int]:
    """Map the position of each block that contains `query` to its number of matches."""
    matched_length = Length("text") - Length(Replace("text", Value(query.normalized_text)))
    rows = search_transcript(transcript, query).values_list("pk", matched_length)
    return {keys.get_row_number(key): length // len(query.normalized_text) for key, length in rows}


def load_search_text(transcript: Transcript, row: Block) -> str:
    """Return the text of the search document of `row`, before normalization."""
    block = row.content
    lines = [block.call_id] if type(block) is ToolResult and block.call_id and "call" not in row.links else []
    lines += (build_search_text(block), *load_errors_at(transcript, row.position))
    return "\n".join([*lines, transcript.overview["error"]] if row.position == 0 else lines).rstrip("\n")


def filter_by_block(rows: QuerySet[Any], **columns: str | None) -> QuerySet[Any]:
    """Keep the `rows` whose block has the values in `columns`. Empty values are ignored."""
    conditions = {column: value for column, value in columns.items() if value}
    return rows.filter(Exists(Block.objects.filter(pk=OuterRef("pk"), **conditions))) if conditions else rows


def load_hits(block_keys: list[int], pattern: re.Pattern[str]) -> list[SearchHit]:
    """Return a hit for each of `block_keys`, in that order, with a snippet around the first match of `pattern`."""
    public_ids = Subquery(_filter_by_outer_row(Transcript.objects.all()).values("public_id"))
    rows = Block.objects.filter(pk__in=block_keys).values_list("pk", public_ids, "name", "role", "body", "blobs")
    hits = {}
    for key, public_id, name, role, body, blobs in rows:
        snippet = build_snippet(build_search_text(bodies.decode_block(body, blobs)), pattern)
        if not snippet.match:  # the match is in a response's error, or in the id of a result with no call
            transcript = Transcript.objects.defer("header").get(public_id=public_id)
            snippet = build_snippet(load_search_text(transcript, Block.objects.get(pk=key)), pattern)
        hits[key] = SearchHit(public_id, keys.get_row_number(key), name or role, snippet)
    return [hits[key] for key in block_keys]
