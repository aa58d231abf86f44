"""Agent Development Kit files: sessions, bare lists of events, eval sets and eval results."""

from collections.abc import Iterator

from transcripts.content.serialization.values import Warn
from transcripts.content.types import Json, JsonObject, Transcript
from transcripts.formats.base import Format, ParsedFragment, Record
from transcripts.formats.common.fields import as_list, as_string, get_field
from transcripts.formats.common.series import build_shape_matcher
from transcripts.formats.google import adk_evals
from transcripts.formats.google.adk_evals import NAME, build_records, is_legacy_turn
from transcripts.formats.google.adk_events import is_event, parse_events
from transcripts.formats.google.keys import drop_empty_fields, normalize_fields
from transcripts.formats.google.responses import infer_status

# Before version 1.0 a session also held copies of its events.
_OBSOLETE_KEYS = ("eventLogs", "pastEvents", "pendingEvents")


def _detect_shape(value: Json) -> str | None:
    if type(value) is not dict:
        return None
    if is_event(value):
        return "event"
    if type(events := value.get("events")) is list and (any(map(is_event, events)) or get_field(value, "appName")):
        return "session"
    if type(get_field(value, "evalCases")) is list:
        return "set"
    if type(get_field(value, "evalCaseResults")) is list:
        return "results"
    if "name" in value and any(map(is_legacy_turn, as_list(value.get("data")))):
        return "legacy case"
    return "legacy turn" if is_legacy_turn(value) else None


def parse_records(records: list[Record], warn: Warn) -> Iterator[ParsedFragment]:
    standalone_records: list[Record] = []
    shapes = set()
    for record in records:
        shapes.add(shape := _detect_shape(record.value))
        if shape in ("event", "legacy turn", None):
            standalone_records.append(record)
        else:
            for transcript in _parse_document(shape, record, warn):
                yield ParsedFragment(transcript, location=record.location)
    if "legacy turn" in shapes and "event" not in shapes:
        yield ParsedFragment(adk_evals.parse_legacy_case(standalone_records, {}, warn))
    elif standalone_records:
        yield ParsedFragment(_parse_session(standalone_records, {}, warn))


def _parse_document(shape: str | None, record: Record, warn: Warn) -> Iterator[Transcript]:
    fields = {key: value for key, value in normalize_fields(record.value).items() if key not in _OBSOLETE_KEYS}
    if shape == "session":
        yield _parse_session(build_records(fields.pop("events"), record.location, "events"), fields, warn)
    elif shape == "legacy case":
        yield adk_evals.parse_legacy_case(build_records(fields.pop("data"), record.location, "data"), fields, warn)
    else:
        yield from (adk_evals.parse_eval_set if shape == "set" else adk_evals.parse_eval_results)(record, warn)


def _parse_session(events: list[Record], fields: JsonObject, warn: Warn) -> Transcript:
    messages, session_id = parse_events(events, warn), as_string(fields.pop("id", None))
    transcript = Transcript(NAME, messages, ids=[session_id] if session_id else [], metadata=drop_empty_fields(fields))
    transcript.model = next((message.model for message in messages if message.model), None)
    if last_message := next((message for message in reversed(messages) if not message.mark), None):
        transcript.status, transcript.error = infer_status(last_message), last_message.error
    return transcript


FORMAT = Format(NAME, "Agent Development Kit", build_shape_matcher(_detect_shape), parse_records, is_log=True)
