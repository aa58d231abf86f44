from itertools import count

import pytest

from tests.formats.uploads import encode_json_lines, get_block_texts, parse_single_transcript, parse_transcripts
from transcripts.analysis.checks import run_checks
from transcripts.analysis.pairing import pair_calls
from transcripts.content.types import Unknown

UUIDS = count()


def build_line(type, **fields):
    envelope = {"uuid": f"u{next(UUIDS)}", "parentUuid": None, "sessionId": "s1", "timestamp": "2026-03-01T10:00:00Z"}
    return envelope | {"type": type, **fields}


def build_user_line(content, **fields):
    return build_line("user", message={"role": "user", "content": content}, **fields)


def build_assistant_line(block, id="m1", tokens=1, model="claude-x", **fields):
    message = {"id": id, "model": model, "content": [block], "usage": {"output_tokens": tokens}}
    return build_line("assistant", message=message, **fields)


def build_text(text):
    return {"type": "text", "text": text}


def build_tool_use(id, name="Read", **input):
    return {"type": "tool_use", "id": id, "name": name, "input": input}


def build_result_line(id, **fields):
    return build_user_line([{"type": "tool_result", "tool_use_id": id, "content": "done"}], **fields)


def parse_session(*records):
    return parse_single_transcript(encode_json_lines(*records))


def test_a_reply_split_around_results_is_one_message_with_its_last_usage():
    transcript = parse_session(
        build_user_line("Go"),
        build_assistant_line(build_tool_use("a"), tokens=3),
        build_result_line("a"),
        build_assistant_line(build_tool_use("b"), tokens=50),
    )
    assert [(m.role, len(m.blocks)) for m in transcript.messages] == [("user", 1), ("model", 2), ("tool", 1)]
    assert transcript.usage.output == 50


def test_tool_duration_starts_at_the_call_and_not_at_earlier_blocks():
    call = build_assistant_line(build_tool_use("a"), timestamp="2026-03-01T10:00:30Z")
    transcript = parse_session(
        build_assistant_line(build_text("Hm")), call, build_result_line("a", timestamp="2026-03-01T10:00:32Z")
    )
    assert pair_calls(transcript).calls[1].duration_seconds == 2


def test_a_repeated_line_is_read_once():
    prompt = build_user_line("Go")
    assert get_block_texts(parse_session(prompt, prompt, build_user_line("Go"))) == ["Go", "Go"]


@pytest.mark.parametrize(
    ("record", "mark"),
    [
        (build_user_line("Caveat", isMeta=True), "context"),
        (build_user_line("Earlier, we…", isCompactSummary=True), "context"),
        (build_user_line("<command-name>/model</command-name>"), "notice"),
        (build_user_line("<local-command-stdout>Set</local-command-stdout>"), "notice"),
        (build_line("system", subtype="compact_boundary", content="Conversation compacted"), "notice"),
        (build_line("attachment", attachment={"type": "skill_listing", "content": "- pdf"}), "context"),
    ],
)
def test_injected_content_is_marked_and_is_not_the_title(record, mark):
    transcript = parse_session(record, build_user_line("Prune the roses"))
    assert (transcript.messages[0].mark, transcript.title) == (mark, "Prune the roses")


def test_context_is_split_from_adjacent_user_text():
    transcript = parse_session(build_user_line([build_text("<ide_selection>x</ide_selection>"), build_text("Explain")]))
    assert [message.mark for message in transcript.messages] == ["context", None]


def test_a_queued_command_is_a_prompt():
    queued = build_line("attachment", attachment={"type": "queued_command", "prompt": "And the hedge"})
    assert parse_session(build_user_line("Go"), queued).messages[1].is_prompt


def test_a_custom_title_overrides_the_last_generated_one():
    generated = [{"type": "ai-title", "aiTitle": title} for title in ("First", "Last")]
    assert parse_session(*generated, build_user_line("Go")).title == "Last"
    assert (
        parse_session({"type": "custom-title", "customTitle": "Mine"}, *generated, build_user_line("Go")).title
        == "Mine"
    )


