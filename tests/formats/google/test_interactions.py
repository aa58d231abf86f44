import pytest
from hypothesis import given, settings

from tests.content.samples import EVERY_VARIANT, PNG_BASE64
from tests.strategies import mutated, quick_settings
from transcripts.content.serialization.parser import parse_union_block
from transcripts.content.serialization.serializer import serialize_block
from transcripts.content.serialization.values import ignore_warning
from transcripts.content.types import Annotation, Request, Text, Thought, Tool, ToolCall, ToolResult, Unknown
from transcripts.content.usage import Usage
from transcripts.formats.base import Record
from transcripts.formats.google.interactions import FORMAT

MODEL = "gemini-3-flash"
CALL = {"type": "function_call", "id": "a", "name": "fare", "arguments": {"to_port": None}}
RESULT = {"type": "function_result", "call_id": "a", "result": "£7"}
THOUGHT = {"type": "thought", "signature": "c2ln"}


def build_text(text, **fields):
    return {"type": "text", "text": text, **fields}


def build_user_step(*content):
    return {"type": "user_input", "content": list(content)}


def build_model_step(*content):
    return {"type": "model_output", "content": list(content)}


def build_response(*steps, **fields):
    return {"id": "i1", "model": MODEL, "status": "completed", "steps": list(steps), **fields}


def parse_fragments(*values, warn=lambda location, message: pytest.fail(f"{location}: {message}")):
    assert any(map(FORMAT.matches_record, values))
    return list(FORMAT.parse_records([Record(value) for value in values], warn))


def parse_transcript(*values, **options):
    (fragment,) = parse_fragments(*values, **options)
    return fragment.transcript


def parse_step(raw):
    (block,) = parse_transcript(build_response(raw)).blocks
    return block


def build_outline(transcript):
    return [(message.role, *(block.kind for block in message.blocks)) for message in transcript.messages]


def test_one_response_is_one_message_and_client_results_are_another():
    search = [{"type": "google_search_call", "id": "s"}, {"type": "google_search_result", "call_id": "s"}]
    steps = [
        build_user_step(build_text("go")),
        THOUGHT,
        *search,
        build_model_step(build_text("wait")),
        CALL,
        CALL,
        RESULT,
        RESULT,
        build_model_step(build_text("done")),
    ]
    assert build_outline(parse_transcript(build_response(*steps))) == [
        ("user", "text"),
        ("model", "thought", "toolCall", "toolResult", "text", "toolCall", "toolCall"),
        ("tool", "toolResult", "toolResult"),
        ("model", "text"),
    ]


def test_status_and_usage_are_on_the_transcript_and_its_last_message():
    usage = {"total_input_tokens": 10, "total_output_tokens": 5, "total_reasoning_tokens": 100, "raw_count": 1}
    transcript = parse_transcript(
        build_response(
            build_model_step(build_text("It was")), status="incomplete", usage=usage, created="2026-01-02T03:04:05Z"
        )
    )
    (last,) = transcript.messages
    assert (transcript.status, transcript.ids, transcript.metadata["usage"]) == ("incomplete", ["i1"], {"raw_count": 1})
    assert (last.finish_reason, last.model, last.usage, last.time.hour) == ("incomplete", MODEL, Usage(10, 5, 100), 3)


def test_a_response_with_nothing_in_it_shows_its_status():
    (message,) = parse_transcript({"id": "", "agent": "researcher", "status": "in_progress"}).messages
    assert (message.blocks, message.finish_reason, message.model) == ([], "in_progress", "researcher")


@pytest.mark.parametrize(
    ("raw", "side"),
    [
        ({"model": MODEL, "input": "hi"}, "request"),
        ({"interaction": {"modelInteraction": {"model": MODEL}, "stringContent": "hi"}, "store": True}, "request"),
        (build_response(build_model_step(build_text("hi"))), "response"),
        ({"error": {"code": "not_found", "message": "Gone"}}, "response"),
        (build_response(build_user_step(build_text("hi"))), "whole"),
        (build_text("hi"), "whole"),
    ],
)
def test_each_record_is_classified_as_request_response_or_whole(raw, side):
    assert [fragment.side for fragment in parse_fragments(raw)] == [side]


