"""A synthetic run as a file of each framework and chat export."""

import json
from collections.abc import Callable, Iterator

from benchmarks import trace_workloads
from benchmarks.workloads import MODEL, TIME
from transcripts.content.text import extract_text
from transcripts.content.types import Block, Json, JsonObject, Message, Thought, ToolCall, ToolResult, Transcript

_ROLES = {"user": "user", "model": "assistant", "tool": "tool"}


def _serialize_usage(message: Message) -> JsonObject | None:
    return {"input_tokens": message.usage.input, "output_tokens": message.usage.output} if message.usage else None


def _serialize_text_part(block: Block, thought_type: str, thought_key: str) -> JsonObject:
    if type(block) is Thought:
        return {"type": thought_type, thought_key: extract_text(block), "signature": block.signature}
    return {"type": "text", "text": extract_text(block)}


def _iter_chat_messages(run: Transcript, name_key: str, arguments_key: str) -> Iterator[tuple[Message, JsonObject]]:
    """Yield the fields that LangChain and Inspect share, with a separate message for each result."""
    for message in run.messages:
        results = [block for block in message.blocks if type(block) is ToolResult]
        for result in results:
            yield message, {"content": result.value, "tool_call_id": result.call_id, name_key: result.name}
        if not results:
            calls = [block for block in message.blocks if type(block) is ToolCall]
            parts = [
                _serialize_text_part(item, "reasoning", "reasoning") for item in message.blocks if item not in calls
            ]
            raw_calls = [{"id": call.id, name_key: call.name, arguments_key: call.arguments} for call in calls]
            yield message, {"content": parts, "tool_calls": raw_calls}


def _serialize_langchain(run: Transcript) -> Json:
    types = {"user": "human", "model": "ai", "tool": "tool"}
    return [
        {"type": types[message.role], "data": fields | {"usage_metadata": _serialize_usage(message)}}
        for message, fields in _iter_chat_messages(run, "name", "args")
    ]


def _serialize_inspect(run: Transcript) -> Json:
    messages, events = list[JsonObject](), []
    for message, fields in _iter_chat_messages(run, "function", "arguments"):
        messages.append(fields | {"id": f"m{len(messages)}", "role": _ROLES[message.role]})
        if message.usage:
            output = {"model": MODEL, "choices": [{"message": messages[-1]}], "usage": _serialize_usage(message)}
            events.append({"event": "model", "timestamp": TIME, "completed": TIME, "output": output})
    sample = {"id": 1, "epoch": 1, "target": "", "messages": messages, "events": events}
    return {"version": 2, "eval": {"task": run.title, "model": MODEL}, "samples": [sample]}


def _serialize_pydantic_part(block: Block, role: str) -> JsonObject:
    if type(block) is ToolCall:
        return {"part_kind": "tool-call", "tool_name": block.name, "tool_call_id": block.id, "args": block.arguments}
    if type(block) is ToolResult:
        fields = {"tool_name": block.name, "tool_call_id": block.call_id, "content": block.value}
        return fields | {"part_kind": "tool-return", "timestamp": TIME}
    kind = "thinking" if type(block) is Thought else "text" if role == "model" else "user-prompt"
    return {"part_kind": kind, "content": extract_text(block)}


def _serialize_pydantic_ai(run: Transcript) -> Json:
    return [
        {
            "kind": "response" if message.role == "model" else "request",
            "parts": [_serialize_pydantic_part(block, message.role) for block in message.blocks],
            "usage": _serialize_usage(message),
            "model_name": message.model,
            "timestamp": TIME,
        }
        for message in run.messages
    ]


def _serialize_ai_sdk_part(block: Block) -> JsonObject:
    if type(block) is ToolCall:
        return {"type": "tool-call", "toolCallId": block.id, "toolName": block.name, "input": block.arguments}
    if type(block) is ToolResult:
        output = {"type": "text", "value": block.value}
        return {"type": "tool-result", "toolCallId": block.call_id, "toolName": block.name, "output": output}
    return _serialize_text_part(block, "reasoning", "text")


