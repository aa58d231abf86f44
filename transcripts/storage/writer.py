"""Stores and deletes transcripts, with their rows, index entries and blobs."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import islice, takewhile

from django.db import models, transaction
from django.db.models import Max, Q, QuerySet

from transcripts.content.attributes import merge_attributes
from transcripts.content.types import Blob
from transcripts.models import (
    Attribute,
    BlobReference,
    FailedCall,
    Library,
    Origin,
    SearchDocument,
    Transcript,
    TranscriptRow,
)
from transcripts.search import index
from transcripts.storage import blobs, bulk, sources
from transcripts.storage.attributes import iter_attribute_rows
from transcripts.storage.bulk import Row
from transcripts.storage.changes import NUMBERED_MODELS, PendingTranscript
from transcripts.storage.erasure import erase_deleted_text
from transcripts.storage.keys import get_key_ranges
from transcripts.storage.locking import acquire_write_lock
from transcripts.storage.rows import populate_row

_ROWS_PER_GROUP = 5000  # of each table; fewer take less memory, but leave FTS5 more segments to merge


def store_transcripts(
    batch: Sequence[PendingTranscript],
    blob_store: blobs.BlobStore,
    segments: Sequence[sources.PendingSegment] = (),
    restored_media: Iterable[Blob] = (),
) -> None:
    """The caller holds the write lock, and has checked that no stored row of `batch` changed since it was compared."""
    media = [*restored_media, *(blob for pending in batch for blob in pending.media)]
    data = {segment.reference.digest: segment.data for segment in segments}
    with blob_store.save_in_background(data | {blob.digest: blob.data for blob in media if blob.data is not None}):
        sources.store_segments(segments)
        _write_transcript_rows(batch)
        _write_numbered_rows(batch)
        _write_related_rows(batch)


def allocate_transcript_keys(count: int) -> range:
    """Return `count` keys that were never used, even by a deleted transcript. The caller holds the write lock."""
    if not count:
        return range(0)
    last_key = max(
        Library.objects.get().last_key,  # which a restore resets
        Transcript.objects.aggregate(key=Max("pk", default=0))["key"],
        Origin.objects.aggregate(key=Max("transcript_id", default=0))["key"],
    )
    Library.objects.update(last_key=last_key + count)
    return range(last_key + 1, last_key + count + 1)


def _write_transcript_rows(batch: Sequence[PendingTranscript]) -> None:
    new_rows = [pending.row for pending in batch if pending.is_new]
    for row, key in zip(new_rows, allocate_transcript_keys(len(new_rows)), strict=True):
        row.pk = key
    for pending in batch:
        if not pending.is_new:
            pending.row.refresh_from_db()  # a user may have renamed or shared it since it was read
        populate_row(pending.row, pending.transcript.title, pending.columns).revision += 1
        if not pending.is_new:
            pending.row.save()
    bulk.insert_objects(Transcript, new_rows)


def _write_numbered_rows(batch: Sequence[PendingTranscript]) -> None:
    for pending in batch:
        _delete_changed_rows(pending)
    groups = _iter_row_groups(batch)
    group = next(groups, None)
    with ThreadPoolExecutor(1) as pool:
        while group:
            documents = group[SearchDocument]
            for model in list(group):
                bulk.insert_rows(model, group.pop(model))  # freed before the next group is derived
            # Indexing releases the GIL. The savepoint makes FTS5 write its segment now, and not at the next insert.
            with transaction.atomic():
                next_group = pool.submit(next, groups, None)
                index.index_documents(documents)
            group = next_group.result()


def _iter_row_groups(batch: Sequence[PendingTranscript]) -> Iterator[dict[type[TranscriptRow], list[Row]]]:
    """Yield the next rows of each table. The first group has only documents, so indexing starts early."""
    tables: dict[type[TranscriptRow], Iterator[Row]]
    tables = {model: _iter_keyed_rows(batch, model) for model in NUMBERED_MODELS}
    yield {SearchDocument: list(islice(tables[SearchDocument], _ROWS_PER_GROUP))}
    while any((group := {model: list(islice(rows, _ROWS_PER_GROUP)) for model, rows in tables.items()}).values()):
        yield group


def _delete_changed_rows(pending: PendingTranscript) -> None:
    for model, changes in pending.numbered.items():
        for first, last in changes.deleted_ranges:
            _delete_range(model, pending.row.get_row_key(first), pending.row.get_row_key(last))


def _delete_range(model: type[TranscriptRow], first_key: int, last_key: int) -> None:
    if model is SearchDocument:
        index.unindex_documents(first_key, last_key)
    model._base_manager.filter(pk__range=(first_key, last_key)).delete()


def _iter_keyed_rows(batch: Sequence[PendingTranscript], model: type[TranscriptRow]) -> Iterator[Row]:
    for pending in batch:
        first_key = pending.row.get_row_key(0)
        for row in pending.numbered[model].rows:
            row["id"] += first_key
            yield row


def _write_related_rows(batch: Sequence[PendingTranscript]) -> None:
    load_stored_rows = cache(partial(_load_related_rows, batch))
    inserted: defaultdict[type[models.Model], list[Row]] = defaultdict(list)
    for pending in batch:
        # Users may change the overrides until the write lock is held.
        attributes = merge_attributes(pending.transcript.metadata, pending.row.parsed_overrides)
        related = pending.related.copy()
        related[Attribute] = list(iter_attribute_rows(attributes))
        for model, rows in related.items():
            added = (
                rows if pending.is_new else _delete_outdated_rows(model, load_stored_rows(model)[pending.row.pk], rows)
            )
            inserted[model] += [{"transcript_id": pending.row.pk, **row} for row in added]
        inserted[BlobReference] += _iter_media_references(pending)
    for model, rows in inserted.items():
        bulk.insert_rows(model, rows)


def _load_related_rows(batch: Sequence[PendingTranscript], model: type[models.Model]) -> defaultdict[int, list[Row]]:
    """Return the stored rows that those of `batch` replace, by transcript key."""
    rows = model._base_manager.order_by("pk").values()
    by_transcript: defaultdict[int, list[Row]] = defaultdict(list)
    starts = {pending.row.pk: pending.first_position for pending in batch if not pending.is_new}
    if model is FailedCall:
        rows = rows.filter(position__gte=min(starts.values()))
    for row in bulk.filter_in_batches(rows, "transcript", starts):
        if model is not FailedCall or row["position"] >= starts[row["transcript_id"]]:
            by_transcript[row["transcript_id"]].append(row)
    return by_transcript


def _delete_outdated_rows(model: type[models.Model], stored: list[Row], rows: list[Row]) -> list[Row]:
    """Keep the `stored` rows that equal the start of `rows`, and return the `rows` left to insert."""
    pairs = zip(rows, stored, strict=False)
    kept_count = len(list(takewhile(lambda pair: pair[0].items() <= pair[1].items(), pairs)))
    for keys in bulk.iter_batches(row["id"] for row in stored[kept_count:]):
        model._base_manager.filter(pk__in=keys).delete()
    return rows[kept_count:]


def _iter_media_references(pending: PendingTranscript) -> Iterator[Row]:
    """References are only added, so that the database from before an upgrade still finds all its blobs."""
    stored = set() if pending.is_new or not pending.media else set(pending.row.files.values_list("digest", flat=True))
    for blob in pending.media:
        if blob.digest not in stored:
            yield {
                "transcript_id": pending.row.pk,
                "digest": blob.digest,
                "size": blob.size,
                "is_compressed": False,
            }


def delete_transcripts(transcripts: QuerySet[Transcript]) -> None:
    """Delete `transcripts` with their copies, their index entries, and the blobs that only they reference."""
    with acquire_write_lock():
        selected = transcripts.values("pk")
        with_copies = Transcript.objects.filter(Q(pk__in=selected) | Q(copy_of__in=selected))
        for keys in bulk.iter_batches(list(with_copies.order_by("-pk").values_list("pk", flat=True))):
            _delete_by_keys(keys)
        transaction.on_commit(erase_deleted_text)


def _delete_by_keys(keys: Sequence[int]) -> None:
    for first_key, last_key in get_key_ranges(keys):
        for model in NUMBERED_MODELS:
            _delete_range(model, first_key, last_key)
    digests = set(BlobReference.objects.filter(transcript__in=keys).values_list("digest", flat=True))
    transaction.on_commit(partial(blobs.delete_unreferenced_blobs, digests))
    Transcript.objects.filter(pk__in=keys).only("pk").delete()
    origins = Origin.objects.filter(transcript__in=keys)
    origins.update(is_deleted=True, name="")
    sources.release_sources(set(origins.values_list("source", flat=True)))
