"""Multi-record files: response boundaries and grouping."""

import json

import pytest

from tests.formats.uploads import (
    build_candidates_response,
    build_contents_request,
    build_interaction_response,
    build_model_step,
    build_user_step,
    encode_json_lines,
    get_block_texts,
    parse_single_transcript,
    parse_transcripts,
)
from transcripts.analysis.checks import run_checks
from transcripts.analysis.pairing import pair_calls
from transcripts.content.usage import Usage

USER_MESSAGE = {"role": "user", "content": "Hi"}
COMPLETION = {"choices": [{"message": {"role": "assistant", "content": "Yo"}, "finish_reason": "stop"}]}
REPLY = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Yo"}]}
TOOL_USE = {"type": "tool_use", "id": "t", "name": "f", "input": {}}


def parse_block_texts(*records):
    return [get_block_texts(transcript) for transcript in parse_transcripts({"a.jsonl": encode_json_lines(*records)})]


def build_chunk(id, text, finish_reason=None):
    return {"id": id, "choices": [{"delta": {"content": text}, "finish_reason": finish_reason}]}


def get_findings(transcript):
    findings = run_checks(transcript, pair_calls(transcript)).findings
    return [(finding.check, finding.severity) for finding in findings if finding.severity != "note"]


def test_a_truncated_line_is_reported_on_the_transcript_before_it():
    examples = [{"messages": [USER_MESSAGE, {"role": "assistant", "content": answer}]} for answer in "abc"]
    transcripts = parse_transcripts({"a.jsonl": encode_json_lines(*examples[:2], '{"messages": [', examples[2])})
    assert [[warning.where for warning in transcript.warnings] for transcript in transcripts] == [[], ["line 3"], []]


def test_a_truncated_line_is_reported_on_the_session_and_not_on_its_sub_agent():
    line = {"type": "user", "sessionId": "s", "message": USER_MESSAGE}
    transcripts = parse_transcripts(
        {"a.jsonl": encode_json_lines(line, line | {"isSidechain": True, "agentId": "a"}, '{"type": "us')}
    )
    assert [len(transcript.warnings) for transcript in transcripts] == [1, 0]


@pytest.mark.parametrize(
    "body",
    [
        {"messages": [USER_MESSAGE], "response": COMPLETION},
        {"messages": [USER_MESSAGE], **COMPLETION},
        {"input": [USER_MESSAGE], "object": "response", "output": [REPLY]},
        build_contents_request("Hi") | build_candidates_response("Yo"),
        build_contents_request("Hi") | {"response": build_candidates_response("Yo")},
        {
            "request": json.dumps(build_contents_request("Hi")),
            "response": f"data: {json.dumps(build_candidates_response('Yo'))}\n\n",
        },
        encode_json_lines(build_contents_request("Hi")["contents"], build_candidates_response("Yo")),
    ],
)
def test_both_sides_are_read_however_they_were_saved_together(body):
    assert get_block_texts(parse_single_transcript(body)) == ["Hi", "Yo"]


def test_a_chat_stream_that_was_truncated_is_not_merged_with_its_retry():
    assert parse_block_texts(
        build_chunk("a", "H"), build_chunk("a", "e"), build_chunk("b", "Hel"), build_chunk("b", "lo", "stop")
    ) == [
        ["He"],
        ["Hello"],
    ]


def test_chat_streams_with_one_id_are_split_at_their_finish_reasons():
    assert parse_block_texts(build_chunk("a", "One", "stop"), build_chunk("a", "Two", "stop")) == [["One"], ["Two"]]


def test_two_answers_to_one_prompt_are_not_parsed_as_a_stream():
    poems = ["The sea is wide. " * 9, "The sea is deep. " * 9]
    usages = [{"usageMetadata": {"promptTokenCount": 5, "totalTokenCount": total}} for total in (50, 53)]
    assert parse_block_texts(
        build_candidates_response(poems[0]) | usages[0], build_candidates_response(poems[1]) | usages[1]
    ) == [poems[:1], poems[1:]]


def test_the_lines_of_a_tuning_file_stay_separate():
    assert parse_block_texts(build_contents_request("a", "b"), build_contents_request("a", "b", "c", "d")) == [
        ["a", "b"],
        ["a", "b", "c", "d"],
    ]


