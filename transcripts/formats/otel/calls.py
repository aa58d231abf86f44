"""Reads one model call from the attributes of its span, in whichever convention has its content."""

from datetime import UTC, datetime
from functools import partial

from msgspec import Struct

from transcripts.content.exchanges import Exchange
from transcripts.content.serialization.values import Warn, ignore_warning
from transcripts.content.types import Json, JsonObject, Message, Text, Tool, ToolCall, ToolResult
from transcripts.content.usage import Usage
from transcripts.formats.common.api_bodies import parse_tool_definitions
from transcripts.formats.common.fields import as_list, as_object, as_objects, as_string
from transcripts.formats.common.token_counts import build_usage
from transcripts.formats.google import requests as gemini_requests
from transcripts.formats.google import responses as gemini_responses
from transcripts.formats.otel import flattened, messages
from transcripts.formats.otel.events import INPUT_KEY, OUTPUT_KEY
from transcripts.formats.otel.spans import TraceSpan, decode_attribute, describe_error, get_attribute

_ADK_REQUEST_KEY, _ADK_RESPONSE_KEY = "gcp.vertex.agent.llm_request", "gcp.vertex.agent.llm_response"
_INSTRUCTIONS_KEY, _TOOLS_KEY = "gen_ai.system_instructions", "gen_ai.tool.definitions"
_MODEL_KEYS = ("gen_ai.response.model", "llm.model_name", "gen_ai.request.model")
_USAGE_KEYS = {
    "input": ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    "output": ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
    "total": ("gen_ai.usage.total_tokens", "llm.usage.total_tokens", "llm.token_count.total"),
    "thought": (
        "gen_ai.usage.reasoning.output_tokens",
        "gen_ai.usage.reasoning_tokens",
        "gen_ai.usage.details.reasoning_tokens",
        "gen_ai.usage.details.thoughts_tokens",
        "llm.token_count.completion_details.reasoning",
    ),
    "cached": (
        "gen_ai.usage.cache_read.input_tokens",
        "gen_ai.usage.cache_read_input_tokens",
        "gen_ai.usage.details.cache_read_tokens",
        "llm.token_count.prompt_details.cache_read",
    ),
    "written": (
        "gen_ai.usage.cache_creation.input_tokens",
        "gen_ai.usage.cache_write.input_tokens",
        "gen_ai.usage.cache_creation_input_tokens",
        "gen_ai.usage.details.cache_write_tokens",
        "llm.token_count.prompt_details.cache_write",
    ),
}


class CallContent(Struct, gc=False):
    """The raw content of a call. `request` and `response` are what its exchange shows."""

    inputs: Json  # a list, unless it was truncated
    outputs: Json
    instructions: Json
    tools: Json
    request: JsonObject
    response: Json
    is_adk: bool = False


class ModelCall(Struct, gc=False):
    span: TraceSpan
    inputs: list[Message]
    new_inputs: list[Message]  # those that the previous call did not have
    outputs: list[Message]  # never empty
    tools: list[Tool]
    exchange: Exchange
    has_content: bool


def has_content(span: TraceSpan) -> bool:
    return CallParser(ignore_warning).parse_call(span).has_content


def convert_time(nanoseconds: int) -> datetime | None:
    return datetime.fromtimestamp(nanoseconds / 1e9, UTC) if nanoseconds else None


class CallParser:
    """Parses the calls of one conversation in order, and shares the history that each repeats with the one before."""

    def __init__(self, warn: Warn) -> None:
        self._warn = warn
        self._history: list[tuple[Json, list[Message]]] = []

    def parse_call(self, span: TraceSpan) -> ModelCall:
        content, location = _find_content(span.attributes), span.location or f"span {span.span_id}"
        instructions, tools = self._parse_settings(content, location)
        history, new_inputs = self._parse_history(self._require_list(content.inputs, location), location)
        outputs = self._parse_outputs(content, location) or [Message("model")]
        exchange = _build_exchange(span, content)
        _complete_response(outputs[0], span, exchange)
        inputs = [message for message in instructions + history if message.blocks]
        is_recorded = any(_has_payload(message) for message in (*outputs, *reversed(inputs)))
        return ModelCall(span, inputs, new_inputs, outputs, tools, exchange, is_recorded)

    def _require_list(self, value: Json, location: str) -> list[Json]:
        if type(value) is str and value.startswith(("[", "{")):
            self._warn(location, "The messages are cut short. Raise or unset OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT.")
            return []
        return value if type(value) is list else [value] if value else []

    def _parse_settings(self, content: CallContent, location: str) -> tuple[list[Message], list[Tool]]:
        if content.is_adk:
            settings = gemini_requests.parse_request({"config": content.request.get("config")}, location, self._warn)
            return [Message("system", message.blocks) for message in settings.messages], settings.tools
        blocks = messages.parse_parts(content.instructions, location, self._warn)
        return [Message("system", blocks)], parse_tool_definitions(content.tools) if content.tools else []

    def _parse_history(self, inputs: list[Json], location: str) -> tuple[list[Message], list[Message]]:
        """Return all messages and the new ones. Repeated members of `inputs` are replaced with their first copies."""
        pairs = zip(inputs, self._history, strict=False)
        changes = (index for index, (raw, (earlier, _)) in enumerate(pairs) if raw != earlier)
        start = next(changes, min(len(inputs), len(self._history)))
        parse = partial(messages.parse_message, location=location, warn=self._warn)
        self._history[start:] = added = [(raw, parse(raw)) for raw in inputs[start:]]
        inputs[:] = [raw for raw, _ in self._history]
        return [item for _, group in self._history for item in group], [item for _, group in added for item in group]

    def _parse_outputs(self, content: CallContent, location: str) -> list[Message]:
        if content.is_adk:
            return [_parse_adk_response(as_object(content.response), location, self._warn)]
        outputs = []
        for raw in self._require_list(content.outputs, location):
            fields = raw if type(raw) is dict else {"content": raw}
            outputs += messages.parse_message(fields | {"role": "assistant"}, location, self._warn)
        for index, message in enumerate(outputs):
            message.role, message.mark = "model", "alternative" if index and outputs[0].finish_reason else None
        return outputs


