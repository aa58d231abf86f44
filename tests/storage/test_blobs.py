import errno
import os
from concurrent.futures import ThreadPoolExecutor
from stat import S_ISDIR

import pytest
from django.core.management import call_command
from django.db import connection, connections

from tests.team import store_conversation
from transcripts.models import BlobReference, Transcript
from transcripts.search import index
from transcripts.storage import loader, writer
from transcripts.storage.blobs import BlobStore, delete_orphaned_blobs


def get_referenced_digests():
    return set(BlobReference.objects.values_list("digest", flat=True))


def raise_no_space(*arguments):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_only_orphaned_blobs_are_deleted(db):
    store_conversation()
    blob_store, digest = BlobStore(), min(get_referenced_digests())
    blob_store.save_preview(digest, b"kept")
    blob_store.save_preview("0" * 64, b"orphan")
    blob_store.save("0" * 64, b"orphan")
    assert delete_orphaned_blobs() == 2
    assert set(blob_store.list_names()) == get_referenced_digests() | {f"{digest}.preview"}


def test_a_failed_save_leaves_no_file(db, monkeypatch):
    store_conversation()
    monkeypatch.setattr(os, "fsync", raise_no_space)
    with pytest.raises(OSError, match="No space"):
        BlobStore().save("0" * 64, b"half")
    assert set(BlobStore().list_names()) == get_referenced_digests()


def test_a_failed_import_leaves_no_file(transactional_db, monkeypatch):
    monkeypatch.setattr(index, "index_documents", raise_no_space)
    with pytest.raises(OSError, match="No space"):
        store_conversation()
    assert BlobStore().list_names() == []


def test_an_import_syncs_each_file_and_then_the_directory_before_it_commits(transactional_db, monkeypatch):
    store_conversation("first")
    database, synced = connections["default"], []

    def fsync(descriptor):
        assert database.in_atomic_block
        synced.append("directory" if S_ISDIR(os.fstat(descriptor).st_mode) else "file")

    monkeypatch.setattr(os, "fsync", fsync)
    store_conversation("second")
    assert synced == ["file", "file", "directory"]


def test_flushing_the_database_empties_the_word_index(transactional_db, client):
    for words in ("forgotten", "fresh"):
        call_command("flush", interactive=False)
        store_conversation(words)
    assert client.get("/api/v1/search/", {"q": "forgotten"}).json()["results"] == []


def test_concurrent_imports_and_deletes_store_no_duplicate_and_lose_no_blob(transactional_db):
    def run_writer(number):
        try:
            transcript = store_conversation(f"writer {number % 4}")
            if number % 3 == 0:
                writer.delete_transcripts(Transcript.objects.filter(pk=transcript.pk))
            delete_orphaned_blobs()
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(run_writer, range(32)))
    transcripts = [loader.load_transcript(store_conversation(f"writer {number}")) for number in range(4)]
    assert all(transcript.blocks[1].blob.data for transcript in transcripts)
    assert Transcript.objects.count() == 4
    assert set(BlobStore().list_names()) == get_referenced_digests()
