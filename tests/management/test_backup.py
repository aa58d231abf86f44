import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.db import connection

from tests.team import build_conversation_json, create_account, create_token_client, store_conversation
from transcripts.models import BlobReference, Note, Tag, Transcript
from transcripts.services import backups
from transcripts.storage import writer
from transcripts.storage.blobs import BlobStore
from viewer import __version__
from viewer.accounts import links, tokens
from viewer.http.downloads import ExportOptions
from viewer.management.archives import get_backup_tables

pytestmark = pytest.mark.django_db(transaction=True)
TEXT = "keepsake é \0 \\ \t \n"


@pytest.fixture
def archive(tmp_path):
    return tmp_path / "all.zip"


def read_rows():
    return {table.__name__: list(table.objects.order_by("pk").values()) for table in get_backup_tables()}


def empty_library():
    writer.delete_transcripts(Transcript.objects.all())
    User.objects.all().delete()


def rewrite_members(archive, prefix, change):
    with zipfile.ZipFile(archive) as old:
        members = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(archive, "w") as new:
        for name, data in members.items():
            if (data := change(data) if name.startswith(prefix) else data) is not None:
                new.writestr(name, data)


def test_a_restore_reproduces_every_row(archive):
    transcript = store_conversation(TEXT, create_account("ana"))
    Tag.objects.create(transcript=transcript, name="kept")
    Note.objects.create(transcript=transcript, text="mine")
    links.create_link(transcript, ExportOptions(redact=True))
    token_client, before = create_token_client(tokens.create_token(transcript.owner)), read_rows()
    call_command("backup", archive)
    empty_library()
    call_command("restore", archive)
    assert read_rows() == before
    assert token_client.get(
        f"/api/v1/transcripts/{transcript.public_id}/export/original/"
    ).getvalue() == build_conversation_json(TEXT)
    assert token_client.get("/api/v1/search/", {"q": "keepsake"}).json()["results"]
    assert store_conversation("a later one").pk > transcript.pk


def test_no_table_is_left_out_by_accident():
    excluded = {table.__name__ for table in {*apps.get_models()} - {*get_backup_tables()}}
    assert excluded == {
        "ContentType",
        "Group",
        "Library",
        "LoginAttempt",
        "Permission",
        "SearchIndexEntry",
        "Session",
        "WatchedFile",
    }


def test_a_library_is_never_overwritten(archive):
    call_command("backup", archive)
    store_conversation()
    with pytest.raises(CommandError, match="already has"):
        call_command("restore", archive)


@pytest.mark.parametrize(
    ("prefix", "change"),
    [
        ("files/", lambda data: data + b"!"),
        ("files/", lambda data: None),
        ("tables/transcripts_block", lambda data: data[:-9]),
        ("tables/transcripts_block", lambda data: data * 2),
        ("tables/transcripts_block", lambda data: b"7"),
        ("tables/transcripts_transcript", lambda data: b""),
        ("turnview-backup", lambda data: None),
    ],
)
def test_a_damaged_archive_restores_nothing(archive, prefix, change):
    store_conversation()
    call_command("backup", archive)
    empty_library()
    rewrite_members(archive, prefix, change)
    rows = read_rows()
    with pytest.raises(CommandError, match="damaged"):
        call_command("restore", archive)
    assert (read_rows(), BlobStore().list_names()) == (rows, [])


def test_a_backup_of_a_later_release_is_refused_by_its_version(archive):
    call_command("backup", archive)
    rewrite_members(
        archive, "turnview-backup", lambda data: data.replace(b"0001", b"0999").replace(__version__.encode(), b"9.1")
    )
    with pytest.raises(CommandError, match=r"Turnview 9\.1 made"):
        call_command("restore", archive)


def test_others_may_upload_and_delete_during_a_backup(archive):
    deleted, added = store_conversation("doomed"), []

    def change_library():
        writer.delete_transcripts(Transcript.objects.filter(pk=deleted.pk))
        added.append(store_conversation(f"newcomer {len(added)}"))
        connection.close()

    def report_progress(steps):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(change_library).result()
        return steps

    with archive.open("wb") as target:
        backups.write_backup(target, get_backup_tables(), __version__, report_progress)
    empty_library()
    call_command("restore", archive)
    assert list(Transcript.objects.all()) == added[:1]


def test_a_missing_file_is_reported_and_the_rest_restores(archive, capsys):
    damaged, intact = store_conversation("damaged"), store_conversation("intact")
    BlobStore().delete(damaged.origins.get().source.segments.get().digest)
    rows = read_rows()
    call_command("backup", archive)
    report = capsys.readouterr().err
    assert (damaged.public_id in report, intact.public_id in report) == (True, False)
    empty_library()
    call_command("restore", archive)
    assert read_rows() == rows
    assert BlobStore().read(intact.origins.get().source.segments.get().digest)


def test_the_last_backup_before_a_file_went_missing_is_kept(archive):
    store_conversation()
    archive.write_bytes(b"last night's")
    BlobStore().delete(BlobReference.objects.first().digest)
    for _ in range(2):
        call_command("backup", archive)
    assert archive.with_name("all.previous.zip").read_bytes() == b"last night's"
    assert zipfile.is_zipfile(archive)
