"""The providers' rules for the content of results and prefills."""

import pytest

from tests.formats.uploads import parse_single_transcript
from transcripts.analysis.checks import run_checks
from transcripts.analysis.pairing import pair_calls

PROMPT = {"role": "user", "content": "Ferry?"}
CLAUDE_SETTINGS = {"model": "claude-sonnet-4-5", "max_tokens": 10, "system": "Be brief."}


def get_check_names(body):
    transcript = parse_single_transcript(body)
    return [finding.check for finding in run_checks(transcript, pair_calls(transcript)).findings]


@pytest.mark.parametrize(
    ("value", "expected"),
    [("", []), ([{"type": "text", "text": "a"}], []), (None, ["result-shape"]), ({}, ["result-shape"])],
)
def test_openai_requires_a_string_or_parts(value, expected):
    function = {"name": "search", "arguments": "{}"}
    call = {"role": "assistant", "tool_calls": [{"id": "a", "type": "function", "function": function}]}
    messages = [PROMPT, call, {"role": "tool", "tool_call_id": "a", "content": value}]
    output = {"type": "function_call_output", "call_id": "a", "output": value}
    items = [PROMPT, {"type": "function_call", "call_id": "a"} | function, output]
    assert get_check_names({"model": "gpt-4o", "messages": messages}) == expected
    assert get_check_names({"model": "gpt-4o", "input": items}) == expected


def test_a_referenced_item_may_be_the_call():
    items = [
        PROMPT,
        {"type": "item_reference", "id": "fc_1"},
        {"type": "function_call_output", "call_id": "a", "output": ""},
    ]
    assert get_check_names({"model": "gpt-4o", "input": items}) == []


@pytest.mark.parametrize("is_error", [False, True])
def test_anthropic_requires_content_in_an_error_result(is_error):
    call = {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "search", "input": {}}]}
    result = {"type": "tool_result", "tool_use_id": "a", "content": "", "is_error": is_error}
    body = CLAUDE_SETTINGS | {"messages": [PROMPT, call, {"role": "user", "content": [result]}]}
    assert ("empty-content" in get_check_names(body)) == is_error


def test_trailing_white_space_is_a_defect_only_in_a_failed_request():
    request = CLAUDE_SETTINGS | {"messages": [PROMPT, {"role": "assistant", "content": "At "}]}
    error = {"type": "error", "error": {"type": "invalid_request_error", "message": "Refused"}}
    assert get_check_names(request) == []
    assert "empty-content" in get_check_names({"request": request, "response": error, "status_code": 400})
