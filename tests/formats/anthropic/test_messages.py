from tests.formats.uploads import encode_json_lines, get_block_texts, parse_single_transcript
from transcripts.content.types import Annotation, Text, Thought, ToolCall, Unknown
from transcripts.content.usage import Usage


def build_response(*content, stop="end_turn", **fields):
    return {
        "type": "message",
        "role": "assistant",
        "model": "claude-x",
        "content": content,
        "stop_reason": stop,
    } | fields


def build_request(*content, **fields):
    return {"model": "claude-x", "max_tokens": 99, "messages": [{"role": "user", "content": content}], **fields}


def build_text(text, **fields):
    return {"type": "text", "text": text, **fields}


def test_a_result_and_adjacent_text_are_two_messages():
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "YWJj"}}
    result = {"type": "tool_result", "tool_use_id": "t1", "content": [image], "is_error": True}
    transcript = parse_single_transcript(
        build_request(result, build_text("Try again"), system=[build_text("Be brief.")])
    )
    assert [message.role for message in transcript.messages] == ["system", "tool", "user"]
    assert (transcript.blocks[1].is_error, transcript.blocks[1].parts[0].blob.data) == (True, b"abc")
    assert transcript.messages[-1].request.max_output_tokens == 99


def test_a_bare_list_is_recognized_by_its_blocks():
    call = {"type": "tool_use", "id": "t1", "name": "oven", "input": {}}
    transcript = parse_single_transcript(
        [{"role": "user", "content": "Bake"}, {"role": "assistant", "content": [call]}]
    )
    assert (transcript.format, transcript.blocks[1]) == ("anthropic", ToolCall("t1", {}, name="oven"))


def test_whole_responses_in_a_history_keep_their_usage():
    turn = [{"role": "user", "content": "Bake"}, build_response(build_text("Done"), usage={"output_tokens": 4})]
    transcript = parse_single_transcript(turn * 2)
    assert (transcript.format, get_block_texts(transcript), transcript.usage.output) == (
        "anthropic",
        ["Bake", "Done"] * 2,
        8,
    )


def test_only_client_tools_are_declared_functions():
    tools = [
        {"name": "oven", "input_schema": {"type": "object"}},
        {"type": "bash_20250124", "name": "bash"},
        {"type": "web_search_20250305", "name": "web_search"},
    ]
    assert [tool.kind for tool in parse_single_transcript(build_request(build_text("Go"), tools=tools)).tools] == [
        "function"
    ] * 2 + ["web_search"]


def test_a_text_document_is_not_base64():
    document = {"type": "document", "title": "Recipe", "source": {"type": "text", "data": "Salt"}}
    block = parse_single_transcript(build_request(document)).blocks[0]
    assert (block.name, block.mime_type, block.blob.data) == ("Recipe", "text/plain", b"Salt")


def test_text_split_at_citations_is_merged():
    cited = build_text("rye", citations=[{"url": "https://a.example", "title": "Flour"}])
    assert parse_single_transcript(build_response(build_text("Crème, "), cited, build_text("."))).blocks == [
        Text("Crème, rye.", [Annotation("url", 8, 11, {"url": "https://a.example", "title": "Flour"})])
    ]


def test_cache_reads_and_writes_are_added_to_the_input():
    usage = {"input_tokens": 3, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 100, "output_tokens": 7}
    assert parse_single_transcript(build_response(build_text("Yes"), usage=usage)).usage == Usage(
        123, 7, cached=100, cache_written=20
    )


def test_redacted_thinking_is_a_signed_thought():
    assert parse_single_transcript(build_response({"type": "redacted_thinking", "data": "c2ln"})).blocks == [
        Thought(signature="c2ln")
    ]


def test_server_code_execution_reads_as_code_and_output():
    tool_use = {"type": "server_tool_use", "id": "s1", "name": "bash_code_execution", "input": {"command": "ls x"}}
    content = {"stdout": "", "stderr": "No such file", "return_code": 2}
    tool_result = {"type": "bash_code_execution_tool_result", "tool_use_id": "s1", "content": content}
    call, result = parse_single_transcript(build_response(tool_use, tool_result)).blocks
    assert call == ToolCall(
        "s1", {"code": "ls x", "language": "bash"}, tool="code_execution", name="bash_code_execution"
    )
    assert (result.tool, result.value, result.is_error) == ("code_execution", "No such file", True)


