"""How the logs of coding agents record failures, queued prompts and edits of their history."""

import copy

import pytest

from tests.formats.uploads import encode_json_lines, get_block_texts, parse_single_transcript
from transcripts.content.serialization.values import ignore_warning
from transcripts.formats.base import Record
from transcripts.formats.google import gemini_cli

CLI_HEADER = {"sessionId": "s", "projectHash": "p"}


def parse_lines(*lines):
    return parse_single_transcript(encode_json_lines(*lines))


def build_claude_line(role, content, **fields):
    return {"type": role, "session_id": "s", "message": {"role": role, "content": content, **fields}}


def build_queue_line(operation, content=None):
    return {"type": "queue-operation", "operation": operation, "content": content}


def build_codex_prompt(text):
    return {"type": "response_item", "payload": {"role": "user", "content": [{"type": "input_text", "text": text}]}}


def build_cli_message(id, kind="user", **fields):
    return {"id": id, "type": kind, "content": id} | fields


@pytest.mark.parametrize(
    ("fields", "expected_error"),
    [
        ({"subtype": "error_during_execution", "errors": ["Disk full"]}, "Disk full"),
        ({"subtype": "success", "is_error": True, "result": "Credit is low"}, "Credit is low"),
        ({"subtype": "error_max_turns"}, "The run failed (error_max_turns)."),
        ({"subtype": "success", "is_error": False, "result": "Done"}, None),
    ],
)
def test_claude_codes_result_gives_the_status(fields, expected_error):
    transcript = parse_lines(build_claude_line("assistant", "Done"), {"type": "result", "session_id": "s"} | fields)
    assert (transcript.status, transcript.error) == (expected_error and "failed", expected_error)


def test_claude_code_can_fail_before_its_first_message():
    result = {"type": "result", "session_id": "s", "num_turns": 0, "is_error": True, "errors": ["No such model"]}
    assert parse_single_transcript(result).error == "No such model"


def test_a_refusal_fails_with_its_explanation():
    line = build_claude_line("assistant", [], stop_reason="refusal", stop_details={"explanation": "Policy"})
    for transcript in parse_single_transcript(line), parse_single_transcript(line["message"]):
        assert (transcript.status, transcript.error) == ("failed", "Policy")


ENQUEUE, REMOVE = build_queue_line("enqueue", "Use dozens"), build_queue_line("remove")
ATTACHMENT = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Use dozens"}}


@pytest.mark.parametrize(
    "lines",
    [
        [ENQUEUE, REMOVE],
        [ENQUEUE, REMOVE, ATTACHMENT],
        [ENQUEUE, ATTACHMENT, REMOVE],
        [ENQUEUE, build_queue_line("dequeue"), build_claude_line("user", "Use dozens")],
        [build_queue_line("enqueue", "Typo"), build_queue_line("popAll"), ENQUEUE, REMOVE],
    ],
)
def test_a_queued_prompt_appears_once(lines):
    transcript = parse_lines(build_claude_line("user", "Count"), *lines, build_claude_line("assistant", "One"))
    assert get_block_texts(transcript) == ["Count", "Use dozens", "One"]


def test_a_prompt_that_was_never_sent_is_a_notice():
    message = parse_lines(build_claude_line("user", "Count"), ENQUEUE).messages[-1]
    assert (message.author, message.mark) == ("queued", "notice")


def test_a_codex_turn_fails_once_with_its_message():
    events = [{"type": "error", "message": "Limit"}, {"type": "task_complete", "error": {"message": "Limit"}}]
    for selected in events, events[1:]:
        transcript = parse_lines(build_codex_prompt("Go"), *({"type": "event_msg", "payload": e} for e in selected))
        assert (transcript.status, transcript.error, len(transcript.messages)) == ("failed", "Limit", 2)


def test_codex_context_with_attributes_is_split_from_the_prompt():
    transcript = parse_lines(build_codex_prompt('<codex_internal_context source="goal">A</codex_internal_context> Go'))
    assert ([message.mark for message in transcript.messages], transcript.title) == (["context", None], "Go")


def test_a_message_between_codex_agents_has_its_author():
    line = {"type": "inter_agent_communication", "payload": {"author": "/root/a", "content": "Found it"}}
    transcript = parse_lines(build_codex_prompt("Go"), line)
    assert (transcript.messages[1].author, get_block_texts(transcript)[1]) == ("/root/a", "Found it")


@pytest.mark.parametrize(
    ("metadata", "expected"),
    [
        ({"terminateReason": "ERROR", "error": "Quota"}, ("failed", "Quota")),
        ({"terminateReason": "MAX_TURNS"}, ("failed", "The sub-agent stopped with MAX_TURNS.")),
        ({"terminateReason": "ABORTED"}, ("cancelled", None)),
        ({"terminateReason": "GOAL"}, ("completed", None)),
    ],
)
def test_a_gemini_sub_agent_ends_with_its_reason(metadata, expected):
    transcript = parse_lines(CLI_HEADER, build_cli_message("a"), {"$set": {"subagentMetadata": metadata}})
    assert (transcript.status, transcript.error) == expected


def test_a_patch_removes_and_reorders_messages():
    patch = {"$patch": {"removeIds": ["a", "missing", []], "orderIds": ["c", "b"]}}
    transcript = parse_lines(CLI_HEADER, *map(build_cli_message, "abc"), patch)
    assert get_block_texts(transcript) == ["a", "c", "b"]
    assert [message.mark for message in transcript.messages] == ["superseded", None, None]


def test_a_patch_keeps_what_it_replaces_and_does_not_mutate_the_records():
    calls = [{"id": "1", "name": "ls", "status": "success", "result": "Full"}, {"id": "2", "name": "ls"}]
    results = [{"id": "1", "result": "Masked"}, {"id": "2", "result": "Late"}]
    patch = {"$patch": {"updates": [{"id": "a", "content": "Edited", "toolCalls": results}]}}
    lines = [CLI_HEADER, build_cli_message("a", "gemini", toolCalls=calls), patch]
    original_lines = copy.deepcopy(lines)
    (fragment,) = gemini_cli.parse_records(list(map(Record, lines)), ignore_warning)
    response, tool_message = fragment.transcript.messages
    assert (response.blocks[0].text, response.extra) == ("Edited", {"originalContent": "a"})
    assert [(result.value, result.details) for result in tool_message.blocks] == [
        ("Full", {"patchedResult": "Masked"}),
        ("Late", None),
    ]
    assert lines == original_lines


def test_claude_codes_api_error_fails_once_with_its_message():
    line = build_claude_line("assistant", "Overloaded", model="<synthetic>") | {"error": "server_error"}
    transcript = parse_lines(line, {"type": "result", "subtype": "success", "is_error": True, "result": "Overloaded"})
    assert (transcript.error, len(transcript.messages)) == ("Overloaded (server_error)", 1)
