import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.analysis.checks.reports import build_report, get_finding_message, get_findings
from tests.builders import (
    build_call,
    build_model_message,
    build_result,
    build_thought,
    build_tool_message,
    build_user_message,
)
from transcripts.analysis.checks import CHECKS
from transcripts.analysis.checks.findings import MAX_FINDINGS_PER_CHECK
from transcripts.content.types import Message, Request, Text, Tool


def test_every_check_is_documented():
    page = (Path(__file__).parents[3] / "docs/checks.md").read_text().partition("## What is reported")[0]
    assert set(re.findall(r"^\| `([a-z][a-z-]+)` \|", page, re.MULTILINE)) == {check.name for check in CHECKS}


def test_a_check_is_suppressed_only_by_earlier_ones():
    names = [check.name for check in CHECKS]
    assert all(set(check.suppressed_by) <= set(names[:index]) for index, check in enumerate(CHECKS))


def test_findings_are_limited_with_a_count_of_those_omitted():
    findings = build_report(
        build_user_message("go"),
        build_tool_message(*(build_result(f"id{n}") for n in range(MAX_FINDINGS_PER_CHECK + 1000))),
    ).findings
    assert len(findings) == MAX_FINDINGS_PER_CHECK + 1
    assert "1,000 more" in findings[-1].message


@pytest.mark.parametrize("mark", ["context", "notice", "superseded", "alternative"])
def test_marked_messages_have_no_findings(mark):
    broken = build_model_message(
        build_call("a", signature="!"), build_call("a"), build_result("zz"), finish_reason="SAFETY", mark=mark
    )
    assert (
        get_findings(build_user_message("go"), broken, build_user_message("again"), build_model_message("done")) == []
    )


def test_a_message_holds_only_a_short_clean_excerpt():
    message = get_finding_message(build_user_message("go"), build_tool_message(build_result("a`\0\n" + "x" * 10_000)))
    assert (len(message) < 300, message.isprintable(), message.count("`")) == (True, True, 2)


IDS, NAMES = st.sampled_from([None, "a", "b"]), st.sampled_from([None, "f", "g"])
KINDS, SIGNATURES = st.sampled_from(["function", "function", "url_context"]), st.sampled_from([None, "c2ln", "\ud800"])
VALUES = st.sampled_from([None, "", {}, [], {"error": 1}, {"$ref": []}, float("nan")])
BLOCKS = st.one_of(
    st.builds(build_call, IDS, NAMES, VALUES, tool=KINDS, signature=SIGNATURES),
    st.builds(build_result, IDS, VALUES, name=NAMES, tool=KINDS),
    st.builds(build_thought, signature=SIGNATURES),
    st.builds(Text, st.sampled_from(["", "hello"])),
)
MESSAGES = st.builds(
    Message,
    st.sampled_from(["user", "model", "model", "tool", "system"]),
    st.lists(BLOCKS, max_size=3),
    finish_reason=st.sampled_from([None, None, "STOP", "MAX_TOKENS", "SAFETY"]),
    mark=st.sampled_from([None, None, None, "superseded", "alternative"]),
    request=st.sampled_from([None, None, Request(), Request(False, ["f"], ["g"], dropped_signatures=[-1, 1, 99])]),
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(MESSAGES, max_size=7),
    st.sampled_from(["interactions", "generate-content", "adk"]),
    st.sampled_from([None, "completed", "failed", "incomplete"]),
)
def test_any_transcript_gets_findings_on_its_own_blocks(messages, format, status):
    tools = [Tool(name="f", parameters={"type": "object"})]
    findings = build_report(*messages, format=format, status=status, model="gemini-3-pro", tools=tools).findings
    count = sum(len(message.blocks) for message in messages)
    assert all(finding.position is None or 0 <= finding.position < count for finding in findings)
