import json

import pytest

from tests.formats.uploads import encode_json_lines, get_block_texts, parse_single_transcript
from transcripts.analysis.checks import run_checks
from transcripts.analysis.pairing import pair_calls
from transcripts.content.types import Unknown
from transcripts.content.usage import Usage


def build_line(type, **payload):
    return {"timestamp": "2026-03-01T10:00:00Z", "type": type, "payload": payload}


def build_typed_line(envelope, name, fields):
    return build_line(envelope) | {"payload": {"type": name, **fields}}


def build_item(name, **fields):
    return build_typed_line("response_item", name, fields)


def build_event(name, **fields):
    return build_typed_line("event_msg", name, fields)


def build_message(role, *texts):
    return build_item("message", role=role, content=[{"type": "input_text", "text": text} for text in texts])


def build_call(tool="shell"):
    return build_typed_line("response_item", "function_call", {"call_id": "c1", "name": tool, "arguments": "{}"})


def build_output(value):
    return build_item("function_call_output", call_id="c1", output=value)


def build_token_count(total, last):
    info = {"total_token_usage": {"input_tokens": total}, "last_token_usage": {"input_tokens": last}}
    return build_event("token_count", info=info)


def parse_rollout(*records, **meta):
    return parse_single_transcript(encode_json_lines(build_line("session_meta", id="t1", **meta), *records))


def test_events_and_replacement_history_repeat_nothing():
    transcript = parse_rollout(
        build_message("user", "Sort the shelf"),
        build_event("user_message", message="Sort the shelf"),
        build_event("item_completed", item={"type": "AgentMessage", "content": [{"text": "Sorted"}]}),
        build_message("assistant", "Sorted"),
        build_item("ghost_snapshot"),
        build_line("compacted", message="", replacement_history=[build_message("user", "Sort the shelf")["payload"]]),
    )
    assert get_block_texts(transcript) == ["Sort the shelf", "Sorted", "The history was compacted."]
    assert transcript.metadata["bookkeeping"] == {"user_message": 1, "item_completed": 1, "ghost_snapshot": 1}


def test_injected_context_is_marked_and_is_not_the_title():
    injected = build_message(
        "user", "# AGENTS.md instructions for /a\nUse tabs", "<environment_context></environment_context>"
    )
    transcript = parse_rollout(
        build_message("developer", "Sandboxed"), injected, build_message("user", "Sort"), instructions="Use tabs"
    )
    assert [message.mark for message in transcript.messages] == ["context", "context", None]
    assert transcript.title == "Sort"


def test_base_instructions_are_the_system_message():
    transcript = parse_rollout(build_message("user", "Sort"), base_instructions={"text": "You tidy."})
    assert (transcript.messages[0].role, get_block_texts(transcript)) == ("system", ["You tidy.", "Sort"])


def test_the_model_comes_from_the_turn_and_the_title_from_an_event():
    turns = [
        (build_line("turn_context", model=name), build_message("user", "Go"), build_message("assistant", "Done"))
        for name in "ab"
    ]
    transcript = parse_rollout(*turns[0], *turns[1], build_event("thread_name_updated", thread_name="Shelves"))
    assert [message.model for message in transcript.messages] == [None, "a", None, "b"]
    assert transcript.title == "Shelves"


def test_a_repeated_token_count_is_counted_once():
    records = [
        build_event("token_count", info=None),
        build_call(),
        build_token_count(10, 10),
        build_output("ok"),
        build_token_count(10, 10),
    ]
    transcript = parse_rollout(
        build_message("user", "Go"), *records, build_message("assistant", "Done"), build_token_count(25, 15)
    )
    assert [message.usage.input for message in transcript.messages if message.usage] == [10, 15]


def test_tokens_counted_before_any_response_are_not_lost():
    assert parse_rollout(build_message("user", "Go"), build_token_count(10, 10)).usage == Usage(10)


@pytest.mark.parametrize(
    ("value", "is_error"),
    [
        ("Exit code: 2\nWall time: 1 seconds\nOutput:\nno", True),
        ("Exit code: 0\nOutput:\nExit code: 2", None),
        ("Chunk ID: 1\nProcess exited with code 127\nOutput:\n", True),
        ([{"type": "input_text", "text": "Script failed\nOutput:\n"}], True),
        (json.dumps({"output": "no", "metadata": {"exit_code": 1}}), True),
    ],
)
def test_an_exit_code_marks_an_error(value, is_error):
    assert parse_rollout(build_call(), build_output(value)).blocks[1].is_error is is_error


