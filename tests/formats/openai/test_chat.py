import base64

import pytest

from tests.formats.uploads import encode_json_lines, get_block_texts, parse_single_transcript, parse_transcripts
from transcripts.content.types import Annotation, Text, Thought, ToolCall, ToolResult, Unknown
from transcripts.content.usage import Usage

ASK = {"role": "user", "content": "Is the ferry running?"}


def build_answer(content=None, **fields):
    return {"role": "assistant", "content": content, **fields}


def build_call(id="c1", arguments='{"route": 4}'):
    return {"id": id, "type": "function", "function": {"name": "timetable", "arguments": arguments}}


def build_completion(*messages, finish="stop", **fields):
    choices = [{"message": message, "finish_reason": finish} for message in messages]
    return {"id": "r1", "object": "chat.completion", "model": "gpt-x", "choices": choices, **fields}


def build_chunk(finish=None, id="r1", **delta):
    return {"id": id, "object": "chat.completion.chunk", "choices": [{"delta": delta, "finish_reason": finish}]}


def test_a_request_records_its_tools_and_limits():
    tool = {"type": "function", "function": {"name": "timetable", "parameters": {"type": "object"}}}
    history = [{"role": "developer", "content": "Be brief."}, ASK]
    body = {"model": "gpt-x", "messages": history, "tools": [tool], "tool_choice": tool, "max_completion_tokens": 50}
    transcript = parse_single_transcript(body)
    request = transcript.messages[-1].request
    assert (request.tool_names, request.allowed_tools) == (["timetable"], ["timetable"])
    assert (request.has_system, request.max_output_tokens) == (True, 50)
    assert transcript.tools[0].parameters == {"type": "object"}


def test_a_request_and_its_response_are_one_transcript():
    transcript = parse_single_transcript(
        encode_json_lines(
            {"model": "gpt-x", "messages": [ASK]}, build_completion(build_answer("Yes."), created=1767225600)
        )
    )
    assert (transcript.format, transcript.status) == ("openai-chat", "completed")
    assert get_block_texts(transcript) == ["Is the ferry running?", "Yes."]
    assert transcript.messages[-1].time.year == 2026


def test_each_fine_tuning_line_is_a_transcript_and_no_request():
    parsed = parse_transcripts(
        {"a.jsonl": encode_json_lines({"messages": [ASK, build_answer("Yes.")]}, {"messages": [build_answer("Ahoy.")]})}
    )
    assert [len(transcript.messages) for transcript in parsed] == [2, 1]
    assert not any(message.request for transcript in parsed for message in transcript.messages)


def test_one_message_a_line_is_one_transcript_with_unknown_lines_in_place():
    reply = {"role": "tool", "tool_call_id": "c1", "content": "hourly"}
    transcript = parse_single_transcript(
        encode_json_lines(ASK, {"checkpoint": 3}, {"role": "assistant", "tool_calls": [build_call()]}, reply)
    )
    assert transcript.blocks[1:] == [
        Unknown({"checkpoint": 3}),
        ToolCall("c1", {"route": 4}, name="timetable"),
        ToolResult("c1", "hourly"),
    ]
    assert transcript.warnings == []


@pytest.mark.parametrize(("arguments", "expected"), [('{"route": ', '{"route": '), ({"route": 4}, {"route": 4})])
def test_arguments_may_be_invalid_json_or_an_object(arguments, expected):
    assert (
        parse_single_transcript(build_completion(build_answer(tool_calls=[build_call(arguments=arguments)])))
        .blocks[0]
        .arguments
        == expected
    )


def test_old_function_calls_have_names_and_no_ids():
    history = [
        build_answer(function_call=build_call()["function"]),
        {"role": "function", "name": "timetable", "content": "hourly"},
    ]
    assert parse_single_transcript({"messages": history}).blocks == [
        ToolCall(None, {"route": 4}, name="timetable"),
        ToolResult(None, "hourly", name="timetable"),
    ]


def test_a_call_without_a_name_is_kept_and_reported():
    transcript = parse_single_transcript(build_completion(build_answer(tool_calls=[{"id": "c1"}])))
    assert transcript.blocks == [Unknown({"id": "c1"})]
    assert [warning.where for warning in transcript.warnings] == ["choices[0].message.tool_calls[0]"]


def test_gemini_signs_its_calls_through_this_api():
    signed = build_call() | {"extra_content": {"google": {"thought_signature": "c2ln"}}}
    block = parse_single_transcript(build_completion(build_answer(tool_calls=[signed]))).blocks[0]
    assert (block.signature, block.extra) == ("c2ln", None)


@pytest.mark.parametrize(
    "message",
    [
        build_answer("Yes.", reasoning_content="Tides."),
        build_answer("Yes.", reasoning="Tides.", reasoning_details=[{"type": "reasoning.text", "text": "Tides."}]),
        build_answer([{"type": "thinking", "thinking": [{"type": "text", "text": "Tides."}]}, "Yes."]),
        build_answer("<think>Tides.</think>\nYes."),
    ],
)
def test_every_representation_of_reasoning_is_one_thought(message):
    assert parse_single_transcript(build_completion(message)).blocks == [Thought([Text("Tides.")]), Text("Yes.")]


