import pytest

from tests.analysis.checks.reports import SIGNED, build_report, get_finding_message, get_findings
from tests.builders import (
    build_call,
    build_model_message,
    build_result,
    build_thought,
    build_tool_exchange,
    build_tool_message,
    build_user_message,
)
from transcripts.content.types import Media, Request, Text
from transcripts.content.usage import Usage

PROMPT = build_user_message("go")


class TestAbnormalEnd:
    @pytest.mark.parametrize("reason", ["MALFORMED_FUNCTION_CALL", "SAFETY", "A_NEW_REASON"])
    def test_it_shows_geminis_raw_reason(self, reason):
        assert f"`{reason}`" in get_finding_message(
            PROMPT, build_model_message(finish_reason=reason), format="generate-content"
        )

    @pytest.mark.parametrize("reason", ["content_filter", "refusal"])
    def test_it_recognizes_other_providers_reasons(self, reason):
        assert get_findings(PROMPT, build_model_message("No", finish_reason=reason), format="anthropic") == [
            ("abnormal-end", "error", 1)
        ]

    @pytest.mark.parametrize("fields", [{"status": "failed"}, {"status": "budget_exceeded"}, {"error": "Quota"}])
    def test_it_reports_a_failed_run(self, fields):
        assert get_findings(PROMPT, **fields) == [("abnormal-end", "error", 0)]

    def test_a_failed_step_and_its_run_are_one_cause(self):
        assert "Overloaded" in get_finding_message(PROMPT, build_model_message(error="Overloaded"), status="failed")

    def test_a_successful_retry_lowers_the_severity(self):
        assert get_findings(PROMPT, build_model_message(error="Overloaded"), build_model_message("Hello")) == [
            ("abnormal-end", "note", 0)
        ]

    @pytest.mark.parametrize("reason", ["STOP", None, "FINISH_REASON_UNSPECIFIED", "cancelled"])
    def test_ordinary_ends_pass_whatever_the_text_says(self, reason):
        reply = build_model_message("MALFORMED_FUNCTION_CALL", build_call("a"), finish_reason=reason)
        assert get_findings(PROMPT, reply, format="generate-content") == []

    def test_a_gateway_specific_reason_passes(self):
        assert get_findings(PROMPT, build_model_message("Hello", finish_reason="eos"), format="openai-chat") == []


class TestTruncated:
    @pytest.mark.parametrize("reason", ["MAX_TOKENS", "length", "max_tokens", "incomplete", None])
    def test_it_is_reported_once(self, reason):
        assert get_findings(
            PROMPT, build_model_message(build_thought(), finish_reason=reason), status="incomplete"
        ) == [("truncated", "warning", 1)]

    @pytest.mark.parametrize(
        ("usage", "is_cause"),
        [
            (Usage(output=5, thought=90), True),
            (Usage(output=60, thought=40), False),
            (Usage(thought=50), False),
            (None, False),
        ],
    )
    def test_thinking_is_the_cause_only_if_usage_shows_it(self, usage, is_cause):
        messages = (
            build_user_message("go", request=Request(max_output_tokens=100)),
            build_model_message("It", finish_reason="MAX_TOKENS", usage=usage),
        )
        assert ("Thinking used" in get_finding_message(*messages)) == is_cause

    def test_missing_punctuation_is_not_truncation(self):
        assert get_findings(PROMPT, build_model_message("It was the best of", finish_reason="STOP")) == []


class TestEmptyAnswer:
    @pytest.mark.parametrize("blocks", [(build_thought("hm"),), (" \n",)])
    def test_it_reports_a_finished_response(self, blocks):
        assert get_findings(PROMPT, build_model_message(*blocks), status="completed") == [
            ("empty-answer", "warning", 1)
        ]
        assert get_findings(PROMPT, build_model_message(*blocks, finish_reason="STOP")) == [
            ("empty-answer", "warning", 1)
        ]

    def test_it_reports_a_completed_interaction_with_no_output(self):
        assert get_findings(PROMPT, status="completed") == [("empty-answer", "warning", 0)]

    def test_it_points_to_a_pairing_violation_just_before(self):
        messages = (
            PROMPT,
            build_model_message(build_call("a")),
            build_tool_message(build_result("a", name="g")),
            build_model_message("", finish_reason="STOP"),
        )
        assert "`result-mismatch`" in build_report(*messages).findings[-1].message

    def test_after_a_clean_result_it_is_a_note(self):
        assert get_findings(PROMPT, *build_tool_exchange("a"), build_model_message("", finish_reason="STOP")) == [
            ("empty-answer", "note", 3)
        ]

    def test_an_empty_closing_chunk_passes(self):
        assert (
            get_findings(
                PROMPT,
                build_model_message("Hello"),
                build_model_message(""),
                build_model_message("", finish_reason="STOP"),
            )
            == []
        )

    @pytest.mark.parametrize("blocks", [("Hello", Text("", **SIGNED)), (Media("image"),)])
    def test_any_real_content_passes(self, blocks):
        assert get_findings(PROMPT, build_model_message(*blocks, finish_reason="STOP")) == []

    def test_a_running_or_interrupted_response_passes(self):
        assert get_findings(PROMPT, build_model_message(build_thought()), status="in_progress") == []
        assert (
            get_findings(PROMPT, build_model_message(build_thought()), build_user_message("stop"), format="claude-code")
            == []
        )
