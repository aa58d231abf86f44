import pytest

from tests.analysis.checks.reports import get_finding_message, get_findings
from tests.builders import (
    build_call,
    build_model_message,
    build_result,
    build_tool_exchange,
    build_tool_message,
    build_user_message,
)

PROMPT, RESPONSE = build_user_message("go"), build_model_message("done")


def build_calls(names, arguments=lambda n: {}, value=lambda n: "busy", first=0, **fields):
    steps = enumerate(names, first)
    return [
        message for n, name in steps for message in build_tool_exchange(f"c{n}", name, arguments(n), value(n), **fields)
    ]


class TestLoop:
    @pytest.mark.parametrize("names", ["aaa", "a" * 40, "ababab", "abcde" * 3])
    def test_a_cycle_is_reported_once(self, names):
        assert get_findings(PROMPT, *build_calls(names)) == [("loop", "warning", 1)]

    def test_the_order_of_keys_is_ignored(self):
        assert "3 times" in get_finding_message(
            PROMPT, *build_calls("aaa", lambda n: {"x": 1, "y": 2} if n else {"y": 2, "x": 1})
        )

    @pytest.mark.parametrize("names", ["aa", "ababa", "abcdef" * 3])
    def test_fewer_repeats_and_longer_cycles_pass(self, names):
        assert get_findings(PROMPT, *build_calls(names)) == []

    def test_polling_passes(self):
        assert get_findings(PROMPT, *build_calls("aaaa", value=str)) == []

    def test_big_ids_that_differ_in_the_last_digit_pass(self):
        assert get_findings(PROMPT, *build_calls("aaaa", lambda n: {"id": 2**60 + n})) == []

    def test_a_user_message_resets_the_count(self):
        assert get_findings(PROMPT, *build_calls("aa"), PROMPT, *build_calls("aa", first=2)) == []

    def test_one_batch_passes(self):
        assert (
            get_findings(
                PROMPT, build_model_message(*map(build_call, "abcd")), build_tool_message(*map(build_result, "abcd"))
            )
            == []
        )


class TestToolErrors:
    def test_three_in_a_row_are_one_warning(self):
        assert get_findings(PROMPT, *build_calls("abcd", is_error=True), RESPONSE) == [("tool-errors", "warning", 1)]

    def test_it_reports_an_answer_after_a_failure(self):
        assert get_findings(PROMPT, *build_tool_exchange("a", value={"error": "denied"}), RESPONSE) == [
            ("tool-errors", "warning", 1)
        ]

    def test_a_failure_that_the_model_has_not_seen_passes(self):
        assert get_findings(PROMPT, *build_tool_exchange("a", is_error=True)) == []

    @pytest.mark.parametrize("value", [{"error": None}, {"error": False}, {"error": ""}, "error: none found"])
    def test_a_falsy_error_field_or_plain_text_passes(self, value):
        assert get_findings(PROMPT, *build_tool_exchange("a", value=value), RESPONSE) == []

    def test_a_retry_that_succeeded_passes(self):
        assert (
            get_findings(PROMPT, *build_calls("fff", value=str, is_error=True), *build_tool_exchange("z"), RESPONSE)
            == []
        )

    def test_calls_that_the_user_canceled_pass(self):
        cancelled = build_tool_message(*(build_result(id, is_error=True) for id in "abc"))
        assert (
            get_findings(
                PROMPT,
                build_model_message(*map(build_call, "abc")),
                cancelled,
                build_user_message("stop"),
                RESPONSE,
                format="claude-code",
            )
            == []
        )

    def test_a_loop_of_failures_is_one_cause(self):
        assert get_findings(PROMPT, *build_calls("aaa", is_error=True), RESPONSE) == [("loop", "warning", 1)]
