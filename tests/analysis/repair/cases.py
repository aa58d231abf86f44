"""Requests that their providers refuse, as (API, history, earlier response, the checks of the expected changes)."""

import json

from tests.analysis.repair.providers import SIGNATURE
from transcripts.content.exchanges import Exchange

GEMINI = "gemini-3-flash-preview"
PROMPT = {"role": "user", "content": "go"}
PROMPT_CONTENT = {"role": "user", "parts": [{"text": "go"}]}
PROMPT_STEP = {"type": "user_input", "content": [{"type": "text", "text": "go"}]}
TEXT = {"type": "text", "text": "hi"}
THINKING = {"type": "thinking", "thinking": "plan"}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": []}
THOUGHT = {"type": "thought", "signature": SIGNATURE}
SIGNED = {"thoughtSignature": SIGNATURE}


def build_exchanges(api, history, response=None):
    request = {
        "anthropic": {"model": "claude-test", "max_tokens": 99, "messages": [PROMPT, *history]},
        "chat": {"model": "gpt-5", "messages": [PROMPT, *history]},
        "gemini-chat": {"model": GEMINI, "messages": [PROMPT, *history]},
        "responses": {"model": "gpt-5", "input": [PROMPT, *history]},
        "contents": {"contents": [PROMPT_CONTENT, *history]},
        "interactions": {"model": GEMINI, "input": [PROMPT_STEP, *history]},
    }[api]
    return [Exchange(response=response), Exchange(model=request.get("model", GEMINI), request=request)]


def build_assistant(*blocks):
    return {"role": "assistant", "content": list(blocks)}


def build_user(*blocks):
    return {"role": "user", "content": list(blocks)}


def build_use(id, **fields):
    return {"type": "tool_use", "id": id, "name": "f", "input": {}} | fields


def build_tool_result(id, **fields):
    return {"type": "tool_result", "tool_use_id": id, "content": "x"} | fields


def build_chat_calls(*ids, arguments="{}", **fields):
    calls = [{"id": id, "type": "function", "function": {"name": "f", "arguments": arguments}} | fields for id in ids]
    return {"role": "assistant", "tool_calls": calls}


def build_chat_result(id):
    return {"role": "tool", "tool_call_id": id, "content": "x"}


def build_call_item(call_id, **fields):
    return {"type": "function_call", "call_id": call_id, "name": "f", "arguments": "{}"} | fields


def build_output_item(call_id):
    return {"type": "function_call_output", "call_id": call_id, "output": "x"}


def build_call_part(id, **fields):
    return {"functionCall": {"id": id, "name": f"f_{id}", "args": {}}} | fields


def build_model_content(*parts):
    return {"role": "model", "parts": list(parts)}


def build_result_content(call_id, **fields):
    response = {"id": call_id, "name": f"f_{call_id}", "response": {"x": 1}} | fields
    return {"role": "user", "parts": [{"functionResponse": response}]}


def build_candidate(*parts):
    return {"candidates": [{"content": build_model_content(*parts), "finishReason": "STOP"}]}


CALL_STEP = {"type": "function_call", "id": "a", "name": "f", "arguments": {}}
RESULT_STEP = {"type": "function_result", "call_id": "a", "name": "f", "result": "x"}
USE, RESULT = build_use("a"), build_tool_result("a")
SIGNED_A, A, B = build_call_part("a", **SIGNED), build_call_part("a"), build_call_part("b")
RESULT_A, RESULT_B = build_result_content("a"), build_result_content("b")
CHAT_A, CHAT_B = build_chat_result("a"), build_chat_result("b")
GOOGLE_FIELDS = {"extra_content": {"google": {"thought_signature": SIGNATURE}}}