def test_output_is_unwrapped():
    assert (
        parse_rollout(build_call(), build_output(json.dumps({"output": "ok", "metadata": {"exit_code": 0}})))
        .blocks[1]
        .value
        == "ok"
    )


def test_an_event_can_give_the_exit_code():
    assert (
        parse_rollout(build_call(), build_event("exec_command_end", call_id="c1", exit_code=1), build_output("no"))
        .blocks[1]
        .is_error
    )


def test_an_interrupted_turn_is_not_a_broken_chain():
    transcript = parse_rollout(
        build_message("user", "Go"),
        build_call(),
        build_event("turn_aborted"),
        build_message("user", "No"),
        build_message("assistant", "OK"),
    )
    assert transcript.messages[1].finish_reason == "cancelled"
    assert run_checks(transcript, pair_calls(transcript)).findings == []


def test_an_undo_supersedes_its_turns():
    turn = [build_message("user", "Go"), build_message("assistant", "Done")]
    transcript = parse_rollout(*turn, *turn, build_event("thread_rolled_back", num_turns=1), *turn)
    assert [message.mark for message in transcript.messages] == [None, None, "superseded", "superseded", None, None]


def test_a_fork_keeps_its_own_id():
    transcript = parse_rollout(build_line("session_meta", id="t0"), build_message("user", "Go"), forked_from_id="t0")
    assert (transcript.ids, transcript.parent_id) == (["t1"], "t0")


def test_a_sub_agent_and_its_call_name_each_other():
    assert parse_rollout(build_call("spawn_agent"), build_output('{"agent_id": "t2"}')).blocks[0].child_id == "t2"
    assert (
        parse_rollout(build_call(), source={"subagent": {"thread_spawn": {"parent_thread_id": "t0"}}}).parent_id == "t0"
    )


def test_the_old_layout_has_no_envelope():
    header = {"id": "t1", "timestamp": "2025-08-01T10:00:00Z", "instructions": None}
    bare = [record["payload"] for record in (build_message("user", "Go"), build_call(), build_output("ok"))]
    transcript = parse_single_transcript(encode_json_lines(header, {"record_type": "state"}, *bare))
    assert (transcript.format, transcript.ids) == ("codex", ["t1"])
    assert [message.role for message in transcript.messages] == ["user", "model", "tool"]


def test_an_unknown_record_is_a_notice():
    transcript = parse_rollout(build_line("weather"))
    assert (transcript.blocks, transcript.messages[0].mark) == ([Unknown(build_line("weather"))], "notice")
    assert transcript.warnings == []


def build_uuid(second):
    return f"0199{second:04x}-0000-7000-8000-000000000000"


def build_turn(prompt, total, second=0, **context):
    records = (
        build_line("turn_context", **context),
        build_message("user", prompt),
        build_message("assistant", "Done"),
        build_token_count(total, 10),
    )
    later = {"timestamp": f"2026-03-01T10:00:{second:02}Z"}
    return [record | later if index > 1 else record for index, record in enumerate(records)]


@pytest.mark.parametrize(
    ("meta", "records"),
    [
        (
            {"id": build_uuid(5)},
            [
                build_line("session_meta"),
                *build_turn("A", 10, turn_id=build_uuid(1)),
                *build_turn("B", 20, turn_id=build_uuid(6)),
            ],
        ),
        ({"id": "t1"}, [build_line("session_meta"), *build_turn("A", 10), *build_turn("B", 20, second=9)]),
        ({"id": "t1", "subagent_history_start_ordinal": 5}, [*build_turn("A", 10), *build_turn("B", 20)]),
    ],
    ids=["by turn id", "by timestamp gap", "by ordinal"],
)
def test_the_history_that_a_fork_copied_is_context_and_has_no_usage(meta, records):
    transcript = parse_single_transcript(encode_json_lines(build_line("session_meta", **meta), *records))
    assert [message.mark for message in transcript.messages] == ["context", "context", None, None]
    assert (transcript.title, transcript.usage) == ("B", Usage(10))
