"""Parses and serializes the `exchanges` of the `content` export, in which repeated history is written once."""

from collections.abc import Iterable, Iterator

from transcripts.content.exchanges import Exchange
from transcripts.content.nesting import MAX_DEPTH, is_too_deep
from transcripts.content.patches import PatchError, apply_patch, compute_patch
from transcripts.content.serialization.headers import parse_usage, serialize_usage
from transcripts.content.serialization.values import Warn, ignore_warning
from transcripts.content.timestamps import parse_time
from transcripts.content.types import Json, JsonObject

_MAX_DURATION_MS = 1e11  # over three years


def serialize_exchanges(exchanges: Iterable[Exchange]) -> Iterator[JsonObject]:
    """Yield each exchange. Every request after the first is a `requestPatch` against the request before it."""
    previous_request = None
    for exchange in exchanges:
        serialized = serialize_exchange_header(exchange)
        if exchange.request is not None:
            if previous_request is None:
                serialized["request"] = exchange.request
            else:
                serialized["requestPatch"] = compute_patch(previous_request, exchange.request, keep_key_order=True)
            previous_request = exchange.request
        yield serialized if exchange.response is None else serialized | {"response": exchange.response}


def serialize_exchange_header(exchange: Exchange) -> JsonObject:
    """Return the fields of `exchange` without its bodies."""
    fields = {
        "messageIndex": exchange.message_index,
        "url": exchange.url,
        "model": exchange.model,
        "statusCode": exchange.status_code,
        "error": exchange.error,
        "startedAt": exchange.started_at and exchange.started_at.isoformat(),
        "durationMs": exchange.duration_ms,
        "firstTokenMs": exchange.first_token_ms,
        "usage": exchange.usage and serialize_usage(exchange.usage),
    }
    return {key: value for key, value in fields.items() if value is not None}


def parse_exchanges(items: Iterable[Json], warn: Warn = ignore_warning) -> list[Exchange]:
    """Reverse `serialize_exchanges`. A request whose patch does not apply is left out, with a warning."""
    exchanges, previous_request = [], None
    for index, raw in enumerate(items):
        if type(raw) is not dict:
            warn(f"exchanges[{index}]", "This should be an object.")
            continue
        exchange = parse_exchange_header(raw)
        exchange.request, exchange.response = raw.get("request"), raw.get("response")
        if "requestPatch" in raw:
            previous_request = exchange.request = _patch_request(previous_request, raw["requestPatch"])
            if exchange.request is None:
                warn(f"exchanges[{index}].requestPatch", "The patch does not apply, so the request is left out.")
        elif exchange.request is not None:
            previous_request = exchange.request
        exchanges.append(exchange)
    return exchanges


def parse_exchange_header(raw: JsonObject) -> Exchange:
    strings = {key: value for key, value in raw.items() if type(value) is str}
    message_index = raw.get("messageIndex")
    return Exchange(
        message_index=message_index if type(message_index) is int and message_index >= 0 else None,
        url=strings.get("url"),
        model=strings.get("model"),
        status_code=parse_status_code(raw.get("statusCode")),
        error=strings.get("error"),
        started_at=parse_time(raw.get("startedAt")),
        duration_ms=parse_duration(raw.get("durationMs")),
        first_token_ms=parse_duration(raw.get("firstTokenMs")),
        usage=parse_usage(raw["usage"]) if type(raw.get("usage")) is dict else None,
    )


def parse_status_code(value: Json) -> int | None:
    return value if type(value) is int and 100 <= value <= 599 else None


def parse_duration(value: Json) -> float | None:
    return value if type(value) in (int, float) and 0 <= value < _MAX_DURATION_MS else None


def _patch_request(previous_request: Json, patch: Json) -> Json:
    try:
        request = apply_patch(previous_request, patch)
    except PatchError:
        return None
    # Successive patches could otherwise build a value deeper than any file may contain.
    deep_operations = (
        item for item in patch if is_too_deep(item.get("value"), limit=MAX_DEPTH - item["path"].count("/"))
    )
    return None if any(deep_operations) else request
