"""Derives stored transcripts again from their sources, after the parser or the analysis has changed.

Transcripts that share sources form a group, which is rebuilt whole. Each batch of groups is one transaction, so an
interrupted run resumes.
"""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from django.contrib.auth.models import User
from django.db import OperationalError
from django.db.models import Q, QuerySet

from transcripts.content import types as content
from transcripts.models import Origin, Source, Transcript
from transcripts.parsing.pipeline import InputFile, parse_files
from transcripts.services import annotations, origins, source_files
from transcripts.services.origins import SourcedConversation, StoredOrigins
from transcripts.services.rematching import Rematch, assign_conversations, find_ownership_changes, hash_blocks
from transcripts.services.source_files import UNLIMITED_BYTES, SourceFile, get_base_name
from transcripts.storage import loader, sources, writer
from transcripts.storage.blobs import BlobStore, MissingBlobError, begin_blob_transaction
from transcripts.storage.bulk import filter_in_batches
from transcripts.storage.changes import PendingTranscript
from transcripts.storage.rows import CURRENT_VERSIONS, DERIVATION_VERSION, compute_digest, compute_fingerprint

MISSING_SOURCE_WARNING = "The uploaded file is missing from storage, so this is what an earlier version read from it."
UNREADABLE_SOURCE_WARNING = "This version does not find this transcript in its file, so it is shown as read before."
_INHERITED_FIELDS = ("owner_id", "is_shared", "is_example", "upload", "date", "imported_at", "updated_at")
_MAX_BATCH_TRANSCRIPTS = 100
_MAX_BATCH_BYTES = 8 * 2**20  # of sources, which bounds the memory and the time under the write lock

type Progress = Callable[[Sequence[int]], Iterable[int]]
type _SourceReader = Callable[[str], tuple[Source, bytes]]  # by source key

logger = logging.getLogger(__name__)


def rebuild_transcripts(transcripts: QuerySet[Transcript] | None = None, progress: Progress = iter) -> tuple[int, int]:
    """Rebuild the stale ones of `transcripts` (by default, all), newest first. Return the counts of done and failed."""
    selected = Transcript.objects.all() if transcripts is None else transcripts
    stale = selected.filter(version__lt=DERIVATION_VERSION)
    keys, failure_count = list(stale.values_list("pk", flat=True).distinct()), 0
    for batch in _split_by_size(progress(keys), keys):
        failure_count += _rebuild_batch(stale.filter(pk__in=batch))
    return len(keys) - failure_count, failure_count


def _split_by_size(keys: Iterable[int], all_keys: list[int]) -> Iterator[list[int]]:
    sizes = Counter[int]()
    for key, size in filter_in_batches(
        Origin.objects.values_list("transcript", "source__size"), "transcript", all_keys
    ):
        sizes[key] += size
    batch, batch_size = list[int](), 0
    for key in keys:
        if batch and (len(batch) == _MAX_BATCH_TRANSCRIPTS or batch_size + sizes[key] > _MAX_BATCH_BYTES):
            yield batch
            batch, batch_size = [], 0
        batch.append(key)
        batch_size += sizes[key]
    yield batch


def _rebuild_batch(stale: QuerySet[Transcript]) -> int:
    """Return the count of transcripts that failed. After a failure, each is tried alone."""
    # This repeats if an import or a deletion changed a group meanwhile.
    while keys := list(stale.values_list("pk", flat=True).distinct()):
        try:
            _rebuild_groups(keys)
        except OperationalError, OSError:
            raise
        except Exception:
            if len(keys) > 1:
                return sum(_rebuild_batch(stale.filter(pk=key)) for key in keys)
            logger.exception("Rebuilding transcript key %d failed", keys[0])
            return 1
    return 0


def rebuild_matching_sources(files: Sequence[SourceFile], owner: User | None) -> None:
    """Rebuild the stale transcripts that `files` may repeat or extend, so that their fragments can be compared."""
    # A source of version 0 has no `head` until it is read, and its `digest` is that of its one blob.
    is_stale = Q(transcript__version__lt=DERIVATION_VERSION) | Q(source__head="")
    stale = Origin.objects.filter(is_stale, is_deleted=False, source__owner=owner)
    if not (Transcript.objects.filter(version__lt=DERIVATION_VERSION).exists() or _has_unread_sources()):
        return
    by_digest = {hashlib.sha256(file.file.data).hexdigest(): file.file.data for file in files}
    evidence = {*by_digest, *(value for file in files for value in (file.head, get_base_name(file.file.name)))}
    for key, name, head, digest in list(stale.values_list("transcript", "name", "source__head", "source__digest")):
        if not head and digest in by_digest:
            _restore_blob(digest, by_digest[digest])
        if {head, digest, get_base_name(name)} & evidence and stale.filter(transcript=key).exists():
            _rebuild_groups([key])


