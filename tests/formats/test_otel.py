import json
from random import Random

import pytest

from tests.formats.traces import (
    ANSWER,
    CALL,
    PROMPT,
    RESULT,
    build_export,
    build_log_record,
    build_model_span,
    build_run,
    build_span,
    build_text_message,
    build_tool_span,
    encode_attributes,
)
from tests.formats.uploads import (
    encode_json_lines,
    get_block_texts,
    get_file_error,
    parse_single_transcript,
    parse_transcripts,
    parse_upload,
)

RUN_KINDS = ["text", "toolCall", "toolResult", "text"]


def parse_items(*items):
    return parse_single_transcript(build_export(*items))


def get_kinds(transcript):
    return [block.kind for block in transcript.blocks]


def test_a_run_has_its_exchanges_usage_times_and_failure():
    transcript = parse_items(*build_run())
    assert (get_kinds(transcript), transcript.warnings, transcript.status) == (RUN_KINDS, [], "completed")
    assert (transcript.usage.total, transcript.blocks[2].is_error) == (220, True)
    assert [(item.model, item.duration_ms, item.message_index) for item in transcript.exchanges] == [
        ("gpt-4o", 250, 1),
        ("gpt-4o", 250, 3),
    ]


@pytest.mark.parametrize("seed", range(10))
def test_order_and_repetition_change_nothing(seed):
    items = build_run() * 2
    Random(seed).shuffle(items)
    assert parse_single_transcript(encode_json_lines(*map(build_export, items))) == parse_items(*build_run())


def test_a_conversation_id_groups_traces_and_equal_content_does_not():
    spans = [
        build_model_span(1, [PROMPT], CALL),
        build_model_span(2, [PROMPT, CALL, RESULT], ANSWER, trace_id="c" * 32),
    ]
    assert len(parse_transcripts({"a.json": build_export(*spans)})) == 2
    for span in spans:
        span["attributes"] += encode_attributes({"session.id": "s1"})
    assert get_kinds(parse_items(*spans)) == RUN_KINDS


def test_a_retry_repeats_no_prompt():
    transcript = parse_items(build_model_span(1, [PROMPT], error="429 quota"), build_model_span(2, [PROMPT], ANSWER))
    assert get_block_texts(transcript) == ["Book it.", "It is full."]
    assert ([item.error for item in transcript.exchanges], transcript.error) == (["429 quota", None], None)


def test_a_result_that_no_request_resent_comes_from_its_span():
    transcript = parse_items(build_model_span(1, [PROMPT], CALL), build_tool_span(2, "other-id", "Seat 1"))
    assert (transcript.blocks[-1].call_id, transcript.blocks[-1].value) == ("c1", "Seat 1")


def test_a_sub_agent_is_a_linked_transcript():
    question = build_text_message("user", "Any seats?")
    spans = [
        build_model_span(1, [PROMPT], CALL),
        build_tool_span(2, "c1", "No"),
        build_model_span(3, [question], ANSWER, parent=2),
    ]
    parent, child = parse_transcripts({"a.json": build_export(*spans)})
    assert (parent.blocks[1].child_id, child.parent_id) == (child.ids[0], parent.ids[0])
    assert get_block_texts(child) == ["Any seats?", "It is full."]


def test_a_span_around_several_calls_adds_no_usage():
    inner = [
        build_model_span(2, [PROMPT], CALL, parent=1),
        build_model_span(3, [PROMPT, CALL, RESULT], ANSWER, parent=1),
    ]
    transcript = parse_items(build_model_span(1, [PROMPT], ANSWER), *inner)
    assert (get_kinds(transcript), transcript.usage.total) == (RUN_KINDS, 220)


def test_content_in_a_span_event_or_a_log_record():
    details = {"gen_ai.input.messages": [PROMPT], "gen_ai.output.messages": [ANSWER]}
    name = "gen_ai.client.inference.operation.details"
    record, event = (
        build_log_record(1, name, "", attributes=details),
        {"name": name, "attributes": encode_attributes(details)},
    )
    for items in ([build_model_span(1, events=[event])], [build_model_span(1), record], [record]):
        transcript = parse_items(*items)
        assert (get_block_texts(transcript), len(transcript.exchanges)) == (["Book it.", "It is full."], 1)


def test_adk_bodies_keep_signatures_and_count_once():
    request = {"config": {"system_instruction": "Be brief."}, "contents": [{"role": "user", "parts": [{"text": "Go"}]}]}
    response = {"content": {"parts": [{"function_call": {"name": "book", "args": {}}, "thought_signature": "c2ln"}]}}
    bodies = {
        "gcp.vertex.agent.llm_request": json.dumps(request),
        "gcp.vertex.agent.llm_response": json.dumps(response),
    }
    transcript = parse_items(build_span(1, bodies, name="call_llm"), build_model_span(2, parent=1))
    assert (get_block_texts(transcript)[:2], transcript.blocks[2].signature) == (["Be brief.", "Go"], "c2ln")
    assert ([item.request for item in transcript.exchanges], transcript.usage.total) == ([request], 110)


def test_indexed_prompt_and_completion_attributes():
    attributes = {f"gen_ai.prompt.{index}.content": str(index) for index in reversed(range(12))}
    attributes |= {"gen_ai.prompt.0.role": "system", "gen_ai.completion.0.tool_calls.0.name": "book"}
    transcript = parse_items(build_span(1, attributes))
    assert (get_block_texts(transcript)[:12], transcript.blocks[12].name) == (list(map(str, range(12))), "book")


def test_a_trace_without_content_names_the_setting_and_keeps_its_tools():
    transcript = parse_items(build_model_span(1), build_tool_span(2, "c1", "Seat 1"), build_model_span(3))
    assert "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT" in transcript.warnings[0].message
    assert (get_kinds(transcript), len(transcript.exchanges)) == (["toolCall", "toolResult"], 2)
    assert transcript.usage.total == 220


@pytest.mark.parametrize(
    ("attribute", "setting"),
    [
        ("gcp.vertex.agent.llm_request", "ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS"),
        ("gcp.vertex.agent.event_id", "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"),
        ("openinference.span.kind", "OPENINFERENCE_HIDE_INPUTS"),
    ],
)
def test_the_named_setting_depends_on_the_instrumentation(attribute, setting):
    assert setting in parse_items(build_model_span(1, attributes={attribute: "{}"})).warnings[0].message


def test_a_truncated_attribute_names_the_limit():
    transcript = parse_items(build_model_span(1, output=ANSWER, attributes={"gen_ai.input.messages": '[{"role": "us'}))
    assert "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT" in transcript.warnings[0].message


def test_a_trace_without_a_model_call_is_refused_as_such():
    embedding = build_span(1, {"gen_ai.operation.name": "embeddings", "gen_ai.request.model": "small"})
    assert "describes a model call" in get_file_error(build_export(embedding)).message


def test_a_bare_list_of_messages():
    image = {"role": "user", "parts": [{"type": "blob", "modality": "image", "content": "AAAA"}]}
    transcript = parse_single_transcript([image, CALL, RESULT, ANSWER])
    assert (transcript.format, get_kinds(transcript)) == ("otel-messages", ["image", *RUN_KINDS[1:]])


def list_members(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from list_members(value[key])


def test_a_value_of_the_wrong_type_raises_nothing(caplog):
    random = Random(1)
    for _ in range(200):
        export = build_export(*build_run())
        container, key = random.choice(list(list_members(export)))
        container[key] = random.choice([None, -1, 1e300, "", "[1]", '[{"parts": [{}]}]', [[]], {"a": []}, True])
        parse_upload({"a.json": export})
    assert caplog.records == []
