import pytest

from tests.analysis.checks.reports import get_errors_and_warnings, get_finding_message, get_findings, get_skipped_checks
from tests.builders import (
    build_call,
    build_model_message,
    build_result,
    build_tool_exchange,
    build_tool_message,
    build_user_message,
)
from transcripts.content.types import Request, Tool

PROMPT, RESPONSE = build_user_message("go"), build_model_message("done")
GENERATE_CONTENT = {"format": "generate-content", "model": "gemini-2.5-flash"}


class TestUnansweredCall:
    @pytest.mark.parametrize("next_message", [build_user_message("hello?"), RESPONSE])
    def test_it_is_reported_when_the_conversation_continues(self, next_message):
        assert get_findings(PROMPT, build_model_message(build_call("a")), next_message) == [
            ("unanswered-call", "error", 1)
        ]

    def test_a_batch_is_reported_once(self):
        assert "2 other calls" in get_finding_message(
            PROMPT, build_model_message(build_call("a"), build_call("b"), build_call("c")), RESPONSE
        )

    def test_a_call_may_end_the_transcript(self):
        assert get_findings(PROMPT, build_model_message(build_call("a"))) == []

    @pytest.mark.parametrize("status", ["requires_action", "in_progress", "queued", "cancelled"])
    def test_a_run_may_be_waiting(self, status):
        assert get_findings(PROMPT, build_model_message(build_call("a")), RESPONSE, status=status) == []

    @pytest.mark.parametrize("fields", [{"child_id": "agent-1"}, {"tool": "google_search"}])
    def test_a_child_or_the_provider_may_hold_the_result(self, fields):
        assert get_findings(PROMPT, build_model_message(build_call("a", **fields)), RESPONSE) == []

    def test_a_late_result_is_a_note(self):
        assert get_findings(
            PROMPT,
            build_model_message(build_call("a")),
            build_user_message("and?"),
            RESPONSE,
            build_tool_message(build_result("a")),
        ) == [("unanswered-call", "note", 1)]

    def test_a_long_running_tool_is_a_note(self):
        started = build_model_message(build_call("a"), extra={"longRunningToolIds": ["a"]})
        assert get_findings(PROMPT, started, RESPONSE, PROMPT, format="adk") == [("unanswered-call", "note", 1)]

    def test_an_interruption_in_a_log_is_a_note(self):
        assert get_findings(
            PROMPT, build_model_message(build_call("a")), build_user_message("stop"), RESPONSE, format="codex"
        ) == [("unanswered-call", "note", 1)]

    def test_a_fragment_is_not_checked(self):
        messages = PROMPT, build_model_message(build_call("a")), RESPONSE
        assert get_findings(*messages, is_fragment=True) == []
        assert "unanswered-call" in get_skipped_checks(*messages, is_fragment=True)


class TestOrphanResult:
    def test_it_reports_an_unknown_id(self):
        assert get_findings(PROMPT, *build_tool_exchange("a"), build_tool_message(build_result("zz")), RESPONSE) == [
            ("orphan-result", "error", 3)
        ]

    def test_a_wrong_id_is_one_cause(self):
        assert get_findings(
            PROMPT, build_model_message(build_call("a")), build_tool_message(build_result("b")), RESPONSE
        ) == [("orphan-result", "error", 2)]

    def test_a_built_in_orphan_is_a_warning(self):
        assert get_findings(PROMPT, build_model_message(build_result("a", tool="google_search"), "hi")) == [
            ("orphan-result", "warning", 1)
        ]

    @pytest.mark.parametrize("fields", [{"parent_id": "earlier"}, {"is_fragment": True}])
    def test_missing_history_is_not_checked(self, fields):
        assert get_findings(build_tool_message(build_result("a")), RESPONSE, **fields) == []
        assert "orphan-result" in get_skipped_checks(build_tool_message(build_result("a")), RESPONSE, **fields)

    def test_a_parent_exempts_only_the_opening_results(self):
        assert get_findings(
            PROMPT, *build_tool_exchange("a"), build_tool_message(build_result("b")), parent_id="earlier"
        ) == [("orphan-result", "error", 3)]

    def test_pairs_without_ids_are_valid(self):
        assert (
            get_findings(
                PROMPT,
                build_model_message(build_call(None)),
                build_tool_message(build_result(None, {}, name="f"), request=Request()),
                **GENERATE_CONTENT,
            )
            == []
        )

    def test_an_observation_needs_no_call(self):
        assert get_findings(PROMPT, RESPONSE, build_tool_message(build_result(None)), format="atif") == []


