import pytest

from tests.formats.google.builders import (
    build_call,
    build_content,
    build_outline,
    build_response,
    build_result,
    get_error_checks,
    parse_transcript,
    parse_transcripts,
)
from transcripts.content.types import Request
from transcripts.content.usage import Usage
from transcripts.formats.google.generate_content import FORMAT

PROMPT = build_content("user", "Tide?")
TOOL_HISTORY = [
    PROMPT,
    build_content("model", build_call("tide")),
    build_content("user", build_result("tide", metres=2)),
]


def test_each_content_is_one_message_and_results_have_the_tool_role():
    contents = [
        {"parts": [{"text": "Tide?"}]},
        build_content("model", "One"),
        build_content("model", build_call("tide")),
    ]
    transcript = parse_transcript({"contents": [*contents, build_content("function", build_result("tide", metres=2))]})
    assert build_outline(transcript) == [("user", "Tide?"), ("model", "One"), ("model", "tide"), ("tool", "metres")]


def test_a_request_is_described_on_its_last_message():
    transcript = parse_transcript(
        {
            "model": "models/gemini-2.5-flash",
            "systemInstruction": build_content("user", "Be brief"),
            "contents": TOOL_HISTORY,
            "tools": [
                {"functionDeclarations": [{"name": "tide", "parameters": {"type": "OBJECT"}}]},
                {"urlContext": {}},
            ],
            "toolConfig": {"functionCallingConfig": {"allowedFunctionNames": ["tide"]}},
            "generationConfig": {"maxOutputTokens": 64},
        }
    )
    expected = Request(tool_names=["tide"], allowed_tools=["tide"], has_system=True, max_output_tokens=64)
    assert [message.request for message in transcript.messages] == [None, None, None, expected]
    assert (transcript.messages[0].role, transcript.model) == ("system", "gemini-2.5-flash")
    assert [tool.kind for tool in transcript.tools] == ["function", "url_context"]
    assert get_error_checks(transcript) == []


@pytest.mark.parametrize("contents", ["Tide?", ["Tide?"], PROMPT, [{"role": "user", "parts": ["Tide?"]}]])
def test_sdk_arguments_are_a_request(contents):
    transcript = parse_transcript(
        {"model": "gemini-2.5-flash", "contents": contents, "config": {"system_instruction": "Be brief"}}
    )
    assert build_outline(transcript) == [("system", "Be brief"), ("user", "Tide?")]


def test_cached_content_is_history_that_the_server_holds():
    transcript = parse_transcript({"cachedContent": "cachedContents/1", "contents": TOOL_HISTORY[2:]})
    assert transcript.is_fragment
    assert not transcript.messages[0].request.stateless


def test_a_bare_history_has_no_request_and_keeps_unknown_records():
    transcript = parse_transcript(PROMPT, {"bookmark": 1}, build_content("model", "High"))
    assert build_outline(transcript) == [("user", "Tide?"), ("notice", "bookmark"), ("model", "High")]
    assert not any(message.request for message in transcript.messages)


def test_a_log_of_requests_is_one_conversation():
    transcript = parse_transcript(
        {"contents": [PROMPT]}, build_response(build_call("tide")), {"contents": TOOL_HISTORY}, build_response("High")
    )
    assert build_outline(transcript) == [("user", "Tide?"), ("model", "tide"), ("tool", "metres"), ("model", "High")]


def test_batch_lines_are_joined_by_key():
    requests = [{"key": key, "request": {"contents": [build_content("user", key)]}} for key in "ab"]
    transcripts = parse_transcripts(
        *requests, *({"response": build_response(key * 2, id="..."), "key": key} for key in "ba")
    )
    assert [build_outline(transcript) for transcript in transcripts] == [
        [("user", key), ("model", key * 2)] for key in "ab"
    ]


def test_thought_tokens_are_outside_the_output_and_cached_ones_inside_the_input():
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 5, "thoughtsTokenCount": 7, "cachedContentTokenCount": 4}
    assert parse_transcript(build_response("High", usage=usage)).usage == Usage(input=10, output=5, thought=7, cached=4)


def test_other_candidates_are_alternatives():
    candidates = [build_response(text)["candidates"][0] for text in ("High", "Low")]
    transcript = parse_transcript({"candidates": candidates, "usageMetadata": {"promptTokenCount": 3}})
    assert build_outline(transcript) == [("model", "High"), ("alternative", "Low")]
    assert transcript.usage.total == 3


@pytest.mark.parametrize(
    ("body", "status", "error"),
    [
        (
            {"promptFeedback": {"blockReason": "OTHER", "blockReasonMessage": "No."}},
            "failed",
            "The prompt was blocked (OTHER). No.",
        ),
        ({**build_response("High"), "promptFeedback": {"safetyRatings": []}}, "completed", None),
        ({"candidates": [{"finishReason": "A_NEW_REASON", "finishMessage": "Odd."}]}, "failed", "Odd."),
        (build_response("Hi", finish_reason="MAX_TOKENS"), "incomplete", None),
        (build_response(build_call("tide"), finishMessage="Made a call."), "completed", None),
    ],
)
def test_status_follows_the_finish_reason_and_prompt_feedback(body, status, error):
    transcript = parse_transcript(body)
    assert (transcript.status, transcript.messages[0].error) == (status, error)


def test_calls_that_the_sdk_made_itself_come_before_the_answer():
    transcript = parse_transcript(
        build_response("High") | {"automatic_function_calling_history": TOOL_HISTORY, "sdk_http_response": {"a": 1}}
    )
    assert build_outline(transcript) == [("user", "Tide?"), ("model", "tide"), ("tool", "metres"), ("model", "High")]
    assert transcript.metadata == {}


def test_a_content_saved_as_a_repr_is_shown_with_a_warning():
    transcript = parse_transcript({"candidates": [{"content": "parts=[Part(text='High')]"}]})
    assert build_outline(transcript) == [("model", "parts=[Part(text='High')]")]
    assert len(transcript.warnings) == 1


@pytest.mark.parametrize(
    "value",
    [
        {"role": "user", "parts": [{"type": "text", "content": "Hi"}]},
        {"contents": "a file"},
        {"candidates": [{"name": "Ada"}]},
    ],
)
def test_similar_records_of_other_formats_do_not_match(value):
    assert not FORMAT.matches_record(value)
