import copy

import pytest

from tests.formats.anthropic import test_claude_code as claude_code
from tests.formats.anthropic import test_messages as anthropic
from tests.formats.openai import test_chat as chat
from tests.formats.openai import test_codex as codex
from tests.formats.openai import test_responses as responses
from tests.formats.test_atif import build_step, build_trajectory
from tests.formats.uploads import encode_json_lines, parse_single_transcript, parse_upload
from transcripts.content.types import Thought, ToolCall, ToolResult

UNEXPECTED_VALUES = [None, -1, float("inf"), "\ud800\0", [[]], [{}], {"type": []}, {"type": "text"}]
THINKING = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}
SAMPLES = {
    "chat": [{"messages": [chat.ASK]}, chat.build_completion(chat.build_answer("Yes", tool_calls=[chat.build_call()]))],
    "chat stream": [
        chat.build_chunk(content=[THINKING], tool_calls=[chat.build_call()]),
        chat.build_chunk("stop", content="Yes"),
    ],
    "responses stream": responses.STREAM[:5],
    "anthropic stream": anthropic.STREAM,
    "codex": [
        codex.build_message("user", "Go"),
        codex.build_call(),
        codex.build_token_count(1, 1),
        codex.build_output("ok"),
    ],
    "claude code": [
        claude_code.build_assistant_line(claude_code.build_tool_use("a")),
        claude_code.build_result_line("a"),
    ],
    "atif": [build_trajectory(build_step("a", [{"content": "12"}]))],
}


def iter_container_keys(value):
    for key in list(value) if type(value) is dict else range(len(value)):
        yield value, key
        if type(value[key]) in (dict, list):
            yield from iter_container_keys(value[key])


@pytest.mark.parametrize("name", SAMPLES)
def test_any_field_may_have_any_type(name):
    records = copy.deepcopy(SAMPLES[name])
    for container, key in list(iter_container_keys(records)):
        original = container[key]
        for container[key] in UNEXPECTED_VALUES:
            result = parse_upload({"a.jsonl": encode_json_lines(*records)})
            assert result.conversations or result.errors
        container[key] = original


def test_a_gateway_may_mix_the_vendors_fields():
    answer = chat.build_answer([{"type": "thinking", "thinking": "Hm"}], tool_calls=[chat.build_call()])
    reply = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "hourly"}]}
    assert [type(block) for block in parse_single_transcript([answer, reply]).blocks] == [Thought, ToolCall, ToolResult]


def test_consecutive_plain_responses_stay_separate_and_an_empty_one_is_kept():
    transcript = parse_single_transcript(
        {"messages": [chat.build_answer("Yes", name="purser"), chat.build_answer(), chat.build_answer("No")]}
    )
    assert [(message.author, len(message.blocks)) for message in transcript.messages] == [
        ("purser", 1),
        (None, 0),
        (None, 1),
    ]
