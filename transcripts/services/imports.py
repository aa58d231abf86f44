"""Imports files. An upload is parsed and analyzed without the write lock, then stored entirely or not at all."""

import logging
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache

from django.conf import settings
from django.contrib.auth.models import User
from django.utils import timezone

from transcripts.content import types as content
from transcripts.content.attributes import AttributeChanges
from transcripts.content.log_parts import CheckpointError
from transcripts.content.text import sanitize_text
from transcripts.content.types import ParseWarning
from transcripts.models import Source, Transcript, generate_public_id
from transcripts.parsing.exchange_logs import ExchangeLogCache
from transcripts.parsing.pipeline import Conversation, FileError, InputFile, ParseResult, parse_files
from transcripts.services import annotations, open_logs, origins, rebuild, rewrites, source_files
from transcripts.services.attributes import set_attributes
from transcripts.services.identity import Action, Decision, IdentityResolver
from transcripts.services.source_files import Relation, SourceFile
from transcripts.storage import bulk, sources, writer
from transcripts.storage.blobs import BlobStore, begin_blob_transaction
from transcripts.storage.changes import PendingTranscript, list_media_blobs
from transcripts.storage.rows import CURRENT_VERSIONS, compute_digest, compute_fingerprint

_UNLOCKED_ATTEMPTS = 2
_COMPRESSION_THREADS = 4

logger = logging.getLogger(__name__)


@dataclass
class ImportedTranscript:
    transcript: Transcript
    files: list[str]
    duplicate: bool = False
    updated: bool = False  # the upload had more of a stored transcript


@dataclass
class ImportResult:
    transcripts: list[ImportedTranscript] = field(default_factory=list)  # in file order
    warnings: list[ParseWarning] = field(default_factory=list)
    errors: list[FileError] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    skip_reasons: dict[str, str] = field(default_factory=dict)  # by name, for each of `skipped`
    deleted_count: int = 0  # conversations that were deleted earlier, and were not restored


@dataclass(frozen=True)
class _Options:
    owner: User | None
    tags: Sequence[str] = ()
    attributes: AttributeChanges | None = None
    join: bool = False
    is_example: bool = False
    restore_deleted: bool = False
    may_grow: bool = False


def import_files(
    files: Iterable[InputFile],
    owner: User | None = None,
    *,
    tags: Sequence[str] = (),
    attributes: AttributeChanges | None = None,
    join: bool = False,
    strict: bool = False,
    is_example: bool = False,
    restore_deleted: bool = True,
    limit_total_size: bool = True,
    may_grow: bool = False,
) -> ImportResult:
    """With `restore_deleted`, a conversation that was deleted comes back, unless its file extends a stored source.

    With `may_grow`, a file that was saved again with more content extends the source of its name, and a log that
    extends a source gets a checkpoint, so that its next import costs only its open turn.
    """
    limit = settings.MAX_UPLOAD_BYTES
    options = _Options(owner, tags, attributes, join, is_example, restore_deleted, may_grow)
    total_limit = max(2 * limit, 2**30) if limit_total_size else None
    attempts = [(file, _extend_log(file, options) if may_grow and not (join or strict) else None) for file in files]
    remaining = [file for file, appended in attempts if not appended]
    parsed = parse_files(remaining, join=join, strict=strict, max_bytes=limit, max_total_bytes=total_limit)
    result = _build_result(parsed)
    if parsed.conversations:
        plan, result = _run_import(lambda: _plan_upload(parsed, options))
        for file in plan.files if may_grow and not join else ():
            if file.relation is Relation.EXTENSION:
                plan.keep_checkpoint(file, _get_log_key(options, "name", file.file.name))
    for appended in filter(None, (appended for _, appended in attempts)):
        result.transcripts += appended.transcripts
        result.warnings += appended.warnings
    return result


def append_to_source(
    key: str,
    name: str,
    data: bytes,
    owner: User | None = None,
    tags: Sequence[str] = (),
    attributes: AttributeChanges | None = None,
) -> ImportResult:
    """Append whole records to the log that `owner` has under `key`, or start it. The result equals one upload.

    The log is stored even if it holds no conversation yet, which `errors` then reports. Nothing deleted comes back.
    """
    options = _Options(owner, tags, attributes)
    log_key = _get_log_key(options, "key", key)
    if (log := open_logs.pop_log(log_key)) and (result := _append_to_log(log_key, log, name, data, options)):
        return result
    plan, result = _run_import(lambda: _plan_append(compute_digest(key), name, data, options))
    for file in plan.files:
        plan.keep_checkpoint(file, log_key)
    return result


