import pytest

from tests.analysis.checks.reports import get_finding_message, get_findings, get_skipped_checks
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
SEATS = {"type": "object", "required": ["seats"], "properties": {"seats": {"type": "integer"}}}
BOOK = Tool(name="book", parameters=SEATS)


class TestUnknownTool:
    def test_it_suggests_the_nearest_name_once(self):
        assert "nearest is `book`" in get_finding_message(
            PROMPT, *build_tool_exchange("a", "boook"), *build_tool_exchange("b", "boook"), tools=[BOOK]
        )

    @pytest.mark.parametrize("fields", [{"tool_names": ["g"]}, {"tool_names": ["f", "g"], "allowed_tools": ["g"]}])
    def test_a_reply_is_checked_against_its_request(self, fields):
        assert get_findings(
            build_user_message("go", request=Request(**fields)), build_model_message(build_call("a"))
        ) == [("unknown-tool", "error", 1)]

    def test_history_of_the_current_turn_is_a_warning(self):
        messages = (
            PROMPT,
            build_model_message(build_call("a")),
            build_tool_message(build_result("a"), request=Request(tool_names=["g"])),
        )
        assert get_findings(*messages) == [("unknown-tool", "warning", 1)]

    def test_older_history_may_have_had_other_tools(self):
        assert (
            get_findings(
                PROMPT,
                *build_tool_exchange("a"),
                RESPONSE,
                build_user_message("more", request=Request(tool_names=["book"])),
                tools=[BOOK],
            )
            == []
        )

    @pytest.mark.parametrize(
        ("request_", "tools"),
        [
            (None, []),
            (Request(), []),
            (Request(tool_names=[], is_agent=True), []),
            (None, [BOOK, Tool("computer_use")]),
        ],
    )
    def test_unlisted_tools_are_not_checked(self, request_, tools):
        messages = build_user_message("go", request=request_), build_model_message(build_call("a"))
        assert get_findings(*messages, tools=tools) == []
        assert "unknown-tool" in get_skipped_checks(*messages, tools=tools)

    @pytest.mark.parametrize("fields", [{"tool": "google_search"}, {"tool": "mcp_server_tool"}, {"server": "docs"}])
    def test_the_providers_tools_need_no_declaration(self, fields):
        assert get_findings(PROMPT, build_model_message(build_call("a", **fields)), tools=[BOOK]) == []


class TestBadArguments:
    def test_it_gives_the_path(self):
        messages = PROMPT, build_model_message(build_call("a", "book", {"seats": "two"}))
        assert get_findings(*messages, tools=[BOOK]) == [("bad-arguments", "error", 1)]
        assert "`$.seats` must be of type integer" in get_finding_message(*messages, tools=[BOOK])

    def test_an_undeclared_key_is_a_note(self):
        assert get_findings(
            PROMPT, build_model_message(build_call("a", "book", {"seats": 1, "x": 1})), tools=[BOOK]
        ) == [("bad-arguments", "note", 1)]

    @pytest.mark.parametrize("arguments", [None, "", {}])
    def test_a_tool_may_need_no_arguments(self, arguments):
        tool_call = build_call("a")
        tool_call.arguments = arguments
        assert (
            get_findings(PROMPT, build_model_message(tool_call), tools=[Tool(name="f", parameters={"type": "object"})])
            == []
        )

    def test_an_unfinished_stream_passes(self):
        assert (
            get_findings(
                PROMPT, build_model_message(build_call("a", "book", '{"sea')), tools=[BOOK], status="in_progress"
            )
            == []
        )

    def test_arguments_truncated_by_the_limit_are_one_cause(self):
        truncated = build_model_message(build_call("a", "book", '{"sea'), finish_reason="length")
        assert get_findings(PROMPT, truncated, build_user_message("go on"), tools=[BOOK]) == [
            ("truncated", "warning", 1)
        ]

    @pytest.mark.parametrize("parameters", [None, "object"])
    def test_an_absent_or_broken_schema_is_not_checked(self, parameters):
        assert "bad-arguments" in get_skipped_checks(
            PROMPT, build_model_message(build_call("a")), tools=[Tool(name="f", parameters=parameters)]
        )


class TestSettingsNotResent:
    FIRST = build_user_message("go", request=Request(tool_names=["f"], has_system=True))

    def test_it_names_what_was_lost(self):
        messages = self.FIRST, RESPONSE, build_user_message("more", request=Request(stateless=False))
        assert get_findings(*messages) == [("settings-not-resent", "note", 2)]
        assert "tools and system instruction" in get_finding_message(*messages)

    @pytest.mark.parametrize("fields", [{"tool_names": ["f"], "has_system": True}, {"is_agent": True}])
    def test_resent_settings_and_agents_pass(self, fields):
        assert (
            get_findings(self.FIRST, RESPONSE, build_user_message("more", request=Request(stateless=False, **fields)))
            == []
        )

    def test_sending_only_results_passes(self):
        assert (
            get_findings(
                self.FIRST,
                build_model_message(build_call("a")),
                build_tool_message(build_result("a"), request=Request(stateless=False)),
            )
            == []
        )

    def test_responses_alone_pass(self):
        assert get_findings(RESPONSE, RESPONSE) == []

    def test_an_absent_parent_is_not_checked(self):
        assert "settings-not-resent" in get_skipped_checks(build_user_message("more", request=Request(stateless=False)))
