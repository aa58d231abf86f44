import json

from tests.formats.google.builders import (
    build_call,
    build_content,
    build_outline,
    build_result,
    get_error_checks,
    parse_transcript,
    parse_transcripts,
)
from tests.formats.uploads import encode_json_lines, parse_single_transcript


def build_event(author, *parts, role="model", invocation_id="i1", **fields):
    return {
        "author": author,
        "invocationId": invocation_id,
        "content": build_content(role, *parts) if parts else None,
        **fields,
    }


def build_invocation(**steps):
    return {
        "user_content": build_content("user", "Tide?"),
        "intermediate_data": steps,
        "final_response": build_content("model", "High"),
    }


def test_the_author_overrides_the_content_role():
    events = [build_event("user", "Tide?"), build_event("pilot", build_call("tide"), role=None)]
    events += [
        build_event("pilot", build_result("tide", metres=2), role="user"),
        build_event("node", "High", role="user"),
    ]
    transcript = parse_transcript({"id": "s1", "app_name": "port", "events": events})
    authors = [(message.role, message.author) for message in transcript.messages]
    assert authors == [("user", None), ("model", "pilot"), ("tool", "pilot"), ("model", "node")]
    assert (transcript.format, transcript.ids) == ("adk", ["s1"])


def test_events_keep_their_order_when_timestamps_decrease():
    first, second = parse_transcript(
        [build_event("a", "One", timestamp=1700000001.5), build_event("a", "Two", timestamp=1700000000)]
    ).messages
    assert (first.time - second.time).total_seconds() == 1.5


def test_a_state_delta_is_a_notice_and_an_empty_event_is_dropped():
    events = [
        build_event("a", actions={"state_delta": {"port_id": 1}}),
        build_event("a", actions={"stateDelta": {}}, branch="a"),
    ]
    [notice] = parse_transcript(events).messages
    assert (notice.mark, notice.extra) == ("notice", {"stateDelta": {"port_id": 1}})


def test_a_confirmed_call_has_two_results_and_no_error():
    transcript = parse_transcript(
        build_event("user", "Sail"),
        build_event("pilot", build_call("sail", "c1")),
        build_event("pilot", build_call("adk_request_confirmation", "c2"), longRunningToolIds=["c2"]),
        build_event(
            "pilot", build_result("sail", "c1", error="Confirm"), actions={"requestedToolConfirmations": {"c1": {}}}
        ),
        build_event("user", build_result("adk_request_confirmation", "c2", confirmed=True)),
        build_event("pilot", build_result("sail", "c1", ok=True)),
    )
    assert (transcript.messages[4].role, transcript.messages[4].author) == ("tool", "user")
    assert (transcript.blocks[3].details, get_error_checks(transcript)) == ({"willContinue": True}, [])


def test_partial_events_are_dropped_unless_the_capture_ends_on_them():
    partials = [build_event("a", text, partial=True) for text in ("Hi", "gh")]
    assert (
        build_outline(parse_transcript(*partials, build_event("a", "High")))
        == build_outline(parse_transcript(*partials))
        == [("model", "High")]
    )


def test_a_rewind_marks_the_invocations_that_it_undid():
    rewind = build_event("user", invocation_id="i3", actions={"rewindBeforeInvocationId": "i2"})
    transcript = parse_transcript([build_event("user", "A"), build_event("user", "B", invocation_id="i2"), rewind])
    assert build_outline(transcript) == [("user", "A"), ("superseded", "B"), ("notice",)]


def test_a_compaction_is_context():
    compaction = {"compaction": {"compactedContent": build_content("model", "So far")}}
    assert build_outline(parse_transcript([build_event("user", actions=compaction)])) == [("context", "So far")]


def test_transcriptions_become_user_and_model_text():
    events = [
        build_event("user", inputTranscription={"text": "Tide?"}),
        build_event("a", outputTranscription={"text": "High"}),
    ]
    assert build_outline(parse_transcript(events)) == [("user", "Tide?"), ("model", "High")]


def test_an_error_event_fails_the_run_and_unknown_records_are_kept():
    transcript = parse_transcript(build_event("a", errorCode="SAFETY", errorMessage="Blocked"), {"ping": 1})
    assert (transcript.status, transcript.error) == ("failed", "SAFETY: Blocked")
    assert build_outline(transcript)[-1] == ("notice", "ping")


def test_each_eval_case_is_a_fragment_with_results_beside_their_calls():
    uses = [{"name": "tide", "id": "c1"}, {"name": "wind"}]
    turn = build_invocation(
        tool_uses=uses,
        tool_responses=[{"name": "tide", "id": "c1", "response": {"metres": 2}}],
        intermediate_responses=[["pilot", [{"text": "Checking"}]]],
    )
    cases = [
        {"eval_id": "tides", "conversation": [turn]},
        {"eval_id": "free", "conversation_scenario": {"plan": "Chat"}},
    ]
    first, second = parse_transcripts({"eval_set_id": "port", "eval_cases": cases})
    assert [row[1] for row in build_outline(first)] == ["Tide?", "Checking", "tide", "metres", "wind", "High"]
    assert (first.title, first.is_fragment, get_error_checks(first)) == ("tides", True, [])
    assert (second.messages, second.metadata["conversationScenario"]) == ([], {"plan": "Chat"})


def test_a_final_response_that_the_events_hold_is_shown_once():
    turn = build_invocation(invocation_events=[{"author": "pilot", "content": build_content("model", "High")}])
    assert build_outline(parse_transcript({"eval_cases": [{"conversation": [turn]}]})) == [
        ("user", "Tide?"),
        ("model", "High"),
    ]


def test_a_legacy_set_is_read_with_or_without_its_name():
    turns = [{"query": "Tide?", "expected_tool_use": [{"tool_name": "tide", "tool_input": {}}], "reference": "High"}]
    expected = [("user", "Tide?"), ("model", "tide"), ("model", "High")]
    assert (
        build_outline(parse_transcript([{"name": "port", "data": turns}]))
        == build_outline(parse_transcript(turns))
        == expected
    )


def test_an_eval_result_shows_the_actual_invocation():
    actual = build_invocation() | {"app_details": {"agent_details": {"pilot": {"instructions": "Be brief"}}}}
    scored = {"actual_invocation": actual, "expected_invocation": {"final_response": build_content("model", "Low")}}
    case = {"eval_id": "tides", "final_eval_status": 2, "eval_metric_result_per_invocation": [scored]}
    transcript = parse_transcript(
        json.dumps({"eval_case_results": [case | {"session_details": {"events": [build_event("a", "High")]}}]})
    )
    assert build_outline(transcript) == [("system", "Be brief"), ("user", "Tide?"), ("model", "High")]
    assert (transcript.title, list(transcript.messages[-1].extra)) == ("tides (failed)", ["expectedInvocation"])


def test_an_exception_in_the_run_endpoints_stream_fails_the_run():
    transcript = parse_single_transcript(
        encode_json_lines({"author": "agent", "content": {"parts": [{"text": "So"}]}}, {"error": "Boom"})
    )
    assert (transcript.status, transcript.error) == ("failed", "Boom")


def test_partial_events_precede_the_error_that_truncated_them():
    parts = [build_event("pilot", text, partial=True) for text in ("Hi", "gh")]
    answer, failure = parse_single_transcript(encode_json_lines(*parts, {"error": "boom"})).messages
    assert (answer.blocks[0].text, failure.error) == ("High", "boom")
