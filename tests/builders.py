"""Builders of test content. A string passed as a block becomes a `Text` block."""

from transcripts.content.types import Message, Text, Thought, ToolCall, ToolResult, Transcript


def _coerce_blocks(items):
    return [Text(item) if isinstance(item, str) else item for item in items]


def build_call(id, name="f", arguments=None, **fields):
    return ToolCall(id=id, name=name, arguments={} if arguments is None else arguments, **fields)


def build_result(call_id, value="ok", **fields):
    return ToolResult(call_id=call_id, value=value, **fields)


def build_thought(*summary, **fields):
    return Thought(_coerce_blocks(summary), **fields)


def build_user_message(*blocks, **fields):
    return Message("user", _coerce_blocks(blocks), **fields)


def build_model_message(*blocks, **fields):
    return Message("model", _coerce_blocks(blocks), **fields)


def build_tool_message(*blocks, **fields):
    return Message("tool", _coerce_blocks(blocks), **fields)


def build_system_message(*blocks, **fields):
    return Message("system", _coerce_blocks(blocks), **fields)


def build_tool_exchange(id, name="f", arguments=None, value="ok", **result_fields):
    """Return a model message with one call, and a tool message with its result."""
    return [
        build_model_message(build_call(id, name, arguments)),
        build_tool_message(build_result(id, value, **result_fields)),
    ]


def build_transcript(*messages, format="interactions", **fields):
    return Transcript(format, list(messages), **fields)
