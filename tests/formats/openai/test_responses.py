import pytest

from tests.formats.uploads import encode_json_lines, get_block_texts, parse_single_transcript
from transcripts.content.types import Annotation, Text, Thought, ToolCall, ToolResult, Unknown
from transcripts.content.usage import Usage

CALL = {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "tide", "arguments": '{"port": "Oban"}'}


def build_message(text, **fields):
    return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text, **fields}]}


def build_response(*output, **fields):
    return {"object": "response", "id": "resp_1", "status": "completed", "output": list(output), **fields}


def build_event(name, **fields):
    return {"type": f"response.{name}", **fields}


def test_the_items_of_a_response_are_one_message():
    usage = {"input_tokens": 9, "output_tokens": 7, "output_tokens_details": {"reasoning_tokens": 4}}
    reasoning = {"type": "reasoning", "summary": [], "encrypted_content": "c2ln"}
    transcript = parse_single_transcript(
        build_response(reasoning, build_message("Checking."), CALL, usage=usage, output_text="Checking.")
    )
    (reply,) = transcript.messages
    assert reply.blocks == [Thought(signature="c2ln"), Text("Checking."), ToolCall("c1", {"port": "Oban"}, name="tide")]
    assert (reply.usage, transcript.status) == (Usage(9, 3, 4), "requires_action")
    assert "output_text" not in transcript.metadata


def test_a_request_has_untyped_messages_and_outputs_with_images():
    output = {"type": "function_call_output", "call_id": "c1", "output": [{"type": "input_image", "image_url": "a:b"}]}
    transcript = parse_single_transcript(
        {"instructions": "Be brief.", "input": [{"role": "user", "content": "Tide?"}, CALL, output]}
    )
    assert [message.role for message in transcript.messages] == ["system", "user", "model", "tool"]
    assert (transcript.format, transcript.blocks[-1].parts[0].uri) == ("openai-responses", "a:b")


def test_a_previous_response_id_means_that_the_server_holds_the_history():
    output = {"type": "function_call_output", "call_id": "c1", "output": "high"}
    transcript = parse_single_transcript({"model": "gpt-x", "previous_response_id": "resp_0", "input": [output]})
    assert (transcript.parent_id, transcript.messages[-1].request.stateless) == ("resp_0", False)


def test_instructions_that_a_response_echoes_appear_once():
    request = {"model": "gpt-x", "instructions": "Be brief.", "input": "Tide?"}
    transcript = parse_single_transcript(
        encode_json_lines(request, build_response(build_message("High."), instructions="Be brief."))
    )
    assert get_block_texts(transcript) == ["Be brief.", "Tide?", "High."]


def test_a_custom_tools_input_stays_text():
    item = {"type": "custom_tool_call", "call_id": "c1", "name": "run", "input": '{"a": 1}'}
    assert parse_single_transcript(build_response(item)).blocks[0].arguments == '{"a": 1}'


def test_a_hosted_search_may_have_no_result():
    item = {"type": "web_search_call", "id": "ws", "status": "completed", "action": {"query": "tides"}}
    assert parse_single_transcript(build_response(item)).blocks == [
        ToolCall("ws", {"query": "tides"}, tool="web_search")
    ]


def test_the_code_interpreter_is_a_call_and_its_result():
    item = {"type": "code_interpreter_call", "id": "ci", "code": "print(2)", "outputs": [{"type": "logs", "logs": "2"}]}
    call, result = parse_single_transcript(build_response(item)).blocks
    assert (call.tool, call.arguments) == ("code_execution", {"code": "print(2)", "language": "python"})
    assert result == ToolResult("ci", "2", tool="code_execution")


def test_a_failed_mcp_call_is_an_error():
    item = {"type": "mcp_call", "id": "m", "name": "find", "server_label": "port", "arguments": "{}", "error": "Down"}
    call, result = parse_single_transcript(build_response(item)).blocks
    assert (call.tool, call.name, call.server) == ("mcp_server_tool", "find", "port")
    assert (result.value, result.is_error) == ("Down", True)


def test_a_generated_image_is_media():
    _, result = parse_single_transcript(
        build_response({"type": "image_generation_call", "id": "ig", "result": "YWJj"})
    ).blocks
    assert (result.parts[0].mime_type, result.parts[0].blob.data) == ("image/png", b"abc")


def test_a_shell_is_a_client_tool_whose_exit_code_counts():
    call = {"type": "shell_call", "call_id": "s", "action": {"commands": ["false"]}}
    output = {"type": "shell_call_output", "call_id": "s", "output": [{"outcome": {"type": "exit", "exit_code": 1}}]}
    transcript = parse_single_transcript(
        {"input": [call, output], "tools": [{"type": "shell"}, {"type": "web_search_preview"}]}
    )
    assert transcript.blocks[0] == ToolCall("s", {"commands": ["false"]}, name="shell")
    assert transcript.blocks[1].is_error
    assert transcript.messages[-1].request.tool_names == ["shell"]


def test_an_unknown_item_is_kept_without_a_warning():
    transcript = parse_single_transcript(build_response({"type": "mcp_list_tools"}, build_message("High.")))
    assert (transcript.blocks[0], transcript.warnings) == (Unknown({"type": "mcp_list_tools"}), [])


def test_a_file_citation_is_a_point_in_bytes():
    citation = {"type": "file_citation", "index": 3, "filename": "tides.pdf"}
    text = parse_single_transcript(build_response(build_message("Øst side", annotations=[citation]))).blocks[0]
    assert text.annotations == [Annotation("file", 4, 4, {"fileName": "tides.pdf"})]


def test_an_incomplete_response_gives_its_reason():
    transcript = parse_single_transcript(
        build_response(status="incomplete", incomplete_details={"reason": "max_output_tokens"})
    )
    assert (transcript.status, transcript.messages[0].finish_reason) == ("incomplete", "max_output_tokens")


STREAM = [
    build_event("created", response=build_response(status="in_progress")),
    build_event("output_item.added", output_index=0, item=build_message("")),
    build_event("output_text.delta", output_index=0, delta="Hi"),
    {"type": "heartbeat"},
    build_event("output_text.delta", output_index=0, delta="gh"),
    build_event("output_item.done", output_index=0, item=build_message("High.")),
    build_event("completed", response=build_response(build_message("High."))),
]


@pytest.mark.parametrize(
    ("length", "text", "status"), [(7, "High.", "completed"), (6, "High.", "in_progress"), (5, "High", "in_progress")]
)
def test_a_stream_keeps_its_partial_output(length, text, status):
    transcript = parse_single_transcript(encode_json_lines(*STREAM[:length]))
    assert (get_block_texts(transcript), transcript.status) == ([text], status)
    assert transcript.metadata["unrecognised"] == [{"type": "heartbeat"}]


def test_an_error_event_fails_a_stream():
    transcript = parse_single_transcript(
        encode_json_lines(*STREAM[:3], {"type": "error", "message": "Gone", "sequence_number": 3})
    )
    assert (get_block_texts(transcript), transcript.status, transcript.error) == (["Hi"], "failed", "Gone")