def _has_payload(message: Message) -> bool:
    """Without content, some instrumentations still record the names and ids of calls and results."""
    return any(
        type(block) is Text
        or (type(block) is ToolCall and block.arguments is not None)
        or (type(block) is ToolResult and block.value is not None)
        or block.kind in ("image", "audio", "video", "document")
        for block in message.blocks
    )


def _find_content(attributes: JsonObject) -> CallContent:
    """ADK's bodies come first, because only they have thought signatures."""
    return _find_adk_content(attributes) or _find_openinference_content(attributes) or _find_genai_content(attributes)


def _find_adk_content(attributes: JsonObject) -> CallContent | None:
    if not (request := as_object(decode_attribute(attributes.get(_ADK_REQUEST_KEY)))):
        return None
    response = decode_attribute(attributes.get(_ADK_RESPONSE_KEY))
    return CallContent(request.get("contents"), None, None, None, request, response, is_adk=True)


def _find_openinference_content(attributes: JsonObject) -> CallContent | None:
    if "openinference.span.kind" not in attributes:
        return None
    inputs = flattened.list_openinference_messages(attributes, "llm.input_messages")
    outputs = flattened.list_openinference_messages(attributes, "llm.output_messages")
    if not inputs and (INPUT_KEY in attributes or "gen_ai.prompt.0.role" in attributes):
        return None
    request, response = (decode_attribute(attributes.get(key)) for key in ("input.value", "output.value"))
    if not inputs and type(request) is str:
        inputs = [request]
    elif type(sent := as_object(request).get("messages")) is list and len(sent) > len(inputs):
        # The SDK keeps at most 128 attributes of a span by default, so a long history is complete only here.
        inputs = sent
    if not outputs:
        choices = as_objects(as_object(response).get("choices"))
        outputs = [response] if type(response) is str else [choice.get("message") for choice in choices]
    body = as_object(request) or {"llm.input_messages": inputs}
    return CallContent(inputs, outputs, None, flattened.list_openinference_tools(attributes), body, response or outputs)


def _find_genai_content(attributes: JsonObject) -> CallContent:
    inputs, outputs = (
        decode_attribute(get_attribute(attributes, key, old_key)) or flattened.unflatten_list(attributes, old_key)
        for key, old_key in ((INPUT_KEY, "gen_ai.prompt"), (OUTPUT_KEY, "gen_ai.completion"))
    )
    instructions, tools = (decode_attribute(attributes.get(key)) for key in (_INSTRUCTIONS_KEY, _TOOLS_KEY))
    request = {key: value for key, value in attributes.items() if key.startswith("gen_ai.request.")}
    request |= _omit_empty({_INSTRUCTIONS_KEY: instructions, _TOOLS_KEY: tools, INPUT_KEY: inputs})
    response = {key: value for key, value in attributes.items() if key.startswith(("gen_ai.response.", "gen_ai.usage"))}
    return CallContent(inputs, outputs, instructions, tools, request, response | _omit_empty({OUTPUT_KEY: outputs}))


def _omit_empty(fields: JsonObject) -> JsonObject:
    return {key: value for key, value in fields.items() if value}


def _parse_adk_response(raw: JsonObject, location: str, warn: Warn) -> Message:
    candidate = {key: raw.get(key) for key in ("content", "finish_reason", "grounding_metadata")}
    fields = {"candidates": [candidate]} | {key: raw.get(key) for key in ("model_version", "usage_metadata")}
    message = gemini_responses.parse_response(fields, location, warn).messages[0]
    message.error = as_string(get_attribute(raw, "error_message", "error_code")) or message.error
    return message


def _build_exchange(span: TraceSpan, content: CallContent) -> Exchange:
    exchange = Exchange(started_at=convert_time(span.start_time), request=content.request, response=content.response)
    if 0 < span.start_time <= span.end_time:
        exchange.duration_ms = round((span.end_time - span.start_time) / 1e6, 3)
    seconds: Json = span.attributes.get("gen_ai.response.time_to_first_chunk")
    if type(seconds) in (int, float) and 0 <= seconds < 1e6:
        exchange.first_token_ms = round(seconds * 1000, 3)
    return exchange


def _complete_response(message: Message, span: TraceSpan, exchange: Exchange) -> None:
    attributes = span.attributes
    reasons = decode_attribute(get_attribute(attributes, "gen_ai.response.finish_reasons", "llm.finish_reason"))
    message.finish_reason = message.finish_reason or as_string((as_list(reasons) or [reasons])[0])
    message.model = message.model or gemini_responses.parse_model_name(get_attribute(attributes, *_MODEL_KEYS))
    message.usage = message.usage or _parse_usage(attributes)
    message.error = message.error or describe_error(span)
    message.author = message.author or as_string(attributes.get("gen_ai.agent.name"))
    message.time = exchange.started_at


def _parse_usage(attributes: JsonObject) -> Usage | None:
    usage = build_usage(**{name: get_attribute(attributes, *keys) for name, keys in _USAGE_KEYS.items()})
    if usage and usage.cached + usage.cache_written > usage.input:  # Anthropic's own count, which excludes the cache
        usage.input += usage.cached + usage.cache_written
    return usage
