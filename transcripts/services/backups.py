"""A whole library as one zip, which either database can read: a manifest, JSON Lines for each table, and the files."""

import hashlib
import json
import shutil
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import msgspec
from django.core.exceptions import FieldDoesNotExist, ValidationError
from django.db import DataError, IntegrityError, connection, connections
from django.db.models import DateTimeField, JSONField, Model
from django.db.models.functions import Coalesce

from transcripts.models import BlobReference, IdentityKey, Origin, Source, Transcript
from transcripts.search.index import index_all_documents
from transcripts.storage import bulk, schema
from transcripts.storage.blobs import BlobStore, begin_blob_transaction
from transcripts.storage.locking import read_snapshot

type Table = type[Model]
type Progress = Callable[[Sequence[Any]], Iterable[Any]]

_MANIFEST = "turnview-backup.json"
_RESIDUAL_TABLES = (Source, Origin, IdentityKey, BlobReference)  # may have rows in a library with no transcript
_ARCHIVE_ERRORS = (BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)  # as zipfile reports it
_ROW_ERRORS = (
    LookupError,
    TypeError,
    ValueError,
    OverflowError,
    FieldDoesNotExist,
    ValidationError,
    DataError,
    IntegrityError,
)


class BackupError(Exception):
    """The restore failed, and nothing has changed."""


class Manifest(msgspec.Struct):
    migrations: list[str]  # the schema of the rows, as `app.name`
    columns: dict[str, list[str]]  # by table name
    version: str = "1.0.0"  # which did not record it
    missing_files: list[str] = []  # digests that rows refer to, but that storage had lost


def write_backup(target: IO[bytes], tables: Sequence[Table], version: str, progress: Progress = iter) -> list[str]:
    """Write a snapshot of the library without blocking writers. Return the ids of transcripts that lack a file."""
    blob_store, previously_missing = BlobStore(), set[str]()
    with ZipFile(target, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        # A file may be deleted after the snapshot is taken, so it is lost only if a later snapshot still refers to it.
        # Files never change, so each pass copies only the rest.
        while True:
            with read_snapshot():
                digests = progress(_list_digests())
                missing = {digest for digest in digests if not _copy_blob(digest, blob_store, archive)}
                if missing <= previously_missing:
                    archive.writestr(_MANIFEST, msgspec.json.encode(_build_manifest(tables, version, missing)))
                    for table in progress(tables):
                        _write_table(table, archive)
                    return _list_transcript_ids(missing)
            previously_missing = missing


def restore_backup(source: IO[bytes], tables: Sequence[Table], progress: Progress = iter) -> None:
    """Fill an empty library, atomically. Rows load into the schema that they were written from, then migrate."""
    if any(table._base_manager.exists() for table in tables if table not in _RESIDUAL_TABLES):
        raise BackupError(
            "This library already has transcripts or accounts. Restore into a new data folder or database."
        )
    try:
        with ZipFile(source) as archive:
            manifest = _read_manifest(archive)
            with connection.constraint_checks_disabled(), begin_blob_transaction() as blob_store:
                _delete_residual_rows()
                _load_tables(archive, manifest, progress)
                schema.migrate_to_latest()
                index_all_documents()
                for digest in progress(sorted(set(_list_digests()).difference(manifest.missing_files))):
                    blob_store.save(digest, _read_blob(digest, archive))
    except (*_ARCHIVE_ERRORS, *_ROW_ERRORS) as error:
        raise BackupError(f"The file is damaged, or is not a Turnview backup: {error}") from error


def _build_manifest(tables: Sequence[Table], version: str, missing_digests: set[str]) -> Manifest:
    apps = {table._meta.app_label for table in tables}
    migrations = sorted(name for name in schema.list_applied_migrations() if name.partition(".")[0] in apps)
    columns = {table._meta.db_table: _get_columns(table) for table in tables}
    return Manifest(migrations, columns, version, sorted(missing_digests))


def _read_manifest(archive: ZipFile) -> Manifest:
    manifest = msgspec.json.decode(archive.read(_MANIFEST), type=Manifest)
    if not schema.list_known_migrations().issuperset(manifest.migrations):
        raise BackupError(f"Turnview {manifest.version} made this backup. Restore it with that version or a later one.")
    return manifest


def _delete_residual_rows() -> None:
    for table in _RESIDUAL_TABLES:
        table.objects.all().delete()
    connection.check_constraints()  # PostgreSQL cannot alter a table that has deferred checks pending


def _load_tables(archive: ZipFile, manifest: Manifest, progress: Progress) -> None:
    models = {model._meta.db_table: model for model in schema.migrate_back(manifest.migrations).get_models()}
    for name in progress(list(manifest.columns)):
        fields = [models[name]._meta.get_field(column) for column in manifest.columns[name]]
        bulk.insert_rows(models[name], _iter_rows(archive, name, fields))
    connection.check_constraints()
    bulk.reset_sequences([models[name] for name in manifest.columns])


def _get_columns(table: Table) -> list[str]:
    return [field.attname for field in table._meta.concrete_fields]


def _list_digests() -> list[str]:
    return list(BlobReference.objects.order_by().values_list("digest", flat=True).distinct())


def _list_transcript_ids(digests: set[str]) -> list[str]:
    """A link's copy is reported as its original, which is the one that the owner can upload again."""
    public_ids = Transcript.objects.values_list(Coalesce("copy_of__public_id", "public_id"), flat=True)
    lookups = ("files__digest", "origins__source__segments__digest")
    return sorted({value for lookup in lookups for value in bulk.filter_in_batches(public_ids, lookup, digests)})


def _copy_blob(digest: str, blob_store: BlobStore, archive: ZipFile) -> bool:
    """Return False if the blob is missing from storage."""
    if (name := f"files/{digest}") not in archive.NameToInfo:
        try:
            with blob_store.open(digest) as file, archive.open(name, "w", force_zip64=True) as member:
                shutil.copyfileobj(file, member)
        except FileNotFoundError:
            return False
    return True


def _write_table(table: Table, archive: ZipFile) -> None:
    encode = json.JSONEncoder(default=str, separators=(",", ":")).encode
    with archive.open(f"tables/{table._meta.db_table}.jsonl", "w", force_zip64=True) as member:
        for row in table._base_manager.order_by("pk").values_list(*_get_columns(table)).iterator(chunk_size=200):
            member.write(f"{encode(row)}\n".encode())


def _iter_rows(archive: ZipFile, table_name: str, fields: list[Any]) -> Iterator[bulk.Row]:
    database = connections["default"]
    columns = [field.attname for field in fields]
    converted_fields = [field for field in fields if isinstance(field, DateTimeField | JSONField)]
    with archive.open(f"tables/{table_name}.jsonl") as member:
        for line in member:
            row = dict(zip(columns, json.loads(line), strict=True))
            for field in converted_fields:
                row[field.attname] = field.get_db_prep_save(field.to_python(row[field.attname]), database)
            yield row


def _read_blob(digest: str, archive: ZipFile) -> bytes:
    data = archive.read(f"files/{digest}")
    if hashlib.sha256(data).hexdigest() != digest:
        raise ValueError(f"files/{digest} does not match its hash")
    return data