def test_bookkeeping_is_counted_and_an_unknown_record_is_kept():
    progress = build_line(
        "progress", data={"type": "agent_progress", "message": build_assistant_line(build_tool_use("x"))}
    )
    transcript = parse_session({"type": "mode"}, build_user_line("Go"), progress, {"type": "horoscope"})
    assert transcript.blocks[1:] == [Unknown({"type": "horoscope"})]
    assert (transcript.metadata["bookkeeping"], transcript.warnings) == ({"mode": 1, "progress": 1}, [])


def test_an_api_failure_is_an_error_and_names_no_model():
    failure = build_assistant_line(
        build_text("API Error"), model="<synthetic>", isApiErrorMessage=True, error="rate_limit"
    )
    transcript = parse_session(build_user_line("Go"), failure)
    assert (transcript.model, transcript.status) == (None, "failed")
    assert "rate_limit" in transcript.messages[1].error


def test_an_interrupted_turn_is_not_a_broken_chain():
    interruption = build_user_line([build_text("[Request interrupted by user]")])
    transcript = parse_session(
        build_user_line("Go"),
        build_assistant_line(build_tool_use("a")),
        interruption,
        build_user_line("No"),
        build_assistant_line(build_text("OK"), id="m2"),
    )
    assert transcript.messages[1].finish_reason == "cancelled"
    assert run_checks(transcript, pair_calls(transcript)).findings == []


def test_a_sub_agents_file_has_its_own_id_and_links_both_ways():
    parent = encode_json_lines(
        build_assistant_line(build_tool_use("a", "Agent")), build_result_line("a", toolUseResult={"agentId": "k7"})
    )
    child = encode_json_lines({"type": "mode"}, build_user_line("Search", isSidechain=True, agentId="k7"))
    by_id = {
        transcript.ids[0]: transcript for transcript in parse_transcripts({"s1.jsonl": parent, "agent-k7.jsonl": child})
    }
    assert by_id["s1"].blocks[0].child_id == "k7"
    assert (get_block_texts(by_id["k7"]), by_id["k7"].parent_id) == (["Search"], "s1")


def test_an_inline_sub_agent_is_a_transcript_of_its_own():
    first_line = build_user_line("Search", isSidechain=True)
    answer = build_assistant_line(build_text("Found"), id="m2", isSidechain=True, parentUuid=first_line["uuid"])
    log = encode_json_lines(
        build_assistant_line(build_tool_use("a", "Task", prompt="Search")), first_line, answer, build_result_line("a")
    )
    parent, child = parse_transcripts({"s1.jsonl": log})
    assert (get_block_texts(child), child.ids) == (["Search", "Found"], [parent.blocks[0].child_id])


def test_a_file_may_hold_two_session_ids():
    assert parse_session(build_user_line("Go"), build_user_line("On", sessionId="s2")).ids == ["s1", "s2"]


def test_a_reminder_in_the_same_text_as_the_prompt_is_not_the_title():
    content = "<system-reminder>Be brief</system-reminder>\nFix it"
    transcript = parse_single_transcript(
        {"type": "user", "sessionId": "s", "message": {"role": "user", "content": content}}
    )
    assert (transcript.title, [message.mark for message in transcript.messages]) == ("Fix it", ["context", None])


def test_text_after_a_notification_is_part_of_the_notice():
    content = "<task-notification>Done</task-notification>\nRead the output file."
    transcript = parse_single_transcript(
        {"type": "user", "sessionId": "s", "message": {"role": "user", "content": content}}
    )
    assert [message.mark for message in transcript.messages] == ["notice"]


def test_a_result_line_completes_the_output_of_its_own_run():
    def build_run(id, total):
        return (
            build_user_line("Go"),
            build_assistant_line(build_text("Done"), id),
            build_line("result", subtype="success", usage={"output_tokens": total}),
        )

    transcript = parse_single_transcript(encode_json_lines(*build_run("m1", 900), *build_run("m2", 40)))
    assert [message.usage.output for message in transcript.messages if message.usage] == [900, 40]
