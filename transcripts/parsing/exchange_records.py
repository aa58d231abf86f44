"""Builds the `Exchange` records of a transcript from the fragments that it was merged from."""

from collections.abc import Iterator
from copy import replace

from transcripts.content.exchanges import Exchange
from transcripts.content.types import Message
from transcripts.content.usage import merge_requests
from transcripts.parsing.exchanges import ParsedExchange


def build_exchanges(parsed: ParsedExchange, offset: int) -> list[Exchange]:
    """`offset` converts the index of a response message in `parsed.messages` to its index in the transcript."""
    first = parsed.sources[0].fragment
    if first.transcript.exchanges or first.is_export:
        return [_shift_exchange(exchange, offset) for exchange in first.transcript.exchanges]
    if first.side == "whole" and (parsed.is_self_contained or not (parsed.is_request or len(parsed.sources) > 1)):
        return list(_iter_responses(parsed.messages, offset, parsed.model))
    return [_build_exchange(parsed, offset)]


def _shift_exchange(exchange: Exchange, offset: int) -> Exchange:
    index = exchange.message_index
    return exchange if index is None or not offset else replace(exchange, message_index=index + offset)


def _iter_responses(messages: list[Message], offset: int, default_model: str | None) -> Iterator[Exchange]:
    """Yield an exchange without bodies for each response. Consecutive messages are one response until one ends it."""
    exchange = None
    for index, message in enumerate(messages):
        if message.role != "model" or (message.mark and not message.usage):
            exchange = None
            continue
        if exchange is None:
            yield (exchange := Exchange(offset + index))
        exchange.model, exchange.usage, exchange.error = message.model or default_model, message.usage, message.error
        if message.usage or message.finish_reason or message.error:
            exchange = None


def _build_exchange(parsed: ParsedExchange, offset: int) -> Exchange:
    first, last = parsed.sources[0].fragment, parsed.sources[-1].fragment
    has_request = parsed.is_request or first.side == "whole"
    start = len(parsed.request_messages) if has_request else 0
    response = [(index, item) for index, item in enumerate(parsed.messages[start:], start) if item.role == "model"]
    exchange = _merge_details([source.fragment.exchange for source in parsed.sources if source.fragment.exchange])
    exchange.message_index = offset + response[0][0] if response else None
    exchange.model = next((part.model for part in reversed(parsed.transcripts) if part.model), None)
    exchange.error = parsed.error
    exchange.usage = merge_requests(message.usage for _, message in response) or last.transcript.usage
    # A single record with both sides is a stored response, and not the request as it was sent.
    if has_request and (first is not last or first.side == "request") and type(first.body) is dict:
        exchange.request = first.body
    if last.side != "request":
        exchange.response = last.body
    return exchange


def _merge_details(details: list[Exchange]) -> Exchange:
    """Return the first value of each field."""
    if not details or details[0] is details[-1]:
        return replace(details[0]) if details else Exchange()
    values = ([getattr(item, name) for item in details] for name in Exchange.__struct_fields__)
    return Exchange(*(next((value for value in field if value is not None), None) for field in values))
