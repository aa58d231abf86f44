"""Findings depend on what the file can prove."""

from tests.analysis.checks.reports import GEMINI_3, build_report, get_finding_message, get_findings, get_skipped_checks
from tests.builders import (
    build_call,
    build_model_message,
    build_result,
    build_tool_exchange,
    build_tool_message,
    build_transcript,
    build_user_message,
)
from transcripts.analysis.pairing import pair_calls
from transcripts.content.types import Request


def get_statuses(*messages, **fields):
    return [link.status for link in pair_calls(build_transcript(*messages, **fields)).calls.values()]


def build_failed_turn(number, answer="Sorry, that failed."):
    exchange = build_tool_exchange(f"c{number}", value=f"Error: order A{number} is closed")
    return [build_user_message("go"), *exchange, build_model_message(answer)]


def test_the_same_failure_in_two_turns_is_a_warning_unless_the_tool_recovers():
    messages = [*build_failed_turn(1), *build_failed_turn(2)]
    [finding] = (finding for finding in build_report(*messages).findings if finding.severity == "warning")
    assert (finding.check, finding.position) == ("repeated-failure", 5)
    assert "order <id> is closed" in finding.message
    assert "inferred" in finding.message
    assert ("repeated-failure", "note", 5) in get_findings(*messages, *build_tool_exchange("c3"))


def test_an_answer_that_ignores_a_failure_is_a_warning():
    assert get_findings(*build_failed_turn(1, "Done, with no errors.")) == [("tool-errors", "warning", 1)]
    assert get_findings(*build_failed_turn(1)) == [("tool-errors", "note", 1)]


def test_unparsed_records_prevent_chain_findings():
    message = build_tool_message(build_result("a"))
    assert get_findings(message) == [("orphan-result", "error", 0)]
    assert get_findings(message, has_unparsed_records=True) == []
    assert "orphan-result" in get_skipped_checks(message, has_unparsed_records=True)


def test_a_providers_error_is_quoted_whole():
    error = "The request is invalid. " * 20 + "See the documentation."
    assert f"{error} Fix" in get_finding_message(status="failed", error=error)


def test_a_call_in_the_open_turn_of_a_log_is_pending():
    messages = [build_user_message("go"), build_model_message(build_call("a")), *build_tool_exchange("b")]
    messages.append(build_model_message(build_call("c")))
    assert get_statuses(*messages, format="claude-code") == ["pending", "ok", "pending"]
    assert get_statuses(*messages, format="claude-code", status="completed")[0] == "unanswered"


def test_an_asynchronous_or_running_call_is_pending():
    call = build_model_message(build_call("a", details={"async": True}))
    running = build_tool_exchange("b", details={"willContinue": True})
    assert get_statuses(call, *running, build_user_message("meanwhile")) == ["pending", "pending"]


def test_a_log_of_responses_says_so_and_has_no_unanswered_call():
    messages = [build_model_message(build_call("a")), build_model_message("done")]
    assert get_statuses(*messages, is_fragment=True) == ["pending"]
    assert "no tool results" in build_report(*messages, is_fragment=True).not_checked[0].reason


def test_an_accepted_request_lowers_an_error_to_a_warning():
    messages = [build_user_message("go"), *build_tool_exchange("a", value={})]
    messages[-1].request = Request()
    answer = build_model_message("done", finish_reason="STOP")
    assert get_findings(*messages, **GEMINI_3) == [("missing-signature", "error", 1)]
    assert get_findings(*messages, answer, **GEMINI_3) == [("missing-signature", "warning", 1)]


def test_free_form_input_is_not_malformed_json():
    assert get_findings(build_model_message(build_call("a", arguments="{ echo hi; }"))) == []
    assert get_findings(build_model_message(build_call("a", arguments='{"a": '))) == [("bad-arguments", "error", 0)]
