from datetime import UTC, datetime

import pytest

from tests.client import to_jsonl
from tests.services.libraries import (
    build_run,
    delete_transcript,
    get_run_texts,
    load_library_texts,
    load_texts,
    upload_records,
)
from transcripts.content.types import Message, Text
from transcripts.content.types import Transcript as TranscriptContent
from transcripts.models import BlobReference, Origin, Source, Transcript
from transcripts.parsing.pipeline import InputFile, parse_files
from transcripts.services import annotations, imports, masking, rebuild
from transcripts.services.imports import import_files
from transcripts.storage import loader
from transcripts.storage.blobs import BlobStore

pytestmark = pytest.mark.django_db


def mark_stale():
    Transcript.objects.update(version=0)


def import_with_old_parser(monkeypatch, records, **parser_options):
    """Import `records` as a parser would that groups them differently."""
    file = InputFile("log.jsonl", to_jsonl(*records))
    if "chain_starts" in parser_options:
        parser_options["chain_starts"] = {(id(file), index) for index in parser_options["chain_starts"]}
    with monkeypatch.context() as patch:
        patch.setattr(imports, "parse_files", lambda files, **options: parse_files(files, **options | parser_options))
        rows = [item.transcript for item in import_files([file], tags=["kept"]).transcripts]
    mark_stale()
    return rows


def test_a_rebuild_keeps_what_users_added_and_revives_nothing():
    row, deleted = (item.transcript for item in upload_records(*build_run("a", 2), *build_run("b", 1)).transcripts)
    annotations.rename_transcript(row, "Mine")
    row.notes.create(position=3, text="Look")
    delete_transcript(deleted)
    Transcript.objects.update(date=(date := datetime(2020, 1, 1, tzinfo=UTC)), block_count=0, version=0)
    assert (rebuild.rebuild_transcripts(), rebuild.rebuild_transcripts()) == ((1, 0), (0, 0))
    rebuilt = Transcript.objects.get()
    assert (rebuilt.public_id, rebuilt.title, rebuilt.date, rebuilt.block_count) == (row.public_id, "Mine", date, 4)
    assert rebuilt.notes.get().position == 3
    assert upload_records(*build_run("a", 2), *build_run("b", 1), *build_run("c", 1)).deleted_count == 1


def test_the_parts_of_a_split_transcript_inherit_its_tags_sharing_and_notes(monkeypatch):
    (row,) = import_with_old_parser(monkeypatch, [*build_run("a", 1), *build_run("b", 2)], join=True)
    Transcript.objects.update(is_shared=True)
    row.notes.create(position=3, text="On b's first answer")
    rebuild.rebuild_transcripts()
    first, second = Transcript.objects.order_by("pk")
    assert (first, load_texts(first), load_texts(second)) == (row, get_run_texts("a", 1), get_run_texts("b", 2))
    assert (second.is_shared, second.tags.get().name, second.notes.get().position) == (True, "kept", 1)


def test_joined_files_stay_joined():
    upload_records(*build_run("a", 1), *build_run("b", 1), join=True)
    mark_stale()
    rebuild.rebuild_transcripts()
    assert load_library_texts() == [get_run_texts("a", 1) + get_run_texts("b", 1)]


def test_stored_transcripts_never_merge(monkeypatch):
    import_with_old_parser(monkeypatch, build_run("a", 2), chain_starts=[2])
    expected = load_library_texts()
    rebuild.rebuild_transcripts()
    assert (len(expected), load_library_texts()) == (2, expected)


def test_a_deleted_continuation_does_not_come_back_inside_another_transcript(monkeypatch):
    _, continuation = import_with_old_parser(monkeypatch, build_run("a", 2), chain_starts=[2])
    delete_transcript(continuation)
    rebuild.rebuild_transcripts()
    assert load_library_texts() == [get_run_texts("a", 1)]
    upload_records(*build_run("a", 2), *build_run("b", 1))
    assert load_library_texts() == [get_run_texts("a", 1), get_run_texts("b", 1)]


def test_a_transcript_without_its_file_keeps_its_rows_and_gets_a_warning():
    upload_records(*build_run("a", 1))
    BlobStore().delete(BlobReference.objects.get().digest)
    mark_stale()
    rebuild.rebuild_transcripts()
    assert load_library_texts() == [get_run_texts("a", 1)]
    assert Transcript.objects.get().warnings[0]["message"] == rebuild.MISSING_SOURCE_WARNING


def test_a_stale_log_is_rebuilt_before_it_grows():
    records = build_run("a", 2)
    upload_records(records[0])
    mark_stale()
    Source.objects.update(head="")
    Origin.objects.update(fragments=[0])
    assert upload_records(*records).transcripts[0].updated


def test_new_rules_mask_every_transcript_and_redact_only_redacted_copies():
    original = upload_records(*build_run("a", 1)).transcripts[0].transcript
    messages, metadata = [Message("user", [Text("Mail ada@mail.example")])], {"headers": {"Cookie": "id=Invented0029x"}}
    copies = [
        imports.store_copy(TranscriptContent("turnview", messages, metadata=metadata), original, is_redacted=flag)
        for flag in (False, True)
    ]
    Transcript.objects.update(rules_version=0)
    masking.apply_current_rules()
    loaded = [repr(loader.load_transcript(Transcript.objects.get(pk=copy.pk))) for copy in copies]
    assert [("Invented0029x" in text, "ada@" in text) for text in loaded] == [(False, True), (False, False)]


def test_a_deleted_sliding_window_does_not_come_back_when_its_log_grows(monkeypatch):
    records = build_run("a", 5)
    for record in records:
        record["request"]["messages"] = record["request"]["messages"][-3:]
    deleted, *_ = import_with_old_parser(monkeypatch, records[:4], chain_starts=[4, 6])
    delete_transcript(deleted)
    rebuild.rebuild_transcripts()
    upload_records(*records)
    texts = get_run_texts("a", 5)
    assert load_library_texts() == [texts[2:6], texts[4:]]