def _has_unread_sources() -> bool:
    return Source.objects.filter(head="", is_erased=False).exists()


def _restore_blob(digest: str, data: bytes) -> None:
    if not BlobStore().exists(digest):
        with begin_blob_transaction() as blob_store:
            blob_store.save(digest, data)


def _rebuild_groups(keys: list[int]) -> None:
    """Rebuild the groups of the transcripts with `keys`, or nothing if another writer changes one meanwhile."""
    stored = origins.load_connected_origins(keys)
    rows = {row.pk: row for row in filter_in_batches(Transcript.objects.all(), "pk", {*keys, *stored})}
    source_keys = {key for item in stored.values() if item.key in rows for key in item.source_keys}
    read_source = _create_source_reader(source_keys)
    groups = [
        _GroupRebuild({key: stored[key] for key in group if key in stored}, [rows[key] for key in group if key in rows])
        for group in _iter_groups(keys, stored)
    ]
    for group in groups:
        group.derive_transcripts(read_source)
    with begin_blob_transaction() as blob_store:
        revisions = dict(filter_in_batches(Transcript.objects.values_list("pk", "revision"), "pk", rows))
        is_complete = origins.find_transcript_keys(source_keys) <= stored.keys()
        if is_complete and revisions == {key: row.revision for key, row in rows.items()}:
            _store_transcripts(groups, blob_store)
            _store_origins(groups)


def _iter_groups(keys: list[int], stored: dict[int, StoredOrigins]) -> Iterator[list[int]]:
    """Yield the sorted keys of each group that has one of `keys`. A deleted transcript does not connect its sources."""
    by_source = defaultdict(set)
    for item in stored.values():
        for source_key in item.source_keys:
            by_source[source_key].add(item.key)
    remaining = set(keys)
    while remaining:
        group = added = {remaining.pop()}
        while live := [stored[key] for key in added if key in stored and not stored[key].is_deleted]:
            source_keys = {source_key for item in live for source_key in item.source_keys}
            added = {key for source_key in source_keys for key in by_source[source_key]} - group
            group = group | added
        remaining -= group
        yield sorted(group)


def _create_source_reader(source_keys: set[str]) -> _SourceReader:
    """Return a function that reads any of the sources without a query."""
    by_key = {source.pk: source for source in filter_in_batches(Source.objects.all(), "pk", source_keys)}
    segments, blob_store = sources.load_segments(source_keys), BlobStore()
    return lambda key: (by_key[key], sources.read_segments(segments[key], blob_store))


def _store_transcripts(groups: list[_GroupRebuild], blob_store: BlobStore) -> None:
    pairs = [pair for group in groups for pair in zip(group.matches, group.batches, strict=True)]
    notes = [
        annotations.locate_notes(match.row, [pending.transcript for pending in batch])
        if match.parts and (len(batch) > 1 or batch[0].may_move_blocks)
        else []
        for match, batch in pairs
    ]
    writer.store_transcripts([pending for _, batch in pairs for pending in batch], blob_store)
    for located, (_, batch) in zip(notes, pairs, strict=True):
        annotations.move_notes(located, [pending.row for pending in batch])
        if len(batch) > 1:
            annotations.copy_annotations(batch[0].row, [pending.row for pending in batch[1:]])


def _store_origins(groups: list[_GroupRebuild]) -> None:
    """Record the new fragments of each transcript, and every other conversation as deleted."""
    for group in groups:
        group.update_sources()
    live = [pair for group in groups for pair in group.iter_live_conversations()]
    used = {item for _, item in live}
    deleted = [item for group in groups for item in group.items if item not in used]
    outdated_keys = [key for group in groups if group.items for key, old in group.group.items() if old.is_deleted]
    origins.delete_origins([*outdated_keys, *(key for key, _ in live)])
    origins.store_origins(live)
    deleted_keys = writer.allocate_transcript_keys(len(deleted))
    origins.store_origins(list(zip(deleted_keys, deleted, strict=True)), is_deleted=True)


