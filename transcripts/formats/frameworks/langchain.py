"""LangChain's messages, from `messages_to_dict`, `dumps` or `model_dump`, and the state of a LangGraph graph."""

from types import NoneType

from transcripts.content.serialization.values import Warn
from transcripts.content.timestamps import parse_time
from transcripts.content.types import Json, JsonObject, Message, Transcript
from transcripts.content.usage import Usage
from transcripts.formats.anthropic.stop_reasons import get_stop_error
from transcripts.formats.anthropic.usage import parse_usage as parse_anthropic_usage
from transcripts.formats.base import Record
from transcripts.formats.common.agent_logs import build_notice
from transcripts.formats.common.errors import format_api_error
from transcripts.formats.common.fields import as_count, as_list, as_object, as_string, build_user_messages
from transcripts.formats.common.message_lists import ROLES, parse_message_list
from transcripts.formats.common.token_counts import build_usage
from transcripts.formats.common.typed_parts import get_type_name, parse_result_content, parse_typed_content
from transcripts.formats.frameworks.histories import build_history_format, report_unparsed_entry
from transcripts.formats.frameworks.langchain_blocks import PART_PARSERS, parse_response_blocks
from transcripts.formats.openai.parts import parse_usage as parse_openai_usage

# A message's `type`, or the name of its class -> the `type` of a whole message.
_TYPES = {
    alias: name.lower()
    for name in ("Human", "AI", "System", "Tool", "Function", "Chat", "Remove")
    for alias in (name.lower(), f"{name}Message", f"{name}MessageChunk")
} | {"generic": "chat"}
_KEYS = frozenset(
    {"type", "content", "name", "role", "tool_call_id", "status", "usage_metadata"}
    | {"tool_calls", "invalid_tool_calls", "tool_call_chunks"}
)
_DETECTED_COUNT = 4  # a graph's input may be in OpenAI's spelling


def _unwrap_message(raw: Json) -> tuple[str | None, JsonObject]:
    """Return the type and fields of a message in any serialization. The type is None for any other value."""
    name = get_type_name(raw)
    if name == "constructor" and (path := as_list(raw.get("id"))):
        return _TYPES.get(as_string(path[-1]) or ""), as_object(raw.get("kwargs"))
    return (_TYPES[name], as_object(raw.get("data")) or raw) if name in _TYPES else (None, {})


def _matches_history(entries: list[Json]) -> bool:
    for raw in entries[:_DETECTED_COUNT]:
        kind, fields = _unwrap_message(raw)
        if not kind or "content" not in fields or "role" in raw:
            continue
        if kind in ("human", "ai") or "lc" in raw or "additional_kwargs" in fields or "tool_call_id" in fields:
            return True
    return False


def _extract_update(raw: Json) -> list[Json] | None:
    """Return the messages in a chunk of `stream_mode="updates"`, which maps each node to the state that it wrote."""
    if type(raw) is list and 2 <= len(raw) <= 3 and (raw[-2] == "updates" or type(raw[0]) is list):
        raw = raw[-1]  # after a namespace or the name of the mode
    elif get_type_name(raw) == "updates":
        raw = raw.get("data")
    if type(raw) is not dict or not raw or any(type(state) not in (dict, NoneType) for state in raw.values()):
        return None
    written = [state.get("messages") for state in raw.values() if state]
    messages = [item for value in written if value for item in (value if type(value) is list else [value])]
    if not messages:
        return None if written else []
    # A list that starts with a prompt is a whole conversation under a key.
    return messages if _unwrap_message(messages[0])[0] in ("ai", "tool", "remove") else None