@pytest.mark.parametrize(("status", "text"), [("in_progress", "Hel"), ("completed", "Hello")])
def test_a_response_that_was_saved_again_is_shown_and_counted_once(status, text):
    fields = {"id": "1", "usage": {"total_input_tokens": 5}}
    transcript = parse_single_transcript(
        encode_json_lines(
            build_interaction_response(build_model_step(text), status=status, **fields),
            build_interaction_response(build_model_step("Hello"), **fields),
        )
    )
    assert (get_block_texts(transcript), transcript.usage) == (["Hello"], Usage(5))


def test_responses_without_their_requests_need_no_results():
    call = {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}"}
    first = {"object": "response", "id": "1", "output": [call]}
    assert (
        get_findings(
            parse_single_transcript(
                encode_json_lines(first, {"object": "response", "previous_response_id": "1", "output": [REPLY]})
            )
        )
        == []
    )


def test_a_request_for_approval_is_not_an_empty_answer():
    body = {"object": "response", "status": "completed", "output": [{"type": "mcp_approval_request"}]}
    assert get_findings(parse_single_transcript(body | {"usage": {"input_tokens": 1}})) == []


def test_a_batch_jobs_inline_results_keep_their_failures():
    results = [
        {"response": build_candidates_response("Yo"), "metadata": {}},
        {"error": {"message": "Bad"}, "metadata": {}},
    ]
    transcripts = parse_transcripts({"a.json": {"inlinedResponses": results}})
    assert [(get_block_texts(transcript), transcript.error) for transcript in transcripts] == [
        (["Yo"], None),
        ([], "Bad"),
    ]


def test_the_events_that_anthropics_sdk_adds_to_a_stream_are_not_shown_again():
    delta = {"type": "content_block_delta", "delta": {"type": "text_delta", "text": "Yo"}}
    echo = {"type": "text", "text": "Yo", "snapshot": "Yo"}
    assert parse_block_texts({"type": "message_start"}, delta, echo, delta, {"type": "message_stop"}) == [["YoYo"]]


def test_a_bare_list_of_anthropics_blocks_is_an_answer():
    assert [block.kind for block in parse_single_transcript([{"type": "text", "text": "Yo"}, TOOL_USE]).blocks] == [
        "text",
        "toolCall",
    ]


def test_claude_codes_stream_output_counts_a_reply_once():
    reply = {"id": "m", "role": "assistant", "content": [TOOL_USE], "usage": {"input_tokens": 5}}
    line = {"type": "assistant", "session_id": "s", "message": reply}
    transcript = parse_single_transcript(
        encode_json_lines(line, line, {"type": "result", "subtype": "success", "result": "Yo"})
    )
    assert (transcript.format, len(transcript.messages), transcript.usage) == ("claude-code", 1, Usage(5))


class TestGeminiThroughChat:
    SIGNED = {"extra_content": {"google": {"thought_signature": "c2ln"}}}

    def check_calls(self, *fields, model="gemini-3-pro"):
        messages = [USER_MESSAGE]
        for index, call_fields in enumerate(fields):
            call = {"id": f"c{index}", "function": {"name": "f", "arguments": f'{{"n": {index}}}'}} | call_fields
            messages += [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": f"c{index}"}]
        return get_findings(parse_single_transcript({"model": model, "messages": messages}))

    def test_signed_calls_pass(self):
        assert self.check_calls(self.SIGNED, self.SIGNED) == []

    def test_an_unsigned_call_among_signed_ones_is_an_error(self):
        assert self.check_calls(self.SIGNED, {}) == [("missing-signature", "error")]

    def test_with_none_signed_it_is_a_warning(self):
        assert self.check_calls({}) == [("missing-signature", "warning")]

    def test_a_gateways_own_field_passes(self):
        assert self.check_calls({"provider_specific_fields": {"thought_signature": "c2ln"}}) == []

    def test_other_models_need_none(self):
        assert self.check_calls({}, model="gpt-5") == []


def test_a_stored_copy_with_its_prompt_replaces_the_response():
    assert parse_block_texts(
        build_interaction_response(build_model_step("Yo"), id="1"),
        build_interaction_response(build_user_step("Hi"), build_model_step("Yo"), id="1"),
    ) == [["Hi", "Yo"]]
