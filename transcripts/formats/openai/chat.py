"""OpenAI's Chat Completions: requests, responses and streams, and bare message lists in any vendor's dialect."""

from collections.abc import Iterator
from functools import partial

from transcripts.content.serialization.values import Warn
from transcripts.content.timestamps import parse_time
from transcripts.content.types import Json, JsonObject, Message, Transcript
from transcripts.formats.base import Format, ParsedFragment, Record, RecordParser
from transcripts.formats.common.api_bodies import (
    detect_messages_format,
    get_body_ids,
    parse_error_body,
    parse_request_body,
)
from transcripts.formats.common.errors import format_api_error
from transcripts.formats.common.fields import (
    as_object,
    as_objects,
    as_string,
    get_unknown_fields,
    join_location,
)
from transcripts.formats.common.message_lists import is_message, parse_assistant_blocks, parse_bare_messages
from transcripts.formats.common.series import (
    build_per_record_parser,
    build_shape_matcher,
    build_shape_parser,
    split_into_streams,
)
from transcripts.formats.common.typed_parts import get_type_name, infer_response_status
from transcripts.formats.openai import chat_fields, chat_stream, ollama
from transcripts.formats.openai.items import is_item
from transcripts.formats.openai.parts import parse_usage

NAME = "openai-chat"

_RESPONSE_KEYS = frozenset({"id", "object", "created", "model", "choices", "usage", "error"})
_MESSAGE_KEYS = chat_fields.KEYS | {"role", "content"}
_STATUSES = {"length": "incomplete", "content_filter": "failed", "error": "failed"}


def _detect_shape(raw: Json) -> str | None:
    if type(raw) is not dict:
        return None
    if is_item(raw) or (is_message(raw) and "stop_reason" not in raw):
        return "history"
    if "done" in raw and ollama.is_chunk(raw):
        return "ollama"
    choices = as_objects(raw.get("choices"))
    if raw.get("object") == "chat.completion" or any("message" in choice for choice in choices):
        return "stream" if any("delta" in choice and "message" not in choice for choice in choices) else "response"
    if raw.get("object") == "chat.completion.chunk" or any("delta" in choice for choice in choices):
        return "stream"
    if raw.get("choices") == []:  # only usage, or Azure's prompt filter results
        return "stream"
    if detect_messages_format(raw) in (NAME, "openai-responses"):
        return "request"
    return "error" if raw.keys() == {"error"} and get_type_name(raw["error"]) else None


def _parse_request(record: Record, warn: Warn) -> ParsedFragment:
    return parse_request_body(detect_messages_format(record.value) or NAME, "messages", record, warn)


def _parse_streams(records: list[Record], warn: Warn) -> Iterator[ParsedFragment]:
    for chunks in chat_stream.split_responses(records):
        body = chat_stream.accumulate_deltas([chunk.value for chunk in chunks])
        fragment = _parse_response(Record(body, chunks[0].location), warn)
        transcript = fragment.transcript
        if not transcript.error and not any(message.finish_reason for message in transcript.messages):
            transcript.status = "in_progress"
        yield fragment


def _parse_ollama_streams(records: list[Record], warn: Warn) -> Iterator[ParsedFragment]:
    valid_records = []
    for record in records:
        if ollama.is_chunk(as_object(record.value)) or as_object(record.value).get("error"):
            valid_records.append(record)
        else:
            warn(record.location, "The record is not a chunk of an Ollama response, and was skipped.")
    for chunks in split_into_streams(valid_records, lambda previous, _: ollama.is_last_chunk(previous)):
        values = [chunk.value for chunk in chunks]
        fragment = _parse_response(Record(ollama.build_chat_response(values), chunks[0].location), warn)
        if not ollama.is_last_chunk(values[-1]):
            fragment.transcript.status = "in_progress"
        yield fragment


def _parse_response(record: Record, warn: Warn) -> ParsedFragment:
    body, location = record.value, record.location
    model, time, usage = as_string(body.get("model")), parse_time(body.get("created")), parse_usage(body.get("usage"))
    if usage:
        usage.set_price_context(service_tier=body.get("service_tier"))
    transcript = Transcript(NAME, model=model, error=format_api_error(body.get("error")), ids=get_body_ids(body))
    transcript.metadata = get_unknown_fields(body, _RESPONSE_KEYS) or {}
    for index, choice in enumerate(as_objects(body.get("choices"))):
        message = _parse_choice(choice, join_location(location, "choices", index, "message"), warn)
        message.model, message.time = model, time
        if index:
            message.mark = "alternative"
        else:
            message.usage = usage
            transcript.status = _STATUSES.get(message.finish_reason or "") or infer_response_status(message.blocks)
        transcript.messages.append(message)
    if not transcript.messages:
        transcript.usage = usage
    if transcript.error:
        transcript.status = "failed"
    return ParsedFragment(transcript, "response", location=location)


def _parse_choice(choice: JsonObject, location: str, warn: Warn) -> Message:
    raw = as_object(choice.get("message"))
    return Message(
        "model",
        parse_assistant_blocks(raw, location, warn),
        finish_reason=as_string(choice.get("finish_reason")),
        extra=get_unknown_fields(choice | raw, _MESSAGE_KEYS | {"index", "message", "finish_reason"}),
    )


_SHAPE_PARSERS: dict[str, RecordParser] = {
    "history": partial(parse_bare_messages, NAME),
    "request": build_per_record_parser(_parse_request),
    "response": build_per_record_parser(_parse_response),
    "stream": _parse_streams,
    "ollama": _parse_ollama_streams,
    "error": build_per_record_parser(partial(parse_error_body, NAME)),
}

FORMAT = Format(
    NAME,
    "OpenAI Chat Completions",
    build_shape_matcher(_detect_shape),
    build_shape_parser(_detect_shape, _SHAPE_PARSERS, history_shapes={"history", "ollama"}),
)
