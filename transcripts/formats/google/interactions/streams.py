"""Parses interactions from the events of a stream, which may be truncated, resumed or replayed."""

from collections.abc import Iterator

from transcripts.content.serialization.values import Warn
from transcripts.content.types import Json, JsonObject
from transcripts.formats.base import ParsedFragment, Record
from transcripts.formats.common.fields import as_count, as_list, as_object, as_string, get_field, get_unknown_fields
from transcripts.formats.google.interactions.deltas import StepAccumulator
from transcripts.formats.google.interactions.events import InteractionEvent
from transcripts.formats.google.interactions.interaction import parse_interaction
from transcripts.formats.google.interactions.status import parse_status

_UNFINISHED_STATUSES = (None, "in_progress", "queued")


class _InteractionAccumulator:
    """Accumulates one transmission of an interaction's events. A replay gets its own accumulator."""

    def __init__(self, location: str) -> None:
        self.first_location = self.last_location = location
        self.fields: JsonObject = {}
        self.step_accumulators: dict[int, StepAccumulator] = {}
        self.step_index = -1
        self.errors: list[Json] = []
        self.unknown_events: list[Json] = []
        self.seen_event_ids: set[str] = set()
        self.event_count = 0
        self.is_complete = False

    @property
    def id(self) -> str | None:
        return as_string(self.fields.get("id")) or None

    def add_event(self, event: InteractionEvent, warn: Warn) -> None:
        if event.id in self.seen_event_ids:
            return
        if event.id:
            self.seen_event_ids.add(event.id)
        self.event_count, self.last_location, body = self.event_count + 1, event.location, event.body
        if event.kind in ("start", "delta"):
            self._add_content(event, warn)
        elif event.kind == "error":
            self.errors.append(body.get("error") or body)
        elif event.kind == "unknown":
            self.unknown_events.append(body)
        elif event.kind != "stop":
            update = {"id": get_field(body, "interactionId"), "status": body.get("status")}
            self.fields.update(get_unknown_fields(update | as_object(body.get("interaction")), ()) or {})
            self.is_complete |= event.kind == "completed"
        if "usage" in body or "metadata" in body:
            self._update_usage(body)

    def _add_content(self, event: InteractionEvent, warn: Warn) -> None:
        body = event.body
        index = as_count(body.get("index"))
        self.step_index = max(self.step_index + (event.kind == "start"), 0) if index is None else index
        if event.kind == "start":
            initial_step = body.get("step") or body.get("content")
            self.step_accumulators[self.step_index] = StepAccumulator(initial_step, event.location)
        elif type(delta := body.get("delta")) is dict:
            if self.step_index not in self.step_accumulators:
                self.step_accumulators[self.step_index] = StepAccumulator(None, event.location)
            self.step_accumulators[self.step_index].add_delta(delta)
        else:
            warn(event.location, "`delta` should be an object.")
            self.unknown_events.append(body)

    def _update_usage(self, body: JsonObject) -> None:
        """Record running usage totals, which apply if the final event is missing or has no usage."""
        metadata = body.get("metadata")
        if usage := body.get("usage") or get_field(metadata, "totalUsage") or get_field(metadata, "usage"):
            self.fields["usage"] = usage

    def build_fragment(self, warn: Warn) -> ParsedFragment:
        fields = self.fields | ({"unknown_events": self.unknown_events} if self.unknown_events else {})
        is_truncated = not self.is_complete and parse_status(fields) in _UNFINISHED_STATUSES
        if self.errors and parse_status(fields) == "completed":
            fields["interruptions"] = self.errors
        elif self.errors:
            fields["errors"] = as_list(fields.get("errors")) or self.errors
        if is_truncated:
            fields["status"] = "failed" if self.errors else "in_progress"
        elif parse_status(fields) in _UNFINISHED_STATUSES:
            fields["status"] = "failed" if self.errors else "completed"
        if is_truncated and not self.errors:
            warn(self.last_location, "The stream ends before the interaction does.")
        accumulators = (accumulator for _, accumulator in sorted(self.step_accumulators.items()))
        steps = [Record(step, item.location) for item in accumulators for step in item.finalize_steps()]
        return parse_interaction(fields, self.first_location, warn, steps)


def parse_stream(events: list[InteractionEvent], warn: Warn) -> Iterator[ParsedFragment]:
    distinct: list[_InteractionAccumulator] = []
    for accumulator in _accumulate_interactions(events, warn):
        if distinct and _is_replay(distinct[-1], accumulator):
            distinct[-1] = max(
                accumulator, distinct[-1], key=lambda item: (item.is_complete, item.event_count - len(item.errors))
            )
        else:
            distinct.append(accumulator)
    return (accumulator.build_fragment(warn) for accumulator in distinct)


def _is_replay(earlier: _InteractionAccumulator, later: _InteractionAccumulator) -> bool:
    """Whether `later` repeats `earlier`. Scrubbed captures reuse one id, so two complete ones need equal steps."""
    if not later.id or later.id != earlier.id:
        return False
    return not (earlier.is_complete and later.is_complete) or _collect_steps(earlier) == _collect_steps(later)


def _collect_steps(accumulator: _InteractionAccumulator) -> list[Json]:
    return [step_accumulator.finalize_steps() for step_accumulator in accumulator.step_accumulators.values()]


def _accumulate_interactions(events: list[InteractionEvent], warn: Warn) -> list[_InteractionAccumulator]:
    accumulators: list[_InteractionAccumulator] = []
    for event in events:
        is_content = event.kind in ("start", "delta")
        if event.kind == "created" or not accumulators or (accumulators[-1].is_complete and is_content):
            accumulators.append(_InteractionAccumulator(event.location))
        accumulators[-1].add_event(event, warn)
    return accumulators
