"""Converts the bytes of a proxied request and response to a line of the exchange log."""

import json
import logging
import re
import time
import zlib
from collections.abc import Mapping
from compression import zstd
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import msgspec

from transcripts.content.exchanges import Exchange
from transcripts.content.types import Json, JsonObject, Transcript
from transcripts.redaction.masking import MASK, mask_credentials

DECODABLE_ENCODINGS = ("gzip", "deflate", "zstd", "identity")
_CREDENTIAL_NAME = re.compile(r"authorization|api.?key|subscription.key|^key$|token$|secret", re.IGNORECASE)
_MIN_CREDENTIAL_LENGTH = 12  # shorter values are placeholders such as "ollama", which ordinary text also contains
_FINAL_EVENT = re.compile(
    r'^data: ?\[DONE\]|"(?:event_)?type": ?"(?:message_stop|response\.(?:completed|failed|incomplete)'
    r'|interaction\.completed?)"|"finishReason"',
    re.MULTILINE,
)
_PENDING_STATUSES = ("queued", "in_progress")

logger = logging.getLogger(__name__)


@dataclass
class CapturedExchange:
    url: str
    request_headers: Mapping[str, str]
    retrieved_id: str | None = None  # set if the request polls for a result instead of creating one
    request_body: bytes = b""
    response_headers: Mapping[str, str] = field(default_factory=dict)
    response_chunks: list[bytes] = field(default_factory=list)
    status_code: int | None = None
    error: str | None = None
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    start_time: float = field(default_factory=time.monotonic)
    first_chunk_ms: float | None = None
    duration_ms: float | None = None

    def add_chunk(self, chunk: bytes) -> None:
        if not self.response_chunks:
            self.first_chunk_ms = self.get_elapsed_ms()
        self.response_chunks.append(chunk)

    def get_elapsed_ms(self) -> float:
        return round((time.monotonic() - self.start_time) * 1000, 1)


class ExchangeLog:
    """Encodes and writes in a thread, in order of completion. A failure is logged and never raised."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("ab", buffering=0)
        self._executor = ThreadPoolExecutor(max_workers=1)
        self._pending_records: dict[str, JsonObject] = {}  # background calls, by id, whose result is not yet retrieved

    def append(self, exchange: CapturedExchange) -> None:
        exchange.duration_ms = exchange.get_elapsed_ms()
        self._executor.submit(self._process_exchange, exchange)

    def close(self) -> None:
        self._executor.shutdown()
        for record in self._pending_records.values():
            with suppress(OSError):
                self._write_line(_encode_json(record))
        self._file.close()

    def _process_exchange(self, exchange: CapturedExchange) -> None:
        try:
            line = _mask_values(_encode_json(record := _build_record(exchange)), _list_credentials(exchange))
            if exchange.retrieved_id:
                self._complete_background_call(exchange.retrieved_id, _decode_json(line.decode()))
            elif pending_id := _get_pending_id(record):
                self._pending_records[pending_id] = _decode_json(line.decode())
            else:
                self._write_line(line)
        except Exception as error:
            logger.warning("A model call was forwarded but not recorded: %s", error)

    def _complete_background_call(self, retrieved_id: str, retrieval: JsonObject) -> None:
        """Log a background call as one exchange: its request, with the final result as the response."""
        is_final = retrieval["status_code"] == 200 and "error" not in retrieval and not _get_pending_id(retrieval)
        if is_final and (record := self._pending_records.pop(retrieved_id, None)):
            elapsed = datetime.now(UTC) - datetime.fromisoformat(record["started_at"])
            result = {"response": retrieval.get("response"), "duration_ms": round(elapsed.total_seconds() * 1000, 1)}
            self._write_line(_encode_json(record | result))

    def _write_line(self, line: bytes) -> None:
        size, remaining = self._file.seek(0, 2), memoryview(line + b"\n")
        try:
            while remaining:
                remaining = remaining[self._file.write(remaining) :]
        except OSError:
            self._file.truncate(size)  # a partial line would corrupt the next one
            raise


def _build_record(captured: CapturedExchange) -> JsonObject:
    response = _decode_body(b"".join(captured.response_chunks), captured.response_headers)
    request = _decode_body(captured.request_body, captured.request_headers)
    exchange = Exchange(url=captured.url, request=request, response=response, error=captured.error)
    mask_credentials(Transcript(format="", exchanges=[exchange]))
    is_stream = "text/event-stream" in captured.response_headers.get("Content-Type", "")
    record = {
        "url": exchange.url,
        "started_at": captured.started_at.isoformat(),
        "duration_ms": captured.duration_ms,
        "first_token_ms": captured.first_chunk_ms if is_stream else None,
        "error": exchange.error if exchange.error and not _is_complete(response) else None,
        "request": exchange.request,
        "response": exchange.response,
    }
    return {"status_code": captured.status_code} | {key: value for key, value in record.items() if value is not None}


def _is_complete(response: Json) -> bool:
    """SDKs disconnect at a stream's final event, which can precede the end of the HTTP response."""
    if type(response) is not str:
        return response is not None
    text = response.replace("\r\n", "\n")
    return text.endswith("\n\n") and bool(_FINAL_EVENT.search(text.rstrip().rpartition("\n\n")[2]))


def _get_pending_id(record: JsonObject) -> str | None:
    response = record.get("response")
    is_pending = type(response) is dict and response.get("status") in _PENDING_STATUSES
    return str(response["id"]) if is_pending and response and "id" in response else None


def _decode_body(body: bytes, headers: Mapping[str, str]) -> Json:
    """Return the JSON value of `body`, else its text. Compressed data may be truncated."""
    match headers.get("Content-Encoding", "identity").lower() if body else "identity":
        case "gzip" | "deflate":
            body = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body)
        case "zstd":
            body = _decompress_zstd(body)
        case "identity":
            pass
        case encoding:
            raise ValueError(f"Content-Encoding {encoding!r} is not supported")
    return _decode_json(body.decode(errors="replace")) if body else None


def _decompress_zstd(data: bytes) -> bytes:
    frames = []
    while data:
        decompressor = zstd.ZstdDecompressor()
        frames.append(decompressor.decompress(data))
        data = decompressor.unused_data
    return b"".join(frames)


def _decode_json(text: str) -> Json:
    with suppress(ValueError):
        return msgspec.json.decode(text)
    with suppress(ValueError):
        return json.loads(text)  # slower, but accepts lone surrogates and NaN
    return text


def _encode_json(record: JsonObject) -> bytes:
    try:
        return msgspec.json.encode(record)
    except UnicodeEncodeError:
        return json.dumps(record).encode()


def _list_credentials(exchange: CapturedExchange) -> set[str]:
    fields = [*exchange.request_headers.items(), *parse_qsl(urlsplit(exchange.url).query)]
    values = {value.rpartition(" ")[2] for name, value in fields if _CREDENTIAL_NAME.search(name)}
    return {value for value in values if len(value) >= _MIN_CREDENTIAL_LENGTH}


def _mask_values(line: bytes, values: set[str]) -> bytes:
    """Mask the request's own credentials wherever they recur, as in an error that quotes the API key."""
    for value in values:
        line = line.replace(json.dumps(value)[1:-1].encode(), MASK.encode())
    return line
