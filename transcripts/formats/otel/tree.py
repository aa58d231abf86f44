"""Finds the model calls among spans, each once, and groups them into conversations."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from copy import replace
from dataclasses import dataclass, field

from transcripts.formats.otel import events
from transcripts.formats.otel.calls import has_content
from transcripts.formats.otel.spans import TraceEvent, TraceSpan, describe_error, get_conversation_id

_MAX_ANCESTORS = 100  # parent ids can form a cycle


@dataclass
class SpanGroup:
    """The spans of one conversation, or of a sub-agent that a tool ran."""

    id: str
    parent_id: str | None = None
    calls: list[TraceSpan] = field(default_factory=list)
    tools: list[TraceSpan] = field(default_factory=list)


def group_spans(items: Iterable[TraceSpan | TraceEvent]) -> list[SpanGroup]:
    """Return the groups in the order in which their first calls arrived, which appending to a file preserves."""
    return _SpanTree(items).build_groups()


def get_child_id(tool: TraceSpan) -> str:
    """Return the id of the sub-agent's transcript, if `tool` ran one."""
    return f"{tool.trace_id}-{tool.span_id}"


def _list_spans(items: Iterable[TraceSpan | TraceEvent]) -> list[TraceSpan]:
    """Remove repeated items, and replace model events with synthetic spans."""
    spans: dict[object, TraceSpan] = {}
    records: dict[tuple[str, str], dict[str, TraceEvent]] = {}
    for item in items:
        key = item.trace_id, item.span_id
        if isinstance(item, TraceSpan):
            spans[key if item.span_id else id(item)] = item
        elif events.is_model_event(item):
            records.setdefault(key, {})[repr((item.name, item.time, item.occurrence, item.body, item.attributes))] = (
                item
            )
    listed = list(spans.values())
    for span in spans.values():
        has_events = span.events or "events" in span.attributes
        if has_events and span.kind == "model" and (span.trace_id, span.span_id) not in records:
            listed += events.build_event_spans(
                events.list_span_events(span), span.trace_id, span.span_id, span.location
            )
    for key, distinct in records.items():
        logged = list(distinct.values())
        listed += events.build_event_spans(logged, *key, logged[0].location)
    return listed


class _SpanTree:
    def __init__(self, items: Iterable[TraceSpan | TraceEvent]) -> None:
        self.kinds = {span: span.kind for span in _list_spans(items)}
        self.spans_by_id = {(span.trace_id, span.span_id): span for span in self.kinds if span.span_id}
        self.conversation_ids: dict[str, str] = {}  # the first in each trace
        self.nested_calls: dict[TraceSpan | None, list[TraceSpan]] = defaultdict(list)
        for span, kind in self.kinds.items():
            if span.trace_id and (conversation_id := get_conversation_id(span)):
                self.conversation_ids.setdefault(span.trace_id, conversation_id)
            if kind == "model":
                self.nested_calls[self._find_outer_call(span)].append(span)

    def build_groups(self) -> list[SpanGroup]:
        groups: dict[str, SpanGroup] = {}
        for outer in self.nested_calls[None]:
            for call in self._merge_nested_calls(outer):
                group_id, tool = self._find_group(call)
                if group_id not in groups:
                    groups[group_id] = SpanGroup(group_id, self._find_group(tool)[0] if tool else None)
                groups[group_id].calls.append(call)
        for span, kind in self.kinds.items():
            if kind == "tool" and (group := groups.get(self._find_group(span)[0])):
                group.tools.append(span)
        return list(groups.values())

    def _iter_ancestors(self, span: TraceSpan) -> Iterator[TraceSpan]:
        for _ in range(_MAX_ANCESTORS):
            if not (parent := self.spans_by_id.get((span.trace_id, span.parent_id))):
                return
            yield (span := parent)

    def _find_outer_call(self, span: TraceSpan) -> TraceSpan | None:
        """A call below a tool or an agent is a separate call, even if a model span encloses them all."""
        nearest = next((item for item in self._iter_ancestors(span) if self.kinds[item] != "other"), None)
        return nearest if nearest and self.kinds[nearest] == "model" else None

    def _merge_nested_calls(self, outer: TraceSpan, depth: int = 0) -> list[TraceSpan]:
        """One nested call is the same call. Several are steps or retries, whose usage `outer` only sums."""
        children = self.nested_calls.get(outer, ()) if depth < _MAX_ANCESTORS else ()
        calls = [call for child in children for call in self._merge_nested_calls(child, depth + 1)]
        if sum(call.is_synthetic for call in calls) == 1 < len(calls):  # the events of `outer` itself
            outer = _merge_spans(outer, next(call for call in calls if call.is_synthetic))
            calls = [call for call in calls if not call.is_synthetic]
        if len(calls) == 1:
            return [_merge_spans(outer, calls[0])]
        return calls if any(map(has_content, calls)) or (calls and not has_content(outer)) else [outer]

    def _find_group(self, span: TraceSpan) -> tuple[str, TraceSpan | None]:
        """Return the id of the group of `span`, and the tool span that encloses it, if any."""
        conversation_id = get_conversation_id(span)
        for ancestor in self._iter_ancestors(span):
            if self.kinds[ancestor] == "tool":
                return get_child_id(ancestor), ancestor
            conversation_id = conversation_id or get_conversation_id(ancestor)
        return conversation_id or self.conversation_ids.get(span.trace_id, span.trace_id), None


def _merge_spans(outer: TraceSpan, inner: TraceSpan) -> TraceSpan:
    """The innermost real span has the times and status of the request itself."""
    timed = outer if inner.is_synthetic else inner
    attributes = outer.attributes | inner.attributes
    if events.INPUT_KEY in outer.attributes and not has_content(inner):
        attributes = inner.attributes | outer.attributes
    if not inner.is_synthetic and describe_error(inner) is None:
        attributes.pop("error.type", None)
    return replace(timed, attributes=attributes, parent_id=outer.parent_id)
