"""OpenTelemetry traces and log records of model calls, and bare lists of GenAI messages."""

from collections.abc import Iterator

from transcripts.content.serialization.values import Warn
from transcripts.content.types import Json, Transcript
from transcripts.formats.base import Format, ParsedFragment, Record
from transcripts.formats.frameworks.histories import build_history_format, report_unparsed_entry
from transcripts.formats.otel import console, conversations, messages, otlp, tree
from transcripts.formats.otel.spans import TraceEvent, TraceSpan


def matches_record(raw: Json) -> bool:
    return otlp.is_export(raw) or console.is_span(raw) or console.is_log_record(raw)


def iter_items(records: list[Record]) -> Iterator[TraceSpan | TraceEvent]:
    for record in records:
        if otlp.is_export(record.value):
            yield from otlp.iter_items(record.value, record.location)
        elif console.is_span(record.value):
            yield console.parse_span(record.value, record.location)
        elif console.is_log_record(record.value):
            yield console.parse_event(record.value, record.location)


def parse_records(records: list[Record], warn: Warn) -> Iterator[ParsedFragment]:
    groups = tree.group_spans(iter_items(records))
    group_ids = {group.id for group in groups}
    return (conversations.parse_group(group, group_ids, warn) for group in groups)


def _parse_history(transcript: Transcript, entries: list[Record], warn: Warn) -> None:
    for entry in entries:
        if type(entry.value) is dict and "role" in entry.value:
            transcript.messages += messages.parse_message(entry.value, entry.location, warn)
        else:
            transcript.messages.append(report_unparsed_entry(transcript, entry, warn))


FORMAT = Format(
    conversations.NAME,
    "OpenTelemetry",
    matches_record,
    parse_records,
    is_log=True,
    decode_binary=otlp.decode_binary,
    empty_reason="The file is OpenTelemetry data, but no span or log record in it describes a model call. "
    "Instrument the model's SDK or the agent framework.",
)
MESSAGES_FORMAT = build_history_format(
    "otel-messages",
    "OpenTelemetry GenAI messages",
    lambda history: any(map(messages.is_message, history)),
    _parse_history,
)
