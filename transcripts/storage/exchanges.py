"""Encodes exchanges as rows. A request is a compressed patch to the one before, so repeated history is stored once."""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterator
from compression import zstd
from copy import replace
from itertools import accumulate

from transcripts.content import types as content
from transcripts.content.exchanges import Exchange
from transcripts.content.log_parts import Offsets
from transcripts.content.patches import apply_patch, compute_patch
from transcripts.content.serialization.exchanges import parse_exchange_header, serialize_exchange_header
from transcripts.content.types import Json
from transcripts.models import Exchange as ExchangeRow
from transcripts.models import Transcript
from transcripts.storage import bulk
from transcripts.storage.bodies import encode_json
from transcripts.storage.bulk import Row
from transcripts.storage.keys import ROWS_PER_TRANSCRIPT, get_row_number

# A request is stored whole once the patches since the last whole one outweigh it by this factor. Reading any request
# then costs a small multiple of its size, and the whole ones add a bounded fraction to the patches.
_MAX_PATCH_RATIO = 4
_MIN_PATCH_BUDGET = 2**16  # characters


def shift_exchange(exchange: Exchange, offsets: Offsets) -> Exchange:
    index = exchange.message_index
    return (
        replace(exchange, message_index=offsets.message + index) if offsets.message and index is not None else exchange
    )


def iter_exchange_rows(transcript: content.Transcript, offsets: Offsets) -> Iterator[Row]:
    starts = list(accumulate((len(message.blocks) for message in transcript.messages), initial=offsets.block))[:-1]
    encoder = _RequestEncoder()
    for number, exchange in enumerate(transcript.exchanges, offsets.exchange):
        index = exchange.message_index
        request = "" if exchange.request is None else encoder.encode_request(exchange.request, number)
        yield {
            "id": number,
            "position": starts[index] if index is not None and index < len(starts) else None,
            "details": encode_json(serialize_exchange_header(shift_exchange(exchange, offsets))),
            "base_number": encoder.base_number,
            "request": request,
            "response": "" if exchange.response is None else _compress_text(encode_json(exchange.response)),
        }


def iter_headers(transcript: Transcript) -> Iterator[Exchange]:
    """Yield the exchanges of `transcript` without their bodies."""
    rows = ExchangeRow.objects.for_transcript(transcript).values_list("details", flat=True)
    return (parse_exchange_header(json.loads(details)) for details in rows)


def iter_exchanges(transcript: Transcript, start: int = 0, stop: int = ROWS_PER_TRANSCRIPT) -> Iterator[Exchange]:
    """Yield the exchanges from index `start` up to `stop`, with their bodies."""
    request = _load_request_before(transcript, start) if start else None
    keys = transcript.get_row_key(start), transcript.get_row_key(stop) - 1
    rows = bulk.iter_rows(ExchangeRow, ["details", "base_number", "request", "response"], *keys)
    for key, details, base_number, encoded_request, encoded_response in rows:
        exchange = parse_exchange_header(json.loads(details))
        if encoded_request:
            value = _decode_body(encoded_request)
            request = exchange.request = value if base_number == get_row_number(key) else apply_patch(request, value)
        exchange.response = _decode_body(encoded_response) if encoded_response else None
        yield exchange


def _load_request_before(transcript: Transcript, index: int) -> Json:
    """Return the request that the patches from `index` onwards apply to, or None if they need none."""
    rows = ExchangeRow.objects.for_transcript
    base_number = rows(transcript, index, index + 1).values_list("base_number", flat=True).first()
    if base_number is None or base_number == index:
        return None
    encoded = rows(transcript, base_number, index).exclude(request="").values_list("request", flat=True)
    request, *patches = map(_decode_body, encoded)
    return apply_patch(request, [operation for patch in patches for operation in patch])


class _RequestEncoder:
    def __init__(self) -> None:
        self.base_number: int | None = None
        self.previous_request: Json = None
        self.remaining_length = 0

    def encode_request(self, request: Json, number: int) -> str:
        previous_request, self.previous_request = self.previous_request, request
        if previous_request is not None:
            text = encode_json(compute_patch(previous_request, request, keep_key_order=True))
            self.remaining_length -= len(text)
            if self.remaining_length > 0:
                return _compress_text(text)
        text = encode_json(request)
        self.base_number, self.remaining_length = number, max(_MAX_PATCH_RATIO * len(text), _MIN_PATCH_BUDGET)
        return _compress_text(text)


def _compress_text(text: str) -> str:
    """Return Base64, because a backup holds each column as JSON."""
    return b64encode(zstd.compress(text.encode(), level=1)).decode()


def _decode_body(encoded: str) -> Json:
    return json.loads(zstd.decompress(b64decode(encoded)))