def test_media_parts():
    parts = [
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,YWJj", "detail": "low"}},
        {"type": "input_audio", "input_audio": {"data": "YWJj", "format": "wav"}},
        {"type": "file", "file": {"file_id": "file-1", "filename": "fares.pdf"}},
    ]
    image, audio, document = parse_single_transcript([{"role": "user", "content": parts}]).blocks
    assert (image.mime_type, image.blob.data, image.resolution) == ("image/png", b"abc", "low")
    assert (audio.kind, audio.mime_type) == ("audio", "audio/wav")
    assert (document.kind, document.uri, document.name) == ("document", "file-1", "fares.pdf")


def test_citations_are_converted_from_characters_to_bytes():
    citation = {"type": "url_citation", "url_citation": {"start_index": 2, "end_index": 7, "url": "https://a.example"}}
    text = parse_single_transcript(build_completion(build_answer("é Tromsø", annotations=[citation]))).blocks[0]
    assert text.annotations == [Annotation("url", 3, 8, {"url": "https://a.example"})]


def test_other_choices_are_alternatives_and_count_no_tokens():
    transcript = parse_single_transcript(
        build_completion(build_answer("Yes."), build_answer("No."), usage={"prompt_tokens": 5, "completion_tokens": 4})
    )
    assert [message.mark for message in transcript.messages] == [None, "alternative"]
    assert transcript.usage.total == 9


@pytest.mark.parametrize(("total", "output"), [(130, 10), (150, 30)])
def test_output_includes_reasoning_unless_the_total_counts_it_separately(total, output):
    usage = {
        "prompt_tokens": 100,
        "completion_tokens": 30,
        "total_tokens": total,
        "prompt_tokens_details": {"cached_tokens": 64},
        "completion_tokens_details": {"reasoning_tokens": 20},
    }
    assert parse_single_transcript(build_completion(build_answer("Yes."), usage=usage)).usage == Usage(
        100, output, 20, cached=64
    )


def test_a_truncated_response_is_incomplete():
    transcript = parse_single_transcript(build_completion(build_answer("Ye"), finish="length"))
    assert (transcript.status, transcript.messages[0].finish_reason) == ("incomplete", "length")


def test_an_error_body_is_a_failed_transcript():
    transcript = parse_single_transcript(
        {"error": {"message": "Slow down", "type": "requests", "code": "rate_limit_exceeded"}}
    )
    assert transcript.status == "failed"
    assert "Slow down" in transcript.error


def test_streamed_calls_are_grouped_by_index():
    def build_arguments_chunk(index, arguments):
        return build_chunk(tool_calls=[{"index": index, "function": {"arguments": arguments}}])

    starts = [build_chunk(tool_calls=[build_call(id, '{"route":') | {"index": index}]) for index, id in enumerate("ab")]
    usage = {"id": "r1", "choices": [], "usage": {"prompt_tokens": 7}}
    transcript = parse_single_transcript(
        encode_json_lines(
            *starts, build_arguments_chunk(1, "2}"), build_arguments_chunk(0, "1}"), build_chunk("tool_calls"), usage
        )
    )
    assert [(block.id, block.arguments) for block in transcript.blocks] == [("a", {"route": 1}), ("b", {"route": 2})]
    assert (transcript.status, transcript.usage.input) == ("requires_action", 7)


def test_streamed_calls_that_share_an_index_are_distinguished_by_id():
    transcript = parse_single_transcript(
        encode_json_lines(*(build_chunk(tool_calls=[build_call(id) | {"index": 0}]) for id in "ab"))
    )
    assert [block.id for block in transcript.blocks] == ["a", "b"]


def test_streamed_thinking_parts_are_joined():
    thinking = [
        build_chunk(content=[{"type": "thinking", "thinking": [{"type": "text", "text": t}]}]) for t in ("Ti", "des")
    ]
    transcript = parse_single_transcript(
        encode_json_lines(*thinking, build_chunk(content="Y"), build_chunk("stop", content="es"))
    )
    assert transcript.blocks == [Thought([Text("Tides")]), Text("Yes")]


def test_streamed_audio_is_joined_as_bytes():
    chunks = [build_chunk(audio={"data": base64.b64encode(data).decode(), "transcript": "a"}) for data in (b"x", b"yz")]
    audio, text = parse_single_transcript(encode_json_lines(*chunks)).blocks
    assert (audio.blob.data, text.text) == (b"xyz", "aa")


def test_a_stream_that_stops_early_is_in_progress():
    assert (
        parse_single_transcript(encode_json_lines(build_chunk(content="Y"), build_chunk(content="e"))).status
        == "in_progress"
    )


def test_an_error_ends_a_stream():
    transcript = parse_single_transcript(
        encode_json_lines(build_chunk(content="Y"), {"error": {"message": "Gone", "type": "server_error"}})
    )
    assert (get_block_texts(transcript), transcript.status, transcript.error) == (
        ["Y"],
        "failed",
        "Gone (server_error)",
    )


def test_streams_in_one_file_are_separate():
    parsed = parse_transcripts(
        {"a": encode_json_lines(build_chunk("stop", content="Yes"), build_chunk("stop", id="r2", content="No"))}
    )
    assert [get_block_texts(transcript) for transcript in parsed] == [["Yes"], ["No"]]


def test_a_batch_input_is_joined_to_its_output():
    sent = {"custom_id": "q1", "method": "POST", "body": {"model": "gpt-x", "messages": [ASK]}}
    received = {
        "custom_id": "q1",
        "response": {"status_code": 200, "body": build_completion(build_answer("Yes."))},
        "error": None,
    }
    (transcript,) = parse_transcripts({"in.jsonl": encode_json_lines(sent), "out.jsonl": encode_json_lines(received)})
    assert get_block_texts(transcript) == ["Is the ferry running?", "Yes."]
