import gzip
import json
from itertools import pairwise
from random import Random

import pytest

from tests.client import fetch_export, to_jsonl
from tests.services.libraries import (
    build_run,
    delete_transcript,
    get_run_texts,
    load_library_texts,
    load_texts,
    upload_records,
)
from tests.team import create_account
from transcripts.models import Source, Transcript
from transcripts.parsing.pipeline import InputFile
from transcripts.services import imports
from transcripts.services.imports import import_files

pytestmark = pytest.mark.django_db


def get_states(result):
    return ["duplicate" if item.duplicate else "updated" if item.updated else "new" for item in result.transcripts]


def build_pair(directory, exchange):
    return [InputFile(f"{directory}/{side}.json", json.dumps(body).encode()) for side, body in exchange.items()]


def build_session(*words):
    messages = [{"id": word, "type": "user", "timestamp": "2026-01-01T00:00:00Z", "content": word} for word in words]
    document = {"sessionId": "session-1", "projectHash": "p", "startTime": "2026-01-01T00:00:00Z", "messages": messages}
    return [InputFile("session.json", json.dumps(document, indent=1).encode())]


@pytest.mark.parametrize("seed", range(30))
def test_any_interleaving_in_any_uploads_gives_each_run_once_or_a_warning(seed):
    random = Random(seed)
    specifications = {name: (random.randint(1, 4), random.choice([None, ["hi"], ["hi", "Hello"]])) for name in "abc"}
    runs = {name: build_run(name, *specification) for name, specification in specifications.items()}
    order = [name for name, run in runs.items() for _ in run]
    random.shuffle(order)
    records = [runs[name].pop(0) for name in order]
    cuts = sorted({0, len(records), *random.choices(range(len(records)), k=random.randint(0, 6))})
    warnings = [warning for start, stop in pairwise(cuts) for warning in upload_records(*records[start:stop]).warnings]
    stored = load_library_texts()
    assert all(len({text[0] for text in texts if " " in text}) <= 1 for texts in stored)
    assert warnings or stored == sorted(get_run_texts(name, *values) for name, values in specifications.items())


def test_a_later_exchange_extends_its_transcript_and_an_earlier_one_is_a_duplicate():
    first, second = build_run("a", 2)
    states = [get_states(upload_records(record, name="exchange.json")) for record in (first, second, first, second)]
    assert states == [["new"], ["updated"], ["duplicate"], ["duplicate"]]
    assert load_library_texts() == [get_run_texts("a", 2)]


def test_another_owners_exchange_extends_nothing():
    first, second = build_run("a", 2)
    upload_records(first, owner=create_account("ana"))
    assert get_states(upload_records(second, owner=create_account("ben"))) == ["new"]


def test_trials_that_share_a_request_file_stay_apart():
    for name in "ab":
        assert get_states(import_files(build_pair(name, *build_run(name, 1, ["hi"])))) == ["new"]
    assert load_library_texts() == [["hi", "a answer 0"], ["hi", "b answer 0"]]


def test_older_and_compressed_copies_of_a_log_are_duplicates():
    records = build_run("a", 3)
    upload_records(*records)
    assert get_states(upload_records(*records[:2], name="old.jsonl")) == ["duplicate"]
    assert get_states(import_files([InputFile("log.gz", gzip.compress(to_jsonl(*records)))])) == ["duplicate"]
    assert (load_library_texts(), Source.objects.count()) == ([get_run_texts("a", 3)], 1)


def test_the_original_of_a_grown_log_is_the_last_upload():
    records = build_run("a", 4)
    uploads = [to_jsonl(*records[:count]) for count in range(1, 5)]
    uploads[1] = gzip.compress(uploads[1])
    for data in uploads:
        import_files([InputFile("log", data)])
        assert fetch_export(Transcript.objects.get(), "original") == data


def test_a_rewritten_session_document_replaces_its_source():
    results = [import_files(build_session(*words)) for words in ("ab", "abc", "a")]
    assert list(map(get_states, results)) == [["new"], ["updated"], ["duplicate"]]
    assert (load_library_texts(), Source.objects.count()) == ([["a", "b", "c"]], 1)


def test_a_shared_transcript_grows_only_from_its_own_source():
    records = build_run("a", 3)
    row = upload_records(records[0]).transcripts[0].transcript
    Transcript.objects.update(is_shared=True)
    assert get_states(upload_records(*records[:2])) == ["updated"]
    assert get_states(upload_records(records[2], name="other.json")) == ["new"]
    assert load_texts(row) == get_run_texts("a", 2)


def test_a_grown_log_writes_only_the_transcripts_that_changed():
    (a1, a2), (b1,) = build_run("a", 2), build_run("b", 1)
    upload_records(a1, b1)
    assert get_states(upload_records(a1, b1, a2)) == ["updated", "duplicate"]
    assert list(Transcript.objects.order_by("pk").values_list("revision", flat=True)) == [2, 1]


@pytest.mark.parametrize("has_neighbor", [False, True])
def test_only_a_named_file_that_extends_nothing_restores_a_deleted_conversation(has_neighbor):
    (a1, a2), neighbors = build_run("a", 2), build_run("b", 1) * has_neighbor
    delete_transcript(upload_records(a1, *neighbors).transcripts[0].transcript)
    assert upload_records(a1, *neighbors, restore_deleted=False).deleted_count == 1
    assert upload_records(a1, *neighbors, a2).deleted_count == 1
    assert Transcript.objects.count() == has_neighbor
    assert get_states(upload_records(a1, *neighbors))[0] == "new"


def test_a_deleted_session_stays_deleted_when_its_document_is_rewritten():
    delete_transcript(import_files(build_session("a")).transcripts[0].transcript)
    assert import_files(build_session("a", "b"), restore_deleted=False).transcripts == []
    assert get_states(import_files(build_session("a", "b"))) == ["new"]


def test_an_import_is_planned_again_if_another_finished_first(monkeypatch):
    records, begin_transaction = build_run("a", 2), imports.begin_blob_transaction

    def import_concurrently():
        monkeypatch.undo()
        upload_records(records[0])
        return begin_transaction()

    monkeypatch.setattr(imports, "begin_blob_transaction", import_concurrently)
    assert get_states(upload_records(*records)) == ["updated"]
    assert load_library_texts() == [get_run_texts("a", 2)]
