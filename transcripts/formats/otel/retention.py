"""Reduces a received span to what the parser reads, since an application also exports its HTTP and database spans."""

from copy import replace

from transcripts.content.types import JsonObject
from transcripts.formats.otel.events import is_model_event
from transcripts.formats.otel.spans import CONVERSATION_KEYS, TraceEvent, TraceSpan

_RETAINED_PREFIXES = (
    *("gen_ai.", "llm.", "openinference.", "gcp.vertex.agent.", "logfire.msg", "logfire.json_schema"),
    *("tool.", "tool_", "input.value", "output.value", "error.type", "events", "user.id"),
    *CONVERSATION_KEYS,
)
_STRUCTURAL_KEYS = ("gen_ai.operation.name", "openinference.span.kind", *CONVERSATION_KEYS)


def reduce_span(span: TraceSpan) -> TraceSpan:
    """A span that is neither a model call nor a tool call is kept only for its position in the tree."""
    if (kind := span.kind) in ("model", "tool"):
        attributes = {key: value for key, value in span.attributes.items() if key.startswith(_RETAINED_PREFIXES)}
        events = [_reduce_event(event) for event in span.events if is_model_event(event) or event.name == "exception"]
        return replace(span, attributes=attributes, events=events)
    name = span.name if kind == "agent" else ""  # the name of another span can be a URL or a query
    return replace(span, name=name, attributes=_select_keys(span.attributes, _STRUCTURAL_KEYS), events=[], error=None)


def _reduce_event(event: TraceEvent) -> TraceEvent:
    if event.name != "exception":
        return event
    return replace(event, attributes=_select_keys(event.attributes, ("exception.message",)))


def _select_keys(attributes: JsonObject, keys: tuple[str, ...]) -> JsonObject:
    return {key: attributes[key] for key in keys if key in attributes}
