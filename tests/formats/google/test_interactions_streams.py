import base64
import copy

import pytest
from hypothesis import given, settings

from tests.content.samples import PNG_BASE64
from tests.formats.google.test_interactions import (
    assert_blocks_round_trip,
    build_model_step,
    build_text,
    parse_fragments,
    parse_transcript,
)
from tests.strategies import mutated, quick_settings
from transcripts.content.types import Annotation, Text, Thought, ToolCall, ToolResult, Unknown
from transcripts.content.usage import Usage

CREATED = {"event_type": "interaction.created", "interaction": {"id": "i1", "status": "in_progress", "model": "m"}}
ERROR = {"code": "deadline", "message": "Too slow"}


def build_start_event(index, tag, **fields):
    return {"event_type": "step.start", "index": index, "step": {"type": tag, **fields}}


def build_delta_event(index, tag, **fields):
    return {"event_type": "step.delta", "index": index, "delta": {"type": tag, **fields}}


def build_completed_event(status="completed", **fields):
    return {"event_type": "interaction.completed", "interaction": {"id": "i1", "status": status, **fields}}


def accumulate_blocks(*events):
    return parse_transcript(CREATED, *events, build_completed_event()).blocks


HELLO = [
    build_start_event(0, "model_output"),
    build_delta_event(0, "text", text="Hel"),
    build_delta_event(0, "text", text="lo"),
]
STEPS = [
    build_start_event(0, "thought", summary=[build_text("one")]),
    build_delta_event(0, "thought_summary", content={"text": "two"}),
    build_delta_event(0, "thought_signature", signature="c2ln"),
    build_start_event(2, "function_call", id="a", name="fare", arguments={}),
    build_start_event(1, "model_output"),
    build_delta_event(2, "arguments_delta", arguments='{"to": "Ob'),
    build_delta_event(1, "text", text="Hel"),
    build_delta_event(1, "text", text="lo"),
    build_delta_event(1, "text_annotation_delta", annotations=[{"type": "url_citation", "end_index": 5, "url": "u"}]),
    build_delta_event(2, "arguments_delta", arguments='an"}'),
    {"event_type": "step.stop", "index": 2},
]
OUTPUTS = [
    {"event_type": "content.start", "index": 0, "content": {"type": "thought"}},
    *({"event_type": "content.delta", "index": 0, "delta": {"type": "thought_summary", "content": build_text(text)}}
      for text in ("one", "two")),
    {"event_type": "content.delta", "index": 0, "delta": {"type": "thought_signature", "signature": "c2ln"}},
    {"event_type": "content.start", "index": 1, "content": {"type": "text"}},
    {"event_type": "content.delta", "index": 1, "delta": build_text("Hello")},
    {"event_type": "content.delta", "index": 1, "delta": STEPS[8]["delta"] | {"type": "text_annotation"}},
    {"event_type": "content.delta", "index": 2, "delta": STEPS[3]["step"] | {"arguments": {"to": "Oban"}}},
]  # fmt: skip
_SUMMARIES = [{"thoughtSummary": {"content": {"text": {"text": text}}}} for text in ("one", "two")]
_ANNOTATIONS = {"annotations": [{"endIndex": 5, "urlCitation": {"url": "u"}}]}
ONEOF_STEPS = [
    {"eventId": "e1", "stepStart": {"step": {"thought": {}}}},
    *({"stepDelta": {"delta": summary}} for summary in _SUMMARIES),
    {"stepDelta": {"delta": {"thoughtSignature": {"signature": "c2ln"}}}},
    {"stepStart": {"index": 1, "step": {"modelOutput": {"content": [{"text": {"text": "Hel"}}]}}}},
    {"stepDelta": {"index": 1, "delta": {"text": {"text": "lo"}}}},
    {"stepDelta": {"index": 1, "delta": {"textAnnotationDelta": _ANNOTATIONS}}},
    {"stepStart": {"index": 2, "step": {"toolCall": {"id": "a", "functionCall": {"name": "fare"}}}}},
    {"stepDelta": {"index": 2, "delta": {"argumentsDelta": {"arguments": '{"to": "Oban"}'}}}},
]
_CALL = {"name": "fare", "arguments": {"fields": [{"name": "to", "value": {"stringValue": "Oban"}}]}}
ONEOF_OUTPUTS = [
    *({"contentDelta": {"delta": summary}} for summary in _SUMMARIES),
    {"content_delta": {"delta": {"thought_signature": {"signature": "c2ln"}}}},
    {"contentStart": {"index": 1, "content": {"text": {}}}},
    {"contentDelta": {"index": 1, "delta": {"text": {"text": "Hello"}}}},
    {"contentDelta": {"index": 1, "delta": {"textAnnotation": _ANNOTATIONS}}},
    {"contentDelta": {"index": 2, "delta": {"toolCall": {"id": "a", "functionCall": _CALL}}}},
]


@pytest.mark.parametrize("events", [STEPS, OUTPUTS, ONEOF_STEPS, ONEOF_OUTPUTS])
def test_both_generations_accumulate_identically_in_both_dialects(events):
    before = copy.deepcopy(events)
    assert accumulate_blocks(*events) == [
        Thought([Text("one"), Text("two")], signature="c2ln"),
        Text("Hello", [Annotation("url", None, 5, {"url": "u"})]),
        ToolCall("a", {"to": "Oban"}, name="fare"),
    ]
    assert events == before


