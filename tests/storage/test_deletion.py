from pathlib import Path

import pytest
from django.db import connection

from tests.builders import build_transcript, build_user_message
from tests.client import fetch_export, to_export_bytes, to_jsonl
from tests.media.samples import build_image
from tests.services.libraries import build_run, delete_transcript, upload_records
from transcripts.content.types import Blob, Media
from transcripts.exports.original import export_original
from transcripts.models import BlobReference, Tag, Transcript
from transcripts.services import annotations
from transcripts.storage import sources
from transcripts.storage.blobs import BlobStore, MissingBlobError

pytestmark = pytest.mark.django_db


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL reuses the space when it vacuums.")
@pytest.mark.django_db(transaction=True)
def test_deleted_text_is_not_in_the_database_file_or_its_log():
    def read_database():
        path = Path(connection.settings_dict["NAME"])
        return b"".join(file.read_bytes() for file in (path, Path(f"{path}-wal")))

    records = build_run("zqxjsecret", 30)
    upload_records(*build_run("before", 30))
    upload_records(*records[:10], name="zqxjsecret.jsonl")
    row = upload_records(*records, name="zqxjsecret.jsonl", tags=["zqxjsecret"]).transcripts[0].transcript
    upload_records(*build_run("after", 30))
    assert b"qxjsecret" in read_database()
    delete_transcript(row)
    assert b"qxjsecret" not in read_database()


def test_text_stays_in_an_original_until_its_last_transcript_is_deleted():
    first, second = (item.transcript for item in upload_records(*build_run("a", 1), *build_run("b", 1)).transcripts)
    assert sources.find_shared_originals(Transcript.objects.filter(pk=first.pk)) == ["log.jsonl"]
    assert sources.find_shared_originals(Transcript.objects.all()) == []
    delete_transcript(first)
    assert fetch_export(second, "original") == to_jsonl(*build_run("a", 1), *build_run("b", 1))
    delete_transcript(second)
    assert not BlobReference.objects.exists()


def test_tagging_a_transcript_that_was_just_deleted_does_nothing(store):
    delete_transcript(row := store(build_user_message("hi")))
    annotations.set_tags(row, ["late"])
    assert not Tag.objects.exists()


def test_missing_blobs_are_reported_and_restored_by_uploading_again(add):
    image = Media("image", "image/png", Blob.from_bytes(build_image(color="teal")))
    row = add(data := to_export_bytes(build_transcript(build_user_message(image))))
    for reference in BlobReference.objects.all():
        BlobStore().delete(reference.digest)
    with pytest.raises(MissingBlobError, match="Upload it again"):
        export_original(row)
    assert add(data) == row
    assert (fetch_export(row, "original"), BlobStore().read(image.blob.digest)) == (data, image.blob.data)
