"""Gemini's Interactions API: interactions, requests, streams, and bare blocks, steps and turns, in every dialect."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Literal

from transcripts.content.serialization.values import Warn
from transcripts.content.types import Json, Transcript
from transcripts.formats.base import Format, ParsedFragment, Record
from transcripts.formats.common.fields import as_object, as_string
from transcripts.formats.google.interactions.blocks import parse_item
from transcripts.formats.google.interactions.detection import (
    is_error_body,
    is_event,
    is_interaction,
    is_item,
    matches_record,
)
from transcripts.formats.google.interactions.events import InteractionEvent, parse_event
from transcripts.formats.google.interactions.interaction import NAME, parse_interaction
from transcripts.formats.google.interactions.messages import (
    STEP_ROLES,
    InteractionMessageBuilder,
    convert_oneof_step,
    group_bare_blocks,
    is_turn,
)
from transcripts.formats.google.interactions.requests import parse_tools
from transcripts.formats.google.interactions.streams import parse_stream

type _RecordCategory = Literal["item", "event", "interaction"]


def parse_records(records: list[Record], warn: Warn) -> Iterator[ParsedFragment]:
    for category, group in groupby(_classify_records(records), itemgetter(0)):
        group_records = list(map(itemgetter(1), group))
        if category == "item":
            yield _parse_item_records(group_records, warn)
        elif category == "event":
            yield from parse_stream([_coerce_event(record) for record in group_records], warn)
        else:
            yield from (parse_interaction(record.value, record.location, warn) for record in group_records)


def _classify_records(records: list[Record]) -> Iterator[tuple[_RecordCategory, Record]]:
    """Yield each record with its category. Within a stream, errors and unrecognized records count as events."""
    category: _RecordCategory = "item"
    is_streaming = False
    for record in records:
        raw = record.value
        if is_item(raw):
            category, is_streaming = "item", False
        elif type(raw) is dict and is_event(raw):
            category, is_streaming = "event", _coerce_event(record).kind != "completed"
        elif is_streaming and is_error_body(raw):
            category = "event"
        elif type(raw) is dict and is_interaction(raw):
            category, is_streaming = "interaction", False
        elif category != "event":
            category = "item"
        yield category, record


def _coerce_event(record: Record) -> InteractionEvent:
    if event := parse_event(record.value, record.location):
        return event
    body = as_object(record.value) or {"value": record.value}
    return InteractionEvent("error" if is_error_body(record.value) else "unknown", body, record.location)


def _parse_item_records(records: list[Record], warn: Warn) -> ParsedFragment:
    if not any(_has_role(record.value) for record in records):
        messages = group_bare_blocks(parse_item(record.value, record.location, warn) for record in records)
        return ParsedFragment(Transcript(NAME, messages))
    builder = InteractionMessageBuilder("model", warn)
    for record in records:
        builder.add_item(record.value, record.location)
    title = as_string(as_object(records[0].value).get("title")) if len(records) == 1 else None
    return ParsedFragment(Transcript(NAME, builder.messages, title or "", tools=parse_tools(builder.added_tools)))


def _has_role(raw: Json) -> bool:
    if type(raw) is not dict:
        return False
    if type(tag := raw.get("type")) is str:
        return tag in STEP_ROLES
    return is_turn(raw) or convert_oneof_step(raw) is not None


FORMAT = Format(NAME, "Gemini Interactions", matches_record, parse_records)
