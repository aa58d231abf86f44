"""The `content` export: Turnview's stable format, specified in docs/content-format.md."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

from transcripts.content import types as content
from transcripts.content.exchanges import Exchange
from transcripts.content.serialization.exchanges import serialize_exchanges
from transcripts.content.serialization.headers import serialize_message_header, serialize_transcript_header
from transcripts.content.serialization.serializer import serialize_block
from transcripts.content.serialization.values import replace_non_finite
from transcripts.content.types import Json
from transcripts.models import Block, Message, Transcript
from transcripts.storage import bodies, bulk, loader
from transcripts.storage.blobs import BlobStore
from transcripts.storage.exchanges import iter_exchanges
from transcripts.storage.keys import ROWS_PER_TRANSCRIPT

type SerializedMessages = Iterable[tuple[str, Iterable[str]]]  # each message's header and blocks, as JSON


def export_content(transcript: content.Transcript, *, struct_fields: bool = False) -> Iterator[str]:
    serialize = partial(serialize_block, struct_fields=struct_fields)
    header = serialize_transcript_header(transcript) | ({"struct": "fields"} if struct_fields else {})
    messages = (
        (_encode_json(serialize_message_header(message)), map(_encode_json, map(serialize, message.blocks)))
        for message in transcript.messages
    )
    return _iter_document_chunks(header, messages, transcript.exchanges)


def export_stored_content(transcript: Transcript, blob_store: BlobStore) -> Iterator[str]:
    """Yield the same document as `export_content` from the rows, copying stored bodies verbatim where possible."""
    keys = transcript.get_row_key(0), transcript.get_row_key(ROWS_PER_TRANSCRIPT)
    rows = bulk.iter_rows(Block, ["is_verbatim", "body", "blobs"], *keys)
    blocks = (body if is_verbatim else _inline_media(body, blobs, blob_store) for _, is_verbatim, body, blobs in rows)
    message_rows = bulk.iter_rows(Message, ["details", "length"], *keys)
    messages = ((_ensure_valid_json(details), islice(blocks, length)) for _, details, length in message_rows)
    header = serialize_transcript_header(loader.load_header(transcript))
    return _iter_document_chunks(header, messages, iter_exchanges(transcript))


def _iter_document_chunks(header: Json, messages: SerializedMessages, exchanges: Iterable[Exchange]) -> Iterator[str]:
    yield _encode_json(header)[:-1] + ',"turns":['
    for message_index, (details, blocks) in enumerate(messages):
        yield f'{"," if message_index else ""}{details[:-1]},"contentList":{{"contents":['
        for block_index, block in enumerate(blocks):
            if block_index:
                yield ","
            yield block
        yield "]}}"
    for index, exchange in enumerate(serialize_exchanges(exchanges)):
        yield ("," if index else '],"exchanges":[') + _encode_json(exchange)
    yield "]}\n"


def _inline_media(body: str, blobs: str, blob_store: BlobStore) -> str:
    return _encode_json(serialize_block(loader.load_media(bodies.decode_block(body, blobs), blob_store)))


def _ensure_valid_json(text: str) -> str:
    return _encode_json(json.loads(text)) if "NaN" in text or "Infinity" in text else text


def _encode_json(value: Json) -> str:
    return bodies.encode_json(replace_non_finite(value))