@pytest.mark.parametrize(
    "raw",
    [
        {"error": {"code": "quota", "message": "Slow down"}},
        {"error": {"code": 429, "status": "quota", "message": "Slow down"}},
        build_response(errors=[{"code": "quota", "message": "Slow down"}]),
        build_response({"type": "model_output", "error": {"code": "quota", "message": "Slow down"}}),
    ],
)
def test_an_error_is_parsed_from_every_location(raw):
    transcript = parse_transcript(raw)
    assert transcript.error == transcript.messages[-1].error == "Slow down (quota)"


@pytest.mark.parametrize(
    "request_fields",
    [
        {"input": "hi"},
        {"input": build_text("hi")},
        {"input": [build_text("hi")]},
        {"input": [{"text": "hi"}]},
        {"input": [build_user_step(build_text("hi"))]},
        {"input": [{"role": "user", "content": "hi"}]},
        {"content": {"text": {"text": "hi"}}},
        {"contentList": {"contents": [{"text": {"text": "hi"}}]}},
        {"turnList": {"turns": [{"role": "user", "contentString": "hi"}]}},
        {"step_list": {"steps": [{"user_input": {"content_string": "hi"}}]}},
    ],
)
def test_every_form_of_input_is_a_user_message(request_fields):
    (message,) = parse_transcript({"model": MODEL, **request_fields}).messages
    assert (message.role, message.blocks) == ("user", [Text("hi")])


def test_a_request_records_how_it_was_sent():
    config = {"max_output_tokens": 64, "tool_choice": {"allowed_tools": {"mode": "any", "tools": ["fare"]}}}
    tools = [{"type": "function", "name": "fare", "parameters": {}}, {"type": "mcp_server", "url": "u"}]
    request_fields = {"input": [RESULT], "system_instruction": "Be brief", "tools": tools, "generation_config": config}
    transcript = parse_transcript({"model": MODEL, "previous_interaction_id": "i0", **request_fields})
    assert build_outline(transcript) == [("system", "text"), ("tool", "toolResult")]
    assert transcript.messages[-1].request == Request(False, ["fare"], ["fare"], True, False, 64)
    assert transcript.tools == [Tool("function", "fare", None, {}), Tool("mcp_server_tool", extra={"url": "u"})]
    assert (transcript.parent_id, transcript.metadata) == ("i0", {"generation_config": config})


def test_oneof_tools_are_unwrapped():
    schema = {"structValue": {"fields": [{"name": "type", "value": {"stringValue": "object"}}]}}
    tools = [{"function": {"name": "fare", "parameters": schema}}, {"googleSearch": {}}]
    transcript = parse_transcript({"agentInteraction": {"agent": "a"}, "stringContent": "hi", "tools": tools})
    assert transcript.tools == [Tool("function", "fare", None, {"type": "object"}), Tool("google_search")]
    assert transcript.messages[0].request.is_agent


def test_a_tool_added_in_mid_conversation_is_declared():
    transcript = parse_transcript(
        {"type": "system_input", "content": [], "added_tools": [{"type": "function", "name": "late"}]}
    )
    assert (build_outline(transcript), transcript.tools) == ([("system",)], [Tool(name="late")])


def test_results_are_split_from_a_user_message_except_in_the_oneof_dialect():
    assert build_outline(parse_transcript(build_user_step(RESULT, build_text("and?")))) == [
        ("tool", "toolResult"),
        ("user", "text"),
    ]
    assert build_outline(parse_transcript({"role": "user", "content": [RESULT]})) == [("tool", "toolResult")]
    assert build_outline(parse_transcript({"role": "user", "content": EVERY_VARIANT[7:8]})) == [("user", "toolResult")]


def test_a_bare_list_of_blocks_is_one_model_message():
    assert build_outline(parse_transcript(build_text("a"), CALL, RESULT)) == [
        ("model", "text", "toolCall", "toolResult")
    ]
    (message,) = parse_transcript(*EVERY_VARIANT).messages
    assert list(map(serialize_block, message.blocks)) == EVERY_VARIANT


def test_a_role_key_next_to_a_block_sets_the_message_role():
    assert build_outline(parse_transcript({"role": "user", "text": {"text": "a"}}, {"text": {"text": "b"}})) == [
        ("user", "text"),
        ("model", "text"),
    ]


