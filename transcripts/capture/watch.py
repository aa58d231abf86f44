"""Imports the files that appear or change under watched paths. It only reads them."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db import OperationalError, close_old_connections

from transcripts.capture.watch_paths import FileStatus, WatchedPaths, get_file_status
from transcripts.capture.watch_queue import FileQueue
from transcripts.capture.watch_reading import is_json, is_line_log, trim_incomplete_line
from transcripts.formats.common.agent_logs import is_side_file
from transcripts.models import WatchedFile
from transcripts.parsing.decoding import has_transcript_prefix
from transcripts.parsing.pairing import normalize_exchange_name
from transcripts.parsing.pipeline import FileError, InputFile
from transcripts.services.imports import ImportResult, import_files
from transcripts.storage.locking import acquire_write_lock
from transcripts.storage.rows import DERIVATION_VERSION, compute_digest

SETTLE_SECONDS = 2.0  # after this long without a write, an incomplete document counts as damaged
RETRY_SECONDS = 5.0

logger = logging.getLogger(__name__)


@dataclass
class _Batch:
    files: list[InputFile] = field(default_factory=list)
    signatures: dict[str, str] = field(default_factory=dict)  # by `WatchedFile.key`
    errors: list[FileError] = field(default_factory=list)


class Watcher:
    """Pass each set of `paths.iter_changes()` to `queue_changes`, then call `import_batch`.

    Without a `user`, transcripts belong to the first account, even if it is created later.
    """

    def __init__(self, paths: WatchedPaths, user: User | None = None) -> None:
        self.paths, self.user, self.queue = paths, user, FileQueue()
        self._signatures = dict(WatchedFile.objects.values_list("key", "signature"))
        self._statuses: dict[Path, FileStatus] = {}
        self._paths_by_exchange: defaultdict[str, set[Path]] = defaultdict(set)

    def queue_changes(self, paths: Iterable[Path]) -> None:
        retries = self.queue.pop_due_retries()
        for path in {*paths, *retries}:
            if not (status := get_file_status(path)):
                self._forget_file(path)
            elif status != self._statuses.get(path) or path in retries:
                self._statuses[path] = status
                self._paths_by_exchange[_get_exchange_key(path)].add(path)
                if self._signatures.get(self._get_key(path)) != _get_signature(status):
                    self.queue.add_files({path: status})

    def import_batch(self) -> ImportResult:
        """Import the newest queued files. After a failure of the database or the storage, they are tried again."""
        groups = self._group_counterparts(self.queue.pop_batch())
        return self._import_groups(groups) if groups else ImportResult()

    def _import_groups(self, groups: list[list[Path]]) -> ImportResult:
        paths = [path for group in groups for path in group]
        try:
            close_old_connections()
            return self._import_paths(paths)
        except (OSError, OperationalError) as error:
            logger.warning("An import failed, and is retried in %g seconds: %s", RETRY_SECONDS, error)
            self.queue.schedule_retry(paths, RETRY_SECONDS)
        except Exception:
            if len(groups) > 1:  # isolate the file that raised, so that the others are imported
                return _merge_results([self._import_groups([group]) for group in groups])
            logger.exception("Importing %r failed", list(map(str, paths)))
        return ImportResult()

    def _forget_file(self, path: Path) -> None:
        if self._statuses.pop(path, None):
            self._paths_by_exchange[_get_exchange_key(path)].discard(path)

    def _get_key(self, path: Path) -> str:
        return compute_digest(self.user.username if self.user else "", str(path))

    def _group_counterparts(self, paths: list[Path]) -> list[list[Path]]:
        """A request's file and its response's file are paired only if they are imported together."""
        keys = dict.fromkeys(map(_get_exchange_key, paths))
        return [sorted(group) for key in keys if (group := self._paths_by_exchange[key])]

    def _import_paths(self, paths: list[Path]) -> ImportResult:
        batch = _Batch()
        for path in paths:
            self._add_file(batch, path)
        owner = self.user or User.objects.order_by("pk").first()
        result = import_files(batch.files, owner, restore_deleted=False, limit_total_size=False, may_grow=True)
        result.errors += batch.errors
        self._store_signatures(batch.signatures)
        return result

    def _add_file(self, batch: _Batch, path: Path) -> None:
        """The status predates the read, so a write during the read changes the signature again."""
        name = self.paths.get_name(path)
        try:
            if not ((status := get_file_status(path)) and (file := self._read_file(path, name, status))):
                return
        except OSError as error:
            batch.errors.append(FileError(name, f"{error.strerror}."))
            return
        if file.data or file.is_too_large:
            batch.files.append(file)
        if not file.is_too_large:  # a restart with a higher limit imports it
            batch.signatures[self._get_key(path)] = _get_signature(status)

    def _read_file(self, path: Path, name: str, status: FileStatus) -> InputFile | None:
        """Return the complete part of the file, or None if there is nothing to import yet."""
        is_too_large = status.size > settings.MAX_UPLOAD_BYTES
        with path.open("rb") as stream:
            data = stream.read(4096 if is_too_large else -1)
        if _is_side_file(path) or (is_too_large and not has_transcript_prefix(data)):
            data = b""
        elif is_too_large:
            return InputFile(name, b"", from_directory=True, is_too_large=True)
        elif is_line_log(path, data):
            data = trim_incomplete_line(data)
        elif abs(time.time() - status.modified_ns / 1e9) < SETTLE_SECONDS and not is_json(data):
            self.queue.schedule_retry([path], SETTLE_SECONDS)
            return None
        return InputFile(name, data, from_directory=True)

    def _store_signatures(self, signatures: dict[str, str]) -> None:
        rows = [WatchedFile(key, signature) for key, signature in signatures.items()]
        with acquire_write_lock():
            WatchedFile.objects.bulk_create(
                rows, update_conflicts=True, unique_fields=["key"], update_fields=["signature"]
            )
        self._signatures |= signatures


def _merge_results(results: list[ImportResult]) -> ImportResult:
    merged = ImportResult()
    for result in results:
        merged.transcripts += result.transcripts
        merged.warnings += result.warnings
        merged.errors += result.errors
        merged.skipped += result.skipped
        merged.skip_reasons |= result.skip_reasons
        merged.deleted_count += result.deleted_count
    return merged


def _get_exchange_key(path: Path) -> str:
    return normalize_exchange_name(str(path))


def _get_signature(status: FileStatus) -> str:
    """Includes the parser's version, because a later parser may read a file that this one skips."""
    return f"{status.size}:{status.modified_ns}:{DERIVATION_VERSION}"


def _is_side_file(path: Path) -> bool:
    name = path.as_posix()
    return is_side_file(name, [f"{name}l"] if Path(f"{name}l").exists() else [])
