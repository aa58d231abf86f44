"""Query parameter parsing, and the template context shared by a transcript's pages."""

from typing import Any

from django.http import HttpRequest

from transcripts.models import Transcript
from transcripts.queries.relatives import find_relatives
from transcripts.search.query import MAX_QUERY_LENGTH
from transcripts.storage.keys import ROWS_PER_TRANSCRIPT
from viewer import access
from viewer.http.downloads import GENERATED_EXPORT_KINDS
from viewer.rendering.windows import StoredMedia


def get_int_parameter(request: HttpRequest, name: str) -> int | None:
    """Return the query parameter `name` as an integer, or None if invalid. `end` is past the last block."""
    value = request.GET.get(name, "")
    if value == "end":
        return ROWS_PER_TRANSCRIPT
    return int(value) if value.isascii() and value.isdecimal() and len(value) < 10 else None


def get_text_parameter(request: HttpRequest, name: str) -> str:
    return request.GET.get(name, "").replace("\0", "␀")[:MAX_QUERY_LENGTH]


def is_partial(request: HttpRequest) -> bool:
    """Return whether a script is requesting an HTML fragment instead of a complete page."""
    return "X-Partial" in request.headers


def build_transcript_context(request: HttpRequest, transcript: Transcript) -> dict[str, Any]:
    return {
        "transcript": transcript,
        "is_export": False,
        "transcript_url": transcript.get_absolute_url(),
        "can_edit": access.can_edit(request, transcript),
        "relatives": find_relatives(transcript, access.get_visible_transcripts(request)),
        "media_source": StoredMedia(transcript),
        "export_kinds": GENERATED_EXPORT_KINDS,
    }