def test_a_lone_turn_may_carry_the_title():
    assert parse_transcript({"title": "Fares", "role": "model", "content": [CALL]}).title == "Fares"


def test_oneof_steps_are_read():
    steps = [{"userInput": {"content": [EVERY_VARIANT[0]]}}, {"modelOutput": {"content": [EVERY_VARIANT[1]]}}]
    transcript = parse_transcript({"status": "REQUIRES_ACTION", "steps": [*steps, EVERY_VARIANT[6]]})
    assert build_outline(transcript) == [("user", "text"), ("model", "image", "toolCall")]
    assert transcript.status == "requires_action"


def test_duplicate_input_and_output_are_dropped():
    raw = build_response(
        build_user_step(build_text("q")),
        build_model_step(build_text("a")),
        input="q",
        outputs=[build_text("a")],
        output_text="a",
    )
    transcript = parse_transcript(raw)
    assert (transcript.blocks, transcript.metadata) == ([Text("q"), Text("a")], {})


def test_the_nulls_of_an_sdk_dump_are_dropped_but_not_those_in_arguments():
    assert parse_step(CALL | {"signature": None, "later": None}) == ToolCall("a", {"to_port": None}, name="fare")
    assert parse_step(THOUGHT | {"summary": None}) == Thought(signature="c2ln")
    assert parse_step(RESULT | {"result": {"n": None, "items": None}, "is_error": None}).value == {"n": None}
    assert parse_step({"type": "url_context_result", "result": [{"url": "u", "status": None}]}).value == [{"url": "u"}]


@pytest.mark.parametrize("wrapper", [{}, {"type": "UNKNOWN", "is_unknown": True}])
def test_what_an_older_sdk_did_not_know_is_unwrapped(wrapper):
    raw = build_response(THOUGHT, wrapper | {"raw": {"type": "processing_call", "id": "p"}})
    assert parse_transcript(raw).blocks[1] == ToolCall("p", tool="processing")


def test_both_dialects_give_the_same_blocks():
    place = {"place_id": "p7", "name": "Ferry Café", "review_snippets": [{"title": "Good soup", "review_id": "r1"}]}
    search = {"arguments": {"queries": ["ferry"]}, "search_type": "image_search"}
    steps = [
        {"type": "image", "mime_type": "image/png", "resolution": "ultra_high", "data": PNG_BASE64},
        {"type": "google_search_call", "id": "6", **search},
        {"type": "google_maps_result", "call_id": "8", "result": [{"places": [place], "widget_context_token": "w"}]},
    ]
    assert parse_transcript(*steps).blocks == [
        parse_union_block(EVERY_VARIANT[index], "", ignore_warning) for index in (1, 16, 21)
    ]


def test_arguments_that_resemble_a_struct_stay_plain():
    arguments = {"fields": [{"name": "a", "value": {"stringValue": "b"}}]}
    assert parse_step(CALL | {"arguments": arguments}).arguments == arguments


def test_annotations_of_every_generation_are_read():
    annotations = [
        {"type": "file_citation", "start_index": None, "end_index": 2, "file_name": "a.pdf", "source": None},
        {"start_index": 0, "end_index": 2, "source": "atlas"},
        {"type": "word_info", "start_offset": "1s"},
    ]
    assert parse_step(build_text("hi", annotations=annotations)).annotations == [
        Annotation("file", None, 2, {"fileName": "a.pdf"}),
        Annotation("source", 0, 2, {"source": "atlas"}),
        Annotation("word_info", fields={"startOffset": "1s"}),
    ]


@pytest.mark.parametrize("payload", [[build_text("a"), build_text("b")], {"items": ["a", build_text("b")]}])
def test_a_result_may_be_blocks(payload):
    assert parse_step(RESULT | {"result": payload}) == ToolResult("a", parts=[Text("a"), Text("b")])


@pytest.mark.parametrize("payload", ["", 0, False, {}, [], [{"type": "document", "title": "t"}], {"items": ["a"]}])
def test_any_other_result_is_data(payload):
    assert parse_step(RESULT | {"result": payload}) == ToolResult("a", payload)


