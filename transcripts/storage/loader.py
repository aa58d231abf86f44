"""Loads stored rows as content objects."""

from collections.abc import Iterator
from copy import replace
from itertools import islice

from transcripts.content import types as content
from transcripts.content.exchanges import Exchange
from transcripts.models import Block, Message, Transcript
from transcripts.storage import bodies, exchanges
from transcripts.storage.blobs import BlobStore


def load_header(transcript: Transcript) -> content.Transcript:
    """Return the content of `transcript` with its current title and annotations, and without its messages."""
    header = transcript.parsed_header
    if transcript.is_renamed:
        header.title = transcript.title
    header.tags = [tag.name for tag in transcript.tags.all()]
    header.notes = [content.Note(note.text, note.position) for note in transcript.notes.all()]
    header.attributes = dict(transcript.parsed_overrides)
    return header


def iter_blocks(transcript: Transcript) -> Iterator[content.Block]:
    rows = Block.objects.for_transcript(transcript).values_list("body", "blobs").iterator(chunk_size=500)
    return (bodies.decode_block(body, blobs) for body, blobs in rows)


def load_exchange(transcript: Transcript, index: int) -> Exchange | None:
    """Return one exchange with its bodies, or None if `index` is out of range."""
    return next(exchanges.iter_exchanges(transcript, index, index + 1), None) if index >= 0 else None


def load_transcript(transcript: Transcript, *, with_media: bool = True, with_bodies: bool = True) -> content.Transcript:
    """`with_bodies` selects the requests and responses of its exchanges."""
    loaded, blocks, blob_store = load_header(transcript), iter_blocks(transcript), BlobStore()
    for row in Message.objects.for_transcript(transcript):
        message = row.parsed_details
        message.blocks = list(islice(blocks, row.length))
        loaded.messages.append(message)
    loaded.exchanges = list(exchanges.iter_exchanges(transcript) if with_bodies else exchanges.iter_headers(transcript))
    if with_media:
        for block in loaded.blocks:
            load_media(block, blob_store)
    return loaded


def load_content(transcript: Transcript) -> content.Transcript:
    """Return `transcript` as it was imported: without what users added since, and without the bytes of its media."""
    loaded, header = load_transcript(transcript, with_media=False), transcript.parsed_header
    return replace(loaded, title=header.title, tags=header.tags, notes=header.notes, attributes=header.attributes)


def load_media(block: content.Block, blob_store: BlobStore) -> content.Block:
    for media in bodies.find_media(block):
        if media.blob:
            media.blob.data = blob_store.read(media.blob.digest)
    return block
