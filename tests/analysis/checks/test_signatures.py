import pytest

from tests.analysis.checks.reports import GEMINI_3, SIGNED, get_finding_message, get_findings, get_skipped_checks
from tests.builders import (
    build_call,
    build_model_message,
    build_result,
    build_thought,
    build_tool_message,
    build_user_message,
)
from transcripts.content.types import Request, Text

PROMPT = build_user_message("go")


def build_request(*ids, **fields):
    return build_tool_message(*(build_result(id, {}) for id in ids), request=Request(**fields))


class TestMissingFromContents:
    def test_it_reports_the_first_call_only(self):
        messages = PROMPT, build_model_message(build_call("a"), build_call("b")), build_request("a", "b")
        assert get_findings(*messages, **GEMINI_3) == [("missing-signature", "error", 1)]

    def test_later_calls_of_a_batch_need_none(self):
        assert (
            get_findings(
                PROMPT,
                build_model_message(build_call("a", **SIGNED), build_call("b")),
                build_request("a", "b"),
                **GEMINI_3,
            )
            == []
        )

    def test_earlier_turns_need_none(self):
        messages = (
            PROMPT,
            build_model_message(build_call("a")),
            build_tool_message(build_result("a", {})),
            build_model_message("done"),
            build_user_message("more", request=Request()),
        )
        assert get_findings(*messages, **GEMINI_3) == []

    @pytest.mark.parametrize("name", ["gemini-2.5-pro", "gemma-3-27b", "gemini-3-pro-image-preview"])
    def test_other_models_need_none(self, name):
        assert (
            get_findings(
                PROMPT, build_model_message(build_call("a")), build_request("a"), format="generate-content", model=name
            )
            == []
        )

    @pytest.mark.parametrize("name", [None, "gemini-flash-latest"])
    def test_an_unknown_model_is_not_checked(self, name):
        assert "missing-signature" in get_skipped_checks(
            PROMPT, build_model_message(build_call("a")), build_request("a"), format="generate-content", model=name
        )

    def test_other_formats_need_none(self):
        assert (
            get_findings(
                PROMPT,
                build_model_message(build_call("a")),
                build_request("a"),
                format="anthropic",
                model="gemini-3-pro",
            )
            == []
        )

    def test_a_log_without_any_gets_one_note(self):
        messages = (
            PROMPT,
            build_model_message(build_call("a")),
            build_tool_message(build_result("a", {})),
            build_model_message(build_call("b")),
            build_tool_message(build_result("b", {})),
        )
        assert get_findings(*messages, format="gemini-cli", model="gemini-3-pro") == [("missing-signature", "note", 1)]

    def test_a_history_would_fail_if_replayed(self):
        messages = (
            PROMPT,
            build_model_message(build_call("a", **SIGNED)),
            build_tool_message(build_result("a", {})),
            build_model_message(build_call("b")),
        )
        assert "would fail if replayed" in get_finding_message(*messages, **GEMINI_3)

    @pytest.mark.parametrize(("position", "severity"), [(1, "error"), (2, "warning")])
    def test_a_signature_lost_in_the_replay_is_found(self, position, severity):
        messages = (
            PROMPT,
            build_model_message(build_call("a", **SIGNED), build_call("b", **SIGNED)),
            build_request("a", "b", dropped_signatures=[position]),
        )
        assert get_findings(*messages, **GEMINI_3) == [("missing-signature", severity, position)]


class TestMissingFromSteps:
    def test_an_unsigned_batch_is_a_warning(self):
        messages = (
            PROMPT,
            build_model_message(build_thought("hm"), build_call("a"), build_call("b")),
            build_request("a", "b"),
        )
        assert get_findings(*messages, model="gemini-3-flash") == [("missing-signature", "warning", 2)]

    @pytest.mark.parametrize(
        "blocks", [(build_thought(**SIGNED), "Checking", build_call("a")), (build_thought(), build_call("a", **SIGNED))]
    )
    def test_the_thought_or_the_call_may_carry_it(self, blocks):
        assert get_findings(PROMPT, build_model_message(*blocks), build_request("a"), model="gemini-3-flash") == []

    def test_the_server_may_hold_the_history(self):
        assert (
            get_findings(
                PROMPT,
                build_model_message(build_call("a")),
                build_request("a", stateless=False),
                model="gemini-3-flash",
            )
            == []
        )

    def test_parallel_calls_may_be_separate_steps(self):
        messages = (
            PROMPT,
            build_model_message(build_thought(**SIGNED)),
            build_model_message(build_call("a")),
            build_model_message(build_call("b")),
            build_request("a", "b"),
        )
        assert get_findings(*messages, model="gemini-3-flash") == []

    def test_a_dropped_thought_is_found(self):
        messages = (
            PROMPT,
            build_model_message(build_thought(**SIGNED), build_call("a")),
            build_request("a", dropped_signatures=[1, 99]),
        )
        assert get_findings(*messages, model="gemini-3-flash") == [("missing-signature", "warning", 1)]


class TestDamagedSignature:
    @pytest.mark.parametrize("signature", ["b'\\x12\\x34'", "abcde", "ab cd", "ab=cd"])
    def test_it_reports_what_is_not_base64(self, signature):
        assert get_findings(PROMPT, build_model_message(build_call("a", signature=signature))) == [
            ("damaged-signature", "warning", 1)
        ]

    @pytest.mark.parametrize("signature", ["ab+/cd==", "ab-_cd", "", "[REDACTED]"])
    def test_other_encodings_pass(self, signature):
        assert get_findings(PROMPT, build_model_message(build_call("a", signature=signature))) == []

    @pytest.mark.parametrize("signature", ["skip_thought_signature_validator", "context_engineering_is_the_way_to_go"])
    def test_a_placeholder_is_only_a_note(self, signature):
        messages = PROMPT, build_model_message(build_call("a", signature=signature)), build_request("a")
        assert get_findings(*messages, **GEMINI_3) == [("damaged-signature", "note", 1)]

    def test_one_shortened_for_reading_is_only_a_note(self):
        assert get_findings(PROMPT, build_model_message(build_call("a", signature="c2ln...bmVk"))) == [
            ("damaged-signature", "note", 1)
        ]

    def test_it_reports_a_changed_signature(self):
        messages = PROMPT, build_model_message(build_call("a", **SIGNED)), build_request("a", changed_signatures=[1])
        assert get_findings(*messages, **GEMINI_3) == [("damaged-signature", "warning", 1)]

    def test_it_reports_a_users_part(self):
        assert get_findings(build_user_message(Text("go", **SIGNED)), **GEMINI_3) == [
            ("damaged-signature", "warning", 0)
        ]

    def test_one_inside_the_call_is_not_also_missing(self):
        messages = (
            PROMPT,
            build_model_message(build_call("a", details={"thoughtSignature": "c2ln"})),
            build_request("a"),
        )
        assert get_findings(*messages, **GEMINI_3) == [("damaged-signature", "warning", 1)]
