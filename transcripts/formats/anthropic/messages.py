"""Anthropic's Messages API: requests, responses and streams."""

from collections.abc import Iterable, Iterator
from functools import partial

from transcripts.content.serialization.values import Warn
from transcripts.content.types import Json, Message, Transcript
from transcripts.formats.anthropic import stream
from transcripts.formats.anthropic.blocks import PART_PARSERS
from transcripts.formats.anthropic.stop_reasons import STATUSES, get_stop_error
from transcripts.formats.anthropic.usage import parse_usage
from transcripts.formats.base import Format, ParsedFragment, Record, RecordParser
from transcripts.formats.common.api_bodies import (
    detect_messages_format,
    get_body_ids,
    parse_error_body,
    parse_request_body,
)
from transcripts.formats.common.errors import format_api_error
from transcripts.formats.common.fields import as_string, get_unknown_fields
from transcripts.formats.common.message_lists import (
    detect_dialect,
    is_message,
    parse_assistant_blocks,
    parse_bare_messages,
)
from transcripts.formats.common.series import (
    build_per_record_parser,
    build_shape_matcher,
    build_shape_parser,
    split_into_streams,
)
from transcripts.formats.common.typed_parts import get_type_name, infer_response_status

NAME = "anthropic"

_RESPONSE_KEYS = frozenset({"id", "type", "role", "model", "content", "stop_reason", "usage", "error"})


def _detect_shape(raw: Json) -> str | None:
    if type(raw) is list:
        return "blocks" if detect_dialect([{"content": raw}]) == NAME and all(map(_is_block, raw)) else None
    if stream.is_event(raw):
        return "stream"
    if get_type_name(raw) == "error" and type(raw.get("error")) is dict:
        return "error"
    if _is_response(raw) or is_message(raw):
        return "message"
    return "request" if detect_messages_format(raw) == NAME else None


def _is_block(raw: Json) -> bool:
    if get_type_name(raw) in ("image", "document"):  # Gemini's blocks have the same types, but no `source`
        return "source" in raw
    if get_type_name(raw) == "compaction":  # OpenAI's item has no `content`
        return "content" in raw
    return get_type_name(raw) in PART_PARSERS or get_type_name(raw).endswith("_tool_result")


def _is_response(raw: Json) -> bool:
    return type(raw) is dict and "stop_reason" in raw and raw.get("role") == "assistant"


def _parse_blocks(record: Record, warn: Warn) -> ParsedFragment:
    """Parse a response's `content` list that was saved without the response."""
    blocks = parse_assistant_blocks({"content": record.value}, record.location, warn)
    return ParsedFragment(Transcript(NAME, [Message("model", blocks)]))


def _parse_messages(records: list[Record], warn: Warn) -> Iterable[ParsedFragment]:
    """Parse `records` as separate responses, or as one history if any of them is a bare message."""
    if all(_is_response(record.value) for record in records):
        return build_per_record_parser(_parse_response)(records, warn)
    return parse_bare_messages(NAME, records, warn)


def _parse_streams(records: list[Record], warn: Warn) -> Iterator[ParsedFragment]:
    without_pings = (record for record in records if record.value["type"] != "ping")
    for events in split_into_streams(without_pings, stream.is_stream_boundary):
        body = stream.accumulate_deltas([event.value for event in events])
        yield _parse_response(Record(body, events[0].location), warn)


def _parse_response(record: Record, warn: Warn) -> ParsedFragment:
    body, location = record.value, record.location
    model, reason = as_string(body.get("model")), as_string(body.get("stop_reason"))
    blocks, error = parse_assistant_blocks(body, location, warn), format_api_error(body.get("error"))
    usage, stop_error = parse_usage(body.get("usage")), get_stop_error(body)
    status = (STATUSES.get(reason) or infer_response_status(blocks)) if reason else "in_progress"
    transcript = Transcript(
        NAME,
        [Message("model", blocks, model=model, usage=usage, finish_reason=reason, error=stop_error)],
        model=model,
        status="failed" if error or stop_error else status,
        error=error or stop_error,
        ids=get_body_ids(body),
        metadata=get_unknown_fields(body, _RESPONSE_KEYS) or {},
    )
    return ParsedFragment(transcript, "response", location=location)


_SHAPE_PARSERS: dict[str, RecordParser] = {
    "blocks": build_per_record_parser(_parse_blocks),
    "message": _parse_messages,
    "request": build_per_record_parser(partial(parse_request_body, NAME, "messages")),
    "stream": _parse_streams,
    "error": build_per_record_parser(partial(parse_error_body, NAME)),
}

FORMAT = Format(
    NAME, "Anthropic Messages", build_shape_matcher(_detect_shape), build_shape_parser(_detect_shape, _SHAPE_PARSERS)
)
