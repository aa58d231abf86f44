import pytest

from tests.formats.google.builders import (
    build_call,
    build_content,
    build_outline,
    build_result,
    get_error_checks,
    parse_transcript,
    parse_transcripts,
)
from tests.formats.uploads import parse_single_transcript
from transcripts.analysis.pairing import pair_calls
from transcripts.content.usage import Usage

HEADER = {"sessionId": "s1", "projectHash": "p"}
IMAGE = {"inlineData": {"mimeType": "image/png", "data": "AAEC"}}
THOUGHTS = [{"subject": "Plan", "description": "List it."}]


def build_user_record(id, content, **fields):
    return {"id": id, "type": "user", "content": content, **fields}


def build_model_record(id, content="", **fields):
    return {"id": id, "type": "gemini", "content": content, **fields}


def build_tool_record(id, output="a.txt", **fields):
    return {
        "id": id,
        "name": "ls",
        "args": {},
        "status": "success",
        "result": [build_result("ls", id, output=output)],
    } | fields


def build_snapshot(*messages):
    return {"$set": {"messages": list(messages)}}


def test_a_document_gives_thoughts_then_text_then_calls():
    answer = build_model_record(
        "2", "Looking", thoughts=THOUGHTS, toolCalls=[build_tool_record("c", agentId="s2")], model="gemini-2.5-pro"
    )
    transcript = parse_transcript(HEADER | {"summary": "Files", "messages": [build_user_record("1", "List"), answer]})
    assert build_outline(transcript) == [("user", "List"), ("model", "**Plan**", "Looking", "ls"), ("tool", "a.txt")]
    assert (transcript.title, transcript.model, transcript.ids) == ("Files", "gemini-2.5-pro", ["s1"])
    assert transcript.blocks[3].child_id == "s2"


def test_a_message_written_again_replaces_itself():
    first = build_model_record("1", "Looking", tokens={"input": 9, "output": 2, "thoughts": 3, "cached": 4})
    transcript = parse_transcript(
        HEADER, first, {"$set": {"lastUpdated": "now"}}, HEADER, first | {"toolCalls": [build_tool_record("c")]}
    )
    assert build_outline(transcript) == [("model", "Looking", "ls"), ("tool", "a.txt")]
    assert (transcript.usage, transcript.warnings) == (Usage(9, 2, thought=3, cached=4), [])


def test_a_result_stored_twice_is_shown_once():
    parts = [build_result("ls", "c", output="read"), IMAGE]
    transcript = parse_transcript(
        HEADER, build_model_record("1", toolCalls=[build_tool_record("c", result=parts)]), build_user_record("2", parts)
    )
    assert build_outline(transcript) == [("model", "ls"), ("tool", "read")]
    assert [part.kind for part in transcript.blocks[1].parts] == ["text", "image"]


def test_a_result_stored_only_in_a_user_message_has_the_tool_role():
    transcript = parse_transcript(
        HEADER,
        build_model_record("1", [build_call("ls", "c")]),
        build_user_record("2", [build_result("ls", "c", output="a.txt")]),
    )
    assert [message.role for message in transcript.messages] == ["model", "tool"]


def test_content_that_repeats_thoughts_and_calls_is_preferred():
    parts = [{"text": "Planning", "thought": True}, build_call("ls", "c") | {"thoughtSignature": "c2ln"}]
    transcript = parse_transcript(
        HEADER, build_snapshot(build_model_record("1", parts, thoughts=THOUGHTS, toolCalls=[build_tool_record("c")]))
    )
    assert build_outline(transcript) == [("model", "Planning", "ls"), ("tool", "a.txt")]
    assert transcript.blocks[1].signature == "c2ln"


def test_each_call_takes_its_own_result_from_the_whole_batch():
    batch_results = [build_result("ls", "a", output="one"), build_result("ls", "b", output="two")]
    transcript = parse_transcript(
        HEADER,
        build_model_record(
            "1", toolCalls=[build_tool_record("a", result=batch_results), build_tool_record("b", result=batch_results)]
        ),
    )
    assert [block.value for block in transcript.messages[1].blocks] == ["one", "two"]


@pytest.mark.parametrize(
    ("fields", "value", "is_error"),
    [
        ({"result": "plain"}, "plain", None),
        ({"result": [build_result("ls", "c", error="denied")]}, "denied", True),
        ({"result": None, "status": "error", "resultDisplay": "denied"}, "denied", True),
    ],
)
def test_a_result_comes_in_several_shapes(fields, value, is_error):
    block = parse_transcript(HEADER, build_model_record("1", toolCalls=[build_tool_record("c", **fields)])).blocks[1]
    assert (block.call_id, block.value, block.is_error) == ("c", value, is_error)


