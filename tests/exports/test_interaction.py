import json

import pytest
from hypothesis import given

from tests.content.samples import EVERY_VARIANT
from tests.strategies import quick_settings, transcripts
from transcripts.content.serialization.parser import parse_union_block
from transcripts.content.serialization.values import ignore_warning
from transcripts.content.types import Media, Message, Text, Thought, Tool, ToolCall, ToolResult, Transcript, Unknown
from transcripts.exports.interaction import export_interaction
from transcripts.formats.base import Record
from transcripts.formats.google.interactions import FORMAT


def export_json(transcript):
    return json.loads("".join(export_interaction(transcript)).encode(), parse_constant=pytest.fail)


def export_steps(*blocks, format="anthropic"):
    return export_json(Transcript(format, [Message("model", list(blocks))]))["steps"]


def test_every_variant_round_trips():
    blocks = [parse_union_block(raw, "", ignore_warning) for raw in EVERY_VARIANT]
    (fragment,) = FORMAT.parse_records(
        [Record(export_json(Transcript("interactions", [Message("model", blocks)])))], ignore_warning
    )
    assert fragment.transcript.blocks == blocks


def test_calls_without_ids_get_ones_that_their_results_share():
    steps = export_steps(ToolCall(name="f"), ToolCall(name="g"), ToolResult(name="g"), ToolResult(name="f"))
    assert [step.get("id") or step["call_id"] for step in steps] == [
        f"turnview_{position}" for position in (0, 1, 1, 0)
    ]


def test_values_take_the_types_that_the_sdk_requires():
    call, list_result, empty_result = export_steps(
        ToolCall("a", "ls -l", name="shell"), ToolResult("a", [1, 2]), ToolResult("a")
    )
    assert (call["arguments"], list_result["result"], empty_result["result"]) == ({"input": "ls -l"}, "[1, 2]", "")


def test_another_providers_built_in_tool_becomes_a_function():
    (call,) = export_steps(ToolCall("a", tool="web_search", extra={"cache_control": {}}))
    assert call == {"type": "function_call", "id": "a", "name": "web_search", "arguments": {}}


def test_an_unknown_block_is_exported_verbatim_only_from_interactions():
    raw = {"type": "dream"}
    assert export_steps(Unknown(raw), format="interactions") == [raw]
    assert export_steps(Unknown(raw)) == [
        {"type": "model_output", "content": [{"type": "text", "text": json.dumps(raw)}]}
    ]


def test_unsent_messages_are_not_exported():
    marks = ["context", "notice", "superseded", "alternative", None]
    interaction = export_json(Transcript("codex", [Message("user", [Text(str(mark))], mark=mark) for mark in marks]))
    assert [step["content"][0]["text"] for step in interaction["steps"]] == ["context", "None"]


def test_the_opening_system_message_is_the_instruction():
    interaction = export_json(
        Transcript("codex", [Message(role, [Text(role)]) for role in ("system", "user", "system")])
    )
    assert interaction["system_instruction"] == "system"
    assert [step["type"] for step in interaction["steps"]] == ["user_input", "system_input"]


def test_tools_are_exported_without_their_credentials():
    tools = [Tool(name="f"), Tool("mcp_server_tool", extra={"headers": "key"}), Tool("retrieval", extra={"key": "k"})]
    assert export_json(Transcript("adk", tools=tools))["tools"] == [
        {"type": "function", "name": "f"},
        {"type": "retrieval"},
    ]


@pytest.mark.parametrize(("last", "status"), [(Text("bye"), "completed"), (ToolCall(name="f"), "requires_action")])
def test_a_missing_status_is_inferred_from_the_last_block(last, status):
    assert export_json(Transcript("codex", [Message("model", [last])]))["status"] == status


def test_nan_and_lone_surrogates_are_exported_as_valid_json():
    assert export_steps(ToolResult("a", {"mean": float("nan"), "s": "\ud83d"}))[0]["result"] == {
        "mean": "NaN",
        "s": "\ud83d",
    }


@quick_settings
@given(transcripts)
def test_every_live_call_is_exported(transcript):
    live = [b for m in transcript.messages if m.mark in (None, "context") for b in m.blocks if type(b) is ToolCall]
    assert sum(step["type"].endswith("_call") for step in export_json(transcript)["steps"]) == len(live)


@pytest.mark.parametrize(
    ("format", "model", "is_kept"),
    [
        ("interactions", None, True),
        ("generate-content", "tuned-1", True),
        ("openai-chat", "google/gemini-3-pro", True),
        ("anthropic", None, False),
        ("openai-responses", "gpt-6-sol", False),
        ("adk", "claude-opus-4-5", False),
    ],
)
def test_only_geminis_signatures_are_exported(format, model, is_kept):
    blocks = [Thought(signature="c2ln"), Thought([Text("Plan")], signature="c2ln")]
    steps = export_json(Transcript(format, [Message("model", blocks)], model=model))["steps"]
    assert [step.get("signature") for step in steps] == (["c2ln", "c2ln"] if is_kept else [None])


def test_enums_have_the_names_of_the_sdk():
    retrieval, code, page, output = export_steps(
        ToolCall("a", {}, tool="retrieval", details={"retrievalType": "RETRIEVAL_TYPE_RAG_STORE"}),
        ToolCall("b", {"code": "1", "language": "javascript"}, tool="code_execution"),
        ToolResult("c", [{"status": "URL_RETRIEVAL_STATUS_PAYWALL"}], tool="url_context"),
        Media("audio", "audio/L16;codec=pcm;rate=24000", uri="u", resolution="unspecified", sample_rate=24000),
    )
    assert (retrieval["retrieval_type"], code["arguments"]) == ("rag_store", {"code": "1"})
    assert page["result"] == [{"status": "paywall"}]
    assert output["content"] == [{"type": "audio", "uri": "u", "mime_type": "audio/l16", "sample_rate": 24000}]


def test_tool_changes_and_error_details_round_trip():
    tools = [{"type": "function", "name": "deploy"}]
    steps = [
        {"type": "system_input", "added_tools": tools},
        {"type": "user_input", "content": [{"type": "text", "text": "Go"}]},
        {"type": "system_input", "removed_tools": tools},
        {"type": "model_output", "error": {"code": 8, "message": "Quota", "details": [{"retryDelay": "3s"}]}},
    ]
    body = {
        "object": "interaction",
        "status": "failed",
        "errors": [{"code": "quota", "message": "Wait"}],
        "steps": steps,
    }
    (fragment,) = FORMAT.parse_records([Record(body)], ignore_warning)
    assert export_json(fragment.transcript) == body
