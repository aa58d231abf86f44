"""The message history of a pydantic-ai agent, from `all_messages_json` or `new_messages_json`."""

from collections.abc import Iterator
from datetime import timedelta

import msgspec

from transcripts.content.exchanges import Exchange
from transcripts.content.serialization.values import Warn
from transcripts.content.timestamps import parse_time
from transcripts.content.types import Json, JsonObject, Message, Text, Transcript
from transcripts.content.usage import Usage
from transcripts.formats.base import Record
from transcripts.formats.common.fields import as_count, as_object, as_objects, as_string
from transcripts.formats.common.token_counts import build_usage
from transcripts.formats.frameworks.histories import History, build_history_format, report_unparsed_entry
from transcripts.formats.frameworks.pydantic_ai_parts import parse_request_part, parse_response_part

_RESPONSE_KEYS = frozenset(
    {"kind", "parts", "usage", "model_name", "timestamp", "request_timestamp", "duration", "finish_reason"}
    | {"provider_url", "conversation_id", "failed_attempts"}
)
_REASON_BY_STATE: dict[str | None, str] = {"interrupted": "cancelled", "incomplete": "incomplete"}


def _is_message(raw: Json) -> bool:
    return type(raw) is dict and raw.get("kind") in ("request", "response") and type(raw.get("parts")) is list


def _matches_history(entries: list[Json]) -> bool:
    return any(map(_is_message, entries[:2]))


def _join_runs(histories: Iterator[History]) -> list[History]:
    """Append each history that starts with a new run to the latest history with its `conversation_id`."""
    joined: list[History] = []
    latest: dict[str | None, tuple[Json, list[Record], set[str | None]]] = {}
    for location, metadata, entries in histories:
        id = as_string(as_object(entries[0].value).get("conversation_id"))
        run_ids = [as_string(as_object(entry.value).get("run_id")) for entry in entries]
        earlier_metadata, earlier_entries, earlier_run_ids = latest.get(id) or (None, [], set())
        if id and run_ids[0] and metadata == earlier_metadata and earlier_run_ids.isdisjoint(run_ids):
            earlier_entries += entries
            earlier_run_ids.update(run_ids)
        else:
            joined.append((location, metadata, entries))
            latest[id] = metadata, entries, set(run_ids)
    return joined


def _parse_history(transcript: Transcript, entries: list[Record], warn: Warn) -> None:
    instructions = None
    for entry in entries:
        raw = entry.value
        if not _is_message(raw):
            transcript.messages.append(report_unparsed_entry(transcript, entry, warn))
        elif raw["kind"] == "response":
            _add_response(transcript, raw, entry.location, warn)
        else:
            if (text := as_string(raw.get("instructions"))) and text != instructions:  # every request repeats them
                transcript.messages.append(Message("system", [Text(instructions := text)]))
            for index, part in enumerate(raw["parts"]):
                transcript.messages.append(parse_request_part(part, f"{entry.location}.parts[{index}]", warn))
    first = as_object(entries[0].value)
    if id := as_string(first.get("conversation_id") or first.get("run_id")):
        transcript.ids = [id]


def _add_response(transcript: Transcript, raw: JsonObject, location: str, warn: Warn) -> None:
    message = Message(
        "model",
        [parse_response_part(part, f"{location}.parts[{index}]", warn) for index, part in enumerate(raw["parts"])],
        time=parse_time(raw.get("timestamp")),
        model=as_string(raw.get("model_name")),
        usage=_parse_usage(raw.get("usage")),
        finish_reason=_REASON_BY_STATE.get(as_string(raw.get("state"))) or as_string(raw.get("finish_reason")),
        extra={key: value for key, value in raw.items() if value and key not in _RESPONSE_KEYS} or None,
    )
    for attempt in as_objects(raw.get("failed_attempts")):
        _add_failed_attempt(transcript, attempt)
    _add_exchange(transcript, message, raw, raw.get("request_timestamp"))


def _add_failed_attempt(transcript: Transcript, raw: JsonObject) -> None:
    """Add a request that was retried, or that a fallback model answered instead."""
    error = as_string(raw.get("error")) or f"The attempt's outcome was {raw.get('outcome')}."
    model, usage = as_string(raw.get("model_name")), _parse_usage(raw.get("usage"))
    message = Message("model", model=model, usage=usage, error=error, mark="superseded")
    _add_exchange(transcript, message, raw, raw.get("timestamp"))


def _add_exchange(transcript: Transcript, message: Message, raw: JsonObject, started_at: Json) -> None:
    exchange = Exchange(len(transcript.messages), as_string(raw.get("provider_url")), message.model)
    exchange.started_at, exchange.duration_ms = parse_time(started_at), _parse_duration_ms(raw.get("duration"))
    exchange.usage, exchange.error = message.usage, message.error
    transcript.exchanges.append(exchange)
    transcript.messages.append(message)


def _parse_duration_ms(value: Json) -> float | None:
    """Parse an ISO 8601 duration or a number of seconds."""
    try:
        duration = value and msgspec.convert(value, timedelta, strict=False)
    except ValueError, OverflowError:
        return None
    return duration / timedelta(milliseconds=1) if duration and duration.days >= 0 else None


def _parse_usage(value: Json) -> Usage | None:
    raw = as_object(value)
    details = as_object(raw.get("details"))
    usage = build_usage(
        raw.get("input_tokens", raw.get("request_tokens")),
        raw.get("output_tokens", raw.get("response_tokens")),
        thought=raw.get("output_reasoning_tokens") or details.get("reasoning_tokens") or details.get("thoughts_tokens"),
        cached=raw.get("cache_read_tokens") or details.get("cached_tokens") or details.get("cache_read_input_tokens"),
        written=raw.get("cache_write_tokens") or details.get("cache_creation_input_tokens"),
        total=raw.get("total_tokens"),
    )
    if usage and (raw.get("cache_write_1h_tokens") or raw.get("input_audio_tokens") or raw.get("output_audio_tokens")):
        usage.itemize_units(_count_priced_units(raw))
    return usage


def _count_priced_units(raw: JsonObject) -> dict[str, int]:
    written_1h, audio, cached_audio, output_audio = (
        as_count(raw.get(f"{name}_tokens")) or 0
        for name in ("cache_write_1h", "input_audio", "cache_audio_read", "output_audio")
    )
    return {
        "cache_write_1h": written_1h,
        "input_audio": max(audio - cached_audio, 0),
        "cache_read_audio": cached_audio,
        "output_audio": output_audio,
    }


FORMAT = build_history_format("pydantic-ai", "pydantic-ai", _matches_history, _parse_history, join_histories=_join_runs)
