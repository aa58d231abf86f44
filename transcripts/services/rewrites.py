"""Recognizes a JSON document that a program saves again after each step. It may have no id that shows this."""

import json
from collections.abc import Sequence

from django.contrib.auth.models import User

from transcripts.content.text import sanitize_text
from transcripts.content.types import Json
from transcripts.models import Origin, Source
from transcripts.services.source_files import Relation, SourceFile, read_source
from transcripts.storage.blobs import MissingBlobError
from transcripts.storage.bulk import filter_in_batches


def match_rewritten_sources(files: Sequence[SourceFile], owner: User | None) -> None:
    """Let each new file replace the latest source of its name, if it only adds to that source's JSON."""
    new_files = {sanitize_text(file.file.name): file for file in files if file.relation is Relation.NEW}
    origins = Origin.objects.filter(is_deleted=False, source__owner=owner, source__key="", source__is_joined=False)
    latest = {item.name: item.source for item in filter_in_batches(origins.select_related("source"), "name", new_files)}
    matched_sources = {file.source for file in files}
    for name, source in latest.items():
        file = new_files[name]
        if source not in matched_sources and _extends_source(file, source):
            file.source, file.relation, file.is_rewritten = source, Relation.EXTENSION, True


def _extends_source(file: SourceFile, source: Source) -> bool:
    if source.size >= file.size or source.origins.exclude(name=sanitize_text(file.file.name)).exists():
        return False
    try:
        return _extends_value(json.loads(file.file.data), json.loads(read_source(source)))
    except ValueError, RecursionError, MissingBlobError:
        return False


def _extends_value(new: Json, old: Json) -> bool:
    """Return whether `new` is `old` with items appended to its outermost lists, or with keys added."""
    if isinstance(new, list) and isinstance(old, list):
        return new[: len(old)] == old
    if isinstance(new, dict) and isinstance(old, dict):
        return all(key in new and _extends_value(new[key], value) for key, value in old.items())
    return bool(new == old)