def test_a_server_tools_error_type_marks_an_error():
    content = {"type": "web_search_tool_result_error", "error_code": "unavailable"}
    result = parse_single_transcript(
        build_response({"type": "web_search_tool_result", "tool_use_id": "s1", "content": content})
    ).blocks[0]
    assert (result.tool, result.is_error) == ("web_search", True)


def test_encrypted_search_content_is_not_shown():
    hit = {"type": "web_search_result", "title": "Flour", "encrypted_content": "c2ln"}
    assert parse_single_transcript(build_response({"type": "web_search_tool_result", "content": [hit]})).blocks[
        0
    ].value == [{"title": "Flour"}]


def test_an_mcp_call_keeps_its_server():
    call = parse_single_transcript(
        build_response({"type": "mcp_tool_use", "id": "m", "name": "find", "server_name": "larder"})
    ).blocks[0]
    assert (call.tool, call.name, call.server) == ("mcp_server_tool", "find", "larder")


def test_only_a_malformed_block_is_a_warning():
    transcript = parse_single_transcript(build_response({"type": "hologram"}, {"type": "text"}))
    assert transcript.blocks == [Unknown({"type": "hologram"}), Unknown({"type": "text"})]
    assert [warning.where for warning in transcript.warnings] == ["content[1]"]


def test_a_refusal_and_an_error_body_are_failures():
    assert parse_single_transcript(build_response(stop="refusal")).status == "failed"
    transcript = parse_single_transcript({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}})
    assert (transcript.format, transcript.status, transcript.error) == (
        "anthropic",
        "failed",
        "Busy (overloaded_error)",
    )


def build_start_event(index, **block):
    return {"type": "content_block_start", "index": index, "content_block": block}


def build_delta_event(index, **fields):
    return {"type": "content_block_delta", "index": index, "delta": fields}


STREAM = [
    {"type": "message_start", "message": build_response(stop=None, usage={"input_tokens": 5, "output_tokens": 1})},
    build_start_event(0, type="thinking", thinking=""),
    build_delta_event(0, type="thinking_delta", thinking="Heat"),
    {"type": "ping"},
    build_delta_event(0, type="signature_delta", signature="c2ln"),
    build_start_event(1, type="tool_use", id="t1", name="oven", input={}),
    build_delta_event(1, type="input_json_delta", partial_json='{"deg'),
    build_delta_event(1, type="input_json_delta", partial_json='rees": 200}'),
    {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 40}},
    {"type": "message_stop"},
]


def test_a_stream_is_accumulated_and_its_last_usage_wins():
    transcript = parse_single_transcript(encode_json_lines(*STREAM))
    assert transcript.blocks == [
        Thought([Text("Heat")], signature="c2ln"),
        ToolCall("t1", {"degrees": 200}, name="oven"),
    ]
    assert (transcript.usage, transcript.status) == (Usage(5, 40), "requires_action")


def test_a_truncated_stream_keeps_its_partial_arguments():
    transcript = parse_single_transcript(encode_json_lines(*STREAM[:7]))
    assert (transcript.blocks[1].arguments, transcript.status) == ('{"deg', "in_progress")


def test_an_error_event_fails_a_stream():
    transcript = parse_single_transcript(
        encode_json_lines(*STREAM[:3], {"type": "error", "error": {"message": "Busy"}})
    )
    assert (get_block_texts(transcript), transcript.status, transcript.error) == (["Heat"], "failed", "Busy")


def test_a_bare_document_is_geminis_unless_it_has_a_source():
    assert (
        parse_single_transcript([{"type": "document", "mime_type": "text/plain", "data": "YWJj"}]).format
        == "interactions"
    )
    source = {"type": "base64", "media_type": "text/plain", "data": "YWJj"}
    assert parse_single_transcript([{"type": "document", "source": source}]).format == "anthropic"
