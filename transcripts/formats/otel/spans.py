"""Spans and events, independent of how they were exported, and what their attributes say that they are."""

from typing import Literal

import msgspec
from msgspec import Struct

from transcripts.content.nesting import is_too_deep
from transcripts.content.types import Json, JsonObject
from transcripts.formats.common.fields import as_string

type SpanKind = Literal["model", "tool", "agent", "other"]

CONVERSATION_KEYS = (
    "gen_ai.conversation.id",
    "gcp.vertex.agent.session_id",
    "session.id",
    "gen_ai.session.id",
    "langfuse.session.id",
)
_KINDS: dict[str, SpanKind] = {
    **dict.fromkeys(("chat", "generate_content", "text_completion", "completion", "LLM"), "model"),
    **dict.fromkeys(("execute_tool", "TOOL"), "tool"),
    **dict.fromkeys(("invoke_agent", "invoke_workflow", "AGENT"), "agent"),
}
_MESSAGE_KEYS = ("gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.prompt.0.role", "gen_ai.prompt")
_ADK_KINDS: dict[str, SpanKind] = {"call_llm": "model", "execute_tool": "tool", "agent_run": "agent"}


class TraceEvent(Struct, gc=False):
    """A span event or a log record. Times are Unix nanoseconds, or 0 if unknown."""

    name: str
    time: int
    attributes: JsonObject
    body: Json = None
    trace_id: str = ""
    span_id: str = ""
    occurrence: int = 0  # among equal records of one export, which a coarse clock cannot tell apart
    location: str = ""


class TraceSpan(Struct, eq=False):
    name: str
    trace_id: str
    span_id: str
    parent_id: str
    start_time: int
    end_time: int
    attributes: JsonObject
    events: list[TraceEvent] = []
    error: str | None = None  # the status message, which may be empty, if the status is ERROR
    service: str | None = None
    location: str = ""
    is_synthetic: bool = False  # stands for events that describe a model call

    @property
    def kind(self) -> SpanKind:
        attributes = self.attributes
        if self.is_synthetic:
            return "model"
        operation = attributes.get("gen_ai.operation.name") or attributes.get("llm.request.type")
        if kind := _KINDS.get(str(operation)) or _KINDS.get(str(attributes.get("openinference.span.kind"))):
            return kind
        if kind := _ADK_KINDS.get(self.name.partition(" ")[0]):
            return kind
        if "openinference.span.kind" in attributes or "embed" in f"{operation} {self.name}".lower():
            return "other"
        has_model = not operation and "gen_ai.request.model" in attributes
        return "model" if has_model or any(key in attributes for key in _MESSAGE_KEYS) else "other"


def get_conversation_id(item: TraceSpan | TraceEvent) -> str | None:
    value = get_attribute(item.attributes, *CONVERSATION_KEYS)
    return str(value) if type(value) is int else as_string(value) or None


def get_attribute(attributes: JsonObject, *keys: str) -> Json:
    """Return the value of the first of `keys` that has one."""
    for key in keys:
        if (value := attributes.get(key)) is not None:
            return value
    return None


def decode_attribute(value: Json) -> Json:
    """Decode a string that contains a JSON object or list. Return any other `value` unchanged."""
    if type(value) is not str or not value.startswith(("{", "[")):
        return value
    try:
        decoded = msgspec.json.decode(value)
    except ValueError, RecursionError:
        return value
    return value if is_too_deep(decoded) else decoded


def describe_error(span: TraceSpan) -> str | None:
    if span.error is None and "error.type" not in span.attributes:
        return None
    exception = next((event.attributes for event in reversed(span.events) if event.name == "exception"), {})
    message = span.error or as_string(exception.get("exception.message")) or span.attributes.get("error.type")
    return str(message or "The span has the status ERROR, with no message.")