CASES = [
    ("anthropic", [build_assistant(USE), build_user(TEXT, RESULT)], None, ["bad-order"]),
    ("anthropic", [build_assistant(USE), PROMPT, build_assistant(TEXT), build_user(RESULT, TEXT)], None, ["bad-order"]),
    ("anthropic", [build_assistant(USE, RESULT, TEXT), PROMPT], None, ["bad-order"]),
    ("anthropic", [build_assistant(build_use("f:0")), build_user(build_tool_result("f:0"))], None, ["invalid-id"]),
    ("anthropic", [build_assistant(USE), build_user(RESULT)] * 2, None, ["duplicate-id"]),
    ("anthropic", [build_assistant(TEXT | {"text": ""}, USE), build_user(RESULT)], None, ["empty-content"]),
    ("anthropic", [build_assistant(), PROMPT], None, ["empty-content"]),
    ("anthropic", [build_assistant(USE, build_use("b")), build_user(RESULT)], None, ["unanswered-call"]),
    ("anthropic", [build_assistant(USE), build_user(RESULT, RESULT)], None, ["extra-result"]),
    ("anthropic", [build_assistant(USE | {"input": '{"a": 1}'}), build_user(RESULT)], None, ["bad-arguments"]),
    ("anthropic", [build_assistant(THINKING, TEXT), PROMPT], None, ["missing-signature"]),
    (
        "anthropic",
        [build_assistant(THINKING, USE), build_user(RESULT)],
        build_assistant(THINKING | {"signature": SIGNATURE}, USE) | {"stop_reason": "tool_use"},
        ["missing-signature"],
    ),
    ("chat", [build_chat_calls("a", "b"), CHAT_A, PROMPT, CHAT_B], None, ["bad-order"]),
    ("chat", [build_chat_calls("a"), build_chat_calls("b"), CHAT_A, CHAT_B], None, ["bad-order"]),
    ("chat", [build_chat_calls("a", "b"), CHAT_A, PROMPT], None, ["unanswered-call"]),
    ("chat", [build_chat_calls("a", "a"), CHAT_A, CHAT_A], None, ["duplicate-id"]),
    ("chat", [build_chat_calls("a" * 65), build_chat_result("a" * 65)], None, ["invalid-id"]),
    ("chat", [build_chat_calls() | {"content": "hi"}, PROMPT], None, ["empty-content"]),
    ("chat", [build_chat_calls("a", arguments={}), CHAT_A], None, ["bad-arguments"]),
    (
        "gemini-chat",
        [build_chat_calls("a"), CHAT_A],
        {"choices": [{"message": build_chat_calls("a", **GOOGLE_FIELDS)}]},
        ["missing-signature"],
    ),
    ("responses", [REASONING, PROMPT], None, ["unpaired-reasoning"]),
    (
        "responses",
        [build_call_item("a", id="fc_1"), build_output_item("a")],
        {"object": "response", "output": [REASONING, build_call_item("a", id="fc_1")]},
        ["unpaired-reasoning"],
    ),
    ("responses", [build_output_item("a"), build_call_item("a"), PROMPT], None, ["bad-order"]),
    ("responses", [build_call_item("a"), PROMPT], None, ["unanswered-call"]),
    ("responses", [build_call_item("a" * 65), build_output_item("a" * 65)], None, ["invalid-id"]),
    ("contents", [build_model_content(A), RESULT_A], build_candidate(SIGNED_A), ["missing-signature"]),
    (
        "contents",
        [build_model_content(A), RESULT_A],
        f"data: {json.dumps(build_candidate(SIGNED_A))}\r\n\r\n",
        ["missing-signature"],
    ),
    ("contents", [build_model_content(A), RESULT_A], None, ["missing-signature"]),
    (
        "contents",
        [build_model_content(A | {"thoughtSignature": "c2ln"}), RESULT_A],
        build_candidate(SIGNED_A),
        ["damaged-signature"],
    ),
    (
        "contents",
        [build_model_content(SIGNED_A), RESULT_A, build_model_content(B), RESULT_B],
        build_candidate(SIGNED_A, B),
        ["split-batch", "bad-order"],
    ),
    ("contents", [build_model_content(SIGNED_A, B), RESULT_A, RESULT_B], None, ["bad-order"]),
    ("contents", [build_model_content(SIGNED_A, B), RESULT_A], None, ["unanswered-call"]),
    ("contents", [build_model_content(SIGNED_A), build_result_content("a", name="g")], None, ["result-mismatch"]),
    (
        "interactions",
        [CALL_STEP, RESULT_STEP],
        {"id": "v1", "object": "interaction", "status": "requires_action", "steps": [THOUGHT, CALL_STEP]},
        ["missing-signature"],
    ),
    ("interactions", [THOUGHT, CALL_STEP, PROMPT_STEP], None, ["unanswered-call"]),
]
