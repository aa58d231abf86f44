"""Appends to an agent's log at the cost of its open turn, from a checkpoint that this process keeps in memory.

A checkpoint is only a cache. Each append verifies it against the database, and without one the whole log is imported.
"""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass
from threading import Lock

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import Q
from django.utils import timezone

from transcripts.content.log_parts import CheckpointError
from transcripts.content.types import ParseWarning
from transcripts.formats.registry import get_format
from transcripts.models import IdentityKey, Origin, Source, Transcript, generate_public_id
from transcripts.parsing.files import InputFile
from transcripts.parsing.log_parts import LogParser
from transcripts.services import origins
from transcripts.storage import sources, writer
from transcripts.storage.blobs import BlobStore, MissingBlobError
from transcripts.storage.changes import PendingTranscript
from transcripts.storage.checkpoints import Checkpoint
from transcripts.storage.rows import DERIVATION_VERSION

_MAX_OPEN_LOGS = 32

_logs: dict[Hashable, OpenLog] = {}  # the least recently used first
_logs_lock = Lock()


@dataclass
class OpenLog:
    """A source with exactly one transcript, as this process last stored it."""

    source_key: str
    size: int
    source_hash: hashlib._Hash
    transcript_key: int
    revision: int
    checkpoint: Checkpoint
    open_lines: list[bytes]  # after the checkpoint; the last one is empty or unterminated

    def find_appended_data(self, data: bytes) -> bytes | None:
        """Return what follows the stored bytes in `data`, or None if `data` does not extend them."""
        if (
            len(data) > self.size
            and hashlib.sha256(memoryview(data)[: self.size]).digest() == self.source_hash.digest()
        ):
            return data[self.size :]
        return None


def open_log(file: InputFile, source: Source, row: Transcript) -> OpenLog | None:
    """Build the checkpoint of `file`, which was just imported as `row`, or return None if it cannot have one."""
    format = get_format(row.source_format)
    if not format.parse_part or row.version != DERIVATION_VERSION:
        return None
    if not (closed := Checkpoint(LogParser(format, file.name)).close_turns(file.data.split(b"\n"))):
        return None
    checkpoint, lines, part = closed
    if part.compute_fingerprint() != row.fingerprint:
        return None
    return OpenLog(source.pk, len(file.data), hashlib.sha256(file.data), row.pk, row.revision, checkpoint, lines)


def pop_log(key: Hashable) -> OpenLog | None:
    """The caller has exclusive use of the log until it calls `keep_log`."""
    with _logs_lock:
        return _logs.pop(key, None)


def keep_log(key: Hashable, log: OpenLog) -> None:
    with _logs_lock:
        _logs[key] = log
        if len(_logs) > _MAX_OPEN_LOGS:
            del _logs[next(iter(_logs))]


class AppendPlan:
    """All that an append to `log` will write. Each method raises `CheckpointError` if the whole log is needed."""

    def __init__(self, log: OpenLog, name: str, data: bytes, owner: User | None) -> None:
        self.log, self.owner, self.size = log, owner, log.size + len(data)
        if self.size > settings.MAX_UPLOAD_BYTES or name != log.checkpoint.parser.file_name:
            raise CheckpointError("The log is too large, or has another name.")
        self.source, self.row = self._load_rows()
        self.lines = [*log.open_lines[:-1], *(log.open_lines[-1] + data).split(b"\n")]
        part = log.checkpoint.derive_part(self.lines)
        self.warnings: list[ParseWarning] = part.builder.totals.warnings
        columns = {"fingerprint": part.compute_fingerprint(), "upload": generate_public_id()}
        self.batch: list[PendingTranscript] = []
        if columns["fingerprint"] != self.row.fingerprint:
            self.batch.append(PendingTranscript(self.row, part.builder, updated_at=timezone.now(), **columns))
        try:
            self.segment = sources.build_appended_segment(self.source, data)
        except MissingBlobError as error:
            raise CheckpointError("A segment is missing.") from error
        self.source_hash = log.source_hash.copy()
        self.source_hash.update(data)

    def apply(self, blob_store: BlobStore) -> None:
        """The caller holds the write lock."""
        _, row = self._load_rows()
        self._validate_isolation()
        for pending in self.batch:
            if pending.may_move_blocks and row.notes.filter(position__gte=pending.first_position).exists():
                raise CheckpointError("A note may have to move.")
        self.source.digest, self.source.size = self.source_hash.hexdigest(), self.size
        writer.store_transcripts(self.batch, blob_store, [self.segment])

    def build_next_log(self) -> OpenLog:
        """Return the log after `apply`, with its checkpoint at the last prompt if possible."""
        log = self.log
        checkpoint, lines, _ = log.checkpoint.close_turns(self.lines) or (log.checkpoint, self.lines, None)
        return OpenLog(log.source_key, self.size, self.source_hash, self.row.pk, self.row.revision, checkpoint, lines)

    def _load_rows(self) -> tuple[Source, Transcript]:
        log = self.log
        source = Source.objects.filter(pk=log.source_key, digest=log.source_hash.hexdigest(), is_erased=False).first()
        row = Transcript.objects.filter(pk=log.transcript_key, revision=log.revision, owner=self.owner).first()
        if not (source and row and row.version == DERIVATION_VERSION):
            raise CheckpointError("Another writer changed the source or the transcript.")
        return source, row

    def _validate_isolation(self) -> None:
        """The longer log could replace a copy of its session, so identity must be resolved if there may be one."""
        key, source_key = self.log.transcript_key, self.log.source_key
        related = Origin.objects.filter(Q(transcript=key) | Q(source=source_key)).values_list("transcript", "source")
        digests = IdentityKey.objects.filter(transcript=key).values_list("digest", flat=True)
        matches = origins.find_by_identity(digests, self.owner)
        if list(related) != [(key, source_key)] or any(keys != [key] for keys in matches.values()):
            raise CheckpointError("Another transcript or source shares the session.")
