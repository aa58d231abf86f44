"""Agent Development Kit events. The role comes from an event's `author`, not from its Content's `role`."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from transcripts.content.serialization.values import Warn
from transcripts.content.timestamps import parse_time
from transcripts.content.types import Block, Json, JsonObject, Message, Text, ToolResult
from transcripts.formats.base import Record
from transcripts.formats.common.agent_logs import build_notice
from transcripts.formats.common.errors import format_api_error
from transcripts.formats.common.fields import (
    as_object,
    as_string,
    build_user_messages,
    expand_key_variants,
    get_field,
    get_unknown_fields,
    join_location,
)
from transcripts.formats.google.billing import itemize_grounding
from transcripts.formats.google.grounding import apply_grounding
from transcripts.formats.google.keys import drop_empty_fields, normalize_fields
from transcripts.formats.google.parts import ensure_list, has_only_function_results, is_content, parse_parts
from transcripts.formats.google.responses import parse_model_name, parse_usage
from transcripts.formats.google.streams import accumulate_candidate, accumulate_parts

_IGNORED_KEYS = expand_key_variants(
    "id", "invocationId", "partial", "turnComplete", "isolationScope", "isGreeting", "avgLogprobs"
)
# The requests for confirmation and credentials are repeated in the framework's own calls.
_IGNORED_ACTIONS = ("skipSummarization", "requestedToolConfirmations", "requestedAuthConfigs", "functionCallEventId")


def is_event(value: Json) -> bool:
    if type(value) is not dict or type(value.get("author")) is not str:
        return False
    return is_content(value.get("content")) or get_field(value, "invocationId") is not None


def parse_events(records: Iterable[Record], warn: Warn) -> list[Message]:
    messages: list[Message] = []
    active_messages: list[Message] = []
    start_indices: dict[str | None, int] = {}  # invocation id -> index of its first message in `active_messages`
    for record in _resolve_partial_events(records):
        event = record.value
        if type(event) is dict and event.keys() == {"error"}:  # how the run endpoint's stream reports an exception
            messages.append(Message("model", error=format_api_error(event)))
            continue
        if type(event) is not dict or not ("author" in event or "content" in event):
            messages.append(build_notice(event))
            continue
        start_indices.setdefault(as_string(get_field(event, "invocationId")), len(active_messages))
        fields = normalize_fields(get_unknown_fields(event, _IGNORED_KEYS))
        actions = as_object(fields.pop("actions", None) or fields.pop("options", None))
        actions = drop_empty_fields(normalize_fields(actions)) if any(actions.values()) else {}
        if (target_id := as_string(actions.get("rewindBeforeInvocationId"))) and target_id in start_indices:
            _rewind_invocations(active_messages, start_indices, target_id)
        event_messages = _parse_event(fields, actions, record.location, warn)
        messages += event_messages
        active_messages += event_messages
    return messages


def _rewind_invocations(active_messages: list[Message], start_indices: dict[str | None, int], target_id: str) -> None:
    start = start_indices[target_id]
    while target_id in start_indices:
        start_indices.popitem()
    for message in active_messages[start:]:
        message.mark = message.mark or "superseded"
    del active_messages[start:]


def _resolve_partial_events(records: Iterable[Record]) -> Iterator[Record]:
    """Drop partial events that a full event by the same author repeats, and merge the others into one event."""
    items: list[Record | list[Record]] = []
    partials_by_author: dict[str | None, list[Record]] = {}
    for record in records:
        event = as_object(record.value)
        if event.get("partial") is True:
            if (author := as_string(event.get("author"))) not in partials_by_author:
                items.append(partials_by_author.setdefault(author, []))
            partials_by_author[author].append(record)
            continue
        if partials_by_author and (
            event.get("content") or get_field(event, "outputTranscription") or get_field(event, "inputTranscription")
        ):
            partials = partials_by_author.pop(as_string(event.get("author")), [])
            record = Record(_restore_thoughts(event, partials), record.location)
            partials.clear()
        items.append(record)
    for item in items:
        if isinstance(item, Record):
            yield item
        elif item:
            yield Record(accumulate_candidate([record.value for record in item]), item[0].location)


def _restore_thoughts(event: JsonObject, partials: list[Record]) -> JsonObject:
    """Return `event` with the thoughts of its `partials` if it has none, since some models stream them only there."""
    parts = _get_parts(event)
    thoughts = [part for record in partials for part in _get_parts(record.value) if get_field(part, "thought")]
    if not thoughts or any(get_field(part, "thought") for part in parts):
        return event
    return event | {"content": as_object(event.get("content")) | {"parts": [*accumulate_parts(thoughts), *parts]}}


def _get_parts(event: JsonObject) -> list[Json]:
    content = event.get("content")
    return ensure_list(content.get("parts") if type(content) is dict else content)


def _parse_event(fields: JsonObject, actions: JsonObject, location: str, warn: Warn) -> list[Message]:
    author, time = as_string(fields.pop("author", None)), parse_time(fields.pop("timestamp", None))
    content = fields.pop("content", None)
    parts = content.get("parts") if type(content) is dict else content
    blocks = parse_parts(parts, join_location(location, "content.parts"), warn)
    message = Message("tool" if has_only_function_results(blocks) else "model", blocks, author, time)
    auxiliary_messages = []
    if fields or actions:  # most events have neither
        _mark_placeholder_results(blocks, actions)
        apply_grounding(blocks, parts, fields)
        _pop_response_fields(message, fields)
        auxiliary_messages = _pop_auxiliary_messages(fields, actions, time, location, warn)
        message.extra = _build_extra(fields, actions)
    return auxiliary_messages + _assign_roles(message)


def _assign_roles(message: Message) -> list[Message]:
    """Return `message` as user or tool messages, a model message or a notice; nothing if it has no content."""
    if message.author == "user" and message.blocks:
        messages = build_user_messages(message.blocks, time=message.time, extra=message.extra)
        for user_message in messages:  # a user's approval is a function response, so it keeps its author
            user_message.author = "user" if user_message.role == "tool" else None
        return messages
    if message.blocks or message.usage or message.error or message.finish_reason:
        return [message]
    message.role, message.mark = "system", "notice"
    return [message] if message.extra and message.extra.keys() - {"branch", "nodePath"} else []


def _pop_response_fields(message: Message, fields: JsonObject) -> None:
    message.blocks += _pop_transcription(fields, "outputTranscription")
    message.model = parse_model_name(fields.pop("modelVersion", None))
    message.usage = parse_usage(fields.pop("usageMetadata", None))
    itemize_grounding(message, fields.get("groundingMetadata"))
    message.finish_reason = as_string(fields.pop("finishReason", None))
    if "errorCode" in fields or "errorMessage" in fields:
        error_parts = [str(fields.pop(key)) for key in ("errorCode", "errorMessage") if key in fields]
        message.error = ": ".join(error_parts) or None


def _pop_auxiliary_messages(
    fields: JsonObject, actions: JsonObject, time: datetime | None, location: str, warn: Warn
) -> list[Message]:
    """Pop the content that is not by the event's author: the input transcription and the compaction summary."""
    messages = []
    if transcription := _pop_transcription(fields, "inputTranscription"):
        messages.append(Message("user", transcription, time=time))
    if "compaction" in actions:
        compaction = normalize_fields(actions.pop("compaction"))
        parts = get_field(compaction.pop("compactedContent", None), "parts")
        summary = parse_parts(parts, join_location(location, "actions.compaction.compactedContent.parts"), warn)
        messages.append(Message("system", summary, time=time, mark="context", extra=compaction or None))
    return messages


def _pop_transcription(fields: JsonObject, key: str) -> list[Block]:
    text = as_string(get_field(fields.pop(key), "text")) if key in fields else None
    return [Text(text)] if text else []


def _mark_placeholder_results(blocks: list[Block], actions: JsonObject) -> None:
    """Set `willContinue` on the placeholder results of calls that await approval. Their final results follow."""
    pending_calls = as_object(actions.get("requestedToolConfirmations") or actions.get("requestedAuthConfigs"))
    for block in blocks if pending_calls else ():
        if type(block) is ToolResult and block.call_id in pending_calls:
            block.details = (block.details or {}) | {"willContinue": True}


def _build_extra(fields: JsonObject, actions: JsonObject) -> JsonObject | None:
    if not (fields or actions):
        return None
    if "nodeInfo" in fields:
        fields["nodePath"] = get_field(fields.pop("nodeInfo"), "path")
    extra = {key: value for key, value in actions.items() if key not in _IGNORED_ACTIONS}
    return drop_empty_fields(extra | fields) or None
