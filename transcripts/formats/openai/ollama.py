"""Converts a response of Ollama's `/api/chat`, whole or streamed, to a Chat Completions body."""

from transcripts.content.types import Json, JsonObject
from transcripts.formats.common.fields import as_list, as_object, as_string

_LIST_KEYS = ("tool_calls", "images")  # each item arrives whole
_CHAT_KEY_BY_TEXT_KEY = {"content": "content", "thinking": "reasoning"}
_CHAT_KEY_BY_COUNT_KEY = {"prompt_eval_count": "prompt_tokens", "eval_count": "completion_tokens"}


def is_chunk(raw: JsonObject) -> bool:
    message = raw.get("message")
    return type(raw.get("done")) is bool and type(message) is dict and message.get("role") == "assistant"


def is_last_chunk(raw: JsonObject) -> bool:
    """A stream that fails ends with a line that has only `error`."""
    return bool(raw.get("done") or raw.get("error"))


def build_chat_response(chunks: list[JsonObject]) -> JsonObject:
    body = {key: value for chunk in chunks for key, value in chunk.items() if value is not None and key != "message"}
    usage = {chat_key: body.pop(key) for key, chat_key in _CHAT_KEY_BY_COUNT_KEY.items() if key in body}
    message = _join_messages([as_object(chunk.get("message")) for chunk in chunks])
    choice = {"message": message, "finish_reason": body.pop("done_reason", None)}
    created = body.pop("created_at", None)
    return body | {"created": created, "choices": [choice], "usage": usage or None}


def _join_messages(deltas: list[JsonObject]) -> JsonObject:
    message: dict[str, Json] = {key: value for delta in deltas for key, value in delta.items() if value}
    for key, chat_key in _CHAT_KEY_BY_TEXT_KEY.items():
        if type(message.get(key)) is str:
            del message[key]
            message[chat_key] = "".join(as_string(delta.get(key)) or "" for delta in deltas)
    for key in message.keys() & _LIST_KEYS:
        message[key] = [item for delta in deltas for item in as_list(delta.get(key))]
    return message
