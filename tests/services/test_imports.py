import json

import pytest

from tests.builders import build_model_message, build_tool_exchange, build_transcript, build_user_message
from tests.client import fetch_column, to_export_bytes, to_jsonl
from tests.media.samples import build_image
from tests.team import create_account
from transcripts.content.types import Blob, Media
from transcripts.content.usage import Usage
from transcripts.models import BlobReference, Block, Message, SearchDocument, Transcript, Turn
from transcripts.parsing.pipeline import InputFile
from transcripts.services import annotations
from transcripts.services.imports import import_files
from transcripts.storage import loader, writer
from transcripts.storage.blobs import BlobStore

pytestmark = pytest.mark.django_db


def build_log(*words):
    return to_jsonl(
        *({"type": "user", "sessionId": "s", "message": {"role": "user", "content": word}} for word in words)
    )


def import_file(data, name="s.jsonl", **options):
    (imported,) = import_files([InputFile(name, data)], **options).transcripts
    return imported


def load_texts(row):
    return [block.text for block in loader.iter_blocks(row)]


@pytest.fixture
def delete(django_capture_on_commit_callbacks):
    def delete(row):
        with django_capture_on_commit_callbacks(execute=True):
            writer.delete_transcripts(Transcript.objects.filter(pk=row.pk))

    return delete


def test_the_same_bytes_under_any_name_are_a_duplicate():
    first, second = import_file(build_log("a", "b")), import_file(build_log("a", "b"), "copy.jsonl")
    assert (first.duplicate, second.duplicate, second.transcript) == (False, True, first.transcript)


def test_a_file_that_an_upload_holds_twice_is_stored_once():
    first, second = import_files(
        [
            InputFile("a", to_export_bytes(run := build_transcript(build_user_message("hi")))),
            InputFile("b", to_export_bytes(run)),
        ]
    ).transcripts
    assert (second.duplicate, second.transcript, Transcript.objects.count()) == (True, first.transcript, 1)


def test_each_owner_gets_a_transcript_of_their_own():
    rows = {import_file(build_log("a", "b"), owner=create_account(name)).transcript for name in ("ana", "ben")}
    assert len(rows) == 2


def test_unrelated_records_of_one_file_match_their_own_transcripts_on_a_second_upload():
    data = to_jsonl(*({"id": id, "outputs": [{"type": "text", "text": id}]} for id in "ab"))
    first, second = ([item.transcript for item in import_files([InputFile("f", data)]).transcripts] for _ in range(2))
    assert first == second
    assert [load_texts(row) for row in first] == [["a"], ["b"]]


def test_a_log_that_has_grown_keeps_its_id_title_tags_and_notes():
    row = import_file(build_log("a", "b"), tags=["keep"]).transcript
    annotations.rename_transcript(row, "Mine")
    row.notes.create(position=1, text="Look")
    grown = import_file(build_log("a", "b", "c"))
    stored = Transcript.objects.get()
    header = loader.load_header(stored)
    assert (grown.updated, grown.duplicate, stored.public_id, load_texts(stored)) == (
        True,
        False,
        row.public_id,
        ["a", "b", "c"],
    )
    assert (header.title, header.tags, [(note.position, note.text) for note in header.notes]) == (
        "Mine",
        ["keep"],
        [(1, "Look")],
    )


def test_a_grown_log_is_indexed_once_and_its_old_blob_is_deleted(django_capture_on_commit_callbacks):
    import_file(build_log("alpha", "beta"))
    old_digest = BlobReference.objects.get().digest
    with django_capture_on_commit_callbacks(execute=True):
        import_file(build_log("alpha", "beta", "alpha again"))
    assert sorted(fetch_column("position", "/api/v1/search/", q="alpha")) == [0, 2]
    assert old_digest not in BlobStore().list_names()


def test_a_log_truncated_in_mid_line_is_completed():
    whole = build_log("a", "b", "c")
    assert import_file(whole[:-9]).transcript.warnings
    assert (import_file(whole).updated, Transcript.objects.get().warnings) == (True, [])


def test_a_log_of_one_line_can_grow():
    import_file(build_log("a"))
    assert import_file(build_log("a", "b")).updated


def test_a_changed_log_is_another_transcript():
    import_file(build_log("a", "b"))
    assert (import_file(build_log("a", "x", "c")).updated, Transcript.objects.count()) == (False, 2)


def test_a_log_grows_under_any_name():
    import_file(build_log("a", "b"))
    assert import_file(build_log("a", "b", "c"), "other.jsonl").updated


def test_a_bad_file_does_not_stop_the_others():
    import_result = import_files([InputFile("bad.json", b'{"a": '), InputFile("s.jsonl", build_log("a", "b"))])
    assert ([error.file for error in import_result.errors], len(import_result.transcripts)) == (["bad.json"], 1)


