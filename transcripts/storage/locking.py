"""Database locks and transactions, for SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from threading import Lock, Thread

from django.db import connection, transaction

from transcripts.models import Library

# For this transaction, if the server was built with it. The default, pglz, doubles the time to insert long text.
_PREFER_LZ4 = (
    "SELECT set_config(name, 'lz4', true) FROM pg_settings"
    " WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)"
)
_checkpoint_lock = Lock()  # SQLite refuses a second checkpoint at once, whatever its timeout


@contextmanager
def acquire_write_lock() -> Iterator[Library]:
    """Open a transaction that excludes other writers, across threads, processes and servers."""
    # Commit the row first: it names the blob directory, which must still be known after a crash.
    Library.objects.get_or_create(pk=1)
    with _defer_checkpoint(), transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute(_PREFER_LZ4)
        yield Library.objects.select_for_update().get(pk=1)


@contextmanager
def acquire_schema_lock() -> Iterator[None]:
    """Exclude other PostgreSQL clients from migrating. The lock is advisory, since `Library` may not exist yet."""
    if connection.vendor != "postgresql":
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(hashtext('turnview'))")
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(hashtext('turnview'))")


@contextmanager
def read_snapshot() -> Iterator[None]:
    """Read from one consistent snapshot without blocking writers. `atomic` would take SQLite's write lock."""
    if connection.in_atomic_block:
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            yield
        finally:
            cursor.execute("COMMIT")


@contextmanager
def _defer_checkpoint() -> Iterator[None]:
    """Run SQLite's WAL checkpoint afterwards in a background thread. A commit is already durable in the WAL."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA wal_autocheckpoint=0")
        mode = "TRUNCATE"  # the WAL of a failed write may have filled the disk
        try:
            yield
            mode = "PASSIVE"
        finally:
            cursor.execute("PRAGMA wal_autocheckpoint=1000")
            Thread(target=_run_checkpoint, args=[connection.settings_dict["NAME"], mode]).start()


def truncate_write_ahead_log(timeout_seconds: float) -> bool:
    """Empty SQLite's WAL, which holds old versions of pages. Return False if a reader still needs them."""
    return _run_checkpoint(connection.settings_dict["NAME"], "TRUNCATE", timeout_seconds)


def _run_checkpoint(path: Path, mode: str, timeout_seconds: float = 5) -> bool:
    """Return False if another connection blocked it. Errors are ignored: the next checkpoint copies the same pages."""
    uri = f"{Path(path).as_uri()}?mode=rw"
    with (
        _checkpoint_lock,
        suppress(sqlite3.Error),
        closing(sqlite3.connect(uri, timeout=timeout_seconds, uri=True)) as database,
    ):
        database.execute("PRAGMA fullfsync=ON")  # macOS
        return not database.execute(f"PRAGMA wal_checkpoint({mode})").fetchone()[0]
    return True
