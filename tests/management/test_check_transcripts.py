"""No test here may touch the database, since the command stores nothing."""

import json
from xml.etree import ElementTree

import pytest
from django.core.management import call_command

from tests.team import build_conversation_json

ORPHAN_RESULT_JSON = json.dumps(
    [*json.loads(build_conversation_json()), {"toolResult": {"callId": "b", "functionResult": {}}}]
).encode()


def test_a_valid_chain_passes(tmp_path, capsys):
    (tmp_path / "run").write_bytes(build_conversation_json())
    call_command("check_transcripts", tmp_path)
    assert "Checked 1 transcript: 0 errors" in capsys.readouterr().out


def test_an_error_fails_and_is_reported_as_json(tmp_path, capsys):
    (tmp_path / "run").write_bytes(ORPHAN_RESULT_JSON)
    with pytest.raises(SystemExit, match="1"):
        call_command("check_transcripts", tmp_path / "run", "--json")
    (report,) = json.loads(capsys.readouterr().out)["transcripts"]
    assert report["files"] == ["run"]
    assert ("error", 4) in [(finding["severity"], finding["position"]) for finding in report["findings"]]


def test_finding_nothing_to_check_is_a_failure(tmp_path):
    with pytest.raises(SystemExit, match="1"):
        call_command("check_transcripts", tmp_path)


def test_a_threshold_fails_and_is_reported_as_junit(tmp_path):
    path, report_path = tmp_path / "a\x1b<b>", tmp_path / "reports/junit.xml"
    path.write_text(json.dumps({"candidates": [{"content": {"parts": [{"text": "a"}]}, "finishReason": "MAX_TOKENS"}]}))
    call_command("check_transcripts", path)
    call_command("check_transcripts", path, "--fail-on", "note", "--ignore", "truncated")
    with pytest.raises(SystemExit, match="1"):
        call_command("check_transcripts", path, tmp_path / "absent", "--fail-on", "warning", "--junit", report_path)
    root = ElementTree.parse(report_path).getroot()
    assert root.attrib == {"tests": "2", "failures": "1", "errors": "1"}
    assert root.find(".//failure").text.startswith("warning truncated at block 0")


def test_a_skipped_check_is_printed_and_runs_with_a_model(tmp_path, capsys):
    parts = [{"text": "go"}, {"functionCall": {"name": "f"}}, {"functionResponse": {"name": "f", "response": {}}}]
    contents = [{"role": role, "parts": [part]} for role, part in zip(("user", "model", "user"), parts, strict=True)]
    (tmp_path / "request").write_text(json.dumps({"contents": contents}))
    call_command("check_transcripts", tmp_path)
    assert "Not checked: missing-signature." in capsys.readouterr().out
    with pytest.raises(SystemExit, match="1"):
        call_command("check_transcripts", tmp_path, "--model", "gemini-3-flash")
