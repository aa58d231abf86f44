"""Brings the database up to date before a command runs."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.conf import settings
from django.core.files import locks
from django.core.management import CommandError
from django.db import connection

from transcripts.storage import locking, schema
from viewer import __version__


def migrate_database() -> Path | None:
    """Apply pending migrations. For an existing SQLite library, return the path of a copy made first."""
    with _acquire_migration_lock():
        available, applied = schema.list_known_migrations(), schema.list_applied_migrations()
        if unknown := applied - available:
            raise CommandError(
                f"A later version than Turnview {__version__} upgraded this library (migration {min(unknown)}). "
                "Run that version, or go back to a backup."
            )
        if applied == available:
            return None
        copy_path = _copy_sqlite_database() if applied and connection.vendor == "sqlite" else None
        with schema.change_schema():
            schema.migrate_to_latest()
        if copy_path:
            connection.cursor().execute("VACUUM")  # release 1.0.0 left deleted text in free pages
        return copy_path


def _copy_sqlite_database() -> Path:
    copy_path = Path(connection.settings_dict["NAME"]).with_suffix(f".before-{__version__}.sqlite3")
    partial_path = copy_path.with_suffix(".partial")
    try:
        partial_path.unlink(missing_ok=True)
        with closing(sqlite3.connect(partial_path)) as copy, connection.wrap_database_errors:
            connection.connection.backup(copy)
        return partial_path.replace(copy_path)
    finally:
        partial_path.unlink(missing_ok=True)


@contextmanager
def _acquire_migration_lock() -> Iterator[None]:
    """A file lock orders the processes of one data directory, and PostgreSQL's advisory lock all others."""
    with (settings.DATA_DIR / "migrate.lock").open("w") as file:
        locks.lock(file, locks.LOCK_EX)
        with locking.acquire_schema_lock():
            yield
