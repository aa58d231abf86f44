"""Gemini's generateContent API: requests, responses, streams and bare histories, in any mixture."""

from collections.abc import Iterator
from itertools import groupby

from transcripts.content.serialization.values import Warn
from transcripts.content.types import Block, Json, Message, Role, Thought, ToolBlock, Transcript
from transcripts.formats.base import Format, ParsedFragment, Record, RecordParser
from transcripts.formats.common.agent_logs import build_notice
from transcripts.formats.common.fields import as_list, expand_key_variants, get_field, join_location
from transcripts.formats.common.series import build_per_record_parser, build_shape_matcher, build_shape_parser
from transcripts.formats.google import streams
from transcripts.formats.google.parts import (
    has_only_function_results,
    is_content,
    is_part_list,
    parse_content,
    parse_contents,
    parse_parts,
)
from transcripts.formats.google.requests import is_request, parse_request
from transcripts.formats.google.responses import NAME, parse_response

_CANDIDATE_KEYS = expand_key_variants(
    "content", "finishReason", "groundingMetadata", "urlContextMetadata", "safetyRatings"
)


def _detect_shape(value: Json) -> str | None:
    if type(value) is not dict:
        return "parts" if is_part_list(value) else None
    if "parts" in value and is_content(value) and ("role" in value or len(value) == 1):
        return "content"
    if "contents" in value and is_request(value):
        return "request"
    return "response" if _is_response(value) else None


def _is_response(value: Json) -> bool:
    for candidate in as_list(value.get("candidates")):
        if type(candidate) is dict and not _CANDIDATE_KEYS.isdisjoint(candidate):
            return True
    # LangChain's messages have usage under the same name, beside their `content`.
    if get_field(value, "promptFeedback") is not None or (get_field(value, "usageMetadata") and "content" not in value):
        return True
    error = value.get("error")
    return type(get_field(error, "code")) is int and type(get_field(error, "status")) is str


def _parse_history(records: list[Record], warn: Warn) -> list[ParsedFragment]:
    return [ParsedFragment(Transcript(NAME, [_parse_message(record, warn) for record in records]))]


def _parse_message(record: Record, warn: Warn) -> Message:
    is_message = get_field(record.value, "role") or get_field(record.value, "parts")
    return parse_content(record.value, record.location, warn) if is_message else build_notice(record.value)


def _parse_part_list(record: Record, warn: Warn) -> ParsedFragment:
    """Parse Parts that have no Content, and so no role. As in the SDKs, text and media alone are the user's."""
    blocks = parse_parts(record.value, record.location, warn)
    role: Role = "model" if any(map(_is_model_block, blocks)) else "user"
    runs = groupby(blocks, lambda block: has_only_function_results([block]))
    messages = [Message("tool" if are_results else role, list(run)) for are_results, run in runs]
    return ParsedFragment(Transcript(NAME, messages))


def _is_model_block(block: Block) -> bool:
    if isinstance(block, Thought | ToolBlock):
        return not has_only_function_results([block])
    return bool(getattr(block, "signature", None))


def _parse_request_record(record: Record, warn: Warn) -> ParsedFragment:
    return ParsedFragment(parse_request(record.value, record.location, warn), "request")


def _parse_responses(records: list[Record], warn: Warn) -> Iterator[ParsedFragment]:
    return (fragment for chunks in streams.split_responses(records) for fragment in _parse_stream(chunks, warn))


def _parse_stream(chunks: list[Record], warn: Warn) -> Iterator[ParsedFragment]:
    location, is_streamed = chunks[0].location, len(chunks) > 1
    response = streams.accumulate_response([chunk.value for chunk in chunks]) if is_streamed else chunks[0].value
    # With automatic function calling, only this key holds the prompt and the calls that the SDK ran.
    key = "automaticFunctionCallingHistory"
    if history := parse_contents(get_field(response, key), join_location(location, key), warn):
        yield ParsedFragment(Transcript(NAME, history), "request", location=location)
    transcript = parse_response(response, location, warn)
    if is_streamed and transcript.status is None:
        transcript.status = "in_progress"
    yield ParsedFragment(transcript, "response", location=location)


_PARSERS: dict[str, RecordParser] = {
    "content": _parse_history,
    "parts": build_per_record_parser(_parse_part_list),
    "request": build_per_record_parser(_parse_request_record),
    "response": _parse_responses,
}

FORMAT = Format(
    NAME,
    "Gemini generateContent",
    build_shape_matcher(_detect_shape),
    build_shape_parser(_detect_shape, _PARSERS, history_shapes={"content"}),
)