def store_copy(transcript: content.Transcript, source: Transcript, *, is_redacted: bool = True) -> Transcript:
    """Store `transcript` as the copy of `source` that a link shows. It has no source file."""
    row = Transcript(owner=source.owner, copy_of=source, is_redacted=is_redacted, date=source.date)
    pending = PendingTranscript(row, transcript, fingerprint=generate_public_id(), **CURRENT_VERSIONS)
    with begin_blob_transaction() as blob_store:
        writer.store_transcripts([pending], blob_store)
        annotations.restore_annotations([(row, transcript)])
    return row


def _get_log_key(options: _Options, kind: str, value: str) -> Hashable:
    return options.owner and options.owner.pk, kind, value


def _extend_log(file: InputFile, options: _Options) -> ImportResult | None:
    log_key = _get_log_key(options, "name", file.name)
    if (log := open_logs.pop_log(log_key)) and (data := log.find_appended_data(file.data)):
        return _append_to_log(log_key, log, file.name, data, options)
    if log and len(file.data) == log.size:
        open_logs.keep_log(log_key, log)
    return None


def _append_to_log(
    log_key: Hashable, log: open_logs.OpenLog, name: str, data: bytes, options: _Options
) -> ImportResult | None:
    """Return None, having written nothing, if the whole log must be imported."""
    try:
        plan = open_logs.AppendPlan(log, name, data, options.owner)
        with begin_blob_transaction() as blob_store:
            plan.apply(blob_store)
            _apply_options([plan.row], options)
    except CheckpointError as error:
        logger.debug("Importing all of %r: %s", name, error)
        return None
    open_logs.keep_log(log_key, plan.build_next_log())
    imported = ImportedTranscript(plan.row, [sanitize_text(name)], duplicate=not plan.batch, updated=bool(plan.batch))
    return ImportResult([imported], list(plan.warnings))


def _apply_options(rows: list[Transcript], options: _Options) -> None:
    annotations.add_tags(rows, options.tags)
    set_attributes(rows, options.attributes or {})


def _run_import(create_plan: Callable[[], _ImportPlan]) -> tuple[_ImportPlan, ImportResult]:
    """Plan without the lock, and again if another writer interfered. The last attempt excludes other writers."""
    for _ in range(_UNLOCKED_ATTEMPTS):
        plan = create_plan()
        with begin_blob_transaction() as blob_store:
            if not plan.is_outdated():
                return plan, plan.apply(blob_store)
    with begin_blob_transaction() as blob_store:
        plan = create_plan()
        return plan, plan.apply(blob_store)


def _plan_upload(parsed: ParseResult, options: _Options) -> _ImportPlan:
    owner, join = options.owner, options.join
    files = [source_files.describe_file(file, owner, join=join) for file in _list_files(parsed.conversations)]
    rebuild.rebuild_matching_sources(files, owner)
    plan = _ImportPlan(parsed, options, lambda: source_files.find_similar_sources(files, owner, join))
    source_files.match_sources(files, plan.sources)
    if options.may_grow:
        rewrites.match_rewritten_sources(files, owner)
    return plan.resolve(files)


def _plan_append(key: str, name: str, data: bytes, options: _Options) -> _ImportPlan:
    keyed = Source.objects.filter(owner=options.owner, key=key).order_by("is_erased", "pk")
    rebuild.rebuild_transcripts(Transcript.objects.filter(origins__source__in=keyed))
    plan = _ImportPlan(ParseResult(), options, lambda: list(keyed.all()))
    source = next((source for source in plan.sources if not source.is_erased), None)
    input_file = InputFile(name, (source_files.read_source(source) if source else b"") + data)
    plan.parsed = parse_files([input_file], max_bytes=settings.MAX_UPLOAD_BYTES, cache=_get_exchange_cache(key))
    if any(error.too_large for error in plan.parsed.errors):
        return plan.resolve([])
    file = source_files.describe_file(input_file, options.owner, key=key)
    if source:
        file.source, file.relation = source, Relation.EXTENSION
    return plan.resolve([file], keeps_unused=bool(source) or not plan.sources)


@lru_cache(maxsize=4)
def _get_exchange_cache(key: str) -> ExchangeLogCache:
    return ExchangeLogCache()


def _list_files(conversations: list[Conversation]) -> list[InputFile]:
    files = [file for item in conversations for file in (*item.files, *(file for file, _ in item.superseded))]
    return list({id(file): file for file in files}.values())


