"""Copies a transcript, passing every string in it through `visit_string`.

Structs are traversed by their fields, so a field that is added to the content model is covered without a change here.
"""

import base64
import copy
import re
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from transcripts.content.types import Blob, Json, JsonObject, Media, Message, Text, Transcript
from transcripts.redaction import payloads
from transcripts.redaction.streams import Delta, group_deltas, parse_event_stream
from transcripts.redaction.structures import get_member_names

# These fields hold the content model's enumerated values, which a term such as "user" or "text" must not alter.
_STRUCTURAL_FIELDS = frozenset(
    {"role", "kind", "tool", "format", "mark", "mime_type", "resolution", "status", "finish_reason"}
)
_STRUCTURAL_KEY_FIELDS = frozenset({"fields", "details"})
_VOCABULARY = re.compile(r"(?:[a-z]{1,16}/[\w.+-]{1,80}|[A-Za-z_-]{1,32})(?=;|$)")
_TEXT_TYPE = re.compile(r"text/|[/+-](?:json|jsonl|ndjson|xml|yaml|toml|csv|javascript|typescript|python|sh|sql)\b")
_DATA_URI = re.compile(r"data:([\w/.+;=-]{1,120});base64,")
_MAX_NUMBER = 10**100


def decode_document(media: Media) -> str | None:
    """Return the text of a plain-text document, else None. Bytes that are not UTF-8 survive a round trip."""
    blob = media.blob
    if not blob or blob.data is None or not _TEXT_TYPE.search(f"{media.mime_type} {blob.type}".lower()):
        return None
    return None if b"\0" in blob.data else blob.data.decode(errors="surrogateescape")


def _decode_base64(data: str) -> bytes:
    """Decode standard or URL-safe base64, with or without padding. Raise `ValueError` if `data` is neither."""
    data = data.replace("\n", "").replace("-", "+").replace("_", "/")
    return base64.b64decode(data + "=" * (-len(data) % 4), validate=True)


