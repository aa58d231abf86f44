import pytest

from transcripts.analysis.checks import run_checks
from transcripts.analysis.pairing import pair_calls
from transcripts.content.types import Media, Text, ToolCall, ToolResult, walk_blocks
from transcripts.examples import load_example_files
from transcripts.media.presentation import get_presentation
from transcripts.media.probe import probe_media
from transcripts.parsing.pipeline import parse_files

FAILING = "Refund agent: failing run"


@pytest.fixture(scope="module")
def examples():
    parse_result = parse_files(load_example_files(), max_bytes=10**6)
    return {conversation.transcript.title: conversation.transcript for conversation in parse_result.conversations}


@pytest.fixture(scope="module")
def blocks(examples):
    return [block for transcript in examples.values() for block in walk_blocks(transcript.blocks)]


def get_failed_checks(transcript):
    return {finding.check for finding in run_checks(transcript, pair_calls(transcript)).findings}


def test_each_file_is_one_conversation_without_warnings(examples):
    assert [transcript.warnings for transcript in examples.values()] == [[]] * len(load_example_files())


def test_each_example_has_requests_to_list(examples):
    assert [title for title, transcript in examples.items() if not transcript.exchanges] == []


def test_examples_total_under_300_kb():
    assert sum(len(file.data) for file in load_example_files()) < 300_000


def test_examples_use_every_variant(blocks):
    kinds = {"text", "image", "audio", "video", "document", "thought", "toolCall", "toolResult"}
    assert {block.kind for block in blocks} == kinds


def test_examples_use_every_tool_kind_and_result_form(blocks):
    results = [block for block in blocks if type(block) is ToolResult and block.tool == "function"]
    assert len({block.tool for block in blocks if type(block) is ToolCall}) == 7
    assert {type(result.parts or result.value) for result in results} == {str, dict, list}


def test_examples_use_every_kind_of_citation(blocks):
    kinds = {annotation.kind for block in blocks if type(block) is Text for annotation in block.annotations}
    assert kinds == {"url", "file", "place"}


def test_all_example_media_can_be_displayed(blocks):
    embedded = [block for block in blocks if type(block) is Media and block.blob]
    for media in embedded:
        probe_media(media)
    assert {get_presentation(media) for media in embedded} == {"image", "audio", "video", "pdf", "table"}


def test_the_failing_run_has_the_expected_findings(examples):
    assert get_failed_checks(examples[FAILING]) >= {"bad-arguments", "loop", "unanswered-call"}


def test_no_other_example_has_a_finding(examples):
    assert "Refund agent: fixed run" in examples
    assert [title for title, transcript in examples.items() if get_failed_checks(transcript)] == [FAILING]
