import pytest

from tests.services.libraries import build_run, get_run_texts, load_derived_rows, load_texts, upload_records
from transcripts.models import Block, Transcript
from transcripts.parsing.pipeline import parse_files
from transcripts.services import rebuild
from transcripts.storage import writer

pytestmark = pytest.mark.django_db


def test_a_transcript_that_fails_does_not_stop_the_others_of_its_batch(monkeypatch):
    for name in "abc":
        upload_records(*build_run(name, 1), name=name)
    Transcript.objects.update(version=0)

    def parse_or_fail(files, **options):
        if files[0].name == "b":
            raise ValueError("invalid file")
        return parse_files(files, **options)

    monkeypatch.setattr(rebuild, "parse_files", parse_or_fail)
    assert rebuild.rebuild_transcripts() == (2, 1)
    assert load_texts(Transcript.objects.get(version=0)) == get_run_texts("b", 1)


@pytest.mark.parametrize("batch_size", [1, 2, 100])
def test_a_rebuild_gives_the_rows_of_an_import_at_any_batch_size(monkeypatch, batch_size):
    upload_records(*build_run("a", 2), *build_run("b", 3))
    upload_records(*build_run("c", 2), name="other.jsonl")
    expected = load_derived_rows(None)
    Transcript.objects.update(version=0)
    Block.objects.update(summary="outdated")
    monkeypatch.setattr(rebuild, "_MAX_BATCH_TRANSCRIPTS", batch_size)
    monkeypatch.setattr(writer, "_ROWS_PER_GROUP", batch_size)
    rebuild.rebuild_transcripts()
    assert load_derived_rows(None) == expected
