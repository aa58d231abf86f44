"""Calls that the server runs or that stay open, and tools that are declared in the middle of a history."""

import pytest

from tests.formats.uploads import encode_json_lines, get_block_texts, parse_single_transcript, parse_transcripts

PROMPT = {"role": "user", "content": "Go"}
DEPLOY = {"type": "function", "name": "deploy"}


def build_response(*items):
    return {"id": "r", "object": "response", "status": "completed", "output": list(items)}


@pytest.mark.parametrize(
    ("call", "output"),
    [
        ({"type": "clock_call", "call_id": "c"}, {"type": "clock_call_output", "call_id": "c", "output": "Noon"}),
        ({"type": "program", "call_id": "c", "code": "1"}, {"type": "program_output", "call_id": "c", "result": "1"}),
        (
            {"type": "tool_search_call", "id": "c", "execution": "server"},
            {"type": "tool_search_output", "id": "o", "execution": "server", "tools": [DEPLOY]},
        ),
        (
            {"type": "shell_call", "call_id": "c", "environment": {"type": "container_reference"}},
            {"type": "shell_call_output", "call_id": "c", "output": []},
        ),
    ],
)
def test_a_server_side_call_and_its_output_are_part_of_the_response(call, output):
    transcript = parse_single_transcript(build_response(call, output))
    ((call_block, result),) = (message.blocks for message in transcript.messages)
    assert call_block.is_builtin
    assert (result.call_id, result.tool, transcript.status) == ("c", call_block.tool, "completed")


def test_a_client_side_call_requires_action():
    call = {"type": "tool_search_call", "call_id": "c", "execution": "client"}
    assert parse_single_transcript(build_response(call)).status == "requires_action"


def test_video_frames_are_images():
    frames = {"frames": [{"timestamp_seconds": 2, "image_url": "https://example.com/a.png"}]}
    output = {"type": "video_read_call_output", "call_id": "c", "execution": "server", "output": frames}
    (frame,) = parse_single_transcript(build_response(output)).blocks[0].parts
    assert (frame.kind, frame.extra) == ("image", {"timestamp_seconds": 2})


@pytest.mark.parametrize("key", ["async", "async_"])
def test_an_asynchronous_call_is_flagged(key):
    call = {"type": "function_call", "call_id": "c", "name": "build", "arguments": "{}", key: True}
    assert parse_single_transcript(build_response(call)).blocks[0].details == {"async": True}


def test_an_anthropic_result_has_a_status():
    results = [{"type": "tool_result", "tool_use_id": "t", "status": s} for s in ("running", "failed", "completed")]
    blocks = parse_single_transcript([{"role": "user", "content": results}]).blocks
    assert [(b.is_error, b.details) for b in blocks] == [(None, {"willContinue": True}), (True, None), (False, None)]


@pytest.mark.parametrize(
    ("key", "entry"),
    [
        ("input", {"type": "additional_tools", "role": "developer", "tools": [DEPLOY]}),
        ("input", {"type": "configuration_update", "tools": {"add": [DEPLOY]}}),
        ("input", {"type": "tool_search_output", "call_id": "c", "execution": "client", "tools": [DEPLOY]}),
        ("messages", {"role": "system", "content": [{"type": "tool_addition", "tool": {"definition": DEPLOY}}]}),
    ],
)
def test_a_tool_can_be_declared_in_the_history(key, entry):
    transcript = parse_single_transcript({"model": "m", "tools": [{"name": "build"}], key: [PROMPT, entry]})
    assert transcript.messages[-1].request.tool_names == ["build", "deploy"]


def test_a_search_result_is_text_that_cites_its_source():
    content = [{"type": "text", "text": "Ferries leave at nine."}]
    result = {"type": "search_result", "source": "https://example.com", "title": "Times", "content": content}
    (text,) = parse_single_transcript([{"role": "user", "content": [result]}]).blocks
    assert text.text == "Ferries leave at nine."
    assert text.annotations[0].fields == {"url": "https://example.com", "title": "Times"}


def test_zero_valued_chat_fields_are_ignored():
    message = {"content": "Hi", "audio": {"data": "", "expires_at": 0}, "function_call": {"name": "", "arguments": ""}}
    assert get_block_texts(parse_single_transcript({"choices": [{"message": message}]})) == ["Hi"]


def test_responses_batch_output_joins_its_input():
    answer = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done"}]}
    request = {"custom_id": "a", "method": "POST", "url": "/v1/responses", "body": {"model": "m", "input": "Go"}}
    response = {"status_code": 200, "request_id": "q", "body": build_response(answer) | {"error": None}}
    result = {"id": "batch_req_1", "custom_id": "a", "response": response, "error": None}
    (transcript,) = parse_transcripts({"in.jsonl": encode_json_lines(request), "out.jsonl": encode_json_lines(result)})
    assert (transcript.format, get_block_texts(transcript)) == ("openai-responses", ["Go", "Done"])
    assert get_block_texts(parse_single_transcript(encode_json_lines(result))) == ["Done"]
