"""Parses an Interaction object. Requests, responses, stored interactions and error bodies are all subsets of one."""

from typing import Literal

from transcripts.content.serialization.values import Warn
from transcripts.content.timestamps import parse_time
from transcripts.content.types import Json, JsonObject, Message, Transcript
from transcripts.formats.base import ParsedFragment, Record
from transcripts.formats.common.fields import (
    as_list,
    as_object,
    as_string,
    expand_key_variants,
    get_field,
    get_unknown_fields,
    join_location,
)
from transcripts.formats.google.interactions.blocks import parse_items
from transcripts.formats.google.interactions.messages import InteractionMessageBuilder
from transcripts.formats.google.interactions.requests import parse_request, parse_tools
from transcripts.formats.google.interactions.status import (
    get_usage_details,
    itemize_usage,
    parse_error,
    parse_status,
    parse_usage,
)

NAME = "interactions"
TARGET_KEYS = expand_key_variants("modelInteraction", "agentInteraction")
_INPUT_LISTS = {"contentList": "contents", "turnList": "turns", "stepList": "steps"}
_KNOWN_KEYS = expand_key_variants(
    *("id", "object", "role", "model", "status", "usage", "error", "errors", "title"),
    *("tools", "systemInstruction", "previousInteractionId"),
    # The SDKs add these, and they repeat what `steps` holds.
    *("outputText", "outputImage", "outputAudio", "outputVideo"),
)


def flatten_interaction(raw: JsonObject) -> JsonObject:
    """Move the oneof dialect's nested `interaction`, and its model or agent settings, to the top level."""
    for keys in (("interaction",), TARGET_KEYS):
        for key in keys:
            if type(raw.get(key)) is dict:
                raw = {name: value for name, value in raw.items() if name != key} | raw[key]
    return raw


def get_input(raw: JsonObject) -> tuple[str, Json]:
    """Return the key that holds the input, and its value."""
    for name in ("input", "stringContent", "content", *_INPUT_LISTS):
        if (value := get_field(raw, name)) is not None:
            is_wrapped = name in _INPUT_LISTS and type(value) is dict
            return name, value.get(_INPUT_LISTS[name], []) if is_wrapped else value
    return "input", None


def get_output(raw: JsonObject) -> tuple[str, Json]:
    """Return the key that holds the output, and its value. `steps` takes precedence: some proxies send both keys."""
    key = "outputs" if raw.get("outputs") is not None and not raw.get("steps") else "steps"
    return key, raw.get(key)


def parse_interaction(
    raw: JsonObject, location: str, warn: Warn, streamed_steps: list[Record] | None = None
) -> ParsedFragment:
    """Parse `raw`. `streamed_steps`, accumulated from a stream's events, are used if it has no output of its own."""
    raw = flatten_interaction(raw)
    (input_key, raw_input), (output_key, raw_output) = get_input(raw), get_output(raw)
    inputs, outputs = InteractionMessageBuilder("user", warn), InteractionMessageBuilder("model", warn)
    inputs.add_items(raw_input, join_location(location, input_key))
    outputs.add_items(raw_output, join_location(location, output_key))
    for step in () if raw_output else streamed_steps or ():
        outputs.add_item(step.value, step.location)

    transcript = _build_empty_transcript(raw, _KNOWN_KEYS | expand_key_variants(input_key, "steps", "outputs"))
    transcript.tools = parse_tools(as_list(raw.get("tools")) + inputs.added_tools + outputs.added_tools)
    has_response = raw_output is not None or streamed_steps is not None or bool(transcript.status)
    messages = _parse_system_instruction(raw, location, warn) + _drop_duplicate_input(inputs.messages, outputs.messages)
    is_request = raw_input is not None and bool(transcript.model or transcript.parent_id)
    if is_request and inputs.messages and messages:
        messages[-1].request = parse_request(raw, transcript.tools)
    if has_response:
        _apply_status_and_usage(outputs.messages, transcript, raw)
    transcript.messages = messages + outputs.messages
    return ParsedFragment(transcript, _infer_side(transcript, is_request, has_response), location=location)


def _build_empty_transcript(raw: JsonObject, known_keys: frozenset[str]) -> Transcript:
    error = parse_error(raw)
    metadata = get_unknown_fields(raw, known_keys) or {}
    if details := get_usage_details(raw.get("usage")):
        metadata["usage"] = details
    if details := as_object(raw.get("error")).get("details"):
        metadata["error_details"] = details
    if any(as_object(error).keys() - {"message"} for error in as_list(raw.get("errors"))):
        metadata["errors"] = raw["errors"]
    return Transcript(
        NAME,
        title=as_string(raw.get("title")) or "",
        model=as_string(raw.get("model")) or as_string(raw.get("agent")),
        status=parse_status(raw) or ("failed" if error else None),
        error=error,
        ids=[interaction_id] if (interaction_id := as_string(raw.get("id"))) else [],
        parent_id=as_string(get_field(raw, "previousInteractionId")) or None,
        metadata=metadata,
    )


def _parse_system_instruction(raw: JsonObject, location: str, warn: Warn) -> list[Message]:
    instruction = get_field(raw, "systemInstruction")
    return [Message("system", parse_items(instruction, location, "system_instruction", warn))] if instruction else []


def _drop_duplicate_input(inputs: list[Message], outputs: list[Message]) -> list[Message]:
    """Return `inputs`, or [] if `outputs` starts with them: a stored interaction may repeat its input as steps."""
    prefix = [(message.role, message.blocks) for message in outputs[: len(inputs)]]
    return [] if [(message.role, message.blocks) for message in inputs] == prefix else inputs


def _apply_status_and_usage(messages: list[Message], transcript: Transcript, raw: JsonObject) -> None:
    """Set status, usage and error on the last model message, appending an empty one if there is none."""
    if usage := parse_usage(raw.get("usage")):
        itemize_usage(usage, raw, transcript.model)
    last = next((message for message in reversed(messages) if message.role != "tool"), None)
    if last is None or last.role != "model":
        if not (usage or transcript.status):
            return
        messages.append(last := Message("model"))
    last.usage, last.model, last.finish_reason = usage, transcript.model, transcript.status
    last.time = parse_time(raw.get("updated")) or parse_time(raw.get("created"))
    last.error = transcript.error or last.error
    transcript.error = last.error


def _infer_side(
    transcript: Transcript, is_request: bool, has_response: bool
) -> Literal["request", "response", "whole"]:
    if not has_response:
        return "request" if is_request else "whole"
    return "whole" if any(message.role == "user" for message in transcript.messages) else "response"