def test_unknown_types_and_keys_are_kept_without_a_warning():
    steps = [
        {"type": "dream"},
        {"type": "tool_call", "id": "t"},
        build_model_step(build_text("a", tone="dry")) | {"lane": 2},
    ]
    transcript = parse_transcript(build_response(*steps, region="eu"))
    assert transcript.blocks == [Unknown(steps[0]), ToolCall("t", tool="tool"), Text("a", extra={"tone": "dry"})]
    assert (transcript.messages[0].extra, transcript.metadata) == ({"lane": 2}, {"region": "eu"})


def test_malformed_blocks_are_kept_and_their_locations_reported():
    locations = []
    steps = [
        build_model_step(build_text("fine"), build_text(5), {"type": "image", "data": "BASE64_IMAGE"}),
        {"type": "function_call"},
    ]
    transcript = parse_transcript(build_response(*steps), warn=lambda location, _: locations.append(location))
    assert build_outline(transcript) == [("model", "text", "unknown", "image", "toolCall")]
    assert locations == ["steps[0].content[1]", "steps[0].content[2]", "steps[1]"]


@pytest.mark.parametrize(
    "raw",
    [
        {"model": "gpt-5", "input": "hi"},
        {"model": "gpt-5", "input": [{"role": "user", "content": "hi"}]},
        {"model": MODEL, "input": [{"role": "user", "content": [{"type": "input_text", "text": "hi"}]}]},
        {"model": MODEL, "input": [{"type": "function_call", "call_id": "a", "name": "f", "arguments": "{}"}]},
        {"object": "response", "status": "completed", "model": "gpt-5", "text": {"format": {}}, "output": []},
        {"type": "file_search_call", "id": "a", "status": "completed", "queries": []},
        {"error": {"message": "No", "type": "invalid_request_error", "code": None}},
        {"role": "assistant", "content": [build_text("hi")]},
        {"role": "user", "content": [build_text("hi"), {"type": "image", "source": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a"}]},
        {"model": MODEL, "messages": [{"role": "user", "content": "hi"}], "audio": {"voice": "v"}},
        {"schema_version": "ATIF-v1.4", "agent": {}, "steps": [{"step_id": 1, "source": "user", "message": "hi"}]},
        {"model": MODEL, "contents": [{"role": "user", "parts": [{"text": "hi"}]}], "generationConfig": {}},
        {"role": "model", "parts": [{"text": "hi"}]},
        {"name": "build", "status": "completed", "steps": [{"run": "make"}]},
    ],
)
def test_other_formats_do_not_match(raw):
    assert not FORMAT.matches_record(raw)


_MUTATION_SEEDS = [
    build_response(
        build_user_step(
            build_text("q", annotations=[{"type": "url_citation", "end_index": 1}]),
            {"type": "audio", "data": PNG_BASE64},
        ),
        THOUGHT | {"summary": [build_text("t")]},
        CALL,
        RESULT | {"result": [build_text("r")]},
        {"modelOutput": {"content": EVERY_VARIANT[:2], "error": {"message": "m"}}},
        usage={"total_input_tokens": 1},
        input=[{"role": "user", "content": "q"}],
        tools=[{"type": "function", "name": "f"}, {"function": {"parameters": {"stringValue": "s"}}}],
        generation_config={"tool_choice": {"allowed_tools": {"tools": ["f"]}}},
    ),
    {"role": "model", "contentList": {"contents": EVERY_VARIANT[6:8]}},
    {"interaction": {"modelInteraction": {"model": MODEL}, "stepList": {"steps": [CALL]}}},
]


def assert_blocks_round_trip(values):
    records = [Record(value) for value in (values if isinstance(values, list) else [values])]
    assert {FORMAT.matches_record(record.value) for record in records} <= {True, False}
    for fragment in FORMAT.parse_records(records, ignore_warning):
        for block in fragment.transcript.blocks:
            assert parse_union_block(serialize_block(block), "", ignore_warning, unwrap_structs=False) == block


@settings(quick_settings, max_examples=200)
@given(mutated(_MUTATION_SEEDS))
def test_malformed_input_never_raises(values):
    assert_blocks_round_trip(values)
