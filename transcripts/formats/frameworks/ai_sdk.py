"""The `ModelMessage` and `UIMessage` lists of Vercel's AI SDK."""

from transcripts.content.serialization.values import Warn
from transcripts.content.timestamps import parse_time
from transcripts.content.types import Json, JsonObject, Message, Text, ToolResult, Transcript
from transcripts.content.usage import Usage
from transcripts.formats.base import Record
from transcripts.formats.common.fields import as_list, as_object, as_objects, as_string, get_unknown_fields
from transcripts.formats.common.message_lists import ROLES
from transcripts.formats.common.token_counts import build_usage
from transcripts.formats.common.typed_parts import get_type_name, parse_typed_content
from transcripts.formats.frameworks.ai_sdk_parts import PART_PARSERS, UiPartParser
from transcripts.formats.frameworks.histories import build_history_format, report_unparsed_entry

_KEYS = frozenset({"role", "content", "parts", "createdAt", "toolInvocations"})
_UI_KEY_BY_TYPE = {"text": "text", "file": "mediaType", "step-start": "type"}  # keys that OpenTelemetry's parts lack


def _matches_history(entries: list[Json]) -> bool:
    if not entries or type(entries[0]) is not dict or "role" not in entries[0]:
        return False
    is_step = "finishReason" in as_object(entries[0].get("metadata"))
    return is_step or any(map(_is_ui_message, entries[:2])) or _has_model_message_parts(entries)


def _is_ui_message(raw: Json) -> bool:
    if type(raw) is not dict or raw.get("role") not in ("user", "assistant", "system"):
        return False
    parts = as_list(raw.get("parts"))
    return bool(parts) and any(
        _UI_KEY_BY_TYPE.get(name := get_type_name(part), "toolCallId") in as_object(part) and name for part in parts
    )


def _has_model_message_parts(entries: list[Json]) -> bool:
    """Plain text messages are also valid in other APIs, so search until a part of the SDK or of another API."""
    has_parts = False
    for raw in entries:
        if type(raw) is not dict or "tool_calls" in raw or "content" not in raw:
            return False
        for part in as_list(raw["content"]):
            name = get_type_name(part)
            if name in ("tool-call", "tool-result"):
                return "toolCallId" in part
            if name not in PART_PARSERS:
                return False
            has_parts = has_parts or (name != "text" and not part.keys().isdisjoint(("text", "image", "data")))
    return has_parts


def _extract_step(raw: Json) -> list[Json] | None:
    """Return the messages that a `StepResult` added. Before version 7, it also repeats those of earlier steps."""
    if type(raw) is not dict or "finishReason" not in raw or "steps" in raw:
        return None
    response = as_object(raw.get("response"))
    messages = as_objects(response.get("messages"))
    start = max((index for index, item in enumerate(messages) if item.get("role") == "assistant"), default=None)
    if start is None:
        return None
    metadata = {"usage": raw.get("usage"), "finishReason": raw["finishReason"], "model": response.get("modelId")}
    return [messages[start] | {"metadata": metadata, "createdAt": response.get("timestamp")}, *messages[start + 1 :]]


def _parse_history(transcript: Transcript, entries: list[Record], warn: Warn) -> None:
    for key in ("system", "instructions"):
        if as_string(transcript.metadata.get(key)):
            transcript.messages.append(Message("system", [Text(transcript.metadata.pop(key))]))
    for entry in entries:
        if as_string(as_object(entry.value).get("role")) in ROLES:
            transcript.messages += _parse_message(entry.value, entry.location, warn)
        else:
            transcript.messages.append(report_unparsed_entry(transcript, entry, warn))
    if id := as_string(transcript.metadata.get("id") or as_object(entries[0].value).get("id")):
        transcript.ids = [id]


def _parse_message(raw: JsonObject, location: str, warn: Warn) -> list[Message]:
    role = ROLES[raw["role"]]
    if type(raw.get("parts")) is list:
        messages = UiPartParser(role, warn).parse_parts(raw["parts"], f"{location}.parts")
    else:
        messages = [Message(role, parse_typed_content(raw.get("content"), PART_PARSERS, f"{location}.content", warn))]
        if role == "model":
            _mark_provider_results(messages[0])
    if len(raw) > 2:
        _apply_metadata(messages, raw)
    return messages


def _mark_provider_results(response: Message) -> None:
    """Only the results of tools that the provider ran are in an assistant message."""
    for block in response.blocks:
        if type(block) is ToolResult:
            block.tool = "server_tool"


def _apply_metadata(messages: list[Message], raw: JsonObject) -> None:
    """The application defines `metadata`. These keys are the ones that the SDK's documentation uses."""
    metadata = as_object(raw.get("metadata"))
    messages[0].extra = get_unknown_fields(raw, _KEYS)
    messages[0].time = parse_time(raw.get("createdAt") or metadata.get("createdAt"))
    if responses := [message for message in messages if message.role == "model"]:
        for response in responses:
            response.model = as_string(metadata.get("model"))
        responses[-1].usage = _parse_usage(as_object(metadata.get("totalUsage") or metadata.get("usage")))
        responses[-1].finish_reason = as_string(metadata.get("finishReason"))


def _parse_usage(raw: JsonObject) -> Usage | None:
    input, output = as_object(raw.get("inputTokenDetails")), as_object(raw.get("outputTokenDetails"))
    return build_usage(
        raw.get("inputTokens", raw.get("promptTokens")),
        raw.get("outputTokens", raw.get("completionTokens")),
        thought=output.get("reasoningTokens", raw.get("reasoningTokens")),
        cached=input.get("cacheReadTokens", raw.get("cachedInputTokens")),
        written=input.get("cacheWriteTokens"),
        total=raw.get("totalTokens"),
    )


FORMAT = build_history_format("ai-sdk", "Vercel AI SDK", _matches_history, _parse_history, _extract_step)
