"""Matches incoming files to an owner's stored sources, by their bytes."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import PurePosixPath

from django.contrib.auth.models import User

from transcripts.content.text import sanitize_text
from transcripts.models import BlobReference, Source
from transcripts.parsing import archives
from transcripts.parsing.files import InputFile
from transcripts.storage import sources
from transcripts.storage.blobs import BlobStore, MissingBlobError
from transcripts.storage.bulk import filter_in_batches
from transcripts.storage.rows import compute_digest

UNLIMITED_BYTES = 2**40  # for bytes that already passed the upload limit
_MAX_PREFIX_CANDIDATES = 8  # the trials of a benchmark can all start with the same line
_FIRST_LINE = re.compile(rb"\s*+([^\r\n]*+)")


class Relation(Enum):
    """How a file relates to its source."""

    NEW = auto()
    EQUAL = auto()
    EXTENSION = auto()
    PREFIX = auto()


@dataclass(eq=False)
class SourceFile:
    """An incoming file, and the source that holds it or will."""

    file: InputFile
    head: str
    digest: str
    size: int
    source: Source
    relation: Relation = Relation.NEW
    is_rewritten: bool = False  # it extends the content of its source, but not the bytes

    @property
    def is_partial_match(self) -> bool:
        return self.relation in (Relation.EXTENSION, Relation.PREFIX)


def describe_file(file: InputFile, owner: User | None, *, join: bool = False, key: str = "") -> SourceFile:
    """Hash `file`, and give it a new source."""
    data = decompress_data(file.data)
    head, digest = _compute_head(file.name, data), hashlib.sha256(data).hexdigest()
    source = Source(owner=owner, is_joined=join, key=key, head=head, digest=digest, size=len(data))
    return SourceFile(file, head, digest, len(data), source)


def decompress_data(data: bytes) -> bytes:
    return archives.decompress(data, UNLIMITED_BYTES) if archives.is_compressed(data) else data


def get_base_name(name: str) -> str:
    return PurePosixPath(name).name.removesuffix(".gz").removesuffix(".zst")


def _compute_head(name: str, data: bytes) -> str:
    """Hash what stays the same when a log grows: its first record, or if that spans lines, its name and first line."""
    line = match[1].rstrip() if (match := _FIRST_LINE.match(data)) else b""
    return hashlib.sha256(line).hexdigest() if line.endswith(b"}") else compute_digest(get_base_name(name), line[:64])


def find_similar_sources(files: Sequence[SourceFile], owner: User | None, join: bool) -> list[Source]:
    """Return the sources that `files` may equal, extend or be a prefix of, in a stable order."""
    owned = Source.objects.filter(owner=owner, is_joined=join)
    by_head = filter_in_batches(owned, "head", {file.head for file in files})
    by_digest = filter_in_batches(owned, "digest", {file.digest for file in files})
    return sorted({*by_head, *by_digest}, key=lambda source: (source.is_erased, source.pk))


def match_sources(files: Sequence[SourceFile], candidates: Sequence[Source]) -> None:
    """Set each file's `source` and `relation`. Equal files share a source, and a source is extended at most once."""
    by_digest = {source.digest: source for source in reversed(candidates)}
    by_head: defaultdict[str, list[Source]] = defaultdict(list)
    for source in candidates:
        by_head[source.head].append(source)
    first_files: dict[str, SourceFile] = {}
    taken = {by_digest[file.digest] for file in files if file.digest in by_digest}
    for file in sorted(files, key=lambda file: -file.size):
        if (first := first_files.setdefault(file.digest, file)) is not file:
            file.source, file.relation = first.source, first.relation
        elif file.digest in by_digest:
            file.source, file.relation = by_digest[file.digest], Relation.EQUAL
        elif available := [source for source in by_head[file.head] if source not in taken]:
            _match_partially(file, available)
            taken.add(file.source)


def _match_partially(file: SourceFile, candidates: list[Source]) -> None:
    data = memoryview(decompress_data(file.file.data))
    for source in _limit_candidates(file, candidates):
        if source.size < len(data) and not source.key:
            if hashlib.sha256(data[: source.size]).hexdigest() == source.digest:
                file.source, file.relation = source, Relation.EXTENSION
                return
        elif not source.is_erased:
            with suppress(MissingBlobError):
                if decompress_data(read_source(source)).startswith(data):
                    file.source, file.relation = source, Relation.PREFIX
                    return


def _limit_candidates(file: SourceFile, candidates: list[Source]) -> list[Source]:
    """Return the longest `candidates` first. If there are many, only those with the name of `file`."""
    if len(candidates) > _MAX_PREFIX_CANDIDATES:
        keys = set(
            Source.objects.filter(head=file.head, origins__name=sanitize_text(file.file.name)).values_list(
                "pk", flat=True
            )
        )
        candidates = [source for source in candidates if source.pk in keys]
    return sorted(candidates, key=lambda source: -source.size)


def read_source(source: Source) -> bytes:
    return sources.read_segments(source.segments.all(), BlobStore())


def build_segments(files: Iterable[SourceFile], pool: Executor) -> Iterator[sources.PendingSegment]:
    """Start compressing, in `pool`, what the sources lack of their files: new bytes, and those lost from storage."""
    by_key = {file.source.pk: file for file in files if file.relation is not Relation.PREFIX}
    stored = sources.load_segments(key for key, file in by_key.items() if file.relation is not Relation.NEW)
    missing = BlobStore().find_missing({segment.digest for group in stored.values() for segment in group})
    futures = []
    for key, file in by_key.items():
        is_intact = bool(stored[key]) and not any(segment.digest in missing for segment in stored[key])
        if file.relation is not Relation.EQUAL or not is_intact:
            futures.append(pool.submit(_build_segment, file, stored[key], is_intact))
    return (future.result() for future in futures)


def _build_segment(file: SourceFile, stored: list[BlobReference], is_intact: bool) -> sources.PendingSegment:
    source, data = file.source, file.file.data
    # A compressed file is stored as it came, for the `original` export, so it shares no prefix with another file.
    is_plain = not archives.is_compressed(data) and sum(segment.size for segment in stored) == source.size
    kept_size = source.size if is_intact and is_plain and not file.is_rewritten else 0
    pending = sources.build_segment(source, data, stored, kept_size)
    source.head, source.digest, source.size, source.is_erased = file.head, file.digest, file.size, False
    return pending
