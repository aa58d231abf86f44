"""The content-addressed store for uploaded files and media.

Blobs are added and deleted only under the write lock. A blob is saved before its `BlobReference` commits, and deleted
after its last reference, so a crash can leave an orphaned blob but never a dangling reference.
"""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import Error

from transcripts.models import BlobReference, Library, Transcript
from transcripts.storage.bulk import filter_in_batches
from transcripts.storage.locking import acquire_write_lock

_PREVIEW_SUFFIX = ".preview"


class MissingBlobError(FileNotFoundError):
    """A referenced blob is not in file storage. The message is shown to the user."""

    def __init__(self) -> None:
        super().__init__("A file of this transcript is missing from storage. Upload it again to restore it.")


class BlobStore:
    """The blobs of this database. Databases that share one storage backend each have their own `directory`."""

    def __init__(self) -> None:
        self.saved_digests: set[str] = set()
        self.max_concurrent_saves: int = default_storage.max_concurrent_saves  # type: ignore[attr-defined]

    @cached_property
    def directory(self) -> str:
        return Library.objects.get_or_create(pk=1)[0].name

    def open(self, digest: str) -> File[Any]:
        try:
            return default_storage.open(f"{self.directory}/{digest}")
        except FileNotFoundError as error:
            raise MissingBlobError from error

    def exists(self, digest: str) -> bool:
        return default_storage.exists(f"{self.directory}/{digest}")

    def find_missing(self, digests: Iterable[str]) -> set[str]:
        if not (digests := list(digests)):
            return set()
        self.directory  # noqa: B018 - cached here, since the threads have no database connection
        with ThreadPoolExecutor(self.max_concurrent_saves) as pool:
            return {
                digest for digest, exists in zip(digests, pool.map(self.exists, digests), strict=True) if not exists
            }

    def read(self, digest: str) -> bytes:
        with self.open(digest) as file:
            return bytes(file.read())

    def save(self, digest: str, data: bytes) -> None:
        """The blob is durable only after `sync`, which `begin_blob_transaction` calls."""
        default_storage.save(f"{self.directory}/{digest}", ContentFile(data))
        self.saved_digests.add(digest)

    @contextmanager
    def save_in_background(self, data_by_digest: Mapping[str, bytes]) -> Iterator[None]:
        """Save the blobs that storage lacks while the block runs. Enter it before adding their references."""
        referenced = find_referenced_digests(data_by_digest)
        digests = (data_by_digest.keys() - referenced) | self.find_missing(referenced)
        with ThreadPoolExecutor(self.max_concurrent_saves) as pool:
            futures = [pool.submit(self.save, digest, data_by_digest[digest]) for digest in digests]
            yield
        for future in futures:
            future.result()

    def sync(self) -> None:
        if self.saved_digests:
            default_storage.sync(self.directory)  # type: ignore[attr-defined]

    def read_preview(self, digest: str) -> bytes | None:
        with suppress(FileNotFoundError):
            return self.read(digest + _PREVIEW_SUFFIX)
        return None

    def save_preview(self, digest: str, data: bytes) -> None:
        self.save(digest + _PREVIEW_SUFFIX, data)  # not synced: a lost preview is regenerated

    def delete(self, name: str) -> None:
        default_storage.delete(f"{self.directory}/{name}")

    def list_names(self) -> list[str]:
        with suppress(FileNotFoundError):
            return default_storage.listdir(self.directory)[1]
        return []


@contextmanager
def begin_blob_transaction() -> Iterator[BlobStore]:
    """Acquire the write lock and yield a store. Its new blobs are synced before commit, or deleted on rollback."""
    blob_store = BlobStore()
    try:
        with acquire_write_lock() as library:
            blob_store.directory = library.name  # so that threads which save blobs need no database connection
            yield blob_store
            blob_store.sync()
    except Exception:
        with suppress(OSError, Error):  # the disk may be full; `delete_orphaned_blobs` frees what this cannot
            delete_unreferenced_blobs(blob_store.saved_digests)
        raise


def find_referenced_digests(digests: Iterable[str]) -> set[str]:
    referenced = BlobReference.objects.order_by().values_list("digest", flat=True)
    return set(filter_in_batches(referenced, "digest", digests))


def require_media(transcript: Transcript) -> None:
    """Raise `MissingBlobError` now, rather than while a download of `transcript` streams."""
    if transcript.media_count and BlobStore().find_missing(transcript.files.values_list("digest", flat=True)):
        raise MissingBlobError


def delete_unreferenced_blobs(digests: set[str]) -> None:
    if not digests:
        return
    with begin_blob_transaction() as blob_store:
        for digest in digests - find_referenced_digests(digests):
            blob_store.delete(digest)
            blob_store.delete(digest + _PREVIEW_SUFFIX)


def delete_orphaned_blobs() -> int:
    """Delete every unreferenced file in the store, such as a crash leaves, and return their count."""
    # Listing is slow, so it runs unlocked. An import in progress may look orphaned, so `candidates` are checked again.
    if not (candidates := _filter_orphans(BlobStore().list_names())):
        return 0
    with begin_blob_transaction() as blob_store:
        orphans = _filter_orphans(candidates)
        for name in orphans:
            blob_store.delete(name)
    return len(orphans)


def _filter_orphans(names: list[str]) -> list[str]:
    referenced = find_referenced_digests(name.removesuffix(_PREVIEW_SUFFIX) for name in names)
    return [name for name in names if name.removesuffix(_PREVIEW_SUFFIX) not in referenced]
