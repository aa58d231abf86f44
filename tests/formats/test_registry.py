import re
from pathlib import Path

from tests.formats.uploads import get_block_texts, parse_single_transcript
from transcripts.formats.registry import FORMATS, get_format
from transcripts.parsing import detection

DOCS = Path(__file__).parents[2] / "docs"


def test_every_format_is_documented_in_registry_order():
    rows = re.findall(r"^\| `([a-z-]+)` \|", (DOCS / "formats.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert rows == [format.name for format in FORMATS]


def test_the_documented_example_parser_works(monkeypatch):
    source = (DOCS / "adding-a-format.md").read_text(encoding="utf-8").split("```")[1].removeprefix("python")
    exec(source, module := {})
    monkeypatch.setattr(detection, "FORMATS", [*FORMATS, module["FORMAT"]])
    transcript = parse_single_transcript({"diary": 1, "entries": [{"who": "me", "says": "Hello"}, 7]})
    assert (get_block_texts(transcript), transcript.warnings[0].where) == (["Hello", "7"], "entries[1]")


def test_agent_runs_are_the_logs_and_trajectories():
    expected = {"gemini-cli", "adk", "claude-code", "codex", "atif", "inspect", "otel"}
    assert {row.name for row in FORMATS if row.is_agent_run} == expected


def test_an_unknown_format_name_has_no_capabilities():
    row = get_format("diary")
    assert (row.label, row.is_agent_run, bool(row.rules)) == ("diary", False, False)
