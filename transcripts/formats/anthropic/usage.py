"""Anthropic's token counts."""

from transcripts.content.types import Json, JsonObject
from transcripts.content.usage import Usage, merge_requests
from transcripts.formats.common.fields import as_count, as_object, as_objects, as_string
from transcripts.formats.common.typed_parts import get_type_name

_TOKEN_KEYS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens")
_SAMPLING_ITERATIONS = ("message", "fallback_message")  # the top-level counts omit every other type


def parse_usage(raw: Json) -> Usage | None:
    """Return the usage of every iteration of a response: compactions and advisors are billed beside the answer."""
    if type(raw) is not dict:
        return None
    iterations = as_objects(raw.get("iterations"))
    requests = _parse_sampling_requests(raw, [i for i in iterations if get_type_name(i) in _SAMPLING_ITERATIONS])
    _split_thinking(requests, _get_nested_count(raw, "output_tokens_details", "thinking_tokens"))
    requests[-1].itemize_units({"web_search": _get_nested_count(raw, "server_tool_use", "web_search_requests")})
    for request in requests:
        request.set_price_context(
            speed=raw.get("speed"), inference_geo="us" if raw.get("inference_geo") == "us" else None
        )
    side_requests = [_parse_request(i) for i in iterations if get_type_name(i) not in _SAMPLING_ITERATIONS]
    usage = merge_requests([*side_requests, *requests])
    return usage.set_price_context(processing="batch") if usage and raw.get("service_tier") == "batch" else usage


def _parse_sampling_requests(raw: JsonObject, iterations: list[JsonObject]) -> list[Usage]:
    """Return one `Usage` per iteration, or the top-level counts if `iterations` do not account for all of them."""
    total = _parse_request(raw)
    if len(iterations) < 2:
        return [total]
    requests = list(map(_parse_request, iterations))
    if iterations[-1]["type"] == "fallback_message":
        for request in requests[:-1]:
            if not request.output:  # declined before any output: billed only in some policy categories
                request.charges = [{"units": {"declined_request": 1}}]
    return requests if sum(request.total for request in requests) >= total.total else [total]


def _parse_request(raw: JsonObject) -> Usage:
    """Anthropic counts cache reads and writes outside the input."""
    uncached, cached, written, output = (as_count(raw.get(key)) or 0 for key in _TOKEN_KEYS)
    usage = Usage(uncached + cached + written, output, cached=cached, cache_written=written)
    usage.itemize_units({"cache_write_1h": _get_nested_count(raw, "cache_creation", "ephemeral_1h_input_tokens")})
    if model := as_string(raw.get("model")):
        usage.charges = usage.get_charges()
        usage.charges[0]["model"] = model
    return usage


def _split_thinking(requests: list[Usage], thinking_tokens: int) -> None:
    """Move `thinking_tokens` out of the output that includes them. Both have the same price."""
    for request in requests:
        request.thought = min(thinking_tokens, request.output)
        request.output -= request.thought
        thinking_tokens -= request.thought


def _get_nested_count(raw: JsonObject, key: str, nested_key: str) -> int:
    return (key in raw and as_count(as_object(raw[key]).get(nested_key))) or 0
