import io
import json
import sys

import pytest
from django.core.management import CommandError, call_command

from tests.team import build_conversation_json, create_account
from transcripts.models import Transcript
from viewer.management import input_files

pytestmark = pytest.mark.django_db


def write_files(directory, files):
    for name, data in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(data)
    return str(directory)


def list_batch_names(*paths):
    return [[file.name for file in batch] for batch in input_files.InputBatches(paths)]


def test_a_directory_is_imported_and_skipped_files_are_counted(tmp_path, capsys):
    call_command(
        "import", write_files(tmp_path, {"deep er/run": build_conversation_json(), "notes.txt": b"notes"}), "--tag", "x"
    )
    output = capsys.readouterr()
    assert output.out.split()[:2] == [Transcript.objects.get(tags__name="x").public_id, "new"]
    assert output.err == "1 transcript imported, 1 skipped as not transcripts.\n"


def test_invalid_files_fail_the_command_but_valid_files_are_imported(tmp_path, capsys):
    write_files(tmp_path, {"good": build_conversation_json(), "bad": b'{"steps": ['})
    with pytest.raises(SystemExit, match="1"):
        call_command("import", *(tmp_path / name for name in ("bad", "absent", "good")))
    assert "1 transcript imported, 2 failed." in capsys.readouterr().err


def test_a_dash_reads_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(build_conversation_json())))
    call_command("import", "-")
    assert Transcript.objects.get().call_count == 1


def test_an_oversized_file_is_an_error_unless_it_is_not_a_transcript(tmp_path, settings):
    settings.MAX_UPLOAD_BYTES = 100
    batches = input_files.InputBatches(
        [write_files(tmp_path / "all", {"big": build_conversation_json(), "film": b"\xff" * 200})]
    )
    assert list(batches) == [[]]
    assert ([error.file for error in batches.errors if error.too_large], batches.skipped) == (["all/big"], ["all/film"])


def test_batches_keep_directories_and_exchanges_together(tmp_path, monkeypatch):
    monkeypatch.setattr(input_files, "BATCH_BYTES", 1)
    directory = write_files(tmp_path / "r", dict.fromkeys(["a/1", "a/b/2", "a/c", "requests/3", "responses/3"], b"{}"))
    batches = [sorted(batch) for batch in list_batch_names(directory)]
    assert batches == [["r/a/1", "r/a/c"], ["r/a/b/2"], ["r/requests/3", "r/responses/3"]]


def test_an_oversized_directory_is_split_between_exchanges(tmp_path, monkeypatch):
    monkeypatch.setattr(input_files, "BATCH_BYTES", 1)
    monkeypatch.setattr(input_files, "DIRECTORY_BYTES", 1)
    pairs = [["r/request-1.json", "r/response-1.sse"], ["r/request-2.json", "r/response-2.sse"]]
    write_files(tmp_path, {name: b"{}" for pair in pairs for name in pair})
    assert list_batch_names(str(tmp_path / "r")) == pairs


def test_control_characters_in_names_and_titles_are_escaped(tmp_path, capsys):
    titled = json.dumps({"title": "a\x9b2J\u202e", "contents": [{"text": {"text": "x"}}]}).encode()
    with pytest.raises(SystemExit):
        call_command("import", write_files(tmp_path, {"titled": titled}), tmp_path / "\x1b[2J")
    assert "".join(capsys.readouterr()).replace("\n", "").isprintable()


def test_the_only_account_is_the_owner_and_several_need_a_name(tmp_path):
    directory, ana = write_files(tmp_path, {"run": build_conversation_json()}), create_account("ana")
    call_command("import", directory)
    ben = create_account("ben")
    with pytest.raises(CommandError, match="--user"):
        call_command("import", directory)
    call_command("import", directory, "--user", "ben")
    assert ana.transcripts.count() == ben.transcripts.count() == 1
