"""Loads the errors of failed responses, which belong to messages and may have no block of their own."""

from collections.abc import Iterator

from transcripts.models import Block, Message, Transcript
from transcripts.search.documents import get_error_position


def iter_message_errors(transcript: Transcript, start: int, stop: int | None) -> Iterator[tuple[int, str]]:
    """Yield the position and text of each error from position `start` up to `stop`, or to the end if that is None."""
    first_message = _get_message_number(transcript, start) if start else 0
    stop_message = transcript.message_count if stop is None else _get_message_number(transcript, stop)
    rows = Message.objects.for_transcript(transcript, first_message, stop_message).filter(details__contains='"error":')
    for row in rows.iterator(chunk_size=100):
        if error := row.parsed_details.error:
            yield get_error_position(row.start + row.length), error


def load_errors_at(transcript: Transcript, position: int) -> list[str]:
    return [error for _, error in iter_message_errors(transcript, position, position + 1)]


def _get_message_number(transcript: Transcript, position: int) -> int:
    numbers = Block.objects.filter(pk=transcript.get_row_key(position)).values_list("message_number", flat=True)
    return next(iter(numbers), transcript.message_count)
