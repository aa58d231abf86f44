"""Stores the bytes of sources as immutable, compressed segments."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from compression import zstd
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet

from transcripts.models import BlobReference, Origin, Source, Transcript
from transcripts.storage import blobs, bulk
from transcripts.storage.blobs import BlobStore

_CHUNK_SIZE = 2**20
# A stateless log repeats its whole history on every line, and lines can be longer than the default window of 2 MiB.
_LARGE_FILE_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.window_log: 25,
    zstd.CompressionParameter.enable_long_distance_matching: 1,
}


@dataclass
class PendingSegment:
    """The bytes to store for `source`. They follow its stored segments, except `replaced_segments`."""

    source: Source
    reference: BlobReference
    data: bytes
    replaced_segments: Sequence[BlobReference] = field(default_factory=list)


def build_segment(source: Source, data: bytes, stored: Sequence[BlobReference], kept_size: int = 0) -> PendingSegment:
    """Prepare to store `data`, whose first `kept_size` bytes equal the `stored` segments (if it is not 0)."""
    replaced = _find_absorbed_segments(stored, len(data) - kept_size) if kept_size else stored
    start = kept_size and kept_size - sum(segment.size for segment in replaced)
    return _compress_segment(source, memoryview(data)[start:], replaced)


def build_appended_segment(source: Source, data: bytes) -> PendingSegment:
    """Prepare to store `data` after the bytes of `source`. Only the segments that it absorbs are read."""
    replaced = _find_absorbed_segments(list(source.segments.all()), len(data))
    return _compress_segment(source, memoryview(read_segments(replaced, BlobStore()) + data), replaced)


def _find_absorbed_segments(stored: Sequence[BlobReference], size: int) -> Sequence[BlobReference]:
    """A new segment absorbs trailing ones of about its `size`, so that n appends leave about log n segments."""
    kept_count = len(stored)
    while kept_count and stored[kept_count - 1].size <= 2 * size:
        kept_count -= 1
        size += stored[kept_count].size
    return stored[kept_count:]


def _compress_segment(source: Source, data: memoryview, replaced: Sequence[BlobReference]) -> PendingSegment:
    compressed = zstd.compress(data, options=_LARGE_FILE_OPTIONS if len(data) > 2**23 else None)
    digest = hashlib.sha256(compressed).hexdigest()
    reference = BlobReference(source_id=source.pk, digest=digest, size=len(data), is_compressed=True)
    return PendingSegment(source, reference, compressed, replaced)


def store_segments(batch: Sequence[PendingSegment]) -> None:
    """Write the rows of `batch`. The caller holds the write lock, and saves the blobs."""
    for pending in batch:
        if not pending.source._state.adding:
            pending.source.save()
            _delete_segments(BlobReference.objects.filter(pk__in=[old.pk for old in pending.replaced_segments]))
    bulk.insert_objects(Source, [pending.source for pending in batch if pending.source._state.adding])
    bulk.insert_objects(BlobReference, [pending.reference for pending in batch])


def load_segments(source_keys: Iterable[str]) -> defaultdict[str, list[BlobReference]]:
    segments = defaultdict(list)
    for segment in bulk.filter_in_batches(BlobReference.objects.all(), "source", source_keys):
        segments[str(segment.source_id)].append(segment)
    return segments


def iter_chunks(segments: Iterable[BlobReference], blob_store: BlobStore) -> Iterator[bytes]:
    for segment in segments:
        open_stream = zstd.open if segment.is_compressed else nullcontext
        with blob_store.open(segment.digest) as file, open_stream(file) as stream:
            yield from iter(partial(stream.read, _CHUNK_SIZE), b"")


def read_segments(segments: Iterable[BlobReference], blob_store: BlobStore) -> bytes:
    return b"".join(iter_chunks(segments, blob_store))


def release_sources(source_keys: Collection[str]) -> None:
    """Drop the bytes of the sources that no transcript uses any more. The caller holds the write lock."""
    origins = Origin.objects.filter(source=OuterRef("pk"))
    unused = Source.objects.exclude(Exists(origins.filter(is_deleted=False))).values_list("pk", flat=True)
    for keys in bulk.iter_batches(list(bulk.filter_in_batches(unused, "pk", source_keys))):
        _delete_segments(BlobReference.objects.filter(source__in=keys))
        Source.objects.filter(pk__in=keys).exclude(Exists(origins)).delete()
        Source.objects.filter(pk__in=keys).update(is_erased=True)


def find_shared_originals(transcripts: QuerySet[Transcript]) -> list[str]:
    """Return the names of the files in which the text of `transcripts` would outlive their deletion."""
    keys = transcripts.values("pk")
    others = Origin.objects.filter(source=OuterRef("source"), is_deleted=False).exclude(transcript__in=keys)
    shared = Origin.objects.filter(Exists(others), transcript__in=keys)
    return list(shared.order_by("name").values_list("name", flat=True).distinct())


def _delete_segments(segments: QuerySet[BlobReference]) -> None:
    transaction.on_commit(partial(blobs.delete_unreferenced_blobs, set(segments.values_list("digest", flat=True))))
    segments.delete()