@pytest.mark.parametrize("status", ["cancelled", "awaiting_approval"])
def test_a_tool_that_never_finished_does_not_break_the_chain(status):
    stopped = build_model_record("2", toolCalls=[build_tool_record("c", status=status, result=None)])
    transcript = parse_transcript(
        HEADER,
        build_user_record("1", "List"),
        stopped,
        build_user_record("3", "Never mind"),
        build_model_record("4", "Fine"),
    )
    assert (transcript.blocks[1].details, get_error_checks(transcript)) == ({"status": status}, [])


def test_a_cancelled_call_is_not_unanswered():
    stopped = build_model_record("2", toolCalls=[build_tool_record("c", status="cancelled", result=None)])
    transcript = parse_transcript(
        HEADER,
        build_user_record("1", "List"),
        stopped,
        build_user_record("3", "Never mind"),
        build_model_record("4", "Fine"),
    )
    assert pair_calls(transcript).calls[1].status == "pending"


@pytest.mark.parametrize(("target", "expected_first_label"), [("2", "user"), ("unknown", "superseded")])
def test_a_rewind_marks_what_it_removed(target, expected_first_label):
    transcript = parse_transcript(
        HEADER,
        build_user_record("1", "A"),
        build_user_record("2", "B"),
        build_model_record("3", "C"),
        {"$rewindTo": target},
        build_user_record("4", "D"),
    )
    assert build_outline(transcript) == [
        (expected_first_label, "A"),
        ("superseded", "B"),
        ("superseded", "C"),
        ("user", "D"),
    ]


def test_compression_keeps_earlier_history_and_shows_kept_turns_once():
    log = [
        build_user_record("1", "Old"),
        build_model_record("2", "Ok"),
        build_user_record("3", "New"),
        build_model_record("4", "Ok", tokens={"input": 5}, toolCalls=[build_tool_record("c")]),
    ]
    summary = [
        build_user_record("5", "<state_snapshot>Old</state_snapshot>"),
        build_model_record("6", "Got it. Thanks for the additional context!"),
    ]
    retained = [
        build_user_record("7", [{"text": "New"}]),
        build_model_record("8", [{"text": "Ok"}, build_call("ls", "c")]),
        build_user_record("9", [build_result("ls", "c")]),
    ]
    transcript = parse_transcript(HEADER, *log, build_snapshot(*summary, *retained))
    marks = [message.mark or message.role for message in transcript.messages]
    assert marks == ["superseded", "superseded", "context", "context", "user", "model", "tool"]
    assert transcript.usage.input == 5


def test_injected_context_is_marked_and_is_never_the_title():
    prompt = build_user_record("2", ["<hook_context>x</hook_context>", "List"])
    transcript = parse_transcript(HEADER, build_user_record("1", "<session_context>y</session_context>"), prompt)
    assert ([message.mark for message in transcript.messages], transcript.title) == (
        ["context", "context", None],
        "List",
    )


def test_display_content_is_the_prompt_and_its_expansion_is_context():
    transcript = parse_transcript(
        HEADER, build_user_record("1", ["Read @a.txt", "Contents"], displayContent="Read @a.txt")
    )
    assert build_outline(transcript) == [("user", "Read @a.txt"), ("context", "Contents")]


def test_binary_output_and_its_synthetic_thought_are_marked():
    thought = {"text": "Received", "thought": True, "thoughtSignature": "skip_thought_signature_validator"}
    transcript = parse_transcript(
        HEADER, build_model_record("1", [thought]), {"id": "2", "type": "info", "content": [IMAGE]}
    )
    assert [message.mark for message in transcript.messages] == ["context", "notice"]


def test_unknown_records_are_kept_and_empty_notices_are_not():
    transcript = parse_transcript(HEADER, {"id": "1", "type": "info", "content": ""}, {"telemetry": 1})
    assert (build_outline(transcript), transcript.warnings) == ([("notice", "telemetry")], [])


def test_an_api_error_fails_the_session_until_an_answer_follows():
    failure = {"id": "1", "type": "error", "content": "Quota"}
    assert parse_transcript(HEADER, failure).status == "failed"
    assert parse_transcript(HEADER, failure, build_model_record("2", "Hi")).status is None


def test_documents_of_two_sessions_are_two_transcripts():
    documents = [HEADER | {"sessionId": id, "messages": [build_user_record("1", id)]} for id in "ab"]
    assert [transcript.title for transcript in parse_transcripts(documents)] == ["a", "b"]


@pytest.mark.parametrize("key", ["history", "clientHistory"])
def test_a_checkpoint_is_a_history(key):
    history = [build_content("user", "<session_context>"), build_content("user", "List")]
    transcript = parse_transcript({"history": [{"type": "user", "text": "List"}], key: history})
    assert (transcript.format, build_outline(transcript)) == (
        "gemini-cli",
        [("context", "<session_context>"), ("user", "List")],
    )


def test_a_restore_point_is_not_detected_as_a_tool_call():
    history = [{"role": "user", "parts": [{"text": "List"}]}]
    transcript = parse_single_transcript(
        {"history": [], "clientHistory": history, "toolCall": {"name": "ls", "args": {}}}
    )
    assert (transcript.format, transcript.title) == ("gemini-cli", "List")
