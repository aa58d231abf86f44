"""Joins an image, video or document that a stream sends as several base64 chunks."""

import re

from transcripts.content.serialization.values import decode_base64, join_base64

_HEADER_LENGTH = 16  # base64 characters, which decode to the 12 bytes that hold any signature below
_SIGNATURE = re.compile(
    rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF|II\*\0|MM\0\*|BM....\0{4}|....ftyp|\x1aE\xdf\xa3|%PDF", re.DOTALL
)


def is_continuation(first_chunk: str, chunk: str) -> bool:
    """Whether `chunk` continues the file that `first_chunk` starts. Deltas carry no marker, so the bytes decide."""
    return _has_signature(first_chunk) and not _has_signature(chunk)


def _has_signature(chunk: str) -> bool:
    return bool(_SIGNATURE.match(decode_base64(chunk[:_HEADER_LENGTH]) or b""))


def join_file_chunks(chunks: list[str]) -> str:
    """Join `chunks`, which are either encoded separately or slices of one base64 string."""
    is_padded = any(chunk.endswith("=") for chunk in chunks[:-1])
    return (is_padded and join_base64(chunks)) or "".join(chunks)