def _parse_history(transcript: Transcript, entries: list[Record], warn: Warn) -> None:
    for entry in entries:
        kind, fields = _unwrap_message(entry.value)
        if kind == "remove":
            transcript.messages.append(build_notice(f"The graph removed the message with id {fields.get('id')}."))
        elif kind:
            transcript.messages += _parse_message(kind, fields, entry.location, warn)
        elif "role" in as_object(entry.value):
            transcript.messages += parse_message_list([entry.value], entry.location, warn)
        else:
            transcript.messages.append(report_unparsed_entry(transcript, entry, warn))
    if id := as_string(_unwrap_message(entries[0].value)[1].get("id")):  # a later dump has the same first message
        transcript.ids = [id]


def _parse_message(kind: str, raw: JsonObject, location: str, warn: Warn) -> list[Message]:
    role_name = (as_string(raw.get("role")) or "") if kind == "chat" else kind
    role, name, content = ROLES.get(role_name), as_string(raw.get("name")), raw.get("content")
    extra = {key: value for key, value in raw.items() if value and key not in _KEYS} or None
    if role == "model":
        return [_parse_response(raw, extra, location, warn)]
    if role == "tool":
        result = parse_result_content(raw.get("tool_call_id"), content, PART_PARSERS, f"{location}.content", warn)
        # `success` is the default, and not evidence that the tool succeeded.
        result.name, result.is_error = name, raw.get("status") == "error" or None
        return [Message(role, [result], extra=extra)]
    blocks = parse_typed_content(content, PART_PARSERS, f"{location}.content", warn)
    if role == "system":
        return [Message(role, blocks, name, extra=extra)]
    return build_user_messages(blocks, author=name if role else role_name or None, extra=extra)


def _parse_response(raw: JsonObject, extra: JsonObject | None, location: str, warn: Warn) -> Message:
    metadata = as_object(raw.get("response_metadata"))
    reason = metadata.get("finish_reason") or metadata.get("stop_reason") or metadata.get("stopReason")
    reason = reason or metadata.get("done_reason") or as_object(metadata.get("incomplete_details")).get("reason")
    usage = _parse_usage(as_object(raw.get("usage_metadata"))) or _parse_provider_usage(metadata)
    return Message(
        "model",
        parse_response_blocks(raw, location, warn),
        author=as_string(raw.get("name")),
        time=parse_time(metadata.get("created_at")),
        model=as_string(metadata.get("model_name") or metadata.get("model") or metadata.get("model_id")),
        usage=usage and usage.set_price_context(service_tier=metadata.get("service_tier")),
        finish_reason=as_string(reason),
        error=format_api_error(metadata.get("error")) or get_stop_error(metadata),
        extra=extra,
    )


def _parse_usage(raw: JsonObject) -> Usage | None:
    input, output = as_object(raw.get("input_token_details")), as_object(raw.get("output_token_details"))
    tier = next((tier for tier in ("priority", "flex") if tier in input), None)
    prefix = f"{tier}_" if tier else ""  # langchain-openai prefixes the details with the service tier
    written_1h = as_count(input.get("ephemeral_1h_input_tokens")) or 0
    usage = build_usage(
        raw.get("input_tokens"),
        raw.get("output_tokens"),
        thought=output.get(f"{prefix}reasoning"),
        cached=input.get(f"{prefix}cache_read"),
        written=input.get("cache_creation") or written_1h + (as_count(input.get("ephemeral_5m_input_tokens")) or 0),
        total=raw.get("total_tokens"),
    )
    if usage and (input or output):
        audio = {"input_audio": as_count(input.get("audio")), "output_audio": as_count(output.get("audio"))}
        usage.itemize_units({"cache_write_1h": written_1h, **audio}).set_price_context(service_tier=tier)
    return usage


def _parse_provider_usage(metadata: JsonObject) -> Usage | None:
    """Parse the provider's own counts, for an integration that does not write `usage_metadata`."""
    raw = as_object(metadata.get("token_usage") or metadata.get("usage"))
    if "prompt_tokens" in raw:
        return parse_openai_usage(raw)
    return parse_anthropic_usage(raw) if "input_tokens" in raw else None


FORMAT = build_history_format("langchain", "LangChain", _matches_history, _parse_history, _extract_update)