class TestExtraResult:
    def test_it_reports_a_second_result(self):
        assert get_findings(PROMPT, *build_tool_exchange("a"), build_tool_message(build_result("a")), RESPONSE) == [
            ("extra-result", "error", 3)
        ]

    @pytest.mark.parametrize(("calls", "responses", "position"), [(2, 1, 3), (1, 2, 3)])
    def test_generate_content_needs_as_many_responses_as_calls(self, calls, responses, position):
        reply = build_tool_message(*[build_result(None, {}, name="f")] * responses, request=Request())
        assert get_findings(PROMPT, build_model_message(*[build_call(None)] * calls), reply, **GENERATE_CONTENT) == [
            ("missing-result" if calls > responses else "extra-result", "error", position)
        ]

    def test_only_generate_content_needs_them_in_one_content(self):
        messages = (
            PROMPT,
            build_model_message(build_call("a"), build_call("b")),
            build_tool_message(build_result("a", {})),
            build_tool_message(build_result("b", {}), request=Request()),
        )
        assert get_findings(*messages, **GENERATE_CONTENT) == [("missing-result", "error", 3)]
        assert get_findings(*messages) == []

    def test_results_may_come_in_another_order(self):
        reply = build_tool_message(build_result("b", {}), build_result("a", {}), request=Request())
        assert (
            get_findings(PROMPT, build_model_message(build_call("a"), build_call("b")), reply, **GENERATE_CONTENT) == []
        )

    def test_repeated_history_has_no_errors_or_warnings(self):
        assert (
            get_errors_and_warnings(PROMPT, *build_tool_exchange("a"), PROMPT, *build_tool_exchange("a"), RESPONSE)
            == []
        )

    def test_another_branch_may_answer_too(self):
        assert (
            get_findings(
                PROMPT,
                build_model_message(build_call("a")),
                build_tool_message(build_result("a"), mark="superseded"),
                build_tool_message(build_result("a")),
            )
            == []
        )

    def test_progress_is_not_an_answer(self):
        assert (
            get_findings(
                PROMPT, *build_tool_exchange("a", extra={"willContinue": True}), build_tool_message(build_result("a"))
            )
            == []
        )
        tools = [Tool(name="f", extra={"behavior": "NON_BLOCKING"})]
        assert get_findings(PROMPT, *build_tool_exchange("a"), build_tool_message(build_result("a")), tools=tools) == []

    def test_an_agent_may_log_an_approval_first(self):
        assert (
            get_findings(PROMPT, *build_tool_exchange("a"), build_tool_message(build_result("a")), format="adk") == []
        )


class TestResultMismatch:
    def test_it_reports_another_name(self):
        assert get_findings(
            PROMPT, build_model_message(build_call("a")), build_tool_message(build_result("a", name="g"))
        ) == [("result-mismatch", "error", 2)]

    @pytest.mark.parametrize(("name", "severity"), [("gemini-3.5-flash", "error"), ("gemini-2.5-pro", "warning")])
    def test_an_omitted_id_is_an_error_from_gemini_3(self, name, severity):
        messages = PROMPT, build_model_message(build_call("a")), build_tool_message(build_result(None, name="f"))
        assert get_findings(*messages, model=name) == [("result-mismatch", severity, 2)]

    @pytest.mark.parametrize("id", ["a", None])
    def test_a_result_needs_no_name_and_a_pair_no_ids(self, id):
        assert get_findings(PROMPT, *build_tool_exchange(id)) == []


class TestDuplicateId:
    @pytest.mark.parametrize("results", [1, 2])
    def test_two_open_calls_are_one_cause(self, results):
        messages = (
            PROMPT,
            build_model_message(build_call("a"), build_call("a", "g")),
            build_tool_message(*[build_result("a")] * results),
            RESPONSE,
        )
        assert get_findings(*messages) == [("duplicate-id", "error", 2)]

    def test_reuse_after_an_answer_is_one_note(self):
        assert get_findings(
            PROMPT, *build_tool_exchange("0"), *build_tool_exchange("0", "g"), *build_tool_exchange("0", "h")
        ) == [("duplicate-id", "note", 3)]

    def test_absent_ids_are_not_duplicates(self):
        assert (
            get_findings(
                PROMPT, build_model_message(build_call(None), build_call(None), build_call(""), build_call(""))
            )
            == []
        )

    def test_other_branches_and_agents_have_their_own_ids(self):
        assert (
            get_findings(
                PROMPT,
                build_model_message(build_call("a")),
                build_model_message(build_call("a"), mark="alternative"),
                build_tool_message(build_result("a")),
            )
            == []
        )
        agents = build_model_message(build_call("a"), author="one"), build_model_message(build_call("a"), author="two")
        assert get_findings(PROMPT, *agents, build_tool_message(build_result("a"), build_result("a"))) == []
