"""Template tags for pages that update while an agent runs."""

from django import template
from django.http import HttpRequest

from transcripts.models import Block, Category, Transcript
from viewer import access, revisions

register = template.Library()
register.filter(revisions.is_live)
register.filter(revisions.get_transcript_revision)


@register.filter
def compute_library_revision(request: HttpRequest) -> str:
    return revisions.compute_library_revision(access.get_listed_transcripts(request))


@register.filter
def count_entries(transcript: Transcript) -> int:
    """Return the number of blocks, excluding results that are rendered in their calls' cards."""
    categories: dict[str, int] = transcript.overview["categories"]
    return transcript.block_count - categories.get(Category.IN_CARD, 0) - categories.get(Category.MOVED, 0)


@register.filter
def is_in_progress(transcript: Transcript) -> bool:
    """A status of `completed` does not count, since a provider also gives it to responses in the middle of a run."""
    return revisions.is_live(transcript) and transcript.status != "failed"


@register.filter
def is_running(row: Block, transcript: Transcript) -> bool:
    """In a log without results, such as one of responses only, every call is pending but only the last can run."""
    may_get_result = transcript.result_count > 0 or row.message_number == transcript.message_count - 1
    return row.status == "pending" and may_get_result and revisions.is_live(transcript)
