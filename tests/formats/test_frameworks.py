import pytest

from tests.formats.uploads import encode_json_lines, get_block_texts, parse_single_transcript
from transcripts.analysis.pairing import pair_calls
from transcripts.content.usage import Usage


def get_kinds(transcript):
    return [(message.role, *(block.kind for block in message.blocks)) for message in transcript.messages]


def get_statuses(transcript):
    return [link.status for link in pair_calls(transcript).calls.values()]


LANGCHAIN_HISTORY = [
    {"type": "human", "content": [{"type": "image", "base64": "aGVsbG8=", "mime_type": "image/png"}]},
    {
        "type": "ai",
        "content": [
            {"type": "thinking", "thinking": "Look it up.", "signature": "s"},
            {"type": "tool_use", "id": "a", "name": "find", "input": {}, "partial_json": '{"q": 1}'},
        ],
        "tool_calls": [{"id": "a", "name": "find", "args": {"q": 1}}],
        "invalid_tool_calls": [{"id": "b", "name": "find", "args": "{q", "error": "Invalid JSON"}],
        "response_metadata": {"model": "claude-x", "stop_reason": "tool_use"},
        "usage_metadata": {"input_tokens": 9, "output_tokens": 4, "input_token_details": {"cache_read": 5}},
    },
    {"type": "tool", "content": "Timeout", "tool_call_id": "a", "status": "error"},
]
PYDANTIC_HISTORY = [
    {"kind": "request", "parts": [{"part_kind": "user-prompt", "content": ["See", {"kind": "image-url", "url": "u"}]}]},
    {
        "kind": "response",
        "parts": [{"part_kind": "tool-call", "tool_name": "find", "tool_call_id": "a", "args": '{"q": 1}'}],
        "usage": {"request_tokens": 9, "response_tokens": 4, "total_tokens": 16, "details": {"thoughts_tokens": 3}},
        "duration": "PT1.5S",
        "failed_attempts": [{"model_name": "first", "outcome": "error", "error": "Overloaded", "duration": 0.25}],
    },
    {
        "kind": "request",
        "parts": [{"part_kind": "retry-prompt", "tool_name": "find", "tool_call_id": "a", "content": [{"msg": "No"}]}],
    },
]
MODEL_MESSAGES = [
    {"role": "user", "content": [{"type": "image", "image": {"type": "Buffer", "data": [104, 105]}}]},
    {"role": "assistant", "content": [{"type": "tool-call", "toolCallId": "a", "toolName": "find", "input": {}}]},
    {
        "role": "tool",
        "content": [{"type": "tool-result", "toolCallId": "a", "output": {"type": "error-text", "value": "No"}}],
    },
]
UI_MESSAGES = [
    {"id": "u", "role": "user", "parts": [{"type": "text", "text": "Find it"}]},
    {
        "role": "assistant",
        "metadata": {"totalUsage": {"inputTokens": 9, "outputTokens": 4}},
        "parts": [
            {"type": "step-start"},
            {"type": "tool-find", "toolCallId": "a", "state": "output-error", "input": {}, "errorText": "No"},
            {"type": "dynamic-tool", "toolName": "get", "toolCallId": "b", "state": "output-available", "output": 1},
            {"type": "step-start"},
            {"type": "tool-find", "toolCallId": "c", "state": "approval-requested", "input": {}},
        ],
    },
]


def test_a_langchain_call_that_the_content_repeats_is_one_block():
    transcript = parse_single_transcript(LANGCHAIN_HISTORY)
    assert get_kinds(transcript) == [
        ("user", "image"),
        ("model", "thought", "toolCall", "toolCall"),
        ("tool", "toolResult"),
    ]
    assert [block.arguments for block in transcript.blocks[2:4]] == [{"q": 1}, "{q"]
    assert (transcript.model, transcript.usage) == ("claude-x", Usage(9, 4, cached=5))
    assert get_statuses(transcript)[0] == "error"


def test_langchain_js_names_the_type_only_by_its_class():
    path = ["langchain_core", "messages"]
    history = [
        {"lc": 1, "type": "constructor", "id": [*path, name], "kwargs": {"content": name}}
        for name in ("SystemMessage", "HumanMessage", "AIMessageChunk")
    ]
    transcript = parse_single_transcript({"channel_values": {"messages": history, "step": 2}})
    assert [message.role for message in transcript.messages] == ["system", "user", "model"]
    assert transcript.metadata == {"channel_values": {"step": 2}}


def test_the_states_of_one_graph_run_are_one_transcript():
    history = [LANGCHAIN_HISTORY[0] | {"id": "first"}, *LANGCHAIN_HISTORY[1:]]
    states = [{"messages": history[:count]} for count in (1, 2, 3)]
    assert len(parse_single_transcript(encode_json_lines(*states)).messages) == 3


def test_pydantic_citations_have_byte_offsets():
    citation = {"sources": [{"kind": "web", "url": "https://example.com"}], "anchor": {"start": 2, "end": 4}}
    response = {"kind": "response", "parts": [{"part_kind": "text", "content": "é ok", "citations": [citation]}]}
    (annotation,) = parse_single_transcript([response]).blocks[0].annotations
    assert (annotation.kind, annotation.start, annotation.end) == ("url", 3, 5)


@pytest.mark.parametrize("history", [LANGCHAIN_HISTORY, PYDANTIC_HISTORY, UI_MESSAGES])
def test_an_entry_that_is_not_a_message_is_kept_with_a_warning(history):
    transcript = parse_single_transcript([*history, {"other": 1}])
    assert [warning.where for warning in transcript.warnings] == [f"[{len(history)}]"]
    assert (transcript.has_unparsed_records, transcript.blocks[-1].raw) == (True, {"other": 1})


def test_a_failed_pydantic_attempt_is_an_exchange():
    exchanges = parse_single_transcript(PYDANTIC_HISTORY).exchanges
    assert [(item.error, item.duration_ms) for item in exchanges] == [("Overloaded", 250), (None, 1500)]


def test_older_pydantic_spellings_have_usage_and_failures():
    transcript = parse_single_transcript(PYDANTIC_HISTORY)
    assert (transcript.usage, get_statuses(transcript)) == (Usage(9, 4, 3), ["error"])


def test_model_messages_have_media_and_failures():
    transcript = parse_single_transcript({"system": "Be brief.", "messages": MODEL_MESSAGES})
    assert (transcript.format, get_block_texts(transcript)[0]) == ("ai-sdk", "Be brief.")
    assert (transcript.blocks[1].blob.data, get_statuses(transcript)) == (b"hi", ["error"])


def test_one_call_in_a_long_history_identifies_the_ai_sdk():
    chat = [{"role": role, "content": "Hello"} for role in ("user", "assistant")] * 100
    assert parse_single_transcript(chat + MODEL_MESSAGES + chat).format == "ai-sdk"
    assert parse_single_transcript(chat).format == "openai-chat"


def test_a_ui_message_is_split_into_steps():
    transcript = parse_single_transcript(UI_MESSAGES)
    assert [message.role for message in transcript.messages] == ["user", "model", "tool", "model"]
    assert (get_statuses(transcript), transcript.usage) == (["error", "ok", "pending"], Usage(9, 4))
