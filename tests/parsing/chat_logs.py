"""Builders of OpenAI Chat exchange logs."""

import json

from tests.formats.uploads import encode_json_lines, get_block_texts, parse_transcripts


def build_message(role, content):
    return {"role": role, "content": content}


def build_exchange(messages, answer, id="chatcmpl-1", **fields):
    messages = [build_message("user", messages)] if isinstance(messages, str) else list(messages)
    message = build_message("assistant", answer) if isinstance(answer, str) else answer
    choice = {"index": 0, "message": message, "finish_reason": "stop"}
    usage = {"prompt_tokens": 7, "completion_tokens": 3}
    response = {"id": id, "object": "chat.completion", "model": "gpt-4o", "choices": [choice], "usage": usage}
    return {"request": {"model": "gpt-4o", "messages": messages}, "response": response, **fields}


def build_run(label, step_count, *, prompt=None, window=None, call_label=None):
    """Return an agent's exchanges. With `window`, each request has the prompt and that many last messages."""
    history, exchanges = [build_message("user", prompt or f"start {label}")], []
    for step in range(step_count):
        call_id = f"call_{call_label or label}_{step}"
        call = {"id": call_id, "type": "function", "function": {"name": "read", "arguments": json.dumps({"n": step})}}
        answer = {"role": "assistant", "content": None, "tool_calls": [call]}
        exchanges.append(
            build_exchange(history[:1] + history[1:][-(window or len(history)) :], answer, f"{label}{step}")
        )
        history += [answer, {"role": "tool", "tool_call_id": call_id, "content": f"page {step} of {label}"}]
    return exchanges


def parse_log(*records):
    return parse_transcripts({"log.jsonl": encode_json_lines(*records)})


def get_sorted_texts(transcripts):
    return sorted(map(get_block_texts, transcripts))