def test_a_failure_while_storing_leaves_no_row(monkeypatch):
    monkeypatch.setattr(BlobStore, "save", lambda *arguments: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        import_file(build_log("alpha", "beta"))
    assert not any(
        table.objects.exists() for table in (Transcript, Block, Message, Turn, SearchDocument, BlobReference)
    )
    assert fetch_column("position", "/api/v1/search/", q="alpha") == []


def test_a_failure_while_a_log_grows_leaves_it_as_it_was(monkeypatch):
    import_file(build_log("a", "b"))
    monkeypatch.setattr(BlobStore, "save", lambda *arguments: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        import_file(build_log("a", "b", "c"))
    row = Transcript.objects.get()
    assert (row.block_count, load_texts(row)) == (2, ["a", "b"])


def test_media_is_stored_once_and_deleted_with_its_last_reference(store, delete):
    image = Media("image", "image/png", Blob.from_bytes(build_image(color="olive")))
    first, second = store(build_user_message("one", image, image)), store(build_user_message("two", image))
    assert BlobStore().list_names().count(image.blob.digest) == 1
    delete(first)
    assert BlobStore().read(image.blob.digest) == image.blob.data
    delete(second)
    assert image.blob.digest not in BlobStore().list_names()


def test_deleting_removes_its_rows_original_and_index_entries_and_no_neighbours(store, delete):
    before, row, after = (store(build_user_message(f"needle {n}"), *build_tool_exchange("a")) for n in range(3))
    original = row.origins.get().source.segments.get().digest
    delete(row)
    assert original not in BlobStore().list_names()
    assert not any(table.objects.for_transcript(row).exists() for table in (Block, Message, Turn, SearchDocument))
    assert fetch_column("transcript", "/api/v1/search/", q="needle") == [after.public_id, before.public_id]


def test_a_time_in_any_zone_can_be_stored(add):
    row = add({"id": "a", "created": "2026-01-02T00:00:00+23:00", "outputs": [{"type": "text", "text": "hi"}]})
    assert Transcript.objects.get(pk=row.pk).date.isoformat() == "2026-01-01T01:00:00+00:00"


def test_nul_and_lone_surrogates_round_trip(store):
    text = "a\0b\udcb2"
    row = store(
        build_model_message(text, author=text),
        *build_tool_exchange(text, text, {text: text}, text),
        model=text,
        metadata={text: text},
    )
    loaded = loader.load_transcript(Transcript.objects.get(pk=row.pk))
    assert json.dumps([loaded.blocks[0].text, loaded.blocks[1].arguments, loaded.metadata, loaded.model]) == json.dumps(
        [text, {text: text}, {text: text}, text]
    )


def build_interactions_log(*ids):
    """The id `b<a` is an interaction whose previous interaction is `a`."""
    pairs = (id.partition("<")[::2] for id in ids)
    return to_jsonl(
        *(
            {"id": id, "previous_interaction_id": parent, "outputs": [{"type": "text", "text": id}]}
            for id, parent in pairs
        )
    )


def test_joining_a_file_first_uploaded_without_join_creates_a_new_transcript():
    import_files([InputFile("s.jsonl", build_interactions_log("a", "b"))])
    joined = import_file(build_interactions_log("a", "b"), join=True)
    assert (joined.duplicate, load_texts(joined.transcript)) == (False, ["a", "b"])


def test_a_joined_log_is_not_overwritten_by_its_first_part():
    joined = import_file(build_interactions_log("a", "b"), join=True).transcript
    import_files([InputFile("s.jsonl", build_interactions_log("a", "b", "c"))])
    assert load_texts(joined) == ["a", "b"]


def test_new_lines_that_link_two_stored_transcripts_do_not_merge_them():
    before = import_files([InputFile("s.jsonl", build_interactions_log("a", "c<b", "z"))]).transcripts
    after = import_files([InputFile("s.jsonl", build_interactions_log("a", "c<b", "z", "b<a"))]).transcripts
    assert [item.transcript for item in after] == [item.transcript for item in before]
    assert [load_texts(item.transcript) for item in after] == [["a", "b"], ["c"], ["z"]]


def test_a_note_stays_on_its_block_when_new_lines_add_to_an_earlier_message():
    def build_record(type, block):
        return {"type": type, "sessionId": "s", "message": {"id": "m", "role": type, "content": [block]}}

    first, second = (build_record("assistant", {"type": "tool_use", "id": id, "name": id, "input": {}}) for id in "ab")
    result = build_record("user", {"type": "tool_result", "tool_use_id": "a", "content": "done"})
    row = import_file(to_jsonl(first, result)).transcript
    row.notes.create(position=1, text="On the result")
    import_file(to_jsonl(first, result, second))
    assert row.notes.get().position == 2


def test_there_is_no_cost_where_the_model_made_media(store):
    image, fields = (
        Media("image", "image/png", Blob.from_bytes(build_image())),
        {"usage": Usage(9, 9), "model": "gemini-2.5-pro"},
    )
    assert store(build_user_message(image), build_model_message("Seen", **fields)).cost > 0
    assert store(build_model_message(image, **fields)).cost is None
