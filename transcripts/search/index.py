"""The word index over `SearchDocument`: an FTS5 table on SQLite, and word arrays with a GIN index on PostgreSQL."""

import json
from collections.abc import Iterable, Sequence
from itertools import batched, chain
from typing import Any

from django.db import connection, models
from django.db.models.sql.compiler import SQLCompiler

from transcripts.content.normalization import split_words
from transcripts.models import SearchDocument, SearchIndexEntry
from transcripts.search.query import WordQuery
from transcripts.storage import bulk
from transcripts.storage.bulk import Row
from transcripts.storage.keys import MAX_ROW_KEY

_INDEX, _DOCUMENTS = SearchIndexEntry._meta.db_table, SearchDocument._meta.db_table
_DOCUMENT_RANGE = f"id, text FROM {_DOCUMENTS} WHERE id BETWEEN %s AND %s"
_DOCUMENTS_PER_BATCH = 10_000
_PAGES_PER_MERGE = 1000  # of 4 KiB
_MAX_WORD_LENGTH = 200  # an entry of a GIN index must fit in a third of a page


def index_documents(documents: Sequence[Row]) -> None:
    """Call this after inserting `documents`, each of which has an `id` and a `text`."""
    if connection.vendor == "postgresql":
        entries = ({"id": row["id"], "text": _format_array(split_words(row["text"]))} for row in documents)
        bulk.insert_rows(SearchIndexEntry, entries)
    elif documents:  # in one statement, because FTS5 writes a segment for each
        selected = f"id, text FROM {_DOCUMENTS} WHERE id IN (SELECT value FROM json_each(%s))"
        with connection.cursor() as cursor:
            keys = json.dumps([row["id"] for row in documents])
            cursor.execute(f"INSERT INTO {_INDEX}(rowid, text) SELECT {selected}", [keys])


def index_all_documents() -> None:
    rows = bulk.iter_rows(SearchDocument, ["text"], 0, MAX_ROW_KEY, _DOCUMENTS_PER_BATCH)
    for batch in batched(rows, _DOCUMENTS_PER_BATCH, strict=False):
        index_documents([{"id": key, "text": text} for key, text in batch])


def unindex_documents(first_key: int, last_key: int) -> None:
    """Call this before deleting the documents: FTS5 needs their text to remove their entries."""
    if connection.vendor == "postgresql":
        statement = f"DELETE FROM {_INDEX} WHERE rowid BETWEEN %s AND %s"
    else:
        statement = f"INSERT INTO {_INDEX}({_INDEX}, rowid, text) SELECT 'delete', {_DOCUMENT_RANGE}"
    with connection.cursor() as cursor:
        cursor.execute(statement, [first_key, last_key])


def merge_segments() -> bool:
    """Do a bounded part of merging the FTS5 index into one segment, and return whether that is complete.

    Until then it keeps the words of deleted documents. FTS5's `secure-delete` option took 3.5 ms for each document.
    """
    with connection.cursor() as cursor:
        for _ in range(2):  # only a merge that changes nothing shows that the one before it finished
            changes_before = connection.connection.total_changes
            cursor.execute(f"INSERT INTO {_INDEX}({_INDEX}, rank) VALUES ('merge', -{_PAGES_PER_MERGE})")
            if connection.connection.total_changes - changes_before < 2:
                return True
    return False


def clear_index_after_flush(**signal: Any) -> None:
    """Empty the index if there are no documents. Django's `flush` skips unmanaged tables, and lets keys be reused."""
    if _INDEX not in connection.introspection.table_names() or SearchDocument.objects.exists():
        return
    is_sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        cursor.execute(f"INSERT INTO {_INDEX}({_INDEX}) VALUES ('delete-all')" if is_sqlite else f"TRUNCATE {_INDEX}")


def find_entries(query: WordQuery) -> models.QuerySet[SearchIndexEntry]:
    """Return the entries whose document contains every phrase of `query`, unordered."""
    return SearchIndexEntry.objects.filter(HasWords(query)) if query.phrases else SearchIndexEntry.objects.none()


class HasWords(models.Lookup):
    """A `Lookup`, because Django compares other boolean expressions with `True`, which FTS5 rejects after `MATCH`."""

    def __init__(self, query: WordQuery) -> None:
        super().__init__(models.F("pk"), models.F("text"))
        self.query = query

    def as_sql(self, compiler: SQLCompiler, connection: Any) -> tuple[str, tuple[str, ...]]:
        key, text = (compiler.compile(column)[0] for column in self.get_source_expressions())
        if connection.vendor == "sqlite":
            return f"{text} MATCH %s", (" ".join(f'"{" ".join(phrase)}"' for phrase in self.query.phrases),)
        # The array has no word order, so a phrase of several words is also matched against the document.
        phrases = zip(self.query.phrases, self.query.expressions, strict=True)
        expressions = [expression for phrase, expression in phrases if len(phrase) > 1]
        phrase_condition = f" AND (SELECT text FROM {_DOCUMENTS} WHERE id = {key}) ~ %s"
        words = _format_array(chain.from_iterable(self.query.phrases))
        return f"({text} @> %s::text[]{phrase_condition * len(expressions)})", (words, *expressions)


def _format_array(words: Iterable[str]) -> str:
    """Return a PostgreSQL array literal. Normalized `words` contain no quote or backslash to escape."""
    distinct = set(words)
    if max(map(len, distinct), default=0) > _MAX_WORD_LENGTH:
        distinct = {word[:_MAX_WORD_LENGTH] for word in distinct}
    return '{"' + '","'.join(distinct) + '"}' if distinct else "{}"
