"""Turnview's `content` export: one document, or one per line."""

from transcripts.content.serialization.exchanges import parse_exchanges
from transcripts.content.serialization.headers import VERSION, parse_message_header, parse_transcript_header
from transcripts.content.serialization.parser import parse_union_block
from transcripts.content.serialization.values import Warn, ignore_warning
from transcripts.content.types import Json, Message
from transcripts.formats.base import Format, ParsedFragment, Record
from transcripts.formats.common.fields import as_list, join_location
from transcripts.formats.common.series import build_document_parser


def matches_record(raw: Json) -> bool:
    return type(raw) is dict and type(raw.get("turnview")) is int and "turns" in raw


def _parse_export(record: Record, warn: Warn) -> ParsedFragment:
    raw, location = record.value, record.location
    transcript = parse_transcript_header(raw)
    if raw["turnview"] > VERSION:
        message = "A newer Turnview wrote this export, so some of it may show only as JSON."
        warn(join_location(location, "turnview"), message)
    # An export that lists warnings already reports its malformed blocks.
    block_warn = ignore_warning if transcript.warnings else warn
    unwrap_structs = raw.get("struct") == "fields"
    location = join_location(location, "turns")
    for index, raw_message in enumerate(_coerce_to_list(raw["turns"], location, warn)):
        transcript.messages.append(_parse_message(raw_message, f"{location}[{index}]", block_warn, unwrap_structs))
    transcript.exchanges = parse_exchanges(as_list(raw.get("exchanges")), warn)
    for exchange in transcript.exchanges:
        if (exchange.message_index or 0) >= len(transcript.messages):
            exchange.message_index = None
    return ParsedFragment(transcript, is_export=True)


def _parse_message(raw: Json, location: str, warn: Warn, unwrap_structs: bool) -> Message:
    message = parse_message_header(raw)
    contents = raw.get("contentList") if type(raw) is dict else raw
    if type(contents) is dict:
        contents = contents.get("contents")
    location = f"{location}.contentList.contents"
    items = enumerate(_coerce_to_list(contents, location, warn))
    message.blocks = [
        parse_union_block(item, f"{location}[{index}]", warn, unwrap_structs=unwrap_structs) for index, item in items
    ]
    return message


def _coerce_to_list(raw: Json, location: str, warn: Warn) -> list[Json]:
    if type(raw) is list or raw is None:
        return raw or []
    warn(location, "This should be a list.")
    return [raw]


_parse_records = build_document_parser(matches_record, _parse_export)
FORMAT = Format("turnview", "Turnview export", matches_record, _parse_records, is_self_contained=True)
