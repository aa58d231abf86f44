"""One request to a model, with its response."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from transcripts.content.usage import Usage


class Exchange(Struct, gc=False):
    """A field is None if the source lacks it.

    Bodies are read-only: the history that a request repeats shares its objects with earlier requests.
    """

    message_index: int | None = None  # of the response's first message in `Transcript.messages`
    url: str | None = None
    model: str | None = None
    status_code: int | None = None
    error: str | None = None
    started_at: datetime | None = None  # always aware
    duration_ms: float | None = None
    first_token_ms: float | None = None
    usage: Usage | None = None
    request: Any = None  # the JSON as in the file
    response: Any = None  # the JSON as in the file; for a stream, its text or its list of events