class TranscriptVisitor:
    def __init__(self, *, keep_media: bool) -> None:
        self.keep_media = keep_media
        self.position: int | None = None  # of the top-level block being visited
        self.is_in_exchange = False  # exchanges repeat the content of the messages
        self._block_count = 0
        # Requests share their repeated history. Each entry keeps its source alive, so that the `id` is not reused.
        self._shared_results: dict[tuple[int, str], tuple[Json, Json]] = {}

    def visit_string(self, text: str, key: str = "") -> str:
        """Return the replacement for `text`. `key` is its JSON key, if it is a value in an object."""
        raise NotImplementedError

    def visit_deltas(self, deltas: list[Delta]) -> None:
        """Visit the fragments of one streamed text together, replacing them in place."""
        raise NotImplementedError

    def visit_token_data(self, value: Json) -> Json:
        """Return the replacement for log probabilities or token ids."""
        raise NotImplementedError

    def visit_container(self, value: JsonObject | list[Json], key: str) -> Json:
        if isinstance(value, dict):
            return self._visit_object(value, key)
        return [self.visit_value(item, key) for item in value]

    def visit_title(self, title: str) -> str:
        return self.visit_string(title)

    def visit_signature(self, signature: str) -> str:
        return self.visit_string(signature)

    def visit_cited_text(self, block: Text) -> Text:
        return self.visit_struct(block, text=self.visit_string(block.text))

    def visit_transcript(self, transcript: Transcript) -> Transcript:
        messages = [self._visit_message(message) for message in transcript.messages]
        result = self.visit_struct(
            transcript, messages=messages, title=self.visit_title(transcript.title), exchanges=[]
        )
        self.is_in_exchange = True
        result.exchanges = [
            self.visit_struct(exchange, response=self._visit_response(exchange.response))
            for exchange in transcript.exchanges
        ]
        self.is_in_exchange = False
        return result

    def _visit_response(self, response: Json) -> Json:
        if type(response) is str:
            stream = parse_event_stream(response)
            stream.separators[:] = map(self.visit_string, stream.separators)
            return stream.serialize(self._visit_events(stream.events))
        return self._visit_events(copy.deepcopy(response)) if type(response) is list else self.visit_value(response)

    def _visit_events(self, events: list[Json]) -> list[Json]:
        for deltas in group_deltas(events):
            self.visit_deltas(deltas)
        return [self.visit_value(event) for event in events]

    def visit_media(self, media: Media) -> Media:
        if not self.keep_media:
            uri = media.uri and (None if media.uri[:5].lower() == "data:" else self.visit_string(media.uri))
            return self.visit_struct(media, blob=None, undecodable=None, uri=uri)
        blob, text = media.blob, decode_document(media)
        if blob and text is not None and (replacement := self.visit_string(text)) != text:
            blob = replace(Blob.from_bytes(replacement.encode(errors="surrogateescape")), type=blob.type)
        return self.visit_struct(media, blob=blob)

    def visit_struct[T: Struct](self, node: T, **fields: Any) -> T:
        """Return a copy of `node` with each field visited, except those given in `fields`."""
        for name in node.__struct_fields__:
            if name not in fields and (value := getattr(node, name)) is not None:
                fields[name] = self._visit_field(name, value)
        return replace(node, **fields)

    def _visit_message(self, message: Message) -> Message:
        blocks = []
        for position, block in enumerate(message.blocks, self._block_count):
            self.position = position
            blocks.append(self.visit_value(block))
        self._block_count += len(blocks)
        self.position = None
        return self.visit_struct(message, blocks=blocks)

    def _visit_field(self, name: str, value: Any) -> Any:
        if type(value) is str:
            if name == "signature":
                return self.visit_signature(value)
            return (
                self._visit_structural_string(value) if name in _STRUCTURAL_FIELDS else self.visit_string(value, name)
            )
        if name in _STRUCTURAL_KEY_FIELDS and type(value) is dict:
            return self._visit_object(value, "", structural=True)
        # A Struct's own numbers are counts and offsets. Those in the file's JSON may be account numbers.
        if name not in ("value", "arguments", "raw", "request") and _is_number_or_number_list(value):
            return value
        return self.visit_value(value, name)

    def _visit_structural_string(self, text: str) -> str:
        word = _VOCABULARY.match(text)
        if not word:
            return self.visit_string(text)
        return text if word.end() == len(text) else word[0] + self.visit_string(text[word.end() :])

    def visit_value(self, value: Any, key: str = "") -> Any:
        value_type = type(value)
        if value_type is str:
            if value.startswith("data:") and (uri := _DATA_URI.match(value)) and self._is_text_type(uri[1]):
                return uri[0] + self._visit_encoded_text(value[uri.end() :])
            return self.visit_string(value, key)
        if value_type is dict or value_type is list:
            if value and payloads.is_token_data_key(key):
                return self.visit_token_data(value)
            return self._visit_shared_container(value, key) if self.is_in_exchange else self.visit_container(value, key)
        if value_type in (int, float) and abs(value) < _MAX_NUMBER:
            replacement = self.visit_string(digits := str(value), key)
            return value if replacement == digits else replacement
        if value_type is Media:
            return self.visit_media(value)
        if value_type is Text and value.annotations:
            return self.visit_cited_text(value)
        return self.visit_struct(value) if isinstance(value, Struct) else value

    def _visit_shared_container(self, value: Json, key: str) -> Json:
        if (result := self._shared_results.get((id(value), key))) is None:
            result = self._shared_results[id(value), key] = value, self.visit_container(value, key)
        return result[1]

    def _visit_object(self, value: JsonObject, name: str, *, structural: bool = False) -> JsonObject:
        member_names, payload_keys = get_member_names(value, name), payloads.get_payload_keys(value)
        result: JsonObject = {}
        for key, item in value.items():
            new_key = self._visit_structural_string(key) if structural else self.visit_string(key)
            if new_key in result:  # two keys had the same replacement
                new_key = f"{new_key} ({len(result) + 1})"
            if key in payload_keys:
                result[new_key] = self._visit_payload(item, payloads.get_mime_type(value))
            else:
                result[new_key] = self.visit_value(item, member_names.get(key, key))
        return result

    def _visit_payload(self, payload: Json, mime_type: str) -> Json:
        if not self.keep_media:
            return payloads.MEDIA_PLACEHOLDER
        if type(payload) is str and self._is_text_type(mime_type):
            return self._visit_encoded_text(payload)
        return self.visit_value(payload)

    def _is_text_type(self, mime_type: str) -> bool:
        return self.keep_media and bool(_TEXT_TYPE.search(mime_type.lower()))

    def _visit_encoded_text(self, data: str) -> str:
        """Visit a text document that a body or a result embeds as base64."""
        try:
            text = _decode_base64(data).decode(errors="surrogateescape")
        except ValueError:
            return self.visit_string(data)
        replacement = self.visit_string(text)
        return data if replacement == text else base64.b64encode(replacement.encode(errors="surrogateescape")).decode()


def _is_number_or_number_list(value: Any) -> bool:
    return type(value[0] if type(value) is list and value else value) in (int, float)