class _GroupRebuild:
    def __init__(self, group: dict[int, StoredOrigins], rows: list[Transcript]) -> None:
        self.group, self.rows = group, rows
        self.files: list[SourceFile] = []
        self.warning = UNREADABLE_SOURCE_WARNING
        self.is_joined = False

    def derive_transcripts(self, read_source: _SourceReader) -> None:
        self._load_files(read_source)
        items = self._parse_files(self.is_joined)
        matches = self._match_conversations(items)
        if self._was_joined(matches, items):
            self.is_joined, items = True, self._parse_files(join=True)
            matches = self._match_conversations(items)
        elif not self.is_joined and (merged := {match.merged_into for match in matches if match.merged_into}):
            items = self._parse_files(False, self._find_chain_starts(merged, matches))
            matches = self._match_conversations(items)
        self.items, self.matches = items, matches
        self.batches = [self._build_pending(match) for match in matches]

    def _load_files(self, read_source: _SourceReader) -> None:
        live = [origin for row in self.rows if row.pk in self.group for origin in self.group[row.pk].origins]
        try:
            for origin in {(origin.source_id, origin.name, origin.upload_index): origin for origin in live}.values():
                source, data = read_source(origin.source_id)
                file = source_files.describe_file(InputFile(origin.name, data, upload_index=origin.upload_index), None)
                file.source, self.is_joined = source, source.is_joined
                self.files.append(file)
        except MissingBlobError:
            self.files, self.warning = [], MISSING_SOURCE_WARNING

    def _parse_files(self, join: bool, chain_starts: Container[tuple[int, int]] = ()) -> list[SourcedConversation]:
        source_keys = {id(file.file): file.source.pk for file in self.files}
        result = parse_files(
            [file.file for file in self.files], join=join, max_bytes=UNLIMITED_BYTES, chain_starts=chain_starts
        )
        return [SourcedConversation(conversation, source_keys) for conversation in result.conversations]

    def _find_chain_starts(self, merged: set[SourcedConversation], matches: list[Rematch]) -> set[tuple[int, int]]:
        """Return where to cut `merged`, each of which would join a transcript to another or to a deleted one."""
        all_fragments = {fragment for item in merged for fragment in item.file_fragments}
        exchanges = {item.file_fragments[0]: item for item in self._parse_files(False, all_fragments)}
        starts: set[tuple[int, int]] = set()
        for item in merged:
            ordered = [exchanges[fragment] for fragment in item.file_fragments if fragment in exchanges]
            starts.update(exchange.file_fragments[0] for exchange in find_ownership_changes(ordered, matches))
        return starts

    def _match_conversations(self, items: list[SourcedConversation]) -> list[Rematch]:
        digests = {file.source.pk: file.source.digest for file in self.files}
        by_fragments = {item.fragments: item for item in items}
        # Version 0 recorded no fragments, but hashed them into `fingerprint`.
        by_fingerprint = {
            compute_digest(sorted((digests[key], index) for key, index in item.ordered_fragments)): item
            for item in items
        }
        matches = []
        for row in self.rows:
            match = Rematch(row, self.group.get(row.pk, StoredOrigins(row.pk)), hash_blocks(loader.iter_blocks(row)))
            item = by_fingerprint.get(row.fingerprint) or (
                by_fragments.get(frozenset(match.stored.fragments)) if row.version else None
            )
            if item and hash_blocks(item.transcript.blocks) == match.hashes:
                match.parts, match.is_exact = [item], True
            matches.append(match)
        assign_conversations(matches, items)
        return matches

    def _was_joined(self, matches: list[Rematch], items: list[SourcedConversation]) -> bool:
        """Infer `join` for version 0, which did not store it: the upload gave one transcript, and would give more."""
        if len(matches) != 1 or len(items) < 2 or matches[0].is_exact or (row := matches[0].row).version:
            return False
        if len(self.files) > 1:
            return not Transcript.objects.filter(upload=row.upload).exclude(pk=row.pk).exists()
        file = self.files[0].file
        first_line = file.data[:4096].split(b"\n")[0].strip()
        return row.log_key == compute_digest(PurePosixPath(file.name).name, first_line, (0, 0), True)

    def _build_pending(self, match: Rematch) -> list[PendingTranscript]:
        transcripts = [part.transcript for part in match.parts] or [self._load_unchanged(match)]
        inherited = {name: getattr(match.row, name) for name in _INHERITED_FIELDS}
        rows = [match.row, *(Transcript(**inherited) for _ in transcripts[1:])]
        versions = CURRENT_VERSIONS if match.parts else {"version": DERIVATION_VERSION}
        return [
            PendingTranscript(row, transcript, fingerprint=compute_fingerprint(transcript), **versions)
            for row, transcript in zip(rows, transcripts, strict=True)
        ]

    def _load_unchanged(self, match: Rematch) -> content.Transcript:
        transcript = loader.load_content(match.row)
        if (
            match.stored.origins
            and not match.merged_into
            and self.warning not in (w.message for w in transcript.warnings)
        ):
            transcript.warnings.insert(0, content.ParseWarning(match.stored.origins[0].name, "", self.warning))
        return transcript

    def update_sources(self) -> None:
        for file in self.files:
            columns = {"head": file.head, "digest": file.digest, "size": file.size, "is_joined": self.is_joined}
            if any(getattr(file.source, name) != value for name, value in columns.items()):
                Source.objects.filter(pk=file.source.pk).update(**columns)

    def iter_live_conversations(self) -> Iterator[tuple[int, SourcedConversation]]:
        """Yield the key of each stored transcript with its conversation."""
        for match, batch in zip(self.matches, self.batches, strict=True):
            for pending, item in zip(batch, match.parts or filter(None, [match.merged_into]), strict=False):
                yield pending.row.pk, item
