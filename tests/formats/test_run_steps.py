"""Runs that a framework saves step by step, and blocks that a tracer encodes as a string."""

import json

import pytest

from tests.formats.uploads import encode_json_lines, parse_single_transcript
from transcripts.content.serialization.values import ignore_warning
from transcripts.formats.otel.messages import parse_message

PROMPT = {"type": "human", "content": "Ferry?", "id": "m1"}
CALL = {"type": "ai", "content": "", "tool_calls": [{"id": "a", "name": "search", "args": {}}]}
RESULT = {"type": "tool", "content": "09:00", "tool_call_id": "a"}
ANSWER = {"type": "ai", "content": "At nine."}


def get_roles(transcript):
    assert transcript.warnings == []
    return [message.role for message in transcript.messages]


@pytest.mark.parametrize(
    "wrap_update",
    [
        lambda update: update,
        lambda update: ["updates", update],
        lambda update: [[], update],
        lambda update: {"type": "updates", "ns": [], "data": update},
    ],
)
def test_a_graphs_updates_are_one_conversation(wrap_update):
    updates = [{"model": {"messages": [CALL]}}, {"tools": {"messages": [RESULT]}}, {"model": {"messages": ANSWER}}]
    body = encode_json_lines(*map(wrap_update, updates))
    assert get_roles(parse_single_transcript(body)) == ["model", "tool", "model"]


def test_an_update_that_wrote_nothing_is_skipped():
    body = encode_json_lines({"model": {"messages": [CALL]}}, {"guard": None}, {"tools": {"messages": [RESULT]}})
    assert get_roles(parse_single_transcript(body)) == ["model", "tool"]


def test_a_state_history_gives_its_newest_state():
    states = [{"values": {"messages": messages}} for messages in ([PROMPT, ANSWER], [PROMPT], [])]
    assert get_roles(parse_single_transcript(states)) == ["user", "model"]


@pytest.mark.parametrize("is_cumulative", [False, True])
def test_the_ai_sdks_steps_are_one_conversation_with_usage(is_cumulative):
    fields = {"toolCallId": "a", "toolName": "search"}
    first = [
        {"role": "assistant", "content": [{"type": "tool-call", "input": {}} | fields]},
        {"role": "tool", "content": [{"type": "tool-result", "output": "09:00"} | fields]},
    ]
    second = [*(first if is_cumulative else ()), {"role": "assistant", "content": [{"type": "text", "text": "Nine."}]}]
    step = {"finishReason": "stop", "usage": {"inputTokens": 10}, "request": {}}
    transcript = parse_single_transcript([step | {"response": {"messages": items}} for items in (first, second)])
    assert (get_roles(transcript), transcript.usage.total) == (["model", "tool", "model"], 20)


@pytest.mark.parametrize(
    ("fields", "expected_types"),
    [
        ({"content": json.dumps([{"toolUse": {"toolUseId": "a", "name": "search", "input": {}}}])}, ["ToolCall"]),
        ({"content": json.dumps([{"type": "tool_use", "id": "a", "name": "search", "input": {}}])}, ["ToolCall"]),
        ({"content": "null", "tool_calls": [{"id": "a", "name": "search"}]}, ["ToolCall"]),
        ({"content": json.dumps([{"port": "Oslo"}])}, ["Text"]),
    ],
)
def test_a_spans_encoded_blocks_are_decoded(fields, expected_types):
    (message,) = parse_message({"role": "assistant"} | fields, "", ignore_warning)
    assert [type(block).__name__ for block in message.blocks] == expected_types