def _serialize_ai_sdk(run: Transcript) -> Json:
    return [
        {"role": _ROLES[item.role], "content": list(map(_serialize_ai_sdk_part, item.blocks))} for item in run.messages
    ]


def _serialize_bedrock_block(block: Block) -> JsonObject:
    if type(block) is ToolCall:
        return {"toolUse": {"toolUseId": block.id, "name": block.name, "input": block.arguments}}
    if type(block) is ToolResult:
        return {"toolResult": {"toolUseId": block.call_id, "content": [{"text": block.value}]}}
    text = {"text": extract_text(block)}
    return {"reasoningContent": {"reasoningText": text}} if type(block) is Thought else text


def _serialize_bedrock(run: Transcript) -> Json:
    messages = [
        {
            "role": "assistant" if item.role == "model" else "user",
            "content": list(map(_serialize_bedrock_block, item.blocks)),
        }
        for item in run.messages
    ]
    return {"modelId": MODEL, "messages": messages}


def _serialize_claude_part(block: Block) -> JsonObject:
    if type(block) is ToolCall:
        return {"type": "tool_use", "id": block.id, "name": block.name, "input": block.arguments}
    if type(block) is ToolResult:
        return {"type": "tool_result", "tool_use_id": block.call_id, "name": block.name, "content": block.value}
    return _serialize_text_part(block, "thinking", "thinking")


def _serialize_claude_ai(run: Transcript) -> Json:
    messages = [
        {
            "uuid": f"m{index}",
            "sender": "human" if message.role == "user" else "assistant",
            "created_at": TIME,
            "content": list(map(_serialize_claude_part, message.blocks)),
        }
        for index, message in enumerate(run.messages)
    ]
    return [{"uuid": run.title, "name": run.title, "chat_messages": messages}]


def _serialize_chatgpt_message(block: Block, role: str) -> JsonObject:
    if type(block) is ToolCall:
        content = {"content_type": "code", "text": json.dumps(block.arguments)}
        return {"author": {"role": role}, "recipient": f"{block.name}_{block.id}", "content": content}
    if type(block) is ToolResult:
        content = {"content_type": "execution_output", "text": block.value}
        return {"author": {"role": role, "name": f"{block.name}_{block.call_id}"}, "content": content}
    text = extract_text(block)
    if type(block) is Thought:
        return {"author": {"role": role}, "content": {"content_type": "thoughts", "thoughts": [{"content": text}]}}
    return {"author": {"role": role}, "content": {"content_type": "text", "parts": [text]}}


def _serialize_chatgpt(run: Transcript) -> Json:
    messages = [_serialize_chatgpt_message(block, _ROLES[item.role]) for item in run.messages for block in item.blocks]
    mapping = {f"n{index}": {"parent": f"n{index - 1}", "message": raw} for index, raw in enumerate(messages)}
    return [{"title": run.title, "mapping": mapping, "current_node": f"n{len(messages) - 1}"}]


def _build_writer(serialize: Callable[[Transcript], Json]) -> Callable[[Transcript], bytes]:
    return lambda run: json.dumps(serialize(run)).encode()


FRAMEWORK_WRITERS = {
    "otel": _build_writer(trace_workloads.serialize_spans),
    "otel-messages": _build_writer(trace_workloads.serialize_message_list),
    "langchain": _build_writer(_serialize_langchain),
    "pydantic-ai": _build_writer(_serialize_pydantic_ai),
    "ai-sdk": _build_writer(_serialize_ai_sdk),
    "bedrock": _build_writer(_serialize_bedrock),
    "inspect": _build_writer(_serialize_inspect),
    "chatgpt": _build_writer(_serialize_chatgpt),
    "claude-ai": _build_writer(_serialize_claude_ai),
}
