import json
from itertools import pairwise
from random import Random

import pytest
from django.db import connection

from benchmarks.workloads import WRITERS, build_conversation
from tests.client import fetch_column, fetch_export, to_jsonl
from tests.services.libraries import build_run, delete_transcript, get_run_texts, load_derived_rows, load_library_texts
from tests.team import create_account
from transcripts.models import BlobReference, Transcript
from transcripts.parsing.pipeline import InputFile
from transcripts.services.imports import append_to_source, import_files

pytestmark = pytest.mark.django_db


def append_records(*records):
    return append_to_source("key", "log.jsonl", to_jsonl(*records))


def build_log(format_name, seed):
    if format_name == "exchanges":
        return to_jsonl(*(record for step in zip(build_run("a", 5), build_run("b", 5), strict=True) for record in step))
    data = WRITERS[format_name](build_conversation(40, seed))
    return to_jsonl(*json.loads(data)["events"]) if format_name == "adk" else data


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("format_name", ["exchanges", "adk", "claude-code", "codex", "gemini-cli"])
def test_importing_in_pieces_equals_importing_at_once(format_name, seed):
    data, random = build_log(format_name, seed), Random(seed)
    at_once, appended, uploaded = map(create_account, ("ana", "ben", "cam"))
    line_ends = [index + 1 for index, byte in enumerate(data) if byte == ord("\n")]
    for start, stop in pairwise(sorted({0, len(data), *random.choices(line_ends, k=6)})):
        append_to_source("key", "log.jsonl", data[start:stop], appended)
    for stop in sorted({len(data), *random.choices(range(line_ends[0], len(data)), k=4)}):  # in mid-line too
        import_files([InputFile("log.jsonl", data[:stop])], uploaded)
    import_files([InputFile("log.jsonl", data)], at_once)
    assert (expected := load_derived_rows(at_once))
    assert load_derived_rows(appended) == expected
    assert load_derived_rows(uploaded) == expected


def test_many_appends_leave_few_segments_and_one_index_entry_a_block():
    records = [record for index in range(30) for record in build_run(f"run{index}", 1)]
    for record in records:
        append_records(record)
    assert BlobReference.objects.count() <= 5
    assert fetch_export(Transcript.objects.first(), "original") == to_jsonl(*records)
    assert sorted(fetch_column("position", "/api/v1/search/", q="run7")) == [0, 1]


@pytest.mark.skipif(connection.vendor != "sqlite", reason="The trigger is written for SQLite.")
def test_an_append_writes_as_many_blocks_to_a_long_log_as_to_a_short_one():
    def count_block_writes(name, step_count):
        *records, last = build_run(name, step_count)
        append_to_source(name, "log.jsonl", to_jsonl(*records))
        connection.cursor().execute("DELETE FROM writes")
        append_to_source(name, "log.jsonl", to_jsonl(last))
        return connection.cursor().execute("SELECT count(*) FROM writes").fetchone()[0]

    connection.cursor().execute("CREATE TEMP TABLE writes (id)")
    connection.cursor().execute(
        "CREATE TEMP TRIGGER count_writes AFTER INSERT ON transcripts_block BEGIN INSERT INTO writes VALUES (1); END"
    )
    assert (count_block_writes("a", 3), count_block_writes("b", 40)) == (2, 2)


def test_a_deleted_run_stays_deleted_while_its_log_grows():
    first, second, third = build_run("a", 3)
    delete_transcript(append_records(first).transcripts[0].transcript)
    for record in (second, *build_run("b", 1), third):
        append_records(record)
    assert load_library_texts() == [get_run_texts("b", 1)]


def test_an_append_past_the_size_limit_is_refused(settings):
    first, second = build_run("a", 2)
    append_records(first)
    settings.MAX_UPLOAD_BYTES = len(to_jsonl(first)) + 1
    assert append_records(second).errors[0].too_large
    assert fetch_export(Transcript.objects.get(), "original") == to_jsonl(first)
