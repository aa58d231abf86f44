"""Revisions: opaque strings that change whenever an open page is out of date."""

from datetime import timedelta

from django.db.models import Count, Max, QuerySet, Sum
from django.utils import timezone

from transcripts.models import Transcript

LIVE_DURATION = timedelta(minutes=10)
REVISION_FIELDS = ("revision", "updated_at")


def is_live(transcript: Transcript) -> bool:
    """Return whether an import extended `transcript` within LIVE_DURATION. No log says that its program still runs."""
    return transcript.revision > 1 and timezone.now() - transcript.updated_at < LIVE_DURATION


def get_transcript_revision(transcript: Transcript) -> str:
    return f"{transcript.revision}-{is_live(transcript):d}"


def compute_library_revision(transcripts: QuerySet[Transcript]) -> str:
    """Uses counters, not the latest `updated_at`, because concurrent imports may commit out of order."""
    totals = transcripts.aggregate(Count("pk"), Max("pk", default=0), Sum("revision", default=0))
    return "-".join(map(str, totals.values()))