def test_the_final_event_is_merged_into_the_first():
    first = {"interactionCreatedEvent": {"interaction": {"id": "v", "modelInteraction": {"model": "m"}}}}
    final = {"status": "REQUIRES_ACTION", "usage": {"totalInputTokens": 4}, "steps": []}
    (fragment,) = parse_fragments(first, *ONEOF_STEPS, {"interactionCompletedEvent": {"interaction": final}})
    (message,) = fragment.transcript.messages
    assert (fragment.side, fragment.transcript.ids, len(message.blocks)) == ("response", ["v"], 3)
    assert (message.model, message.finish_reason, message.usage) == ("m", "requires_action", Usage(4))


def test_steps_in_the_final_event_replace_the_deltas():
    assert parse_transcript(
        CREATED, *HELLO, build_completed_event(steps=[build_model_step(build_text("Hello!"))])
    ).blocks == [Text("Hello!")]


def test_running_usage_applies_if_the_final_event_has_none():
    running = HELLO[2] | {"metadata": {"total_usage": {"total_output_tokens": 2}}}
    assert parse_transcript(CREATED, running, build_completed_event()).messages[0].usage == Usage(output=2)


def test_a_built_in_tool_has_its_id_in_the_start_and_its_payload_in_the_delta():
    tag, expected = "code_execution_result", [ToolResult("c", "9", tool="code_execution", signature="c2ln")]
    assert (
        accumulate_blocks(
            build_start_event(0, tag, call_id="c", signature=""),
            build_delta_event(0, tag, result="9", signature="c2ln"),
        )
        == expected
    )
    oneof = {"serverToolResult": {"signature": "c2ln", "codeExecutionResult": {"result": "9"}}}
    assert accumulate_blocks(build_start_event(0, tag, call_id="c"), {"stepDelta": {"delta": oneof}}) == expected


def test_arguments_that_do_not_parse_stay_a_string():
    assert accumulate_blocks(STEPS[3], STEPS[5])[0].arguments == '{"to": "Ob'


def test_audio_is_joined_as_bytes():
    chunks = [
        build_delta_event(0, "audio", data=base64.b64encode(data).decode(), rate=8000) for data in (b"a", b"bc", b"d")
    ]
    (clip,) = accumulate_blocks(build_start_event(0, "model_output"), *chunks)
    assert (clip.blob.data, clip.sample_rate) == (b"abcd", 8000)


def test_text_and_images_alternate_within_a_step():
    image = build_delta_event(0, "image", data=PNG_BASE64)
    annotation_delta = build_delta_event(
        0, "image_annotation_delta", annotations=[{"type": "url_citation", "url": "u"}]
    )
    blocks = accumulate_blocks(*HELLO, image, image, annotation_delta, build_delta_event(0, "text", text="Bye"))
    assert [(block.kind, len(block.annotations)) for block in blocks] == [
        ("text", 0),
        ("image", 0),
        ("image", 1),
        ("text", 0),
    ]


@pytest.mark.parametrize("tag", [None, "arguments_delta"])
def test_a_text_delta_with_a_missing_or_wrong_type_is_text(tag):
    assert accumulate_blocks(build_delta_event(0, tag, text="a"), build_delta_event(0, tag, text="b")) == [Text("ab")]


def test_unknown_deltas_and_events_are_kept():
    unknown_event = {"event_type": "interaction.paused"}
    transcript = parse_transcript(
        CREATED, *HELLO, build_delta_event(0, "smell", of="tar"), unknown_event, build_completed_event()
    )
    assert transcript.blocks == [Text("Hello"), Unknown({"type": "smell", "of": "tar"})]
    assert transcript.metadata == {"unknown_events": [unknown_event]}


def test_a_truncated_stream_keeps_its_content_and_warns():
    warnings = []
    transcript = parse_transcript(CREATED, *HELLO[:2], warn=lambda _, message: warnings.append(message))
    assert (transcript.blocks, transcript.status) == ([Text("Hel")], "in_progress")
    assert warnings == ["The stream ends before the interaction does."]


@pytest.mark.parametrize(
    "failure", [{"event_type": "error", "error": ERROR}, {"errorEvent": {"error": ERROR}}, {"error": ERROR}]
)
def test_an_error_fails_the_stream(failure):
    transcript = parse_transcript(CREATED, *HELLO, failure)
    assert (transcript.blocks, transcript.status, transcript.error) == (
        [Text("Hello")],
        "failed",
        "Too slow (deadline)",
    )


def test_a_replay_is_shown_once():
    complete_stream = [CREATED, *HELLO, build_completed_event()]
    transcript = parse_transcript(CREATED, *HELLO[:2], {"error": ERROR}, *complete_stream, *complete_stream, CREATED)
    assert (transcript.blocks, transcript.status, transcript.error) == ([Text("Hello")], "completed", None)


def test_a_resumed_stream_skips_duplicate_events():
    events = [event | {"event_id": f"e{index}"} for index, event in enumerate(HELLO)]
    assert accumulate_blocks(*events[:2], {"error": ERROR}, *events[1:]) == [Text("Hello")]


def test_another_created_event_starts_another_interaction():
    fragments = parse_fragments(CREATED, *HELLO, build_completed_event(), CREATED, *HELLO[:2], build_completed_event())
    assert [fragment.transcript.blocks for fragment in fragments] == [[Text("Hello")], [Text("Hel")]]


@settings(quick_settings, max_examples=200)
@given(
    mutated(
        [
            CREATED,
            *STEPS,
            build_delta_event(1, "audio", data="YQ=="),
            build_completed_event(),
            *ONEOF_STEPS,
            *ONEOF_OUTPUTS[3:],
        ]
    )
)
def test_malformed_input_never_raises(events):
    assert_blocks_round_trip(events)
