"""Finds notes by their words. Users write few enough that they are scanned, and need no index."""

import re

from django.db.models import Exists, OuterRef, QuerySet

from transcripts.content.normalization import normalize_text
from transcripts.models import Note, Transcript
from transcripts.search.query import WordQuery


def find_notes(transcripts: QuerySet[Transcript], query: WordQuery) -> list[Note]:
    """Return the notes on `transcripts` that contain every phrase of `query`."""
    if not (patterns := [re.compile(expression) for expression in query.expressions]):
        return []
    notes = Note.objects.filter(Exists(transcripts.filter(pk=OuterRef("transcript"))))
    rows = notes.values_list("pk", "transcript", "position", "text")
    return [
        Note(pk=key, transcript_id=transcript_key, position=position, text=text)
        for key, transcript_key, position, text in rows
        if _contains_all(normalize_text(text), patterns)
    ]


def _contains_all(text: str, patterns: list[re.Pattern[str]]) -> bool:
    return all(pattern.search(text) for pattern in patterns)
