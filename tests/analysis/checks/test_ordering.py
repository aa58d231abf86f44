from tests.analysis.checks.reports import GEMINI_3, SIGNED, get_findings, get_skipped_checks
from tests.builders import (
    build_call,
    build_model_message,
    build_result,
    build_system_message,
    build_thought,
    build_tool_message,
    build_user_message,
)
from transcripts.content.types import Request

PROMPT, SIGNED_CALL = build_user_message("go"), build_model_message(build_call("a", **SIGNED))
A, B = build_result("a", {}), build_result("b", {})
SENT = {"request": Request()}


class TestSplitBatch:
    def test_parallel_calls_in_separate_contents_are_one_cause(self):
        assert get_findings(
            PROMPT, SIGNED_CALL, build_model_message(build_call("b")), build_tool_message(A, B, **SENT), **GEMINI_3
        ) == [("split-batch", "error", 2)]

    def test_interleaved_results_are_reported_as_the_cause_of_a_missing_signature(self):
        assert get_findings(
            PROMPT,
            SIGNED_CALL,
            build_tool_message(A),
            build_model_message(build_call("b")),
            build_tool_message(B, **SENT),
            **GEMINI_3,
        ) == [
            ("split-batch", "note", 3),
            ("missing-signature", "error", 3),
        ]

    def test_calls_with_their_own_signatures_are_sequential(self):
        assert (
            get_findings(
                PROMPT,
                SIGNED_CALL,
                build_tool_message(A),
                build_model_message(build_call("b", **SIGNED)),
                build_tool_message(B, **SENT),
                **GEMINI_3,
            )
            == []
        )

    def test_interactions_list_parallel_calls_apart(self):
        assert (
            get_findings(
                PROMPT,
                SIGNED_CALL,
                build_model_message(build_call("b")),
                build_tool_message(A, B, **SENT),
                model="gemini-3-pro",
            )
            == []
        )


class TestBadOrder:
    def test_a_request_may_not_open_with_a_call(self):
        assert get_findings(build_system_message("rules"), SIGNED_CALL, build_tool_message(A, **SENT), **GEMINI_3) == [
            ("bad-order", "error", 1)
        ]

    def test_a_call_may_not_follow_a_model_content(self):
        assert get_findings(
            PROMPT, build_model_message("Sure"), SIGNED_CALL, build_tool_message(A, **SENT), **GEMINI_3
        ) == [("bad-order", "error", 2)]

    def test_a_result_must_follow_its_call_directly(self):
        assert get_findings(
            PROMPT, SIGNED_CALL, build_user_message("wait"), build_tool_message(A, **SENT), **GEMINI_3
        ) == [("bad-order", "error", 3)]

    def test_a_response_alone_is_not_checked(self):
        assert get_findings(SIGNED_CALL, **GEMINI_3) == []
        assert "bad-order" in get_skipped_checks(SIGNED_CALL, **GEMINI_3)

    def test_unmerged_chunks_of_a_response_pass(self):
        assert (
            get_findings(
                build_user_message("go", **SENT),
                build_model_message("Sure"),
                SIGNED_CALL,
                build_model_message(build_call("b")),
                **GEMINI_3,
            )
            == []
        )

    def test_thought_and_text_may_share_the_content(self):
        assert (
            get_findings(
                PROMPT,
                build_model_message(build_thought("hm"), "Sure", build_call("a", **SIGNED)),
                build_tool_message(A, **SENT),
                **GEMINI_3,
            )
            == []
        )

    def test_a_continued_interaction_may_open_with_a_result(self):
        assert get_findings(build_tool_message(A, request=Request(stateless=False)), build_model_message("done")) == []