def _build_result(parsed: ParseResult) -> ImportResult:
    return ImportResult(errors=parsed.errors, skipped=parsed.skipped, skip_reasons=parsed.skip_reasons)


class _ImportPlan:
    """All that an import will write. `find_sources` returns the stored sources that the plan depends on."""

    def __init__(self, parsed: ParseResult, options: _Options, find_sources: Callable[[], list[Source]]) -> None:
        self.parsed, self.options, self.find_sources = parsed, options, find_sources
        self.sources, self.upload = find_sources(), generate_public_id()
        self.source_states = _get_source_states(self.sources)

    def resolve(self, files: list[SourceFile], keeps_unused: bool = False) -> _ImportPlan:
        """`keeps_unused` stores `files` even if no transcript needs them."""
        self.files, upload_index, options = files, time.time_ns(), self.options
        for file in files:
            file.file.upload_index = upload_index
        self.resolver = IdentityResolver(files, options.owner, options.join, options.restore_deleted)
        self.decisions = self.resolver.resolve(self.parsed.conversations)
        self.written = [decision for decision in self.decisions if decision.action is not Action.KEEP]
        used_keys = {key for decision in self.written for key in decision.item.source_keys}
        stored_files = (file for file in files if keeps_unused or file.source.pk in used_keys or _is_stored(file))
        with ThreadPoolExecutor(_COMPRESSION_THREADS) as pool:  # compression releases the GIL
            segments = source_files.build_segments(stored_files, pool)
            self.batch = [self._build_pending(decision) for decision in self.written]
            self.segments = list(segments)
        return self

    def _build_pending(self, decision: Decision) -> PendingTranscript:
        if decision.action is Action.CREATE:
            decision.row.is_example = self.options.is_example
        transcript = decision.item.transcript
        columns = {"fingerprint": compute_fingerprint(transcript), "upload": self.upload, "updated_at": timezone.now()}
        return PendingTranscript(decision.row, transcript, **columns, **CURRENT_VERSIONS)

    def is_outdated(self) -> bool:
        return _get_source_states(self.find_sources()) != self.source_states or self.resolver.is_outdated()

    def apply(self, blob_store: BlobStore) -> ImportResult:
        """The caller holds the write lock."""
        for pending in self.batch:
            if pending.may_move_blocks and not pending.is_new:
                annotations.move_notes(annotations.locate_notes(pending.row, [pending.transcript]), [pending.row])
        kept = [decision for decision in self.decisions if decision.action is Action.KEEP]
        kept_media = [blob for item in kept if item.row.pk for blob in list_media_blobs(item.item.transcript)]
        writer.store_transcripts(self.batch, blob_store, self.segments, kept_media)
        replaced_source_keys = origins.delete_origins(self.resolver.updated_keys | self.resolver.restored_keys)
        origins.store_origins([(decision.row.pk, decision.item) for decision in self.written])
        sources.release_sources(replaced_source_keys)
        annotations.restore_annotations([(pending.row, pending.transcript) for pending in self.batch if pending.is_new])
        _apply_options([decision.row for decision in self.decisions], self.options)
        if len(self.decisions) > 1:
            for keys in bulk.iter_batches(decision.row.pk for decision in kept):
                Transcript.objects.filter(pk__in=keys).update(upload=self.upload)
        return self._build_report()

    def keep_checkpoint(self, file: SourceFile, log_key: Hashable) -> None:
        """Call this after `apply`, without the write lock."""
        rows = [decision.row for decision in self.decisions if file.source.pk in decision.item.source_keys]
        if len(rows) == 1 and (log := open_logs.open_log(file.file, file.source, rows[0])):
            open_logs.keep_log(log_key, log)

    def _build_report(self) -> ImportResult:
        result = _build_result(self.parsed)
        result.deleted_count = self.resolver.deleted_count
        for decision in self.decisions:
            is_duplicate, is_updated = decision.action is Action.KEEP, decision.action is Action.UPDATE
            result.transcripts.append(ImportedTranscript(decision.row, decision.item.names, is_duplicate, is_updated))
            result.warnings += decision.item.transcript.warnings
        return result


def _is_stored(file: SourceFile) -> bool:
    return file.relation is not Relation.NEW and not file.source.is_erased


def _get_source_states(stored_sources: list[Source]) -> list[tuple[str, str, bool]]:
    return [(source.pk, source.digest, source.is_erased) for source in stored_sources]
