import pytest

from tests.analysis.checks.reports import get_findings
from tests.builders import build_call, build_model_message, build_thought, build_tool_exchange, build_user_message
from transcripts.content.types import Annotation, Media, Text, Tool

PROMPT = build_user_message("go")
GENERATE_CONTENT = {"format": "generate-content"}
FENCED = "```tool_code\nprint(weather())\n```"


class TestRefInResult:
    VALUE = {"items": [{"$ref": "chart.png"}]}

    def test_it_is_reported_without_a_part_of_that_name(self):
        assert get_findings(PROMPT, *build_tool_exchange("a", value=self.VALUE), **GENERATE_CONTENT) == [
            ("ref-in-result", "warning", 2)
        ]

    def test_a_named_part_passes(self):
        assert (
            get_findings(
                PROMPT,
                *build_tool_exchange("a", value=self.VALUE, parts=[Media("image", name="chart.png")]),
                **GENERATE_CONTENT,
            )
            == []
        )

    def test_strings_declarations_and_interactions_pass(self):
        tools = [Tool(name="f", parameters={"$ref": "#/$defs/a"})]
        assert (
            get_findings(
                PROMPT, *build_tool_exchange("a", value={"text": '{"$ref": "x"}'}), tools=tools, **GENERATE_CONTENT
            )
            == []
        )
        assert get_findings(PROMPT, *build_tool_exchange("a", value=self.VALUE)) == []


@pytest.mark.parametrize("value", [[1], "text", 0])
def test_only_generate_content_needs_an_object_as_a_result(value):
    assert get_findings(PROMPT, *build_tool_exchange("a", value=value), **GENERATE_CONTENT) == [
        ("result-shape", "warning", 2)
    ]
    assert get_findings(PROMPT, *build_tool_exchange("a", value=value)) == []


class TestCallAsText:
    @pytest.mark.parametrize("text", [FENCED, "print(default_api.weather(city='Oslo'))"])
    def test_it_is_reported_without_a_real_call(self, text):
        assert get_findings(PROMPT, build_model_message(text), tools=[Tool(name="weather")]) == [
            ("call-as-text", "warning", 1)
        ]

    @pytest.mark.parametrize(
        "messages",
        [
            (build_user_message("What is tool_code?"), build_model_message(FENCED)),
            (PROMPT, build_model_message(build_thought(FENCED), "Sunny")),
            (PROMPT, build_model_message(FENCED, build_call("a"))),
            (PROMPT, build_model_message(build_call("a", None, {"code": FENCED}, tool="code_execution"))),
            (PROMPT, build_model_message("default_api.undeclared()")),
        ],
    )
    def test_other_mentions_pass(self, messages):
        assert get_findings(*messages) == []


class TestBadCitation:
    def check_citations(self, *spans, **fields):
        return get_findings(
            build_model_message(Text("é😀 Paris", [Annotation("url", *span) for span in spans])), **fields
        )

    @pytest.mark.parametrize("span", [(9, 7), (7, 13), (1, 12), (0, 4), (-1, 2)])
    def test_it_is_reported_once_for_a_text(self, span):
        assert self.check_citations(span, span) == [("bad-citation", "warning", 0)]

    def test_absent_offsets_and_overlaps_pass(self):
        assert self.check_citations((None, None), (None, 12), (7, 12), (2, 9)) == []

    def test_an_unfinished_stream_passes(self):
        assert self.check_citations((7, 99), status="in_progress") == []
