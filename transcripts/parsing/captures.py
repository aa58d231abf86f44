"""Converts HAR files and VCR cassettes to the records of an exchange log. Their headers are left out."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from transcripts.content.serialization.values import Warn, decode_base64
from transcripts.content.types import Json, JsonObject
from transcripts.formats.base import Record
from transcripts.formats.common.fields import as_list, as_object, as_string, join_location
from transcripts.parsing.files import LimitExceededError, UnreadableFileError

type Decompressor = Callable[[bytes], bytes]  # returns data that is not compressed unchanged

_HEX = re.compile(r"(?:[0-9a-f]{2})++")


def unwrap_captures(records: list[Record], decompress: Decompressor, warn: Warn) -> list[Record]:
    """Return the exchanges of a capture, or `records` unchanged if they are not one."""
    if len(records) != 1 or type(document := records[0].value) is not dict:
        return records
    converter = _CaptureConverter(decompress, warn)
    if entries := _get_entries(as_object(document.get("log")).get("entries"), "url"):
        return list(converter.convert_entries(entries, "log.entries", converter.convert_har_entry))
    if document.keys() == {"requests", "responses"}:  # as langchain-tests saves a cassette
        pairs = zip(as_list(document["requests"]), as_list(document["responses"]), strict=False)
        document = {"interactions": [{"request": request, "response": response} for request, response in pairs]}
    for key in ("interactions", "http_interactions"):
        if entries := _get_entries(document.get(key), "uri") or _get_entries(document.get(key), "url"):
            return list(converter.convert_entries(entries, key, converter.convert_vcr_interaction))
    return records


def _get_entries(value: Json, url_key: str) -> list[Json]:
    return value if any(url_key in as_object(as_object(entry).get("request")) for entry in as_list(value)) else []


class _CaptureConverter:
    def __init__(self, decompress: Decompressor, warn: Warn) -> None:
        self.decompress, self.warn = decompress, warn
        self.is_undecodable = False

    def convert_entries(
        self, entries: list[Json], key: str, convert: Callable[[JsonObject], JsonObject]
    ) -> Iterator[Record]:
        for index, entry in enumerate(entries):
            self.is_undecodable, location = False, join_location(key, index)
            exchange = convert(as_object(entry))
            if self.is_undecodable and exchange["request"] and not exchange["response"]:
                message = "The response is binary, or compressed by a method other than gzip, deflate, Brotli or zstd."
                self.warn(location, f"{message} It is left out. Record with the response decoded.")
            yield Record(exchange | {"url": as_string(exchange["url"]) or ""}, location)

    def convert_har_entry(self, entry: JsonObject) -> JsonObject:
        request, response = as_object(entry.get("request")), as_object(entry.get("response"))
        return {
            "url": request.get("url"),
            "status_code": response.get("status") or None,
            "started_at": entry.get("startedDateTime"),
            "duration_ms": entry.get("time"),
            "request": self._decode_har_content(as_object(request.get("postData"))),
            "response": self._decode_har_content(as_object(response.get("content"))),
            "error": as_string(response.get("_error")),
        }

    def convert_vcr_interaction(self, interaction: JsonObject) -> JsonObject:
        request, response = as_object(interaction.get("request")), as_object(interaction.get("response"))
        status = response.get("code") or response.get("status", response.get("status_code"))
        return {
            "url": request.get("uri") or request.get("url"),
            "status_code": as_object(status).get("code", status),
            "request": self._decode_vcr_body(request),
            "response": self._decode_vcr_body(response),
        }

    def _decode_har_content(self, content: JsonObject) -> str | None:
        text = as_string(content.get("text"))
        if not text or not (content.get("encoding") == "base64" or content.get("_isBinary")):
            return text
        chunks = [text]
        if text.startswith("["):  # Polly.JS saves a list of chunks, in base64 or hexadecimal
            with suppress(ValueError, RecursionError):
                chunks = [chunk for chunk in json.loads(text) if type(chunk) is str]
        decode = decode_base64 if content.get("encoding") == "base64" else _decode_hex
        return self._decode_bytes(b"".join(decode(chunk) or b"" for chunk in chunks))

    def _decode_vcr_body(self, message: JsonObject) -> Json:
        if message.get("parsed_body") is not None:
            return message["parsed_body"]
        body = message.get("body", message.get("content"))
        if type(body) is dict and "string" in body:
            body = body["string"]
        elif type(body) is dict and body.keys() <= {"type", "content"}:  # as Cassetter saves it
            body = body.get("content")
        if type(body) is dict and (encoded := as_string(body.get("base64_string"))) is not None:
            return self._decode_bytes(decode_base64("".join(encoded.split())) or b"")
        return body

    def _decode_bytes(self, data: bytes) -> str | None:
        try:
            return self.decompress(data).decode()
        except LimitExceededError:
            raise
        except UnreadableFileError, UnicodeDecodeError:
            self.is_undecodable = True
            return None


def _decode_hex(text: str) -> bytes | None:
    return bytes.fromhex(text) if _HEX.fullmatch(text) else None
