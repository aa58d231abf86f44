from itertools import batched
from unittest.mock import patch

import pytest
from django.contrib.auth.models import User

from tests.client import fetch_export, to_jsonl
from tests.services.agent_logs import GENERATORS
from tests.services.libraries import delete_transcript, load_derived_rows, upload_records
from tests.team import create_account
from transcripts.formats.registry import FORMATS
from transcripts.models import BlobReference, Note, Source, Transcript
from transcripts.parsing.pipeline import InputFile, parse_files
from transcripts.search.index import find_entries
from transcripts.search.query import WordQuery
from transcripts.services import imports
from transcripts.services.source_files import read_source

pytestmark = pytest.mark.django_db


@pytest.fixture
def whole_parses():
    """The sizes of the files that imports parsed whole."""
    sizes = []

    def record_sizes(files, **options):
        sizes.extend(len(file.data) for file in files)
        return parse_files(files, **options)

    with patch.object(imports, "parse_files", record_sizes):
        yield sizes


def generate_log(format_name="claude-code", seed=0, disorder=0, turn_count=6):
    return GENERATORS[format_name](seed, disorder).generate_log(turn_count)


def append_records(*records, owner=None, **options):
    return imports.append_to_source("key", "log.jsonl", to_jsonl(*records), owner, **options)


def import_growing_file(records, owner=None):
    return imports.import_files(
        [InputFile("log.jsonl", to_jsonl(*records))], owner, may_grow=True, restore_deleted=False
    )


def assert_equals_one_import(records, owner):
    reference = create_account(f"reference{User.objects.count()}")
    upload_records(*records, owner=reference)
    assert load_derived_rows(owner) == load_derived_rows(reference)


def test_every_log_format_is_resumable_and_has_a_generator():
    assert {format.name for format in FORMATS if format.is_log and format.parse_part} == GENERATORS.keys()


@pytest.mark.parametrize(("seed", "disorder", "min_incremental_share"), [(0, 0, 0.8), (1, 1, 0.25), (2, 2, 0.1)])
@pytest.mark.parametrize("format_name", GENERATORS)
def test_appends_equal_one_import(format_name, seed, disorder, min_incremental_share, whole_parses):
    owner, stored, is_incremental = create_account("ana"), [], []
    for index, records in enumerate(batched(generate_log(format_name, seed, disorder, 14), 4, strict=False)):
        whole_parses.clear()
        append_records(*records, owner=owner)
        is_incremental.append(not whole_parses)
        stored += records
        if index % 8 == 7:
            assert_equals_one_import(stored, owner)
    assert_equals_one_import(stored, owner)
    assert sum(is_incremental) >= min_incremental_share * len(is_incremental)


@pytest.mark.parametrize("format_name", GENERATORS)
def test_the_totals_of_a_long_log_equal_those_of_one_import(format_name, whole_parses):
    """Its findings are cut, and its ribbon and context sizes are sampled."""
    owner, records = create_account("ana"), generate_log(format_name, turn_count=300)
    append_records(*records[:-300], owner=owner)
    for batch in batched(records[-300:], 60, strict=True):
        append_records(*batch, owner=owner)
    assert len(whole_parses) == 1
    assert_equals_one_import(records, owner)


def test_a_growing_file_is_parsed_whole_only_until_its_first_extension(whole_parses):
    owner, records = create_account("ana"), generate_log()
    for stop in range(len(records) - 12, len(records) + 1):
        [imported] = import_growing_file(records[:stop], owner).transcripts
    assert imported.updated
    assert len(whole_parses) == 2
    assert read_source(Source.objects.get()) == to_jsonl(*records)
    assert BlobReference.objects.exclude(source=None).count() <= 4
    assert find_entries(WordQuery.parse("prompt")).count() == 6
    assert_equals_one_import(records, owner)


def test_a_rewritten_file_is_not_appended_to_its_checkpoint():
    records, other = generate_log(), generate_log("codex", turn_count=20)
    import_growing_file(records[:-1])
    import_growing_file(records)
    import_growing_file(other)
    assert [fetch_export(row, "original") for row in Transcript.objects.all()] == [to_jsonl(*other), to_jsonl(*records)]


def test_an_append_follows_that_of_another_writer():
    owner, records = create_account("ana"), generate_log()
    import_growing_file(records[:-4], owner)
    import_growing_file(records[:-3], owner)
    upload_records(*records[:-1], owner=owner)
    import_growing_file(records, owner)
    assert_equals_one_import(records, owner)


def test_an_append_does_not_revive_a_deleted_transcript():
    *records, last = generate_log()
    delete_transcript(append_records(*records).transcripts[0].transcript)
    append_records(last)
    assert not Transcript.objects.exists()


def test_an_append_keeps_and_adds_annotations(whole_parses):
    *records, last = generate_log()
    row = append_records(*records).transcripts[0].transcript
    row.set_title("Renamed")
    row.save()
    append_records(last, tags=["live"], attributes={"run": 1})
    row.refresh_from_db()
    assert (row.title, row.tags.get().name, row.get_attributes()["run"]) == ("Renamed", "live", 1)
    assert len(whole_parses) == 1


def test_a_note_follows_its_block_when_the_open_turn_shifts():
    header, *prompts = [{"sessionId": "s1", "projectHash": "0f3a"}] + [
        {"id": text, "type": "user", "content": text} for text in ("first", "second")
    ]
    answer, notice = {"id": "a", "type": "gemini", "content": "Yes"}, {"id": "n", "type": "info", "content": "Noted"}
    row = append_records(header, *prompts, answer, notice).transcripts[0].transcript
    note = Note.objects.create(transcript=row, position=3, text="On the notice")
    append_records(answer | {"thoughts": [{"description": "Thinking"}]})
    note.refresh_from_db()
    assert note.position == 4
